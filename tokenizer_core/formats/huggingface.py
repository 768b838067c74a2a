"""Hugging Face's files: reading tokenizer.json, and exporting a folder for `AutoTokenizer`.

The folder loads in transformers 4.57 and 5. A tokenizer.json cannot run jieba, so a word tokenizer
has our own word_vocab.json instead, and a small class that reads it.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources import files as package_files
from itertools import count
from pathlib import Path
from typing import Any

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.formats import sentencepiece, tokenizer_config
from tokenizer_core.formats.base import Files, Format, Reloaded
from tokenizer_core.formats.sentencepiece import MODEL_FILE, keeps_text, model_of
from tokenizer_core.formats.tokenizer_config import CONFIG_FILE
from tokenizer_core.formats.vocab_files import VOCAB_TXT
from tokenizer_core.tokenizer import chat
from tokenizer_core.tokenizer.components import TextRules
from tokenizer_core.tokenizer.definition import (
    ROLES,
    AddedToken,
    Config,
    Definition,
    JiebaSplit,
    ReferenceOutputs,
    Template,
    guess_roles,
)
from tokenizer_core.tokenizer.jieba import UserWord
from tokenizer_core.tokenizer.models import (
    BPE,
    BYTE_TOKENS,
    HIDDEN_KEY,
    Merge,
    TokenModel,
    Unigram,
    Vocab,
    WholeWords,
    WordPiece,
    numbered,
)

TOKENIZER_FILE = "tokenizer.json"
WORD_FILE = "word_vocab.json"
_WORD_CLASS_FILE = "tokenization_jieba.py"
CLASS_FILE = "tokenization_unchanged.py"
"""A config that names this file's class keeps its ids beside any model. The file tells why."""
FILES = [
    TOKENIZER_FILE,
    WORD_FILE,
    CONFIG_FILE,
    CLASS_FILE,
    _WORD_CLASS_FILE,
    VOCAB_TXT,
    MODEL_FILE,
]
"""Every name that a folder of this format can have."""
_AUTO_MAP = {"AutoTokenizer": [None, "tokenization_unchanged.PreTrainedTokenizerFast"]}
_COMPONENT_KEYS = ("normalizer", "pre_tokenizer", "post_processor", "decoder")


# tokenizer.json


def read_tokenizer_json(path: Path, pattern: str | None = None) -> Definition:
    return parse_tokenizer_json(path.read_text("utf-8-sig"))


def parse_tokenizer_json(text: str) -> Definition:
    """Parse the file's text. It holds no roles, so they are guessed from the tokens' names."""
    content = json.loads(text)
    if "model" not in content and all(isinstance(id_, int) for id_ in content.values()) and content:
        raise InputError(
            "This file is only a vocabulary. Add the merges.txt or the codes that came with it."
        )
    size = len(content["model"]["vocab"])  # A Unigram can list a piece twice.
    hidden = content["model"].get(HIDDEN_KEY, 0)
    model = _parse_model(content.pop("model"))
    if hidden:
        pieces = sorted(model.vocab, key=model.vocab.__getitem__)
        vocab = {piece: model.vocab[piece] for piece in pieces[:-hidden]}
        model = replace(model, vocab=vocab, hidden=pieces[-hidden:])
    added = tuple(_parse_added_tokens(content.pop("added_tokens", []), model.vocab, size))
    parts = {name: content.pop(name, None) for name in _COMPONENT_KEYS}
    roles = guess_roles(token.content for token in added if token.special)
    contents = {token.content for token in added}
    if model.unknown and (model.unknown in model.vocab or model.unknown in contents):
        roles.setdefault("unk", model.unknown)
    definition = Definition(
        model=model, added_tokens=added, config=Config(roles), other_keys=content, **parts
    )
    return definition.with_source_files(tokenizer_json=text)


def _parse_model(content: dict[str, Any]) -> TokenModel:
    """Older files do not name the model's type, so that is told from its keys."""
    vocab = content["vocab"]
    fallback = bool(content.get("byte_fallback"))
    if "merges" in content and content.get("type", "BPE") == "BPE":
        return BPE(
            vocab=vocab,
            merges=_parse_merges(content["merges"]),
            unknown=content.get("unk_token"),
            byte_fallback=fallback,
            prefix=content.get("continuing_subword_prefix"),
            suffix=content.get("end_of_word_suffix"),
            fuse_unknown=bool(content.get("fuse_unk")),
            ignore_merges=bool(content.get("ignore_merges")),
            dropout=content.get("dropout"),
        )
    if isinstance(vocab, list):
        unknown = content.get("unk_id")
        return Unigram(
            vocab=numbered(piece for piece, _ in vocab),
            scores=dict(vocab),
            unknown=None if unknown is None or unknown < 0 else vocab[unknown][0],
            byte_fallback=fallback,
        )
    if "max_input_chars_per_word" in content:
        return WordPiece(
            vocab=vocab,
            unknown=content["unk_token"],
            prefix=content["continuing_subword_prefix"],
            longest_word=content["max_input_chars_per_word"],
        )
    return WholeWords(vocab=vocab, unknown=content["unk_token"])


