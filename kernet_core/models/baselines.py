"""The peers that a model is judged against: no features, Cox's model and boosted trees."""

from abc import abstractmethod

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.rows import Rows
from kernet_core.errors import TrainingError
from kernet_core.models.base import SurvivalModel
from kernet_core.progress import Tracker
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.kaplan_meier import kaplan_meier
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import hold_out

MAX_KNOTS = 128
MAX_COX_INPUTS = 100
MAX_COX_TIMES = 200
MAX_TREES = 500
PATIENCE = 20
# Keeps exp() of a wild row's score finite.
MAX_LOG_HAZARD = 30.0


class NoFeatures(SurvivalModel):
    """The training rows' Kaplan-Meier curve, as everyone's forecast."""

    curve_: SurvivalCurves

    def __init__(self, *, random_state: int | None = None) -> None:
        self.random_state = random_state

    def _fit(self, rows: Rows, rng: np.random.Generator, tracker: Tracker) -> None:
        knots, curve = _knots(rows.y), kaplan_meier(rows.y)
        survival = curve.at(np.minimum(knots, curve.follow_up))
        self.curve_ = SurvivalCurves.from_steps(knots, survival[None, :], rows.y.time.max())

    def _predict_survival(self, frame: pd.DataFrame) -> SurvivalCurves:
        return self.curve_[np.zeros(len(frame), dtype=int)]


class _ProportionalHazards(SurvivalModel):
    """Curves from a learned log hazard ratio and Breslow's baseline hazard."""

    knots_: Floats
    baseline_: Floats
    centre_: float
    follow_up_: float

    def __init__(self, *, random_state: int | None = None) -> None:
        self.random_state = random_state

    def _fit(self, rows: Rows, rng: np.random.Generator, tracker: Tracker) -> None:
        inputs = self.encoding_.transform(rows.frame)
        self._learn(inputs, rows, rng, tracker)
        self.centre_ = float(np.median(self._log_hazard(inputs)))
        self.knots_, self.follow_up_ = _knots(rows.y), float(rows.y.time.max())
        self.baseline_ = _breslow(rows.y, self._hazard_ratio(inputs), self.knots_)

    def _predict_survival(self, frame: pd.DataFrame) -> SurvivalCurves:
        ratio = self._hazard_ratio(self.encoding_.transform(frame))
        survival = np.exp(-np.outer(ratio, self.baseline_))
        return SurvivalCurves.from_steps(self.knots_, survival, self.follow_up_)

    def _hazard_ratio(self, inputs: Floats) -> Floats:
        score = self._log_hazard(inputs) - self.centre_
        return np.exp(score.clip(-MAX_LOG_HAZARD, MAX_LOG_HAZARD))

    @abstractmethod
    def _learn(
        self, inputs: Floats, rows: Rows, rng: np.random.Generator, tracker: Tracker
    ) -> None: ...

    @abstractmethod
    def _log_hazard(self, inputs: Floats) -> Floats: ...


class Cox(_ProportionalHazards):
    """lifelines' Cox model with a ridge penalty, which is light unless events are scarce.

    Of more than 100 encoded inputs, it uses the 100 most related to the outcome.
    """

    coef_: Floats

    def _learn(
        self, inputs: Floats, rows: Rows, rng: np.random.Generator, tracker: Tracker
    ) -> None:
        from lifelines import CoxPHFitter
        from lifelines.exceptions import ConvergenceError

        y, width = rows.y, inputs.shape[1]
        kept = _most_related(inputs, y)
        centred = inputs[:, kept] - inputs[:, kept].mean(axis=0, dtype=float)
        # The same ridge fit on uncorrelated axes, where collinear columns cannot upset it.
        variances, axes = np.linalg.eigh(centred.T @ centred / len(y))
        varying = variances > 1e-8
        rotation = axes[:, varying] / np.sqrt(variances[varying])
        penalty = np.clip(width**2 / y.n_events, 1, width) / len(y) / variances[varying]
        rotated, steps = centred @ rotation, _coarse_ranks(y)
        start = _rough_coefficients(rotated, steps, y.event, penalty)
        table = pd.DataFrame(rotated).add_prefix("axis").assign(time=steps, event=y.event)
        fitter = CoxPHFitter(penalizer=penalty)
        try:
            fitter.fit(table, "time", "event", batch_mode=True, initial_point=start)
        except ConvergenceError as error:
            raise TrainingError("The Cox model did not converge on these rows.") from error
        self.coef_ = np.zeros(width)
        self.coef_[kept] = rotation @ fitter.params_.to_numpy()

    def _log_hazard(self, inputs: Floats) -> Floats:
        return inputs @ self.coef_


