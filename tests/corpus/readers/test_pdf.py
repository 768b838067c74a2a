"""A PDF gives the paragraphs that a reader sees. The texts here are model-written."""

import tempfile
import textwrap
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdf_support import column, pdf
from reading_support import lines, report
from support import INPUTS
from tokenizer_core import InputError

DOCUMENTS = INPUTS / "documents"
RIVER = [
    "长江两岸的居民一直用小船运米。",
    "西边山口的风很大，马车走得慢。",
    "青黄不接的日子里，大门外没有人。",
    "老齐见水面上飞来一片白羽毛。",
]
CHINESE = "".join(RIVER)
ENGLISH = (
    "The ferry left the north bank an hour late, because fog lay on the water and the pilot "
    "would not trust his ears. Nobody on board complained. They had all seen what the river "
    "could do to a boat that hurried, and most of them had bread enough for the whole day."
)


@pytest.fixture
def read(write):
    return lambda *pages, **options: lines(write("a.pdf", pdf(pages, **options)))


def wrapped(text, width, indent=""):
    return textwrap.wrap(text, width, initial_indent=indent)


@pytest.mark.parametrize("name", ["radicals.pdf", "letter_spaced.pdf", "bold_four.pdf"])
def test_font_artefacts_are_undone(name):
    assert lines(DOCUMENTS / name) == RIVER
    assert not report(DOCUMENTS / name).notes


def test_a_book_printed_by_a_browser():
    assert lines(DOCUMENTS / "wrapped.pdf") == [CHINESE * 2] * 14
    assert "page numbers left out: 18," in str(report(DOCUMENTS / "wrapped.pdf").notes[0])


@pytest.mark.parametrize(("text", "width"), [(ENGLISH, 50), (ENGLISH, 74), (CHINESE * 2, 22)])
@pytest.mark.parametrize(("indent", "gap"), [("    ", []), ("", [""])])
def test_an_indent_or_a_gap_starts_a_paragraph(read, text, width, indent, gap):
    printed = [*wrapped(text, width, indent), *gap] * 3
    assert read(column(printed)) == [text] * 3


def test_a_rotated_page_is_read_as_it_is_shown(read):
    page = column([*wrapped(ENGLISH, 60), ""] * 2, top=500)
    assert read(page, turned=True) == [ENGLISH] * 2


def test_a_paragraph_goes_on_over_columns_pages_and_footnotes(read):
    printed = wrapped(ENGLISH, 34)
    title = ("On ferries, and on the fogs that lie on wide rivers", 72, 790, 18)
    note = ("1 Or so they said.", 310, 690, 8)
    first = [title, *column(printed[:3]), *column(printed[3:6], left=310), note]
    assert read(first, column(printed[6:])) == [title[0], ENGLISH, note[0]]


@pytest.mark.parametrize(
    ("end", "start", "joined"),
    [
        ("state-of-the-", "art", "state-of-the-art"),
        ("state-", "of-the-art", "state-of-the-art"),
        ("inter-", "national", "international"),
        ("inter\u2010", "national", "international"),
        ("well-", "known", "well-known"),
        ("high-", "er", "higher"),
        ("rule-", "based", "rule-based"),
        ("river-", "boat", "river-boat"),
        ("com-", "plained", "complained"),
        ("Anglo-", "Saxon", "Anglo-Saxon"),
        ("32-", "bit", "32-bit"),
        ("pre-", "and", "pre- and"),
        ("late--", "very", "late--very"),
        ("late—", "very", "late—very"),
    ],
)
def test_only_a_typesetters_hyphen_goes(read, end, start, joined):
    before = "They spoke for an hour or more about all that was "
    after = " and then they went home."
    page = column([*wrapped(ENGLISH, 60), "", before + end, start + after])
    assert read(page) == [ENGLISH, before + joined + after]


@pytest.mark.parametrize("space", ["", " "])
def test_a_latin_word_in_chinese_is_spaced_as_the_others_are(read, space):
    printed = [CHINESE[:20], f"我们用{space}Rust{space}写了工具，后来大家又改用了新的"]
    printed.append(f"Python{space}语言。")
    assert read(column([CHINESE[20:40], *printed])) == [
        CHINESE[20:40] + printed[0] + printed[1] + space + printed[2]
    ]


