"""How a tokenizer arrives at the tokens of a word, and what transformers then hands a model."""

import heapq
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from tokenizer_core.base.errors import InputError
from tokenizer_core.tokenizer.models import BYTE_TOKENS
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.trainer import train

CLASSIC_WORDS = {"low": 5, "lower": 2, "newest": 6, "widest": 3}


def classic_tokenizer() -> Tokenizer:
    corpus = [word for word, count in CLASSIC_WORDS.items() for _ in range(count)]
    return train(corpus, "bpe", TrainOptions(vocab_size=300))


@dataclass(frozen=True)
class MergeStep:
    left: str
    right: str
    rank: int
    count: int | None
    """How often the pair stood in the training corpus. A pretrained tokenizer does not tell."""
    symbols: list[str]
    """The word after this merge."""


class MergeReplay:
    """A BPE's merges, replayed one at a time."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._model = tokenizer.definition.model
        self._ranks = {merge: rank for rank, merge in enumerate(self._model.merges)}
        # Several merges can make one token, and they are shown under one number.
        made = dict.fromkeys(left + right for left, right in self._model.merges)
        self._numbers = {piece: number for number, piece in enumerate(made, 1)}

    def of(self, word: str) -> tuple[list[str], list[MergeStep]]:
        """The first symbols, and each merge in turn."""
        suffix = self._model.suffix or ""
        pieces = self._tokenizer.backend.pre_tokenize(word)
        characters = [[*piece[:-1], piece[-1] + suffix] for piece in pieces]
        parts = [[*chain(*map(self._first_symbols, each))] for each in characters]
        first = list(chain(*parts))
        counts = self._tokenizer.merge_counts
        steps = []
        while candidates := [
            (self._ranks[pair], number, place)
            for number, part in enumerate(parts)
            for place, pair in enumerate(pairwise(part))
            if pair in self._ranks
        ]:
            _, number, place = min(candidates)
            left, right = parts[number][place : place + 2]
            token = left + right
            parts[number][place : place + 2] = [token]
            count = counts[self._model.vocab[token]] if counts else None
            steps.append(MergeStep(left, right, self._numbers[token], count, list(chain(*parts))))
        return first, steps

    def _first_symbols(self, character: str) -> list[str]:
        """One that the vocabulary lacks starts as its bytes, or as the unknown token."""
        if character in self._model.vocab:
            return [character]
        if self._model.byte_fallback:
            return [BYTE_TOKENS[value] for value in character.encode()]
        return [self._model.unknown] if self._model.unknown else []


@dataclass(frozen=True)
class Segmentation:
    pieces: list[str]
    scores: list[float]
    """Log probabilities. A character that is no piece scores 10 below the lowest piece."""


class BestSegmentations:
    """A Unigram model's most probable cuts."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        specials = tokenizer.definition.specials
        scores = tokenizer.definition.model.scores or {}
        self._scores = {
            p: score for p, score in scores.items() if score > -1000 and p not in specials
        }
        self._unknown = min(self._scores.values(), default=0) - 10

    def of(self, word: str, count: int = 5) -> list[Segmentation]:
        best: list[tuple[float, list[str]]] = [(0.0, [])]
        for piece in self._tokenizer.backend.pre_tokenize(word):
            reaching = [best]
            for end in range(1, len(piece) + 1):
                options = (
                    (total + self._score(part), [*path, part])
                    for start in range(end)
                    if (part := piece[start:end]) in self._scores or len(part) == 1
                    for total, path in reaching[start]
                )
                reaching.append(heapq.nlargest(count, options, key=lambda option: option[0]))
            best = reaching[-1]
        return [Segmentation(path, list(map(self._score, path))) for _, path in best]

    def _score(self, piece: str) -> float:
        return self._scores.get(piece, self._unknown)


