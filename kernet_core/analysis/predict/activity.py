"""Who in a file is still active, and how far each has come.

A person's rows may lie anywhere in the file, so this is settled for all of it before any forecast.
"""

from dataclasses import dataclass, fields, replace
from enum import IntEnum, auto

import numpy as np
import pandas as pd

from kernet_core.analysis.predict.request import Request
from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.outcome.current import current_rows, event_dates
from kernet_core.data.outcome.definition import SEPARATE, OutcomeDefinition
from kernet_core.data.outcome.durations import ONE_DAY, stated_date
from kernet_core.data.outcome.origin import Origin
from kernet_core.data.outcome.repeats import person_codes
from kernet_core.data.outcome.selection import meets_conditions, split_condition
from kernet_core.data.outcome.statuses import Statuses
from kernet_core.data.outcome.suggestions import time_survived
from kernet_core.data.read.table import Table, holds_dates
from kernet_core.errors import OutcomeError, SettingError


class State(IntEnum):
    """The first three get a forecast from today, and the first two count in totals and lists."""

    ACTIVE = 0
    LEFT_LATER = auto()
    REPEAT = auto()
    HAD_EVENT = auto()
    COMPETING = auto()
    OTHER_STATUS = auto()
    BLANK_STATUS = auto()
    LEFT_ELSEWHERE = auto()
    OUTSIDE = auto()
    NOT_LATEST = auto()


_NOTES = {
    State.LEFT_LATER: "had the event after the as-of date, so the file is newer than that date",
    State.REPEAT: "repeats an ID, which counts once",
    State.HAD_EVENT: "already had the event",
    State.COMPETING: "already had a competing event",
    State.OTHER_STATUS: "status is neither the event nor one that was censored in training",
    State.BLANK_STATUS: "status is blank",
    State.LEFT_ELSEWHERE: "this ID had an event on another row",
    State.OUTSIDE: "outside the part of the table that the model was trained on",
}


@dataclass(frozen=True, eq=False)
class Standing:
    """One value per row.

    Attributes
    ----------
    elapsed : the time already survived on the row's curve, or None to forecast from its start.
    clock : for a model of histories, the time from the person's time zero to that start.
    latest_only : the file is a history, of which only the active rows are to be forecast.
    """

    state: Ints
    units: Floats
    elapsed: Floats | None = None
    clock: Floats | None = None
    latest_only: bool = False

    def __getitem__(self, rows: slice | Ints) -> "Standing":
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{n: c[rows] for n, c in columns.items() if np.ndim(c)})

    @property
    def active(self) -> Bools:
        return self.state <= State.LEFT_LATER

    @property
    def wanted(self) -> Bools:
        """Anyone has a risk from time zero, but only those still there have one from today."""
        return (self.state <= State.REPEAT) | (self.elapsed is None)

    @property
    def time_survived(self) -> Floats | None:
        if self.clock is None or self.elapsed is None:
            return self.elapsed
        return self.clock + self.elapsed

    @property
    def notes(self) -> dict[str, Bools]:
        return {note: self.state == state for state, note in _NOTES.items()}


def needed_columns(origin: Origin, request: Request, names: list[str]) -> list[str]:
    """Those of the file's columns that `standing` reads."""
    outcome = origin.outcome
    timing = outcome.sources if outcome.is_history else (outcome.event, *outcome.end, outcome.count)
    header = pd.DataFrame(columns=names)
    chosen_by = [split_condition(header, text)[0] for text in outcome.where]
    wanted = {*timing, request.given, request.id, *chosen_by}
    return [name for name in names if name in wanted]


def is_timed_history(outcome: OutcomeDefinition, names: list[str]) -> bool:
    """Whether the model learned from histories, and a file with these columns can be one."""
    return outcome.is_history and bool({*outcome.time, outcome.entry, outcome.start} & {*names})


def standing(table: Table, origin: Origin, request: Request) -> Standing:
    outcome, frame = replace(origin.outcome, id=request.id), table.frame
    people = None
    if request.id and outcome.repeats != SEPARATE and frame[request.id].dropna().duplicated().any():
        people = person_codes(frame[request.id])
    if is_timed_history(outcome, list(frame)) and (request.given is None or people is not None):
        return _of_history(table, replace(origin, outcome=outcome), request.as_of)

    elapsed, state = _elapsed(table, origin, request), _states(frame, origin, request.as_of)
    if people is not None:
        state = _each_person_once(state, people, elapsed)
    units = _units(frame, origin, state)
    if not outcome.is_history:
        return Standing(state, units, elapsed)
    # The values are today's, so the curve starts now.
    if elapsed is None:
        return Standing(state, units, clock=np.zeros(len(frame)))
    return Standing(state, units, elapsed * 0, elapsed)


