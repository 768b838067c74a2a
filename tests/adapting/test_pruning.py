import json
from collections import Counter
from functools import partial
from itertools import pairwise

import pytest
import sentencepiece
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from support import DATA, SAMPLES, documents, needs_data, pretrained, trained, vocabulary
from tokenizer_core import Corpus, InputError, Tokenizer, TrainOptions, load, prune, train
from tokenizer_core.adapting import pruning
from tokenizer_core.adapting.pruning import removal_order
from tokenizer_core.corpus.corpus import batches_of
from tokenizer_core.corpus.documents import texts_in
from tokenizer_core.corpus.holdout import Holdout
from tokenizer_core.evaluation.vocabulary import Vocabulary
from tokenizer_core.formats.folder import save
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.models import BPE, merges_of, numbered

EDGE_CASES = " 龘😀 naïve\tcafé\n  ภาษาไทย"


def by_hand(*tokens):
    """A BPE that lists every split of each token, as Llama's does."""
    return Definition(model=BPE(vocab=numbered(tokens), merges=merges_of(tokens)))


def test_leaves_go_first_and_their_uses_pass_to_their_parts():
    definition = by_hand("a", "b", "c", "ab", "bc", "abc", "cc")
    # abc is built from ab, so bc is a leaf from the start. ab has 1 + 3 uses once abc has gone.
    assert removal_order(definition, [0, 0, 0, 1, 2, 3, 4]) == ["bc", "abc", "cc", "ab"]
    assert removal_order(definition, [0] * 7) == ["cc", "abc", "bc", "ab"]


def test_no_sum_of_priors_outweighs_a_use():
    definition = by_hand("a", "b", "c", "ab", "abc", "abb", "cc")
    order = removal_order(definition, [0, 0, 0, 0, 0, 0, 1], [0, 0, 0, 0.4, 0.3, 0.5, 0])
    assert order == ["abc", "abb", "ab", "cc"]


def met_while_merging(base, texts):
    """Every token that stands in a text at some point of a slow, obvious BPE."""
    ranks = {merge: rank for rank, merge in enumerate(base.definition.model.merges)}
    met = set()
    for word in {word for text in texts for word in base.backend.pre_tokenize(text)}:
        pieces = list(word)
        while found := [(ranks[p], at) for at, p in enumerate(pairwise(pieces)) if p in ranks]:
            _, at = min(found)
            pieces[at : at + 2] = [pieces[at] + pieces[at + 1]]
            met.add(pieces[at])
    return met


@settings(max_examples=60)
@given(st.lists(st.text("abc", min_size=1, max_size=12), min_size=1, max_size=8), st.data())
def test_what_the_text_needs_goes_last_whatever_the_priors(words, data):
    learned = vocabulary(train(["abc", *words * 2], "bpe", TrainOptions(vocab_size=300)))
    base = Tokenizer(by_hand(*(token for token in learned if not token.strip("abc"))))
    size = base.vocab_size
    uses = Counter(base.flat_ids(words[::2]).tolist())
    priors = data.draw(st.lists(st.floats(0, 100), min_size=size, max_size=size))
    order = removal_order(base.definition, [uses[id_] for id_ in range(size)], priors)
    needed = met_while_merging(base, words[::2])
    assert set(order[len(order) - len(needed) :]) == needed


@pytest.mark.slow
@pytest.mark.parametrize("held_bytes", [2_000_000, 3000])
def test_all_of_the_corpus_is_counted_and_the_figure_is_of_unseen_text(
    held_bytes, tmp_path, monkeypatch
):
    """With 3,000 bytes, the corpus is larger than what is held in memory. It can be read once."""
    monkeypatch.setattr(pruning, "Holdout", partial(Holdout, held_bytes))
    base, corpus = trained("byte-bpe"), list(Corpus(SAMPLES / "news.txt"))
    needed = met_while_merging(base, corpus)
    keep = 260 + len(needed)
    audit = prune(base, iter(corpus), keep, tmp_path / "all")
    assert set(vocabulary(load(tmp_path / "all"))[260:]) == needed
    assert audit["used"] == len(set(base.flat_ids(corpus).tolist()))

    holdout = Holdout(held_bytes)
    rest = list(texts_in(holdout.split(batches_of(corpus))))
    apart = prune(base, rest, keep, tmp_path / "rest", test=holdout.test)
    assert audit["tokens"] == apart["tokens"] == len(load(tmp_path / "rest").flat_ids(holdout.test))
    assert audit["more_tokens"] > 0
    assert (audit["repruned"], apart["repruned"]) == (True, False)
    assert "pruned without it" in (tmp_path / "all" / "README.md").read_text("utf-8")


@pytest.mark.full
@needs_data
def test_gpt2_keeps_every_token_of_a_corpus_that_fits(tmp_path):
    name, corpus = "openai-community/gpt2", Corpus(DATA / "en" / "state_of_the_union.txt")
    prune(pretrained(name), corpus, 30_000, tmp_path)
    before, after = map(AutoTokenizer.from_pretrained, (name, tmp_path))
    assert len(after) == 30_000
    assert [*map(after.tokenize, corpus)] == [*map(before.tokenize, corpus)]


