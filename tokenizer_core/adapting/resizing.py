"""`resize`: fitting a model's embedding matrices to an extended or pruned vocabulary.

It needs torch, which is an extra.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizer_core.adapting.model_files import (
    PER_LAYER_EMBEDDINGS,
    ModelCopy,
    check_ready,
    config_sections,
    embedding_matrices,
    load_model,
    source_of,
)
from tokenizer_core.adapting.pruning import template_ids
from tokenizer_core.adapting.scoring import (
    SCORING_STOPPED,
    Score,
    on_best_device,
    score,
    text_to_score,
    why_not_causal,
)
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, argument, check_choice, say
from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.formats.loader import load
from tokenizer_core.formats.tokenizer_config import BASE_SIZE, PRUNED_SIZE
from tokenizer_core.tokenizer.tokenizer import Tokenizer

INITS = ("pieces", "mean", "gaussian", "reinit")
_PADDING_MULTIPLE = 64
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
    """A default that `is` tells apart from the same value passed by the caller."""


DEFAULT_INIT = _Default(INITS[0])


@dataclass(frozen=True)
class Resized:
    """The fields of what `resize` returns, apart from the notes."""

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
    """Write a copy of a model that has an embedding for each token of another tokenizer.

    Args:
        model: A model's folder, or its name on the Hugging Face Hub.
        tokenizer: What `extend` or `prune` made of that model's tokenizer, loaded or as a folder.
        out: A new or empty folder for the model and its tokenizer.
        init: How a new embedding starts. "pieces" is the mean of the old tokens that its token
            replaces, "mean" is the mean of all old ones, and "gaussian" is noise. "reinit" makes
            every embedding noise, the old ones too.
        test: Text on which to score the model before and after.
        progress: Called with a step, a stage and sometimes a fraction.

    Returns:
        What `toklab resize --json` prints. `rows_before` and `rows` are the sizes of the embedding
        matrix, with any padding. `before` and `after` are None unless `test` was scored.

    >>> name = "HuggingFaceTB/SmolLM2-135M"
    >>> _ = extend(load(name), corpus, 100, "extended")
    >>> result = resize(name, "extended", "resized")
    >>> result["rows_before"], result["rows"], result["tied"]
    (49152, 49252, True)
    """
    check_choice("init", init, INITS)
    source = source_of(model)
    folder = Path(out).expanduser()
    check_ready(folder)
    progress(_STEP, Stage.READING)
    new = tokenizer if isinstance(tokenizer, Tokenizer) else load(tokenizer)
    text = "" if test is None else text_to_score(test)
    if test is not None and not text:
        raise InputError("The test text is empty. Give some, or leave it out.")
    copy = ModelCopy(source)
    loaded = copy.model
    rows = len(embedding_matrices(loaded)[0])
    old = _old_tokenizer(source, new, rows)
    kept = _kept_ids(old, new)
    is_pruned = len(kept) < old.vocab_size
    # Added tokens are exempt: text-only Gemma 3 has no embedding for its tokenizer's image token.
    if set(old.definition.tokens[rows:]) - {token.content for token in old.definition.added_tokens}:
        raise InputError(
            "The model has fewer embeddings than its own tokenizer has tokens. Check that the two "
            "belong together."
        )
    pieces = old_pieces(old, new, len(kept))
    if not pieces and init is not DEFAULT_INIT and init != "reinit":
        raise InputError(
            "{option} sets how the embeddings of new tokens start, and this tokenizer adds no "
            "token to the model. Leave it out.",
            option=argument("init", init),
        )
    _check_resizable(loaded, is_pruned)
    objection = why_not_causal(loaded)

    _resize_embeddings(loaded, old.vocab_size, kept, pieces, init)
    notes = []
    if is_pruned:
        copy.config.new_ids = {old_id: new_id for new_id, old_id in enumerate(kept)}
        if template_ids(old, copy.processor_template()) - set(kept):
            notes.append(_TEMPLATE_PRUNED)
    if pieces:
        notes.append(_UNLEARNED if objection else _UNLEARNED_NEXT_TOKEN)
    if text and objection:
        notes.append(
            say(
                "Only a model that predicts the next token can be scored, and a {name} {reason}.",
                name=type(loaded).__name__,
                reason=objection,
            )
        )

    progress(_STEP, Stage.WRITING)
    notes += copy.write(_marked_for_adapt(new, len(kept)), folder)
    matrix, *untied = embedding_matrices(loaded)
    tied = loaded.get_output_embeddings() is not None and not untied
    size = len(matrix)
    dtype = str(matrix.dtype).removeprefix("torch.")
    del matrix, untied, copy  # Only one model is to be in memory while the two are scored.
    progress(_STEP, Stage.DONE)

    def scored(step: str, scored_model: Any, its_tokenizer: Tokenizer) -> Score:
        report = at_stage(Stage.SCORING, [step], progress)
        found = score(on_best_device(scored_model), its_tokenizer, text, report)
        progress(step, Stage.DONE)
        return found

    before = after = None
    if text and not objection:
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
    """Return the model's own tokenizer, or else `new` without the tokens that were added."""
    settings = new.definition.config.settings
    old = None
    with suppress(InputError):
        old = load(source)
    # `resize` removes PRUNED_SIZE, so a tokenizer that has it was copied into the folder by hand.
    if old and PRUNED_SIZE not in old.definition.config.settings:
        return old
    if PRUNED_SIZE in settings:
        raise InputError(
            "Pruning moves ids, so the model's own tokenizer is needed to find its embeddings. "
            "Put that tokenizer's files into {name}.",
            name=source,
        )
    return truncated(new, min(rows, settings.get(BASE_SIZE, rows)))


