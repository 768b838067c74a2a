"""`prune`: removing the tokens of a pretrained vocabulary that a corpus needs least."""

import heapq
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.adapting.audit import other_lines
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, check_choice, say
from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.base.resources import Resources
from tokenizer_core.corpus.corpus import (
    Batches,
    Corpus,
    Documents,
    batches_of,
    corpus_for,
    shares_of,
)
from tokenizer_core.corpus.documents import Batch, texts_in
from tokenizer_core.corpus.holdout import HeldOut, Holdout, start_of
from tokenizer_core.corpus.passes import reporting
from tokenizer_core.corpus.sources import Shares, fractions_of
from tokenizer_core.evaluation import soundness
from tokenizer_core.evaluation.comparison import ONLY_THE_START
from tokenizer_core.evaluation.cost import EmbeddingMatrix, embedding_matrix_of
from tokenizer_core.evaluation.vocabulary import Vocabulary
from tokenizer_core.formats import huggingface
from tokenizer_core.formats.base import Files
from tokenizer_core.formats.card import CARD_FILE, card
from tokenizer_core.formats.exporter import files_and_checks
from tokenizer_core.formats.folder import check_folder, write_folder
from tokenizer_core.formats.loader import load
from tokenizer_core.formats.sentencepiece import pruned_model
from tokenizer_core.formats.tokenizer_config import BASE_SIZE, PRUNED_SIZE
from tokenizer_core.formats.verification import Verification
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.models import BYTE_TOKENS, Merge
from tokenizer_core.tokenizer.tokenizer import Tokenizer

STEP = "prune"
REMOVABLE_CHECKS = ("personal_data", "boilerplate", "unreachable", "numbers", "unused", "rare")
_CHAT_ROLES = "system user assistant model tool"
_ALWAYS_USED = 2**40
HOW_MEASURED = say(
    "The held-out text was measured with a vocabulary that was pruned without it. This tokenizer "
    "was then pruned on all of the corpus, that text included."
)


@dataclass(frozen=True)
class PruningAudit:
    vocab_size_before: int
    vocab_size: int
    used: int
    """The number of different tokens in the corpus."""
    tokens_before: int
    tokens: int
    """The length of the test text in tokens."""
    more_tokens: float | None
    """The share by which the test text grew."""
    more_tokens_elsewhere: dict[str, float]
    """The share by which English, code and other languages grew."""
    embeddings: EmbeddingMatrix | None
    repruned: bool
    """Whether the test text was held out of the corpus. If so, `tokens` and `more_tokens` are those
    of a vocabulary pruned without it, and the tokenizer was then pruned on all of the corpus."""

    @property
    def removed(self) -> int:
        return self.vocab_size_before - self.vocab_size


@dataclass(frozen=True)
class PruningResult:
    audit: PruningAudit
    checks: list[Verification]
    notes: list[Message]


@dataclass(frozen=True)
class Pruning:
    tokenizer: Tokenizer
    files: Files
    result: PruningResult


