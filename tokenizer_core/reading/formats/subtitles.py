"""Subtitles: what is said in SRT, WebVTT, ASS and SSA, each line once."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tokenizer_core.reading.contents import OpenFile, RunningText, readable_as
from tokenizer_core.reading.markup import without_markup

_OPENING = re.compile(
    r"\s*+(?:(?P<vtt>WEBVTT\b)|(?P<ass>(?i:\[Script Info\]))"
    r"|(?P<srt>(?:\d+\s*\n)?\d+:\d+:\d+[,.]\d+ *--> *\d))"
)
_TIMES = r"[ \t]*+\d++:[\d:,. ]++-++> *+\d++:[\d:,.]++.*+\n?"
_VTT_TIMES = re.compile(f"^{_TIMES}", re.MULTILINE)
_SRT_TIMES = re.compile(rf"^(?:[ \t\ufeff]*+\d++[ \t]*+\n)?{_TIMES}", re.MULTILINE)
"""Digits are a cue's number only on the line before its times."""
_CUE_TAG = re.compile(
    r"""<(r[tp])>[^<]*+(?:</\1>)?                   # a reading aid, whose end tag may be left out
      | </?(?:[cibus](?:\.[^\s<>]*+)?|v|lang)>      # a style or a class
      | <(?:v|lang)[. ][^<>\n]*+>                   # a voice or a language
      | <\d++:[\d:.]++>                             # the time of a word
      | \{(?:\\|[a-z]:)[^{}\n]*+\}                  # a style of ASS or MicroDVD, left in an SRT
    """,
    re.VERBOSE | re.IGNORECASE,
)
_OVERRIDE = re.compile(r"(\{[^{}]*+\})")
_DRAWING_SCALE = re.compile(r"\\p(\d+)")
_Cue = list[str]
"""The lines that are on the screen together."""


def read(file: OpenFile) -> RunningText | None:
    opening = _OPENING.match(file.head)
    if not (opening or file.asked_format or (file.is_named("srt") and " --> " in file.head)):
        return None
    name = (opening and opening.lastgroup) or "srt"
    return RunningText(name, _lines(file, name))


def _lines(file: OpenFile, name: str) -> Iterator[str]:
    text = file.whole_text().lstrip()
    texts = _events(text, file.report.name) if name == "ass" else _cue_texts(text, name)
    cues = [[*filter(None, map(str.strip, each.split("\n")))] for each in texts]
    yield "".join(f"{line}\n" for cue in _unrolled([*filter(None, cues)]) for line in cue)


def _cue_texts(text: str, name: str) -> Iterator[str]:
    for body in (_VTT_TIMES if name == "vtt" else _SRT_TIMES).split(text)[1:]:
        if name == "vtt":  # An empty line ends a cue. Notes and the next cue's name follow it.
            body = f"\n{body}".partition("\n\n")[0]
        else:
            body = body.replace(r"\N", "\n").replace(r"\h", " ")
        yield without_markup(_CUE_TAG.sub("", body))


def _events(text: str, file: str) -> Iterator[str]:
    """Those of ASS or SSA. One that is drawn in several layers, as for a border, comes once."""
    import pysubs2

    with readable_as("ASS", file):
        events = pysubs2.SSAFile.from_string(text, format_="ass")
    said = ((each.start, each.end, _words(each.text)) for each in events if not each.is_comment)
    return (words for _, _, words in dict.fromkeys(said))


def _words(event: str) -> str:
    """Between the overrides \\p1 and \\p0 stand the commands of a drawing."""
    kept = []
    is_drawing = False
    for place, part in enumerate(_OVERRIDE.split(event)):
        if place % 2 == 0:
            kept.append("" if is_drawing else part)
        elif scales := _DRAWING_SCALE.findall(part):
            is_drawing = bool(scales[-1].strip("0"))
    return re.sub(r"\\[Nn]", "\n", "".join(kept)).replace(r"\h", " ")


def _unrolled(cues: list[_Cue]) -> list[_Cue]:
    """In rolling captions, most cues start with the lines that the one before ended with.

    In any other file, a line that comes twice was said twice.
    """
    repeats = [_carried_over(before, cue) for before, cue in pairwise(cues)]
    rolled = sum(0 < count < len(cue) for count, cue in zip(repeats, cues[1:], strict=True))
    if not rolled or 2 * sum(map(bool, repeats)) <= len(repeats):
        return cues
    return [cue[count:] for count, cue in zip([0, *repeats], cues, strict=True)]


def _carried_over(before: _Cue, cue: _Cue) -> int:
    most = min(len(before), len(cue), 4)  # Captions roll up through four rows at the most.
    return next((count for count in range(most, 0, -1) if before[-count:] == cue[:count]), 0)