def _parse_merges(entries: list[Any]) -> list[Merge]:
    """Older files write a merge as one string with a space, as merges.txt does."""
    if entries and isinstance(entries[0], str):
        entries = [line.split(" ") for line in entries if not line.startswith("#version")]
    return [(left, right) for left, right in entries]


def _parse_added_tokens(entries: list[Any], vocab: Vocab, size: int) -> Iterator[AddedToken]:
    """Number the tokens as tokenizers does: it ignores the file's ids, and counts from `size`."""
    seen = {""}
    new_ids = count(size)
    for entry in entries:
        token = storage.from_plain(AddedToken, entry)
        if token.content not in seen:
            seen.add(token.content)
            yield replace(
                token, id=vocab[token.content] if token.content in vocab else next(new_ids)
            )


# word_vocab.json


@dataclass(frozen=True)
class _WordFile:
    """word_vocab.json. Ids run through the specials, the symbols, any bytes, and then the words."""

    specials: tuple[str, ...]
    roles: dict[str, str]
    rules: TextRules
    fallback: bool
    hmm: bool
    dictionary: tuple[UserWord, ...]
    words: tuple[str, ...]


def read_word_vocab(path: Path, pattern: str | None = None) -> Definition:
    """Read a word tokenizer. The class beside the file is for transformers, and is not run."""
    file = storage.load(path, _WordFile)
    byte_tokens = BYTE_TOKENS if file.fallback else ()
    vocab = numbered([*file.specials, *file.rules.symbols, *byte_tokens, *file.words])
    model = WholeWords(vocab=vocab, unknown=file.roles["unk"], byte_fallback=file.fallback)
    split = JiebaSplit(file.rules, file.dictionary, file.hmm)
    definition = Definition.of(model, file.specials, file.roles, file.rules, jieba=split)
    return definition.with_config(template=Template())


def _write_word_vocab(definition: Definition, split: JiebaSplit) -> bytes:
    fallback = definition.model.byte_fallback
    first_word = len(definition.added_tokens) + (len(BYTE_TOKENS) if fallback else 0)
    file = _WordFile(
        specials=tuple(definition.specials),
        roles=dict(definition.config.roles),
        rules=split.rules,
        fallback=fallback,
        hmm=split.hmm,
        dictionary=split.dictionary,
        words=tuple(definition.tokens[first_word:]),
    )
    return storage.dumps(file)


# Reference outputs

REFERENCE_TEXT = "The library opens at 9. 图书馆九点开门。"
SECOND_REFERENCE_TEXT = "Is it far?"
_NO_LIMIT = 10**12
"""transformers writes "no maximum length" as a number above this."""


def reference_outputs_of(loaded: Any) -> ReferenceOutputs:
    """Record what a tokenizer of transformers returns for the reference inputs.

    Call this last in a child process, since it limits that process's time and memory.
    """
    import transformers

    named = {role: getattr(loaded, f"{role}_token") for role in ROLES}
    text = loaded(REFERENCE_TEXT)
    pair = loaded(REFERENCE_TEXT, SECOND_REFERENCE_TEXT)
    chat_text, chat_ids = _conversation(loaded)
    return ReferenceOutputs(
        library=f"transformers {transformers.__version__}",
        roles={role: str(token) for role, token in named.items() if token},
        specials=dict(
            zip(map(str, loaded.all_special_tokens), loaded.all_special_ids, strict=True)
        ),
        max_length=int(loaded.model_max_length) if loaded.model_max_length < _NO_LIMIT else None,
        text=text["input_ids"],
        pair=pair["input_ids"],
        pair_types=pair.get("token_type_ids"),
        chat_text=chat_text,
        chat=chat_ids,
    )


def _conversation(loaded: Any) -> tuple[str | None, list[int] | None]:
    """Return the text and the ids of the example conversation, if the chat template takes it."""
    if loaded.chat_template:
        chat.limit_this_process()
        # Some templates write today's date, and an export can be checked on a later day.
        settings = {"add_generation_prompt": True, "strftime_now": lambda _: "1 Jan 2025"}
        with suppress(Exception):  # A template is a program, and can raise anything.
            text = loaded.apply_chat_template([*chat.EXAMPLE], tokenize=False, **settings)
            if len(text) <= chat.MAX_CHARACTERS:
                ids = loaded.apply_chat_template([*chat.EXAMPLE], return_dict=False, **settings)
                return text, ids
    return None, None


