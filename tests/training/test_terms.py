import re
from functools import cache
from itertools import product
from unittest.mock import patch

import pytest
import sentencepiece
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from libraries import needs_llama_cpp
from support import DATA, documents, json_of, manual_lines, needs_data
from tokenizer_core import InputError, TrainingWarning, export, extend, load, train
from tokenizer_core.tokenizer.jieba import UserWord
from tokenizer_core.training import term_merges
from tokenizer_core.training.terms import MAX_TERMS, read_terms

pytestmark = pytest.mark.filterwarnings("ignore::tokenizer_core.TrainingWarning")

TERMS = ["RAG", "Schrödinger", "自注意力", "注意力机制", "大语言模型", "namespace", "太阳能"]
SUBWORD_KINDS = ["bpe", "unigram", "byte-bpe"]


@cache
def text():
    return [*documents(), *manual_lines(), *["STORAGE is full. Add STORAGE."] * 30]


@cache
def with_terms(kind, terms=tuple(TERMS), **options):
    return train(text(), kind, vocab_size=5000, terms=terms, **options)


def pieces_of(tokenizer, line):
    return [line[start:end] for start, end in tokenizer.encode(line).offsets]


@pytest.mark.parametrize("kind", SUBWORD_KINDS)
def test_a_term_is_one_ordinary_token_alone_and_after_a_space(kind):
    tokenizer = with_terms(kind)
    reference = tokenizers.Tokenizer.from_str(json_of(tokenizer))
    assert all(token.special for token in reference.get_added_tokens_decoder().values())
    assert len(tokenizer) == 5000
    for term in TERMS:
        for form in (term, f" {term}"):
            (id_,) = reference.encode(form, add_special_tokens=False).ids
            assert reference.decode([id_]) == form
    assert pieces_of(tokenizer, " STORAGE") == pieces_of(with_terms(kind, ()), " STORAGE")


def test_a_term_is_a_word_of_the_word_kind():
    tokenizer = with_terms("word")
    found = pieces_of(tokenizer, "用大语言模型做RAG，STORAGE")
    assert {"大语言模型", "RAG", "STORAGE"} <= set(found)
    assert tokenizer.report.impossible_terms == ["Schrödinger"]


@pytest.mark.parametrize("kind", [*SUBWORD_KINDS, "word"])
def test_terms_stay_whole_in_text_and_cost_the_rest_little(kind):
    lines = "\n".join(text()).split("\n")
    stretches = re.findall("[一-鿿]{4}", "\n".join(lines))
    terms = tuple(dict.fromkeys(stretches[::500]))
    tokenizer, plain = with_terms(kind, terms), with_terms(kind, ())
    any_term = re.compile("|".join(terms))
    uses = cut = 0
    for line in filter(any_term.search, lines):
        ends = {end for _, end in tokenizer.encode(line).offsets}
        for use in any_term.finditer(line):
            uses += 1
            cut += any(at in ends for at in range(use.start() + 1, use.end()))
    assert uses >= len(terms) > 10
    assert cut <= uses // 100
    rest = [line for line in lines if not any_term.search(line)]
    assert len(tokenizer.flat_ids(rest)) < 1.01 * len(plain.flat_ids(rest))


@settings(max_examples=25)
@given(
    st.sampled_from(SUBWORD_KINDS),
    st.lists(st.text("ab北京é", min_size=1, max_size=6), min_size=1, max_size=8),
)
def test_any_terms_are_tokens_however_they_overlap(kind, terms):
    tokenizer = train(["北京ab 京北 aab北京北 bba é京"] * 3, kind, vocab_size=600, terms=terms)
    reference = tokenizers.Tokenizer.from_str(json_of(tokenizer))
    for form in (*terms, *(f" {term}" for term in terms)):
        assert len(reference.encode(form, add_special_tokens=False).ids) == 1


def test_the_work_grows_as_the_terms_do_where_all_overlap():
    characters = "天地玄黄宇宙洪荒日月盈昃"
    learned = [*map("".join, product(characters, repeat=2))]
    terms = [*map("".join, product(characters, repeat=3))]
    replay = term_merges._Replay
    with patch.object(replay, "_next_merge", autospec=True, side_effect=replay._next_merge) as look:
        assert set(terms) <= term_merges.with_terms(learned, terms).needed
    assert look.call_count <= 2 * 2 * len(terms)  # Each of two merges is asked for at two ends.


