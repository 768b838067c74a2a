"""A folder that `AutoTokenizer.from_pretrained` loads, on transformers 4.57 and 5."""

import json
from collections.abc import Iterator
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
from tokenizer_core.tokenizer.components import TextRules
from tokenizer_core.tokenizer.definition import (
    AddedToken,
    Config,
    Definition,
    JiebaSplit,
    Template,
    guess_roles,
    observe,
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

_WORD_CODE = "tokenization_jieba.py"
CLASS_FILE = "tokenization_unchanged.py"
"""Naming its class keeps a model's config.json from changing the ids. That file says how."""
_AUTO_MAP = {"AutoTokenizer": [None, "tokenization_unchanged.PreTrainedTokenizerFast"]}

TOKENIZER_FILE = "tokenizer.json"

WORD_FILE = "word_vocab.json"
FILES = [TOKENIZER_FILE, WORD_FILE, CONFIG_FILE, CLASS_FILE, _WORD_CODE, VOCAB_TXT, MODEL_FILE]
_STEPS = ("normalizer", "pre_tokenizer", "post_processor", "decoder")


def _refusal(definition: Definition) -> Message | None:
    if definition.runs_in_sentencepiece and definition.model.is_whole_words:
        return say("a SentencePiece model of whole words has no counterpart there")
    if definition.model.hidden:
        return say("it cuts text into pieces that have no id, which only its own class can do")
    return None


def _files(definition: Definition) -> Files:
    if definition.jieba:
        return _word_files(definition, definition.jieba)
    files = {TOKENIZER_FILE: definition.to_json().encode()}
    if definition.model.is_wordpiece:
        files[VOCAB_TXT] = "".join(f"{token}\n" for token in definition.tokens).encode()
    settings = {}
    if _has_model(definition):
        files[MODEL_FILE] = (
            definition.source_files.sentencepiece or model_of(definition).SerializeToString()
        )
        settings = tokenizer_config.for_llama_cpp(definition)
    files[CONFIG_FILE] = tokenizer_config.write(definition, auto_map=_AUTO_MAP, **settings)
    files[CLASS_FILE] = source_code(CLASS_FILE)
    return files


def source_code(name: str) -> bytes:
    return package_files(__package__).joinpath("exported", name).read_bytes()


def _has_model(definition: Definition) -> bool:
    """llama.cpp's converter takes a BPE's scores from tokenizer.model, or else makes all equal."""
    is_wanted = definition.model.is_bpe and definition.model.byte_fallback
    is_possible = keeps_text(definition) and not sentencepiece.FORMAT.refusal(definition)
    return bool(definition.source_files.sentencepiece) or (is_wanted and is_possible)


def _word_files(definition: Definition, split: JiebaSplit) -> Files:
    return {
        WORD_FILE: write_word_vocab(definition, split),
        _WORD_CODE: source_code(_WORD_CODE),
        CONFIG_FILE: tokenizer_config.write(
            definition,
            tokenizer_class="JiebaWordTokenizer",
            auto_map={"AutoTokenizer": ["tokenization_jieba.JiebaWordTokenizer", None]},
        ),
    }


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
    """As whole texts they get no dummy prefix here, for the reason given in `sparing`."""
    is_spared = definition.runs_in_sentencepiece and definition.has_dummy_prefix
    return set(definition.symbols) if is_spared else set()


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


def _reload(folder: Path, plain: list[str], marked: list[str]) -> Reloaded:
    import transformers

    # Only a word tokenizer needs its code, which is our own class, written a moment ago.
    has_code = (folder / _WORD_CODE).exists()
    loaded = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=has_code)
    bare = {"add_special_tokens": False, "verbose": False}
    ids = [loaded.encode(text, split_special_tokens=True, **bare) for text in plain]
    decoded = [loaded.decode(row, clean_up_tokenization_spaces=False) for row in ids]
    read = [loaded.encode(text, **bare) for text in marked]
    reference_outputs = observe(loaded)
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


def read_tokenizer_json(path: Path, pattern: str | None = None) -> Definition:
    return parse_tokenizer_json(path.read_text("utf-8-sig"))


def parse_tokenizer_json(text: str) -> Definition:
    """The file has no roles, so they are guessed from the names of the special tokens."""
    content = json.loads(text)
    if "model" not in content and all(isinstance(id_, int) for id_ in content.values()) and content:
        raise InputError(
            "This file is only a vocabulary. Add the merges.txt or the codes that came with it."
        )
    size = len(content["model"]["vocab"])  # A Unigram can list a piece twice.
    hidden = content["model"].get(HIDDEN_KEY, 0)
    model = _model(content.pop("model"))
    if hidden:
        pieces = sorted(model.vocab, key=model.vocab.__getitem__)
        vocab = {piece: model.vocab[piece] for piece in pieces[:-hidden]}
        model = replace(model, vocab=vocab, hidden=pieces[-hidden:])
    added = tuple(_added_tokens(content.pop("added_tokens", []), model.vocab, size))
    parts = {name: content.pop(name, None) for name in _STEPS}
    roles = guess_roles(token.content for token in added if token.special)
    contents = {token.content for token in added}
    if model.unknown and (model.unknown in model.vocab or model.unknown in contents):
        roles.setdefault("unk", model.unknown)
    definition = Definition(
        model=model, added_tokens=added, config=Config(roles), other_keys=content, **parts
    )
    return definition.with_source_files(tokenizer_json=text)


def _model(content: dict[str, Any]) -> TokenModel:
    """Older files do not name the model's type, so it is told by its keys."""
    vocab = content["vocab"]
    fallback = bool(content.get("byte_fallback"))
    if "merges" in content and content.get("type", "BPE") == "BPE":
        return BPE(
            vocab=vocab,
            merges=_merges(content["merges"]),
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


def _merges(entries: list[Any]) -> list[Merge]:
    """Older files write a merge as one string with a space, as merges.txt does."""
    if entries and isinstance(entries[0], str):
        entries = [line.split(" ") for line in entries if not line.startswith("#version")]
    return [(left, right) for left, right in entries]


def _added_tokens(entries: list[Any], vocab: Vocab, size: int) -> Iterator[AddedToken]:
    """The tokenizers library ignores their ids in the file, and numbers new ones from `size`."""
    seen = {""}
    new_ids = count(size)
    for entry in entries:
        token = storage.from_plain(AddedToken, entry)
        if token.content not in seen:
            seen.add(token.content)
            yield replace(
                token, id=vocab[token.content] if token.content in vocab else next(new_ids)
            )


@dataclass(frozen=True)
class _WordFile:
    """Ids run through the special tokens, the symbols, the bytes (with fallback) and the words."""

    specials: tuple[str, ...]
    roles: dict[str, str]
    rules: TextRules
    fallback: bool
    hmm: bool
    dictionary: tuple[UserWord, ...]
    words: tuple[str, ...]


def read_word_vocab(path: Path, pattern: str | None = None) -> Definition:
    """The class that comes in the folder is for transformers. It is never run here."""
    file = storage.load(path, _WordFile)
    byte_tokens = BYTE_TOKENS if file.fallback else ()
    vocab = numbered([*file.specials, *file.rules.symbols, *byte_tokens, *file.words])
    model = WholeWords(vocab=vocab, unknown=file.roles["unk"], byte_fallback=file.fallback)
    split = JiebaSplit(file.rules, file.dictionary, file.hmm)
    definition = Definition.of(model, file.specials, file.roles, file.rules, jieba=split)
    return definition.with_config(template=Template())


def write_word_vocab(definition: Definition, split: JiebaSplit) -> bytes:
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
