"""Excel workbooks, through openpyxl."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import IO, Any

from tokenizer_core.base.errors import say
from tokenizer_core.reading import tables
from tokenizer_core.reading.contents import OpenFile, Records, readable_as
from tokenizer_core.reading.records import Record
from tokenizer_core.reading.report import FileReport


def read(file: OpenFile) -> Records | None:
    if "xl/workbook.xml" not in file.source.zip_members:
        return None
    return Records("xlsx", _sheets(file.source.stream, file.report))


def _sheets(stream: IO[bytes], report: FileReport) -> Iterator[Iterator[Record]]:
    import openpyxl

    with readable_as("xlsx", report.name), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About styles and extensions, which hold no text.
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    yield from sheet_tables(
        {sheet.title: sheet.sheet_state == "visible" for sheet in workbook.worksheets},
        lambda title: _rows(workbook[title], report.name),
        report,
    )


def sheet_tables(
    is_visible: Mapping[str, bool],
    rows_of: Callable[[str], Iterator[tables.Row]],
    report: FileReport,
) -> Iterator[Iterator[Record]]:
    """Each sheet is a table of its own, since sheets need not have the same columns."""
    titles = [title for title in is_visible if is_visible[title]]
    for title in is_visible:
        if not is_visible[title]:
            report.note(say("The sheet {name} is hidden, and was passed over.", name=title))
    covers = [title for title in titles if _is_cover(rows_of(title))]
    for title in titles:
        if title not in covers or len(covers) == len(titles):
            yield tables.records_of(rows_of(title), report)
        elif any(tables.filled(cells) for _, cells in rows_of(title)):
            report.note(say("The sheet {name} has no table, and was left out.", name=title))


def _is_cover(sheet: Iterator[tables.Row]) -> bool:
    """A few lines with no header, such as who exported the workbook and when."""
    rows = list(islice((cells for _, cells in sheet if tables.filled(cells)), 5))
    return not rows or (len(rows) < 5 and not tables.find_layout(rows).has_header)


def _rows(sheet: Any, file: str) -> Iterator[tables.Row]:
    from openpyxl.utils.escape import unescape

    # Some writers record a sheet's size as one cell, and openpyxl would believe it.
    sheet.reset_dimensions()
    with readable_as("xlsx", file):
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = ["" if value is None else unescape(str(value)) for value in row]
            yield number, [cell.replace("\r\n", "\n") for cell in cells]
