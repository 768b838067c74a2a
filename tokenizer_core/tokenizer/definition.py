"""What a tokenizer is: a frozen value that trainers make, and that formats read and write."""

import json
from bisect import bisect
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

from tokenizer_core.base.errors import InputError, Message
from tokenizer_core.text.rules import TextRules
from tokenizer_core.text.words import UserWord
from tokenizer_core.tokenizer import steps, word_ends
from tokenizer_core.tokenizer.behaviour import Behaviour
from tokenizer_core.tokenizer.models import Merge, TokenModel, Vocab, tokens_by_id
from tokenizer_core.tokenizer.steps import Step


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
class Frame:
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
    frame: Frame | None = None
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


@dataclass(frozen=True)
class Original:
    """The files that a definition was read from, which are run and exported byte for byte."""

    tokenizer_json: str | None = None
    sentencepiece: bytes | None = None
    """Beside a tokenizer.json it only travels along, and can lack the last added tokens."""
    model_name: str | None = None
    """What the file itself calls its model."""
    behaviour: Behaviour | None = None
    """What transformers made of the folder. An export is compared with it."""
    notes: tuple[Message, ...] = ()
    """What the user should know about how the files were read."""


@dataclass(frozen=True, kw_only=True)
class Definition:
    model: TokenModel
    added_tokens: tuple[AddedToken, ...] = ()
    normalizer: Step | None = None
    pre_tokenizer: Step | None = None
    jieba: JiebaSplit | None = None
    post_processor: Step | None = None
    decoder: Step | None = None
    config: Config = field(default_factory=Config)
    other_keys: Mapping[str, Any] = field(default_factory=dict)
    """The rest of a tokenizer.json, such as its padding."""
    original: Original = field(default=Original(), init=False, compare=False, repr=False)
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
        parts.setdefault("normalizer", steps.normalizer_of(rules))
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
        return [*map(word_ends.as_written, self.tokens)] if self.marks_word_ends else self.tokens

    @property
    def marks_word_ends(self) -> bool:
        """Whether it is a classic BPE, which puts a symbol </w> after each word."""
        return word_ends.MARKING in steps.flattened(self.normalizer)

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
        return bool(self.original.sentencepiece and not self.original.tokenizer_json)

    @property
    def has_dummy_prefix(self) -> bool:
        """Whether it puts ▁ before a text, as SentencePiece does by default."""
        every = [*steps.flattened(self.normalizer), *steps.flattened(self.pre_tokenizer)]
        return any(map(steps.prepends_space, every))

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
        return any(step.get("type") == type_name for step in steps.flattened(self.pre_tokenizer))

    @property
    def model_name(self) -> str:
        """The kind of a tokenizer whose training recipe is not known."""
        if self.original.model_name:
            return self.original.model_name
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
        if self.original.tokenizer_json:
            return self.original.tokenizer_json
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

    def with_original(self, **changes: Any) -> Self:
        copy = replace(self)
        object.__setattr__(copy, "original", replace(self.original, **changes))
        return copy

    def with_notes(self, *notes: Message) -> Self:
        return self.with_original(notes=(*self.original.notes, *notes))

    def with_config(self, **changes: Any) -> Self:
        """It keeps its files, but no longer has to behave as its source did."""
        changed = replace(self, config=replace(self.config, **changes))
        return changed.with_original(**vars(self.original) | {"behaviour": None})

    def with_frame(self, before: Sequence[str], after: Sequence[str]) -> Self:
        """These tokens go around a text. A .model has no frame, so it stays as it is."""
        framed = replace(
            self,
            post_processor=steps.framing(before, after, self.vocab),
            config=replace(self.config, frame=None),
        )
        if not self.runs_in_sentencepiece:
            return framed
        return framed.with_original(**vars(self.original))

    def with_our_frame(self) -> Self:
        """Ours put bos and eos around a text when asked, unless a post-processor decides."""
        is_open = self.config.frame is None and self.post_processor is None
        return self.with_config(frame=Frame()) if is_open else self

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
        post_processor = self.post_processor and steps.with_new_ids(self.post_processor, needed_id)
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
