"""From a tokenizer to verified files, in a folder or a zip."""

import io
import os
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tokenizer_core.base.errors import InputError, say
from tokenizer_core.base.progress import Progress, Stage, silent
from tokenizer_core.corpus.corpus import documents_of
from tokenizer_core.corpus.documents import first_of
from tokenizer_core.formats import sentencepiece
from tokenizer_core.formats.base import Files, Format
from tokenizer_core.formats.card import CARD_FILE, card
from tokenizer_core.formats.folder import (
    check_folder,
    recipe_warnings,
    warnings_about,
    with_manifest,
    write_folder,
)
from tokenizer_core.formats.loader import load
from tokenizer_core.formats.registry import usable_format
from tokenizer_core.formats.sentencepiece import MODEL_FILE
from tokenizer_core.formats.verification import Verification, verify
from tokenizer_core.tokenizer.tokenizer import Tokenizer


def export(
    tokenizer: Tokenizer,
    out: str | os.PathLike[str],
    format: str = "huggingface",
    *,
    test: Iterable[str] = (),
    progress: Progress = silent,
) -> Verification:
    """Write a tokenizer to a folder, once the format's own library has given the same ids.

    Args:
        tokenizer: A tokenizer, or anything that `load` takes.
        out: The folder. The files of an earlier export in it are replaced, and no others.
        format: "huggingface", "sentencepiece", "tiktoken", "merges" or "gguf". One that cannot
            give the tokenizer's ids is refused.
        test: Documents to verify on, besides edge cases and texts made from the vocabulary.
        progress: Called with the format's name and a stage.

    Returns:
        The verification: its `library`, the numbers of `texts` and `tokens`, what else was
        `checked`, and `warnings` to show the user.

    >>> check = export(bpe, "my-bpe", "sentencepiece", test=corpus)
    >>> check.library, check.warnings
    ('sentencepiece ...', [])
    >>> sorted(path.name for path in Path("my-bpe").iterdir())
    ['README.md', 'tokenizer.model', 'tokenizer.vocab', 'tokenizer_lab.json']
    """
    tokenizer = load(tokenizer)
    folder = Path(out).expanduser()
    check_destination(tokenizer, folder, format)
    files, check = verified_files(tokenizer, format, test, {}, progress)
    write_folder(tokenizer, files, folder)
    progress(format, Stage.DONE)
    beside = [*warnings_about(folder, files), *recipe_warnings(folder)]
    return replace(check, warnings=[*check.warnings, *beside])


def check_destination(tokenizer: Tokenizer, folder: Path, format_name: str) -> None:
    """Refuse an unsuitable folder early, since verification takes seconds."""
    if folder.exists():
        names = usable_format(tokenizer, format_name).files(tokenizer.definition)
        check_folder(folder, [*names, CARD_FILE], tokenizer)


def verified_files(
    tokenizer: Tokenizer,
    format_name: str,
    test: Iterable[str],
    figures: Mapping[str, object],
    progress: Progress,
) -> tuple[Files, Verification]:
    """Do all of `export` but the writing, since the app makes a zip. `figures` go on the card."""
    target = usable_format(tokenizer, format_name)
    progress(format_name, Stage.VERIFYING)
    files, (check, *_) = files_and_checks(tokenizer, target, first_of(documents_of(test)))
    return {**files, CARD_FILE: card(tokenizer, target, check, figures)}, check


def files_and_checks(
    tokenizer: Tokenizer, target: Format, test: Sequence[str]
) -> tuple[Files, list[Verification]]:
    """Return the format's files and its verification.

    A tokenizer.model among another format's files gets a second verification, and is left out if it
    fails that.
    """
    files = target.files(tokenizer.definition)
    check = verify(tokenizer, target, files, test)
    warnings = list(check.warnings)
    checks = []
    if MODEL_FILE in files and target is not sentencepiece.FORMAT:
        try:
            model = {MODEL_FILE: files[MODEL_FILE]}
            checks.append(verify(tokenizer, sentencepiece.FORMAT, model, test))
        except InputError:
            del files[MODEL_FILE]
            warnings.append(
                say("tokenizer.model was left out: sentencepiece gave other ids with it.")
            )
    return files, [replace(check, warnings=warnings), *checks]


def zipped(tokenizer: Tokenizer, files: Files) -> bytes:
    """Return a zip of the files and their manifest."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in with_manifest(tokenizer, files).items():
            member = zipfile.ZipInfo(name)  # It has no date, so the same export is the same bytes.
            member.external_attr = 0o100644 << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
