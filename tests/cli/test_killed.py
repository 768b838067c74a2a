"""A command that is killed leaves no process and no temporary file."""

import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from support import SAMPLES, started, trained, wait
from tokenizer_core.base.processes import child_environment
from tokenizer_core.formats.folder import save
from workspace_support import is_alive

pytestmark = pytest.mark.slow


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "tmp"


def at_work(command, module):
    """The child that runs `module`, once it has loaded numpy or sentencepiece."""
    assert command.poll() is None, command.communicate()
    for child in psutil.Process(command.pid).children():
        with suppress(psutil.Error):
            is_it = any(word.endswith(module) for word in child.cmdline())
            libraries = " ".join(each.path for each in child.memory_maps())
            if is_it and ("numpy" in libraries or "sentencepiece" in libraries):
                return child


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize(
    ("words", "module"),
    [
        (("train", SAMPLES, "--kind", "unigram", "--engine", "sentencepiece"), "_child"),
        (("export", "tok"), "verification"),
    ],
    ids=["train", "export"],
)
def test_children_and_temporary_files_go_with_the_command(words, module, how, temporary, tmp_path):
    save(trained("bpe"), tmp_path / "tok")
    with started(*words, "--out", "out") as command:
        wait(lambda: at_work(command, module)).suspend()  # It will never end by itself.
        family = psutil.Process(command.pid).children(recursive=True)
        assert len(list(temporary.iterdir())) == (words[0] == "export")
        command.send_signal(how)
    wait(lambda: not any(map(is_alive, family)))
    assert (list(temporary.iterdir()), (tmp_path / "out").exists()) == ([], False)


def test_the_copy_of_standard_input_goes_too(temporary):
    with started("evaluate", "tok", "--test", "-") as command:
        wait(lambda: list(temporary.glob("*/stdin")))
        family = psutil.Process(command.pid).children()
        command.kill()
    wait(lambda: not any(map(is_alive, family)))
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize("out", ["out", "new/below", "tok"])
def test_a_killed_writer_leaves_nothing_at_its_output(out, temporary, tmp_path):
    save(trained("bpe"), tmp_path / "tok")
    before = set(tmp_path.rglob("*"))
    with started("shard", "tok", "-", "--out", out) as command:  # It waits for its text.
        wait(lambda: list(tmp_path.rglob("train.bin")))
        family = psutil.Process(command.pid).children()
        command.kill()
    wait(lambda: not any(map(is_alive, family)))
    assert set(tmp_path.rglob("*")) == before


def test_a_report_that_is_being_written_goes_too(temporary):
    script = (
        "import os, pathlib, signal; from tokenizer_app.cli.paths import write_report; "
        "os.fsync = lambda _: (print(flush=True), signal.pause()); "
        "write_report(pathlib.Path('tmp/a.html'), b'page')"
    )
    words = [sys.executable, "-c", script]
    with subprocess.Popen(words, env=child_environment(), stdout=subprocess.PIPE) as command:
        command.stdout.readline()
        assert len(list(temporary.iterdir())) == 1
        family = psutil.Process(command.pid).children()
        command.kill()
    wait(lambda: not any(map(is_alive, family)))
    assert list(temporary.iterdir()) == []
