"""Speed, memory and accuracy at scale, in one run: python -m benchmarks.scale [--help]"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from benchmarks.reading import EXPORTS, in_new_process
from benchmarks.tables import print_table

TEST_ROWS = 10_000


def beside_the_forest(n_rows: int) -> pd.DataFrame:
    """Fitting time, and accuracy on other subscribers against the curves they were drawn from."""
    import kernet_core as kc
    from benchmarks.peers import FastForest, timed_fit, warm_up
    from kernet_core.analysis.accuracy.comparison import evaluate
    from kernet_core.data.examples.simulate import subscribers

    training, test = subscribers(n_rows, seed=0), subscribers(TEST_ROWS, seed=1)
    warm_up(kc.SurvivalKernet(), FastForest())
    fits = {
        "Kernet": timed_fit(kc.SurvivalKernet(random_state=0), training.features, training.outcome),
        "forest": timed_fit(FastForest(), training.features, training.outcome),
    }
    forecasts = {name: fit.model.predict_survival(test.features) for name, fit in fits.items()}
    scores = evaluate(forecasts | {"true curves": test.true_curves()}, test.outcome).scores
    table = scores.pivot(index="model", columns="measure", values="estimate")
    concordance, brier = table["Concordance"], table["Integrated Brier score"]
    seconds = pd.Series({name: fit.seconds for name, fit in fits.items()})
    columns = {
        "seconds": seconds,
        "CPU seconds": pd.Series({name: fit.cpu_seconds for name, fit in fits.items()}),
        "times the forest's speed": seconds["forest"] / seconds,
        "concordance": concordance,
        "below the truth": concordance["true curves"] - concordance,
        "Brier score": brier,
        "% above the truth": 100 * (brier / brier["true curves"] - 1),
    }
    return pd.DataFrame(columns).rename_axis("model").reset_index()


def run_kernet(*words: object, cache: Path) -> tuple[float, float, int]:
    """The command's seconds, CPU seconds and peak megabytes, from its start to its exit."""
    command = [sys.executable, "-m", "kernet_core.cli", *map(str, words)]
    environment, start = os.environ | {"KERNET_CACHE": str(cache)}, time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    megabytes = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes


