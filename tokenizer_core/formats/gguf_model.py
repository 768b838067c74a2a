"""A whole model as GGUF: llama.cpp's converter writes the weights, and we write the vocabulary.

The converter recognizes a split only by a hash of published ids, and reads a SentencePiece BPE's
settings for only a few architectures. By itself it would refuse a new vocabulary, or give other
ids. It runs in `gguf_model_child`.
"""

import os
import shutil
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, check_choice
from tokenizer_core.base.janitor import temporary_folder
from tokenizer_core.base.processes import ChildFailedError, ask_child
from tokenizer_core.base.progress import Progress, Stage, silent
from tokenizer_core.base.resources import format_bytes
from tokenizer_core.formats import gguf
from tokenizer_core.formats.atomic_writes import scratch_beside
from tokenizer_core.formats.folder import weights_in
from tokenizer_core.formats.loader import load
from tokenizer_core.formats.tokenizer_config import MODEL_CONFIG_FILE
from tokenizer_core.formats.verification import Verification, verify
from tokenizer_core.tokenizer.tokenizer import Tokenizer

OUTTYPES = ("f32", "f16", "bf16", "q8_0")
_STEP = "convert"
_SCRIPT = "convert_hf_to_gguf.py"
_BUILT_PROGRAMS = ("build/bin", "build/bin/Release")
"""The folders in which a built clone has llama-tokenize."""
PathLike = str | os.PathLike[str]


def convert(
    model: PathLike,
    llama_cpp: PathLike,
    out: PathLike,
    *,
    outtype: str | None = None,
    progress: Progress = silent,
) -> Verification:
    """Write a model and its tokenizer as one GGUF file for llama.cpp. This needs torch.

    Args:
        model: A folder with config.json, the weights and the tokenizer. It is not changed.
        llama_cpp: A clone of llama.cpp, whose converter is run. It is not changed either.
        out: The file to write, which must not exist. It appears only once it is verified.
        outtype: The type of the weights: "f32", "f16", "bf16" or "q8_0". By default the converter
            chooses.
        progress: Called with the step "convert" and a stage.

    Returns:
        The verification of the file's ids, as `export` returns it.

    This call is refused until llama.cpp has been cloned into the current folder:

    >>> try:
    ...     check = convert("my-model", "llama.cpp", "my-model.gguf", outtype="q8_0")
    ... except InputError as error:
    ...     print(error)
    /...llama.cpp has no convert_hf_to_gguf.py. For llama_cpp, name the folder that ...
    """
    folder, clone, target = (Path(path).expanduser().absolute() for path in (model, llama_cpp, out))
    if outtype is not None:
        check_choice("outtype", outtype, OUTTYPES)
    _check_paths(folder, clone, target)
    progress(_STEP, Stage.READING)
    tokenizer = load(folder)
    if reason := gguf.FORMAT.refusal(tokenizer.definition):
        raise InputError(
            "llama.cpp would not give the ids of this model's tokenizer: {reason}. Nothing was "
            "written.",
            reason=reason,
        )
    with scratch_beside(target) as scratch:
        progress(_STEP, Stage.CONVERTING)
        _run_converter(clone, folder, scratch / gguf.GGUF_FILE, outtype, tokenizer)
        progress(_STEP, Stage.VERIFYING)
        check = _verified(tokenizer, scratch, clone)
        _check_new(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        storage.move(scratch / gguf.GGUF_FILE, target)
    progress(_STEP, Stage.DONE)
    return replace(check, warnings=[*tokenizer.definition.source_files.notes, *check.warnings])


def _check_paths(folder: Path, clone: Path, target: Path) -> None:
    if not (clone / _SCRIPT).is_file():
        raise InputError(
            "{path} has no {script}. For {arg[llama_cpp]}, name the folder that `git clone "
            "https://github.com/ggml-org/llama.cpp` makes.",
            path=str(clone),
            script=_SCRIPT,
        )
    has_weights = any(not name.endswith(".gguf") for name in weights_in(folder))
    if not (has_weights and (folder / MODEL_CONFIG_FILE).is_file()):
        raise InputError(
            "{path} is not a model's folder. Name one with config.json, the weights and the "
            "tokenizer. For a tokenizer alone, use {call[export]}.",
            path=str(folder),
        )
    _check_new(target)
    storage.check_writable(target.parent)
    if find_spec("torch") is None:
        raise InputError("llama.cpp's converter needs PyTorch. Install it with: pip install torch")


def _check_new(target: Path) -> None:
    if os.path.lexists(target):
        raise InputError(
            "{path} exists, and no model is ever overwritten. Name a new .gguf file.",
            path=str(target),
        )


def _vocabulary_fields(tokenizer: Tokenizer) -> dict[str, Any]:
    """Return the tokenizer fields of our own GGUF export: by key, a value and its types."""
    from gguf import GGUFReader

    with temporary_folder() as scratch:
        path = scratch / gguf.GGUF_FILE
        path.write_bytes(gguf.FORMAT.files(tokenizer.definition)[gguf.GGUF_FILE])
        return {
            key: [field.contents(), [*map(int, field.types)]]
            for key, field in GGUFReader(path).fields.items()
            if key.startswith("tokenizer.")
        }


def _run_converter(
    clone: Path, folder: Path, path: Path, outtype: str | None, tokenizer: Tokenizer
) -> None:
    arguments = [str(folder), "--outfile", str(path), *(["--outtype", outtype] if outtype else [])]
    request = [str(clone / _SCRIPT), arguments, _vocabulary_fields(tokenizer)]
    untouched = {"PYTHONDONTWRITEBYTECODE": "1", "HF_HUB_OFFLINE": "1"}
    match ask_child(f"{__name__}_child", request, None, **untouched):
        case ["clone", reason]:
            raise InputError(
                "The converter in {path} cannot be driven ({reason}). Update the clone with `git "
                "pull`, and install any package that this names.",
                path=str(clone),
                reason=reason,
            )
        case ["model", reason]:
            raise InputError(
                "llama.cpp's converter stopped ({reason}). Nothing was written. Check that the "
                "model's files are whole, and that this clone supports its architecture.",
                reason=reason,
            )
        case ["rows", rows]:
            raise InputError(
                "The tokenizer has {tokens:,} tokens, but the model has embeddings for {rows:,}. "
                "Use the model's own tokenizer, or run {call[resize]} first.",
                tokens=tokenizer.vocab_size,
                rows=rows,
            )
        case ["disk", needed]:
            raise InputError(
                "The file needs {needed}, and its disk cannot take that. Nothing was written. Free "
                "some space, or write to another disk.",
                needed=format_bytes(needed),
            )


def _verified(tokenizer: Tokenizer, folder: Path, clone: Path) -> Verification:
    """Verify the file. The clone's llama-tokenize is preferred, as it matches the converter."""
    folders = [*(str(clone / name) for name in _BUILT_PROGRAMS), *os.get_exec_path()]
    search_path = os.pathsep.join(folders)
    program = shutil.which(gguf.PROGRAM, path=search_path)
    try:
        check = verify(tokenizer, gguf.FORMAT, folder, (), PATH=search_path)
    except ChildFailedError as error:
        if program is None:
            raise
        raise InputError(
            "{program} cannot load the converted model, so nothing was written. It may be older "
            "than the converter: update it, or build the clone.",
            program=program,
        ) from error
    warnings = [each for each in check.warnings if not (program and each == gguf.NOT_INSTALLED)]
    return replace(check, warnings=warnings)
