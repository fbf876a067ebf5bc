"""What a column's cells look like. Surveys of a file's stretches add up to that of the whole."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kernet_core.arrays import Bools, Ints
from kernet_core.data.read.cells import MAX_SPELLINGS, Cells, tally
from kernet_core.data.read.date_text import PLACEHOLDER
from kernet_core.data.read.number_text import as_mask

# A float holds 15 digits for certain, so a longer whole number is a code.
_LONGEST_EXACT = 1e15
_MAX_WORDS = 20


@dataclass
class Survey:
    """Counts of cells by kind. `spellings` is None once there are too many to keep."""

    rows: int = 0
    filled: int = 0
    dashes: int = 0
    placeholders: int = 0
    dates: int = 0
    padded: int = 0
    too_long: int = 0
    highest: float = -np.inf
    declared_levels: bool = False
    has_fractions: bool = False
    has_huge: bool = False
    has_bare_hundreds: bool = False
    numbers_by_unit: Counter[str] = field(default_factory=Counter)
    words: set[str] = field(default_factory=set)
    decimal_marks: set[str] = field(default_factory=set)
    date_orders: set[bool] = field(default_factory=set)
    doubtful_number: str | None = None
    doubtful_date: str | None = None
    _spellings: Counter[str] | None = field(default_factory=Counter)
    _uncounted: tuple[pa.Array, Ints, Bools] | None = None

    def add(self, cells: Cells) -> None:
        self.rows += int(cells.counts.sum())
        self.filled += cells.count(cells.filled)
        self.declared_levels |= cells.declared_levels
        self._add_spellings(cells)
        others = cells.filled & ~self._add_numbers(cells)
        if others.any():
            others &= ~self._add_dates(cells)
        if others.any():
            odd = cells.matching(f"^-$|{PLACEHOLDER}", others)
            dashes = cells.matching("^-$", odd)
            self.dashes += cells.count(dashes)
            self.placeholders += cells.count(odd & ~dashes)
            words = cells.values.filter(others & ~odd)
            if len(self.words) <= _MAX_WORDS:
                few = words[:MAX_SPELLINGS].unique()
                few = few if len(few) > _MAX_WORDS else words.unique()
                self.words.update(few[: _MAX_WORDS + 1].to_pylist())

    @property
    def repeats(self) -> bool:
        """Whether values recur as the levels of a category do."""
        return self.spellings is not None and 2 * len(self.spellings) <= self.filled

    @property
    def settled(self) -> bool:
        """Whether the column reads the same whatever the rest of the file looks like."""
        conflict = len(self.decimal_marks) > 1 or len(self.date_orders) > 1
        return not (conflict or self.doubtful_number or self.doubtful_date)

    @property
    def spellings(self) -> Counter[str] | None:
        """Counted only when asked for, which a column of plain numbers never is."""
        if self._uncounted and self._spellings is not None:
            self._spellings.update(tally(*self._uncounted))
            self._spellings = self._spellings if len(self._spellings) <= MAX_SPELLINGS else None
        self._uncounted = None
        return self._spellings

    def _add_spellings(self, cells: Cells) -> None:
        if self.spellings is None or not cells.is_text or len(cells.values) > 1.5 * MAX_SPELLINGS:
            self._spellings = None
        else:
            self._uncounted = cells.values, cells.counts, cells.filled

    def _add_numbers(self, cells: Cells) -> Bools:
        text = cells.numbers
        numbers = text.read(min(text.marks, default="."))
        found = ~np.isnan(numbers)
        if not found.any():
            return found
        self.highest = max(self.highest, np.fmax.reduce(numbers))
        if text.units is None:
            self.numbers_by_unit[""] += cells.count(found)
        else:
            self.numbers_by_unit.update(tally(text.units, cells.counts, found))
        self.decimal_marks |= text.marks
        if not text.marks:
            self.has_bare_hundreds |= bool((numbers[~text.two_ways] >= 100).any())
            if self.doubtful_number is None and text.two_ways.any():
                self.doubtful_number = cells.values[int(text.two_ways.argmax())].as_py()
        self.has_fractions = bool(
            self.has_fractions or (numbers > np.floor(numbers)).any() or text.two_ways.any()
        )
        if not self.has_fractions:
            huge = np.abs(numbers) >= _LONGEST_EXACT
            self.has_huge |= bool(huge.any())
            self.too_long += cells.count(cells.matching(r"^-?\d+$", huge))
        if not self.has_fractions and cells.is_text:
            zero_first = found & as_mask(pc.starts_with(cells.values, "0")) & (numbers != 0)
            self.padded += cells.count(cells.matching(r"^\d+$", zero_first))
        return found

    def _add_dates(self, cells: Cells) -> Bools:
        dates = cells.dates
        self.dates += cells.count(dates.found)
        self.date_orders |= dates.orders
        if self.doubtful_date is None and dates.two_ways.any():
            self.doubtful_date = cells.values[int(dates.two_ways.argmax())].as_py()
        return dates.found
