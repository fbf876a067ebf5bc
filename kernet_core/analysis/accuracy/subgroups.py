"""The standard scores within each value of a column, such as a site or a sex."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kernet_core.analysis.accuracy.existing import Existing
from kernet_core.analysis.accuracy.standard import Horizon
from kernet_core.data.features.kinds import MIN_LEVEL_ROWS, fit_feature
from kernet_core.errors import SettingError
from kernet_core.survival.causes import cause_position

_COLUMNS = ["subgroup", "rows", "events", "horizon", "model"]
_COLUMNS += ["measure", "estimate", "lower", "upper", "note"]


def subgroup_scores(
    column: str, horizons: list[Horizon], compared: dict[str, Existing]
) -> pd.DataFrame:
    """A measurement is cut into fifths, and rare values are pooled.

    A subgroup of under five people is left out, since its scores would tell their outcomes.
    """
    whole, cause = horizons[0].tested, horizons[0].cause
    whole = replace(whole, forecasts={whole.name: whole.forecasts[whole.name]})
    values = whole.column(column)
    if (feature := fit_feature(column, values)) is None:
        raise SettingError(
            f"'{column}' makes no subgroups: it is the same in all the scored rows, or differs in "
            "nearly each. Choose a column such as a site or a sex."
        )
    bins, found = feature.bin(feature.read(values)), []
    for code in np.unique(bins):
        rows = np.flatnonzero(bins == code)
        if (tested := whole[rows]).y.n_people < MIN_LEVEL_ROWS:
            continue
        events = tested.y.of_cause(cause_position(tested.y.causes, cause)).n_events
        for time in (each.time for each in horizons):
            horizon = Horizon(tested, time, cause)
            judged = {tested.name: horizon.model(tested.name)}
            for name, existing in compared.items():
                own, is_risk = existing.values[rows], existing.judged[time].risk is not None
                judged[name] = horizon.judge(own, own if is_risk else None)
            head = (feature.bin_labels[code], len(rows), events, time)
            found += [(*head, name, *row) for name, each in judged.items() for row in each.rows()]
    return pd.DataFrame(found, columns=_COLUMNS)
