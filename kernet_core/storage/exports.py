"""Tables out, as CSV that no spreadsheet runs as a formula, or as Parquet."""

import io
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from kernet_core.errors import FileError
from kernet_core.storage.atomic import atomic_write

SUFFIXES = (".csv", ".parquet")
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def write_table(frames: Iterable[pd.DataFrame], path: Path) -> None:
    """Stream frames into one file, which appears only when the last has been written."""
    if path.suffix.lower() not in SUFFIXES:
        raise FileError(f"Cannot tell the format of '{path}'. End its name in .csv or .parquet.")
    with atomic_write(path) as file:
        _write(frames, file, path.suffix.lower())


def table_bytes(frame: pd.DataFrame, suffix: str = ".csv") -> bytes:
    buffer = io.BytesIO()
    _write([frame], buffer, suffix)
    return buffer.getvalue()


def _write(frames: Iterable[pd.DataFrame], file: BinaryIO, suffix: str) -> None:
    with ExitStack() as stack:
        writer = None
        for frame in frames:
            table = _to_arrow(frame, inert=suffix == ".csv")
            if writer is None:
                schema = table.schema
                kind = pa.csv.CSVWriter if suffix == ".csv" else pa.parquet.ParquetWriter
                writer = stack.enter_context(kind(file, schema))
            writer.write_table(table.cast(schema))


def _to_arrow(frame: pd.DataFrame, inert: bool) -> pa.Table:
    columns = []
    for _, column in frame.items():
        mixed = column.dtype == object
        values = pa.array(column.astype("string") if mixed else column, from_pandas=True)
        if mixed or isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype):
            values = _inert(values.cast(pa.string())) if inert else values.cast(pa.string())
        columns.append(values)
    names = pa.array([str(name) for name in frame.columns], pa.string())
    return pa.table(columns, names=(_inert(names) if inert else names).to_pylist())


def _inert(text: pa.Array) -> pa.Array:
    """A leading apostrophe makes a spreadsheet show a cell such as =1+1 and not compute it."""
    risky = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
