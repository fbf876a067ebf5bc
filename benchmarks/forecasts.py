"""Do a file's totals and its list hold? Simulations with known truth, through `predict`.

python -m benchmarks.forecasts
"""

from collections.abc import Callable, Iterable

import click
import numpy as np
import pandas as pd

import kernet_core as kc
from benchmarks.tables import print_table
from kernet_core.arrays import Floats
from kernet_core.data.examples import simulate
from kernet_core.data.examples.snapshots import subscriber_snapshots
from kernet_core.workflow.predict import Prediction, predict

SIMULATIONS: dict[str, tuple[Callable[..., simulate.Simulation], list[float]]] = {
    "subscribers": (simulate.subscribers, [30, 90]),
    "planted groups": (simulate.planted_groups, [3, 12]),
    "no signal": (simulate.no_signal, [1, 6]),
}
HISTORY = {
    "time": "tenure_end",
    "entry": "tenure_start",
    "event": "cancelled",
    "event_value": "yes",
    "id": "customer_id",
    "repeats": "history",
    "unit": "months",
}
MONTHS = [1, 3, 6]


def coverage(name: str, n: int, seeds: Iterable[int], draws: int = 200) -> pd.DataFrame:
    """Train on n records, and forecast the active ones among four times as many others."""
    (simulation, horizons), tables = SIMULATIONS[name], []
    for seed in seeds:
        trained, new = simulation(n, seed), simulation(4 * n, seed + 10_000)
        model = kc.SurvivalKernet(random_state=seed).fit(trained.features, trained.outcome)
        time = new.outcome.time
        active = ~new.outcome.event & (time + max(horizons) < model.grid_.follow_up)
        rows = new.features[active].assign(so_far=time[active])
        made = predict(kc.superclusters(model), rows, {"at": horizons, "given": "so_far"})
        truth = new.true_curves(active).given(time[active]).risk(horizons)
        tables.append(judged(made, truth, np.random.default_rng(seed), draws))
    return pd.concat(tables)


def judged(made: Prediction, truth: Floats, rng: np.random.Generator, draws: int) -> pd.DataFrame:
    """The totals, with the true expectation and how often futures drawn from it are covered."""
    totals, horizons = made.totals.query("active > 0").copy(), list(made.run.request.at)
    for place, line in totals.iterrows():
        members = (made.forecasts["group"] == line["group"]) | (line["group"] == "Everyone")
        risks = truth[members, horizons.index(line["horizon"])]
        events = (rng.random((draws, len(risks))) < risks).sum(axis=1)
        covered = np.mean((events >= line["lower"]) & (events <= line["upper"]))
        totals.loc[place, ["true", "covered"]] = risks.sum(), covered
    return totals


def snapshots(n: int, seed: int, trained_months: int = 18) -> pd.DataFrame:
    """Train on an export, forecast from its day, and see who left in the next six months."""
    made = subscriber_snapshots(n, seed, months=trained_months + max(MONTHS))
    dates = ["signup_date", "snapshot_date"]
    study = kc.study(made.before(trained_months).table().drop(columns=dates), seed=seed, **HISTORY)
    # The day's own snapshot has no follow-up yet.
    export, today = made.before(trained_months + 1), made.month == trained_months
    table, newest = export.table().drop(columns=dates), export.month == trained_months
    table.loc[newest, "cancelled"], table.loc[newest, "tenure_end"] = "no", np.nan
    after, truth = made.landmarks().y[today], made[today].true_risk(MONTHS)
    found = predict(study.groups, table, {"at": MONTHS})
    assert found.forecasts.index.tolist() == np.flatnonzero(newest).tolist()
    totals = judged(found, truth, np.random.default_rng(seed), 200)
    for place, months in enumerate(MONTHS):
        ranked = predict(study.groups, table, {"at": months}).ranked[:100]
        top = found.forecasts.index.get_indexer(ranked.index)
        totals.loc[place, "actual"] = after.censored_at(months).n_events
        totals.loc[place, "top forecast"] = ranked[f"risk_{months}"].mean()
        totals.loc[place, "top true"] = truth[top, place].mean()
    return totals


def _coverage_line(table: pd.DataFrame) -> dict[str, float]:
    everyone = table["group"] == "Everyone"
    width = (table["upper"] - table["lower"]) / 2 / table["expected"]
    return {
        "coverage, overall": table["covered"][everyone].mean(),
        "coverage, by group": table["covered"][~everyone].mean(),
        "half-width over the total": width[everyone].mean(),
    }


@click.command(context_settings={"show_default": True})
@click.option("--seeds", default=5, help="Simulations of each kind and size.")
@click.option("--first-seed", default=100)
@click.option("--subscribers", default=30_000, help="In the snapshots. 0 skips them.")
def main(seeds: int, first_seed: int, subscribers: int) -> None:
    """Print Markdown tables."""
    chosen = range(first_seed, first_seed + seeds)
    lines = [
        {"simulation": name, "training rows": f"{n:,}"} | _coverage_line(coverage(name, n, chosen))
        for name in SIMULATIONS
        for n in (500, 5000)
    ]
    if subscribers:
        table = pd.concat([snapshots(subscribers, seed).assign(seed=seed) for seed in chosen])
        lines.append({"simulation": "snapshots", "training rows": "–"} | _coverage_line(table))
        shown = [
            "seed",
            "horizon",
            "active",
            "expected",
            "actual",
            "true",
            "top forecast",
            "top true",
        ]
        print_table("Snapshots", table.query("group == 'Everyone'")[shown])
    print_table("The 95% interval on expected events", pd.DataFrame(lines))


if __name__ == "__main__":
    main()
