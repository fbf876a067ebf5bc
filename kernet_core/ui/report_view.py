"""The Report page's parts."""

import streamlit as st

from kernet_core.report.command import MODEL_NAME
from kernet_core.report.report import study_report
from kernet_core.storage.model_file import to_bytes
from kernet_core.ui.accuracy_view import current_accuracy
from kernet_core.ui.analysis import Analysis
from kernet_core.ui.cards import download
from kernet_core.ui.shell import link_to
from kernet_core.ui.waiting import result_of


def show_model_file(analysis: Analysis) -> None:
    model = analysis.groups.model
    with (
        st.card("Model file", height="content"),
        st.container(horizontal=True, vertical_alignment="center"),
    ):
        st.markdown(
            "Open it later on the Data page, or score new files with `kernet predict`. It holds "
            "your groups and their names, and counts but no rows. The counts of a very small "
            "cluster can still describe a person, so share it as you would the data.",
            width="stretch",
        )
        download("Download the model", lambda: to_bytes(model), MODEL_NAME)


def show_report(analysis: Analysis) -> None:
    study, groups, horizons = analysis.study, analysis.groups, analysis.horizons
    with st.card("Report", height="content"):
        if study.design is None:
            st.markdown(
                "A saved model holds no rows to report on. Validate it on a file to get a report."
            )
            link_to("score", "Go to Score")
            return
        accuracy = current_accuracy(analysis)
        if accuracy is None:
            return
        inputs = (accuracy, groups, tuple(horizons))
        report = result_of(
            analysis, "report", inputs, lambda _: study_report(study, groups, accuracy, horizons)
        )
        if report is None:
            return
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                "One HTML file that opens offline and prints well. It holds no individual's row.",
                width="stretch",
            )
            download("Download the report", report, "report.html", type="primary")
        st.iframe(report, height=720, alt="The report")
