"""The tokenizer objects of transformers and tokenizers. Both directions go through their files."""

import json
from pathlib import Path
from typing import Any

import tokenizers

from tokenizer_core.base.janitor import temporary_folder
from tokenizer_core.formats import huggingface
from tokenizer_core.formats.registry import usable_format
from tokenizer_core.formats.tokenizer_config import CONFIG_FILE
from tokenizer_core.tokenizer.tokenizer import Tokenizer


def is_foreign_tokenizer(value: object) -> bool:
    """Whether it is a tokenizer of transformers or of tokenizers. Neither has to be imported."""
    is_wrapper = isinstance(getattr(value, "_tokenizer", None), tokenizers.Tokenizer)
    is_of_transformers = hasattr(value, "save_pretrained") and hasattr(value, "get_vocab")
    return isinstance(value, tokenizers.Tokenizer) or is_wrapper or is_of_transformers


def write_object(tokenizer: Any, folder: Path) -> str:
    """Write the files of such a tokenizer, and return a name for it."""
    if not hasattr(tokenizer, "save_pretrained"):
        tokenizer.save(str(folder / huggingface.TOKENIZER_FILE))
        return type(tokenizer.model).__name__ if hasattr(tokenizer, "model") else "tokenizer"
    tokenizer.save_pretrained(folder)
    if tokenizer.is_fast:
        # Its class would build the pipeline anew, and so undo what the user changed in the object.
        config = json.loads((folder / CONFIG_FILE).read_bytes())
        config["tokenizer_class"] = "PreTrainedTokenizerFast"
        config["model_input_names"] = tokenizer.model_input_names
        (folder / CONFIG_FILE).write_text(json.dumps(config))
    source = str(tokenizer.name_or_path)
    return (Path(source).name if Path(source).is_absolute() else source) or type(tokenizer).__name__


def to_transformers(tokenizer: Tokenizer) -> Any:
    import transformers

    definition = tokenizer.definition
    files = usable_format(tokenizer, huggingface.FORMAT.name).files(definition)
    with temporary_folder() as folder:
        for name, data in files.items():
            (folder / name).write_bytes(data)
        # Only a word tokenizer needs its code. That is our own class, which we have just written.
        has_code = bool(definition.jieba)
        loaded = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=has_code)
    loaded.name_or_path = tokenizer.name
    return loaded
