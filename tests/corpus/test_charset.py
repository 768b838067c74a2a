"""A file gives its right text, or asks for its encoding. It never gives mojibake."""

import random

import pytest

from reading_support import CLEAN, lines, report
from support import DATA, needs_data
from tokenizer_core import Corpus, InputError

TEXT = "\n".join(CLEAN) + "\n"
POLISH = "Zażółć gęślą jaźń, powiedział rano młynarz."


@pytest.mark.parametrize(
    ("encoding", "page", "text"),
    [
        ("cp1251", '<!doctype html>\n<meta charset="windows-1251">\n<p>{}</p>', "Да"),
        (
            "koi8-r",
            '<html><META http-equiv="Content-Type"\n content="text/html; charset=KOI8-R"><p>{}',
            "Мир",
        ),
        ("iso8859-15", "<html><meta charset=iso-8859-15>\n<p>{}</p>", "5 €"),
        ("cp1252", "<html><meta charset=iso-8859-1>\n<p>{}</p>", "“a”"),
        ("gbk", "<html><meta charset=gb2312>\n<p>{}</p>", "镕"),
        ("big5", "<html><meta charset=big5>" + "<!-- x -->\n" * 40_000 + "<p>{}</p>", "河"),
        (
            "iso8859-2",
            '<?xml version="1.0" encoding="ISO-8859-2"?>\n<a><b><text>{}</text></b></a>',
            POLISH,
        ),
        ("utf-8", "<html><meta charset=gb2312>\n<p>{}</p>", "另存过的网页"),
    ],
    ids=range(8),
)
def test_a_declared_encoding(write, encoding, page, text):
    assert lines(write("a", page.format(text).encode(encoding))) == [text]


def test_the_users_encoding_overrules_a_declaration(write):
    page = write("a.html", "<html><meta charset=koi8-r><p>Да</p>".encode("cp1251"))
    assert lines(page, encoding="cp1251") == ["Да"]


@pytest.mark.parametrize("bad", [b"\xff", b"\x96"])
def test_a_bad_byte_does_not_turn_english_in_utf_8_into_mojibake(write, bad):
    text = "It\u2019s late, and the ferry has not yet left the other side of the river.\n" * 20
    assert "".join(Corpus(write("a.txt", bad + text.encode()), format="text")) == text


def test_a_bad_byte_in_gbk_asks_near_the_start_and_is_dropped_later(write):
    encoding = "gb18030"
    whole = TEXT.encode(encoding)
    late = write("late.txt", whole * 30 + b"\xff" + whole)
    assert (lines(late), report(late).dropped_bytes) == (CLEAN * 31, 1)
    early = write("early.txt", whole + b"\xff" + whole * 30)
    with pytest.raises(InputError, match="encoding="):
        lines(early)
    assert lines(early, encoding=encoding) == CLEAN * 31


@pytest.mark.parametrize("order", ["le", "be"])
@pytest.mark.parametrize("name", ["utf-16", "utf-32"])
def test_a_named_encoding_without_its_bom(write, name, order):
    assert lines(write("a.txt", TEXT.encode(f"{name}-{order}")), encoding=name) == CLEAN


def test_a_nul_among_ascii_does_not_settle_the_encoding_wrongly(write):
    text = "one stray \0 here\n" + "plain words\n" * 30_000 + TEXT
    assert "".join(Corpus(write("a.txt", text))) == text


@needs_data
@pytest.mark.parametrize(
    ("language", "encoding"),
    [
        *[("zh", "gbk"), ("ja", "cp932"), ("ko", "cp949"), ("ru", "cp1251"), ("el", "cp1253")],
        *[("fr", "cp1252"), ("it", "cp1252"), ("pl", "cp1250"), ("tr", "cp1254"), ("th", "cp874")],
    ],
)
def test_real_text_is_right_or_asks_and_a_page_of_it_is_right(write, language, encoding):
    text = (DATA / "languages" / f"{language}.txt").read_text("utf-8")
    chance = random.Random(0)
    for length in (10, 10, 30, 30, 100, 100, 5000):
        start = chance.randrange(len(text) - length)
        data = f"{text[start : start + length]}.".encode(encoding, "ignore")
        try:
            found = "".join(Corpus(write("a.txt", data), format="text"))
        except InputError as error:
            found = "asks" if "Name it (encoding=" in str(error) and length < 5000 else str(error)
        assert found in ("asks", data.decode(encoding))


def test_a_few_chinese_words_in_long_english_lines(write):
    line = (
        "The ferry crosses the {} twice a day, unless the fog is too thick for the pilot to see.\n"
    )
    text = "".join(map(line.format, ["长江", "黄河", "珠江", "湖面", "海峡", "运河"] * 3))
    assert "".join(Corpus(write("a.txt", text.encode("gbk")), format="text")) == text
