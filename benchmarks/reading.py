"""Reading and screening beside pandas.read_csv: python -m benchmarks.reading [ROWS ...]"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.tables import print_table
from kernet_core.data.cohort import build_cohort
from kernet_core.data.definition import OutcomeDefinition
from kernet_core.data.reading import iter_frames, load_table
from kernet_core.data.screening import screen
from kernet_core.data.simulate import subscribers

ROWS = (100_000, 1_000_000, 2_800_000)


def write_subscribers(path: Path, n_rows: int) -> None:
    """An ID, 15 mixed features with short numbers, a time and a status."""
    simulated = subscribers(n_rows, seed=0)
    frame = simulated.features.assign(
        time=simulated.outcome.time.astype(int), event=simulated.outcome.event.astype(int)
    )
    frame.insert(0, "customer", [f"C{row:08d}" for row in range(n_rows)])
    frame.to_csv(path, index=False)


def write_measurements(path: Path, n_rows: int) -> None:
    """15 columns of numbers that hardly ever repeat, a time and a status."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(50, 10, (n_rows, 15)).round(6)).add_prefix("x")
    frame.assign(time=rng.exponential(size=n_rows), event=rng.integers(0, 2, n_rows)).to_csv(
        path, index=False
    )


def read_and_screen(path: Path) -> None:
    screen(build_cohort(load_table(path), OutcomeDefinition(("time",), "event")))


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


def main(sizes: list[int]) -> None:
    readers: dict[str, Callable[[Path], object]] = {
        "pandas.read_csv": pd.read_csv,
        "read and screen": read_and_screen,
        "stream in chunks": stream,
    }
    for name, write in (("subscribers", write_subscribers), ("measurements", write_measurements)):
        results = []
        for n_rows in sizes:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "cohort.csv"
                in_new_process(write, path, n_rows)
                runs = {key: in_new_process(measure, work, path) for key, work in readers.items()}
            results += [
                (
                    f"{n_rows:,}",
                    key,
                    seconds,
                    seconds / runs["pandas.read_csv"][0],
                    cpu,
                    round(peak),
                )
                for key, (seconds, cpu, peak) in runs.items()
            ]
        columns = ["rows", "reader", "seconds", "times pandas", "CPU seconds", "peak MB"]
        print_table(f"Reading: {name}", pd.DataFrame(results, columns=columns))


if __name__ == "__main__":
    main([int(argument) for argument in sys.argv[1:]] or list(ROWS))
