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
    from benchmarks.peers import fit_forest, timed_fit
    from kernet_core.analysis.accuracy.comparison import evaluate
    from kernet_core.data.examples.simulate import subscribers

    training, test = subscribers(n_rows, seed=0), subscribers(TEST_ROWS, seed=1)
    fits = {
        "Kernet": timed_fit(kc.SurvivalKernet(random_state=0), training.features, training.outcome),
        "forest": fit_forest(training.features, training.outcome),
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


def through_the_command(n_rows: int, forest_seconds: float) -> pd.DataFrame:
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
    table = pd.DataFrame(results, columns=["command", "rows", "seconds", "CPU seconds", "peak MB"])
    return table.assign(**{"share of the forest's time": table["seconds"] / forest_seconds})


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
    for linkage in ("ward", "complete"):
        start = time.perf_counter()
        groups = kc.superclusters(model, linkage=linkage)
        seconds = time.perf_counter() - start
        results.append((linkage, f"{model.n_clusters_:,}", groups.n_groups, seconds))
    return pd.DataFrame(results, columns=["linkage", "clusters", "groups", "seconds"])


@click.command(context_settings={"show_default": True})
@click.option(
    "--forest-rows", default=100_000, help="Beside the forest, which needs 7 GB for this."
)
@click.option("--rows", default=2_800_000, help="Through the kernet command.")
@click.option("--clusters", default=100_000, help="For superclusters.")
def main(forest_rows: int, rows: int, clusters: int) -> None:
    """Print Markdown tables. A size of 0 skips its part."""
    # A child's peak memory starts from its parent's, so the heavy work stays out of this process.
    forest_seconds = np.nan
    if forest_rows:
        table = in_new_process(beside_the_forest, forest_rows)
        forest_seconds = table.set_index("model")["seconds"]["forest"]
        print_table(f"{forest_rows:,} subscribers beside the forest", table.fillna("–"))
    if rows:
        table = through_the_command(rows, forest_seconds)
        print_table("Through the command line", table.dropna(axis=1))
    if clusters:
        print_table("Superclusters", in_new_process(many_clusters, clusters))


if __name__ == "__main__":
    main()
