"""Reloading an export in the library that will use it, and comparing id for id."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import sentencepiece
from sentencepiece import sentencepiece_model_pb2 as proto

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.base.janitor import temporary_folder
from tokenizer_core.base.processes import answer_parent, ask_child
from tokenizer_core.corpus.documents import blocks_of, first_of
from tokenizer_core.formats import huggingface
from tokenizer_core.formats.base import (
    EDGE_CASES,
    Files,
    Format,
    Reloaded,
    from_added_tokens,
    from_vocabulary,
)
from tokenizer_core.formats.registry import FORMATS
from tokenizer_core.formats.sentencepiece import FORMAT, Piece, has_dummy_suffix, tied_texts
from tokenizer_core.tokenizer.definition import SECOND_TEXT, TEXT, Definition, ReferenceOutputs
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_JOINED_CHARACTERS = 500_000
_KEPT_APART = 4
"""How many of the first texts are not joined, because their start and end are the point."""

CHECKS = {
    "special_tokens": say("special tokens written in a text"),
    "roles": say("the roles of the special tokens"),
    "text": say("a text with its special tokens"),
    "pair": say("a pair of texts"),
    "chat": say("a conversation through the chat template"),
    "source": say("all of these, and the maximum length, against the source"),
}
_SPECIAL_IDS = say("the ids of the special tokens")
_MAX_LENGTH = say("the maximum length")

TIES = say(
    "the model has pieces with equal scores, and a tokenizer.json cannot choose among them as "
    "sentencepiece does"
)
EQUAL_CUTS = say("two ways to cut that text score the same, and the libraries choose differently")
_NORMALISES = say("the two libraries normalise that text differently")
_SYMBOLS = say("the two libraries treat the model's user-defined symbols differently")


@dataclass(frozen=True)
class Verification:
    """Every one of these texts gave the same ids, and the same text back."""

    library: str
    texts: int
    tokens: int
    excepted: int
    """Texts left out: for holding the format's `exception`, or for another known difference."""
    exception: str
    checked: list[str] = field(default_factory=list)
    """What else was compared: keys of verify_calls.CHECKS."""
    warnings: list[Message] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return storage.to_plain(self) | {"warnings": [*map(str, self.warnings)]}


def verify(
    tokenizer: Tokenizer,
    target: Format,
    files: Files | Path,
    test: Iterable[str],
    **environment: str,
) -> Verification:
    """Raises InputError, with the failing text, on the first difference.

    Files that are too large for memory are given as their folder.
    """
    definition = tokenizer.definition
    marked = from_added_tokens(definition)
    every = [*EDGE_CASES, *marked, *from_vocabulary(tokenizer), *first_of(test)]
    exception = target.exception(definition)
    skips = target.skips(definition)

    def is_comparable(text: str) -> bool:
        return not (exception and exception in text) and not skips(text)

    plain = [text for text in every if is_comparable(text)]
    marked = [*filter(is_comparable, marked)] if target.reads_marks_alike(definition) else []
    if definition.model.is_unigram and tokenizer.provenance is None:
        # Where a foreign Unigram lacks < or >, tokenizers has no way to write <s> as text.
        names = [*definition.specials]
        plain = [text for text in plain if not any(name in text for name in names)]
    count = len(plain)
    if target.starts_for_each_text:
        plain = [*plain[:_KEPT_APART], *_joined(plain[_KEPT_APART:])]
        marked = _joined(marked)

    theirs = _reloaded(target, files, plain, marked, environment)
    ours = tokenizer.tokenize(plain).rows()
    if not any(ours):
        raise InputError(
            "The export failed its check: the tokenizer gave no ids for any text, so nothing could "
            "be compared. Nothing was written. Check its files, and its pattern if it has one."
        )
    comparison = _Comparison(tokenizer, target, theirs.library)
    differing = comparison.check_ids(plain, ours, theirs.ids, allow_special=False)
    # sentencepiece does not take the ▁ that it put after a text off again.
    keeps_suffix = target is FORMAT and has_dummy_suffix(definition)
    if theirs.decoded is not None and not keeps_suffix:
        decoded = comparison.as_exported.decode_batch(theirs.ids)
        _check_decoded(theirs.library, plain, decoded, theirs.decoded)
    checked = []
    if theirs.marked:
        read = [encoding.ids for encoding in tokenizer.encode_batch(marked, allow_special=True)]
        comparison.check_ids(marked, read, theirs.marked, allow_special=True)
        checked.append("special_tokens")
    warnings = [*target.warnings(definition), *comparison.warnings()]
    if theirs.reference_outputs:
        calls, differences = check_calls(comparison.as_exported, theirs.reference_outputs)
        checked += calls
        warnings += differences
    count -= len(differing)
    tokens = sum(map(len, ours)) - sum(map(len, differing))
    excepted = len(every) - count
    return Verification(theirs.library, count, tokens, excepted, exception, checked, warnings)


