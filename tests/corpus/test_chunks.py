from collections import Counter

import pytest
from hypothesis import given

from support import texts
from tokenizer_core.corpus.chunks import ChunkCounter


def chunks(*documents):
    counter = ChunkCounter()
    for document in documents:
        counter.add(document)
    return dict(counter.table().items())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我爱 BPE2024！！", ["我爱", " BPE", "2024", "！！"]),
        ("a  b\n    c", ["a", "  ", "b", "\n    ", "c"]),
        ("コーヒーを飲む", ["コーヒーを飲む"]),
        ("मुझे किताबें पसंद", ["मुझे", " किताबें", " पसंद"]),
        ("ฉันชอบกินข้าว", ["ฉันชอบกินข้าว"]),
        ("熊" * 130, ["熊" * 64, "熊" * 64, "熊熊"]),
        (" " + "a" * 64, [" " + "a" * 63, "a"]),
        ("a▁b\0c", ["a", "b", "c"]),
    ],
)
def test_worked_by_hand(text, expected):
    assert chunks(text) == Counter(expected)


def test_chunks_do_not_cross_documents():
    assert chunks("好", "好 ", "好") == {"好": 3, " ": 1}


@given(texts)
def test_every_character_is_counted_once(text):
    counter = ChunkCounter()
    counter.add(text)
    assert counter.table().characters() == Counter(c for c in text if c not in "▁\0")
