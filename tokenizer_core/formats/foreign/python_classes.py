"""A standard tokenizer for a class of transformers that runs in Python, such as Marian's.

Such a class has no tokenizer.json. Its vocabulary is put into each usual way of reading its file,
and the one that gives the class's own ids is taken. This runs in the child of `as_transformers`.
"""

import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from tokenizer_core.formats.check_texts import AWKWARD
from tokenizer_core.formats.files import sentencepiece_model, subword_codes, vocab_txt
from tokenizer_core.formats.foreign.recognising import reader_for
from tokenizer_core.tokenizer import steps
from tokenizer_core.tokenizer.definition import AddedToken, Definition
from tokenizer_core.tokenizer.models import Vocab, WholeWords, WordPiece
from tokenizer_core.tokenizer.steps import Step
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_NO_CHARACTER = "\uffff"
_ORDINARY = ("The River, at 7:15 (it's cold)!", "Café crème", "河边的渡船。パンとガラス", "a  b")


def counterpart_of(loaded: Any, path: Path) -> tuple[str, str | None] | None:
    """Its tokenizer.json, and an awkward text on which that still differs, if there is one."""
    # M2M100 puts a language's token before a text, and leaves it out of its vocabulary.
    around = {loaded.convert_ids_to_tokens(id_): id_ for id_ in loaded.encode("")}
    vocab = around | loaded.get_vocab()
    added = tuple(_added(id_, token) for id_, token in sorted(loaded.added_tokens_decoder.items()))
    ordinary = _ordinary_texts(loaded, vocab)
    texts = [*ordinary, *(text for text in AWKWARD if "<" not in text)]
    if reader_for(path) is sentencepiece_model.read:
        # Marian's vocabulary also has the other language, which is no ordinary text for its model.
        model = Tokenizer(sentencepiece_model.read(path))
        ordinary = [text for text in ordinary if not model.cut([text]).status.any()]
    expected = [loaded.encode(text, add_special_tokens=False) for text in texts]
    matching = []
    for candidate in _candidates(path, vocab, [t.content for t in added], str(loaded.unk_token)):
        definition = replace(candidate, added_tokens=added, post_processor=_template(loaded, vocab))
        as_run = definition.with_original(**vars(candidate.original))
        found = Tokenizer(as_run).encode_batch(texts, allow_special=True)
        # The same pieces in another order score alike in a Unigram, and either may be taken.
        order = sorted if definition.model.is_unigram else list
        pairs = zip(texts, found, expected, strict=True)
        differing = [text for text, ours, theirs in pairs if order(ours.ids) != order(theirs)]
        if not set(differing).intersection(ordinary):
            matching.append((differing, definition))
    if not matching:
        return None
    differing, best = min(matching, key=lambda pair: len(pair[0]))
    return best.to_json(), next(iter(differing), None)


def _added(id_: int, token: Any) -> AddedToken:
    options = ("content", "single_word", "lstrip", "rstrip", "special")
    return AddedToken(id=id_, normalized=False, **{name: getattr(token, name) for name in options})


def _ordinary_texts(loaded: Any, vocab: Vocab) -> list[str]:
    """Its own tokens in a seeded order: as they are, in capitals, and with no spaces."""
    tokens = sorted(vocab.keys() - loaded.added_tokens_encoder.keys())
    chosen = random.Random(0).choices(tokens, k=600)
    texts = [loaded.convert_tokens_to_string(chosen[at : at + 6]) for at in range(0, 600, 6)]
    changed = [text.upper() for text in texts[:20]] + [t.replace(" ", "") for t in texts[20:40]]
    return [*_ORDINARY, *texts, *changed]


def _template(loaded: Any, vocab: Vocab) -> Step:
    def places(*texts: list[int]) -> list[steps.Place]:
        ids = loaded.build_inputs_with_special_tokens(*texts)
        types = loaded.create_token_type_ids_from_sequences(*texts)
        entries = [-1 - id_ if id_ < 0 else loaded.convert_ids_to_tokens(id_) for id_ in ids]
        return list(zip(entries, types if len(types) == len(ids) else [0] * len(ids), strict=True))

    return steps.template(places([-1]), places([-1], [-2]), vocab)


def _candidates(path: Path, vocab: Vocab, added: list[str], unknown: str) -> Iterator[Definition]:
    read = reader_for(path)
    if read is sentencepiece_model.read:
        yield _with_other_ids(read(path, None), vocab, unknown)
    elif read is vocab_txt.read:
        yield from _like_bert(vocab, unknown)
    elif merges := subword_codes.merges_in(path):
        by_spaces = subword_codes.definition_of(merges, vocab, added, {"unk": unknown})
        yield by_spaces
        # PhoBERT and its kin keep a line's end in the word before it.
        yield replace(by_spaces, pre_tokenizer=steps.split_by(r"\S+\n?", drop_rest=True))


def _with_other_ids(own: Definition, vocab: Vocab, unknown: str) -> Definition:
    """A SentencePiece model whose pieces are looked up in another vocabulary."""
    if own.vocab.items() <= vocab.items():
        same_ids = replace(own, model=replace(own.model, vocab=vocab, unknown=unknown))
        return same_ids.with_original(**vars(own.original))
    hidden = [piece for piece in own.model.scores or () if piece not in vocab]
    model = replace(own.model, vocab=vocab, unknown=unknown, hidden=hidden)
    if all(token in own.vocab for token in vocab if len(token) == 1):
        return replace(own, model=model)
    # A run of characters that the model lacks is one unknown piece, even if each has an id.
    known = "".join(f"\\x{{{ord(piece):x}}}" for piece in own.vocab if len(piece) == 1)
    fusing = steps.replacing({"Regex": f"[^{known}]{{2,}}"}, _NO_CHARACTER)
    normalizer = {"type": "Sequence", "normalizers": [*steps.flattened(own.normalizer), fusing]}
    return replace(own, model=model, normalizer=normalizer)


def _like_bert(vocab: Vocab, unknown: str) -> Iterator[Definition]:
    words = {"type": "BertPreTokenizer"}
    ways = [
        (WordPiece(vocab=vocab, unknown=unknown), words, []),
        (
            WholeWords(vocab=vocab, unknown=unknown),
            steps.pre_tokenizers(words, steps.split_by(".")),
            [{"type": "NFKC"}],
        ),
    ]
    for (model, splitter, more), lowercase, apart in product(ways, (False, True), (False, True)):
        first = vocab_txt.bert_normalizer(lowercase, apart)
        yield Definition(
            model=model,
            normalizer={"type": "Sequence", "normalizers": [steps.NFC, first, *more]},
            pre_tokenizer=splitter,
            decoder={"type": "WordPiece", "prefix": "##", "cleanup": False},
        )
