"""Each row's time under an outcome definition, or the reason why it has none."""

import re
from dataclasses import dataclass, field

import numpy as np

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.durations import Readings, read_durations
from kernet_core.data.outcome.endings import endings, event_columns
from kernet_core.data.outcome.questions import Answer, Question
from kernet_core.data.outcome.timeline import Timeline
from kernet_core.data.read.table import Table
from kernet_core.errors import OutcomeError
from kernet_core.phrases import counted, quoted_list

# Past this share of rows, a fault is in the definition rather than in a few records.
MANY = 0.1
A_FEW = 3
_MIN_ROWS_TO_SUM = 10
_CODE = re.compile(r"(9+[789]|8{3,}|7{3,})(\.9+)?")


@dataclass(frozen=True)
class Layout:
    """What was worked out from a table's values, so that each part of it can be read alike.

    `step` is the time between a history's snapshots, if they are regular. `period` is the days
    that each lasts, if they have a date to begin on and no end. With `dated_rows`, each row of a
    history has a start date of its own. With `final_status`, each carries the person's last status.
    """

    timeline: Timeline | None = None
    event_columns: tuple[str, ...] = ()
    dated_rows: bool = False
    step: float | None = None
    period: float | None = None
    final_status: bool = False


@dataclass(frozen=True, eq=False)
class FollowUp:
    """A value per row of the table. `start` is the moment of time zero, where there are dates.

    `faults` maps each reason for leaving rows out to those rows, and the first reason counts.
    `conflicts` does the same for rows that are kept although their columns disagree.
    """

    time: Floats
    cause: Ints
    layout: Layout
    faults: dict[str, Bools]
    conflicts: dict[str, Bools] = field(default_factory=dict)
    caveats: tuple[str, ...] = ()
    start: Floats | None = None
    entry: Floats | None = None

    @property
    def usable(self) -> Bools:
        usable = np.ones(len(self.time), dtype=bool)
        for rows in self.faults.values():
            usable &= ~rows
        return usable


def from_durations(
    table: Table, definition: OutcomeDefinition, cause: Ints, judged: Bools, layout: Layout | None
) -> FollowUp:
    """A fault that is common among the `judged` rows stops the reading."""
    columns = {name: durations_in(table, name, definition.unit) for name in definition.time}
    ended = cause > 0
    layout = layout or Layout(event_columns=event_columns(columns, ended))
    found, faults = endings(columns, layout.event_columns, ended), {}
    time = found.values
    for name, column in columns.items():
        unreadable = found.unreadable[name]
        check_readable(name, column.example, unreadable, judged, "numbers in one unit")
        faults[f"'{name}' is not a number (such as '{column.example}')"] = unreadable
        used = time == column.values
        negative = used & (time < 0)
        if many(negative & judged, judged):
            raise OutcomeError(
                f"The time column '{name}' is negative in {counted(negative.sum(), 'row')} (down "
                f"to {time[negative].min():g}). Time counts up from 0: correct them, or name a "
                "code for missing times as a blank marker."
            )
        faults[f"'{name}' is negative (time counts up from 0: correct it in the file)"] = negative
        if name not in definition.declined:
            _check_codes(name, time[judged & used])
    names = quoted_list(list(definition.time))
    faults[f"{names} {'is' if len(columns) == 1 else 'are all'} blank"] = np.isnan(time)
    _check_both_kinds_timed(names, np.isnan(time), ended, judged)
    faults["the time is the sum of all the others, as in a totals row"] = _totals_row(time)
    return FollowUp(time, cause, layout, faults, found.conflicts)


def durations_in(table: Table, name: str, unit: str) -> Readings:
    return read_durations(table.frame[name], table.options, unit).with_strays(table, name)


def many(faulty: Bools, among: Bools) -> bool:
    count, total = faulty.sum(), among.sum()
    return bool(count > max(A_FEW, MANY * total) or 0 < count == total)


def check_readable(name: str, example: str, unreadable: Bools, judged: Bools, form: str) -> None:
    if many(unreadable & judged, judged):
        raise OutcomeError(
            f"The column '{name}' holds values such as '{example}' in "
            f"{counted(unreadable.sum(), 'row')}. Write them as {form}, or name them as blank "
            "markers if they mean that there is none."
        )


def _check_codes(name: str, times: Floats) -> None:
    """A run of nines far above the other times stands for a missing one."""
    codes: list[str] = []
    others = times
    while len(others) and _CODE.fullmatch(code := f"{others.max():.10g}"):
        top = others.max()
        others = others[others < top]
        codes.append(code)
        rows, longest = len(times) - len(others), others.max(initial=0)
        if len(others) > A_FEW and top > (1.25 if rows > A_FEW else 3) * longest:
            raise Question(
                name,
                f"'{name}' is {' or '.join(codes)} in {counted(rows, 'row')}, and otherwise at "
                f"most {longest:g}. Is that a code for a missing time?",
                (
                    Answer("Yes, read it as blank", {"blank": tuple(codes)}),
                    Answer.no(name, "No, it is a real time"),
                ),
            )


def _totals_row(time: Floats) -> Bools:
    """The reader knows totals by their label. This finds one that has none, or an unknown one."""
    return (
        (time > 0)
        & np.isclose(2 * time, np.nansum(time), rtol=1e-6, atol=0)
        & ((time > 0).sum() > _MIN_ROWS_TO_SUM)
    )


def _check_both_kinds_timed(names: str, untimed: Bools, ended: Bools, judged: Bools) -> None:
    """A time that only the dead have would leave a cohort in which everyone dies."""
    for rows, others, kind in ((~ended, ended, "censored rows"), (ended, ~ended, "events")):
        rows, others = rows & judged, others & judged
        lopsided = rows.sum() > A_FEW and others.any() and untimed[others].mean() < 0.5
        if lopsided and untimed[rows].mean() > 0.9:
            raise OutcomeError(
                f"The time ({names}) is missing for {untimed[rows].sum():,} of the {rows.sum():,} "
                f"{kind}, and leaving them out would distort every curve. Add the column that "
                "holds their time as a further time column."
            )
