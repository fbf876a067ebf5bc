"""Which columns to leave out of the features by default, and why."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kernet_core.arrays import Ints
from kernet_core.data.features.kinds import MIN_LEVEL_ROWS, fit_feature
from kernet_core.data.features.leaks import find_leaks
from kernet_core.data.names import find_column, named_like_id
from kernet_core.data.outcome.cohort import Cohort
from kernet_core.data.read.table import column_type, holds_dates
from kernet_core.errors import FeatureError
from kernet_core.phrases import quoted_list
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import sample_rows

SAMPLE_ROWS = 10_000
_MIN_ROWS_TO_JUDGE = 20


@dataclass(frozen=True)
class Selection:
    """The feature columns, and every other column with the reason. Both are in file order."""

    features: list[str]
    excluded: dict[str, str]


def screen(cohort: Cohort) -> dict[str, str]:
    """The columns to leave out, each with its reason. Large cohorts are judged on a sample."""
    reasons = dict.fromkeys(cohort.definition.sources, "Defines the outcome.")
    if cohort.definition.id:
        reasons[cohort.definition.id] = "The ID column."
    units = _sample(outcome := cohort.outcome.units()[1])
    rows = cohort.unit_rows[units]
    sample = cohort.frame.take(rows)
    for name in cohort.frame.columns:
        if name not in reasons and (reason := _unusable(cohort, cohort.frame[name], sample[name])):
            reasons[name] = reason
    reasons |= find_leaks(sample.drop(columns=list(reasons)), outcome[units])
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


def _sample(outcome: Outcome) -> Ints:
    """Random rows, with events and censored rows topped up where they are rare."""
    rng, event = np.random.default_rng(0), outcome.event
    rows = sample_rows(len(event), SAMPLE_ROWS, rng)
    for kind in (True, False):
        if len(event) > SAMPLE_ROWS and (event[rows] == kind).sum() < SAMPLE_ROWS // 50:
            pool = np.flatnonzero(event == kind)
            rows = np.union1d(rows, pool[sample_rows(len(pool), SAMPLE_ROWS // 50, rng)])
    return rows


def _unusable(cohort: Cohort, column: pd.Series, sample: pd.Series) -> str | None:
    if sample.nunique(dropna=False) < 2:
        # What is rare may have missed the sample.
        if column.isna().all():
            return "Empty."
        if column.nunique(dropna=False) < 2:
            return "The same in every row."
        sample = column
    if holds_dates(sample):
        return (
            "A date. Dates after time zero give the outcome away, and earlier ones can reveal the "
            "length of follow-up. Keep it only if it was known at time zero."
        )
    known = sample.dropna()
    if column_type(column) == "number":
        return _numbering(column, known, len(cohort.table.frame))
    counts = known.value_counts()
    counts = counts[counts > 0]
    many = len(counts) > _MIN_ROWS_TO_JUDGE
    # In a large cohort, a level can be rare in the sample and still have plenty of rows.
    if len(sample) < len(column) and len(counts) < 0.9 * len(known) and many:
        counts = column.value_counts()
    rare = counts[counts < MIN_LEVEL_ROWS].sum() / counts.sum()
    if (many and rare > 0.5) or len(counts) == len(sample):
        wordy = np.mean([len(str(value).split()) for value in known.iloc[:200]]) > 3
        return "Free text." if wordy else "An identifier or a label: few rows share a value."
    if many and named_like_id(str(column.name)) and len(counts) > 0.1 * len(column):
        return "An identifier."
    if fit_feature("", sample) is None and fit_feature("", column) is None:
        return f"Has no two levels to compare, once those under {MIN_LEVEL_ROWS} rows are pooled."
    return None


def _numbering(column: pd.Series, known: pd.Series, n_rows: int) -> str | None:
    """Whole numbers that never repeat may be incomes, so it takes a name or a sequence too."""
    if column.dtype.kind == "m" or (known % 1 != 0).any():
        return None
    distinct = known.nunique()
    enough = min(_MIN_ROWS_TO_JUDGE, len(column))
    if named_like_id(str(column.name)) and distinct >= max(enough, 0.1 * len(known)):
        return "An identifier or a row number."
    if distinct == len(known) >= _MIN_ROWS_TO_JUDGE:
        dense = column.max() - column.min() < 1.2 * n_rows
        steps = np.diff(known.to_numpy(float)) if len(known) == len(column) else np.zeros(1)
        if dense or ((steps > 0).all() and np.median(steps) <= 3):
            return "A row number or a serial number."
    return None
