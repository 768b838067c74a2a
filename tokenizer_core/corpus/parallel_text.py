"""Parallel text: the same lines in several languages."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from xxhash import xxh3_64_hexdigest

from tokenizer_core.base.errors import InputError
from tokenizer_core.corpus.archives import RawFile, Unpacker
from tokenizer_core.corpus.charset import NotTextError, lines_of
from tokenizer_core.corpus.contents import Records, read_file
from tokenizer_core.corpus.files import File
from tokenizer_core.corpus.languages import language_from_name, language_named
from tokenizer_core.corpus.readers import csv, json
from tokenizer_core.corpus.records import TITLE_ROWS, Record, filled, mean_words
from tokenizer_core.corpus.report import FileReport

ParallelText = dict[str, list[str]]
"""The lines of each language. Lines with the same index are translations of each other."""

MAX_BYTES = 200 << 20
_SAMPLE_LINES = 200


def read_parallel(files: Sequence[File]) -> ParallelText:
    """Read one table with a column for each language, or one line-aligned file for each."""
    if sum(file.size for file in files) > MAX_BYTES:
        raise InputError(
            "A parallel text can be at most {limit} MB. Use a part of it.", limit=MAX_BYTES >> 20
        )
    lines: dict[str, list[str]] = {}
    columns: ParallelText = {}
    whole_tables = []
    for raw in _unpacked(files):
        try:
            contents = read_file(raw, FileReport(raw.name), asked_format="text")
        except NotTextError:
            if raw.named:
                raise
            continue
        if isinstance(contents, Records):
            table = _columns(next(iter(contents.tables), []))
            columns |= table
        elif contents.format != "text" and not raw.named:
            continue  # This may be the paper that describes the dataset, for example.
        else:
            text = "".join(contents.blocks).rstrip("\n")
            lines[raw.name] = list(lines_of([text], raw.name))
            table = _start_as_table(raw.name, lines[raw.name])
        if sum(bool(language_named(name)) for name in table) > 1:
            whole_tables.append(raw.name)
    # Beside a binary table, text files such as a README are passed over.
    if len(whole_tables) > 1 or (whole_tables and len(lines) > 1 and not columns):
        raise InputError(
            "{file} is a whole parallel text, and cannot be joined with other files. Give it by "
            "itself.",
            file=whole_tables[-1],
        )
    if len(lines) == 1 and not columns:
        columns = _columns(_text_records(*next(iter(lines.items()))))
    elif not columns:
        columns = _aligned(lines)
    if len(columns) < 2:
        raise InputError(
            "A parallel text needs two languages or more: a table with a header and a column for "
            "each, or a folder with a file for each."
        )
    return columns


def _start_as_table(name: str, lines: list[str]) -> ParallelText:
    """The first lines as the columns of a table, or an empty dict if they are not a table."""
    try:
        return _columns(_text_records(name, lines[:_SAMPLE_LINES]))
    except InputError:
        return {}


def _unpacked(files: Sequence[File]) -> Iterator[RawFile]:
    unpacker = Unpacker(MAX_BYTES)
    for file in files:
        with file.open() as stream:
            yield from unpacker.open(stream, file.name, file.named)


def _aligned(files: Mapping[str, list[str]]) -> ParallelText:
    names = list(files)
    if odd := [name for name in names if len(files[name]) != len(files[names[0]])]:
        raise InputError(
            "{file} has {count:,} lines and {other} has {expected:,}. Line-aligned files must have "
            "the same number.",
            file=odd[0],
            count=len(files[odd[0]]),
            other=names[0],
            expected=len(files[names[0]]),
        )
    codes = [language_from_name(name) for name in names]
    return dict(zip(codes if len(set(codes)) == len(codes) else names, files.values(), strict=True))


def _text_records(name: str, lines: list[str]) -> Iterable[Record]:
    """Parse JSON or CSV. Unlike a corpus's table, it always has a header and no JSON in cells."""
    sample = lines[:_SAMPLE_LINES]
    if json.find_format("\n".join(sample), sample):
        return json.document_records(["\n".join(lines)], FileReport(name))
    separator = csv.find_separator(sample, name, expected=True) or ","
    rows = list(csv.rows_of(lines, separator, csv.is_padded(lines, separator)))
    # Rows of a title may stand above the header, which is the first row with the most names.
    names = [sum(map(_may_name_a_language, cells)) for _, cells in rows[:TITLE_ROWS]]
    if not names:
        return []
    (_, header), *body = rows[names.index(max(names)) :]
    return [
        (line, dict(zip(map(str.strip, header), cells, strict=False)))
        for line, cells in body
        if filled(cells)
    ]


def _may_name_a_language(cell: str) -> bool:
    return len(cell) < 30 and cell.strip()[:1].isalpha() and len(cell.split()) < 4


def _columns(records: Iterable[Record]) -> ParallelText:
    """The columns that hold words. They are judged by content, since "id" may be Indonesian."""
    rows = [record.get("translation", record) for _, record in records if isinstance(record, dict)]
    rows = [row for row in rows if isinstance(row, dict)]
    columns = {
        name: [str(row.get(name) or "") for row in rows] for name in dict.fromkeys(chain(*rows))
    }
    return {
        name: lines
        for name, lines in columns.items()
        if name and mean_words([*filter(None, lines[:50])]) >= 1
    }


def complete_lines(
    parallel: Mapping[str, Sequence[str]], barred: frozenset[str] = frozenset()
) -> ParallelText:
    """The lines that every language has, without those whose `line_hash` is `barred`."""
    rows = zip(*parallel.values(), strict=True)
    kept = [
        row for row in rows if all(map(str.strip, row)) and barred.isdisjoint(map(line_hash, row))
    ]
    return {name: [row[index] for row in kept] for index, name in enumerate(parallel)}


def line_hash(line: str) -> str:
    """A tokenizer stores this for each parallel line it trained on, to keep it out of tests."""
    return xxh3_64_hexdigest(line.strip().encode(errors="replace"))