def test_many_texts_hash_the_dictionary_of_terms_no_more_than_one_does():
    tokenizer = with_terms("word")
    tokenizer.backend.tokenize(["好"])
    with patch.object(UserWord, "__hash__", return_value=0) as hashing:
        assert len(tokenizer.backend.tokenize(["大语言模型"] * 50).ids) == 50
    assert not hashing.called


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_sentencepiece_gives_a_term_one_id(kind, tmp_path):
    export(with_terms(kind), tmp_path, "sentencepiece", test=TERMS)
    model = sentencepiece.SentencePieceProcessor(str(tmp_path / "tokenizer.model"))
    assert [model.encode(term, out_type=str) for term in TERMS] == [[term] for term in TERMS]


@pytest.mark.slow
@pytest.mark.parametrize("format", ["huggingface", "tiktoken", "merges"])
def test_the_formats_of_a_byte_bpe_keep_its_terms(format, tmp_path):
    export(with_terms("byte-bpe"), tmp_path, format, test=["自注意力机制 RAG Schrödinger"])
    assert [len(each.ids) for each in load(tmp_path).encode_batch(TERMS)] == [1] * len(TERMS)


@needs_llama_cpp
@pytest.mark.parametrize("options", [{"kind": "bpe"}, {"kind": "byte-bpe", "like": "llama3"}])
def test_overlapping_terms_go_to_llama_cpp(options, tmp_path):
    check = export(with_terms(**options), tmp_path, "gguf", test=["自注意力机制和注意力机制"])
    assert "llama" in check.library


def test_absent_and_impossible_terms_are_named(toklab, write, tmp_path):
    corpus = write("corpus.txt", "STORAGE and GPT-4 and cats. 北京\n" * 20)
    terms = write("terms.txt", "RAG\nGPT-4\ncats\n北京\n上海\n")
    options = ["--kind=byte-bpe", "--terms", terms, "--out", tmp_path / "out", "--json"]
    assert toklab("train", corpus, *options)["terms"] == {
        "absent": ["RAG", "上海"],
        "impossible": ["GPT-4"],
    }
    assert "RAG, 上海" in toklab.notes
    assert "GPT-4" in toklab.notes
    with pytest.warns(TrainingWarning, match="lacks"):
        assert train(["STORAGE"], terms=["GPT-4"]).encode("GPT-4").tokens == ["GPT-4"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_a_file_of_terms_as_people_save_it(write, encoding):
    lines = "自注意力\t12\r\n\r\n  RAG \r\n自注意力\r\nNew York, NY\r\n大语言模型"
    terms = read_terms(write("terms.txt", lines.encode(encoding)))
    assert terms == ("自注意力", "RAG", "New York, NY", "大语言模型")


def test_what_cannot_work_is_refused(write):
    many = [f"term{chr(0x4E00 + n % 300)}{chr(0x5E00 + n // 300)}" for n in range(MAX_TERMS + 1)]
    with pytest.raises(InputError, match="more than 50,000 terms"):
        train(["text"], terms=many)
    with pytest.raises(InputError, match="vocab_size must be at least"):
        train(["text"], terms=many[:300], vocab_size=700)
    with pytest.raises(InputError, match="does nothing for char"):
        train(["text"], "char", terms=["RAG"])
    with pytest.raises(InputError, match="jieba dictionary"):
        read_terms(write("dict.txt", "".join(f"词{n} 3 n\n" for n in range(20))))


@needs_data
@pytest.mark.slow
def test_an_extension_has_the_terms_and_keeps_english(tmp_path):
    base = load(DATA / "mistral.model")
    extend(base, documents()[:-1], 600, tmp_path, terms=["自注意力", "注意力机制", "RAG"])
    model = sentencepiece.SentencePieceProcessor(str(tmp_path / "tokenizer.model"))
    assert len(model) == len(base) + 600
    assert model.encode("RAG 自注意力 (注意力机制)", out_type=str) == [
        *("▁RAG", "▁自注意力", "▁(", "注意力机制", ")"),
    ]
    english = "\n".join(manual_lines())
    assert model.encode(english) == base.encode(english).ids
