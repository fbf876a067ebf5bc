"""Tables out, as CSV that no spreadsheet runs as a formula, or as Parquet."""

import codecs
import io
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from kernet_core.errors import FileError
from kernet_core.storage.atomic import atomic_write

SUFFIXES = (".csv", ".parquet")
# Spreadsheets skip spaces and control characters, and some take the full-width signs too.
_FORMULA = r"^([\pZ\pC]*[=+\-@＝＋－＠]|[\t\r\n])"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def write_table(frames: Iterable[pd.DataFrame], path: Path) -> None:
    """Stream frames into one file, which appears only when the last has been written."""
    suffix = table_format(path)
    with atomic_write(path) as file:
        _write(frames, file, suffix)


def table_format(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise FileError(f"Cannot tell the format of '{path}'. End its name in .csv or .parquet.")
    return path.suffix.lower()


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
                writer = stack.enter_context(_writer(file, schema, suffix))
            writer.write_table(table.cast(schema))


def _writer(file: BinaryIO, schema: pa.Schema, suffix: str) -> Any:
    if suffix == ".csv":
        # Excel takes a file as UTF-8 only if it begins with this mark.
        file.write(codecs.BOM_UTF8)
        return pa.csv.CSVWriter(file, schema)
    # Forecasts seldom repeat, and looking for repeats among them is most of the writing time.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    return pa.parquet.ParquetWriter(file, schema, use_dictionary=repeating)


def _to_arrow(frame: pd.DataFrame, inert: bool) -> pa.Table:
    columns = [_column(column, inert) for _, column in frame.items()]
    names = _column(pd.Series([str(name) for name in frame.columns], dtype=object), inert)
    return pa.table(columns, names=names.to_pylist())


def _column(column: pd.Series, inert: bool) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        levels = _column(column.cat.categories.to_series(), inert)
        return levels.take(pa.array(codes, mask=codes < 0))
    if column.dtype.kind in "biufM":
        return pa.array(column, from_pandas=True)
    text = pa.array(column.astype("string[pyarrow]")).cast(pa.string())
    return _inert(text) if inert else text


def _inert(text: pa.Array) -> pa.Array:
    """A leading apostrophe makes a spreadsheet show a cell such as =1+1 and not compute it."""
    risky = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
