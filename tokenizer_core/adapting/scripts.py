"""The scripts that an extension is for. A new token must prove that one of them is in the text."""

import codecs
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

import regex

from tokenizer_core.base.errors import InputError
from tokenizer_core.base.unicode import SCRIPT_NAMES, script_of

SCRIPTS = SCRIPT_NAMES[: SCRIPT_NAMES.index("Whitespace")]
_LEAST_SHARE = 0.05
_WIDE_FORMS = r"\u3000-\u303f\uff01-\uff60"
"""Only East Asian text has these. The full-width letters among them start with the same two bytes
as ，, so a base that works on bytes cannot learn that mark without touching them."""
_CUT_SHORT = regex.compile(
    rb"[\xc2-\xdf]\Z|[\xe0-\xef][\x80-\xbf]?\Z|[\xf0-\xf4][\x80-\xbf]{1,2}\Z"
)


def scripts_in(shares: Mapping[str, float]) -> tuple[str, ...]:
    """The scripts with 5% of a corpus's letters. Latin only counts alone: it changes English."""
    letters = {name: share for name, share in shares.items() if name in SCRIPTS}
    found = [
        name for name, share in letters.items() if share >= _LEAST_SHARE * sum(letters.values())
    ]
    if not found:
        raise InputError(
            "No script was recognised in the corpus. Name its script ({arg[scripts]})."
        )
    return tuple(name for name in found if name != "Latin") or ("Latin",)


def characters_by_script(characters: Mapping[str, int]) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for character, count in characters.items():
        totals[script_of(character)] += count
    return dict(totals.most_common())


def _own_marks(names: Sequence[str]) -> str:
    """The punctuation of these scripts that English does not share: 。、，！ but not “ ” or —."""
    used = "".join(rf"\p{{Script_Extensions={name}}}" for name in names)
    own = rf"[[{used}]&&\p{{Script=Common}}--\p{{Script_Extensions=Latin}}]"
    marks = "".join(regex.findall(own, "".join(map(chr, range(0x80, 0x10000))), regex.VERSION1))
    return marks + _WIDE_FORMS if "。" in marks else marks


class TargetScripts:
    """A script's characters are its letters and its own punctuation."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)
        for name in names:
            try:
                regex.compile(rf"\p{{Script={name}}}" if name.replace("_", "").isalpha() else "(")
            except regex.error:
                raise InputError(
                    "{name} is not a Unicode script. Try Han, Hangul, Hiragana or Thai.",
                    name=repr(name),
                ) from None
        members = "".join(rf"\p{{Script={name}}}" for name in names)
        members += _own_marks(names)
        self._member = regex.compile(f"[{members}]")
        self._stranger = regex.compile(rf"[^{members}\p{{Cn}}]")
        self._starts_only_members = cache(self._judge_start)

    def occur_in(self, text: str) -> bool:
        return bool(self._member.search(text))

    def proven_by(self, data: bytes) -> bool:
        """Whether these bytes can stand only in text that holds a character of the scripts.

        Besides a whole character, the first bytes of one can do: all that starts with E5 is Han.
        Last bytes never can, since Korean ends in the same ones.
        """
        if self.occur_in(data.decode(errors="replace")):
            return True
        start = _CUT_SHORT.search(data)
        return bool(start) and self._starts_only_members(start[0])

    def _judge_start(self, start: bytes) -> bool:
        missing = (2 if start[0] < 0xE0 else 3 if start[0] < 0xF0 else 4) - len(start)
        whole = [start]
        for _ in range(missing):
            whole = [part + bytes([value]) for part in whole for value in range(0x80, 0xC0)]
        text = codecs.decode(b"".join(whole), errors="ignore")
        return self.occur_in(text) and not self._stranger.search(text)
