"""Where each person in a history stands on a day: active or not, and by which row."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.outcome.dated import Dates, cutoff_question
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.endings import endings
from kernet_core.data.outcome.entries import read_entries
from kernet_core.data.outcome.follow_up import Layout, durations_in
from kernet_core.data.outcome.history import Courses
from kernet_core.data.outcome.origin import Origin
from kernet_core.data.outcome.repeats import gathered, person_codes
from kernet_core.data.outcome.selection import column_if_any, selected
from kernet_core.data.outcome.statuses import Statuses
from kernet_core.data.outcome.timeline import Timeline
from kernet_core.data.read.table import Table
from kernet_core.errors import OutcomeError

_SINGLE_COLUMNS = ("start", "event", "entry", "id")


@dataclass(frozen=True, eq=False)
class Current:
    """One value per person who had a row by the day, in the order in which people first appear.

    Attributes
    ----------
    rows : the position in the table of their latest row known then.
    active : whether they had had no event of any kind, by a status that is filled and known.
    clock : when that row began, counted from their time zero.
    since : how long before the day it began.
    """

    rows: Ints
    active: Bools
    clock: Floats
    since: Floats


@dataclass(frozen=True, eq=False)
class _Times:
    """Each row's end, its start if stated, and the day asked about, all from its time zero."""

    time: Floats
    entry: Floats | None
    cause: Ints
    now: Floats | None = None
    day: float = 0.0


def current_rows(table: Table, origin: Origin, as_of: str | None = None) -> Current:
    """Nothing after `as_of` is used, and the training file's cut-off is not applied.

    A table without the status column has had no events. A row that has no stated start is dated
    by its end, as a snapshot is, so it is known only from then.
    """
    definition = _as_far_as_present(table.frame, origin.outcome)
    table, places = selected(table, definition, strict=False)
    people = np.arange(len(places))
    if definition.id:
        people = person_codes(table.frame[definition.id])
        if definition.start or (definition.time and definition.event):
            table, _ = gathered(table, definition, people)
    cause, doubtful = _statuses(table, definition, origin)
    if origin.outcome.start:
        found = _from_dates(table, definition, origin, people, cause, doubtful, as_of)
    elif as_of:
        raise OutcomeError(
            "The model's history is timed by durations, so its rows cannot be placed on a date. "
            "Leave the date out, or train on start and end dates."
        )
    else:
        found = _from_durations(table, definition, origin.layout, cause)

    time, now = found.time, found.now
    dated = time if found.entry is None else found.entry
    everything = Courses.of(people, np.nan_to_num(dated, nan=-np.inf), np.ones(len(people), bool))
    # An event whose time is not known has happened all the same.
    event_time = np.full(len(people), np.inf)
    event_time[everything.rows] = everything.first_event(
        np.nan_to_num(time), found.cause, origin.layout.final_status
    )[0]
    known = ~np.isnan(dated) if now is None else dated < now + found.day
    courses = everything.only(known[everything.rows])
    if found.entry is None:
        courses = courses.only(courses.last | (np.diff(time[courses.rows], append=np.inf) != 0))
        starts = courses.starts(time, origin.layout.step)
    else:
        starts = found.entry[courses.rows].clip(0)
    rows, clock = courses.rows[courses.last], starts[courses.last]
    if now is None:
        today, gone = courses.each(np.fmax, time[courses.rows]), np.isfinite(event_time[rows])
    else:
        today, gone = now[rows], event_time[rows] < now[rows] + found.day
    # A row with no follow-up yet may well have no status yet, so the one before it speaks.
    # Nor does one that is still running on the day need a status.
    fresh = ~(time[rows] > clock) & ~courses.first[courses.last]
    doubt = doubtful[rows] & (~fresh | doubtful[np.roll(courses.rows, 1)[courses.last]])
    doubt &= ~(time[rows] >= today + found.day) | (now is None)
    return Current(places[rows], ~gone & ~doubt, clock, np.fmax(today - clock, 0).round(9))


