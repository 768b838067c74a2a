"""A stored corpus keeps its text, and its files give today's when they are added again."""

import json

import pytest

from support import INPUTS
from tokenizer_app.workspace import corpora
from tokenizer_app.workspace.home import Workspace
from workspace_support import added


@pytest.mark.parametrize(("name", "is_new"), [("book.epub", True), ("clean.txt", False)])
def test_a_file_that_version_0_1_read(name, is_new, tmp_path):
    workspace = Workspace(tmp_path)
    data = (INPUTS / name).read_bytes()
    first = added(workspace, data, name)
    assert added(workspace, data, name) == first
    folder = workspace.folder("corpora", first.id) / "read"
    reading = json.loads((folder / "reading.json").read_bytes())
    del reading["revision"]
    (folder / "reading.json").write_text(json.dumps(reading))
    (folder / "train.jsonl").write_text('[0, "as it was read"]\n')

    again = added(workspace, data, name)
    assert (again.id != first.id, added(workspace, data, name)) == (is_new, again)
    assert list(corpora.training_text(workspace, first.id)) == ["as it was read"]
