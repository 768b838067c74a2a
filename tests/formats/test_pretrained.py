import base64
import json
import random
import shutil

import pytest
import sentencepiece
import tiktoken
from transformers import AutoTokenizer

from support import DATA, SAMPLES, documents, needs_data, pretrained, trained, vocabulary
from tokenizer_core import InputError, evaluate, export, load
from tokenizer_core.formats.base import EDGE_CASES

BERT, T5 = "distilbert/distilbert-base-uncased", "google-t5/t5-small"
GPT2, XLMR = "openai-community/gpt2", "FacebookAI/xlm-roberta-base"


def real_lines():
    files = [
        DATA / "zh_test.txt",
        DATA / "python_code.txt",
        DATA / "en" / "austen.txt",
        DATA / "languages" / "th.txt",
    ]
    lines = ([line for line in path.read_text("utf-8").split("\n") if line] for path in files)
    return [line for some in lines for line in random.Random(0).sample(some, 250)]


@pytest.mark.slow
def test_distilbert_on_four_characters():
    encoding = pretrained(BERT).encode("马高食香", add_special_tokens=True)
    assert encoding.ids == [101, 100, 1981, 1978, 1979, 102]
    assert " ".join(encoding.tokens) == "[CLS] [UNK] 高 食 香 [SEP]"


@pytest.mark.slow
def test_t5_seems_to_compress_best_and_is_not_the_winner():
    comparison = evaluate([pretrained(T5), trained("bpe")], documents()[-120:-1])
    t5, ours = comparison.rows
    assert t5["chars_per_token"] > ours["chars_per_token"]
    assert t5["lost_rate"] > 0.7
    assert comparison.findings[1].startswith("Of those that keep the text, bpe")
    assert comparison.warnings[0].startswith(f"{T5} loses")


@pytest.mark.full
@needs_data
@pytest.mark.parametrize(("name", "size"), [(GPT2, 50_257), (XLMR, 250_002)])
def test_ids_equal_those_of_transformers(name, size):
    tokenizer, lines = pretrained(name), real_lines()
    expected = AutoTokenizer.from_pretrained(name)(lines)["input_ids"]
    assert [tokenizer.encode(line, add_special_tokens=True).ids for line in lines] == expected
    assert tokenizer.vocab_size == size


@pytest.mark.slow
def test_a_space_marker_splits_no_character_and_whitespace_is_not_lost():
    assert evaluate([pretrained(XLMR)], ["喜欢 北京"]).rows[0]["split_char_rate"] == 0
    row = evaluate([pretrained(BERT)], ["the  cat\nsat"]).rows[0]
    assert (row["lost_rate"], row["round_trip_rate"]) == (0, 0)


@pytest.mark.slow
@needs_data
def test_mistral_gives_its_own_ids_and_converts(tmp_path):
    model, lines = DATA / "mistral.model", real_lines()
    expected = sentencepiece.SentencePieceProcessor(model_file=str(model)).encode(lines)
    assert load(model).tokenize(lines).rows() == expected
    export(load(model), tmp_path, "huggingface", test=lines)
    assert load(tmp_path / "tokenizer.json").tokenize(lines).rows() == expected
    assert (
        AutoTokenizer.from_pretrained(tmp_path).encode("Hi")
        == load(model).encode("Hi", True).ids
        == [1, 15359]
    )


@pytest.mark.slow
@pytest.mark.parametrize("format_name", ["huggingface", "tiktoken", "merges"])
def test_gpt2_converts_and_opens_again(format_name, tmp_path):
    export(pretrained(GPT2), tmp_path, format_name)
    (tmp_path / "tokenizer_lab.json").unlink()
    again = load(tmp_path)
    assert again.encode("Hi", add_special_tokens=True).ids == [17250]
    assert again.tokenize(EDGE_CASES).rows() == pretrained(GPT2).tokenize(EDGE_CASES).rows()
    assert (again.vocab_size, again.special_tokens["eos"]) == (50_257, "<|endoftext|>")


