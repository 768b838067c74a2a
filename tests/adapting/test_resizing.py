import math

import pytest
import transformers
from tiny_models import llama, matrices, reloaded

from support import SAMPLES, documents, manual_lines, pretrained, vocabulary
from tokenizer_core import InputError, Tokenizer, TrainOptions, extend, load, prune, resize, train
from tokenizer_core.adapting import model_files
from tokenizer_core.formats.folder import save

ENGLISH = "The ferry was late again, and nobody seemed to mind."


def assert_english_is_unchanged(torch, old, new, folder, size):
    ids = torch.tensor([transformers.AutoTokenizer.from_pretrained(folder).encode(ENGLISH)])
    assert ids.max() < size
    with torch.no_grad():
        torch.testing.assert_close(new(ids).logits[..., :size], old(ids).logits[..., :size])


@pytest.mark.full
def test_distilgpt2(torch, toklab, tmp_path, write):
    name, out = "distilbert/distilgpt2", tmp_path / "out"
    extend(pretrained(name), documents(), 500, tmp_path / "extended")
    test = write("test.txt", "".join(documents()[-20:-10])[:300])
    done = toklab(
        "resize", name, "--tokenizer", tmp_path / "extended", "--out", out, "--test", test, "--json"
    )
    assert (done["rows"], done["tied"]) == (50_757, True)
    assert "further training" in toklab.notes
    assert "before: scoring 0%" in toklab.notes
    old, new = reloaded(name), reloaded(out)
    assert torch.equal(matrices(new)[0][:50_257], matrices(old)[0])
    assert_english_is_unchanged(torch, old, new, out, 50_257)

    assert 0 < done["before"]["bits_per_byte"] < done["after"]["bits_per_byte"]
    tokenizer = load(out)
    (id_,) = tokenizer.encode("我们").ids
    expected = matrices(old)[0][pretrained(name).encode("我们").ids].mean(0)
    torch.testing.assert_close(matrices(new)[0][id_], expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "dtype", "grown"),
    [(1000, "float32", 1300), (1024, "bfloat16", 1344), (2048, "float16", 2048)],
)
def test_an_untied_llama_padded_or_not(torch, toklab, folders, tmp_path, rows, dtype, grown):
    llama(torch, tmp_path / "model", rows, dtype)
    before = {path: path.read_bytes() for path in (tmp_path / "model").iterdir()}
    toklab(
        "resize", tmp_path / "model", "--tokenizer", folders / "extended", "--out", tmp_path / "out"
    )
    old, new = reloaded(tmp_path / "model"), reloaded(tmp_path / "out")
    pieces = load(folders / "base").encode(load(folders / "extended").decode([1299])).ids
    for was, now in zip(matrices(old), matrices(new), strict=True):
        assert (len(now), now.dtype) == (grown, getattr(torch, dtype))
        assert torch.equal(now[:1000], was[:1000])
        assert torch.equal(now[1299], was[pieces].float().mean(0).to(now.dtype))
    assert_english_is_unchanged(torch, old, new, tmp_path / "out", 1000)
    assert (tmp_path / "out" / "model.safetensors").exists()
    assert before == {path: path.read_bytes() for path in (tmp_path / "model").iterdir()}


