"""A vocabulary as kernels read it: its alphabet with the fallback, and a trie of its pieces."""

from typing import NamedTuple

import numpy as np

from tokenizer_core.native.hash_table import EMPTY, NO_NODE, add_child, find_child, slots_for
from tokenizer_core.native.kernels import Array, Int32s, Int64s, helper, int64, kernel

NO_TOKEN = -1


class Alphabet(NamedTuple):
    """The symbols that encoding starts from, and the fallback for a character that has none."""

    symbols: Int32s
    """The symbol of each code point, or of each byte in a byte-level model; or NO_TOKEN."""
    byte_ids: Int32s
    """The ids of the 256 byte tokens. It is empty if there is no byte fallback."""
    unknown: int
    fuses: bool
    """Whether a run of unknown characters is one unknown token."""


class Output(NamedTuple):
    ids: Int32s
    ends: Int32s
    """The end offset of each token. The byte tokens of one character all have the same."""


def output_for(text: Array, alphabet: Alphabet) -> Output:
    """Room for the worst case. Pages of memory that are never written cost nothing."""
    room = len(text) * (4 if len(alphabet.byte_ids) else 1)
    return Output(np.empty(room, np.int32), np.empty(room, np.int32))


@helper
def symbol_at(alphabet: Alphabet, text: Array, at: int) -> int:
    return int64(alphabet.symbols[text[at]]) if 0 <= text[at] < len(alphabet.symbols) else NO_TOKEN


@helper
def utf8_length(point: int) -> int:
    return 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)


@helper
def write_fallback(
    alphabet: Alphabet, text: Array, at: int, after_unknown: bool, output: Output, size: int
) -> int:
    """Write byte tokens or the unknown token for `text[at]`, and return the output's new size.

    `after_unknown` says that the character before it had no token either.
    """
    if not len(alphabet.byte_ids):
        size -= after_unknown and alphabet.fuses
        output.ids[size] = alphabet.unknown
        output.ends[size] = at + 1
        return size + 1
    point = int64(text[at])
    length = utf8_length(point)
    for place in range(length):
        bits = point >> 6 * (length - 1 - place)
        lead = 0xF00 >> length & 0xFF if length > 1 else 0
        output.ids[size + place] = alphabet.byte_ids[0x80 | bits & 0x3F if place else lead | bits]
        output.ends[size + place] = at + 1
    return size + length


class Trie(NamedTuple):
    """Nodes are numbered as `hash_table.find_child` says, with a root for each symbol."""

    keys: Int64s
    pieces: Int32s
    """For each node, the id of the piece that ends there, or NO_TOKEN."""


NO_TRIE = Trie(np.zeros(0, np.int64), np.zeros(0, np.int32))


def trie_of(symbols: Array, starts: Array, ids: Array, alphabet_size: int) -> Trie:
    """The piece `ids[i]` is `symbols[starts[i]:starts[i + 1]]`, which is not empty."""
    slots = slots_for(len(symbols) - len(ids))
    trie = Trie(np.full(slots, EMPTY, np.int64), np.full(alphabet_size + slots, NO_TOKEN, np.int32))
    _fill(trie, symbols, starts, ids)
    return trie


@kernel
def _fill(trie: Trie, symbols: Int32s, starts: Int64s, ids: Int64s) -> None:
    keys, pieces = trie
    for number in range(len(ids)):
        node = int64(symbols[starts[number]])
        for at in range(starts[number] + 1, starts[number + 1]):
            node = add_child(keys, len(pieces) - len(keys), node, int64(symbols[at]))
        pieces[node] = ids[number]


@helper
def child_of(trie: Trie, node: int, symbol: int) -> int:
    if symbol == NO_TOKEN:
        return NO_NODE
    return find_child(trie.keys, len(trie.pieces) - len(trie.keys), node, symbol)


@helper
def piece_at(trie: Trie, alphabet: Alphabet, text: Array, start: int, end: int) -> int:
    """The id of the piece that equals `text[start:end]`, or NO_TOKEN."""
    node = symbol_at(alphabet, text, start) if start < end else NO_NODE
    start += 1
    while start < end and node != NO_NODE:
        node = child_of(trie, node, symbol_at(alphabet, text, start))
        start += 1
    return NO_TOKEN if node == NO_NODE else int64(trie.pieces[node])
