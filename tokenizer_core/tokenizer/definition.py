"""What a tokenizer is: a frozen value that trainers make, and that formats read and write."""

import json
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from tokenizer_core.base.errors import InputError, Message
from tokenizer_core.tokenizer import chat, components
from tokenizer_core.tokenizer.components import MARKING, Component, TextRules, as_written
from tokenizer_core.tokenizer.jieba import UserWord
from tokenizer_core.tokenizer.models import Merge, TokenModel, Vocab, tokens_by_id

_USUAL_NAMES = {
    "unk": r"unk(nown)?",
    "bos": r"s|bos|(begin|start).?of.?(text|sentence)",
    "eos": r"/s|eos|end.?of.?(text|sentence)",
    "pad": r"pad(ding)?",
    "mask": r"mask",
    "cls": r"cls",
    "sep": r"sep",
}
ROLES = tuple(_USUAL_NAMES)


TEXT = "The library opens at 9. 图书馆九点开门。"
SECOND_TEXT = "Is it far?"
_NO_LIMIT = 10**12
"""transformers writes "no maximum length" as a huge number."""

_LONGEST_SHARED = 64


@dataclass(frozen=True, kw_only=True)
class AddedToken:
    """A token that is found in the text before the model sees it: a special token or a symbol."""

    id: int
    content: str
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool
    special: bool


@dataclass(frozen=True)
class Template:
    """Which special tokens go around a text: bos (or cls) before it, and eos (or sep) after."""

    starts: bool = True
    ends: bool = True

    def tokens(self, roles: Mapping[str, str]) -> tuple[list[str], list[str]]:
        first = roles.get("bos") or roles.get("cls")
        last = roles.get("eos") or roles.get("sep")
        return [first] if first and self.starts else [], [last] if last and self.ends else []


@dataclass(frozen=True)
class Config:
    """How a model uses the tokenizer. None of it changes the ids of a plain text."""

    roles: Mapping[str, str] = field(default_factory=dict)
    """From a role, such as "bos", to its token."""
    template: Template | None = None
    """None leaves the frame to the post-processor."""
    chat_template: str | list[dict[str, str]] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The rest of tokenizer_config.json."""

    @property
    def special_tokens(self) -> list[str]:
        """Those with a role, and then the further ones that the settings name."""
        further = self.settings.get("additional_special_tokens", ())
        named = self.settings.get("extra_special_tokens", {}).values()
        return [*dict.fromkeys(filter(None, [*self.roles.values(), *further, *named]))]


@dataclass(frozen=True)
class JiebaSplit:
    """Splitting text into jieba's words, which no step of a tokenizer.json can do."""

    rules: TextRules
    dictionary: tuple[UserWord, ...]
    hmm: bool


@dataclass(frozen=True, kw_only=True)
class ReferenceOutputs:
    library: str
    roles: dict[str, str]
    specials: dict[str, int] = field(default_factory=dict)
    """The id of each special token, with a role or without."""
    max_length: int | None
    text: list[int]
    """The ids of TEXT, with its special tokens."""
    pair: list[int]
    """Those of TEXT and SECOND_TEXT."""
    pair_types: list[int] | None
    """None if it returns no token types."""
    chat_text: str | None
    """What its template makes of chat.EXAMPLE. None if it has none, or if that refuses it."""
    chat: list[int] | None


@dataclass(frozen=True)
class SourceFiles:
    """The files that a definition was read from, which are run and exported byte for byte."""

    tokenizer_json: str | None = None
    sentencepiece: bytes | None = None
    """Beside a tokenizer.json it only travels along, and can lack the last added tokens."""
    model_name: str | None = None
    """What the file itself calls its model."""
    reference_outputs: ReferenceOutputs | None = None
    """What transformers made of the folder. An export is compared with it."""
    notes: tuple[Message, ...] = ()
    """What the user should know about how the files were read."""


