"""What `Tokenizer.encode` gives, as JSON text in parts.

The tokens stay in arrays. As Python's lists and tuples, one long record would take gigabytes.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tokenizer_app.cli.terminal import json_line
from tokenizer_core import Tokenizer
from tokenizer_core.corpus.places import blocks_of
from tokenizer_core.reading.strings import checked_text
from tokenizer_core.tokenizer.cuts import Ids

_TOKENS_A_PART = 100_000


class JsonEncoder:
    def __init__(self, tokenizer: Tokenizer, add_special_tokens: bool, allow_special: bool) -> None:
        self._tokenizer = tokenizer
        self._allow_special = allow_special
        frame = tokenizer.frame_ids() if add_special_tokens else ([], [])
        self._before, self._after = (np.array(ids, np.int64) for ids in frame)

    def id_lines(self, texts: Iterable[str]) -> Iterator[str]:
        """A list of ids on a line, for each text."""
        if self._allow_special:
            cuts = (
                self._tokenizer.cut(block, allow_special=True)
                for block in blocks_of(texts, _TOKENS_A_PART)
            )
            blocks: Iterator[Ids] = (Ids(each.ids.astype(np.int32), each.lengths) for each in cuts)
        else:
            blocks = self._tokenizer.id_blocks(texts)
        # Looking each number up is several times as fast as writing it out.
        numbers = np.array([f"{id_}, " for id_ in range(self._tokenizer.vocab_size)], object)
        before, after = ("".join(numbers[ids]) for ids in (self._before, self._after))
        for ids, lengths in blocks:
            written = numbers[ids].tolist()
            for start, end in pairwise([0, *np.cumsum(lengths).tolist()]):
                line = before + "".join(written[start:end]) + after
                yield f"[{line[:-2]}]\n"

    def encoding(self, text: str) -> Iterator[str]:
        """{"ids", "tokens", "offsets", "decoded"}."""
        ids, offsets = self._arrays(checked_text(text))
        tokens = self._tokenizer.definition.written_tokens
        yield '{"ids": '
        yield from _list(ids)
        yield ', "tokens": '
        yield from _list(ids, lambda part: [tokens[id_] for id_ in part])
        yield ', "offsets": '
        yield from _list(offsets)
        del offsets
        yield f', "decoded": {json_line(self._tokenizer.decode(ids.tolist()))}}}'

    def _arrays(self, text: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        cuts = self._tokenizer.cut([text], allow_special=self._allow_special)
        offsets = [
            np.zeros((len(self._before), 2), np.int64),
            np.column_stack([cuts.starts, cuts.ends]),
            np.full((len(self._after), 2), len(text), np.int64),
        ]
        return np.concatenate([self._before, cuts.ids, self._after]), np.concatenate(offsets)


def _list(array: NDArray[np.int64], values: Callable[[list], list] = list) -> Iterator[str]:
    yield "["
    for start in range(0, len(array), _TOKENS_A_PART):
        part = values(array[start : start + _TOKENS_A_PART].tolist())
        yield (", " if start else "") + json_line(part)[1:-1]
    yield "]"
