"""--like, --chat-template and --reserve, and options that a kind cannot honour."""

import json
import re
import unicodedata
from collections import Counter

import pytest
import tiktoken
from hypothesis import given

from support import SAMPLE_CORPORA, SAMPLES, documents, json_of, pretrained, texts, trained
from tokenizer_core import Corpus, InputError, TrainOptions, compare, export, load, train
from tokenizer_core.tokenizer import chat
from tokenizer_core.tokenizer.components import TextRules, from_byte_level
from tokenizer_core.tokenizer.pre_tokenizer import NormalizedText
from tokenizer_core.training.families import FAMILIES

LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
CHAT = SAMPLES / "chat.txt"


def test_like_llama3_gives_the_ids_of_tiktoken_with_its_pattern():
    tokenizer = trained("byte-bpe", like="llama3")
    ranks = {from_byte_level(token): id_ for token, id_ in tokenizer.get_vocab().items()}
    reference = tiktoken.Encoding("x", pat_str=LLAMA3, mergeable_ranks=ranks, special_tokens={})
    for text in documents()[::7]:
        assert tokenizer.encode(text).ids == reference.encode_ordinary(text)
    assert tokenizer.encode("a", add_special_tokens=True).tokens == ["<|begin_of_text|>", "a"]


@pytest.mark.parametrize("name", FAMILIES)
def test_training_counts_the_pieces_that_encoding_cuts(name):
    tokenizer = trained("byte-bpe", like=name)

    # regex knows newer characters than tokenizers does. For those, a count can be a little off.
    @given(texts.filter(lambda text: "Cn" not in map(unicodedata.category, text)))
    def same_pieces(text):
        # A NUL parts documents when they are counted.
        found = (
            piece for part in text.split("\0") for piece in tokenizer.backend.pre_tokenize(part)
        )
        counted = FAMILIES[name].split(TextRules()).count(NormalizedText(text, TextRules()))
        assert dict(counted.items()) == Counter(from_byte_level(piece).decode() for piece in found)

    same_pieces()


def test_like_qwen2_composes_accents_and_cuts_digits_singly():
    tokenizer = train(
        ["cafe\u0301 2025 " * 50], "byte-bpe", TrainOptions(vocab_size=300, like="qwen2")
    )
    assert [tokenizer.decode([id_]) for id_ in tokenizer.encode("cafe\u0301 20").ids] == [
        "café",
        " ",
        "2",
        "0",
    ]
    assert tokenizer.special_tokens == dict.fromkeys(["eos", "pad"], "<|endoftext|>")


@pytest.mark.slow
def test_like_a_tokenizer_takes_its_steps_specials_and_template():
    source = pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer = train(documents(), "byte-bpe", TrainOptions(vocab_size=1000, like=source))
    assert (
        json.loads(json_of(tokenizer))["pre_tokenizer"]
        == json.loads(json_of(source))["pre_tokenizer"]
    )
    assert tokenizer.special_tokens == source.special_tokens
    assert tokenizer.definition.config.chat_template == source.definition.config.chat_template
    with pytest.raises(InputError, match="needs a byte-level BPE"):
        TrainOptions(like=trained("bpe"))


def test_the_cost_of_a_split_is_measured():
    hindi = (SAMPLE_CORPORA / "languages" / "hi.txt").read_text("utf-8").splitlines()
    corpus = [f"{line} {number}" for number in range(20) for line in hindi]
    note = str(
        train(corpus, "byte-bpe", TrainOptions(vocab_size=900, like="gpt2")).provenance.notes[0]
    )
    theirs, ours = (
        int(n.replace(",", "")) for n in re.search(r": (\S+) on .* against (\S+)", note).groups()
    )
    assert theirs > 1.5 * ours  # GPT-2's pattern cuts at every vowel sign.
    assert f"{theirs / ours - 1:+.1%}" in note


def test_spare_tokens_are_special_and_counted_in_the_size():
    tokenizer = trained("bpe", reserve=30, vocab_size=1000)
    assert (tokenizer.vocab_size, len(tokenizer.definition.specials)) == (1000, 34)
    assert tokenizer.encode("<|reserved_special_token_29|>", allow_special=True).ids == [33]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["t.jinja", "tokenizer_config.json"])
