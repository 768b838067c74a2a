"""The quality estimate: the bits per byte of a Kneser-Ney n-gram model over token ids."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, pairwise, starmap
from math import ceil

import numpy as np
from numpy.typing import NDArray

from tokenizer_core import native
from tokenizer_core.base.processes import map_on_all_cores
from tokenizer_core.base.resources import Resources
from tokenizer_core.corpus.documents import Batch, blocks_of
from tokenizer_core.corpus.holdout import by_source, start_of
from tokenizer_core.corpus.sampling import Sample
from tokenizer_core.evaluation import statistics
from tokenizer_core.evaluation.metrics import Measurement, Metrics
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.memory import measuring_bytes

ORDER = 6
_BLOCK_CHARACTERS = 2_000
_BATCH_CHARACTERS = 200_000
Ids = NDArray[np.integer]
_Groups = tuple[list[float], list[float]]


def estimate_quality(
    tokenizers: Sequence[Tokenizer],
    measurements: Sequence[Measurement],
    sample: Sample,
    test: Iterable[str],
    resources: Resources,
) -> Iterator[Measurement]:
    """Add the estimate to each measurement. As many run in parallel as memory allows."""
    scored, _ = start_of(test)
    return map_on_all_cores(
        lambda pair: with_quality(pair[0], pair[1], sample, scored),
        zip(measurements, tokenizers, strict=True),
        resources.at_once(measuring_bytes(sum(size for _, _, size in sample.entries()))),
    )


def with_quality(
    measurement: Measurement, tokenizer: Tokenizer, sample: Sample, test: Sequence[Batch]
) -> Measurement:
    """Add the estimate of a model that learns from `sample` and is scored on `test`.

    A tokenizer that loses or rewrites text gets none, because such text is easier to predict.
    """
    if measurement.metrics.round_trip_rate != 1 or measurement.metrics.lost_rate:
        return measurement
    training = sample.documents()
    texts = by_source(test)
    ids, blocks, sizes = _tokenize_in_blocks(tokenizer, list(chain.from_iterable(texts.values())))
    bits = -np.log2(probabilities(tokenizer.flat_ids(training), ids, tokenizer.vocab_size))
    by_block = np.bincount(blocks, bits, len(sizes))
    learned = sum(map(len, training))

    def estimated(metrics: Metrics, bits: float, size: float, groups: _Groups) -> Metrics:
        return replace(
            metrics,
            bits_per_byte=bits / size,
            bits_per_byte_interval=statistics.interval(*groups),
            bits_per_byte_characters=learned,
        )

    groups = _grouped(by_block, sizes)
    metrics = estimated(measurement.metrics, float(bits.sum()), sum(sizes), groups)
    measurement = replace(
        measurement, metrics=metrics, bits=groups[0], is_from_sample=sample.is_sample
    )
    if not measurement.sources:
        return measurement

    counts = [sum(1 for text in some for _ in _split_into_blocks(text)) for some in texts.values()]
    spans = dict(zip(texts, starmap(slice, pairwise(accumulate(counts, initial=0))), strict=True))
    sources = []
    strata = []
    for source in measurement.sources:
        if (span := spans.get(source.name)) and sizes[span]:
            own = _grouped(by_block[span], sizes[span])
            found = estimated(source.metrics, float(by_block[span].sum()), sum(sizes[span]), own)
            source = replace(source, metrics=found)
            strata.append((*own, source.share / sum(map(len, texts[source.name]))))
        sources.append(source)
    scale = sum(len(text) for some in texts.values() for text in some)
    groups = statistics.stratified([(bits, size, scale * weight) for bits, size, weight in strata])
    metrics = estimated(metrics, sum(groups[0]), sum(groups[1]), groups)
    return replace(measurement, metrics=metrics, bits=groups[0], sources=sources)


def _grouped(bits: np.ndarray, sizes: Sequence[int]) -> _Groups:
    """The bits and the bytes of each group of blocks."""
    group_bits, group_sizes = statistics.grouped([bits.round().tolist(), sizes])[:, : len(sizes)]
    return group_bits.tolist(), group_sizes.tolist()


def probabilities(
    training: Ids, test: Ids, vocab_size: int, order: int = ORDER
) -> NDArray[np.float64]:
    """The probability of each test token, given those before it.

    The orders are interpolated, down to a uniform distribution over the vocabulary.
    """
    result = np.full(len(test), 1 / vocab_size)
    for found, once, twice in native.ngrams.orders(training, test, vocab_size, order):
        discount = once / (once + 2 * twice) if once else 0.5
        known = np.flatnonzero(found[:, native.ngrams.TOTAL])
        own, totals, followers = found[known].T
        result[known] = ((own - discount).clip(0) + discount * followers * result[known]) / totals
    return result


def _tokenize_in_blocks(tokenizer: Tokenizer, test: Sequence[str]) -> tuple[Ids, Ids, list[int]]:
    """Returns the ids, the block that each token starts in, and each block's size in bytes.

    A block is a document, or a part of a long one. Every tokenizer gets the same blocks.
    """
    ids, blocks = [], []
    sizes: list[int] = []
    for documents in blocks_of(test, _BATCH_CHARACTERS):
        encoded = tokenizer.tokenize(documents)
        parts = [part for document in documents for part in _split_into_blocks(document)]
        ends = np.cumsum([*map(len, parts)])[:-1]
        ids.append(encoded.ids.astype(np.int32))
        blocks.append(len(sizes) + np.searchsorted(ends, encoded.starts, "right"))
        sizes += [len(part.encode()) for part in parts]
    return np.concatenate(ids), np.concatenate(blocks), sizes


def _split_into_blocks(document: str) -> Iterator[str]:
    length = ceil(len(document) / max(1, len(document) // _BLOCK_CHARACTERS)) or 1
    return (document[start : start + length] for start in range(0, len(document), length))
