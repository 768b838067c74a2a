"""`diff`: how two tokenizers differ in their tokens, ids and settings, and on a corpus."""

import heapq
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tokenizer_core.base.errors import InputError
from tokenizer_core.base.processes import map_on_all_cores
from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.base.storage import fingerprint
from tokenizer_core.corpus.corpus import corpus_for
from tokenizer_core.corpus.documents import blocks_of, texts_in
from tokenizer_core.corpus.passes import reporting
from tokenizer_core.evaluation.vocabulary import Vocabulary
from tokenizer_core.formats.loader import load
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.definition import ROLES, Definition
from tokenizer_core.tokenizer.tokenizer import Tokenizer

STEP = "diff"
_EXAMPLES = 10
_LONGEST_LINE = 200
_PART = re.compile(rf".{{1,{_LONGEST_LINE - 1}}}(?:$|[。！？]|(?= ))|.{{1,{_LONGEST_LINE}}}", re.M)
"""A line, or of a long one as many sentences or words as fit on a screen."""
_ALLOWANCE = 20
"""It is added to a line's length, so that a line of two characters does not differ the most."""


@dataclass(frozen=True, repr=False)
class Diff:
    """The result of `diff`. Tokens are compared by the text that they stand for."""

    shared: int
    only_first: int
    only_second: int
    moved: int
    """The shared tokens whose ids differ."""
    settings: list[dict[str, Any]]
    """The `name`, `first` and `second` of each setting that differs."""
    examples: list[dict[str, Any]]
    """The lines that are cut most differently: `text`, and its tokens in `first` and `second`."""
    corpus: dict[str, int] | None
    """Its `lines`, those that are `changed`, and its `tokens_first` and `tokens_second`."""
    tokens: dict[str, list[str]] = field(default_factory=dict)
    """The texts of the tokens that are `only_first`, `only_second` or `moved`."""

    def __repr__(self) -> str:
        names = ", ".join(each["name"] for each in self.settings) or "none"
        return (
            f"<Diff: {self.shared:,} tokens shared, of which {self.moved:,} moved; "
            f"{self.only_first:,} only in the first, {self.only_second:,} only in the second; "
            f"settings that differ: {names}>"
        )


def diff(first: Any, second: Any, corpus: Any = None, *, progress: Progress = silent) -> Diff:
    """Tell how two tokenizers differ.

    Args:
        first: Anything that `load` takes.
        second: The same.
        corpus: Anything that `train` takes as a corpus. All of its lines are cut by both.
        progress: Called with the step "diff", a stage and sometimes a fraction.

    Returns:
        A `Diff`, with the numbers of tokens that are `shared`, `only_first`, `only_second` and
        `moved`, the `settings` that differ, and `examples` from the corpus.

    >>> old, new = train(["北京"] * 2, "bpe"), train(["北京", "上海"] * 2, "bpe")
    >>> found = diff(old, new, ["北京", "上海"])
    >>> found.only_first, found.only_second, [each["text"] for each in found.examples]
    (0, 3, ['上海'])
    """
    vocabularies = Vocabulary(load(first)), Vocabulary(load(second))
    text = None
    if corpus is not None:
        text = texts_in(reporting(corpus_for(corpus), at_stage(Stage.ENCODING, [STEP], progress)))
    found = diff_of(*vocabularies, text)
    progress(STEP, Stage.DONE)
    return found


def diff_of(first: Vocabulary, second: Vocabulary, text: Iterable[str] | None) -> Diff:
    """The pipeline of `diff`, which the app runs too."""
    here, there = first.ids_by_meaning(), second.ids_by_meaning()
    tokens = {
        "only_first": [first.texts[id_] for key, id_ in here.items() if key not in there],
        "only_second": [second.texts[id_] for key, id_ in there.items() if key not in here],
        "moved": [first.texts[id_] for key, id_ in here.items() if there.get(key, id_) != id_],
    }
    one, other = _settings_of(first.tokenizer), _settings_of(second.tokenizer)
    pairs = {name: (one[name], other[name]) for name in one}
    pairs |= _of_shared_tokens(first.tokenizer.definition, second.tokenizer.definition)
    settings = [{"name": name, "first": a, "second": b} for name, (a, b) in pairs.items() if a != b]
    examples, totals = ([], None) if text is None else _on_text(first, second, text)
    return Diff(
        shared=len(here) - len(tokens["only_first"]),
        only_first=len(tokens["only_first"]),
        only_second=len(tokens["only_second"]),
        moved=len(tokens["moved"]),
        settings=settings,
        examples=examples,
        corpus=totals,
        tokens=tokens,
    )


