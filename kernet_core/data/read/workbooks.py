"""Excel and OpenDocument workbooks: which sheet holds the data, and its cells as text."""

import datetime
import re
import zipfile
from typing import Any

import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from kernet_core.data.read import limits
from kernet_core.data.read.layout import SAMPLE_ROWS, Grid, find_header
from kernet_core.data.read.sources import Source
from kernet_core.data.read.stored import cell_text, column_of
from kernet_core.errors import FileError

ZIP = b"PK\x03\x04"
_TYPED_DATE = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d\d")
_MIN_DAYS_TO_JUDGE = 8


def read_workbook(source: Source, sheet: str | None) -> Grid:
    chosen, sheets = _open_sheet(source, sheet)
    source.check_shape(chosen.height, chosen.width)
    cells: list[list[Any]] = chosen.to_python()
    header = find_header(source.name, [list(map(cell_text, row)) for row in cells[:SAMPLE_ROWS]])
    if len(sheets) > 1:
        header.notes.append(f"Read the sheet '{chosen.name}', one of {len(sheets)}.")
    columns, typed = [], set()
    for at, name in enumerate(header.names):
        column = [row[at] for row in cells[header.body :]]
        if _has_swapped_dates(column):
            column = [_swapped(cell) for cell in column]
            header.notes.append(
                f"In '{name}', the spreadsheet had swapped day and month wherever it could, and "
                "left the other dates as text. Swapped them back."
            )
        values, own_marks = column_of(column)
        columns.append(values)
        typed |= {at} if own_marks else set()
    body = pa.record_batch(columns, names=header.names)
    return Grid(
        header.names, lambda: iter([body]), header.notes, typed=frozenset(typed), sheets=sheets
    )


def _open_sheet(source: Source, sheet: str | None) -> tuple[CalamineSheet, tuple[str, ...]]:
    with source.open() as file:
        if file.read(4) == ZIP:
            members = zipfile.ZipFile(file).infolist()
            if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
                raise FileError(f"'{source.name}' is a ZIP archive, not a workbook. Unpack it.")
            size = sum(member.file_size for member in members)
            limits.check_bytes(source.name, size, limits.MAX_UNPACKED_WORKBOOK_BYTES, unpacked=True)
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
    sheets = tuple(workbook.sheet_names)
    if sheet is not None and sheet not in sheets:
        raise FileError(
            f"'{source.name}' has no sheet '{sheet}'. Choose one of: {', '.join(sheets)}."
        )
    shown = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    names = (shown or sheets) if sheet is None else [sheet]
    candidates = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    # A cover sheet or a codebook often comes first, and the data is the largest.
    return max(candidates, key=lambda found: found.height * found.width), sheets


def _has_swapped_dates(column: list[Any]) -> bool:
    """A month-first Excel stores 03/04 as March 4 but leaves 25/04 as text, and vice versa."""
    texts = [cell for cell in column if type(cell) is str]
    typed = [max(map(int, found.groups())) for found in map(_TYPED_DATE.match, texts) if found]
    if min(typed, default=0) <= 12:
        return False
    stored = [cell for cell in column if isinstance(cell, datetime.date)]
    enough = len(set(stored)) >= _MIN_DAYS_TO_JUDGE and 2 * len(typed) >= len(stored)
    return enough and all(date.day <= 12 for date in stored)


def _swapped(cell: Any) -> Any:
    return cell.replace(month=cell.day, day=cell.month) if isinstance(cell, datetime.date) else cell