def prune(
    base: Tokenizer,
    corpus: Iterable[str],
    keep: int | None,
    out: str | os.PathLike[str],
    *,
    remove: Iterable[str | int] = (),
    remove_flagged: Iterable[str] = (),
    test: Iterable[str] | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Keep the tokens that a corpus needs most, and write the result as a Hugging Face folder.

    Args:
        base: A BPE, Unigram or WordPiece tokenizer, or what `load` takes for one. Its special
            tokens and its alphabet stay.
        corpus: A `Corpus`, or any iterable of documents. All of it decides what is kept.
        keep: The size of the new vocabulary. With None, only the named tokens are removed.
        out: The folder to write.
        remove: Tokens to remove in any case: ids, or tokens as they are written or as text. Those
            that are built from one go with it.
        remove_flagged: Checks of `audit`, such as "personal_data", whose tokens are removed too.
        test: The text that the audit measures. By default it measures a tenth of the corpus, with
            a vocabulary that was pruned on the other nine.
        progress: Called with a step, a stage and sometimes a fraction.

    Returns:
        The audit that `toklab prune --json` prints. `more_tokens` is the share by which the test
        text grew.

    >>> base = train(["北京"] * 3 + ["上海"] * 2, "bpe")
    >>> audit = prune(base, ["上海"], base.vocab_size - 1, "pruned", test=["北京"])
    >>> audit["tokens_before"], audit["tokens"], audit["more_tokens"]
    (1, 2, 1.0)
    """
    folder = Path(out).expanduser()
    check_folder(folder, [*huggingface.FILES, CARD_FILE])
    base = load(base)
    corpus = corpus_for(corpus)
    named = _named_ids(base, [remove] if isinstance(remove, str | int) else remove)
    checks = [remove_flagged] if isinstance(remove_flagged, str) else list(remove_flagged)
    if keep is None and not (named or checks):
        raise InputError(
            "Say what to prune: give {arg[keep]}, {arg[remove]} or {arg[remove_flagged]}."
        )
    if checks:
        corpus = corpus if isinstance(corpus, Documents) else Batches(list(batches_of(corpus)))
        named += _flagged_ids(base, corpus, checks, progress)
    pruning = build_pruning(base, corpus, test, keep, progress, named)
    write_folder(pruning.tokenizer, pruning.files, folder)
    progress(STEP, Stage.DONE)
    audit = pruning.result.audit
    return storage.to_plain(audit) | {
        "params_saved": audit.embeddings and audit.embeddings.params(audit.removed),
        "checks": [check.as_json() for check in pruning.result.checks],
        "notes": [*map(str, pruning.result.notes)],
    }


def _named_ids(base: Tokenizer, names: Iterable[str | int]) -> list[int]:
    if not (names := list(names)):
        return []
    vocabulary = Vocabulary(base)
    by_text = defaultdict(list)
    for id_ in np.flatnonzero(~vocabulary.fallback).tolist():
        by_text[vocabulary.texts[id_]].append(id_)
    removable = _parts_of(base.definition)
    ids = []
    for name in names:
        if isinstance(name, str):
            written = base.token_to_id(name)
            text = name.replace("␣", " ")  # That is how an audit prints a space.
            found = by_text.get(text, []) if written is None else [written]
        else:
            found = [int(name)] if base.id_to_token(name) else []
        if not found:
            raise InputError(
                "The tokenizer has no token {token} ({arg[remove]}). A space before it counts.",
                token=repr(name),
            )
        if (token := base.definition.tokens[found[0]]) not in removable:
            raise InputError(
                "{token} cannot be removed: the tokenizer needs it to encode. Keep it.",
                token=repr(token),
            )
        ids += found
    return ids


def _flagged_ids(
    base: Tokenizer, corpus: Iterable[str], names: Sequence[str], progress: Progress
) -> list[int]:
    for name in names:
        check_choice("remove_flagged", name, REMOVABLE_CHECKS)
    files = corpus.files if isinstance(corpus, Corpus) else []
    if any(isinstance(each.location, Path) and not each.location.is_file() for each in files):
        raise InputError("{arg[remove_flagged]} reads the corpus twice, so it cannot be a pipe.")
    text = texts_in(reporting(corpus, at_stage(Stage.ENCODING, [soundness.STEP], progress)))
    found = soundness.audit_of(Vocabulary(base), text, None, Resources()).findings
    return [id_ for finding in found if finding.name in names for id_ in finding.ids]


def build_pruning(
    base: Tokenizer,
    corpus: Iterable[str],
    test: Iterable[str] | None,
    keep: int | None,
    progress: Progress,
    remove: Collection[int] = (),
) -> Pruning:
    """Do all that `prune` does except write the folder. The app stores the files itself."""
    if reason := refusal(base.definition):
        raise InputError("This tokenizer cannot be pruned: {reason}.", reason=reason)
    source = base.definition
    parts = _parts_of(source)
    least = len(source.tokens) - len(parts)
    if keep is not None and keep < least:
        raise InputError(
            "This tokenizer needs {least:,} tokens for its alphabet and special tokens. Raise "
            "{arg[keep]} to at least that.",
            least=least,
        )
    named = _with_dependents({source.tokens[id_] for id_ in remove}, parts)
    if source.runs_in_sentencepiece:  # The result is a tokenizer.json, so it is measured as one.
        base = Tokenizer(replace(source), name=base.name)
    start, long_test = start_of(() if test is None else test)
    holdout = Holdout() if test is None else None
    by_part, sizes = _count_uses(base, corpus, holdout, progress)
    weights = _weights_of(shares_of(corpus), sizes)
    uses = _weighted(by_part, weights, base.vocab_size)
    documents = holdout.test if holdout else list(texts_in(start))
    held_out = documents if holdout or isinstance(test, HeldOut) else []
    held_batches = (holdout.batches if holdout else start) if held_out else []
    held_uses, _ = _count_uses(base, Batches(held_batches, shares_of(corpus)), None, silent)
    all_uses = uses + _weighted(held_uses, weights, base.vocab_size)
    if not all_uses.any():
        raise InputError("The corpus has no text. Give some of the text that the model will meet.")

    progress(STEP, Stage.MEASURING)
    scripts = Vocabulary(base).scripts
    in_chats = np.zeros_like(uses)
    in_chats[list(template_ids(base, source.config.chat_template))] = _ALWAYS_USED

    def pruned_by(counts: NDArray[np.int64]) -> Tokenizer:
        return Tokenizer(
            _pruned_definition(source, counts + in_chats, _priors(scripts, counts), keep, named)
        )

    pruned = pruned_by(all_uses)
    pruned.name = f"{base.name} -{base.vocab_size - pruned.vocab_size:,}"
    measured = pruned_by(uses) if held_out else pruned
    audit = _audit(base, pruned, measured, int(np.count_nonzero(all_uses)), documents)
    notes = [ONLY_THE_START] if long_test else []
    if not audit.removed:
        notes.append(
            say("It has only {size:,} tokens, so none was removed.", size=base.vocab_size)
            if keep
            else say("No token was flagged that can be removed.")
        )
    if built := len(named - {source.tokens[id_] for id_ in remove}):
        notes.append(
            say("Tokens that were built from those named went too: {count:,}.", count=built)
        )

    progress(STEP, Stage.WRITING)
    files, checks = files_and_checks(pruned, huggingface.FORMAT, documents)
    figures = {"base": base.name} | asdict(audit)
    if audit.repruned:
        figures["repruned"] = str(HOW_MEASURED)
    files[CARD_FILE] = card(pruned, huggingface.FORMAT, checks[0], figures)
    return Pruning(pruned, files, PruningResult(audit, checks, [*notes, *checks[0].warnings]))


def refusal(definition: Definition) -> Message | None:
    model = definition.model
    if model.is_whole_words:
        return say("it has only whole words, so a removed one could not be tokenized")
    if model.is_bpe and (model.prefix or model.suffix):
        return say("its BPE marks where words start or end")
    return huggingface.FORMAT.refusal(definition)


def _count_uses(
    base: Tokenizer, corpus: Iterable[str], holdout: Holdout | None, progress: Progress
) -> tuple[dict[str, NDArray[np.int64]], Counter[str]]:
    """The uses of each token, and the characters. Both are by source if the corpus has shares."""
    batches = batches_of(corpus)
    has_shares = bool(shares_of(corpus))
    uses: dict[str, NDArray[np.int64]] = defaultdict(lambda: np.zeros(base.vocab_size, np.int64))
    sizes: Counter[str] = Counter()

    def sized(source: str, some: Iterable[Batch]) -> Iterator[str]:
        for batch in some:
            sizes[source] += sum(map(len, batch.texts))
            yield from batch.texts

    progress(STEP, Stage.READING)
    read = holdout.split(batches) if holdout else batches
    for source, alike in groupby(read, lambda batch: batch.source if has_shares else ""):
        for block in base.id_blocks(sized(source, alike)):
            uses[source] += np.bincount(block.ids, minlength=base.vocab_size)
            done = corpus.share_read if isinstance(corpus, Documents) else None
            progress(STEP, Stage.READING, done)
    return uses, sizes


def _weights_of(shares: Shares, sizes: Mapping[str, int]) -> dict[str, float]:
    """The factor on each source's uses. The least is 1, so that no use rounds to nothing."""
    if not shares:
        return {"": 1}
    weights = {name: share / sizes[name] for name, share in fractions_of(shares, sizes).items()}
    least = min(filter(None, weights.values()))
    return {name: weight / least for name, weight in weights.items()}


def _weighted(
    uses: Mapping[str, NDArray[np.int64]], weights: Mapping[str, float], size: int
) -> NDArray[np.int64]:
    total = sum((weights.get(name, 0) * each for name, each in uses.items()), np.zeros(size))
    return total.round().astype(np.int64)


def template_ids(base: Tokenizer, template: str | list[dict[str, str]] | None) -> set[int]:
    """Return the ids that a chat template writes. They are kept, as the model was tuned on them."""
    if not template:
        return set()
    sources = [template] if isinstance(template, str) else [t["template"] for t in template]
    text = "\n".join(sources).replace("\\n", "\n")
    # The template's literal text lies between its quotes and its Jinja tags.
    literals = [*re.split(r"['\"]|\{[{%]-?|-?[}%]\}", text), *_CHAT_ROLES.split()]
    encodings = base.encode_batch([text, *literals], allow_special=True)
    return {id_ for encoding in encodings for id_ in encoding.ids}


def _priors(scripts: NDArray[np.object_], uses: NDArray[np.int64]) -> NDArray[np.float64]:
    """Estimate how likely each token is, to rank the many that the corpus happens to lack.

    A token is likelier the more the corpus uses its script, and the lower its id within that
    script. By ids alone, a Chinese corpus would keep Qwen's rare English and lose its Chinese.
    """
    expected = np.zeros(len(uses))
    for script in set(scripts.tolist()):
        ids = np.flatnonzero(scripts == script)
        expected[ids] = uses[ids].sum() / np.arange(1, len(ids) + 1)
    return expected


def _with_dependents(named: set[str], parts: Mapping[str, Sequence[str]]) -> set[str]:
    """The named tokens that can be removed, and all that are merged from one of them."""
    removed = named & parts.keys()
    for token in sorted(parts, key=len) if removed else ():
        if not removed.isdisjoint(parts[token]):
            removed.add(token)
    return removed


def _pruned_definition(
    source: Definition,
    uses: NDArray[np.int64],
    priors: NDArray[np.float64],
    keep: int | None,
    named: set[str],
) -> Definition:
    removed = set(named)
    if keep is not None:
        order = removal_order(source, uses.tolist(), priors.tolist())
        excess = max(0, len(source.tokens) - len(named) - keep)
        removed.update([token for token in order if token not in named][:excess])
    settings = dict(source.config.settings)

    def kept_of_first(size: int) -> int:
        return sum(token not in removed for token in source.tokens[:size])

    # Tokens that `extend` added may have no embeddings yet, so they do not count as the model's.
    in_model = settings.get(PRUNED_SIZE, settings.get(BASE_SIZE, len(source.tokens)))
    settings[PRUNED_SIZE] = kept_of_first(in_model)
    if BASE_SIZE in settings:
        settings[BASE_SIZE] = kept_of_first(settings[BASE_SIZE])
    pruned = source.without_tokens(removed).with_config(settings=settings)
    if model := source.source_files.sentencepiece:
        return pruned.with_source_files(
            tokenizer_json=pruned.to_json(), sentencepiece=pruned_model(model, removed)
        )
    return pruned


def removal_order(
    definition: Definition, uses: Sequence[int], priors: Sequence[float] | None = None
) -> list[str]:
    """Return every removable token, in the order of removal. `uses` and `priors` go by id.

    The next to go is the cheapest leaf of the merge tree: a token that no other is built from. Its
    uses and its prior pass to its parts. Priors only break ties, so no sum of them outweighs one
    use. In a full tie the highest id goes first, since it was the rarest in the tokenizer's corpus.
    """
    ids = definition.vocab
    parts = _parts_of(definition)
    counts = list(uses)
    odds = [0.0] * len(counts) if priors is None else list(priors)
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


def _parts_of(definition: Definition) -> dict[str, Sequence[str]]:
    """Map each removable token to the tokens that it is merged from, or to its bytes.

    Unigram and WordPiece have no merges, so their longer tokens have no parts.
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
    """Return the split that BPE really merges into `token`. Llama's files list every split."""
    pieces = list(token)
    while len(pieces) > 2:
        found = [(ranks[pair], at) for at, pair in enumerate(pairwise(pieces)) if pair in ranks]
        if not found:
            break
        _, at = min(found)
        pieces[at : at + 2] = [pieces[at] + pieces[at + 1]]
    return pieces


def _audit(
    base: Tokenizer, pruned: Tokenizer, measured: Tokenizer, used: int, test: list[str]
) -> PruningAudit:
    """`measured` was pruned without `test`. It is `pruned` itself, unless `test` was held out."""
    before = len(base.flat_ids(test))
    after = len(measured.flat_ids(test))
    return PruningAudit(
        vocab_size_before=base.vocab_size,
        vocab_size=pruned.vocab_size,
        used=used,
        tokens_before=before,
        tokens=after,
        more_tokens=after / before - 1 if before else None,
        more_tokens_elsewhere={
            name: len(pruned.flat_ids(lines)) / len(base.flat_ids(lines)) - 1
            for name, lines in other_lines().items()
        },
        embeddings=embedding_matrix_of(base),
        repruned=measured is not pruned,
    )
