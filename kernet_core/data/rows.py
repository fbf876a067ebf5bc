"""Features beside their outcomes."""

from typing import Any

import numpy as np
import pandas as pd

from kernet_core.errors import FeatureError
from kernet_core.phrases import quoted_list


def as_frame(X: Any) -> pd.DataFrame:
    """Features as a DataFrame with text column names. An array's columns are named by position."""
    if not isinstance(X, pd.DataFrame):
        if np.ndim(X) != 2:
            raise FeatureError(
                "X must be a table with one row per record. For one row, use X.iloc[[i]]."
            )
        X = pd.DataFrame(X, columns=getattr(X, "columns", None))
    frame = X.set_axis([str(name) for name in X.columns], axis=1, copy=False)
    if repeated := frame.columns[frame.columns.duplicated()].unique().tolist():
        raise FeatureError(f"More than one column is named {quoted_list(repeated)}. Rename them.")
    return frame
