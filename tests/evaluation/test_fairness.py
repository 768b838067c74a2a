import csv
import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import (
    DATA,
    KINDS,
    MORE_KINDS,
    ROOT,
    counted,
    json_of,
    needs_data,
    pretrained,
    trained,
    vocabulary,
)
from tokenizer_core import Corpus, InputError, TrainOptions, compare, export, languages, train
from tokenizer_core.corpus.files import list_files
from tokenizer_core.corpus.languages import language_from_name, training_shares
from tokenizer_core.corpus.parallel_text import read_parallel
from tokenizer_core.evaluation.fairness import gini, on_parallel

CORPUS, PARALLEL = ROOT / "sample_corpora" / "languages", ROOT / "sample_corpora" / "parallel.csv"


def parallel(path):
    return read_parallel(list_files([path]))


def labels(paths, **options):
    return [
        batch.language
        for batch in Corpus(paths, by_language=True, **options).batches()
        for _ in batch.texts
    ]


def test_languages_come_from_files_folders_or_a_field(write, tmp_path):
    files = [write("all/th/a.txt", "ก"), write("all/th/b.txt", "ข"), write("all/English.txt", "a")]
    assert labels(tmp_path / "all") == ["English", "th", "th"]
    assert labels([files[2], tmp_path / "all" / "th"], language_names=(("English", "en"),)) == [
        "en",
        "th",
        "th",
    ]
    records = [
        {"text": "Good morning, all.", "meta": {"lang": "en"}, "src": "x"},
        {"text": "大家早上好。", "meta": {"lang": "zh"}, "src": "y"},
    ]
    path = write("a.jsonl", "\n".join(map(json.dumps, records)))
    assert labels(path, document="line") == ["en", "zh"]
    assert labels(path, language_field="src") == ["x", "y"]
    with pytest.raises(InputError, match="no field 'tongue'"):
        labels(path, language_field="tongue")
    assert language_from_name("all.zip/languages/zho_Hans.txt") == "zho_Hans"


def test_temperature_weights_counts(write, tmp_path):
    assert training_shares({"a": 81, "b": 1}, 2, {}) == pytest.approx({"a": 0.9, "b": 0.1})
    assert training_shares({"a": 81, "b": 1}, 2, {"b": 9}) == pytest.approx({"a": 0.5, "b": 0.5})
    write("c/en.txt", "a" * 810), write("c/zh.txt", "好" * 10)
    counts = counted("bpe", Corpus(tmp_path / "c", by_language=True), TrainOptions(temperature=2))
    assert next(iter(counts.tables.values())).characters == {"a": 810, "好": 90}


@pytest.mark.parametrize("kind", KINDS + MORE_KINDS)
def test_a_temperature_serves_small_languages_better_for_every_kind(kind):
    size = {"wordpiece": 150, "unigram": 500}.get(kind, 410)  # Too small for every alphabet.
    both = [
        train(Corpus(CORPUS), kind, TrainOptions(vocab_size=size, temperature=t)) for t in (1, 5)
    ]
    cold, warm = (
        {r["language"]: r for r in row["languages"]}["am"]
        for row in languages(both, PARALLEL)["tokenizers"]
    )
    figure = "lost_rate" if kind == "wordpiece" else "tokens"
    assert warm[figure] < cold[figure] or kind == "byte"
    assert warm[figure] <= cold[figure]


def test_every_one_of_120_languages_has_held_out_text_and_figures(write, tmp_path):
    for number in range(120):
        write(f"c/l{number}.txt", "".join(f"{chr(0x4E00 + number) * 40} {n}\n" for n in range(4)))
    row = compare(Corpus(tmp_path / "c"), ["bpe"], TrainOptions(temperature=3)).rows[0]
    assert len(row["languages"]) == 120
    assert sum(each["tokens"] for each in row["languages"]) == row["tokens"]


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=30))
def test_gini_is_half_the_relative_mean_difference(totals):
    differences = sum(abs(a - b) for a in totals for b in totals)
    assert gini(totals) == pytest.approx(differences / (2 * len(totals) * sum(totals)))


