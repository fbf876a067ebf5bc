"""The record to explain: finding it in a study, and what is known of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd

from kernet_core.analysis.design import Design
from kernet_core.analysis.record.evidence import Evidence, explain
from kernet_core.analysis.training import Fit
from kernet_core.arrays import Ints
from kernet_core.data.levels import level_label
from kernet_core.data.outcome.current import Current, current_rows
from kernet_core.data.rows import CLOCK
from kernet_core.errors import SettingError


@dataclass(frozen=True, eq=False)
class Subject:
    """A record to explain. `row` is its place among a design's rows, if it is one of them.

    A history's newest row may have no follow-up yet, and then has the `row` of the one before.
    Its forecast starts from `survived` unless another time is given. `followed_for` is how long
    it is known to have stayed event-free, if it never had an event.
    """

    features: pd.DataFrame
    label: str
    row: int | None = None
    survived: float | None = None
    followed_for: float | None = None

    def explain(
        self, fit: Fit, elapsed: float | None, horizons: Sequence[float] | None = None
    ) -> Evidence:
        """If the model learned from this record, the evidence also has that of one that did not."""
        evidence = explain(fit.model, self.features, elapsed, horizons)
        if self.row is None or not fit.has_seen(self.row):
            return evidence
        others = (fold.model for fold in fit.folds if self.row in fold.tested)
        unseen = (explain(model, self.features, elapsed, evidence.horizons) for model in others)
        return replace(evidence, seen=True, unseen=next(unseen, None))


@dataclass(frozen=True, eq=False)
class Subjects:
    """Finds a design's records by their ID or their row in the file."""

    design: Design

    def prepare(self) -> None:
        """Make the passes over all rows now rather than at the first search."""
        if self.design.cohort.definition.id:
            self._ids.get_indexer_for([""])
        _ = self._current

    def find(self, text: object, by_id: bool | None = None) -> Subject:
        """The first row of data is 1. In a history, an ID finds the person's latest row.

        By default the text is an ID if the data has IDs.
        """
        cohort, wanted = self.design.cohort, str(text).strip()
        by_id = bool(cohort.definition.id) if by_id is None else by_id
        in_file = self._ids.get_indexer_for([wanted]) if by_id else _row_number(wanted)
        in_file = in_file[(in_file >= 0) & (in_file < len(cohort.table.frame))]
        if today := self._today(in_file):
            return today
        if not len(rows := self._design_rows(in_file)):
            self._say_why_not(in_file, "ID" if by_id else "Row", wanted)
        latest = by_id and cohort.definition.is_history
        return self.at(int(self._rows_of(rows[0])[-1] if latest else rows[0]))

    def has(self, file_row: int) -> bool:
        """Whether this row of the file, counted from 0, can be found."""
        return file_row in self.design.cohort.source_rows or bool(self._today(np.array([file_row])))

    def at(self, row: int) -> Subject:
        """The record at this place among the design's rows."""
        rows, cohort = self.design.rows, self.design.cohort
        y, label = rows.y[row], self._label(cohort.source_rows[cohort.unit_rows[row]])
        followed_for = None if y.ended[0] else float(y.time[0])
        # A record that entered late had got that far, and a person's last row is out of date.
        survived = float(y.entries[0]) or None
        if cohort.definition.is_history and not self._current and row == self._rows_of(row)[-1]:
            survived = followed_for
        return Subject(rows.frame.iloc[[row]], label, row, survived, followed_for)

    def visits(self, subject: Subject) -> list[Subject]:
        """Every row of this person: in a history earliest first, and otherwise in file order."""
        cohort = self.design.cohort
        if subject.row is None or not (cohort.definition.is_history or cohort.outcome.has_repeats):
            return [subject]
        visits = [self.at(int(row)) for row in self._rows_of(subject.row)]
        today = self._today(self._file_rows_of(cohort.source_rows[cohort.unit_rows[subject.row]]))
        return list({visit.label: visit for visit in [*visits, today] if visit}.values())

    def _today(self, in_file: Ints) -> Subject | None:
        """The one of these rows of a history that is an active person's latest, from today on."""
        if (current := self._current) is None:
            return None
        if not len(found := np.flatnonzero(np.isin(current.rows, in_file) & current.active)):
            return None
        place, clock, since = (of[found[0]] for of in (current.rows, current.clock, current.since))
        features = self.design.cohort.table.frame.iloc[[place]].assign(**{CLOCK: clock})
        rows = self._design_rows(self._file_rows_of(place))
        row = int(self._rows_of(rows[0])[-1]) if len(rows) else None
        columns = self.design.rows.frame.columns
        return Subject(features[columns], self._label(place), row, float(since) or None)

    def _label(self, file_row: int) -> str:
        cohort = self.design.cohort
        name = (
            cohort.table.frame[cohort.definition.id].iloc[file_row]
            if cohort.definition.id
            else None
        )
        if pd.isna(name):
            return f"Row {file_row + 1:,}"
        return f"ID {level_label(name)} (row {file_row + 1:,})"

    def _design_rows(self, in_file: Ints) -> Ints:
        cohort = self.design.cohort
        places = np.flatnonzero(np.isin(cohort.source_rows, in_file))
        return np.searchsorted(cohort.unit_rows, places)

    def _file_rows_of(self, file_row: int) -> Ints:
        """Every row of the file with this row's ID."""
        column = self.design.cohort.definition.id
        if not column or pd.isna(self.design.cohort.table.frame[column].iloc[file_row]):
            return np.array([file_row])
        return self._ids.get_indexer_for([self._ids[file_row]])

    def _rows_of(self, row: int) -> Ints:
        y = self.design.rows.y
        rows = np.flatnonzero(y.people == y.people[row])
        if not self.design.cohort.definition.is_history:
            return rows
        # Each row is timed to the person's last day, so the earliest has the longest time.
        return rows[np.argsort(-y.time[rows], kind="stable")]

    def _say_why_not(self, in_file: Ints, kind: str, wanted: str) -> NoReturn:
        left_out = self.design.cohort.left_out
        reasons = left_out.loc[left_out["row"].isin(in_file + 1), "reason"].astype(str).unique()
        if len(reasons):
            raise SettingError(f"{kind} {wanted} was left out: {'; '.join(reasons)}.")
        raise SettingError(
            f"No record has the {'ID' if kind == 'ID' else 'row number'} '{wanted}'."
        )

    @cached_property
    def _current(self) -> Current | None:
        """Where each person of a history stands, unless it is dated and has no cut-off."""
        cohort, definition = self.design.cohort, self.design.cohort.definition
        if not definition.is_history or (definition.start and not definition.cutoff):
            return None
        return current_rows(cohort.table, cohort.origin, definition.cutoff)

    @cached_property
    def _ids(self) -> pd.Index:
        """The ID on every row of the file, those that were left out too."""
        cohort = self.design.cohort
        ids = cohort.table.frame[cohort.definition.id]
        return pd.Index(
            (ids.astype("Int64", errors="ignore") if ids.dtype.kind == "f" else ids).astype(str)
        )


def _row_number(text: str) -> Ints:
    digits = text.replace(",", "")
    if not digits.isdecimal() or len(digits) > 15:
        raise SettingError(f"A row is a whole number, and '{text}' is not.")
    return np.array([int(digits) - 1])
