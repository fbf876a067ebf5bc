"""Partitioned tables and the Dask scheduler that works on them."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from os import PathLike, cpu_count, fspath
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from kernet_core.analysis.predict.run import stray_sentences
from kernet_core.data.read.cells import Cells
from kernet_core.data.read.column_types import retype
from kernet_core.data.read.formats import explained_failures
from kernet_core.data.read.options import ColumnType, ReadOptions
from kernet_core.data.read.reading import Upload, load_table
from kernet_core.data.read.table import Table, column_type
from kernet_core.errors import FileError, SettingError
from kernet_core.storage.exports import table_bytes

try:
    import dask
    import dask.dataframe as dd
    from dask import distributed
    from distributed.comm import CommClosedError
except ImportError as error:
    raise SettingError(
        "Parquet folders and schedulers need Dask. Install it with: "
        "pip install 'dask[dataframe,distributed]'"
    ) from error

Partitioned: TypeAlias = dd.DataFrame | str | PathLike[str]
"""A Dask DataFrame, or a Parquet file or folder that every worker can read."""
Scheduler: TypeAlias = distributed.Client | str | None
"""An address or a client. With None, Dask's current client or its local threads do the work."""

delayed = dask.delayed
_STORED_INDEX = ("__null_dask_index__", "__index_level_0__")


@dataclass(frozen=True)
class Workers:
    client: distributed.Client | None

    @property
    def n_threads(self) -> int:
        return max(sum(self.client.nthreads().values()) if self.client else cpu_count() or 1, 1)

    def compute(self, *work: Any) -> tuple[Any, ...]:
        try:
            return dask.compute(*work, scheduler=self.client)
        except (distributed.KilledWorker, CancelledError, CommClosedError, ImportError) as error:
            raise SettingError(
                f"The Dask cluster could not finish ({str(error)[:200]}). Check that it is still "
                "running, and that each worker has this Kernet and the memory for a partition."
            ) from error
        except (OSError, pa.ArrowException) as error:
            raise FileError(
                f"A partition could not be read ({str(error)[:200]}). Check that the files are "
                "whole, have the same columns, and can be reached from every worker."
            ) from error


@contextmanager
def connect(scheduler: Scheduler) -> Iterator[Workers]:
    if not isinstance(scheduler, str):
        with suppress(ValueError):
            scheduler = scheduler or distributed.default_client()
        yield Workers(scheduler)
        return
    try:
        client = distributed.Client(scheduler, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise SettingError(
            f"No Dask scheduler answers at '{scheduler}'. Check that it is running, and give its "
            "address as tcp://HOST:PORT."
        ) from error
    with client:
        if not client.nthreads():
            raise SettingError(
                f"The Dask scheduler at '{scheduler}' has no workers, so the work would wait for "
                f"ever. Start one with: dask worker {scheduler}"
            )
        yield Workers(client)


@dataclass(frozen=True, eq=False)
class Partitions:
    """A Dask DataFrame is taken as it is. Files are read as `options` say, like any other."""

    table: dd.DataFrame
    options: ReadOptions
    from_files: bool

    @classmethod
    def open(cls, source: Partitioned, options: ReadOptions) -> "Partitions":
        if isinstance(source, dd.DataFrame):
            return cls(source, options, from_files=False)
        if not isinstance(source, str | PathLike):
            raise SettingError(
                f"Give a Dask DataFrame or a Parquet folder's path, not a {type(source).__name__}."
            )
        return cls(_read_parquet(fspath(source)), options, from_files=True)

    def parts(self) -> list[Any]:
        """Each partition as a delayed DataFrame."""
        parts, options = self.table.to_delayed(), delayed(self.options, traverse=False)
        return [delayed(_typed)(part, options) for part in parts] if self.from_files else parts

    def sizes(self, workers: Workers) -> list[int]:
        # Reading one column would be quicker, but Dask then merges the partitions.
        return list(workers.compute(*map(delayed(len), self.table.to_delayed())))

    def sample(self, workers: Workers, rows: int, seed: int) -> Table:
        """About this many rows. Its options say which columns of text hold numbers."""
        if not (n_rows := workers.compute(self.table.shape[0])[0]):
            raise FileError("The partitions hold no rows. Export the records again.")
        share = rows / n_rows
        chosen = self.table.sample(frac=share, random_state=seed) if share < 1 else self.table
        (frame,), options = workers.compute(chosen), self.options
        if self.from_files:
            options = replace(options, types=_numbers_in_text(frame, options) | options.types)
            frame = _typed(frame, options)
        strays = frame.attrs.pop("strays", {})
        table = Table.from_frame("the sample", frame)
        notes = tuple(stray_sentences(strays, strays))
        return replace(table, options=options, notes=notes)


def _read_parquet(name: str) -> dd.DataFrame:
    with explained_failures(name), suppress(FileNotFoundError, ValueError, ImportError):
        # Nullable types keep a long whole-number ID exact in a partition that has a blank.
        table = dd.read_parquet(name, index=False, dtype_backend="numpy_nullable")
        if columns := [column for column in table.columns if column not in _STORED_INDEX]:
            return table[columns]
    raise FileError(
        f"There is no readable Parquet table at '{name}'. Dask takes a Parquet file, or a folder "
        "of .parquet files."
    )


def _numbers_in_text(frame: pd.DataFrame, options: ReadOptions) -> dict[str, ColumnType]:
    text = frame[[name for name in frame if frame[name].dtype.kind == "O"]]
    if text.empty:
        return {}
    read = load_table(Upload("the sample", table_bytes(text, ".parquet")), options).frame
    return {name: "number" for name in read.columns if column_type(read[name]) == "number"}


def _typed(part: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """Blank markers as blanks, and columns of the wanted types. `attrs` counts stray words."""
    columns, strays = dict(part.items()), {}
    for name, column in part.items():
        stored = column_type(column)
        wanted = options.types.get(str(name), stored)
        plain = stored != "category" or column.dtype.kind == "b"
        if plain and stored == wanted and not options.blanks:
            continue
        text = pa.array(column.astype("string[pyarrow]").fillna("")).cast(pa.string())
        cells = Cells(pa.chunked_array(getattr(text, "chunks", [text]), text.type), options.blanks)
        tidy = pd.Series(pd.arrays.ArrowStringArray(cells.spread(cells.values)), part.index)
        if wanted == "category":
            columns[name] = tidy
        elif wanted == stored:
            columns[name] = column.mask(tidy.isna().to_numpy())
        else:
            values, unread = retype(tidy.rename(name), wanted, options)
            columns[name] = pd.Series(values, part.index)
            if unread.any():
                strays[name] = tidy[unread].value_counts().to_dict()
    typed = pd.DataFrame(columns, copy=False)
    typed.attrs["strays"] = strays
    return typed
