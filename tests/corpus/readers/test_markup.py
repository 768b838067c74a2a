"""Web pages, XML, subtitles, WikiExtractor's files, treebanks, and tags inside other text."""

import gzip
import html
import json
from email.message import EmailMessage
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reading_support import CLEAN, lines, report, zipped
from support import INPUTS
from tokenizer_core import Corpus, InputError
from tokenizer_core.corpus import charset, limits
from tokenizer_core.corpus.cleaning import without_markup
from tokenizer_core.corpus.readers.html import WebPage

MARKED_UP = ["page.html", "records.xml", "film.srt", "wiki_00", "treebank.conllu"]
TABLES = ["licence_column.tsv", "bang_fields.csv"]


@pytest.mark.parametrize("name", MARKED_UP + TABLES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030", "utf-16"])
def test_any_name_encoding_and_packing_gives_the_same_text(write, name, encoding):
    data = (INPUTS / name).read_text("utf-8").replace("\n", "\r\n").encode(encoding)
    assert lines(write(name.upper(), data)) == CLEAN
    assert lines(write("no_name", gzip.compress(data))) == CLEAN
    assert lines(write("all.zip", zipped({f"inside/{name}": data}))) == CLEAN


@pytest.mark.parametrize("name", [*MARKED_UP, "lfs_pointer.jsonl"])
def test_the_markup_itself_can_be_asked_for(name):
    corpus = Corpus(INPUTS / name, format="text")
    assert "".join(corpus) == (INPUTS / name).read_text("utf-8")
    assert corpus.notes == []


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<P>one<P>two<BR>three", ["one", "two", "three"]),
        ("<p>a\n   <b> long</b>\n line </p>", ["a long line"]),
        ("<p>清晨的\n  河边</p>", ["清晨的河边"]),
        ("<pre>if a:\n    b  = 1</pre>", ["if a:", "    b  = 1"]),
        ("<title>站名</title><header>页首</header><p hidden>藏</p>", ["页首"]),
        ("<p><ruby>河<rp>(</rp><rt>hé</rt><rp>)</rp></ruby>边", ["河边"]),
        ("<table><tr><td>左<td>右</table>", ["左", "右"]),
        ("<title/><script src='a.js'/><p>1 < 2 &amp;lt; x&y", ["1 < 2 &lt; x&y"]),
        ("<html><body>一</body></html><html><body>二</body></html>", ["一", "二"]),
        ("<font>深" * 3000, ["深" * 3000]),
    ],
    ids=range(10),
)
def test_a_page_gives_what_a_browser_shows(write, page, expected):
    assert lines(write("page.htm", page)) == expected


@given(st.lists(st.text("河边ab<>&\"';#", min_size=1), min_size=1), st.integers(1, 9))
def test_a_page_gives_its_paragraphs_wherever_its_blocks_end(paragraphs, step):
    page = "".join(f"<p>{html.escape(text)}</p>\n" for text in paragraphs)
    blocks = [page[at : at + step] for at in range(0, len(page), step)]
    assert "".join(WebPage("page").read(blocks)).split("\n")[:-1] == paragraphs


def test_a_page_saved_with_its_files_or_as_one_file(write):
    page = (INPUTS / "page.html").read_text("utf-8")
    saved = {"河边.html": page, "河边_files/a.js.下载": "var seen = 0;", "河边_files/b.css": "p {}"}
    assert lines(write("saved.zip", zipped(saved))) == CLEAN
    message = EmailMessage()
    message["Subject"] = "page"
    message.add_related(page, subtype="html", charset="gb18030", cte="quoted-printable")
    message.add_related("p { margin: 0 }", subtype="css")
    assert lines(write("page.mhtml", message.as_bytes())) == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        '<div align="center">\n\n# A title\n\nSome words here.\n',
        "<s>一句话</s>\n<s>又一句话</s>\n",
        "1. **One** thing\n2. **Two** things\n3. **Three** things\n4. **Four** things\n",
        "https://a.org/x is one page\nhttps://a.org/y is another\nhttps://a.org/z is the last\n",
    ],
)
def test_text_that_only_looks_marked_up_is_kept(write, text):
    assert "".join(Corpus(write("README.md", text))) == text


