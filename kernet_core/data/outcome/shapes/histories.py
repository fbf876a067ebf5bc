"""Signs that a person's rows are a history: start and stop rows, snapshots or visits."""

import re

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Floats
from kernet_core.data.outcome.definition import FIRST, HISTORY, SEPARATE
from kernet_core.data.outcome.history import MOST, NEARLY_ALL, Courses
from kernet_core.data.outcome.questions import Answer, Question
from kernet_core.data.outcome.shapes.glimpse import Glimpse, Sharing, holds
from kernet_core.data.outcome.shapes.late_entry import ENTRY_NAME
from kernet_core.errors import OutcomeError

_VISIT_NAME = re.compile(
    rf"{ENTRY_NAME.pattern}|time|\b(day|week|month|year|tenure|date|dt|ady|snapshot|period|age)s?\b"
)
_ADJOINING, _SNAPSHOTS = "that follow on from each other", "at growing times, like snapshots"


def history_question(glimpse: Glimpse, shared: Sharing) -> Question | None:
    given, rows, chosen = glimpse.records.given, shared.rows, glimpse.records.definition.entry
    timeline, since = given.layout.timeline, np.zeros(len(rows))
    if timeline and given.start is not None:
        zero = pd.Series(given.start[rows]).groupby(shared.people).transform("min").to_numpy()
        since = timeline.elapsed(zero, given.start[rows])
    time = given.time[rows] + since
    courses = shared.courses(time)
    later, earlier = courses.rows[~courses.first], courses.rows[~courses.last]

    def adjoins(entry: Floats, slack: float = 0.0) -> bool:
        return holds(np.abs(entry[later] - time[earlier]) <= slack + 1e-9, MOST)

    if holds(courses.gaps(time) > 0, MOST):
        if timeline and since.any() and adjoins(since, timeline.day):
            return _question(glimpse, shared, _ADJOINING, None, since, time)
        for name in [chosen] if chosen else [name for name, _ in glimpse.columns(ENTRY_NAME)]:
            if (entry := glimpse.as_entries(name, rows)) is not None and adjoins(entry):
                return _question(glimpse, shared, _ADJOINING, name, entry, time)
    if not holds(since[later] == 0):
        return None
    if _like_snapshots(courses, time, given.cause[rows] > 0, shared.named):
        entry = np.zeros(len(rows))
        entry[courses.rows] = courses.starts(time, courses.step(time))
        return _question(glimpse, shared, _SNAPSHOTS, None, entry, time)
    return _visits(glimpse, shared)


def visits_without_entry(glimpse: Glimpse) -> Question | None:
    """Rows that all end together cannot each start where the last one ended."""
    records = glimpse.records
    shared = next((s for s in glimpse.sharing if s.column == records.definition.id), None)
    if shared is None or records.given.entry is not None:
        return None
    if not holds(shared.courses(time := records.given.time[shared.rows]).gaps(time) == 0, 0.5):
        return None
    if question := _visits(glimpse, shared):
        return question
    raise OutcomeError(
        f"The rows of each '{shared.column}' end at the same time, so a history needs the time of "
        "each visit. Choose that column as the entry."
    )


def _like_snapshots(courses: Courses, time: Floats, ended: Bools, named: bool) -> bool:
    """Times that never tie, with a regular step or with the events in a telling place."""
    gaps, sizes = courses.gaps(time), np.bincount(courses.person)
    on_the_way, at_the_end = ended[courses.rows[~courses.last]], ended[courses.rows[courses.last]]
    # Rows that linger after the event may repeat its time.
    if not holds((gaps > 0) | on_the_way) or not holds(gaps > 0, 0.5):
        return False
    recurrent = named and on_the_way.all() and not at_the_end.any()
    if (recurrent or courses.step(time)) and (sizes - 2).sum() >= (5 if named else 30):
        return True
    # How unlikely it is that each event would fall on the last row by chance.
    evidence = np.log(sizes[at_the_end]).sum()
    tidy = on_the_way.sum() <= (1 - NEARLY_ALL) * at_the_end.sum()
    return bool(tidy and evidence >= (3 if named else 12))


def _visits(glimpse: Glimpse, shared: Sharing) -> Question | None:
    """A column of times that differ among a person's rows, all before their one end."""
    definition, time = glimpse.records.definition, glimpse.records.given.time[shared.rows]
    # With dates, the end may be written on a person's last row alone.
    if not (glimpse.agree(shared, time) or (definition.cutoff and shared.named)):
        return None
    for name, named in (
        [(definition.entry, True)] if definition.entry else glimpse.columns(_VISIT_NAME)
    ):
        if (entry := glimpse.as_entries(name, shared.rows)) is None or not holds(
            entry <= time, MOST
        ):
            continue
        visits = shared.courses(entry)
        gaps, from_zero = visits.gaps(entry), holds(entry[visits.rows[visits.first]] == 0)
        if holds(gaps > 0) and (named or (from_zero and holds(gaps != 1, 0.5))):
            sign = f"that differ in '{name}', like visits"
            return _question(glimpse, shared, sign, name, entry, time)
    return None


def _question(
    glimpse: Glimpse, shared: Sharing, sign: str, column: str | None, entry: Floats, time: Floats
) -> Question:
    courses, name = shared.courses(entry), shared.column
    rows, entry, time = (values[courses.rows] for values in (shared.rows, entry, time))
    stop = np.where(courses.last, time, np.fmin(time, np.roll(entry, -1)))
    picture = glimpse.picture(rows, glimpse.ids(shared, rows), entry.clip(0), stop)
    history = {"id": name} | ({"entry": column} if column else {}) | {"repeats": HISTORY}
    otherwise = Answer("No, they are separate records", {"id": name, "repeats": SEPARATE})
    if sign not in (_ADJOINING, _SNAPSHOTS):
        otherwise = Answer("No, use each one's first row", history | {"repeats": FIRST})
    return Question(
        name,
        f"Each '{name}' has several rows {sign}. Read as different people, they distort every "
        "curve. Are they one person's history?",
        (Answer("Yes, a history", history), otherwise),
        follow_up=picture,
    )
