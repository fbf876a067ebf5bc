"""One plain question about the table, with a button for each answer."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from kernet_core.charts.follow_up import follow_up_chart
from kernet_core.data.outcome.questions import Question
from kernet_core.ui.widgets.text import literal

_KEY = "A bar is time under watch, a notch starts a row, and a dot is an event."


def show_question(
    question: Question, unit: str, on_answer: Callable[[Mapping[str, Any]], None]
) -> None:
    """`on_answer` gets the options of the answer that is clicked, before the page runs again."""
    with st.card("One question", height="content"):
        st.warning(literal(question.text), icon=":material/help:")
        with st.container(horizontal=True):
            for place, answer in enumerate(question.answers):
                suggested = question.suggests and not place
                st.button(
                    literal(answer.label) + " (suggested)" * suggested,
                    f"answer {place} {answer.arguments}",
                    on_click=on_answer,
                    args=(answer.options,),
                    type="primary" if suggested else "secondary",
                )
        if (spans := question.follow_up) is not None and len(spans):
            chart = follow_up_chart(spans, unit)
            st.vega_lite_chart(
                spec=chart.spec | {"datasets": chart.tables}, width="stretch", alt=chart.title
            )
            dotted = " A dotted line is time before entry." * bool(
                chart.tables["waits"]["entry"].any()
            )
            st.caption(f"A few of your rows. {_KEY}{dotted}")
