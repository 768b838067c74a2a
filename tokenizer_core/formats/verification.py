"""Verification of an export: its own library reloads it, and must give the same ids.

`verify` gathers the texts, has a child process run the library on them, and compares. For
transformers it also compares the calls that add special tokens. A difference is an error, unless it
is one of the few that are unavoidable when a SentencePiece model is converted.
"""

import math
import os
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

from sentencepiece import SentencePieceProcessor
from sentencepiece import sentencepiece_model_pb2 as proto

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.base.janitor import temporary_folder
from tokenizer_core.base.processes import Child, answer_parent, ask_child, serve_parent
from tokenizer_core.corpus.documents import blocks_of, first_of
from tokenizer_core.formats import huggingface, sentencepiece
from tokenizer_core.formats.base import EDGE_CASES, Files, Format, Reloaded
from tokenizer_core.formats.huggingface import REFERENCE_TEXT, SECOND_REFERENCE_TEXT
from tokenizer_core.formats.registry import FORMATS
from tokenizer_core.formats.sentencepiece import Piece
from tokenizer_core.tokenizer.definition import Definition, ReferenceOutputs, overlaps
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_JOINED_CHARACTERS = 500_000
_NOT_JOINED = 4
"""The first edge cases test the start and end of a text, so they are never joined to others."""
_MOST_OVERLAPS = 2000
_IN_ADVANCE = "TOKLAB_IN_ADVANCE"
_ready: list[Child] = []
CHECKS = {
    "special_tokens": say("special tokens written in a text"),
    "roles": say("the roles of the special tokens"),
    "text": say("a text with its special tokens"),
    "pair": say("a pair of texts"),
    "chat": say("a conversation through the chat template"),
    "source": say("all of these, and the maximum length, against the source"),
}
"""What is compared besides the ids of plain texts, with the words that the card uses for each."""


@dataclass(frozen=True)
class Verification:
    """The result of a verification that passed: all of its texts gave the same ids."""

    library: str
    texts: int
    tokens: int
    excepted: int
    """The number of texts that were left out, for holding `exception` or for a known difference."""
    exception: str
    checked: list[str] = field(default_factory=list)
    """What else was compared, as keys of CHECKS."""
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
    """Compare the exported `files` with the tokenizer, and raise InputError on a difference.

    Files that are too large for memory are given as their folder. `environment` has variables for
    the child process.
    """
    definition = tokenizer.definition
    with_specials = _texts_from_added_tokens(definition)
    every = [*EDGE_CASES, *with_specials, *_texts_from_vocabulary(tokenizer), *first_of(test)]
    exception = target.exception(definition)
    skips = target.skips(definition)

    def is_comparable(text: str) -> bool:
        return not (exception and exception in text) and not skips(text)

    plain = [text for text in every if is_comparable(text)]
    with_specials = (
        [*filter(is_comparable, with_specials)] if target.reads_specials_alike(definition) else []
    )
    if definition.model.is_unigram and tokenizer.provenance is None:
        # If a pretrained Unigram lacks < or >, tokenizers cannot encode <s> as plain text.
        names = [*definition.specials]
        plain = [text for text in plain if not any(name in text for name in names)]
    count = len(plain)
    if target.runs_once_per_text:
        plain = [*plain[:_NOT_JOINED], *_joined(plain[_NOT_JOINED:])]
        with_specials = _joined(with_specials)

    theirs = _reloaded(target, files, plain, with_specials, environment)
    ours = tokenizer.tokenize(plain).rows()
    if not any(ours):
        raise InputError(
            "The export failed its check: the tokenizer gave no ids for any text, so nothing could "
            "be compared. Nothing was written. Check its files, and its pattern if it has one."
        )
    comparison = _Comparison(tokenizer, target, theirs.library)
    differing = comparison.check_ids(plain, ours, theirs.ids, allow_special=False)
    # When sentencepiece decodes, it does not remove the ▁ that it put after a text.
    keeps_suffix = target is sentencepiece.FORMAT and sentencepiece.has_dummy_suffix(definition)
    if theirs.decoded is not None and not keeps_suffix:
        decoded = comparison.as_exported.decode_batch(theirs.ids)
        _check_decoded(theirs.library, plain, decoded, theirs.decoded)
    checked = []
    if theirs.ids_with_specials:
        read = [
            encoding.ids for encoding in tokenizer.encode_batch(with_specials, allow_special=True)
        ]
        comparison.check_ids(with_specials, read, theirs.ids_with_specials, allow_special=True)
        checked.append("special_tokens")
    warnings = [*target.warnings(definition), *comparison.warnings()]
    if theirs.reference_outputs:
        calls, differences = _check_calls(comparison.as_exported, theirs.reference_outputs)
        checked += calls
        warnings += differences
    count -= len(differing)
    tokens = sum(map(len, ours)) - sum(map(len, differing))
    excepted = len(every) - count
    return Verification(theirs.library, count, tokens, excepted, exception, checked, warnings)


