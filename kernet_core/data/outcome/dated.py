"""Follow-up from start and end dates, with a cut-off for the rows that have no end yet."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.durations import DAYS_PER_UNIT, Readings
from kernet_core.data.outcome.endings import Endings, endings, event_columns
from kernet_core.data.outcome.follow_up import A_FEW, FollowUp, Layout, check_readable, many
from kernet_core.data.outcome.history import MOST, Courses
from kernet_core.data.outcome.questions import Answer, Question
from kernet_core.data.outcome.timeline import DAY, YEAR, Timeline, even_days, seconds, whole_months
from kernet_core.data.read.table import Table, holds_dates
from kernet_core.errors import OutcomeError
from kernet_core.phrases import counted, quoted_list

_PEOPLE_JUDGED = 2_000
_EVEN_MONTHS = (
    "The dates are whole months apart, so every month counts as 30 days and a year as 360. Months "
    "are the plainer unit."
)


@dataclass(frozen=True, eq=False)
class Dates:
    """Each row's start and end as moments, with placeholders blanked and no cut-off applied.

    Without a status, `cause` says whether an event's date is filled.
    """

    timeline: Timeline
    layout: Layout
    start: Readings
    columns: dict[str, Readings]
    end: Endings
    cause: Ints
    caveats: tuple[str, ...]

    @classmethod
    def of(
        cls,
        table: Table,
        definition: OutcomeDefinition,
        people: Ints,
        cause: Ints | None,
        layout: Layout | None,
    ) -> "Dates":
        timeline = (layout and layout.timeline) or Timeline.of(table.frame, definition)
        first, caveats = str(definition.start), []
        columns = {name: timeline.read(table, name) for name in (first, *definition.end)}
        for name, column in columns.items():
            if (stand_in := timeline.placeholders(column.values, columns[first].values)).any():
                caveats.append(
                    f"'{name}' is {timeline.label(column.values[stand_in][0])} in "
                    f"{counted(stand_in.sum(), 'row')}, which is read as blank."
                )
                columns[name] = replace(column, values=np.where(stand_in, np.nan, column.values))
        start = columns.pop(first)
        if layout is None and definition.is_history and timeline.dated:
            entry = (
                [definition.entry]
                if definition.entry and holds_dates(table.frame[definition.entry])
                else []
            )
            dated = [start, *columns.values(), *(timeline.read(table, name) for name in entry)]
            if any(_a_month_apart(column.values, people) for column in dated):
                timeline = timeline.in_months()
        if timeline.by_month and timeline.per_unit < DAYS_PER_UNIT["months"] - 1:
            caveats.append(_EVEN_MONTHS)
        ended = None if cause is None else cause > 0
        if cause is not None and (layout.period if layout else not columns):
            begins = (
                timeline.read(table, definition.entry).values if definition.entry else start.values
            )
            layout = layout or Layout(
                timeline, period=_period(definition, timeline, begins, people)
            )
            end = Endings(_one_period_on(begins, layout.period or 0), {}, {})
            return cls(timeline, layout, start, {}, end, cause, tuple(caveats))
        layout = layout or Layout(timeline, event_columns(columns, ended))
        if ended is None:
            ended = np.zeros(len(table.frame), dtype=bool)
            for name in layout.event_columns:
                ended |= ~np.isnan(columns[name].values) | columns[name].unreadable
        end = endings(columns, layout.event_columns, ended)
        cause = ended.astype(np.int8) if cause is None else cause
        return cls(timeline, layout, start, columns, end, cause, tuple(caveats))

    @property
    def latest(self) -> float:
        return float(np.nanmax(np.fmax(self.start.values, self.end.values), initial=-np.inf))

    def from_first_start(self, people: Ints) -> tuple[Floats, Floats]:
        """Each person's time zero, and how long after it each row's own start is."""
        zero = pd.Series(self.start.values).groupby(people).transform("min").to_numpy()
        return zero, self.timeline.elapsed(zero, self.start.values)


def _a_month_apart(moments: Floats, people: Ints) -> bool:
    """Whether a person's rows keep to the calendar, but for a last one that may be cut short."""
    courses = Courses.of(people, moments, (people < _PEOPLE_JUDGED) & ~np.isnan(moments))
    gaps = np.diff(even_days(moments[courses.rows]))[~courses.first[1:]]
    inner = gaps[~courses.last[~courses.first]]
    gaps = inner if len(inner) > A_FEW else gaps
    return len(gaps) > A_FEW and bool(whole_months(gaps).mean() >= MOST)


def _period(
    definition: OutcomeDefinition, timeline: Timeline, begins: Floats, people: Ints
) -> float:
    step = Courses.of(people, begins, ~np.isnan(begins)).step(begins)
    if not (step and timeline.dated):
        raise OutcomeError(
            f"With no end date, '{definition.entry or definition.start}' must hold the dates of "
            "regular snapshots, and it does not. Choose the column in which each row ends."
        )
    return step / DAY


def _one_period_on(moments: Floats, days: float) -> Floats:
    months = round(days / DAYS_PER_UNIT["months"])
    if abs(months * DAYS_PER_UNIT["months"] - days) > 0.1 * days:
        return moments + days * DAY
    # By way of the next day, the end of one month leads to the end of another.
    later = pd.to_datetime(moments + DAY, unit="s") + pd.DateOffset(months=months)
    return seconds(later.to_numpy()) - DAY


