"""The two ways to find new tokens for a base: continuing its BPE, and appending another's pieces."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import regex
from numpy.typing import NDArray

from tokenizer_core import native
from tokenizer_core.adapting.scripts import TargetScripts
from tokenizer_core.base.errors import InputError
from tokenizer_core.base.processes import cores, map_on_all_cores
from tokenizer_core.base.unicode import code_points, text_of
from tokenizer_core.evaluation.vocabulary import Vocabulary
from tokenizer_core.formats import huggingface
from tokenizer_core.formats.sentencepiece import extended_model
from tokenizer_core.formats.tokenizer_config import BASE_SIZE
from tokenizer_core.native.vocabulary import NO_TOKEN, NO_TRIE, Alphabet, output_for
from tokenizer_core.tokenizer.components import BYTE_ALPHABET, from_byte_level, to_byte_level
from tokenizer_core.tokenizer.encoders import merge_table
from tokenizer_core.tokenizer.models import BYTE_TOKENS, Merge, numbered
from tokenizer_core.tokenizer.pre_tokenizer import MAX_PRETOKEN, NEVER_TOKENS
from tokenizer_core.tokenizer.pretoken_counts import PretokenCounts
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training import bpe
from tokenizer_core.training.bpe import Sequences, learn_merges
from tokenizer_core.training.options import MAX_VOCAB_SIZE
from tokenizer_core.training.plan import savings
from tokenizer_core.training.privacy import (
    BYTE_WIDTHS,
    DIGIT,
    digits_in,
    each_clause_once,
    without_addresses,
)
from tokenizer_core.training.recipe import Recipe

_MAX_LENGTH = 16


@dataclass(frozen=True)
class Addition:
    token: str
    """It is written as the base writes its tokens."""
    merge: Merge | None = None


def can_continue(tokenizer: Tokenizer) -> bool:
    """Whether it is a BPE whose pieces are plain text or bytes, with no ## or </w>."""
    model = tokenizer.definition.model
    return model.is_bpe and not (model.prefix or model.suffix)


class ExtensionBase:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.definition = tokenizer.definition
        if self.definition.model.is_whole_words:
            raise InputError(
                "A vocabulary of whole words cannot be extended. Choose a BPE, Unigram or "
                "WordPiece."
            )
        if reason := huggingface.FORMAT.refusal(self.definition):
            raise InputError("This tokenizer cannot be extended: {reason}.", reason=reason)
        # An extension is a tokenizer.json, so a SentencePiece base is measured as one too.
        if self.definition.runs_in_sentencepiece:
            tokenizer = Tokenizer(replace(self.definition), name=tokenizer.name)
        self.tokenizer = tokenizer
        self.vocab = self.definition.vocab
        self.space = "▁" if "▁" in self.vocab and not self.definition.is_byte_level else " "

    def extended(self, additions: Sequence[Addition], first: bool) -> Tokenizer:
        """New merges rank below every old one, or with `first` above, as in the classic script."""
        tokens = self._new_tokens(additions)
        if self.definition.is_byte_level:
            # Appended pieces are text and have no merges over bytes, so they become symbols.
            merges = [addition.merge for addition in additions if addition.merge]
            grown = self.definition.with_tokens(tokens, merges, as_symbols=first)
        else:
            grown = self.definition.with_tokens(tokens, first=first)
        settings = {**grown.config.settings, BASE_SIZE: self.tokenizer.vocab_size}
        grown = grown.with_config(settings=settings)
        if self._comes_from_sentencepiece:
            model = extended_model(self.definition, tokens, first)
            grown = grown.with_source_files(tokenizer_json=grown.to_json(), sentencepiece=model)
        return Tokenizer(grown, name=f"{self.tokenizer.name} +{len(tokens):,}")

    @property
    def _comes_from_sentencepiece(self) -> bool:
        has_unknown = "unk" in self.definition.config.roles
        was_converted = can_continue(self.tokenizer) and self.space == "▁" and has_unknown
        return bool(self.definition.source_files.sentencepiece or was_converted)

    def prefix_with_new_tokens(self, ranked: list[Addition], count: int) -> list[Addition]:
        """The fewest of the first additions that hold `count` tokens which the base lacks."""
        new = [place for place, addition in enumerate(ranked) if addition.token not in self.vocab]
        return ranked[: new[:count][-1] + 1] if new and count else []

    def _new_tokens(self, additions: Sequence[Addition]) -> list[str]:
        tokens = dict.fromkeys(addition.token for addition in additions)
        return [token for token in tokens if token not in self.vocab]


