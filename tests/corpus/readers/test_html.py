"""What a reader sees of a web page, and of a book or a paper in XML."""

import html
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reading_support import CLEAN, lines
from support import INPUTS
from tokenizer_core import InputError
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.readers.html import WebPage, as_html

RICE = "长江两岸的居民一直用小船运米。"
WIND = "西边山口的风很大，马车走得慢。"


def shown(page):
    """The lines of a page, which must not depend on where its blocks end."""
    whole = "".join(WebPage("page").read([page]))
    assert "".join(WebPage("page").read(page)) == whole
    return whole.split()


def test_the_sample_pages():
    assert lines(INPUTS / "documents/display_none.html") == [RICE, WIND]
    ruby = lines(INPUTS / "documents/unclosed_ruby.html")
    assert ruby == [RICE + "青黄不接的日子里，大门外没有人。", WIND]


@pytest.mark.parametrize(
    ("attributes", "is_shown"),
    [
        ('style="display:none"', False),
        ('STYLE="color:red; DISPLAY : None !important;"', False),
        ('style="/* a; b */display:\nnone"', False),
        ('style="display:none!important;display:block"', False),
        ('style="display:none;display:inline"', True),
        ('style="--display:none; mso-display:none"', True),
        ('style="visibility: hidden; opacity: 0"', True),
        ("hidden", False),
        ('hidden="until-found"', True),
        ('hidden style="display:inline"', True),
        ('aria-hidden="true"', True),
    ],
)
def test_hidden_elements(attributes, is_shown):
    assert shown(f"<p>a<span {attributes}><b>b</b></span>c") == ["abc" if is_shown else "ac"]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<ruby>a<rp>(<rt>x<rp>)<rb>b<rt><i>x<rb>c</ruby>d", "abcd"),
        ("<ruby>a<rp>(<rt>x</rt>b<rt>x</ruby>c", "abc"),
        ("<ruby><rb>a<rtc>x<rt>x<rb>b</ruby>", "ab"),
        ("<ruby><ruby>a<rt>x</ruby>b<rt>x</ruby>c", "abc"),
        ("<p><ruby>a<rt>x<p>b", "a b"),
        ("<p hidden>x<section>a</section>b", "a b"),
        ("<p>a<span style='display:none'>x<p>b", "a b"),
        ("<p>a<section hidden><div>x</div>x</section>b", "a b"),
        ("<ul><li hidden><b>x<ul><li>x</ul><li>a</ul>", "a"),
        ("<dl><dd hidden>x<dd>a</dl>", "a"),
        ("<table><tr hidden><td><em>x<tr><td hidden><em>x<td>a</table>", "a"),
        ("<p>a<embed hidden>b<wbr>c<dialog>x</dialog>", "abc"),
        ("<body style='display:none'>a<o:p>b</o:p>c", "abc"),
    ],
)
def test_an_element_with_no_end_tag_hides_no_more_than_in_a_browser(page, expected):
    assert shown(page) == expected.split()


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<header>x</header><nav>x</nav><main>a</main><aside>x</aside><footer>x</footer>", "a"),
        ("<header>a</header><nav>b</nav><p>c</p><footer>d</footer>", "a b c d"),
        ("<nav>x</nav><p>a</p><article>b</article><p>c", "a b c"),
        ("<div role=navigation>x</div><div role=main>a</div><p role=contentinfo>x", "a"),
        ("<article><header><h1>a</h1></header><nav>x</nav><aside>b</aside></article>", "a b"),
        ("<main><header>a</header><aside>x</aside><aside role=note>b</aside></main>", "a b"),
        ("<main><blockquote>a<footer>b</footer></blockquote><footer>x</footer></main>", "a b"),
        ("<header><h1>a</h1><nav>x</nav></header><article>b</article>", "a b"),
        ("<header><h1><a href=/>x</a></h1></header><article>a</article>", "a"),
        ("<header><h1>x</h1></header><article><h2>a</h2></article>", "a"),
        ("<nav>a</nav><main> </main><article hidden>x</article><footer>b</footer>", "a b"),
        ("<main>a</main><aside><article>x</article></aside>", "a"),
        ("<nav><div>x</nav><main>a</main>", "a"),
    ],
)
def test_menus_are_left_out_beside_an_article(page, expected):
    assert shown(page) == expected.split()


