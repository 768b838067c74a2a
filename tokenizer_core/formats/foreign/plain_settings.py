"""What a folder's config says, for a file that no class of transformers reads."""

from dataclasses import replace
from pathlib import Path

from tokenizer_core.base.errors import Message, say
from tokenizer_core.formats.files import tokenizer_config
from tokenizer_core.tokenizer import steps
from tokenizer_core.tokenizer.definition import AddedToken, Definition

OF_A_CLASS = {"add_prefix_space", "strip_accents", "tokenize_chinese_chars"}
"""The settings that change how text is cut, which only a class knows how to apply."""
_MAX_GAP = 1_000_000


def _fits(definition: Definition, token: AddedToken) -> bool:
    """Whether the vocabulary has it under that id, or has neither the token nor the id."""
    is_free = not "".join(definition.tokens[token.id : token.id + 1])
    is_near = 0 <= token.id < len(definition.tokens) + _MAX_GAP
    return (
        definition.vocab.get(token.content, token.id if is_free and is_near else None) == token.id
    )


def with_added_tokens(definition: Definition, path: Path) -> Definition:
    known = {token.content for token in definition.added_tokens}
    listed = tokenizer_config.added_beside(path)
    new = [token for token in listed if token.content not in known and _fits(definition, token)]
    return _with_tokens(definition, new)


def with_named_tokens(
    definition: Definition, path: Path, may_grow: bool
) -> tuple[Definition, list[Message]]:
    """The tokens that the config names become special. New ones get the next ids, as in
    transformers. Without `may_grow` they are left out, and there is a note on them.
    """
    known = {token.content for token in definition.added_tokens}
    named = tokenizer_config.read_beside(path).special_tokens
    lacking = [token for token in named if token not in definition.vocab]
    ids = {token: definition.vocab[token] for token in named if token in definition.vocab}
    if may_grow:
        ids |= {token: id_ for id_, token in enumerate(lacking, len(definition.tokens))}
    new = [
        AddedToken(id=id_, content=token, normalized=False, special=True)
        for token, id_ in ids.items()
        if token not in known
    ]
    note = say(
        "The config beside it names special tokens that have no id, so they were left out: "
        "{tokens}.",
        tokens=", ".join(map(repr, lacking))[:200],
    )
    return _with_tokens(definition, new), [note] if lacking and not may_grow else []


def _with_tokens(definition: Definition, new: list[AddedToken]) -> Definition:
    if not new:
        return definition
    # They go into the model, since the library would number those outside it without gaps.
    vocab = {**definition.vocab, **{token.content: token.id for token in new}}
    if definition.has_dummy_prefix or definition.runs_in_sentencepiece:
        # A normalised token would need a space before it.
        new = [replace(token, normalized=False) for token in new]
    added = sorted([*definition.added_tokens, *new], key=lambda token: token.id)
    grown = replace(
        definition, model=replace(definition.model, vocab=vocab), added_tokens=tuple(added)
    )
    as_json = None if definition.runs_in_sentencepiece else grown.to_json()
    is_from_file = definition.original.tokenizer_json or definition.original.sentencepiece
    kept = vars(definition.original) | {"tokenizer_json": as_json}
    return grown.with_original(**kept) if is_from_file else grown


def with_frame(definition: Definition, path: Path) -> Definition:
    """A tokenizer.json has a frame of its own, and keeps it."""
    values = tokenizer_config.values_beside(path)
    if path.suffix == ".json" or not values.keys() & {"add_bos_token", "add_eos_token"}:
        return definition
    roles = definition.config.roles
    starts = values.get("add_bos_token", definition.post_processor is not None) and "bos" in roles
    ends = values.get("add_eos_token") and "eos" in roles
    return definition.with_frame([roles["bos"]] if starts else [], [roles["eos"]] if ends else [])


def not_applied(definition: Definition, path: Path) -> list[Message]:
    """A note on the settings that ask for something else than the file does by itself."""
    values = tokenizer_config.values_beside(path)
    every = [*steps.flattened(definition.normalizer), *steps.flattened(definition.pre_tokenizer)]
    bert = next((step for step in every if step["type"] == "BertNormalizer"), {})
    lowercases = bert.get("lowercase", any(step["type"] == "Lowercase" for step in every))
    has_prefix = definition.has_dummy_prefix or any(step.get("add_prefix_space") for step in every)
    as_read = {
        "add_prefix_space": has_prefix,
        "do_lower_case": lowercases,
        "strip_accents": lowercases if bert.get("strip_accents") is None else bert["strip_accents"],
        "tokenize_chinese_chars": bert.get("handle_chinese_chars", False),
    }
    names = [name for name, value in as_read.items() if values.get(name) not in (None, value)]
    if not all(_fits(definition, token) for token in tokenizer_config.added_beside(path)):
        names.append("added_tokens_decoder")
    note = say("These settings beside it were not applied: {names}.", names=", ".join(names))
    return [note] if names else []
