"""Chunks for extending a base like Llama's, which does not split text before it merges."""

from collections import Counter
from collections.abc import Iterable

import regex

from tokenizer_core.adapting.growing import ExtensionBase
from tokenizer_core.adapting.scripts import TargetScripts
from tokenizer_core.counting.privacy import DIGIT, each_clause_once, without_addresses
from tokenizer_core.text.chunks import MAX_CHUNK, NEVER_TOKENS, ChunkTable


def can_join_marks(base: ExtensionBase, targets: TargetScripts) -> bool:
    """Whether tokens such as ，但 and 的。 can be made, and the script has no spaces to go by."""
    is_unspaced = "Han" in targets.names and "Latin" not in targets.names
    return is_unspaced and len(base.tokenizer.backend.pre_tokenize("好，好")) <= 1


def sentence_table(base: ExtensionBase, documents: Iterable[str], digit_group: int) -> ChunkTable:
    """Letters with their punctuation. A chunk holds one group of digits at the most.

    So a base that splits numbers digit by digit still does, though 9年 can become a token. A base
    with numbers as tokens would cut them otherwise than a chunk does, so its chunks hold no digit.
    """
    other = rf"[^\s\p{{Latin}}{DIGIT}{NEVER_TOKENS}]"
    group = "" if "10" in base.vocab else rf"{DIGIT}{{1,{digit_group}}}"
    rest = rf"{other}{{0,{MAX_CHUNK // 2}}}"
    text = rf" ?{other}{{1,{MAX_CHUNK}}}"
    pattern = regex.compile(rf"{text}(?:{group}{rest})?|{group}{rest}" if group else text, regex.V1)
    chunks: Counter[str] = Counter()
    for document in documents:
        chunks.update(pattern.findall(without_addresses(document)))
    return each_clause_once(ChunkTable.from_counts(chunks))
