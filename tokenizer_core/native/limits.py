"""Sizes that the kernels and their callers agree on."""

CODE_POINTS = 0x110000
MAX_CHUNK = 64
"""The most characters in a chunk, and so in a token."""
HAN_WIDTH = 6
"""How far a Han character counts towards the next two. Kana and Thai letters count less."""
CLAUSE_WIDTH = 5 * HAN_WIDTH
"""From here on, a run of unspaced text is taken for a clause, and not for a word or an idiom."""
PASSAGE_WIDTH = 9 * HAN_WIDTH
"""Text of this width is taken for a copy when it recurs, even inside different clauses."""
