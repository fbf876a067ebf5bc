"""What each column of an outcome may hold, and the message when it holds something else."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.errors import OutcomeError
from kernet_core.phrases import counted


def one_per_row(values: Any, n_rows: int, what: str) -> Any:
    if len(values) != n_rows:
        raise OutcomeError(
            f"There are {n_rows:,} times and {len(values):,} {what}. Give one of each per row."
        )
    return values


def valid_entries(entry: ArrayLike, time: Floats) -> Floats | None:
    """None if everyone is followed from the start."""
    entries = one_per_row(valid_times(entry, "entry"), len(time), "entry times")
    if never := int(((entries >= time) & (entries > 0)).sum()):
        raise OutcomeError(
            f"{_subject(entry, 'entry')} is at or after the end of follow-up in "
            f"{counted(never, 'row')}. A row is at risk after its entry and up to its time, so "
            "correct or leave out each."
        )
    return entries if entries.any() else None


def valid_counts(count: ArrayLike, n_rows: int) -> Ints | None:
    """None if each row stands for one unit."""
    subject, advice = _subject(count, "count"), "Give the number of units that each row stands for."
    counts = one_per_row(_numbers(count, subject, advice), n_rows, "counts")
    if ((counts < 0) | (counts % 1 != 0) | (counts > 2**53)).any():
        raise OutcomeError(f"{subject} must hold whole numbers from 0. {advice}")
    return counts.astype(np.int64) if (counts != 1).any() else None


def person_codes(ids: Any, n_rows: int) -> Ints | None:
    """A code from 0 per row, shared by rows with one ID, or None if no ID repeats.

    A row with a blank ID is a person of its own.
    """
    codes, distinct = pd.factorize(one_per_row(np.asarray(ids), n_rows, "IDs"))
    blank = codes < 0
    if len(distinct) + blank.sum() == n_rows:
        return None
    return np.where(blank, len(distinct) + np.cumsum(blank) - 1, codes)


def _subject(values: ArrayLike, role: str) -> str:
    name = getattr(values, "name", None)
    return f"The {role}" if name is None else f"The {role} column '{name}'"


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
            f"{subject} is blank or infinite in {counted(unusable, 'row')}. "
            "Fill in or leave out each."
        )
    return numbers


def valid_times(time: ArrayLike, role: str = "time") -> Floats:
    subject = _subject(time, role)
    times = _numbers(time, subject, "Give each duration as a number, in one unit.")
    if _kind(time) == "b":
        raise OutcomeError(f"{subject} holds true and false. Give the time first, then the status.")
    if negative := int((times < 0).sum()):
        raise OutcomeError(
            f"{subject} is negative in {counted(negative, 'row')} (down to {times.min():g}). "
            "Correct or leave out each: time counts up from 0."
        )
    return times


def valid_events(event: ArrayLike) -> Bools:
    subject = _subject(event, "status")
    advice = "Say which value is the event, as in Outcome(time, status == 2)."
    codes = _numbers(event, subject, advice)
    if ((codes != 0) & (codes != 1)).any():
        found = ", ".join(f"{code:g}" for code in np.unique(codes)[:6])
        raise OutcomeError(f"{subject} must be 0/1 or true/false, but holds {found}. {advice}")
    return codes == 1
