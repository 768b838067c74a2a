"""What a reader sees of a Word document or a workbook."""

import io
import struct

import docx
import openpyxl
import pytest
from docx.enum.style import WD_STYLE_TYPE

from reading_support import CLEAN, lines, members_of, report, zipped
from support import INPUTS
from tokenizer_core import Corpus, InputError
from tokenizer_core.corpus import limits

RICE = "长江两岸的居民一直用小船运米。"
WIND = "西边山口的风很大，马车走得慢。"
GATE = "青黄不接的日子里，大门外没有人。"
FEATHER = "老齐见水面上飞来一片白羽毛。"
HIDDEN = "Hidden text was passed over."


def notes(path):
    return [str(note) for note in report(path).notes]


def word_file(body, others=None):
    markup = f'<w:document xmlns:w="urn:w"><w:body>{body}</w:body></w:document>'
    return zipped(members_of("essay.docx") | {"word/document.xml": markup} | (others or {}))


def embedding(content, media_type="text/html", target="/word/my%20part.dat"):
    link = f'<Relationships><Relationship Id="c" Target="{target}"/></Relationships>'
    kind = f'<Types><Override PartName="/word/my part.dat" ContentType="{media_type}"/></Types>'
    return word_file(
        '<w:p><w:r><w:t>前</w:t></w:r></w:p><w:altChunk w:id="c"/>'
        "<w:p><w:r><w:t>后</w:t></w:r></w:p>",
        {
            "word/_rels/document.xml.rels": link,
            "[Content_Types].xml": kind,
            "word/my part.dat": content,
        },
    )


@pytest.mark.parametrize("name", ["altchunk.docx", "altchunk_only.docx"])
def test_the_samples_with_embedded_pages(name):
    assert lines(INPUTS / "documents" / name) == [RICE, WIND, GATE, FEATHER]


@pytest.mark.parametrize(
    ("content", "media_type", "expected"),
    [
        ("<main>一</main><footer>二</footer>".encode("utf-16"), "text/html", ["一", "二"]),
        ("<html><p><![CDATA[a<b]]></p></html>", "application/xhtml+xml", ["a<b"]),
        ("<p> is a tag\r\n二", "text/plain", ["<p> is a tag", "二"]),
        ("Content-Type: text/html; charset=gbk\n\n<p>河".encode("gbk"), "message/rfc822", ["河"]),
        ("<wordDocument><p><r><t>河</t></r></p></wordDocument>", "application/xml", ["河"]),
        (embedding("<p>里"), "application/msword", ["前", "里", "后"]),
    ],
    ids=["html", "xhtml", "text", "mht", "xml", "docx"],
)
def test_an_embedded_file_is_read_in_its_place(write, content, media_type, expected):
    assert lines(write("a.docx", embedding(content, media_type))) == ["前", *expected, "后"]


def test_an_embedded_file_that_cannot_be_read_is_noted(write):
    for data in (embedding(r"{\rtf1 a}", "application/rtf"), embedding("a", target="gone.html")):
        path = write("a.docx", data)
        assert lines(path) == ["前", "后"]
        assert "An embedded part" in notes(path)[0]


def test_embedded_documents_have_limits(write, monkeypatch):
    data = embedding("里")
    for _ in range(limits.MAX_PACKING_LAYERS + 1):
        data = embedding(data)
    with pytest.raises(InputError, match="more Word documents embedded"):
        lines(write("deep.docx", data))
    monkeypatch.setattr(limits, "MAX_EMBEDDED_BYTES", 10_000)
    with pytest.raises(InputError, match="more Word documents embedded"):
        lines(write("large.docx", embedding(embedding("里" * 10_000))))


def test_emoji_and_symbols(write):
    assert lines(INPUTS / "documents/emoji.docx") == [f"{RICE}😊{WIND}"]
    run = (
        '<w:symEx w:char="0001F60A"/><w:AlternateContent><w:Choice><w:other/></w:Choice>'
        "<w:Fallback><w:t>🚣</w:t></w:Fallback></w:AlternateContent>"
        '<w:sym w:font="Wingdings" w:char="F04A"/><w:sym w:font="Symbol" w:char="F061"/>'
        '<w:sym w:font="Wingdings" w:char="F0A7"/><w:sym w:font="Arial" w:char="2192"/>'
        '<w:symEx w:char="D83D"/><w:symEx w:char="no"/>'
    )
    assert lines(write("a.docx", word_file(f"<w:p><w:r>{run}</w:r></w:p>"))) == ["😊🚣☺α→"]


