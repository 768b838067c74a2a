import json

from reading_support import CLEAN
from support import INPUTS, SAMPLES
from workspace_support import added


def test_a_novel_is_uploaded_cleaned_and_trained(visitor):
    visitor.open()
    visitor.add_corpus(INPUTS / "novel.txt")
    assert "本书由某某书屋整理" in visitor.texts("tl-banners")[0]
    visitor.press("Drop the lines that contain them")
    assert visitor.row("lines that contain ===")[1] == "2"
    assert "本书由" in visitor.texts("tl-halves", "//del")[0]

    visitor.set("Drop empty lines", True)
    visitor.read_again()
    assert visitor.row("empty lines")
    clean = (INPUTS / "clean.txt").read_text("utf-8").split("\n")[:-1]
    assert [text.strip() for text in visitor.texts("tl-preview", "/p")] == clean
    visitor.press("Train and compare")
    for chart in ("compression", "oov", "embeddings"):
        assert visitor.figure(chart)["data"]


def test_cleaning_keeps_a_rules_spaces_and_a_novels_refrain(visitor, write):
    refrain = "欲知后事如何，且听下回分解。"
    lines = [f"第{n}回，众人散去。\n{refrain}" for n in range(12)]
    lines += [f"宝玉听了，半日无言。{refrain}", "She had made bread.", "Buy an ad today."]
    visitor.open()
    visitor.add_corpus(write("novel.txt", "\n".join(lines)))
    assert "宝玉听了，半日无言。" in visitor.text("tl-banners")
    assert visitor.control("Drop it").value is False
    visitor.press("Drop the lines that contain them")
    assert "None is ticked" in visitor.text("tl-error")
    visitor.set("Drop lines that contain", " ad ")
    visitor.read_again()
    cells = visitor.texts("tl-rules", "//tbody//td")
    assert cells == ["lines that contain  ad ", "1", "Buy an ad today."]


def test_a_banner_that_stands_in_prose_late_in_a_large_corpus_starts_unticked(visitor):
    banner = "Click here to subscribe."
    chapters = (f"{banner}\nChapter {n}. {'It rained. ' * 100}\n" for n in range(5000))
    text = "".join(chapters) + f"She read it aloud: {banner}\n"
    added(visitor.workspace, text.encode())
    visitor.open()
    assert "×5,001" in visitor.text("tl-banners")
    assert "She read it aloud" in visitor.text("tl-banners")
    assert visitor.control("Drop it").value is False
    assert visitor.control("Drop the lines that contain them")


def test_a_refused_table_is_read_with_the_field_picker(visitor):
    visitor.open()
    visitor.add_corpus(INPUTS / "numbers.csv")
    assert "It has: date, price" in visitor.text("tl-error")
    assert is_open(visitor, "Reading options and cleaning")
    visitor.choose("Text fields", "price")
    visitor.read_again()
    assert "Text taken from: price" in visitor.texts("tl-caption")


def test_documents_of_every_sort_are_one_corpus_and_each_can_be_a_document(visitor):
    names = ["essay.docx", "book.epub", "two_pages.pdf", "page.html", "film.srt"]
    visitor.open()
    visitor.add_corpus(*(INPUTS / name for name in names), *(INPUTS / "saved_dataset").iterdir())
    assert CLEAN[0] in visitor.text("tl-preview")
    assert "only describes a saved dataset" in visitor.text("tl-warning")
    visitor.choose("A document is", "Each file")
    visitor.read_again()
    assert visitor.texts("tl-preview", "/p")[0] == "\n".join(CLEAN)


def test_the_note_on_tags_names_the_box_that_strips_them(visitor, write):
    records = (json.dumps({"text": f"<p>{line}</p>"}) for line in CLEAN)
    visitor.open()
    visitor.add_corpus(write("posts.jsonl", "\n".join(records)))
    assert "“Strip HTML tags”" in visitor.text("tl-warning")
    visitor.set("Strip HTML tags", True)
    visitor.read_again()
    assert visitor.texts("tl-preview", "/p")[0] == CLEAN[0]


def test_a_dataset_gives_its_train_split_until_another_is_chosen(visitor, write):
    visitor.open()
    visitor.add_corpus(write("train.txt", "今天天气很好。\n"), write("test.txt", "我爱北京。\n"))
    assert "The test split was left out" in visitor.all_text
    visitor.choose("Dataset split", "test")
    visitor.read_again()
    assert "The train split was left out" in visitor.all_text


def test_encoding_goes_back_to_automatic(visitor):
    visitor.open()
    visitor.add_corpus(INPUTS / "notepad_gbk.txt")
    right = visitor.text("tl-preview")
    for encoding, is_right in (("cp1251", False), ("Automatic", True)):
        visitor.choose("Encoding", encoding)
        visitor.read_again()
        assert (visitor.text("tl-preview") == right) == is_right
        assert visitor.control("Train and compare")


def test_an_unclear_encoding_opens_its_control(visitor, write):
    visitor.open()
    visitor.add_corpus(write("damaged.txt", b"\xff\n" + (INPUTS / "notepad_gbk.txt").read_bytes()))
    assert "encoding of damaged.txt is not clear" in visitor.text("tl-error")
    assert is_open(visitor, "Reading options and cleaning")
    visitor.choose("Encoding", "gb18030")
    visitor.read_again()
    assert visitor.control("Train and compare")


def test_bad_files_and_one_line(visitor, write):
    for path, message in (
        (write("empty.txt", ""), "holds no text"),
        (INPUTS / "picture.txt", "not a text file"),
    ):
        visitor.open()
        visitor.add_corpus(path)
        assert message in visitor.text("tl-error")
    visitor.set("Your text", "我爱北京天安门")
    visitor.press("Use this text")
    visitor.press("Train and compare")
    assert "The corpus is one document" in visitor.all_text
    visitor.set("Test sentence", "我爱北京")
    assert visitor.texts("tl-token", "/self::*[@data-row='2']") == ["我", "爱", "北京"]

    visitor.upload("Your own test file", SAMPLES / "chat.txt")
    assert "characters of chat.txt" in visitor.all_text
    assert visitor.figure("compression")["data"]

    visitor.open()
    assert visitor.texts("tl-title") == ["pasted.txt"]
    assert visitor.control("Corpus").options == ["pasted.txt"]


def is_open(visitor, title):
    (expander,) = [each for each in visitor.app.expander if each.label == title]
    return expander.proto.expanded


def test_a_chapter_ending_is_not_ticked_as_an_advertisement_is(visitor, write):
    chapter = "第{}回的正文。\n未知后事如何，且听下回分解。\n本书由某某小说网免费提供下载\n"
    visitor.open()
    visitor.add_corpus(write("novel.txt", "".join(map(chapter.format, range(12)))))
    ticks = [box.value for box in visitor.controls("Drop it")]
    texts = [text[:4] for text in visitor.texts("tl-banners")]
    assert dict(zip(texts, ticks, strict=True)) == {"未知后事": False, "本书由某": True}
