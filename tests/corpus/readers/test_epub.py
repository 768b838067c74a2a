"""An EPUB gives all of its text but the table of contents."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reading_support import lines, members_of, zipped
from support import INPUTS
from tokenizer_core.corpus.readers.epub import BookPage

RICE = "长江两岸的居民一直用小船运米。"
WIND = "西边山口的风很大，马车走得慢。"
GATE = "青黄不接的日子里，大门外没有人。"
FEATHER = "老齐见水面上飞来一片白羽毛。"


def book(page, item='media-type="application/xhtml+xml"', guide=None, manifest=""):
    reference = f'<guide><reference type="toc" href="{guide}"/></guide>' if guide else ""
    package = (
        f'<package><manifest><item id="a" href="a.xhtml" {item}/>{manifest}</manifest>'
        f'<spine><itemref idref="a"/></spine>{reference}</package>'
    )
    members = members_of("documents/cdata.epub") | {"book.opf": package}
    return zipped(members | {"a.xhtml": page, "b.xhtml": "<p>In its place.</p>"})


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("toc_anchor", ["第一章", RICE, WIND, GATE, "第二章", FEATHER]),
        ("prefixed", [RICE, WIND]),
        ("cdata", [RICE, FEATHER]),
    ],
)
def test_the_sample_books(name, expected):
    assert lines(INPUTS / f"documents/{name}.epub") == expected


CONTENTS = {
    "a table": '<h2 id="toc">CONTENTS</h2><table><tr><td></td><td>PAGE</td></tr>'
    '<tr><td><a href="a.xhtml#c1">I.</a></td><td>The Ferry, and Who Rowed It</td></tr>'
    '<tr><td>The Pass</td><td><a href="b.xhtml">12</a></td></tr></table>',
    "paragraphs in parts": '<a name="toc"/><h2>What is here</h2><p><a href="#c1">One</a></p>'
    '<h3>Part Two</h3><p><a href="b.xhtml">II.</a> The Pass</p>',
    "lines": '<p id="toc"><b>目 录</b><br/><a href="b.xhtml">一</a><br/><a href="c">二</a></p>',
    "a list with no links": '<h2 id="toc">Contents</h2><ol><li>The Ferry</li><li>Pass</li></ol>',
    "lines with no links": '<h2 id="toc">目录</h2><p>第一章 渡口</p><p>第二章 山口</p>',
    "a nav": '<nav id="toc" epub:type="toc"><h2>Here</h2><ol><li><span>One</span></li></ol></nav>',
}


@pytest.mark.parametrize("guide", ["a.xhtml#toc", "a.xhtml"])
@pytest.mark.parametrize("form", CONTENTS)
def test_the_contents_go_and_the_text_around_them_stays(write, form, guide):
    page = (
        f"<body><h1>The River</h1><p>{WIND}</p>{CONTENTS[form]}"
        f'<h2 id="c1">Chapter 1</h2><p>{RICE}</p><ul><li>rice</li></ul>'
        '<p><a href="#n1">[1]</a> A note.</p></body>'
    )
    # With no anchor and no title that is known, a heading after prose may be the book's own.
    doubtful = ["What is here"] if (form, guide) == ("paragraphs in parts", "a.xhtml") else []
    expected = ["The River", WIND, *doubtful, "Chapter 1", RICE, "rice", "[1] A note."]
    assert lines(write("a.epub", book(page, guide=guide))) == expected


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (f'<h2>序</h2><p>{RICE}<a href="#n">1</a></p>', ["序", f"{RICE}1"]),
        ('<h2><a href="#toc">One</a></h2><p>It rained.</p>', ["One", "It rained."]),
        ('<h2 id="c1">春</h2><p>春眠</p><p><a href="b.xhtml">夏</a></p>', ["春", "春眠", "夏"]),
        ("<h2>Cast</h2><ul><li>Qi</li></ul>", ["Cast", "Qi"]),
        ('<p><a href="https://a.org">Our press</a></p>', ["Our press"]),
    ],
)
def test_short_text_after_the_contents_stays(write, after, expected):
    page = f'<div id="toc"><a href="#c1">One</a></div>{after}'
    assert lines(write("a.epub", book(page, guide="a.xhtml#toc"))) == expected


SENTENCES = [f"<p>{RICE}</p>", f"<li>{RICE}</li>", f'<p><a href="#c1">1</a>{RICE}</p>', RICE]
OTHER_PIECES = [*CONTENTS.values(), "<h2>序</h2>", '<a id="c1"/>', "<table><tr><td>", "<br/>"]


@given(st.lists(st.sampled_from(SENTENCES + OTHER_PIECES)), st.sampled_from(["", "toc"]))
def test_no_sentence_is_lost_wherever_the_contents_stand(pieces, anchor):
    text = "".join(BookPage("book", {anchor}).read(pieces))
    assert text.count(RICE) == "".join(pieces).count(RICE)


def test_a_navigation_document_keeps_its_other_text(write):
    page = (
        f'<h1>目录</h1><nav epub:type="toc"><a href="b.xhtml">一</a></nav><p>{RICE}</p>'
        '<nav epub:type="landmarks"><a href="b.xhtml">Start</a></nav>'
    )
    assert lines(write("a.epub", book(page, item='properties="scripted nav"'))) == [RICE]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ('<title/><script src="a.js"/><style/><p>a<a id="x"/>b</p><div hidden=""/>c', ["ab", "c"]),
        ("<style>/*<![CDATA[*/ p {} /*]]>*/</style><p><![CDATA[a > <b> &lt;]]>", ["a > <b> &lt;"]),
        ('<!DOCTYPE html [<!ENTITY r "河">]><html><p>&r;&mdash;a & b<br>c', ["河—a & b", "c"]),
        ("<header>a</header><article>b</article><aside>c</aside>", ["a", "b", "c"]),
        ('<section epub:type="toc"><p><a href="b.xhtml">One</a></p></section><p>a', ["a"]),
        ("<p>a</p><svg><title>x</title><text>b</text><text>c</text></svg>", ["a", "b", "c"]),
    ],
)
def test_xhtml_as_books_have_it(write, page, expected):
    assert lines(write("a.epub", book(page))) == expected


@pytest.mark.parametrize("prefix", ["", "s:"])
def test_a_page_in_svg(write, prefix):
    page = (
        '<?xml version="1.0"?><@svg xmlns:s="http://www.w3.org/2000/svg"><@desc>x</@desc>'
        '<@style>text {}</@style><@text y="1"><@tspan y="1">A sm</@tspan><@tspan y="1">all</@tspan>'
        '<@tspan y="2">boat</@tspan></@text><@text>长江<@tspan dy="1em">两岸</@tspan></@text>'
        '<@g display="none"><@text>x</@text></@g></@svg>'
    ).replace("@", prefix)
    path = write("a.epub", book(page, item='media-type="image/svg+xml"'))
    assert lines(path) == ["A small boat", "长江两岸"]


def test_a_picture_in_the_spine_gives_the_page_that_stands_for_it(write):
    fallback = '<item id="b" href="b.xhtml" media-type="application/xhtml+xml"/>'
    data = book(b"\x89PNG", item='media-type="image/png" fallback="b"', manifest=fallback)
    assert lines(write("a.epub", data)) == ["In its place."]
