"""Finding new tokens for a base: by continuing its BPE, or by appending another's pieces."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np
import regex
from numpy.typing import NDArray

from tokenizer_core import native
from tokenizer_core.adapting.scripts import TargetScripts
from tokenizer_core.base.errors import InputError, argument
from tokenizer_core.base.processes import cores, map_on_all_cores
from tokenizer_core.base.unicode import code_points, text_of
from tokenizer_core.evaluation.vocabulary import Vocabulary
from tokenizer_core.formats import huggingface
from tokenizer_core.formats.sentencepiece import extended_model
from tokenizer_core.formats.tokenizer_config import BASE_SIZE
from tokenizer_core.native.vocabulary import NO_TOKEN, Alphabet, output_for
from tokenizer_core.tokenizer.components import BYTE_ALPHABET, from_byte_level, to_byte_level
from tokenizer_core.tokenizer.encoders import merge_table
from tokenizer_core.tokenizer.models import BYTE_TOKENS, Merge, merges_of, numbered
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
from tokenizer_core.training.term_merges import with_terms
from tokenizer_core.training.terms import Terms, too_many

_MAX_TOKEN_LENGTH = 16


@dataclass(frozen=True)
class Addition:
    token: str
    """The token is in the notation of the base's vocabulary, with ▁ or Ġ for a space."""
    merges: tuple[Merge, ...] = ()


def can_continue(tokenizer: Tokenizer) -> bool:
    """Return whether it is a BPE whose tokens are plain text or bytes, with no ## or </w>."""
    model = tokenizer.definition.model
    return model.is_bpe and not (model.prefix or model.suffix)


class ExtensionBase:
    """A pretrained tokenizer that tokens can be added to."""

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
        """Add the tokens. New merges rank below all old ones, or with `first` above them."""
        distinct = dict.fromkeys(addition.token for addition in additions)
        tokens = [token for token in distinct if token not in self.vocab]
        if self.definition.is_byte_level:
            # Appended pieces are text and have no merges over bytes, so they become symbols.
            known = {*self.vocab, *tokens}  # A prefix of the additions may lack a later part.
            merges = [m for addition in additions for m in addition.merges if known.issuperset(m)]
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
        """Return the shortest prefix of `ranked` that holds `count` tokens which the base lacks."""
        new = [index for index, addition in enumerate(ranked) if addition.token not in self.vocab]
        return ranked[: new[:count][-1] + 1] if new and count else []


def can_join_marks(base: ExtensionBase, targets: TargetScripts) -> bool:
    """Return whether to learn tokens that join Chinese to its punctuation, such as ，但 and 的。.

    Only a base that does not split text before it merges, such as Llama's, can produce them.
    """
    is_unspaced = "Han" in targets.names and "Latin" not in targets.names
    return is_unspaced and len(base.tokenizer.backend.pre_tokenize("好，好")) <= 1


def count_sentences(
    base: ExtensionBase, documents: Iterable[str], digit_group: int
) -> PretokenCounts:
    """Count pre-tokens that hold letters with their punctuation, and at most one group of digits.

    A base that splits numbers into digits then still does, though 9年 can become a token. A base
    that has numbers as tokens groups digits in its own way, so its pre-tokens hold no digit.
    """
    other = rf"[^\s\p{{Latin}}{DIGIT}{NEVER_TOKENS}]"
    group = "" if "10" in base.vocab else rf"{DIGIT}{{1,{digit_group}}}"
    rest = rf"{other}{{0,{MAX_PRETOKEN // 2}}}"
    text = rf" ?{other}{{1,{MAX_PRETOKEN}}}"
    pattern = regex.compile(rf"{text}(?:{group}{rest})?|{group}{rest}" if group else text, regex.V1)
    counts: Counter[str] = Counter()
    for document in documents:
        counts.update(pattern.findall(without_addresses(document)))
    return each_clause_once(PretokenCounts.from_counts(counts))


