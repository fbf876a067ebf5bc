"""What to forecast: the horizons, from when, and what each record is worth."""

import streamlit as st

from kernet_core.analysis.predict.activity import is_timed_history
from kernet_core.analysis.predict.request import Request
from kernet_core.data.read.table import Table, column_type, holds_dates
from kernet_core.storage.context import context_of
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.choices import horizons_input, remembered
from kernet_core.ui.widgets.text import literal

_FROM_ZERO, _LATEST = "Time zero (a new record)", "Each person's latest row"
_GIVEN = (
    f"The column with each record's time already survived, or its start date. {glossary.ELAPSED}"
)
_VALUE = (
    "What a record is worth, such as its monthly bill. The list then ranks by risk times value."
)


def choose_request(analysis: Analysis, table: Table) -> Request | None:
    """None while the page waits for an answer."""
    origin, frame = context_of(analysis.fit.model).origin, table.frame
    outcome = origin.outcome
    columns, name = list(frame.columns), f"given {table.digest}"
    history = is_timed_history(outcome, columns)
    # People who are still being followed are forecast from where they are now.
    usual = next((n for n in (*outcome.time[-1:], outcome.start) if n in columns), _FROM_ZERO)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        horizons_input(analysis)
        start = st.selectbox(
            "Forecast from",
            [_LATEST if history else _FROM_ZERO, *columns],
            key=remembered(analysis, name, _LATEST if history else usual),
            help=_GIVEN,
            width=230,
        )
        given = start if start in columns else None
        dated = holds_dates(frame[given]) if given else history and bool(outcome.start)
        # The training file's cut-off says nothing about when another file was taken.
        cutoff = None if analysis.to_score else origin.last_day or outcome.cutoff
        as_of = dated and day_input(analysis, "As of", table, cutoff, "The day the data was taken.")
        value = st.selectbox(
            "Value",
            [n for n in columns if column_type(frame[n]) == "number"],
            key=remembered(analysis, f"value {table.digest}", None),
            index=None,
            placeholder="None",
            help=_VALUE,
            width=190,
        )
        carry = st.multiselect(
            "Also show",
            columns,
            key=remembered(analysis, f"carry {table.digest}", []),
            placeholder="Columns to copy",
            help="These columns are copied to the list and the downloads.",
            width=280,
        )
    if given and frame[given].isna().all():
        st.warning(f"'{literal(given)}' is empty in this file, so no time survived is known.")
        if not history:
            update = analysis.choices.update
            st.button(
                "Forecast from time zero",
                type="primary",
                on_click=update,
                args=({name: _FROM_ZERO},),
            )
        return None
    if dated and not as_of:
        st.info("Under As of, state the day on which this file was taken. Risks count from it.")
        return None
    return Request(analysis.horizons, given, as_of or None, value=value, carry=tuple(carry))


def day_input(
    analysis: Analysis, label: str, table: Table, usual: str | None, help: str
) -> str | None:
    """A day that belongs to this table, as the command line takes it."""
    key = remembered(analysis, f"{label} {table.digest}", usual or "")
    typed = st.text_input(label, key=key, placeholder="YYYY-MM-DD", help=help, width=150)
    return typed.strip() or None
