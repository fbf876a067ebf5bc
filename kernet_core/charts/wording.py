"""Times, shares and names as charts, tables and pages word them."""

from collections.abc import Iterable

import numpy as np

from kernet_core.models.kernet.clusters import POPULATION

POPULATION_LABEL = "Population prior"
MISSING = "–"


def time_text(time: float, unit: str = "") -> str:
    digits = (
        f"{time:,.0f}"
        if abs(time) >= 1000
        else f"{time:.4g}"
        if abs(time) >= 100
        else f"{time:.3g}"
    )
    singular = digits == "1" and unit.endswith("s")
    return f"{digits} {unit[:-1] if singular else unit}".strip()


def horizon_text(time: float, unit: str) -> str:
    return time_text(time, unit) if unit else f"time {time_text(time)}"


def risk_heading(horizon: float, unit: str, from_now: bool) -> str:
    if from_now:
        return f"Risk in the next {time_text(horizon, unit)}"
    return f"Risk by {horizon_text(horizon, unit)}"


def median_text(time: float, unit: str = "") -> str:
    return "not reached" if np.isinf(time) else MISSING if np.isnan(time) else time_text(time, unit)


def percent_text(share: float) -> str:
    if np.isnan(share):
        return MISSING
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 < share < 1 else f"{share:.1%}"


def cluster_labels(clusters: Iterable[int]) -> list[str]:
    return [
        POPULATION_LABEL if number == POPULATION else f"Cluster {number}" for number in clusters
    ]


def fixed_text(value: float, digits: int = 3) -> str:
    return MISSING if np.isnan(value) else f"{value:.{digits}f}"
