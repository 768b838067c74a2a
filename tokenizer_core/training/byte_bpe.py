"""BPE over UTF-8 bytes, within the pieces of a pattern that encoding uses too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.base.errors import InputError, say
from tokenizer_core.tokenizer.backends import HuggingFaceBackend
from tokenizer_core.tokenizer.components import (
    BYTE_ALPHABET,
    BYTE_LEVEL,
    from_byte_level,
    to_byte_level,
)
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.models import BPE, Merge, merges_of, numbered
from tokenizer_core.tokenizer.pre_tokenizer import (
    BYTE_DIGIT_GROUP,
    BytePattern,
    PreTokenizer,
)
from tokenizer_core.training import parity
from tokenizer_core.training.bpe import Sequences, learn_merges, tokens_with_terms, uses_after
from tokenizer_core.training.counts import Counts
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.plan import (
    COMMON_OPTIONS,
    JOINING_OPTIONS,
    Kind,
    Trained,
    VocabularyPlan,
    unsplit_terms,
)
from tokenizer_core.training.privacy import BYTE_WIDTHS
from tokenizer_core.training.terms import Terms

_Learned = tuple[list[Merge], NDArray[np.int64]]
"""The merges, and their rows as `learn_merges` gives them. Parity training gives no rows."""


def _train(counts: Counts, plans: Sequence[VocabularyPlan]) -> Iterator[Trained]:
    largest = plans[-1]
    reserved = largest.reserved
    named = [*reserved.specials, *reserved.rules.symbols]
    _check_spelling(named)
    learn = _for_parity if largest.options.parity else _by_frequency
    merges, rows = learn(counts, largest)
    pieces = [left + right for left, right in merges]
    reserved.check_apart_from(pieces)
    unmerged = [*named, *BYTE_ALPHABET]
    for plan in plans:
        tokens = pieces[: plan.slots]
        kept = rows[: plan.slots]
        uses = uses_after(np.zeros(256), kept)[256:]
        merge_counts = kept[:, 2].tolist()
        model = BPE(vocab=numbered([*unmerged, *tokens]), merges=merges[: plan.slots])
        if plan.terms.forms:
            spare = pieces[plan.slots : plan.slots_to_learn]
            chosen = tokens_with_terms(BYTE_ALPHABET, tokens, spare, plan, is_byte_level=True)
            # Every split of a token is a merge, as in tiktoken, so that moved merges do less harm.
            every_split = merges_of(chosen, {*BYTE_ALPHABET, *chosen})
            model = BPE(vocab=numbered([*unmerged, *chosen]), merges=every_split)
            uses, merge_counts = (_reordered(each, tokens, chosen) for each in (uses, merge_counts))
        yield Trained(
            _definition(model, plan), uses, [0] * len(unmerged) + merge_counts if len(kept) else ()
        )


def _reordered(counts: list[int], tokens: list[str], chosen: list[str]) -> list[int]:
    by_token = dict(zip(tokens, counts, strict=False))
    return [by_token.get(token, 0) for token in chosen if by_token]


def _pre_tokenizer(options: TrainOptions) -> PreTokenizer:
    if options.family:
        return options.family.split(options.rules)
    return BytePattern(rules=options.rules, digit_group=options.digit_group or BYTE_DIGIT_GROUP)


def _terms(options: TrainOptions, split: PreTokenizer) -> Terms:
    backend = HuggingFaceBackend(Definition(model=BPE(vocab={}), **split.components()))
    unsplit = unsplit_terms(options, split)
    terms = Terms.of(
        map(backend.normalize, unsplit.whole), lambda text: len(backend.pre_tokenize(text)) == 1
    )
    return replace(terms, impossible=[*unsplit.impossible, *terms.impossible])


def _definition(model: BPE, plan: VocabularyPlan) -> Definition:
    reserved = plan.reserved
    if family := plan.options.family:
        return family.definition(model, reserved)
    split = plan.pre_tokenizer.components()
    return Definition.of(
        model, reserved.specials, reserved.roles, reserved.rules, decoder=BYTE_LEVEL, **split
    )


def _check_spelling(reserved_tokens: list[str]) -> None:
    for token in reserved_tokens:
        if token in BYTE_ALPHABET or from_byte_level(token) != token.encode():
            raise InputError(
                "Byte-level BPE writes bytes as characters such as a and é, so it cannot reserve "
                "{token}. Leave it out, or use another kind.",
                token=repr(token),
            )


def _by_frequency(counts: Counts, plan: VocabularyPlan) -> _Learned:
    table = counts.tables[plan.pre_tokenizer]
    data, starts = table.as_bytes()
    symbols = data.astype(np.int32)
    sequences = Sequences(symbols, starts, table.counts, 256, BYTE_WIDTHS, table.most_for_once)
    # A token's length is in characters, so only the first byte of each counts.
    lengths = (np.arange(256) & 0xC0 != 0x80).astype(np.int32)
    longest = plan.options.max_token_length
    least = plan.options.min_frequency
    rows = learn_merges(sequences, plan.slots_to_learn, longest, least, plan.progress, lengths)
    pieces = list(BYTE_ALPHABET)
    merges = []
    for left, right, _ in rows.tolist():
        merges.append((pieces[left], pieces[right]))
        pieces.append(pieces[left] + pieces[right])
    return merges, rows


def _for_parity(counts: Counts, plan: VocabularyPlan) -> _Learned:
    # That trainer measures length in bytes, and a Han character has three.
    longest = 3 * plan.options.max_token_length
    merges = parity.learn_pairs(
        counts,
        plan,
        plan.slots_to_learn,
        longest,
        lambda pretoken: [to_byte_level(pretoken.encode())],
        lambda piece: from_byte_level(piece).decode(errors="ignore"),
    )
    # It can make one piece in two ways, and only the first is kept.
    first = {left + right: (left, right) for left, right in reversed(merges)}
    return [merge for merge in merges if first["".join(merge)] == merge], np.zeros((0, 3), np.int64)


KIND = Kind(
    name="byte-bpe",
    label=say("Byte BPE"),
    in_short=say("Joins bytes: takes any text, may split a character."),
    summary=say("BPE over UTF-8 bytes, as in GPT-2 and Llama 3."),
    train=_train,
    kernels=("bpe",),
    options=COMMON_OPTIONS | JOINING_OPTIONS | {"min_frequency", "like", "parity", "terms"},
    pre_tokenizer=_pre_tokenizer,
    terms=_terms,
)
