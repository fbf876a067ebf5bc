"""Competing risks: the default kernet beside cause-specific Cox, a forest and SurvivalBoost.

python -m benchmarks.causes                 flchain, by cause of death
python -m benchmarks.causes --csv FILE ...  cohorts with time, cause (0 if censored) and split
python -m benchmarks.causes --rows 300      learn from only this many rows of each
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from hazardous import SurvivalBoost

from benchmarks.cohorts import Split, csv_split, flchain_by_cause
from benchmarks.peers import FastForest, IncidencePeer, timed_fit, warm_up
from benchmarks.tables import print_table
from kernet_core.arrays import Floats
from kernet_core.models.baselines import Cox
from kernet_core.models.kernet.estimator import SurvivalKernet
from kernet_core.survival.metrics.brier import integrated_brier
from kernet_core.survival.metrics.concordance import concordance
from kernet_core.survival.outcome import Outcome


class Boost(IncidencePeer):
    """hazardous's SurvivalBoost, with trees of depth 4."""

    def learn(self, inputs: Floats, y: Outcome) -> None:
        self.model = SurvivalBoost(max_depth=4, show_progressbar=False, random_state=0)
        self.model.fit(inputs, pd.DataFrame({"event": y.cause, "duration": y.time}))

    def risks(self, inputs: Floats) -> Floats:
        return self.model.predict_cumulative_incidence(inputs, self.times)[:, 1:]


PEERS: dict[str, Callable[[], Any]] = {
    "cause-specific Cox": partial(Cox, splines=False),
    "fast forest": FastForest,
    "SurvivalBoost": Boost,
}
MODELS: dict[str, Callable[[], Any]] = {"kernet": partial(SurvivalKernet, random_state=0), **PEERS}


def measure(model: Any, split: Split) -> dict[str, float]:
    """Scores averaged over the causes, and the time of the fit."""
    fitted, y = timed_fit(model, split.X_train, split.y_train), split.y_test
    curves = model.predict_survival(split.X_test)
    return {
        "concordance": float(np.mean([concordance(curves, y, cause) for cause in y.causes])),
        "Brier": float(np.mean([integrated_brier(curves, y, cause) for cause in y.causes])),
        "seconds": fitted.seconds,
        "CPU seconds": fitted.cpu_seconds,
    }


def compare(split: Split) -> pd.DataFrame:
    results = {name: measure(model(), split) for name, model in MODELS.items()}
    alone = timed_fit(MODELS["kernet"](), split.X_train, split.y_train.of_cause(0))
    results["kernet, one event"] = {"seconds": alone.seconds, "CPU seconds": alone.cpu_seconds}
    return pd.DataFrame(results).T


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """The kernet against each other model, from results indexed by cohort and model."""
    ranking, brier, seconds = (results[n].unstack() for n in ("concordance", "Brier", "seconds"))
    ranking["each cohort's best peer"] = ranking[list(PEERS)].max(axis=1)
    brier["each cohort's best peer"] = brier[list(PEERS)].min(axis=1)
    ratios = {
        "mean concordance, difference": ranking["kernet"].mean() - ranking.mean(),
        "mean Brier, ratio": brier["kernet"].mean() / brier.mean(),
        "worst Brier, ratio": brier.rdiv(brier["kernet"], axis=0).max(),
        "fit time, ratio": seconds["kernet"].sum() / seconds.sum(),
    }
    return pd.DataFrame(ratios).drop("kernet").rename_axis("kernet against").reset_index()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--csv", type=Path, nargs="+", default=[])
    parser.add_argument("--rows", type=int)
    options = parser.parse_args()
    splits = {path.stem: csv_split(path) for path in options.csv} or {"flchain": flchain_by_cause()}
    warm_up(MODELS["kernet"](), FastForest())
    results = pd.concat({name: compare(s.thinned(options.rows)) for name, s in splits.items()})
    table = results.rename_axis(["cohort", "model"]).reset_index()
    print_table("Competing risks", table.astype(object).where(table.notna(), ""))
    overall = summary(results)
    print_table("Over the cohorts", overall.astype(object).where(overall.notna(), ""))


if __name__ == "__main__":
    main()
