"""Excel workbooks: XLSX through openpyxl, and XLS through xlrd."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import IO, Any

from tokenizer_core.base.errors import say
from tokenizer_core.corpus.charset import NotTextError
from tokenizer_core.corpus.contents import OpenFile, Records, readable_as
from tokenizer_core.corpus.records import Record, Row, filled, find_layout, records_of
from tokenizer_core.corpus.report import FileReport

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def read_xlsx(file: OpenFile) -> Records | None:
    if "xl/workbook.xml" not in file.raw.zip_members:
        return None
    return Records("xlsx", _xlsx_tables(file.raw.stream, file.report))


def _xlsx_tables(stream: IO[bytes], report: FileReport) -> Iterator[Iterator[Record]]:
    import openpyxl

    with readable_as("xlsx", report.name), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It warns of styles and extensions, which hold no text.
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    yield from _sheet_tables(
        {sheet.title: sheet.sheet_state == "visible" for sheet in workbook.worksheets},
        lambda title: _xlsx_rows(workbook[title], report.name),
        report,
    )


def _xlsx_rows(sheet: Any, file: str) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    # Some writers record a sheet's size as one cell, and openpyxl would believe it.
    sheet.reset_dimensions()
    with readable_as("xlsx", file):
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = ["" if value is None else unescape(str(value)) for value in row]
            yield number, [cell.replace("\r\n", "\n") for cell in cells]


def read_xls(file: OpenFile) -> Records | None:
    """A .doc or a locked Office file has the same signature, and is refused when it is read."""
    if not file.raw.signature.startswith(_OLE_SIGNATURE):
        return None
    return Records("xls", _xls_tables(file))


def _xls_tables(file: OpenFile) -> Iterator[Iterator[Record]]:
    import xlrd

    name = file.report.name
    data = file.raw.stream.read()
    try:
        book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), ragged_rows=True)
    except MemoryError:
        raise
    except Exception as error:  # xlrd has many errors for a file that is no plain workbook.
        raise NotTextError(
            "{file} is locked with a password, or is in an old format such as .doc. Open it, and "
            "save a copy as .docx or .xlsx with no password.",
            file=name,
        ) from error

    def rows_of(title: str) -> Iterator[Row]:
        for number, row in enumerate(book.sheet_by_name(title).get_rows(), 1):
            yield number, [_xls_text(cell.value) for cell in row]

    is_visible = {sheet.name: not sheet.visibility for sheet in book.sheets()}
    yield from _sheet_tables(is_visible, rows_of, file.report)


def _xls_text(value: object) -> str:
    """XLS stores every number as a float, so a whole number is written without its ".0"."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _sheet_tables(
    is_visible: Mapping[str, bool],
    rows_of: Callable[[str], Iterator[Row]],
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
            yield records_of(rows_of(title), report)
        elif any(filled(cells) for _, cells in rows_of(title)):
            report.note(say("The sheet {name} has no table, and was left out.", name=title))


def _is_cover(sheet: Iterator[Row]) -> bool:
    """Whether a sheet is only a few lines with no header, such as who exported the workbook."""
    rows = list(islice((cells for _, cells in sheet if filled(cells)), 5))
    return not rows or (len(rows) < 5 and not find_layout(rows).has_header)
