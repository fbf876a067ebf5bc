"""A column of the user's, such as a published risk or a score, set beside the models."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kernet_core.analysis.accuracy.measures import HARRELL, OE_RATIO
from kernet_core.analysis.accuracy.standard import Horizon, Judged
from kernet_core.analysis.accuracy.tested import Tested
from kernet_core.arrays import Floats
from kernet_core.errors import NotComputable, SettingError
from kernet_core.phrases import quoted_list


@dataclass(frozen=True, eq=False)
class Existing:
    """The column's scores by horizon. `horizon` is the one at which it meets the first model.

    If `is_risk`, it is taken to be the risk by that time. If `turned`, its high values went with
    few events.
    """

    values: Floats
    judged: dict[float, Judged]
    horizon: float
    is_risk: bool
    turned: bool


def numbers_of(tested: Tested, name: str) -> Floats:
    if name in tested.forecasts:
        raise SettingError(f"'{name}' names a model. Rename the column to compare it.")
    column = tested.column(name)
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
    if len(words := column[np.isnan(values) & column.notna().to_numpy()]):
        raise SettingError(
            f"A column to compare must hold a score or a risk, but '{name}' holds "
            f"{quoted_list([str(word) for word in words.unique()], 3)}. Choose a column of numbers."
        )
    return np.where(np.isfinite(values), values, np.nan)


def with_values(tested: Tested, names: tuple[str, ...]) -> Tested:
    """The rows that have all these columns, since a difference must be on the same rows."""
    known = np.ones(len(tested.y), dtype=bool)
    for name in names:
        known &= ~np.isnan(numbers_of(tested, name))
    if not known.any():
        raise NotComputable(f"No scored row has a value in {quoted_list(list(names))}.")
    return tested if known.all() else tested[np.flatnonzero(known)]


def judge_column(name: str, horizons: list[Horizon]) -> Existing:
    """Values from 0 to 1 are a risk, by whichever horizon suits them best. Others only rank."""
    tested = horizons[0].tested
    values = numbers_of(tested, name)
    is_risk = 0 <= values.min() <= values.max() <= 1 and not np.isin(values, (0, 1)).all()
    # Nothing says whether such a column counts from time zero or from the entry.
    is_risk = bool(is_risk and tested.y.entry is None)
    values = values if is_risk else pd.Series(values).rank(pct=True).to_numpy()
    ranked = {each.time: each.judge(values, None) for each in horizons}
    scored = [time for time, found in ranked.items() if np.isfinite(found.scores[HARRELL].value)]
    if not scored:
        return Existing(values, ranked, horizons[-1].time, False, False)
    # A protective score, or a chance of survival, must not be beaten for pointing the other way.
    order = ranked[max(scored)].scores[HARRELL]
    if turned := (order.limits()[1] if is_risk else order.value) < 0.5:
        values = 1 - values
        ranked = {each.time: each.judge(values, None) for each in horizons}
    if not is_risk:
        return Existing(values, ranked, max(scored), False, turned)
    as_risk = {each.time: each.judge(values, values) for each in horizons if each.time in scored}
    best = min(as_risk, key=lambda time: abs(np.log(as_risk[time].scores[OE_RATIO].value)))
    return Existing(values, ranked | {best: as_risk[best]}, best, True, turned)
