"""Giving a model the rows of an extended or pruned vocabulary. Needs torch, which is an extra."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizer_core.adapting.model_files import (
    PER_LAYER_TABLE,
    ModelCopy,
    check_ready,
    load_model,
    sections,
    source_of,
    token_tables,
)
from tokenizer_core.adapting.pruning import template_ids
from tokenizer_core.adapting.scoring import (
    SCORED_CHARACTERS,
    SCORING_STOPPED,
    Score,
    run_fast,
    score,
    why_not_next_token,
)
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, argument, check_choice, say
from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.corpus.corpus import documents_of
from tokenizer_core.corpus.documents import first_of
from tokenizer_core.formats.loader import load
from tokenizer_core.formats.tokenizer_config import BASE_SIZE, PRUNED_SIZE
from tokenizer_core.tokenizer.tokenizer import Tokenizer

INITS = ("pieces", "mean", "gaussian", "reinit")
_PADDED_TO = 64
_STEP = "resize"
_UNLEARNED = say(
    "The model has not learned its new tokens yet. It needs further training before it is of use."
)
_UNLEARNED_NEXT_TOKEN = say(
    "The model has not learned its new tokens yet. It needs further training before it is of use: "
    "start with {call[adapt]}."
)
_TEMPLATE_PRUNED = say(
    "The processor's own chat template writes tokens that were pruned, so the model will get its "
    "words in smaller pieces. To keep them, prune again with some chats in the corpus."
)


class _Default(str):
    """A default that can be told from the same value given by the caller."""


DEFAULT_INIT = _Default(INITS[0])


@dataclass(frozen=True)
class Resized:
    rows_before: int
    rows: int
    added: int
    removed: int
    tied: bool
    dtype: str
    before: Score | None
    after: Score | None


def resize(
    model: str | os.PathLike[str],
    tokenizer: Tokenizer | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    init: str = DEFAULT_INIT,
    test: Iterable[str] | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write `model` to the new folder `out` with a row for each token of `tokenizer`."""
    check_choice("init", init, INITS)
    source, folder = source_of(model), Path(out).expanduser()
    check_ready(folder)
    progress(_STEP, Stage.READING)
    new = tokenizer if isinstance(tokenizer, Tokenizer) else load(tokenizer)
    documents = first_of(documents_of(() if test is None else test), SCORED_CHARACTERS)
    text = "".join(documents)[:SCORED_CHARACTERS]
    if test is not None and not text:
        raise InputError("The test text is empty. Give some, or leave it out.")
    copy = ModelCopy(source)
    loaded = copy.model
    rows = len(token_tables(loaded)[0])
    old = _old_tokenizer(source, new, rows)
    kept = kept_ids(old, new)
    # The text-only Gemma 3 models have no row for the image token that their tokenizer ends with.
    if set(old.definition.tokens[rows:]) - {token.content for token in old.definition.added_tokens}:
        raise InputError(
            "The model has fewer rows than its own tokenizer has tokens. Check that the two "
            "belong together."
        )
    pieces = old_pieces(old, new, len(kept))
    if not pieces and init is not DEFAULT_INIT and init != "reinit":
        raise InputError(
            "{option} sets how the embeddings of new tokens start, and this tokenizer adds no "
            "token to the model. Leave it out.",
            option=argument("init", init),
        )
    _check_layout(loaded, is_pruned=len(kept) < old.vocab_size)
    unfit = why_not_next_token(loaded)
    can_score = unfit is None
    _refit(loaded, old.vocab_size, kept, pieces, init)
    notes = []
    if len(kept) < old.vocab_size:
        copy.config.new_ids = {id_: place for place, id_ in enumerate(kept)}
        if template_ids(old, copy.processor_template()) - set(kept):
            notes.append(_TEMPLATE_PRUNED)
    if pieces:
        notes.append(_UNLEARNED_NEXT_TOKEN if can_score else _UNLEARNED)
    if text and unfit:
        notes.append(
            say(
                "Only a model that predicts the next token can be scored, and a {name} {reason}.",
                name=type(loaded).__name__,
                reason=unfit,
            )
        )

    progress(_STEP, Stage.WRITING)
    notes += copy.write(_as_the_models_own(new, len(kept)), folder)
    table, *others = token_tables(loaded)
    tied = loaded.get_output_embeddings() is not None and not others
    size, dtype = len(table), str(table.dtype).removeprefix("torch.")
    del table, others, copy
    progress(_STEP, Stage.DONE)

    def scored(step: str, one: Any, its_own: Tokenizer) -> Score:
        found = score(run_fast(one), its_own, text, at_stage(Stage.SCORING, [step], progress))
        progress(step, Stage.DONE)
        return found

    before = after = None
    if text and can_score:
        try:
            after = scored("after", loaded, new)
            del loaded
            before = scored("before", load_model(source), old)
        except KeyboardInterrupt:
            notes.append(SCORING_STOPPED)
    removed = old.vocab_size - len(kept)
    result = Resized(rows, size, len(pieces), removed, tied, dtype, before, after)
    return storage.to_plain(result) | {"notes": [*map(str, notes)]}


