"""Searching with a trie of pieces: Unigram's Viterbi search, whole words, and uses of terms."""

from collections.abc import Callable

import numpy as np

from tokenizer_core.native.characters import LETTER
from tokenizer_core.native.hash_table import NO_NODE
from tokenizer_core.native.kernels import (
    Array,
    Bytes,
    Flags,
    Floats,
    Int32s,
    Int64s,
    bound,
    int64,
    kernel,
)
from tokenizer_core.native.vocabulary import (
    NO_TOKEN,
    Alphabet,
    Output,
    Trie,
    child_of,
    piece_at,
    symbol_at,
    write_fallback,
)


def bound_viterbi(
    trie: Trie,
    scores: Array,
    unknown_score: float,
    alphabet: Alphabet,
    text: Array,
    bounds: Array,
    output: Output,
) -> Callable[[], int]:
    """A call that writes the best-scoring tokenization of each text, and counts the tokens.

    In a tie, the one whose last piece is longest wins, as in tokenizers. `bounds` may later
    be changed to those of shorter texts.
    """
    rows = int(np.diff(bounds).max(initial=0)) + 1
    scratch = np.empty(rows), np.empty(rows, np.int32), np.empty(rows, np.int32)
    return bound(_viterbi, trie, scores, unknown_score, alphabet, text, bounds, *scratch, output)


@kernel
def _viterbi(
    trie: Trie,
    scores: Floats,
    unknown_score: float,
    alphabet: Alphabet,
    texts: Int32s,
    bounds: Int64s,
    best: Floats,
    links: Int32s,
    last_piece: Int32s,
    output: Output,
) -> int:
    size = int64(0)
    for number in range(len(bounds) - 1):
        first = bounds[number]
        length = bounds[number + 1] - first
        best[0] = 0
        for end in range(1, length + 1):
            best[end] = -np.inf
        for start in range(length):
            node = symbol_at(alphabet, texts, first + start)
            is_unknown = node == NO_NODE or trie.pieces[node] == NO_TOKEN
            if is_unknown and best[start] + unknown_score > best[start + 1]:
                best[start + 1] = best[start] + unknown_score
                links[start + 1] = start
                last_piece[start + 1] = NO_TOKEN
            end = start + 1
            while node != NO_NODE:
                piece = trie.pieces[node]
                if piece != NO_TOKEN and best[start] + scores[piece] > best[end]:
                    best[end] = best[start] + scores[piece]
                    links[end] = start
                    last_piece[end] = piece
                if end == length:
                    break
                node = child_of(trie, node, symbol_at(alphabet, texts, first + end))
                end += 1
        # The links point backwards from the end, so they are reversed before they are followed.
        start = length
        end = NO_NODE
        while start > 0:
            before = int64(links[start])
            links[start] = end
            end = start
            start = before
        after_unknown = False
        while end != NO_NODE:
            if last_piece[end] == NO_TOKEN:
                size = write_fallback(alphabet, texts, first + end - 1, after_unknown, output, size)
            else:
                output.ids[size] = last_piece[end]
                output.ends[size] = first + end
                size += 1
            after_unknown = last_piece[end] == NO_TOKEN
            end = int64(links[end])
    return size


@kernel
def whole_words(
    trie: Trie, alphabet: Alphabet, text: Int32s, word_ends: Flags, output: Output, missing: Flags
) -> int:
    """Write a token for each word, and return the number of tokens.

    A word that has none falls back to characters and bytes, or else becomes one unknown token.
    Its characters are marked in `missing`.
    """
    size = start = int64(0)
    for last in range(len(text)):
        if not word_ends[last]:
            continue
        word = piece_at(trie, alphabet, text, start, last + 1)
        if word != NO_TOKEN:
            output.ids[size] = word
            output.ends[size] = last + 1
            size += 1
        else:
            for at in range(start, last + 1):
                missing[at] = True
                character = piece_at(trie, alphabet, text, at, at + 1)
                if character == NO_TOKEN or not len(alphabet.byte_ids):
                    size = write_fallback(alphabet, text, at, at > start, output, size)
                else:
                    output.ids[size] = character
                    output.ends[size] = at + 1
                    size += 1
        start = last + 1
    return size


@kernel
def count_words(trie: Trie, alphabet: Alphabet, text: Int32s, classes: Bytes, uses: Int64s) -> None:
    """Count each piece wherever neither of its ends is between two characters of class LETTER."""
    for start in range(len(text)):
        if start and classes[text[start - 1]] == LETTER and classes[text[start]] == LETTER:
            continue
        node = symbol_at(alphabet, text, start)
        end = start + 1
        while node != NO_NODE:
            goes_on = end < len(text) and classes[text[end]] == LETTER
            if trie.pieces[node] != NO_TOKEN and not (goes_on and classes[text[end - 1]] == LETTER):
                uses[trie.pieces[node]] += 1
            if end == len(text):
                break
            node = child_of(trie, node, symbol_at(alphabet, text, end))
            end += 1