def continued_tokens(
    base: ExtensionBase,
    table: PretokenCounts,
    targets: TargetScripts,
    wanted: int,
    progress: Callable[[float], None],
) -> list[Addition]:
    """Those that save the most tokens come first, so any start of the list is an extension too."""
    once = table.most_for_once
    table = _as_the_base_splits(base, table, targets)
    missing = _missing_characters(base, table, targets)
    pieces = [*base.definition.tokens, *missing]
    symbols, starts = _encoded(base, table, numbered(pieces))
    bytes_of = from_byte_level if base.definition.is_byte_level else str.encode
    occurring = np.flatnonzero(np.bincount(symbols + 1)[1:]).tolist()
    data = {id_: bytes_of(pieces[id_]) for id_ in occurring}
    proven = {id_ for id_ in occurring if targets.proven_by(data[id_])}
    lengths = np.ones(len(pieces), np.int32)
    lengths[occurring] = [sum(value & 0xC0 != 0x80 for value in each) for each in data.values()]
    widths = np.zeros(len(pieces), np.int32)
    widths[occurring] = [BYTE_WIDTHS[list(each)].sum() for each in data.values()]

    def admits(left: int, right: int) -> bool:
        return left in proven or right in proven or targets.proven_by(data[left] + data[right])

    # A few more are learned, since a merge may spell a token that the base has but cannot reach.
    sequences = Sequences(symbols, starts, table.counts, len(pieces), widths, once)
    merges = learn_merges(
        sequences, wanted + wanted // 20 + 20, _MAX_LENGTH, 1, progress, lengths, admits
    )
    gains = [(gain, Addition(character)) for character, gain in missing.items()]
    for left, right, count in merges.tolist():
        pieces.append(pieces[left] + pieces[right])
        gains.append((count, Addition(pieces[-1], (pieces[left], pieces[right]))))
    # The sort is stable and a part saves at least what its merge does, so parts come first.
    gains.sort(key=lambda entry: -entry[0])
    return base.prefix_with_new_tokens([addition for _, addition in gains], wanted)


def _missing_characters(
    base: ExtensionBase, table: PretokenCounts, targets: TargetScripts
) -> dict[str, int]:
    """The target characters that are no tokens yet, and the tokens that each would save."""
    if base.definition.is_byte_level:
        return {}
    gains = savings(table.characters)
    return {c: gain for c, gain in gains.items() if c not in base.vocab and targets.occur_in(c)}


def _any_in_chunk(table: PretokenCounts, characters: list[str]) -> NDArray[np.bool_]:
    chosen = np.zeros(0x110000, bool)
    chosen[code_points("".join(characters))] = True
    return (
        np.logical_or.reduceat(chosen[table.points], table.starts[:-1])
        if len(table.counts)
        else chosen[:0]
    )


def _as_the_base_splits(
    base: ExtensionBase, table: PretokenCounts, targets: TargetScripts
) -> PretokenCounts:
    """The chunks that hold a target character, split and normalised as the base would.

    A token across one of its splits could never be produced. The base is asked only about chunks
    with a character that it treats unlike a plain letter of the script: GPT-2 cuts at Thai marks.
    """
    backend = base.tokenizer.backend
    members = [character for character in table.characters if targets.occur_in(character)]
    wanted = _any_in_chunk(table, members)
    plain = max(members, key=lambda c: (c.isalpha(), table.characters[c]), default="")

    def parts(text: str) -> list[str]:
        pieces = backend.pre_tokenize(text)
        if base.definition.is_byte_level:
            found = [from_byte_level(piece).decode(errors="ignore") for piece in pieces]
        else:
            found = [piece.replace("▁", " ") for piece in pieces or [backend.normalize(text)]]
        if found and not text.startswith(" "):
            found[0] = found[0].removeprefix(" ")  # A dummy prefix.
        return found

    def is_plain(character: str) -> bool:
        text = f" {plain}" if character == " " else plain + character + plain
        return [part.strip() for part in parts(text)] == [text.strip()]

    odd = _any_in_chunk(table, [c for c in table.characters if not is_plain(c)]) & wanted
    resplit: Counter[str] = Counter()
    for chunk, count in _subset(table, odd).items():
        for part in filter(targets.occur_in, parts(chunk)):
            resplit[part] += count
    kept = _subset(table, wanted & ~odd)
    extra = PretokenCounts.from_counts(resplit)
    starts = np.concatenate([kept.starts, extra.starts[1:] + kept.starts[-1]])
    return PretokenCounts(
        np.concatenate([kept.points, extra.points]),
        starts,
        np.concatenate([kept.counts, extra.counts]),
    )


def _subset(table: PretokenCounts, chosen: NDArray[np.bool_]) -> PretokenCounts:
    lengths = np.diff(table.starts)
    starts = np.append(0, np.cumsum(lengths[chosen]))
    return PretokenCounts(table.points[np.repeat(chosen, lengths)], starts, table.counts[chosen])


