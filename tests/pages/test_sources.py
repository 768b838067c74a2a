import tomllib

from support import SAMPLES, folder_bytes
from tokenizer_app.workspace import corpora, runs
from tokenizer_core import load

RECIPE = """\
vocab_size = 2000
[[source]]
path = "news.txt"
share = 80
[[source]]
path = "chat.txt"
share = 20
"""


def test_a_single_file_shows_no_sources(visitor):
    visitor.open()
    visitor.add_corpus(SAMPLES / "news.txt")
    assert "Sources" not in visitor.all_text
    visitor.press("Train and compare")
    assert "by source" not in visitor.all_text.lower()


def test_a_recipe_goes_in_and_comes_out_to_repeat_the_run(visitor, write, toklab, tmp_path):
    files = [write(name, (SAMPLES / name).read_bytes()) for name in ("news.txt", "chat.txt")]
    visitor.open()
    visitor.add_corpus(write("mine.toml", RECIPE), *files)
    assert "Sources" in visitor.all_text
    visitor.go_to("train")
    visitor.set("Terms", "自注意力\nRAG")
    visitor.press("Train")
    visitor.go_to("compare")
    assert "news" in str(visitor.figure("sources"))

    (corpus,) = corpora.list_all(visitor.workspace)
    (run,) = [each for each in runs.list_for(visitor.workspace, corpus.id) if each.kind == "bpe"]
    visitor.open("export", tokenizer=run.id)
    visitor.press("Train it on all of the corpus")
    visitor.download_zip().extractall(tmp_path / "from-app")
    assert "recipe.toml" not in folder_bytes(tmp_path / "from-app")
    recipe = write("recipe.toml", visitor.download("Download the recipe"))
    content = tomllib.loads(recipe.read_text("utf-8"))
    assert [source["share"] for source in content["source"]] == [80, 20]
    toklab("train", "--recipe", recipe, "--out", tmp_path / "again")
    from_app = load(tmp_path / "from-app")
    assert load(tmp_path / "again").get_vocab() == from_app.get_vocab()
    assert from_app.encode("自注意力").tokens == ["自注意力"]
