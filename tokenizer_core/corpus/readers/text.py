"""Plain text, subtitles (SRT, WebVTT, ASS and SSA), and CoNLL-U treebanks."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from tokenizer_core.corpus.charset import lines_of, paragraphs_of
from tokenizer_core.corpus.cleaning import has_markup, without_markup
from tokenizer_core.corpus.contents import OpenFile, RunningText, readable_as

_SUBTITLES_OPENING = re.compile(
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

_CONLLU_OPENING = re.compile(r"\s*+(#.*\n)*+1(-\d+)?(\t[^\t\n]*){5}\t(\d+|_)(\t[^\t\n]*){3}$", re.M)
_CONLLU_SIGNS = re.compile(r"\t_$|\t_\t|^# (text|sent_id) =", re.MULTILINE)


def read_plain_text(file: OpenFile) -> RunningText:
    """Accept any text. This is the last reader to be tried."""
    lines = [] if file.asked_format else list(filter(str.strip, file.first_lines()))
    return RunningText("text", file.text(), sum(map(has_markup, lines)) > len(lines) / 5)


# Subtitles


def read_subtitles(file: OpenFile) -> RunningText | None:
    opening = _SUBTITLES_OPENING.match(file.head)
    if not (opening or file.asked_format or (file.is_named("srt") and " --> " in file.head)):
        return None
    name = (opening and opening.lastgroup) or "srt"
    return RunningText(name, _subtitle_lines(file, name))


def _subtitle_lines(file: OpenFile, name: str) -> Iterator[str]:
    text = file.whole_text().lstrip()
    texts = _ass_texts(text, file.report.name) if name == "ass" else _cue_texts(text, name)
    cues = [[*filter(None, map(str.strip, each.split("\n")))] for each in texts]
    yield "".join(f"{line}\n" for cue in _without_rolling([*filter(None, cues)]) for line in cue)


def _cue_texts(text: str, name: str) -> Iterator[str]:
    for body in (_VTT_TIMES if name == "vtt" else _SRT_TIMES).split(text)[1:]:
        if name == "vtt":  # An empty line ends a cue. Notes and the next cue's name follow it.
            body = f"\n{body}".partition("\n\n")[0]
        else:
            body = body.replace(r"\N", "\n").replace(r"\h", " ")
        yield without_markup(_CUE_TAG.sub("", body))


def _ass_texts(text: str, file: str) -> Iterator[str]:
    """The texts of ASS or SSA events. An event that is drawn in several layers is read once."""
    import pysubs2

    with readable_as("ASS", file):
        events = pysubs2.SSAFile.from_string(text, format_="ass")
    said = ((each.start, each.end, _ass_words(each.text)) for each in events if not each.is_comment)
    return (words for _, _, words in dict.fromkeys(said))


def _ass_words(event: str) -> str:
    r"""Remove overrides, and the drawing commands between the overrides \p1 and \p0."""
    kept = []
    is_drawing = False
    for index, part in enumerate(_OVERRIDE.split(event)):
        if index % 2 == 0:
            kept.append("" if is_drawing else part)
        elif scales := _DRAWING_SCALE.findall(part):
            is_drawing = bool(scales[-1].strip("0"))
    return re.sub(r"\\[Nn]", "\n", "".join(kept)).replace(r"\h", " ")


def _without_rolling(cues: list[_Cue]) -> list[_Cue]:
    """Drop the repeated lines of rolling captions, in which a cue starts as the last one ended.

    In any other file, a line that comes twice was said twice, and is kept.
    """
    repeats = [_carried_over(before, cue) for before, cue in pairwise(cues)]
    rolled = sum(0 < count < len(cue) for count, cue in zip(repeats, cues[1:], strict=True))
    if not rolled or 2 * sum(map(bool, repeats)) <= len(repeats):
        return cues
    return [cue[count:] for count, cue in zip([0, *repeats], cues, strict=True)]


def _carried_over(before: _Cue, cue: _Cue) -> int:
    most = min(len(before), len(cue), 4)  # Captions roll up through four rows at the most.
    return next((count for count in range(most, 0, -1) if before[-count:] == cue[:count]), 0)


# CoNLL-U


def read_conllu(file: OpenFile) -> RunningText | None:
    """If the user names a column, the file is left to the CSV reader as a table of words."""
    is_conllu = _CONLLU_OPENING.match(file.head) and _CONLLU_SIGNS.search(file.head)
    if file.asked_format or (is_conllu and not file.expects_records):
        return RunningText("conllu", _sentences(file))
    return None


def _sentences(file: OpenFile) -> Iterator[str]:
    from conllu.parser import parse_token_and_metadata

    name = file.report.name
    for _, lines in paragraphs_of(lines_of(file.text(), name), "", name):
        # The rows of words are slow to parse, and are needed only where the text is not given.
        comments = [line for line in lines if re.match(r"#\s*text\s*=\s*\S", line)]
        with readable_as("CoNLL-U", name):
            sentence = parse_token_and_metadata("\n".join(comments or lines))
            text = sentence.metadata.get("text") or "".join(_surface_forms(sentence)).rstrip(" ")
        yield text and text + "\n"


def _surface_forms(words: Any) -> Iterator[str]:
    """Yield the words as they are written. A row such as 1-2 replaces the two rows after it."""
    covered = 0
    for word in words:
        first, mark, last = word["id"] if isinstance(word["id"], tuple) else (word["id"], "", 0)
        if mark != "." and first > covered:
            covered = last
            joined = (word.get("misc") or {}).get("SpaceAfter") == "No"
            yield word["form"] + ("" if joined else " ")