def _old_tokenizer(source: str, new: Tokenizer, rows: int) -> Tokenizer:
    settings = new.definition.config.settings
    old = None
    with suppress(InputError):
        old = load(source)
    # The tokenizer of a resized model has lost this mark, so one with it was put there by hand.
    if old and PRUNED_SIZE not in old.definition.config.settings:
        return old
    if PRUNED_SIZE in settings:
        raise InputError(
            "Pruning moves ids, so the model's own tokenizer is needed to find its rows. Put "
            "that tokenizer's files into {name}.",
            name=source,
        )
    return cut_back(new, min(rows, settings.get(BASE_SIZE, rows)))


def _as_the_models_own(tokenizer: Tokenizer, kept: int) -> Tokenizer:
    """Its settings tell `adapt` which rows are new."""
    settings = dict(tokenizer.definition.config.settings)
    settings.pop(PRUNED_SIZE, None)
    if kept < tokenizer.vocab_size:
        settings[BASE_SIZE] = kept
    return Tokenizer(tokenizer.definition.with_config(settings=settings))


def _check_layout(model: Any, is_pruned: bool) -> None:
    if any(hasattr(config, "vocab_offset") for _, config in sections(model.config)):
        raise InputError(
            "This model takes every id beyond its text's for a picture or a sound, so its "
            "vocabulary cannot be changed. Use it with its own tokenizer."
        )
    if is_pruned and any(PER_LAYER_TABLE in name for name in model.state_dict()):
        raise InputError(
            "This model has a table of tokens for each layer too, so its ids cannot be moved. Use "
            "it with its own tokenizer."
        )


def _refit(model: Any, old_size: int, kept: list[int], pieces: list[list[int]], init: str) -> None:
    """New ids follow the kept ones, which in a padded table end before it does."""
    import torch

    rows, first = len(token_tables(model)[0]), len(kept)
    size = first + len(pieces)
    if rows > old_size and rows % _PADDED_TO == 0:
        size = -(-size // _PADDED_TO) * _PADDED_TO
    is_pruned = first < old_size
    if len(token_tables(model)) > 1:
        # Resizing ties the two if the config says so, as transformers 5 makes FLAN-T5's say.
        for _, config in sections(model.config):
            config.tie_word_embeddings = False
    model.resize_token_embeddings(max(size, rows, old_size), mean_resizing=False)
    generator = torch.Generator().manual_seed(0)
    spread = getattr(model.config.get_text_config(), "initializer_range", 0.02)
    with torch.no_grad():
        for tensor in _tensors_by_token(model):
            mean = tensor[: min(old_size, rows)].mean(0, dtype=torch.float32)
            tensor[rows:] = mean
            fresh = [
                tensor[ids].float().mean(0) if ids and init == "pieces" else mean for ids in pieces
            ]
            if is_pruned:
                tensor[:first] = tensor[kept]
                tensor[first:] = mean
            for id_, row in enumerate(fresh, first):
                tensor[id_] = row
            if init in ("gaussian", "reinit"):
                noisy = tensor[0 if init == "reinit" else first : first + len(pieces)]
                noise = torch.randn(noisy.shape, generator=generator)
                noisy[:] = noise * (spread if tensor.dim() > 1 else 0)
    if is_pruned:
        model.resize_token_embeddings(size, mean_resizing=False)


def _tensors_by_token(model: Any) -> list[Any]:
    """All that have a row or a number for each token."""
    others = [getattr(model.get_output_embeddings(), "bias", None)]
    others += list(getattr(model, "final_logits_bias", ()))  # BART and Marian keep theirs here.
    others += [tensor for name, tensor in model.named_parameters() if PER_LAYER_TABLE in name]
    return [*token_tables(model), *(tensor for tensor in others if tensor is not None)]


def cut_back(extended: Tokenizer, size: int) -> Tokenizer:
    """The tokenizer as it was before it grew beyond `size`."""
    definition = extended.definition
    return Tokenizer(definition.without_tokens(definition.tokens[size:]))


def kept_ids(old: Tokenizer, new: Tokenizer) -> list[int]:
    """The old id of each token that `new` starts with. Pruning and extending keep their order."""
    kept: list[int] = []
    for token in new.definition.tokens:
        following = kept[-1] + 1 if kept else 0
        id_ = old.token_to_id(token) if token else following  # An id that no token has is "".
        if id_ is None or not following <= id_ < old.vocab_size:
            break
        kept.append(id_)
    if len(kept) < new.definition.config.settings.get(PRUNED_SIZE, old.vocab_size):
        moved = next((place for place, id_ in enumerate(kept) if place != id_), len(kept))
        raise InputError(
            "The tokenizer is not an extension of this model's, nor pruned from it: they differ at "
            "id {id}. Run {call[extend]} or {call[prune]} on the model's own tokenizer.",
            id=len(kept) if PRUNED_SIZE in new.definition.config.settings else moved,
        )
    return kept


def old_pieces(old: Tokenizer, new: Tokenizer, first: int) -> list[list[int]]:
    """For each id from `first` on, the old ids that spelled its token."""
    added = {token.content for token in new.definition.added_tokens}
    unknown = old.token_to_id(old.special_tokens["unk"]) if "unk" in old.special_tokens else None
    pieces = []
    for token in new.definition.tokens[first:]:
        # An added token is plain text. Others are written as the old model writes its own.
        is_text = token in added or old.definition.model.is_wordpiece
        ids = old.encode(token).ids if is_text else old.backend.tokenize_piece(token)
        pieces.append([id_ for id_ in ids if id_ != unknown])
    return pieces
