"""Making each term one token of a BPE, with as little change to other text as will do.

The tokens are replayed in the order of their ranks, and any two pieces that spell one are merged,
as in SentencePiece and tiktoken. Meanwhile each term is watched:

- A token that would join an end of the term to the text beside it is a rival. The term's own
  merges are moved up before it, until that end is out of its reach.
- Whatever is still in pieces at the end is joined by new tokens, which rank last.

A word that spaces set apart has no rival, so it costs only its new tokens.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import tokenizers

from tokenizer_core.tokenizer.components import from_byte_level
from tokenizer_core.tokenizer.models import merges_of, numbered
from tokenizer_core.training.terms import is_in_spaced_word

_HAN_LEADS = range(0xE3, 0xEA)
"""The first bytes of Han characters and kana."""


@dataclass(eq=False, slots=True)
class _Form:
    """A term, or a term after a space, as far as it has been merged."""

    pieces: list[str]
    first: str
    last: str
    """`first` and `last` are its end characters as text, even in a byte-level vocabulary."""


_Forms = dict[_Form, None]
"""It is a dict and not a set, so that the order of the forms is the same in every run."""


@dataclass(frozen=True)
class TermMerges:
    tokens: list[str]
    """All of the merged tokens, best first."""
    needed: set[str]
    """Those that the terms are built from, and the terms themselves."""

    def within(self, room: int, unreachable_in: Callable[[list[str]], set[str]]) -> list[str]:
        """Drop the last tokens that no term needs, until `room` are left.

        Those that no text can reach, now that merges have moved up, are dropped first.
        """
        tokens = self.tokens
        while True:
            optional = [token for token in tokens if token not in self.needed]
            dropped = set(optional[max(0, room - len(self.needed)) :])
            kept = [token for token in tokens if token not in dropped]
            unreachable = unreachable_in(kept) - self.needed
            if not unreachable:
                return kept
            tokens = [token for token in tokens if token not in unreachable]


def unreachable_tokens(alphabet: Collection[str], tokens: Sequence[str]) -> set[str]:
    vocab = numbered(dict.fromkeys([*alphabet, *tokens]))
    model = tokenizers.models.BPE(vocab, merges_of(tokens, vocab))
    return {token for token in tokens if [each.value for each in model.tokenize(token)] != [token]}


def with_terms(
    ranked: Sequence[str], forms: Iterable[Sequence[str]], is_byte_level: bool = False
) -> TermMerges:
    """`ranked` are the learned tokens. Each of `forms` is the pieces that a term starts from."""
    replay = _Replay(ranked, forms, _text_of_bytes if is_byte_level else _text_of_characters)
    for token in ranked:
        replay.add(token)
    replay.finish()
    return TermMerges(list(replay.ranks), replay.needed)


def _text_of_characters(token: str) -> str:
    return token.replace("▁", " ")


def _text_of_bytes(token: str) -> str:
    """Part of a character is taken for a letter, unless it is the start of a Han character."""
    data = from_byte_level(token)
    text = data.decode(errors="replace").replace("\ufffd", "a")
    return "一" + text[1:] if data[0] in _HAN_LEADS and text[0] == "a" else text


class _Replay:
    def __init__(
        self, ranked: Sequence[str], forms: Iterable[Sequence[str]], text_of: Callable[[str], str]
    ) -> None:
        self._learned = numbered(ranked)
        self._text_of = text_of
        self.ranks: dict[str, int] = {}
        self.needed: set[str] = set()
        self._with_pair: Mapping[str, _Forms] = defaultdict(dict)
        # These are by the piece at that end, and by whether the end is a letter of a spaced word.
        self._starting: Mapping[tuple[str, bool], _Forms] = defaultdict(dict)
        self._ending: Mapping[tuple[str, bool], _Forms] = defaultdict(dict)
        self._forms = []
        for pieces in forms:
            text = text_of("".join(pieces))
            self._forms.append(form := _Form(list(pieces), text[0], text[-1]))
            self._watch(form)

    def add(self, token: str) -> None:
        """Give the token the next rank, after the merges of the terms that it is a rival of."""
        # It is a stack and not recursion, since among many terms one move can lead to thousands.
        waiting = {token: self._moves_before(token)}
        while waiting:
            latest = next(reversed(waiting))
            move = next(waiting[latest], None)
            if move is None:
                del waiting[latest]
                self._append(latest)
            elif move not in waiting:
                waiting[move] = self._moves_before(move)

    def finish(self) -> None:
        for form in self._forms:
            while len(form.pieces) > 1:
                self.add(self._next_merge(form.pieces))

    def _moves_before(self, token: str) -> Iterator[str]:
        """Yield the merges that take the ends of terms out of the token's reach."""
        if token in self.ranks:
            return
        for at in range(1, len(token)):
            for forms in self._within_reach(token[:at], token[at:]):
                # A form comes back once its merge is made. Until then no other rival looks at it,
                # which among overlapping terms would take the square of their number.
                while forms:
                    form, _ = forms.popitem()
                    yield self._next_merge(form.pieces)

    def _within_reach(self, left: str, right: str) -> Iterator[_Forms]:
        """The forms that would be cut if `left` and `right` merged across one of their ends."""
        yield self._starting.get((right, False), {})
        if forms := self._starting.get((right, True)):
            # A spaced word after one space is a form of its own, which is watched by itself.
            before = self._text_of(left)
            if before != " " and not is_in_spaced_word(before[-1]):
                yield forms
        yield self._ending.get((left, False), {})
        if forms := self._ending.get((left, True)):
            after = self._text_of(right)
            if not is_in_spaced_word(after[0]):
                yield forms

    def _next_merge(self, pieces: list[str]) -> str:
        """The term's best learned merge, or else a new one.

        A new one holds a letter if it can, so that numbers are split as before. It is the last such
        one, which the term shares with its form after a space.
        """
        pairs = [left + right for left, right in pairwise(pieces)]
        if learned := [pair for pair in pairs if pair in self._learned]:
            return min(learned, key=self._learned.__getitem__)
        with_letter = [pair for pair in pairs if any(map(str.isalpha, self._text_of(pair)))]
        return (with_letter or pairs)[-1]

    def _append(self, token: str) -> None:
        if token in self.ranks:
            return
        self.ranks[token] = len(self.ranks)
        for form in list(self._with_pair.get(token, ())):
            self._unwatch(form)
            form.pieces = self._merged(form.pieces)
            self._watch(form)

    def _merged(self, pieces: list[str]) -> list[str]:
        pieces = pieces.copy()
        while found := [
            (self.ranks[left + right], at)
            for at, (left, right) in enumerate(pairwise(pieces))
            if left + right in self.ranks
        ]:
            _, at = min(found)
            pieces[at : at + 2] = [pieces[at] + pieces[at + 1]]
            self.needed.add(pieces[at])
        return pieces

    def _indexes_of(self, form: _Form) -> Iterator[_Forms]:
        if len(form.pieces) > 1:
            if form.first != " ":
                yield self._starting[form.pieces[0], is_in_spaced_word(form.first)]
            yield self._ending[form.pieces[-1], is_in_spaced_word(form.last)]
            yield from (self._with_pair[left + right] for left, right in pairwise(form.pieces))

    def _watch(self, form: _Form) -> None:
        for index in self._indexes_of(form):
            index[form] = None

    def _unwatch(self, form: _Form) -> None:
        for index in self._indexes_of(form):
            index.pop(form, None)