def each(form):
    return "".join(form.format(n=n, text=html.escape(text)) for n, text in enumerate(CLEAN))


XML_FORMS = {
    "a feed": '<?xml version="1.0"?><rss><channel><link>http://a.org</link>'
    + each("<item><guid>{n}</guid><description>{text}</description></item>")
    + "</channel></rss>",
    "no root, and stray ampersands": each(
        "<doc>\n<url>http://a.org/?a={n}&b=2</url>\n<content>{text}</content>\n</doc>\n"
    ),
    "attributes": "<posts>" + each('<row Id="{n}" Body="{text}"/>') + "</posts>",
    "namespaces and indents": '<TEI xmlns="urn:x"><text><body><!-- a note -->'
    + each("\n  <p>\n    {text}\n  </p>").replace("河边", "<hi>河边</hi>")
    + "</body></text></TEI>",
    "one element": "<text>" + each("{text}<lb/>") + "</text>",
    "files joined": each('<?xml version="1.0"?>\n<page><text>{text}</text></page>\n'),
    "its own entities": '<!DOCTYPE a [<!ENTITY river "河边">]><a>'
    + each("<s>{text}</s>").replace("河边", "&river;")
    + "</a>",
}


@pytest.mark.parametrize("form", XML_FORMS)
def test_xml_as_corpora_have_it(write, form):
    assert lines(write("corpus.xml", XML_FORMS[form])) == CLEAN


def test_a_long_xml_file_gives_what_python_s_parser_finds(write, monkeypatch):
    monkeypatch.setattr(charset, "BLOCK_BYTES", 1001)
    chapter = "<chapter>" + each("<p>{text}</p>") * 400 + "</chapter>"
    text = f"<book>{chapter}<note>书末还有一句话。</note>{chapter}最后，是一句散句。</book>"
    assert lines(write("book.xml", text)) == list(ElementTree.fromstring(text).itertext())


def test_an_element_or_a_treebank_s_column_can_be_chosen():
    assert lines(INPUTS / "records.xml", text_fields="date")[:2] == ["2021-03-11", "2021-03-12"]
    assert lines(INPUTS / "treebank.conllu", text_fields="2")[:3] == ["清晨", "的", "河边"]


def test_broken_xml_is_refused_with_its_line_and_a_way_to_read_it(write):
    path = write("a.xml", "<a>\n<b>一句话。</b>\n<b>又一句。</c>\n</a>")
    with pytest.raises(InputError, match=r'line 3: this is not valid XML.*format="html"'):
        lines(path)
    assert lines(path, format="html") == ["一句话。又一句。"]


def test_no_entity_is_fetched_or_blown_up(write):
    private = write("private.txt", "不该被读到的一句话。")
    fetching = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{private.as_uri()}">]><a><s>正文 &e;</s></a>'
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    growing = f'<!DOCTYPE a [<!ENTITY e0 "哈">{levels}]><a>&e12;</a>'
    for text in (fetching, growing):
        with pytest.raises(InputError, match="not valid XML") as refusal:
            lines(write("a.xml", text))
        assert "不该" not in str(refusal.value)
    definitions = write("a.dtd", '<!ENTITY e "不该">')
    outside = f'<!DOCTYPE a SYSTEM "{definitions.as_uri()}"><a><s>这是正文，&e;</s></a>'
    assert lines(write("a.xml", outside)) == ["这是正文，&e;"]


@pytest.mark.parametrize(
    ("name", "text", "refusal"),
    [
        ("a.xml", "<a>" * 102, "more than 100 deep"),
        ("a.xml", "<book>" + "<para>" * 102, "more than 100 deep"),
        ("a.html", "<div>" * 20_001, "more than 20,000 deep"),
        ("a.xml", "<a><b>" + "长" * 6_000_000, "over the limit of 1 MB"),
        ("a.html", "<p>" + "长" * 1_200_000, "over the limit of 1 MB"),
        ("wiki_00", '<doc id="1" title="长">\n' + "长句\n" * 600_000, "over the limit of 1 MB"),
        ("a.vtt", "WEBVTT\n\n" + "长句\n" * 600_000, "over the limit of 1 MB"),
    ],
    ids=range(7),
)
def test_the_limits_hold(write, monkeypatch, name, text, refusal):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARS", 1 << 20)
    with pytest.raises(InputError, match=refusal):
        lines(write(name, text))