KEPT = {
    "Chinese verse": ["春水初生岸草齐，渡头人语隔烟低。", "小船载得斜阳去，一路鸡声到竹西。"] * 2,
    "bare verse": ["春水初生岸草齐", "渡头人语隔烟低", "小船载得斜阳去", "一路鸡声到竹西"],
    "English verse": ["The fog lay low upon the stream", "And hid the far side of the bay"] * 2,
    "code": ["def total(rows):", "count = sum(len(row) for row in rows)", "return count"],
    "bullets": [f"• {ENGLISH[:70]}", f"• {ENGLISH[4:74]}", "• and bread"],
    "numbers": [f"1. {ENGLISH[:70]}", f"2. {ENGLISH[4:74]}", "3. Bread"],
    "Chinese items": [f"{number}、{CHINESE[:35]}" for number in "一二三"],
    "contents": [f"{title} {'.' * 68} 12" for title in ("Fog", "Ice", "Mud")],
}


@pytest.mark.parametrize("kind", KEPT)
@pytest.mark.parametrize("prose", [[], [ENGLISH]])
def test_lines_that_the_author_ended_are_kept(read, kind, prose):
    printed = [*wrapped("".join(prose), 74), "", *KEPT[kind]]
    assert read(column(printed)) == prose + KEPT[kind]


def test_code_that_sticks_out_does_not_move_the_margin(read):
    flush = [line.ljust(60, "a") for line in wrapped(ENGLISH, 60)[:3]] + ["the end."]
    code = "print(" + "x" * 78 + ")"
    paragraph = " ".join(flush)
    pages = column([*flush, ""] * 2), column([code, "", *flush])
    assert read(*pages) == [paragraph, paragraph, code, paragraph]


def test_a_list_item_that_wraps_is_one_line(read):
    item = textwrap.wrap(ENGLISH, 74, initial_indent="1. ", subsequent_indent="   ")
    assert read(column(item * 2)) == [f"1. {ENGLISH}"] * 2


@pytest.mark.parametrize("foot", ["{}", "- {} -", "Page {} of 4", "第 {} 页", "River notes | {}"])
def test_running_heads_go_and_headings_stay(read, foot):
    pages = [
        [
            (["A history of ferries", "Fog"][n % 2], 72, 805, 9),
            (f"Chapter {n}", 72, 770, 18),
            *column(wrapped(ENGLISH, 74), top=730),
            (foot.format(n), 280, 40, 12),
        ]
        for n in range(1, 5)
    ]
    assert read(*pages) == [line for n in range(1, 5) for line in (f"Chapter {n}", ENGLISH)]


def test_text_that_recurs_is_no_running_head(read):
    page = column([RIVER[0], "", *wrapped(CHINESE * 2, 37)]) + column(["1 Ibid."], top=60, size=8)
    assert read(page, page, page) == [RIVER[0], CHINESE * 2, "1 Ibid."] * 3
    assert read(*[column(["Admit one"])] * 5) == ["Admit one"] * 5


def test_only_radicals_and_ligatures_are_normalised(read):
    others = "１２，①²½™…㈱ｶ𠮷"
    printed = ["⻓⼀⻢⻋⻳，这个用⼾", "oﬃce ﬂow", others]
    assert read(column(printed)) == ["长一马车龟，这个用户", "office flow", others]


@pytest.mark.parametrize(
    "text", [RIVER[1], "第1章共20页", "FOG ON THE RIVER", "Letter spaced words"]
)
@pytest.mark.parametrize("spacing", [0.3, 0.6])
def test_letter_spacing_is_undone(read, text, spacing):
    assert read([(text, 72, 500, 12, spacing)]) == [text]


def test_spaces_that_mean_something_stay(read):
    printed = ["我 爱 北京 的 秋天", "a b c d e", "x + y = z", "그 중 한 명"]
    cells = [("男是否甲", 72, 500, 12, 4)]
    assert read(column(printed) + cells) == [*printed, "男 是 否 甲"]


