"""Which tokens each token is built from, and the order in which tokens can be given up."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.models import BYTE_TOKENS, Merge


def parts_of(definition: Definition) -> dict[str, Sequence[str]]:
    """For each token that text can be spelled without, the tokens that it needs or falls back to.

    Unigram and WordPiece have no tree: none of their tokens needs another.
    """
    model = definition.model
    needed = {*(t.content for t in definition.added_tokens), *BYTE_TOKENS, model.unknown, "▁"}
    needed |= {*definition.config.roles.values()}
    has_bytes = model.byte_fallback and all(token in model.vocab for token in BYTE_TOKENS)
    ranks = {merge: rank for rank, merge in enumerate(model.merges)}
    ways = Counter(left + right for left, right in ranks)
    only_merge = {left + right: (left, right) for left, right in ranks if ways[left + right] == 1}
    parts: dict[str, Sequence[str]] = {}
    for token in model.vocab.keys() - needed:
        if len(token.removeprefix(model.prefix or "")) != 1:
            is_built = model.is_bpe and token in ways
            parts[token] = (only_merge.get(token) or _last_merge(token, ranks)) if is_built else ()
        elif has_bytes and not token.isascii() and not definition.is_byte_level:
            parts[token] = [BYTE_TOKENS[value] for value in token.encode()]
    return parts


def _last_merge(token: str, ranks: Mapping[Merge, int]) -> list[str]:
    """Llama's files list every split of a token, but BPE only ever takes this one."""
    pieces = list(token)
    while len(pieces) > 2:
        found = [(ranks[pair], at) for at, pair in enumerate(pairwise(pieces)) if pair in ranks]
        if not found:
            break
        _, at = min(found)
        pieces[at : at + 2] = [pieces[at] + pieces[at + 1]]
    return pieces


def removal_order(
    definition: Definition, uses: Sequence[int], chances: Sequence[float] | None = None
) -> list[str]:
    """Every token that can go, the cheapest leaf first. `uses` has a count for each id.

    The uses of a token that goes pass to its parts, and so do its `chances`. Those only decide
    between tokens of equal cost, so no sum of them outweighs a single use. Of equals the highest
    id goes first, since that was the rarest in the text that the tokenizer was trained on.
    """
    ids, parts, counts = definition.vocab, parts_of(definition), list(uses)
    odds = [0.0] * len(counts) if chances is None else list(chances)
    needed_by = Counter(part for some in parts.values() for part in some)

    def leaf(token: str) -> tuple[int, float, int, str]:
        id_ = ids[token]
        more_tokens = max(1, len(parts[token]) - 1)
        return counts[id_] * more_tokens, odds[id_] * more_tokens, -id_, token

    leaves = [leaf(token) for token in parts if not needed_by[token]]
    heapq.heapify(leaves)
    order = []
    while leaves:
        *_, token = heapq.heappop(leaves)
        order.append(token)
        for part in filter(parts.__contains__, parts[token]):
            counts[ids[part]] += counts[ids[token]]
            odds[ids[part]] += odds[ids[token]]
            needed_by[part] -= 1
            if not needed_by[part]:
                heapq.heappush(leaves, leaf(part))
    return order
