"""Against `dask scheduler` and `dask worker` processes on loopback."""

import copy
import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from distributed import Client

from support import INPUTS, ROOT, SAMPLES, folder_bytes, json_of, spliced, trained, wait
from tokenizer_core import Corpus, InputError, TrainOptions, compare, evaluate, train
from tokenizer_core.base import cluster
from tokenizer_core.corpus import limits, passes
from tokenizer_core.formats.folder import save
from tokenizer_core.training import memory

pytestmark = pytest.mark.slow

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Dask:
    def __init__(self, folder):
        self.folder = folder
        self.workers = []
        file = folder / "scheduler.json"
        self.scheduler = self.run("scheduler", "--port", "0", "--scheduler-file", file)
        wait(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def run(self, *arguments, path=ROOT):
        with (self.folder / "dask.log").open("ab") as log:
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            environment = {**os.environ, "PYTHONPATH": str(path)}
            return subprocess.Popen(command, cwd=self.folder, env=environment, stderr=log)

    def add_workers(self, count, **options):
        for _ in range(count):
            name = f"--name=w{len(self.workers)}"
            arguments = ("worker", self.address, name, "--nthreads=2", "--no-nanny")
            self.workers.append(self.run(*arguments, **options))
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(len(self.workers), timeout=120)


@contextmanager
def running(folder, workers):
    dask = Dask(folder)
    try:
        if workers:
            dask.add_workers(workers)
        yield dask
    finally:
        for process in (*dask.workers, dask.scheduler):
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with running(tmp_path_factory.mktemp("dask"), 2) as dask:
        yield dask.address


@pytest.fixture
def corpus(write, tmp_path, monkeypatch):
    """Files of several formats, and a large one of each that has several file splits."""
    monkeypatch.setattr(limits, "FILE_SPLIT_BYTES", 60_000)
    records = [json.dumps({"id": 1, "text": text}) for text in spliced(60_000, 1).split("\n")]
    write("corpus/zh/large.txt", spliced(200_000).encode("gb18030"))
    write("corpus/zh/large.jsonl", "\n".join([*records, "{broken"]))
    write("corpus/en/code.txt", (INPUTS / "python_code.txt").read_bytes())
    for name in ("chapters.zip", "excel_gbk.csv", "picture.txt", "train.parquet"):
        write(f"corpus/zh/{name}", (INPUTS / name).read_bytes())
    return tmp_path / "corpus"


def corpus_notes(toklab):
    """Without those that depend on the machine: its free memory, and its compiled kernels."""
    notes = toklab.notes.partition("The memory allowed")[0]
    return notes.replace("Compiling the kernels. This happens once.\n", "")


@pytest.mark.full
@pytest.mark.parametrize(
    "options",
    [
        "--kind char",
        "--kind word --drop-containing 公司 --normalize-whitespace",
        "--kind bpe --word-guided --nfkc --symbol 我们",
        "--kind unigram --document line",
        "--kind unigram --engine sentencepiece",
        "--kind byte-bpe --temperature 3",
        "--kind wordpiece --drop-repeated",
    ],
)
def test_a_cluster_gives_the_bytes_and_notes_of_one_process(
    toklab, address, corpus, tmp_path, monkeypatch, options
):
    monkeypatch.setattr(memory, "_LARGEST_TABLE", 100_000)  # The subword kinds then take a sample.
    monkeypatch.setattr(passes, "_SENT_CHARACTERS", 20_000)
    arguments = ["train", corpus, *options.split(), "--vocab-size", 4000, "--out"]
    toklab(*arguments, tmp_path / "one")
    notes = corpus_notes(toklab)
    toklab(*arguments, tmp_path / "many", "--scheduler", address)
    assert folder_bytes(tmp_path / "many") == folder_bytes(tmp_path / "one")
    assert corpus_notes(toklab) == notes
    assert "Records skipped: 1" in notes


@pytest.mark.full
def test_comparisons_and_evaluations_are_those_of_one_process(toklab, address, corpus, tmp_path):
    for kind in ("word", "byte-bpe"):
        save(trained(kind), tmp_path / kind)
    toklab("train", SAMPLES, "--out", tmp_path / "bpe")
    toklab("export", tmp_path / "bpe", "--format", "sentencepiece", "--out", tmp_path / "model")
    tokenizers = [tmp_path / name for name in ("word", "byte-bpe", "model/tokenizer.model")]
    for arguments in (
        ["compare", corpus.as_uri(), "--by-language"],
        ["sweep", corpus, "--kinds", "bpe", "--sizes", "3000,4000"],
        ["evaluate", *tokenizers, "--test", corpus, "--document", "line"],
    ):
        assert toklab(*arguments, "--json", "--scheduler", address) == toklab(*arguments, "--json")


def test_documents_from_a_program_are_sent_to_the_workers(address, monkeypatch):
    monkeypatch.setattr(passes, "_SENT_CHARACTERS", 20_000)
    documents = [*Corpus(SAMPLES), "<s>"]
    assert compare(iter(documents), scheduler=address).rows == compare(documents).rows


def test_a_copy_of_a_tokenizer_still_takes_special_names_for_text():
    assert copy.deepcopy(trained("bpe")).encode("<s>") == trained("bpe").encode("<s>")


def test_the_workers_do_the_reading_and_their_refusals_come_back(address, corpus, write):
    stale = Corpus(corpus)
    write("corpus/zh/train.parquet", "another file")
    with pytest.raises(InputError, match=r"A worker cannot reach zh/train\.parquet"):
        train(stale, scheduler=address)
    broken = write("broken.zip", (INPUTS / "chapters.zip").read_bytes()[:-40])
    with pytest.raises(InputError, match=r"broken\.zip is damaged"):
        evaluate(
            [trained("char")],
            Corpus([write("a.txt", "好书\n" * 400_000), broken]),
            scheduler=address,
        )


@pytest.mark.full
def test_a_worker_killed_midway_changes_nothing(write, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_SPLIT_BYTES", 100_000)
    corpus = Corpus(write("a.txt", spliced(1_500_000)))
    options = TrainOptions(word_guided=True)
    killed = []
    with running(tmp_path, 2) as dask, Client(dask.address, set_as_default=False) as client:

        def progress(step, stage, share=None):
            # The coordinator waits here, with tasks out and results not yet fetched.
            if not killed and stage == "reading" and share and share > 0.3:
                holders = [*client.processing().items(), *client.has_what().items()]
                address = next(address for address, tasks in holders if tasks)
                name = client.scheduler_info()["workers"][address]["name"]
                dask.workers[int(name[1:])].kill()
                killed.append(share)

        tokenizer = train(corpus, "bpe", options, scheduler=dask.address, progress=progress)
        assert len(client.nthreads()) == 1
    assert killed[0] < 0.6
    assert json_of(tokenizer) == json_of(train(corpus, "bpe", options))


def test_a_lost_scheduler_ends_in_a_message(corpus, tmp_path):
    with (
        running(tmp_path, 1) as dask,
        pytest.raises(InputError, match="connection to the scheduler"),
    ):

        def progress(step, stage, share=None):
            if share:
                dask.scheduler.kill()

        train(Corpus(corpus), scheduler=dask.address, progress=progress)


def test_a_cluster_with_no_workers_or_the_wrong_ones_says_so(tmp_path, write, monkeypatch):
    monkeypatch.setattr(cluster, "_WORKER_SECONDS", 1)
    with running(tmp_path, 0) as dask:
        with pytest.raises(InputError, match="has no workers"):
            train(["好书"], scheduler=dask.address)
        write("old/tokenizer_core/__init__.py", "__version__ = '0.0.1'")
        dask.add_workers(1, path=tmp_path / "old")
        with pytest.raises(InputError, match="does not have Tokenizer Lab"):
            train(["好书"], scheduler=dask.address)


def command(*arguments):
    """In a process of its own, so that whatever Dask logs would show."""
    words = [sys.executable, "-m", "tokenizer_app.cli.main", *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, cwd=ROOT, check=False)


@pytest.mark.full
def test_an_address_with_no_scheduler_gives_one_message(tmp_path):
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as silent:
        closed.bind(("127.0.0.1", 0))
        addresses = [f"tcp://127.0.0.1:{each.getsockname()[1]}" for each in (closed, silent)]
        for address in [*addresses, "tcp://127.0.0.1:port", ""]:
            done = command("train", SAMPLES, "--out", tmp_path, "--scheduler", address)
            assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
            assert "No Dask scheduler answers" in done.stderr


def test_a_local_cluster_is_quiet_and_gives_the_same_bytes(toklab, tmp_path):
    toklab("train", SAMPLES, "--out", tmp_path / "one")
    done = command("train", SAMPLES, "--out", tmp_path / "many", "--scheduler", "local")
    assert (done.returncode, done.stderr) == (0, toklab.notes)
    assert folder_bytes(tmp_path / "many") == folder_bytes(tmp_path / "one")
