"""Partitioned tables and the Dask scheduler that works on them."""

from collections.abc import Collection, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from os import PathLike, cpu_count, fspath
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from kernet_core.analysis.predict.run import stray_sentences
from kernet_core.data.read.columns import read_whole
from kernet_core.data.read.formats import explained_failures
from kernet_core.data.read.frames import know_pandas_types, read_frame
from kernet_core.data.read.options import ColumnType, ReadOptions
from kernet_core.data.read.table import Table, column_type
from kernet_core.errors import FileError, SettingError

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
_DTYPES = {"number": "float64", "category": "string", "date": "datetime64[ns]"}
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
    """Each partition is read as `options` say, like any other table."""

    table: dd.DataFrame
    options: ReadOptions

    @classmethod
    def open(cls, source: Partitioned, options: ReadOptions) -> "Partitions":
        if isinstance(source, dd.DataFrame):
            return cls(source, options)
        if not isinstance(source, str | PathLike):
            raise SettingError(
                f"Give a Dask DataFrame or a Parquet folder's path, not a {type(source).__name__}."
            )
        return cls(_read_parquet(fspath(source)), options)

    @property
    def columns(self) -> list[str]:
        return [str(name) for name in self.table.columns]

    def parts(self, columns: Collection[str] | None = None) -> list[Any]:
        """Each partition as a delayed DataFrame, with `attrs` as `iter_frames` sets them."""
        options = delayed(self.options, traverse=False)
        # Chosen in each task: Dask would merge the partitions of a narrower table.
        chosen = delayed(None if columns is None else frozenset(columns), traverse=False)
        return [delayed(_typed)(part, options, chosen) for part in self.table.to_delayed()]

    def sizes(self, workers: Workers) -> list[int]:
        # Reading one column would be quicker, but Dask then merges the partitions.
        return list(workers.compute(*map(delayed(len), self.table.to_delayed())))

    def sample(self, workers: Workers, rows: int, seed: int) -> Table:
        """About this many rows. Its options say which columns of text hold numbers or dates."""
        if not (n_rows := workers.compute(self.table.shape[0])[0]):
            raise FileError("The partitions hold no rows. Export the records again.")
        share = rows / n_rows
        chosen = self.table.sample(frac=share, random_state=seed) if share < 1 else self.table
        (frame,) = workers.compute(chosen)
        table = Table.from_frame("the sample", frame, self.options)
        found = {name: column_type(table.frame[name]) for name in _text(frame) & set(table.frame)}
        types = {name: found[name] for name in sorted(found) if found[name] != "category"}
        options = replace(table.options, types=types | self.options.types)
        notes = (*table.notes, *stray_sentences(table.strays, table.strays))
        return replace(table, options=options, notes=notes)


def _read_parquet(name: str) -> dd.DataFrame:
    know_pandas_types()
    # Dask would otherwise turn raw bytes into text, and fail on them.
    as_stored = dask.config.set({"dataframe.convert-string": False})
    with explained_failures(name), suppress(FileNotFoundError, ValueError, ImportError), as_stored:
        # Arrow's types keep a long whole-number ID exact in a partition that has a blank.
        table = dd.read_parquet(name, index=False, dtype_backend="pyarrow")
        if columns := [column for column in table.columns if column not in _STORED_INDEX]:
            return table[columns]
    raise FileError(
        f"There is no readable Parquet table at '{name}'. Dask takes a Parquet file, or a folder "
        "of .parquet files."
    )


def _text(part: pd.DataFrame) -> set[str]:
    return {str(name) for name, dtype in part.dtypes.items() if dtype.kind in "OU"}


def _typed(
    part: pd.DataFrame, options: ReadOptions, columns: frozenset[str] | None
) -> pd.DataFrame:
    """One partition cannot settle a type for all, so text stays text unless the options say."""
    if columns is not None:
        part = part[[name for name in part.columns if str(name) in columns]]
    as_text: dict[str, ColumnType] = dict.fromkeys(_text(part), "category")
    reading = replace(options, types=as_text | options.types)
    if part.empty:
        kinds = {name: reading.types.get(str(name), column_type(part[name])) for name in part}
        empty = {str(name): pd.Series(dtype=_DTYPES[kind]) for name, kind in kinds.items()}
        return pd.DataFrame(empty, pd.RangeIndex(len(part)))
    typed = read_whole("a partition", read_frame(part), reading).annotated()
    # Numbers that are whole here may have fractions in the next partition.
    whole = {str(name) for name, dtype in part.dtypes.items() if dtype.kind in "iu"}
    return typed.astype({n: float for n in typed.select_dtypes(int) if n not in whole}, copy=False)
