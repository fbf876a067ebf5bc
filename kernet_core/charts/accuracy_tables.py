"""Accuracy scores, worded for reading."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kernet_core.analysis.accuracy import measures
from kernet_core.charts.tables import with_detail
from kernet_core.charts.wording import MISSING, fixed_text, horizon_text, percent_text

if TYPE_CHECKING:
    from kernet_core.analysis.accuracy.results import Accuracy

Cell = Callable[[str, str], object]
"""Lays out a figure and its small print: `with_detail` for HTML, or `in_brackets` for text."""

_RATIOS = (measures.OE_RATIO, measures.SLOPE)


def in_brackets(main: str, small: str) -> str:
    """With plain hyphens, which every terminal has."""
    return (f"{main} ({small})" if small else main).replace("−", "-").replace(MISSING, "-")


def standard_table(accuracy: "Accuracy", cell: Cell = with_detail) -> pd.DataFrame:
    """A row per horizon and model, and a column per measure."""
    table = _wide(_at_horizons(accuracy, accuracy.standard), ["Horizon", "model"], "estimate", cell)
    failed = accuracy.failed
    names = [cell(name, "failed to learn") if name in failed else name for name in table["model"]]
    return table.assign(model=names).rename(columns={"model": "Model"})


def standard_differences_table(accuracy: "Accuracy", cell: Cell = with_detail) -> pd.DataFrame:
    gaps = _at_horizons(accuracy, accuracy.standard_differences)
    table = _wide(gaps, ["Horizon", "model"], "difference", cell)
    return table.rename(columns={"model": f"{accuracy.name} minus"})


def subgroup_table(accuracy: "Accuracy", cell: Cell = with_detail) -> pd.DataFrame:
    assert accuracy.subgroups is not None
    scores = _at_horizons(accuracy, accuracy.subgroups)
    sizes = zip(scores["subgroup"], scores["rows"], scores["events"], strict=True)
    labels = [cell(name, f"{rows:,} rows, {events:,} events") for name, rows, events in sizes]
    keys = ["Subgroup", "Horizon", *["Model"] * bool(accuracy.compared)]
    return _wide(scores.assign(Subgroup=labels, Model=scores["model"]), keys, "estimate", cell)


def blank_reasons(accuracy: "Accuracy") -> list[str]:
    """Why cells of the first model are blank in `standard_table`."""
    own = accuracy.standard.query("note != ''")
    own = own[own["model"] == accuracy.name].drop_duplicates(["horizon", "note"])
    pairs = zip(own["horizon"], own["note"], strict=True)
    return [f"At {horizon_text(time, accuracy.unit)}: {note}" for time, note in pairs]


def scores_table(accuracy: "Accuracy", cell: Cell = with_detail) -> pd.DataFrame:
    """Over the whole follow-up: a row per model and a column per measure."""
    return _wide(accuracy.scores, ["model"], "estimate", cell).rename(columns={"model": "Model"})


def differences_table(accuracy: "Accuracy", cell: Cell = with_detail) -> pd.DataFrame:
    table = _wide(accuracy.differences, ["model"], "difference", cell)
    return table.rename(columns={"model": f"{accuracy.name} minus"})


def capture_table(capture: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "Highest-risk share of rows": capture["top"].map("{:.0%}".format),
        "Share of events captured": capture["captured"].map(percent_text),
    }
    return pd.DataFrame(columns)


def hazard_ratio_table(ratios: pd.DataFrame) -> pd.DataFrame:
    first = ~ratios["feature"].duplicated()
    limits = ratios[["hazard_ratio", "lower", "upper"]].to_numpy(dtype=float)
    columns = {
        "Feature": ratios["feature"].where(first, ""),
        "Value": ratios["value"],
        "Against": ratios["against"],
        "Hazard ratio": [_cell(row, lambda v: _digits(v, 2, 1), with_detail) for row in limits],
        "Proportional hazards p": ratios["proportional_p"].map(_p_text).where(first, ""),
    }
    return pd.DataFrame(columns).iloc[:, : 4 + int(ratios["proportional_p"].notna().any())]


def signed_text(value: float) -> str:
    """Three decimals, or as many more as keep a small difference on its side of 0."""
    return "0.000" if abs(value) < 1e-9 else f"{'+' * bool(value > 0)}{_digits(value, 3, 0)}"


def _digits(value: float, least: int, level: float) -> str:
    """A number that is not the level is never rounded onto it."""
    digits = least
    while digits < 9 and abs(value - level) > 1e-9 and round(value, digits) == level:
        digits += 1
    return f"{value:z.{digits}f}".replace("-", "−")


def _at_horizons(accuracy: "Accuracy", table: pd.DataFrame) -> pd.DataFrame:
    """The plain Brier score is left to the downloads, since the scaled one is easier to read."""
    shown = table["measure"] != measures.BRIER_AT
    labels = [horizon_text(time, accuracy.unit).capitalize() for time in table["horizon"]]
    return table.assign(Horizon=labels)[shown]


def _wide(table: pd.DataFrame, keys: list[str], value: str, cell: Cell) -> pd.DataFrame:
    """A row per key. The first of several keys is written only where it changes."""
    rows: dict[tuple[object, ...], dict[str, object]] = {}
    for row in table.to_dict("records"):
        figures, measure = np.array([row[value], row["lower"], row["upper"]]), row["measure"]
        own = rows.setdefault(tuple(row[k] for k in keys), {key: row[key] for key in keys})
        own[measure] = _cell(figures, _wording(measure, value == "difference"), cell)
    wide = pd.DataFrame(list(rows.values()), columns=None if rows else keys)
    if len(keys) > 1:
        wide[keys[0]] = wide[keys[0]].where(~wide[keys[0]].duplicated(), "")
    return wide


def _wording(measure: str, is_difference: bool) -> Callable[[float], str]:
    if is_difference:
        return signed_text
    if measure == measures.D_CALIBRATION:
        return _p_text
    digits = 2 if measure in _RATIOS else 3
    return lambda value: f"{value:z.{digits}f}".replace("-", "−")


def _cell(figures: np.ndarray, text: Callable[[float], str], cell: Cell) -> object:
    value, lower, upper = figures
    if np.isnan(value):
        return cell(MISSING, "")
    return cell(text(value), f"{text(lower)} to {text(upper)}" if np.isfinite(lower) else "")


def _p_text(p: float) -> str:
    return "< 0.001" if p < 0.001 else fixed_text(p)
