"""Word documents, e-books, PDFs and saved datasets; and a file as one document."""

import gzip
import io
import json
import shutil

import docx
import pyarrow
import pyarrow.feather
import pypdfium2
import pytest

from reading_support import CLEAN, lines, members_of, report, zipped
from support import INPUTS
from tokenizer_core import Corpus, InputError
from tokenizer_core.corpus import limits


@pytest.mark.parametrize(
    "name", ["essay.docx", "book.epub", "two_pages.pdf", "data.arrow", "old_workbook.xls"]
)
def test_any_name_and_packing_gives_the_same_text(write, name):
    data = (INPUTS / name).read_bytes()
    assert lines(write("no_name", gzip.compress(data))) == CLEAN
    assert lines(write("all.zip", zipped({name.upper(): data}))) == CLEAN


def test_a_word_document_gives_what_python_docx_wrote(tmp_path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "页眉"
    document.add_heading(CLEAN[0])
    paragraph = document.add_paragraph(f"{CLEAN[1]}\n左\t")
    paragraph.paragraph_format.tab_stops.add_tab_stop(100)
    paragraph.add_run("右").bold = True
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = CLEAN[2]
    table.cell(1, 1).add_table(1, 1).cell(0, 0).text = CLEAN[3]
    document.add_paragraph(CLEAN[4])
    document.save(tmp_path / "a.docx")
    assert lines(tmp_path / "a.docx") == [*CLEAN[:2], "左\t右", *CLEAN[2:5]]


def word_file(body):
    markup = f'<w:document xmlns:w="urn:w"><w:body>{body}</w:body></w:document>'
    return zipped(members_of("essay.docx") | {"word/document.xml": markup})


def test_tracked_changes_are_accepted_and_a_text_box_is_read_once(write):
    run = "<w:r><w:t>{}</w:t></w:r>".format
    box = f"<w:txbxContent><w:p>{run('框里')}</w:p></w:txbxContent>"
    body = (
        f"<w:p>{run('他')}<w:ins>{run('来')}</w:ins><w:del><w:r><w:delText>走</w:delText></w:r>"
        f"</w:del><w:r><w:instrText>PAGE</w:instrText></w:r>{run('了')}"
        f"<w:Choice>{box}</w:Choice><w:Fallback>{box}</w:Fallback></w:p>"
    )
    assert lines(write("a.docx", word_file(body))) == ["他来了", "框里"]


def encrypting(member):
    listing = f'<encryption><CipherReference URI="{member}"/></encryption>'
    return zipped(members_of("book.epub") | {"META-INF/encryption.xml": listing})


def test_a_book_with_odd_names_a_listed_contents_page_and_hidden_fonts(write):
    members = members_of("book.epub")
    members["Text/第 2 章.xhtml"] = members.pop("EPUB/part2.xhtml")
    package = members["EPUB/package.opf"].decode().replace("part2.", "../Text/第%202%20章.")
    members["EPUB/package.opf"] = package.replace("<spine>", '<spine><itemref idref="nav"/>')
    assert lines(write("a.epub", zipped(members))) == CLEAN
    assert lines(write("b.epub", encrypting("EPUB/font.otf"))) == CLEAN


def with_blank_page(source=None):
    document = pypdfium2.PdfDocument(source) if source else pypdfium2.PdfDocument.new()
    document.new_page(200, 200)
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def locked_pdf():
    keys = b"/O <%b> /U <%b>" % (b"ab" * 32, b"cd" * 32)
    lock = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 %b >> /Root" % keys
    return with_blank_page().replace(b"/Root", lock)


REFUSED = {
    "scan.pdf": (with_blank_page, "no text layer.*OCR"),
    "locked.pdf": (locked_pdf, "locked with a password"),
    "cut.pdf": (lambda: b"%PDF-1.4\n1 0 obj", "cannot be read as PDF"),
    "locked.docx": (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(2000), "with a password"),
    "damaged.docx": (lambda: word_file("<w:p>"), "cannot be read as DOCX"),
    "locked.epub": (lambda: encrypting("EPUB/part2.xhtml"), "DRM"),
    "letter.rtf": (lambda: rb"{\rtf1\ansi A letter.}", "Save it as .docx"),
    "train.parquet": ((INPUTS / "lfs_pointer.jsonl").read_bytes, "git lfs pull"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_with_its_cause_and_listed_in_a_folder(write, name):
    content, cause = REFUSED[name]
    path = write(name, content())
    with pytest.raises(InputError, match=cause) as refusal:
        lines(path)
    shutil.copy(INPUTS / "clean.txt", path.parent)
    corpus = Corpus(path.parent)
    assert "".join(corpus).split("\n")[:-1] == CLEAN
    assert corpus.notes == [f"{name}: {refusal.value}"]


def test_scanned_pages_among_others_are_counted(write):
    path = write("a.pdf", with_blank_page(INPUTS / "two_pages.pdf"))
    assert lines(path) == CLEAN
    assert "no text layer: 1." in str(report(path).notes[0])


def test_a_saved_dataset_with_splits_is_read_once(tmp_path):
    for split in ("test", "train"):
        shutil.copytree(INPUTS / "saved_dataset", tmp_path / split)
    shutil.copy(INPUTS / "data.arrow", tmp_path / "train" / "cache-0123456789abcdef.arrow")
    (tmp_path / "dataset_dict.json").write_text(json.dumps({"splits": ["train", "test"]}))
    assert lines(tmp_path) == CLEAN
    assert lines(tmp_path, split="all") == CLEAN * 2
    assert lines(sorted((tmp_path / "test").iterdir())) == CLEAN
    with pytest.raises(InputError, match=r"text is in its \.arrow files"):
        lines(tmp_path / "test" / "state.json")


def test_an_arrow_file_with_conversations(tmp_path):
    turns = [[{"role": "user", "content": text}] for text in CLEAN]
    table = pyarrow.table({"id": range(8), "messages": turns})
    pyarrow.feather.write_feather(table, tmp_path / "a.feather", chunksize=3)
    assert lines(tmp_path / "a.feather") == CLEAN


def test_zipped_documents_count_towards_the_limit_together(write):
    document = word_file("<w:p><w:r><w:t>一句话。</w:t></w:r></w:p>" * 10_000)
    corpus = Corpus(write("a.zip", zipped({f"{number}.docx": document for number in range(4)})))
    corpus.max_unpacked = 1 << 20
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        list(corpus)
    with pytest.raises(InputError, match="more than 100 deep"):
        lines(write("deep.docx", word_file("<w:p>" * 120 + "</w:p>" * 120)))


def test_each_file_is_one_document(write, monkeypatch):
    monkeypatch.setattr(limits, "FILE_SPLIT_BYTES", 1000)
    code = (INPUTS / "python_code.txt").read_text("utf-8")
    paths = [write("a.py", code), write("b.zip", zipped({"1.txt": "一\n\n二\n", "2.txt": "\n"}))]
    documents = list(Corpus([*paths, INPUTS / "data.arrow"], document="file"))
    assert documents == [code, "一\n\n二\n", "\n".join(CLEAN)]
    assert list(Corpus(paths[1], document="file", drop_empty=True)) == ["一\n二\n"]
    monkeypatch.setattr(limits, "MAX_RECORD_CHARS", 1000)
    with pytest.raises(InputError, match=r"a\.py is read in one piece"):
        list(Corpus(paths, document="file"))
