"""Widgets whose values live in the workspace, so that pages, tabs and refreshes share them."""

import weakref
from collections.abc import Container
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import streamlit as st

from kernet_core.errors import KernetError, SettingError
from kernet_core.ui.state.memo import Home
from kernet_core.ui.widgets.text import literal, show_error

if TYPE_CHECKING:
    from kernet_core.ui.state.analysis import Analysis

_MAX_HORIZONS = 6


@dataclass
class _Shown:
    """What a widget in this tab was last given. The tab must not keep a closed analysis alive."""

    home: weakref.ref[Home]
    name: str
    value: Any


def remembered(home: Home, name: str, default: Any, among: Container[Any] | None = None) -> str:
    """The key for a widget that shows and changes `home.choices[name]`. Give it no default.

    `among` is for options that change: a choice that is not one of them waits until it is again.
    """
    state = st.session_state
    # Streamlit empties a widget whose key was last used on another page.
    key = f"{home.key} {state['page']} {name}"
    shown = state.setdefault("shown", {})
    if key in shown:
        _collect(key, shown[key])  # A fragment runs without `collect_choices`.
    value = home.choices.setdefault(name, default)
    if among is not None and isinstance(value, list):
        value = [one for one in value if one in among]
    elif among is not None and value is not None and value not in among:
        value = default
    shown[key] = _Shown(weakref.ref(home), name, value)
    if key not in state or state[key] != value:
        state[key] = value
    return key


def collect_choices() -> None:
    """Take home what the user just changed in this tab, before the page reads any choice."""
    state = st.session_state
    state["shown"] = {key: shown for key, shown in state.get("shown", {}).items() if key in state}
    for key, shown in state["shown"].items():
        _collect(key, shown)


def horizons_input(analysis: "Analysis") -> None:
    """One set of horizons serves every page."""
    from kernet_core.analysis.horizons import parse_horizons
    from kernet_core.data.features.kinds import number_label

    unit = analysis.fit.unit
    key = remembered(analysis, "horizons", ", ".join(map(number_label, analysis.horizons)))
    label = f"Horizons ({literal(unit)})" if unit else "Horizons"
    typed = st.text_input(
        label, key=key, width=200, help="The times to report on, separated by commas."
    )
    try:
        if len(horizons := parse_horizons(typed)) > _MAX_HORIZONS:
            raise SettingError(f"The pages have room for {_MAX_HORIZONS} horizons. Give fewer.")
        analysis.horizons = horizons
    except KernetError as error:
        show_error(error)


def _collect(key: str, shown: _Shown) -> None:
    value, home = st.session_state.get(key, shown.value), shown.home()
    if home and value != shown.value and key.startswith(home.key):
        home.choices[shown.name] = shown.value = value
