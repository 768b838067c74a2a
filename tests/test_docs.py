import re
import shlex
import shutil

import pytest

from support import ROOT, SAMPLE_CORPORA, pretrained

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def needs_a_model(page):
    return "toklab resize" in "".join(blocks(page, "sh"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.full] if needs_a_model(page) else [])
        for page in PAGES
        if "```sh\ntoklab" in page.read_text("utf-8") or blocks(page, "python")
    ],
)
def test_the_examples_run(page, toklab, tmp_path, monkeypatch):
    if needs_a_model(page):
        pytest.importorskip("peft")
        pretrained("HuggingFaceTB/SmolLM2-135M")  # Skips where the Hub cannot be reached.
    shutil.copytree(SAMPLE_CORPORA, tmp_path / "sample_corpora")
    monkeypatch.chdir(tmp_path)
    for language, code in blocks(page, "(sh|python|toml)"):
        if language == "python":
            exec(code, {})
        elif language == "toml":  # Its first line is a comment with the file's name.
            (tmp_path / code.split()[1]).write_text(code, "utf-8")
        else:
            for line in re.findall("^toklab (.*)", code, re.MULTILINE):
                assert toklab(*shlex.split(line, comments=True))


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
