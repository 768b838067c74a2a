"""The checks of an audit that need a corpus, and the one pass that counts for all of them.

What is kept grows with the vocabulary, and not with the corpus. docs/checking.md has the rules.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.base.errors import InputError, Message, argument, say
from tokenizer_core.base.processes import map_on_all_cores
from tokenizer_core.base.resources import MB, Resources
from tokenizer_core.base.unicode import code_points
from tokenizer_core.corpus.documents import blocks_of
from tokenizer_core.corpus.personal_data import ADDRESS, KEY, NUMBER, masked, personal_data_in
from tokenizer_core.evaluation.advice import percent
from tokenizer_core.evaluation.checks import (
    EXAMPLES,
    Example,
    Finding,
    Verdict,
    flagging,
)
from tokenizer_core.evaluation.cost import EmbeddingMatrix
from tokenizer_core.evaluation.vocabulary import Vocabulary
from tokenizer_core.native.characters import CLAUSE_WIDTH, HAN_WIDTH
from tokenizer_core.tokenizer.encoding import BatchEncoding, Status
from tokenizer_core.tokenizer.tokenizer import cover
from tokenizer_core.training.privacy import widths_of

NAMES = ("personal_data", "boilerplate", "unused", "rare", "fallback")
RARE_BELOW = 10
_BLOCK_CHARACTERS = 200_000
_BLOCK_BYTES = 100 * MB
_CONTEXT = 24
_DOMAIN = "domain"
_SMALL_PART = "under half of the name in an address"
_SHORTEST_PRIVATE = 4
_LONG_WORD = 12
_NEIGHBOURS = 6
_KEPT_CONTEXTS = 16
_NEARLY_ALWAYS = 0.9
_LEAST_USES = 5
_MANY = 0.1
"""Unused or rare tokens warn above this share of the vocabulary."""
_MUCH_FALLBACK = 0.01
_COUNTING = "01234567890 09876543210"
_DIGITS = re.compile(r"\d+")
_SPACES = re.compile(r"\s+")


@dataclass
class _Surroundings:
    """Where one long token stands. Only its commonest contexts are kept."""

    contexts: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By side and text: what stands on its left, on its right, or its whole line."""
    alone: int = 0
    """The uses in which it is a clause of its own."""
    documents: int = 0

    def add(self, later: "_Surroundings") -> None:
        self.contexts.update(later.contexts)
        self.alone += later.alone
        self.documents += later.documents
        if len(self.contexts) > 2 * _KEPT_CONTEXTS:
            self.contexts = Counter(dict(self.contexts.most_common(_KEPT_CONTEXTS)))


@dataclass
class TokenUses:
    """How a text uses a vocabulary. Those of consecutive texts can be added up."""

    uses: NDArray[np.int64]
    sums: Counter[str] = field(default_factory=Counter)
    private: Counter[tuple[int, str]] = field(default_factory=Counter)
    """By a token's id and a sort of personal data, its uses inside that."""
    surroundings: dict[int, _Surroundings] = field(default_factory=dict)
    fallback: Counter[str] = field(default_factory=Counter)
    examples: dict[tuple[str, int | str], Example] = field(default_factory=dict)
    """By a check's name and a token's id or a character, its first use."""

    def add(self, later: "TokenUses") -> None:
        self.uses += later.uses
        self.sums.update(later.sums)
        self.private.update(later.private)
        self.fallback.update(later.fallback)
        for id_, own in later.surroundings.items():
            self.surroundings.setdefault(id_, _Surroundings()).add(own)
        for key, example in later.examples.items():
            self.examples.setdefault(key, example)

    @property
    def is_indented(self) -> bool:
        return self.sums["indented"] > 0.05 * self.sums["lines"]


