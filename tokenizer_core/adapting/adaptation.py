"""Training only the new rows of a resized model. Needs torch, which is an extra."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizer_core.adapting.audit import other_lines
from tokenizer_core.adapting.model_files import ModelCopy, check_ready, source_of, token_tables
from tokenizer_core.adapting.resizing import cut_back, old_pieces
from tokenizer_core.adapting.scoring import (
    SCORING_STOPPED,
    AdaptingText,
    Examples,
    parted,
    run_fast,
    score,
    why_not_next_token,
    windows,
    within_context,
)
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, check_range, say
from tokenizer_core.base.processes import defer_sigint
from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.formats.loader import load
from tokenizer_core.formats.tokenizer_config import BASE_SIZE
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_STEP = "adapt"
_SEQUENCE = 128
_SEQUENCES = {"cpu": 2, "cuda": 16}
_AFTER_CTRL_C = 2000
"""How many characters are scored for a user who has stopped waiting."""
_ENGLISH_MARGIN = 0.01


@dataclass(frozen=True)
class Figures:
    """Bits per byte."""

    base: float
    """With the old tokens alone, as the model was before it was resized."""
    before: float
    after: float


@dataclass(frozen=True)
class Adapted:
    rows: int
    device: str
    tokens: int
    interrupted: bool
    curve: list[tuple[float, float]]
    scored_characters: int
    test: Figures | None
    english: Figures | None


def adapt(
    model: str | os.PathLike[str],
    corpus: Iterable[str],
    out: str | os.PathLike[str],
    *,
    minutes: float = 10,
    test: Iterable[str] | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Train the new rows of a model that `resize` wrote, and write it to the new folder `out`."""
    check_range("minutes", minutes, 0.001, 100_000)
    source, folder = source_of(model), Path(out).expanduser()
    check_ready(folder)
    progress(_STEP, Stage.READING)
    tokenizer = load(source)
    base = _base_of(tokenizer, source)
    working = _working_copy(source, tokenizer)
    text = parted(corpus, test)
    from tokenizer_core.adapting.embedding_training import NewRows, train_rows

    rows = NewRows(working, base.vocab_size, tokenizer.vocab_size)
    start = rows.read()
    examples = _examples(working, tokenizer, base, text)
    prose = other_lines()["english"]
    guarded = "\n".join([*prose[::2], *other_lines()["code"][100:160]])
    rows.guard([window[:-1] for window in windows(working, base, guarded)])
    with defer_sigint() as stop:
        trained = train_rows(
            rows,
            old_pieces(base, tokenizer, base.vocab_size),
            examples,
            lambda: score(working, tokenizer, text.check).bits_per_byte,
            minutes,
            at_stage(Stage.LEARNING, [_STEP], progress),
            stop,
        )
        progress(_STEP, Stage.WRITING)
        copy = ModelCopy(source)
        stored = NewRows(copy.model, rows.first, rows.end)
        stored.write(trained.best)
        notes = copy.write(tokenizer, folder)
    best = stored.read()
    del stored, copy
    progress(_STEP, Stage.DONE)

    def figures(name: str, scored: str) -> Figures:
        found = []
        for state, cutter, values in (
            ("base", base, start),
            ("before", tokenizer, start),
            ("after", tokenizer, best),
        ):
            rows.write(values)
            report = at_stage(Stage.SCORING, [f"{name}, {state}"], progress)
            limit = base.vocab_size if cutter is base else None
            found.append(score(working, cutter, scored, report, limit).bits_per_byte)
            progress(f"{name}, {state}", Stage.DONE)
        return Figures(*found)

    scored = text.test[: _AFTER_CTRL_C if stop.is_set() else None]
    on_test = on_english = None
    with suppress(KeyboardInterrupt):  # The model is written, so only these figures are given up.
        on_test = figures("test text", scored)
        on_english = figures("English", "\n".join(prose[1::2]))
    result = Adapted(
        rows=rows.end - rows.first,
        device=working.device.type,
        tokens=examples.seen,
        interrupted=trained.interrupted,
        curve=trained.curve,
        scored_characters=len(scored),
        test=on_test,
        english=on_english,
    )
    notes += _notes(result, text)
    return storage.to_plain(result) | {"notes": [*map(str, notes)]}


def _base_of(tokenizer: Tokenizer, source: str) -> Tokenizer:
    size = tokenizer.definition.config.settings.get(BASE_SIZE)
    if not isinstance(size, int) or not 0 < size < tokenizer.vocab_size:
        raise InputError(
            "{name} has no new tokens to train. Run {call[extend]} and {call[resize]}, and give "
            "the folder that {call[resize]} wrote.",
            name=source,
        )
    return cut_back(tokenizer, size)


def _working_copy(source: str, tokenizer: Tokenizer) -> Any:
    model = ModelCopy(source).model  # What could not be written is refused before the training.
    if reason := why_not_next_token(model):
        raise InputError(
            "Only a model that predicts the next token can be adapted, and a {name} {reason}. "
            "Train it with its own objective.",
            name=type(model).__name__,
            reason=reason,
        )
    if len(token_tables(model)[0]) < tokenizer.vocab_size:
        raise InputError("The model has no rows for its new tokens yet. Run {call[resize]} first.")
    return run_fast(model)


def _examples(model: Any, tokenizer: Tokenizer, base: Tokenizer, text: AdaptingText) -> Examples:
    ids = tokenizer.flat_ids(text.training)
    if not (ids[1:] >= base.vocab_size).any():
        raise InputError(
            "The corpus uses none of the new tokens. Give text like that which they came from."
        )
    return Examples(ids, _SEQUENCES[model.device.type], within_context(model, _SEQUENCE))


def _notes(result: Adapted, text: AdaptingText) -> list[Message]:
    notes = []
    if result.interrupted:
        notes.append(say("Training was stopped early. Its best state so far was kept."))
    if min(loss for _, loss in result.curve) >= result.curve[0][1]:
        notes.append(say("Training did not help on held-out text, so the rows are as they were."))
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
    if (gap := result.english.after / result.english.base - 1) > _ENGLISH_MARGIN:
        notes.append(
            say("English takes {gap:.1%} more bits. Mix some English into the corpus.", gap=gap)
        )
    return notes
