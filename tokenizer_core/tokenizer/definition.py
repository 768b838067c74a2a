"""What a tokenizer is: a frozen value that trainers make, and that formats read and write.

A `Definition` has the parts of a tokenizer.json (a model, added tokens and components), and the
configuration that transformers keeps beside that file. `Tokenizer` runs it.
"""

import json
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from tokenizer_core.base.errors import InputError, Message
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.components import MARK_WORD_ENDS, Component, TextRules, as_written
from tokenizer_core.tokenizer.jieba import UserWord
from tokenizer_core.tokenizer.models import Merge, TokenModel, Vocab, tokens_by_id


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
    """Whether bos (or cls) goes before a text, and whether eos (or sep) goes after it."""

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
    """The special token of each role, such as {"bos": "<s>"}."""
    template: Template | None = None
    """If this is None, the post-processor decides which special tokens go around a text."""
    chat_template: str | list[dict[str, str]] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The rest of tokenizer_config.json."""

    @property
    def special_tokens(self) -> list[str]:
        """The tokens that have a role, followed by the additional ones that the settings name."""
        further = self.settings.get("additional_special_tokens", ())
        named = self.settings.get("extra_special_tokens", {}).values()
        return [*dict.fromkeys(filter(None, [*self.roles.values(), *further, *named]))]


@dataclass(frozen=True)
class JiebaSplit:
    """The settings for splitting text into jieba's words, which no tokenizer.json can do."""

    rules: TextRules
    dictionary: tuple[UserWord, ...]
    hmm: bool


@dataclass(frozen=True, kw_only=True)
class ReferenceOutputs:
    """What transformers returns for a few fixed inputs.

    They are recorded when a folder is imported, so that an export can be compared with its source.
    `huggingface.reference_outputs_of` has the inputs.
    """

    library: str
    roles: dict[str, str]
    specials: dict[str, int] = field(default_factory=dict)
    """The id of each special token, whether or not it has a role."""
    max_length: int | None
    text: list[int]
    """The ids of one text, with special tokens added."""
    pair: list[int]
    """The ids of a pair of texts."""
    pair_types: list[int] | None
    """The token type ids of the pair, or None if the tokenizer returns none."""
    chat_text: str | None
    """chat.EXAMPLE as the chat template renders it, or None if there is none or it fails."""
    chat: list[int] | None


@dataclass(frozen=True)
class SourceFiles:
    """The files that a definition was read from, which are run and exported byte for byte."""

    tokenizer_json: str | None = None
    sentencepiece: bytes | None = None
    """A SentencePiece model.

    Beside a tokenizer.json it is exported but not run, and it may lack the last added tokens.
    """
    model_name: str | None = None
    """The name that the file gives its algorithm."""
    reference_outputs: ReferenceOutputs | None = None
    """What transformers returned for the source folder. An export is compared with it."""
    notes: tuple[Message, ...] = ()
    """What the user should know about how the files were read."""


