"""The dashboard's entry point: `streamlit run app.py`."""

from pathlib import Path

import streamlit as st

from kernet_core.ui.server import server_parts
from kernet_core.ui.widgets.shell import show

ROOT = Path(__file__).parent
PAGES = {
    "data": ":material/table:",
    "train": ":material/play_circle:",
    "clusters": ":material/bubble_chart:",
    "record": ":material/person_search:",
    "accuracy": ":material/target:",
    "validation": ":material/fact_check:",
    "score": ":material/format_list_numbered:",
    "report": ":material/description:",
}


def main() -> None:
    pages = {
        name: st.Page(ROOT / "pages" / f"{name}.py", title=name.capitalize(), icon=icon)
        for name, icon in PAGES.items()
    }
    show(pages, ROOT / "assets")


app = st.App(main, **server_parts())
