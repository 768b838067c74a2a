"""A dataset's splits, told from the names of its files, so that its test text is not trained on."""

import re
from collections.abc import Iterable

from tokenizer_core.base.errors import Message, say

TRAIN = "train"
ALL = "all"
"""Asking for this split reads every one."""

_USUAL = r"(?P<split>train|test|validation|valid|val|dev|eval)"
_PACKED = r"(?:\.(?:gz|bz2|xz|zst))?"
_DATA = r"parquet|arrow|jsonl|ndjson|csv|tsv|conllu|txt|tokens|raw"
_ENDING = rf"\.(?:{_DATA}|json|xlsx){_PACKED}"
_SHARD = r"[0-9]{5}-of-[0-9]{5}(?:-[0-9a-f]+)?"
_FOLDER = r"(?P<dataset>(?:.*/)?)"
_LAYOUTS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # save_to_disk: test/data-00000-of-00001.arrow
        rf"{_FOLDER}(?P<split>[^/]+)/(?:data-{_SHARD}|dataset)\.arrow",
        # test.jsonl, ptb.valid.txt or c4-validation.00000-of-00008.json.gz
        rf"(?P<dataset>(?:.*[/_.-])?){_USUAL}(?:[_.-](?:{_SHARD}|[0-9]+))?{_ENDING}",
        # test/0000.parquet, or with a folder for each label, test/positive/12.txt
        rf"{_FOLDER}{_USUAL}/(?:[^/]+/)?[^/]+\.(?:{_DATA}){_PACKED}",
        # The Hub, where a split has any name: unsupervised-00000-of-00001.parquet
        rf"{_FOLDER}(?P<split>\w+)-{_SHARD}{_ENDING}",
    )
]
"""Code and its settings are in none of them, since a repository has train.py and test/ too."""


def split_of(name: str) -> str | None:
    """The split that a file's name puts it in: "data/test.jsonl" gives "test"."""
    return _parsed(name)[1]


def _parsed(name: str) -> tuple[str, str | None]:
    """What the names of a dataset's splits have in common, and this file's split."""
    for layout in _LAYOUTS:
        if found := layout.fullmatch(name):
            return found["dataset"], found["split"].lower()
    return name, None


class SplitChoice:
    """Which files of a folder or an archive are read.

    With no split `asked`, a dataset that has a train split gives only that, and any other is whole.
    """

    def __init__(self, asked: str | None, names: Iterable[str] = ()) -> None:
        self._asked = asked and asked.lower()
        self._with_train: set[str] = set()
        for name in names:
            self.meet(name)

    def meet(self, name: str) -> None:
        dataset, split = _parsed(name)
        if split == TRAIN:
            self._with_train.add(dataset)

    def is_undecided(self, name: str) -> bool:
        """Whether a train split that is met later would leave this file out."""
        dataset, split = _parsed(name)
        return bool(split) and not self._asked and dataset not in self._with_train

    def reason_to_skip(self, name: str) -> Message | None:
        dataset, split = _parsed(name)
        wanted = self._asked or (TRAIN if dataset in self._with_train else ALL)
        if split is None or wanted in (split, ALL):
            return None
        return say(
            "The {split} split was left out, and only {wanted} was read. You can choose another, "
            "or all (--split).",
            split=split,
            wanted=wanted,
        )
