"""One analysis: a cohort, its split, and the kernet fitted on the training part."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd

from kernet_core.analysis.descriptions import Describer
from kernet_core.analysis.populations import Population, Rows, StoredCounts
from kernet_core.arrays import Ints
from kernet_core.data.cohort import Cohort
from kernet_core.data.screening import Selection
from kernet_core.errors import SettingError
from kernet_core.progress import ProgressCallback
from kernet_core.storage.cache import cached_fit
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import hold_out

if TYPE_CHECKING:
    from kernet_core.models.base import SurvivalModel
    from kernet_core.models.kernet.estimator import SurvivalKernet

HOLD_OUT_ONE_IN = 4
_QUOTED_TIMES: dict[str, list[float]] = {
    "days": [1, 3, 7, 14, 30, 60, 90, 180, 365, 730, 1095, 1825, 3650, 7300],
    "weeks": [1, 2, 4, 8, 13, 26, 52, 104, 156, 260, 520],
    "months": [1, 3, 6, 12, 24, 36, 60, 120, 180, 240],
}
Model = TypeVar("Model", bound="SurvivalModel")


@dataclass(frozen=True, eq=False)
class Design:
    """A cohort and its features, with a quarter of the people held out from all fitting."""

    cohort: Cohort
    selection: Selection
    seed: int

    @cached_property
    def split(self) -> tuple[Ints, Ints]:
        """The training rows and the held-out rows."""
        rng = np.random.default_rng(self.seed)
        return hold_out(self.cohort.outcome, HOLD_OUT_ONE_IN, rng, self.cohort.people)

    @property
    def exclusions(self) -> dict[str, list[str]]:
        """The columns left out, by reason."""
        columns: dict[str, list[str]] = {}
        for column, reason in self.selection.excluded.items():
            columns.setdefault(reason, []).append(column)
        return columns

    def same_data(self, other: "Design") -> bool:
        return self._data_key == other._data_key

    @property
    def _data_key(self) -> tuple[str, list[str]]:
        return self.cohort.digest, self.selection.features

    def take(self, rows: Ints | slice) -> tuple[pd.DataFrame, Outcome, Ints]:
        """These rows' features, outcome and people."""
        cohort = self.cohort
        columns = {name: cohort.frame[name].array[rows] for name in self.selection.features}
        return pd.DataFrame(columns, copy=False), cohort.outcome[rows], cohort.people[rows]

    def fit(self, model: Model, progress: ProgressCallback | None = None) -> Model:
        """Fit on the training rows, or fetch that very fit from the cache."""

        def fit_now() -> Model:
            frame, y, people = self.take(self.split[0])
            return model.fit(frame, y, groups=people, progress=progress)

        cohort = self.cohort
        fitted = cached_fit(model, repr((self._data_key, self.seed)), fit_now)
        fitted.card_ = replace(
            fitted.card_,
            outcome=cohort.definition,
            reading=cohort.table.options,
            caveats=cohort.caveats,
            fingerprint=fingerprint(cohort),
            split_seed=self.seed,
        )
        return fitted


@dataclass(frozen=True, eq=False)
class Study:
    """A fitted kernet, with the design that it came from unless it was opened from a file."""

    model: "SurvivalKernet"
    design: Design | None = None

    @cached_property
    def training(self) -> Population:
        if self.design is None:
            return StoredCounts(self.model)
        return Rows("training rows", self.model, *self.design.take(self.design.split[0]), False)

    @cached_property
    def held_out(self) -> Rows | None:
        if self.design is None or not len(self.design.split[1]):
            return None
        return Rows("held-out rows", self.model, *self.design.take(self.design.split[1]), True)

    @property
    def rows(self) -> list[Rows]:
        """The training rows, then the held-out ones, as far as there are any."""
        return [side for side in (self.training, self.held_out) if isinstance(side, Rows)]

    @cached_property
    def describer(self) -> Describer:
        return Describer.of(self.training)

    @property
    def unit(self) -> str:
        """The time unit's name, or an empty string."""
        return self.model.card_.unit

    @property
    def horizons(self) -> list[float]:
        return round_horizons(self.model.horizon_, self.unit)


def fingerprint(cohort: Cohort) -> str:
    """The same for the same outcomes in the same order, whatever the file's format."""
    outcome = cohort.outcome
    return hashlib.sha256(outcome.time.tobytes() + outcome.event.tobytes()).hexdigest()


def parse_horizons(text: str) -> list[float]:
    """Times as people type them: "30, 90"."""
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
