"""How well forecasts match held-out outcomes, with intervals and beside other models."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from kernet_core.analysis.accuracy.peers import Baselines, fit_baselines, model_name
from kernet_core.analysis.accuracy.score_tables import ScoreTables
from kernet_core.analysis.accuracy.verdict import write_verdict
from kernet_core.arrays import Ints
from kernet_core.data.rows import Rows
from kernet_core.errors import NotComputable, SettingError
from kernet_core.models.base import SurvivalModel
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.log_rank import log_rank
from kernet_core.survival.metrics.bootstrap import Bootstrap
from kernet_core.survival.metrics.calibration import calibration_at, capture_at
from kernet_core.survival.metrics.estimate import scored
from kernet_core.survival.outcome import Outcome, as_outcome
from kernet_core.survival.splits import sample_with_events

SCORED_ROWS = 20_000
FEW_EVENTS = 100


@dataclass(frozen=True, eq=False)
class Accuracy:
    """Scores of one or more models on the same rows. The first model is the one under review.

    Attributes
    ----------
    scores : model, measure, estimate, lower, upper, note (why an estimate is NaN).
    differences : model, measure, difference (the first model minus that one), lower, upper.
    brier, auc : model, time, estimate, lower, upper.
    d_calibration : model, bin (1 holds forecast survival up to 0.1), share, lower, upper.
    """

    scores: pd.DataFrame
    differences: pd.DataFrame
    brier: pd.DataFrame
    auc: pd.DataFrame
    d_calibration: pd.DataFrame
    verdict: str
    notes: tuple[str, ...]
    forecasts: dict[str, SurvivalCurves] = field(repr=False)
    y: Outcome = field(repr=False)
    folds: Ints | None = field(repr=False)

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def n_events(self) -> int:
        return self.y.n_events

    @property
    def follow_up(self) -> float:
        """The latest horizon that `calibration` and `capture` accept."""
        return min(float(self.y.time.max()), _shared_follow_up(self.forecasts))

    def calibration(self, horizon: float) -> pd.DataFrame:
        """Risk by the horizon in forecast groups: model, predicted, observed, lower, upper, n."""
        tables = {
            name: calibration_at(curves, self.y, horizon, self.folds)
            for name, curves in self.forecasts.items()
        }
        return pd.concat(tables, names=["model"]).reset_index(level=0).reset_index(drop=True)

    def capture(self, horizon: float) -> pd.DataFrame:
        """The share of events by the horizon in the first model's riskiest rows: top, captured."""
        return capture_at(next(iter(self.forecasts.values())), self.y, horizon, self.folds)

    def with_notes(self, *notes: str) -> "Accuracy":
        return replace(self, notes=(*notes, *self.notes))


def evaluate(
    forecasts: dict[str, SurvivalCurves],
    y: Any,
    *,
    seed: int = 0,
    people: Any = None,
    progress: ProgressCallback | None = None,
) -> Accuracy:
    """Score each model's forecasts for rows that none of them was fitted or tuned on.

    Rows that share a value of `people` (an ID) are resampled together.
    """
    if not forecasts:
        raise SettingError("There are no forecasts to score. Give at least one model's curves.")
    for curves in forecasts.values():
        scored(curves, y)
    source, y = as_outcome(y).with_people(people).units()

    def forecast(rows: Ints) -> dict[str, SurvivalCurves]:
        return {name: curves[source[rows]] for name, curves in forecasts.items()}

    return _score_sample(forecast, y, seed, Tracker(progress))


