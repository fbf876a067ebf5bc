"""Follow-up of every shape in one type, and the one gate that validates it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.errors import OutcomeError
from kernet_core.phrases import counted
from kernet_core.survival import checks
from kernet_core.survival.causes import EITHER, MAX_CAUSES, ONE_CAUSE, Causes, cause_name

MAX_UNITS = 50_000_000
_COLUMNS = ("time", "cause", "entry", "count", "person")


@dataclass(frozen=True, eq=False, init=False)
class Outcome:
    """Each row's follow-up, and how it ended.

    Attributes
    ----------
    time : when follow-up ended.
    cause : 0 if it was censored, 1 for the event, and 2 onward for competing events.
    causes : the names of cause 1, 2 and so on.
    entry : a row is at risk in (entry, time], or from the start if its entry is 0.
    count : the number of units that a row stands for.
    person : a code from 0, shared by the rows of one person.

    The last three are None where they would say nothing.
    """

    time: Floats
    cause: Ints
    causes: Causes
    entry: Floats | None
    count: Ints | None
    person: Ints | None

    def __init__(
        self,
        time: ArrayLike,
        event: ArrayLike,
        entry: ArrayLike | None = None,
        count: ArrayLike | None = None,
        person: ArrayLike | None = None,
    ) -> None:
        times = checks.valid_times(time)
        events = checks.one_per_row(checks.valid_events(event), len(times), "statuses")
        self._fill(
            time=times,
            cause=events.astype(np.int8),
            causes=ONE_CAUSE,
            entry=None if entry is None else checks.valid_entries(entry, times),
            count=None if count is None else checks.valid_counts(count, len(times)),
            person=None if person is None else checks.person_codes(person, len(times)),
        )

    @classmethod
    def from_status(
        cls,
        time: ArrayLike,
        status: ArrayLike,
        event: Any = 1,
        competing: Any = (),
        entry: ArrayLike | None = None,
        count: ArrayLike | None = None,
        person: ArrayLike | None = None,
    ) -> "Outcome":
        """`event` is a status value or a list of them, and each of `competing` is another cause.

        All other values are censored.
        """
        codes, values = pd.factorize(pd.Series(status))
        if blank := int((codes < 0).sum()):
            raise OutcomeError(
                f"The status is blank in {counted(blank, 'row')}. Fill in or leave out each."
            )
        members = [_names(event), *map(_names, _listed(competing))]
        named = [name for names in members for name in names]
        if twice := [name for name in named if named.count(name) > 1]:
            raise OutcomeError(f"The status '{twice[0]}' is named twice. Give it one meaning.")
        number = {name: k + 1 for k, names in enumerate(members) for name in names}
        cause = np.array([number.get(cause_name(value), 0) for value in values], dtype=int)[codes]
        plain = cls(time, cause == 1, entry, count, person)
        return plain.with_causes(cause, tuple(map(EITHER.join, members)))

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Any) -> "Outcome":
        columns = {name: getattr(self, name) for name in _COLUMNS}
        return self._changed(
            **{name: np.atleast_1d(v[rows]) for name, v in columns.items() if v is not None}
        )

    def __repr__(self) -> str:
        competing = f", {self.n_competing:,} competing" * self.has_competing
        late = ", late entry" * (self.entry is not None)
        rows, events = counted(len(self), "row"), counted(self.n_events, "event")
        return f"Outcome({rows}, {events}{competing}{late})"

    @property
    def shape(self) -> tuple[int]:
        """Lets scikit-learn's splitters index an outcome like an array."""
        return (len(self),)

    @cached_property
    def event(self) -> Bools:
        """Whether each row had the event. A competing event is not the event."""
        return _frozen(self.cause == 1)

    @cached_property
    def ended(self) -> Bools:
        """Whether each row had an event of any kind."""
        return _frozen(self.cause > 0)

    @property
    def entries(self) -> Floats:
        return np.zeros(len(self)) if self.entry is None else self.entry

    @property
    def people(self) -> Ints:
        return np.arange(len(self)) if self.person is None else self.person

    @property
    def has_competing(self) -> bool:
        return len(self.causes) > 1

    @cached_property
    def has_repeats(self) -> bool:
        return self.person is not None and bool(np.bincount(self.person, minlength=1).max() > 1)

    @property
    def n_units(self) -> int:
        """Rows times their counts."""
        return len(self) if self.count is None else int(self.count.sum())

    @property
    def n_people(self) -> int:
        """Distinct people times their counts."""
        if not self.has_repeats:
            return self.n_units
        return int(pd.Series(self._counts).groupby(self.people).max().sum())

    @property
    def n_events(self) -> int:
        return int(self._counts[self.event].sum())

    @property
    def n_competing(self) -> int:
        return int(self._counts[self.cause > 1].sum())

    def with_causes(self, cause: Ints, causes: Causes) -> "Outcome":
        if len(causes) > MAX_CAUSES:
            raise OutcomeError(
                f"There are {len(causes)} causes, and Kernet takes {MAX_CAUSES}. Give the rarest "
                "competing events one status."
            )
        return self._changed(cause=cause.astype(np.int8), causes=causes)

    def with_people(self, ids: Any) -> "Outcome":
        """The outcome with these IDs as its people, or as it is if `ids` is None."""
        return self if ids is None else self._changed(person=checks.person_codes(ids, len(self)))

    def of_cause(self, position: int) -> "Outcome":
        """One cause as the event and the others as censoring, which suits hazards but not risks."""
        return self.with_causes(self.cause == position + 1, (self.causes[position],))

    def any_cause(self) -> "Outcome":
        return self.with_causes(self.ended, (EITHER.join(self.causes),))

    def censoring(self) -> "Outcome":
        """The reversed outcome, whose event is being censored."""
        return self.with_causes(~self.ended, ONE_CAUSE)

    def censored_at(self, limit: float) -> "Outcome":
        """What would have been seen had follow-up stopped then. Later entrants have no span."""
        return self._changed(
            time=np.minimum(self.time, limit),
            cause=self.cause * (self.time <= limit),
            entry=None if self.entry is None else np.minimum(self.entry, limit),
        )

    def given(self, elapsed: float) -> "Outcome":
        """The rows still event-free after this time, at risk from then on."""
        if not elapsed:
            return self
        later = self[self.time > elapsed]
        return later._changed(entry=np.maximum(later.entries, elapsed))

    def units(self) -> tuple[Ints, "Outcome"]:
        """Each unit's row, and the outcome with a row per unit. Each copy is another person."""
        rows = np.arange(len(self))
        if self.count is None:
            return rows, self
        if self.n_units > MAX_UNITS:
            raise OutcomeError(
                f"The counts add up to {self.n_units:,} units, and a model takes {MAX_UNITS:,}. "
                "Check the count column, or use a part of the cohort."
            )
        rows = rows.repeat(self.count)
        copies = self[rows]._changed(count=None)
        if self.person is None:
            return rows, copies
        copy = np.arange(len(rows)) - (self.count.cumsum() - self.count)[rows]
        return rows, copies.with_people(self.person[rows] * self.count.max() + copy)

    def joined(self) -> "Outcome":
        """A history with each person's adjoining intervals as one row, so that it counts people."""
        order = np.lexsort((self.time, self.people))
        y = self[order]
        goes_on = (np.diff(y.people) == 0) & (y.entries[1:] == y.time[:-1]) & ~y.ended[:-1]
        entry = y.entries[np.r_[True, ~goes_on]]
        return y[np.r_[~goes_on, True]]._changed(entry=entry if entry.any() else None)

    def from_each_row(self) -> "Outcome":
        """A history with every row as a starting point: what followed it, timed from its entry."""
        last = pd.Series(self.time).groupby(self.people).transform("idxmax").to_numpy()
        # Equal gaps must be equal times, whatever the subtraction leaves in their last digits.
        digits = 11 - int(np.log10(self.time.max() or 1))
        ahead = np.round(self.time[last] - self.entries, digits)
        return self._changed(time=ahead, cause=self.cause[last], entry=None)

    @property
    def _counts(self) -> Ints:
        return np.ones(len(self), dtype=np.int8) if self.count is None else self.count

    def _changed(self, **changes: Any) -> "Outcome":
        """A copy with columns that need no second validation."""
        changed = object.__new__(Outcome)
        changed._fill(**{name: getattr(self, name) for name in (*_COLUMNS, "causes")} | changes)
        return changed

    def _fill(self, **columns: Any) -> None:
        for name, values in columns.items():
            object.__setattr__(self, name, _frozen(values))


def as_outcome(y: Any) -> Outcome:
    """Accept an `Outcome`, or scikit-survival's structured array of a bool and a time."""
    if isinstance(y, Outcome):
        return y
    fields = getattr(getattr(y, "dtype", None), "names", None) or ()
    flags = [name for name in fields if y.dtype[name].kind == "b"]
    if len(fields) != 2 or len(flags) != 1:
        raise OutcomeError(
            "y must be kernet_core.Outcome(time, event), or a structured array with one "
            "true/false field for the event and one numeric field for the time."
        )
    (time_field,) = set(fields) - set(flags)
    return Outcome(y[time_field], y[flags[0]])


def _frozen(values: Any) -> Any:
    if isinstance(values, np.ndarray):
        values.flags.writeable = False
    return values


def _listed(values: Any) -> list[Any]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return list(values) if several else [] if values is None else [values]


def _names(values: Any) -> list[str]:
    return [cause_name(value) for value in _listed(values)]
