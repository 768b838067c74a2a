"""Files of ranks: .tiktoken files, Mistral's tekken.json, and the tiktoken export format.

A .tiktoken file holds neither its pattern nor its special tokens. They come from a pattern.json or
the user or, for a published file, from the table here.
"""

import base64
import hashlib
import json
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.formats import patterns
from tokenizer_core.formats.base import Files, Format, Reloaded, run_snippet
from tokenizer_core.formats.patterns import PATTERN_FILE
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.components import from_byte_level, to_byte_level
from tokenizer_core.tokenizer.definition import Definition, guess_roles
from tokenizer_core.tokenizer.models import BPE, Vocab, merges_of, numbered

RANKS_FILE = "tokenizer.tiktoken"
_EMPTY_TOKEN = b"="
"""Whisper's file writes its token of no bytes like this."""


def read(path: Path, pattern: str | None) -> Definition:
    lines = [*filter(None, map(bytes.strip, path.read_bytes().removeprefix(BOM_UTF8).splitlines()))]
    settings = patterns.read_beside(path)
    published = None if settings else _published_as(lines)
    if not (pattern := pattern or (published.pattern if published else settings.get("pattern"))):
        raise InputError(
            "This file of ranks does not hold the pattern that splits text. Give it "
            "({arg[pattern]}) as a regular expression, or as one of: {names}.",
            names=", ".join(patterns.NAMED),
        )
    ranks = {_token(written): int(rank) for written, rank in map(bytes.split, lines)}
    specials = published.specials if published else settings.get("special_tokens", {})
    definition = _definition_of(ranks, specials, pattern)
    if not published:
        return definition
    if published.composes:
        definition = replace(definition, normalizer=components.NFC)
    note = say("It is the file of {name}, and has its special tokens.", name=published.name)
    return definition.with_template([*filter(None, [published.start])], []).with_notes(note)


def _token(written: bytes) -> str:
    return (
        "" if written == _EMPTY_TOKEN else to_byte_level(base64.b64decode(written, validate=True))
    )


def _definition_of(ranks: Vocab, specials: Vocab, pattern: str) -> Definition:
    """Build a BPE that merges in the order of its ids, as tiktoken does."""
    pattern = patterns.pattern_named(pattern)
    patterns.check_keeps_text(pattern)
    merges = merges_of(sorted(ranks, key=ranks.__getitem__))
    model = BPE(vocab={**ranks, **specials}, merges=merges, ignore_merges=True)
    roles = guess_roles(specials)
    return patterns.byte_level_definition(model, pattern, specials, roles, drop_rest=True)


# Published .tiktoken files


@dataclass(frozen=True)
class _Published:
    """What a published file's own code adds to its ranks."""

    name: str
    pattern: str
    """A key of `patterns.NAMED`."""
    specials: Mapping[str, int]
    start: str | None = None
    """The token that goes before a text."""
    composes: bool = False
    """Whether text is normalized to NFC."""


def _numbered_from(first: int, names: Sequence[str]) -> dict[str, int]:
    return {f"<|{name}|>": id_ for id_, name in enumerate(names, first)}


def _reserved(prefix: str, first: int, end: int) -> list[str]:
    return [f"{prefix}reserved_special_token_{number}" for number in range(first, end)]


_QWEN = ["endoftext", "im_start", "im_end", *(f"extra_{number}" for number in range(205))]
_LLAMA3 = [
    *("begin_of_text", "end_of_text", *_reserved("", 0, 2), "finetune_right_pad_id", "step_id"),
    *("start_header_id", "end_header_id", "eom_id", "eot_id", "python_tag", "image"),
    *_reserved("", 2, 246),
]
_LLAMA4 = [
    *("begin_of_text", "end_of_text", "fim_prefix", "fim_middle", "fim_suffix"),
    *("header_start", "header_end", "eom", "eot", "step", *_reserved("text_post_train_", 0, 6)),
    *("python_start", "python_end", "finetune_right_pad", *_reserved("text_post_train_", 8, 69)),
    *(
        "image_start",
        "image_end",
        *_reserved("vision_", 0, 2),
        "tile_x_separator",
        "tile_y_separator",
    ),
    *(*_reserved("vision_", 2, 6), "image", *_reserved("vision_", 6, 7), "patch"),
    *(*_reserved("vision_", 7, 1048), *_reserved("reasoning_", 0, 8)),
    *("reasoning_thinking_start", "reasoning_thinking_end", *_reserved("", 0, 904)),
]
_CL100K = _numbered_from(100_257, ["endoftext", "fim_prefix", "fim_middle", "fim_suffix"])
_BY_HASH = {
    "306cd27f03c1a714": _Published("r50k_base", "gpt2", _numbered_from(50_256, ["endoftext"])),
    "94b5ca7dff4d0076": _Published("p50k_base", "gpt2", _numbered_from(50_256, ["endoftext"])),
    "223921b76ee99bde": _Published(
        "cl100k_base", "cl100k_base", _CL100K | _numbered_from(100_276, ["endofprompt"])
    ),
    "446a9538cb6c348e": _Published(
        "o200k_base",
        "o200k_base",
        _numbered_from(199_999, ["endoftext"]) | _numbered_from(200_018, ["endofprompt"]),
    ),
    "b2b1b8dfb5cc5f02": _Published("Qwen", "qwen2", _numbered_from(151_643, _QWEN), composes=True),
    "82e9d31979e92ab9": _Published(
        "Llama 3", "llama3", _numbered_from(128_000, _LLAMA3), "<|begin_of_text|>"
    ),
    "d0bdbaf59b0762c8": _Published(
        "Llama 4", "llama4", _numbered_from(200_000, _LLAMA4), "<|begin_of_text|>"
    ),
}
"""The published files, keyed by the start of their SHA-256."""


