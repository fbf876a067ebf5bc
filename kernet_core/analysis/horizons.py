"""The times that results are reported at."""

import re
from typing import TYPE_CHECKING

import numpy as np

from kernet_core.errors import SettingError
from kernet_core.storage.context import context_of

if TYPE_CHECKING:
    from kernet_core.models.base import SurvivalModel

_QUOTED_TIMES: dict[str, list[float]] = {
    "days": [1, 3, 7, 14, 30, 60, 90, 180, 365, 730, 1095, 1825, 3650, 7300],
    "weeks": [1, 2, 4, 8, 13, 26, 52, 104, 156, 260, 520],
    "months": [1, 3, 6, 12, 24, 36, 60, 120, 180, 240],
}


def usual_horizons(model: "SurvivalModel") -> list[float]:
    """The default horizons. Groups are ordered by their restricted mean at the last one."""
    return round_horizons(model.horizon_, context_of(model).unit)


def parse_horizons(text: str) -> list[float]:
    """Times as people type them: "30, 90"."""
    if re.search(r"\d,\d{3}\b", text) and re.search(r"\d,?\s+\d", text):
        raise SettingError(
            f"Horizons are set apart by commas, so write 1825 for 1,825 in '{text}'."
        )
    try:
        times = [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        times = []
    if not times or not all(0 < time < np.inf for time in times):
        raise SettingError(f"Horizons are times above 0, such as 30,90, and not '{text}'.")
    return list(dict.fromkeys(times))


def round_horizons(limit: float, unit: str) -> list[float]:
    """Up to three times that people would quote, the last one near the limit."""
    usual = _QUOTED_TIMES.get(unit.lower(), [])
    if not usual or not 3 * usual[0] <= limit <= 2 * usual[-1]:
        power = int(np.floor(np.log10(limit)))
        usual = [float(f"{digit}e{p}") for p in range(power - 2, power + 1) for digit in (1, 2, 5)]
    within = np.array([time for time in usual if time <= limit], dtype=float)
    wanted = within[-1] * np.array([1 / 6, 1 / 2.2, 1])
    return sorted({float(within[np.abs(np.log(within / time)).argmin()]) for time in wanted})
