"""Tables as HTML, for both the pages and the report."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from markupsafe import Markup

from kernet_core.charts.wording import MISSING, fixed_text

_TAG, _LONG_WORD = re.compile("<[^>]*>"), re.compile(r"\S{20}")
_WIDE_LETTERS = 16

TABLE_STYLE = """
.kernet-table { overflow-x: auto; font-size: 0.875rem; line-height: 1.35; }
.kernet-table table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
.kernet-table th { font-weight: 600; vertical-align: bottom; border-bottom: 2px solid #8a949e88; }
.kernet-table td { vertical-align: top; border-bottom: 1px solid #8a949e44; }
.kernet-table th, .kernet-table td { padding: 6px 10px; }
.kernet-table th, .kernet-table td { overflow-wrap: break-word; }
.kernet-table .text { text-align: left; max-width: 26rem; }
.kernet-table .figure { text-align: right; }
.kernet-table td.figure { white-space: nowrap; }
.kernet-table .long { overflow-wrap: anywhere; min-width: 6em; }
.kernet-table td.figure:is(.long, .wide) { white-space: normal; }
.kernet-table small { display: block; font-size: 0.86em; opacity: 0.7; white-space: normal; }
.kernet-table .label { display: flex; align-items: baseline; gap: 7px; min-width: 5.5em; }
.kernet-table .swatch { flex: none; width: 10px; height: 10px; border-radius: 50%; }
.kernet-table .flag { color: #d55e00; opacity: 1; }
"""


def html_table(table: pd.DataFrame, text_columns: int = 1) -> Markup:
    """Cells are escaped unless they are `Markup`. Columns after the text ones align right."""

    def row(tag: str, cells: Iterable[object]) -> Markup:
        cell = Markup(f'<{tag} class="{{}}{{}}">{{}}</{tag}>')
        parts = (
            cell.format("text" if n < text_columns else "figure", _size(c), _plain(c))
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


def interval_cells(table: pd.DataFrame, name: str, text: Callable[[float], str]) -> list[Markup]:
    cells = []
    for value, low, high in table[[name, f"{name}_lower", f"{name}_upper"]].to_numpy(dtype=float):
        interval = f"{text(low)} to {text(high)}" if np.isfinite(low) else ""
        cells.append(
            with_detail(MISSING, "") if np.isnan(value) else with_detail(text(value), interval)
        )
    return cells


def two_lines(first: str, second: str) -> Markup:
    return Markup("{}<br>{}").format(first, second)


def with_detail(main: str, small: str) -> Markup:
    return Markup("{}<small>{}</small>").format(main, small)


def _plain(cell: object) -> object:
    if isinstance(cell, float | np.floating):
        return fixed_text(float(cell))
    return f"{cell:,}" if isinstance(cell, int | np.integer) else cell


def _size(cell: object) -> str:
    """A class for a cell that could stretch its column. Only a long word breaks in the middle."""
    if not isinstance(cell, str) or len(cell) < _WIDE_LETTERS:
        return ""
    if _LONG_WORD.search(_TAG.sub(" ", cell)):
        return " long"
    return " wide" * (len(cell.partition("<")[0]) >= _WIDE_LETTERS)
