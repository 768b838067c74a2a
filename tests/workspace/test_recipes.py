import io
import zipfile

import pytest

from tokenizer_app.workspace import corpora, recipes
from tokenizer_app.workspace.home import Workspace
from tokenizer_core import InputError


def uploaded(workspace, **files):
    stored = [
        corpora.store_upload(workspace, name.replace("_", "."), content)
        for name, content in files.items()
    ]
    return recipes.add_uploads(workspace, stored)


def zipped(**files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(f"{name}.txt", text)
    return content.getvalue()


def test_a_recipe_finds_its_files_among_the_uploads():
    workspace = Workspace.local()
    recipe = b"""
        terms = "../terms.txt"
        [[source]]
        path = "data/zh"
        share = 80
        drop_containing = "ad"
        [[source]]
        name = "English"
        path = "/elsewhere/en.txt"
        share = 20
    """
    corpus = uploaded(
        workspace,
        recipe_toml=recipe,
        zh_zip=zipped(a="北京\nad\n"),
        en_txt=b"an ad\n",
        terms_txt=b"RAG\n",
    )
    text = corpora.source_of(workspace, corpus)
    assert (text.source_names, list(text)) == (["zh", "English"], ["北京\n", "an ad\n"])
    kept = recipes.parse_stored(corpora.recipe_path(workspace, corpus.id).read_bytes())
    assert (kept.terms, dict(kept.shares)) == (("RAG",), {"zh": 80, "English": 20})


@pytest.mark.parametrize(
    "line",
    [
        *(f"{key} = 'PATH'" for key in ("terms", "dictionary", "parity", "chat_template", "like")),
        "[[candidate]]\nterms = 'PATH'",
        "[[source]]\npath = 'PATH'",
        "[[source]]\npath = ['en.txt', 'PATH']",
    ],
)
@pytest.mark.parametrize("form", ["{}", "file://{}", "../../../../../../../..{}"])
def test_an_uploaded_recipe_cannot_name_a_file_of_the_server(write, line, form):
    secret = write("secret.txt", "the server's own text")
    workspace = Workspace.local()
    recipe = line.replace("PATH", form.format(secret.as_posix()))
    with pytest.raises(InputError, match=r"not among your uploads|import it"):
        uploaded(workspace, recipe_toml=recipe.encode(), en_txt=b"text\n")
    assert corpora.list_all(workspace) == []


def test_two_files_of_one_name_are_not_taken_for_one():
    recipe = (
        b"[[source]]\nname='zh'\npath='zh/train.txt'\n[[source]]\nname='en'\npath='en/train.txt'"
    )
    with pytest.raises(InputError, match="two files called train"):
        uploaded(Workspace.local(), recipe_toml=recipe, train_txt=b"text\n")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("recipes.toml", "[cake]\nflour = 1", False),
        ("Cargo.toml", "[package]\nkind = 'lib'", False),
        ("recipe (1).toml", "vocab_sise = 1", True),
        ("mine.toml", "\ufeffkind = 'bpe'", True),
    ],
)
def test_which_toml_files_are_recipes(write, name, content, expected):
    assert recipes.is_recipe(name, write(name, content.encode())) == expected
