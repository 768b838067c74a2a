"""Asking transformers what a folder is, since its class has defaults that no file states.

GPT-2's bos token and XLM-R's sep token are such defaults. transformers runs in a child process, on
the tokenizer's files alone, and never runs code that came with them.

Such a class has no tokenizer.json. Its vocabulary is put into each usual way of reading its file,
and the one that gives the class's own ids is taken. This runs in the child of `as_transformers`.

transformers converts such a model to a tokenizer.json, which can cut text differently. So the model
cuts the text, and the class gives the added tokens and the special tokens around a text.
"""

import json
import os
import random
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

import platformdirs
import xxhash
from sentencepiece import sentencepiece_model_pb2 as proto

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.base.janitor import temporary_folder
from tokenizer_core.base.processes import ChildFailedError, answer_parent, ask_child
from tokenizer_core.formats import sentencepiece, tokenizer_config, vocab_files
from tokenizer_core.formats.base import EDGE_CASES
from tokenizer_core.formats.detection import USUAL_FILES, reader_for
from tokenizer_core.formats.huggingface import TOKENIZER_FILE
from tokenizer_core.formats.sentencepiece import Piece
from tokenizer_core.formats.tokenizer_config import (
    ADDED_FILE,
    CONFIG_FILE,
    MODEL_CONFIG_FILE,
    ROLES_FILE,
)
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.backends import template_of
from tokenizer_core.tokenizer.components import Component
from tokenizer_core.tokenizer.definition import AddedToken, Definition, ReferenceOutputs, observe
from tokenizer_core.tokenizer.models import Vocab, WholeWords, WordPiece
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_OF_THE_CLASS = (
    "model_input_names",
    "padding_side",
    "truncation_side",
    "clean_up_tokenization_spaces",
)
_REASONS = {
    "unknown": say(
        "transformers has no such class, and code that comes with a folder is never run"
    ),
    "unlike": say("it cuts text by rules of its own, which no standard tokenizer matches"),
    "empty": say("that class does not read this file"),
}
_MAX_SECONDS = 120
_REVISION = 7
"""Raise it when the child's answer changes, so that those in the cache are not used."""

_NO_CHARACTER = "\uffff"
_ORDINARY = ("The River, at 7:15 (it's cold)!", "Café crème", "河边的渡船。パンとガラス", "a  b")

_STEPS_OF_A_MODEL = (
    *("Precompiled", "NFC", "Prepend", "Strip"),
    *("Metaspace", "WhitespaceSplit", "Split"),
)
"""The steps with which transformers imitates what a model does by itself."""


@dataclass(frozen=True)
class Loaded:
    """A folder as transformers loads it."""

    reference_outputs: ReferenceOutputs
    settings: dict[str, Any]
    """Values for tokenizer_config.json, with the class's defaults among them."""
    tokenizer_json: str | None
    """None if the folder's own says it all."""
    differs_on: str | None = None
    """An awkward text on which a class that runs in Python is known to give other ids."""


class ClassError(Exception):
    """The folder names a class that cannot be honoured."""

    def __init__(self, name: str, reason: Message | str) -> None:
        super().__init__(name)
        self.name = name
        self.reason = reason


def loaded_from(path: Path, remember: bool, usual_class: str | None = None) -> Loaded | None:
    """None if the folder names no class, and there is no `usual_class` to take in its place.

    With `remember`, the answer is kept in the user's cache, since it takes seconds.
    """
    config = _harmless(tokenizer_config.values_beside(path))
    if usual_class:
        config["tokenizer_class"] = usual_class
    model_type = None if config.get("tokenizer_class") else _model_type_beside(path)
    if not (config.get("tokenizer_class") or model_type):
        return None
    # transformers reads the roles' own file too, so that a fault in our reading of it would show.
    roles = _harmless(tokenizer_config.values_in(path.with_name(ROLES_FILE)))
    # Its lists are joined with the config's already, and transformers 5 would take just one.
    roles = {name: token for name, token in roles.items() if token and not isinstance(token, list)}
    configs = {CONFIG_FILE: {name: _typed(v) for name, v in config.items()}, ROLES_FILE: roles}
    beside = map(path.with_name, (*USUAL_FILES.get(path.name, ()), ADDED_FILE))
    files = [path, *filter(Path.is_file, beside)]
    contents = {file.name: xxhash.xxh3_128_hexdigest(file.read_bytes()) for file in files}
    name = storage.fingerprint(contents, configs, model_type, version("transformers"), _REVISION)
    cached = platformdirs.user_cache_path("tokenizer-lab") / "folders" / f"{name}.json"
    with suppress(OSError, InputError):
        return storage.load(cached, Loaded)
    loaded = _ask(files, configs, model_type)
    if loaded and remember:
        with suppress(OSError):
            storage.save(cached, loaded)
    return loaded


