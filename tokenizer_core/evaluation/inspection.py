"""A tokenizer's work on one text, step by step.

`stages` follows the pipeline, `MergeReplay` and `BestSegmentations` show the choices of a BPE and
a Unigram model, and `model_input` gives what transformers would then hand to a model.
"""

import heapq
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.evaluation.vocabulary import readable
from tokenizer_core.tokenizer.models import BYTE_TOKENS
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.trainer import train

CLASSIC_WORDS = {"low": 5, "lower": 2, "newest": 6, "widest": 3}
"""The words and counts of the usual textbook example of BPE."""


@dataclass(frozen=True)
class Stages:
    normalized: str
    pretokens: list[str]
    tokens: list[str]
    ids: list[int]


def stages(tokenizer: Tokenizer, text: str, allow_special: bool = False) -> Stages:
    """The text after each stage of the pipeline.

    Added tokens that are matched before normalisation skip the normalizer and the pre-tokenizer.
    """
    encoding = tokenizer.encode(text, allow_special=allow_special)
    added = tokenizer.definition.added_tokens
    unsplit = [t.content for t in added if (allow_special if t.special else not t.normalized)]
    longest_first = "|".join(map(re.escape, sorted(unsplit, key=len, reverse=True)))
    normalized = ""
    pretokens: list[str] = []
    # With a group in the pattern, the added tokens are the parts at the odd indices.
    for index, part in enumerate(re.split(f"({longest_first or '(?!)'})", text)):
        normalized += part if index % 2 else tokenizer.backend.normalize(part)
        pretokens += [part] if index % 2 else tokenizer.backend.pre_tokenize(part)
    return Stages(normalized, pretokens, encoding.tokens, encoding.ids)


@dataclass(frozen=True)
class MergeStep:
    left: str
    right: str
    rank: int
    count: int | None
    """How often the pair occurred in the training corpus. None for a pretrained tokenizer."""
    symbols: list[str]
    """The word after this merge."""


class MergeReplay:
    """A BPE's merges, replayed one at a time."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self._model = tokenizer.definition.model
        self._ranks = {merge: rank for rank, merge in enumerate(self._model.merges)}
        # Several merges can make one token, and they are shown under one number.
        made = dict.fromkeys(left + right for left, right in self._model.merges)
        self._numbers = {piece: number for number, piece in enumerate(made, 1)}

    def of(self, word: str) -> tuple[list[str], list[MergeStep]]:
        """The symbols that `word` starts as, and each merge that is then applied."""
        suffix = self._model.suffix or ""
        pretokens = self.tokenizer.backend.pre_tokenize(word)
        characters = [[*pretoken[:-1], pretoken[-1] + suffix] for pretoken in pretokens]
        parts = [[*chain(*map(self._first_symbols, each))] for each in characters]
        first = list(chain(*parts))
        counts = self.tokenizer.merge_counts
        steps = []
        while candidates := [
            (self._ranks[pair], number, index)
            for number, part in enumerate(parts)
            for index, pair in enumerate(pairwise(part))
            if pair in self._ranks
        ]:
            _, number, index = min(candidates)
            left, right = parts[number][index : index + 2]
            token = left + right
            parts[number][index : index + 2] = [token]
            count = counts[self._model.vocab[token]] if counts else None
            steps.append(MergeStep(left, right, self._numbers[token], count, list(chain(*parts))))
        return first, steps

    def _first_symbols(self, character: str) -> list[str]:
        """A character that the vocabulary lacks starts as its bytes, or as the unknown token."""
        if character in self._model.vocab:
            return [character]
        if self._model.byte_fallback:
            return [BYTE_TOKENS[value] for value in character.encode()]
        return [self._model.unknown] if self._model.unknown else []


class Origins:
    """How each token came to be in a vocabulary."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._merges: dict[str, tuple[int, str, str]] = {}
        for left, right in tokenizer.definition.model.merges:
            self._merges.setdefault(left + right, (len(self._merges) + 1, left, right))

    def of(self, id_: int) -> Message:
        definition = self._tokenizer.definition
        token = definition.tokens[id_]
        if token in definition.specials or token in definition.symbols:
            return say("It was put into the vocabulary by name.")
        if token in self._merges:
            number, *parts = self._merges[token]
            left, right = (part.replace(" ", "␣") for part in readable(self._tokenizer, parts))
            counts = self._tokenizer.merge_counts
            if not (counts and counts[id_]):
                return say(
                    "Merge no. {number:,} joined {left} and {right}.",
                    number=number,
                    left=left,
                    right=right,
                )
            return say(
                "Merge no. {number:,} joined {left} and {right}, which stood together {count:,} "
                "times in the training text.",
                number=number,
                left=left,
                right=right,
                count=counts[id_],
            )
        if token in BYTE_TOKENS or (definition.is_byte_level and len(token) == 1):
            return say("It is one of the 256 bytes, with which any text can be written.")
        if len(token) == 1:
            return say("It is in the alphabet, which every other token is made of.")
        score = (definition.model.scores or {}).get(token, -math.inf)
        if definition.model.is_unigram and -40 < score < 0:
            return say(
                "Training kept it because it makes the text more probable: about 1 token in "
                "{tokens:,} is this one.",
                tokens=round(math.exp(-score)),
            )
        if definition.jieba:
            return say("jieba finds it as a word, and it is among the corpus's most frequent.")
        return say("It is a piece of the vocabulary, whose files do not say how it was learned.")


