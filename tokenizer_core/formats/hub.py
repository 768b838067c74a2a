"""Fetching a model's tokenizer files, and nothing else of it, from the Hugging Face Hub."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import unquote

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.base.processes import ask_child
from tokenizer_core.formats import hub_child
from tokenizer_core.formats.detection import USUAL_FILES
from tokenizer_core.formats.tokenizer_config import CONFIG_FILES

SUGGESTIONS = (
    "google-bert/bert-base-chinese",
    "Qwen/Qwen2.5-0.5B",
    "deepseek-ai/DeepSeek-V3",
    "FacebookAI/xlm-roberta-base",
    "google-bert/bert-base-multilingual-cased",
    "openai-community/gpt2",
    "google-t5/t5-small",
)
_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,95}(/[A-Za-z0-9][\w.-]{0,95})?", re.ASCII)
_ADDRESS = re.compile(
    r"\s*(https?://)?(www\.)?(huggingface\.co|hf\.co)(/(?P<path>[^?#\s]*))?([?#]\S*)?\s*",
    re.IGNORECASE,
)
_MODEL_PAGE = re.compile(
    r"(?P<name>[A-Za-z0-9][\w.-]{0,95}(/[A-Za-z0-9][\w.-]{0,95})?)"
    r"(/(?P<view>tree|blob|resolve|raw|commits?)/(?P<revision>refs/\w+/[\w.-]+|[\w.-]+)"
    r"(?P<path>/[\w ./()-]*)?|/discussions(/\d+)?)?",
    re.ASCII,
)
_NOT_MODELS = ("datasets", "spaces", "collections", "models", "docs", "blog", "papers")
_FILE_ENDINGS = (".json", ".model", ".txt", ".zip", ".tiktoken", ".gguf", ".spm", ".codes", ".bpe")
_FAULTS = {
    "gated": say(
        "{name} is gated. Accept its terms on huggingface.co and run `hf auth login`, or "
        "download its tokenizer.json and use that file."
    ),
    "absent": say(
        "There is no tokenizer called {name}, here or open to you on Hugging Face. Check the "
        "spelling, and that the model is not private."
    ),
    "away": say(
        "{name} is no file here, and Hugging Face cannot be reached ({reason}). Check the path or "
        "the network, set HF_ENDPOINT to a mirror, or download its files and use those."
    ),
    "refused": say(
        "{name} is no file here, and the server refused its files ({reason}). Check the name, and "
        "your access if the model is gated. If a mirror or a proxy blocks it, set HF_ENDPOINT to "
        "another, or download its files and use those."
    ),
    "incomplete": say(
        "The server refused a part of {name} ({reason}), and without that its ids, special tokens "
        "or chat template could be wrong. Set HF_ENDPOINT to another mirror, or download its files "
        "and use those."
    ),
}
_CACHED = say("Hugging Face cannot be reached ({reason}), so the cached copy was used.")
_NOTES = {
    "away": _CACHED,
    "refused": _CACHED,
    "incomplete": _CACHED,
    "unsure": say(
        "The server refused these files, which the model may not have: {reason}. If it has them, "
        "special tokens or a chat template may be missing here. To be sure, set HF_ENDPOINT to "
        "another mirror."
    ),
}
"""What is said of a tokenizer that was opened in spite of a fault."""


@dataclass(frozen=True)
class Location:
    """Where on the Hub a tokenizer's files are."""

    repository: str
    revision: str = "main"
    folder: str = ""

    def __str__(self) -> str:
        path = "/".join(filter(None, [self.repository, self.folder]))
        return path if self.revision == "main" else f"{path}@{self.revision}"


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text)) and not text.lower().endswith(_FILE_ENDINGS)


def is_name_or_address(text: str) -> bool:
    return is_name(text) or bool(_ADDRESS.fullmatch(text))


def location_of(text: str) -> Location:
    """`text` is a name, or the address of a model's page or of a folder or file in it.

    >>> location_of("https://huggingface.co/a/b/blob/v2/tokenizer/vocab.txt")
    Location(repository='a/b', revision='v2', folder='tokenizer')
    """
    if not (address := _ADDRESS.fullmatch(text)):
        if is_name(text):
            return Location(text)
        raise InputError(
            "{name} is not a Hugging Face name, such as openai-community/gpt2.", name=repr(text)
        )
    page = _MODEL_PAGE.fullmatch(unquote(address["path"] or "").rstrip("/"))
    if not page or page["name"].partition("/")[0] in _NOT_MODELS or ".." in page[0].split("/"):
        raise InputError(
            "{address} is not the address of a model. Give one such as "
            "https://huggingface.co/openai-community/gpt2.",
            address=repr(text),
        )
    path = (page["path"] or "").strip("/")
    folder = path if page["view"] == "tree" else path.rpartition("/")[0]
    return Location(page["name"], page["revision"] or "main", folder)


def download(name: str, use_token: bool = True) -> tuple[Path, list[Message]]:
    """Fetch the files into a cache. Returns the one that holds the vocabulary, and any notes."""
    location = location_of(name)
    request = [asdict(location), use_token, USUAL_FILES, CONFIG_FILES]
    # With Xet, a download does not grow in the cache, so a slow one could not be told from none.
    path, fault, reason = ask_child(hub_child.__name__, request, HF_HUB_DISABLE_XET="1")
    if path is None:
        raise InputError(_FAULTS[fault].template, name=str(location), reason=reason)
    notes = [say(_NOTES[fault].template, reason=reason)] if fault in _NOTES else []
    return Path(path), notes
