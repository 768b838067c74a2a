"""Terms: words of the user's that become ordinary tokens, alone and after a space.

This module reads them, finds them in the corpus, and tells which a split allows. They join a
vocabulary after it is learned: by `term_merges` in a BPE, and by `scores_with_terms` in a Unigram.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import regex

from tokenizer_core import native
from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.base.unicode import code_points, text_of
from tokenizer_core.corpus.corpus import corpus_of
from tokenizer_core.corpus.documents import blocks_of, checked_text
from tokenizer_core.corpus.file_splits import LINES
from tokenizer_core.native.characters import LETTER, MAX_PRETOKEN, OTHER, ClassTable
from tokenizer_core.tokenizer.pre_tokenizer import NEVER_TOKENS, NormalizedText, PreTokenizer
from tokenizer_core.tokenizer.pretoken_counts import PretokenCounts
from tokenizer_core.tokenizer.tokenizer import Tokenizer

MAX_TERMS = 50_000
_NAMED_TERMS = 20
_OF_SPACED_WORD = regex.compile(
    r"(?V1)[[\p{L}\p{M}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}"
    r"\p{Myanmar}\p{Tibetan}]]"
)
"""Hangul is left out because its particles follow a word with no space."""
_WITH_FREQUENCY = re.compile(r"\S+ +[0-9]+( +[a-z]+)?")
_OPEN_TERM_SCORE = -3.0
"""A term that no space sets apart gets this score, so that its neighbours do not take its ends."""
_STEP = 1 / 16


def read_terms(path: Path) -> tuple[str, ...]:
    """A term a line. What follows a tab, as the counts of a word list do, is left out."""
    lines = islice(corpus_of(path, LINES), 20 * MAX_TERMS + 1)
    return terms_in(lines, path.name)


def terms_in(lines: Iterable[str], file: str) -> tuple[str, ...]:
    terms = checked_terms(line.strip().partition("\t")[0] for line in lines)
    numbered = [term for term in terms if _WITH_FREQUENCY.fullmatch(term)]
    if len(terms) >= 10 and len(numbered) > 0.9 * len(terms):
        raise InputError(
            "The lines of {file} end in numbers, as in {example}, like those of a jieba "
            "dictionary. Leave only the terms, or put a tab before each number.",
            file=file,
            example=repr(numbered[0][:80]),
        )
    return terms


def checked_terms(terms: Iterable[str]) -> tuple[str, ...]:
    """Each term once, without the whitespace around it."""
    distinct: dict[str, None] = {}
    for term in filter(None, map(str.strip, map(checked_text, terms))):
        distinct[term] = None
        if len(distinct) > MAX_TERMS:
            raise InputError(
                "There are more than {limit:,} terms. Keep those that matter most.", limit=MAX_TERMS
            )
    return tuple(distinct)


@cache
def is_in_spaced_word(character: str) -> bool:
    """Whether it is a letter or a digit of a script that has spaces between its words.

    A word never ends between two such characters, so RAG is no word in STORAGE.
    """
    return bool(_OF_SPACED_WORD.match(character))


@dataclass(frozen=True)
class Terms:
    """The terms of one tokenizer, as they read after its normalizer."""

    whole: Sequence[str] = ()
    forms: Sequence[str] = ()
    """The tokens that they need: each term, and also that after a space where the split allows."""
    impossible: Sequence[str] = ()

    @classmethod
    def of(cls, terms: Iterable[str], stays_whole: Callable[[str], bool]) -> "Terms":
        """`stays_whole` tells whether the tokenizer hands a text to its model in one piece."""
        whole: list[str] = []
        impossible: list[str] = []
        for term in dict.fromkeys(terms):
            is_usable = len(term) <= MAX_PRETOKEN and set(NEVER_TOKENS).isdisjoint(term)
            (whole if is_usable and stays_whole(term) else impossible).append(term)
        spaced = (f" {term}" for term in whole)
        return cls(whole, [*whole, *filter(stays_whole, spaced)], impossible)

    def absent_from(self, uses: PretokenCounts) -> list[str]:
        """`uses` is the table of a `TermUses`."""
        used = dict(uses.items())
        return [term for term in self.whole if term not in used]


def notes_on(absent: Sequence[str], impossible: Sequence[str]) -> list[Message]:
    notes = []
    if absent:
        notes.append(
            say(
                "Terms that the corpus lacks ({count:,}): {terms}. They are tokens, but a model "
                "cannot learn them from this text.",
                count=len(absent),
                terms=_named(absent),
            )
        )
    if impossible:
        notes.append(
            say(
                "Terms that cannot be one token ({count:,}): {terms}. Each is over 64 characters, "
                "holds a special token or a symbol, or is split before tokens are looked up, which "
                "bpe and unigram never do.",
                count=len(impossible),
                terms=_named(impossible),
            )
        )
    return notes


def _named(terms: Sequence[str]) -> str:
    shown = [term[:80] for term in terms[:_NAMED_TERMS]]
    return ", ".join([*shown, "…"] if len(terms) > len(shown) else shown)


def too_many(needed: int, argument: Message) -> InputError:
    return InputError(
        "With these terms, {option} must be at least {needed:,}. Raise it, or give fewer terms.",
        option=argument,
        needed=needed,
    )


# Finding terms in the corpus

_WORD_CLASSES = ClassTable(
    lambda points: [LETTER if is_in_spaced_word(chr(each)) else OTHER for each in points.tolist()]
)


@dataclass(frozen=True, kw_only=True)
class TermUses(PreTokenizer):
    """A table of the terms that stand as words in the text. It is never sampled."""

    terms: tuple[str, ...]

    kernels = ("pieces", "vocabulary")
    training_bytes = 0
    can_hold_clauses = False

    def count(self, block: NormalizedText) -> PretokenCounts:
        alphabet, trie = self._trie
        text = block.points
        uses = np.zeros(len(self.terms), np.int64)
        native.pieces.count_words(trie, alphabet, text, _WORD_CLASSES.covering(text), uses)
        found = np.flatnonzero(uses).tolist()
        return PretokenCounts.from_counts({self.terms[index]: int(uses[index]) for index in found})

    def cut_by(self, tokenizer: Tokenizer, texts: Sequence[str]) -> tuple[int, int]:
        """The uses of the terms that have a token boundary inside, and all of their uses."""
        whole = []
        marked = []
        for block in blocks_of(texts, 200_000):
            text = code_points("".join(block))
            cuts = np.unique(tokenizer.tokenize(block).ends)
            cuts = cuts[(cuts > 0) & (cuts < len(text))]
            in_word = _WORD_CLASSES.covering(text)[text] == LETTER
            # The mark between two letters is a letter, so that it makes no new word end.
            marks = np.where(in_word[cuts - 1] & in_word[cuts], ord("ǂ"), 0)
            whole.append("\0".join(block))
            marked.append(text_of(np.insert(text, cuts, marks)))
        uses, intact = (
            int(self.count(NormalizedText("\0".join(each), self.rules)).counts.sum())
            for each in (whole, marked)
        )
        return max(0, uses - intact), uses

    @cached_property
    def _trie(self) -> "tuple[native.vocabulary.Alphabet, native.vocabulary.Trie]":
        table = PretokenCounts.from_counts(dict.fromkeys(self.terms, 1))
        points = np.unique(table.points)
        symbol_of = np.full(points.max() + 1, native.vocabulary.NO_TOKEN, np.int32)
        symbol_of[points] = np.arange(len(points))
        alphabet = native.vocabulary.Alphabet(symbol_of, np.zeros(0, np.int32), 0, False)
        ids = np.arange(len(self.terms))
        return alphabet, native.vocabulary.trie_of(
            symbol_of[table.points], table.starts, ids, len(points)
        )


# Terms in a Unigram


def scores_with_terms(scores: Mapping[str, float], terms: Terms, room: int) -> dict[str, float]:
    """Add the terms to a Unigram's pieces. The least likely others go, until `room` are left.

    A term scores just above its own parts, so that it is not picked out of a longer word. One that
    no space sets apart scores far higher, and so does every piece that holds it.
    """
    forms = set(terms.forms)
    optional = sorted(
        (piece for piece in scores if len(piece) > 1 and piece not in forms),
        key=lambda piece: (scores[piece], piece),
    )
    dropped = set(optional[: max(0, len(scores.keys() | forms) - room)])
    kept = {piece: score for piece, score in scores.items() if piece not in dropped}
    shortest_first = sorted(forms, key=lambda form: (len(form), form))
    _raise_above_parts(kept, shortest_first)
    bonuses = {
        term: max(0, _OPEN_TERM_SCORE - kept[term])
        for term in terms.whole
        if len(term) > 1 and not (is_in_spaced_word(term[0]) and is_in_spaced_word(term[-1]))
    }
    starts = {term[:2] for term in bonuses}
    for piece, score in kept.items():
        inside = (
            piece[start:end]
            for start in range(len(piece) - 1)
            if piece[start : start + 2] in starts
            for end in range(start + 2, len(piece) + 1)
        )
        if bonus := max((bonuses.get(each, 0) for each in inside), default=0):
            kept[piece] = min(score + bonus, _OPEN_TERM_SCORE / 2)
    _raise_above_parts(kept, shortest_first)
    return kept


def _raise_above_parts(scores: dict[str, float], forms: Iterable[str]) -> None:
    """The margin covers the rounding of each part's score to 1/64."""
    for form in forms:
        if len(form) > 1:
            least = _best_split(scores, form) + _STEP + len(form) / 64
            scores[form] = max(scores.get(form, least), least)


def _best_split(scores: Mapping[str, float], text: str) -> float:
    """The score of the best way to write `text` in two pieces or more."""
    best = [0.0]
    for end in range(1, len(text) + 1):
        starts = range(end == len(text), end)
        best.append(max(best[start] + scores.get(text[start:end], -np.inf) for start in starts))
    return best[-1]
