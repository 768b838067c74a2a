"""Reading a folder as `AutoTokenizer` does, since a class has defaults that no file states.

GPT-2's bos token and XLM-R's sep token are such defaults. transformers runs in a child process, on
copies of the tokenizer's files alone, and never runs code that came with them. It answers with a
tokenizer.json, settings and reference outputs. Two cases need more:

- A class that runs in Python has no tokenizer.json. The child tries the usual ways of reading its
  vocabulary, and takes the one that gives the class's own ids.
- transformers converts a SentencePiece model to a tokenizer.json, which can give other ids. So we
  run the model itself, and take only the added tokens and the template from the class.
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
from tokenizer_core.formats.detection import USUAL_FILES, Reader, reader_for
from tokenizer_core.formats.huggingface import (
    TOKENIZER_FILE,
    parse_tokenizer_json,
    reference_outputs_of,
)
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
from tokenizer_core.tokenizer.definition import AddedToken, Definition, ReferenceOutputs
from tokenizer_core.tokenizer.models import Vocab, WholeWords, WordPiece
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_MAX_SECONDS = 120
_REVISION = 7
"""Raise this when the child's answer changes, so that cached answers are not used."""
_CLASS_ONLY_SETTINGS = {"add_prefix_space", "strip_accents", "tokenize_chinese_chars"}
"""The settings that change how text is tokenized, and that only a class can apply."""
_CLASS_DEFAULTS = (
    "model_input_names",
    "padding_side",
    "truncation_side",
    "clean_up_tokenization_spaces",
)
"""The settings for which a class has its own defaults."""
_REASONS = {
    "unknown": say(
        "transformers has no such class, and code that comes with a folder is never run"
    ),
    "unlike": say("it tokenizes by rules of its own, which no standard tokenizer matches"),
    "empty": say("that class does not read this file"),
}
"""Why a class cannot be used, keyed by the child's answer."""


@dataclass(frozen=True)
class ClassResult:
    """The child's answer: what transformers made of a folder."""

    reference_outputs: ReferenceOutputs
    settings: dict[str, Any]
    """Values for tokenizer_config.json, including the class's defaults."""
    tokenizer_json: str | None
    """The class's tokenizer.json, or None if the folder's own needs no change."""
    differs_on: str | None = None
    """An edge case on which a class that runs in Python gives other ids than that file."""


class ClassError(Exception):
    """The folder names a class that cannot be used."""

    def __init__(self, name: str, reason: Message | str) -> None:
        super().__init__(name)
        self.name = name
        self.reason = reason


def read_with_class(path: Path, read: Reader, remember: bool) -> Definition | None:
    """Return the definition that the folder's class makes of `path`, or None if it has no class.

    transformers takes seconds to answer, so with `remember` its answer is kept in the user's cache.
    A class that cannot be used raises `ClassError`.
    """
    result = _class_result(path, remember)
    if not result and (implied := _implied_class(path, read)):
        result = _class_result(path, remember, implied)
    if not result:
        return None
    if not result.tokenizer_json:
        definition = read(path, None)
    else:
        definition = parse_tokenizer_json(result.tokenizer_json)
        if read is sentencepiece.read and not definition.model.hidden:
            config = tokenizer_config.values_beside(path)
            definition = _with_sentencepiece_model(path.read_bytes(), definition, config)
    if result.differs_on is not None:
        note = say(
            "Its class runs in Python, and gives other ids for unusual text such as {text}.",
            text=repr(result.differs_on[:40]),
        )
        definition = definition.with_source_files(notes=(note, *definition.source_files.notes))
    return tokenizer_config.configured(definition, path, result.reference_outputs, result.settings)


def _implied_class(path: Path, read: Reader) -> str | None:
    """Choose a class for a folder that names none, but has settings that only a class applies."""
    if not tokenizer_config.values_beside(path).keys() & _CLASS_ONLY_SETTINGS:
        return None
    if read is vocab_files.read_vocab_txt:
        return "BertTokenizer"
    if read is vocab_files.read_merges:
        patterns = components.split_patterns(read(path, None).pre_tokenizer)
        return "GPT2Tokenizer" if patterns == (components.GPT2_PATTERN,) else None
    return None


# Asking transformers


