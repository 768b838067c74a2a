"""Any bytes give documents or a message, and past a limit the message comes in little memory."""

import gzip
import subprocess
import sys
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import INPUTS, ROOT
from tokenizer_app.workspace import corpora
from tokenizer_app.workspace.home import Workspace
from tokenizer_core import Corpus, InputError
from tokenizer_core.base.progress import silent
from tokenizer_core.corpus import limits

SEEDS = [path.read_bytes() for path in sorted(INPUTS.iterdir()) if path.is_file()]
SYNTAX = [
    *'{}[]",:;\t\n\r|\\ 1a好',
    "text",
    '"text":',
    "null",
    "\\ud83d",
    "\ufeff",
    "\0",
    "一句话，很长。",
]


@st.composite
def damaged(draw):
    data = draw(st.sampled_from(SEEDS))
    start = draw(st.integers(0, len(data)))
    return data[:start] + draw(st.binary(max_size=4)) + data[start + draw(st.integers(0, 60)) :]


@pytest.mark.slow
@pytest.mark.parametrize(
    "strategy",
    [
        st.binary(),
        damaged(),
        st.lists(st.sampled_from(SYNTAX), max_size=40).map(lambda parts: "".join(parts).encode()),
    ],
    ids=["random", "damaged", "syntax"],
)
def test_any_bytes_give_documents_or_a_clear_error(strategy, write):
    @settings(max_examples=700)
    @given(strategy, st.sampled_from(["a.txt", "a.csv"]))
    def check(data, name):
        with suppress(InputError):
            read = list(Corpus(write(name, data)))
            assert "".join(read).encode().strip()

    check()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        (b'{"text": "ok"}\n{"text": "', b"a", "line 2: a record is over the limit of 64 MB"),
        (b'[{"text": "', b"a", "over the limit of 64 MB"),
        (
            b"id,text\n" + b"1,a line of text here\n" * 9000 + b'2,"',
            b"a",
            "over the limit of 64 MB",
        ),
        (b'[{"text": ', b"[", "nested more than 100"),
    ],
    ids=["jsonl", "json", "csv", "depth"],
)
def test_past_a_limit_under_a_memory_cap(write, start, filler, message):
    path = write("big.gz", gzip.compress(start) + gzip.compress(filler * 2**24) * 256)  # 4 GB.
    script = (
        "import resource, sys\nresource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))\n"
        "from tokenizer_app.cli.main import main\nsys.exit(main(sys.argv[1:]))"
    )
    child = subprocess.run(
        [sys.executable, "-c", script, "read", path], cwd=ROOT, capture_output=True, text=True
    )
    assert child.returncode == 2
    assert message in child.stderr


def test_depth_within_what_python_parses(write):
    with pytest.raises(InputError, match="nested more than 100"):
        list(Corpus(write("a.jsonl", ('{"a":' * 150 + '"x"' + "}" * 150 + "\n") * 2)))


def test_too_many_members_and_too_many_layers(tmp_path, write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_MEMBERS", 3)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for number in range(4):
            archive.writestr(f"{number}.txt", "好")
    with pytest.raises(InputError, match="more than 3 members"):
        list(Corpus(tmp_path / "a.zip"))
    data = "好".encode()
    for _ in range(10):
        data = gzip.compress(data)
    with pytest.raises(InputError, match="too many archives"):
        list(Corpus(write("b.gz", data)))


@pytest.mark.slow
def test_an_upload_that_unpacks_too_far_is_refused_before_it_is_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", b"word " * 60_000_000)
    space = Workspace.local()
    corpus = corpora.add(
        space, [corpora.store_upload(space, "a.zip", (tmp_path / "a.zip").read_bytes())]
    )
    with pytest.raises(InputError, match="unpacks to more than 256 MB"):
        corpora.read_documents(space, corpus.id, "read", silent)