def _joined(texts: list[str]) -> list[str]:
    return ["\n".join(block) for block in blocks_of(texts, _JOINED_CHARACTERS)]


def _reloaded(
    target: Format,
    files: Files | Path,
    plain: list[str],
    marked: list[str],
    environment: dict[str, str],
) -> Reloaded:
    with temporary_folder() as scratch:
        folder = files if isinstance(files, Path) else Path(scratch, "export")
        if not isinstance(files, Path):
            folder.mkdir()
            for name, data in files.items():
                (folder / name).write_bytes(data)
        request = [target.name, str(folder), plain, marked]
        # transformers copies a folder's class into a cache, where an older copy could be found.
        cache = str(Path(scratch, "modules"))
        environment = {**environment, "HF_MODULES_CACHE": cache, "HF_HUB_OFFLINE": "1"}
        answer = ask_child(__name__, request, None, **environment)
    return storage.from_plain(Reloaded, answer)


def _reload_here(request: Any) -> Any:
    name, folder, plain, marked = request
    return storage.to_plain(FORMATS[name].reload(Path(folder), plain, marked))


class _Comparison:
    """Compares ids, and tells a fault of ours from a difference that no export could avoid."""

    def __init__(self, tokenizer: Tokenizer, target: Format, library: str) -> None:
        definition = tokenizer.definition
        self._tokenizer = tokenizer
        self._target = target
        self._library = library
        has_foreign_model = definition.source_files.sentencepiece and tokenizer.provenance is None
        self._conversion = Conversion(definition) if has_foreign_model else None
        self._is_json = target.name == huggingface.FORMAT.name
        self._is_converted = self._is_json and definition.runs_in_sentencepiece
        self.as_exported = tokenizer
        """What the export should run as. For a converted model, that is its tokenizer.json."""
        if self._is_converted:
            reference_outputs = definition.source_files.reference_outputs
            self.as_exported = Tokenizer(
                replace(definition).with_source_files(reference_outputs=reference_outputs)
            )
        self._warnings: dict[str, Message] = {}
        """A warning for each known difference that was met, by its reason."""

    def check_ids(
        self,
        texts: Sequence[str],
        our_rows: Sequence[list[int]],
        their_rows: Sequence[list[int]],
        allow_special: bool,
    ) -> list[list[int]]:
        """Returns our rows that differ for a known reason. Any other is an InputError."""
        differing = []
        for text, ours, theirs in zip(texts, our_rows, their_rows, strict=True):
            if ours == theirs:
                continue
            reason = self._conversion.reason(ours, theirs) if self._conversion else None
            is_as_exported = (
                self._is_converted
                and self.as_exported.encode(text, allow_special=allow_special).ids == theirs
            )
            first = first_difference(ours, theirs)
            if not (is_as_exported and str(reason) in self._warnings):
                offsets = self._tokenizer.encode(text, allow_special=allow_special).offsets
                place = offsets[first][0] if first < len(offsets) else len(text)
                sample = text[max(0, place - 30) : place + 30]
                if not (is_as_exported and reason):
                    reason = self._reason_to_refuse(reason, is_as_exported)
                    raise self._failure(sample, ours[first:], theirs[first:], reason)
                self._warnings[str(reason)] = warning(sample, reason)
            differing.append(ours)
        return differing

    def _reason_to_refuse(self, known: Message | None, is_as_exported: bool) -> Message | None:
        """None if the fault is ours."""
        if is_as_exported:
            return say("a tokenizer.json cannot do all that its SentencePiece model does")
        if not self._conversion or self._is_json:
            return None
        if self._target is FORMAT:
            return known or say("its tokenizer.json and its SentencePiece model do not agree")
        runs_json = not self._tokenizer.definition.runs_in_sentencepiece
        return known if runs_json or known == EQUAL_CUTS else None

    def _failure(
        self, text: str, ours: list[int], theirs: list[int], reason: Message | None
    ) -> InputError:
        values: dict[str, Any] = {
            "text": repr(text),
            "library": self._library,
            "theirs": str(theirs[:6]),
            "ours": str(ours[:6]),
        }
        if reason:
            runs_model = self._tokenizer.definition.runs_in_sentencepiece
            return InputError(
                "In {text}, {library} gives the ids {theirs} where the tokenizer gives {ours}: "
                "{reason}. Nothing was written. Use the format {format}.",
                reason=reason,
                format="sentencepiece" if runs_model else "huggingface",
                **values,
            )
        return InputError(
            "The export failed its check: in {text}, {library} gives the ids {theirs} where the "
            "tokenizer gives {ours}. Nothing was written. Use another format, and please report "
            "this.",
            **values,
        )

    def warnings(self) -> list[Message]:
        tied = self._is_json and self._conversion and self._conversion.tied_text(self.as_exported)
        of_ties = {str(TIES): warning(tied, TIES)} if tied else {}
        return [*(self._warnings | of_ties).values()]


