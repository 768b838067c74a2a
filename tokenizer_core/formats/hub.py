"""Downloading a model's tokenizer files, and no others, from the Hugging Face Hub.

huggingface_hub waits and retries for minutes when the Hub is unreachable. So it runs in a child
process, which gives up once nothing has arrived for some seconds.
"""

import os
import posixpath
import re
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import asdict, dataclass
from http import HTTPStatus
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.base.processes import answer_parent, ask_child

SUGGESTIONS = (
    "google-bert/bert-base-chinese",
    "Qwen/Qwen2.5-0.5B",
    "deepseek-ai/DeepSeek-V3",
    "FacebookAI/xlm-roberta-base",
    "google-bert/bert-base-multilingual-cased",
    "openai-community/gpt2",
    "google-t5/t5-small",
)


# Names and addresses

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
    """Parse a model's name, or the address of its page or of a folder or file in it.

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


# Downloading

STALL_SECONDS = 8
_ERRORS = {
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
"""The message for each fault that the child reports, when it has no files to offer."""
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
"""The note for each fault, when the tokenizer could be opened in spite of it."""


def download(name: str, use_token: bool = True) -> tuple[Path, list[Message]]:
    """Download the files into a cache. Return the vocabulary file's path, and any notes."""
    # The child runs this module too, and starts much faster without these imports.
    from tokenizer_core.formats.detection import USUAL_FILES
    from tokenizer_core.formats.tokenizer_config import CONFIG_FILES

    location = location_of(name)
    request = [asdict(location), use_token, USUAL_FILES, CONFIG_FILES]
    # With Xet, a file does not grow in the cache, so a slow download would look like a stalled one.
    path, fault, reason = ask_child(__name__, request, HF_HUB_DISABLE_XET="1")
    if path is None:
        raise InputError(_ERRORS[fault].template, name=str(location), reason=reason)
    notes = [say(_NOTES[fault].template, reason=reason)] if fault in _NOTES else []
    return Path(path), notes


# In the child process

_Answer = tuple[str | None, str | None, str]
"""The vocabulary file's path or None, a key of _ERRORS or _NOTES or None, and a detail."""


class _Repository:
    """One model on the Hub, and a record of the Hub's answers about it."""

    def __init__(self, repository: str, revision: str, folder: str, use_token: bool) -> None:
        import huggingface_hub
        from huggingface_hub import constants

        constants.DOWNLOAD_CHUNK_SIZE = 4096  # With the default of 10 MB, progress does not show.
        self._hub = huggingface_hub
        self._name = repository
        self._revision = revision
        self._folder = folder
        self._token = None if use_token else False
        # The usual cache holds private models that were fetched with a token, so a caller
        # without the token gets a separate cache.
        self._cache = constants.HF_HUB_CACHE
        if not use_token:
            self._cache = str(huggingface_hub.cached_assets_path("tokenizer-lab", "anonymous"))
        self.finished = 0
        """How many requests have been answered."""
        self.needed: list[str] = []
        """The companion files that the Hub has, or about which it gave no answer."""
        self.statuses: dict[str, int] = {}
        """The HTTP status of each file that the Hub did not give."""

    def _path(self, file: str) -> str:
        return posixpath.join(self._folder, file)

    def has(self, file: str) -> bool:
        """Whether the Hub offers the file. If not, `statuses` tells if it is absent or refused."""
        from huggingface_hub import errors

        try:
            url = self._hub.hf_hub_url(self._name, self._path(file), revision=self._revision)
            self._hub.get_hf_file_metadata(url, token=self._token)
        except Exception as error:  # Its HTTP library, and so these errors, vary by version.
            is_no_name = isinstance(error, errors.HFValidationError)
            status = HTTPStatus.NOT_FOUND if is_no_name else _refusal_in(error)
            if isinstance(error, errors.GatedRepoError) or status is None:
                raise
            self.statuses[file] = status
        self.finished += 1
        return file not in self.statuses

    def refused(self, files: Iterable[str]) -> list[str]:
        """Return those of `files` that the Hub refused with a status other than 404."""
        return [f for f in files if self.statuses.get(f) not in (None, HTTPStatus.NOT_FOUND)]

    def described(self, files: Sequence[str]) -> str:
        return f"{', '.join(files)}: HTTP {self.statuses[files[0]]}"

    def fetch(self, file: str) -> str:
        path = self._hub.hf_hub_download(
            self._name,
            self._path(file),
            revision=self._revision,
            token=self._token,
            cache_dir=self._cache,
        )
        self.finished += 1
        return str(path)

    def cached(self, files: Iterable[str]) -> str | None:
        """Return the path of the first of `files` that is in the cache."""
        for file in files:
            with suppress(ValueError):  # The library refuses the name.
                found = self._hub.try_to_load_from_cache(
                    self._name, self._path(file), revision=self._revision, cache_dir=self._cache
                )
                if isinstance(found, str):
                    return found
        return None

    def progress(self) -> tuple[int, int]:
        """Return a value that keeps changing as long as the Hub is answering."""
        blobs = Path(self._cache, "--".join(["models", *self._name.split("/")]), "blobs")
        with suppress(OSError):
            return self.finished, sum(path.stat().st_size for path in blobs.iterdir())
        return self.finished, 0


