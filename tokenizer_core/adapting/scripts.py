"""The Unicode scripts that an extension is for.

Each new token must imply a character of these scripts, so that other text keeps its ids.
"""

import codecs
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

import regex

from tokenizer_core.base.errors import InputError
from tokenizer_core.base.unicode import SCRIPT_NAMES, script_of

SCRIPTS = SCRIPT_NAMES[: SCRIPT_NAMES.index("Whitespace")]
_MIN_SHARE = 0.05
_WIDE_FORMS = r"\u3000-\u303f\uff01-\uff60"
"""Only East Asian text has these. They include the full-width letters, which start with the same
two bytes as the full-width comma: a byte-level base cannot learn that without changing them."""
_INCOMPLETE_CHARACTER = regex.compile(
    rb"[\xc2-\xdf]\Z|[\xe0-\xef][\x80-\xbf]?\Z|[\xf0-\xf4][\x80-\xbf]{1,2}\Z"
)


def scripts_in(shares: Mapping[str, float]) -> tuple[str, ...]:
    """Return the scripts that have at least 5% of a corpus's letters.

    Latin is returned only if it is the only one, because new Latin tokens change English.
    """
    letters = {name: share for name, share in shares.items() if name in SCRIPTS}
    found = [name for name, share in letters.items() if share >= _MIN_SHARE * sum(letters.values())]
    if not found:
        raise InputError(
            "No script was recognised in the corpus. Name its script ({arg[scripts]})."
        )
    return tuple(name for name in found if name != "Latin") or ("Latin",)


def scripts_in_counts(characters: Mapping[str, int]) -> tuple[str, ...]:
    """Return `scripts_in` for a corpus that has these counts of characters."""
    totals: Counter[str] = Counter()
    for character, count in characters.items():
        totals[script_of(character)] += count
    return scripts_in(dict(totals.most_common()))


class TargetScripts:
    """The characters of some scripts: their letters, and their own punctuation."""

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
        members += _own_punctuation(names)
        self._member = regex.compile(f"[{members}]")
        self._non_member = regex.compile(rf"[^{members}\p{{Cn}}]")
        self._prefix_implies_member = cache(self._completions_are_members)

    def occur_in(self, text: str) -> bool:
        return bool(self._member.search(text))

    def implied_by(self, data: bytes) -> bool:
        """Return whether any text that holds these bytes holds a character of the scripts.

        The first bytes of a character can be enough: every character that starts with E5 is Han.
        The last bytes never are, because other scripts' characters end in the same ones.
        """
        if self.occur_in(data.decode(errors="replace")):
            return True
        start = _INCOMPLETE_CHARACTER.search(data)
        return bool(start) and self._prefix_implies_member(start[0])

    def _completions_are_members(self, start: bytes) -> bool:
        missing = (2 if start[0] < 0xE0 else 3 if start[0] < 0xF0 else 4) - len(start)
        whole = [start]
        for _ in range(missing):
            whole = [part + bytes([value]) for part in whole for value in range(0x80, 0xC0)]
        text = codecs.decode(b"".join(whole), errors="ignore")
        return self.occur_in(text) and not self._non_member.search(text)


def _own_punctuation(names: Sequence[str]) -> str:
    """Return these scripts' punctuation that English does not share: 。、，！ but not “ ” or —."""
    used = "".join(rf"\p{{Script_Extensions={name}}}" for name in names)
    own = rf"[[{used}]&&\p{{Script=Common}}--\p{{Script_Extensions=Latin}}]"
    marks = "".join(regex.findall(own, "".join(map(chr, range(0x80, 0x10000))), regex.VERSION1))
    return marks + _WIDE_FORMS if "。" in marks else marks