def _harmless(config: dict[str, Any]) -> dict[str, Any]:
    """Without the values that could name a file or code on this machine."""

    def is_harmless(name: str, value: Any) -> bool:
        is_about_tokens = re.fullmatch(r"\w+_tokens?|added_tokens_decoder|chat_template", name)
        is_word = isinstance(value, str) and re.fullmatch(r"[\w-]+", value)
        is_plain = value is None or isinstance(value, bool | int | float)
        return bool(is_about_tokens or is_word or is_plain or name == "model_input_names")

    return {name: value for name, value in config.items() if is_harmless(name, value)}


def _typed(value: Any) -> Any:
    """A token with options, as a config must write it. special_tokens_map.json names no type."""
    if isinstance(value, list):
        return [*map(_typed, value)]
    is_token = isinstance(value, dict) and "content" in value
    return value | {"__type": "AddedToken"} if is_token else value


def _model_type_beside(path: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError, TypeError):  # Any program can have a config.json.
        return str(json.loads(path.with_name(MODEL_CONFIG_FILE).read_bytes())["model_type"])
    return None


def _ask(files: list[Path], configs: dict[str, Any], model_type: str | None) -> Loaded | None:
    config = configs[CONFIG_FILE]
    with temporary_folder() as scratch:
        for file in files:
            shutil.copyfile(file, Path(scratch, file.name))
        for name, values in configs.items():
            Path(scratch, name).write_text(json.dumps(values))
        if model_type:
            Path(scratch, MODEL_CONFIG_FILE).write_text(json.dumps({"model_type": model_type}))
        named = str(config.get("tokenizer_class") or model_type)[:80]
        request = [str(scratch), files[0].name, config.get("tokenizer_class"), model_type]
        try:
            answer = ask_child(__name__, request, _MAX_SECONDS, HF_HUB_OFFLINE="1")
        except ChildFailedError as error:
            raise ClassError(named, error.reason.replace(str(scratch), ".")) from error
    if isinstance(answer, str):
        raise ClassError(named, _REASONS[answer])
    return answer and storage.from_plain(Loaded, answer)


def _load_here(request: Any) -> Any:
    """A plain Loaded, a key of _REASONS, or None for a type of model that is not known."""
    from transformers import CONFIG_MAPPING, AutoTokenizer
    from transformers.models.auto.tokenization_auto import tokenizer_class_from_name

    folder, file, class_name, model_type = request
    os.chdir(folder)
    if model_type and model_type not in CONFIG_MAPPING:
        return None
    if class_name and tokenizer_class_from_name(class_name) is None:
        return "unknown"  # transformers 5 would take another class in its place.
    try:
        loaded = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:
        sys.exit(" ".join(str(error).split()).rstrip(".") or type(error).__name__)
    # transformers 5 passes over this list if the config also has further tokens with names.
    listed = tokenizer_config.read_beside(Path(file)).settings.get("additional_special_tokens", [])
    passed_over = [token for token in listed if token and token not in loaded.all_special_tokens]
    loaded.add_tokens(passed_over, special_tokens=True)
    differs_on = None
    if hasattr(loaded, "backend_tokenizer"):
        content = _tokenizer_json(loaded)
    elif Path(file).name == TOKENIZER_FILE:
        content = None
    elif found := counterpart_of(loaded, Path(file)):
        content, differs_on = found
    else:
        return "unlike"
    if content and len(loaded) <= len(loaded.added_tokens_decoder):
        return "empty"  # transformers 5 makes a class without its file, and says nothing.
    settings = {name: getattr(loaded, name) for name in _OF_THE_CLASS}
    # transformers 5 lists a SentencePiece model's user-defined symbols among the special tokens.
    symbols = {token.content for token in loaded.added_tokens_decoder.values() if not token.special}
    reference_outputs = observe(loaded)
    for token in symbols - {*listed, *reference_outputs.roles.values()}:
        reference_outputs.specials.pop(token, None)
    specials = [*reference_outputs.specials, *passed_over]
    if reference_outputs.max_length:
        settings["model_max_length"] = reference_outputs.max_length
    further = [token for token in specials if token not in reference_outputs.roles.values()]
    settings["additional_special_tokens"] = further
    return storage.to_plain(Loaded(reference_outputs, settings, content, differs_on))


def _tokenizer_json(loaded: Any) -> str | None:
    """A folder's own steps stand: transformers 5 rebuilds them, and so can change the ids."""
    text = str(loaded.backend_tokenizer.to_str())
    if not Path(TOKENIZER_FILE).exists():
        return text
    built = json.loads(text)
    own = json.loads(Path(TOKENIZER_FILE).read_text("utf-8-sig"))
    changes = {}
    known = {token["content"]: token for token in own.get("added_tokens", [])}
    added = known | {
        token["content"]: known.get(token["content"], token) | {"special": token["special"]}
        for token in built["added_tokens"]
    }
    if added != known:
        changes["added_tokens"] = sorted(added.values(), key=lambda token: token["id"])
    processors = (own.get("post_processor"), built["post_processor"])
    if template_of(processors[0], 1) != template_of(processors[1], 1):
        changes["post_processor"] = built["post_processor"]
    return json.dumps(own | changes, ensure_ascii=False) if changes else None