def event_dates(frame: pd.DataFrame, origin: Origin) -> np.ndarray:
    """The date of each row's event, or NaT, by those of the model's end columns that date one."""
    timeline = origin.layout.timeline or Timeline(dated=True)
    table, earliest = Table("", "", frame, origin.reading), np.full(len(frame), np.nan)
    for name in origin.layout.event_columns or origin.outcome.end[:1]:
        if name in frame:
            moments = timeline.read(table, name).values
            moments[timeline.placeholders(moments, moments)] = np.nan
            earliest = np.fmin(earliest, moments)
    return earliest.astype("datetime64[s]")


def _as_far_as_present(frame: pd.DataFrame, trained: OutcomeDefinition) -> OutcomeDefinition:
    def present(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(filter(None, (column_if_any(frame, name) for name in names)))

    definition = replace(
        trained,
        time=present(trained.time),
        end=present(trained.end),
        count=None,
        **{role: column_if_any(frame, getattr(trained, role)) for role in _SINGLE_COLUMNS},  # type: ignore[arg-type]
    )
    needed = [trained.start, trained.entry]
    if not trained.entry and not trained.start and not definition.time:
        needed += trained.time
    if trained.start and not (trained.entry or definition.end):
        needed += trained.end
    if missing := [name for name in needed if name and not column_if_any(frame, name)]:
        raise OutcomeError(
            f"The model learned from histories, and needs '{missing[0]}' to know how far along "
            "each row is. Add that column."
        )
    return definition


def _statuses(
    table: Table, definition: OutcomeDefinition, origin: Origin
) -> tuple[Ints | None, Bools]:
    """Each row's cause if a status gives it, and the rows with a blank or unknown status."""
    if definition.event is None:
        nothing = np.zeros(len(table.frame), dtype=np.int8)
        return nothing if origin.outcome.event else None, nothing > 0
    statuses = Statuses.of(table.frame[definition.event])
    cause, doubtful = statuses.causes(definition), statuses.codes < 0
    if origin.censored_values:
        doubtful = (cause == 0) & ~statuses.among(origin.censored_values)
    return cause, doubtful | statuses.among(definition.excluded_values)


def _from_durations(
    table: Table, definition: OutcomeDefinition, layout: Layout, cause: Ints | None
) -> _Times:
    cause = np.zeros(len(table.frame), dtype=np.int8) if cause is None else cause
    columns = {name: durations_in(table, name, definition.unit) for name in definition.time}
    of_events = tuple(name for name in layout.event_columns if name in columns)
    entry = (
        durations_in(table, definition.entry, definition.unit).values if definition.entry else None
    )
    return _Times(endings(columns, of_events, cause > 0).values, entry, cause)


def _from_dates(
    table: Table,
    definition: OutcomeDefinition,
    origin: Origin,
    people: Ints,
    cause: Ints | None,
    doubtful: Bools,
    as_of: str | None,
) -> _Times:
    of_events = (column_if_any(table.frame, name) for name in origin.layout.event_columns)
    layout = replace(origin.layout, event_columns=tuple(filter(None, of_events)))
    dates = Dates.of(table, definition, people, cause, layout)
    timeline, (zero, since) = dates.timeline, dates.from_first_start(people)
    entry = since if layout.dated_rows else None
    if definition.entry:
        entry = read_entries(table, definition.entry, definition.unit, timeline, zero).values
    if as_of is None:
        # A row whose status is still open shows only that its start has come.
        begun = zero if entry is None else timeline.moment(zero, entry)
        latest = np.fmax(begun, np.where(doubtful, np.nan, dates.end.values))
        raise cutoff_question(
            str(definition.start),
            "The history is dated. State the as-of date: the day from which to forecast.",
            "as_of",
            timeline.label(np.nanmax(latest, initial=0)),
        )
    now = timeline.elapsed(zero, timeline.stated(as_of, "as-of date"))
    time = timeline.elapsed(zero, dates.end.values)
    # The day itself counts, to its end.
    return _Times(time, entry, dates.cause, now, timeline.day * 0.99999 if timeline.dated else 1e-9)
