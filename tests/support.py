"""Texts, paths and strategies that several test modules share."""

import random
import shutil
import subprocess
import time
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics

import pytest
from hypothesis import strategies as st

from tokenizer_core import Corpus, InputError, TrainOptions, load, train
from tokenizer_core.base.processes import child_environment, python_command
from tokenizer_core.base.progress import silent
from tokenizer_core.base.resources import Resources
from tokenizer_core.training.recipe import Recipe
from tokenizer_core.training.trainer import TrainingRequest

ROOT = Path(__file__).parents[1]
INPUTS = ROOT / "tests" / "inputs"
SAMPLE_CORPORA = ROOT / "sample_corpora"
SAMPLES = ROOT / "tests" / "text" / "zh"
"""News, science, fiction and chat, all model-written."""
DATA = ROOT.parent / "shared" / "data"
KINDS = ["char", "word", "bpe", "unigram"]
MORE_KINDS = ["byte-bpe", "wordpiece", "byte"]

needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="the real text in ../shared/data is absent"
)

_FRAGMENTS = [
    *"我爱北京天安门的了，。 \n\tabAB1.-_%😀龘𠮷▁▅\0é\u0301（…",
    "<s>",
    "<unk>",
    "<0x41>",
    "\r\n",
]
texts = st.text() | st.lists(st.sampled_from(_FRAGMENTS), max_size=30).map("".join)


@cache
def documents():
    """Chinese, English and code."""
    code = (INPUTS / "python_code.txt").read_text("utf-8")
    return [*Corpus(SAMPLES), code]


@cache
def trained(kind, **options):
    """Options that the kind does not have are left out, so that one set serves every kind."""
    chosen = TrainOptions(**{"vocab_size": 5000, **options})
    tokenizer = train(documents(), kind, Recipe.of(kind, chosen))
    tokenizer.recipe = None  # So it is saved as the same files before and after a `load`.
    return tokenizer


def counted(kind, corpus, options):
    return TrainingRequest([Recipe.of(kind, options)], Resources(), silent).count(corpus)


def json_of(tokenizer):
    """The text of its tokenizer.json."""
    return tokenizer.definition.to_json()


def vocabulary(tokenizer):
    return [tokenizer.id_to_token(id_) for id_ in range(tokenizer.vocab_size)]


@cache
def _hub_is_reachable():
    try:
        load("openai-community/gpt2")
    except InputError as error:
        if "cannot be reached" not in str(error):
            raise
        return False
    return True


@cache
def pretrained(name):
    if not _hub_is_reachable():
        pytest.skip("the Hugging Face Hub cannot be reached")
    return load(name)


def spliced(characters, seed=0):
    """Stretches of the samples in a seeded order, so that chunks keep being new."""
    text, generator = "".join(Corpus(SAMPLES)), random.Random(seed)
    starts = (generator.randrange(len(text)) for _ in range(characters // 5))
    return "".join(text[start : start + 5] for start in starts)


def folder_bytes(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def can_mount(folder):
    """Whether a process may mount a small disk that only it sees."""
    command = ["unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", folder]
    return shutil.which("unshare") and subprocess.run(command, check=False).returncode == 0


def wait(condition):
    deadline = time.monotonic() + 180
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def started(*arguments, ulimit=None, **options):
    """A command in a process of its own. `ulimit` is as the shell takes it: "-f 4"."""
    command = [*python_command("tokenizer_app.cli.main"), *map(str, arguments)]
    environment = child_environment()
    if ulimit:
        # Under a limit on file sizes, Python would leave truncated .pyc files for later imports.
        environment = {**environment, "PYTHONDONTWRITEBYTECODE": "1"}
        command = ["bash", "-c", f'ulimit {ulimit} && exec "$@"', "bash", *command]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, env=environment, **pipes | options)


def completed(*arguments, piped=b"", **options):
    """The status, output and notes of such a command."""
    process = started(*arguments, **options)
    out, notes = process.communicate(piped)
    return process.returncode, out.decode(), notes.decode()


@cache
def manual_lines():
    """English to train a base on: the manual of the running Python."""
    text = "\n".join(topics.values())
    return list(dict.fromkeys(filter(str.strip, text.split("\n"))))[:2000]
