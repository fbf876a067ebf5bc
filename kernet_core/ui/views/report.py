"""The Report page's parts."""

import streamlit as st

from kernet_core.report.command import MODEL_NAME
from kernet_core.report.report import fit_report
from kernet_core.storage.exports import table_bytes
from kernet_core.storage.model_file import to_bytes
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.views.accuracy import current_accuracy
from kernet_core.ui.widgets.cards import download
from kernet_core.ui.widgets.shell import link_to
from kernet_core.ui.widgets.waiting import result_of


def show_files(analysis: Analysis) -> None:
    records = analysis.records
    left, right = st.columns(2)
    with left.card("Model file"):
        st.markdown(
            "Open it later on the Data page, or score new files with `kernet predict`. It holds "
            "your groups and their names, and counts but no rows. The counts of a very small "
            "cluster can still describe a person, so share it as you would the data."
        )
        download("Download the model", lambda: to_bytes(analysis.study.model), MODEL_NAME)
    if records:
        with right.card("Records and their groups"):
            st.markdown(
                "One line per record: its row, ID, time, outcome, side of the split, cluster and "
                "group. With it you can redraw or check every curve in other software. Unlike "
                "the report, it is about individuals."
            )
            download(
                "Download the records",
                lambda: table_bytes(records.memberships(analysis.groups, *analysis.fit.rows)),
                "records.csv",
            )


def show_report(analysis: Analysis) -> None:
    fit, groups, horizons = analysis.fit, analysis.groups, analysis.horizons
    with st.card("Report", height="content"):
        if fit.design is None:
            st.markdown(
                "A saved model holds no rows to report on. Upload the file that it was trained on "
                "to bring back its report."
            )
            link_to("data", "Go to Data")
            return
        accuracy = current_accuracy(analysis)
        if accuracy is None:
            return
        inputs = (accuracy, groups, tuple(horizons))
        report = result_of(
            analysis, "report", inputs, lambda _: fit_report(fit, groups, accuracy, horizons)
        )
        if report is None:
            return

        def latest() -> str:
            """Another tab may have renamed the groups since this one was drawn."""
            now = analysis.study
            is_shown = (now.fit, now.groups, now.horizons) == (fit, groups, horizons)
            return report if is_shown else fit_report(now.fit, now.groups, accuracy, now.horizons)

        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                "One HTML file that opens offline and prints well. It holds no individual's row.",
                width="stretch",
            )
            download("Download the report", latest, "report.html", type="primary")
        st.iframe(report, height=720, alt="The report")
