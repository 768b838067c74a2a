"""Office's compound files. An old workbook is read through xlrd, and the others are refused."""

import io
from collections.abc import Iterator

from tokenizer_core.reading import tables
from tokenizer_core.reading.contents import OpenFile, Records
from tokenizer_core.reading.decoding import NotTextError
from tokenizer_core.reading.formats.xlsx import sheet_tables
from tokenizer_core.reading.records import Record

_SIGNATURE = b"\xd0\xcf\x11\xe0"


def read(file: OpenFile) -> Records | None:
    return Records("xls", _sheets(file)) if file.source.signature.startswith(_SIGNATURE) else None


def _sheets(file: OpenFile) -> Iterator[Iterator[Record]]:
    import xlrd

    name = file.report.name
    data = file.source.stream.read()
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

    def rows_of(title: str) -> Iterator[tables.Row]:
        for number, row in enumerate(book.sheet_by_name(title).get_rows(), 1):
            yield number, [_cell_text(cell.value) for cell in row]

    is_visible = {sheet.name: not sheet.visibility for sheet in book.sheets()}
    yield from sheet_tables(is_visible, rows_of, file.report)


def _cell_text(value: object) -> str:
    """The format keeps every number as a float."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