def test_only_so_much_text_waits_for_an_article(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHARS_BEFORE_ARTICLE", 20)
    blocks = iter(["<nav>menu</nav>", *["<p>text</p>"] * 100])
    assert next(filter(None, WebPage("page").read(blocks))).startswith("menu\ntext\n")
    assert len(list(blocks)) > 80


@given(st.lists(st.text("河a<>&]![;", min_size=1), min_size=1), st.integers(1, 9))
def test_cdata_is_text_wherever_the_blocks_end(texts, step):
    sections = [text.replace("]]>", "]]]]><![CDATA[>") for text in texts]
    page = "".join(f"<p><![CDATA[{section}]]></p>" for section in sections)
    blocks = [page[at : at + step] for at in range(0, len(page), step)]
    assert "".join(as_html(blocks)) == "".join(f"<p>{html.escape(text)}</p>" for text in texts)


def test_an_xhtml_file(write):
    page = '<x:html xmlns:x="http://www.w3.org/1999/xhtml"><x:p><![CDATA[a<b]]></x:p>c</x:html>'
    assert lines(write("page.xhtml", page)) == ["a<b", "c"]


@pytest.mark.parametrize("transfer", ["base64", "quoted-printable"])
def test_a_saved_page_is_read_in_the_charset_of_its_part(write, transfer):
    message = EmailMessage()
    message.add_related("<p>Да</p>", subtype="html", charset="koi8-r", cte=transfer)
    assert lines(write("page.mht", message.as_bytes())) == ["Да"]


def test_a_saved_page_with_unescaped_text(write):
    message = EmailMessage()
    page = '<meta charset="gbk"><p>' + "\n<p>".join(CLEAN)
    message.add_related(page, subtype="html", charset="gb18030", cte="8bit")
    assert lines(write("page.mht", message.as_bytes())) == CLEAN


DOCBOOK = """<{root}><info><title>Rivers</title><date>2020-01-01</date></info>
<chapter><title>Boats</title>
  <para>A <emphasis>small</emphasis> boat<footnote><para>A sampan.</para></footnote>
    carries&mdash;slowly<indexterm><primary>boats</primary></indexterm> &amp; &cargo;:</para>
  <itemizedlist><listitem><para>rice</para></listitem><listitem><para>tea</para></listitem>
  </itemizedlist>
  <simplelist><member>盐</member><member>糖</member></simplelist>
  <informaltable><tgroup><tbody><row><entry>Yes</entry><entry>12</entry></row></tbody></tgroup>
  </informaltable>
  <para><command>row</command> <option>-f</option></para>
  <programlisting>if a:
    b</programlisting>
</chapter></book>"""


@pytest.mark.parametrize("root", ["book", 'book xmlns="http://docbook.org/ns/docbook"'])
def test_docbook_keeps_its_short_items_and_cells(write, root):
    assert lines(write("book.xml", DOCBOOK.format(root=root))) == [
        *("Rivers", "Boats", "A small boat carries—slowly & &cargo;:", "A sampan.", "rice", "tea"),
        *("盐", "糖", "Yes", "12", "row -f", "if a:", "    b"),
    ]


JATS = """<!DOCTYPE article PUBLIC "-//NLM//DTD JATS (Z39.96) v1.2//EN" "JATS.dtd">
<article><front><journal-meta><issn>1234-5678</issn></journal-meta><article-meta>
<article-id>10.1/x</article-id><title-group><article-title>On <italic>rice</italic></article-title>
</title-group><abstract><p>It floats.</p></abstract></article-meta></front>
<body><sec><title>Cargo</title><p>Two kinds:<list><list-item><p>rice</p></list-item>
<list-item><p>tea</p></list-item></list></p><table-wrap><label>Table 1</label><table><tr><th>Port
</th><td>武汉</td><td>3</td></tr></table></table-wrap></sec></body></article>"""


def test_jats_keeps_its_short_items_and_cells(write):
    assert lines(write("paper.nxml", JATS)) == [
        *("On rice", "It floats.", "Cargo", "Two kinds:", "rice", "tea"),
        *("Table 1", "Port", "武汉", "3"),
    ]
    with pytest.raises(InputError, match="line 7: this is not valid XML"):
        lines(write("cut.nxml", JATS[:-20]))


def test_records_with_the_same_tags_are_still_records(write):
    records = "".join(f"<article><id>7</id><para>{text}</para></article>" for text in CLEAN)
    assert lines(write("news.xml", records)) == CLEAN
    book = "<book>" + "<chapter><title>Boats</title><para>They float.</para></chapter>" * 2
    assert lines(write("book.xml", f"{book}</book>"), text_fields="title") == ["Boats"] * 2
