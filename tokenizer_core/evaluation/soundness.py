"""`audit`: whether a tokenizer is sound, before a model is trained with it or it is published."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.base.resources import Resources
from tokenizer_core.corpus.corpus import corpus_for
from tokenizer_core.corpus.documents import texts_in
from tokenizer_core.corpus.passes import reporting
from tokenizer_core.evaluation import checks, corpus_checks
from tokenizer_core.evaluation.checks import Finding, gravest
from tokenizer_core.evaluation.cost import EmbeddingMatrix, Model, embedding_matrix_of
from tokenizer_core.evaluation.model_check import model_fit
from tokenizer_core.evaluation.vocabulary import Vocabulary
from tokenizer_core.formats.loader import load

STEP = "audit"


@dataclass(frozen=True, repr=False)
class Audit:
    """The result of `audit`."""

    findings: list[Finding]
    vocabulary: Vocabulary
    uses: list[int] | None
    """How often the corpus uses each token, by id."""

    @property
    def status(self) -> str:
        """The gravest of the checks: "pass", "warn" or "fail"."""
        return gravest(finding.status for finding in self.findings).value

    @cached_property
    def checks(self) -> list[dict[str, Any]]:
        """For each check: `name`, `status`, `count`, `tokens`, `summary`, `examples` and `fix`."""
        texts = self.vocabulary.texts
        return [
            {
                "name": each.name,
                "status": each.status.value,
                "count": each.count,
                "tokens": [
                    {"id": id_, "text": texts[id_], "uses": self.uses and self.uses[id_]}
                    for id_ in each.ids
                ],
                "summary": " ".join(map(str, each.summary)),
                "examples": list(map(str, each.examples)),
                "fix": each.fix and str(each.fix),
            }
            for each in self.findings
        ]

    def __repr__(self) -> str:
        lines = (f"{f.status:8}{f.name}: {' '.join(map(str, f.summary))}" for f in self.findings)
        return "\n".join([f"Audit: {self.status}", *lines])


def audit(
    tokenizer: Any, corpus: Any = None, *, model: Model | None = None, progress: Progress = silent
) -> Audit:
    """Check a tokenizer for wrong results, private text, boilerplate and wasted tokens.

    Args:
        tokenizer: Anything that `load` takes. In a model's folder, it is checked against the model.
        corpus: Anything that `train` takes as a corpus, best the one that it was trained on. All
            of it is counted. Without one, the checks that need it are skipped.
        model: The model whose parameters unused tokens waste. The default is the one in the
            tokenizer's folder, or else GPT-2.
        progress: Called with the step "audit", a stage and sometimes a fraction.

    Returns:
        An `Audit`, with its `status` and a dict for each of its `checks`. Only a leak or a wrong
        result fails.

    >>> leaky = train(["call 13812345678"] * 9, "bpe", digit_group=16)
    >>> found = audit(leaky, ["call 13812345678"] * 9)
    >>> (check,) = [each for each in found.checks if each["status"] == "fail"]
    >>> check["name"], check["tokens"][0]["text"]
    ('personal_data', '13812345678')
    """
    vocabulary = Vocabulary(load(tokenizer))
    text = None
    if corpus is not None:
        text = texts_in(reporting(corpus_for(corpus), at_stage(Stage.ENCODING, [STEP], progress)))
    embeddings = EmbeddingMatrix(model.hidden_size, model.tied) if model else None
    found = audit_of(vocabulary, text, embeddings, Resources())
    progress(STEP, Stage.DONE)
    return found


def audit_of(
    vocabulary: Vocabulary,
    text: Iterable[str] | None,
    embeddings: EmbeddingMatrix | None,
    resources: Resources,
) -> Audit:
    """The pipeline of `audit`, which the app's job runs too."""
    tokenizer = vocabulary.tokenizer
    embeddings = embeddings or embedding_matrix_of(tokenizer)
    embeddings = embeddings or EmbeddingMatrix(Model().hidden_size, Model().tied)
    round_trip = checks.round_trip(tokenizer)
    # These two wait for child processes, while the corpus is counted.
    with ThreadPoolExecutor(1) as pool:
        waiting = [pool.submit(check, tokenizer) for check in (checks.special_tokens, model_fit)]
        counted = None if text is None else corpus_checks.token_uses(vocabulary, text, resources)
        of_vocabulary = [
            checks.unreachable(vocabulary),
            checks.duplicates(vocabulary),
            checks.numbers(vocabulary),
            checks.indentation(tokenizer, bool(counted and counted.is_indented)),
            corpus_checks.personal_data(vocabulary, counted),
        ]
        findings = [round_trip, *(each.result() for each in waiting), *of_vocabulary]
    if counted is None:
        findings += map(corpus_checks.skipped, corpus_checks.NAMES[1:])
        return Audit(findings, vocabulary, None)
    findings += [
        corpus_checks.boilerplate(vocabulary, counted),
        corpus_checks.unused(vocabulary, counted, embeddings),
        corpus_checks.rare(vocabulary, counted, embeddings),
        corpus_checks.fallback(counted),
    ]
    return Audit(findings, vocabulary, counted.uses.tolist())