def compare(
    model: SurvivalModel,
    X_train: Any,
    y_train: Any,
    X_test: Any,
    y_test: Any,
    *,
    others: dict[str, SurvivalModel] | None = None,
    baselines: Baselines | None = None,
    groups: Any = None,
    people: Any = None,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> Accuracy:
    """Score a fitted model beside the baselines, and any fitted `others`, on the test rows.

    The baselines are fitted on the training rows, unless `fit_baselines` has done so already.
    `groups` holds the training rows' IDs and `people` those of the test rows.
    """
    tracker, others = Tracker(progress), others or {}
    tested = Rows.of(X_test, y_test, people)
    frame, y = tested.frame, tested.y
    name = model_name(model, others)
    if baselines is None:
        fitting = tracker.part(0, 0.5, "Fitting the baselines")
        baselines = fit_baselines(
            X_train, y_train, groups=groups, seed=seed, progress=fitting.forward
        )
    models = {name: model} | baselines | others

    def forecast(rows: Ints) -> dict[str, SurvivalCurves]:
        sample, curves = frame.iloc[rows], {}
        for done, (label, each) in enumerate(models.items()):
            tracker.part(0.5, 0.6, "Forecasting").report(done / len(models))
            curves[label] = each.predict_survival(sample)
        return curves

    accuracy = _score_sample(forecast, y, seed, tracker.part(0.6, 1))
    return accuracy.with_notes(*baselines.notes)


def score_forecasts(
    forecasts: dict[str, SurvivalCurves],
    y: Outcome,
    rng: np.random.Generator,
    tracker: Tracker,
    folds: Ints | None = None,
) -> Accuracy:
    """Score every row given. With `folds`, rows are ranked only against those of their fold."""
    follow_up = _shared_follow_up(forecasts)
    tables = ScoreTables(y, follow_up, Bootstrap(y.people, rng), folds)
    scoring = tracker.part(0, 1, "Scoring the forecasts")
    for done, (name, curves) in enumerate(forecasts.items()):
        scoring.report(done / len(forecasts))
        tables.add(name, curves)
    scoring.report(1)

    frames, n_events = tables.frames(), y.censored_at(follow_up).n_events
    verdict = write_verdict(
        frames["scores"], frames["differences"], frames["d_calibration"], n_events
    )
    notes = []
    if n_events < FEW_EVENTS:
        advice = " Cross-validation scores every row, and is steadier." * (folds is None)
        notes.append(f"The scores rest on under {FEW_EVENTS} events, so they are rough.{advice}")
    if n_events < y.n_events:
        notes.append(
            f"The forecasts end at time {follow_up:g}. Later events ({y.n_events - n_events:,} of "
            f"{y.n_events:,}) count as censored then."
        )
    if _censoring_follows_risk(next(iter(forecasts.values())), y, follow_up):
        notes.append(
            "High- and low-risk rows were followed for different lengths of time, as in a snapshot "
            "of customers. The Brier score and AUC assume otherwise, so a small lead in either "
            "may be bias."
        )
    return Accuracy(
        **frames, verdict=verdict, notes=tuple(notes), forecasts=forecasts, y=y, folds=folds
    )


def sample_note(n_scored: int, n_rows: int) -> list[str]:
    note = f"The scores use a random sample of {n_scored:,} of the {n_rows:,} rows."
    return [note] if n_scored < n_rows else []


def _score_sample(
    forecast: Callable[[Ints], dict[str, SurvivalCurves]],
    y: Outcome,
    seed: int,
    tracker: Tracker,
) -> Accuracy:
    rng = np.random.default_rng(seed)
    rows = sample_with_events(y, SCORED_ROWS, rng)
    accuracy = score_forecasts(forecast(rows), y[rows], rng, tracker)
    return accuracy.with_notes(*sample_note(len(rows), len(y)))


def _censoring_follows_risk(curves: SurvivalCurves, y: Outcome, follow_up: float) -> bool:
    """Whether the riskier half is censored clearly, and at least a quarter, faster or slower."""
    survival = curves.at([min(float(np.median(y.time)), follow_up)])[:, 0]
    riskier = survival < np.median(survival)
    try:
        test = log_rank(Outcome(y.time, ~y.event), riskier)
    except NotComputable:
        return False
    # With halves, the log hazard ratio is about twice the root of the statistic per censoring.
    log_ratio = 2 * np.sqrt(test.statistic / (len(y) - y.n_events))
    return bool(test.p_value < 0.001 and log_ratio > np.log(1.25))


def _shared_follow_up(forecasts: dict[str, SurvivalCurves]) -> float:
    return min(curves.follow_up for curves in forecasts.values())