def test_overstruck_words_are_read_once_and_true_repeats_twice(read):
    phrase = [
        ("It is very bold", 72, 700, 12),
        ("very bold ", 108.3, 700, 12),
        ("now.", 168, 700, 12),
    ]
    struck = "".join(character * 2 for character in "谢谢你们")
    each = [(struck[n : n + 2], 72 + 6 * n, 650, 12, -0.97) for n in range(0, 8, 2)]
    han = [("这是重点", 72, 625, 12), ("重点 ", 96.3, 625, 12)]
    repeats = ["very very good", "研究研究，高高兴兴", "bookkeeper"]
    assert read(phrase + each + han + column(repeats, top=600)) == [
        "It is very bold now.",
        "谢谢你们",
        "这是重点",
        *repeats,
    ]


def test_a_page_that_is_printed_twice_is_read_once(read):
    printed = wrapped(ENGLISH, 30)
    assert read(column(printed) + column(printed, left=72.3)) == [ENGLISH]


NOISE = {
    "glyph numbers": (ENGLISH, {"names": None, "codes": lambda c: ord(c) - 29}),
    "a subset": (CHINESE, {"names": None, "codes": lambda c: CHINESE.index(c) + 33}),
    "other Han": (CHINESE, {"names": None, "codes": lambda c: 0x4E00 + ord(c) * 7 % 20000}),
    "private use": (CHINESE, {"names": lambda c: chr(0xE000 + CHINESE.index(c))}),
    "replacement": (ENGLISH, {"names": lambda c: "\ufffd"}),
}


@pytest.mark.parametrize("kind", NOISE)
def test_noise_is_refused(read, kind):
    text, font = NOISE[kind]
    with pytest.raises(InputError, match=r"noise: its fonts.*OCR"):
        read(column(wrapped(text, 30)), **font)


def test_an_embedded_font_with_no_map_is_refused():
    with pytest.raises(InputError, match=r"noise: its fonts.*OCR"):
        lines(DOCUMENTS / "no_tounicode.pdf")


def test_a_page_of_noise_among_others_is_counted(write):
    def names(character):
        return character if character.isascii() else chr(0xE000 + CHINESE.index(character))

    path = write("a.pdf", pdf([column(RIVER), column(wrapped(ENGLISH, 74))], names=names))
    assert lines(path) == [ENGLISH]
    assert "left out as noise: 1." in str(report(path).notes[0])


@pytest.mark.parametrize("names", [str, None])
@pytest.mark.parametrize(
    "text",
    [
        ENGLISH[:70],
        RIVER[0],
        "長江兩岸的居民一直用小船運米。",
        "渡し舟は霧のため一時間遅れて出ました。",
        "안개 때문에 배가 한 시간 늦게 떠났다.",
        "Паром ушёл на час позже из-за тумана.",
        "Το πλοίο άργησε λόγω της ομίχλης.",
        "कोहरे के कारण नाव देर से चली।",
        "เรือออกช้าเพราะมีหมอก",
        "Chuyến phà rời bến muộn vì sương mù.",
    ],
)
def test_real_text_is_no_noise_even_in_a_font_with_no_map(read, text, names):
    assert read(column([text]), names=names) == [text]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(1, 150), min_size=2, max_size=6), st.integers(15, 36), st.integers(5, 30)
)
def test_indented_paragraphs_come_back_however_they_are_paged(lengths, width, height):
    texts = [
        "".join(chr(0x4E00 + 200 * n + k) if (k + 1) % 11 else "，" for k in range(length)) + "了。"
        for n, length in enumerate([180, *lengths])
    ]
    # An indent of four spaces is as wide as two characters.
    printed = [
        line.replace("##", "    ") + " " for text in texts for line in wrapped("##" + text, width)
    ]
    pages = [
        [*column(printed[start : start + height]), (f"- {start // height + 1} -", 280, 40, 9)]
        for start in range(0, len(printed), height)
    ]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "a.pdf")).write_bytes(pdf(pages))
        assert lines(path) == texts
