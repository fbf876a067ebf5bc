"""What surrounds every page: navigation, style, and errors shown as messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import streamlit as st

from kernet_core.errors import KernetError
from kernet_core.storage.context import context_of
from kernet_core.ui.state.browsers import current_workspace
from kernet_core.ui.state.jobs import warm_up
from kernet_core.ui.widgets.choices import collect_choices
from kernet_core.ui.widgets.text import literal
from kernet_core.ui.widgets.text import show_error as show_error

if TYPE_CHECKING:
    from kernet_core.ui.state.analysis import Analysis


def show(pages: dict[str, Any], assets: Path) -> None:
    st.session_state["pages"] = pages
    # Unless the tab has an icon by then, navigation fetches the page's from Google's font server.
    st.set_page_config(page_icon=str(assets / "icon.svg"), layout="wide")
    page = st.navigation(list(pages.values()), position="top")
    st.session_state["page"] = page.title
    st.set_page_config(f"{page.title} · Kernet")
    st.logo(str(assets / "logo.svg"), size="large")
    st.html(assets / "style.css")
    with st.container(key="unseen"):
        st.html(
            f"<script>{(assets / 'pages.js').read_text()}</script>", unsafe_allow_javascript=True
        )
        st.button("Catch up with other tabs", key="catch-up")
    collect_choices()
    workspace = current_workspace()
    workspace.catch_up()
    try:
        with errors_shown():
            page.run()
    finally:
        workspace.keep_choices()
        warm_up()


@contextmanager
def errors_shown() -> Iterator[None]:
    try:
        yield
    except KernetError as error:
        show_error(error)


@contextmanager
def open_tab(names: list[str], key: str = "tab") -> Iterator[str]:
    """Tabs of which only the open one is worked out. Gives its name, which a refresh keeps."""
    tabs = st.tabs(names, key=key, on_change="rerun", bind="query-params")
    name, tab = next((name, tab) for name, tab in zip(names, tabs, strict=True) if tab.open)
    with tab, errors_shown():
        yield name


def link_to(page: str, label: str) -> None:
    st.page_link(st.session_state["pages"][page], label=label)


def go_to(page: str) -> NoReturn:
    st.switch_page(st.session_state["pages"][page])


def point_to(message: str, page: str) -> None:
    st.info(message, icon=":material/arrow_back:")
    link_to(page, f"Go to {page.capitalize()}")


def first_do(message: str, page: str) -> NoReturn:
    """End a page that was opened too early, with the way forward."""
    point_to(message, page)
    st.stop()


def open_analysis(title: str, needs_rows: bool = False) -> "Analysis":
    """Head a page that shows results, or end it if there are none yet."""
    workspace = current_workspace()
    analysis, draft = workspace.analysis, workspace.in_use
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        st.title(title, anchor=False, width="content")
        if analysis:
            st.caption(literal(analysis.name))
    if workspace.training and workspace.is_training:
        from kernet_core.ui.widgets.waiting import follow

        st.info("A model is being trained. This page will show it when it is ready.")
        follow(workspace.training, "training")
        st.stop()
    if workspace.training and workspace.training.result and not workspace.training.cancelled:
        st.rerun()  # It finished after this run began.
    if analysis is None:
        if draft is None or draft.confirmed_design is None:
            first_do("First choose your data and confirm its outcome, then train a model.", "data")
        first_do("First train a model. It takes a few seconds.", "train")
    if needs_rows and analysis.fit.design is None:
        first_do(
            "A saved model holds no rows. Upload the file that it was trained on to bring back the "
            "whole analysis. Or test it on another file, on the Validation page.",
            "data",
        )
    if workspace.results_are_old:
        st.warning("These results are from before your last change on the Data page. Train again.")
    for caveat in context_of(analysis.fit.model).origin.caveats:
        st.warning(literal(caveat), icon=":material/warning:")
    return analysis