def token_uses(vocabulary: Vocabulary, documents: Iterable[str], resources: Resources) -> TokenUses:
    counter = _Counter(vocabulary)
    total = TokenUses(np.zeros(len(vocabulary.tokens), np.int64))
    blocks = blocks_of(documents, _BLOCK_CHARACTERS)
    for found in map_on_all_cores(counter.count, blocks, resources.at_once(_BLOCK_BYTES)):
        total.add(found)
        counter.known.update(found.examples)
    if not total.uses.any():
        raise InputError("There is no text to encode. Give at least one document with text.")
    return total


class _Counter:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._may_be_private = vocabulary.ordinary & (vocabulary.lengths >= _SHORTEST_PRIVATE)
        self._may_be_private &= ~vocabulary.partial
        self._is_long = _long_tokens(vocabulary)
        self.known: set[tuple[str, int | str]] = set()
        """The examples that an earlier block has given."""

    def count(self, documents: list[str]) -> TokenUses:
        encoded = self._vocabulary.tokenizer.tokenize(documents)
        text = "".join(documents)
        bounds = np.cumsum([0, *map(len, documents)])
        found = TokenUses(np.bincount(encoded.ids, minlength=len(self._vocabulary.tokens)))
        found.sums.update(
            characters=len(text),
            documents=len(documents),
            lines=text.count("\n") + len(documents),
            indented=text.count("\n    "),
        )

        def note_example(key: tuple[str, int | str], start: int, end: int) -> None:
            if key not in self.known and key not in found.examples:
                at = int(np.searchsorted(bounds, start, "right")) - 1
                offset = int(bounds[at])
                found.examples[key] = _example(documents[at], start - offset, end - offset)

        for id_, kind, start, end in self._private_uses(documents, bounds, encoded):
            found.private[id_, kind] += 1
            note_example(("personal_data", id_), start, end)
        seen = set()
        chosen = np.flatnonzero(self._is_long[encoded.ids])
        owners = np.searchsorted(np.cumsum(encoded.lengths), chosen, "right")
        columns = (encoded.ids[chosen], encoded.starts[chosen], encoded.ends[chosen], owners)
        for id_, start, end, owner in zip(*(each.tolist() for each in columns), strict=True):
            own = found.surroundings.setdefault(id_, _Surroundings())
            offset = int(bounds[owner])
            _note_context(own, documents[owner], start - offset, end - offset)
            own.documents += (id_, owner) not in seen
            seen.add((id_, owner))
            note_example(("boilerplate", id_), start, end)
        positions = np.flatnonzero(self._falls_back(encoded, text))
        points, first, times = np.unique(
            code_points(text)[positions], return_index=True, return_counts=True
        )
        found.fallback.update(dict(zip(map(chr, points.tolist()), times.tolist(), strict=True)))
        for at in positions[first[np.argsort(-times)[: 4 * EXAMPLES]]].tolist():
            note_example(("fallback", text[at]), at, at + 1)
        return found

    def _private_uses(
        self, documents: list[str], bounds: NDArray[np.int64], encoded: BatchEncoding
    ) -> Iterator[tuple[int, str, int, int]]:
        """The id, the sort of data, the start and the end of each use that lies mostly inside."""
        joined = "\0".join(documents)  # No number runs on from one document into the next.
        starts = bounds[:-1] + np.arange(len(documents))
        reached = 0
        for span in personal_data_in(joined):
            shift = int(np.searchsorted(starts, span.start, "right")) - 1
            start, end = span.start - shift, span.end - shift
            at_sign = start + len(re.split("[@＠]", joined[span.start : span.end])[0])
            first = max(reached, int(np.searchsorted(encoded.ends, start, "right")))
            last = int(np.searchsorted(encoded.starts, end))
            for at in range(first, last):
                id_, left, right = (int(c[at]) for c in (encoded.ids, encoded.starts, encoded.ends))
                inside = min(right, end) - max(left, start)
                if self._may_be_private[id_] and (2 * inside > right - left or inside >= 7):
                    kind = _DOMAIN if left >= at_sign else span.kind
                    is_small = kind == ADDRESS and 2 * inside < at_sign - start
                    yield id_, _SMALL_PART if is_small else kind, left, right
                    reached = at + 1

    def _falls_back(self, encoded: BatchEncoding, text: str) -> NDArray[np.bool_]:
        """The characters that are spelled in bytes, or lost."""
        in_bytes = (self._vocabulary.partial | self._vocabulary.fallback)[encoded.ids]
        is_wide = code_points(text) > 0x7F  # A byte token spells any other in one, as Mistral's ↵.
        spelled = (cover(encoded, in_bytes, len(text)) > 1) & is_wide
        return spelled | (cover(encoded, encoded.status == Status.LOST, len(text)) > 0)


