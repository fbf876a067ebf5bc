"""How to read a column's cells once its type is settled: as numbers, dates or text."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kernet_core.arrays import Bools
from kernet_core.data.levels import level_key
from kernet_core.data.read.cells import Cells
from kernet_core.data.read.date_text import PLACEHOLDER, DateText, dates_from_numbers
from kernet_core.data.read.number_text import as_mask


@dataclass(frozen=True)
class NumberRule:
    decimal: str | None
    units: tuple[str, ...]
    whole: bool
    note: str = ""
    top_class: dict[str, float] = field(default_factory=dict)

    def read(self, cells: Cells) -> tuple[Any, Bools]:
        """A value per cell, and which of the distinct values are strays."""
        numbers = cells.numbers.read(self.decimal)
        if cells.numbers.units is not None:
            known = as_mask(pc.is_in(cells.numbers.units, pa.array(self.units)))
            numbers = np.where(known, numbers, np.nan)
        for text, number in self.top_class.items():
            numbers = np.where(as_mask(pc.equal(cells.values, text)), number, numbers)
        unread = cells.filled & np.isnan(numbers)
        strays = unread & ~cells.matching("^-$", unread)
        return cells.spread(numbers.astype(np.int64) if self.whole else numbers), strays


@dataclass(frozen=True)
class DateRule:
    day_first: bool
    from_numbers: bool
    note: str = ""
    blanks: tuple[str, ...] = ()

    def read(self, cells: Cells) -> tuple[Any, Bools]:
        dates = cells.dates.day_first if self.day_first else cells.dates.month_first
        if self.from_numbers:
            dates = np.where(np.isnat(dates), dates_from_numbers(cells.numbers.read(".")), dates)
        unread = cells.filled & np.isnat(dates)
        strays = unread & ~cells.matching(f"^-$|{PLACEHOLDER}", unread)
        if self.blanks:
            # A marker that is a date stands for that day, however the file writes it.
            marked = DateText.parse(pa.array([marker.strip() for marker in self.blanks]))
            own, other = (marked.day_first, marked.month_first)[:: 1 if self.day_first else -1]
            days = np.where(np.isnat(own), other, own).astype("datetime64[D]")
            dates = np.where(np.isin(dates.astype(days.dtype), days), np.datetime64("NaT"), dates)
        return cells.spread(dates.astype("datetime64[ns]")), strays


@dataclass(frozen=True)
class TextRule:
    """`levels` maps each spelling to its level. Without it, text stays as it is."""

    levels: dict[str, str] = field(default_factory=dict)
    dtype: str = "category"
    note: str = ""

    def read(self, cells: Cells) -> tuple[Any, Bools]:
        no_strays = np.zeros(len(cells.filled), dtype=bool)
        if not self.levels:
            return pd.arrays.ArrowStringArray(cells.spread(cells.values)), no_strays
        labels = pd.Index(sorted(set(self.levels.values())))
        codes = labels.get_indexer(pd.Index(map(self.levels.get, cells.values.to_pylist())))
        codes = cells.spread(codes.astype(np.int16))
        if self.dtype == "category":
            return pd.Categorical.from_codes(codes, labels, validate=False), no_strays
        truth = pd.array([level_key(label) == "true" for label in labels], dtype="boolean")
        flags = truth.take(codes, allow_fill=True)
        return flags.to_numpy(bool) if self.dtype == "bool" else flags, no_strays


Rule = NumberRule | DateRule | TextRule