def test_a_case_worked_by_hand(toklab, write, tmp_path):
    toklab("train", CORPUS, "--kind", "byte", "--out", tmp_path / "byte")
    table = write("p.csv", "Title\nid;zh;en\n1;好;ab\n2;书好;a\n3;;missing\n")
    write("p/en.txt", "ab\na\nmissing\n"), write("p/zh.txt", "好\r\n书好\r\n \r\n")
    for source in (table, tmp_path / "p"):
        found = toklab("languages", tmp_path / "byte", "--parallel", source, "--json")
        row = found["tokenizers"][0]
        assert {
            each["language"]: (each["tokens"], each["premium"]) for each in row["languages"]
        } == {"en": (3, 1), "zh": (9, 3)}
        assert (row["gini"], found["lines"], found["lines_left_out"]) == (0.25, 2, 1)
    assert "0.33×" in toklab(
        "languages", tmp_path / "byte", "--parallel", table, "--reference", "zh"
    )
    write("p/th.txt", "ก\n")
    assert "same number" in toklab(
        "languages", tmp_path / "byte", "--parallel", tmp_path / "p", fails=True
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "formats"), [("bpe", ["sentencepiece"]), ("byte-bpe", ["tiktoken"])]
)
def test_parity_is_repeatable_exports_and_is_never_measured_on_its_own_lines(
    kind, formats, tmp_path
):
    lines = parallel(PARALLEL)
    options = TrainOptions(
        vocab_size=2000, parity={name: some[::2] for name, some in lines.items()}
    )
    tokenizer = train(Corpus(CORPUS), kind, options)
    assert json_of(tokenizer) == json_of(train(Corpus(CORPUS), kind, options))
    assert len(set(vocabulary(tokenizer))) == tokenizer.vocab_size <= 2000
    for name in ("huggingface", *formats):
        export(tokenizer, tmp_path, name, test=Corpus(CORPUS))
    assert languages([tokenizer, trained("bpe")], PARALLEL)["lines"] == len(lines["en"]) // 2
    with pytest.raises(InputError, match="steered"):
        on_parallel([tokenizer], dict(options.parity), None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([CORPUS / "en.txt", "--temperature", "5"], "two or more"),
        ([CORPUS, "--temperature", "0"], "--temperature cannot be"),
        ([CORPUS, "--language-weight", "xx=2"], "no language 'xx'"),
        ([CORPUS, "--parity", PARALLEL, "--kind", "unigram"], "bpe and byte-bpe"),
        ([CORPUS, "--parity", PARALLEL, "--language-name", "th=Elvish"], "no column for Elvish"),
        ([CORPUS, "--parity", CORPUS / "en.txt"], "two languages or more"),
    ],
)
def test_mistakes_are_explained(toklab, arguments, message, tmp_path):
    assert message in toklab("train", *arguments, "--out", tmp_path, fails=True)


@pytest.mark.full
@needs_data
def test_pretrained_tokenizers_on_the_udhr():
    names = (
        "openai-community/gpt2",
        "FacebookAI/xlm-roberta-base",
        "google-bert/bert-base-multilingual-cased",
    )
    gpt2, xlmr, bert = languages([pretrained(name) for name in names], DATA / "udhr.csv")[
        "tokenizers"
    ]
    assert (len(gpt2["languages"]), round(gpt2["gini"], 3)) == (144, 0.403)
    assert (
        round(next(row["premium"] for row in gpt2["languages"] if row["language"] == "th"), 2)
        == 9.45
    )
    dzongkha = next(row for row in xlmr["languages"] if row["language"] == "dz")
    assert (dzongkha["premium"], dzongkha["lost_rate"]) == pytest.approx((0.89, 0.92), abs=0.011)
    assert "dz" in xlmr["mostly_lost"]
    assert "am" in bert["mostly_lost"]


@pytest.mark.full
@needs_data
@pytest.mark.parametrize(("kind", "parity_cost"), [("bpe", 0.821), ("byte-bpe", 0.838)])
def test_temperature_and_parity_on_22_languages(kind, parity_cost):
    """`parity_cost` is the tokens of parity training over those of plain training."""
    with (DATA / "udhr.csv").open(encoding="utf-8", newline="") as file:
        articles = list(csv.DictReader(file))
    names = sorted(path.stem for path in (DATA / "languages").iterdir())
    steering, rest = (
        {name: [row[name] for row in articles[start::2]] for name in names} for start in (0, 1)
    )
    settings = ({}, {"temperature": 5}, {"parity": steering})
    three = [
        train(Corpus(DATA / "languages"), kind, TrainOptions(vocab_size=16_000, **each))
        for each in settings
    ]
    plain, warm, fair = on_parallel(three, rest, None)["tokenizers"]
    tokens = [
        Counter({each["language"]: each["tokens"] for each in row["languages"]})
        for row in (plain, warm, fair)
    ]
    assert warm["gini"] < plain["gini"]
    assert tokens[1]["th"] < 0.9 * tokens[0]["th"]
    assert fair["gini"] < 0.10
    assert tokens[2].total() / tokens[0].total() == pytest.approx(parity_cost, abs=0.01)


def test_a_temperature_leaves_the_callers_corpus_as_it_was():
    corpus = Corpus(CORPUS)
    before = list(corpus)
    train(corpus, "char", TrainOptions(temperature=3))
    assert list(corpus) == before


def test_a_name_for_a_language_that_the_corpus_lacks_gets_a_note():
    corpus = Corpus(CORPUS, language_names={"th": "Thai", "xx": "Elvish"})
    list(corpus)
    (note,) = corpus.notes
    assert note.endswith("No text of the corpus has the language 'xx', so that was not renamed.")
