import json
import re
from dataclasses import replace
from functools import cache

import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st
from sentencepiece import sentencepiece_model_pb2 as proto
from transformers import AutoTokenizer

from support import (
    DATA,
    SAMPLE_CORPORA,
    SAMPLES,
    counted,
    documents,
    json_of,
    manual_lines,
    needs_data,
    pretrained,
    trained,
    vocabulary,
)
from tokenizer_core import (
    Corpus,
    InputError,
    Tokenizer,
    TrainOptions,
    evaluate,
    extend,
    load,
    prune,
    train,
)
from tokenizer_core.adapting.audit import other_lines
from tokenizer_core.adapting.extension import ExtendOptions, learn
from tokenizer_core.adapting.new_tokens import ExtensionBase
from tokenizer_core.adapting.scripts import TargetScripts, scripts_in
from tokenizer_core.evaluation.vocabulary import Vocabulary
from tokenizer_core.formats.folder import save
from tokenizer_core.tokenizer.pre_tokenizer import ScriptRuns

GPT2, HAN = "openai-community/gpt2", TargetScripts(["Han"])


@cache
def english(kind):
    return train(
        [*manual_lines(), *other_lines()["other"] * 9],
        kind,
        TrainOptions(vocab_size=1500),
    )


def grown(tokenizer, corpus, add, method="continue", scripts=()):
    base = ExtensionBase(tokenizer)
    table = counted("bpe", corpus, TrainOptions()).tables[ScriptRuns()]
    additions = learn(base, table, ExtendOptions(add, method, scripts))
    return base.extended(additions, first=method == "append")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bpe", "byte-bpe"])
def test_old_ids_stay_and_text_without_the_script_keeps_its_ids(kind):
    old = english(kind)
    new = grown(old, documents(), 2000)
    assert new.vocab_size == old.vocab_size + 2000
    assert vocabulary(new)[: old.vocab_size] == vocabulary(old)
    assert all(
        new.backend.tokenize_piece(t) == [new.token_to_id(t)]
        for t in vocabulary(new)[old.vocab_size :]
    )

    @given(st.text() | st.text(st.characters(min_codepoint=0x2E00, max_codepoint=0xD7A3)))
    def check(text):
        assert new.decode(new.encode(text).ids) == text
        assert HAN.occur_in(text) or new.encode(text).ids == old.encode(text).ids

    check()


def test_only_bytes_that_imply_the_script_are_admitted():
    assert all(map(HAN.implied_by, ["a好".encode(), b"\xe5", b"\xe4\xb8", b"\x80\xe9\xbe"]))
    assert not any(
        map(HAN.implied_by, ["“".encode(), b"\xe4", b"\xa5\xbd", b"\xe2\x80", "가".encode()[:2]])
    )


def test_a_script_has_its_own_punctuation_but_not_what_english_shares():
    assert all(map(HAN.occur_in, "，。、！？：；（）《》「」"))
    assert not HAN.occur_in("“”‘’—–…·,.!?()°×€가あ")
    assert TargetScripts(["Devanagari"]).occur_in("।")
    assert not TargetScripts(["Thai", "Cyrillic"]).occur_in("，。“”«»")


def test_scripts_are_found_without_latin():
    assert scripts_in(
        {"Latin": 0.5, "Han": 0.2, "Hiragana": 0.1, "Thai": 0.001, "Digits": 0.2}
    ) == ("Han", "Hiragana")
    assert scripts_in({"Latin": 0.9}) == ("Latin",)


def test_continuing_by_hand():
    base = train(["ab ab 好"], "bpe")
    new = grown(base, ["好书好书好书 ab书", "好书,好书"], 3)
    assert vocabulary(new)[base.vocab_size :] == ["书", "好书", "好书好书"]


@pytest.mark.slow
def test_added_tokens_outside_the_model_and_the_chat_template_stay(tmp_path, write):
    definition = json.loads(json_of(english("byte-bpe")))
    turn = {**definition["added_tokens"][0], "id": 1500, "content": "<|turn|>"}
    definition["added_tokens"].append(turn)
    write("base/tokenizer.json", json.dumps(definition))
    write(
        "base/tokenizer_config.json",
        json.dumps({"eos_token": "<|turn|>", "chat_template": "{{ messages[0].content }}<|turn|>"}),
    )
    audit = extend(load(tmp_path / "base"), documents(), 500, tmp_path / "out")
    loaded = AutoTokenizer.from_pretrained(tmp_path / "out")
    assert (audit["added"], len(loaded), loaded.eos_token_id) == (500, 2001, 1500)
    text = loaded.apply_chat_template([{"role": "user", "content": "我"}], tokenize=False)
    assert loaded.encode(text) == [*load(tmp_path / "out").encode("我").ids, 1500]
    assert [count for count, _ in audit["curve"]] == [0, 31, 62, 125, 250, 500]
    assert sorted(audit["curve"], key=lambda point: point[1]) == audit["curve"]