def _of_history(table: Table, origin: Origin, as_of: str | None) -> Standing:
    if origin.outcome.id is None:
        raise OutcomeError(
            "The model learned from histories, and this file has no ID to say whose each row is. "
            "Name it with --id. If each row is another person, name their time so far with --given."
        )
    now, n_rows = current_rows(table, origin, as_of), len(table.frame)
    state, (since, clock) = np.full(n_rows, State.NOT_LATEST, np.int8), np.full((2, n_rows), np.nan)
    state[now.rows[now.active]] = State.ACTIVE
    since[now.rows], clock[now.rows] = now.since, now.clock
    return Standing(state, _units(table.frame, origin, state), since, clock, latest_only=True)


def _elapsed(table: Table, origin: Origin, request: Request) -> Floats | None:
    if request.given is None:
        if request.as_of:
            raise SettingError(
                "An as-of date needs the column of start dates to count from. Name it as the "
                "given column."
            )
        return None
    unit = origin.outcome.unit
    elapsed = time_survived(table.frame, request.given, request.as_of, unit, table.options)
    timeline = origin.layout.timeline
    if timeline and timeline.by_month and request.as_of and holds_dates(table.frame[request.given]):
        # The model counted calendar months, in which a renewal falls on a whole number.
        starts, day = (
            timeline.read(table, request.given),
            timeline.stated(request.as_of, "as-of date"),
        )
        elapsed = np.where(np.isnan(elapsed), np.nan, timeline.elapsed(starts.values, day))
    if np.isnan(elapsed).all():
        raise OutcomeError(
            f"No row has a time survived: '{request.given}' is blank, unreadable or in the future "
            "throughout. If these records are new, leave out --given to forecast from time zero."
        )
    return elapsed


def _states(frame: pd.DataFrame, origin: Origin, as_of: str | None) -> Ints:
    """Each row's state by its own cells. An event after `as_of` is still to come."""
    outcome, state = origin.outcome, np.zeros(len(frame), dtype=np.int8)
    # A status that is blank throughout says nothing, as in a list of new customers.
    if outcome.event in frame and (statuses := Statuses.of(frame[outcome.event])).labels:
        # Where everyone in training had an event, any other status is taken as active.
        known = origin.censored_values
        state[~statuses.among(known + outcome.censored_values) & bool(known)] = State.OTHER_STATUS
        state[statuses.among(outcome.excluded_values)] = State.OTHER_STATUS
        state[statuses.among(outcome.competing_values)] = State.COMPETING
        state[statuses.among(outcome.event_values)] = State.HAD_EVENT
        state[statuses.codes < 0] = State.BLANK_STATUS
    if outcome.end and (as_of or outcome.event is None):
        ends = event_dates(frame, origin)
        if outcome.event is None:
            state[~np.isnat(ends)] = State.HAD_EVENT
        if as_of:
            later = ends >= stated_date(as_of, "as-of date") + ONE_DAY
            state[_has_left(state) & later] = State.LEFT_LATER
    # A file with none of that part is another population, which the user means to forecast.
    if (inside := meets_conditions(frame, outcome)).any():
        state[~inside] = State.OUTSIDE
    return state


def _each_person_once(state: Ints, people: Ints, elapsed: Floats | None) -> Ints:
    """Of a person's active rows, the one that has come furthest counts."""
    state, gone = state.copy(), np.bincount(people, _has_left(state)) > 0
    state[(state <= State.LEFT_LATER) & gone[people]] = State.LEFT_ELSEWHERE
    rows = np.flatnonzero(state <= State.LEFT_LATER)
    if elapsed is not None:
        rows = rows[np.argsort(-elapsed[rows], kind="stable")]
    state[rows[pd.Series(people[rows]).duplicated()]] = State.REPEAT
    return state


def _has_left(state: Ints) -> Bools:
    return (state == State.HAD_EVENT) | (state == State.COMPETING)


def _units(frame: pd.DataFrame, origin: Origin, state: Ints) -> Floats:
    if (name := origin.outcome.count) not in frame:
        return np.broadcast_to(1.0, len(frame))
    counts = pd.to_numeric(frame[name], errors="coerce").to_numpy(float, na_value=np.nan)
    if not (usable := (counts >= 0) & (counts % 1 == 0) | (state > State.LEFT_LATER)).all():
        raise OutcomeError(
            f"The count '{name}' is not a whole number from 0 in row {usable.argmin() + 1:,}. "
            "Correct it, or remove the column to count each row once."
        )
    return counts
