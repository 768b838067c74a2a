from collections import Counter

import pytest

from support import SAMPLES, folder_bytes, spliced, vocabulary
from tokenizer_core import Corpus, InputError, TrainOptions, compare, evaluate, export, load, train
from tokenizer_core.base import resources
from tokenizer_core.base.resources import LEAST_MEMORY, Resources
from tokenizer_core.evaluation import metrics
from tokenizer_core.training import memory

MARKS = "甲乙丙丁戊己庚辛"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """More than the least memory holds. Each file has a word of its own, and 龘 is met once."""
    path = tmp_path_factory.mktemp("large")
    for seed, mark in enumerate(MARKS):
        text = spliced(500_000, seed).replace("。", f"。{mark}魑。", 3000)
        (path / f"{seed}.txt").write_text(text + "龘" * (seed == 3), "utf-8")
    return path


@pytest.mark.slow
def test_past_the_budget_a_sample_of_all_files_is_used_and_said(toklab, folder, tmp_path):
    arguments = (
        "train",
        folder,
        "--vocab-size",
        9000,
        "--character-coverage",
        1,
        "--json",
        "--out",
    )
    said = toklab(*arguments, tmp_path / "a", "--max-memory", "500MB")
    assert said["characters"] == sum(len(path.read_text("utf-8")) for path in folder.iterdir())
    assert 0.1 < said["characters_used"] / said["characters"] < 0.6
    assert f"{said['characters_used']:,} of {said['characters']:,} characters" in toklab.notes
    assert {"龘", *(f"{mark}魑" for mark in MARKS)} <= set(vocabulary(load(tmp_path / "a")))

    toklab(*arguments, tmp_path / "b", "--max-memory", "0.5g")
    assert folder_bytes(tmp_path / "a") == folder_bytes(tmp_path / "b")
    whole = toklab(*arguments, tmp_path / "c", "--max-memory", "2GiB")
    assert whole["characters_used"] == said["characters"]
    assert "sample" not in toklab.notes and "memory" not in toklab.notes
    sampled, full = evaluate([load(tmp_path / n) for n in "ac"], [spliced(50_000, 99)]).rows
    assert sampled["tokens"] == pytest.approx(full["tokens"], rel=0.02)


@pytest.fixture
def little_room(monkeypatch):
    monkeypatch.setattr(memory, "_LARGEST_TABLE", 30_000)


@pytest.mark.full
@pytest.mark.parametrize("kind", ["word", "bpe", "unigram", "byte-bpe", "wordpiece"])
def test_every_kind_trains_on_a_sample_and_exports_exactly(little_room, kind, tmp_path):
    tokenizer = train(Corpus(SAMPLES), kind, TrainOptions(vocab_size=5000))
    assert 0 < tokenizer.provenance.sampled < tokenizer.provenance.characters
    formats = ["huggingface", *["sentencepiece"] * (kind in ("bpe", "unigram"))]
    assert all(export(tokenizer, tmp_path, name, test=Corpus(SAMPLES)).tokens for name in formats)


@pytest.mark.slow
def test_characters_are_counted_exactly_and_a_comparison_warns(little_room):
    documents = list(Corpus(SAMPLES))
    ranked = sorted(Counter("".join(documents)).items(), key=lambda item: (-item[1], item[0]))
    options = TrainOptions(vocab_size=6000, character_coverage=1)
    for kind in ("char", "bpe"):
        alphabet = [
            token for token in vocabulary(train(documents, kind, options)) if len(token) == 1
        ]
        assert alphabet == [character for character, _ in ranked]
    warnings = compare(documents, ["char", "bpe", "unigram"]).warnings
    assert [warning[:40] for warning in warnings if "sample" in warning] == [
        "bpe, unigram: To stay within the memory "
    ]


@pytest.mark.slow
def test_evaluation_is_exact_however_it_is_batched(monkeypatch):
    tokenizers = [train(Corpus(SAMPLES / "news.txt"), kind) for kind in ("bpe", "word")]
    lines = spliced(200_000).split("。")
    whole = evaluate(tokenizers, lines).rows
    assert [row["tokens"] for row in whole] == [
        sum(len(tokenizer.encode(line).ids) for line in lines) for tokenizer in tokenizers
    ]
    monkeypatch.setattr(metrics, "_BATCH_CHARACTERS", 7000)
    assert len(lines) > 2000
    assert evaluate(tokenizers, iter(lines), max_memory="500MB").rows == whole


@pytest.mark.slow
def test_a_long_test_text_is_streamed_and_measured_to_its_end():
    lines = ["好书" * 500] * 2500
    row = compare(["好书好书"], ["char"], test=iter(lines)).rows[0]
    assert row["tokens"] == 2_500_000


@pytest.mark.parametrize(
    ("amount", "expected"),
    [
        ("4GB", 4 * 10**9),
        ("1.5 g", 15 * 10**8),
        ("512MiB", 2**29),
        ("4Gi", 2**32),
        ("2,000mb", 2 * 10**9),
        (7, 7),
    ],
)
def test_amounts_are_read_as_people_write_them(amount, expected):
    assert resources.parse_bytes(amount, "option") == expected


@pytest.mark.parametrize(("amount", "fix"), [("lots", "such as 800MB"), ("4", "500 MB or more")])
def test_an_unusable_budget_is_refused(toklab, amount, fix):
    assert fix in toklab("compare", SAMPLES, "--max-memory", amount, fails=True)


def test_the_library_names_its_own_argument_for_the_budget():
    with pytest.raises(InputError, match="max_memory cannot be 'lots'"):
        train(["好书"], max_memory="lots")


def test_the_default_is_half_of_what_a_container_leaves_free(monkeypatch, write, tmp_path):
    write("group/memory.max", "3000000000")
    write("group/memory.current", "2000000000")
    write("group/memory.stat", "anon 1\nactive_file 100000000\ninactive_file 350000000\n")
    monkeypatch.setattr(resources, "_CONTROL_GROUP", tmp_path / "group")
    assert (resources.free_memory(), Resources().memory) == (1_450_000_000, 700_000_000)
    write("group/memory.max", "1600000000")
    assert Resources().memory == LEAST_MEMORY