def _check_decoded(
    library: str, texts: Sequence[str], ours: Sequence[str], theirs: Sequence[str]
) -> None:
    for text, our_text, their_text in zip(texts, ours, theirs, strict=True):
        if our_text == text != their_text:
            raise InputError(
                "The export failed its check: {library} decodes {text} as {decoded}. Nothing was "
                "written. Use another format, and please report this.",
                library=library,
                text=repr(text[:200]),
                decoded=repr(their_text[:200]),
            )


def check_calls(tokenizer: Tokenizer, export: ReferenceOutputs) -> tuple[list[str], list[Message]]:
    """What was checked, and warnings. A difference from the tokenizer itself is an InputError."""
    expected: dict[str, object] = {
        "roles": tokenizer.special_tokens,
        "text": _framed(tokenizer, [TEXT]),
        "pair": _framed(tokenizer, [TEXT, SECOND_TEXT]),
    }
    warnings = []
    if export.chat_text is not None:
        expected["chat"] = tokenizer.encode(export.chat_text, allow_special=True).ids
    elif tokenizer.definition.config.chat_template:
        warnings.append(say("Its chat template refused a plain conversation, so was not checked."))
    for name, value in expected.items():
        _require(export, CHECKS[name], getattr(export, name), value)

    vocab = tokenizer.definition.vocab
    config = tokenizer.definition.config
    # Beside further tokens that have names, transformers 5 does not list the others.
    with_names = config.settings.get("extra_special_tokens")
    named = [*config.roles.values(), *with_names.values()] if with_names else config.special_tokens
    _require_specials(export, {token: vocab[token] for token in named if token in vocab})

    source = tokenizer.definition.source_files.reference_outputs
    if source is None:
        return [*expected], warnings
    _require(export, CHECKS["roles"], export.roles, source.roles)
    _require_specials(export, source.specials)
    _require(export, _MAX_LENGTH, export.max_length, source.max_length)
    same = {
        "text": source.text == export.text,
        "pair": (source.pair, source.pair_types) == (export.pair, export.pair_types),
        "chat": source.chat == export.chat,
    }
    for name in (name for name, is_same in same.items() if not is_same):
        warnings.append(
            say(
                "For {call}, {library} gives other ids with the source than with this export. "
                "The export follows the source's own files, which that library alters as it "
                "loads them. Check which ids the model was trained on.",
                call=CHECKS[name],
                library=source.library,
            )
        )
    return [*expected, *(["source"] if all(same.values()) else [])], warnings


