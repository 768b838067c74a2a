"""The kinds of tokenizer that can be trained. A new kind is a module here and an entry in KINDS."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, count

from tokenizer_core.base.errors import InputError, check_choice
from tokenizer_core.training import bpe, byte_bpe, character, classic_bpe, unigram, word, wordpiece
from tokenizer_core.training.plan import Kind

KINDS = {
    kind.name: kind
    for kind in (
        character.CHAR,
        word.KIND,
        bpe.KIND,
        unigram.KIND,
        byte_bpe.KIND,
        wordpiece.KIND,
        character.BYTE,
        classic_bpe.KIND,
    )
}
DEFAULT_KIND = "bpe"
DEFAULT_KINDS = ("char", "word", "bpe", "unigram")
FAMILY_KIND = byte_bpe.KIND.name
"""The kind that can be made like a model family."""


def kind_named(name: str) -> Kind:
    check_choice("kind", name, KINDS)
    return KINDS[name]


def kinds_named(names: Sequence[str]) -> list[Kind]:
    if not names:
        raise InputError("No kind was chosen. Choose at least one.")
    if isinstance(names, str):
        names = [names]
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(
            "{kind} is among the kinds twice. Name each kind once. To compare two settings of one "
            "kind, train each and then evaluate both.",
            kind=repr(twice[0]),
        )
    return [kind_named(name) for name in names]


def color_slot(kind: str | None, used: Collection[int]) -> int:
    """A kind's first tokenizer has the kind's own colour. Further ones take the spare colours."""
    own = [list(KINDS).index(kind)] if kind in KINDS else []
    return next(slot for slot in chain(own, count(len(KINDS))) if slot not in used)
