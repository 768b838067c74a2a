"""Subtitles give what is said, each line once."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reading_support import CLEAN, lines

ASS = (
    "[Script Info]\nScriptType: v4.00+\n\n[Events]\n"
    "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
)


def srt(*cues, numbered=True, gap="\n"):
    return "".join(
        (f"{n}\n" if numbered else "") + f"00:00:{n:02},000 --> 00:00:{n + 1:02},000\n{cue}\n{gap}"
        for n, cue in enumerate(cues, 1)
    )


def vtt(*cues):
    times = "00:{:02}.000 --> 00:{:02}.000 align:start".format
    return "WEBVTT\n\n" + "".join(f"{times(n, n + 1)}\n{cue}\n\n" for n, cue in enumerate(cues))


def ass(*texts):
    event = "Dialogue: 0,0:00:{:02}.00,0:00:59.00,D,,0,0,0,,{}\n".format
    return ASS + "".join(event(n, text.replace("\n", r"\N")) for n, text in enumerate(texts))


@pytest.mark.parametrize("written", [srt, vtt, ass])
@pytest.mark.parametrize(
    "text", ["If a < b and c > d, stop.", "x<y and z>w", "<笑声>", "那一年是\n1984", "42", "3 <b 4"]
)
def test_what_only_looks_like_a_tag_or_a_number(write, written, text):
    assert lines(write("a", written(text, "然后", text))) == f"{text}\n然后\n{text}".split("\n")


@pytest.mark.parametrize("layout", [{}, {"numbered": False}, {"gap": ""}, {"gap": " \n\n"}])
def test_sloppy_srt(write, layout):
    assert lines(write("a.srt", srt("一\n1984", "", "二", **layout))) == ["一", "1984", "二"]


@pytest.mark.parametrize("written", [srt, vtt])
def test_real_tags_go(write, written):
    cues = [
        '{\\an8}<I>一</I><font color="#ff0">二</font><br>三',
        "<v.loud 甲><c.red>四</c></v> &lt;i&gt;",
        "<ruby>河<rt>hé</ruby>边<00:00:01.500>",
    ]
    assert lines(write("a", written(*cues))) == ["一二", "三", "四 <i>", "河边"]


def test_words_around_a_drawing_stay(write):
    events = [r"前{\pos(1,2)\p1}m 0 0 l 9 9{\p0}后", r"{\p2}m 0 0{\c&HFF&}l 1 1", r"{\pbo2}字"]
    assert lines(write("a.ass", ass(*events))) == ["前后", "字"]


def test_the_layers_of_one_event_are_read_once(write):
    layer = "Dialogue: {},0:00:01.00,0:00:02.00,D,,0,0,0,,{{\\bord{}}}你好\n".format
    assert lines(write("a.ass", ASS + layer(0, 4) + layer(1, 0))) == ["你好"]


@pytest.mark.parametrize("written", [srt, vtt])
@given(st.lists(st.sampled_from(CLEAN[:3]), min_size=2, max_size=12))
def test_automatic_captions_give_each_line_as_often_as_it_is_said(tmp_path, written, said):
    cues = []
    for before, line in zip([" ", *said], said, strict=False):
        cues += [f"{before}\n{line[:2]}<00:00:01.000><c>{line[2:]}</c>", f"{line}\n "]
    (tmp_path / "a").write_text(written(*cues), "utf-8")
    assert lines(tmp_path / "a") == said


def test_captions_that_roll_through_three_rows(write):
    cues = ["\n".join(CLEAN[max(0, end - 3) : end]) for end in range(1, len(CLEAN) + 1)]
    assert lines(write("a.srt", srt(*cues))) == CLEAN


def test_a_line_that_is_said_twice_in_a_film_stays(write):
    cues = ["不。", "不。", "不。\n真的不行。", "为什么？", "别问。", "好吧。"]
    assert lines(write("a.srt", srt(*cues))) == "\n".join(cues).split("\n")