def counterpart_of(loaded: Any, path: Path) -> tuple[str, str | None] | None:
    """Its tokenizer.json, and an awkward text on which that still differs, if there is one."""
    # M2M100 puts a language's token before a text, and leaves it out of its vocabulary.
    around = {loaded.convert_ids_to_tokens(id_): id_ for id_ in loaded.encode("")}
    vocab = around | loaded.get_vocab()
    added = tuple(_added(id_, token) for id_, token in sorted(loaded.added_tokens_decoder.items()))
    ordinary = _ordinary_texts(loaded, vocab)
    texts = [*ordinary, *(text for text in EDGE_CASES if "<" not in text)]
    if reader_for(path) is sentencepiece.read:
        # Marian's vocabulary also has the other language, which is no ordinary text for its model.
        model = Tokenizer(sentencepiece.read(path))
        ordinary = [text for text in ordinary if not model.tokenize([text]).status.any()]
    expected = [loaded.encode(text, add_special_tokens=False) for text in texts]
    matching = []
    for candidate in _candidates(path, vocab, [t.content for t in added], str(loaded.unk_token)):
        definition = replace(candidate, added_tokens=added, post_processor=_template(loaded, vocab))
        as_run = definition.with_source_files(**vars(candidate.source_files))
        found = Tokenizer(as_run).encode_batch(texts, allow_special=True)
        # The same pieces in another order score alike in a Unigram, and either may be taken.
        order = sorted if definition.model.is_unigram else list
        pairs = zip(texts, found, expected, strict=True)
        differing = [text for text, ours, theirs in pairs if order(ours.ids) != order(theirs)]
        if not set(differing).intersection(ordinary):
            matching.append((differing, definition))
    if not matching:
        return None
    differing, best = min(matching, key=lambda pair: len(pair[0]))
    return best.to_json(), next(iter(differing), None)


def _added(id_: int, token: Any) -> AddedToken:
    options = ("content", "single_word", "lstrip", "rstrip", "special")
    return AddedToken(id=id_, normalized=False, **{name: getattr(token, name) for name in options})


def _ordinary_texts(loaded: Any, vocab: Vocab) -> list[str]:
    """Its own tokens in a seeded order: as they are, in capitals, and with no spaces."""
    tokens = sorted(vocab.keys() - loaded.added_tokens_encoder.keys())
    chosen = random.Random(0).choices(tokens, k=600)
    texts = [loaded.convert_tokens_to_string(chosen[at : at + 6]) for at in range(0, 600, 6)]
    changed = [text.upper() for text in texts[:20]] + [t.replace(" ", "") for t in texts[20:40]]
    return [*_ORDINARY, *texts, *changed]


def _template(loaded: Any, vocab: Vocab) -> Component:
    def places(*texts: list[int]) -> list[components.Place]:
        ids = loaded.build_inputs_with_special_tokens(*texts)
        types = loaded.create_token_type_ids_from_sequences(*texts)
        entries = [-1 - id_ if id_ < 0 else loaded.convert_ids_to_tokens(id_) for id_ in ids]
        return list(zip(entries, types if len(types) == len(ids) else [0] * len(ids), strict=True))

    return components.template(places([-1]), places([-1], [-2]), vocab)


def _candidates(path: Path, vocab: Vocab, added: list[str], unknown: str) -> Iterator[Definition]:
    read = reader_for(path)
    if read is sentencepiece.read:
        yield _with_other_ids(read(path, None), vocab, unknown)
    elif read is vocab_files.read_vocab_txt:
        yield from _like_bert(vocab, unknown)
    elif merges := vocab_files.merges_in(path):
        by_spaces = vocab_files.codes_definition(merges, vocab, added, {"unk": unknown})
        yield by_spaces
        # PhoBERT and its kin keep a line's end in the word before it.
        yield replace(by_spaces, pre_tokenizer=components.split_by(r"\S+\n?", drop_rest=True))


