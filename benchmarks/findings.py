"""Whether groups recur, how much of the model they keep, and how often noise passes for them.

python -m benchmarks.findings               every part
python -m benchmarks.findings recurrence    or noise, update
"""

import os
import sys
import tempfile
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import kernet_core as kc
from benchmarks.cohorts import Split, survset_splits
from benchmarks.tables import print_table
from kernet_core.analysis.groups.linkage import LINKAGES
from kernet_core.data.examples.simulate import Simulation, no_signal, subscribers
from kernet_core.models.kernet.estimator import SurvivalKernet
from kernet_core.survival.metrics.brier import integrated_brier
from kernet_core.workflow.study import Study

# None of these was used to design the settled groups.
COHORTS = ("actg", "TRACE", "acath", "LeukSurv", "dataDIVAT3", "Aids2", "uis", "nwtco", "prostate")
N_GROUPS, NOISE_RUNS, FIRST_SEED = 4, 200, 1000


def recurrence(split: Split) -> dict[str, list[float]]:
    """Per linkage: agreement over three seeds and over three samples, and the share of skill."""
    X, y, rng = split.X_train, split.y_train, np.random.default_rng(0)
    parts = [rng.permutation(len(y))[: len(y) * 3 // 4] for _ in range(3)]
    seeds = [kc.SurvivalKernet(random_state=seed).fit(X, y) for seed in range(3)]
    samples = [
        kc.SurvivalKernet(random_state=3 + n).fit(X.iloc[r], y[r]) for n, r in enumerate(parts)
    ]
    found = {}
    for linkage in LINKAGES:
        labels = [
            [kc.superclusters(model, N_GROUPS, linkage).assign(split.X_test) for model in models]
            for models in (seeds, samples)
        ]
        agreement = [
            float(np.mean([adjusted_rand_score(*pair) for pair in combinations(each, 2)]))
            for each in labels
        ]
        found[linkage] = [*agreement, *brier_gains(seeds[0], linkage, split)]
    return found


def brier_gains(model: SurvivalKernet, linkage: str, split: Split) -> tuple[float, float]:
    """The relative gain in Brier score over no features, of the groups' curves and of the model."""
    groups, forecasts = (
        kc.superclusters(model, N_GROUPS, linkage),
        model.predict_survival(split.X_test),
    )
    trained = groups.assign(split.X_train)
    members = [trained == group for group in range(groups.n_groups)]
    curves = [kc.kaplan_meier(split.y_train[rows if rows.any() else ~rows]) for rows in members]
    survival = np.array([c.at(np.minimum(forecasts.times, c.follow_up)) for c in curves])
    by_group = kc.SurvivalCurves(forecasts.times, survival[groups.assign(split.X_test)])
    nothing = model.clusters_.population[np.zeros(len(forecasts), dtype=int)]
    none, ours, full = (integrated_brier(c, split.y_test) for c in (nothing, by_group, forecasts))
    return 1 - ours / none, 1 - full / none


def print_recurrence() -> None:
    rows = [
        (name, linkage, *figures)
        for name in COHORTS
        for linkage, figures in recurrence(survset_splits(name)[0]).items()
    ]
    columns = ["another seed", "other rows", "groups' gain", "model's gain"]
    table = pd.DataFrame(rows, columns=["cohort", "linkage", *columns])
    means = table.groupby("linkage", sort=False)[columns].mean()
    means["share of skill"] = means["groups' gain"] / means["model's gain"]
    print_table("Four settled groups", table.query("linkage == 'settled'").round(3))
    print_table("Four groups, mean over the cohorts", means.round(3).reset_index())


def study_of(simulated: Simulation, **options: object) -> Study:
    table = simulated.features.assign(time=simulated.outcome.time, event=simulated.outcome.event)
    return kc.study(table, time="time", event="event", **options)


def print_noise() -> None:
    sizes = [(150, 300, 1000, 2000)[run % 4] for run in range(NOISE_RUNS)]
    claims = [
        study_of(no_signal(n, seed), seed=seed, groups=N_GROUPS).findings.replication.replicates
        for seed, n in enumerate(sizes, FIRST_SEED)
    ]
    table = pd.DataFrame({"rows": sizes, "claims": claims}).groupby("rows")["claims"]
    print_table("Groups claimed in noise", table.agg(runs="size", claims="sum").reset_index())


def print_update() -> None:
    later, rows = subscribers(10_000, FIRST_SEED), []
    y = later.outcome
    known = np.arange(9500)
    earlier = Simulation(
        later.features.iloc[known], y[known], later.rates, later.shapes, later.times
    )
    before = study_of(earlier, groups=N_GROUPS)
    ways: dict[str, dict[str, object]] = {
        "afresh": {"groups": N_GROUPS},
        "--update": {"update": before.model},
    }
    for name, options in ways.items():
        after = study_of(later, seed=1, **options)
        moved = after.groups.assign(earlier.features) != before.groups.assign(earlier.features)
        rows.append((name, f"{moved.mean():.1%}"))
    print_table("Unchanged subscribers who move", pd.DataFrame(rows, columns=["refit", "moved"]))


def main() -> None:
    parts = {"recurrence": print_recurrence, "noise": print_noise, "update": print_update}
    with tempfile.TemporaryDirectory() as cache:
        os.environ["KERNET_CACHE"] = cache
        for name in sys.argv[1:] or parts:
            parts[name]()


if __name__ == "__main__":
    main()
