"""What `resize` and `adapt` write is the source's own files, with only the vocabulary changed."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import transformers
from tiny_models import SIZES, gemma3, llama, logits_of, matrices, qwen3_5, reloaded

from support import SAMPLES, folder_bytes
from tokenizer_core import Corpus, InputError, Tokenizer, adapt, load, prune, resize
from tokenizer_core.adapting.model_files import source_of
from tokenizer_core.formats import huggingface
from tokenizer_core.formats.folder import save

pytestmark = pytest.mark.slow
ENGLISH = "The ferry was late again, and nobody seemed to mind."
PICTURES = {"boi_token": "<boi>", "eoi_token": "<eoi>", "image_token": "<img>"}


def read(path):
    return json.loads(path.read_text("utf-8"))


def edit(path, change):
    settings = read(path)
    change(settings)
    path.write_text(json.dumps(settings))


def weights(folder):
    from safetensors.torch import load_file

    return {k: v for path in folder.glob("*.safetensors") for k, v in load_file(path).items()}


def in_transformers_4(torch, *arguments):
    if not (python := os.environ.get("TOKLAB_TEST_OLDEST_PYTHON")):
        pytest.skip("TOKLAB_TEST_OLDEST_PYTHON names no Python with transformers 4.57")
    script = Path(__file__).with_name("in_transformers_4.py")
    env = os.environ | {"PATH_FOR_TORCH": str(Path(torch.__file__).parents[1])}
    child = subprocess.run([python, script, *arguments], env=env, capture_output=True, text=True)
    assert child.returncode == 0, child.stderr


@pytest.mark.full
def test_logits_stay_the_same_in_transformers_4_and_5(torch, folders, tmp_path):
    in_transformers_4(torch, "write", tmp_path)
    # As it is published, with the text model's settings at the top.
    edit(tmp_path / "qwen2_vl" / "config.json", lambda c: c.update(c.pop("text_config") | c))
    sources = {}
    for source in [tmp_path / name for name in ("llama", "gemma3", "flan", "qwen2_vl")]:
        out = tmp_path / f"{source.name}-big"
        resize(source, folders / "extended", out)
        sources[out] = source
    adapt(tmp_path / "llama-big", Corpus(SAMPLES), tmp_path / "adapted", minutes=0.002, test=["好"])
    sources[tmp_path / "adapted"] = tmp_path / "llama"

    in_transformers_4(torch, "run", *sources, *set(sources.values()))
    for out, source in sources.items():
        in_4 = [torch.load(f"{folder}.logits") for folder in (source, out)]
        in_5 = [logits_of(torch, folder) for folder in (source, out)]
        for old, new in (in_4, in_5):
            assert new.shape[-1] == 1300
            torch.testing.assert_close(new[..., :1000], old, msg=out.name)
        torch.testing.assert_close(in_4[1], in_5[1], atol=1e-3, rtol=1e-3, msg=out.name)
        grown = json.dumps(read(source / "config.json")).replace('_size": 1000', '_size": 1300')
        assert read(out / "config.json") == json.loads(grown)
        assert weights(out).keys() == weights(source).keys()


def test_every_other_tensor_keeps_its_name_dtype_and_bits(torch, folders, tmp_path):
    from safetensors.torch import save_file

    source = tmp_path / "model"
    qwen3_5(torch).bfloat16().save_pretrained(source)
    old = weights(source)
    old |= {key: torch.rand(2) for key in old if key.endswith("A_log")}
    old["mtp.fc.weight"] = torch.rand(16, 32).bfloat16()
    save_file(old, tmp_path / "weights", {"format": "pt"})
    (tmp_path / "weights").replace(source / "model.safetensors")
    resize(source, folders / "extended", tmp_path / "out")
    new = weights(tmp_path / "out")
    assert new.keys() == old.keys()
    for key, was in old.items():
        assert len(new[key]) == (1300 if len(was) == 1000 else len(was))
        torch.testing.assert_close(new[key][: len(was)], was, rtol=0, atol=0)


@pytest.mark.parametrize("form", ["shards", "pickle", "tied pickle", "narrow config", "twins"])
def test_weights_in_any_form(torch, folders, tmp_path, form):
    source = tmp_path / "model"
    model = llama(torch, source, tie_word_embeddings=form == "tied pickle")
    (source / "model.safetensors").unlink()
    if form == "twins":  # It was untied a moment ago.
        model.lm_head.weight.data.copy_(matrices(model)[0])
    if "pickle" in form:
        torch.save(model.state_dict(), source / "pytorch_model.bin")
    else:
        model.save_pretrained(source, max_shard_size="70KB" if form == "shards" else "1GB")
    if form == "narrow config":
        edit(source / "config.json", lambda config: config.update(dtype="bfloat16"))
    done = resize(source, folders / "extended", tmp_path / "out", init="gaussian")
    new = transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "out", dtype="float32")
    for name, was in model.state_dict().items():
        assert torch.equal(new.state_dict()[name][: len(was)], was), name
    assert done["tied"] == torch.equal(*matrices(new)) == (form == "tied pickle")
    assert (tmp_path / "out" / "model.safetensors.index.json").exists() == (form == "shards")
    assert not (tmp_path / "out" / "pytorch_model.bin").exists()


def test_other_files_are_copied_unless_they_are_stale(torch, folders, tmp_path, write):
    llama(torch, tmp_path / "model")
    save(load(folders / "base"), tmp_path / "model")
    carried = ["preprocessor_config.json", "LICENSE", "README.md", "modeling_x.py"]
    carried += ["1_Pooling/config.json", "2_Dense/model.safetensors"]
    stale = ["pytorch_model.bin", "pytorch_model.bin.index.json", "tf_model.h5", "model.onnx_data"]
    stale += ["consolidated.safetensors", "params.json", "x-q4.gguf", "onnx/config.json"]
    stale += ["vocab.json", "special_tokens_map.json", "added_tokens.json", "tokenization_x.py"]
    stale += ["optimizer.pt", "trainer_state.json", "checkpoint-5/config.json", ".git/HEAD"]
    for name in (*carried, *stale):
        write(f"model/{name}", "{ }")
    resize(tmp_path / "model", folders / "extended", out := tmp_path / "out")
    own = huggingface.FORMAT.files(load(out).definition)
    written = {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()}
    assert written == {*carried, *own, "config.json", "generation_config.json", "model.safetensors"}
    assert (out / "model.safetensors").stat().st_mode == (out / "LICENSE").stat().st_mode
    for name in (*carried, "generation_config.json"):
        assert (out / name).read_bytes() == (tmp_path / "model" / name).read_bytes()


def test_files_come_from_the_hub_too(torch, folders, tmp_path, monkeypatch):
    import huggingface_hub

    from tokenizer_core.adapting.model_files import copied_files

    listed = ["preprocessor_config.json", "pytorch_model.bin", "onnx/model.onnx", "merges.txt"]
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda name, revision: listed)
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda name, file, revision: (tmp_path / file).touch()
    )
    expected = {"preprocessor_config.json": tmp_path / "preprocessor_config.json"}
    assert copied_files("some/model", tmp_path) == (expected, [])
    assert list(folder_bytes(tmp_path)) == ["preprocessor_config.json"]

    def away(name, revision):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "list_repo_files", away)
    files, (note,) = copied_files("some/model", tmp_path)
    assert (files, "only those in the cache" in str(note)) == (expected, True)


def with_pictures(folders):
    start = load(folders / "base").definition
    return Tokenizer(start.with_tokens(list(PICTURES.values()), [], as_symbols=True))


@pytest.mark.full
@pytest.mark.parametrize("template_file", ["chat_template.json", "chat_template.jinja"])
def test_a_pruned_model_still_reads_pictures(torch, folders, tmp_path, template_file):
    from PIL import Image

    source, out = tmp_path / "model", tmp_path / "out"
    old = gemma3(torch, 1003, boi_token_index=1000, eoi_token_index=1001, image_token_index=1002)
    torch.nn.init.normal_(old.model.multi_modal_projector.mm_input_projection_weight)
    old.save_pretrained(source)
    edit(source / "config.json", lambda c: c.update(eoi_token_id=c.pop("eoi_token_index")))
    save(with_pictures(folders), tmp_path / "plain")
    transformers.Gemma3Processor(
        transformers.Gemma3ImageProcessor(size={"height": 16, "width": 16}),
        transformers.AutoTokenizer.from_pretrained(
            tmp_path / "plain", extra_special_tokens=PICTURES
        ),
        image_seq_length=4,
    ).save_pretrained(source)
    template = "<boi> function {{ messages[0].content }}"
    is_json = template_file.endswith("json")
    (source / template_file).write_text(
        json.dumps({"chat_template": template}) if is_json else template
    )
    prune(load(source), [ENGLISH], 600, tmp_path / "pruned", test=[ENGLISH])

    done = resize(source, tmp_path / "pruned", out)

    assert any("own chat template" in note for note in done["notes"]) == is_json
    config = read(out / "config.json")
    assert [config[k] for k in ("boi_token_index", "eoi_token_id", "image_token_index")] == [
        597,
        598,
        599,
    ]
    logits = []
    for folder in (source, out):
        processor = transformers.AutoProcessor.from_pretrained(folder)
        assert processor.chat_template == template
        picture = Image.new("RGB", (16, 16), "red")
        inputs = processor(images=picture, text=f"<boi>{ENGLISH}", return_tensors="pt")
        logits.append(reloaded(folder)(**inputs).logits)
    kept = list(map(load(source).token_to_id, load(out).definition.tokens))
    torch.testing.assert_close(logits[1], logits[0][..., kept])


def test_defaults_that_a_config_leaves_out_are_written_once_they_change():
    from tokenizer_core.adapting.model_files import ConfigChanges

    source = {"text_config": {"hidden_size": 64}, "codec": {"vocab_size": 9, "eos_token_id": 8}}
    config = transformers.Gemma3Config(text_config={"hidden_size": 64})
    changes = ConfigChanges(config)
    config.text_config.vocab_size = 7
    changes.new_ids = {0: 0, 1: 1, 2: 2, 255_999: 4, 256_000: 5, 262_144: 6}
    assert changes.applied_to("config.json", source) == source | {
        "text_config": {"hidden_size": 64, "vocab_size": 7},
        "boi_token_index": 4,
        "eoi_token_index": 5,
        "image_token_index": 6,
    }
    whisper = {"forced_decoder_ids": [[1, None], [2, 256_000]], "lang_to_id": {"en": 255_999}}
    assert changes.applied_to("generation_config.json", whisper) == {
        "forced_decoder_ids": [[1, None], [2, 5]],
        "lang_to_id": {"en": 4},
    }
    assert changes.notes() == []


def test_a_text_only_gemma_has_no_embedding_for_its_last_token(torch, folders, tmp_path):
    config = transformers.Gemma3TextConfig(vocab_size=1002, **SIZES)
    old = transformers.Gemma3ForCausalLM(config)
    save(base := with_pictures(folders), tmp_path / "model")
    old.save_pretrained(tmp_path / "model")
    new = Tokenizer(base.definition.with_tokens(["the the"], [], as_symbols=True))
    assert resize(tmp_path / "model", new, tmp_path / "out")["rows"] == 1004
    was, now = matrices(old)[0], matrices(reloaded(tmp_path / "out"))[0]
    assert torch.equal(now[:1002], was)
    torch.testing.assert_close(now[1002], was.mean(0))


def test_an_embedding_matrix_for_each_layer_grows_too(torch, folders, tmp_path):
    own = {"vocab_size_per_layer_input": 1000, "hidden_size_per_layer_input": 4}
    config = transformers.Gemma4TextConfig(vocab_size=1000, **SIZES, **own)
    old = transformers.Gemma4ForCausalLM(config)
    old.save_pretrained(tmp_path / "model")
    resize(tmp_path / "model", folders / "extended", tmp_path / "out")
    was, now = (m.model.embed_tokens_per_layer.weight for m in (old, reloaded(tmp_path / "out")))
    pieces = load(folders / "base").encode(load(folders / "extended").decode([1299])).ids
    assert torch.equal(now[:1000], was)
    torch.testing.assert_close(now[1299], was[pieces].mean(0))


def test_what_cannot_be_written_rightly_is_refused(torch, folders, tmp_path):
    def refusal(source):
        with pytest.raises(InputError) as caught:
            resize(tmp_path / source, folders / "extended", tmp_path / "out")
        assert not (tmp_path / "out").exists()
        return str(caught.value)

    model = llama(torch, tmp_path / "broken")
    (tmp_path / "broken" / "processor_config.json").write_text("{")
    assert "processor_config.json is not a JSON object" in refusal("broken")

    model.model.save_pretrained(tmp_path / "headless")
    edit(
        tmp_path / "headless" / "config.json",
        lambda c: c.update(architectures=["LlamaForCausalLM"]),
    )
    assert "Give a whole model" in refusal("headless")

    own = {"cross_attention_layers": [1], "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    config = transformers.models.mllama.configuration_mllama.MllamaTextConfig(
        vocab_size=1000, **SIZES, **own
    )
    transformers.MllamaForCausalLM(config).save_pretrained(tmp_path / "mllama")
    assert "cannot be resized" in refusal("mllama")


def test_the_address_of_a_models_page_serves_as_its_name():
    assert source_of("https://huggingface.co/a/b/tree/main") == source_of("a/b") == "a/b"
    with pytest.raises(InputError, match="hf download"):
        source_of("https://huggingface.co/a/b/tree/v2")
