"""The built-in sample corpora."""

import inspect
import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module

from tokenizer_app.site_files import SITE

_FOLDER = SITE / "sample_corpora"
PARALLEL_SAMPLE = _FOLDER / "parallel.csv"
"""A small model-written parallel text, used until the user uploads one."""


@dataclass(frozen=True)
class Sample:
    """An entry of catalogue.toml.

    Its text comes from `files`, from the source of Python `modules`, or from pydoc's `topics`.
    """

    title: str
    note: str
    files: list[str] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)
    topics: str | None = None
    by_language: bool = False

    def contents(self) -> dict[str, bytes]:
        """File names and their bytes."""
        found = {(_FOLDER / name).name: (_FOLDER / name).read_bytes() for name in self.files}
        for name in self.modules:
            found[f"{name}.py"] = inspect.getsource(import_module(name)).encode()
        if self.topics:
            topics = dict.fromkeys(import_module(self.topics).topics.values())
            found["python-reference.txt"] = "\n".join(topics).encode()
        return found


@cache
def samples() -> dict[str, Sample]:
    catalogue = tomllib.loads((_FOLDER / "catalogue.toml").read_text("utf-8"))
    return {name: Sample(**entry) for name, entry in catalogue.items()}
