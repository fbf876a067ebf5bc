"""Tables that come with their types: pandas, Polars, Arrow and Parquet."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from kernet_core.data.read.layout import ROW_NAMES, Grid
from kernet_core.data.read.sources import Source
from kernet_core.data.read.stored import column_of, is_readable, simplified
from kernet_core.errors import FileError

_INDEX_NAMES = {"__index_level_0__": ROW_NAMES, "__null_dask_index__": ROW_NAMES}
_NO_VALUES = (bytes, bytearray, list, tuple, set, dict, np.ndarray)


def read_frame(table: Any) -> Grid:
    """A table in memory. Its column names stay exactly as they are."""
    if isinstance(table, np.ndarray) and (table.ndim == 2 or table.dtype.names):
        table = pd.DataFrame(table)
    if isinstance(table, pd.DataFrame):
        return _read_pandas(table)
    if not hasattr(table, "__arrow_c_stream__") or not hasattr(table, "schema"):
        raise FileError(
            f"Give a file's path, or a pandas, Polars or Arrow table, not a {type(table).__name__}."
        )
    know_pandas_types()
    arrow = table if isinstance(table, pa.Table) else pa.table(table)
    return _arrow_grid(arrow.schema, len(arrow), lambda at: arrow.select(at).to_batches(), str)


def read_parquet(source: Source) -> Grid:
    know_pandas_types()
    with source.open_arrow() as file:
        parquet = pq.ParquetFile(file)
        schema, metadata = parquet.schema_arrow, parquet.metadata
    source.check_shape(metadata.num_rows, len(schema))
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    source.check_unpacked(sum(group.total_byte_size for group in groups))

    def batches(positions: list[int]) -> Iterator[pa.RecordBatch]:
        with source.open_arrow() as file:
            parquet = pq.ParquetFile(file, pre_buffer=False, buffer_size=2**20)
            yield from parquet.iter_batches(columns=[schema.field(at).name for at in positions])

    return _arrow_grid(schema, metadata.num_rows, batches, str.strip)


def _arrow_grid(
    schema: pa.Schema,
    n_rows: int,
    read: Callable[[list[int]], Iterable[pa.RecordBatch]],
    tidy: Callable[[str], str],
) -> Grid:
    """`read` gives the columns at some positions."""
    kept = [at for at, field in enumerate(schema) if is_readable(field.type)]
    notes = [_skipped(field.name) for field in schema if not is_readable(field.type)]
    # pandas stores an index such as 1, 2, 3 only as its start and step.
    ranges = [
        index
        for index in (schema.pandas_metadata or {}).get("index_columns", ())
        if isinstance(index, dict) and index.get("name") not in (None, *schema.names)
        if len(range(index["start"], index["stop"], index["step"])) == n_rows
    ]
    names = [str(index["name"]) for index in ranges]
    names += [_INDEX_NAMES.get(name := schema.field(at).name, tidy(name)) for at in kept]

    def batches() -> Iterator[pa.RecordBatch]:
        done = 0
        for batch in read(kept):
            rows, done = np.arange(done, done + len(batch)), done + len(batch)
            columns = [pa.array(index["start"] + index["step"] * rows) for index in ranges]
            yield pa.record_batch([*columns, *map(simplified, batch.columns)], names=names)

    return Grid(names, batches, notes, only_data=True)


def _read_pandas(frame: pd.DataFrame) -> Grid:
    columns: list[pa.Array] = []
    names, notes, typed = [], [], set()
    for name, values in (*_index_columns(frame), *frame.items()):
        column, own_marks = series_column(values)
        if column is None:
            notes.append(_skipped(str(name)))
            continue
        typed |= {len(columns)} if own_marks else set()
        columns.append(column)
        names.append(str(name))
    table = pa.table(columns, names=names)
    return Grid(
        names, lambda: iter(table.to_batches()), notes, typed=frozenset(typed), only_data=True
    )


def _index_columns(frame: pd.DataFrame) -> Iterator[tuple[Any, pd.Series]]:
    """An index that has a name or holds text says something. Bare row numbers do not."""
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None and frame.index.nlevels == 1 and values.inferred_type == "string":
            name = ROW_NAMES
        if name is not None and name not in frame.columns and name not in _INDEX_NAMES:
            yield name, values.to_series()


def series_column(values: pd.Series) -> tuple[pa.Array | None, bool]:
    """The column, or None if it is unreadable, and `column_of`'s flag."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels, own_marks = series_column(values.cat.categories.to_series())
        if levels is None:
            return None, False
        codes = values.cat.codes.to_numpy()
        coded = pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), levels)
        return simplified(coded), own_marks
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    objects = values.dtype == object or values.dtype.kind == "c"
    if objects and pd.api.types.infer_dtype(values) not in ("string", "empty"):
        cells = values.astype(object).where(values.notna(), None).tolist()
        unreadable = any(isinstance(cell, _NO_VALUES) for cell in cells)
        return (None, False) if unreadable else column_of(cells)
    column = pa.array(values, from_pandas=True)
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return simplified(column) if is_readable(column.type) else None, False


def _skipped(name: str) -> str:
    return f"Skipped '{name}', which holds lists, records or raw bytes."


def know_pandas_types() -> None:
    """Arrow takes a month for a bare count until pandas has once handed it a period."""
    pa.array(pd.array([], dtype="period[D]"))