def _long_tokens(vocabulary: Vocabulary) -> NDArray[np.bool_]:
    """Those as long as a clause of Chinese, or with twelve letters that are no usual word."""
    is_long = np.zeros(len(vocabulary.tokens), np.bool_)
    for id_ in np.flatnonzero(vocabulary.ordinary & (vocabulary.lengths >= 5)).tolist():
        text = vocabulary.texts[id_].strip()
        if not text.isascii() and widths_of(text).sum() >= CLAUSE_WIDTH:
            is_long[id_] = len(set(text)) > 2
        elif len(text) >= _LONG_WORD and not vocabulary.partial[id_]:
            has_letters = sum(map(str.isalpha, text)) >= _LONG_WORD - 4 and len(set(text)) > 4
            is_long[id_] = has_letters and not vocabulary.is_word(text)
    return is_long


def _note_context(own: _Surroundings, document: str, start: int, end: int) -> None:
    """A template's numbers vary, so all digits count as one."""
    left = document[max(0, start - 60) : start].rpartition("\n")[2]
    right = document[end : end + 60].partition("\n")[0]
    own.alone += not (left[-1:].isalpha() or right[:1].isalpha())
    left, right = (_SPACES.sub(" ", _DIGITS.sub("0", side)).strip() for side in (left, right))
    own.contexts["line", f"{left}\n{right}"] += 1
    for side, text in (("left", left[-_NEIGHBOURS:]), ("right", right[:_NEIGHBOURS])):
        if len(text) == _NEIGHBOURS:
            own.contexts[side, text] += 1


def _example(document: str, start: int, end: int) -> Example:
    """It is masked together with the text around it, so that no number is cut off unmasked."""
    first = max(0, start - 200)
    wide = document[first : end + 200]

    def parts_of(text: str) -> tuple[str, str, str]:
        before = text[: start - first].rpartition("\n")[2][-_CONTEXT:]
        after = text[end - first :].partition("\n")[0][:_CONTEXT]
        return before, text[start - first : end - first], after

    return Example(*parts_of(wide), masked=parts_of(masked(wide)))


# The checks