def test_a_template_from_a_file_brings_its_markers(name, write, toklab, tmp_path):
    template = "{% for m in messages %}{{ '<|' + m.role + '|>' }}{{ m.content }}<|end|>{% endfor %}"
    content = template if name == "t.jinja" else json.dumps({"chat_template": template})
    toklab(
        "train", CHAT, "--chat-template", write(name, "\ufeff" + content), "--out", tmp_path / "t"
    )
    tokenizer = load(tmp_path / "t")
    assert [*tokenizer.definition.specials][4:] == [
        "<|end|>",
        "<|user|>",
        "<|assistant|>",
        "<|system|>",
    ]
    assert tokenizer.special_tokens["eos"] == "<|end|>"
    assert "chat" in export(tokenizer, tmp_path / "e").checked


@pytest.mark.slow
@pytest.mark.parametrize(
    ("template", "reason"),
    [
        ("{% for %}", "TemplateSyntaxError"),
        ("{{ 'a' * 10**11 }}", "MemoryError|Overflow"),
        ("{{ ''.__class__.__mro__ }}", "SecurityError"),
    ],
)
def test_a_bad_template_gets_a_message(template, reason):
    with pytest.raises(InputError, match=reason):
        chat.render(template, chat.EXAMPLE, {})


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--kind", "char", "--digit-group", "1"], "--digit-group does nothing for char"),
        (["--kind", "byte", "--digit-group", "3"], "--digit-group does nothing for byte"),
        (["--kind", "bpe", "--like", "gpt2"], "--like does nothing for bpe"),
        (["--kind", "char", "--engine", "sentencepiece"], "--engine does nothing for char"),
        (["--kind", "byte-bpe", "--no-fallback"], "--no-fallback does nothing"),
        (["--kind", "wordpiece", "--word-guided"], "--word-guided does nothing"),
        (["--no-hmm"], "--no-hmm does nothing for bpe"),
        (["--like", "qwen2", "--nfkc"], "the family decides"),
        (["--like", "qwen"], "gpt2, llama3, qwen2"),
        (["--chat-template", "chatlm"], "Give chatml"),
        (["--like", "qwen2", "--chat-template", "{{ bos_token }}"], "has none. Add one"),
        (["--reserve", "400", "--vocab-size", "600"], "leaves no room"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_an_error(flags, message, toklab, tmp_path):
    assert message in toklab("train", CHAT, *flags, "--out", tmp_path / "t", fails=True)


def test_an_option_that_only_some_kinds_have_is_a_warning():
    options = TrainOptions(vocab_size=600, digit_group=1)
    assert (
        "digit_group does not apply to char."
        in compare(documents(), ["char", "byte-bpe"], options).warnings
    )


def test_a_wordpiece_cannot_have_a_word_as_a_special_token():
    with pytest.raises(InputError, match="'the' for ordinary text"):
        train(["the cat and the hat"], "wordpiece", TrainOptions(special_tokens=["eos=the"]))


def test_a_document_that_names_a_file_gets_a_warning():
    with pytest.warns(UserWarning, match=r"Corpus\(path\)"):
        train([str(CHAT)], "char")


def test_decode_and_allow_special(toklab, tmp_path):
    toklab("train", CHAT, "--like", "qwen2", "--out", tmp_path)
    text = "<|im_start|>好\n"
    plain = toklab("encode", tmp_path, text, "--json")["ids"]
    read = toklab("encode", tmp_path, text, "--allow-special", "--json")["ids"]
    assert (1 in plain, read[0]) == (False, 1)
    assert toklab("decode", tmp_path, *read, "--json") == {"text": text}
    assert toklab("decode", tmp_path, plain) == text + "\n"
    assert "is not an id" in toklab("decode", tmp_path, 10**7, fails=True)
    assert "'x' is not a whole number" in toklab("decode", tmp_path, "1,x", fails=True)


def test_a_size_that_bytes_cannot_fill_gets_a_note():
    assert "260 tokens, fewer than the 5,000" in str(trained("byte").provenance.notes[0])


def test_parity_steers_a_family_by_any_name_of_a_language():
    folder = SAMPLE_CORPORA / "languages"
    corpus = Corpus([folder / "en.txt", folder / "th.txt"])
    lines = {"English": ["The river is wide."], "tha_Thai": ["แม่น้ำกว้าง"]}
    options = TrainOptions(vocab_size=400, like="llama3", parity=lines)
    assert len(train(corpus, "byte-bpe", options).provenance.steered) == 2


def test_the_cost_of_a_split_is_measured_on_the_comparisons_own_test_text():
    found = compare(documents(), ["byte-bpe"], like="qwen2", vocab_size=2000)
    (note,) = [str(n) for n in found.tokenizers["byte-bpe"].provenance.notes if "split" in str(n)]
    assert f"{found.rows[0]['tokens']:,} on held-out text" in note
