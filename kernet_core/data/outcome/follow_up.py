"""Each row's time and event under an outcome definition, or the reason why it has none."""

from dataclasses import dataclass, replace

import numpy as np

from kernet_core.arrays import Bools, Floats
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.durations import (
    ONE_DAY,
    Readings,
    elapsed,
    read_dates,
    read_durations,
    stated_date,
)
from kernet_core.data.read.date_text import Dates
from kernet_core.data.read.table import Table
from kernet_core.errors import OutcomeError
from kernet_core.phrases import counted, quoted_list

# Past this share of rows, a fault is in the definition rather than in a few records.
MANY = 0.1
_A_FEW = 3
_MIN_ROWS_TO_SUM = 10
_DECADE = 3653 * ONE_DAY


@dataclass(frozen=True, eq=False)
class FollowUp:
    """`faults` maps each reason for leaving rows out to those rows. The first reason counts."""

    time: Floats
    event: Bools
    faults: dict[str, Bools]
    caveats: tuple[str, ...] = ()


def from_durations(
    table: Table, definition: OutcomeDefinition, event: Bools, known: Bools
) -> FollowUp:
    """`known` marks the rows whose status is neither blank nor excluded."""
    time = np.full(len(event), np.nan)
    waiting = np.ones(len(event), dtype=bool)
    faults = {}
    for name in definition.time:
        column = read_durations(table.frame[name], table.options, definition.unit)
        column = _with_strays(table, name, column)
        unreadable = waiting & column.unreadable
        _check_readable(name, column.example, unreadable, known, "numbers in one unit")
        faults[f"'{name}' is not a number (such as '{column.example}')"] = unreadable
        time = np.where(waiting, column.values, time)
        waiting &= np.isnan(time) & ~unreadable
        negative = known & (time < 0) & (time == column.values)
        if many(negative, known):
            raise OutcomeError(
                f"The time column '{name}' is negative in {counted(negative.sum(), 'row')} (down "
                f"to {time[negative].min():g}). Time counts up from 0: correct them, or name a "
                "code for missing times as a blank marker."
            )
        faults[f"'{name}' is negative (time counts up from 0: correct it in the file)"] = negative
    names = quoted_list(list(definition.time))
    faults[f"{names} {'is' if len(definition.time) == 1 else 'are all'} blank"] = waiting
    _check_both_kinds_timed(names, np.isnan(time), event, known)
    faults["the time is the sum of all the others, as in a totals row"] = _totals_row(time)
    return FollowUp(time, event, faults)


def from_dates(
    table: Table, definition: OutcomeDefinition, event: Bools | None, known: Bools
) -> FollowUp:
    """Without a status (`event` is None), an end date is the event."""
    first, last = str(definition.start), definition.end[0]
    start, end = (
        _with_strays(table, name, read_dates(table.frame[name], table.options))
        for name in (first, last)
    )
    _check_readable(first, start.example, start.unreadable, known, "YYYY-MM-DD")
    known = known & ~np.isnat(start.values)
    _check_readable(last, end.example, end.unreadable, known, "YYYY-MM-DD")
    open_ended = np.isnat(end.values) & ~end.unreadable
    _check_last_date(definition, start.values, end.values, known)
    event = ~open_ended if event is None else event
    faults = {
        f"'{first}' is not a date (such as '{start.example}')": start.unreadable,
        f"'{first}' is blank": np.isnat(start.values),
        f"'{last}' is not a date (such as '{end.example}')": end.unreadable,
        f"the event happened but '{last}' is blank": open_ended & event,
    }
    backwards = known & (elapsed(start.values, end.values, definition.unit) < 0)
    if many(backwards, known & ~open_ended):
        raise OutcomeError(
            f"'{last}' is before '{first}' in {counted(backwards.sum(), 'row')}. Check that the "
            "start and end columns are the right way round, and the order of day and month."
        )
    faults[f"'{last}' is before '{first}' (correct the dates in the file)"] = backwards

    active, stop, caveats = known & open_ended & ~event, end.values, []
    dates = np.concatenate([start.values, end.values])
    if definition.cutoff:
        cutoff = stated_date(definition.cutoff, "cut-off")
        if active.any() and cutoff - (latest := np.nanmax(dates)) > (latest - np.nanmin(dates)) / 4:
            caveats.append(
                f"The cut-off is long after the file's latest date, {_day(latest)}. If the file "
                "was taken earlier, its active records look safer than they are: state that day."
            )
        faults[f"'{first}' is after the cut-off"] = start.values >= cutoff + ONE_DAY
        later = end.values >= cutoff + ONE_DAY
        if late_events := (known & later & event & (start.values < cutoff + ONE_DAY)).sum():
            caveats.append(f"Censored at the cut-off: {counted(late_events, 'event')} after it.")
        stop, event = np.where(open_ended | later, cutoff, stop), event & ~later
    elif active.any() and (definition.event is None or many(active, known & ~event)):
        raise OutcomeError(
            f"'{last}' is blank in {counted(active.sum(), 'row')}, which means still active. "
            "State the cut-off: the date up to which the file is complete. Its latest date is "
            f"{_day(np.nanmax(dates))}."
        )
    else:
        faults[f"'{last}' is blank and no cut-off is stated"] = active
    return FollowUp(elapsed(start.values, stop, definition.unit), event, faults, tuple(caveats))


