"""A long text that is encoded segment by segment gives what it gives in one piece."""

import numpy as np
import pytest

from support import KINDS, MORE_KINDS, documents, pretrained, trained
from tokenizer_core.tokenizer import encoding

TEXT = "<s>it's 1234567 e\u0301。</s>".join(documents()[::6]) + "好" * 3000 + "。" + "1" * 3000


@pytest.fixture(autouse=True)
def _short_segments(monkeypatch):
    monkeypatch.setattr(encoding, "SEGMENT_LENGTH", 1500)


def assert_same(tokenizer):
    texts = ["短。", TEXT, ""]
    backend = tokenizer.backend
    for allow_special, tokenize in (
        (False, backend.tokenize),
        (True, backend.tokenize_with_specials),
    ):
        in_segments, whole = tokenizer.tokenize(texts, allow_special=allow_special), tokenize(texts)
        for column, values in vars(whole).items():
            assert np.array_equal(getattr(in_segments, column), values), column
    assert np.array_equal(tokenizer.flat_ids(texts), backend.ids(texts).ids)


@pytest.mark.parametrize("options", [{}, {"nfkc": True, "lowercase": True}], ids=str)
@pytest.mark.parametrize("kind", [*KINDS, *MORE_KINDS, "classic-bpe"])
def test_our_kinds(kind, options):
    tokenizer = trained(kind, **options)
    assert len(list(encoding.segments(tokenizer.backend.tokenize, TEXT))) > 3
    assert_same(tokenizer)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"])
def test_published_tokenizers(name):
    assert_same(pretrained(name))
