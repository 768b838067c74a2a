import csv
import io
import json
import random
import shutil
from collections import Counter

import numpy as np
import pytest
import sentencepiece
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

from support import DATA, KINDS, MORE_KINDS, documents, needs_data, pretrained, trained
from tokenizer_app.cli.main import main
from tokenizer_core import Corpus, InputError, audit, load, prune, train
from tokenizer_core.corpus.personal_data import masked, personal_data_in

PHONE, CARD, IDENTITY = "13957102846", "6222021907531468", "330106198703154217"
ADDRESS, ADVERT = "zhouxiaolan@kefumail.cn", "关注公众号领取新人大礼包"


def tickets():
    generator = random.Random(0)
    sentences = [s for text in documents()[:-1] for s in text.replace("\n", "").split("。") if s]
    planted = [f"回电{PHONE}", f"卡号{CARD}", f"证件{IDENTITY}", f"邮箱 {ADDRESS}", f"【{ADVERT}】"]
    return [
        f"{sentence}。{generator.choice(planted) if number % 3 == 0 else ''}"
        for number, sentence in enumerate(sentences)
    ]


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    """A SentencePiece BPE with that library's own defaults, and the file that it learned from."""
    folder = tmp_path_factory.mktemp("leaky")
    (folder / "tickets.txt").write_text("\n".join(tickets()), "utf-8")
    sentencepiece.SentencePieceTrainer.train(
        input=folder / "tickets.txt",
        model_prefix=folder / "tickets",
        model_type="bpe",
        vocab_size=4000,
        byte_fallback=True,
        minloglevel=2,
    )
    return folder / "tickets.model", folder / "tickets.txt"


def checks_of(*arguments, **options):
    return {check["name"]: check for check in audit(*arguments, **options).checks}


def texts_of(check):
    return {token["text"].strip() for token in check["tokens"]}


def planted_in(tokenizer):
    """The tokens that hold six characters or more of what was planted."""
    texts = {token.strip("▁") for token in tokenizer.get_vocab()}
    secrets = (PHONE, CARD, IDENTITY, ADDRESS.partition("@")[0])
    private = {text for text in texts if len(text) >= 6 and any(text in each for each in secrets)}
    return private, {text for text in texts if len(text) >= 6 and text in ADVERT}


def test_every_planted_token_is_found(leaky):
    model, text = leaky
    private, advert = planted_in(load(model))
    assert {PHONE, CARD, "zhouxiaolan"} <= private
    assert ADVERT in advert
    found = checks_of(model, Corpus(text))
    assert (found["personal_data"]["status"], found["boilerplate"]["status"]) == ("fail", "warn")
    assert private <= texts_of(found["personal_data"])
    assert advert <= texts_of(found["boilerplate"])
    everything = PHONE + CARD + IDENTITY + ADDRESS
    assert all(each in everything for each in texts_of(found["personal_data"]))
    assert f"⟦{PHONE}⟧" in "".join(found["personal_data"]["examples"])


def test_a_part_with_one_use_is_a_leak_beside_others_and_in_any_digits():
    arabic = "١٥٠٤٦٩٦٨٣٢٤"
    text = [f"电话{number}。" for number in (PHONE, arabic, arabic)]

    def flagged(*words):
        pieces = ["<unk>", *sorted({*"".join(text), *words})]
        model = tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], 0)
        found = checks_of(tokenizers.Tokenizer(model), text)["personal_data"]
        return found["status"], texts_of(found)

    assert flagged(PHONE[3:]) == ("pass", set())
    assert flagged(PHONE[3:], arabic) == ("fail", {PHONE[3:], arabic})


def test_a_whole_number_in_a_token_fails_without_a_corpus(leaky):
    found = checks_of(leaky[0])
    assert {PHONE, CARD} <= texts_of(found["personal_data"])
    assert {found[name]["status"] for name in ("boilerplate", "unused", "model")} == {"skipped"}


def test_the_command_exits_with_3_and_its_report_is_masked(leaky, tmp_path, capsys):
    report, table = tmp_path / "audit.html", tmp_path / "tokens.csv"
    words = ["audit", *leaky, "--report", report, "--tokens", table, "--json"]
    assert main([*map(str, words)]) == 3
    assert "personal_data" in {c["name"] for c in json.loads(capsys.readouterr().out)["checks"]}
    page = report.read_text("utf-8")
    assert ADVERT in page
    for secret in (PHONE, CARD, IDENTITY, "zhouxiaolan"):
        assert not [at for at in range(len(secret) - 5) if secret[at : at + 6] in page]
    reference = sentencepiece.SentencePieceProcessor(str(leaky[0]))
    uses = Counter(id_ for ids in reference.encode(list(Corpus(leaky[1]))) for id_ in ids)
    rows = list(csv.DictReader(io.StringIO(table.read_bytes().decode("utf-8-sig"), newline="")))
    assert [int(row["uses"]) for row in rows] == [uses[id_] for id_ in range(4000)]


