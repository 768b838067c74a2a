"""tokenizer.gguf: a vocabulary with no weights, which llama.cpp loads."""

import json
import shutil
import subprocess
import unicodedata
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import regex

from tokenizer_core.base.errors import Message, say
from tokenizer_core.base.janitor import temporary_folder
from tokenizer_core.formats.base import Files, Format, Reloaded
from tokenizer_core.formats.files import gguf_refusals, gguf_vocabulary, sentencepiece
from tokenizer_core.formats.files.llama_cpp_splits import split_of
from tokenizer_core.formats.files.sentencepiece_model import Piece
from tokenizer_core.formats.files.sentencepiece_writing import whole_model_of
from tokenizer_core.tokenizer import steps
from tokenizer_core.tokenizer.backends.huggingface import around_text, template_of
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.tokenizer import Tokenizer

GGUF_FILE = "tokenizer.gguf"
PROGRAM = "llama-tokenize"
_OPTIONS = ["--stdin", "--ids", "--no-escape", "--no-bos", "--log-disable"]
_MARK = regex.compile(r"\p{M}")
_AS_PLAIN = "--no-parse-special"
NOT_INSTALLED = say(
    "llama.cpp is not installed here, so the file was only read back. For a check by "
    "llama.cpp itself, put its llama-tokenize on the PATH."
)
_SNIPPET = f"""# conda install -c conda-forge llama.cpp
import json, subprocess

command = ["{PROGRAM}", "--model", f"{{path}}/{GGUF_FILE}"]
command += "{" ".join(_OPTIONS)}".split()
done = subprocess.run(command, input=text.encode(), capture_output=True, check=True)
ids = json.loads(done.stdout)
"""


def _files(definition: Definition) -> Files:
    import gguf

    with temporary_folder() as scratch:
        path = Path(scratch, GGUF_FILE)
        writer = gguf.GGUFWriter(path, "llama")
        writer.add_name("tokenizer")
        (_add_bytes if definition.is_byte_level else _add_pieces)(writer, definition)
        _add_config(writer, definition)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return {GGUF_FILE: path.read_bytes()}


def _added_types(definition: Definition) -> dict[str, int]:
    """llama.cpp numbers the types of token as SentencePiece does."""
    return {
        t.content: Piece.CONTROL if t.special else Piece.USER_DEFINED
        for t in definition.added_tokens
    }


def _add_bytes(writer: Any, definition: Definition) -> None:
    split = split_of(definition)
    assert split is not None
    types = _added_types(definition) | {"": Piece.UNUSED}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(split.names[0])
    writer.add_token_list([token or f"[PAD{id_}]" for id_, token in enumerate(definition.tokens)])
    writer.add_token_types([types.get(token, Piece.NORMAL) for token in definition.tokens])
    writer.add_token_merges([*map(" ".join, definition.model.merges)])


def _add_pieces(writer: Any, definition: Definition) -> None:
    model = whole_model_of(definition)
    spec = model.normalizer_spec
    types = _added_types(definition) | {definition.model.unknown: Piece.UNKNOWN}
    writer.add_tokenizer_model("t5" if definition.model.is_unigram else "llama")
    writer.add_tokenizer_pre("default")
    writer.add_token_list([piece.piece for piece in model.pieces])
    writer.add_token_scores([piece.score for piece in model.pieces])
    writer.add_token_types([types.get(piece.piece, piece.type) for piece in model.pieces])
    writer.add_add_space_prefix(spec.add_dummy_prefix)
    writer.add_remove_extra_whitespaces(spec.remove_extra_whitespaces)
    if spec.precompiled_charsmap:
        writer.add_precompiled_charsmap(spec.precompiled_charsmap)


def _add_config(writer: Any, definition: Definition) -> None:
    """Every id is written, since llama.cpp would take a missing one from another model."""
    ids = {role: definition.vocab[token] for role, token in definition.config.roles.items()}
    before, after = around_text(template_of(definition.post_processor, 1))
    ids |= dict(zip(["bos"], before, strict=False)) | dict(zip(["eos"], after, strict=False))
    ids.setdefault("bos", ids["eos"])
    for role in sorted({"bos", "eos", "unk", "pad", "sep", "mask"} & ids.keys()):
        getattr(writer, f"add_{role}_token_id")(ids[role])
    writer.add_add_bos_token(bool(before))
    writer.add_add_eos_token(bool(after))
    if template := definition.config.chat_template:
        writer.add_chat_template(template)


def _composes(definition: Definition) -> bool:
    return steps.NFC in steps.flattened(definition.normalizer)


def _keeps_marks_lately(definition: Definition) -> bool:
    split = split_of(definition) if definition.is_byte_level else None
    return bool(split and split.keeps_marks_lately)


def _skips(definition: Definition) -> Callable[[str], bool]:
    composes = _composes(definition)
    differs = sentencepiece.first_space_differs(definition)
    has_marks = _MARK.search if _keeps_marks_lately(definition) else lambda text: None

    def skips(text: str) -> bool:
        # llama.cpp has the character classes of an older Unicode than tokenizers.
        is_new = any(unicodedata.category(char) == "Cn" for char in set(text))
        is_apart = composes and not unicodedata.is_normalized("NFC", text)
        has_space = differs and text.startswith((" ", "▁"))
        return is_new or is_apart or has_space or bool(has_marks(text))

    return skips


def _warnings(definition: Definition) -> list[Message]:
    warnings = []
    if not shutil.which(PROGRAM):
        warnings.append(NOT_INSTALLED)
    if _composes(definition):
        warnings.append(
            say(
                "llama.cpp does not normalise to NFC, as this tokenizer does. Text with separate "
                "accents gets other ids unless you normalise it first."
            )
        )
    if _keeps_marks_lately(definition):
        warnings.append(
            say(
                "Older builds of llama.cpp, such as b9222, split words at combining marks, and so "
                "give other ids for Hindi or Thai. The check left such text out."
            )
        )
    if sentencepiece.first_space_differs(definition):
        warnings.append(
            say(
                "llama.cpp puts ▁ before a text that starts with a space, and after each special "
                "token, as Llama 2's own code does. transformers does not."
            )
        )
    elif sentencepiece.prefix_differs(definition):
        warnings.append(say("llama.cpp puts ▁ after each special token. transformers does not."))
    return warnings


def _reload(folder: Path, plain: list[str], marked: list[str]) -> Reloaded:
    path = folder / GGUF_FILE
    if not shutil.which(PROGRAM):
        again = Tokenizer(gguf_vocabulary.read(path))
        rows = again.cut(plain).rows()
        return Reloaded(f"gguf {version('gguf')}", rows, again.decode_batch(rows))

    def ids_of(text: str, *options: str) -> list[int]:
        command = [PROGRAM, "--model", str(path), *_OPTIONS, *options]
        done = subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, check=True)
        return json.loads(done.stdout)

    ids = [ids_of(text, _AS_PLAIN) for text in plain]
    return Reloaded("llama.cpp", ids, None, [*map(ids_of, marked)])


FORMAT = Format(
    name="gguf",
    destination="llama.cpp",
    summary=say("tokenizer.gguf, a vocabulary with no weights."),
    refusal=gguf_refusals.refusal,
    files=_files,
    snippet=lambda _: _SNIPPET,
    reload=_reload,
    exception=lambda definition: (
        "" if definition.is_byte_level else sentencepiece.reads_space_mark(definition)
    ),
    skips=_skips,
    warnings=_warnings,
    reads_marks_alike=lambda definition: not sentencepiece.prefix_differs(definition),
    starts_for_each_text=True,
)
