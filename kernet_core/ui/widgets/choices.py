"""Widgets whose values belong to the analysis, so that pages, tabs and refreshes share them."""

from typing import Any

import streamlit as st

from kernet_core.analysis.horizons import parse_horizons
from kernet_core.data.features.kinds import number_label
from kernet_core.errors import SettingError
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.widgets.shell import errors_shown
from kernet_core.ui.widgets.text import literal

_MAX_HORIZONS = 6


def remembered(analysis: Analysis, name: str, default: Any) -> str:
    """The key for such a widget. It follows the analysis, unless the user just changed it here."""
    state = st.session_state
    # Streamlit empties a widget whose key was last used on another page.
    key = f"{analysis.key} {state['page']} {name}"
    if key in state and state[key] != state.get(f"{key} shown", state[key]):
        analysis.choices[name] = state[key]
    value = state[f"{key} shown"] = analysis.choices.setdefault(name, default)
    if key not in state or state[key] != value:
        state[key] = value
    return key


def horizons_input(analysis: Analysis) -> None:
    """One set of horizons serves every page."""
    unit = analysis.fit.unit
    key = remembered(analysis, "horizons", ", ".join(map(number_label, analysis.horizons)))
    label = f"Horizons ({literal(unit)})" if unit else "Horizons"
    typed = st.text_input(
        label, key=key, width=200, help="The times to report on, separated by commas."
    )
    with errors_shown():
        if len(horizons := parse_horizons(typed)) > _MAX_HORIZONS:
            raise SettingError(f"The pages have room for {_MAX_HORIZONS} horizons. Give fewer.")
        analysis.horizons = horizons
