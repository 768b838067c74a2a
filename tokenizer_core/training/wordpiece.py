"""BERT's WordPiece, with pieces learned by BPE as the tokenizers library learns them.

A WordPiece model turns a whole word into one [UNK] if any character of it is missing, or if it is
long. So our pre-tokenizer forms a word only from characters that have both their tokens, x and
##x, caps its length, and sets every other character apart.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from tokenizer_core import native
from tokenizer_core.base.errors import InputError, say
from tokenizer_core.formats.vocab_files import wordpiece_definition
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.pre_tokenizer import MAX_PRETOKEN, word_classes
from tokenizer_core.tokenizer.pretoken_counts import PretokenCounts
from tokenizer_core.training.bpe import Sequences, indices_in, learn_merges, uses_after
from tokenizer_core.training.counts import Counts
from tokenizer_core.training.options import DEFAULT_SPECIAL_TOKENS, TrainOptions
from tokenizer_core.training.plan import (
    COMMON_OPTIONS,
    JOINING_OPTIONS,
    Kind,
    Trained,
    VocabularyPlan,
    script_runs,
)
from tokenizer_core.training.privacy import widths_of
from tokenizer_core.training.special_tokens import Reserved

_PREFIX = "##"
_BERT = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")


def _reserve(options: TrainOptions) -> Reserved:
    """BERT's special tokens, unless others were asked for. Its template needs cls and sep."""
    names = _BERT if options.special_tokens == DEFAULT_SPECIAL_TOKENS else options.special_tokens
    roles = replace(options, special_tokens=names).reserved().roles
    names = (*names, *(f"[{role.upper()}]" for role in ("cls", "sep") if role not in roles))
    return replace(options, special_tokens=names, fallback=False).reserved()


def _train(counts: Counts, plans: Sequence[VocabularyPlan]) -> Iterator[Trained]:
    """Which characters form words depends on the size, so each size is trained by itself."""
    return (_train_one(counts.tables[plan.pre_tokenizer], plan) for plan in plans)


def _train_one(table: PretokenCounts, plan: VocabularyPlan) -> Trained:
    alphabet = plan.alphabet({c: n for c, n in table.characters.items() if not c.isspace()})
    spare = plan.slots - len(alphabet)
    # Chinese has too many characters to pay twice for each. So only the frequent ones form words,
    # and their ## forms take a third of the spare slots at the most.
    classes = word_classes(alphabet)
    joining = list(classes)[: spare // 3]
    uses = {character: table.characters[character] for character in alphabet}
    uses |= _pieces_and_uses(table, joining, spare - len(joining), plan)

    by_class: dict[int, str] = defaultdict(str)
    for character in joining:
        by_class[classes[character]] += character
    pattern = "".join(f"[{members}]{{1,{MAX_PRETOKEN}}}|" for members in by_class.values()) + "."
    splitter = components.pre_tokenizers({"type": "WhitespaceSplit"}, components.split_by(pattern))
    reserved = plan.reserved
    _check_specials(reserved, by_class.values())
    tokens = dict.fromkeys([*reserved.tokens, *uses])
    definition = wordpiece_definition(
        tokens, reserved.specials, reserved.roles, reserved.rules, pre_tokenizer=splitter
    )
    return Trained(definition, list(uses.values()))


def _check_specials(reserved: Reserved, classes: Collection[str]) -> None:
    """The model takes any token of its vocabulary that starts a word or goes on with one."""
    for token in reserved.specials:
        letters = set(token.removeprefix(_PREFIX))
        if any(letters <= set(members) for members in classes):
            raise InputError(
                "WordPiece would give the special token {token} for ordinary text. Use a name in "
                "brackets, such as [END].",
                token=repr(token),
            )


def _pieces_and_uses(
    table: PretokenCounts, joining: list[str], wanted: int, plan: VocabularyPlan
) -> dict[str, int]:
    """Both forms of each joining character, and then the `wanted` merged pieces."""
    symbols = indices_in(joining, table)
    continues = np.append(False, symbols[:-1] >= 0)[: len(symbols)] & (symbols >= 0)
    continues[table.starts[:-1]] = False
    np.add(symbols, len(joining), out=symbols, where=continues)
    del continues
    pieces = [*joining, *(_PREFIX + character for character in joining)]
    widths = widths_of(2 * joining)
    once = table.most_for_once
    sequences = Sequences(symbols, table.starts, table.counts, len(pieces), widths, once)
    options = plan.options
    rows = learn_merges(
        sequences, wanted, options.max_token_length, options.min_frequency, plan.progress
    )
    for left, right, _ in rows.tolist():
        pieces.append(pieces[left] + pieces[right].removeprefix(_PREFIX))
    # The kernel counts any whole numbers, and unlike np.bincount needs no weight for each position.
    totals = native.pretokens.character_totals(symbols + 1, table.starts, table.counts)[
        1 : 2 * len(joining) + 1
    ]
    return dict(zip(pieces, uses_after(totals, rows), strict=True))


KIND = Kind(
    name="wordpiece",
    label=say("WordPiece"),
    in_short=say("BERT's pieces: loses spaces and unseen characters."),
    summary=say(
        "BERT's ## pieces. It keeps no whitespace, and loses the characters that it lacks."
    ),
    train=_train,
    kernels=("bpe",),
    options=COMMON_OPTIONS | JOINING_OPTIONS | {"character_coverage", "min_frequency"},
    always=frozenset({"fallback"}),
    pre_tokenizer=script_runs,
    reserve=_reserve,
)