def personal_data(vocabulary: Vocabulary, counted: TokenUses | None) -> Finding:
    """Without a corpus, this finds only a token that is a whole number, address or key."""
    by_kind: dict[int, Counter[str]] = defaultdict(Counter)
    for (id_, kind), times in (counted.private if counted else {}).items():
        by_kind[id_][kind] = times
    texts = vocabulary.texts
    inside = {
        id_: kinds.most_common(1)[0][0]
        for id_, kinds in by_kind.items()
        if counted and 2 * kinds.total() > counted.uses[id_]
        if not (vocabulary.is_word(texts[id_]) or len(set(texts[id_].strip())) < 3)
    }
    mostly = {id_: kind for id_, kind in inside.items() if by_kind[id_].total() > 1}
    long = np.flatnonzero(vocabulary.ordinary & (vocabulary.lengths >= 8)).tolist()
    leaks = [id_ for id_ in long if not texts[id_].strip().isalpha() and _is_whole(texts[id_])]
    identifying = [id_ for id_, kind in inside.items() if _identifies(vocabulary, texts[id_], kind)]
    # A single use may be chance, unless other tokens show that the vocabulary learned such data.
    if leaks or not mostly.keys().isdisjoint(identifying):
        leaks += identifying
    if counted is None and not leaks:
        return skipped("personal_data")
    # A domain, or a short group of digits, tells something only beside the rest.
    ids = list(dict.fromkeys([*leaks, *(mostly if leaks else _names_among(mostly))]))
    if not ids:
        fine = say("No token lies mostly inside a phone, card or identity number, address or key.")
        return Finding("personal_data", Verdict.PASS, [fine])
    ids += _unused_parts(vocabulary, counted, ids if leaks else [], _SHORTEST_PRIVATE)
    summary = (
        say(
            "Tokens that hold part of a phone, card or identity number, an e-mail address or a "
            "key: {count:,}. Anyone who has the vocabulary can read them.",
            count=len(ids),
        )
        if leaks
        else say(
            "Tokens that lie mostly inside numbers, e-mail addresses or keys: {count:,}. None is "
            "long enough to identify anyone.",
            count=len(ids),
        )
    )
    status = Verdict.FAIL if leaks else Verdict.WARN
    return replace(_with_examples("personal_data", status, summary, ids, counted), leaks=leaks)


def _is_whole(text: str) -> bool:
    return bool(personal_data_in(text)) and text.strip() not in _COUNTING


def _names_among(mostly: dict[int, str]) -> list[int]:
    return [id_ for id_, kind in mostly.items() if kind != _DOMAIN]


def _identifies(vocabulary: Vocabulary, text: str, kind: str) -> bool:
    """Whether so much of a value is in the token that it must have been learned from that value."""
    digits = "".join(_DIGITS.findall(text))
    has_number = len(digits) >= 6 and len(set(digits)) > 2 and digits not in _COUNTING
    if kind in (NUMBER, _SMALL_PART, _DOMAIN):
        return has_number and kind != _DOMAIN
    text = text.strip()
    if kind == KEY:
        return has_number or (
            len(text) >= 8 and len(set(text)) > 4 and text not in "abcdefghijklmnop"
        )
    assert kind == ADDRESS
    # In a vocabulary with no capitals, a name cannot be told from a word such as "security".
    is_name = len(text) >= 7 and vocabulary.has_capitals
    return has_number or is_name or bool(re.search(r"\w{3}[@＠]", text))


def _unused_parts(
    vocabulary: Vocabulary, counted: TokenUses | None, ids: Sequence[int], shortest: int
) -> list[int]:
    """A BPE keeps the tokens that it built a longer one from, though no text needs them."""
    wholes = [vocabulary.texts[id_] for id_ in ids]
    parts = {
        text[start:end]
        for text in wholes
        for start in range(len(text))
        for end in range(start + shortest, len(text) + 1)
    }
    known = set(ids)
    return [
        id_
        for id_, text in enumerate(vocabulary.texts)
        if text in parts and id_ not in known and vocabulary.ordinary[id_]
        if (counted is None or not counted.uses[id_]) and not vocabulary.is_word(text)
    ]


def boilerplate(vocabulary: Vocabulary, counted: TokenUses) -> Finding:
    def is_flagged(id_: int, own: _Surroundings) -> bool:
        uses = int(counted.uses[id_])
        is_clause = widths_of(vocabulary.texts[id_]).sum() >= 7 * HAN_WIDTH
        same = max(*own.contexts.values(), own.alone * is_clause)
        in_few = uses >= 4 * _LEAST_USES and own.documents <= min(2, counted.sums["documents"] / 50)
        return (uses >= _LEAST_USES and same >= _NEARLY_ALWAYS * uses) or (is_clause and in_few)

    ids = [id_ for id_, own in counted.surroundings.items() if is_flagged(id_, own)]
    if not ids:
        fine = say("No long token is tied to one line, one template or a few documents.")
        return Finding("boilerplate", Verdict.PASS, [fine])
    ids.sort(key=lambda id_: (-int(counted.uses[id_] * vocabulary.lengths[id_]), id_))
    is_long = _long_tokens(vocabulary)
    ids += [id_ for id_ in _unused_parts(vocabulary, counted, ids, 5) if is_long[id_]]
    summary = say(
        "Long tokens that nearly always stand in the same line or template, or in a few "
        "documents: {count:,}.",
        count=len(ids),
    )
    return _with_examples("boilerplate", Verdict.WARN, summary, ids, counted)


