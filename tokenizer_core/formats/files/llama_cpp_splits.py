"""The ways in which llama.cpp can split text for a byte-level BPE. It takes no pattern."""

from dataclasses import dataclass

from tokenizer_core.tokenizer import steps
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.steps import GPT2_PATTERN, LLAMA3_PATTERN, QWEN2_PATTERN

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
_UNNAMED = (r"[\p{P}\$\+<=>\^~\|]+", GPT2_PATTERN, r"\p{N}+", "[0-9][0-9][0-9]")


def _by_case(ending: str, digits: str) -> tuple[str]:
    """What llama.cpp runs for GPT-4o and Tekken. It knows only the case of ASCII."""
    before = r"[^\r\n\p{L}\p{N}]?"
    upper = r"[\p{L}\p{M}&&[^a-z]]"
    lower = r"[\p{L}\p{M}&&[^A-Z]]"
    words = f"{before}{upper}*{lower}+{ending}|{before}{upper}+{lower}*{ending}"
    return (words + "|" + digits + r"| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",)


@dataclass(frozen=True)
class Split:
    names: tuple[str, ...]
    """Values of tokenizer.ggml.pre. An export writes the first."""
    patterns: tuple[str, ...]
    ignores_merges: bool = False
    """Whether a piece of text that is a token is taken whole."""
    adds_bos: bool = False
    """Whether a text starts with the bos token, where the file does not say."""
    keeps_marks_lately: bool = False
    """Whether older builds of llama.cpp split at combining marks, which newer ones keep in."""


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
        keeps_marks_lately=True,
    ),
    Split(
        ("tekken",),
        _by_case("", r"\p{N}"),
        ignores_merges=True,
        adds_bos=True,
        keeps_marks_lately=True,
    ),
    Split(("default",), _UNNAMED),
)


def split_of(definition: Definition) -> Split | None:
    patterns = steps.split_patterns(definition.pre_tokenizer)
    ignores_merges = getattr(definition.model, "ignore_merges", False)
    fitting = (s for s in SPLITS if (s.patterns, s.ignores_merges) == (patterns, ignores_merges))
    return next(fitting, None)


def split_named(name: str) -> Split | None:
    return next((split for split in SPLITS if name in split.names), None)
