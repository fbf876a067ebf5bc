"""The default kernet beside Cox, XGBoost and two forests, on real and simulated cohorts.

python -m benchmarks.accuracy                  every part
python -m benchmarks.accuracy --part cohorts   or published, noise, groups
python -m benchmarks.accuracy --csv FILE       also a cohort with time, event and split columns
python -m benchmarks.accuracy --splits 5       average each cohort over this many random splits
"""

import argparse
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks.cohorts import SUPPORT, SURVSET, Split, csv_split, simulated_split, survset_splits
from benchmarks.peers import PEERS, peak_megabytes, timed_fit, warm_up
from benchmarks.tables import print_table
from kernet_core.analysis.groups.grouping import superclusters
from kernet_core.data.examples.simulate import no_signal, planted_groups
from kernet_core.models.kernet.estimator import SurvivalKernet
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.metrics.brier import integrated_brier
from kernet_core.survival.metrics.calibration import d_calibration
from kernet_core.survival.metrics.concordance import concordance
from kernet_core.survival.outcome import Outcome

MODELS: dict[str, Callable[[], Any]] = {"kernet": partial(SurvivalKernet, random_state=0), **PEERS}
PARTS = ("cohorts", "published", "noise", "groups")
_SEEDS = range(10)


def score(curves: SurvivalCurves, y: Outcome) -> dict[str, float]:
    return {
        "concordance": concordance(curves, y),
        "Brier": integrated_brier(curves, y),
        "D-calibration p": d_calibration(curves, y).p_value,
    }


def measure(name: str, split: Split) -> dict[str, float]:
    """Fit one model and score it. The memory is what the fit adds to its process's peak."""
    warm_up(MODELS[name]())
    before = peak_megabytes()
    fitted = timed_fit(MODELS[name](), split.X_train, split.y_train)
    costs = {
        "fit seconds": fitted.seconds,
        "CPU seconds": fitted.cpu_seconds,
        "peak MB": peak_megabytes() - before,
        "clusters": getattr(fitted.model, "n_clusters_", np.nan),
    }
    return score(fitted.model.predict_survival(split.X_test), split.y_test) | costs


def compare(splits: list[Split]) -> pd.DataFrame:
    """A row per model, averaged over the splits. Each fit has a fresh process to itself."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([SurvivalKernet.__module__, "benchmarks.peers", "xgboost"])
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        results = {name: pd.DataFrame(pool.map(partial(measure, name), splits)) for name in MODELS}
    return pd.DataFrame({name: runs.mean() for name, runs in results.items()}).T


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """The kernet's lead over its peers, from results indexed by cohort and model."""
    ranking, brier = (results[name].unstack() for name in ("concordance", "Brier"))
    ranking["each cohort's best peer"] = ranking[list(PEERS)].max(axis=1)
    brier["each cohort's best peer"] = brier[list(PEERS)].min(axis=1)
    leads = {peer: ranking["kernet"] - ranking[peer] for peer in ranking if peer != "kernet"}
    return pd.DataFrame(
        {
            "kernet minus": peer,
            "mean concordance": f"{lead.mean():+.4f}",
            "mean Brier": f"{(brier['kernet'] - brier[peer]).mean():+.4f}",
            "worst concordance": f"{lead.min():+.4f} ({lead.idxmin()})",
        }
        for peer, lead in leads.items()
    )


def report_cohorts(repeats: int, csv: Path | None) -> None:
    results = pd.concat({name: compare(survset_splits(name, repeats)) for name in SURVSET})
    _print_models("SurvSet cohorts", results)
    print_table(f"Over the {len(SURVSET)} cohorts", summary(results))
    _print_speed(results.loc[[SUPPORT, "hdfail"]])
    if csv:
        _print_models(csv.stem, pd.concat({csv.stem: compare([csv_split(csv)])}))


def report_published() -> None:
    (split,) = survset_splits(SUPPORT)
    models = {f"as published, seed {s}": SurvivalKernet.as_published(s) for s in _SEEDS[:3]}
    rows = []
    for name, model in (models | {"forest": PEERS["forest"]()}).items():
        fitted = timed_fit(model, split.X_train, split.y_train)
        scores = score(fitted.model.predict_survival(split.X_test), split.y_test)
        rows.append({"model": name, **scores, "fit seconds": fitted.seconds})
    print_table("The published method on SUPPORT", pd.DataFrame(rows))


def report_noise() -> None:
    spreads = []
    for seed in _SEEDS:
        split = simulated_split(no_signal(3000, seed), 1000)
        model = SurvivalKernet(random_state=seed).fit(split.X_train, split.y_train)
        median = np.median(split.y_train.time)
        spreads.append(model.predict_survival(split.X_test).at([median]).std())
    row = {"cohorts": len(spreads), "mean": np.mean(spreads), "largest": max(spreads)}
    title = "20 useless features, 1,000 rows: standard deviation of forecasts at the median time"
    print_table(title, pd.DataFrame([row]))


def report_groups() -> None:
    rows = []
    for shared_curve in (False, True):
        recovery, agreement = [], []
        for seed in _SEEDS[:5]:
            planted = planted_groups(9000, seed, shared_curve=shared_curve)
            split, truth = simulated_split(planted, 6000), np.asarray(planted.groups)[6000:]
            fits = [
                SurvivalKernet(random_state=k).fit(split.X_train, split.y_train) for k in (0, 1)
            ]
            found = [superclusters(model, 4).assign(split.X_test) for model in fits]
            recovery += [adjusted_rand_score(truth, groups) for groups in found]
            agreement.append(adjusted_rand_score(*found))
        rows.append(
            {
                "the middle groups' curves": "are the same" if shared_curve else "cross",
                "with the truth, mean": np.mean(recovery),
                "with the truth, lowest": min(recovery),
                "between two seeds, lowest": min(agreement),
            }
        )
    print_table("Four planted groups, 6,000 rows: adjusted Rand index", pd.DataFrame(rows))


def _print_models(title: str, results: pd.DataFrame) -> None:
    table = results.round({"peak MB": 0, "clusters": 0}).astype(object).where(results.notna(), "")
    print_table(title, table.rename_axis(["cohort", "model"]).reset_index())


def _print_speed(results: pd.DataFrame) -> None:
    seconds = results["fit seconds"].unstack()
    ratios = seconds[["forest", "fast forest"]].div(seconds["kernet"], axis=0)
    print_table("Each forest's time over the kernet's", ratios.rename_axis("cohort").reset_index())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--part", choices=PARTS, action="append")
    parser.add_argument("--csv", type=Path)
    parser.add_argument("--splits", type=int, default=1)
    options = parser.parse_args()
    cohorts = partial(report_cohorts, options.splits, options.csv)
    reports: list[Callable[[], None]] = [cohorts, report_published, report_noise, report_groups]
    for part, report in zip(PARTS, reports, strict=True):
        if part in (options.part or PARTS):
            report()


if __name__ == "__main__":
    main()
