"""Charts and tables in titled cards, each with its downloads."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from kernet_core.charts.chart import Chart
from kernet_core.charts.tables import TABLE_STYLE, html_table
from kernet_core.storage.exports import table_bytes
from kernet_core.ui.state.browsers import current_workspace
from kernet_core.ui.state.memo import Home
from kernet_core.ui.widgets.choices import remembered
from kernet_core.ui.widgets.text import literal

_ICON = ":material/download:"
_LABELS = {"title": "Title", "x": "Horizontal axis", "y": "Vertical axis"}
_MIMES = {
    "svg": "image/svg+xml",
    "png": "image/png",
    "pdf": "application/pdf",
    "csv": "text/csv",
    "html": "text/html",
}


def chart_card(
    chart: Chart, help: str | None = None, caption: str | None = None, key: str = ""
) -> None:
    """A chart under the user's own labels, if any. `key` tells apart charts with one title."""
    workspace, name = current_workspace(), f"{key} {chart.title}"
    home = (workspace.draft if st.session_state["page"] == "Data" else workspace.analysis) or Home()
    usual = {"title": chart.title, "x": chart.axis_label("x"), "y": chart.axis_label("y")}
    # A label that was typed for one unit or cause must not stay on the axis of another.
    names = {part: f"label {name} {part} {label}" for part, label in usual.items() if label}
    if own := {part: home.choices[name] for part, name in names.items() if home.choices.get(name)}:
        chart = chart.labelled(**own)
    card = st.card(literal(chart.title), help=help, caption=caption, height="content")
    with card.header_extras:
        editor = st.popover(
            "Labels",
            type="tertiary",
            icon=":material/edit:",
            key=f"labels {name}",
            on_change="rerun",
        )
        for suffix, render in (("svg", chart.svg), ("png", chart.png), ("pdf", chart.pdf)):
            _small_download(render, chart.title, suffix, name)
    if editor.open:
        for part, choice in names.items():
            box = remembered(home, choice, "")
            editor.text_input(_LABELS[part], key=box, placeholder=usual[part], width=380)
    card.vega_lite_chart(
        spec=chart.spec | {"datasets": chart.tables}, width="stretch", alt=chart.title
    )


def figure_card(title: str, figure: Any, help: str | None = None, **selection: Any) -> None:
    """Plotly draws in the browser, so assets/pages.js makes this card's files."""
    name = _file_stem(title)
    card = st.card(title, help=help, height="content")
    with card.header_extras:
        for suffix in ("svg", "png"):
            st.button(
                suffix.upper(), f"plotly-download-{suffix}-{name}", type="tertiary", icon=_ICON
            )
    card.plotly_chart(
        figure, key=f"plotly-{name}", config={"displayModeBar": False}, alt=title, **selection
    )


def table_card(
    title: str,
    shown: pd.DataFrame,
    data: pd.DataFrame | None = None,
    help: str | None = None,
    text_columns: int = 1,
    key: str = "",
) -> None:
    """A short table, worded for reading. The download holds `data`: its figures, unrounded."""
    card = _card_with_csv(title, shown if data is None else data, help, key)
    body = card.container(height=560, border=False) if len(shown) > 24 else card
    body.html(f"<style>{TABLE_STYLE}</style>{html_table(shown, text_columns)}")


def grid_card(
    title: str, data: pd.DataFrame, help: str | None = None, rows: int = 200, **grid: Any
) -> Any:
    """A long or wide table, of which the browser gets only the first rows."""
    card = _card_with_csv(title, data, help, key="")
    state = card.dataframe(preview(data, rows), hide_index=True, placeholder="", alt=title, **grid)
    if len(data) > rows:
        card.caption(f"The first {rows:,} of {len(data):,} rows. The download has them all.")
    return state


def preview(frame: pd.DataFrame, rows: int) -> pd.DataFrame:
    """The first rows, without the millions of categories that a large file's column can carry."""
    top = frame.head(rows)
    return top.astype(dict.fromkeys(top.select_dtypes(["category", "object"]), "string"))


def download(
    label: str, data: Callable[[], Any] | bytes | str, file_name: str, **style: Any
) -> None:
    """Give a function that reads the analysis: it runs at the click, so no tab's file is stale."""
    mime = _MIMES.get(file_name.rpartition(".")[2], "application/octet-stream")
    style.setdefault("icon", _ICON)
    st.download_button(label, data, file_name, mime, on_click="ignore", **style)


def show_command(command: str) -> None:
    """A `kernet` command to copy, spelled for each shell if they differ."""
    from kernet_core.report.command import spellings

    for shell, text in spellings(command).items():
        if shell:
            st.caption(shell)
        st.code(text, "bash", wrap_lines=True)


def _card_with_csv(title: str, data: pd.DataFrame, help: str | None, key: str) -> Any:
    card = st.card(literal(title), help=help, height="content")
    with card.header_extras:
        _small_download(lambda: table_bytes(data), title, "csv", key)
    return card


def _small_download(render: Callable[[], Any], title: str, suffix: str, key: str) -> None:
    name = f"{_file_stem(title)}.{suffix}"
    key = f"download {key} {title} {suffix}"
    icon = _ICON if suffix in ("svg", "csv") else None  # One to a row leaves the title room.
    download(suffix.upper(), render, name, key=key, type="tertiary", icon=icon)


def _file_stem(title: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:60] or "chart"
