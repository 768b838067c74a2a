"""Texts, paths and strategies that several test modules share."""

from functools import cache
from pathlib import Path

import pytest
from hypothesis import strategies as st

from tokenizer_core import Corpus, InputError, TrainOptions, load, train

ROOT = Path(__file__).parents[1]
INPUTS = ROOT / "tests" / "inputs"
SAMPLES = ROOT / "sample_corpora" / "zh"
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
    code = (ROOT / "tokenizer_core" / "storage.py").read_text("utf-8")
    return [*Corpus(SAMPLES), code]


@cache
def trained(kind, **options):
    return train(documents(), kind, TrainOptions(**{"vocab_size": 5000, **options}))


def vocabulary(tokenizer):
    return [tokenizer._token(id_) for id_ in range(tokenizer.vocab_size)]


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
