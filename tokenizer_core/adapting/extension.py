"""`extend`: adding tokens from a corpus to a pretrained tokenizer, and auditing the result."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tokenizer_core.adapting.audit import ExtensionAudit, audit, sampled_lines
from tokenizer_core.adapting.new_tokens import (
    Addition,
    ExtensionBase,
    appended_tokens,
    can_continue,
    can_join_marks,
    continued_tokens,
    continued_with_terms,
    count_sentences,
    usable_terms,
)
from tokenizer_core.adapting.scripts import TargetScripts, scripts_in_counts
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, check_choice, check_range, say
from tokenizer_core.base.progress import Progress, Stage, as_step, at_stage, silent
from tokenizer_core.base.resources import Resources
from tokenizer_core.corpus.corpus import cleaning_of
from tokenizer_core.corpus.holdout import HeldOut
from tokenizer_core.evaluation.comparison import ONLY_THE_START, Prepared, prepare
from tokenizer_core.formats import huggingface
from tokenizer_core.formats.base import Files
from tokenizer_core.formats.card import CARD_FILE, card
from tokenizer_core.formats.exporter import files_and_checks
from tokenizer_core.formats.folder import check_folder, write_folder
from tokenizer_core.formats.loader import load
from tokenizer_core.formats.tokenizer_config import PRUNED_SIZE
from tokenizer_core.formats.verification import Verification
from tokenizer_core.tokenizer.pre_tokenizer import DIGIT_GROUP
from tokenizer_core.tokenizer.pretoken_counts import PretokenCounts
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.mixing import stretch_warnings
from tokenizer_core.training.options import MAX_VOCAB_SIZE
from tokenizer_core.training.recipe import Recipe, training_inputs
from tokenizer_core.training.terms import TermUses, notes_on
from tokenizer_core.training.trainer import TrainingRequest, sample_note

METHODS = ("continue", "append")
_SCRIPTS_WITH_APPEND = say(
    "Appending adds pieces of any script. The scripts chose only whose tokens the audit counts "
    "first. To add tokens of those scripts alone, use {arg[method=continue]}."
)
_PRUNING_SAW_IT = say(
    "This base was pruned. If that was on this corpus, the pruning has seen the held-out text, so "
    "new text may take more tokens than the audit says, both before and after."
)


@dataclass(frozen=True)
class ExtendOptions:
    """The arguments of `extend` that say what to add. Its docstring describes them."""

    add: int
    method: str = "continue"
    scripts: Sequence[str] = ()
    donor: Tokenizer | None = None
    english: Iterable[str] | None = None
    digit_group: int = DIGIT_GROUP
    terms: tuple[str, ...] = ()
    shares: tuple[tuple[str, float], ...] = ()

    @property
    def recipe(self) -> Recipe:
        """The recipe whose pre-tokenizer splits and counts the corpus."""
        return Recipe(
            kind="bpe", digit_group=self.digit_group, terms=self.terms, shares=self.shares
        )

    @property
    def appends(self) -> bool:
        return self.method == "append"


@dataclass(frozen=True)
class ExtensionResult:
    audit: ExtensionAudit
    checks: list[Verification]
    notes: list[Message]


@dataclass(frozen=True)
class Extension:
    tokenizer: Tokenizer
    files: Files
    result: ExtensionResult


def extend(
    base: Tokenizer,
    corpus: Iterable[str],
    add: int,
    out: str | os.PathLike[str],
    *,
    method: str = "continue",
    scripts: Sequence[str] = (),
    donor: Tokenizer | None = None,
    test: Iterable[str] | None = None,
    english: Iterable[str] | None = None,
    digit_group: int = DIGIT_GROUP,
    terms: Iterable[str] | str | os.PathLike[str] = (),
    progress: Progress = silent,
) -> dict[str, Any]:
    """Add tokens learned from a corpus to a tokenizer, and write it as a Hugging Face folder.

    Args:
        base: The tokenizer to extend, or anything that `load` takes. Its tokens keep their ids.
        corpus: A `Corpus`, or any iterable of documents.
        add: How many tokens to add. A note says if the corpus has fewer to give.
        out: The folder to write.
        method: "continue" goes on with BPE from the base's tokens, and leaves other scripts as they
            were. "append" adds the pieces of another tokenizer, and also takes a Unigram or
            WordPiece base.
        scripts: The Unicode scripts to learn, such as ["Han"]. By default, those of the corpus.
        donor: With "append", the tokenizer whose pieces are added. By default, a BPE of the corpus.
        test: The text that the audit measures. By default, a tenth of the corpus is held out.
        english: English text in which the audit counts changed lines, in place of the built-in one.
        digit_group: The most digits in a new token.
        terms: With "continue", words that are to be tokens, or the path of a file with one on each
            line. They count towards `add`.
        progress: Called with a step, a stage and sometimes a fraction.

    Returns:
        The audit that `toklab extend --json` prints, with `added`, `chars_per_token` and `notes`.

    >>> base = train(["hello world"], "byte-bpe")
    >>> audit = extend(base, corpus, 100, "extended")
    >>> audit["added"], audit["scripts"], audit["changed"]["english"]["rate"]
    (100, ['Han'], 0.0)
    """
    folder = Path(out).expanduser()
    check_folder(folder, [*huggingface.FILES, CARD_FILE])
    text, recipe = training_inputs(corpus, None, {"terms": terms} if terms else {})
    words = recipe.resolved().normalized_terms()
    donor = None if donor is None else load(donor)
    options = ExtendOptions(add, method, scripts, donor, english, digit_group, words, recipe.shares)
    extension = build_extension(load(base), text, test, options, Resources(), progress)
    write_folder(extension.tokenizer, extension.files, folder)
    progress(method, Stage.DONE)
    result = extension.result
    notes = [*result.notes, *([_SCRIPTS_WITH_APPEND] if scripts and options.appends else [])]
    embeddings = result.audit.embeddings
    return storage.to_plain(result.audit) | {
        "params_added": embeddings and embeddings.params(result.audit.added),
        "checks": [check.as_json() for check in result.checks],
        "notes": [*map(str, notes)],
    }


def build_extension(
    tokenizer: Tokenizer,
    corpus: Iterable[str],
    test: Iterable[str] | None,
    options: ExtendOptions,
    resources: Resources,
    progress: Progress,
) -> Extension:
    """Do all that `extend` does except write the folder. The app stores the files itself."""
    base = ExtensionBase(tokenizer)
    _check(base, options)
    step = options.method
    english = None if options.english is None else sampled_lines(options.english)
    # A byte-level base triples the length of Chinese pre-tokens, so they get a third of the memory.
    resources = replace(resources, memory=resources.memory - 2 * resources.spare // 3)
    recipe = options.recipe
    training = TrainingRequest([recipe], resources, as_step(step, progress))
    prepared = prepare(training, corpus, test, dict(options.shares))

    pretokens, used, targets = pretokens_to_learn_from(base, prepared, options)
    additions = learn(base, pretokens, replace(options, scripts=targets.names), progress)
    extended = base.extended(additions, first=options.appends)

    progress(step, Stage.MEASURING)
    audited = audit(step, base, additions, extended, targets, prepared.test, english)
    notes = _notes(audited, options, prepared, used)
    if options.shares:
        notes += stretch_warnings(prepared.first_counts, options.add)
    if recipe.term_uses:
        notes += _notes_on_terms(base, extended, recipe.term_uses, prepared)
    is_held_out = test is None or isinstance(test, HeldOut)
    if is_held_out and PRUNED_SIZE in tokenizer.definition.config.settings:
        notes.append(_PRUNING_SAW_IT)

    progress(step, Stage.WRITING)
    files, checks = files_and_checks(extended, huggingface.FORMAT, prepared.test)
    notes += checks[0].warnings
    made = {"digit_group": options.digit_group, "cleaning": cleaning_of(corpus)}
    figures = _card_figures(tokenizer, audited)
    files[CARD_FILE] = card(extended, huggingface.FORMAT, checks[0], figures, made)
    return Extension(extended, files, ExtensionResult(audited, checks, notes))


def _check(base: ExtensionBase, options: ExtendOptions) -> None:
    check_choice("method", options.method, METHODS)
    check_range("add", options.add, 1, MAX_VOCAB_SIZE - base.tokenizer.vocab_size)
    if not options.appends and not can_continue(base.tokenizer):
        raise InputError(
            "This {kind} tokenizer has no BPE merges to go on from. Use {arg[method=append]}.",
            kind=base.tokenizer.kind,
        )
    if options.terms and options.appends:
        raise InputError(
            "Terms are added by merges, so they need a BPE and {arg[method=continue]}. Leave out "
            "{arg[terms]}, or choose that method."
        )
    if options.donor is not None and not options.appends:
        raise InputError("Pieces come from another tokenizer only with {arg[method=append]}.")


def pretokens_to_learn_from(
    base: ExtensionBase, prepared: Prepared, options: ExtendOptions
) -> tuple[PretokenCounts, int, TargetScripts]:
    """Return the pre-tokens to learn from, how many characters they cover, and the scripts."""
    pre_tokenizer = options.recipe.pre_tokenizer
    pretokens = prepared.first_counts.tables[pre_tokenizer]
    targets = _targets(pretokens, options)
    # The sample that sentences come from cannot be weighted, so shares do without them.
    if options.appends or options.shares or not can_join_marks(base, targets):
        return pretokens, prepared.first_counts.used[pre_tokenizer], targets
    documents = prepared.sample.documents()
    pretokens = count_sentences(base, documents, options.digit_group)
    return pretokens, sum(map(len, documents)), targets


def _targets(pretokens: PretokenCounts, options: ExtendOptions) -> TargetScripts:
    return TargetScripts(options.scripts or scripts_in_counts(pretokens.characters))


def learn(
    base: ExtensionBase,
    pretokens: PretokenCounts,
    options: ExtendOptions,
    progress: Progress = silent,
) -> list[Addition]:
    targets = _targets(pretokens, options)
    report = at_stage(Stage.TRAINING, [options.method], progress)
    report(None)
    if options.appends:
        additions = appended_tokens(
            base, pretokens, options.donor, options.add, options.digit_group
        )
    elif options.terms:
        spare = options.add // 8 + 64  # The terms' merges put some tokens out of reach.
        learned = continued_tokens(base, pretokens, targets, options.add + spare, report)
        terms = usable_terms(base, options.terms)
        additions = continued_with_terms(base, learned, terms, options.add)
    else:
        additions = continued_tokens(base, pretokens, targets, options.add, report)
    if not additions:
        raise InputError(
            "There is nothing in {scripts} for this base to learn. Check the scripts and the "
            "corpus.",
            scripts=", ".join(targets.names),
        )
    return additions


def _notes(
    audited: ExtensionAudit, options: ExtendOptions, prepared: Prepared, used: int
) -> list[Message]:
    notes = []
    if audited.added < options.add:
        notes.append(
            say(
                "Only {added:,} of the {asked:,} tokens could be found.",
                added=audited.added,
                asked=options.add,
            )
        )
    if used < (characters := prepared.first_counts.characters):
        notes.append(sample_note(used, characters))
    if "Latin" in audited.scripts:
        notes.append(say("Latin is a target script, so English can be tokenized differently."))
    if prepared.long_test:
        notes.append(ONLY_THE_START)
    return notes


def _notes_on_terms(
    base: ExtensionBase, extended: Tokenizer, key: TermUses, prepared: Prepared
) -> list[Message]:
    terms = usable_terms(base, key.terms)
    notes = notes_on(terms.absent_from(prepared.first_counts.tables[key]), terms.impossible)
    if terms.whole:
        cut, uses = replace(key, terms=tuple(terms.whole)).cut_by(extended, prepared.test)
        if cut > 0.01 * uses:
            notes.append(
                say(
                    "In the test text, {cut:,} of {uses:,} uses of the terms are still cut: they "
                    "overlap, or the base's own merges take one of their ends first.",
                    cut=cut,
                    uses=uses,
                )
            )
    return notes


def _card_figures(base: Tokenizer, audited: ExtensionAudit) -> dict[str, object]:
    """Return the fields of the audit that fit on one line of the card."""
    too_long = ("curve", "changed", "by_script_before", "by_script")
    plain = storage.to_plain(audited)
    return {"base": base.name} | {name: plain[name] for name in plain if name not in too_long}