# The export format


def _refusal(definition: Definition) -> Message | None:
    if definition.runs_in_sentencepiece and definition.model.is_whole_words:
        return say("a SentencePiece model of whole words has no counterpart there")
    if definition.model.hidden:
        return say("it produces pieces that have no id, which only its own class can do")
    return None


def _files(definition: Definition) -> Files:
    if definition.jieba:
        return _word_files(definition, definition.jieba)
    files = {TOKENIZER_FILE: definition.to_json().encode()}
    if definition.model.is_wordpiece:
        files[VOCAB_TXT] = "".join(f"{token}\n" for token in definition.tokens).encode()
    settings = {}
    if _includes_sentencepiece_model(definition):
        files[MODEL_FILE] = (
            definition.source_files.sentencepiece or model_of(definition).SerializeToString()
        )
        settings = tokenizer_config.for_llama_cpp(definition)
    files[CONFIG_FILE] = tokenizer_config.write(definition, auto_map=_AUTO_MAP, **settings)
    files[CLASS_FILE] = source_code(CLASS_FILE)
    return files


def _includes_sentencepiece_model(definition: Definition) -> bool:
    """Whether the folder gets a tokenizer.model, from which llama.cpp's converter takes scores."""
    is_wanted = definition.model.is_bpe and definition.model.byte_fallback
    is_possible = keeps_text(definition) and not sentencepiece.FORMAT.refusal(definition)
    return bool(definition.source_files.sentencepiece) or (is_wanted and is_possible)


def _word_files(definition: Definition, split: JiebaSplit) -> Files:
    return {
        WORD_FILE: _write_word_vocab(definition, split),
        _WORD_CLASS_FILE: source_code(_WORD_CLASS_FILE),
        CONFIG_FILE: tokenizer_config.write(
            definition,
            tokenizer_class="JiebaWordTokenizer",
            auto_map={"AutoTokenizer": ["tokenization_jieba.JiebaWordTokenizer", None]},
        ),
    }


def source_code(name: str) -> bytes:
    """Return one of the Python files that an export carries."""
    return package_files(__package__).joinpath("exported", name).read_bytes()


def _snippet(definition: Definition) -> str:
    packages = "transformers jieba" if definition.jieba else "transformers"
    arguments = "path, trust_remote_code=True" if definition.jieba else "path"
    return (
        f"# pip install {packages}\n"
        "from transformers import AutoTokenizer\n\n"
        f"tokenizer = AutoTokenizer.from_pretrained({arguments})\n"
        "ids = tokenizer.encode(text, add_special_tokens=False)\n"
    )


def _lone_symbols(definition: Definition) -> set[str]:
    """Return the symbols that lose the dummy prefix when one is the whole text.

    `sentencepiece._unprefixed_symbols` tells why.
    """
    loses_prefix = definition.runs_in_sentencepiece and definition.has_dummy_prefix
    return set(definition.symbols) if loses_prefix else set()


def _warnings(definition: Definition) -> list[Message]:
    if not (symbols := _lone_symbols(definition)):
        return []
    return [
        say(
            "A text that is just one of its symbols, such as {token}, gets no ▁ before it. With "
            "sentencepiece it does.",
            token=repr(min(symbols)),
        )
    ]


def _reload(folder: Path, plain: list[str], with_specials: list[str]) -> Reloaded:
    import transformers

    # Only a word tokenizer needs its code. That is our own class, which we have just written.
    has_code = (folder / _WORD_CLASS_FILE).exists()
    loaded = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=has_code)
    bare = {"add_special_tokens": False, "verbose": False}
    ids = [loaded.encode(text, split_special_tokens=True, **bare) for text in plain]
    decoded = [loaded.decode(row, clean_up_tokenization_spaces=False) for row in ids]
    read = [loaded.encode(text, **bare) for text in with_specials]
    reference_outputs = reference_outputs_of(loaded)
    return Reloaded(reference_outputs.library, ids, decoded, read, reference_outputs)


FORMAT = Format(
    name="huggingface",
    destination="transformers",
    summary=say("A folder for AutoTokenizer, on transformers 4.57 and 5."),
    refusal=_refusal,
    files=_files,
    snippet=_snippet,
    reload=_reload,
    skips=lambda definition: _lone_symbols(definition).__contains__,
    warnings=_warnings,
)
