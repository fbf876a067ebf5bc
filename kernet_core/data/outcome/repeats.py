"""Rows that share an ID without being a history: copies, several units, or scattered dates."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Ints
from kernet_core.data.outcome.definition import FIRST, SEPARATE, OutcomeDefinition
from kernet_core.data.outcome.follow_up import FollowUp
from kernet_core.data.outcome.history import Courses
from kernet_core.data.outcome.statuses import Statuses
from kernet_core.data.read.table import Table


def person_codes(ids: pd.Series) -> Ints:
    """A code per row, from 0. Rows with a blank ID are different people."""
    codes, distinct = pd.factorize(ids)
    codes[codes < 0] = len(distinct) + np.arange((codes < 0).sum())
    return codes


def gathered(table: Table, definition: OutcomeDefinition, people: Ints) -> tuple[Table, Bools]:
    """The table with each person's scattered outcome brought together, and the rows it came from.

    Forms often have a row each: enrolment on one and the death on another. Features stay where
    they are, since those on a later form were not known at the start.
    """
    frame, spare = table.frame, np.zeros(len(people), dtype=bool)
    anchors = [definition.start] if definition.start else [*definition.time, definition.event]
    anchored = frame[anchors].notna().any(axis=1).to_numpy()
    if anchored.all() or definition.repeats == SEPARATE:
        return table, spare
    versions = frame.loc[anchored, anchors].assign(**{"": people[anchored]}).drop_duplicates()[""]
    single = np.bincount(versions, minlength=people.max() + 1) == 1
    scattered = single & (np.bincount(people[~anchored], minlength=len(single)) > 0)
    if not len(rows := np.flatnonzero(scattered[people])):
        return table, spare
    names = [name for name in definition.sources if name != definition.entry]
    part = frame.iloc[rows][names]
    # An event's row speaks first, then the latest.
    ends = [name for name in definition.end if part[name].dtype.kind in "iufM"]
    order = part.reset_index(drop=True).sort_values(ends, ascending=False).index.to_numpy()
    if definition.event:
        ended = Statuses.of(part[definition.event]).causes(definition) > 0
        order = order[np.argsort(~ended[order], kind="stable")]
    frame = frame.copy(deep=False)
    for name in names:
        filled = rows[order][part[name].notna().to_numpy()[order]]
        speaker = np.full(len(single), -1)
        speaker[people[filled[::-1]]] = filled[::-1]
        source = np.where(speaker[people] < 0, np.arange(len(people)), speaker[people])
        if definition.is_history:
            source = np.where(anchored, np.arange(len(people)), source)
        frame[name] = frame[name].take(source).set_axis(frame.index)
    if not definition.is_history:
        # The row of a start date is the baseline. With durations, the person's first row is.
        ranked = rows[np.argsort(~anchored[rows], kind="stable")] if definition.start else rows
        spare[ranked] = pd.Series(people[ranked]).duplicated()
    return replace(table, frame=frame), spare


def without_repeats(
    follow_up: FollowUp, frame: pd.DataFrame, definition: OutcomeDefinition, people: Ints
) -> FollowUp:
    """A person counts once only if nobody's rows differ in outcome.

    Merging just the rows that match would lose censored ones, since pairs are censored together.
    """
    usable = follow_up.usable
    sizes = np.bincount(people[usable], minlength=len(people))
    repeated = usable & (sizes[people] > 1)
    if definition.repeats == SEPARATE or not repeated.any():
        return follow_up
    begins = [c for c in (follow_up.start, follow_up.entry) if c is not None]
    courses = Courses.of(people, begins[0] if begins else np.zeros(len(people)), repeated)
    columns = [follow_up.time, follow_up.cause, *begins]
    spare, name = np.zeros(len(people), dtype=bool), definition.id
    if definition.repeats == FIRST:
        spare[courses.rows[~courses.first]], reason = True, f"not the first row of its '{name}'"
    elif not any(courses.gaps(column).any() for column in columns):
        spare[courses.rows[~courses.first]] = True
        reason = f"repeats an earlier row's '{name}' and outcome"
    else:
        reason, rows = "a copy of an earlier row", np.flatnonzero(repeated)
        # Where everyone has two rows, two that match are still two eyes.
        if sizes[sizes > 0].min() < sizes.max():
            keys = pd.DataFrame(dict(enumerate(c[rows] for c in (people, *columns))))
            alike = rows[keys.duplicated(keep=False)]
            spare[alike] = frame.iloc[alike].astype(str).duplicated()
    return replace(follow_up, faults=follow_up.faults | {reason: spare})