@pytest.mark.full
@needs_data
@pytest.mark.parametrize("name", ["mistral", GPT2])
def test_8000_chinese_tokens(name, tmp_path):
    base = load(DATA / "mistral.model") if name == "mistral" else pretrained(name)
    test = list(Corpus(DATA / "zh_test.txt"))
    audit = extend(base, Corpus(DATA / "zh"), 8000, tmp_path, test=test)
    assert (audit["added"], audit["unreachable"], audit["scripts"]) == (8000, 0, ["Han"])
    new = load(tmp_path)
    assert all(len(new.encode(f"a{mark}").ids) == 2 for mark in "，。、：；（）")
    assert not any(
        re.search(r"\d\d", new.decode([id_])) for id_ in range(base.vocab_size, new.vocab_size)
    )
    files = [*DATA.glob("en/*"), DATA / "python_code.txt", DATA / "languages" / "ko.txt"]
    lines = [
        line
        for path in files
        for line in path.read_text("utf-8").split("\n")
        if not HAN.occur_in(line)
    ]
    assert (new.flat_ids(lines) == base.flat_ids(lines)).all()
    if name == "mistral":
        model = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "tokenizer.model"))
        assert (
            model.encode(test)
            == AutoTokenizer.from_pretrained(tmp_path)(test, add_special_tokens=False)["input_ids"]
        )
        appended = evaluate([grown(base, Corpus(DATA / "zh"), 8000, "append")], test).rows[0]
        assert audit["chars_per_token_before"] == pytest.approx(0.88, abs=0.01)
        assert audit["chars_per_token"] >= appended["chars_per_token"]


@pytest.mark.full
@needs_data
@pytest.mark.parametrize(("file", "script"), [("th.txt", "Thai"), ("ko.txt", "Hangul")])
def test_other_scripts_on_gpt2(file, script):
    old, corpus = pretrained(GPT2), list(Corpus(DATA / "languages" / file))
    new = grown(old, corpus, 500)
    assert len(new.flat_ids(corpus)) < 0.7 * len(old.flat_ids(corpus))
    assert not Vocabulary(new).unreachable[old.vocab_size :].any()
    others = [
        line
        for line in [*other_lines()["other"], *documents()]
        if not TargetScripts([script]).occur_in(line)
    ]
    assert new.tokenize(others).rows() == old.tokenize(others).rows()


@pytest.mark.full
@needs_data
def test_a_sentencepiece_base_given_only_as_its_tokenizer_json_still_gets_a_model(tmp_path):
    save(Tokenizer(replace(load(DATA / "mistral.model").definition)), tmp_path / "base")
    audit = extend(load(tmp_path / "base"), documents(), 1000, tmp_path / "out")
    assert [check["library"].split()[0] for check in audit["checks"]] == [
        "transformers",
        "sentencepiece",
    ]


@pytest.mark.full
@needs_data
def test_appending_changes_other_text_and_the_audit_shows_it(tmp_path):
    corpus = Corpus([DATA / "zh" / "d2l.txt"])
    audit = extend(load(DATA / "mistral.model"), corpus, 4000, tmp_path, method="append")
    assert audit["changed"]["english"]["rate"] > 0
    example = audit["changed"]["english"]["examples"][0]
    assert load(tmp_path).encode(example).ids != load(DATA / "mistral.model").encode(example).ids
    assert len(audit["checks"]) == 2
    model = proto.ModelProto.FromString((tmp_path / "tokenizer.model").read_bytes())
    assert len({int(piece.score) for piece in model.pieces[32_000:]}) == 4000


@pytest.mark.slow
def test_changed_lines_are_counted_in_the_users_own_text(toklab, write, tmp_path):
    save(english("byte-bpe"), tmp_path / "base")
    save(train(["zqzq 好"] * 3, "bpe"), tmp_path / "donor")
    own = write("own.txt", "A zqzq here.\nNone here.\nNor here.\nNor there.\n好 is no English.\n")
    command = ["extend", tmp_path / "base", SAMPLES / "chat.txt", "--add=9", "--method=append"]
    command += ["--from", tmp_path / "donor", "--out", tmp_path / "out", "--json"]
    assert toklab(*command)["english_source"] == "model-written"
    audit = toklab(*command, "--english", own)
    assert audit["english_source"] == "yours"
    assert audit["changed"]["english"] == {
        "lines": 5,
        "rate": 0.4,
        "examples": ["A zqzq here.", "好 is no English."],
    }


