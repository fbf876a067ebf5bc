"""Tables that are worked through part by part, as often as is needed."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol, TypeAlias, TypeVar

import pandas as pd

from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.reading import Scan
from kernet_core.data.read.table import Table

Result = TypeVar("Result")
Tasks: TypeAlias = Callable[[slice], Callable[[pd.DataFrame], Result]]
"""Gives the work to do on the part that holds these rows of the table."""
Frames: TypeAlias = Iterable[tuple[pd.DataFrame, float]]


class Source(Protocol):
    @property
    def columns(self) -> list[str]: ...

    def each(
        self, tasks: Tasks[Result], reading: ReadOptions, columns: Collection[str]
    ) -> Iterator[tuple[Result, float]]:
        """The parts' results in order, each with the share of the table that it ends at."""


@dataclass(frozen=True, eq=False)
class LocalSource:
    """A table on this machine, whose parts are worked on in threads."""

    columns: list[str]
    frames: Callable[[ReadOptions, Collection[str]], Frames]
    threads: int = 1

    @classmethod
    def of_file(cls, scan: Scan, threads: int = 1) -> "LocalSource":
        return cls(list(scan.columns), scan.frames, threads)

    @classmethod
    def of_table(cls, table: Table, threads: int = 1, part_rows: int = 100_000) -> "LocalSource":
        """A table that has been read already, cut up as a file on disk would be."""

        def frames(_: ReadOptions, columns: Collection[str]) -> Frames:
            for start in range(0, len(table.frame), part_rows):
                part = table.frame.iloc[start : start + part_rows][list(columns)]
                # The table's stray words count only once.
                strays = {} if start else table.strays
                part.attrs = {"options": table.options, "notes": table.notes, "strays": strays}
                yield part, min(1, (start + part_rows) / len(table.frame))

        return cls(list(table.frame.columns), frames, threads)

    def each(
        self, tasks: Tasks[Result], reading: ReadOptions, columns: Collection[str]
    ) -> Iterator[tuple[Result, float]]:
        """The caller reads and writes while the threads work, at most one part ahead of them."""
        waiting: deque[tuple[Future[Result], float]] = deque()
        pool, start = ThreadPoolExecutor(self.threads), 0
        try:
            for frame, done in self.frames(reading, columns):
                task = tasks(slice(start, start := start + len(frame)))
                waiting.append((pool.submit(task, frame), done))
                if len(waiting) > self.threads:
                    future, share = waiting.popleft()
                    yield future.result(), share
            for future, share in waiting:
                yield future.result(), share
        finally:
            pool.shutdown(cancel_futures=True)