@dataclass(frozen=True, kw_only=True)
class Definition:
    model: TokenModel
    added_tokens: tuple[AddedToken, ...] = ()
    normalizer: Component | None = None
    pre_tokenizer: Component | None = None
    jieba: JiebaSplit | None = None
    post_processor: Component | None = None
    decoder: Component | None = None
    config: Config = field(default_factory=Config)
    other_keys: Mapping[str, Any] = field(default_factory=dict)
    """The rest of a tokenizer.json, such as its padding."""
    source_files: SourceFiles = field(default=SourceFiles(), init=False, compare=False, repr=False)
    """`dataclasses.replace` does not copy this field, so a changed definition has no stale file."""

    @classmethod
    def of(
        cls,
        model: TokenModel,
        specials: Collection[str],
        roles: Mapping[str, str],
        rules: TextRules | None = None,
        **parts: Any,
    ) -> Self:
        """For a model whose vocabulary holds the special tokens, and the symbols of `rules`."""
        rules = rules or TextRules()
        added = [_added(token, model.vocab[token], special=True) for token in specials]
        added += [_added(token, model.vocab[token], special=False) for token in rules.symbols]
        added.sort(key=lambda token: token.id)
        parts.setdefault("normalizer", components.normalizer_of(rules))
        return cls(model=model, added_tokens=tuple(added), config=Config(roles), **parts)

    @cached_property
    def vocab(self) -> Vocab:
        """The model's tokens and the added ones."""
        outside = {t.content: t.id for t in self.added_tokens if t.content not in self.model.vocab}
        return {**self.model.vocab, **outside} if outside else self.model.vocab

    @cached_property
    def tokens(self) -> list[str]:
        """By id. An id that no token has gets the empty string."""
        return tokens_by_id(self.vocab)

    @cached_property
    def written_tokens(self) -> list[str]:
        """`tokens` as a user knows them, which differs only in how a word's end is written."""
        return [*map(as_written, self.tokens)] if self.marks_word_ends else self.tokens

    @property
    def marks_word_ends(self) -> bool:
        """Whether it is a classic BPE, which puts a symbol </w> after each word."""
        return MARKING in components.flattened(self.normalizer)

    @property
    def specials(self) -> dict[str, int]:
        return {token.content: token.id for token in self.added_tokens if token.special}

    @property
    def symbols(self) -> dict[str, int]:
        """The added tokens that are ordinary text, and are only kept whole."""
        return {token.content: token.id for token in self.added_tokens if not token.special}

    @property
    def is_byte_level(self) -> bool:
        """Whether it is a BPE whose tokens are bytes, written as GPT-2 writes them."""
        return self.model.is_bpe and self.has_pre_tokenizer("ByteLevel")

    @property
    def runs_in_sentencepiece(self) -> bool:
        return bool(self.source_files.sentencepiece and not self.source_files.tokenizer_json)

    @property
    def has_dummy_prefix(self) -> bool:
        """Whether it puts ▁ before a text, as SentencePiece does by default."""
        every = [*components.flattened(self.normalizer), *components.flattened(self.pre_tokenizer)]
        return any(map(components.prepends_space, every))

    @property
    def is_only_bytes(self) -> bool:
        """Whether byte tokens are its whole vocabulary, and so are no fallback."""
        has_nothing_else = len(self.model.vocab) == 256 + len(self.added_tokens)
        return self.model.is_bpe and self.model.byte_fallback and has_nothing_else

    @property
    def joins_characters(self) -> bool:
        """Whether its model has tokens of more than one character."""
        return bool(self.model.merges) or not self.model.is_bpe

    def has_pre_tokenizer(self, type_name: str) -> bool:
        return any(
            step.get("type") == type_name for step in components.flattened(self.pre_tokenizer)
        )

    @property
    def model_name(self) -> str:
        """The kind of a tokenizer whose training recipe is not known."""
        if self.source_files.model_name:
            return self.source_files.model_name
        if self.jieba:
            return "word"
        if self.is_byte_level:
            return "byte-bpe"
        if self.is_only_bytes:
            return "byte"
        return "char" if self.model.is_bpe and not self.model.merges else self.model.name

    def __getstate__(self) -> dict[str, Any]:
        """A copy that is sent to a cluster works out its cached properties again."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def to_json(self) -> str:
        """The text of its tokenizer.json."""
        if self.source_files.tokenizer_json:
            return self.source_files.tokenizer_json
        content = {
            "version": "1.0",
            "truncation": None,
            "padding": None,
            **self.other_keys,
            "added_tokens": [asdict(token) for token in self.added_tokens],
            "normalizer": self.normalizer,
            "pre_tokenizer": self.pre_tokenizer,
            "post_processor": self.post_processor,
            "decoder": self.decoder,
            "model": self.model.to_json(),
        }
        return json.dumps(content, ensure_ascii=False)

    def with_source_files(self, **changes: Any) -> Self:
        copy = replace(self)
        object.__setattr__(copy, "source_files", replace(self.source_files, **changes))
        return copy

    def with_notes(self, *notes: Message) -> Self:
        return self.with_source_files(notes=(*self.source_files.notes, *notes))

    def with_config(self, **changes: Any) -> Self:
        """It keeps its files, but no longer has to behave as its source did."""
        changed = replace(self, config=replace(self.config, **changes))
        return changed.with_source_files(**vars(self.source_files) | {"reference_outputs": None})

    def with_template(self, before: Sequence[str], after: Sequence[str]) -> Self:
        """These tokens go around a text. A .model has no frame, so it stays as it is."""
        framed = replace(
            self,
            post_processor=components.template_processing(before, after, self.vocab),
            config=replace(self.config, template=None),
        )
        if not self.runs_in_sentencepiece:
            return framed
        return framed.with_source_files(**vars(self.source_files))

    def with_our_template(self) -> Self:
        """Ours put bos and eos around a text when asked, unless a post-processor decides."""
        is_open = self.config.template is None and self.post_processor is None
        return self.with_config(template=Template()) if is_open else self

    def with_tokens(
        self,
        tokens: Iterable[str],
        merges: Sequence[Merge] | None = None,
        *,
        first: bool = False,
        as_symbols: bool = False,
    ) -> Self:
        """The tokens that it lacks get the next ids. No old id, merge or step changes.

        A BPE gets `merges`, or else every split of each new token. They rank below the old merges,
        or with `first` above them. With `as_symbols` the tokens are also added tokens.
        """
        missing = [token for token in dict.fromkeys(tokens) if token not in self.vocab]
        new = {token: id_ for id_, token in enumerate(missing, len(self.tokens))}
        added = self.added_tokens
        if as_symbols:
            added += tuple(_added(token, id_, special=False) for token, id_ in new.items())
        model = self.model.with_tokens(new, self.specials | self.symbols, merges, first)
        return replace(self, model=model, added_tokens=added)

    def without_tokens(self, tokens: Iterable[str]) -> Self:
        """Their merges and roles go too, and the later ids move down to close the gaps."""
        removed = self.vocab.keys() & set(tokens)
        gaps = sorted(self.vocab[token] for token in removed)
        ids = {t: id_ - bisect(gaps, id_) for t, id_ in self.vocab.items() if t not in removed}

        def needed_id(token: str) -> int:
            if token in removed:
                raise InputError(
                    "{token} cannot be removed: the tokenizer needs it to encode. Keep it.",
                    token=repr(token),
                )
            return ids.get(token, 0)

        if self.model.unknown:
            needed_id(self.model.unknown)
        other_keys = dict(self.other_keys)
        if padding := other_keys.get("padding"):
            other_keys["padding"] = {**padding, "pad_id": needed_id(padding["pad_token"])}
        added = [replace(t, id=ids[t.content]) for t in self.added_tokens if t.content in ids]
        roles = {role: token for role, token in self.config.roles.items() if token in ids}
        post_processor = self.post_processor and components.with_new_ids(
            self.post_processor, needed_id
        )
        return replace(
            self,
            model=self.model.renumbered(ids),
            added_tokens=tuple(added),
            post_processor=post_processor,
            config=replace(self.config, roles=roles),
            other_keys=other_keys,
        )


def _added(content: str, id_: int, special: bool) -> AddedToken:
    return AddedToken(id=id_, content=content, normalized=not special, special=special)


def guess_roles(names: Iterable[str]) -> dict[str, str]:
    """["[PAD]", "<tool>"] gives {"pad": "[PAD]"}."""
    roles: dict[str, str] = {}
    for name in names:
        for role, pattern in _USUAL_NAMES.items():
            if re.fullmatch(pattern, name.strip("<>[]|｜_").lower()):
                roles.setdefault(role, name)
    return roles


def looks_special(token: str) -> bool:
    """For vocabulary files, which do not mark their special tokens."""
    bracketed = re.fullmatch(r"<.+>|\[.+\]", token)
    return bool(re.fullmatch(r"<\|.+\|>", token) or (bracketed and guess_roles([token])))


def observe(loaded: Any) -> ReferenceOutputs:
    """`loaded` is a tokenizer of transformers. Call this in a child process, as its last work."""
    import transformers

    named = {role: getattr(loaded, f"{role}_token") for role in ROLES}
    text = loaded(TEXT)
    pair = loaded(TEXT, SECOND_TEXT)
    chat_text, chat_ids = _conversation(loaded)
    return ReferenceOutputs(
        library=f"transformers {transformers.__version__}",
        roles={role: str(token) for role, token in named.items() if token},
        specials=dict(
            zip(map(str, loaded.all_special_tokens), loaded.all_special_ids, strict=True)
        ),
        max_length=int(loaded.model_max_length) if loaded.model_max_length < _NO_LIMIT else None,
        text=text["input_ids"],
        pair=pair["input_ids"],
        pair_types=pair.get("token_type_ids"),
        chat_text=chat_text,
        chat=chat_ids,
    )


def _conversation(loaded: Any) -> tuple[str | None, list[int] | None]:
    if loaded.chat_template:
        chat.limit_this_process()
        # Some templates write today's date, and an export can be checked on a later day.
        settings = {"add_generation_prompt": True, "strftime_now": lambda _: "1 Jan 2025"}
        with suppress(Exception):  # A template is a program, and can raise anything.
            text = loaded.apply_chat_template([*chat.EXAMPLE], tokenize=False, **settings)
            if len(text) <= chat.MAX_CHARACTERS:
                ids = loaded.apply_chat_template([*chat.EXAMPLE], return_dict=False, **settings)
                return text, ids
    return None, None


class Overlap(NamedTuple):
    first: str
    second: str
    text: str
    """It starts with `first`, and ends with `second`, which begins inside `first`."""


def overlaps(tokens: Collection[str]) -> Iterator[Overlap]:
    """A token can overlap itself. One that lies wholly within another is no overlap.

    >>> [overlap.text for overlap in overlaps(["ab", "bc", "=="])]
    ['abc', '===']
    """
    starting_with = defaultdict(list)
    for token in tokens:
        for shared in range(1, min(len(token), _LONGEST_SHARED)):
            starting_with[token[:shared]].append(token)
    for first in tokens:
        for shared in range(1, min(len(first), _LONGEST_SHARED)):
            for second in starting_with.get(first[-shared:], ()):
                yield Overlap(first, second, first + second[shared:])
