"""The dashboard in Chromium: from each click to its drawn chart, on SUPPORT and a million rows.

python -m benchmarks.dashboard [--rows N]
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TypeAlias

import pandas as pd
from playwright.sync_api import Browser

from benchmarks.browser import SETTLED, Visitor, chromium, server
from benchmarks.cohorts import SUPPORT, survset_splits
from benchmarks.memory import write_subscribers
from benchmarks.peers import fit_forest
from benchmarks.tables import print_table
from kernet_core.data.examples.catalogue import EXAMPLES

COLD_STARTS = 3
# Notes the time of the last press, and of the first frame after it that shows a finished run.
_STOPWATCH = f"""() => {{
  const watch = window.watch = {{}}, app = document.querySelector('[data-testid=stApp]');
  const page = () => document.querySelector('h1')?.textContent;
  const press = (event) => {{
    if (event.type === 'pointerdown' || event.key === 'Enter') {{
      Object.assign(watch, {{pressed: performance.now(), ran: false, drawn: null, page: page()}});
      requestAnimationFrame(frame);
    }}
  }};
  ['pointerdown', 'keydown'].forEach((kind) => document.addEventListener(kind, press, true));
  new MutationObserver(() => {{ watch.ran ||= app.dataset.testScriptState === 'running'; }})
    .observe(app, {{attributes: true}});
  // Charts are redrawn after the run ends, so any later change to the page restarts the wait.
  const main = document.querySelector('[data-testid=stAppViewContainer]');
  new MutationObserver((changes) => {{
    if (watch.drawn && changes.some((c) => c.target.closest?.('.vega-embed, .js-plotly-plot'))) {{
      watch.drawn = null;
      requestAnimationFrame(frame);
    }}
  }}).observe(main, {{childList: true, subtree: true}});
  const frame = () => {{
    // A very short run can change the page without ever showing as running.
    watch.ran ||= page() !== watch.page;
    if (watch.ran && !watch.drawn && ({SETTLED})()) watch.drawn = performance.now();
    // It rests soon after, so as not to slow the other dashboard.
    if (!watch.drawn || performance.now() < watch.drawn + 300) requestAnimationFrame(frame);
  }};
}}"""


Step: TypeAlias = tuple[str, Callable[[Visitor], None]]
"""A name for the table, or none for a step that is not timed, and what the visitor does."""


def click(name: str, label: str | None = None) -> Step:
    return name if label is None else label, lambda visitor: visitor.click(name)


def fill(label: str, box: str, value: object) -> Step:
    return label, lambda visitor: visitor.fill(box, str(value))


def steps() -> Iterator[Step]:
    # Each turn asks for new groups and a new record, so that no result is one kept from before.
    for turn, n_groups in enumerate((3, 4, 6, 7, 8)):
        yield click("Clusters")
        yield fill("Number of groups", "Number of groups", n_groups)
        yield from map(click, ("Training", "Out of sample", "Forecast", "None", "Rules"))
        yield from map(click, ("Heatmap", "Table 1", "Compare", "By column", "Stability", "Map"))
        yield "A cluster on the map", partial(Visitor.click_point, place=turn)
        yield from map(click, ("Dendrogram", "Outcomes", "Inside a group", "Groups", "Record"))
        yield fill("Another ID", "ID", 100 + turn)
        yield from map(click, ("Its clusters", "Similar records", "What if"))
        yield fill("Edit a value", "age", 30 + turn)
        yield click("Forecast", label="")
    yield from (click(page, f"{page}, first visit") for page in ("Accuracy", "Report"))
    yield click("Score", label="")
    yield "", score_all
    yield from map(click, ("Accuracy", "Score", "Report", "Data") * 3)
    for unit in ("weeks", "months", "years"):
        yield "Name the time unit", partial(Visitor.choose, label="Time unit", option=unit)


def score_all(visitor: Visitor) -> None:
    for button in visitor.page.get_by_text("Score all").all_inner_texts():
        visitor.click(button)


def train_to_chart(visitor: Visitor) -> float:
    page, start = visitor.page, time.perf_counter()
    page.locator("[data-testid=stMain] button", has_text="Train").first.click()
    page.get_by_text("Explore the clusters").click()
    page.locator("[data-testid=stVegaLiteChart] svg path").first.wait_for(state="attached")
    seconds = time.perf_counter() - start
    visitor.click("Train")
    return seconds


def measure(browser: Browser, files: dict[str, Path]) -> pd.DataFrame:
    """Median seconds by step and file. The files take turns, so a slow spell falls on them all."""
    with ExitStack() as running:
        visitors, seconds = {}, []
        for name, file in files.items():
            cache = str(file.with_name("cache"))
            address = running.enter_context(server(str(file), KERNET_CACHE=cache))
            visitors[name] = visitor = Visitor.arrive(browser, address)
            visitor.click("Confirm and continue")
            seconds.append(("Train, to the first Clusters chart", name, train_to_chart(visitor)))
            visitor.page.evaluate(_STOPWATCH)
        for label, act in steps():
            for name, visitor in visitors.items():
                act(visitor)
                watch = visitor.page.evaluate("watch")
                # Now and then a run is over before the page shows it as running, and goes untimed.
                if label and watch["drawn"]:
                    seconds.append((label, name, (watch["drawn"] - watch["pressed"]) / 1000))
    table = pd.DataFrame(seconds, columns=["click", "file", "seconds"])
    return table.pivot_table("seconds", "click", "file", "median", sort=False)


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
        patients = EXAMPLES["support"].load().frame.rename(columns={"Patient": "id", "Age": "age"})
        patients.to_csv(small, index=False)
        write_subscribers(rows, large)
        start = statistics.median(cold_start(browser) for _ in range(COLD_STARTS))
        table = measure(browser, {"SUPPORT": small, f"{rows:,} rows": large})
    table["ratio"] = table.iloc[:, 1] / table.iloc[:, 0]
    print_table("Seconds from click to chart", table.round(2).rename_axis("click").reset_index())
    print(f"\nThe forest fits 70% of SUPPORT in {forest:.1f} s. A cold start takes {start:.1f} s.")


if __name__ == "__main__":
    main()
