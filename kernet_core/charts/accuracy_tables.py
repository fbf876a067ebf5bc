"""Accuracy scores, worded for reading."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from markupsafe import Markup

from kernet_core.charts.tables import interval_cells
from kernet_core.charts.wording import fixed_text, percent_text

if TYPE_CHECKING:
    from kernet_core.analysis.accuracy.comparison import Accuracy
from kernet_core.charts.tables import with_detail

_LIMITS = {"lower": "estimate_lower", "upper": "estimate_upper"}


def scores_table(accuracy: "Accuracy") -> pd.DataFrame:
    """A row per model and a column per measure."""
    scores = accuracy.scores
    cells = interval_cells(scores.rename(columns=_LIMITS), "estimate", fixed_text)
    for place, (measure, value, note) in enumerate(
        scores[["measure", "estimate", "note"]].to_numpy()
    ):
        if np.isnan(value):
            cells[place] = with_detail("not computable", note)
        elif measure.endswith(" p") and value < 0.001:
            cells[place] = Markup.escape("< 0.001")
    return _by_model(scores, cells, "Model")


def differences_table(accuracy: "Accuracy") -> pd.DataFrame:
    table = accuracy.differences.rename(columns={"difference": "estimate", **_LIMITS})
    cells = interval_cells(table, "estimate", lambda value: f"{value:+z.3f}")
    return _by_model(table, cells, f"{accuracy.scores['model'].iloc[0]} minus")


def capture_table(capture: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "Highest-risk share of rows": capture["top"].map("{:.0%}".format),
        "Share of events captured": capture["captured"].map(percent_text),
    }
    return pd.DataFrame(columns)


def _by_model(table: pd.DataFrame, cells: list[Markup], heading: str) -> pd.DataFrame:
    rows: dict[str, dict[str, object]] = {}
    for model, measure, cell in zip(table["model"], table["measure"], cells, strict=True):
        rows.setdefault(model, {heading: model})[measure] = cell
    return pd.DataFrame(list(rows.values()))
