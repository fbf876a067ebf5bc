"""How large a table may be. Past a limit, reading stops before memory runs out."""

from kernet_core.errors import FileError

GB = 2**30
MAX_FILE_BYTES = 16 * GB
MAX_UPLOAD_BYTES = 1 * GB
MAX_UNPACKED_UPLOAD_BYTES = 4 * GB
MAX_UNPACKED_WORKBOOK_BYTES = 2 * GB
MAX_ROWS = 50_000_000
MAX_COLUMNS = 25_000
MAX_CELLS = 1_000_000_000


def check_bytes(name: str, size: float, limit: int, *, unpacked: bool = False) -> None:
    if size > limit:
        raise FileError(
            f"'{name}' is larger than the limit of {limit / GB:g} GB{' once unpacked' * unpacked}. "
            "Export fewer rows or columns. A CSV or Parquet file opened from disk, as in "
            f"'kernet app FILE', may hold {MAX_FILE_BYTES / GB:g} GB."
        )


def check_shape(name: str, rows: int = 0, columns: int = 0) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells (rows times columns)"),
    ):
        if count > limit:
            raise FileError(
                f"'{name}' has at least {count:,} {what}, and the limit is {limit:,}. "
                "Export a sample of the rows, or fewer columns."
            )


def line_too_long(name: str) -> FileError:
    return FileError(
        f"'{name}' has a cell or lines too long for a table. Leave out any column that holds "
        "whole documents or pictures, and look for a quotation mark that is never closed."
    )