def _refusal_in(error: BaseException) -> int | None:
    """Return the HTTP status of a refusal, or None if the Hub is unreachable, failing or busy."""
    responses = (getattr(fault, "response", None) for fault in (error, error.__cause__))
    statuses = (response.status_code for response in responses if response is not None)
    return next((s for s in statuses if 400 <= s < 500 and s not in (408, 429)), None)


def _download_in_child(request: Any) -> _Answer:
    from huggingface_hub import errors

    location, use_token, usual, configs = request
    repository = _Repository(**location, use_token=use_token)
    try:
        return _unless_stalled(
            lambda: _fetch_files(repository, usual, configs), repository.progress
        )
    except errors.GatedRepoError:
        return repository.cached(usual), "gated", ""
    except Exception as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        reason = f"HTTP {status}" if status else str(error).partition("\n")[0][:80]
        is_whole = all(repository.cached([file]) for file in repository.needed)
        return (
            repository.cached(usual) if is_whole else None,
            "away",
            reason or type(error).__name__,
        )


def _unless_stalled(work: Callable[[], _Answer], progress: Callable[[], object]) -> _Answer:
    """Run `work`, but raise TimeoutError once `progress()` has not changed for some seconds."""
    result = ThreadPoolExecutor(1).submit(work)
    seen = None
    since = time.monotonic()
    while not wait([result], 0.1).done:
        if (now := progress()) != seen:
            seen = now
            since = time.monotonic()
        elif time.monotonic() - since > STALL_SECONDS:
            raise TimeoutError(f"no answer in {STALL_SECONDS} s")
    return result.result()


def _fetch_files(
    repository: _Repository, usual: Mapping[str, Sequence[str]], configs: Sequence[str]
) -> _Answer:
    """Fetch the best of the `usual` vocabulary files, its companions and the `configs`.

    Only the first of `configs` is essential. If another is refused, that gives just a note.
    """
    pool = ThreadPoolExecutor(len(usual))
    present = zip(usual, pool.map(repository.has, usual), strict=True)
    main = next((file for file, is_there in present if is_there), None)
    if main is None:
        # The Hub answers 401 for a model that does not exist, as for a private one.
        statuses = {*repository.statuses.values()} - {HTTPStatus.NOT_FOUND, HTTPStatus.UNAUTHORIZED}
        if statuses:
            return repository.cached(usual), "refused", f"HTTP {min(statuses)}"
        return repository.cached(usual), "absent", ""
    others = [*usual[main], *configs]
    asked = {file: pool.submit(repository.has, file) for file in others}
    repository.needed = [file for file, has in asked.items() if has.exception() or has.result()]
    there = [file for file, has in asked.items() if has.result()]
    better = [*takewhile(main.__ne__, usual)]
    refused = repository.refused([*better, *others])
    # Some mirrors refuse any file that a model lacks. If this one has answered 404 for some file,
    # it is not one of those, and a file that it refused probably exists.
    if HTTPStatus.NOT_FOUND in repository.statuses.values():
        vital = [file for file in refused if file in (*better, *usual[main], configs[0])]
        if vital:
            is_whole = all(repository.cached([file]) for file in [*vital, *there])
            path = repository.cached(usual) if is_whole else None
            return path, "incomplete", repository.described(vital)
    list(pool.map(repository.fetch, there))
    # The vocabulary comes last, so that a cache which has it has the other files too.
    path = repository.fetch(main)
    lacking = [file for file in refused if not Path(path).with_name(file).is_file()]
    return (path, "unsure", repository.described(lacking)) if lacking else (path, None, "")


if __name__ == "__main__":
    answer_parent(_download_in_child)
    sys.stdout.flush()
    os._exit(0)  # Threads may still be waiting for the Hub.
