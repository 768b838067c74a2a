"""Files that hold no corpus text: companions of datasets and web pages, and unreadable formats."""

import re

from tokenizer_core.base.errors import Message, say
from tokenizer_core.corpus.charset import NotTextError, not_text
from tokenizer_core.corpus.contents import OpenFile, RunningText

_DATASET_KEYS = {
    "state.json": '"_data_files"',
    "dataset_info.json": '"features"',
    "dataset_infos.json": '"features"',
    "dataset_dict.json": '"splits"',
}
_CACHED_ROWS = re.compile(r"cache-[0-9a-f]{16}(_\d+_of_\d+)?\.arrow")
_PAGE_ASSET = re.compile(r"[_.]files/[^/]*\.(js|css|svg|json)(\.download|\.下载|\.下載)?$")

_BINARY_SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|Rar!\x1a|7z\xbc\xaf|\x7fELF|SQLite format 3\0"
)
_LFS_POINTER = re.compile(r"\s*version https://(git-lfs|hawser)\.github\.com/spec/v\d+\s")


def read_companion(file: OpenFile) -> RunningText | None:
    """Pass over a file that a program saved beside the text, with a note.

    This is no error even if the user named the file, since uploading a folder's files names them
    all.
    """
    if file.asked_format == "text" or not (reason := _companion_reason(file)):
        return None
    file.report.note(reason)
    return RunningText(None, iter(()))


def _companion_reason(file: OpenFile) -> Message | None:
    path = file.raw.name.lower()
    name = path.rpartition("/")[2]
    if name in _DATASET_KEYS and _DATASET_KEYS[name] in file.head:
        return say(
            "{file} only describes a saved dataset, whose text is in its .arrow files.",
            file=file.raw.name,
        )
    if _CACHED_ROWS.fullmatch(name) and not file.raw.named:
        return say("{file} is a cached copy of a dataset's rows.", file=file.raw.name)
    if _PAGE_ASSET.search(path):
        return say("{file} is a script or a style of a saved web page.", file=file.raw.name)
    return None


def refuse_unreadable(file: OpenFile) -> None:
    """Raise for a known format that no reader takes, before it can be mistaken for text."""
    if file.raw.zip_members or _BINARY_SIGNATURE.match(file.raw.signature):
        raise not_text(file.raw.name)
    if file.asked_format == "text":
        return
    if file.head.startswith("{\\rtf"):
        raise NotTextError(
            "{file} is in Rich Text Format. Save it as .docx or .txt and use that.",
            file=file.raw.name,
        )
    if _LFS_POINTER.match(file.head):
        raise NotTextError(
            "{file} is a Git LFS pointer: the real file was not fetched. Run `git lfs pull` in its "
            "repository, or download the file itself.",
            file=file.raw.name,
        )
