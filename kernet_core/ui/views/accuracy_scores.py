"""The verdict, the scores and their charts, for a cohort's own folds and another file alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import streamlit as st

from kernet_core.analysis.accuracy.results import Accuracy
from kernet_core.analysis.accuracy.review import middle_horizon
from kernet_core.charts import accuracy_tables as tables
from kernet_core.charts.accuracy import calibration_plot, decision_plot
from kernet_core.charts.calibration import d_calibration_chart
from kernet_core.charts.causes import cause_text
from kernet_core.charts.lines import score_chart
from kernet_core.charts.wording import horizon_text
from kernet_core.data.outcome.cohort import Cohort
from kernet_core.progress import Tracker
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.views import accuracy_help as help
from kernet_core.ui.widgets.cards import chart_card, table_card
from kernet_core.ui.widgets.choices import horizons_input, remembered
from kernet_core.ui.widgets.shell import errors_shown
from kernet_core.ui.widgets.text import literal
from kernet_core.ui.widgets.waiting import result_of


@dataclass(frozen=True)
class ScoreChoices:
    horizons: tuple[float, ...]
    cause: str | None
    compared: tuple[str, ...]
    by: str | None

    def applied(self, accuracy: Accuracy) -> Accuracy:
        return accuracy.at(self.horizons).for_cause(self.cause).beside(*self.compared).by(self.by)


def score_choices(analysis: Analysis, cohort: Cohort, page: str) -> ScoreChoices:
    """A row of controls, to be put in a horizontal container."""
    horizons_input(analysis)
    cause, frame = cause_choice(analysis), cohort.frame
    kinds = {name: kind.kind for name, kind in frame.dtypes.items()}
    free = [
        name for name in kinds if name not in (*cohort.definition.sources, cohort.definition.id)
    ]
    numbers = [name for name in free if kinds[name] in "iufb"]
    compared = st.multiselect(
        "Compare with",
        numbers,
        key=remembered(analysis, f"{page}: compare", [], among=set(numbers)),
        max_selections=3,
        placeholder="An existing score",
        help=help.COMPARE,
        width=250,
    )
    key = remembered(analysis, f"{page}: by", None, among=set(free))
    by = st.selectbox("Scores by", free, None, key=key, placeholder="A subgroup column", width=210)
    return ScoreChoices(tuple(analysis.horizons), cause, tuple(compared), by)


def cause_choice(analysis: Analysis) -> str | None:
    causes = analysis.fit.model.causes_
    if len(causes) == 1:
        return None
    labels = {cause: cause_text(causes, cause) for cause in causes}
    key = remembered(analysis, "cause scored", causes[0])
    return st.selectbox(
        "Cause", causes, format_func=labels.__getitem__, key=key, help=help.CAUSE, width=200
    )


def show_accuracy(analysis: Analysis, found: Accuracy, choices: ScoreChoices, page: str) -> None:
    accuracy = result_of(
        analysis,
        f"{page}: scores",
        (found, choices),
        lambda progress: choices.applied(found).prepare(Tracker(progress)),
    )
    if accuracy is None:
        return
    doubtful = accuracy.objection or accuracy.name in accuracy.miscalibrated
    (st.warning if doubtful else st.info)(literal(accuracy.verdict), icon=":material/balance:")
    causes = analysis.fit.model.causes_
    title = "Scores" + f" for {cause_text(causes, accuracy.cause)}" * (len(causes) > 1)
    table_card(title, tables.standard_table(accuracy), accuracy.standard, help.STANDARD, 2)
    scored = f"Scored on {accuracy.n_rows:,} rows with {accuracy.n_events:,} events."
    st.caption(literal(" ".join([help.KEY, scored, *accuracy.notes])))
    for reason in tables.blank_reasons(accuracy):
        st.caption(literal(reason))
    if accuracy.compared:
        _show_differences(accuracy)
    if accuracy.subgroup_column:
        shown, texts = tables.subgroup_table(accuracy), 2 + bool(accuracy.compared)
        title = f"Scores by {accuracy.subgroup_column}"
        table_card(title, shown, accuracy.subgroups, help.SUBGROUPS, texts)
    horizon = _horizon_choice(analysis, accuracy)
    plots = ((calibration_plot, help.CALIBRATION), (decision_plot, help.DECISION))
    for column, (plot, words) in zip(st.columns(2), plots, strict=True):
        with column, errors_shown():
            chart_card(plot(accuracy, horizon), words)
    key = remembered(analysis, "more scores", False)
    if st.toggle("Show more: paired differences, scores over time and capture", key=key):
        _show_more(accuracy, horizon)


def _horizon_choice(analysis: Analysis, accuracy: Accuracy) -> float:
    usual = middle_horizon(accuracy)
    times: Sequence[float] = [time for time in accuracy.horizons if time <= accuracy.follow_up]
    if len(times) < 2:
        return usual
    key = remembered(analysis, f"charts at {times}", usual)
    labels = {time: literal(horizon_text(time, accuracy.unit)) for time in times}
    chosen = st.segmented_control(
        "Charts at", times, format_func=labels.__getitem__, required=True, key=key
    )
    return chosen or usual


def _show_differences(accuracy: Accuracy) -> None:
    if len(shown := tables.standard_differences_table(accuracy)):
        table_card("Paired differences", shown, accuracy.standard_differences, help.DIFFERENCES, 2)


def _show_more(accuracy: Accuracy, horizon: float) -> None:
    if not accuracy.compared:
        _show_differences(accuracy)
    whole = "the whole follow-up"
    table_card(f"Over {whole}", tables.scores_table(accuracy), accuracy.scores, help.OVERALL)
    if len(accuracy.differences):
        shown = tables.differences_table(accuracy)
        table_card(f"Differences over {whole}", shown, accuracy.differences, help.DIFFERENCES)
    over_time = [(accuracy.brier, "Brier score", help.BRIER), (accuracy.auc, "AUC", help.AUC)]
    for column, (scores, measure, words) in zip(st.columns(2), over_time, strict=True):
        if len(scores):
            with column:
                chart_card(score_chart(scores, measure, accuracy.unit), words)
    left, right = st.columns(2)
    with left, errors_shown():
        capture, when = accuracy.capture(horizon), horizon_text(horizon, accuracy.unit)
        title = f"Events by {when} among the highest risks"
        table_card(title, tables.capture_table(capture), capture, help.CAPTURE)
    if len(accuracy.d_calibration):
        with right:
            chart_card(d_calibration_chart(accuracy.d_calibration), help.D_CALIBRATION)
