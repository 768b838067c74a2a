"""What an extension gained, and what else it changed."""

from collections.abc import Sequence
from dataclasses import dataclass

from tokenizer_core.adapting.embedding_table import EmbeddingTable, table_of
from tokenizer_core.adapting.growing import Addition, ExtensionBase
from tokenizer_core.adapting.other_text import other_lines
from tokenizer_core.adapting.scripts import TargetScripts
from tokenizer_core.analysis.inspection.vocabulary import Vocabulary
from tokenizer_core.analysis.measuring import measure_all
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_CURVE_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
_EXAMPLES = 3


@dataclass(frozen=True)
class Changed:
    """How many lines of one sort are cut differently. All count, whatever their scripts."""

    lines: int
    rate: float | None
    examples: list[str]


@dataclass(frozen=True)
class Audit:
    method: str
    scripts: tuple[str, ...]
    added: int
    vocab_size: int
    chars_per_token_before: float | None
    chars_per_token: float | None
    lost_rate_before: float | None
    lost_rate: float | None
    curve: list[tuple[int, float]]
    """Tokens added, and characters per token."""
    changed: dict[str, Changed]
    unreachable: int
    unused: int | None
    """New tokens that the test text does not use."""
    by_script_before: dict[str, int]
    by_script: dict[str, int]
    embeddings: EmbeddingTable | None = None
    english_source: str = "python-docs"
    """What `changed["english"]` was counted in: "model-written" or "yours". The default is what
    audits that were stored without this field used."""


def audit(
    method: str,
    base: ExtensionBase,
    additions: list[Addition],
    extended: Tokenizer,
    targets: TargetScripts,
    test: Sequence[str],
    english: list[str] | None,
) -> Audit:
    old = base.tokenizer
    size = old.vocab_size
    added = extended.vocab_size - size
    characters = sum(map(len, test))
    before, after = (m.metrics for m in measure_all([old, extended], test))
    curve = []
    if before.chars_per_token and after.chars_per_token:
        curve = [(0, before.chars_per_token), (added, after.chars_per_token)]
        for count in sorted({int(added * share) for share in _CURVE_SHARES} - {0}):
            partial = base.extended(
                base.prefix_with_new_tokens(additions, count), first=method == "append"
            )
            curve.insert(-1, (count, characters / len(partial.flat_ids(test))))
    vocabulary = Vocabulary(extended)
    new_in_use = {id_ for id_ in extended.flat_ids(test).tolist() if id_ >= size}
    return Audit(
        method=method,
        scripts=targets.names,
        added=added,
        vocab_size=extended.vocab_size,
        chars_per_token_before=before.chars_per_token,
        chars_per_token=after.chars_per_token,
        lost_rate_before=before.lost_rate,
        lost_rate=after.lost_rate,
        curve=curve,
        changed=changed_lines(old, extended, english),
        unreachable=int(vocabulary.unreachable[size:].sum()),
        unused=added - len(new_in_use) if test else None,
        by_script_before=Vocabulary(old).by_script(),
        by_script=vocabulary.by_script(),
        embeddings=table_of(old),
        english_source="model-written" if english is None else "yours",
    )


def changed_lines(
    old: Tokenizer, new: Tokenizer, english: list[str] | None = None
) -> dict[str, Changed]:
    texts = other_lines() | ({} if english is None else {"english": english})
    return {name: _changed(old, new, lines) for name, lines in texts.items()}


def _changed(old: Tokenizer, new: Tokenizer, lines: list[str]) -> Changed:
    rows = zip(lines, old.cut(lines).rows(), new.cut(lines).rows(), strict=True)
    changed = [line for line, before, after in rows if before != after]
    return Changed(len(lines), len(changed) / len(lines) if lines else None, changed[:_EXAMPLES])