def _with_other_ids(own: Definition, vocab: Vocab, unknown: str) -> Definition:
    """A SentencePiece model whose pieces are looked up in another vocabulary."""
    if own.vocab.items() <= vocab.items():
        same_ids = replace(own, model=replace(own.model, vocab=vocab, unknown=unknown))
        return same_ids.with_source_files(**vars(own.source_files))
    hidden = [piece for piece in own.model.scores or () if piece not in vocab]
    model = replace(own.model, vocab=vocab, unknown=unknown, hidden=hidden)
    if all(token in own.vocab for token in vocab if len(token) == 1):
        return replace(own, model=model)
    # A run of characters that the model lacks is one unknown piece, even if each has an id.
    known = "".join(f"\\x{{{ord(piece):x}}}" for piece in own.vocab if len(piece) == 1)
    fusing = components.replacing({"Regex": f"[^{known}]{{2,}}"}, _NO_CHARACTER)
    normalizer = {
        "type": "Sequence",
        "normalizers": [*components.flattened(own.normalizer), fusing],
    }
    return replace(own, model=model, normalizer=normalizer)


def _like_bert(vocab: Vocab, unknown: str) -> Iterator[Definition]:
    words = {"type": "BertPreTokenizer"}
    ways = [
        (WordPiece(vocab=vocab, unknown=unknown), words, []),
        (
            WholeWords(vocab=vocab, unknown=unknown),
            components.pre_tokenizers(words, components.split_by(".")),
            [{"type": "NFKC"}],
        ),
    ]
    for (model, splitter, more), lowercase, apart in product(ways, (False, True), (False, True)):
        first = vocab_files.bert_normalizer(lowercase, apart)
        yield Definition(
            model=model,
            normalizer={"type": "Sequence", "normalizers": [components.NFC, first, *more]},
            pre_tokenizer=splitter,
            decoder={"type": "WordPiece", "prefix": "##", "cleanup": False},
        )


def combined(data: bytes, built: Definition, config: Mapping[str, Any]) -> Definition:
    """`data` is the model, and `built` is what transformers made of it and of `config`."""
    source = proto.ModelProto.FromString(data)
    if config.get("add_prefix_space") is False and source.normalizer_spec.add_dummy_prefix:
        # transformers writes true into any config that it saves, so only false is an order.
        source.normalizer_spec.add_dummy_prefix = False
        data = source.SerializeToString()
    own = sentencepiece.parse(data, built.specials)
    keeps_ids = built.tokens[: len(own.tokens)] == own.tokens
    every = [*components.flattened(built.normalizer), *components.flattened(built.pre_tokenizer)]
    keeps_text = all(map(_imitates_model, every))
    if not (keeps_ids and keeps_text):
        return _as_converted(own, built, keeps_ids, keeps_text)

    in_model = {piece.piece for piece in source.pieces if piece.type == Piece.USER_DEFINED}
    added = {token.content: token for token in own.added_tokens}
    for token in built.added_tokens:
        if token.special or token.content not in in_model:
            added[token.content] = replace(token, normalized=False)
    definition = replace(
        own,
        model=replace(own.model, vocab=built.vocab),
        added_tokens=tuple(sorted(added.values(), key=lambda token: token.id)),
        post_processor=built.post_processor,
        config=built.config,
    )
    # A model that strips spaces would join the words on either side of an added token.
    is_once = config.get("legacy") is False and not source.normalizer_spec.remove_extra_whitespaces
    if is_once and own.has_dummy_prefix:
        normalizer = sentencepiece.normalizer_of_model(source, (), with_dummy=False)
        definition = replace(
            definition, normalizer=normalizer, pre_tokenizer=components.PREFIX_ONCE
        )
    return definition.with_source_files(**vars(own.source_files))


def _imitates_model(step: Component) -> bool:
    if step["type"] == "Replace":
        return not step["content"].strip(" ▁")
    return step["type"] in _STEPS_OF_A_MODEL


def _as_converted(
    own: Definition, built: Definition, keeps_ids: bool, keeps_text: bool
) -> Definition:
    """For a class that renumbers the pieces, as XLM-R's, or changes the text, as ALBERT's."""
    changes: dict[str, Any] = {}
    if own.model.is_bpe and built.model.is_bpe and own.vocab.keys() <= built.vocab.keys():
        # transformers 5 ranks merges by their ids, and not by their scores.
        changes["model"] = replace(built.model, merges=own.model.merges, scores=own.model.scores)
    if keeps_text and built.has_dummy_prefix != own.has_dummy_prefix:
        changes |= {"normalizer": own.normalizer, "pre_tokenizer": None, "decoder": own.decoder}
    converted = replace(built, **changes) if changes else built
    data = own.source_files.sentencepiece
    notes = [
        say(
            "Its class changes the model's ids or text, so it is run as a tokenizer.json. That "
            "cannot cut pieces with equal scores as the model does, in text such as {text}.",
            text=repr(text),
        )
        for text in sentencepiece.tied_texts(data or b"")[:1]
    ]
    return converted.with_source_files(
        tokenizer_json=converted.to_json(),
        sentencepiece=data if keeps_ids else None,
        notes=tuple(notes),
    )


if __name__ == "__main__":
    answer_parent(_load_here)