def _class_result(
    path: Path, remember: bool, implied_class: str | None = None
) -> ClassResult | None:
    """Return the cached answer for these files, or else ask transformers.

    The result is None if the folder names neither a class nor a type of model that is known.
    """
    config = _safe_values(tokenizer_config.values_beside(path))
    if implied_class:
        config["tokenizer_class"] = implied_class
    model_type = None if config.get("tokenizer_class") else _model_type_beside(path)
    if not (config.get("tokenizer_class") or model_type):
        return None
    # transformers gets special_tokens_map.json too, so that it would expose a fault in our merging.
    roles = _safe_values(tokenizer_config.values_in(path.with_name(ROLES_FILE)))
    # That file's lists are merged into the config already. Given both, transformers 5 keeps one.
    roles = {name: token for name, token in roles.items() if token and not isinstance(token, list)}
    configs = {
        CONFIG_FILE: {name: _with_type_tag(v) for name, v in config.items()},
        ROLES_FILE: roles,
    }
    beside = map(path.with_name, (*USUAL_FILES.get(path.name, ()), ADDED_FILE))
    files = [path, *filter(Path.is_file, beside)]
    contents = {file.name: xxhash.xxh3_128_hexdigest(file.read_bytes()) for file in files}
    name = storage.fingerprint(contents, configs, model_type, version("transformers"), _REVISION)
    cached = platformdirs.user_cache_path("tokenizer-lab") / "folders" / f"{name}.json"
    # An entry that is damaged, or has the fields of another version, is made again.
    with suppress(OSError, InputError):
        return storage.load(cached, ClassResult)
    result = _ask_transformers(files, configs, model_type)
    if result and remember:
        with suppress(OSError):
            storage.save(cached, result)
    return result


def _safe_values(config: dict[str, Any]) -> dict[str, Any]:
    """Return the config without values that could name a file or code on this machine."""

    def is_safe(name: str, value: Any) -> bool:
        is_about_tokens = re.fullmatch(r"\w+_tokens?|added_tokens_decoder|chat_template", name)
        is_word = isinstance(value, str) and re.fullmatch(r"[\w-]+", value)
        is_plain = value is None or isinstance(value, bool | int | float)
        return bool(is_about_tokens or is_word or is_plain or name == "model_input_names")

    return {name: value for name, value in config.items() if is_safe(name, value)}


def _with_type_tag(value: Any) -> Any:
    """Add the type that tokenizer_config.json requires of a token with options."""
    if isinstance(value, list):
        return [*map(_with_type_tag, value)]
    is_token = isinstance(value, dict) and "content" in value
    return value | {"__type": "AddedToken"} if is_token else value


def _model_type_beside(path: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError, TypeError):  # Any program can have a config.json.
        return str(json.loads(path.with_name(MODEL_CONFIG_FILE).read_bytes())["model_type"])
    return None


def _ask_transformers(
    files: list[Path], configs: dict[str, Any], model_type: str | None
) -> ClassResult | None:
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
    return answer and storage.from_plain(ClassResult, answer)


# In the child process


def _load_in_child(request: Any) -> Any:
    """Return a ClassResult as JSON, a key of _REASONS, or None for an unknown type of model."""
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
    # transformers 5 ignores this list if the config also has named extra tokens.
    listed = tokenizer_config.read_beside(Path(file)).settings.get("additional_special_tokens", [])
    ignored = [token for token in listed if token and token not in loaded.all_special_tokens]
    loaded.add_tokens(ignored, special_tokens=True)
    differs_on = None
    if hasattr(loaded, "backend_tokenizer"):
        content = _tokenizer_json(loaded)
    elif Path(file).name == TOKENIZER_FILE:
        content = None
    elif found := _equivalent_of(loaded, Path(file)):
        content, differs_on = found
    else:
        return "unlike"
    if content and len(loaded) <= len(loaded.added_tokens_decoder):
        return "empty"  # transformers 5 silently builds a class whose file is missing.
    settings = {name: getattr(loaded, name) for name in _CLASS_DEFAULTS}
    # transformers 5 lists a SentencePiece model's user-defined symbols among the special tokens.
    symbols = {token.content for token in loaded.added_tokens_decoder.values() if not token.special}
    reference_outputs = reference_outputs_of(loaded)
    for token in symbols - {*listed, *reference_outputs.roles.values()}:
        reference_outputs.specials.pop(token, None)
    specials = [*reference_outputs.specials, *ignored]
    if reference_outputs.max_length:
        settings["model_max_length"] = reference_outputs.max_length
    additional = [token for token in specials if token not in reference_outputs.roles.values()]
    settings["additional_special_tokens"] = additional
    return storage.to_plain(ClassResult(reference_outputs, settings, content, differs_on))


