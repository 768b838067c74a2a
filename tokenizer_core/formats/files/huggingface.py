"""A folder that `AutoTokenizer.from_pretrained` loads, on transformers 4.57 and 5."""

from importlib.resources import files as package_files
from pathlib import Path

from tokenizer_core.base.errors import Message, say
from tokenizer_core.formats.base import Files, Format, Reloaded
from tokenizer_core.formats.files import sentencepiece, tokenizer_config, word_vocab
from tokenizer_core.formats.files.sentencepiece_model import MODEL_FILE
from tokenizer_core.formats.files.sentencepiece_writing import keeps_text, model_of
from tokenizer_core.formats.files.tokenizer_config import CONFIG_FILE
from tokenizer_core.formats.files.tokenizer_json import TOKENIZER_FILE
from tokenizer_core.formats.files.vocab_txt import VOCAB_FILE
from tokenizer_core.formats.files.word_vocab import WORD_FILE
from tokenizer_core.tokenizer.behaviour import observe
from tokenizer_core.tokenizer.definition import Definition, JiebaSplit

_WORD_CODE = "tokenization_jieba.py"
CLASS_FILE = "tokenization_unchanged.py"
"""Naming its class keeps a model's config.json from changing the ids. That file says how."""
_AUTO_MAP = {"AutoTokenizer": [None, "tokenization_unchanged.PreTrainedTokenizerFast"]}
FILES = [TOKENIZER_FILE, WORD_FILE, CONFIG_FILE, CLASS_FILE, _WORD_CODE, VOCAB_FILE, MODEL_FILE]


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
        files[VOCAB_FILE] = "".join(f"{token}\n" for token in definition.tokens).encode()
    settings = {}
    if _has_model(definition):
        files[MODEL_FILE] = (
            definition.original.sentencepiece or model_of(definition).SerializeToString()
        )
        settings = tokenizer_config.for_llama_cpp(definition)
    files[CONFIG_FILE] = tokenizer_config.write(definition, auto_map=_AUTO_MAP, **settings)
    files[CLASS_FILE] = source_code(CLASS_FILE)
    return files


def source_code(name: str) -> bytes:
    return package_files(__package__).joinpath(name).read_bytes()


def _has_model(definition: Definition) -> bool:
    """llama.cpp's converter takes a BPE's scores from tokenizer.model, or else makes all equal."""
    is_wanted = definition.model.is_bpe and definition.model.byte_fallback
    is_possible = keeps_text(definition) and not sentencepiece.FORMAT.refusal(definition)
    return bool(definition.original.sentencepiece) or (is_wanted and is_possible)


def _word_files(definition: Definition, split: JiebaSplit) -> Files:
    return {
        WORD_FILE: word_vocab.write(definition, split),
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
    behaviour = observe(loaded)
    return Reloaded(behaviour.library, ids, decoded, read, behaviour)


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
