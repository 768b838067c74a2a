"""Every control of every page keeps its value for as long as web/choices.py says."""

import json
import shutil
import sys
from collections import Counter
from types import SimpleNamespace

import pytest
from streamlit.runtime.pages_manager import PagesManager
from streamlit.testing.v1 import AppTest
from streamlit.testing.v1.element_tree import Widget

from support import ROOT, SAMPLE_CORPORA, manual_lines
from tokenizer_app.view import translation
from tokenizer_app.web import server
from tokenizer_app.workspace import corpora, home, runs, scheduler
from tokenizer_app.workspace.export_jobs import ExportJob
from tokenizer_app.workspace.home import Workspace
from tokenizer_app.workspace.training_jobs import TrainJob
from tokenizer_core import TrainOptions, train
from tokenizer_core.base.progress import silent
from tokenizer_core.corpus.file_splits import ReadOptions
from tokenizer_core.evaluation.cost import Model
from workspace_support import added

pytestmark = pytest.mark.slow

BASE = "0123456789abcdef"
LANGUAGE = "Language / 语言"
BUTTONS = {"Or try a sample", "Examples"}
"""These pills act when they are clicked, and hold no value."""
NOT_SAVED = {
    # The Train page's options.
    "Character coverage (%)",
    "Minimum frequency",
    "Longest token (characters)",
    "Most digits in a token",
    "Engine for BPE and Unigram",
    "Special tokens",
    "Terms",
    "Symbols that are never split",
    "Byte fallback",
    "Normalise to NFKC",
    "Lower case",
    "jieba user dictionary",
    "jieba guesses new words (HMM)",
    "What model is it for?",
    "Chat template",
    "Spare special tokens",
    "The template, in Jinja",
}
NOT_SAVED_ELSEWHERE = {
    "Allow over 1% of the text to be lost",
    "ids",
    "Language field",
    "Line",
    "Merges applied",
    "pagination",
}


