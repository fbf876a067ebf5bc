"""The rows and columns that screening looks at, as plain arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.features.kinds import MIN_LEVEL_ROWS
from kernet_core.data.read.table import column_type
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import sample_rows

SAMPLE_ROWS = 10_000
_MAX_LISTED_NUMBERS = 12
_MAX_JUDGED = 300
# Standard errors. A leak must be far less likely than this to be convicted among so many.
_RELATED = 3.5


@dataclass(frozen=True, eq=False)
class Column:
    """`values` holds numbers, or else a code for each level. Blanks are NaN."""

    values: Floats
    is_number: bool

    @classmethod
    def of(cls, column: pd.Series, rows: Ints) -> "Column":
        if column_type(column) != "number":
            codes = pd.factorize(column.take(rows))[0]
            return cls(np.where(codes < 0, np.nan, codes), False)
        return cls(column.to_numpy(float, na_value=np.nan)[rows], True)

    @cached_property
    def blank(self) -> Bools:
        return np.isnan(self.values)

    @cached_property
    def distinct(self) -> Floats:
        return np.unique(self.values[~self.blank])

    @property
    def is_scale(self) -> bool:
        """A number with a few values, such as a dose or a load, is judged as levels."""
        return self.is_number and len(self.distinct) > _MAX_LISTED_NUMBERS

    @cached_property
    def levels(self) -> Ints:
        """A code per row: 0 for blanks, 1 for rare levels. A scale is 'commonest or not'."""
        codes = np.where(self.blank, 0, self.distinct.searchsorted(self.values) + 2)
        rows = np.bincount(codes, minlength=3)
        if self.is_scale:
            commonest = 2 + rows[2:].argmax()
            usual = (codes == commonest) & (rows[commonest] >= 0.1 * len(codes))
            return np.where(self.blank, 0, 1 + usual)
        return np.where((rows[codes] < MIN_LEVEL_ROWS) & (len(rows) > 4) & ~self.blank, 1, codes)

    @property
    def tenths(self) -> Ints:
        known = np.sort(self.values[~self.blank])
        cuts = known[np.arange(1, 10) * len(known) // 10]
        return np.where(self.blank, 10, cuts.searchsorted(self.values))

    def best_cut(self, side: Bools) -> Ints:
        """The rows either side of the threshold that best sets one side apart, and the blanks."""
        codes = self.distinct.searchsorted(self.values[~self.blank])
        own = side[~self.blank]
        lead = np.bincount(codes, own - own.mean()).cumsum()[:-1]
        return np.where(self.blank, 2, self.values > self.distinct[np.abs(lead).argmax()])


def sampled(y: Outcome) -> Ints:
    """Random rows, topped up with each kind of ending that is rare."""
    rng, few = np.random.default_rng(0), SAMPLE_ROWS // 50
    rows = sample_rows(len(y), SAMPLE_ROWS, rng)
    for cause in range(len(y.causes) + 1):
        if len(y) > SAMPLE_ROWS and (y.cause[rows] == cause).sum() < few:
            pool = np.flatnonzero(y.cause == cause)
            rows = np.union1d(rows, pool[sample_rows(len(pool), few, rng)])
    return rows


def first_rows(history: Outcome) -> tuple[Ints, Outcome]:
    """Each person's first row, and their whole follow-up from there: an ordinary cohort."""
    times = pd.Series(history.time).groupby(history.people)
    first, last = times.idxmin().to_numpy(), history[times.idxmax().to_numpy()]
    whole = Outcome(last.time, last.event, history.entries[first], last.count)
    return first, whole.with_causes(last.cause, last.causes)


def worth_judging(columns: dict[str, Column], y: Outcome) -> dict[str, Column]:
    """Of thousands of columns, such as genes, those with any relation to the time or status."""
    names = [name for name, column in columns.items() if column.is_number]
    if len(names) <= _MAX_JUDGED:
        return columns
    time = rankdata(y.time) - (len(y) + 1) / 2
    among_events = np.where(y.ended, time - time[y.ended].mean(), 0)
    sides = [y.cause == cause for cause in range(len(y.causes) + 1)]
    targets = _standard(np.array([time, among_events, *sides], dtype=float))
    strength = np.zeros(len(names))
    for start in range(0, len(names), _MAX_JUDGED):
        values = np.array([columns[name].values for name in names[start : start + _MAX_JUDGED]])
        blank = np.isnan(values)
        ranks = _standard(rankdata(np.where(blank, -np.inf, values), axis=1))
        forms = (ranks, _standard(ranks**2), _standard(blank.astype(float)))
        scores = [np.abs(form @ targets.T).max(axis=1) for form in forms]
        strength[start : start + _MAX_JUDGED] = np.max(scores, axis=0) * np.sqrt(len(y))
    unrelated = {name for name, score in zip(names, strength, strict=True) if score < _RELATED}
    return {name: column for name, column in columns.items() if name not in unrelated}


def _standard(rows: Floats) -> Floats:
    """Each row centred and of length 1, so that products are correlations."""
    rows = rows - rows.mean(axis=1, keepdims=True)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