def _encoded(
    base: ExtensionBase, table: PretokenCounts, ids: dict[str, int]
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The base's ids for each chunk, with -1 for a character that it lacks and will not get."""
    if base.definition.is_byte_level:
        data, starts = table.as_bytes()
        symbols = np.array([ids.get(c, -1) for c in BYTE_ALPHABET], np.int32)[data]
    else:
        present = text_of(np.flatnonzero(np.bincount(table.points)))
        id_of = np.full(0x110000, -1, np.int32)
        id_of[code_points(present)] = [ids.get(c, -1) for c in present.replace(" ", base.space)]
        symbols = id_of[table.points]
        starts = table.starts
    merges = merge_table(base.definition.model.merges, ids)
    # A character that the vocabulary lacks stays the symbol -1.
    spelling = Alphabet(
        np.arange(len(ids) + len(base.definition.tokens), dtype=np.int32),
        np.zeros(0, np.int32),
        NO_TOKEN,
        False,
    )

    def encode(cut: tuple[int, int]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        text = symbols[starts[cut[0]] : starts[cut[1]]]
        bounds = starts[cut[0] : cut[1] + 1] - starts[cut[0]]
        output = output_for(text, spelling)
        size = native.merges.encode(merges, NO_TRIE, spelling, text, bounds, output)
        return output.ids[:size], np.diff(np.searchsorted(output.ends[:size], bounds, "right"))

    cuts = np.linspace(0, len(table.counts), cores() + 1).astype(int).tolist()
    tokens, lengths = map(
        np.concatenate, zip(*map_on_all_cores(encode, pairwise(cuts)), strict=True)
    )
    return tokens, np.append(0, np.cumsum(lengths))


def can_join_marks(base: ExtensionBase, targets: TargetScripts) -> bool:
    """Whether tokens such as ，但 and 的。 can be made, and the script has no spaces to go by."""
    is_unspaced = "Han" in targets.names and "Latin" not in targets.names
    return is_unspaced and len(base.tokenizer.backend.pre_tokenize("好，好")) <= 1


def sentence_table(
    base: ExtensionBase, documents: Iterable[str], digit_group: int
) -> PretokenCounts:
    """Letters with their punctuation. A chunk holds one group of digits at the most.

    So a base that splits numbers digit by digit still does, though 9年 can become a token. A base
    with numbers as tokens would cut them otherwise than a chunk does, so its chunks hold no digit.
    """
    other = rf"[^\s\p{{Latin}}{DIGIT}{NEVER_TOKENS}]"
    group = "" if "10" in base.vocab else rf"{DIGIT}{{1,{digit_group}}}"
    rest = rf"{other}{{0,{MAX_PRETOKEN // 2}}}"
    text = rf" ?{other}{{1,{MAX_PRETOKEN}}}"
    pattern = regex.compile(rf"{text}(?:{group}{rest})?|{group}{rest}" if group else text, regex.V1)
    chunks: Counter[str] = Counter()
    for document in documents:
        chunks.update(pattern.findall(without_addresses(document)))
    return each_clause_once(PretokenCounts.from_counts(chunks))


def appended_tokens(
    base: ExtensionBase,
    table: PretokenCounts,
    donor: Tokenizer | None,
    wanted: int,
    digit_group: int,
) -> list[Addition]:
    """The pieces of `donor` in the order of its ids, or else of a BPE of the corpus, best first."""
    texts = _texts_of(donor) if donor else _trained_texts(table, wanted + len(base.vocab))
    tokens = dict.fromkeys(
        _as_token(base, text) for text in texts if digits_in(text) <= digit_group
    )
    return [Addition(token) for token in tokens if token and token not in base.vocab][:wanted]


def _texts_of(donor: Tokenizer) -> list[str]:
    """The whole characters and longer pieces that it learned. Its 256 bytes were not learned."""
    vocabulary = Vocabulary(donor)
    byte_tokens = set(BYTE_ALPHABET if donor.definition.is_byte_level else BYTE_TOKENS)
    is_text = (~vocabulary.special & ~vocabulary.partial).tolist()
    rows = zip(vocabulary.tokens, vocabulary.texts, is_text, strict=True)
    return [text for token, text, keep in rows if keep and token not in byte_tokens]


def _trained_texts(table: PretokenCounts, most: int) -> list[str]:
    plan = Recipe(kind="bpe", vocab_size=min(most + 300, MAX_VOCAB_SIZE)).plan()
    learned = next(bpe.learn_pieces(table, [plan]))
    gains = {**savings(table.characters), **learned.merge_counts}
    return sorted(gains, key=lambda text: -gains[text])


def _as_token(base: ExtensionBase, text: str) -> str | None:
    if "\0" in text or text.isspace():
        return None
    if base.definition.is_byte_level:
        # It becomes an added token, unless the base has its bytes or would decode it as others.
        has_it = to_byte_level(text.encode()) in base.vocab
        return None if has_it or from_byte_level(text) != text.encode() else text
    return text.strip() if base.definition.model.is_wordpiece else text.replace(" ", base.space)