def _settings_of(tokenizer: Tokenizer) -> dict[str, Any]:
    definition = tokenizer.definition
    before, after = ([definition.tokens[id_] for id_ in ids] for ids in tokenizer.template_ids())
    kept = definition.config.settings
    return {
        "model": definition.model_name,
        "byte_fallback": bool(definition.model.byte_fallback),
        "normalizer": _written(definition.normalizer),
        "pre_tokenizer": "jieba" if definition.jieba else _written(definition.pre_tokenizer),
        "decoder": _written(definition.decoder),
        "template": " ".join([*before, "$A", *after]),
        **{f"{role}_token": tokenizer.special_tokens.get(role) for role in ROLES},
        "symbols": sorted(definition.symbols) or None,
        "chat_template": definition.config.chat_template,
        "model_max_length": kept.get("model_max_length"),
        "padding_side": kept.get("padding_side", "right"),
    }


def _written(component: components.Component | None) -> str | None:
    """A component on one line, such as: NFC, Replace(pattern={"String": " "}, content="▁")."""

    def call(member: components.Component) -> str:
        values = sorted((key, value) for key, value in member.items() if key != "type")
        written = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in values]
        # A table of characters takes hundreds of kilobytes, so its hash stands for it.
        short = [
            each if len(each) < 1000 else f"{each[:30]}… {fingerprint(each)}" for each in written
        ]
        return f"{member['type']}({', '.join(short)})" if short else str(member["type"])

    return ", ".join(map(call, components.flattened(component))) or None


def _of_shared_tokens(first: Definition, second: Definition) -> dict[str, tuple[Any, Any]]:
    """What makes the same tokens give other ids. Each setting has its first difference, if any."""

    def first_difference(pairs: Iterable[tuple[Any, Any]]) -> tuple[Any, Any]:
        return next((pair for pair in pairs if pair[0] != pair[1]), (None, None))

    def by_key(one: dict[str, str], other: dict[str, str]) -> tuple[Any, Any]:
        return first_difference((one[key], other[key]) for key in one if key in other)

    def flags(definition: Definition) -> dict[str, str]:
        names = ("single_word", "lstrip", "rstrip", "normalized", "special")
        return {
            token.content: " ".join([token.content, *(n for n in names if getattr(token, n))])
            for token in definition.added_tokens
        }

    def scores(definition: Definition) -> dict[str, str]:
        return {piece: f"{piece} {n:.5g}" for piece, n in (definition.model.scores or {}).items()}

    both = first, second
    made = [{"".join(merge) for merge in each.model.merges} for each in both]
    unmade = (made[0] ^ made[1]) & first.model.vocab.keys() & second.model.vocab.keys()
    shared = set(first.model.merges) & set(second.model.merges)
    orders = ([" ".join(merge) for merge in each.model.merges if merge in shared] for each in both)
    counts = [len(each.model.merges) for each in both]
    return {
        "merges": (counts[0], counts[1]) if unmade else (None, None),
        "merge_order": first_difference(zip(*orders, strict=False)),
        "added_tokens": by_key(flags(first), flags(second)),
        "scores": by_key(scores(first), scores(second)),
    }


def _on_text(
    first: Vocabulary, second: Vocabulary, documents: Iterable[str]
) -> tuple[list[dict[str, Any]], dict[str, int]]:
    def compared(lines: list[str]) -> tuple[list[tuple[float, str]], list[int]]:
        """A line scores by the places at which the two end different numbers of tokens."""
        lengths = np.array([*map(len, lines)])
        ends = []
        for vocabulary in (first, second):
            encoded = vocabulary.tokenizer.tokenize(lines)
            real = encoded.ends[encoded.ends > encoded.starts]
            ends.append(np.bincount(real, minlength=lengths.sum() + 1)[1:])
            ends.append(encoded.lengths)
        disputed = np.add.reduceat(ends[0] != ends[2], np.cumsum(lengths) - lengths, dtype=np.int64)
        scores = np.maximum(disputed, np.abs(ends[1] - ends[3]) > 0) / (lengths + _ALLOWANCE)
        changed = np.flatnonzero(scores).tolist()
        best = heapq.nlargest(_EXAMPLES, {(float(scores[at]), lines[at]) for at in changed})
        return best, [len(lines), len(changed), int(ends[1].sum()), int(ends[3].sum())]

    most: list[tuple[float, str]] = []
    sums = np.zeros(4, np.int64)
    for best, counts in map_on_all_cores(compared, blocks_of(_lines_of(documents), 200_000)):
        most = heapq.nlargest(_EXAMPLES, {*most, *best})
        sums += counts
    if not sums[0]:
        raise InputError("There is no text to encode. Give at least one document with text.")
    examples = [
        {"text": line, "first": first.texts_in(line), "second": second.texts_in(line)}
        for _, line in most
    ]
    names = ("lines", "changed", "tokens_first", "tokens_second")
    return examples, dict(zip(names, sums.tolist(), strict=True))


def _lines_of(documents: Iterable[str]) -> Iterator[str]:
    return (line for text in documents for line in _PART.findall(text) if not line.isspace())