class Quiet:
    """A job's progress that shows nothing and hides no error."""

    __call__ = staticmethod(silent)

    def fail(self, step, error):
        raise error


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A corpus in three languages with three runs, one with a banner, and an imported tokenizer."""
    space = Workspace(tmp_path_factory.mktemp("original") / "local")
    records = [
        json.dumps(
            {"text": f"第{n}回，众人散去，{n * n}人未归。\n请访问我们的网站阅读最新章节", "id": n}
        )
        for n in range(30)
    ]
    novel = added(space, "\n".join(records).encode(), "novel.jsonl")
    files = [
        corpora.store_upload(space, name, (SAMPLE_CORPORA / "languages" / name).read_bytes())
        for name in ("en.txt", "ja.txt", "zh.txt")
    ]
    corpus = corpora.add(space, files, ReadOptions(by_language=True))
    corpora.read_documents(space, corpus.id, "read", silent)
    for kinds, options in [
        (("bpe",), TrainOptions(vocab_size=1200, chat_template="chatml")),
        (("unigram",), TrainOptions(vocab_size=1200)),
        (("char",), TrainOptions(vocab_size=1200, fallback=False)),
    ]:
        TrainJob(corpus=corpus.id, steps=kinds, options=options).run(space, Quiet())
    base = train(manual_lines()[:300], "byte-bpe", TrainOptions(vocab_size=500))
    runs.add(space, BASE, runs.PRETRAINED, base, None, 0)
    ids = {run.kind: run.id for run in runs.list_for(space, corpus.id)}
    return SimpleNamespace(root=space.root, corpus=corpus.id, novel=novel.id, runs=ids)


@pytest.fixture
def lab(original, tmp_path, monkeypatch):
    """A copy of that workspace. Its jobs run at once in this process, so no test has to wait."""
    space = Workspace.local()
    shutil.copytree(original.root, space.root)
    # AppTest runs no st.App, so this script calls its function, beside the same pages.
    shutil.copytree(ROOT / "pages", tmp_path / "pages")
    (tmp_path / "main.py").write_text("import app\napp.main()\n")
    lab = SimpleNamespace(**vars(original), space=space, script=str(tmp_path / "main.py"), jobs=[])

    def start(workspace, job):
        if not isinstance(job, ExportJob):  # It is slow, and no control waits for its result.
            job.run(workspace, Quiet())
            lab.jobs.append(job)

    monkeypatch.setattr(scheduler, "start", start)
    monkeypatch.setattr(server, "is_shared", lambda *_: False)
    monkeypatch.setattr(PagesManager, "is_pages_directory_enabled", False)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    # Drawing a page makes every later message name controls, so that is undone afterwards.
    monkeypatch.setattr(translation, "_source", None)
    return lab


class Tab:
    """A browser tab. A new one on the same workspace is what a reload or a restart gives."""

    def __init__(self, lab, page, **address):
        self.lab = lab
        self.app = AppTest.from_file(lab.script, default_timeout=300)
        self.app.query_params.update(address)
        self.app.run()  # AppTest knows the pages only after a run.
        self.go_to(page)

    def run(self):
        """Run the page, and again after each job, as its progress poll would."""
        jobs = None
        while jobs != len(self.lab.jobs):
            jobs = len(self.lab.jobs)
            self.app.run()
            assert not self.app.exception
            assert not [each.value for each in self.app.html if 'tl-error"' in each.value]
        return self

    def go_to(self, page):
        self.app.switch_page(f"pages/{page}.py")
        return self.run()

    def controls(self):
        """The widgets that hold a value, by their label and its count so far."""
        found = {}
        seen = Counter()
        for widget in self.app.main:
            if not isinstance(widget, Widget) or widget.proto.form_id:
                continue
            if widget.type not in ("button", "download_button", "file_uploader"):
                label = getattr(widget.proto, "label", widget.type)
                found[label, seen[label]] = widget
                seen[label] += 1
        return found

    def values(self):
        return {name: widget.value for name, widget in self.controls().items()}

    def __getitem__(self, label):
        return self.controls()[label, 0]

    def set(self, label, value):
        self[label].set_value(value)
        return self.run()

    def click(self, label):
        next(button for button in self.app.button if button.label == label).click()
        return self.run()

    def edit_language(self, row, **cells):
        edits = {"edited_rows": {row: cells}, "added_rows": [], "deleted_rows": []}
        self.app.session_state[self.app.data_editor[0].key] = edits
        return self.run()

    def languages(self):
        table = self.app.data_editor[0].value
        return dict(zip(table["name"], table["weight"], strict=True))


def another_value(widget):
    value = widget.value
    if widget.type in ("checkbox", "toggle"):
        return not value
    if widget.type in ("text_input", "text_area"):
        return f"{value} 1"
    if widget.type == "pagination":
        return value + 1
    if widget.type == "number_input":
        return type(widget.step if widget.proto.data_type else 0)(value + 1 if value else 99)
    if widget.type == "slider":
        return (2, 9) if isinstance(value, tuple) else value - 1
    options = list(widget.format_func.__self__)
    if isinstance(value, list):
        return value[1:] if len(value) > 1 else [next(o for o in options if o not in value)]
    return next(option for option in reversed(options) if option != value)


def change_all(tab, leave):
    """Give each control a new value, one after another. Return the labels of those changed."""
    done = set()
    skipped = {"Corpus", LANGUAGE, *BUTTONS, *leave}
    while todo := [name for name in tab.controls() if name not in done and name[0] not in skipped]:
        name = todo[0]
        value = another_value(tab.controls()[name])
        tab.controls()[name].set_value(value)
        assert tab.run().values()[name] == value, name
        done.add(name)
    return {label for label, _ in done}


def scene(page, shows, prepare=lambda tab: None, leave=()):
    """`shows` is a control that must be reached. Changing one in `leave` would hide others."""
    return pytest.param(page, shows, prepare, leave, id=f"{page}: {shows}")


def on_novel(tab):
    tab.set("Corpus", tab.lab.novel)


def on_view(name):
    return lambda tab: tab.set("View", name)


def with_curves(tab):
    tab.set("Kinds", ["bpe"]).click("Draw the curves")


def with_pruning(tab):
    tab.set("Change", "prune").set("Tokens to keep", 400).click("Prune")


EXTENSION_FORM = ["Tokens to add", "Scripts", "Append the pieces of", "Most digits in a token"]
SCENES = [
    scene("corpus", "Drop it", on_novel),
    scene("train", "The template, in Jinja"),
    scene("compare", "Precision"),
    scene("size", "Word-guided BPE and Unigram"),
    scene("size", "Size", with_curves, ["Kinds", "Word-guided BPE and Unigram"]),
    scene("inspect_tokenizer", "Maximum length", leave=["View"]),
    scene("inspect_tokenizer", "Search", on_view("vocabulary"), ["View"]),
    scene(
        "inspect_tokenizer",
        "pagination",
        on_view("vocabulary"),
        [
            "View",
            "Tokenizer",
            "Search",
            "Script",
            "Length",
            "Seen at least",
            "At most",
            "Only those that are",
        ],
    ),
    scene("inspect_tokenizer", "Merges applied", on_view("derivation"), ["View", "Tokenizer"]),
    scene("extend", "Scripts", leave=["Base", "Change"]),
    scene(
        "extend",
        "Hidden size",
        lambda tab: tab.set("Tokens to add", 50).click("Extend"),
        ["Base", "Change", *EXTENSION_FORM],
    ),
    scene("extend", "Hidden size", with_pruning, ["Base", "Change", "Tokens to keep"]),
    scene("languages", "On the corpus's held-out text"),
    scene("languages", "Language field", on_novel, ["Tokenizers", "Tokenizer", "Sort by"]),
    scene("export", "User again", leave=["Tokenizer", "Where is it going?"]),
    scene(
        "export",
        "Allow over 1% of the text to be lost",
        lambda tab: tab.set("Tokenizer", tab.lab.runs["char"]),
        ["Tokenizer"],
    ),
]


@pytest.mark.full
@pytest.mark.parametrize(("page", "shows", "prepare", "leave"), SCENES)
def test_every_control_lasts_as_long_as_the_rule_says(lab, page, shows, prepare, leave):
    tab = Tab(lab, page)
    prepare(tab)
    changed = change_all(tab, leave)
    assert shows in changed
    chosen = tab.values()

    tab.go_to("train" if page == "corpus" else "corpus").go_to(page)
    assert tab.values() == chosen
    tab.set(LANGUAGE, "zh")
    assert ("语料", 0) in tab.values()
    in_chinese = [value for (label, _), value in tab.values().items() if label != LANGUAGE]
    assert in_chinese == [value for (label, _), value in chosen.items() if label != LANGUAGE]

    reloaded = Tab(lab, page).values()
    forgotten = {
        name[0] for name in chosen if name not in reloaded or reloaded[name] != chosen[name]
    }
    assert forgotten == changed & (NOT_SAVED if page == "train" else NOT_SAVED_ELSEWHERE)


def test_language_weights_last_and_reach_training(lab):
    tab = Tab(lab, "languages").edit_language(1, weight=3)
    weights = {"en": 1, "ja": 3, "zh": 1}
    assert tab.go_to("train").go_to("languages").languages() == weights
    tab = Tab(lab, "languages")
    assert tab.languages() == weights
    tab.set("Temperature", 1.0).set("Vocabulary size", 1200).click("Train")
    (job,) = [job for job in lab.jobs if isinstance(job, TrainJob)]
    assert job.options.language_weights == (("ja", 3.0),)


def test_a_weight_follows_its_language_to_a_new_name(lab):
    tab = Tab(lab, "languages").edit_language(1, weight=3, name="Japanese")
    assert Tab(lab, "languages").languages() == {"en": 1, "ja": 3, "zh": 1}
    tab.go_to("train").go_to("languages").click("Apply the new names")
    assert tab.languages() == {"en": 1, "Japanese": 3, "zh": 1}


def test_a_dictionary_lasts_for_the_tab_and_is_never_saved(lab):
    tab = Tab(lab, "train").set("jieba user dictionary", "绝绝子").set("Kinds", ["word"])
    uploader = next(each for each in tab.app.file_uploader if "dictionary" in each.label)
    uploader.set_value(("words.txt", "江大桥\n".encode(), "text/plain"))
    tab.run().go_to("corpus").go_to("train").click("Train")
    assert set(lab.jobs[-1].options.dictionary) == {"江大桥", "绝绝子"}
    assert home.preferences_of(lab.space).choices.keys() == {"train-kinds", "tokenizer", "hidden"}


def test_an_optional_number_can_be_emptied_again(lab):
    """The browser lets a number be cleared only if its widget has no default."""
    tab = Tab(lab, "inspect_tokenizer").set("Maximum length", 7)
    tab.go_to("corpus").go_to("inspect_tokenizer")
    assert tab["Maximum length"].value == 7
    assert not tab["Maximum length"].proto.HasField("default")
    tab.set("Maximum length", None)
    assert Tab(lab, "inspect_tokenizer")["Maximum length"].value is None


def test_each_corpus_has_its_own_choices_and_takes_them_with_it(lab):
    tab = Tab(lab, "compare").set("Test sentence", "一句私密的话").set("Show ids", True)
    assert tab.set("Corpus", lab.novel)["Test sentence"].value != "一句私密的话"
    assert tab.set("Corpus", lab.corpus)["Test sentence"].value == "一句私密的话"
    tab.go_to("corpus").click("Delete corpus")
    assert home.preferences_of(lab.space).choices == {"with-ids": True}


def test_a_tab_that_another_visitor_signs_in_on_shows_nothing_of_the_first(
    lab, tmp_path, monkeypatch
):
    shutil.copytree(lab.space.root, tmp_path / "second" / "local")
    tab = Tab(lab, "train").set("jieba user dictionary", "绝绝子")
    monkeypatch.setenv("TOKLAB_HOME", str(tmp_path / "second"))
    assert not tab.run()["jieba user dictionary"].value


def test_an_old_backup_that_is_restored_under_a_running_app_is_not_called_damaged(lab):
    tab = Tab(lab, "corpus")
    shutil.unpack_archive(ROOT / "tests" / "workspace" / "3aed91f.zip", lab.space.root.parent)
    assert runs.damaged(lab.space)
    assert not [each for each in tab.run().app.html if "is damaged" in each.value]
    assert not runs.damaged(lab.space)


def test_the_choices_that_releases_saved_are_read(lab):
    table = corpora.store_upload(lab.space, "mine.csv", b"en,zh\nGood.,hao\nBook.,shu\n")
    home.change_preferences(
        lab.space,
        corpus=lab.corpus,
        model=Model(hidden_size=320),
        training_characters=5_000_000,
        parallel=(table,),
        choices={
            f"train-size-{lab.corpus}": 1234,
            f"languages-size-{lab.corpus}": 2345,
            f"sentence-{lab.corpus}": "江水向东流",
            f"keep-{BASE}": 320,
            "change": "prune",
            "hidden": [lab.runs["bpe"], lab.runs["char"]],
            "sweep-kinds": ["bpe", "unigram"],
            "sweep-guided": False,
            "temperature": 3.0,
            "tokenizer": lab.runs["unigram"],
            "files": "megatron",
        },
    )
    expected = {
        "size": {
            "Hidden size": 320,
            "Training text (million characters)": 5,
            "Kinds": ["bpe", "unigram"],
            "Word-guided BPE and Unigram": False,
        },
        "train": {"Vocabulary size": 1234},
        "compare": {"Test sentence": "江水向东流", "Tokenizers": [lab.runs["unigram"], BASE]},
        "extend": {"Change": "prune", "Tokens to keep": 320},
        "languages": {"Temperature": 3, "Vocabulary size": 2345, "Languages to show": ["en", "zh"]},
        "export": {"Tokenizer": lab.runs["unigram"], "Read by": "megatron"},
    }
    tab = Tab(lab, "corpus")
    for page, values in expected.items():
        tab.go_to(page)
        assert {label: tab[label].value for label in values} == values


def test_a_link_chooses_for_its_own_tab_only(lab):
    first = Tab(lab, "inspect_tokenizer").set("Corpus", lab.novel)
    linked = Tab(lab, "inspect_tokenizer", tokenizer=lab.runs["unigram"], view="files")
    assert [linked[label].value for label in ("Corpus", "Tokenizer", "View")] == [
        lab.corpus,
        lab.runs["unigram"],
        "files",
    ]
    assert home.preferences_of(lab.space).choices == {}
    linked.set("View", "derivation").set(LANGUAGE, "zh")
    assert linked.app.query_params == {
        "tokenizer": lab.runs["unigram"],
        "view": "derivation",
        "lang": "zh",
    }
    assert [first.run()[label].value for label in ("Corpus", "View")] == [lab.novel, "input"]
