"""The Gaussian-process model: accuracy beside Cox, band coverage and fit time.

python -m benchmarks.gp             the four variants at their defaults
python -m benchmarks.gp --appendix  every M and m of table 1 in Kim and Pavlovic's appendix
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from lifelines.datasets import load_lung
from sksurv.metrics import concordance_index_censored
from SurvSet.data import SurvLoader

from benchmarks.tables import print_table
from kernet_core.arrays import Bools, Floats
from kernet_core.models.base import SurvivalModel
from kernet_core.models.baselines import Cox
from kernet_core.models.gp.estimator import GaussianProcessSurvival
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.metrics.brier import integrated_brier
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import assign_folds

Cohort = tuple[pd.DataFrame, Outcome]

VARIANTS: dict[str, dict[str, Any]] = {
    "PI full": {"approximation": "pseudo_inputs", "likelihood": "full"},
    "PI partial": {"approximation": "pseudo_inputs", "likelihood": "partial"},
    "RF full": {"approximation": "random_features", "likelihood": "full"},
    "RF partial": {"approximation": "random_features", "likelihood": "partial"},
}
SIZES = [(10, 5), (20, 10), (40, 20), (60, 30), (80, 50)]
# Mean concordance in %, from table 1 of the appendix: a row per (M, m), a column per variant.
APPENDIX = {
    "veterans": [
        (57.34, 56.62, 72.68, 71.55),
        (71.99, 70.87, 75.57, 75.56),
        (72.26, 70.08, 73.91, 73.49),
        (64.47, 68.25, 75.46, 74.57),
        (71.17, 68.32, 76.79, 76.49),
    ],
    "lung": [
        (62.40, 61.58, 66.94, 67.61),
        (72.68, 69.44, 67.16, 67.21),
        (71.19, 70.99, 67.76, 67.46),
        (71.37, 70.93, 66.71, 66.94),
        (68.44, 69.09, 68.08, 67.00),
    ],
    "divorce": [
        (62.83, 63.03, 63.47, 63.02),
        (63.60, 62.89, 64.64, 65.41),
        (61.21, 62.27, 64.46, 64.32),
        (59.94, 59.70, 63.71, 65.30),
        (62.11, 63.32, 63.73, 64.56),
    ],
}


@dataclass(frozen=True)
class Simulation:
    """Known hazards: a humped baseline, which no Weibull matches, times exp(x · β(t)).

    The features are a treatment arm, two numbers correlated 0.6, and a number without effect.
    `arm_effect` gives the arm's log hazard ratio at each time. About a third are censored.
    """

    arm_effect: Callable[[Floats], Floats]

    def coefficients(self, times: Floats) -> Floats:
        return np.stack(np.broadcast_arrays(self.arm_effect(times), 0.7, -0.4, 0.0))

    def curves(self, X: pd.DataFrame) -> SurvivalCurves:
        times = np.linspace(0, 3, 151)
        middles = (times[1:] + times[:-1]) / 2
        baseline = 0.4 + 2 * middles * np.exp(-2 * middles)
        hazard = baseline * np.exp((X.to_numpy() - [0.5, 0, 0, 0]) @ self.coefficients(middles))
        return SurvivalCurves.from_steps(times[1:], np.exp(-hazard.cumsum(axis=1) * times[1]), 3)

    def sample(self, n_rows: int, rng: np.random.Generator) -> Cohort:
        first, other, noise = rng.normal(size=(3, n_rows))
        arm, second = rng.integers(2, size=n_rows), 0.6 * first + 0.8 * other
        X = pd.DataFrame({"arm": arm, "first": first, "second": second, "noise": noise})
        truth, luck = self.curves(X), rng.random(n_rows)
        pairs = zip(luck, truth.survival, strict=True)
        lifetime = np.array([np.interp(-u, -curve, truth.times, right=9) for u, curve in pairs])
        leaves = rng.uniform(0.5, 3, n_rows)
        return X, Outcome(np.minimum(lifetime, leaves), lifetime <= leaves)


PROPORTIONAL = Simulation(lambda times: np.full_like(times, 0.7))
CROSSING = Simulation(lambda times: 1.5 * np.tanh(3 * (0.5 - times)))
SIMULATIONS = {"proportional": PROPORTIONAL, "crossing": CROSSING}


def cohorts() -> dict[str, Cohort]:
    """The veterans' and divorce data from sksurv.metrics import concordance_index_censored
    from SurvSet, and lifelines' NCCTG lung data, blanks kept."""
    found = {}
    for name, source in (("veterans", "veteran"), ("divorce", "divorce")):
        table = SurvLoader().load_dataset(source)["df"]
        found[name] = table.filter(regex="^(num|fac)_"), Outcome(table["time"], table["event"])
    lung = load_lung()
    features = lung.drop(columns=["inst", "time", "status"])
    found["lung"] = features, Outcome(lung["time"], lung["status"])
    return {name: found[name] for name in APPENDIX}


def variants(**settings: Any) -> dict[str, GaussianProcessSurvival]:
    return {
        name: GaussianProcessSurvival(**variant, **settings, random_state=0)
        for name, variant in VARIANTS.items()
    }


def cross_validate(model: SurvivalModel, X: pd.DataFrame, y: Outcome) -> Floats:
    """Antolini's concordance in %, with ties scored one half, on five folds that all share."""
    return 100 * np.array([model.fit(X[~t], y[~t]).score(X[t], y[t]) for t in _test_folds(y)])


