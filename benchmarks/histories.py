"""Forecasts from today, learned from monthly snapshots and from clinic visits.

python -m benchmarks.histories                 the snapshots, then 3 million rows
python -m benchmarks.histories --part scale    or snapshots
python -m benchmarks.histories --visits FILE   also R's survival::pbcseq, saved as CSV
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from benchmarks.peers import peak_megabytes, timed_fit
from benchmarks.tables import print_table
from kernet_core.arrays import Floats
from kernet_core.data.examples.snapshots import Snapshots, subscriber_snapshots
from kernet_core.data.rows import CLOCK, Rows
from kernet_core.models.kernet.estimator import SurvivalKernet
from kernet_core.survival.metrics.brier import integrated_brier
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import assign_folds

PARTS = ("snapshots", "scale")
HORIZONS = np.array([1, 3, 6])
_TODAY = 24
_SCALE_ROWS = 3_000_000


def boosted_risk(past: Snapshots, active: Snapshots) -> Floats:
    """A boosted monthly hazard on the same columns, rolled forward at today's values."""
    model = HistGradientBoostingClassifier(max_iter=300, early_stopping=True, random_state=0)
    model.fit(past.landmarks().frame, past.outcome.event)
    now = active.landmarks().frame
    months = [now.assign(**{CLOCK: now[CLOCK] + ahead}) for ahead in range(HORIZONS[-1])]
    staying = np.cumprod([model.predict_proba(frame)[:, 0] for frame in months], axis=0)
    return 1 - staying[HORIZONS - 1].T


def snapshot_scores(seed: int, renewal: int, n: int = 30_000) -> pd.DataFrame:
    """Learn from the export up to today, and forecast for those active today."""
    snapshots = subscriber_snapshots(n, seed, months=_TODAY + HORIZONS[-1], renewal=renewal)
    past, today = snapshots.before(_TODAY), snapshots.month == _TODAY
    active, followed, rows = snapshots[today], snapshots.landmarks().y[today], past.landmarks()
    model = SurvivalKernet(random_state=0).fit(rows.frame, rows.y)
    ours = model.predict_survival(active.landmarks().frame).risk(HORIZONS)
    boosted, truth, scores = boosted_risk(past, active), active.true_risk(HORIZONS), []
    for k, months in enumerate(HORIZONS):
        left, top = followed.event & (followed.time <= months), np.argsort(-ours[:, k])[:100]
        scores.append(
            {
                "renewal": renewal,
                "months": months,
                "expected / actual": ours[:, k].sum() / left.sum(),
                "expected / true": ours[:, k].sum() / truth[:, k].sum(),
                "AUC": roc_auc_score(left, ours[:, k]),
                "AUC, boosted": roc_auc_score(left, boosted[:, k]),
                "AUC, true risks": roc_auc_score(left, truth[:, k]),
                "top 100: true / forecast": truth[top, k].sum() / ours[top, k].sum(),
            }
        )
    return pd.DataFrame(scores)


def report_snapshots() -> None:
    runs = pd.concat(snapshot_scores(seed, renewal) for renewal in (12, 7) for seed in range(3))
    means = runs.groupby(["renewal", "months"], sort=False).mean().reset_index()
    print_table("30,000 subscribers, mean of three cohorts", means)


def report_visits(path: Path) -> None:
    """Both models forecast from each visit. One knows its values, and one those of the first."""
    visits = pd.read_csv(path).query("day < futime").sort_values(["id", "day"], ignore_index=True)
    y = Outcome(visits["futime"] - visits["day"], visits["status"] == 2, person=visits["id"])
    values = visits.drop(columns=["rownames", "id", "futime", "status", "day"], errors="ignore")
    first = values.loc[visits.groupby("id")["day"].transform("idxmin")]
    folds, scores = assign_folds(y, 5, np.random.default_rng(0)), {}
    for name, frame in (("latest values", values), ("first visit's", first)):
        rows, briers = Rows(frame.assign(**{CLOCK: visits["day"].to_numpy()}), y), []
        for fold in range(5):
            known, new = rows[np.flatnonzero(folds != fold)], rows[np.flatnonzero(folds == fold)]
            model = SurvivalKernet(random_state=0).fit(known.frame, known.y)
            briers.append(integrated_brier(model.predict_survival(new.frame), new.y))
        scores[name] = np.mean(briers)
    print_table(f"{path.stem}: Brier score, cross-validated by person", pd.DataFrame([scores]))


def report_scale() -> None:
    rows = subscriber_snapshots(_SCALE_ROWS // 9).landmarks()[:_SCALE_ROWS]
    # The same columns and outcomes, as if every row were another person.
    plain = Rows(rows.frame.rename(columns={CLOCK: "tenure"}), Outcome(rows.y.time, rows.y.event))
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        costs = pd.DataFrame(pool.map(_cost, (rows, plain)))
    costs.insert(0, "rows", ["snapshots", "ordinary"])
    print_table(f"A fit on {len(rows):,} rows", costs)


def _cost(rows: Rows) -> dict[str, float]:
    fitted = timed_fit(SurvivalKernet(random_state=0), rows.frame, rows.y)
    return {
        "seconds": fitted.seconds,
        "CPU seconds": fitted.cpu_seconds,
        "peak MB": peak_megabytes(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--part", choices=PARTS, action="append")
    parser.add_argument("--visits", type=Path)
    options = parser.parse_args()
    for part, report in zip(PARTS, (report_snapshots, report_scale), strict=True):
        if part in (options.part or PARTS):
            report()
    if options.visits:
        report_visits(options.visits)


if __name__ == "__main__":
    main()
