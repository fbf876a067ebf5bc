"""Widgets whose values belong to the analysis, and so outlive page switches and refreshes."""

from typing import Any

import streamlit as st

from kernet_core.analysis.horizons import parse_horizons
from kernet_core.data.features import number_label
from kernet_core.ui.analysis import Analysis
from kernet_core.ui.shell import errors_shown
from kernet_core.ui.text import literal


def remembered(analysis: Analysis, name: str, default: Any) -> str:
    """The key for such a widget."""
    key = _key(analysis, name)
    analysis.choices[name] = st.session_state.setdefault(key, analysis.choices.get(name, default))
    return key


def choose(analysis: Analysis, **values: Any) -> None:
    """Set such widgets, from a callback or before going to their page."""
    for name, value in values.items():
        analysis.choices[name] = st.session_state[_key(analysis, name)] = value


def horizons_input(analysis: Analysis) -> None:
    """One set of horizons serves every page."""
    unit = analysis.study.unit
    key = remembered(analysis, "horizons", ", ".join(map(number_label, analysis.horizons)))
    label = f"Horizons ({literal(unit)})" if unit else "Horizons"
    typed = st.text_input(
        label, key=key, width=200, help="The times to report on, separated by commas."
    )
    with errors_shown():
        analysis.horizons = parse_horizons(typed)[:6]


def _key(analysis: Analysis, name: str) -> str:
    # Streamlit empties a widget whose key was last used on another page.
    return f"{analysis.key} {st.session_state['page']} {name}"