@pytest.mark.slow
def test_bits_per_byte_equal_the_models_own_loss(torch, folders, tmp_path):
    model = llama(torch, tmp_path / "model")
    done = resize(tmp_path / "model", folders / "extended", tmp_path / "out", test=[ENGLISH])
    ids = torch.tensor([[1, *load(folders / "base").encode(ENGLISH).ids]])
    loss = model(ids, labels=ids).loss.item()
    assert done["before"]["perplexity"] == pytest.approx(math.exp(loss), rel=1e-4)
    assert done["before"]["bits_per_byte"] == pytest.approx(
        loss * (ids.shape[1] - 1) / math.log(2) / len(ENGLISH), rel=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize("init", ["mean", "gaussian", "reinit"])
def test_the_other_ways_to_start(torch, toklab, folders, tmp_path, init):
    was = matrices(llama(torch, tmp_path / "model"))[1]
    toklab(
        "resize",
        tmp_path / "model",
        "--tokenizer",
        folders / "extended",
        "--out",
        tmp_path / "out",
        "--init",
        init,
    )
    now = matrices(reloaded(tmp_path / "out"))[1]
    assert torch.equal(now[:1000], was) == (init != "reinit")
    if init == "mean":
        torch.testing.assert_close(now[1000:], was.mean(0).expand(300, -1))
    else:
        assert now[1000:].std().item() == pytest.approx(0.5, rel=0.05)


@pytest.mark.slow
def test_mistakes_are_explained(torch, toklab, folders, tmp_path):
    model, command = tmp_path / "model", ["resize", "--tokenizer", folders / "extended"]
    llama(torch, model)
    assert "no model is ever overwritten" in toklab(*command, model, "--out", model, fails=True)
    assert "cannot be opened as a model" in toklab(
        *command, SAMPLES, "--out", tmp_path / "a", fails=True
    )
    save(train(documents(), "bpe", TrainOptions(vocab_size=1000)), model)
    assert "not an extension" in toklab(*command, model, "--out", tmp_path / "a", fails=True)


@pytest.mark.slow
def test_options_that_would_do_nothing_are_refused(torch, toklab, folders, tmp_path):
    model, pruned, out = (tmp_path / name for name in ("model", "pruned", "out"))
    llama(torch, model)
    save(load(folders / "base"), model)
    prune(load(model), [ENGLISH], 600, pruned)
    command = ["resize", model, "--tokenizer", pruned, "--out", out]
    for init in ("pieces", "mean", "gaussian"):
        assert "adds no token" in toklab(*command, "--init", init, fails=True)
        with pytest.raises(InputError, match=f'init="{init}" sets how'):
            resize(model, pruned, out, init=init)
    with pytest.raises(InputError, match="test text is empty"):
        resize(model, pruned, out, test=[])
    assert not out.exists()
    assert toklab(*command, "--json")["rows"] == 600
    resize(model, pruned, tmp_path / "noise", init="reinit")
    assert not torch.equal(matrices(reloaded(tmp_path / "noise"))[0], matrices(reloaded(out))[0])


@pytest.mark.slow
def test_without_torch_the_install_command_is_given(toklab, monkeypatch):
    monkeypatch.setattr(model_files, "find_spec", lambda name: None)
    assert "pip install torch" in toklab(
        "resize", "m", "--tokenizer", "t", "--out", "o", fails=True
    )


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "tied", "shrunk"), [(1002, False, 600), (1024, True, 640)])
def test_a_pruned_model_keeps_its_logits_and_its_ids(torch, folders, tmp_path, rows, tied, shrunk):
    start = load(folders / "base").definition
    base = Tokenizer(start.with_tokens(["<|end|>", "<|fill|>"], [], as_symbols=True))
    old = llama(torch, tmp_path / "model", rows, tie_word_embeddings=tied, pad_token_id=1001)
    save(base, tmp_path / "model")
    prune(base, [ENGLISH], 600, tmp_path / "pruned", test=[ENGLISH])
    pruned = load(tmp_path / "pruned")
    gone = next(id_ for token, id_ in base.get_vocab().items() if token not in pruned.get_vocab())
    generation = {"eos_token_id": [2, 1000], "bad_words_ids": [[1001, 2], [5, gone]]}
    transformers.GenerationConfig(**generation).save_pretrained(tmp_path / "model")

    done = resize(tmp_path / "model", pruned, tmp_path / "out")

    new = reloaded(tmp_path / "out")
    assert (done["rows"], done["removed"], done["tied"]) == (shrunk, 402, tied)
    assert (new.config.pad_token_id, new.generation_config.eos_token_id) == (599, [2, 598])
    assert new.generation_config.bad_words_ids == [[599, 2]]
    assert ["bad_words_ids" in note for note in done["notes"]] == [True]
    kept = [base.token_to_id(token) for token in vocabulary(pruned)]
    ids = transformers.AutoTokenizer.from_pretrained(tmp_path / "out").encode(ENGLISH)
    with torch.no_grad():
        expected = old(torch.tensor([[kept[id_] for id_ in ids]])).logits[..., kept]
        torch.testing.assert_close(new(torch.tensor([ids])).logits[..., :600], expected)


@pytest.mark.full
def test_pruning_and_then_extending_keeps_the_size(torch, toklab, folders, tmp_path):
    base, model = load(folders / "base"), tmp_path / "model"
    was = matrices(llama(torch, model))
    prune(base, manual_lines(), 700, tmp_path / "pruned")
    extend(load(tmp_path / "pruned"), documents(), 300, tmp_path / "both")
    command = ["resize", model, "--tokenizer", tmp_path / "both", "--out", tmp_path / "out"]
    assert "the model's own tokenizer is needed" in toklab(*command, fails=True)
    save(load(tmp_path / "pruned"), model)
    assert "the model's own tokenizer is needed" in toklab(*command, fails=True)
    for path in list(model.glob("tokenizer*")):  # A model's tokenizer is never replaced.
        path.unlink()
    save(base, model)
    done = toklab(*command, "--json")
    assert (done["rows"], done["added"], done["removed"]) == (1000, 300, 300)
    both = load(tmp_path / "out")
    kept = [base.token_to_id(token) for token in vocabulary(both)[:700]]
    pieces = base.encode(both.decode([999])).ids
    for old, new in zip(was, matrices(reloaded(tmp_path / "out")), strict=True):
        assert torch.equal(new[:700], old[kept])
        assert torch.equal(new[999], old[pieces].mean(0))


@pytest.mark.full
def test_a_pruned_bert_keeps_its_output_bias(torch, tmp_path):
    base = train(manual_lines(), "wordpiece", TrainOptions(vocab_size=800))
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    old = transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=800, **sizes)).eval()
    torch.nn.init.normal_(old.get_output_embeddings().bias)
    old.save_pretrained(tmp_path / "model")
    save(base, tmp_path / "model")
    prune(base, [ENGLISH], 400, tmp_path / "pruned", test=[ENGLISH])
    resize(tmp_path / "model", tmp_path / "pruned", tmp_path / "out")
    pruned = load(tmp_path / "out")
    new = transformers.BertForMaskedLM.from_pretrained(tmp_path / "out").eval()
    kept = [base.token_to_id(token) for token in vocabulary(pruned)]
    with torch.no_grad():
        expected = old(torch.tensor([base.encode(ENGLISH).ids])).logits[..., kept]
        torch.testing.assert_close(new(torch.tensor([pruned.encode(ENGLISH).ids])).logits, expected)
