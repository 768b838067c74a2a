from dataclasses import replace

import pytest

from support import KINDS, MORE_KINDS, documents, pretrained, trained
from tokenizer_core import InputError, Tokenizer, diff, train


@pytest.mark.parametrize("kind", [*KINDS, *MORE_KINDS])
def test_a_tokenizer_does_not_differ_from_itself(kind):
    found = diff(trained(kind), trained(kind), documents()[:20])
    assert (found.shared, found.only_first, found.only_second) == (len(trained(kind)), 0, 0)
    assert (found.moved, found.settings, found.examples) == (0, [], [])


def test_the_counts_are_those_of_the_two_vocabularies():
    first, second = trained("bpe"), trained("bpe", vocab_size=3000, reserve=2)
    here, there = first.get_vocab(), second.get_vocab()
    found = diff(first, second)
    both = here.keys() & there.keys()
    assert (found.shared, found.only_first) == (len(both), len(here) - len(both))
    assert found.only_second == len(there) - len(both) > 0
    assert found.moved == sum(here[token] != there[token] for token in both) > 0


def test_tokens_are_compared_by_their_text():
    lines = ["the cat and the 好书"] * 5
    for kind in ("byte-bpe", "wordpiece"):
        found = diff(train(lines, "bpe"), train(lines, kind))
        assert not {" cat", "cat"} & {*found.tokens["only_first"], *found.tokens["only_second"]}


@pytest.mark.slow
def test_a_word_of_distilbert_is_that_of_gpt2_after_a_space():
    bert, gpt2 = map(pretrained, ("distilbert/distilbert-base-uncased", "openai-community/gpt2"))
    words = [token for token in bert.get_vocab() if token.isascii() and token.isalnum()]
    endings = [token[2:] for token in bert.get_vocab() if token[:2] == "##" and token.isascii()]
    in_ascii = len({*(f"Ġ{word}" for word in words), *endings} & gpt2.get_vocab().keys())
    assert 17_800 < in_ascii < diff(bert, gpt2).shared < in_ascii + 300


def test_settings_templates_and_the_order_of_merges():
    first = trained("bpe")
    merges = list(first.definition.model.merges)
    model = replace(first.definition.model, merges=[merges[1], merges[0], *merges[2:]])
    second = Tokenizer(replace(first.definition, model=model).with_config(chat_template="{{ 1 }}"))
    second.special_tokens["eos"] = "<pad>"
    found = {each["name"]: each["second"] for each in diff(first, second).settings}
    assert found == {
        "template": "<s> $A <pad>",
        "eos_token": "<pad>",
        "chat_template": "{{ 1 }}",
        "merge_order": " ".join(merges[1]),
    }


def test_the_one_line_that_differs_is_found_at_the_end_of_a_corpus(toklab, write, tmp_path):
    lines = ["北京"] * 3 + ["上", "海"]
    train(lines, "bpe").save(tmp_path / "a")
    train([*lines, "上海"], "bpe").save(tmp_path / "b")
    corpus = write("corpus.txt", "北京北京\n" * 60_000 + "北京上海\n")
    found = toklab("diff", tmp_path / "a", tmp_path / "b", corpus, "--json")
    example = {"text": "北京上海", "first": ["北京", "上", "海"], "second": ["北京", "上海"]}
    assert (found["examples"], found["corpus"]["changed"]) == ([example], 1)
    assert "北京|上|海" in toklab("diff", tmp_path / "a", tmp_path / "b", corpus)
    with pytest.raises(InputError, match="no text"):
        diff(tmp_path / "a", tmp_path / "b", [])


def test_the_same_tokens_with_fewer_merges_or_other_scores_differ():
    def differing(kind, **changes):
        definition = trained(kind).definition
        other = replace(definition, model=replace(definition.model, **changes))
        return [each["name"] for each in diff(trained(kind), Tokenizer(other)).settings]

    assert differing("bpe", merges=trained("bpe").definition.model.merges[:50]) == ["merges"]
    scores = trained("unigram").definition.model.scores
    assert differing("unigram", scores={piece: 2 * n for piece, n in scores.items()}) == ["scores"]