class XGBoostCox(_ProportionalHazards):
    """Boosted trees on Cox's partial likelihood, stopped early on a fifth of the rows."""

    def _learn(
        self, inputs: Floats, rows: Rows, rng: np.random.Generator, tracker: Tracker
    ) -> None:
        import xgboost

        # XGBoost reads the sign as the status, so an event at time 0 needs a label from 1.
        # Its rule for ties depends on row order, so they are broken at random, events first.
        ranks = np.lexsort((rng.random(len(rows)), ~rows.y.event, rows.y.time)).argsort() + 1
        labels = np.where(rows.y.event, ranks, -ranks)
        kept, held = hold_out(rows.y, 5, rng)
        if not rows.y.event[held].any():
            raise TrainingError("XGBoost needs events in at least 5 people to know when to stop.")
        training, validation = (
            xgboost.DMatrix(inputs[part], labels[part], nthread=1) for part in (kept, held)
        )
        settings = {
            "objective": "survival:cox",
            "learning_rate": 0.05 if len(rows) < 10_000 else 0.15,
            "max_depth": 3 if rows.y.n_events < 1000 else 5,
            "min_child_weight": 3,
            "subsample": 0.8,
            "colsample_bynode": min(0.7, 100 / inputs.shape[1]),
            "max_bin": 64,
            "base_score": 1.0,
            "seed": int(rng.integers(2**31)),
            # Threads gain little at this size, and fight those of other sessions.
            "nthread": 1,
        }
        booster = xgboost.Booster(settings, [training, validation])
        best_loss, n_trees = np.inf, 1
        for tree in range(MAX_TREES):
            booster.update(training, tree)
            loss = float(booster.eval(validation).rpartition(":")[2])
            if loss < best_loss:
                best_loss, n_trees = loss, tree + 1
            if tree >= n_trees + PATIENCE:
                break
            tracker.report(tree / MAX_TREES)
        self.booster_ = booster[:n_trees]

    def _log_hazard(self, inputs: Floats) -> Floats:
        if not len(inputs):
            return np.zeros(0)
        return self.booster_.inplace_predict(inputs, predict_type="margin").astype(float)


def _knots(y: Outcome) -> Floats:
    """Every event time, or if there are many, enough of them to keep the curve's shape."""
    times, counts = np.unique(y.time[y.event], return_counts=True)
    if len(times) <= MAX_KNOTS:
        return times
    by_count = np.searchsorted(counts.cumsum(), np.linspace(0, y.n_events, MAX_KNOTS * 3 // 4))
    by_time = np.searchsorted(times, np.linspace(times[0], times[-1], MAX_KNOTS // 4))
    # Without a knot just before it, a spike of events would be smeared over the days before.
    before_spikes = np.flatnonzero(counts[1:] > y.n_events / 50)
    return times[np.unique(np.r_[by_count, by_time, before_spikes])]


def _breslow(y: Outcome, hazard_ratio: Floats, at: Floats) -> Floats:
    """The baseline cumulative hazard at the given times, with Efron's allowance for ties.

    Without that, follow-up in whole months or years would make every curve too high.
    """
    order = np.argsort(y.time, kind="stable")
    time, event, ratio = y.time[order], y.event[order], hazard_ratio[order]
    times, firsts, step, tied = np.unique(
        time[event], return_index=True, return_inverse=True, return_counts=True
    )
    exposure = ratio[::-1].cumsum()[::-1][np.searchsorted(time, times)]
    # Tied events leave the risk set one by one, each taking an equal share of their exposure.
    leaving = np.bincount(step, ratio[event]) / tied
    hazard = 1 / (exposure[step] - (np.arange(len(step)) - firsts[step]) * leaving[step])
    return np.r_[0, hazard.cumsum()][np.searchsorted(time[event], at, "right")]


def _most_related(inputs: Floats, y: Outcome) -> Ints:
    """The inputs that correlate most with the martingale residuals of a model without features."""
    residuals = y.event - _breslow(y, np.ones(len(y)), y.time)
    strength = np.abs(residuals.astype(np.float32) @ inputs) / (inputs.std(axis=0) + 1e-12)
    return np.sort(np.argsort(-strength, kind="stable")[:MAX_COX_INPUTS])


def _rough_coefficients(inputs: Floats, steps: Ints, event: Bools, penalty: Floats) -> Floats:
    """A start near the optimum. lifelines has no line search, and diverges on strong effects."""
    events = np.bincount(steps, event)

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        scores = inputs @ coefficients
        scores -= scores.max()
        ratio = np.exp(np.maximum(scores, -600))
        exposure = np.bincount(steps, ratio)[::-1].cumsum()[::-1]
        misfit = (events @ np.log(exposure) - scores[event].sum()) / len(steps)
        slope = (ratio * np.cumsum(events / exposure)[steps] - event) @ inputs / len(steps)
        return misfit + penalty @ coefficients**2 / 2, slope + penalty * coefficients

    return minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x


def _coarse_ranks(y: Outcome) -> Ints:
    """Times as at most 200 steps: lifelines loops over them, and Efron's rule handles the ties."""
    events = np.unique(y.time[y.event])
    starts = events[:: -(-len(events) // MAX_COX_TIMES)]
    return np.searchsorted(starts, y.time, "right")