def _with_examples(
    name: str, status: Verdict, summary: Message, ids: list[int], counted: TokenUses | None
) -> Finding:
    fix = say(
        "Train again without the lines that hold them ({arg[drop_containing]}), or prune them "
        "away ({option}).",
        option=argument("remove_flagged", name),
    )
    known = counted.examples if counted else {}
    examples = [known[name, id_] for id_ in ids if (name, id_) in known][:EXAMPLES]
    return Finding(name, status, [summary], fix, ids, len(ids), examples)


def unused(vocabulary: Vocabulary, counted: TokenUses, embeddings: EmbeddingMatrix) -> Finding:
    ids = np.flatnonzero(vocabulary.learned & (counted.uses == 0)).tolist()
    share = len(ids) / len(vocabulary.tokens)
    summary = say(
        "Tokens that these {characters:,} characters never use: {count:,}, or {share:.1%} of the "
        "vocabulary. At a width of {width:,} they take {params:,} embedding parameters.",
        characters=counted.sums["characters"],
        count=len(ids),
        share=share,
        width=embeddings.width,
        params=embeddings.params(len(ids)),
    )
    fix = say("If this is all that the model will read, train a smaller one, or {call[prune]} it.")
    return flagging("unused", Verdict.WARN if share > _MANY else Verdict.PASS, ids, summary, fix)


def rare(vocabulary: Vocabulary, counted: TokenUses, embeddings: EmbeddingMatrix) -> Finding:
    """In a corpus with under 100 uses for each token, many are rare by chance."""
    uses = counted.uses
    ids = np.flatnonzero(vocabulary.learned & (uses > 0) & (uses < RARE_BELOW)).tolist()
    summary = say(
        "Tokens that are used, but under {least} times: {count:,}. At a width of {width:,} they "
        "take {params:,} embedding parameters.",
        least=RARE_BELOW,
        count=len(ids),
        width=embeddings.width,
        params=embeddings.params(len(ids)),
    )
    warns = len(ids) > _MANY * len(uses) and uses.sum() >= 100 * len(uses)
    fix = say("A model learns little of them from this text. Add text, or use a smaller size.")
    return flagging("rare", Verdict.WARN if warns else Verdict.PASS, ids, summary, fix)


def fallback(counted: TokenUses) -> Finding:
    if not counted.fallback:
        return Finding("fallback", Verdict.PASS, [say("No character falls back to bytes.")])
    commonest = counted.fallback.most_common(4 * EXAMPLES)
    share = counted.fallback.total() / counted.sums["characters"]
    summary = say(
        "{share} of the characters fall back to bytes or are lost. Most often: {characters}",
        share=percent(share),
        characters=", ".join(f"{character} ×{times:,}" for character, times in commonest),
    )
    keys = [("fallback", character) for character, _ in commonest]
    examples = [counted.examples[key] for key in keys if key in counted.examples][:EXAMPLES]
    warns = share > _MUCH_FALLBACK
    fix = say("Give them tokens with {call[extend]}, or train on this text.") if warns else None
    status = Verdict.WARN if warns else Verdict.PASS
    return Finding("fallback", status, [summary], fix, [], len(counted.fallback), examples)


def skipped(name: str) -> Finding:
    return Finding(name, Verdict.SKIPPED, [say("This needs a corpus.")])
