"""What transformers makes of an export: chat templates, end tokens, and a model's folder."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import sentencepiece

from libraries import both_versions, in_transformers
from support import DATA, KINDS, SAMPLES, documents, needs_data, pretrained, trained, vocabulary
from tokenizer_core import InputError, Tokenizer, export, extend, load
from tokenizer_core.formats import hub, registry
from tokenizer_core.formats.folder import save

pytestmark = pytest.mark.slow

TEXTS = ["我爱北京天安门", "The river,   at 7:15.", "def f(x):\n        return x\n", "Café 😀龘"]
CHATML = "<|im_start|>{}\n{}<|im_end|>\n"


@both_versions
def test_chat_markers_and_the_end_token_are_single_tokens(version, tmp_path):
    kinds = [*KINDS, "byte-bpe"]
    tokenizers = [trained(kind, chat_template="chatml") for kind in kinds]
    for kind, tokenizer in zip(kinds, tokenizers, strict=True):
        save(tokenizer, tmp_path / kind)
    answers = in_transformers(version, [tmp_path / kind for kind in kinds], TEXTS)
    for tokenizer, answer in zip(tokenizers, answers, strict=True):
        start, end = map(tokenizer.token_to_id, ["<|im_start|>", "<|im_end|>"])
        question, reply, line = (
            tokenizer.encode(text).ids
            for text in ("user\n北京的天气怎么样？", "assistant\n今天很好。", "\n")
        )
        assert answer["chat"] == [start, *question, end, *line, start, *reply, end, *line]
        assert answer["ended"] == [*tokenizer.encode(TEXTS[0]).ids, end]
        assert end not in tokenizer.encode("<|im_end|>").ids


def folder_of_hub(name, folder):
    pretrained(name)
    return shutil.copytree(hub.download(name)[0].parent, folder)


def write_config(folder, **values):
    (folder / "tokenizer_config.json").write_text(json.dumps(values))


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("sources")
    found = {
        name: folder_of_hub(name, tmp_path / name)
        for name in ("openai-community/gpt2", "FacebookAI/xlm-roberta-base", "google-t5/t5-small")
    }
    found["bert"] = bert = tmp_path / "bert"
    bert.mkdir()
    tokens = vocabulary(pretrained("distilbert/distilbert-base-uncased"))
    (bert / "vocab.txt").write_text("\n".join(tokens) + "\n", "utf-8")
    write_config(bert, tokenizer_class="BertTokenizer", model_max_length=128)
    found["llama"] = llama = tmp_path / "llama"
    llama.mkdir()
    sentencepiece.SentencePieceTrainer.train(
        input=SAMPLES / "news.txt",
        model_prefix=llama / "tokenizer",
        model_type="bpe",
        vocab_size=2500,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        minloglevel=2,
    )
    template = "{% for m in messages %}{{ bos_token }}{{ m.content }}{{ eos_token }}{% endfor %}"
    write_config(
        llama,
        tokenizer_class="LlamaTokenizer",
        legacy=False,
        add_bos_token=True,
        pad_token="</s>",
        padding_side="left",
        chat_template=template,
    )
    return found


@pytest.fixture(scope="module")
def exports(sources, tmp_path_factory):
    exports = [tmp_path_factory.mktemp("export") / "out" for _ in sources]
    for source, out in zip(sources.values(), exports, strict=True):
        # A workspace keeps it in a folder of ours, and exports it from there.
        save(load(source), stored := out.with_suffix(".stored"))
        check = export(load(stored), out)
        assert ("source" in check.checked, check.warnings) == (True, []), source
    return exports


@pytest.mark.full
@both_versions
def test_a_pretrained_tokenizer_behaves_as_its_source(version, sources, exports):
    answers = in_transformers(version, [*sources.values(), *exports], TEXTS)
    for name, source, exported in zip(sources, answers, answers[len(sources) :], strict=False):
        assert exported == source, name
    gpt2, xlmr, _, bert, llama = answers[len(sources) :]
    assert gpt2["roles"]["bos"] == gpt2["roles"]["unk"] == "<|endoftext|>"
    assert (xlmr["roles"]["sep"], xlmr["roles"]["cls"]) == ("</s>", "<s>")
    assert (bert["max_length"], llama["roles"]["pad"]) == (128, "</s>")


@pytest.mark.full
def test_an_extension_keeps_the_configuration(sources, tmp_path):
    for name in ("openai-community/gpt2", "llama"):
        extend(load(sources[name]), documents()[::5], 50, out := tmp_path / "extended" / name)
        before, after = in_transformers("installed", [sources[name], out], TEXTS)
        for key in ("roles", "specials", "max_length", "padding_side"):
            assert after[key] == before[key]
        assert (after["size"], bool(after["chat"])) == (before["size"] + 50, name == "llama")


@needs_data
def test_mistrals_runs_of_spaces_get_the_ids_of_sentencepiece(tmp_path):
    shutil.copy(DATA / "mistral.model", tmp_path / "tokenizer.model")
    write_config(tmp_path, tokenizer_class="LlamaTokenizer", legacy=False)
    texts = [f"a{' ' * count}b" for count in range(40)]
    reference = sentencepiece.SentencePieceProcessor(model_file=str(DATA / "mistral.model"))
    assert load(tmp_path).tokenize(texts).rows() == reference.encode(texts)


def test_a_lost_role_fails_the_check_against_the_source(tmp_path):
    gpt2 = pretrained("openai-community/gpt2").definition
    fewer = gpt2.with_config(roles={"eos": "<|endoftext|>"})
    export(Tokenizer(fewer), tmp_path / "as-asked")
    with pytest.raises(InputError, match="check of the roles"):
        export(
            Tokenizer(
                fewer.with_source_files(reference_outputs=gpt2.source_files.reference_outputs)
            ),
            tmp_path / "out",
        )


def test_spelled_out_markers_fail_the_check(tmp_path, monkeypatch):
    real = registry.FORMATS["huggingface"]

    def files(definition):
        written = real.files(definition)
        config = json.loads(written["tokenizer_config.json"]) | {"split_special_tokens": True}
        return written | {"tokenizer_config.json": json.dumps(config).encode()}

    monkeypatch.setitem(registry.FORMATS, "huggingface", replace(real, files=files))
    with pytest.raises(InputError, match="failed its check"):
        export(trained("char"), tmp_path)


def test_a_folder_that_spelled_out_its_markers_is_exported_fixed(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "released" / "tokenizers_1.zip", tmp_path)
    assert json.loads((tmp_path / "bpe" / "tokenizer_config.json").read_bytes())[
        "split_special_tokens"
    ]
    export(load(tmp_path / "bpe"), tmp_path / "out")
    assert in_transformers("installed", [tmp_path / "out"], TEXTS)[0]["ended"][-1] == 2


@pytest.mark.usefixtures("real_children")
def test_another_tokenizers_template_in_the_folder_is_pointed_out(tmp_path, write):
    write("chat_template.jinja", "{{ messages }}")
    assert "chat_template.jinja" in str(export(trained("char"), tmp_path).warnings[-1])


@needs_data
def test_a_legacy_llama_keeps_its_prefix_before_a_space(tmp_path):
    shutil.copy(DATA / "mistral.model", tmp_path / "tokenizer.model")
    write_config(tmp_path, tokenizer_class="LlamaTokenizer", legacy=True)
    assert load(tmp_path).encode(" two").ids == load(DATA / "mistral.model").encode(" two").ids


@pytest.mark.parametrize(("like", "format_name"), [("qwen2", "gguf"), ("gpt2", "merges")])
def test_a_family_that_adds_no_tokens_adds_none_from_any_export(like, format_name, tmp_path):
    export(trained("byte-bpe", like=like), tmp_path, format_name)
    assert load(tmp_path).encode("a", add_special_tokens=True).tokens == ["a"]


def test_a_mask_that_takes_the_space_before_it(tmp_path):
    roberta = pretrained("FacebookAI/roberta-base")
    with pytest.raises(InputError, match="spaces around"):
        export(roberta, tmp_path, "gguf")
    alike = trained("byte-bpe", like=roberta)
    assert len(alike.encode("a <mask>", allow_special=True).ids) == 2
