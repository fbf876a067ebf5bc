"""Where people go from each group, as a grid of shares."""

from typing import Any

import altair as alt
import numpy as np

from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.moves import Moves
from kernet_core.charts.bars import SPLIT_LINES
from kernet_core.charts.causes import cause_text
from kernet_core.charts.chart import INK, Chart, source, tooltips, wrapped
from kernet_core.charts.features import ON_SHADE, SHADE
from kernet_core.charts.figure import KeyEntry
from kernet_core.charts.wording import percent_text, time_text

_LINE_PIXELS = 44
_KEY = "Each line adds up to 100%. It leaves out rows after which the person was censored"


def moves_chart(moves: Moves, findings: Findings) -> Chart:
    sets, causes = findings.sets.names, findings.causes
    events = [cause_text(causes, cause) for cause in causes] if len(causes) > 1 else ["The event"]
    cells = moves.table.dropna()
    columns = cells["to"].nunique() or 1
    # Names that are cut short to the same text stay apart.
    across, down = (
        [wrapped(name, width, 2) + "\u200b" * n for n, name in enumerate(names)]
        for names, width in (([*sets, *events, "Another cluster"], 110 // columns), (sets, 24))
    )
    cells = cells.assign(
        across=np.take(across, cells["to"]),
        down=np.take(down, cells["set"]),
        text=cells["share"].map(percent_text),
        count=cells["rows"].map("{:,}".format),
    )
    labels: dict[str, Any] = {
        "labelExpr": SPLIT_LINES,
        "labelColor": INK,
        "ticks": False,
        "domain": False,
    }
    top = alt.Axis(orient="top", labelAngle=0, labelOverlap=False, labelPadding=20, **labels)
    grid = source("cells").encode(
        x=alt.X("across:N", sort=across, title="What came next", axis=top),
        y=alt.Y("down:N", sort=down, title="From", axis=alt.Axis(labelPadding=8, **labels)),
    )
    tips = tooltips(name="From", next="Next", rows="Rows|,", people="People|,")
    layers = [
        grid.mark_rect().encode(color=SHADE, tooltip=tips),
        grid.mark_text(fontSize=12, dy=-7, color=ON_SHADE).encode(text=alt.Text("text:N")),
        grid.mark_text(fontSize=10, dy=8, color=ON_SHADE).encode(text=alt.Text("count:N")),
    ]
    title = f"Moves from one row to the next, {findings.population.label}"
    chart = Chart.of(title, layers, _LINE_PIXELS * len(sets), cells=cells)
    return chart.with_key(KeyEntry("none", f"{_KEY}. Small figures count rows"))


def moves_text(moves: Moves, unit: str) -> str:
    gap = f" A person's rows are typically {time_text(moves.usual_gap, unit)} apart."
    return (
        f"Each group is a state that people pass through. Of {moves.people:,} people, "
        f"{moves.movers:,} moved from one to another." + gap * bool(np.isfinite(moves.usual_gap))
    )