def _tokenizer_json(loaded: Any) -> str | None:
    """Return the class's tokenizer.json, or None if that is the folder's own.

    transformers 5 rebuilds the components for some classes, which can change the ids. So a folder's
    own file takes only the added tokens and the template from the class.
    """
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


# In the child process, for a class that runs in Python

_ORDINARY_TEXTS = (
    "The River, at 7:15 (it's cold)!",
    "Café crème",
    "河边的渡船。パンとガラス",
    "a  b",
)
_NO_CHARACTER = "\uffff"
"""A noncharacter, which no vocabulary has, and which therefore becomes the unknown token."""


def _equivalent_of(loaded: Any, path: Path) -> tuple[str, str | None] | None:
    """Find a standard tokenizer that gives the class's ids on ordinary text.

    Return its tokenizer.json, and an edge case on which the two still differ, if there is one.
    """
    # M2M100 puts a language's token before a text, and leaves it out of its vocabulary.
    around = {loaded.convert_ids_to_tokens(id_): id_ for id_ in loaded.encode("")}
    vocab = around | loaded.get_vocab()
    added = tuple(
        _added_token(id_, token) for id_, token in sorted(loaded.added_tokens_decoder.items())
    )
    ordinary = _ordinary_texts(loaded, vocab)
    texts = [*ordinary, *(text for text in EDGE_CASES if "<" not in text)]
    if reader_for(path) is sentencepiece.read:
        # Marian's vocabulary also has the target language, whose text its model does not know.
        model = Tokenizer(sentencepiece.read(path))
        ordinary = [text for text in ordinary if not model.tokenize([text]).status.any()]
    expected = [loaded.encode(text, add_special_tokens=False) for text in texts]
    matching = []
    for candidate in _candidates(path, vocab, [t.content for t in added], str(loaded.unk_token)):
        definition = replace(
            candidate, added_tokens=added, post_processor=_template_of_class(loaded, vocab)
        )
        as_run = definition.with_files_of(candidate)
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


def _added_token(id_: int, token: Any) -> AddedToken:
    options = ("content", "single_word", "lstrip", "rstrip", "special")
    return AddedToken(id=id_, normalized=False, **{name: getattr(token, name) for name in options})


def _ordinary_texts(loaded: Any, vocab: Vocab) -> list[str]:
    """Make texts of the class's tokens in a seeded order: plain, in capitals and without spaces."""
    tokens = sorted(vocab.keys() - loaded.added_tokens_encoder.keys())
    chosen = random.Random(0).choices(tokens, k=600)
    texts = [loaded.convert_tokens_to_string(chosen[at : at + 6]) for at in range(0, 600, 6)]
    changed = [text.upper() for text in texts[:20]] + [t.replace(" ", "") for t in texts[20:40]]
    return [*_ORDINARY_TEXTS, *texts, *changed]


def _template_of_class(loaded: Any, vocab: Vocab) -> Component:
    """Work out the class's template by passing it the ids -1 and -2 in place of two texts."""

    def entries_for(*texts: list[int]) -> list[components.TemplateEntry]:
        ids = loaded.build_inputs_with_special_tokens(*texts)
        types = loaded.create_token_type_ids_from_sequences(*texts)
        entries = [-1 - id_ if id_ < 0 else loaded.convert_ids_to_tokens(id_) for id_ in ids]
        return list(zip(entries, types if len(types) == len(ids) else [0] * len(ids), strict=True))

    return components.template(entries_for([-1]), entries_for([-1], [-2]), vocab)


