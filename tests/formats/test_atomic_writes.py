"""After any failure or race, an output folder is the old one or the new one."""

import os
import shutil
import signal
import subprocess
import sys
from itertools import count

import pytest

from support import SAMPLES, completed, folder_bytes, trained
from tokenizer_core import InputError, load
from tokenizer_core.base.processes import child_environment
from tokenizer_core.formats import huggingface
from tokenizer_core.formats.folder import check_folder, save

# Saves the tokenizer of argv[1] into argv[2]. A copy of the process does it for each number that
# it is sent, and is killed before the file operation of that number.
DYING = """
import os, signal, sys
from pathlib import Path
from tokenizer_core import load
from tokenizer_core.formats.folder import save

tokenizer = load(sys.argv[1])
for line in sys.stdin:
    if not os.fork():
        left = [int(line)]
        def die(event, _):
            if event in ("os.rename", "os.remove", "os.symlink", "os.mkdir", "os.rmdir"):
                left[0] -= 1
                if left[0] < 0:
                    os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(die)
        save(tokenizer, Path(sys.argv[2]))
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""
NO_LINKS = """
import sys
def refuse(event, _):
    if event == "os.symlink":
        raise OSError("This disk has no links.")
sys.addaudithook(refuse)
"""
RACING = """
import sys
from pathlib import Path
from tokenizer_core import load
from tokenizer_core.formats.folder import save

tokenizer = load(sys.argv[1])
for line in sys.stdin:
    save(tokenizer, Path(line.strip()))
    print(0, flush=True)
"""


def helper(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, env=child_environment(), text=True, **pipes)


def contents(folder):
    """What a program that opens the folder's files by name finds."""
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*") if path.is_file()}


@pytest.fixture
def old(tmp_path):
    save(trained("word", vocab_size=400), tmp_path / "old")
    return tmp_path / "old"


@pytest.fixture
def new(tmp_path):
    save(trained("bpe", vocab_size=400), tmp_path / "new")
    return tmp_path / "new"


def kills(new, out, reset, script=DYING):
    """Stops after each kill, until the writer has come to its end."""
    with helper(script, new, out) as writer:
        for operation in count():
            reset()
            print(operation, file=writer.stdin, flush=True)
            if (status := int(writer.stdout.readline())) == 0:
                return
            assert status == -signal.SIGKILL
            yield


def copy_of(old, out):
    shutil.rmtree(out, ignore_errors=True)
    shutil.copytree(old, out)


@pytest.mark.full
def test_a_kill_at_any_moment_leaves_the_old_files_or_the_new(old, new, tmp_path):
    out = tmp_path / "out"
    (old / "notes.dat").write_bytes(b"theirs!")
    before, after = contents(old), contents(new) | {"notes.dat": b"theirs!"}
    kinds = set()
    tokenizer = load(new)
    for _ in kills(new, out, lambda: copy_of(old, out)):
        assert contents(out) in (before, after)
        kinds.add(load(out).kind)
        save(tokenizer, out)
        assert folder_bytes(out) == after
        assert not any(path.is_symlink() for path in out.iterdir())
    assert kinds == {"word", "bpe"}


@pytest.mark.slow
def test_a_new_folder_appears_whole_or_not_at_all(new, tmp_path):
    out = tmp_path / "parent" / "out"
    existed = set()
    tokenizer = load(new)
    for _ in kills(new, out, lambda: shutil.rmtree(out, ignore_errors=True)):
        existed.add(out.exists())
        assert not out.exists() or folder_bytes(out) == folder_bytes(new)
        save(tokenizer, out)
        assert list(out.parent.iterdir()) == [out]
    assert existed == {False, True}


@pytest.mark.full
def test_with_no_links_a_kill_never_mixes_and_the_next_command_recovers(old, new, tmp_path):
    out = tmp_path / "out"
    before, after = contents(old), contents(new)
    ends = []
    for _ in kills(new, out, lambda: copy_of(old, out), NO_LINKS + DYING):
        left = contents(out)
        assert left.items() <= before.items() or left.items() <= after.items()
        assert not left or "tokenizer_config.json" in left
        check_folder(out, huggingface.FILES)
        ends.append(folder_bytes(out))
    assert all(end in (before, after) for end in ends)
    assert (ends[0], ends[-1]) == (before, after)


@pytest.mark.slow
def test_of_two_racing_writers_one_wins_whole(old, new, tmp_path):
    with helper(RACING, old) as one, helper(RACING, new) as other:
        for round_ in range(30):
            out = tmp_path / f"out{round_ // 2}"  # It is new, and then it exists.
            for writer in (one, other):
                print(out, file=writer.stdin, flush=True)
            assert [one.stdout.readline(), other.stdout.readline()] == ["0\n"] * 2
            assert folder_bytes(out) in (folder_bytes(old), folder_bytes(new))


@pytest.mark.slow
def test_under_a_file_size_limit_the_current_directory_stays_as_it_was(old):
    other = old / "notes.dat"
    other.write_bytes(b"theirs!" * 10_000)
    before, inodes = folder_bytes(old), (old.stat().st_ino, other.stat().st_ino)
    trained("char")  # The kernels must be on the disk already.
    command = ("train", SAMPLES, "--kind", "char", "--out", ".")
    status, _, notes = completed(*command, ulimit="-f 4", cwd=old)
    assert (status, "ulimit -f" in notes, folder_bytes(old)) == (2, True, before)
    assert completed(*command, cwd=old)[0] == 0
    assert load(old).kind == "char"
    assert (old.stat().st_ino, other.stat().st_ino) == inodes


def test_a_link_to_a_folder_stays_a_link(old, tmp_path):
    (tmp_path / "link").symlink_to(old)
    save(trained("bpe"), tmp_path / "link")
    assert ((tmp_path / "link").is_symlink(), load(old).kind) == (True, "bpe")


def test_a_refusal_leaves_nothing_behind(write, tmp_path):
    write("out/tokenizer.json", "{}")
    with pytest.raises(InputError, match="Move it away"):
        save(trained("bpe"), tmp_path / "out")
    assert os.listdir(tmp_path / "out") == ["tokenizer.json"]  # noqa: PTH208
