"""A dataset's test split stays out of training."""

import io
import json
import tarfile

import fsspec
import pytest

from reading_support import zipped
from support import trained
from tokenizer_app.workspace import corpora, runs
from tokenizer_app.workspace.export_jobs import ShardJob
from tokenizer_app.workspace.home import Workspace
from tokenizer_core import Corpus, InputError
from tokenizer_core.base.progress import silent
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.file_splits import ReadOptions

LAYOUTS = [
    "{}/data-00000-of-00001.arrow",
    "data/{}-00000-of-00002-0a1b2c.parquet",
    "default/{}/0000.parquet",
    "en/c4-{}.00000-of-01024.json.gz",
    "{}.jsonl",
    "reviews_{}.csv",
    "ptb.{}.txt",
    "imdb/{}/pos/1.txt",
]


def record(split):
    """Formats are told from the content, so this serves under every name."""
    return json.dumps({"text": f"This is {split}."}) + "\n"


def files(layout, splits=("test", "train", "validation")):
    return {layout.format(split): record(split) for split in splits}


def tarred(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, text in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def read(paths, **options):
    return [text.removeprefix("This is ").strip(".") for text in Corpus(paths, **options)]


@pytest.fixture(params=["folder", "zip", "tar", "url"])
def stored(request, write, tmp_path):
    def store(members):
        if request.param == "url":
            for name, text in members.items():
                fsspec.filesystem("memory").pipe(f"/{tmp_path.name}/{name}", text.encode())
            return f"memory://{tmp_path.name}"
        if request.param != "folder":
            return write("packed", {"zip": zipped, "tar": tarred}[request.param](members))
        for name, text in members.items():
            write(f"set/{name}", text)
        return tmp_path / "set"

    return store


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_train_is_read_unless_another_is_named(layout, stored):
    path = stored(files(layout))
    corpus = Corpus(path, format="jsonl")
    assert list(corpus) == ["This is train."]
    assert ["left out, and only train" in note for note in corpus.notes] == [True, True]
    assert read(path, format="jsonl", split="test") == ["test"]
    assert read(path, format="jsonl", split="all") == ["test", "train", "validation"]
    with pytest.raises(InputError, match=r"no split named 'dev'.*test, train, validation, all"):
        read(path, split="dev")


def test_a_dataset_with_no_train_split_is_read_whole(stored):
    members = files("a/{}.jsonl", ["test", "validation"]) | files("b/{}.jsonl", ["train", "dev"])
    assert sorted(read(stored(members))) == ["test", "train", "validation"]


@pytest.mark.parametrize("layout", ["{}.py", "{}/a.py", "{}/config.json", "la{}.jsonl"])
def test_names_that_may_mean_something_else_are_all_read(layout, stored):
    assert read(stored(files(layout)), format="jsonl") == ["test", "train", "validation"]


def test_an_empty_train_split_is_named_as_the_cause(write, tmp_path):
    write("set/train.jsonl", "")
    write("set/test.jsonl", record("test"))
    with pytest.raises(InputError, match=r"train\.jsonl"):
        read(tmp_path / "set")


def test_what_is_named_is_read(write, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_SPLIT_BYTES", 10)
    for layout in (LAYOUTS[0], "flat/{}.jsonl"):
        for name, text in files(layout).items():
            write(name, text)
    assert read([tmp_path / "train", tmp_path / "test"]) == ["train", "test"]
    assert read(tmp_path / "flat" / f"{n}.jsonl" for n in ("train", "test")) == ["train", "test"]
    assert read(tmp_path / "flat") == ["train"]


def test_commands_say_what_they_left_out(toklab, write, tmp_path):
    for name, text in files("set/{}.jsonl").items():
        write(name, text)
    command = ("train", tmp_path / "set", "--kind=char", "--out", tmp_path / "tok", "--json")
    assert toklab(*command)["characters"] == len("This is train.")
    assert "test.jsonl: The test split was left out" in toklab.notes
    assert toklab(*command, "--split", "test")["characters"] == len("This is test.")


def test_uploads_give_their_train_split(tmp_path):
    workspace = Workspace(tmp_path)
    members = files("{}.jsonl").items()
    uploads = [corpora.store_upload(workspace, name, text.encode()) for name, text in members]

    def texts(corpus):
        corpora.read_documents(workspace, corpus.id, "read", silent)
        return sorted(corpora.AllDocuments(workspace, corpus.id))

    first = corpora.add(workspace, uploads)
    assert texts(first) == ["This is train."]
    assert corpora.add(workspace, uploads) == first
    runs.add(workspace, "0" * 16, runs.PRETRAINED, trained("byte"), None, 0)
    job = ShardJob(corpus=first.id, run_id="0" * 16, format="bin", holdout=0)
    job.run(workspace, silent)
    assert job.result(workspace).tokens == len("This is train.") + 1

    every = corpora.add(workspace, uploads, ReadOptions(split="all"))
    assert len(texts(every)) == 3
