"""The times that results are reported at."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from kernet_core.data.features.kinds import number_label
from kernet_core.errors import SettingError
from kernet_core.phrases import texts
from kernet_core.storage.context import context_of

if TYPE_CHECKING:
    from kernet_core.models.base import SurvivalModel

_NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_QUOTED_TIMES: dict[str, list[float]] = {
    "days": [1, 3, 7, 14, 30, 60, 90, 180, 365, 730, 1095, 1825, 3650, 7300],
    "weeks": [1, 2, 4, 8, 13, 26, 52, 104, 156, 260, 520],
    "months": [1, 3, 6, 12, 24, 36, 60, 120, 180, 240],
}


def usual_horizons(model: "SurvivalModel") -> list[float]:
    """The default horizons. Groups are ordered by their restricted mean at the last one."""
    return round_horizons(model.horizon_, context_of(model).unit)


def parse_horizons(given: Any) -> list[float]:
    """Times as people type them, such as "30,90" or "365, 1,825", or a list of them."""
    text = ", ".join(texts(given))
    times: list[float] = []
    if all(_NUMBER.fullmatch(part) for part in text.replace(",", " ").split()):
        times = [float(part) for word in text.split() for part in _split_at_commas(word)]
    if not times or not all(0 < time < np.inf for time in times):
        raise SettingError(f"Horizons are times above 0, such as 30,90, and not '{text}'.")
    return list(dict.fromkeys(times))


def horizons_text(horizons: Iterable[float]) -> str:
    """What `parse_horizons` reads back as these times."""
    labels = list(map(number_label, horizons))
    tight = ",".join(labels)
    return ", ".join(labels) if re.search(r"(^|,)\d,\d{3}\b", tight) else tight


def _split_at_commas(word: str) -> list[str]:
    """A comma before three digits may mark thousands, where a list would make no sense."""
    usual = [time for times in _QUOTED_TIMES.values() for time in times]
    pieces, parts = [piece for piece in word.split(",") if piece], list[str]()
    for piece in pieces:
        joins = bool(parts and re.fullmatch(r"\d+,\d{3}(\.\d*)?", f"{parts[-1]},{piece}"))
        if joins and not piece.startswith("0"):
            whole = float(parts[-1] + piece)
            joins = len(parts[-1]) == 1 and bool(np.isclose(usual, whole, rtol=1e-3).any())
            out_of_order = len(parts) > 1 and float(parts[-2]) > float(parts[-1])
            unclear = len(parts[-1]) == 1 and (len(pieces) == 2 or out_of_order)
            if unclear and not joins and float(piece) not in usual:
                raise SettingError(
                    f"'{parts[-1]},{piece}' could be one horizon or two. Write {whole:g} for one, "
                    f"or '{parts[-1]}, {piece}' for two."
                )
        parts[-1:] = [parts[-1] + piece] if joins else [*parts[-1:], piece]
    return parts


def round_horizons(limit: float, unit: str) -> list[float]:
    """Up to three times that people would quote, the last one near the limit."""
    usual = _QUOTED_TIMES.get(unit.lower(), [])
    if not usual or not 3 * usual[0] <= limit <= 2 * usual[-1]:
        power = int(np.floor(np.log10(limit)))
        usual = [float(f"{digit}e{p}") for p in range(power - 2, power + 1) for digit in (1, 2, 5)]
    within = np.array([time for time in usual if time <= limit], dtype=float)
    wanted = within[-1] * np.array([1 / 6, 1 / 2.2, 1])
    return sorted({float(within[np.abs(np.log(within / time)).argmin()]) for time in wanted})
