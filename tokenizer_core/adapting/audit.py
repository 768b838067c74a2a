"""Auditing a changed vocabulary: what it gains, what its embeddings cost, what else changes."""

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.resources import files

from tokenizer_core.adapting.new_tokens import Addition, ExtensionBase
from tokenizer_core.adapting.scripts import TargetScripts
from tokenizer_core.corpus.corpus import batches_of
from tokenizer_core.corpus.sampling import Sample
from tokenizer_core.evaluation.cost import EmbeddingMatrix, embedding_matrix_of
from tokenizer_core.evaluation.metrics import measure_all
from tokenizer_core.evaluation.vocabulary import Vocabulary
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_CURVE_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
_EXAMPLES = 3
_MAX_LINES = 2000
_SAMPLED_CHARACTERS = 1_000_000
# These lines are model-written.
_OTHER_LANGUAGES = """\
Le café ferme à six heures, même en été.
Die Fähre fuhr wegen des Nebels später ab.
¿A qué hora sale el próximo tren a la montaña?
Sáng nay trời nhiều sương mù nên phà chạy muộn.
Yarın sabah köprünün yanında buluşalım.
Утром над рекой стоял густой туман.
Το πλοίο έφυγε με μισή ώρα καθυστέρηση.
تأخرت العبارة نصف ساعة بسبب الضباب.
הספרייה סגורה היום אחר הצהריים.
आज सुबह नदी पर घना कोहरा था।
আজ সকালে নদীর ওপর ঘন কুয়াশা ছিল।
เช้านี้มีหมอกลงจัด เรือจึงออกช้ากว่าปกติ
ร้านนี้เปิดทุกวันตั้งแต่แปดโมง
아침 강가에 안개가 짙게 끼었습니다.
도서관은 월요일마다 문을 닫는다고 합니다.
내일 몇 시에 어디에서 만날까요?
きょうはとてもあたたかいですね。
コーヒーとサンドイッチをください。
ዛሬ ጠዋት ብዙ ጭጋግ ነበር።
“Wait…” she said — and smiled 😀 (it cost €3 → ½ off), ok.
"""


@dataclass(frozen=True)
class Changed:
    """Of `lines` lines of one sort of text, the share that is now tokenized differently."""

    lines: int
    rate: float | None
    examples: list[str]


@dataclass(frozen=True)
class ExtensionAudit:
    """What an extension changed. docs/extending.md describes the fields."""

    method: str
    scripts: tuple[str, ...]
    added: int
    vocab_size: int
    chars_per_token_before: float | None
    chars_per_token: float | None
    lost_rate_before: float | None
    lost_rate: float | None
    curve: list[tuple[int, float]]
    """Pairs of the number of added tokens and the characters per token."""
    changed: dict[str, Changed]
    unreachable: int
    unused: int | None
    """The number of new tokens that the test text does not use."""
    by_script_before: dict[str, int]
    by_script: dict[str, int]
    embeddings: EmbeddingMatrix | None
    english_source: str
    """The text behind `changed["english"]`: "model-written", "yours" or "python-docs"."""


def audit(
    method: str,
    base: ExtensionBase,
    additions: list[Addition],
    extended: Tokenizer,
    targets: TargetScripts,
    test: Sequence[str],
    english: list[str] | None,
) -> ExtensionAudit:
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
    return ExtensionAudit(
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
        embeddings=embedding_matrix_of(old),
        english_source="model-written" if english is None else "yours",
    )


def changed_lines(
    old: Tokenizer, new: Tokenizer, english: list[str] | None = None
) -> dict[str, Changed]:
    """Compare two tokenizers on `other_lines`, with `english` in place of the built-in English."""
    found = {}
    for name, lines in (other_lines() | ({} if english is None else {"english": english})).items():
        ids = zip(lines, old.tokenize(lines).rows(), new.tokenize(lines).rows(), strict=True)
        changed = [line for line, before, after in ids if before != after]
        rate = len(changed) / len(lines) if lines else None
        found[name] = Changed(len(lines), rate, changed[:_EXAMPLES])
    return found


@cache
def other_lines() -> dict[str, list[str]]:
    """Return lines of "english", "code" and "other" languages, which a corpus may not cover.

    The prose is model-written, and the code comes from the running Python.
    """
    texts = {
        "english": files(__package__).joinpath("english_prose.txt").read_text("utf-8"),
        "code": inspect.getsource(import_module("argparse")),
        "other": _OTHER_LANGUAGES,
    }
    return {name: _lines_of(text)[:_MAX_LINES] for name, text in texts.items()}


def sampled_lines(documents: Iterable[str]) -> list[str]:
    """Return distinct lines from all over a user's text."""
    sample = Sample(_SAMPLED_CHARACTERS).filled_from(batches_of(documents))
    return _lines_of("\n".join(sample.documents()))


def _lines_of(text: str) -> list[str]:
    return list(dict.fromkeys(filter(str.strip, text.split("\n"))))
