"""The Gaussian process, fitted on request."""

from typing import TYPE_CHECKING

import streamlit as st

from kernet_core.analysis.record.second_opinion import unavailable
from kernet_core.charts.lines import effect_chart
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.cards import chart_card
from kernet_core.ui.widgets.waiting import result_of

if TYPE_CHECKING:
    from kernet_core.models.gp.estimator import GaussianProcessSurvival

NAME = "Gaussian process"
_USUAL_CHARTS = 6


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
    if not analysis.wants_second_opinion:
        st.markdown(glossary.GAUSSIAN)
        if st.button("Fit the Gaussian process", type="primary"):
            analysis.wants_second_opinion = True
            st.rerun()
        return None
    return result_of(
        analysis, "gaussian", None, lambda progress: design.fit(unfitted(analysis), progress)
    )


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
    chosen = st.multiselect(
        "Inputs, clearest first", inputs, inputs[:_USUAL_CHARTS], key=f"{analysis.key} effects"
    )
    with st.grid(min_column_width=480):
        for name in chosen:
            chart_card(effect_chart(effects[effects["input"] == name], analysis.fit.unit))