@settings(max_examples=60)
@given(st.lists(st.text("abc", min_size=1, max_size=12), min_size=1, max_size=8), st.data())
def test_kept_tokens_are_reached_and_text_of_them_is_tokenized_as_before(words, data):
    learned = vocabulary(train(["abc", *words * 2], "bpe", TrainOptions(vocab_size=300)))
    base = Tokenizer(by_hand(*(token for token in learned if not token.strip("abc"))))
    uses = Counter(base.flat_ids(words[::2]).tolist())
    order = removal_order(base.definition, [uses[id_] for id_ in range(base.vocab_size)])
    assert len(order) == base.vocab_size - 3
    removed = order[: data.draw(st.integers(0, len(order)))]
    pruned = Tokenizer(base.definition.without_tokens(removed))
    for text in [*words, *vocabulary(base)]:
        before, after = base.backend.tokenize_piece(text), pruned.backend.tokenize_piece(text)
        was, now = [*map(base.id_to_token, before)], [*map(pruned.id_to_token, after)]
        assert "".join(now) == text
        assert now == was or set(was) & set(removed)


@pytest.mark.full
@pytest.mark.parametrize("kind", ["bpe", "byte-bpe", "unigram", "wordpiece"])
def test_each_kind_keeps_what_the_corpus_uses(kind, tmp_path):
    base, corpus = trained(kind), list(Corpus(SAMPLES / "chat.txt"))
    audit = prune(base, corpus, 4500, tmp_path, test=corpus)
    pruned = load(tmp_path)
    assert (pruned.vocab_size, audit["more_tokens"]) == (4500, 0)
    assert pruned.special_tokens == base.special_tokens
    assert pruned.encode(corpus[0]).tokens == base.encode(corpus[0]).tokens
    for text in [EDGE_CASES, *documents()[::7]]:
        assert pruned.decode(pruned.encode(text).ids) == base.decode(base.encode(text).ids)


@pytest.mark.full
def test_a_chat_model_keeps_its_prompt(tmp_path):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    audit = prune(pretrained(name), Corpus(SAMPLES), 1000, tmp_path)
    assert audit["params_saved"] == (49_152 - 1000) * 576
    chat = [{"role": "user", "content": "我"}]
    prompts = [
        loaded.tokenize(
            loaded.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        )
        for loaded in map(AutoTokenizer.from_pretrained, (name, tmp_path))
    ]
    assert prompts[0] == prompts[1]


@pytest.mark.full
@needs_data
def test_a_sentencepiece_base_keeps_its_model_file(tmp_path):
    base, corpus = load(DATA / "mistral.model"), Corpus(DATA / "en" / "state_of_the_union.txt")
    audit = prune(base, corpus, 16_000, tmp_path)
    assert 0 < audit["more_tokens"] < 0.01
    assert not Vocabulary(load(tmp_path)).unreachable.any()
    model = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "tokenizer.model"))
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    assert model.vocab_size() == len(loaded) == 16_000
    assert model.encode(EDGE_CASES) == loaded.encode(EDGE_CASES, add_special_tokens=False)
    assert model.decode(model.encode(EDGE_CASES)) == EDGE_CASES


@pytest.mark.parametrize(
    ("kind", "keep", "message"),
    [("word", 3000, "whole words"), ("byte-bpe", 100, "needs 260 tokens"), ("bpe", 0, "keep")],
)
def test_what_cannot_be_done_is_explained(kind, keep, message, tmp_path):
    with pytest.raises(InputError, match=message):
        prune(trained(kind), documents(), keep, tmp_path)


@pytest.mark.full
def test_the_command_costs_embeddings_as_the_config_says_and_asks_without_one(
    toklab, write, tmp_path
):
    save(trained("byte-bpe"), tmp_path / "base")
    command = ["prune", tmp_path / "base", SAMPLES, "--keep", "4k", "--out", tmp_path / "out"]
    assert toklab(*command, "--json")["params_saved"] is None
    assert "--hidden-size" in toklab.notes
    assert toklab(*command, "--hidden-size=10", "--untied", "--json")["params_saved"] == 20_000
    config = {
        "model_type": "llama",
        "d_model": 64,
        "embedding_size": 5056,
        "torch_dtype": "bfloat16",
    }
    write("base/config.json", json.dumps(config))
    table = " ".join(toklab(*command).split())
    assert "Parameters saved at width 64, untied 128,000" in table
    assert "Memory saved, bfloat16 256" in table
    assert "measured with a vocabulary that was pruned without it" in table
    assert toklab(*command, "--tied", "--json")["params_saved"] == 64_000
    toklab(*command, "--keep=90k")
    assert "none was removed" in toklab.notes


def test_of_unused_tokens_those_of_the_corpus_script_stay(tmp_path):
    base = train(["ab"] * 9 + ["cd"] * 8 + ["北京"] * 3 + ["上海"] * 2, "bpe")
    assert vocabulary(base)[-4:] == ["ab", "cd", "北京", "上海"]
    prune(base, ["北京 北 京 上 海"], base.vocab_size - 2, tmp_path, test=["上海"])
    assert vocabulary(load(tmp_path))[-2:] == ["北京", "上海"]
