"""The Gaussian process, fitted on request."""

from functools import partial
from typing import TYPE_CHECKING

import streamlit as st

from kernet_core.analysis.record.evidence import Evidence
from kernet_core.analysis.record.second_opinion import Opinion, compare, unavailable
from kernet_core.charts.chart import THIRD
from kernet_core.charts.evidence import drawn_times, evidence_chart
from kernet_core.charts.lines import Forecast, effect_chart
from kernet_core.charts.wording import horizon_text
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.views.record import hints
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.cards import chart_card
from kernet_core.ui.widgets.choices import remembered
from kernet_core.ui.widgets.text import literal
from kernet_core.ui.widgets.waiting import result_of

if TYPE_CHECKING:
    from kernet_core.models.gp.estimator import GaussianProcessSurvival

NAME = "Gaussian process"
_ASKED = "second opinion"
_USUAL_CHARTS = 6
_NOT_FOR_HISTORIES = (
    "This comes from the Gaussian process, which takes every row for another person. Its bands "
    "would be far too narrow for a history, so it is not offered for this data."
)


def unfitted(analysis: Analysis) -> "GaussianProcessSurvival":
    from kernet_core.models.gp.estimator import GaussianProcessSurvival

    return GaussianProcessSurvival(random_state=analysis.fit.model.random_state)


def gaussian_process(analysis: Analysis) -> "GaussianProcessSurvival | None":
    """The fitted model, or None while the page shows the button or the progress."""
    design = analysis.fit.design
    if design is None:
        st.info("A second model needs the training rows, which a saved model does not hold.")
        return None
    if reason := unavailable(design.rows.y):
        st.info(reason)
        return None
    if design.cohort.definition.is_history:
        st.info(_NOT_FOR_HISTORIES)
        return None
    # Asking for it here must not add it to the Accuracy page's comparison, nor the reverse.
    if not analysis.choices.get(_ASKED):
        st.markdown(glossary.GAUSSIAN)
        ask = partial(analysis.choices.update, {_ASKED: True})
        st.button("Fit the Gaussian process", type="primary", on_click=ask)
        return None
    return result_of(
        analysis, "gaussian", None, lambda progress: design.fit(unfitted(analysis), progress)
    )


def show_second_opinion(analysis: Analysis, evidence: Evidence) -> None:
    model = gaussian_process(analysis)
    if model is None:
        return
    times, unit = drawn_times(evidence), evidence.unit
    credible = model.predict_band(evidence.record, elapsed=evidence.elapsed)
    opinion = compare(evidence, credible, times)
    show = st.success if opinion.agrees else st.warning if opinion.apart else st.info
    show(literal(_verdict(opinion, unit)))
    mean, lower, upper = (c.at(times)[0] for c in (credible.mean, credible.lower, credible.upper))
    chart = evidence_chart(evidence, other=Forecast(NAME, THIRD, mean, (lower, upper)))
    chart_card(chart, f"{hints.BAND} {glossary.GAUSSIAN}", hints.SHADED)


def show_effects(analysis: Analysis) -> None:
    model = gaussian_process(analysis)
    if model is None:
        return
    effects = analysis.memo("effects", model.effects)
    st.markdown(
        "Each input's hazard ratio over time in the Gaussian process, with its approximate 95% "
        "credible band. **Where no flat line fits inside the band, proportional hazards fail.**"
    )
    clarity = effects["effect"].abs() / (effects["upper"] - effects["lower"])
    strength = clarity.groupby(effects["input"], sort=False).max()
    inputs = strength.sort_values(ascending=False).index.tolist()
    key = remembered(analysis, "effects", inputs[:_USUAL_CHARTS], inputs)
    chosen = st.multiselect("Inputs, clearest first", inputs, key=key)
    with st.grid(min_column_width=480):
        for name in chosen:
            chart_card(effect_chart(effects[effects["input"] == name], analysis.fit.unit))


def _verdict(opinion: Opinion, unit: str) -> str:
    gap, later = (f"{100 * gap:.0f} points" for gap in (opinion.gap, opinion.later_gap))
    until = horizon_text(opinion.until, unit)
    if opinion.apart:
        start, end = (horizon_text(time, unit) for time in opinion.apart)
        when = f"at {start}" if start == end else f"between {start} and {end}"
        return f"The two models disagree {when}. Trust neither there."
    if opinion.agrees:
        widest = 100 * max(opinion.gap, opinion.later_gap)
        return f"The two models agree: they are never more than {widest:.1f} points apart."
    if not opinion.until:
        return (
            "The two models cannot be checked against each other here, since too few similar "
            f"records are at risk. Their forecasts are up to {later} apart."
        )
    after = f" After that few similar records remain, and they are up to {later} apart."
    return (
        f"Up to {until} the two models are at most {gap} apart, which their uncertainty allows."
        f"{after * (opinion.later_gap > opinion.gap)}"
    )