def from_dates(dates: Dates, definition: OutcomeDefinition, judged: Bools) -> FollowUp:
    """A fault that is common among the `judged` rows stops the reading."""
    timeline, first = dates.timeline, str(definition.start)
    ends = [*definition.end] or [definition.entry or first]
    last = quoted_list(ends)
    start, end, cause = dates.start.values, dates.end.values, dates.cause
    check_readable(first, dates.start.example, dates.start.unreadable, judged, "YYYY-MM-DD")
    faults = {
        f"'{first}' is not a date (such as '{dates.start.example}')": dates.start.unreadable,
        f"'{first}' is blank": np.isnan(start),
    }
    _check_starts(definition, dates, judged)
    judged, open_ended = judged & ~np.isnan(start), np.isnan(end)
    for name, unreadable in dates.end.unreadable.items():
        example = dates.columns[name].example
        check_readable(name, example, unreadable, judged, "YYYY-MM-DD")
        faults[f"'{name}' is not a date (such as '{example}')"] = unreadable
        open_ended &= ~unreadable
    cutoff = timeline.stated(definition.cutoff, "cut-off") if definition.cutoff else None
    far_off = _far_off(definition, dates, cutoff, judged)
    faults[f"the event happened but {last} is blank"] = open_ended & (cause > 0)
    backwards = timeline.elapsed(start, end) < 0
    if many(backwards & judged, judged & ~open_ended):
        raise OutcomeError(
            f"{last} is before '{first}' in {counted(backwards.sum(), 'row')}. Check that the "
            "start and end columns are the right way round, and the order of day and month."
        )
    faults[f"{last} is before '{first}' (correct the dates in the file)"] = backwards

    active, caveats = open_ended & (cause == 0), list(dates.caveats)
    if cutoff is not None:
        if (active & judged).any() and cutoff - dates.latest > (
            dates.latest - np.nanmin(start)
        ) / 4:
            caveats.append(
                f"The cut-off is long after the file's latest date, "
                f"{timeline.label(dates.latest)}. If the file was taken earlier, its active "
                "records look safer than they are: state that day."
            )
        faults[f"'{first}' is after the cut-off"] = too_new = timeline.after(start, cutoff)
        later = timeline.after(end, cutoff)
        if late_events := (judged & later & (cause > 0) & ~too_new & ~far_off).sum():
            caveats.append(f"Censored at the cut-off: {counted(late_events, 'event')} after it.")
        end, cause = np.where(open_ended | later, cutoff, end), cause * ~later
    elif (active & judged).any() and (
        definition.event is None or many(active & judged, judged & (cause == 0))
    ):
        raise cutoff_question(
            ends[0],
            f"{last} is blank in {counted((active & judged).sum(), 'row')}, which means still "
            "active. State the cut-off: the date up to which the file is complete.",
            "cutoff",
            timeline.label(dates.latest),
        )
    else:
        faults[f"{last} is blank and no cut-off is stated"] = active
    time = timeline.elapsed(start, end)
    return FollowUp(time, cause, dates.layout, faults, dates.end.conflicts, tuple(caveats), start)


def cutoff_question(column: str, text: str, option: str, latest: str) -> Question:
    answer = Answer(f"It is complete up to {latest}", {option: latest})
    return Question(column, f"{text} Its latest date is {latest}.", (answer,))


def _check_starts(definition: OutcomeDefinition, dates: Dates, judged: Bools) -> None:
    """Leaving out the ends that have no start would leave out the events."""
    orphans = judged & np.isnan(dates.start.values) & (dates.cause > 0)
    events = judged & (dates.cause > 0)
    if orphans.sum() > max(A_FEW, events.sum() / 2):
        raise OutcomeError(
            f"'{definition.start}' is blank for {orphans.sum():,} of the {events.sum():,} events, "
            "and leaving them out would distort every curve. If a person's dates are on separate "
            "rows, choose the ID column."
        )


def _far_off(
    definition: OutcomeDefinition, dates: Dates, cutoff: float | None, judged: Bools
) -> Bools:
    """Exports write a far-off date, or the day of the export, where there is no end yet.

    Gives the rows with such a date past the cut-off, which are no events after it.
    """
    timeline, end = dates.timeline, dates.end.values
    ended = judged & ~np.isnan(end)
    if not ended.any():
        return ended
    latest = end[ended].max()
    last = ended & (end == latest)
    others = end[ended & ~last]
    before = max(others.max(initial=-np.inf), dates.start.values[judged].max())
    far = len(others) > A_FEW and latest - before > 10 * YEAR / (1 if timeline.dated else DAY)
    day, shared = timeline.label(latest), last.sum() > A_FEW
    far = far and (shared or day.endswith(("12-31", "01-01")))
    name = next((name for name, c in dates.columns.items() if (c.values[last] == latest).any()), "")
    if (cutoff is not None and timeline.after(latest, cutoff)) or name in definition.declined:
        return last & far & (definition.event is None)
    all_events = definition.event is None and bool((ended & (dates.cause > 0))[judged].all())
    if far or (shared and all_events and many(last, judged)):
        raise Question(
            name,
            f"'{name}' is {day}, its latest date, in {counted(last.sum(), 'row')}. Does that stand "
            "for still active? Then it is a blank marker, and the file needs a cut-off.",
            (
                Answer("Yes, read it as blank", {"blank": day}),
                Answer.no(name, "No, it is a real end"),
            ),
        )
    return np.zeros_like(last)
