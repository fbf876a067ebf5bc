"""Every row of a table under an outcome definition: its follow-up, its person and its count."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.outcome.dated import Dates, from_dates
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.entries import (
    from_first_starts,
    read_counts,
    under_watch,
    with_entries,
)
from kernet_core.data.outcome.follow_up import FollowUp, Layout, from_durations, many
from kernet_core.data.outcome.history import as_history
from kernet_core.data.outcome.repeats import gathered, person_codes, without_repeats
from kernet_core.data.outcome.selection import selected
from kernet_core.data.outcome.statuses import Statuses, cause_names
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.table import Table
from kernet_core.data.rows import as_frame
from kernet_core.errors import OutcomeError
from kernet_core.phrases import counted, quoted_list
from kernet_core.survival.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Records:
    """`given` is each row taken by itself, and `follow_up` allows for the person's other rows.

    The `spare` rows held part of an outcome that now stands on another row.
    """

    table: Table
    definition: OutcomeDefinition
    statuses: Statuses | None
    people: Ints
    spare: Bools
    counts: Floats | None
    given: FollowUp
    follow_up: FollowUp

    @classmethod
    def of(
        cls, table: Table, definition: OutcomeDefinition, layout: Layout | None = None
    ) -> "Records":
        """With a `layout` the table is part of one that has been judged, and nothing stops it."""
        settled, faults, statuses, cause = layout is not None, {}, None, None
        people, spare = np.arange(len(table.frame)), np.zeros(len(table.frame), dtype=bool)
        if definition.id:
            people = person_codes(table.frame[definition.id])
            table, spare = gathered(table, definition, people)
            faults[f"its outcome is joined to the person's first row, by '{definition.id}'"] = spare
        if definition.event:
            statuses = Statuses.of(table.frame[definition.event])
            cause = statuses.causes(definition)
            faults |= _strays(table, definition.event) | statuses.faults(definition)
        judged = np.full(len(people), not settled)
        for rows in faults.values():
            judged &= ~rows
        if definition.time and cause is not None:
            given = from_durations(table, definition, cause, judged, layout)
        else:
            dates = Dates.of(table, definition, people, cause, layout)
            given = from_dates(dates, definition, judged)
            if definition.is_history:
                given = from_first_starts(given, dates, people, settled)
        if statuses and cause is not None:
            _check_censored_not_blank(statuses, given.time, cause, judged)
        counts, faults = None, faults | given.faults
        if definition.count:
            counts, uncounted = read_counts(table, definition.count, judged & given.usable)
            faults |= uncounted
        given = replace(given, faults=faults)
        if definition.entry:
            given = with_entries(given, table, definition, judged)
        if definition.is_history:
            follow_up = under_watch(as_history(given, people, settled), definition)
        else:
            follow_up = under_watch(given, definition)
            if definition.id:
                follow_up = without_repeats(follow_up, table.frame, definition, people)
        return cls(table, definition, statuses, people, spare, counts, given, follow_up)

    @property
    def last_day(self) -> str:
        """The date up to which anyone is followed, or an empty string if there are no dates."""
        found, timeline = self.given, self.given.layout.timeline
        if not (timeline and timeline.dated) or found.start is None:
            return ""
        latest = timeline.moment(found.start, found.time)[found.usable].max(initial=0)
        return self.definition.cutoff or timeline.label(latest)

    def outcome(self, rows: Ints) -> Outcome:
        found = self.follow_up
        entry, count, person = (
            None if column is None else column[rows]
            for column in (found.entry, self.counts, self.people if self.definition.id else None)
        )
        plain = Outcome(found.time[rows], found.cause[rows] == 1, entry, count, person)
        return plain.with_causes(found.cause[rows], cause_names(self.definition))


@dataclass(frozen=True)
class PartReader:
    """Reads parts of a large table by the rules that were settled on a sample of it."""

    definition: OutcomeDefinition
    options: ReadOptions
    layout: Layout

    def read(self, part: pd.DataFrame) -> tuple[Ints, Outcome]:
        """The positions of the usable rows, and their outcome. A history's is start and stop rows.

        It asks nothing and needs no event. A person's rows must all be in one part.
        """
        definition = (
            self.definition if self.definition.repeats else replace(self.definition, id=None)
        )
        whole = Table("a partition", "", as_frame(part).reset_index(drop=True), self.options)
        table, places = selected(whole, definition, strict=False)
        records = Records.of(table, definition, self.layout)
        rows = np.flatnonzero(records.follow_up.usable)
        return places[rows], records.outcome(rows)


def _strays(table: Table, name: str) -> dict[str, Bools]:
    if not (words := table.strays.get(name)):
        return {}
    stray = np.isin(np.arange(len(table.frame)), table.stray_rows[name])
    return {f"'{name}' is not a number ({quoted_list([*words])})": stray}


def _check_censored_not_blank(statuses: Statuses, time: Floats, cause: Ints, judged: Bools) -> None:
    """A status that only the dead have would leave a cohort in which everyone dies."""
    timed = ~np.isnan(time)
    blank = timed & (statuses.codes < 0)
    if judged.any() and cause[judged].all() and many(blank, timed):
        raise OutcomeError(
            f"The status column '{statuses.name}' is blank in {counted(blank.sum(), 'row')} and "
            "an event in all the others, so leaving the blanks out would distort every curve. If "
            "a blank means censored, write a value such as 0 in those cells."
        )
