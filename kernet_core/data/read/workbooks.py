"""Excel and OpenDocument workbooks: which sheet holds the data, and its cells as they are shown."""

import datetime
import re
import zipfile
from typing import Any

import pyarrow as pa
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotLoaded,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from kernet_core.data.read import limits
from kernet_core.data.read.layout import SAMPLE_ROWS, Grid, find_header
from kernet_core.data.read.sources import Source
from kernet_core.data.read.stored import cell_text, column_of
from kernet_core.data.read.xlsx import UNCALCULATED, Shown, as_shown
from kernet_core.errors import FileError
from kernet_core.phrases import counted

ZIP = b"PK\x03\x04"
_TYPED_DATE = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d\d")
_MIN_DAYS_TO_JUDGE = 8


def read_workbook(source: Source, sheet: str | None) -> Grid:
    chosen, sheets, astray, binary = _open_sheet(source, sheet)
    source.check_shape(chosen.height, chosen.width)
    cells: list[list[Any]] = chosen.to_python(preserve_errors=True)
    merges = _merges(chosen)
    _fill_down(cells, merges)
    header = find_header(
        source.name, [[cell_text(_plain(cell)) for cell in row] for row in cells[:SAMPLE_ROWS]]
    )
    if len(sheets) > 1:
        header.notes.append(f"Read the sheet '{chosen.name}', one of {len(sheets)}.")
    if astray:
        header.notes.append(f"Skipped what lies far from the table, in {', '.join(astray)}.")
    if merges := [merge for merge in merges if merge[0].start >= header.body]:
        _fill_across(cells, merges)
        header.notes.append(
            f"Gave the value of {counted(len(merges), 'merged cell')} to every cell covered."
        )
    columns, typed = [], set()
    for at, name in enumerate(header.names):
        column = [_plain(row[at]) for row in cells[header.body :]]
        if formulas := column.count(UNCALCULATED):
            header.notes.append(
                f"Skipped {counted(formulas, 'formula')} in '{name}' with no stored value. To "
                "store them, open the workbook in a spreadsheet program and save it."
            )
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
        header.names,
        lambda: iter([body]),
        header.notes,
        typed=frozenset(typed),
        sheets=sheets,
        sheet=chosen.name,
        hides_percent=binary,
    )


def _open_sheet(
    source: Source, sheet: str | None
) -> tuple[CalamineSheet, tuple[str, ...], list[str], bool]:
    """The sheet, the names of all, the far-off cells taken out, and whether it is XLS or XLSB."""
    with source.open() as file:
        shown, is_ods, binary = Shown(file), False, True
        if file.read(4) == ZIP:
            members = zipfile.ZipFile(file).infolist()
            if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
                raise FileError(f"'{source.name}' is a ZIP archive, not a workbook. Unpack it.")
            size = sum(member.file_size for member in members)
            limits.check_bytes(source.name, size, limits.MAX_UNPACKED_WORKBOOK_BYTES, unpacked=True)
            shown = as_shown(file)
            is_ods = any(member.filename == "content.xml" for member in members)
            binary = any(member.filename == "xl/workbook.bin" for member in members)
        shown.file.seek(0)
        workbook = CalamineWorkbook.from_filelike(shown.file)
    sheets = tuple(workbook.sheet_names)
    if sheet is not None and sheet not in sheets:
        raise FileError(
            f"'{source.name}' has no sheet '{sheet}'. Choose one of: {', '.join(sheets)}."
        )
    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    names = (visible or sheets) if sheet is None else [sheet]
    candidates = (workbook.get_sheet_by_name(name, load_merged_cells=not is_ods) for name in names)
    # A cover sheet or a codebook often comes first, and the data is the largest.
    chosen = max(candidates, key=lambda found: found.height * found.width)
    return chosen, sheets, shown.astray.get(chosen.name, []), binary


def _merges(sheet: CalamineSheet) -> list[tuple[range, range]]:
    """The rows and columns of each merged cell, counted from the first that hold anything."""
    try:
        merged = sheet.merged_cell_ranges
    except (MergedCellsNotLoaded, MergedCellsNotSupported):
        return []
    top, left = sheet.start or (0, 0)
    return [
        (
            range(first[0] - top, min(last[0] - top + 1, sheet.height)),
            range(first[1] - left, min(last[1] - left + 1, sheet.width)),
        )
        for first, last in merged
        if 0 <= first[0] - top < sheet.height and 0 <= first[1] - left < sheet.width
    ]


def _fill_down(cells: list[list[Any]], merges: list[tuple[range, range]]) -> None:
    """A merged cell keeps its value in its first row only, and means it for all of them."""
    for rows, columns in merges:
        for row in rows[1:]:
            if any(cell != "" for cell in cells[row]):
                cells[row][columns[0]] = cells[rows[0]][columns[0]]


def _fill_across(cells: list[list[Any]], merges: list[tuple[range, range]]) -> None:
    """The same across a record's columns. A title or a footnote stays one cell."""
    for rows, columns in merges:
        for row in (cells[at] for at in rows):
            if sum(cell != "" for cell in row) > 1:
                row[columns.start : columns.stop] = [row[columns[0]]] * len(columns)


def _has_swapped_dates(column: list[Any]) -> bool:
    """A month-first Excel stores 03/04 as March 4 but leaves 25/04 as text, and vice versa."""
    texts = [cell for cell in column if type(cell) is str]
    typed = [max(map(int, found.groups())) for found in map(_TYPED_DATE.match, texts) if found]
    if min(typed, default=0) <= 12:
        return False
    stored = [cell for cell in column if isinstance(cell, datetime.date)]
    enough = len(set(stored)) >= _MIN_DAYS_TO_JUDGE and 2 * len(typed) >= len(stored)
    return enough and all(date.day <= 12 for date in stored)


def _plain(cell: Any) -> Any:
    """An error, such as #DIV/0!, is the word that a CSV export would hold."""
    return cell.value if type(cell) is CellError else cell


def _swapped(cell: Any) -> Any:
    return cell.replace(month=cell.day, day=cell.month) if isinstance(cell, datetime.date) else cell