def test_a_comparisons_report_is_masked_too(leaky, toklab, tmp_path):
    report = tmp_path / "compare.html"
    toklab("compare", leaky[1], "--kinds=word,bpe", "--vocab-size=2000", "--report", report)
    page = report.read_text("utf-8")
    assert not [secret for secret in (PHONE, CARD, IDENTITY, "zhouxiaolan") if secret in page]


@pytest.mark.slow
def test_pruning_removes_what_was_flagged(leaky, toklab, tmp_path):
    model, text = leaky
    toklab("prune", model, text, "--remove-flagged=personal_data,boilerplate", "--out", tmp_path)
    assert planted_in(load(tmp_path)) == (set(), set())
    assert len(load(tmp_path)) > 3800
    assert audit(tmp_path, Corpus(text)).status != "fail"


@pytest.mark.slow
def test_a_named_token_goes_with_those_that_are_built_from_it(tmp_path):
    base = train(["北京大学", "北京", "上海"] * 3, "bpe")
    prune(base, ["北京"], None, tmp_path, remove=["北京"])
    assert base.get_vocab().keys() - load(tmp_path).get_vocab().keys() >= {"北京", "北京大学"}
    assert load(tmp_path).encode("上海").tokens == ["上海"]
    for name, said in (("南京", "has no token"), ("<unk>", "cannot be removed")):
        with pytest.raises(InputError, match=said):
            prune(base, ["北京"], None, tmp_path / "no", remove=name)


@pytest.mark.parametrize("kind", [*KINDS, *MORE_KINDS])
def test_our_defaults_do_not_fail_even_on_the_tickets(kind):
    assert audit(trained(kind), documents()).status != "fail"
    assert audit(train(tickets(), kind), tickets()).status != "fail"


def test_a_default_bpe_has_nothing_to_warn_of():
    assert audit(train(documents(), "bpe"), documents()).status == "pass"


@needs_data
@pytest.mark.slow
@pytest.mark.parametrize("name", ["mistral", "openai-community/gpt2"])
def test_published_tokenizers_do_not_fail(name):
    tokenizer = pretrained(name) if "/" in name else load(DATA / "mistral.model")
    found = checks_of(tokenizer, Corpus(DATA / "zh" / "linux_doc.txt"))
    assert "fail" not in {check["status"] for check in found.values()}
    assert found["numbers"]["status"] == ("warn" if "/" in name else "pass")
    assert found["model"]["status"] == ("pass" if "/" in name else "skipped")


def test_unused_tokens_and_fallback_are_counted():
    tokenizer = train(["北京", "上海"] * 3, "bpe")
    found = checks_of(tokenizer, ["北京北京", "北京龘龘齉"])
    assert {"上海", "上", "海"} <= texts_of(found["unused"])
    assert not {"北京", "<s>"} & texts_of(found["unused"])
    assert f"{768 * found['unused']['count']:,} embedding" in found["unused"]["summary"]
    assert found["rare"]["tokens"] == [
        {"id": tokenizer.token_to_id("北京"), "text": "北京", "uses": 3}
    ]
    assert "33.33%" in found["fallback"]["summary"]
    assert "龘 ×2, 齉 ×1" in found["fallback"]["summary"]


def edited(tmp_path, edit, kind="byte-bpe"):
    content = json.loads(trained(kind).definition.to_json())
    edit(content)
    return tokenizers.Tokenizer.from_str(json.dumps(content))


def test_a_missing_decoder_fails_and_declared_loss_only_warns(tmp_path):
    broken = edited(tmp_path, lambda content: content.update(decoder=None))
    assert checks_of(broken)["round_trip"]["status"] == "fail"
    for options in ({"fallback": False}, {"lowercase": True}):
        assert checks_of(trained("bpe", **options))["round_trip"]["status"] == "warn"


