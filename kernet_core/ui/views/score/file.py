"""The file to forecast, and what it takes to read it as the training file was read."""

from dataclasses import replace

import streamlit as st

from kernet_core.analysis.predict.levels import UnseenLevels, count_unseen, unseen_levels
from kernet_core.analysis.predict.matching import Headers, status_column
from kernet_core.analysis.predict.request import Request
from kernet_core.data.read.reading import Upload
from kernet_core.data.read.table import Table
from kernet_core.phrases import counted
from kernet_core.storage.context import context_of
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.state.memo import new_key
from kernet_core.ui.views.data.sources import UPLOAD_HELP
from kernet_core.ui.widgets.choices import remembered
from kernet_core.ui.widgets.shell import errors_shown
from kernet_core.ui.widgets.text import literal
from kernet_core.workflow.predict import matched_table

_NO_STATUS = "None: everyone is still active"
_MOST_COLUMNS, _MOST_VALUES = 5, 4


def choose_table(analysis: Analysis) -> Table | None:
    """An upload, or else the file that the model was trained on."""
    design, key = analysis.fit.design, analysis.choices.setdefault("uploader", new_key())
    file = st.file_uploader("Upload records to score", key=key, help=UPLOAD_HELP)
    if file:
        with errors_shown(), st.spinner(f"Reading {literal(file.name)}", show_time=True):
            new = matched_table(analysis.groups, Upload(file.name, file.getvalue()), {})
            analysis.to_score, analysis.choices["uploader"] = new, new_key()
            st.rerun()
    table = analysis.to_score or (design.cohort.table if design else None)
    if table is None:
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        own = "" if analysis.to_score else ", the file that the model was trained on"
        st.markdown(
            f"Using **{literal(table.name)}**{own} ({len(table.frame):,} rows).", width="content"
        )
        if analysis.to_score and design:
            st.button(
                "Back to the training file",
                icon=":material/undo:",
                type="tertiary",
                on_click=setattr,
                args=(analysis, "to_score", None),
            )
    return table


def with_status(analysis: Analysis, table: Table, request: Request) -> Request | None:
    """Asks which column says who has left, if the file lacks the one from training."""
    status = status_column(context_of(analysis.fit.model).origin.outcome)
    headers = Headers.match(analysis.groups, list(table.frame.columns))
    if status is None or status in table.frame or not headers.unused:
        return request
    likely = headers.likely(status)
    chosen = st.selectbox(
        f"This file has no '{literal(status)}'. Which column says who has left?",
        [_NO_STATUS, *headers.unused],
        key=remembered(analysis, f"status {table.digest}", None if likely else _NO_STATUS),
        index=None,
        placeholder=f"Perhaps {likely}" if likely else "Choose one",
        width=480,
    )
    if chosen == _NO_STATUS:
        return replace(request, accept=(likely,) if likely else ())
    return replace(request, rename=(f"{chosen}={status}",)) if chosen else None


def with_levels(analysis: Analysis, table: Table, request: Request) -> Request | None:
    """Offers to map the values that training never saw. None while too many are left."""
    encoding = analysis.fit.model.encoding_
    columns = analysis.memo(
        ("unseen", table.digest),
        lambda: unseen_levels(encoding, count_unseen(encoding, table.frame), len(table.frame)),
    )
    maps, settled = list[str](), True
    for place, unseen in enumerate(columns):
        if unseen.stops or (unseen.is_notable and place < _MOST_COLUMNS):
            chosen, may_go_on = _ask_about(analysis, table, unseen)
            maps += [f"{unseen.feature.name}:{value}={level}" for value, level in chosen.items()]
            settled &= may_go_on
    accept = (*request.accept, *(unseen.feature.name for unseen in columns))
    return replace(request, map=tuple(maps), accept=accept) if settled else None


def _ask_about(
    analysis: Analysis, table: Table, unseen: UnseenLevels
) -> tuple[dict[str, str], bool]:
    name, chosen = f"{table.digest} {unseen.feature.name}", {}
    box = st.container(border=True)
    message, row = box.empty(), box.container(horizontal=True, vertical_alignment="bottom")
    for value, rows in list(unseen.rows.items())[:_MOST_VALUES]:
        likely = unseen.likely(value)
        if level := row.selectbox(
            f"Read '{literal(value)}' as",
            unseen.feature.levels,
            key=remembered(analysis, f"map {name} {value}", None),
            index=None,
            placeholder=f"Perhaps {likely}" if likely else "Choose a level",
            help=f"It is in {counted(rows, 'row')}.",
            width=240,
        ):
            chosen[value] = level
    left = unseen.without(chosen)
    stops = left.stops and not row.checkbox(
        "Go on, and take these rows as average", key=remembered(analysis, f"accept {name}", False)
    )
    if left.n_unseen:
        effect = "Say what is meant, to get the forecasts." if stops else "They count as average."
        message.warning(literal(f"{left.sentence} {effect}"), icon=":material/warning:")
    else:
        message.markdown(literal(unseen.sentence))
    return chosen, not stops
