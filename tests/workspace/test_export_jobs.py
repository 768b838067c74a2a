"""The app's token files: end tokens and lost text."""

import zipfile

import numpy as np
import pytest

from support import SAMPLES, trained
from tokenizer_app.workspace import corpora, runs
from tokenizer_app.workspace.export_jobs import ZIP_FILE, ShardJob
from tokenizer_app.workspace.home import Workspace
from tokenizer_core import InputError
from tokenizer_core.base.progress import silent


def job_for(workspace, tokenizer, text, run_id, **options):
    corpus = corpora.add(workspace, [corpora.store_upload(workspace, "a.txt", text.encode())])
    runs.add(workspace, run_id, runs.PRETRAINED, tokenizer, None, 0)
    return ShardJob(corpus=corpus.id, run_id=run_id, format="bin", holdout=0, **options)


def test_an_uploaded_book_is_whole_and_ends_once(tmp_path):
    workspace = Workspace(tmp_path)
    text = (SAMPLES / "fiction.txt").read_text("utf-8")
    job = job_for(workspace, trained("bpe"), text, "0" * 16)
    job.run(workspace, silent)
    with zipfile.ZipFile(job.folder(workspace) / ZIP_FILE) as archive:
        assert archive.namelist() == ["meta.json", "train.bin", "README.md"]
        ids = np.frombuffer(archive.read("train.bin"), "<u2").tolist()
    assert trained("bpe").decode(ids) == f"{text}</s>"


def test_a_refusal_leaves_the_earlier_files_and_a_success_replaces_them(tmp_path):
    workspace = Workspace(tmp_path)
    first = job_for(workspace, trained("bpe"), "今天龘靐", "0" * 16)
    first.run(workspace, silent)
    lossy = (workspace, trained("char", fallback=False), "今天龘靐", "1" * 16)
    with pytest.raises(InputError, match=r"loses 50\.00%"):
        job_for(*lossy).run(workspace, silent)
    assert first.result(workspace).lost_rate == 0
    allowed = job_for(*lossy, allow_loss=True)
    allowed.run(workspace, silent)
    assert (first.result(workspace), allowed.result(workspace).lost_rate) == (None, 0.5)