def _day(moment: np.datetime64) -> str:
    return str(moment.astype("datetime64[D]"))


def _with_strays(table: Table, name: str, column: Readings) -> Readings:
    """The reader has already turned stray words into blanks, but they do not mean 'no value'."""
    if name not in table.stray_rows:
        return column
    unreadable = column.unreadable.copy()
    unreadable[table.stray_rows[name]] = True
    return replace(column, unreadable=unreadable, example=next(iter(table.strays[name])))


def many(faulty: Bools, among: Bools) -> bool:
    count, total = faulty.sum(), among.sum()
    return bool(count > max(_A_FEW, MANY * total) or 0 < count == total)


def _totals_row(time: Floats) -> Bools:
    """The reader knows totals by their label. This finds one that has none, or an unknown one."""
    return (
        (time > 0)
        & np.isclose(2 * time, np.nansum(time), rtol=1e-6, atol=0)
        & ((time > 0).sum() > _MIN_ROWS_TO_SUM)
    )


def _check_last_date(definition: OutcomeDefinition, start: Dates, end: Dates, known: Bools) -> None:
    """Exports write a far-off date, or the day of the export, where there is no end yet."""
    ended = known & ~np.isnat(end)
    if not ended.any():
        return
    latest = end[ended].max()
    if definition.cutoff and latest >= stated_date(definition.cutoff, "cut-off") + ONE_DAY:
        return
    last = ended & (end == latest)
    others = end[ended & ~last]
    far_off = len(others) > _A_FEW and latest - _DECADE > max(others.max(), start[known].max())
    all_events = definition.event is None and ended.sum() == known.sum()
    if last.sum() > _A_FEW and (far_off or (all_events and many(last, known))):
        raise OutcomeError(
            f"'{definition.end[0]}' is {_day(latest)}, its latest date, in "
            f"{counted(last.sum(), 'row')}. If that stands for still active, name it as a blank "
            "marker and state the cut-off. If not, correct it or choose a status column."
        )


def _check_readable(name: str, example: str, unreadable: Bools, known: Bools, form: str) -> None:
    if many(unreadable & known, known):
        raise OutcomeError(
            f"The column '{name}' holds values such as '{example}' in "
            f"{counted(unreadable.sum(), 'row')}. Write them as {form}, or name them as blank "
            "markers if they mean that there is none."
        )


def _check_both_kinds_timed(names: str, untimed: Bools, event: Bools, known: Bools) -> None:
    """A time that only the dead have would leave a cohort in which everyone dies."""
    for rows, others, kind in ((~event, event, "censored rows"), (event, ~event, "events")):
        rows, others = rows & known, others & known
        lopsided = rows.sum() > _A_FEW and others.any() and untimed[others].mean() < 0.5
        if lopsided and untimed[rows].mean() > 0.9:
            raise OutcomeError(
                f"The time ({names}) is missing for {untimed[rows].sum():,} of the {rows.sum():,} "
                f"{kind}, and leaving them out would distort every curve. Add the column that "
                "holds their time as a further time column."
            )