def _candidates(path: Path, vocab: Vocab, added: list[str], unknown: str) -> Iterator[Definition]:
    """Yield each usual way of reading the file, with the class's vocabulary."""
    read = reader_for(path)
    if read is sentencepiece.read:
        yield _with_other_ids(read(path, None), vocab, unknown)
    elif read is vocab_files.read_vocab_txt:
        yield from _like_bert(vocab, unknown)
    elif merges := vocab_files.merges_of_codes(path):
        by_spaces = vocab_files.codes_definition(merges, vocab, added, {"unk": unknown})
        yield by_spaces
        # PhoBERT and similar classes keep a line end as part of the word before it.
        yield replace(by_spaces, pre_tokenizer=components.split_by(r"\S+\n?", drop_rest=True))


def _with_other_ids(own: Definition, vocab: Vocab, unknown: str) -> Definition:
    """Return a SentencePiece model whose pieces get their ids from another vocabulary."""
    if own.vocab.items() <= vocab.items():
        same_ids = replace(own, model=replace(own.model, vocab=vocab, unknown=unknown))
        return same_ids.with_files_of(own)
    hidden = [piece for piece in own.model.scores or () if piece not in vocab]
    model = replace(own.model, vocab=vocab, unknown=unknown, hidden=hidden)
    if all(token in own.vocab for token in vocab if len(token) == 1):
        return replace(own, model=model)
    # A run of characters that the model lacks is one unknown piece, even if each has an id.
    known = "".join(f"\\x{{{ord(piece):x}}}" for piece in own.vocab if len(piece) == 1)
    fusing = components.replacing({"Regex": f"[^{known}]{{2,}}"}, _NO_CHARACTER)
    normalizer = components.normalizer_sequence(*components.flattened(own.normalizer), fusing)
    return replace(own, model=model, normalizer=normalizer)


def _like_bert(vocab: Vocab, unknown: str) -> Iterator[Definition]:
    """Yield WordPiece and whole characters, each with every choice of BERT's normalizer."""
    words = {"type": "BertPreTokenizer"}
    ways = [
        (WordPiece(vocab=vocab, unknown=unknown), words, []),
        (
            WholeWords(vocab=vocab, unknown=unknown),
            components.pre_tokenizers(words, components.split_by(".")),
            [{"type": "NFKC"}],
        ),
    ]
    for (model, pre_tokenizer, more), lowercase, apart in product(
        ways, (False, True), (False, True)
    ):
        first = vocab_files.bert_normalizer(lowercase, apart)
        yield Definition(
            model=model,
            normalizer=components.normalizer_sequence(components.NFC, first, *more),
            pre_tokenizer=pre_tokenizer,
            decoder={"type": "WordPiece", "prefix": "##", "cleanup": False},
        )


# Back in the parent, for a folder whose only vocabulary is a SentencePiece model

_MODEL_IMITATIONS = (
    *("Precompiled", "NFC", "Prepend", "Strip"),
    *("Metaspace", "WhitespaceSplit", "Split"),
)
"""The components with which transformers imitates what a SentencePiece model does by itself."""


def _with_sentencepiece_model(
    data: bytes, built: Definition, config: Mapping[str, Any]
) -> Definition:
    """Combine the model `data` with the added tokens and the template of `built`.

    `built` is what transformers made of that model and of `config`.
    """
    source = proto.ModelProto.FromString(data)
    if config.get("add_prefix_space") is False and source.normalizer_spec.add_dummy_prefix:
        # transformers writes true into any config that it saves, so only false is meant.
        source.normalizer_spec.add_dummy_prefix = False
        data = source.SerializeToString()
    own = sentencepiece.parse(data, built.specials)
    keeps_ids = built.tokens[: len(own.tokens)] == own.tokens
    keeps_text = all(map(_imitates_model, built.preprocessing))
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
    return definition.with_files_of(own)


def _imitates_model(component: Component) -> bool:
    if component["type"] == "Replace":
        return not component["content"].strip(" ▁")
    return component["type"] in _MODEL_IMITATIONS


def _as_converted(
    own: Definition, built: Definition, keeps_ids: bool, keeps_text: bool
) -> Definition:
    """Keep the conversion of a class that renumbers pieces (XLM-R) or changes text (ALBERT)."""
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
            "cannot choose among pieces with equal scores as the model does, in text such as "
            "{text}.",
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
    answer_parent(_load_in_child)
