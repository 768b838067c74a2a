"""Every `>>>` example runs, in a new folder that holds `sample_corpora`.

An example can use the library's public names, `corpus` (the Chinese sample), and `words` and `bpe`,
two tokenizers that were trained on it.
"""

import doctest
import inspect
import shutil
from importlib import import_module

import pytest

import tokenizer_core
from support import ROOT, SAMPLE_CORPORA, SAMPLES, pretrained, trained

PUBLIC = {name: getattr(tokenizer_core, name) for name in tokenizer_core.__all__}
NEED_A_MODEL = {"resize", "adapt"}


def examples():
    for path in sorted(ROOT.glob("tokenizer_*/**/*.py")):
        if ">>> " in path.read_text("utf-8"):
            parts = path.relative_to(ROOT).with_suffix("").parts
            module = import_module(".".join(parts).removesuffix(".__init__"))
            for test in doctest.DocTestFinder().find(module):
                if test.examples:
                    is_full = test.name.rpartition(".")[2] in NEED_A_MODEL
                    yield pytest.param(test, id=test.name, marks=[pytest.mark.full] * is_full)


@pytest.mark.parametrize("test", list(examples()))
def test_an_example(test, tmp_path, monkeypatch):
    if test.name.rpartition(".")[2] in NEED_A_MODEL:
        pytest.importorskip("torch")
        pretrained("HuggingFaceTB/SmolLM2-135M")  # Skips where the Hub cannot be reached.
    shutil.copytree(SAMPLE_CORPORA, tmp_path / "sample_corpora")
    monkeypatch.chdir(tmp_path)
    given = {"words": trained("word"), "bpe": trained("bpe"), "corpus": PUBLIC["Corpus"](SAMPLES)}
    test.globs = {**test.globs, **PUBLIC, **given}
    runner = doctest.DebugRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    try:
        assert runner.run(test).attempted == len(test.examples)
    except doctest.DocTestFailure as failure:
        pytest.fail(f"{failure.example.source}gave {failure.got}and not {failure.example.want}")


@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isfunction(PUBLIC[name])])
def test_a_public_function_tells_its_arguments_and_result_and_has_an_example(name):
    told = inspect.getdoc(PUBLIC[name])
    for parameter in inspect.signature(PUBLIC[name]).parameters:
        assert f"\n    {parameter}: " in told
    assert "\nReturns:\n" in told
    assert "\n>>> " in told
