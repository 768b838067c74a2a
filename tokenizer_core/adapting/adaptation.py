"""`adapt`: training only the new embeddings of a resized model. It needs torch, an extra."""

import math
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizer_core.adapting.audit import other_lines
from tokenizer_core.adapting.model_files import (
    ModelCopy,
    check_ready,
    embedding_matrices,
    source_of,
)
from tokenizer_core.adapting.resizing import old_pieces, truncated
from tokenizer_core.adapting.scoring import (
    SCORED_CHARACTERS,
    SCORING_STOPPED,
    on_best_device,
    score,
    text_to_score,
    why_not_causal,
    windows,
    within_context,
)
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, check_range, say
from tokenizer_core.base.processes import defer_sigint
from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.corpus.corpus import batches_of, corpus_for, shares_of
from tokenizer_core.corpus.holdout import Holdout
from tokenizer_core.corpus.sampling import Sample
from tokenizer_core.formats.loader import load
from tokenizer_core.formats.tokenizer_config import BASE_SIZE
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_STEP = "adapt"
_SEQUENCE_LENGTH = 128
_BATCH_SIZES = {"cpu": 2, "cuda": 16}
_MIN_CHARACTERS = 1000
_VALIDATION_PASSAGES = 8
_PASSAGE_LENGTH = 250
_SCORED_AFTER_CTRL_C = 2000
"""A user who has pressed Ctrl-C does not want to wait, so only this many characters are scored."""
_ENGLISH_TOLERANCE = 0.01


@dataclass(frozen=True)
class BitsPerByte:
    base: float
    """With the old tokens alone, which is the model as it was before it was resized."""
    before: float
    after: float


@dataclass(frozen=True)
class Adapted:
    """The fields of what `adapt` returns, apart from the notes."""

    rows: int
    device: str
    tokens: int
    interrupted: bool
    curve: list[tuple[float, float]]
    scored_characters: int
    test: BitsPerByte | None
    english: BitsPerByte | None


@dataclass(frozen=True)
class CorpusSplit:
    training: list[str]
    is_sample: bool
    """Whether the corpus was too large, so that `training` is a sample of it."""
    validation: str
    test: str


