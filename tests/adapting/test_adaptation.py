import signal
from itertools import count

import pytest
import transformers
from tiny_models import SIZES, llama, matrices, of_family, reloaded

from support import SAMPLES, folder_bytes, manual_lines
from tokenizer_core import Corpus, InputError, adapt, load, resize
from tokenizer_core.adapting.adaptation import split_corpus
from tokenizer_core.base.progress import Stage

pytestmark = pytest.mark.slow
NEWS = SAMPLES / "news.txt"


def resized(torch, folders, tmp_path, rows=1000, dtype="float32", **settings):
    llama(torch, tmp_path / "model", rows, dtype, **settings)
    return resize(tmp_path / "model", folders / "extended", tmp_path / "big", test=Corpus(NEWS))


def ctrl_c_after(steps, last=Stage.WRITING):
    """It is pressed again at every report, until the stage `last` has come."""
    calls = count()

    def progress(step, stage, fraction=None):
        if stage in (Stage.LEARNING, Stage.WRITING, last) and next(calls) >= steps:
            signal.raise_signal(signal.SIGINT)

    return progress


@pytest.mark.full
@pytest.mark.parametrize(
    ("rows", "dtype", "tied"), [(1000, "float32", False), (1024, "bfloat16", True)]
)
def test_only_new_embeddings_change_and_ctrl_c_keeps_them(
    torch, folders, tmp_path, rows, dtype, tied
):
    resized(torch, folders, tmp_path, rows, dtype, tie_word_embeddings=tied)
    files = folder_bytes(tmp_path / "big")
    done = adapt(tmp_path / "big", Corpus(SAMPLES), tmp_path / "out", progress=ctrl_c_after(30))
    assert (done["interrupted"], done["rows"], done["tokens"] > 0) == (True, 300, True)
    assert done["test"]["after"] < done["test"]["before"]
    assert folder_bytes(tmp_path / "big") == files
    old, new = reloaded(tmp_path / "big"), reloaded(tmp_path / "out")
    assert new.dtype == old.dtype
    assert (matrices(new)[0] is matrices(new)[1]) == tied
    for name, was in old.state_dict().items():
        changed = (was != new.state_dict()[name]).reshape(len(was), -1).any(1)
        is_matrix = name in ("model.embed_tokens.weight", "lm_head.weight")
        assert changed.nonzero().flatten().tolist() == [*range(1000, 1300 if is_matrix else 0)], (
            name
        )
    assert load(tmp_path / "out").get_vocab() == load(tmp_path / "big").get_vocab()


@pytest.mark.full
def test_the_commands_figures_are_those_of_the_models(torch, toklab, folders, tmp_path):
    first = resized(torch, folders, tmp_path)
    command = ["adapt", tmp_path / "big", SAMPLES, "--test", NEWS, "--minutes", "0.02"]
    done = toklab(*command, "--out", tmp_path / "out", "--json")
    assert "adapt: learning 0%" in toklab.notes
    assert "than its base" in toklab.notes
    last = resize(tmp_path / "out", tmp_path / "out", tmp_path / "same", test=Corpus(NEWS))
    scores = {"base": first["before"], "before": first["after"], "after": last["before"]}
    expected = {name: each["bits_per_byte"] for name, each in scores.items()}
    assert done["test"] == pytest.approx(expected, rel=1e-4)
    assert not done["interrupted"]
    assert "Model-written English" in toklab(*command, "--out", tmp_path / "again")


