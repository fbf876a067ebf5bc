"""The models that the kernet is measured against, and one way to fit and time any of them."""

import resource
import sys
import time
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

from kernet_core.models.baselines import XGBoostCox
from kernet_core.models.kernet.net import row_blocks
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.outcome import Outcome

_BLOCK_ROWS = 256


class ScikitSurvival:
    """A scikit-survival model on standardised, one-hot features, which forecasts our curves."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.scaler = make_pipeline(
            SimpleImputer(strategy="median", add_indicator=True), StandardScaler()
        )

    def fit(self, X: pd.DataFrame, y: Outcome) -> Self:
        dummies = pd.get_dummies(X, dtype=float)
        self.columns = dummies.columns
        self.model.fit(self.scaler.fit_transform(dummies), Surv.from_arrays(y.event, y.time))
        self.event_times, self.follow_up = np.unique(y.time[y.event]), float(y.time.max())
        return self

    def predict_survival(self, X: pd.DataFrame) -> SurvivalCurves:
        dummies = pd.get_dummies(X, dtype=float).reindex(columns=self.columns, fill_value=0.0)
        # Each tree copies out a whole curve per row, so repeated rows are asked for only once.
        inputs, position = np.unique(self.scaler.transform(dummies), axis=0, return_inverse=True)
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
    """The yardstick for speed: 100 trees, leaves of 15 rows, on two cores."""
    return ScikitSurvival(RandomSurvivalForest(100, min_samples_leaf=15, n_jobs=2, random_state=0))


PEERS: dict[str, Callable[[], Any]] = {
    "Cox": cox,
    "XGBoost": partial(XGBoostCox, random_state=0),
    "forest": forest,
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


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    if sys.platform == "linux":
        # getrusage would count what the parent held when it started this process.
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def fit_forest(X: pd.DataFrame, y: Outcome) -> Fitted:
    """Fit and time the forest on raw features. 100,000 subscribers take about 7 GB."""
    return timed_fit(forest(), X, y)