def classic_tokenizer() -> Tokenizer:
    corpus = [word for word, count in CLASSIC_WORDS.items() for _ in range(count)]
    return train(corpus, "bpe", TrainOptions(vocab_size=300))


@dataclass(frozen=True)
class Segmentation:
    pieces: list[str]
    scores: list[float]
    """Log probabilities. A character outside the vocabulary scores 10 below the lowest piece."""


class BestSegmentations:
    """A Unigram model's most probable segmentations of a word."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        specials = tokenizer.definition.specials
        scores = tokenizer.definition.model.scores or {}
        self._scores = {
            p: score for p, score in scores.items() if score > -1000 and p not in specials
        }
        self._unknown = min(self._scores.values(), default=0) - 10

    def of(self, word: str, count: int = 5) -> list[Segmentation]:
        best: list[tuple[float, list[str]]] = [(0.0, [])]
        for pretoken in self.tokenizer.backend.pre_tokenize(word):
            reaching = [best]  # The best paths to each position in the pre-token.
            for end in range(1, len(pretoken) + 1):
                options = (
                    (total + self._score(part), [*path, part])
                    for start in range(end)
                    if (part := pretoken[start:end]) in self._scores or len(part) == 1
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
    """The longer text of a pair is truncated first. With `pad_to_max`, rows are padded to it."""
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
    """Encode, truncate and pad a batch, in which each item is one text or a pair of texts."""
    rows = [_ids_and_types(tokenizer, texts, settings) for texts in batch]
    width = max((len(ids) for ids, _ in rows), default=0)
    if settings.pad_to_max:
        width = max(width, settings.max_length or 0)
    definition = tokenizer.definition
    pad_token = padding_token(tokenizer)
    on_left = definition.config.settings.get("padding_side") == "left"

    def padded(values: list[int], value: int) -> list[int]:
        padding = [value] * (width - len(values)) if settings.padding and pad_token else []
        return padding + values if on_left else values + padding

    result = []
    for ids, types in rows:
        input_ids = padded(ids, definition.vocab[pad_token] if pad_token else 0)
        tokens = [definition.written_tokens[id_] for id_ in input_ids]
        result.append(InputRow(tokens, input_ids, padded([1] * len(ids), 0), padded(types, 0)))
    return result


def padding_token(tokenizer: Tokenizer) -> str | None:
    """The pad token or, as is customary where there is none, the end token."""
    return tokenizer.special_tokens.get("pad") or tokenizer.special_tokens.get("eos")


def _ids_and_types(
    tokenizer: Tokenizer, texts: Sequence[str], settings: InputSettings
) -> tuple[list[int], list[int]]:
    """The input ids and token type ids of one text or pair, before padding."""
    encodings = tokenizer.encode_batch(texts, allow_special=not settings.split_special_tokens)
    parts = [encoding.ids for encoding in encodings]
    template = tokenizer.backend.template(len(texts), settings.add_special_tokens)
    if settings.max_length is not None:
        added = sum(slot.text is None for slot in template)
        if settings.max_length <= added:
            raise InputError(
                "The special tokens alone take {count}. Raise the maximum length.", count=added
            )
        lengths = _truncated_lengths([len(part) for part in parts], settings.max_length - added)
        parts = [part[:length] for part, length in zip(parts, lengths, strict=True)]
    ids: list[int] = []
    types: list[int] = []
    for slot in template:
        slot_ids = [slot.id] if slot.text is None else parts[slot.text]
        ids += slot_ids
        types += [slot.type_id] * len(slot_ids)
    return ids, types


def _truncated_lengths(lengths: list[int], room: int) -> list[int]:
    """The lengths that fit in `room`, by the tokenizers library's longest_first strategy."""
    if sum(lengths) <= room or len(lengths) == 1:
        return [min(length, room) for length in lengths]
    short = min(min(lengths), room // 2)
    return [short, room - short] if lengths[0] <= lengths[1] else [room - short, short]
