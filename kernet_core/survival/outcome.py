"""Right-censored outcomes, and the one gate that validates them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kernet_core.arrays import Bools, Floats
from kernet_core.errors import OutcomeError


@dataclass(frozen=True, eq=False, init=False)
class Outcome:
    """Each row's follow-up time, and whether it ended in the event (True) or was censored."""

    time: Floats
    event: Bools

    def __init__(self, time: ArrayLike, event: ArrayLike) -> None:
        times, events = _valid_times(time), _valid_events(event)
        if len(times) != len(events):
            raise OutcomeError(
                f"There are {len(times):,} times and {len(events):,} statuses. "
                "Give one of each per row."
            )
        for name, values in (("time", times), ("event", events)):
            values.flags.writeable = False
            object.__setattr__(self, name, values)

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Any) -> "Outcome":
        return Outcome(np.atleast_1d(self.time[rows]), np.atleast_1d(self.event[rows]))

    @property
    def shape(self) -> tuple[int]:
        """Lets scikit-learn's splitters index an outcome like an array."""
        return (len(self),)

    @property
    def n_events(self) -> int:
        return int(self.event.sum())

    def censored_at(self, limit: float) -> "Outcome":
        """What would have been seen if follow-up had stopped at this time."""
        return Outcome(np.minimum(self.time, limit), self.event & (self.time <= limit))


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


def _subject(values: ArrayLike, role: str) -> str:
    name = getattr(values, "name", None)
    return f"The {role}" if name is None else f"The {role} column '{name}'"


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _kind(values: ArrayLike) -> str:
    # A column's own type comes first: as an array, dates with a time zone are mere objects.
    return getattr(getattr(values, "dtype", None), "kind", None) or np.asarray(values).dtype.kind


def _numbers(values: ArrayLike, subject: str, advice: str) -> Floats:
    try:
        # NumPy would turn dates and durations into nanoseconds without a word.
        if _kind(values) in "mM":
            raise TypeError
        numbers = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise OutcomeError(f"{subject} holds values that are not numbers. {advice}") from None
    if numbers.ndim != 1:
        raise OutcomeError(f"{subject} must be a single column, with one value per row.")
    if unusable := int((~np.isfinite(numbers)).sum()):
        raise OutcomeError(
            f"{subject} is blank or infinite in {_rows(unusable)}. Fill in or leave out each."
        )
    return numbers


def _valid_times(time: ArrayLike) -> Floats:
    subject = _subject(time, "time")
    times = _numbers(time, subject, "Give each duration as a number, in one unit.")
    if _kind(time) == "b":
        raise OutcomeError(f"{subject} holds true and false. Give the time first, then the status.")
    if negative := int((times < 0).sum()):
        raise OutcomeError(
            f"{subject} is negative in {_rows(negative)} (down to {times.min():g}). "
            "Correct or leave out each: time counts up from 0."
        )
    return times


def _valid_events(event: ArrayLike) -> Bools:
    subject = _subject(event, "status")
    advice = "Say which value is the event, as in Outcome(time, status == 2)."
    codes = _numbers(event, subject, advice)
    if ((codes != 0) & (codes != 1)).any():
        found = ", ".join(f"{code:g}" for code in np.unique(codes)[:6])
        raise OutcomeError(f"{subject} must be 0/1 or true/false, but holds {found}. {advice}")
    return codes == 1