def _require_specials(export: ReferenceOutputs, expected: dict[str, int]) -> None:
    for token, id_ in expected.items():
        _require(export, _SPECIAL_IDS, {token: export.specials.get(token)}, {token: id_})


def _framed(tokenizer: Tokenizer, texts: list[str]) -> list[int]:
    parts = [encoding.ids for encoding in tokenizer.encode_batch(texts, allow_special=True)]
    slots = tokenizer.backend.template(len(texts), add_special_tokens=True)
    return [id_ for slot in slots for id_ in ([slot.id] if slot.text is None else parts[slot.text])]


def _require(export: ReferenceOutputs, call: Message, found: object, expected: object) -> None:
    if found != expected:
        raise InputError(
            "The export failed its check of {call}: {library} gives {found} and not {expected}. "
            "Nothing was written. Use another format, and please report this.",
            call=call,
            library=export.library,
            found=str(found)[:200],
            expected=str(expected)[:200],
        )


class Conversion:
    """For a definition that came with a SentencePiece model."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._data = definition.source_files.sentencepiece or b""

    @cached_property
    def _model(self) -> Any:
        return proto.ModelProto.FromString(self._data)

    @cached_property
    def _pieces(self) -> dict[str, Any]:
        return {piece.piece: piece for piece in self._model.pieces}

    def reason(self, one: list[int], other: list[int]) -> Message | None:
        """Why a text has these two rows of ids, if that is one of the known differences."""
        tokens = self._definition.tokens
        sides = [[tokens[id_] for id_ in row] for row in _around_difference(one, other)]
        spelled = {"".join(side) for side in sides}
        if len(spelled) == 1 and self._is_tie(*sides):
            return EQUAL_CUTS if self._definition.model.is_unigram else TIES
        found = (self._pieces.get(token) for side in sides for token in side)
        if any(piece and piece.type == Piece.USER_DEFINED for piece in found):
            return _SYMBOLS
        spec = self._model.normalizer_spec
        normalises = spec.precompiled_charsmap or spec.remove_extra_whitespaces
        return _NORMALISES if len(spelled) > 1 and normalises else None

    def _is_tie(self, one: list[str], other: list[str]) -> bool:
        if self._definition.model.is_unigram:
            totals = [
                sum(self._pieces[token].score for token in side if token in self._pieces)
                for side in (one, other)
            ]
            return math.isclose(*totals, abs_tol=0.01)  # sentencepiece adds them up in float32.
        text = "".join(one)
        longest = max(map(len, [*one, *other]))
        parts = {text[at : at + size] for at in range(len(text)) for size in range(2, longest + 1)}
        found = [self._pieces[part] for part in parts if part in self._pieces]
        scores = Counter(piece.score for piece in found if piece.type == Piece.NORMAL)
        return any(count > 1 for count in scores.values())

    def tied_text(self, as_json: Tokenizer) -> str | None:
        """A text that a tie makes the two cut differently, though no test text may show it."""
        if not (texts := tied_texts(self._data)):
            return None
        in_model = sentencepiece.SentencePieceProcessor(model_proto=self._data).encode(texts)
        for text, one, other in zip(texts, in_model, as_json.tokenize(texts).rows(), strict=True):
            if one != other and self.reason(one, other) == TIES:
                return text
        return None


def first_difference(one: list[int], other: list[int]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))


def _around_difference(one: list[int], other: list[int]) -> list[Sequence[int]]:
    """The ids from the first difference to the last, and one more on each side."""
    start = first_difference(one, other)
    same_end = first_difference(one[start:][::-1], other[start:][::-1])
    return [row[max(0, start - 1) : len(row) - same_end + 1] for row in (one, other)]


def warning(text: str, reason: Message) -> Message:
    return say(
        "In transformers, text such as {text} gets other ids than from the SentencePiece model: "
        "{reason}. If a model was trained on sentencepiece's ids, keep using that library.",
        text=repr(text),
        reason=reason,
    )


if __name__ == "__main__":
    answer_parent(_reload_here)
