from support import SAMPLE_CORPORA

PARALLEL_TEXT = "A table with a column a language, or a line-aligned file for each"
TABLE = "en,zh\nIt is raining today.,今天下雨了。\nI like books.,我喜欢书。\n"


def test_the_corpus_languages_are_measured_on_a_text_that_survives_a_reload(visitor, write):
    folder = SAMPLE_CORPORA / "languages"
    visitor.open()
    visitor.add_corpus(*(folder / f"{code}.txt" for code in ("en", "zh", "th")))
    visitor.go_to("languages")
    visitor.press("Read this corpus by language")
    assert [len(bars["x"]) for bars in visitor.figure("shares")["data"]] == [3, 3]
    visitor.press("Train")
    assert len(visitor.figure("heat-map")["layout"]["yaxis"]["ticktext"]) == 3
    names = visitor.control("Tokenizers").options
    assert [name.split()[-1] for name in names] == ["T=1", "T=3", "T=5"]
    measured = set(visitor.workspace.root.glob("runs/*/languages/*"))
    for reference in visitor.control("Reference").options:
        visitor.choose("Reference", reference)
        assert "1.00 times" not in visitor.text("tl-reasons")
    assert set(visitor.workspace.root.glob("runs/*/languages/*")) == measured

    visitor.upload(PARALLEL_TEXT, write("notes.txt", "One language only.\nNo table.\n"))
    assert "notes.txt: " in visitor.text("tl-error")
    visitor.upload(PARALLEL_TEXT, write("mine.csv", TABLE))
    assert "Measured on 2 lines of mine.csv" in visitor.text("tl-reasons")
    visitor.reload()
    assert "Measured on 2 lines of mine.csv" in visitor.text("tl-reasons")
    assert "the parallel text lacks them: th." in visitor.text("tl-warning")
    assert visitor.control("Train for parity").disabled


def test_a_second_parallel_table_replaces_the_first(trained_visitor, write):
    visitor = trained_visitor
    first = write("first.csv", TABLE)
    second = write(
        "second.csv", "en,ja\nThe door is open.,ドアが開いている。\nGo home.,家に帰る。\n"
    )
    visitor.open("languages")
    assert visitor.texts("tl-fairness")
    for table in (first, second):
        visitor.upload(PARALLEL_TEXT, table)
        assert f"2 lines of {table.name}." in visitor.text("tl-reasons")
    visitor.upload(PARALLEL_TEXT, first, second)
    assert "is a whole parallel text" in visitor.text("tl-error")
