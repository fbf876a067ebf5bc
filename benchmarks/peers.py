"""The models that the kernet is measured against, and one way to fit and time any of them."""

import resource
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from kernet_core.arrays import Floats
from kernet_core.data.examples.simulate import planted_groups
from kernet_core.models.baselines import Cox, XGBoostCox
from kernet_core.models.kernet.net import row_blocks
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.outcome import Outcome

_BLOCK_ROWS = 256
_CURVE_TIMES = 100


class OneHot:
    """Standardised, one-hot features, with blanks filled in and marked."""

    def __init__(self, X: pd.DataFrame) -> None:
        dummies = pd.get_dummies(X, dtype=float)
        steps = SimpleImputer(strategy="median", add_indicator=True), StandardScaler()
        self.columns, self.scaler = dummies.columns, make_pipeline(*steps)
        self.training = self.scaler.fit_transform(dummies)

    def __call__(self, X: pd.DataFrame) -> Floats:
        dummies = pd.get_dummies(X, dtype=float).reindex(columns=self.columns, fill_value=0.0)
        return self.scaler.transform(dummies)


class IncidencePeer(ABC):
    """Another library's model of each cause's risk, which forecasts our curves."""

    def fit(self, X: pd.DataFrame, y: Outcome) -> Self:
        self.encode, self.causes = OneHot(X), y.causes
        shares = np.linspace(0, 1, _CURVE_TIMES)
        self.times = np.union1d(np.quantile(y.time[y.ended], shares, method="lower"), y.time.max())
        self.learn(self.encode.training, y)
        return self

    def predict_survival(self, X: pd.DataFrame) -> SurvivalCurves:
        risks, times = self.risks(self.encode(X)).transpose(1, 0, 2), self.times
        if times[0] > 0:
            risks, times = np.pad(risks, ((0, 0), (0, 0), (1, 0))), np.r_[0, times]
        incidence = risks if len(risks) > 1 else None
        return SurvivalCurves(times, 1 - risks.sum(axis=0), None, incidence, self.causes)

    @abstractmethod
    def learn(self, inputs: Floats, y: Outcome) -> None: ...

    @abstractmethod
    def risks(self, inputs: Floats) -> Floats:
        """Shaped (rows, causes, times)."""


class FastForest(IncidencePeer):
    """The yardstick for speed: comprisk's forest, with 100 trees and leaves of 15, on two cores."""

    def learn(self, inputs: Floats, y: Outcome) -> None:
        from comprisk import CompetingRiskForest

        self.model = CompetingRiskForest(100, min_samples_leaf=15, n_jobs=2, random_state=0)
        self.model.fit(inputs, y.time, y.cause.astype(int))

    def risks(self, inputs: Floats) -> Floats:
        return self.model.predict_cif(inputs, self.times)


class ScikitSurvival:
    """A scikit-survival model, which forecasts our curves."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, X: pd.DataFrame, y: Outcome) -> Self:
        self.encode = OneHot(X)
        self.model.fit(self.encode.training, Surv.from_arrays(y.event, y.time))
        self.event_times, self.follow_up = np.unique(y.time[y.event]), float(y.time.max())
        return self

    def predict_survival(self, X: pd.DataFrame) -> SurvivalCurves:
        # Each tree copies out a whole curve per row, so repeated rows are asked for only once.
        inputs, position = np.unique(self.encode(X), axis=0, return_inverse=True)
        drops = np.searchsorted(self.model.unique_times_, self.event_times)
        blocks = [
            self.model.predict_survival_function(inputs[rows], return_array=True)[:, drops]
            for rows in row_blocks(len(inputs), _BLOCK_ROWS)
        ]
        survival = np.concatenate(blocks)[position]
        return SurvivalCurves.from_steps(self.event_times, survival, self.follow_up)


def cox() -> ScikitSurvival:
    return ScikitSurvival(CoxPHSurvivalAnalysis(alpha=1.0))


def forest() -> ScikitSurvival:
    """scikit-survival's: 100 trees, leaves of 15 rows, on two cores."""
    return ScikitSurvival(RandomSurvivalForest(100, min_samples_leaf=15, n_jobs=2, random_state=0))


PEERS: dict[str, Callable[[], Any]] = {
    "Cox": cox,
    "Cox with splines": partial(Cox, random_state=0),
    "XGBoost": partial(XGBoostCox, random_state=0),
    "forest": forest,
    "fast forest": FastForest,
}


@dataclass(frozen=True)
class Fitted:
    """A model, and what fitting it took by the clock and summed over the cores."""

    model: Any
    seconds: float
    cpu_seconds: float


def timed_fit(model: Any, X: pd.DataFrame, y: Outcome) -> Fitted:
    clock, cpu = time.perf_counter(), time.process_time()
    model.fit(X, y)
    return Fitted(model, time.perf_counter() - clock, time.process_time() - cpu)


def warm_up(*models: Any) -> None:
    """A small fit, so that no later one is charged for imports or for compiling."""
    cohort = planted_groups(200)
    for model in models:
        model.fit(cohort.features, cohort.outcome)


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    if sys.platform == "linux":
        # getrusage would count what the parent held when it started this process.
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def fit_forest(X: pd.DataFrame, y: Outcome) -> Fitted:
    """Fit and time the forest on raw features. 100,000 subscribers take about 7 GB."""
    return timed_fit(forest(), X, y)