def truncated(extended: Tokenizer, size: int) -> Tokenizer:
    """Return the tokenizer as it was before it grew beyond `size` tokens."""
    definition = extended.definition
    return Tokenizer(definition.without_tokens(definition.tokens[size:]))


def _kept_ids(old: Tokenizer, new: Tokenizer) -> list[int]:
    """Return the old ids of the tokens that `new` kept. They come first, in their old order."""
    kept: list[int] = []
    for token in new.definition.tokens:
        following = kept[-1] + 1 if kept else 0
        id_ = old.token_to_id(token) if token else following  # An unused id has the token "".
        if id_ is None or not following <= id_ < old.vocab_size:
            break
        kept.append(id_)
    if len(kept) < new.definition.config.settings.get(PRUNED_SIZE, old.vocab_size):
        moved = next((new_id for new_id, id_ in enumerate(kept) if new_id != id_), len(kept))
        raise InputError(
            "The tokenizer is not an extension of this model's, nor pruned from it: they differ at "
            "id {id}. Run {call[extend]} or {call[prune]} on the model's own tokenizer.",
            id=len(kept) if PRUNED_SIZE in new.definition.config.settings else moved,
        )
    return kept


def old_pieces(old: Tokenizer, new: Tokenizer, first: int) -> list[list[int]]:
    """For each id of `new` from `first` on, return the ids that `old` tokenizes its token into."""
    added = {token.content for token in new.definition.added_tokens}
    unknown = old.token_to_id(old.special_tokens["unk"]) if "unk" in old.special_tokens else None
    pieces = []
    for token in new.definition.tokens[first:]:
        # An added token is plain text. Others are in the vocabulary's notation, with ▁ or Ġ.
        is_text = token in added or old.definition.model.is_wordpiece
        ids = old.encode(token).ids if is_text else old.backend.tokenize_piece(token)
        pieces.append([id_ for id_ in ids if id_ != unknown])
    return pieces


def _check_resizable(model: Any, is_pruned: bool) -> None:
    if any(hasattr(config, "vocab_offset") for _, config in config_sections(model.config)):
        raise InputError(
            "This model takes every id beyond its text's for a picture or a sound, so its "
            "vocabulary cannot be changed. Use it with its own tokenizer."
        )
    if is_pruned and any(PER_LAYER_EMBEDDINGS in name for name in model.state_dict()):
        raise InputError(
            "This model has an embedding matrix for each layer too, so its ids cannot be moved. "
            "Use it with its own tokenizer."
        )


def _resize_embeddings(
    model: Any, old_size: int, kept: list[int], pieces: list[list[int]], init: str
) -> None:
    """Move the kept embeddings to the front, and put the new ones after them, over any padding."""
    import torch

    rows = len(embedding_matrices(model)[0])
    first = len(kept)
    size = first + len(pieces)
    if rows > old_size and rows % _PADDING_MULTIPLE == 0:
        size = -(-size // _PADDING_MULTIPLE) * _PADDING_MULTIPLE
    is_pruned = first < old_size
    if len(embedding_matrices(model)) > 1:
        # Resizing would tie the two if the config said so, as FLAN-T5's does in transformers 5.
        for _, config in config_sections(model.config):
            config.tie_word_embeddings = False
    model.resize_token_embeddings(max(size, rows, old_size), mean_resizing=False)
    generator = torch.Generator().manual_seed(0)
    std = getattr(model.config.get_text_config(), "initializer_range", 0.02)
    with torch.no_grad():
        for tensor in _per_token_tensors(model):
            mean = tensor[: min(old_size, rows)].mean(0, dtype=torch.float32)
            tensor[rows:] = mean
            fresh = [
                tensor[ids].float().mean(0) if ids and init == "pieces" else mean for ids in pieces
            ]
            if is_pruned:
                tensor[:first] = tensor[kept]
                tensor[first:] = mean
            for id_, embedding in enumerate(fresh, first):
                tensor[id_] = embedding
            if init in ("gaussian", "reinit"):
                noisy = tensor[0 if init == "reinit" else first : first + len(pieces)]
                noise = torch.randn(noisy.shape, generator=generator)
                noisy[:] = noise * (std if tensor.dim() > 1 else 0)
    if is_pruned:
        model.resize_token_embeddings(size, mean_resizing=False)


def _per_token_tensors(model: Any) -> list[Any]:
    """Return every tensor that has a vector or a bias for each token."""
    others = [getattr(model.get_output_embeddings(), "bias", None)]
    others += list(getattr(model, "final_logits_bias", ()))  # BART and Marian keep theirs here.
    others += [tensor for name, tensor in model.named_parameters() if PER_LAYER_EMBEDDINGS in name]
    return [*embedding_matrices(model), *(tensor for tensor in others if tensor is not None)]


def _marked_for_adapt(tokenizer: Tokenizer, kept: int) -> Tokenizer:
    """Return the tokenizer with settings that tell `adapt` which embeddings are new."""
    settings = dict(tokenizer.definition.config.settings)
    settings.pop(PRUNED_SIZE, None)
    if kept < tokenizer.vocab_size:
        settings[BASE_SIZE] = kept
    return Tokenizer(tokenizer.definition.with_config(settings=settings))
