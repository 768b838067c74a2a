"""`extend` by each method, and `resize`."""

import json
import re
from pathlib import Path

import pytest

from tokenizer_core import extend, load

from .flags import ALL_FOR_RECORDS
from .pins import (
    EN,
    GPT2_PATTERN,
    TEST,
    ZH,
    assert_as_released,
    lines_of,
    reference_outputs,
    spelled,
)

pytestmark = pytest.mark.slow

ENGLISH = "The children walk along the river."
CHINESE = "孩子们在图书馆学习人工智能"


def han_only(path):
    """What becomes of punctuation is left open, so extensions learn from text without any."""
    return re.findall(r"[\u4e00-\u9fff]+", path.read_text("utf-8"))


def write_records(name, texts):
    rows = [{"head": text[:3], "body": text, "tongue": "cmn"} for text in texts]
    rows += [{"head": "ADVERT", "body": "# 广告广告广告", "tongue": "eng"}] * 20
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    Path(name).write_bytes(text.encode("gb18030"))
    return name


def assert_extended_as_released(name, audit):
    tokenizer = load("e")
    found = {
        "audit": audit,
        "vocab_size": tokenizer.vocab_size,
        "english": spelled(tokenizer.encode(ENGLISH).ids),
        "chinese": spelled(tokenizer.encode(CHINESE).ids),
        "vocabulary": reference_outputs(tokenizer)["vocabulary"],
    }
    assert_as_released(f"extend {name}", found)


def test_continue_a_byte_level_base_with_every_flag(cli, stored):
    corpus = write_records("corpus.dat", han_only(ZH))
    audit = cli(
        *("extend", stored / "english.tiktoken", "--add", "120", corpus, *ALL_FOR_RECORDS),
        *("--pattern", GPT2_PATTERN, "--method", "continue", "--scripts", "Han,Thai"),
        *("--model", "llama-7b", "--hidden-size", "64", "--tied", "--out", "e", "--json"),
    )
    assert_extended_as_released("continue byte-level", audit)


def test_append_the_pieces_of_another_tokenizer(cli, stored):
    Path("corpus.txt").write_bytes("\n".join(han_only(ZH)).encode())
    Path("one.txt").write_bytes("\n".join(han_only(TEST)[:10]).encode())
    Path("two.txt").write_bytes("\n".join(han_only(TEST)[10:]).encode())
    audit = cli(
        *("extend", "--method=append", "--from", stored / "han", stored / "english", "corpus.txt"),
        *("--test", "one.txt", "--test", "two.txt", "--hidden-size=32", "--untied"),
        *("--add=80", "--out=e", "--json"),
    )
    assert_extended_as_released("append from a donor", audit)


def test_continue_a_sentencepiece_base_in_the_library(stored):
    audit = extend(load(stored / "english.sentencepiece"), han_only(ZH), 400, "e")
    assert_extended_as_released("continue sentencepiece", audit)
    assert load("e/tokenizer.model").encode(CHINESE).ids == load("e").encode(CHINESE).ids


def test_append_to_a_unigram_in_the_library(stored):
    base = load(stored / "english-unigram")
    audit = extend(
        base, han_only(ZH), 100, "e", method="append", scripts=["Han"], test=han_only(TEST)
    )
    assert_extended_as_released("append to unigram", audit)


def test_a_stored_extension_loads(stored):
    assert_as_released("folder extended", reference_outputs(load(stored / "extended")))


@pytest.mark.parametrize("init", [None, "pieces", "mean", "gaussian", "reinit"])
def test_resize(cli, stored, init):
    torch = pytest.importorskip("torch")
    from transformers import LlamaConfig, LlamaForCausalLM

    def rows_of(model):
        return model.get_input_embeddings().weight.detach()

    base = load(stored / "english")
    extended = load(stored / "extended")
    config = LlamaConfig(
        vocab_size=base.vocab_size,
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        tie_word_embeddings=False,
    )
    torch.manual_seed(0)
    model = LlamaForCausalLM(config)
    model.save_pretrained("model")
    Path("one.txt").write_bytes(lines_of(TEST)[0].encode())
    Path("two.txt").write_bytes(lines_of(EN)[0].encode())
    flags = ["--init", init] if init else ["--test", "one.txt", "--test=two.txt"]

    found = cli("resize", "--tokenizer", stored / "extended", "model", "--out=r", *flags, "--json")

    assert_as_released("resize" if init else "resize with a test", found)
    old = rows_of(model)
    new = rows_of(LlamaForCausalLM.from_pretrained("r"))
    assert len(new) == extended.vocab_size
    assert torch.equal(new[: len(old)], old) == (init != "reinit")
    (added,) = extended.encode("的").ids
    of_pieces = old[list(base.encode("的").ids)].mean(0)
    assert torch.allclose(new[added], of_pieces, atol=1e-6) == (init in (None, "pieces"))
    assert torch.allclose(new[added], old.mean(0), atol=1e-6) == (init == "mean")
