"""The rows to analyse and their outcome, with an account of every row left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kernet_core.arrays import Ints
from kernet_core.data.outcome import account
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.durations import own_unit
from kernet_core.data.outcome.follow_up import MANY, Layout
from kernet_core.data.outcome.origin import Origin, dates_digest
from kernet_core.data.outcome.records import PartReader, Records
from kernet_core.data.outcome.selection import (
    column_if_any,
    selected,
    taken,
    with_columns_found,
    with_conditions_that_apply,
)
from kernet_core.data.outcome.shapes import check_shape
from kernet_core.data.outcome.statuses import Statuses, censored_statuses, with_statuses_found
from kernet_core.data.read.table import Table, digest_of
from kernet_core.data.rows import CLOCK, Rows
from kernet_core.errors import OutcomeError
from kernet_core.phrases import counted
from kernet_core.survival.incidence import CumulativeIncidence, cumulative_incidence
from kernet_core.survival.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Cohort:
    """`frame` holds all columns of the rows kept, and `source_rows` their places in the table.

    For a history, `outcome` has start and stop rows. `left_out` lists each other row (counted
    from 1) with its reason, and `conflicts` the rows kept although their columns disagree.
    """

    table: Table
    definition: OutcomeDefinition
    layout: Layout
    frame: pd.DataFrame = field(repr=False)
    outcome: Outcome = field(repr=False)
    source_rows: Ints = field(repr=False)
    left_out: pd.DataFrame = field(repr=False)
    conflicts: pd.DataFrame = field(repr=False)
    censored_values: tuple[str, ...]
    last_day: str
    caveats: tuple[str, ...]

    def rows(self, features: Sequence[str]) -> Rows:
        """These columns and the outcome as models and scores take them, with a row per unit.

        Each row of a history is a starting point, and gains the column `CLOCK`.
        """
        clocked = self.definition.is_history or (CLOCK in features and CLOCK not in self.frame)
        columns = {
            name: self.frame[name].array for name in features if name in self.frame or name != CLOCK
        }
        clock = {CLOCK: self.outcome.entries} if clocked else {}
        return Rows.of(pd.DataFrame(columns | clock, self.frame.index, copy=False), self.landmarks)

    @cached_property
    def landmarks(self) -> Outcome:
        """What followed each row of `frame`. It is `outcome`, unless that is a history."""
        if not self.definition.is_history:
            return self.outcome
        y = self.outcome.from_each_row()
        # Subtraction leaves equal times a hair apart, and a horizon could fall between them.
        if ((time := y.time.round(9)) == y.time).all():
            return y
        return Outcome(time, y.event, None, y.count, y.person).with_causes(y.cause, y.causes)

    @cached_property
    def unit_rows(self) -> Ints:
        """Where each of `rows` lies in `frame`."""
        return self.outcome.units()[0]

    @cached_property
    def curve(self) -> CumulativeIncidence:
        """What became of everyone. A history counts each person once."""
        return cumulative_incidence(self._whole)

    def curve_given(self, elapsed: float) -> CumulativeIncidence:
        """What became of those who were still event-free after this time."""
        return cumulative_incidence(self._whole.given(elapsed)) if elapsed else self.curve

    @cached_property
    def _whole(self) -> Outcome:
        return self.outcome.joined() if self.definition.is_history else self.outcome

    @cached_property
    def digest(self) -> str:
        """Changes with anything that changes the rows or their outcome. A mere label does not."""
        definition, timeline = self.definition, self.layout.timeline
        names = filter(None, (*definition.time, definition.entry))
        converted = any(own_unit(self.frame[name], self.table.options) for name in names)
        unit = definition.unit if converted or (timeline and timeline.counts_days) else ""
        facts = replace(definition, unit=unit, censored_values=(), declined=())
        return digest_of(self.table.digest, facts)

    @cached_property
    def origin(self) -> Origin:
        dates = dates_digest(self.table.frame, self.definition)
        reading = self.table.options
        return Origin(
            self.definition,
            reading,
            self.censored_values,
            self.caveats,
            self.layout,
            dates,
            self.last_day,
        )

    @property
    def reader(self) -> PartReader:
        return PartReader(self.definition, self.table.options, self.layout)

    @cached_property
    def flow(self) -> pd.DataFrame:
        """The rows in the file, those left out for each reason, and those analysed."""
        return account.flow_of(self.left_out, len(self.table.frame))

    @cached_property
    def sentence(self) -> str:
        rule = account.event_rule(self.definition, self.layout.event_columns)
        return account.sentence(self.outcome, self.definition, rule)

    @property
    def account(self) -> list[str]:
        """How the file was read, where its rows went and what the outcome is, line by line."""
        steps = [f"{step}: {rows:,}" for step, rows in self.flow.to_numpy()]
        return [*self.table.notes, *steps, self.sentence]


def build_cohort(table: Table, definition: OutcomeDefinition, *, stored: bool = False) -> Cohort:
    """Apply an outcome definition to a table, or raise a `Question` about what it leaves unclear.

    A `stored` definition was made for another file, so this one may lack its ID column, the
    columns that it selects rows by, and some of its statuses.
    """
    frame = table.frame
    if stored:
        definition = with_conditions_that_apply(frame, definition)
        definition = replace(definition, id=column_if_any(frame, definition.id))
    elif definition.repeats and not definition.id:
        raise OutcomeError("Choose the ID column, which says whose rows are repeats of each other.")
    definition = with_columns_found(table, definition)
    part, places = selected(table, definition, strict=True)
    if definition.event is not None:
        definition = with_statuses_found(Statuses.of(frame[definition.event]), definition, stored)
    records = Records.of(part, definition)
    follow_up = records.follow_up
    censored: tuple[str, ...] = ()
    if records.statuses:
        timed = records.given.usable
        statuses, time = records.statuses.only(timed), records.given.time[timed]
        censored = censored_statuses(statuses, time, definition, stored)
    remarks = check_shape(records)

    usable = follow_up.usable
    rows = np.flatnonzero(usable)
    rest = f"not among the rows where {account.conditions(definition)}"
    conflicts = {reason: found & usable for reason, found in follow_up.conflicts.items()}
    cohort = Cohort(
        table,
        definition,
        follow_up.layout,
        taken(records.table.frame, rows),
        records.outcome(rows),
        places[rows],
        account.by_reason(follow_up.faults, places, len(frame), rest),
        account.by_reason(conflicts, places, len(frame)),
        censored,
        records.last_day,
        (*follow_up.caveats, *remarks),
    )
    _check_usable(cohort)
    return replace(cohort, caveats=(*cohort.caveats, *_caveats(cohort, records)))


def _check_usable(cohort: Cohort) -> None:
    outcome, definition = cohort.outcome, cohort.definition
    if not len(outcome):
        reasons = "; ".join(f"{step} ({rows:,})" for step, rows in cohort.flow.to_numpy()[1:-1])
        raise OutcomeError(f"No row has a usable outcome. {reasons}. Check the columns chosen.")
    if not outcome.n_events:
        raise OutcomeError(
            f"There are no events ({account.event_rule(definition, cohort.layout.event_columns)}) "
            f"among the {counted(len(outcome), 'usable row')}, so there is nothing to learn from. "
            f"Check the {'event value' if definition.event else 'end column and the cut-off'}."
        )


def _caveats(cohort: Cohort, records: Records) -> list[str]:
    outcome, definition = cohort.outcome, cohort.definition
    caveats = [
        f"{reason}: {counted(len(rows), 'row')}, in which the status decides "
        f"({account.row_numbers(rows)})."
        for reason, rows in account.rows_by_reason(cohort.conflicts).items()
    ]
    if outcome.has_repeats and not definition.is_history:
        several = int((np.bincount(outcome.people) > 1).sum())
        caveats.append(
            f"{counted(several, 'value')} of '{definition.id}' came with more than one outcome. "
            "Each such row counts as a record, and one ID's rows stay on one side of every split. "
            "Kaplan-Meier intervals are widened for how alike one ID's outcomes are."
        )
    if outcome.entry is not None and (thin := cohort.curve.event_free.thin_until):
        until = f"{thin:g} {definition.unit}".strip() if definition.unit else f"time {thin:g}"
        caveats.append(
            f"Only a handful had entered by {until}, so each event until then moves the whole "
            "curve. A curve given survival to that time is steadier."
        )
    judged = ~records.spare
    if (lost := (judged & ~records.given.usable).sum()) > MANY * judged.sum():
        caveats.append(
            f"{lost:,} of {judged.sum():,} rows were left out for their time or status. The "
            "results describe the others, who may differ from them."
        )
    return caveats
