"""Reading and screening beside pandas.read_csv: python -m benchmarks.reading [ROWS ...]"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.tables import print_table
from kernet_core.data.examples.simulate import subscribers
from kernet_core.data.features.screening import screen
from kernet_core.data.outcome.cohort import build_cohort
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.reading import iter_frames, load_table

ROWS = (100_000, 1_000_000, 2_800_000)
TIMED = OutcomeDefinition(("time",), "event")
DATED = OutcomeDefinition(start="start", end=("end",), cutoff="2024-12-31", declined=("start",))


def subscriber_table(n_rows: int) -> pd.DataFrame:
    """An ID, 15 mixed features with short numbers, a time and a status."""
    simulated = subscribers(n_rows, seed=0)
    frame = simulated.features.assign(
        time=simulated.outcome.time.astype(int), event=simulated.outcome.event.astype(int)
    )
    frame.insert(0, "customer", [f"C{row:08d}" for row in range(n_rows)])
    return frame


def measurement_table(n_rows: int) -> pd.DataFrame:
    """15 columns of numbers that hardly ever repeat, a time and a status."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(50, 10, (n_rows, 15)).round(6)).add_prefix("x")
    return frame.assign(time=rng.exponential(size=n_rows), event=rng.integers(0, 2, n_rows))


def billing_table(n_rows: int) -> pd.DataFrame:
    """The subscribers with day-first timestamps for an outcome, and an amount in euros."""
    frame, rng = subscriber_table(n_rows), np.random.default_rng(0)
    event, lasted = frame.pop("event") == 1, pd.to_timedelta(frame.pop("time"), "D")
    before = pd.to_timedelta(rng.integers(86_400 * np.where(event, 300, 1)), "s")
    start = pd.Timestamp(str(DATED.cutoff)) - before - lasted
    amounts = [f"{amount:.2f} €".replace(".", ",") for amount in rng.lognormal(5, 1, n_rows)]
    return frame.assign(deposit=amounts, start=start, end=(start + lasted).where(event))


def gene_table(n_rows: int) -> pd.DataFrame:
    """20,000 columns of measurements, a time and a status."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(8, 2, (n_rows, 20_000)).round(4)).add_prefix("gene")
    return frame.assign(time=rng.exponential(size=n_rows), event=rng.integers(0, 2, n_rows))


@dataclass(frozen=True)
class Export:
    """A kind of file: its table, its outcome, its marks, and its rows if they are fixed."""

    table: Callable[[int], pd.DataFrame]
    outcome: OutcomeDefinition = TIMED
    separator: str = ","
    decimal: str = "."
    rows: tuple[int, ...] = ()

    def write(self, path: Path, n_rows: int) -> None:
        self.table(n_rows).to_csv(
            path,
            index=False,
            sep=self.separator,
            decimal=self.decimal,
            date_format="%d.%m.%Y %H:%M:%S",
        )

    def read_with_pandas(self, path: Path) -> None:
        pd.read_csv(path, sep=self.separator, decimal=self.decimal)

    def read_and_screen(self, path: Path) -> None:
        screen(build_cohort(load_table(path), self.outcome))


EXPORTS = {
    "subscribers": Export(subscriber_table),
    "measurements": Export(measurement_table),
    "billing": Export(billing_table, DATED, ";", ","),
    "genes": Export(gene_table, rows=(300,)),
}


def stream(path: Path) -> None:
    for _ in iter_frames(path):
        pass


def measure(work: Callable[[Path], object], path: Path) -> tuple[float, float, float]:
    """Seconds, CPU seconds and the process's peak memory in MB."""
    wall, cpu = time.perf_counter(), time.process_time()
    work(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - wall, time.process_time() - cpu, megabytes


def in_new_process(work: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def compare(export: Export, n_rows: int) -> list[dict[str, object]]:
    readers: dict[str, Callable[[Path], None]] = {
        "pandas.read_csv": export.read_with_pandas,
        "read and screen": export.read_and_screen,
        "stream in chunks": stream,
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cohort.csv"
        in_new_process(export.write, path, n_rows)
        runs = {name: in_new_process(measure, work, path) for name, work in readers.items()}
    return [
        {
            "rows": f"{n_rows:,}",
            "reader": name,
            "seconds": seconds,
            "CPU seconds": cpu,
            "CPU over pandas": cpu / runs["pandas.read_csv"][1],
            "peak MB": round(peak),
        }
        for name, (seconds, cpu, peak) in runs.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=ROWS)
    parser.add_argument("--only", choices=EXPORTS)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else EXPORTS:
        sizes = EXPORTS[name].rows or arguments.rows
        results = [row for n_rows in sizes for row in compare(EXPORTS[name], n_rows)]
        print_table(f"Reading: {name}", pd.DataFrame(results))


if __name__ == "__main__":
    main()
