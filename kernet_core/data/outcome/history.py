"""A person's rows as one course: each row runs from its entry to the next row or to the end."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.outcome.follow_up import A_FEW, FollowUp

# Calendar months differ by a tenth in length.
_STEP_TOLERANCE = 0.15
NEARLY_ALL, MOST = 0.95, 0.8


@dataclass(frozen=True, eq=False)
class Courses:
    """Rows in order of person and time. `first` marks where each person begins."""

    rows: Ints
    first: Bools

    @classmethod
    def of(cls, people: Ints, when: Floats, among: Bools) -> "Courses":
        rows = np.flatnonzero(among)
        # One key sorts several times faster than two, above all if it is partly in order.
        ranks, moments = pd.factorize(when[rows], sort=True)
        rows = rows[np.argsort(people[rows] * len(moments) + ranks, kind="stable")]
        return cls(rows, np.diff(people[rows], prepend=-1) != 0)

    @property
    def last(self) -> Bools:
        return np.roll(self.first, -1)

    @property
    def person(self) -> Ints:
        return self.first.cumsum() - 1

    def only(self, kept: Bools) -> "Courses":
        return Courses(self.rows[kept], np.diff(self.person[kept], prepend=-1) != 0)

    def each(self, reduce: np.ufunc, values: np.ndarray) -> np.ndarray:
        """One figure per person, from values that are in the order of `rows`."""
        return reduce.reduceat(values, np.flatnonzero(self.first)) if len(values) else values

    def gaps(self, values: Floats) -> Floats:
        """The change in a column of the table from each row to the person's next."""
        return np.diff(values[self.rows])[~self.first[1:]]

    def step(self, time: Floats) -> float | None:
        """The time between rows, if it is regular. A last row may be cut short by the event."""
        gaps = self.gaps(time)
        inner = gaps[~self.last[~self.first]]
        gaps = inner if len(inner) > A_FEW else gaps
        if not len(gaps := gaps[gaps > 0]):
            return None
        regular = np.abs(gaps / np.median(gaps) - 1) <= _STEP_TOLERANCE
        return float(np.median(gaps)) if regular.mean() >= MOST else None

    def status_is_final(self, time: Floats, cause: Ints) -> bool:
        """Whether those who had an event have that one on every row, though their times differ."""
        times, causes = time[self.rows], cause[self.rows]
        several = self.each(np.fmax, times) > self.each(np.fmin, times)
        highest = self.each(np.maximum, causes)
        # If it takes an event to begin another row, the events recur.
        if not several[free := highest == 0].any() and several.sum() * free.mean() >= A_FEW:
            return False
        throughout = (self.each(np.minimum, causes) == highest)[several & (highest > 0)]
        return len(throughout) >= A_FEW and bool(throughout.mean() >= NEARLY_ALL)

    def first_event(self, time: Floats, cause: Ints, final_status: bool) -> tuple[Floats, Ints]:
        """For each of `rows`, when its person's first event was (or inf), and its cause."""
        times, causes, person = time[self.rows], cause[self.rows], self.person
        ended = causes > 0
        if final_status:
            ended &= times == self.each(np.fmax, times)[person]
        when = self.each(np.minimum, np.where(ended, times, np.inf))[person]
        return when, self.each(np.maximum, causes * (ended & (times == when)))[person]

    def starts(self, time: Floats, step: float | None) -> Floats:
        """For each of `rows`, where the last one ended.

        A first snapshot covers one step. Were it to reach back to time zero, someone who was there
        before the export began would count as having survived under watch, with today's values.
        """
        times = time[self.rows]
        opening = np.zeros(len(times)) if step is None else times - step
        opening[opening <= _STEP_TOLERANCE * (step or 0)] = 0
        return np.where(self.first, opening.round(10), np.roll(times, 1))


def as_history(follow_up: FollowUp, people: Ints, settled: bool) -> FollowUp:
    """Rows that do not overlap, with a person's first event on the last of them.

    Unless the layout is `settled`, its step and the meaning of its status are worked out here.
    """
    time, entry, layout = follow_up.time, follow_up.entry, follow_up.layout
    usable, order = follow_up.usable, time if entry is None else entry
    courses = Courses.of(people, order, usable)
    if not settled:
        step = courses.step(time) if entry is None else None
        final_status = courses.status_is_final(time, follow_up.cause)
        layout = replace(layout, step=step, final_status=final_status)
    when, cause = courses.first_event(time, follow_up.cause, layout.final_status)
    times, keys = time[courses.rows], order[courses.rows].clip(0)
    late = (keys > when) | ((keys == when) & (times > when) & (entry is not None))
    empty = (keys >= np.minimum(times, when)) & (keys > 0) & (entry is not None)
    live = np.flatnonzero(~late & ~empty)
    # Of two rows for one moment, a later visit corrects the earlier. A later snapshot could be
    # from after the event, with the tenure frozen.
    twin = (np.diff(keys[live]) == 0) & (np.diff(courses.person[live]) == 0)
    doubled = np.zeros(len(keys), dtype=bool)
    doubled[live[1:][twin] if entry is None else live[:-1][twin]] = True

    faults = dict(follow_up.faults)
    for reason, rows in (
        ("after the person's first event", late),
        ("no follow-up after the row's start", empty),
        ("another of the person's rows has the same time", doubled),
    ):
        faults[reason] = np.zeros(len(time), dtype=bool)
        faults[reason][courses.rows[rows]] = True
    kept = ~(late | empty | doubled)
    courses, when, cause, times = courses.only(kept), when[kept], cause[kept], times[kept]
    starts = courses.starts(time, layout.step) if entry is None else keys[kept]
    # Periods such as 1 to 31 January and 1 to 28 February adjoin.
    days = 1.001 * layout.dated_rows + _STEP_TOLERANCE * (layout.period or 0)
    slack = days * layout.timeline.day if layout.timeline else 0
    limit = np.where(courses.last, when, np.roll(starts, -1))
    stops = np.where(limit <= times + slack, limit, times)

    new_time, new_entry, new_cause = (
        time.copy(),
        np.zeros(len(time)),
        np.zeros_like(follow_up.cause),
    )
    new_time[courses.rows], new_entry[courses.rows] = stops, starts
    new_cause[courses.rows] = cause * (courses.last & (stops == when))
    caveats = [
        "Everyone who had an event has it on all of their rows, so the status is read as the final "
        "one, and the event is put at the end of their last row."
    ] * layout.final_status
    return replace(
        follow_up,
        time=new_time,
        entry=new_entry,
        cause=new_cause,
        layout=layout,
        faults=faults,
        caveats=(*follow_up.caveats, *caveats),
    )
