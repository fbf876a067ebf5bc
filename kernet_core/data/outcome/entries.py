"""When each row came under watch, and how many units it stands for."""

from dataclasses import replace

import numpy as np

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.outcome.dated import Dates
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.durations import Readings, holds_months, read_numbers
from kernet_core.data.outcome.follow_up import FollowUp, check_readable, durations_in, many
from kernet_core.data.outcome.timeline import Timeline
from kernet_core.data.read.table import Table, holds_dates
from kernet_core.errors import OutcomeError
from kernet_core.phrases import counted


def read_entries(
    table: Table, name: str, unit: str, timeline: Timeline | None, start: Floats | None
) -> Readings:
    """A column of times or dates, as the time since `start`. It may be negative."""
    dated = holds_dates(table.frame[name]) or (bool(timeline) and holds_months(table.frame[name]))
    if timeline is None or start is None:
        if dated:
            raise OutcomeError(
                f"The entry column '{name}' holds dates, and the time is a duration. Give the "
                "entry as a duration too, or define the outcome by start and end dates."
            )
        return durations_in(table, name, unit)
    moments = timeline.read(table, name) if dated or not timeline.dated else None
    # Beside day numbers, an entry is either another day number or a duration.
    if moments is None or not (dated or (moments.values >= start).mean() > 0.5):
        return durations_in(table, name, unit)
    return replace(moments, values=timeline.elapsed(start, moments.values))


def with_entries(
    follow_up: FollowUp, table: Table, definition: OutcomeDefinition, judged: Bools
) -> FollowUp:
    name, judged = str(definition.entry), judged & follow_up.usable
    timeline = follow_up.layout.timeline
    column = read_entries(table, name, definition.unit, timeline, follow_up.start)
    entry = column.values
    check_readable(name, column.example, column.unreadable, judged, "the time is written")
    if many((blank := np.isnan(entry)) & judged, judged):
        raise OutcomeError(
            f"The entry column '{name}' is blank in {counted((blank & judged).sum(), 'row')}. For "
            "those who were followed from the start, write 0 or the start date."
        )
    if ((entry > follow_up.time) & judged).sum() > judged.sum() / 2:
        raise OutcomeError(
            f"The entry '{name}' is after the end of follow-up in most rows. Give both on one "
            "scale: the time at entry and the time at the end, from the same time zero."
        )
    faults = follow_up.faults | {f"'{name}' is blank or unreadable": blank}
    if not definition.is_history:
        if timeline is None:
            faults[f"'{name}' is negative"] = entry < 0
        entry = entry.clip(0)
    return replace(follow_up, entry=entry, faults=faults)


def from_first_starts(follow_up: FollowUp, dates: Dates, people: Ints, settled: bool) -> FollowUp:
    """A history's time zero is the person's first start. Later starts are their rows' entries."""
    zero, since = dates.from_first_start(people)
    layout = follow_up.layout
    if not settled:
        layout = replace(layout, dated_rows=has_dated_rows(since, people))
    entry = since if layout.dated_rows else None
    # Rounding makes the sum equal to the next row's entry, where they are the same moment.
    time = follow_up.time + since
    if since.any():
        time, entry = time.round(11), None if entry is None else entry.round(11)
    return replace(follow_up, time=time, entry=entry, start=zero, layout=layout)


def has_dated_rows(since: Floats, people: Ints) -> bool:
    """Whether each of a person's rows has its own start date, and not the person's."""
    return bool((since > 0).sum() > (len(people) - people.max(initial=-1) - 1) / 2)


def under_watch(follow_up: FollowUp, definition: OutcomeDefinition) -> FollowUp:
    """Nobody is at risk before the file begins, and a row must be at risk for some time."""
    entry, faults, timeline = follow_up.entry, dict(follow_up.faults), follow_up.layout.timeline
    if definition.observed_from and timeline and follow_up.start is not None:
        opening = timeline.stated(definition.observed_from, "observed-from date")
        waited = timeline.elapsed(follow_up.start, opening).clip(0)
        faults[f"ended by {definition.observed_from}, when observation began"] = (
            waited >= follow_up.time
        ) & (waited > 0)
        entry = waited if entry is None else np.maximum(entry, waited)
    if entry is not None:
        faults["follow-up ends no later than its entry"] = (entry >= follow_up.time) & (entry > 0)
    return replace(follow_up, entry=entry, faults=faults)


def read_counts(table: Table, name: str, judged: Bools) -> tuple[Floats, dict[str, Bools]]:
    """The units in each row, and the rows that have none."""
    column = read_numbers(table.frame[name], table.options).with_strays(table, name)
    counts, blank = column.values, np.isnan(column.values)
    check_readable(name, column.example, column.unreadable, judged, "whole numbers")
    if (wrong := ~blank & ((counts < 0) | (counts % 1 != 0)))[judged].any():
        raise OutcomeError(
            f"The count column '{name}' holds {counts[wrong & judged][0]:g}. A count is the whole "
            "number of units that a row stands for: sampling weights are not supported."
        )
    if many(blank & judged, judged):
        raise OutcomeError(
            f"The count column '{name}' is blank in {counted((blank & judged).sum(), 'row')}. "
            "Write 1 where a row stands for one unit."
        )
    return counts, {
        f"'{name}' is blank or not a count": blank | wrong,
        f"'{name}' is 0": counts == 0,
    }
