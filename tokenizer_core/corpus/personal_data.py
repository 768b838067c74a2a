"""Finding and masking phone, card and identity numbers, e-mail addresses and keys in text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

NUMBER, ADDRESS, KEY = "number", "address", "key"
MASK = "•"

_DIGITS = re.compile(r"\d[\d \-().]{7,}[\dXx]")
"""A quick first pass, within which `_NUMBER` then looks."""
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_NUMBER = re.compile(
    r"""(?<!\d)(?<!\d\.)(?:
        [1-9]\d{5}(?:19|20)\d\d[01]\d[0-3]\d\d{3}[\dXx]    # a Chinese identity number
      | [3-6]\d{3}(?:[ -]?\d{4}){3}(?:[ -]?\d{1,3})?        # a card
      | 3[47]\d\d[ -]?\d{6}[ -]?\d{5}
      | (?:86[ -]?)?1[3-9]\d[ .-]?\d{4}[ .-]?\d{4}          # a Chinese mobile phone
      | 0[1-9]\d{1,2}\)?[ -]?[2-9]\d{2,3}[ -]?\d{4}         # a landline with its area code
      | [48]00[ -]?\d{3}[ -]?\d{4}
      | [2-9]\d\d(?:\)\ ?|[-.])\d{3}[-.]\d{4}               # a North American phone
      | [2-9]\d\d\)?\ ?[2-9]\d\d\ ?\d{4}
      | 07\d{3}\ ?\d{6} | 0[1-7](?:[ .]\d\d){4}               # a British or a French one
      | \d{3}-\d\d-\d{4}                                    # a social security number
      | (?<=\+)[1-9](?:[ \-()]{0,2}\d){9,13}                # a phone with its country code
    )(?!\d)""",
    re.VERBOSE,
)
_DOMAIN = re.compile(r"[@＠](?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,63}")
_NAME = re.compile(r"[A-Za-zÀ-ɏ0-9._%+\-]{1,64}\Z")
_CONSTANTS = {str(2**bits + step) for bits in (31, 32, 33) for step in (-2, -1, 0)}
"""These numbers of programs have the shape of a North American phone."""
_DOUBTFUL = re.compile(r"\d(?:[ \-().]{0,2}\d){8,}|[^\W!-~]{1,4}[@＠][\w-]+\.[A-Za-z.]+")
"""What is masked to be safe, though it is too unsure to count as a leak."""
_LONG_WORD = re.compile(r"[A-Za-z0-9_\-]{20,}")
_KEY_PREFIX = re.compile(
    r"(?:^|[_-])(?:[spr]k[-_]|gh[pousr]_|github_pat_|xox[a-z]-|hf_|glpat-)|^(?:AKIA|AIza|LTAI)"
)
_SWITCH = re.compile(r"(?=[0-9][A-Za-z]|[A-Za-z][0-9])")
_RUN = re.compile(r"[A-Za-z0-9]{20,}")


class Found(NamedTuple):
    start: int
    end: int
    kind: str


def personal_data_in(text: str) -> list[Found]:
    """The spans of personal data, in order. They may overlap, as a number in an address does.

    >>> [found.kind for found in personal_data_in("13812345678，li.wei@example.com，2026-12-31")]
    ['number', 'address']
    """
    return sorted([*_numbers(text), *_addresses(text), *_keys(text)])


def _numbers(text: str) -> Iterator[Found]:
    for run in _DIGITS.finditer(text):
        start = max(0, run.start() - 1)
        before = text[start : run.start()]
        in_ascii = _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), run[0])
        for number in _NUMBER.finditer((before if before.isascii() else " ") + in_ascii):
            is_placeholder = len(set(number[0]) - set(" -().")) <= 2  # Such as 0000-0000.
            if not (is_placeholder or number[0] in _CONSTANTS):
                yield Found(start + number.start(), start + number.end(), NUMBER)


def _addresses(text: str) -> Iterator[Found]:
    for domain in _DOMAIN.finditer(text):
        if name := _NAME.search(text, max(0, domain.start() - 64), domain.start()):
            yield Found(name.start(), domain.end(), ADDRESS)


def _keys(text: str) -> Iterator[Found]:
    """A key has a known prefix, or switches between letters and digits as no word does."""
    for word in _LONG_WORD.finditer(text):
        if len(_SWITCH.findall(word[0])) >= 2 and _KEY_PREFIX.search(word[0]):
            yield Found(*word.span(), KEY)
            continue
        for run in _RUN.finditer(text, *word.span()):
            if len(_SWITCH.findall(run[0])) >= 6:
                yield Found(*run.span(), KEY)


def masked(text: str) -> str:
    """The text with a dot for each character of personal data.

    >>> masked("电话13812345678。")
    '电话•••••••••••。'
    """
    parts = []
    reached = 0
    doubtful = (found.span() for found in _DOUBTFUL.finditer(text))
    for start, end in sorted([*(found[:2] for found in personal_data_in(text)), *doubtful]):
        parts += [text[reached:start], MASK * (end - max(start, reached))]
        reached = max(reached, end)
    return "".join([*parts, text[reached:]])