def _published_as(lines: Sequence[bytes]) -> _Published | None:
    """Recognize a published file, whatever line ends a checkout on Windows gave it."""
    content = b"\n".join(lines)
    hashes = (hashlib.sha256(content + end).hexdigest()[:16] for end in (b"\n", b""))
    return next(filter(None, map(_BY_HASH.get, hashes)), None)


# tekken.json

_TEKKEN_SPECIALS = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]"),
    *("[TOOL_RESULTS]", "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]"),
    *("[IMG_END]", "[PREFIX]", "[MIDDLE]", "[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]"),
    "[TOOL_CONTENT]",
)
"""The special tokens of early Tekken files, which do not list them."""
_MAX_TEKKEN_SPECIALS = 100_000


def read_tekken(path: Path, pattern: str | None = None) -> Definition:
    content = json.loads(path.read_text("utf-8-sig"))
    config = content["config"]
    first = config["default_num_special_tokens"]
    if not 0 <= first <= _MAX_TEKKEN_SPECIALS:
        raise ValueError(f"it has {first} special tokens")
    listed = {each["rank"]: each["token_str"] for each in content.get("special_tokens") or ()}
    names = listed or dict(enumerate(_TEKKEN_SPECIALS))
    specials = numbered(names.get(id_, f"<SPECIAL_{id_}>") for id_ in range(first))
    used = content["vocab"][: config["default_vocab_size"] - first]
    ranks = {to_byte_level(base64.b64decode(t["token_bytes"])): first + t["rank"] for t in used}
    definition = _definition_of(ranks, specials, config["pattern"])
    return definition.with_template([*filter(None, [definition.config.roles.get("bos")])], [])


# The export format

_SNIPPET = f"""# pip install tiktoken
import base64, json, pathlib, tiktoken

# Not load_tiktoken_bpe, which can return a cached copy of an earlier file at the same path.
lines = pathlib.Path(path, "{RANKS_FILE}").read_text().splitlines()
ranks = {{base64.b64decode(token): int(rank) for token, rank in map(str.split, lines)}}
settings = json.loads(pathlib.Path(path, "{PATTERN_FILE}").read_bytes())
tokenizer = tiktoken.Encoding(
    "mine", pat_str=settings["pattern"], mergeable_ranks=ranks,
    special_tokens=settings["special_tokens"],
)
ids = tokenizer.encode_ordinary(text)
"""


def _refusal(definition: Definition) -> Message | None:
    if reason := patterns.refusal(definition):
        return reason
    model = definition.model
    made = (model.vocab[model.joined(merge)] for merge in model.merges)
    if any(later < earlier for earlier, later in pairwise(made)):
        return say("tiktoken merges in the order of the ids, and its merges have another order")
    return None


def _files(definition: Definition) -> Files:
    specials = definition.specials
    lines = (
        b"%s %d\n" % (base64.b64encode(from_byte_level(token)) or _EMPTY_TOKEN, id_)
        for token, id_ in sorted(definition.model.vocab.items(), key=lambda entry: entry[1])
        if token not in specials
    )
    return {RANKS_FILE: b"".join(lines), PATTERN_FILE: patterns.write(definition)}


def _reload(folder: Path, plain: list[str], with_specials: list[str]) -> Reloaded:
    import tiktoken

    loaded = run_snippet(_SNIPPET, folder)
    ids = list(map(loaded.encode_ordinary, plain))
    return Reloaded(f"tiktoken {tiktoken.__version__}", ids, list(map(loaded.decode, ids)))


FORMAT = Format(
    name="tiktoken",
    destination="tiktoken",
    summary=say("A .tiktoken file, with its pattern and special tokens."),
    refusal=_refusal,
    files=_files,
    snippet=lambda _: _SNIPPET,
    reload=_reload,
)
