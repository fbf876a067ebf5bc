"""Which columns to leave out of the features by default, and why."""

from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from kernet_core.arrays import Ints
from kernet_core.data.features.identifiers import is_numbering, label_reason
from kernet_core.data.features.kinds import MIN_LEVEL_ROWS, fit_feature
from kernet_core.data.features.leaks import find_endings, find_leaks
from kernet_core.data.features.sample import Column, first_rows, sampled, worth_judging
from kernet_core.data.names import find_column
from kernet_core.data.outcome.cohort import Cohort
from kernet_core.data.read.table import holds_dates
from kernet_core.errors import FeatureError
from kernet_core.phrases import quoted_list

# The report and a restored analysis ask again about the same cohort.
_verdicts: WeakKeyDictionary[Cohort, dict[str, str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Selection:
    """The feature columns, and every other column with the reason. Both are in file order."""

    features: list[str]
    excluded: dict[str, str]


def screen(cohort: Cohort) -> dict[str, str]:
    """The columns to leave out, each with its reason. Large cohorts are judged on a sample."""
    if cohort not in _verdicts:
        _verdicts[cohort] = _screened(cohort)
    return dict(_verdicts[cohort])


def _screened(cohort: Cohort) -> dict[str, str]:
    """A history is judged by each person's first row, where values that change later can tell
    nothing of what follows, and then for columns that mark the row of an event.
    """
    definition, y = cohort.definition, cohort.outcome
    reasons = dict.fromkeys(definition.sources, "Defines the outcome.")
    if definition.id:
        reasons[definition.id] = "The ID column."
    frame = {str(name): column for name, column in cohort.frame.items() if name not in reasons}
    starts, whole = first_rows(y) if definition.is_history else (np.arange(len(y)), y)
    copies, units = whole.units()
    chosen = sampled(units)
    rows, columns = starts[copies[chosen]], {}
    for name, column in frame.items():
        sample = Column.of(column, rows)
        if reason := _unusable(name, column, sample, rows, len(units)):
            reasons[name] = reason
        else:
            columns[name] = sample
    leaks = find_leaks(worth_judging(columns, units[chosen]), units[chosen], len(columns))
    if definition.is_history:
        rows = sampled(y)
        later = {name: Column.of(frame[name], rows) for name in columns if name not in leaks}
        leaks |= find_endings(later, y[rows])
    reasons |= {name: f"Gives the outcome away: {how}." for name, how in leaks.items()}
    return {name: reasons[name] for name in cohort.frame.columns if name in reasons}


def choose_features(
    cohort: Cohort, screened: dict[str, str], keep: Iterable[str] = (), drop: Iterable[str] = ()
) -> Selection:
    """The screening's verdict, with the columns that the user keeps or drops in spite of it."""
    frame = cohort.frame
    kept, dropped = ([find_column(frame, n, FeatureError) for n in names] for names in (keep, drop))
    for name in kept:
        if name in dropped:
            raise FeatureError(f"The column '{name}' is both kept and dropped. Choose one.")
        if name in cohort.definition.sources and name != cohort.definition.start:
            raise FeatureError(f"The column '{name}' defines the outcome, so it cannot be kept.")
        if name in screened and fit_feature(name, frame[name]) is None:
            raise FeatureError(
                f"The column '{name}' cannot be kept: it is empty or constant, or none of its "
                f"values occurs in {MIN_LEVEL_ROWS} rows."
            )
    reasons = dict.fromkeys(dropped, "Left out by choice.") | screened
    excluded = {name: reasons[name] for name in frame if name in reasons and name not in kept}
    features = [name for name in frame.columns if name not in excluded]
    if not features:
        others = [name for name in excluded if name not in cohort.definition.sources]
        cause = f"Left out: {quoted_list(others)}." if others else "The file has only the outcome."
        raise FeatureError(
            f"No feature is left to learn from. {cause} Keep or add a column that is known at "
            "time zero and varies between records."
        )
    return Selection(features, excluded)


def _unusable(name: str, column: pd.Series, sample: Column, rows: Ints, n_units: int) -> str | None:
    """`sample` holds the column's `rows`, which stand for `n_units` people."""
    if len(sample.distinct) + sample.blank.any() < 2:
        # What is rare, or changes only later in a history, may have missed the sample.
        if column.isna().all():
            return "Empty."
        if column.nunique(dropna=False) < 2:
            return "The same in every row."
    if holds_dates(column):
        return (
            "A date. Dates after time zero give the outcome away, and earlier ones can reveal the "
            "length of follow-up. Keep it only if it was known at time zero."
        )
    if sample.is_number:
        # The copies that a count stands for share their row's number.
        once = sample.values[np.diff(rows, prepend=-1) != 0]
        return "An identifier or a row number." if is_numbering(name, once) else None
    if reason := label_reason(name, column, sample, n_units):
        return reason
    if fit_feature("", column.take(rows)) is None and fit_feature("", column) is None:
        return f"Has no two levels to compare, once those under {MIN_LEVEL_ROWS} rows are pooled."
    return None
