"""The dashboard in Chromium: from each click to its drawn chart, on SUPPORT and a million rows.

python -m benchmarks.dashboard [--rows N]
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from playwright.sync_api import Browser

from benchmarks.browser import SETTLED, Visitor, chromium, server
from benchmarks.cohorts import SUPPORT, survset_splits
from benchmarks.peers import fit_forest
from benchmarks.tables import print_table
from kernet_core.data.examples import EXAMPLES
from kernet_core.data.simulate import subscribers

REPEATS = 5
# Notes the time of the last press, and of the first frame after it that shows a finished run.
_STOPWATCH = f"""() => {{
  const watch = window.watch = {{}}, app = document.querySelector('[data-testid=stApp]');
  const press = (event) => {{
    if (event.type === 'pointerdown' || event.key === 'Enter') {{
      Object.assign(watch, {{pressed: performance.now(), ran: false, drawn: null}});
    }}
  }};
  ['pointerdown', 'keydown'].forEach((kind) => document.addEventListener(kind, press, true));
  new MutationObserver(() => {{ watch.ran ||= app.dataset.testScriptState === 'running'; }})
    .observe(app, {{attributes: true}});
  // Charts are redrawn after the run ends, so any later change to the page restarts the wait.
  const main = document.querySelector('[data-testid=stAppViewContainer]');
  new MutationObserver((changes) => {{
    if (changes.some((c) => c.target.closest?.('.vega-embed, .js-plotly-plot'))) watch.drawn = null;
  }}).observe(main, {{childList: true, subtree: true}});
  const frame = () => {{
    if (watch.ran && !watch.drawn && ({SETTLED})()) watch.drawn = performance.now();
    requestAnimationFrame(frame);
  }};
  frame();
}}"""


def interactions(visitor: Visitor, turn: int, number: str) -> dict[str, Callable[[], None]]:
    """One round of the pages. Each turn asks for new groups and a new record, to find none kept."""

    def clicks(*names: str) -> dict[str, Callable[[], None]]:
        return {name: partial(visitor.click, name) for name in names}

    return {
        **clicks("Clusters"),
        "Number of groups": partial(visitor.fill, "Number of groups", str((3, 4, 6, 7, 8)[turn])),
        **clicks("Training", "Held-out", "Forecast", "None", "Heatmap", "Table 1", "Compare"),
        **clicks("Map"),
        "A cluster on the map": lambda: visitor.click_point(turn),
        **clicks("Dendrogram", "Outcomes", "Inside a group", "Groups", "Record"),
        "Another ID": partial(visitor.fill, "ID", str(100 + turn)),
        **clicks("Its clusters", "Similar records", "What if"),
        "Edit a value": partial(visitor.fill, number, str(30 + turn)),
    }


def measure(browser: Browser, file: Path, number: str) -> dict[str, float]:
    """Seconds for each step. `number` names a numeric feature to edit."""
    with server(str(file), KERNET_CACHE=str(file.parent / "cache")) as address:
        visitor = Visitor.arrive(browser, address)
        visitor.train()
        visitor.page.evaluate(_STOPWATCH)
        seconds: dict[str, list[float]] = {}

        def note(name: str) -> None:
            taken = visitor.page.evaluate("watch.drawn - watch.pressed") / 1000
            seconds.setdefault(name, []).append(taken)

        for turn in range(REPEATS):
            for name, act in interactions(visitor, turn, number).items():
                act()
                note(name)
            visitor.click("Forecast")
        for turn in range(REPEATS + 1):
            for name in ("Accuracy", "Score", "Report", "Data"):
                visitor.click(name)
                note(name if turn else f"{name}, first visit")
        visitor.click("Score")
        if visitor.page.get_by_text("Score all").count():
            visitor.click(visitor.page.get_by_text("Score all").inner_text())
            note("Score all rows, on request")
        visitor.click("Data")
        for unit in ("weeks", "months", "years"):
            visitor.fill("Time unit", unit)
            note("Change the outcome")
        visitor.page.context.close()
    return {name: statistics.median(times) for name, times in seconds.items()}


def cold_start(browser: Browser) -> float:
    """From starting the process to the first page's upload box."""
    page, start = browser.new_page(), time.perf_counter()
    with server() as address:
        page.goto(address)
        page.get_by_text("Upload your data").wait_for()
        seconds = time.perf_counter() - start
        page.close()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    split = survset_splits(SUPPORT)[0]
    forest = fit_forest(split.X_train, split.y_train).seconds
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        small, large = Path(folder, "support.csv"), Path(folder, "subscribers.csv")
        patients = EXAMPLES["support"].load().frame.rename(columns={"Patient": "id"})
        patients.to_csv(small, index=False)
        simulated = subscribers(rows, seed=7)
        outcome = {"days": simulated.outcome.time, "churned": simulated.outcome.event}
        simulated.features.assign(**outcome).to_csv(large, index_label="customer_id")
        start = statistics.median(cold_start(browser) for _ in range(REPEATS))
        columns = {
            "SUPPORT": measure(browser, small, "Age"),
            f"{rows:,} rows": measure(browser, large, "age"),
        }
    table = pd.concat({name: pd.Series(times) for name, times in columns.items()}, axis=1)
    table["ratio"] = table.iloc[:, 1] / table.iloc[:, 0]
    print_table("Seconds from click to chart", table.round(2).rename_axis("click").reset_index())
    print(f"\nThe forest fits SUPPORT in {forest:.1f} s. A cold start takes {start:.1f} s.")


if __name__ == "__main__":
    main()
