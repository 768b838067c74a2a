"""GGUF vocabularies for llama.cpp: reading one, and the export format.

llama.cpp has no general regular expressions. A byte-level BPE names one of its fixed splits, and
any other vocabulary is stored as the pieces of a SentencePiece model.
"""

import json
import shutil
import subprocess
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import regex
from sentencepiece import sentencepiece_model_pb2 as proto

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.base.janitor import temporary_folder
from tokenizer_core.formats import sentencepiece
from tokenizer_core.formats.base import Files, Format, Reloaded
from tokenizer_core.formats.sentencepiece import Piece, keeps_text, whole_model_of
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.backends import ids_around_text
from tokenizer_core.tokenizer.components import (
    DUMMY_PREFIX,
    ESCAPE_SPACES,
    GPT2_PATTERN,
    LLAMA3_PATTERN,
    QWEN2_PATTERN,
    TextRules,
)
from tokenizer_core.tokenizer.definition import Definition, Template, overlaps
from tokenizer_core.tokenizer.models import BPE, merges_of, numbered
from tokenizer_core.tokenizer.tokenizer import Tokenizer

GGUF_FILE = "tokenizer.gguf"
_KEY_PREFIX = "tokenizer.ggml."
_ROLE_KEYS = {
    "bos": "bos",
    "eos": "eos",
    "unk": "unknown",
    "pad": "padding",
    "sep": "seperator",
    "mask": "mask",
}
"""GGUF's name for each role. "seperator" is its own spelling."""


# The splits that llama.cpp has