def test_webvtt_without_its_notes_names_and_styles(write):
    text = (
        "WEBVTT - 河边\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nNOTE 译者的话\n\n"
        "intro\n00:01.000 --> 00:02.000 align:start\n<v 甲>盐 &amp; <00:00:01.500><c>糖</c>\n\n"
        "NOTE 又一条\n\ncue-2\n00:03.000 --> 00:04.000\n<ruby>河<rt>hé</rt></ruby>边\n2024\n"
    )
    assert lines(write("film.vtt", text)) == ["盐 & 糖", "河边", "2024"]


def test_ass_without_its_styles_comments_and_drawings(write):
    cue = "{}: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,{}\n".format
    text = (
        "[Script Info]\nTitle: 片名\nScriptType: v4.00+\n\n[Events]\n"
        "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
        + cue("Dialogue", r"{\an8\fs20}你好, 朋友\N再见")
        + cue("Comment", "校对的话")
        + cue("Dialogue", r"{\p1}m 0 0 l 100 0{\p0}")
    )
    assert lines(write("film.ass", text)) == ["你好, 朋友", "再见"]


def test_an_article_is_a_document_without_its_repeated_title(write):
    text = (
        '<doc id="1" url="https://a.org/?a=1&b=2" title="盐 &amp; 糖">\n盐 &amp; 糖\n\n'
        "若 a < b 且 b &lt; c，则成立。\n第二段。\n\n</doc>\n"
        '<doc id="2" url="u" title="空">\n空\n</doc>\n'
    )
    assert list(Corpus(write("wiki_01", text))) == ["若 a < b 且 b < c，则成立。\n第二段。"]


def test_a_treebank_with_no_text_lines_is_joined_from_its_words(write):
    rows = [("1-2", "Don't", "_"), ("1", "Do", "_"), ("2", "n't", "_"), ("2.1", "you", "_")]
    rows += [("3", "go", "SpaceAfter=No"), ("4", ".", "_")]
    text = "".join(f"{id_}\t{form}" + "\t_" * 7 + f"\t{misc}\n" for id_, form, misc in rows)
    assert lines(write("a.conllu", f"{text}\n{text}")) == ["Don't go."] * 2


def test_tags_in_a_field_are_noted_and_can_be_stripped(write, toklab):
    marked = [f'<p class="a">{html.escape(text)}</p>' for text in CLEAN]
    path = write("a.jsonl", "\n".join(json.dumps({"text": text}) for text in marked))
    assert lines(path) == marked
    assert "strip_markup=True" in str(report(path).notes[0])
    assert lines(path, strip_markup=True) == CLEAN
    found = toklab("read", path, "--strip-markup", "--json")
    assert found["files"][0]["notes"] == []
    assert found["cleaning"] == [{"rule": "lines with tags or entities stripped", "lines": 8}]


def test_stripping_comes_before_the_other_rules_and_spans_lines(write):
    text = '一句话<br>广告<a\nhref="x">又</a>\n<style>\np { }\n</style>\n又一句话<br/>最后一句'
    path = write("a.jsonl", json.dumps({"text": text}) + "\n" + json.dumps({"text": "好的。"}))
    options = {"strip_markup": True, "drop_containing": "广告", "document": "line"}
    assert list(Corpus(path, **options)) == ["一句话", "又一句话", "最后一句", "好的。"]


@pytest.mark.parametrize(
    "text",
    ["<unk> <s> List<int>", "a <b and c> d", "?id=1&copy=2", "AT&T; &nothing;", "<|im_end|>"],
)
def test_what_is_no_html_is_not_stripped(text):
    assert without_markup(text) == text
