import json
from collections import deque

import pytest

from support import INPUTS
from tokenizer_core import Corpus, InputError
from tokenizer_core.corpus import limits, profile
from tokenizer_core.corpus.corpus import batches_of

CLEAN = (INPUTS / "clean.txt").read_text("utf-8")


def cleaned(path, **rules):
    return "".join(Corpus(path, **rules))


def profile_of(documents):
    profiler = profile.Profiler()
    deque(profiler.watch(batches_of(documents)), maxlen=0)
    return profiler.profile()


def test_the_novel(toklab):
    rules = ["--drop-containing", "===", "--drop-starting", "本书由", "--drop-empty"]
    printed = toklab("read", INPUTS / "novel.txt", *rules)
    assert "".join(json.loads(line)["text"] for line in printed.splitlines()) == CLEAN
    raw = (INPUTS / "novel.txt").read_text("utf-8")
    counts = [
        rule["lines"] for rule in toklab("read", INPUTS / "novel.txt", *rules, "--json")["cleaning"]
    ]
    assert counts == [raw.split("\n")[:-1].count(""), 2, 2]
    assert cleaned(INPUTS / "novel.txt") == raw


@pytest.mark.parametrize(
    ("rules", "kept"),
    [
        ({"drop_matching": (r"^第\d+页$",)}, "\u3000广告 在此\n好\n\n正文  在此\n好\n"),
        ({"drop_starting": ("广告",)}, "第1页\n好\n\n正文  在此\n好\n"),
        ({"min_line_length": 4}, "\u3000广告 在此\n正文  在此\n"),
        ({"drop_repeated": True}, "第1页\n\u3000广告 在此\n好\n\n正文  在此\n"),
        ({"normalize_whitespace": True}, "第1页\n广告 在此\n好\n\n正文 在此\n好\n"),
    ],
)
def test_each_rule(write, rules, kept):
    assert (
        cleaned(write("a.txt", "第1页\n\u3000广告 在此\n好\n\n正文  在此\n好\n"), **rules) == kept
    )


def test_rules_apply_to_the_lines_of_records(write):
    path = write("a.jsonl", '{"text": "正文在此。\\n广告"}\n{"text": "广告"}\n')
    assert cleaned(path, drop_containing=("广告",)) == "正文在此。"


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"drop_matching": ("(",)}, "not a usable regular expression"),
        ({"drop_matching": ("(a{9999}){9999}",)}, "too large"),
        ({"drop_matching": ("(a|aa)+$",)}, "took more than"),
        ({"drop_containing": ("",)}, "every line"),
        ({"drop_containing": ("a",)}, "leave no text"),
    ],
)
def test_bad_rules_are_explained(write, rules, message, monkeypatch):
    monkeypatch.setattr(limits, "PATTERN_SECONDS", 0.05)
    with pytest.raises(InputError, match=message):
        cleaned(write("a.txt", "a" * 80 + "!"), **rules)


def test_a_profile_worked_by_hand():
    found = profile_of(["好好好\n", "好好好\n", "a1"])
    assert (found.documents, found.characters, found.bytes, found.distinct_characters) == (
        3,
        10,
        22,
        4,
    )
    assert found.scripts == {"Han": 0.6, "Whitespace": 0.2, "Digits": 0.1, "Latin": 0.1}
    assert found.coverage == [(1, 0.6), (2, 0.8), (3, 0.9), (4, 1.0)]
    assert found.duplicate_line_rate == pytest.approx(1 / 3)


def test_duplicates_are_estimated_well_past_the_sample(monkeypatch):
    monkeypatch.setattr(profile, "_SAMPLED_LINES", 5000)
    lines = [f"line {number % 30_000}\n" for number in range(40_000)]
    assert profile_of(lines).duplicate_line_rate == pytest.approx(0.25, abs=0.03)


def test_banners_are_suggested_and_prose_is_not():
    banners = profile_of(Corpus(INPUTS / "novel.txt")).banners
    assert {banner.text for banner in banners} == {"===", "本书由某某书屋整理，仅供试读"}
    assert profile_of([CLEAN, CLEAN]).banners == []
    assert profile_of(["    except ValueError:\n# ----\n### 标题\n"] * 20).banners == []


def test_one_string_is_one_rule_and_what_was_left_out_is_told(write):
    corpus = Corpus(
        write("a.jsonl", '{"text": "好书"}\n{"text": "书评"}\n{\n{"text": "好人"}'),
        drop_containing="好书",
        text_fields="text",
    )
    assert list(corpus) == ["书评", "好人"]
    assert corpus.notes == ["a.jsonl: Records skipped: 1 (line 3)."]
