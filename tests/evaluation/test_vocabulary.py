from collections import Counter

import jieba
import numpy as np
import pytest
import regex

from support import KINDS, MORE_KINDS, documents, pretrained, trained
from tokenizer_app.view.inspection import FILES
from tokenizer_core import InputError, Tokenizer, train
from tokenizer_core.evaluation import vocabulary
from tokenizer_core.evaluation.vocabulary import NO_MATCH, Vocabulary
from tokenizer_core.formats.registry import FORMATS, formats_for
from tokenizer_core.training.options import TrainOptions

BERT = "distilbert/distilbert-base-uncased"


def flagged(vocabulary, column):
    return {vocabulary.tokens[id_] for id_ in np.flatnonzero(getattr(vocabulary, column))}


def test_tokens_that_cross_words_or_can_never_be_produced():
    pieces = [*"人工智能的我甲乙丙", "工智", "我的", "甲乙丙"]
    vocabulary = Vocabulary(Tokenizer(TrainOptions().reserved().bpe_definition(pieces)))
    usage = vocabulary.usage_in(["", "我的人工智能", ""])
    assert [vocabulary.tokens[id_] for id_ in usage.crossing] == ["工智"]
    assert flagged(vocabulary, "unreachable") == {"甲乙丙"}
    assert len(flagged(vocabulary, "partial")) == 128
    assert usage.frequencies[vocabulary.tokens.index("工智")] == 1
    assert vocabulary.by_script()["Han"] == 12


def test_usage_added_up_over_blocks_is_what_jieba_gives_text_by_text(monkeypatch):
    monkeypatch.setattr(vocabulary, "_BLOCK_CHARACTERS", 3000)
    tokenizer, texts = trained("bpe"), documents()[::3]
    uses, inside = Counter(), Counter()
    for text in texts:
        edges = {0, *(end for _, _, end in jieba.tokenize(text))}
        encoding = tokenizer.encode(text)
        for id_, span in zip(encoding.ids, encoding.offsets, strict=True):
            uses[id_] += 1
            inside[id_] += not edges.issuperset(span)
    words = {id_: tokenizer.decode([id_]).strip() for id_ in uses if inside[id_] > uses[id_] / 2}
    crossing = [
        id_
        for id_, word in sorted(words.items())
        if regex.search(r"\p{Han}{2}", word) and not jieba.get_FREQ(word)
    ]
    usage = Vocabulary(tokenizer).usage_in(iter(texts))
    assert usage.frequencies == [uses[id_] for id_ in range(tokenizer.vocab_size)]
    assert usage.crossing == crossing != []


@pytest.mark.slow
def test_berts_continuations_of_han_can_never_be_produced():
    unreachable = flagged(Vocabulary(pretrained(BERT)), "unreachable")
    assert {"##高", "[unused0]"} <= unreachable
    assert not {"高", "##ing", "the"} & unreachable


@pytest.mark.parametrize("kind", KINDS + MORE_KINDS)
def test_no_token_in_use_is_called_unreachable_and_every_file_is_explained(kind):
    tokenizer = trained(kind)
    vocabulary = Vocabulary(tokenizer)
    frequencies = np.array(vocabulary.usage_in(documents()).frequencies)
    assert frequencies.sum() == len(tokenizer.flat_ids(documents()))
    assert not frequencies[vocabulary.unreachable].any()
    assert {
        file
        for name in formats_for(tokenizer)
        for file in FORMATS[name].files(tokenizer.definition)
    } <= FILES.keys()


@pytest.mark.parametrize("kind", ["bpe", "byte-bpe"])
def test_a_search_puts_exact_matches_first_and_skips_byte_escapes(kind):
    vocabulary = Vocabulary(train(["the other the The 好书 xe"] * 5, kind))

    def found(query):
        ranks = vocabulary.search(query)
        return [
            vocabulary.texts[i] for i in np.argsort(ranks, kind="stable") if ranks[i] < NO_MATCH
        ]

    assert found("the")[0] == "the"
    assert {" the", " The"} <= set(found("the")[1:4])
    assert " other" in found("the")[3:]
    assert found(" the")[0] == " the"
    assert not [text for query in ("xe", "e4", "0x") for text in found(query) if "\\" in text]
    assert found("\\xe5")[0] == "\\xe5"
    assert vocabulary.texts[7] in found("7")
    assert [vocabulary.texts[i] for i in np.flatnonzero(vocabulary.matching("^ o.*r$"))] == [
        " other"
    ]
    with pytest.raises(InputError, match="not a regular expression"):
        vocabulary.matching("(")
