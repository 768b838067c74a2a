"""The process that talks to the Hub. The library would wait and try again for minutes.

It is given up on once nothing has arrived for some seconds, however long a download takes.
"""

import os
import posixpath
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from http import HTTPStatus
from itertools import takewhile
from pathlib import Path
from typing import Any

from tokenizer_core.base.processes import answer_parent

PATIENCE_SECONDS = 8
Answer = tuple[str | None, str | None, str]
"""The vocabulary's path if there is one, what went wrong if anything did, and in what way."""


class _Repository:
    def __init__(self, repository: str, revision: str, folder: str, use_token: bool) -> None:
        import huggingface_hub
        from huggingface_hub import constants

        constants.DOWNLOAD_CHUNK_SIZE = 4096  # At its own 10 MB, no download is seen to grow.
        self._hub = huggingface_hub
        self._name = repository
        self._revision = revision
        self._folder = folder
        self._token = None if use_token else False
        # The usual cache holds what was fetched with a token, and names those models, so a
        # caller without one gets another.
        self._cache = constants.HF_HUB_CACHE
        if not use_token:
            self._cache = str(huggingface_hub.cached_assets_path("tokenizer-lab", "anonymous"))
        self.finished = 0
        """How many requests have been answered."""
        self.needed: list[str] = []
        """The files that the Hub has, or could not say that it lacks."""
        self.statuses: dict[str, int] = {}
        """The HTTP status of each file that the Hub did not give."""

    def _path(self, file: str) -> str:
        return posixpath.join(self._folder, file)

    def has(self, file: str) -> bool:
        """False also for a file that is refused. `statuses` tells the two apart."""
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
        """Those of `files` that the Hub neither gave nor said that it lacks."""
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
        for file in files:
            with suppress(ValueError):  # The library refuses the name.
                found = self._hub.try_to_load_from_cache(
                    self._name, self._path(file), revision=self._revision, cache_dir=self._cache
                )
                if isinstance(found, str):
                    return found
        return None

    def arrived(self) -> tuple[int, int]:
        """Something that changes as long as the Hub is answering."""
        blobs = Path(self._cache, "--".join(["models", *self._name.split("/")]), "blobs")
        with suppress(OSError):
            return self.finished, sum(path.stat().st_size for path in blobs.iterdir())
        return self.finished, 0


def _refusal_in(error: BaseException) -> int | None:
    """The status if the Hub said no. None if it is unreachable, out of order or too busy."""
    responses = (getattr(fault, "response", None) for fault in (error, error.__cause__))
    statuses = (response.status_code for response in responses if response is not None)
    return next((s for s in statuses if 400 <= s < 500 and s not in (408, 429)), None)


def _download(
    repository: _Repository, usual: Mapping[str, Sequence[str]], configs: Sequence[str]
) -> Answer:
    """The first of `configs` is the one that a tokenizer cannot do without."""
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
    # Some mirrors refuse whatever a model lacks. From one that has answered 404, it means more.
    if HTTPStatus.NOT_FOUND in repository.statuses.values():
        vital = [file for file in refused if file in (*better, *usual[main], configs[0])]
        if vital:
            is_whole = all(repository.cached([file]) for file in [*vital, *there])
            path = repository.cached(usual) if is_whole else None
            return path, "incomplete", repository.described(vital)
    list(pool.map(repository.fetch, there))
    # It comes last, so that a cache which has it has the rest too.
    path = repository.fetch(main)
    lacking = [file for file in refused if not Path(path).with_name(file).is_file()]
    return (path, "unsure", repository.described(lacking)) if lacking else (path, None, "")


def _patiently(work: Callable[[], Answer], arrived: Callable[[], object]) -> Answer:
    result = ThreadPoolExecutor(1).submit(work)
    seen = None
    since = time.monotonic()
    while not wait([result], 0.1).done:
        if (now := arrived()) != seen:
            seen = now
            since = time.monotonic()
        elif time.monotonic() - since > PATIENCE_SECONDS:
            raise TimeoutError(f"no answer in {PATIENCE_SECONDS} s")
    return result.result()


def _answer(request: Any) -> Answer:
    from huggingface_hub import errors

    location, use_token, usual, configs = request
    repository = _Repository(**location, use_token=use_token)
    try:
        return _patiently(lambda: _download(repository, usual, configs), repository.arrived)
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


if __name__ == "__main__":
    answer_parent(_answer)
    sys.stdout.flush()
    os._exit(0)  # Threads may still be waiting for the Hub.
