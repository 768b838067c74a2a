"""The card of an export says what was done, and holds none of the corpus."""

import json

import pytest

from support import SAMPLES, manual_lines
from tokenizer_core import Corpus, TrainOptions, export, extend, train

PRIVATE = "联系人王小明"


def section(folder, title):
    card = (folder / "README.md").read_text("utf-8")
    lines = card.partition(f"## {title}\n\n")[2].partition("\n\n")[0].splitlines()
    return {line[:28].strip(): json.loads(line[28:]) for line in lines}


def training_of(tmp_path, kind, **options):
    export(train(Corpus(SAMPLES), kind, TrainOptions(vocab_size=3000, **options)), tmp_path / "out")
    return section(tmp_path / "out", "Training")


def test_a_family_s_card_lists_no_option_that_the_family_replaced(tmp_path):
    told = training_of(tmp_path, "byte-bpe", like="qwen2")
    assert told["like"] == "qwen2"
    assert not {"digit_group", "special_tokens", "nfkc", "lowercase"} & told.keys()
    assert "<pad>" not in "".join(path.read_text("utf-8") for path in (tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("kind", "digit_group", "special_tokens"),
    [
        ("bpe", 1, ["<unk>", "<s>", "</s>", "<pad>"]),
        ("byte-bpe", 3, ["<unk>", "<s>", "</s>", "<pad>"]),
        ("wordpiece", 1, None),
        ("char", None, ["<unk>", "<s>", "</s>", "<pad>"]),
    ],
)
def test_the_card_gives_what_a_default_came_to(tmp_path, kind, digit_group, special_tokens):
    told = training_of(tmp_path, kind)
    assert (told.get("digit_group"), told.get("special_tokens")) == (digit_group, special_tokens)
    assert told["cleaning"] == []


def test_cleaning_rules_are_named_without_their_text(tmp_path):
    rules = {"drop_containing": [PRIVATE, "广告"], "drop_matching": PRIVATE, "min_line_length": 3}
    corpus = Corpus(SAMPLES, drop_repeated=True, **rules)
    export(train(corpus, "bpe", TrainOptions(vocab_size=3000)), tmp_path / "trained")
    base = train(manual_lines(), "bpe", TrainOptions(vocab_size=600))
    extend(base, corpus, 100, tmp_path / "extended")
    for name, title in (("trained", "Training"), ("extended", "Extension")):
        assert section(tmp_path / name, title)["cleaning"] == [
            "drop_containing (2 given)",
            "drop_matching (1 given)",
            "min_line_length 3",
            "drop_repeated",
        ]
        for path in (tmp_path / name).iterdir():
            assert PRIVATE.encode() not in path.read_bytes()
            assert json.dumps(PRIVATE)[1:-1].encode() not in path.read_bytes()