@pytest.mark.slow
def test_berts_vocab_txt(write):
    original = pretrained(BERT)
    bare = load(write("vocab.txt", "\r\n".join(vocabulary(original))))
    for text in [*EDGE_CASES, "Café HELLO 马高食香"]:
        assert bare.encode(text, True).ids == original.encode(text, True).ids


def test_a_tiktoken_file_with_a_pattern_that_tokenizers_would_misread(write):
    tokens = [bytes([value]) for value in range(256)] + [b"12", b"34", b"1234", b" \n", b"ab"]
    path = write(
        "x.tiktoken", b"".join(b"%s %d\n" % (base64.b64encode(t), n) for n, t in enumerate(tokens))
    )
    pattern = r"\p{N}{1,3}+|\p{L}++|\s++$|\s|."
    ranks = {token: rank for rank, token in enumerate(tokens)}
    theirs, ours = (
        tiktoken.Encoding("x", pat_str=pattern, mergeable_ranks=ranks, special_tokens={}),
        load(path, pattern=pattern),
    )
    for text in ("12341234", "ab \nab \n", "ab, ab"):
        assert ours.encode(text).ids == theirs.encode_ordinary(text)
    with pytest.raises(InputError, match="would be dropped"):
        load(path, pattern=pattern.removesuffix("|."))
    with pytest.raises(InputError, match=r"\(pattern\)"):
        load(path)


def test_merges_with_a_word_end_suffix(write):
    tokens = ["<unk>", "l", "o", "w", "w</w>", "#", "#</w>", "lo", "low</w>", "##</w>"]
    write("vocab.json", json.dumps({token: id_ for id_, token in enumerate(tokens)}))
    tokenizer = load(write("merges.txt", "#version: 0.2\n# #</w>\nl o\nlo w</w>\n"))
    assert tokenizer.encode("low lowx ##").tokens == ["low</w>", "lo", "w", "<unk>", "##</w>"]


def test_the_older_form_with_a_word_end_of_its_own(write, tmp_path):
    tokens = ["<|endoftext|>", "<|unk|>", "</w>", "l", "o", "w", "e", "lo", "low", "low</w>"]
    write("merges.txt", "l o\nlo w\nlow </w>\n")
    tokenizer = load(write("vocab.txt", "\n".join(tokens)))
    assert tokenizer.encode("low  lowe 好").ids == [9, 8, 6, 2, 1, 2]
    assert tokenizer.decode([9, 8, 6, 2]) == "low lowe"
    assert tokenizer.special_tokens == {"eos": "<|endoftext|>", "unk": "<|unk|>"}
    assert [(span.start, span.end) for span in tokenizer.spans("low low")] == [
        (0, 3),
        (3, 4),
        (4, 7),
    ]
    write("merges.txt", "l o\nl w\n")
    with pytest.raises(InputError, match=r"Line 2 of merges\.txt"):
        load(tmp_path)


@pytest.mark.parametrize("kind", ["word", "byte-bpe"])
def test_one_of_our_zips(kind, tmp_path):
    from tokenizer_core.formats.folder import save

    save(trained(kind), tmp_path / "in" / "nested")
    again = load(shutil.make_archive(tmp_path / "mine", "zip", tmp_path / "in"))
    assert (again.name, again.provenance) == ("mine", trained(kind).provenance)
    assert again.tokenize(EDGE_CASES).rows() == trained(kind).tokenize(EDGE_CASES).rows()


@pytest.mark.slow
def test_a_default_sentencepiece_unigram_converts(tmp_path):
    settings = {"model_prefix": tmp_path / "m", "vocab_size": 2000, "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(input=SAMPLES / "news.txt", **settings)
    export(load(tmp_path / "m.model"), tmp_path / "out")
    expected = load(tmp_path / "m.model").encode(" 我爱  北京，ＡＢ ").ids
    assert AutoTokenizer.from_pretrained(tmp_path / "out").encode(" 我爱  北京，ＡＢ ") == expected


@pytest.mark.slow
def test_further_special_tokens_stay_special(tmp_path):
    export(pretrained(T5), tmp_path)
    assert len(AutoTokenizer.from_pretrained(tmp_path).all_special_tokens) == 103