@dataclass(frozen=True)
class InputSettings:
    add_special_tokens: bool = True
    padding: bool = True
    max_length: int | None = None
    """Truncates the longer text first. With `pad_to_max`, also the length to pad to."""
    pad_to_max: bool = False
    split_special_tokens: bool = True


@dataclass(frozen=True)
class InputRow:
    tokens: list[str]
    input_ids: list[int]
    attention_mask: list[int]
    token_type_ids: list[int]


def model_input(
    tokenizer: Tokenizer, batch: Sequence[Sequence[str]], settings: InputSettings
) -> list[InputRow]:
    """Each item is a sentence or a pair. With no pad token, padding uses eos, as is the custom."""
    rows = [_row(tokenizer, texts, settings) for texts in batch]
    width = max((len(ids) for ids, _ in rows), default=0)
    if settings.pad_to_max:
        width = max(width, settings.max_length or 0)
    definition = tokenizer.definition
    filler = padding_token(tokenizer)
    on_left = definition.config.settings.get("padding_side") == "left"

    def padded(values: list[int], value: int) -> list[int]:
        padding = [value] * (width - len(values)) if settings.padding and filler else []
        return padding + values if on_left else values + padding

    result = []
    for ids, types in rows:
        input_ids = padded(ids, definition.vocab[filler] if filler else 0)
        tokens = [definition.written_tokens[id_] for id_ in input_ids]
        result.append(InputRow(tokens, input_ids, padded([1] * len(ids), 0), padded(types, 0)))
    return result


def padding_token(tokenizer: Tokenizer) -> str | None:
    return tokenizer.special_tokens.get("pad") or tokenizer.special_tokens.get("eos")


def _row(
    tokenizer: Tokenizer, texts: Sequence[str], settings: InputSettings
) -> tuple[list[int], list[int]]:
    """The ids and the token types."""
    encodings = tokenizer.encode_batch(texts, allow_special=not settings.split_special_tokens)
    parts = [encoding.ids for encoding in encodings]
    template = tokenizer.backend.template(len(texts), settings.add_special_tokens)
    if settings.max_length is not None:
        added = sum(slot.text is None for slot in template)
        if settings.max_length <= added:
            raise InputError(
                "The special tokens alone take {count}. Raise the maximum length.", count=added
            )
        lengths = _truncated([len(part) for part in parts], settings.max_length - added)
        parts = [part[:length] for part, length in zip(parts, lengths, strict=True)]
    ids: list[int] = []
    types: list[int] = []
    for slot in template:
        filling = [slot.id] if slot.text is None else parts[slot.text]
        ids += filling
        types += [slot.type_id] * len(filling)
    return ids, types


def _truncated(lengths: list[int], room: int) -> list[int]:
    """The longest_first of the tokenizers library."""
    if sum(lengths) <= room or len(lengths) == 1:
        return [min(length, room) for length in lengths]
    short = min(min(lengths), room // 2)
    return [short, room - short] if lengths[0] <= lengths[1] else [room - short, short]


@dataclass(frozen=True)
class Stages:
    normalized: str
    pre_split: list[str]
    tokens: list[str]
    ids: list[int]


def stages(tokenizer: Tokenizer, text: str, allow_special: bool = False) -> Stages:
    """Added tokens that are found before the text is normalised go through as they are."""
    encoding = tokenizer.encode(text, allow_special=allow_special)
    added = tokenizer.definition.added_tokens
    whole = [t.content for t in added if (allow_special if t.special else not t.normalized)]
    longest_first = "|".join(map(re.escape, sorted(whole, key=len, reverse=True)))
    normalized = ""
    pieces: list[str] = []
    for place, part in enumerate(re.split(f"({longest_first or '(?!)'})", text)):
        normalized += part if place % 2 else tokenizer.backend.normalize(part)
        pieces += [part] if place % 2 else tokenizer.backend.pre_tokenize(part)
    return Stages(normalized, pieces, encoding.tokens, encoding.ids)
