"""Texts that come as Python objects: each must be a string, of whole characters."""

import os
import re

from tokenizer_core.base.errors import InputError, say

SURROGATE = re.compile("[\ud800-\udfff]")


def checked_text(text: str) -> str:
    if not isinstance(text, str):
        raise _not_a_string(text)
    try:
        text.encode("utf-16")  # Far faster than a search.
    except UnicodeEncodeError as error:
        raise InputError(
            "The text has half a character (a lone surrogate) at position {position}. Remove it, "
            "or check that the text is UTF-8.",
            position=error.start,
        ) from None
    return text


def _not_a_string(value: object) -> InputError:
    name = type(value).__name__
    if value is None or name in ("float", "NAType"):  # As pandas gives an empty cell.
        fix = say('Leave out the missing values, as with df["text"].dropna().')
    elif isinstance(value, os.PathLike):
        fix = say("To read files, pass Corpus(paths).")
    elif hasattr(value, "as_py"):
        fix = say('Convert the column first, as with table["text"].to_pylist().')
    else:
        fix = say('Pass one string for each document, such as [row["text"] for row in rows].')
    return InputError(
        "Each text must be a string, but one is of type {type}. {fix}", type=name, fix=fix
    )