def _texts_from_vocabulary(tokenizer: Tokenizer) -> list[str]:
    """Decode the tokens in a seeded order, to reach those that the test text does not."""
    ids = list(range(tokenizer.vocab_size))
    random.Random(0).shuffle(ids)
    ids = ids[:50_000]
    return tokenizer.decode_batch([ids[start : start + 40] for start in range(0, len(ids), 40)])


def _texts_from_added_tokens(definition: Definition) -> list[str]:
    """Put each added token in runs, among words and spaces, and in overlaps with others."""
    tokens = [token.content for token in definition.added_tokens]
    runs = [f"{t}{t}{t[:-1]} a{t} {t[0]}{t}{t[-1]}\n{t}b {t * 3}" for t in tokens]
    crossed = [each.text for each in islice(overlaps(tokens), _MOST_OVERLAPS)]
    return [*runs, *crossed, *(text * 2 for text in crossed)]


def _joined(texts: list[str]) -> list[str]:
    return ["\n".join(block) for block in blocks_of(texts, _JOINED_CHARACTERS)]


def _reloaded(
    target: Format,
    files: Files | Path,
    plain: list[str],
    with_specials: list[str],
    environment: dict[str, str],
) -> Reloaded:
    with temporary_folder() as scratch:
        folder = files if isinstance(files, Path) else Path(scratch, "export")
        if not isinstance(files, Path):
            folder.mkdir()
            for name, data in files.items():
                (folder / name).write_bytes(data)
        request = [target.name, str(folder), plain, with_specials]
        is_usual = not environment
        environment = {**environment, **_environment_in(scratch)}
        if is_usual and _ready and _ready[-1].is_alive:
            answer = _ready.pop().ask(request)
        else:
            answer = ask_child(__name__, request, None, **environment)
    return storage.from_plain(Reloaded, answer)


def _environment_in(scratch: str | Path) -> dict[str, str]:
    """transformers copies a folder's class into a cache, where an older copy could be found."""
    return {"HF_MODULES_CACHE": str(Path(scratch, "modules")), "HF_HUB_OFFLINE": "1"}


@contextmanager
def child_in_advance() -> Iterator[None]:
    """Start the child process of the next verification now. Its imports take most of the time."""
    with temporary_folder() as scratch:
        child = Child(__name__, **_environment_in(scratch), **{_IN_ADVANCE: "1"})
        _ready.append(child)
        try:
            yield
        finally:
            _ready.clear()
            child.close()


def _import_transformers() -> None:
    """transformers imports its classes only when they are named."""
    for name in ("AutoTokenizer", "PreTrainedTokenizerFast"):
        getattr(import_module("transformers"), name)


def _reload_in_child(request: Any) -> Any:
    name, folder, plain, with_specials = request
    return storage.to_plain(FORMATS[name].reload(Path(folder), plain, with_specials))


# Comparing ids and decoded texts


class _Comparison:
    """Compares ids, and tells our own fault from a difference that no export could avoid."""

    def __init__(self, tokenizer: Tokenizer, target: Format, library: str) -> None:
        definition = tokenizer.definition
        self._tokenizer = tokenizer
        self._target = target
        self._library = library
        has_pretrained_model = (
            definition.source_files.sentencepiece and tokenizer.provenance is None
        )
        self._known = KnownDifferences(definition) if has_pretrained_model else None
        self._is_json = target.name == huggingface.FORMAT.name
        self._is_converted = self._is_json and definition.runs_in_sentencepiece
        self.as_exported = tokenizer
        """What the export should match. For a converted model, that is its tokenizer.json."""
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
        """Return our rows that differ for a known reason. Any other difference raises."""
        differing = []
        for text, ours, theirs in zip(texts, our_rows, their_rows, strict=True):
            if ours == theirs:
                continue
            reason = self._known.reason(ours, theirs) if self._known else None
            is_as_exported = (
                self._is_converted
                and self.as_exported.encode(text, allow_special=allow_special).ids == theirs
            )
            first = _first_difference(ours, theirs)
            if not (is_as_exported and str(reason) in self._warnings):
                offsets = self._tokenizer.encode(text, allow_special=allow_special).offsets
                index = offsets[first][0] if first < len(offsets) else len(text)
                sample = text[max(0, index - 30) : index + 30]
                if not (is_as_exported and reason):
                    reason = self._reason_to_refuse(reason, is_as_exported)
                    raise self._failure(sample, ours[first:], theirs[first:], reason)
                self._warnings[str(reason)] = _difference_warning(sample, reason)
            differing.append(ours)
        return differing

    def _reason_to_refuse(self, known: Message | None, is_as_exported: bool) -> Message | None:
        """Return why the format cannot match this tokenizer, or None if the fault is ours."""
        if is_as_exported:
            return say("a tokenizer.json cannot do all that its SentencePiece model does")
        if not self._known or self._is_json:
            return None
        if self._target is sentencepiece.FORMAT:
            return known or say("its tokenizer.json and its SentencePiece model do not agree")
        runs_json = not self._tokenizer.definition.runs_in_sentencepiece
        return known if runs_json or known == UNIGRAM_TIES else None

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
        tied = self._is_json and self._known and self._known.tied_text(self.as_exported)
        of_ties = {str(BPE_TIES): _difference_warning(tied, BPE_TIES)} if tied else {}
        return [*(self._warnings | of_ties).values()]


