"""Features beside their outcomes: what models learn from and are scored on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kernet_core.arrays import Ints
from kernet_core.errors import FeatureError, OutcomeError
from kernet_core.phrases import quoted_list
from kernet_core.survival.outcome import Outcome, as_outcome

CLOCK = "Time so far"
"""The feature that a history gains: how long each person had been followed when a row began."""
BY_POSITION = "kernet_by_position"
"""Set in the `attrs` of a frame whose columns had no names."""


@dataclass(frozen=True, eq=False)
class Rows:
    """One row per unit. Counts are spelled out, so every split and score treats them as copies."""

    frame: pd.DataFrame
    y: Outcome

    @classmethod
    def of(cls, X: Any, y: Any, ids: Any = None) -> "Rows":
        """Validate a caller's table and outcome. Rows that share one of `ids` are one person's."""
        frame, outcome = as_frame(X), as_outcome(y)
        if len(frame) != len(outcome):
            raise OutcomeError(
                f"X has {len(frame):,} rows and y has {len(outcome):,}. Give one outcome per row."
            )
        if frame.shape[1] > len(frame) / 10:
            frame = frame.copy()  # This joins the columns, which pandas else handles one by one.
        rows, units = outcome.with_people(ids).units()
        return cls(frame if outcome.count is None else frame.iloc[rows], units)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Ints | slice) -> "Rows":
        return Rows(self.frame.iloc[rows], self.y[rows])


def as_frame(X: Any) -> pd.DataFrame:
    """A pandas, Polars or Arrow table, or an array, as a DataFrame with text column names."""
    X = X.to_pandas() if hasattr(X, "to_pandas") else X
    if np.ndim(X) != 2:
        raise FeatureError(
            "X must be a table with one row per record. For one row, use X.iloc[[i]]."
        )
    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(X, columns=getattr(X, "columns", None))
    frame = X.set_axis([str(name) for name in X.columns], axis=1, copy=False)
    if repeated := frame.columns[frame.columns.duplicated()].unique().tolist():
        raise FeatureError(f"More than one column is named {quoted_list(repeated)}. Rename them.")
    if X.columns.equals(pd.RangeIndex(X.shape[1])):
        frame.attrs = {BY_POSITION: True}
    return frame