@dataclass(frozen=True, kw_only=True)
class Definition:
    """A complete description of a tokenizer. Its `with_` methods return changed copies."""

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
        """Build one from a model whose vocabulary already holds `specials` and the symbols.

        `parts` are further fields, such as the decoder.
        """
        rules = rules or TextRules()
        added = [_added_token(token, model.vocab[token], special=True) for token in specials]
        added += [_added_token(token, model.vocab[token], special=False) for token in rules.symbols]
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
        """The tokens in the order of their ids. An unused id has the empty string."""
        return tokens_by_id(self.vocab)

    @cached_property
    def written_tokens(self) -> list[str]:
        """`tokens` as users see them, which differs only for the </w> of a classic BPE."""
        return [*map(as_written, self.tokens)] if self.marks_word_ends else self.tokens

    @property
    def preprocessing(self) -> list[Component]:
        """The components that a text passes before the model: normalizers, then pre-tokenizers."""
        return [*components.flattened(self.normalizer), *components.flattened(self.pre_tokenizer)]

    @property
    def marks_word_ends(self) -> bool:
        """Whether it is a classic BPE, which puts a symbol </w> after each word."""
        return MARK_WORD_ENDS in components.flattened(self.normalizer)

    @property
    def specials(self) -> dict[str, int]:
        return {token.content: token.id for token in self.added_tokens if token.special}

    @property
    def symbols(self) -> dict[str, int]:
        """The added tokens that are not special: ordinary text that is always kept whole."""
        return {token.content: token.id for token in self.added_tokens if not token.special}

    @property
    def is_byte_level(self) -> bool:
        """Whether it is a BPE whose tokens are bytes, written as GPT-2 writes them."""
        return self.model.is_bpe and self.has_pre_tokenizer("ByteLevel")

    @property
    def runs_in_sentencepiece(self) -> bool:
        """Whether its only source file is a SentencePiece model, so that sentencepiece runs it."""
        return bool(self.source_files.sentencepiece and not self.source_files.tokenizer_json)

    @property
    def has_dummy_prefix(self) -> bool:
        """Whether it puts ▁ before a text, as SentencePiece does by default."""
        return any(map(components.prepends_space, self.preprocessing))

    @property
    def is_only_bytes(self) -> bool:
        """Whether byte tokens are its whole vocabulary, so that they do not count as fallback."""
        has_nothing_else = len(self.model.vocab) == 256 + len(self.added_tokens)
        return self.model.is_bpe and self.model.byte_fallback and has_nothing_else

    @property
    def joins_characters(self) -> bool:
        """Whether its model has tokens of more than one character."""
        return bool(self.model.merges) or not self.model.is_bpe

    def has_pre_tokenizer(self, type_name: str) -> bool:
        return any(
            component.get("type") == type_name
            for component in components.flattened(self.pre_tokenizer)
        )

    @property
    def model_name(self) -> str:
        """The name of its algorithm, which serves as the kind of a pretrained tokenizer."""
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
        """Leave the cached properties out of a copy that is sent to a cluster."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def to_json(self) -> str:
        """Return the text of its tokenizer.json."""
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

    def with_files_of(self, other: "Definition", **changes: Any) -> Self:
        """Return a copy that has the source files of `other`, with `changes` to their fields."""
        return self.with_source_files(**vars(other.source_files) | changes)

    def with_notes(self, *notes: Message) -> Self:
        return self.with_source_files(notes=(*self.source_files.notes, *notes))

    def with_config(self, **changes: Any) -> Self:
        """Return a copy with changes to its config.

        The copy keeps its source files, but not the reference outputs, which no longer apply.
        """
        changed = replace(self, config=replace(self.config, **changes))
        return changed.with_files_of(self, reference_outputs=None)

    def with_template(self, before: Sequence[str], after: Sequence[str]) -> Self:
        """Return a copy whose post-processor puts these special tokens around a text.

        A SentencePiece model holds no template, so it stays valid as a source file.
        """
        changed = replace(
            self,
            post_processor=components.template_processing(before, after, self.vocab),
            config=replace(self.config, template=None),
        )
        return changed.with_files_of(self) if self.runs_in_sentencepiece else changed

    def with_our_template(self) -> Self:
        """Return a copy that puts bos and eos around a text, unless it has a template already."""
        has_none = self.config.template is None and self.post_processor is None
        return self.with_config(template=Template()) if has_none else self

    def with_tokens(
        self,
        tokens: Iterable[str],
        merges: Sequence[Merge] | None = None,
        *,
        first: bool = False,
        as_symbols: bool = False,
    ) -> Self:
        """Return a copy in which the new ones of `tokens` have the next ids. No old id changes.

        A BPE gets `merges`, or else every split of each new token. They rank below the old merges,
        or above them if `first` is true. With `as_symbols` the tokens are also added tokens.
        """
        missing = [token for token in dict.fromkeys(tokens) if token not in self.vocab]
        new = {token: id_ for id_, token in enumerate(missing, len(self.tokens))}
        added = self.added_tokens
        if as_symbols:
            added += tuple(_added_token(token, id_, special=False) for token, id_ in new.items())
        model = self.model.with_tokens(new, self.specials | self.symbols, merges, first)
        return replace(self, model=model, added_tokens=added)

    def without_tokens(self, tokens: Iterable[str]) -> Self:
        """Return a copy without these tokens, their merges and roles. Later ids close the gaps."""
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


def _added_token(content: str, id_: int, special: bool) -> AddedToken:
    return AddedToken(id=id_, content=content, normalized=not special, special=special)


# The roles of special tokens

_ROLE_PATTERNS = {
    "unk": r"unk(nown)?",
    "bos": r"s|bos|(begin|start).?of.?(text|sentence)",
    "eos": r"/s|eos|end.?of.?(text|sentence)",
    "pad": r"pad(ding)?",
    "mask": r"mask",
    "cls": r"cls",
    "sep": r"sep",
}
"""For each role, the names that its token usually has once its brackets are stripped."""
ROLES = tuple(_ROLE_PATTERNS)


def guess_roles(names: Iterable[str]) -> dict[str, str]:
    """Tell roles from the tokens' names: ["[PAD]", "<tool>"] gives {"pad": "[PAD]"}."""
    roles: dict[str, str] = {}
    for name in names:
        for role, pattern in _ROLE_PATTERNS.items():
            if re.fullmatch(pattern, name.strip("<>[]|｜_").lower()):
                roles.setdefault(role, name)
    return roles


def looks_special(token: str) -> bool:
    """Guess whether a token is special, for vocabulary files that do not say."""
    bracketed = re.fullmatch(r"<.+>|\[.+\]", token)
    return bool(re.fullmatch(r"<\|.+\|>", token) or (bracketed and guess_roles([token])))


# Tokens that overlap, between which libraries choose differently

_LONGEST_OVERLAP = 64


class Overlap(NamedTuple):
    first: str
    second: str
    text: str
    """A text that starts with `first` and ends with `second`, which begins inside `first`."""


def overlaps(tokens: Collection[str]) -> Iterator[Overlap]:
    """Yield each way in which the end of a token is the start of a token, itself included.

    >>> [overlap.text for overlap in overlaps(["ab", "bc", "=="])]
    ['abc', '===']
    """
    starting_with = defaultdict(list)
    for token in tokens:
        for shared in range(1, min(len(token), _LONGEST_OVERLAP)):
            starting_with[token[:shared]].append(token)
    for first in tokens:
        for shared in range(1, min(len(first), _LONGEST_OVERLAP)):
            for second in starting_with.get(first[-shared:], ()):
                yield Overlap(first, second, first + second[shared:])