def _first_difference(one: list[int], other: list[int]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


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


# Comparing the calls that add special tokens

_SPECIAL_IDS = say("the ids of the special tokens")
_MAX_LENGTH = say("the maximum length")


def _check_calls(tokenizer: Tokenizer, export: ReferenceOutputs) -> tuple[list[str], list[Message]]:
    """Compare the roles and the calls that add special tokens. Return what passed, and warnings.

    The export must agree with the tokenizer. Where it differs only from what transformers gave for
    the source folder, other ids are a warning, because transformers alters some sources.
    """
    expected: dict[str, object] = {
        "roles": tokenizer.special_tokens,
        "text": _with_template(tokenizer, [REFERENCE_TEXT]),
        "pair": _with_template(tokenizer, [REFERENCE_TEXT, SECOND_REFERENCE_TEXT]),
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
    # If there are named extra tokens, transformers 5 does not list the unnamed ones.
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


def _with_template(tokenizer: Tokenizer, texts: list[str]) -> list[int]:
    """Return the ids that transformers should give for one text or a pair."""
    parts = [encoding.ids for encoding in tokenizer.encode_batch(texts, allow_special=True)]
    slots = tokenizer.backend.template(len(texts), add_special_tokens=True)
    return [id_ for slot in slots for id_ in ([slot.id] if slot.text is None else parts[slot.text])]


def _require_specials(export: ReferenceOutputs, expected: dict[str, int]) -> None:
    for token, id_ in expected.items():
        _require(export, _SPECIAL_IDS, {token: export.specials.get(token)}, {token: id_})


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


# The known differences between a SentencePiece model and its tokenizer.json

BPE_TIES = say(
    "the model has pieces with equal scores, and a tokenizer.json cannot choose among them as "
    "sentencepiece does"
)
UNIGRAM_TIES = say("two ways to cut that text score the same, and the libraries choose differently")
_NORMALIZES = say("the two libraries normalise that text differently")
_SYMBOLS = say("the two libraries treat the model's user-defined symbols differently")


class KnownDifferences:
    """Explains why a SentencePiece model and its tokenizer.json give different ids."""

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
        """Return why one text has these two rows of ids, or None if the cause is not known."""
        tokens = self._definition.tokens
        sides = [[tokens[id_] for id_ in row] for row in _around_difference(one, other)]
        joined = {"".join(side) for side in sides}
        if len(joined) == 1 and self._is_tie(*sides):
            return UNIGRAM_TIES if self._definition.model.is_unigram else BPE_TIES
        found = (self._pieces.get(token) for side in sides for token in side)
        if any(piece and piece.type == Piece.USER_DEFINED for piece in found):
            return _SYMBOLS
        spec = self._model.normalizer_spec
        normalizes = spec.precompiled_charsmap or spec.remove_extra_whitespaces
        return _NORMALIZES if len(joined) > 1 and normalizes else None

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
        """Find a text on which tied scores make the two differ, even if no test text shows it."""
        if not (texts := sentencepiece.tied_texts(self._data)):
            return None
        in_model = SentencePieceProcessor(model_proto=self._data).encode(texts)
        for text, one, other in zip(texts, in_model, as_json.tokenize(texts).rows(), strict=True):
            if one != other and self.reason(one, other) == BPE_TIES:
                return text
        return None


def _around_difference(one: list[int], other: list[int]) -> list[Sequence[int]]:
    """Return each row from the first difference to the last, with one more id on each side."""
    start = _first_difference(one, other)
    same_end = _first_difference(one[start:][::-1], other[start:][::-1])
    return [row[max(0, start - 1) : len(row) - same_end + 1] for row in (one, other)]


def _difference_warning(text: str, reason: Message) -> Message:
    return say(
        "In transformers, text such as {text} gets other ids than from the SentencePiece model: "
        "{reason}. If a model was trained on sentencepiece's ids, keep using that library.",
        text=repr(text),
        reason=reason,
    )


if __name__ == "__main__":
    if os.environ.get(_IN_ADVANCE):
        serve_parent(_reload_in_child, _import_transformers)
    else:
        answer_parent(_reload_in_child)