@pytest.mark.slow
def test_with_latin_among_the_scripts_all_lines_are_still_measured(toklab, tmp_path):
    save(english("byte-bpe"), tmp_path / "base")
    corpus = SAMPLE_CORPORA / "languages"
    command = ["extend", tmp_path / "base", corpus, "--add=300", "--scripts=Latin,Han"]
    audit = toklab(*command, "--out", tmp_path / "out", "--json")
    old, new = (AutoTokenizer.from_pretrained(tmp_path / name) for name in ("base", "out"))
    for name, lines in other_lines().items():
        rate = sum(old.encode(line) != new.encode(line) for line in lines) / len(lines)
        assert (audit["changed"][name]["lines"], audit["changed"][name]["rate"]) == (
            len(lines),
            rate,
        )
        assert rate > 0


@pytest.mark.full
def test_the_audit_of_a_pruned_base_says_when_the_pruning_may_have_seen_its_text(tmp_path):
    prune(english("byte-bpe"), documents(), 600, tmp_path / "pruned")

    def is_noted(base, **options):
        notes = extend(base, documents(), 20, tmp_path / "out", **options)["notes"]
        return any("has seen the held-out text" in note for note in notes)

    assert is_noted(load(tmp_path / "pruned"))
    assert not is_noted(load(tmp_path / "pruned"), test=["我们"])
    assert not is_noted(english("byte-bpe"))


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "width", "dtype"),
    [("HuggingFaceTB/SmolLM2-135M", 576, "bfloat16"), (GPT2, 768, "float32")],
)
def test_new_embeddings_cost_what_the_bases_config_says(name, width, dtype, tmp_path):
    save(pretrained(name), tmp_path / "stored")
    audit = extend(load(tmp_path / "stored"), documents(), 100, tmp_path / "out")
    assert audit["embeddings"] == {"width": width, "tied": True, "dtype": dtype}
    assert audit["params_added"] == 100 * width


@pytest.mark.full
@needs_data
def test_mistral_joins_marks_to_letters(tmp_path):
    corpus, test = Corpus(DATA / "zh" / "wikipedia.txt"), Corpus(DATA / "zh_test.txt")
    audit = extend(load(DATA / "mistral.model"), corpus, 8000, tmp_path, test=test)
    assert audit["chars_per_token"] >= 1.35
    assert [audit["changed"][name]["rate"] for name in ("english", "code")] == [0, 0]
    assert all(map(HAN.occur_in, audit["changed"]["other"]["examples"]))


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "gain"),
    [
        ("google-t5/t5-small", "loses less"),
        ("distilbert/distilbert-base-uncased", "loses less"),
        (GPT2, "compresses"),
    ],
)
def test_appending_a_runs_pieces_to_any_base(name, gain, tmp_path):
    base = pretrained(name)
    audit = extend(base, documents(), 3000, tmp_path, method="append", donor=trained("bpe"))
    assert vocabulary(load(tmp_path))[: base.vocab_size] == vocabulary(base)
    if gain == "loses less":
        assert audit["lost_rate"] < audit["lost_rate_before"]
    else:
        assert audit["lost_rate"] == audit["lost_rate_before"] == 0
        assert audit["chars_per_token"] > 1.5 * audit["chars_per_token_before"]
    assert (audit["unreachable"] > 100) == ("bert" in name)  # BERT splits every Han character off.


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("unigram", {}, 'method="append"'),
        ("word", {}, "whole words"),
        ("bpe", {"scripts": ["Klingon"]}, "not a Unicode script"),
        ("bpe", {"scripts": ["Thai"]}, "nothing in Thai"),
        ("bpe", {"method": "merge"}, "continue, append"),
    ],
)
def test_what_cannot_be_done_is_explained(kind, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        extend(trained(kind), documents(), 10, tmp_path, **options)


def test_the_command_says_when_the_corpus_runs_out(toklab, tmp_path):
    save(english("bpe"), tmp_path / "base")
    table = toklab(
        "extend", tmp_path / "base", SAMPLES / "chat.txt", "--add", "90k", "--out", tmp_path / "out"
    )
    assert "English lines changed" in table
    assert "of the 90,000 tokens could be found" in toklab.notes


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bpe", "byte-bpe"])
def test_a_donors_bytes_are_not_taken_for_pieces(kind, tmp_path):
    donor = train(["好书好书好书"], kind)
    extend(english("bpe"), documents(), 3, tmp_path, method="append", donor=donor)
    new = vocabulary(load(tmp_path))[english("bpe").vocab_size :]
    assert sorted(new) == ["书", "好", "好书"]