def test_text_that_python_docx_hid_is_passed_over(tmp_path):
    document = docx.Document()
    add_style = document.styles.add_style
    add_style("Secret", WD_STYLE_TYPE.PARAGRAPH).font.hidden = True
    add_style("Heir", WD_STYLE_TYPE.PARAGRAPH).base_style = document.styles["Secret"]
    add_style("Aside", WD_STYLE_TYPE.CHARACTER).font.hidden = True
    paragraph = document.add_paragraph("一")
    paragraph.add_run("藏\n").font.hidden = True
    paragraph.add_run("藏", "Aside")
    paragraph.add_run("二").font.web_hidden = True
    paragraph = document.add_paragraph("藏", "Heir")
    paragraph.add_run("三").font.hidden = False
    paragraph.add_run("四", "Aside")
    document.save(path := tmp_path / "a.docx")
    assert lines(path) == ["一二", "三四"]
    assert notes(path) == [HIDDEN]


def test_only_a_run_s_present_format_hides_it(write):
    vanish = "<w:rPr><w:vanish/></w:rPr>"
    body = (
        f"<w:p><w:pPr>{vanish}</w:pPr><w:r><w:t>一</w:t></w:r>"
        f"<w:r><w:rPr><w:rPrChange>{vanish}</w:rPrChange></w:rPr><w:t>二</w:t></w:r></w:p>"
    )
    path = write("a.docx", word_file(body))
    assert lines(path) == ["一二"]
    assert notes(path) == []


def test_a_hidden_run_hides_its_footnote_and_its_text_box(write):
    box = "<w:txbxContent><w:p><w:r><w:t>藏</w:t></w:r></w:p></w:txbxContent>"
    body = f'<w:p><w:r><w:rPr><w:vanish/></w:rPr><w:footnoteReference w:id="1"/>{box}</w:r></w:p>'
    note = '<footnote id="{}"><p><r><t>{}</t></r></p></footnote>'.format
    footnotes = {"word/footnotes.xml": f"<footnotes>{note(1, '藏')}{note(2, '注')}</footnotes>"}
    assert lines(write("a.docx", word_file(body, footnotes))) == ["注"]


def test_a_run_over_the_parser_s_limit_is_refused_with_the_fix(write):
    data = word_file(f"<w:p><w:r><w:t>{'a' * 10_100_000}</w:t></w:r></w:p>")
    with pytest.raises(InputError, match=r"run of text over the limit of 10 MB\. Split it"):
        lines(write("a.docx", data))


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_passed_over(write, state):
    workbook = openpyxl.Workbook()
    secret = workbook.create_sheet("内部")
    secret.sheet_state = state
    for text in CLEAN:
        workbook.active.append([text])
        secret.append([f"隐藏：{text}"])
    workbook.save(saved := io.BytesIO())
    path = write("a.xlsx", saved.getvalue())
    assert lines(path) == CLEAN
    assert notes(path) == ["The sheet 内部 is hidden, and was passed over."]


@pytest.mark.parametrize("state", [1, 2])
def test_a_hidden_sheet_of_an_old_workbook_is_passed_over(write, state):
    data = bytearray((INPUTS / "old_workbook.xls").read_bytes())
    at = data.index(b"\x09\x08\x10\x00\x00\x06")  # The record that opens the workbook.
    while (record := struct.unpack_from("<HH", data, at))[0] != 0x0A:
        if record[0] == 0x85:  # Each sheet has such a record, with its visibility in this byte.
            data[at + 8] = state
        at += 4 + record[1]
    corpus = Corpus([write("a.xls", bytes(data)), INPUTS / "clean.txt"])
    assert "".join(corpus).split("\n")[:-1] == CLEAN
    assert "is hidden, and was passed over" in corpus.notes[0]