def continued_tokens(
    base: ExtensionBase,
    pretokens: PretokenCounts,
    targets: TargetScripts,
    wanted: int,
    progress: Callable[[float], None],
) -> list[Addition]:
    """Continue BPE from the base's own tokens, with merges that imply a target script.

    Those that save the most tokens come first, so any prefix of the list is an extension too.
    """
    once = pretokens.most_for_once
    pretokens = _split_like_base(base, pretokens, targets)
    missing = _missing_characters(base, pretokens, targets)
    pieces = [*base.definition.tokens, *missing]
    symbols, starts = _encoded(base, pretokens, numbered(pieces))
    bytes_of = from_byte_level if base.definition.is_byte_level else str.encode
    occurring = np.flatnonzero(np.bincount(symbols + 1)[1:]).tolist()
    data = {id_: bytes_of(pieces[id_]) for id_ in occurring}
    in_target = {id_ for id_ in occurring if targets.implied_by(data[id_])}
    lengths = np.ones(len(pieces), np.int32)
    lengths[occurring] = [sum(value & 0xC0 != 0x80 for value in each) for each in data.values()]
    widths = np.zeros(len(pieces), np.int32)
    widths[occurring] = [BYTE_WIDTHS[list(each)].sum() for each in data.values()]

    def admits(left: int, right: int) -> bool:
        return (
            left in in_target or right in in_target or targets.implied_by(data[left] + data[right])
        )

    # A few more are learned, since a merge may give a token that the base has but cannot reach.
    sequences = Sequences(symbols, starts, pretokens.counts, len(pieces), widths, once)
    merges = learn_merges(
        sequences, wanted + wanted // 20 + 20, _MAX_TOKEN_LENGTH, 1, progress, lengths, admits
    )
    gains = [(gain, Addition(character)) for character, gain in missing.items()]
    for left, right, count in merges.tolist():
        pieces.append(pieces[left] + pieces[right])
        gains.append((count, Addition(pieces[-1], ((pieces[left], pieces[right]),))))
    # The sort is stable and a part saves at least what its merge does, so parts come first.
    gains.sort(key=lambda entry: -entry[0])
    return base.prefix_with_new_tokens([addition for _, addition in gains], wanted)


def _split_like_base(
    base: ExtensionBase, pretokens: PretokenCounts, targets: TargetScripts
) -> PretokenCounts:
    """Return the pre-tokens with a target character, normalized and split as the base would.

    A token across one of the base's splits could never be produced. For speed, the base sees only
    pre-tokens with a character that it treats unlike a plain letter, as GPT-2 does Thai marks.
    """
    backend = base.tokenizer.backend
    members = [character for character in pretokens.characters if targets.occur_in(character)]
    wanted = _holds_any(pretokens, members)
    plain = max(members, key=lambda c: (c.isalpha(), pretokens.characters[c]), default="")

    def parts(text: str) -> list[str]:
        pieces = backend.pre_tokenize(text)
        if base.definition.is_byte_level:
            found = [from_byte_level(piece).decode(errors="ignore") for piece in pieces]
        else:
            found = [piece.replace("▁", " ") for piece in pieces or [backend.normalize(text)]]
        if found and not text.startswith(" "):
            found[0] = found[0].removeprefix(" ")  # The base added this space itself.
        return found

    def is_plain(character: str) -> bool:
        text = f" {plain}" if character == " " else plain + character + plain
        return [part.strip() for part in parts(text)] == [text.strip()]

    odd = _holds_any(pretokens, [c for c in pretokens.characters if not is_plain(c)]) & wanted
    resplit: Counter[str] = Counter()
    for pretoken, count in _subset(pretokens, odd).items():
        for part in filter(targets.occur_in, parts(pretoken)):
            resplit[part] += count
    kept = _subset(pretokens, wanted & ~odd)
    extra = PretokenCounts.from_counts(resplit)
    starts = np.concatenate([kept.starts, extra.starts[1:] + kept.starts[-1]])
    return PretokenCounts(
        np.concatenate([kept.points, extra.points]),
        starts,
        np.concatenate([kept.counts, extra.counts]),
    )


