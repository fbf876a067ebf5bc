"""A file as it was read, with an account of what was decided on the way."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kernet_core.arrays import Ints
from kernet_core.data.levels import level_label
from kernet_core.data.names import find_column, name_words
from kernet_core.data.read.columns import read_whole
from kernet_core.data.read.date_text import PERIOD, DateText, dates_from_numbers
from kernet_core.data.read.frames import read_frame
from kernet_core.data.read.number_text import matches
from kernet_core.data.read.options import ColumnType, ReadOptions
from kernet_core.errors import SettingError
from kernet_core.phrases import counted, quoted_list

_DATE_NAME = re.compile(r"(?<!to )\b(date|timestamp)\b|(dt|\b(at|on|created|start|end))$")


@dataclass(frozen=True, eq=False)
class Table:
    """`strays` counts the words that were read as blanks in columns of numbers or dates.

    `stray_rows` says where they were. `digest` changes with any byte or option. `labels` holds
    the descriptions that a SAS, SPSS or Stata file gives its columns. `sheet` is the one of
    a workbook's `sheets` that was read.
    """

    name: str
    digest: str
    frame: pd.DataFrame = field(repr=False)
    options: ReadOptions = field(default_factory=ReadOptions)
    strays: dict[str, dict[str, int]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    stray_rows: dict[str, Ints] = field(default_factory=dict, repr=False)
    labels: dict[str, str] = field(default_factory=dict, repr=False)
    sheet: str | None = None

    @classmethod
    def from_frame(cls, name: str, frame: Any, options: ReadOptions | None = None) -> "Table":
        """A pandas, Polars or Arrow table, read as a file with the same cells would be."""
        (options := options or ReadOptions()).check()
        typed = read_whole(name, read_frame(frame), options)
        rows = pd.util.hash_pandas_object(typed.frame, index=False).to_numpy()
        layout = [(column, str(dtype)) for column, dtype in typed.frame.dtypes.items()]
        strays = [positions.tolist() for positions in typed.stray_rows.values()]
        content = hashlib.sha256(rows.tobytes()).hexdigest()
        return cls(name, digest_of(content, layout, strays, typed.options), **vars(typed))

    def time_unit(self, column: str) -> str:
        """The unit of time, such as "days", that a column's cells name or store. Else ""."""
        return self.options.time_unit(column)

    @property
    def losses(self) -> list[str]:
        """A sentence for everything in the file that is not in the frame."""
        return [note for note in self.notes if note.startswith("Skipped")] + [
            f"Read {counted(sum(words.values()), 'cell')} of '{name}' as blank: "
            f"{quoted_list(list(words), 3)}."
            for name, words in self.strays.items()
        ]

    def check_types(self) -> None:
        """Refuse a type that was set for no column, and so had no effect."""
        for name in self.options.types:
            if (found := find_column(self.frame, name, SettingError)) != name:
                raise SettingError(f"The file has no column '{name}'. Did you mean '{found}'?")

    @cached_property
    def columns(self) -> pd.DataFrame:
        """One row per column: its type, its numbers of blanks and distinct values, an example."""
        columns = pd.DataFrame(
            [_describe(str(name), column) for name, column in self.frame.items()],
            columns=["column", "type", "blanks", "distinct", "example"],
        )
        if self.labels:
            columns["label"] = columns["column"].map(self.labels).fillna("")
        return columns


def column_type(column: pd.Series) -> ColumnType:
    kind = column.dtype.kind
    return "date" if kind == "M" else "number" if kind in "iufm" else "category"


def holds_dates(column: pd.Series) -> bool:
    """True also for dates that are still text or numbers, and for months such as 2024-03."""
    if column.dtype.kind in "iuf" and _DATE_NAME.search(name_words(str(column.name))):
        dates = dates_from_numbers(column.dropna().to_numpy(float)[:10_000])
        return len(dates) > 0 and not np.isnat(dates).any()
    if column.dtype.kind != "O":
        return column.dtype.kind == "M"
    glimpse = column.iloc[column.notna().to_numpy().nonzero()[0][:50]]
    text = pa.array([str(value) for value in glimpse], pa.string())
    return len(text) > 0 and bool((DateText.parse(text).found | matches(text, PERIOD)).mean() > 0.5)


def digest_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _describe(name: str, column: pd.Series) -> tuple[str, str, int, int, str]:
    filled = column.notna().to_numpy()
    example = level_label(column.iloc[filled.argmax()]) if filled.any() else ""
    example = example.removesuffix(" 00:00:00")
    return name, column_type(column), int((~filled).sum()), column.nunique(), example