def coverage(
    model: GaussianProcessSurvival, simulation: Simulation, n_rows: int, repeats: int
) -> pd.DataFrame:
    """Per simulated cohort, the share of true values that lie within the 95% bands.

    Curves are checked for 20 new rows at the nine deciles of the training event times, and
    effects at every time reported.
    """
    rng, shares = np.random.default_rng(n_rows), []
    for repeat in range(repeats):
        (X, y), (new, _) = simulation.sample(n_rows, rng), simulation.sample(20, rng)
        model.set_params(random_state=repeat).fit(X, y)
        times = np.quantile(y.time[y.event], np.arange(1, 10) / 10)
        band, truth = model.predict_band(new), simulation.curves(new).at(times)
        curves = (band.lower.at(times) <= truth) & (truth <= band.upper.at(times))
        effects = model.effects()
        per_sd = simulation.coefficients(model.effect_times_) * X.to_numpy().std(axis=0)[:, None]
        inside = (effects["lower"] <= per_sd.ravel()) & (per_sd.ravel() <= effects["upper"])
        arm = inside[effects["feature"] == "arm"]
        shares.append({"curves": curves.mean(), "effects": inside.mean(), "arm": arm.mean()})
    return pd.DataFrame(shares)


def _test_folds(y: Outcome) -> list[Bools]:
    folds = assign_folds(y, 5, np.random.default_rng(0))
    return [folds == fold for fold in range(5)]


def _accuracy() -> Iterator[dict[str, object]]:
    models = {"Cox": Cox(splines=False), **variants()}
    for name, cohort in cohorts().items():
        scores = {key: cross_validate(model, *cohort).mean() for key, model in models.items()}
        yield {"data": name} | {key: f"{score:.1f}" for key, score in scores.items()}


def _brier() -> Iterator[dict[str, object]]:
    for name, simulation in SIMULATIONS.items():
        rng, scores = np.random.default_rng(0), []
        for _ in range(5):
            training, (X, y) = simulation.sample(300, rng), simulation.sample(2000, rng)
            models = {"Cox": Cox(splines=False), **variants()}.items()
            curves = {key: model.fit(*training).predict_survival(X) for key, model in models}
            curves["true curves"] = simulation.curves(X)
            scores.append({key: integrated_brier(each, y) for key, each in curves.items()})
        means = pd.DataFrame(scores).mean()
        yield {"hazards": name} | {key: f"{means[key]:.4f}" for key in curves}


def _coverage(repeats: int) -> Iterator[dict[str, object]]:
    for name, simulation in SIMULATIONS.items():
        for n_rows in (150, 600):
            row: dict[str, object] = {"hazards": name, "rows": n_rows}
            errors = []
            for key, model in variants().items():
                shares = 100 * coverage(model, simulation, n_rows, repeats)
                row[key] = " / ".join(shares.mean().map("{:.0f}".format))
                errors.append(shares.sem().max())
            yield row | {"largest standard error": f"{max(errors):.1f}"}


def _fit_times() -> Iterator[dict[str, object]]:
    rng = np.random.default_rng(0)
    large = {f"crossing, {n:,} rows": CROSSING.sample(n, rng) for n in (10_000, 100_000)}
    for name, cohort in (cohorts() | large).items():
        row: dict[str, object] = {"data": name}
        for key, model in {"Cox": Cox(splines=False), **variants()}.items():
            start = time.perf_counter()
            model.fit(*cohort)
            row[key] = f"{time.perf_counter() - start:.2f}"
        yield row


def _cox_with_ties_right(X: pd.DataFrame, y: Outcome) -> float:
    """Cox's concordance in % on the same folds, if tied forecasts counted as right."""
    shares = []
    for test in _test_folds(y):
        risk = Cox(splines=False).fit(X[~test], y[~test]).predict(X[test])
        _, right, wrong, tied, _ = concordance_index_censored(y.event[test], y.time[test], risk)
        shares.append((right + tied) / (right + wrong + tied))
    return 100 * float(np.mean(shares))


def _appendix() -> Iterator[dict[str, object]]:
    def summary(scores: Floats) -> str:
        return f"{scores.mean():.1f} ± {scores.std(ddof=1):.1f}"

    for name, cohort in cohorts().items():
        cox = {
            "Cox": summary(cross_validate(Cox(splines=False), *cohort)),
            "Cox, ties right": f"{_cox_with_ties_right(*cohort):.1f}",
        }
        for (M, m), published in zip(SIZES, APPENDIX[name], strict=True):
            row: dict[str, object] = {"data": name, "M / m": f"{M} / {m}"}
            models = variants(n_pseudo_inputs=M, n_random_features=m)
            for (key, model), theirs in zip(models.items(), published, strict=True):
                row[key] = f"{summary(cross_validate(model, *cohort))} ({theirs:.1f})"
            yield row | cox


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--appendix", action="store_true", help="add the appendix's table 1")
    parser.add_argument("--repeats", type=int, default=10, help="cohorts per coverage figure")
    options = parser.parse_args()
    tables = {
        "Five-fold concordance at the defaults, %": _accuracy(),
        "Integrated Brier score: 300 simulated rows, 2,000 new ones, mean of 5": _brier(),
        "Coverage of the 95% bands, %: curves / effects / the arm's": _coverage(options.repeats),
        "Seconds per fit": _fit_times(),
    }
    if options.appendix:
        tables["Five-fold concordance, %: ours ± SD over folds (the appendix's)"] = _appendix()
    for title, rows in tables.items():
        print_table(title, pd.DataFrame(rows))


if __name__ == "__main__":
    main()