def _holds_any(pretokens: PretokenCounts, characters: list[str]) -> NDArray[np.bool_]:
    """Return, for each pre-token, whether it holds any of the characters."""
    if not len(pretokens.counts):
        return np.zeros(0, bool)
    chosen = np.zeros(0x110000, bool)
    chosen[code_points("".join(characters))] = True
    return np.logical_or.reduceat(chosen[pretokens.points], pretokens.starts[:-1])


def _subset(pretokens: PretokenCounts, chosen: NDArray[np.bool_]) -> PretokenCounts:
    lengths = np.diff(pretokens.starts)
    points = pretokens.points[np.repeat(chosen, lengths)]
    starts = np.append(0, np.cumsum(lengths[chosen]))
    return PretokenCounts(points, starts, pretokens.counts[chosen])


def _missing_characters(
    base: ExtensionBase, pretokens: PretokenCounts, targets: TargetScripts
) -> dict[str, int]:
    """Map each target character that is not yet a token to how many tokens it would save."""
    if base.definition.is_byte_level:
        return {}
    gains = savings(pretokens.characters)
    return {c: gain for c, gain in gains.items() if c not in base.vocab and targets.occur_in(c)}


def _encoded(
    base: ExtensionBase, pretokens: PretokenCounts, ids: dict[str, int]
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Tokenize each pre-token with the base's merges, and return the ids and where each starts.

    A character that the base lacks, and will not get, has the id -1.
    """
    if base.definition.is_byte_level:
        data, starts = pretokens.as_bytes()
        symbols = np.array([ids.get(c, -1) for c in BYTE_ALPHABET], np.int32)[data]
    else:
        present = text_of(np.flatnonzero(np.bincount(pretokens.points)))
        id_of = np.full(0x110000, -1, np.int32)
        id_of[code_points(present)] = [ids.get(c, -1) for c in present.replace(" ", base.space)]
        symbols = id_of[pretokens.points]
        starts = pretokens.starts
    merges = merge_table(base.definition.model.merges, ids)
    spelling = Alphabet(
        np.arange(len(ids) + len(base.definition.tokens), dtype=np.int32),
        np.zeros(0, np.int32),
        NO_TOKEN,
        False,
    )

    def encode(share: tuple[int, int]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        first, end = share
        text = symbols[starts[first] : starts[end]]
        bounds = starts[first : end + 1] - starts[first]
        output = output_for(text, spelling)
        size = native.merges.encode(merges, spelling, text, bounds, output)
        return output.ids[:size], np.diff(np.searchsorted(output.ends[:size], bounds, "right"))

    shares = pairwise(np.linspace(0, len(pretokens.counts), cores() + 1).astype(int).tolist())
    tokens, lengths = map(np.concatenate, zip(*map_on_all_cores(encode, shares), strict=True))
    return tokens, np.append(0, np.cumsum(lengths))


def usable_terms(base: ExtensionBase, terms: Iterable[str]) -> Terms:
    """The terms that the base's normalizer and pre-tokenizer leave in one piece."""
    backend = base.tokenizer.backend
    added = base.definition.symbols.keys() | base.definition.specials.keys()
    has_added = regex.compile("|".join(map(regex.escape, base.definition.symbols)) or "(?!)")

    def stays_whole(text: str) -> bool:
        return len(backend.pre_tokenize(text)) == 1 and not has_added.search(text)

    return Terms.of((term for term in terms if term not in added), stays_whole)


def continued_with_terms(
    base: ExtensionBase, learned: Sequence[Addition], terms: Terms, wanted: int
) -> list[Addition]:
    """Add the terms to what `continued_tokens` gave, so that `wanted` new tokens are left.

    The base's merges keep their ranks, so a base that joins across a term's edge still cuts it.
    """
    backend = base.tokenizer.backend
    tokens = base.definition.tokens
    written = [backend.pre_tokenize(form)[0] for form in terms.forms]
    if base.definition.has_dummy_prefix:  # Within a text, a term can follow a word with no space.
        written = [base.space * n + each.lstrip(base.space) for each in written for n in (0, 1)]
    missing = list(dict.fromkeys(c for each in written for c in each if c not in base.vocab))
    forms = []
    for each in dict.fromkeys(written):
        pieces: list[str] = []
        for is_known, run in groupby(each, base.vocab.__contains__):
            pieces += [tokens[i] for i in backend.tokenize_piece("".join(run))] if is_known else run
        forms.append(pieces)
    ranked = [addition.token for addition in learned if addition.token not in missing]
    merged = with_terms(ranked, forms, base.definition.is_byte_level)
    if (needed := len(missing) + len(merged.needed - base.vocab.keys())) > wanted:
        raise too_many(needed, argument("add"))

    def additions_of(chosen: list[str]) -> list[Addition]:
        known = {*base.vocab, *missing, *chosen}
        return [Addition(token, tuple(merges_of([token], known))) for token in (*missing, *chosen)]

    def unreachable_in(chosen: list[str]) -> set[str]:
        extended = base.extended(additions_of(chosen), first=False)
        ids = extended.definition.vocab
        return {token for token in chosen if extended.backend.tokenize_piece(token) != [ids[token]]}

    # A merge may give a token that the base has but could not reach. It takes no new slot.
    old = {token for token in merged.tokens if token in base.vocab}
    merged = replace(merged, needed=merged.needed | old)
    return additions_of(merged.within(wanted - len(missing) + len(old), unreachable_in))


def appended_tokens(
    base: ExtensionBase,
    pretokens: PretokenCounts,
    donor: Tokenizer | None,
    wanted: int,
    digit_group: int,
) -> list[Addition]:
    """Return pieces that the base lacks: the donor's by id, or else a new BPE's, best first."""
    texts = (
        _trained_texts(pretokens, wanted + len(base.vocab))
        if donor is None
        else _donor_texts(donor)
    )
    tokens = dict.fromkeys(
        _as_token(base, text) for text in texts if digits_in(text) <= digit_group
    )
    return [Addition(token) for token in tokens if token and token not in base.vocab][:wanted]


def _donor_texts(donor: Tokenizer) -> list[str]:
    """Return the text of each token that the donor learned, which leaves out its 256 bytes."""
    vocabulary = Vocabulary(donor)
    byte_tokens = set(BYTE_ALPHABET if donor.definition.is_byte_level else BYTE_TOKENS)
    is_text = (~vocabulary.special & ~vocabulary.partial).tolist()
    entries = zip(vocabulary.tokens, vocabulary.texts, is_text, strict=True)
    return [text for token, text, keep in entries if keep and token not in byte_tokens]


def _trained_texts(pretokens: PretokenCounts, most: int) -> list[str]:
    plan = Recipe(kind="bpe", vocab_size=min(most + 300, MAX_VOCAB_SIZE)).plan()
    learned = next(bpe.learn_pieces(pretokens, [plan]))
    gains = {**savings(pretokens.characters), **learned.merge_counts}
    return sorted(gains, key=lambda text: -gains[text])


def _as_token(base: ExtensionBase, text: str) -> str | None:
    if "\0" in text or text.isspace():
        return None
    if base.definition.is_byte_level:
        # It becomes an added token, unless the base has its bytes or would decode it as others.
        has_it = to_byte_level(text.encode()) in base.vocab
        return None if has_it or from_byte_level(text) != text.encode() else text
    return text.strip() if base.definition.model.is_wordpiece else text.replace(" ", base.space)
