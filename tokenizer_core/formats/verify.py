"""Reloading an export in the library that will use it, and comparing id for id."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message
from tokenizer_core.base.janitor import temporary_folder
from tokenizer_core.base.processes import answer_parent, ask_child
from tokenizer_core.corpus.places import blocks_of, first_of
from tokenizer_core.formats.base import Files, Format, Reloaded
from tokenizer_core.formats.check_texts import AWKWARD, from_added_tokens, from_vocabulary
from tokenizer_core.formats.registry import FORMATS
from tokenizer_core.formats.verify_calls import check_calls
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_JOINED_CHARACTERS = 500_000
_KEPT_APART = 4
"""How many of the first texts are not joined, because their start and end are the point."""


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
    every = [*AWKWARD, *marked, *from_vocabulary(tokenizer), *first_of(test)]
    exception = target.exception(definition)
    skips = target.skips(definition)

    def is_comparable(text: str) -> bool:
        return not (exception and exception in text) and not skips(text)

    plain = [text for text in every if is_comparable(text)]
    marked = [*filter(is_comparable, marked)] if target.reads_marks_alike(definition) else []
    if definition.model.is_unigram and tokenizer.origin is None:
        # Where a foreign Unigram lacks < or >, tokenizers has no way to write <s> as text.
        names = [*definition.specials]
        plain = [text for text in plain if not any(name in text for name in names)]
    count = len(plain)
    if target.starts_for_each_text:
        plain = [*plain[:_KEPT_APART], *_joined(plain[_KEPT_APART:])]
        marked = _joined(marked)

    theirs = _reloaded(target, files, plain, marked, environment)
    ours = tokenizer.cut(plain).rows()
    if not any(ours):
        raise InputError(
            "The export failed its check: the tokenizer gave no ids for any text, so nothing could "
            "be compared. Nothing was written. Check its files, and its pattern if it has one."
        )
    _check_ids(tokenizer, theirs.library, plain, ours, theirs.ids, allow_special=False)
    if theirs.decoded is not None:
        _check_decoded(theirs.library, plain, tokenizer.decode_batch(ours), theirs.decoded)
    checked = []
    warnings = target.warnings(definition)
    if theirs.marked:
        read = [encoding.ids for encoding in tokenizer.encode_batch(marked, allow_special=True)]
        _check_ids(tokenizer, theirs.library, marked, read, theirs.marked, allow_special=True)
        checked.append("special_tokens")
    if theirs.behaviour:
        calls, differences = check_calls(tokenizer, theirs.behaviour)
        checked += calls
        warnings += differences
    tokens = sum(map(len, ours))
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


def _check_ids(
    tokenizer: Tokenizer,
    library: str,
    texts: Sequence[str],
    our_rows: Sequence[list[int]],
    their_rows: Sequence[list[int]],
    allow_special: bool,
) -> None:
    for text, ours, theirs in zip(texts, our_rows, their_rows, strict=True):
        if ours == theirs:
            continue
        pairs = enumerate(zip(ours, theirs, strict=False))
        first = next((i for i, (a, b) in pairs if a != b), min(len(ours), len(theirs)))
        offsets = tokenizer.encode(text, allow_special=allow_special).offsets
        place = offsets[first][0] if first < len(offsets) else len(text)
        raise InputError(
            "The export failed its check: in {text}, {library} gives the ids {theirs} where the "
            "tokenizer gives {ours}. Nothing was written. Use another format, and please report "
            "this.",
            text=repr(text[max(0, place - 30) : place + 30]),
            library=library,
            theirs=str(theirs[first : first + 6]),
            ours=str(ours[first : first + 6]),
        )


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


if __name__ == "__main__":
    answer_parent(_reload_here)
