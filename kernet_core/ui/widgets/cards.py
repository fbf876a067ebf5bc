"""Charts and tables in titled cards, each with its downloads."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from kernet_core.charts.chart import Chart
from kernet_core.charts.tables import TABLE_STYLE, html_table
from kernet_core.storage.exports import table_bytes
from kernet_core.ui.widgets.text import literal

_ICON = ":material/download:"
_MIMES = {"svg": "image/svg+xml", "png": "image/png", "csv": "text/csv", "html": "text/html"}

# Plotly draws in the browser, so that is where its figures are turned into files.
_PLOTLY_DOWNLOAD = """<script>
window.kernetDownloads ??= document.addEventListener("click", (event) => {
  const button = event.target.closest("[class*='st-key-plotly-download-']");
  if (!button) return;
  const [, format, name] = button.className.match(/st-key-plotly-download-(svg|png)-([\\w-]+)/);
  const plot = document.querySelector(`.st-key-plotly-${name} .js-plotly-plot`);
  window.Plotly.downloadImage(plot, {format, filename: name, scale: format === "png" ? 3 : 1});
}) ?? true;
</script>"""


def chart_card(
    chart: Chart, help: str | None = None, caption: str | None = None, key: str = ""
) -> None:
    card = st.card(literal(chart.title), help=help, caption=caption, height="content")
    with card.header_extras:
        for suffix, render in (("svg", chart.svg), ("png", chart.png)):
            _small_download(render, chart.title, suffix, key)
    card.vega_lite_chart(
        spec=chart.spec | {"datasets": chart.tables}, width="stretch", alt=chart.title
    )


def figure_card(title: str, figure: Any, help: str | None = None, **selection: Any) -> None:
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
    st.html(_PLOTLY_DOWNLOAD, unsafe_allow_javascript=True)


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
    mime = _MIMES.get(file_name.rpartition(".")[2], "application/octet-stream")
    st.download_button(label, data, file_name, mime, on_click="ignore", icon=_ICON, **style)


def _card_with_csv(title: str, data: pd.DataFrame, help: str | None, key: str) -> Any:
    card = st.card(literal(title), help=help, height="content")
    with card.header_extras:
        _small_download(lambda: table_bytes(data), title, "csv", key)
    return card


def _small_download(render: Callable[[], Any], title: str, suffix: str, key: str) -> None:
    name = f"{_file_stem(title)}.{suffix}"
    download(suffix.upper(), render, name, key=f"download {key} {title} {suffix}", type="tertiary")


def _file_stem(title: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:60] or "chart"
