"""Forecasts beside the outcomes that test them, and what all their scores share."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from kernet_core.arrays import Floats, Ints
from kernet_core.errors import SettingError
from kernet_core.models.baselines.cox import MAX_INPUTS, Cox
from kernet_core.progress import Tracker
from kernet_core.survival.cox import PartialLikelihood
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.metrics.bootstrap import Bootstrap
from kernet_core.survival.metrics.censoring import Censoring
from kernet_core.survival.metrics.estimate import Estimate
from kernet_core.survival.outcome import Outcome

_CENSORED_PER_INPUT = 5
_LEAST_CENSORED = 20
_EVIDENCE = 0.01
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Columns:
    """The other columns of the scored rows. `whole` gives one by name, for all rows."""

    whole: Callable[[str], pd.Series]
    rows: Ints

    def __call__(self, name: str) -> pd.Series:
        return self.whole(name).iloc[self.rows].reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class Tested:
    """The first model is the one under review. `y` has a row per unit.

    With `folds`, rows are ranked only against those of their fold. `censoring_curves` are a
    censoring model's forecasts, if it found that censoring follows the features.
    """

    forecasts: dict[str, SurvivalCurves]
    y: Outcome
    seed: int = 0
    folds: Ints | None = None
    censoring_curves: SurvivalCurves | None = None
    columns: Columns | None = None
    _results: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __getitem__(self, rows: Ints) -> "Tested":
        return Tested(
            {name: curves[rows] for name, curves in self.forecasts.items()},
            self.y[rows],
            self.seed,
            None if self.folds is None else self.folds[rows],
            None if self.censoring_curves is None else self.censoring_curves[rows],
            self.columns and replace(self.columns, rows=self.columns.rows[rows]),
        )

    @property
    def name(self) -> str:
        return next(iter(self.forecasts))

    @property
    def reach(self) -> float:
        """As far as all the forecasts go."""
        return min(curves.follow_up for curves in self.forecasts.values())

    @cached_property
    def censoring(self) -> Censoring:
        return Censoring(self.y, self.censoring_curves)

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.y.people, np.random.default_rng(self.seed))

    def column(self, name: str) -> pd.Series:
        if self.columns is None:
            raise SettingError(f"These scores have no table to find '{name}' in. Pass it as X.")
        return self.columns(name)

    def widened(self, ranking: Estimate) -> Estimate:
        """Allow for folds sharing their luck, as each trains the models that the others test.

        With useless features that doubles the variance of a ranking score, and with strong ones
        it adds little. Assuming the worst keeps noise from passing as signal.
        """
        factor = 1 if self.folds is None else np.sqrt(2)
        return Estimate(ranking.values, factor * ranking.influence)

    def once(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """Keeps a result, so that another choice of horizons repeats no work."""
        if key not in self._results:
            self._results[key] = work()
        return self._results[key]


def censoring_forecasts(
    y: Outcome, inputs: Floats | None, forecasts: list[SurvivalCurves]
) -> SurvivalCurves | None:
    """The curves of a Cox model of censoring, or None if it finds no clear link to the features.

    If the encoded features are missing or too many, it sees them through the forecast risks.
    """
    reversed_ = y.censoring()
    if reversed_.n_events < _LEAST_CENSORED or not y.time.max():
        return None
    if inputs is None or inputs.shape[1] > min(
        MAX_INPUTS, reversed_.n_events / _CENSORED_PER_INPUT
    ):
        lost = [curves.time_lost(curves.follow_up) for curves in forecasts]
        ranks = pd.DataFrame(np.column_stack(lost).round(9)).rank(pct=True).to_numpy()
        inputs = (ranks - 0.5) * np.sqrt(12)
    model = Cox().learn(inputs, reversed_, np.random.default_rng(0), Tracker())
    likelihood, effect = PartialLikelihood(reversed_), model.effect
    gain = 2 * (likelihood.value(effect(inputs)) - likelihood.value(np.zeros(len(y))))
    clear = chdtrc(len(effect.coefficients), max(gain, 0)) < _EVIDENCE
    return model.forecast(inputs) if clear else None