def through_the_command(n_rows: int) -> pd.DataFrame:
    """Smaller files are scored too, to show the start-up time and that memory stays level."""
    with tempfile.TemporaryDirectory() as name:
        folder, sizes, results = Path(name), [n_rows, n_rows // 4, 1000], []
        model, scores = folder / "model.kernet", folder / "scores.parquet"
        for size in sizes:
            in_new_process(EXPORTS["subscribers"].write, folder / f"{size}.csv", size)
        outcome = ["--time=time", "--event=event", "--id=customer", "--unit=days"]
        cost = run_kernet("fit", folder / f"{n_rows}.csv", *outcome, "-o", model, cache=folder)
        results.append(("fit: CSV to saved model", f"{n_rows:,}", *cost))
        for size in sizes:
            options = ["--at=30,90", "--given=time", "-o", scores]
            cost = run_kernet("predict", model, folder / f"{size}.csv", *options, cache=folder)
            assert pq.read_metadata(scores).num_rows == size
            results.append(("predict given tenure: CSV to Parquet", f"{size:,}", *cost))
    return pd.DataFrame(results, columns=["command", "rows", "seconds", "CPU seconds", "peak MB"])


def many_clusters(n_clusters: int) -> pd.DataFrame:
    """Superclusters of a model in which each of this many subscribers is an exemplar."""
    import kernet_core as kc
    from kernet_core.data.examples.simulate import subscribers

    sample, everyone = subscribers(min(n_clusters, 5000), seed=0), subscribers(n_clusters, seed=1)
    model = kc.SurvivalKernet(random_state=0).fit(sample.features, sample.outcome)
    net = replace(model.net_, exemplars=np.unique(model.embed(everyone.features), axis=0))
    model.clusters_ = replace(model.clusters_, net=net)
    counts = model.count(everyone.features, everyone.outcome)
    model.clusters_ = replace(model.clusters_, counts=counts)
    results = []
    for linkage in ("settled", "ward", "complete"):
        start = time.perf_counter()
        groups = kc.superclusters(model, linkage=linkage)
        seconds = time.perf_counter() - start
        results.append((linkage, f"{model.n_clusters_:,}", groups.n_groups, seconds))
    return pd.DataFrame(results, columns=["linkage", "clusters", "groups", "seconds"])


def on_a_busy_machine() -> pd.DataFrame:
    """A fit's CPU time while other processes keep every core busy, and while none does."""
    import kernet_core as kc
    from benchmarks.cohorts import SUPPORT, survset_splits
    from benchmarks.peers import timed_fit, warm_up

    def cpu_seconds() -> float:
        fits = (timed_fit(kc.SurvivalKernet(), split.X_train, split.y_train) for _ in range(5))
        return float(np.median([fit.cpu_seconds for fit in fits]))

    (split,) = survset_splits(SUPPORT)
    warm_up(kc.SurvivalKernet())
    idle, spin = cpu_seconds(), [sys.executable, "-c", "while True: pass"]
    others = [subprocess.Popen(spin) for _ in range(os.cpu_count() or 1)]
    try:
        busy = cpu_seconds()
    finally:
        for process in others:
            process.kill()
    return pd.DataFrame({"idle": [idle], "busy": [busy], "ratio": [busy / idle]})


def wide_table(n_columns: int) -> pd.DataFrame:
    """300 rows, in which ten of the columns matter."""
    rng = np.random.default_rng(0)
    genes = pd.DataFrame(rng.normal(size=(300, n_columns)).round(3)).add_prefix("gene ")
    lifetime = rng.exponential(np.exp(-0.4 * genes.iloc[:, :10].sum(axis=1)))
    watched, results = rng.exponential(2, 300), []
    table = genes.assign(time=np.minimum(lifetime, watched), event=1 * (lifetime <= watched))
    with tempfile.TemporaryDirectory() as name:
        table.to_csv((folder := Path(name)) / "wide.csv", index=False)
        fit = [
            "fit",
            folder / "wide.csv",
            "--time=time",
            "--event=event",
            "-o",
            folder / "m.kernet",
        ]
        for command, more in {"fit": [], "fit --report": ["--report", folder / "r.html"]}.items():
            results.append((command, *run_kernet(*fit, *more, cache=folder / command)))
    return pd.DataFrame(results, columns=["command", "seconds", "CPU seconds", "peak MB"])


@click.command(context_settings={"show_default": True})
@click.option(
    "--forest-rows", default=[100_000, 1_000_000], multiple=True, help="Beside the forest."
)
@click.option("--rows", default=2_800_000, help="Through the kernet command.")
@click.option("--columns", default=20_000, help="Of a wide table, through the kernet command.")
@click.option("--clusters", default=100_000, help="For superclusters.")
@click.option("--busy/--no-busy", default=True, help="A fit while every core is busy.")
def main(forest_rows: list[int], rows: int, columns: int, clusters: int, busy: bool) -> None:
    """Print Markdown tables. A size of 0 skips its part."""
    # A child's peak memory starts from its parent's, so the heavy work stays out of this process.
    for size in filter(None, forest_rows):
        table = in_new_process(beside_the_forest, size)
        print_table(f"{size:,} subscribers beside the fast forest", table.fillna("–"))
    if rows:
        print_table("Through the command line", through_the_command(rows))
    if columns:
        print_table(f"300 rows by {columns:,} columns", wide_table(columns))
    if clusters:
        print_table("Superclusters", in_new_process(many_clusters, clusters))
    if busy:
        print_table("CPU seconds of a fit on SUPPORT", in_new_process(on_a_busy_machine))


if __name__ == "__main__":
    main()