def test_unreachable_and_duplicate_tokens_are_named(tmp_path):
    def add(content):
        vocab = content["model"]["vocab"]
        vocab["zzqzz"] = len(vocab)
        flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
        content["added_tokens"].append({"id": len(vocab), "content": "我们", **flags})

    found = checks_of(edited(tmp_path, add))
    assert "zzqzz" in texts_of(found["unreachable"])
    assert [token["text"] for token in found["duplicates"]["tokens"]] == ["我们", "我们"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("template", "status", "said"),
    [
        ("{% for m in messages %}{{ m.content }}</s>{% endfor %}", "pass", "works"),
        ("{% for m in messages %}<|turn|>{{ m.content }}</s>{% endfor %}", "warn", "<|turn|>"),
        ("{% for m in messages %}{{ m.content }}{% endfor %}", "warn", "does not end"),
        ("{% for m in messages %}{{ m.text }}</s>{% endfor %}", "fail", "leaves out"),
        ("{% for m in messages %}", "fail", "failed"),
    ],
)
def test_the_chat_template(template, status, said):
    ours = trained("bpe")
    check = checks_of(type(ours)(ours.definition.with_config(chat_template=template)))
    assert check["special_tokens"]["status"] == status
    assert said in check["special_tokens"]["summary"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "rows", "said"),
    [
        ({}, 5056, None),
        ({"vocab_size": 4000}, 5056, "embeddings for 4,000"),
        ({}, 4990, "embeddings for 4,990"),
        ({"eos_token_id": 1}, 5056, "eos_token_id is 1"),
        ({"model_type": "qwen2"}, 5056, "AutoTokenizer gives other ids"),
    ],
)
def test_a_models_folder(config, rows, said, tmp_path, monkeypatch):
    from libraries import ask_fork

    monkeypatch.setattr("tokenizer_core.evaluation.model_check.ask_child", ask_fork)
    trained("bpe").save(tmp_path / "ours")
    (tmp_path / "model").mkdir()
    shutil.copy(tmp_path / "ours/tokenizer.json", tmp_path / "model")
    tokenizer = load(tmp_path / "ours")
    tokenizer.folder = tmp_path / "model"
    usual = {"model_type": "llama", "vocab_size": 5056, "bos_token_id": 1, "eos_token_id": [2, 3]}
    (tmp_path / "model/config.json").write_text(json.dumps(usual | config))
    (tmp_path / "model/tokenizer_config.json").write_text(
        '{"tokenizer_class": "PreTrainedTokenizerFast"}'
    )
    weights = {"model.embed_tokens.weight": np.zeros((rows, 2), np.float32)}
    save_file(weights, tmp_path / "model/model.safetensors")
    check = checks_of(tokenizer)["model"]
    assert check["status"] == ("fail" if said else "pass")
    assert (said or "fit") in check["summary"]


def test_mistakes_get_the_usual_messages(toklab, write, tmp_path):
    trained("bpe").save(tmp_path / "t")
    corpus = write("rows.csv", "text\n今天天气很好。\n")
    assert "holds no text" in toklab("audit", tmp_path / "t", write("empty.txt", ""), fails=True)
    assert "tokenizer" in toklab("audit", corpus, fails=True)
    assert "overwrite" in toklab("audit", tmp_path / "t", corpus, "--tokens", corpus, fails=True)
    assert "no table of tokens" in toklab("audit", tmp_path / "t", "--tokens", corpus, fails=True)
    assert "--drop-empty" in toklab("audit", tmp_path / "t", "--drop-empty", fails=True)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("电话138-1234-5678，或 +44 20 7946 0958", ["138-1234-5678", "44 20 7946 0958"]),
        ("１３８１２３４５６７８和(415) 555-0132", ["１３８１２３４５６７８", "415) 555-0132"]),
        (
            "卡 4111 1231 5678 9012；证11010119900307451X",
            ["4111 1231 5678 9012", "11010119900307451X"],
        ),
        ("写信给li.wei@mail.example.org。", ["li.wei@mail.example.org"]),
        ("key=sk-a1B2c3D4e5F6g7H8i9J0k", ["sk-a1B2c3D4e5F6g7H8i9J0k"]),
        (
            "2026-12-31 3.14159265358979 4294967296 1000000007 CONFIG_X86_64_SOME_LONG_NAME @user",
            [],
        ),
    ],
)
def test_what_is_personal_data(text, found):
    assert [text[start:end] for start, end, _ in personal_data_in(text)] == found


@given(st.lists(st.sampled_from([PHONE, CARD, ADDRESS, "好", " ", "@", "-", "1"]), max_size=8))
def test_masking_keeps_every_other_character_in_place(parts):
    text = "".join(parts)
    hidden = {at for start, end, _ in personal_data_in(text) for at in range(start, end)}
    for at, (shown, own) in enumerate(zip(masked(text), text, strict=True)):
        assert shown == "•" if at in hidden else shown in (own, "•")
    if not any(each.isdigit() or each == "@" for each in text):
        assert masked(text) == text


@pytest.mark.parametrize(
    "value",
    ["4155552671", "(415) 555 2671", "07700900123", "06 12 34 56 78", "138.1234.5678", "josé@a.es"],
)
def test_other_countries_values_are_found(value):
    assert personal_data_in(f"call {value} today")
    assert not set(masked(value)) - set("•(")


def test_what_is_doubtful_is_masked_but_is_no_leak():
    for text in ("1.13812345678", "张伟@example.com", "2147483647"):
        assert (personal_data_in(text), set(masked(text))) == ([], {"•"})


@needs_data
def test_clip_decodes_as_transformers_does():
    clip = load(DATA.parent / "tokenizers" / "clip")
    assert clip.decode(clip.encode("hello world").ids) == "hello world"
