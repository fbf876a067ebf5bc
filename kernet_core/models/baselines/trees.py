"""Boosted trees on Cox's partial likelihood."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kernet_core.arrays import Floats, Ints
from kernet_core.errors import TrainingError
from kernet_core.models.baselines.base import Effect, ProportionalHazards, most_related
from kernet_core.progress import Tracker
from kernet_core.survival.cox import PartialLikelihood
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import hold_out

MAX_TREES = 500
PATIENCE = 20
MIN_INPUTS = 100
"""Of more inputs than this, and than one per five events, the trees get the most related."""


@dataclass(frozen=True, eq=False)
class Trees:
    booster: Any
    columns: Ints

    def __call__(self, inputs: Floats) -> Floats:
        chosen = inputs[:, self.columns]
        return self.booster.inplace_predict(chosen, predict_type="margin").astype(float)


class XGBoostCox(ProportionalHazards):
    """XGBoost for each cause, stopped early on a fifth of the rows."""

    def _effect(
        self, inputs: Floats, y: Outcome, rng: np.random.Generator, tracker: Tracker
    ) -> Effect:
        xgboost = _library()
        kept, held = hold_out(y, 5, rng)
        if not y.event[held].any():
            raise TrainingError("XGBoost needs events in at least 5 people to know when to stop.")
        # XGBoost's own Cox objective knows no late entry, and its ties depend on row order.
        learning, stopping = PartialLikelihood(y[kept]), PartialLikelihood(y[held])
        residuals = np.zeros(len(y))
        residuals[kept] = learning.event - learning.expected(np.zeros(len(kept)))
        columns = most_related(inputs, residuals, max(MIN_INPUTS, y.n_events // 5))
        training, validation = (
            xgboost.DMatrix(inputs[:, columns][rows], nthread=1) for rows in (kept, held)
        )
        rounds = iter(range(MAX_TREES))

        def slopes(scores: Floats, _: Any) -> tuple[Floats, Floats]:
            tracker.report(next(rounds) / MAX_TREES)
            expected = learning.expected(scores)
            return expected - learning.event, expected

        settings = {
            "learning_rate": 0.05 if len(y) < 5000 else 0.1,
            "max_depth": 3 if y.n_events < 1000 else 5,
            "min_child_weight": float(np.clip(y.n_events / 40, 0.5, 5)),
            "subsample": 0.8,
            "colsample_bynode": min(0.5, 30 / len(columns)),
            "max_bin": 64,
            "base_score": 0.0,
            "disable_default_eval_metric": True,
            "seed": int(rng.integers(2**31)),
            # Threads gain little at this size, and fight those of other sessions.
            "nthread": 1,
        }
        booster = xgboost.train(
            settings,
            training,
            MAX_TREES,
            obj=slopes,
            evals=[(validation, "held")],
            custom_metric=lambda scores, _: ("loss", -stopping.value(scores)),
            callbacks=[
                xgboost.callback.EarlyStopping(rounds=PATIENCE, maximize=False, save_best=True)
            ],
            verbose_eval=False,
        )
        return Trees(booster, columns)


def _library() -> Any:
    try:
        import xgboost
    except (ImportError, OSError, ValueError) as error:
        raise TrainingError(
            "XGBoost could not be loaded. On a Mac it needs `brew install libomp`."
        ) from error
    return xgboost