_QWEN35_PATTERN = QWEN2_PATTERN.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+").replace(
    r"[^\s\p{L}\p{N}]", r"[^\s\p{L}\p{M}\p{N}]"
)
_DEEPSEEK3 = (
    r"\p{N}{1,3}",
    "[一-龥぀-ゟ゠-ヿ]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|"""
    "[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*"
    "|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
)
_CASED_LETTERS = (
    "A-Za-z\u00b5\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u01ba\u01bc-\u01bf\u01c4-\u0293\u0295-\u02af"
    "\u0370-\u0373\u0376\u0377\u037b-\u037d\u037f\u0386\u0388-\u038a\u038c\u038e-\u03a1"
    "\u03a3-\u03f5\u03f7-\u0481\u048a-\u052f\u0531-\u0556\u10a0-\u10c5\u13a0-\u13f5\u13f8-\u13fd"
    "\u1c90-\u1cba\u1cbd-\u1cbf\u1d00-\u1d2b\u1d6b-\u1d77\u1d79-\u1d9a\u1e00-\u1f15\u1f18-\u1f1d"
    "\u1f20-\u1f45\u1f48-\u1f4d\u1f50-\u1f57\u1f59\u1f5b\u1f5d\u1f5f-\u1f7d\u1f80-\u1fb4"
    "\u1fb6-\u1fbc\u1fbe\u1fc2-\u1fc4\u1fc6-\u1fcc\u1fd0-\u1fd3\u1fd6-\u1fdb\u1fe0-\u1fec"
    "\u1ff2-\u1ff4\u1ff6-\u1ffc\u2102\u2107\u210a-\u2113\u2115\u2119-\u211d\u2124\u2126\u2128"
    "\u212a-\u212d\u212f-\u2134\u2139\u213c-\u213f\u2145-\u2149\u214e\u2183\u2184\u2c00-\u2c7b"
    "\u2c7e-\u2ce4\u2ceb-\u2cee\u2cf2\u2cf3\ua640-\ua66d\ua680-\ua69b\ua722-\ua76f\ua771-\ua787"
    "\ua78b-\ua78e\uab70-\uabbf\ufb00-\ufb06\ufb13-\ufb17\uff21-\uff3a\uff41-\uff5a"
    "\U00010400-\U0001044f\U000104b0-\U000104d3\U000104d8-\U000104fb\U00010c80-\U00010cb2"
    "\U00010cc0-\U00010cf2\U000118a0-\U000118df\U0001e900-\U0001e943"
)
# llama.cpp reads whitespace beyond ASCII as \v, so none of it falls in these two ranges.
_DEEPSEEK_WIDE = "[\u0800-\u9fa5\uac00-\ud7ff&&\\S]+"
_DEEPSEEK_PUNCTUATION = "\\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3001\u3002]+"
_DEEPSEEK = (
    *(r"[\r\n]", rf"\s?[{_CASED_LETTERS}]+", _DEEPSEEK_PUNCTUATION),
    *(r"\s+\z", _DEEPSEEK_WIDE, r"\p{N}+"),
)
_DEEPSEEK_CODER = (r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _DEEPSEEK_WIDE, r"\p{N}")
_CONTRACTION = "(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_HAN = (
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
    "\U00020000-\U0002a6df\U0002a700-\U0002ebef\U0002f800-\U0002fa1f"
)
_KIMI = (
    rf"[{_HAN}]+|[^\r\n\p{{L}}\p{{N}}]?[\p{{L}}&&[^{_HAN}]]+{_CONTRACTION}|\p{{N}}{{1,3}}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
"""Unlike Kimi's own pattern, llama.cpp's splits at combining marks and not at capitals."""
_DEFAULT = (r"[\p{P}\$\+<=>\^~\|]+", GPT2_PATTERN, r"\p{N}+", "[0-9][0-9][0-9]")


def _by_case(ending: str, digits: str) -> tuple[str]:
    """Return llama.cpp's pattern for GPT-4o or Tekken, which knows only the case of ASCII."""
    before = r"[^\r\n\p{L}\p{N}]?"
    upper = r"[\p{L}\p{M}&&[^a-z]]"
    lower = r"[\p{L}\p{M}&&[^A-Z]]"
    words = f"{before}{upper}*{lower}+{ending}|{before}{upper}+{lower}*{ending}"
    return (words + "|" + digits + r"| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",)


@dataclass(frozen=True)
class Split:
    """One of llama.cpp's pre-tokenizers, with the behaviour that its name also selects."""

    names: tuple[str, ...]
    """Values of tokenizer.ggml.pre. An export writes the first."""
    patterns: tuple[str, ...]
    ignores_merges: bool = False
    """Whether a pre-token that is in the vocabulary is taken whole."""
    adds_bos: bool = False
    """Whether a text starts with the bos token, if the file does not say."""
    splits_marks_in_old_builds: bool = False
    """Whether older builds of llama.cpp split at combining marks, unlike newer ones."""


SPLITS = (
    Split(("gpt-2", "phi-2", "mpt", "olmo", "jais", "roberta-bpe", "modern-bert"), (GPT2_PATTERN,)),
    Split(
        ("llama-bpe", "llama3", "llama-v3", "falcon3", "falcon-h1", "lfm2"),
        (LLAMA3_PATTERN,),
        ignores_merges=True,
        adds_bos=True,
    ),
    Split(("glm4",), (LLAMA3_PATTERN,), ignores_merges=True),
    Split(("smaug-bpe", "dbrx", "chatglm-bpe"), (LLAMA3_PATTERN,)),
    Split(("qwen2", "deepseek-r1-qwen", "stablelm2", "hunyuan"), (QWEN2_PATTERN,)),
    Split(("qwen35",), (_QWEN35_PATTERN,)),
    Split(("smollm", "starcoder", "refact", "command-r", "exaone"), (r"\p{N}", GPT2_PATTERN)),
    Split(("deepseek-llm",), _DEEPSEEK),
    Split(("deepseek-coder",), _DEEPSEEK_CODER),
    Split(("kimi-k2",), (_KIMI,)),
    Split(("deepseek-v3", "hunyuan-dense"), _DEEPSEEK3),
    Split(
        ("gpt-4o", "llama4", "minimax-m2"),
        _by_case(_CONTRACTION, r"\p{N}{1,3}"),
        splits_marks_in_old_builds=True,
    ),
    Split(
        ("tekken",),
        _by_case("", r"\p{N}"),
        ignores_merges=True,
        adds_bos=True,
        splits_marks_in_old_builds=True,
    ),
    Split(("default",), _DEFAULT),
)


def split_of(definition: Definition) -> Split | None:
    """Return the split of llama.cpp that a byte-level definition has, if there is one."""
    patterns = components.split_patterns(definition.pre_tokenizer)
    ignores_merges = getattr(definition.model, "ignore_merges", False)
    fitting = (s for s in SPLITS if (s.patterns, s.ignores_merges) == (patterns, ignores_merges))
    return next(fitting, None)


def split_named(name: str) -> Split | None:
    return next((split for split in SPLITS if name in split.names), None)


# Reading


def read(path: Path, pattern: str | None = None) -> Definition:
    """Read the vocabulary of a GGUF file, and none of its weights."""
    import gguf

    fields = gguf.GGUFReader(path).fields
    values = {name.removeprefix(_KEY_PREFIX): field.contents() for name, field in fields.items()}
    if not (tokens := values.get("tokens")):
        raise InputError(
            "This GGUF file holds no vocabulary. Use the model's own, or its first part."
        )
    values.setdefault("token_type", [Piece.NORMAL] * len(tokens))
    ids = {role: values.get(f"{key}_token_id", -1) for role, key in _ROLE_KEYS.items()}
    roles = {role: tokens[id_] for role, id_ in ids.items() if 0 <= id_ < len(tokens)}
    if values["model"] == "gpt2":
        definition = _read_byte_level(values)
    elif values["model"] in ("llama", "t5"):
        definition = _read_sentencepiece(values)
    else:
        raise _unsupported(values["model"])

    # These are the defaults of llama.cpp.
    split = split_named(values.get("pre", "default")) if values["model"] == "gpt2" else None
    starts = split.adds_bos if split else values["model"] == "llama"
    template = Template(values.get("add_bos_token", starts), values.get("add_eos_token", False))
    roles = {**definition.config.roles, **roles}
    definition = definition.with_template(*template.tokens(roles))
    return definition.with_config(roles=roles, chat_template=values.get("tokenizer.chat_template"))


def _read_byte_level(values: dict[str, Any]) -> Definition:
    split = split_named(name := values.get("pre", "default"))
    if split is None:
        raise _unsupported(name)
    types = dict(zip(values["tokens"], values["token_type"], strict=True))
    specials = [token for token, type_ in types.items() if type_ in (Piece.CONTROL, Piece.UNKNOWN)]
    symbols = tuple(token for token, type_ in types.items() if type_ == Piece.USER_DEFINED)
    merges = [(left, right) for left, right in (merge.split(" ") for merge in values["merges"])]
    model = BPE(vocab=numbered(values["tokens"]), merges=merges, ignore_merges=split.ignores_merges)
    pre_tokenizer = components.pre_tokenizers(
        *map(components.split_by, split.patterns), components.BYTE_LEVEL
    )
    rules = TextRules(symbols=symbols)
    return Definition.of(
        model, specials, {}, rules, pre_tokenizer=pre_tokenizer, decoder=components.BYTE_LEVEL
    )


def _read_sentencepiece(values: dict[str, Any]) -> Definition:
    model = proto.ModelProto()
    is_bpe = values["model"] == "llama"
    for token, score, type_ in zip(
        values["tokens"], values["scores"], values["token_type"], strict=True
    ):
        model.pieces.add(piece=token, score=score, type=type_)
    model.trainer_spec.model_type = proto.TrainerSpec.BPE if is_bpe else proto.TrainerSpec.UNIGRAM
    model.trainer_spec.byte_fallback = Piece.BYTE in values["token_type"]
    spec = model.normalizer_spec
    spec.add_dummy_prefix = values.get("add_space_prefix", is_bpe)
    spec.remove_extra_whitespaces = not is_bpe and values.get("remove_extra_whitespaces", False)
    if not is_bpe:
        spec.precompiled_charsmap = bytes(values.get("precompiled_charsmap", []))
    definition = sentencepiece.parse(model.SerializeToString())
    if not (is_bpe and definition.symbols and spec.add_dummy_prefix):
        return definition
    # llama.cpp finds the symbols first, and puts ▁ before the text after each.
    added = tuple(replace(token, normalized=False) for token in definition.added_tokens)
    normalizer = components.normalizer_sequence(DUMMY_PREFIX, ESCAPE_SPACES)
    return replace(definition, added_tokens=added, normalizer=normalizer)


def _unsupported(name: str) -> InputError:
    return InputError(
        "This GGUF file has a tokenizer of the sort {name}, which Tokenizer Lab cannot run. Use "
        "the tokenizer.json of the model that it was made from.",
        name=repr(name[:80]),
    )


# What llama.cpp cannot run

_NORMALIZES = say(
    "llama.cpp does not normalise text for a BPE; leave out {arg[nfkc]} and {arg[lowercase]}"
)


def _refusal(definition: Definition) -> Message | None:
    """Return why llama.cpp cannot give exactly the definition's ids, if that is so."""
    reason = (
        _byte_level_refusal(definition)
        if definition.is_byte_level
        else _sentencepiece_refusal(definition)
    )
    return reason or _symbols_refusal(definition) or _template_refusal(definition)


def _byte_level_refusal(definition: Definition) -> Message | None:
    if split_of(definition) is None:
        return say(
            "its way of splitting text is none that llama.cpp has; train byte-bpe with "
            "{arg[like=gpt2]}, llama3 or qwen2"
        )
    if any(
        component != components.NFC for component in components.flattened(definition.normalizer)
    ):
        return _NORMALIZES
    if not definition.model.merges:
        return say("llama.cpp needs at least one merge; choose a larger size")
    return None


def _sentencepiece_refusal(definition: Definition) -> Message | None:
    model = definition.model
    if model.is_whole_words or sentencepiece.structure_refusal(definition):
        return say("llama.cpp has no exact counterpart of it; bpe or char would do")
    if sentencepiece.has_dummy_suffix(definition):
        return say("it puts ▁ after a text (treat_whitespace_as_suffix), which llama.cpp cannot do")
    if model.is_unigram:
        no_bytes = say(
            "the Unigram of llama.cpp has no byte fallback; use bpe, or {arg[fallback=False]}"
        )
        return no_bytes if model.byte_fallback else None
    if not model.byte_fallback:
        return say(
            "the BPE of llama.cpp needs byte fallback; do not train with {arg[fallback=False]}"
        )
    if not keeps_text(definition):
        return _NORMALIZES
    # llama.cpp merges any two pieces that make up a token, even a special one.
    ordinary = model.vocab.keys() - definition.specials.keys()
    for left, right in merges_of(definition.specials, ordinary):
        return say(
            "llama.cpp would give the special token {token} for ordinary text; use a name such "
            "as <|end|>",
            token=repr(left + right),
        )
    return None


def _symbols_refusal(definition: Definition) -> Message | None:
    has_options = any(t.lstrip or t.rstrip or t.single_word for t in definition.added_tokens)
    if has_options or (definition.has_dummy_prefix and definition.symbols):
        return say("llama.cpp treats the spaces around its added tokens differently")
    # llama.cpp takes the longest symbol first, wherever it stands, and we take the leftmost.
    for first, second, text in overlaps(definition.symbols):
        if len(second.encode()) >= len(first.encode()) and not text.startswith(second):
            return say(
                "its symbols overlap in {text}, where llama.cpp can take the later one; leave one "
                "out, or extend with {arg[method=continue]}",
                text=repr(text),
            )
    return None


def _template_refusal(definition: Definition) -> Message | None:
    before, after = ids_around_text(definition.post_processor)
    if len(before) > 1 or len(after) > 1:
        return say("llama.cpp puts at most one special token on each side of a text")
    if not (after or "eos" in definition.config.roles):
        return say(
            "llama.cpp needs an end token; add one such as eos=<end> to {arg[special_tokens]}"
        )
    return None


# Writing


def _files(definition: Definition) -> Files:
    import gguf

    with temporary_folder() as scratch:
        path = Path(scratch, GGUF_FILE)
        writer = gguf.GGUFWriter(path, "llama")
        writer.add_name("tokenizer")
        (_write_byte_level if definition.is_byte_level else _write_sentencepiece)(
            writer, definition
        )
        _write_config(writer, definition)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return {GGUF_FILE: path.read_bytes()}


def _write_byte_level(writer: Any, definition: Definition) -> None:
    split = split_of(definition)
    assert split is not None
    types = _added_types(definition) | {"": Piece.UNUSED}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(split.names[0])
    writer.add_token_list([token or f"[PAD{id_}]" for id_, token in enumerate(definition.tokens)])
    writer.add_token_types([types.get(token, Piece.NORMAL) for token in definition.tokens])
    writer.add_token_merges([*map(" ".join, definition.model.merges)])


def _write_sentencepiece(writer: Any, definition: Definition) -> None:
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


def _write_config(writer: Any, definition: Definition) -> None:
    """Write every role's id, since llama.cpp would fill in a missing one from another model."""
    ids = {role: definition.vocab[token] for role, token in definition.config.roles.items()}
    before, after = ids_around_text(definition.post_processor)
    ids |= dict(zip(["bos"], before, strict=False)) | dict(zip(["eos"], after, strict=False))
    ids.setdefault("bos", ids["eos"])
    for role in sorted(_ROLE_KEYS.keys() & ids.keys()):
        getattr(writer, f"add_{role}_token_id")(ids[role])
    writer.add_add_bos_token(bool(before))
    writer.add_add_eos_token(bool(after))
    if template := definition.config.chat_template:
        writer.add_chat_template(template)


def _added_types(definition: Definition) -> dict[str, int]:
    """Return the type of each added token. llama.cpp numbers the types as SentencePiece does."""
    return {
        t.content: Piece.CONTROL if t.special else Piece.USER_DEFINED
        for t in definition.added_tokens
    }


# The export format

PROGRAM = "llama-tokenize"
_OPTIONS = ["--stdin", "--ids", "--no-escape", "--no-bos", "--log-disable"]
_NO_SPECIALS = "--no-parse-special"
_MARK = regex.compile(r"\p{M}")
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


def _applies_nfc(definition: Definition) -> bool:
    return components.NFC in components.flattened(definition.normalizer)


def _splits_marks_in_old_builds(definition: Definition) -> bool:
    split = split_of(definition) if definition.is_byte_level else None
    return bool(split and split.splits_marks_in_old_builds)


def _skips(definition: Definition) -> Callable[[str], bool]:
    composes = _applies_nfc(definition)
    differs = sentencepiece.first_space_differs(definition)
    has_marks = _MARK.search if _splits_marks_in_old_builds(definition) else lambda text: None

    def skips(text: str) -> bool:
        # llama.cpp has the character classes of an older Unicode than tokenizers.
        is_unassigned = any(unicodedata.category(char) == "Cn" for char in set(text))
        is_decomposed = composes and not unicodedata.is_normalized("NFC", text)
        has_space = differs and text.startswith((" ", "▁"))
        return is_unassigned or is_decomposed or has_space or bool(has_marks(text))

    return skips


def _warnings(definition: Definition) -> list[Message]:
    warnings = []
    if not shutil.which(PROGRAM):
        warnings.append(NOT_INSTALLED)
    if _applies_nfc(definition):
        warnings.append(
            say(
                "llama.cpp does not normalise to NFC, as this tokenizer does. Text with separate "
                "accents gets other ids unless you normalise it first."
            )
        )
    if _splits_marks_in_old_builds(definition):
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


def _reload(folder: Path, plain: list[str], with_specials: list[str]) -> Reloaded:
    """Run llama-tokenize. If that is not installed, read the file back with our own reader."""
    path = folder / GGUF_FILE
    if not shutil.which(PROGRAM):
        again = Tokenizer(read(path))
        rows = again.tokenize(plain).rows()
        return Reloaded(f"gguf {version('gguf')}", rows, again.decode_batch(rows))

    def ids_of(text: str, *options: str) -> list[int]:
        command = [PROGRAM, "--model", str(path), *_OPTIONS, *options]
        done = subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, check=True)
        return json.loads(done.stdout)

    ids = [ids_of(text, _NO_SPECIALS) for text in plain]
    return Reloaded("llama.cpp", ids, None, [*map(ids_of, with_specials)])


FORMAT = Format(
    name="gguf",
    destination="llama.cpp",
    summary=say("tokenizer.gguf, a vocabulary with no weights."),
    refusal=_refusal,
    files=_files,
    snippet=lambda _: _SNIPPET,
    reload=_reload,
    exception=lambda definition: (
        "" if definition.is_byte_level else sentencepiece.reads_space_mark(definition)
    ),
    skips=_skips,
    warnings=_warnings,
    reads_specials_alike=lambda definition: not sentencepiece.prefix_differs(definition),
    runs_once_per_text=True,
)
