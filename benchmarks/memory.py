"""The server's memory as browsers come, train on a large file, leave and expire, round after round.

python -m benchmarks.memory [--rounds N] [--browsers N] [--rows N]
"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.browser import Visitor, chromium, server_process
from benchmarks.tables import print_table
from kernet_core.data.examples.simulate import subscribers

# The dashboard, with seconds in place of its half hour of waiting.
_IMPATIENT = """
from kernet_core.cli import main
from kernet_core.ui import server
from kernet_core.ui.state import browsers
browsers.IDLE_SECONDS, server.SWEEP_SECONDS = 1, 1
main()
"""


def write_subscribers(rows: int, path: Path) -> None:
    simulated = subscribers(rows, seed=7)
    outcome = {"days": simulated.outcome.time, "churned": simulated.outcome.event}
    simulated.features.assign(**outcome).to_csv(path, index_label="customer_id")


def measure(file: Path, rounds: int, browsers: int) -> pd.DataFrame:
    cache, command, lines = file.with_name("cache"), (sys.executable, "-c", _IMPATIENT), []
    with (
        server_process(command=command, KERNET_CACHE=str(cache)) as (address, pid),
        chromium() as browser,
    ):

        def megabytes() -> int:
            return int(psutil.Process(pid).memory_info().rss) // 10**6

        for number in range(1, rounds + 1):
            visitors = [Visitor.arrive(browser, address) for _ in range(browsers)]
            before = megabytes()
            for visitor in visitors:
                visitor.upload(file)
                visitor.train()
                visitor.click("Clusters")
            in_use = megabytes()
            for visitor in visitors:
                visitor.page.context.close()
            time.sleep(10)
            lines.append((number, before, in_use, megabytes()))
            print(lines[-1], file=sys.stderr)
            shutil.rmtree(cache)  # So that every round trains.
    return pd.DataFrame(lines, columns=["round", "before", "in use", "expired"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("--rounds", 10), ("--browsers", 5), ("--rows", 250_000)):
        parser.add_argument(name, type=int, default=default)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_subscribers(given.rows, file := Path(folder, "subscribers.csv"))
        print_table("The server's megabytes", measure(file, given.rounds, given.browsers))


if __name__ == "__main__":
    main()