def test_mistakes_are_explained(torch, toklab, folders, tmp_path):
    resized(torch, folders, tmp_path)
    big, out = tmp_path / "big", ["--out", tmp_path / "out"]
    assert "no new tokens" in toklab("adapt", folders / "base", NEWS, *out, fails=True)
    assert "as a model" in toklab("adapt", folders / "extended", NEWS, *out, fails=True)
    assert "minutes cannot be" in toklab("adapt", big, NEWS, *out, "--minutes=0", fails=True)
    assert "ever overwritten" in toklab("adapt", big, NEWS, "--out", big, fails=True)
    with pytest.raises(InputError, match="none of the new tokens"):
        adapt(big, manual_lines(), tmp_path / "out")
    with pytest.raises(InputError, match="too few"):
        adapt(big, ["我们"], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_ctrl_c_in_the_scoring_of_a_model_with_a_short_context(torch, folders, tmp_path):
    sizes = {"n_positions": 64, "n_embd": 16, "n_layer": 1, "n_head": 2}
    config = transformers.GPT2Config(vocab_size=1000, bos_token_id=1, eos_token_id=2, **sizes)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path / "model")
    resize(tmp_path / "model", folders / "extended", tmp_path / "big")
    pressing = ctrl_c_after(10, Stage.SCORING)
    done = adapt(tmp_path / "big", Corpus(SAMPLES), tmp_path / "out", progress=pressing)
    assert (done["test"], "is whole" in done["notes"][-1]) == (None, True)
    assert not torch.equal(*(matrices(reloaded(tmp_path / name))[0] for name in ("big", "out")))


@pytest.mark.full
@pytest.mark.parametrize("family", ["gemma3", "qwen3_5"])
def test_a_model_that_also_reads_pictures_is_scored_and_adapted(torch, folders, tmp_path, family):
    model, text = of_family(torch, family, 1000), "The ferry was late again."
    model.save_pretrained(tmp_path / "model")
    done = resize(tmp_path / "model", folders / "extended", tmp_path / "big", test=[text])
    ids = torch.tensor([[2, *load(folders / "base").encode(text).ids]])
    loss = torch.nn.functional.cross_entropy(model(ids).logits[0, :-1], ids[0, 1:])
    assert done["before"]["perplexity"] == pytest.approx(loss.exp().item(), rel=1e-3)
    assert "start with adapt()" in done["notes"][0]

    done = adapt(tmp_path / "big", Corpus(SAMPLES), tmp_path / "out", progress=ctrl_c_after(10))
    assert done["test"]["after"] < done["test"]["before"]
    old, new = (type(model).from_pretrained(tmp_path / n).state_dict() for n in ("big", "out"))
    for name, was in old.items():
        changed = (was != new[name]).reshape(len(was), -1).any(1).nonzero().flatten().tolist()
        assert changed == ([*range(1000, 1300)] if len(was) == 1300 else []), name


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        ("t5", "a T5ForConditionalGeneration is an encoder-decoder model"),
        ("bart", "a BartForConditionalGeneration is an encoder-decoder model"),
        ("bert", "a BertForMaskedLM does not generate text"),
        ("two-way", "a BertLMHeadModel sees the tokens that it should predict"),
    ],
)
def test_other_models_are_resized_but_not_adapted(torch, folders, tmp_path, kind, reason):
    torch.manual_seed(0)
    t5 = transformers.T5Config(vocab_size=1000, d_model=16, d_ff=16, d_kv=4, num_layers=1)
    layers = {"encoder_layers": 1, "decoder_layers": 1}
    bart = transformers.BartConfig(vocab_size=1000, d_model=16, **layers)
    bert = transformers.BertConfig(vocab_size=1000, **SIZES)
    cls, config = {
        "t5": (transformers.T5ForConditionalGeneration, t5),
        "bart": (transformers.BartForConditionalGeneration, bart),
        "bert": (transformers.BertForMaskedLM, bert),
        "two-way": (transformers.BertLMHeadModel, bert),
    }[kind]
    cls(config).save_pretrained(tmp_path / "model")
    done = resize(tmp_path / "model", folders / "extended", tmp_path / "big", test=["Hello"])
    assert (done["before"], reason in " ".join(done["notes"])) == (None, True)
    assert len(matrices(cls.from_pretrained(tmp_path / "big"))[1]) == 1300
    with pytest.raises(InputError, match=reason):
        adapt(tmp_path / "big", Corpus(SAMPLES), tmp_path / "out")


def test_held_out_text_is_scored_from_all_over_the_corpus():
    text = split_corpus([f"{n}{letter * 990}" for letter in "a好" for n in range(400)], None)
    assert 0.3 < text.test.count("好") / len(text.test) < 0.7
