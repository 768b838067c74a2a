"""The check of an audit that asks whether a tokenizer fits the model in whose folder it is."""

import json
import random
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tokenizer_core.base.errors import say
from tokenizer_core.base.processes import ChildFailedError, answer_parent, ask_child
from tokenizer_core.evaluation.checks import Example, Fault, Finding, Verdict, finding_of
from tokenizer_core.formats.base import EDGE_CASES
from tokenizer_core.formats.huggingface import TOKENIZER_FILE
from tokenizer_core.formats.tokenizer_config import MODEL_CONFIG_FILE
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_MAX_SECONDS = 120
_EMBEDDINGS = ("embed_tokens.weight", "wte.weight", "word_embeddings.weight", "shared.weight")
_PLAIN_TEXTS = (
    "The ferry left at 7:15, and it's never late.",
    "今天早上河边有很大的雾，渡船晚了半个小时。",
    "我用Python训练了3个模型，效果not bad。",
    "def f(x):\n    return x ** 2",
)
_RARELY = 0.1
"""If only this share of the texts from the vocabulary differs, ordinary text is taken to agree."""


def model_fit(tokenizer: Tokenizer) -> Finding:
    config = _values_in(tokenizer.folder / MODEL_CONFIG_FILE) if tokenizer.folder else {}
    if tokenizer.folder is None or not config.keys() & {"model_type", "vocab_size"}:
        skipped = say("This needs a model's folder, with its config.json.")
        return Finding("model", Verdict.SKIPPED, [skipped])
    if isinstance(text_config := config.get("text_config"), dict):
        config |= {key: value for key, value in text_config.items() if value is not None}
    generation = _values_in(tokenizer.folder / "generation_config.json")
    faults = [
        *_other_ids(tokenizer, tokenizer.folder),
        *_too_few_rows(tokenizer, tokenizer.folder, config),
        *_other_special_ids(tokenizer, config, generation),
    ]
    fine = say("Its ids fit the model's embeddings, its config and AutoTokenizer.")
    if not (tokenizer.folder / TOKENIZER_FILE).is_file():
        fine = say(
            "Its ids fit the model's config. With no tokenizer.json, AutoTokenizer was not run."
        )
    return finding_of("model", faults, fine, tokenizer)


def _values_in(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError, RecursionError):
        return {**json.loads(path.read_text("utf-8-sig"))}
    return {}


def _too_few_rows(tokenizer: Tokenizer, folder: Path, config: dict[str, Any]) -> Iterator[Fault]:
    sizes = [size for size in (config.get("vocab_size"), *_rows_in(folder)) if type(size) is int]
    if sizes and min(sizes) < tokenizer.vocab_size:
        message = say(
            "It has {tokens:,} ids, and the model has embeddings for {rows:,}.",
            tokens=tokenizer.vocab_size,
            rows=min(sizes),
        )
        fix = say("Give the model the missing embeddings with {call[resize]}.")
        for token in tokenizer.definition.tokens[max(0, min(sizes)) :]:
            yield Fault(Verdict.FAIL, message, fix, token)


def _rows_in(folder: Path) -> Iterator[int]:
    """The rows of the embedding matrix. Only the headers of the weights are read."""
    from safetensors import SafetensorError, safe_open

    for path in sorted(folder.glob("*.safetensors")):
        with suppress(SafetensorError, OSError), safe_open(path, "numpy") as weights:
            names = [name for name in weights.keys() if name.endswith(_EMBEDDINGS)]  # noqa: SIM118
            if names:
                yield max(weights.get_slice(name).get_shape()[0] for name in names)


def _other_special_ids(
    tokenizer: Tokenizer, config: dict[str, Any], generation: dict[str, Any]
) -> Iterator[Fault]:
    """A config may list several end tokens. Another special token does no harm as padding."""
    specials = set(tokenizer.definition.specials.values())
    for role in ("bos", "eos", "pad"):
        token = tokenizer.special_tokens.get(role)
        given = (each.get(f"{role}_token_id") for each in (generation, config))
        lists = [each if isinstance(each, list) else [each] for each in given]
        named = [[id_ for id_ in each if type(id_) is int and id_ >= 0] for each in lists]
        own = tokenizer.token_to_id(token) if token else None
        if not any(named) or own is None:
            continue
        ordinary = [id_ for ids in named for id_ in ids if id_ not in (*specials, own)]
        deciding = named[0] or named[1]
        if own in deciding and not ordinary:
            continue
        message = say(
            "The model's {role}_token_id is {ids}, and the tokenizer's {token} is {id}.",
            role=role,
            ids=", ".join(map(str, dict.fromkeys(ordinary or deciding))),
            token=token or "",
            id=own,
        )
        fix = say("Put the tokenizer's ids into config.json and generation_config.json.")
        yield Fault(
            Verdict.WARN if role == "pad" and not ordinary else Verdict.FAIL, message, fix, token
        )


def _other_ids(tokenizer: Tokenizer, folder: Path) -> Iterator[Fault]:
    if not (folder / TOKENIZER_FILE).is_file():
        return
    ids = random.Random(0).choices(range(tokenizer.vocab_size), k=1200)
    drawn = tokenizer.decode_batch([ids[at : at + 6] for at in range(0, 1200, 6)], True)
    texts = [*_PLAIN_TEXTS, *EDGE_CASES, *map(str.strip, drawn)]
    try:
        request = [str(folder.absolute()), texts]
        library, differing = ask_child(__name__, request, _MAX_SECONDS, HF_HUB_OFFLINE="1")
    except ChildFailedError as error:
        message = say("AutoTokenizer does not load it here: {reason}", reason=error.reason)
        yield Fault(Verdict.WARN, message, say("Check its tokenizer_config.json."))
        return
    is_common = len(differing) > len(EDGE_CASES) + _RARELY * len(drawn)
    fails = is_common or any(at < len(_PLAIN_TEXTS) for at, _, _ in differing)
    message = (
        say("In {library}, AutoTokenizer gives other ids than tokenizer.json.", library=library)
        if fails
        else say(
            "In {library}, AutoTokenizer differs from tokenizer.json on unusual text.",
            library=library,
        )
    )
    fix = say("Write the tokenizer into the model's folder with {call[export]}, which checks this.")
    for at, ours, theirs in differing:
        example = Example(f"{texts[at][:40]} ", str(ours[:12]), "", str(theirs[:12]))
        yield Fault(Verdict.FAIL if fails else Verdict.WARN, message, fix, example=example)


def _compare_in_child(request: Any) -> Any:
    """Return the library's name, and the index and both rows of ids of each text that differs."""
    import tokenizers
    import transformers

    folder, texts = request
    written = tokenizers.Tokenizer.from_str(Path(folder, TOKENIZER_FILE).read_text("utf-8-sig"))
    written.no_truncation()
    written.no_padding()
    loaded = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    ours = [each.ids for each in written.encode_batch(texts, add_special_tokens=False)]
    theirs = loaded(texts, add_special_tokens=False)["input_ids"]
    rows = enumerate(zip(ours, theirs, strict=True))
    differing = [(at, one, other) for at, (one, other) in rows if one != other]
    return f"transformers {transformers.__version__}", differing


if __name__ == "__main__":
    answer_parent(_compare_in_child)