def adapt(
    model: str | os.PathLike[str],
    corpus: Iterable[str],
    out: str | os.PathLike[str],
    *,
    minutes: float = 10,
    test: Iterable[str] | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Train the new embeddings of a model that `resize` wrote. No other weight changes.

    Args:
        model: The folder that `resize` wrote, or its name on the Hugging Face Hub.
        corpus: A `Corpus`, or any iterable of documents, that uses the new tokens.
        out: A new or empty folder for the trained model and its tokenizer.
        minutes: How long to train. Ctrl-C ends the training early, and keeps its best state.
        test: The text to score. By default, a part of the corpus is held out for that.
        progress: Called with a step, a stage and sometimes a fraction.

    Returns:
        What `toklab adapt --json` prints. `rows` is the number of embeddings that were trained.
        `test` and `english` have the bits per byte of the `base`, `before` and `after` training.

    >>> name = "HuggingFaceTB/SmolLM2-135M"
    >>> _ = extend(load(name), corpus, 100, "extended")
    >>> _ = resize(name, "extended", "resized")
    >>> result = adapt("resized", corpus, "adapted", minutes=0.001, test=["我们的朋友"])
    >>> result["rows"], list(result["test"])
    (100, ['base', 'before', 'after'])
    """
    check_range("minutes", minutes, 0.001, 100_000)
    source = source_of(model)
    folder = Path(out).expanduser()
    check_ready(folder)
    progress(_STEP, Stage.READING)
    tokenizer = load(source)
    base = _base_of(tokenizer, source)
    working = _working_copy(source, tokenizer)
    text = split_corpus(corpus, test)
    ids = tokenizer.flat_ids(text.training)
    if not (ids[1:] >= base.vocab_size).any():
        raise InputError(
            "The corpus uses none of the new tokens. Give text like that which they came from."
        )

    from tokenizer_core.adapting import embedding_training as training

    new = training.NewEmbeddings(working, base.vocab_size, tokenizer.vocab_size)
    untrained = new.read()
    length = within_context(working, _SEQUENCE_LENGTH)
    sampler = training.BatchSampler(ids, _BATCH_SIZES[working.device.type], length)
    del ids
    # Half of the English lines take part in the training, and the other half is scored.
    english = other_lines()["english"]
    retained = "\n".join([*english[::2], *other_lines()["code"][100:160]])
    retention_loss = training.RetentionLoss(new, [w[:-1] for w in windows(working, base, retained)])

    def next_loss() -> Any:
        # The model's activations are freed before the second loss makes its own large tensors.
        new.loss(sampler.batch()).backward()
        return retention_loss()

    with defer_sigint() as stop:
        run = training.train_embeddings(
            new,
            training.optimizers_for(new, old_pieces(base, tokenizer, base.vocab_size)),
            next_loss,
            lambda: score(working, tokenizer, text.validation).bits_per_byte,
            minutes,
            at_stage(Stage.LEARNING, [_STEP], progress),
            stop,
        )
        progress(_STEP, Stage.WRITING)
        copy = ModelCopy(source)
        stored = training.NewEmbeddings(copy.model, new.first, new.end)
        stored.write(run.best)
        notes = copy.write(tokenizer, folder)
    trained = stored.read()  # These are rounded to the dtype of the files.
    del stored, copy
    progress(_STEP, Stage.DONE)

    def bits_per_byte(name: str, scored: str) -> BitsPerByte:
        found = []
        for state, its_tokenizer, embeddings, vocab_size in (
            ("base", base, untrained, base.vocab_size),
            ("before", tokenizer, untrained, None),
            ("after", tokenizer, trained, None),
        ):
            new.write(embeddings)
            report = at_stage(Stage.SCORING, [f"{name}, {state}"], progress)
            found.append(score(working, its_tokenizer, scored, report, vocab_size).bits_per_byte)
            progress(f"{name}, {state}", Stage.DONE)
        return BitsPerByte(*found)

    scored = text.test[: _SCORED_AFTER_CTRL_C if stop.is_set() else None]
    on_test = on_english = None
    with suppress(KeyboardInterrupt):  # The model is written, so only these figures are given up.
        on_test = bits_per_byte("test text", scored)
        on_english = bits_per_byte("English", "\n".join(english[1::2]))
    result = Adapted(
        rows=new.end - new.first,
        device=working.device.type,
        tokens=sampler.tokens_seen,
        interrupted=run.interrupted,
        curve=run.curve,
        scored_characters=len(scored),
        test=on_test,
        english=on_english,
    )
    notes += _notes(result, text)
    if shares_of(corpus_for(corpus)):
        notes.append(say("The shares were not applied: it learned from the text as it is."))
    return storage.to_plain(result) | {"notes": [*map(str, notes)]}


def _base_of(tokenizer: Tokenizer, source: str) -> Tokenizer:
    size = tokenizer.definition.config.settings.get(BASE_SIZE)
    if not isinstance(size, int) or not 0 < size < tokenizer.vocab_size:
        raise InputError(
            "{name} has no new tokens to train. Run {call[extend]} and {call[resize]}, and give "
            "the folder that {call[resize]} wrote.",
            name=source,
        )
    return truncated(tokenizer, size)


def _working_copy(source: str, tokenizer: Tokenizer) -> Any:
    # `ModelCopy` refuses a model that could not be written, which must happen before the training.
    model = ModelCopy(source).model
    if reason := why_not_causal(model):
        raise InputError(
            "Only a model that predicts the next token can be adapted, and a {name} {reason}. "
            "Train it with its own objective.",
            name=type(model).__name__,
            reason=reason,
        )
    if len(embedding_matrices(model)[0]) < tokenizer.vocab_size:
        raise InputError(
            "The model has no embeddings for its new tokens yet. Run {call[resize]} first."
        )
    return on_best_device(model)


def split_corpus(corpus: Iterable[str], test: Iterable[str] | None) -> CorpusSplit:
    """Hold out validation text from all over the corpus, and test text too unless it is given."""
    holdout = Holdout()
    sample = Sample().filled_from(holdout.split(batches_of(corpus)))
    training = sample.documents()
    held_out = "".join(holdout.test)
    if sum(map(len, training)) + len(held_out) < _MIN_CHARACTERS:
        raise InputError(
            "The corpus has under {least:,} characters, too few to learn from. Give more text.",
            least=_MIN_CHARACTERS,
        )
    if len(held_out) < _MIN_CHARACTERS // 10:  # A corpus of one long document has none held out.
        text = "".join(training) + held_out
        training = [text[: -len(text) // 10]]
        held_out = text[-len(text) // 10 :]
    size = min(_PASSAGE_LENGTH, len(held_out) // (2 * _VALIDATION_PASSAGES))
    passages = [held_out[at : at + size] for at in range(0, len(held_out), size)]
    spread_out = slice(0, None, math.ceil(len(passages) / _VALIDATION_PASSAGES))
    validation = "".join(passages[spread_out])
    del passages[spread_out]
    if test is None:  # Passages are joined in fours, so that the model gets some context.
        longer = ["".join(passages[at : at + 4]) for at in range(0, len(passages), 4)]
        step = math.ceil(len(held_out) / SCORED_CHARACTERS)
        scored = "".join(longer[::step])[:SCORED_CHARACTERS]
    else:
        scored = text_to_score(test)
    if not scored:
        raise InputError("The test text is empty. Give some, or leave it out to hold some out.")
    return CorpusSplit(training, sample.is_sample, validation, scored)


def _notes(result: Adapted, text: CorpusSplit) -> list[Message]:
    notes = []
    if result.interrupted:
        notes.append(say("Training was stopped early. Its best state so far was kept."))
    if min(loss for _, loss in result.curve) >= result.curve[0][1]:
        notes.append(
            say("Training did not help on held-out text, so the embeddings are as they were.")
        )
    if text.is_sample:
        count = sum(map(len, text.training))
        notes.append(say("It learned from a sample of {count:,} characters.", count=count))
    if result.test is None or result.english is None:
        return [*notes, SCORING_STOPPED]
    if (gap := result.test.after / result.test.base - 1) > 0:
        notes.append(
            say(
                "The model still takes {gap:.1%} more bits than its base for this text. Closing "
                "that gap takes training of all its weights.",
                gap=gap,
            )
        )
    else:
        notes.append(say("The model takes {gap:.1%} fewer bits than its base here.", gap=-gap))
    if (gap := result.english.after / result.english.base - 1) > _ENGLISH_TOLERANCE:
        notes.append(
            say("English takes {gap:.1%} more bits. Mix some English into the corpus.", gap=gap)
        )
    return notes
