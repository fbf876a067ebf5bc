"""Result tables worded and rounded for reading, as HTML for both the pages and the report."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from markupsafe import Markup

from kernet_core.analysis.groups.descriptions import Description
from kernet_core.analysis.groups.grouping import Groups, Lineup
from kernet_core.analysis.record.evidence import POPULATION
from kernet_core.charts.chart import set_colours

if TYPE_CHECKING:
    from kernet_core.analysis.accuracy.comparison import Accuracy

POPULATION_LABEL = "Population prior"
MISSING = "–"
TABLE_STYLE = """
.kernet-table { overflow-x: auto; font-size: 0.875rem; line-height: 1.35; }
.kernet-table table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
.kernet-table th { font-weight: 600; vertical-align: bottom; border-bottom: 2px solid #8a949e88; }
.kernet-table td { vertical-align: top; border-bottom: 1px solid #8a949e44; }
.kernet-table th, .kernet-table td { padding: 6px 10px; }
.kernet-table .text { text-align: left; overflow-wrap: break-word; max-width: 26rem; }
.kernet-table .figure { text-align: right; }
.kernet-table td.figure { white-space: nowrap; }
.kernet-table small { display: block; font-size: 0.86em; opacity: 0.7; }
.kernet-table .label { display: flex; align-items: baseline; gap: 7px; min-width: 5.5em; }
.kernet-table .swatch { flex: none; width: 10px; height: 10px; border-radius: 50%; }
.kernet-table .flag { color: #d55e00; opacity: 1; }
"""


def time_text(time: float, unit: str = "") -> str:
    digits = (
        f"{time:,.0f}"
        if abs(time) >= 1000
        else f"{time:.4g}"
        if abs(time) >= 100
        else f"{time:.3g}"
    )
    singular = digits == "1" and unit.endswith("s")
    return f"{digits} {unit[:-1] if singular else unit}".strip()


def horizon_text(time: float, unit: str) -> str:
    return time_text(time, unit) if unit else f"time {time_text(time)}"


def risk_heading(horizon: float, unit: str, from_now: bool) -> str:
    if from_now:
        return f"Risk in the next {time_text(horizon, unit)}"
    return f"Risk by {horizon_text(horizon, unit)}"


def median_text(time: float, unit: str = "") -> str:
    return "not reached" if np.isinf(time) else MISSING if np.isnan(time) else time_text(time, unit)


def percent_text(share: float) -> str:
    if np.isnan(share):
        return MISSING
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 < share < 1 else f"{share:.1%}"


def cluster_labels(clusters: Iterable[int]) -> list[str]:
    return [
        POPULATION_LABEL if number == POPULATION else f"Cluster {number}" for number in clusters
    ]


def html_table(table: pd.DataFrame, text_columns: int = 1) -> Markup:
    """Cells are escaped unless they are `Markup`. Columns after the text ones align right."""

    def row(tag: str, cells: Iterable[object]) -> Markup:
        cell = Markup(f'<{tag} class="{{}}">{{}}</{tag}>')
        parts = (
            cell.format("text" if n < text_columns else "figure", _plain(c))
            for n, c in enumerate(cells)
        )
        return Markup("<tr>{}</tr>").format(Markup().join(parts))

    body = Markup().join(row("td", cells) for cells in table.itertuples(index=False, name=None))
    # Spread across a wide screen, a few columns would be hard to follow along a row.
    frame = Markup(
        '<div class="kernet-table" style="max-width: {}rem">'
        "<table><thead>{}</thead><tbody>{}</tbody></table></div>"
    )
    return frame.format(12 * (table.shape[1] + text_columns), row("th", table.columns), body)


def outcome_table(
    table: pd.DataFrame,
    lineup: Lineup,
    descriptions: Sequence[Description],
    horizons: Sequence[float],
    unit: str,
) -> pd.DataFrame:
    """`Findings.table`, with each interval under its estimate."""
    label = Markup(
        '<b class="label"><span class="swatch" style="background:{}"></span>{}</b>'
        '<small class="flag">{}</small>'
    )
    shown = {
        "Group" if lineup.are_groups else "Cluster": [
            label.format(*parts)
            for parts in zip(set_colours(lineup), table["name"], table["note"], strict=True)
        ],
        "Typical members": [_over(d.rule, _fit_text(d)) for d in descriptions],
        "People": table["people"],
        **({"Rows": table["rows"]} if (table["rows"] > table["people"]).any() else {}),
        "Events": table["events"],
        f"Median ({unit})" if unit else "Median": _intervals(table, "median", median_text),
    }
    for horizon in horizons:
        heading = _under("Event-free at", horizon_text(horizon, unit))
        shown[heading] = _intervals(table, f"survival_{horizon:g}", percent_text)
    heading = _under("Restricted mean to", horizon_text(max(horizons), unit))
    shown[heading] = _intervals(table, f"restricted_mean_{max(horizons):g}", median_text)
    return pd.DataFrame(shown)


def features_table(table_one: pd.DataFrame) -> pd.DataFrame:
    """`Profiles.table_one`, naming each feature once."""
    gap = table_one["standardised difference"]
    shown = table_one.assign(
        feature=table_one["feature"].mask(table_one["feature"].duplicated(), ""),
        **{
            "standardised difference": gap.map(
                lambda g: "no overlap" if np.isinf(g) else _fixed(g, 2)
            )
        },
    )
    names = {
        "feature": "Feature",
        "level": "",
        "standardised difference": "Largest standardised difference",
    }
    return shown.rename(columns=lambda name: names.get(name, _sized(name)))


def ledger_table(clusters: pd.DataFrame, groups: Groups, limit: int = 10) -> pd.DataFrame:
    """`Evidence.clusters`: the leading clusters, the rest in one line, and the prior."""
    real = clusters[clusters["cluster"] != POPULATION]
    rest, prior = real[limit:], clusters[clusters["cluster"] == POPULATION].iloc[0]
    lines = [
        (f"Cluster {row.cluster}", groups.names[groups.of_cluster[row.cluster]], *row[1:])
        for row in real[:limit].itertuples(index=False)
    ]
    if len(rest):
        totals = [rest[name].sum() for name in ("people", "events", "at_risk", "share")]
        lines.append((f"{len(rest):,} more", "", np.nan, *totals))
    lines.append((POPULATION_LABEL, "", 1.0, MISSING, MISSING, prior["at_risk"], prior["share"]))
    headings = ["Source", "Group", "Kernel weight", "People", "Events", "At risk", "Share"]
    table = pd.DataFrame(lines, columns=headings)
    table["At risk"] = table["At risk"].round().astype(int)
    return table.assign(Share=table["Share"].map(percent_text))


def scores_table(accuracy: "Accuracy") -> pd.DataFrame:
    """A row per model and a column per measure."""
    scores = accuracy.scores
    cells = _intervals(scores.rename(columns=_LIMITS), "estimate", _fixed)
    for place, (measure, value, note) in enumerate(
        scores[["measure", "estimate", "note"]].to_numpy()
    ):
        if np.isnan(value):
            cells[place] = _over("not computable", note)
        elif measure.endswith(" p") and value < 0.001:
            cells[place] = Markup.escape("< 0.001")
    return _by_model(scores, cells, "Model")


def differences_table(accuracy: "Accuracy") -> pd.DataFrame:
    table = accuracy.differences.rename(columns={"difference": "estimate", **_LIMITS})
    cells = _intervals(table, "estimate", lambda value: f"{value:+z.3f}")
    return _by_model(table, cells, f"{accuracy.scores['model'].iloc[0]} minus")


def capture_table(capture: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "Highest-risk share of rows": capture["top"].map("{:.0%}".format),
        "Share of events captured": capture["captured"].map(percent_text),
    }
    return pd.DataFrame(columns)


def drift_table(drift: pd.DataFrame) -> pd.DataFrame:
    shares = {"In training": "training", "In this file": "new", "Overall shift": "shift"}
    columns = {heading: drift[name].map(percent_text) for heading, name in shares.items()}
    return pd.DataFrame(
        {"Feature": drift["feature"], "Value that changed most": drift["level"], **columns}
    )


_LIMITS = {"lower": "estimate_lower", "upper": "estimate_upper"}


def _by_model(table: pd.DataFrame, cells: list[Markup], heading: str) -> pd.DataFrame:
    rows: dict[str, dict[str, object]] = {}
    for model, measure, cell in zip(table["model"], table["measure"], cells, strict=True):
        rows.setdefault(model, {heading: model})[measure] = cell
    return pd.DataFrame(list(rows.values()))


def _intervals(table: pd.DataFrame, name: str, text: Callable[[float], str]) -> list[Markup]:
    cells = []
    for value, low, high in table[[name, f"{name}_lower", f"{name}_upper"]].to_numpy(dtype=float):
        interval = f"{text(low)} to {text(high)}" if np.isfinite(low) else ""
        cells.append(_over(MISSING, "") if np.isnan(value) else _over(text(value), interval))
    return cells


def _under(first: str, second: str) -> Markup:
    return Markup("{}<br>{}").format(first, second)


def _sized(heading: str) -> str:
    """A heading such as "Group A (n = 50)", with its size on a line of its own."""
    name, mark, size = heading.rpartition(" (n = ")
    return _under(name, f"(n\u00a0=\u00a0{size}") if mark else heading


def _over(main: str, small: str) -> Markup:
    return Markup("{}<small>{}</small>").format(main, small)


def _fit_text(description: Description) -> str:
    if np.isnan(description.coverage + description.precision):
        return ""
    coverage, precision = description.coverage, description.precision
    return f"fits {coverage:.0%} of members; {precision:.0%} of those it fits are members"


def _fixed(value: float, digits: int = 3) -> str:
    return MISSING if np.isnan(value) else f"{value:.{digits}f}"


def _plain(cell: object) -> object:
    if isinstance(cell, float | np.floating):
        return _fixed(float(cell))
    return f"{cell:,}" if isinstance(cell, int | np.integer) else cell
