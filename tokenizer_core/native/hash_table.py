"""The open-addressing hash table that kernels use, and a trie that is stored in one.

A table is an int64 array whose length is a power of two, and which is never full. A slot is EMPTY
or holds a key that is not negative. The caller keeps values in another array, by slot, or in the
low bits of the slot itself.
"""

from tokenizer_core.native.kernels import Array, helper

EMPTY = NO_NODE = -1
MULTIPLIER = 0x2545F4914F6CDD1D
_SYMBOL_BITS = 24


@helper
def home_slot(table: Array, key: int) -> int:
    """Where the search for a key starts."""
    return (key * MULTIPLIER >> 32) & (len(table) - 1)


@helper
def probe(table: Array, start: int, key: int, value_bits: int) -> int:
    """The first slot from `start` on that is empty, or holds `key` above its low `value_bits`."""
    slot = start & (len(table) - 1)
    while table[slot] >> value_bits != key and table[slot] != EMPTY:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@helper
def find_slot(table: Array, key: int) -> int:
    """The slot that holds `key`, or else the empty one where it belongs."""
    return probe(table, home_slot(table, key), key, 0)


@helper
def find_child(table: Array, roots: int, node: int, symbol: int) -> int:
    """The child of a trie's `node` for `symbol`, or NO_NODE.

    The nodes below `roots` are the symbols that can start a key. Node `roots + i` is slot i.
    """
    slot = find_slot(table, node << _SYMBOL_BITS | symbol)
    return NO_NODE if table[slot] == EMPTY else roots + slot


@helper
def add_child(table: Array, roots: int, node: int, symbol: int) -> int:
    """Like `find_child`, but it makes the child if there is none."""
    key = node << _SYMBOL_BITS | symbol
    slot = find_slot(table, key)
    table[slot] = key
    return roots + slot


def slots_for(keys: int) -> int:
    """The length of a table that is at most half full with that many keys."""
    return 1 << (2 * keys + 1).bit_length()
