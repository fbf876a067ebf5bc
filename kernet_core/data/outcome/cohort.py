"""The rows to analyse and their outcome, with an account of every row left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.levels import level_key
from kernet_core.data.names import find_column, named_like_id
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.durations import read_durations
from kernet_core.data.outcome.follow_up import MANY, FollowUp, from_dates, from_durations, many
from kernet_core.data.outcome.origin import Origin
from kernet_core.data.outcome.statuses import Statuses
from kernet_core.data.read.table import Table, digest_of
from kernet_core.data.rows import Rows
from kernet_core.errors import OutcomeError
from kernet_core.phrases import counted, quoted_list
from kernet_core.survival.incidence import CumulativeIncidence, cumulative_incidence
from kernet_core.survival.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Cohort:
    """`frame` holds all columns of the rows kept, and `source_rows` their places in the table.

    `left_out` lists each other row (counted from 1) with its reason, and `flow` sums them up.
    """

    table: Table
    definition: OutcomeDefinition
    frame: pd.DataFrame = field(repr=False)
    outcome: Outcome = field(repr=False)
    source_rows: Ints = field(repr=False)
    left_out: pd.DataFrame = field(repr=False)
    flow: pd.DataFrame = field(repr=False)
    sentence: str
    caveats: tuple[str, ...]
    digest: str

    def rows(self, features: Sequence[str]) -> Rows:
        """These columns and the outcome as models and scores take them, with a row per unit."""
        columns = {name: self.frame[name].array for name in features}
        return Rows.of(pd.DataFrame(columns, self.frame.index, copy=False), self.outcome)

    @cached_property
    def unit_rows(self) -> Ints:
        """Where each of `rows` lies in `frame`."""
        return self.outcome.units()[0]

    @cached_property
    def curve(self) -> CumulativeIncidence:
        """What became of everyone."""
        return cumulative_incidence(self.outcome)

    @property
    def origin(self) -> Origin:
        return Origin(self.definition, self.table.options, self.censored_values, self.caveats)

    @cached_property
    def censored_values(self) -> tuple[str, ...]:
        """The statuses of the rows that are censored."""
        if self.definition.event is None:
            return ()
        statuses = Statuses.of(self.frame[self.definition.event])
        return tuple(statuses.counts(~statuses.among(self.definition.event_values)))

    @property
    def account(self) -> list[str]:
        """How the file was read, where its rows went and what the outcome is, line by line."""
        steps = [f"{step}: {rows:,}" for step, rows in self.flow.to_numpy()]
        return [*self.table.notes, *steps, self.sentence]


def build_cohort(table: Table, definition: OutcomeDefinition, *, stored: bool = False) -> Cohort:
    """Apply an outcome definition to a table.

    A `stored` definition was made for another file, so this one may lack its ID column and some
    of its statuses.
    """
    frame = table.frame
    if stored and definition.id not in frame.columns:
        definition = replace(definition, id=None)
    definition = _with_columns_found(frame, definition)
    statuses, event, faults = None, None, {}
    known = np.ones(len(frame), dtype=bool)
    if definition.event is not None:
        statuses = Statuses.of(frame[definition.event])
        definition = _with_event_values(statuses, definition, stored)
        event, faults = (
            statuses.among(definition.event_values),
            _status_faults(statuses, definition),
        )
        known = ~np.any(list(faults.values()), axis=0)
        if words := table.strays.get(statuses.name):
            stray = np.isin(np.arange(len(frame)), table.stray_rows[statuses.name])
            faults = {
                f"'{statuses.name}' is not a number ({quoted_list([*words])})": stray
            } | faults
    if event is not None and definition.time:
        follow_up = from_durations(table, definition, event, known)
    else:
        follow_up = from_dates(table, definition, event, known)

    if statuses is not None and event is not None:
        _check_censored_not_blank(statuses, follow_up.time, event, known)
    faults |= follow_up.faults
    entry = count = None
    if definition.entry:
        entry = read_durations(frame[definition.entry], table.options, definition.unit).values
        faults[f"'{definition.entry}' is blank or negative"] = ~(entry >= 0)
        faults["follow-up ends no later than its entry"] = (entry >= follow_up.time) & (entry > 0)
    if definition.count:
        count = read_durations(frame[definition.count], table.options, "").values
        faults[f"'{definition.count}' is blank or 0"] = np.isnan(count) | (count == 0)
    usable = ~np.any(list(faults.values()), axis=0)
    people = np.arange(len(frame))
    if definition.id is not None:
        people = _person_codes(frame[definition.id])
        repeats = _repeats(people, follow_up, usable)
        faults[f"repeats an earlier row's '{definition.id}' and outcome"] = repeats
    kept, left_out, flow = _account(faults, len(frame))
    rows = np.flatnonzero(kept)
    outcome = Outcome(
        follow_up.time[rows],
        follow_up.event[rows],
        *(c if c is None else c[rows] for c in (entry, count)),
    )
    _check_usable(outcome, flow, definition)
    if len(rows) < len(frame):
        frame = frame.take(rows)
        frame.index = pd.RangeIndex(len(rows))
        people = pd.factorize(people[rows])[0]

    caveats = [
        *follow_up.caveats,
        *(_status_caveats(statuses, definition, kept) if statuses else ()),
        *_repeat_caveats(frame, definition, outcome, people),
    ]
    if (lost := (~usable).sum()) > MANY * len(usable):
        caveats.append(
            f"{lost:,} of {len(usable):,} rows were left out for their time or status. The results "
            "describe the others, who may differ from them."
        )
    return Cohort(
        table,
        definition,
        frame,
        outcome.with_people(people if definition.id else None),
        rows,
        left_out,
        flow,
        _sentence(outcome, definition),
        tuple(caveats),
        digest_of(table.digest, definition),
    )


def _with_columns_found(frame: pd.DataFrame, definition: OutcomeDefinition) -> OutcomeDefinition:
    def found(name: str | None) -> str | None:
        return find_column(frame, name, OutcomeError) if name else None

    dates = [name for name in (definition.start, *definition.end) if name]
    if len(dates) != (0 if definition.time else 2):
        raise OutcomeError("Choose either a time column, or both a start and an end date column.")
    if definition.time and definition.cutoff:
        raise OutcomeError("A cut-off applies only to start and end dates. Remove it.")
    if not definition.event and (definition.time or definition.event_values):
        raise OutcomeError("Choose the status column, which says whether the event happened.")
    complete = replace(
        definition,
        time=tuple(
            dict.fromkeys(find_column(frame, name, OutcomeError) for name in definition.time)
        ),
        event=found(definition.event),
        start=found(definition.start),
        end=tuple(find_column(frame, name, OutcomeError) for name in definition.end),
        entry=found(definition.entry),
        count=found(definition.count),
        id=found(definition.id),
        unit=definition.unit or ("days" if dates else ""),
    )
    used = [name for name in (*complete.sources, complete.id) if name]
    if twice := [name for name in used if used.count(name) > 1]:
        raise OutcomeError(f"The column '{twice[0]}' is chosen twice. Give each role its own.")
    return complete


def _with_event_values(
    statuses: Statuses, definition: OutcomeDefinition, stored: bool
) -> OutcomeDefinition:
    events, excluded = tuple(map(str, definition.event_values)), definition.excluded_values
    absent = statuses.absent((*events, *excluded))
    if absent and (not stored or len(statuses.absent(events)) == len(events)):
        raise OutcomeError(
            f"The status column '{statuses.name}' never holds {quoted_list(absent)}. "
            f"Choose among its values: {statuses.listing}."
        )
    events = events or (statuses.evident_event(),)
    if both := [value for value in events if level_key(value) in map(level_key, excluded)]:
        raise OutcomeError(f"The status '{both[0]}' is both the event and excluded. Choose one.")
    return replace(definition, event_values=events)


def _status_faults(statuses: Statuses, definition: OutcomeDefinition) -> dict[str, Bools]:
    return {f"'{statuses.name}' is blank": statuses.codes < 0} | {
        f"'{statuses.name}' is '{value}', which is excluded": statuses.among((value,))
        for value in definition.excluded_values
    }


def _check_censored_not_blank(statuses: Statuses, time: Floats, event: Bools, known: Bools) -> None:
    """A status that only the dead have would leave a cohort in which everyone dies."""
    timed = ~np.isnan(time)
    blank = timed & (statuses.codes < 0)
    if known.any() and event[known].all() and many(blank, timed):
        raise OutcomeError(
            f"The status column '{statuses.name}' is blank in {counted(blank.sum(), 'row')} and "
            "an event in all the others, so leaving the blanks out would distort every curve. If "
            "a blank means censored, write a value such as 0 in those cells."
        )


def _person_codes(ids: pd.Series) -> Ints:
    """A code per row, from 0. Rows with a blank ID are different people."""
    codes, distinct = pd.factorize(ids)
    codes[codes < 0] = len(distinct) + np.arange((codes < 0).sum())
    return codes


def _repeats(people: Ints, follow_up: FollowUp, usable: Bools) -> Bools:
    rows = np.flatnonzero(usable & (np.bincount(people)[people] > 1))
    records = {"id": people[rows], "time": follow_up.time[rows], "event": follow_up.event[rows]}
    repeats = np.zeros(len(people), dtype=bool)
    repeats[rows] = pd.DataFrame(records).duplicated()
    return repeats


def _account(faults: dict[str, Bools], n_rows: int) -> tuple[Bools, pd.DataFrame, pd.DataFrame]:
    """The rows kept, each other row with its first reason, and the counts."""
    reasons = [reason[0].upper() + reason[1:] for reason in faults]
    first = np.full(n_rows, -1, dtype=np.int16)
    for code, rows in reversed(list(enumerate(faults.values()))):
        first[rows] = code
    dropped = np.flatnonzero(first >= 0)
    why = pd.Categorical.from_codes(first[dropped], pd.Index(reasons)).remove_unused_categories()
    steps = [
        ("Rows in the file", n_rows),
        *(
            (f"Left out: {reason}", int((first == code).sum()))
            for code, reason in enumerate(faults)
        ),
    ]
    steps = [step for step in steps if step[1]] + [("Rows analysed", n_rows - len(dropped))]
    left_out = pd.DataFrame({"row": dropped + 1, "reason": why})
    return first < 0, left_out, pd.DataFrame(steps, columns=["step", "rows"])


def _check_usable(outcome: Outcome, flow: pd.DataFrame, definition: OutcomeDefinition) -> None:
    if not len(outcome):
        reasons = "; ".join(f"{step} ({rows:,})" for step, rows in flow.to_numpy()[1:-1])
        raise OutcomeError(f"No row has a usable outcome. {reasons}. Check the columns chosen.")
    if not outcome.n_events:
        raise OutcomeError(
            f"There are no events ({_event_rule(definition)}) among the "
            f"{counted(len(outcome), 'usable row')}, so there is nothing to learn from. Check the "
            f"{'event value' if definition.event else 'end column and the cut-off'}."
        )


def _event_rule(definition: OutcomeDefinition) -> str:
    if definition.event is None:
        return f"{definition.end[0]} is filled"
    return f"{definition.event} = {' or '.join(definition.event_values)}"


def _sentence(outcome: Outcome, definition: OutcomeDefinition) -> str:
    censored = outcome.n_units - outcome.n_events
    events = counted(outcome.n_events, "event")
    cutoff = f" (cut-off {definition.cutoff})" if definition.cutoff else ""
    return f"{events} ({_event_rule(definition)}), {censored:,} censored{cutoff}"


def _status_caveats(statuses: Statuses, definition: OutcomeDefinition, kept: Bools) -> list[str]:
    censored = statuses.counts(kept & ~statuses.among(definition.event_values))
    if len(censored) < 2:
        return []
    listed = ", ".join(f"'{label}' ({rows:,})" for label, rows in list(censored.items())[:8])
    return [
        f"These values of '{statuses.name}' are all treated as censoring: {listed}"
        f"{' and others' * (len(censored) > 8)}. If one is a competing event, which rules the "
        "event out, the risks shown are higher than those that would be observed."
    ]


def _repeat_caveats(
    frame: pd.DataFrame, definition: OutcomeDefinition, outcome: Outcome, people: Ints
) -> list[str]:
    if definition.id is not None:
        several = int((np.bincount(people) > 1).sum())
        return [
            f"{counted(several, 'value')} of '{definition.id}' came with more than one outcome. "
            "Each such row counts as a record, and one ID's rows stay on one side of every split. "
            "Kaplan-Meier intervals are widened for how alike one ID's outcomes are."
        ][:several]
    top = slice(5_000)
    for name in filter(named_like_id, frame.columns):
        ids = _person_codes(frame[name].iloc[top])
        records = pd.DataFrame({"id": ids, "time": outcome.time[top], "event": outcome.event[top]})
        copies, repeats = records.duplicated().sum(), len(ids) - ids.max() - 1
        if copies and copies >= 0.9 * repeats and ids.max() >= 10:
            return [
                f"Some rows repeat another's '{name}' and outcome, and each is counted. If they "
                "are the same person, choose that column as the ID."
            ]
    return []
