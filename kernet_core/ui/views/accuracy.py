"""The Accuracy page's tabs."""

import streamlit as st

from kernet_core.analysis.accuracy.hazard_ratios import hazard_ratios
from kernet_core.analysis.accuracy.results import Accuracy
from kernet_core.analysis.accuracy.review import score_fit, tested_part
from kernet_core.analysis.importance import fit_importance
from kernet_core.analysis.record.second_opinion import unavailable
from kernet_core.charts.accuracy_tables import hazard_ratio_table
from kernet_core.charts.bars import importance_chart
from kernet_core.models.base import SurvivalModel
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.views import accuracy_help as help
from kernet_core.ui.views.accuracy_scores import cause_choice, score_choices, show_accuracy
from kernet_core.ui.views.record import second_opinion
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.cards import chart_card, grid_card, table_card
from kernet_core.ui.widgets.choices import remembered
from kernet_core.ui.widgets.waiting import result_of

_MOST_RATIOS = 200


def show_scores(analysis: Analysis) -> None:
    design, _ = tested_part(analysis.fit)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        choices = score_choices(analysis, design.cohort, "accuracy")
        second = not unavailable(design.rows.y) and st.toggle(
            "Include the Gaussian process",
            key=remembered(analysis, "score the Gaussian process", False),
            help=glossary.GAUSSIAN,
        )
    if found := current_accuracy(analysis, second):
        show_accuracy(analysis, found, choices, "accuracy")


def current_accuracy(analysis: Analysis, second: bool = False) -> Accuracy | None:
    """By default, the scores that `kernet fit --report` gives."""
    fit, horizons = analysis.fit, tuple(analysis.horizons)
    others: dict[str, SurvivalModel] = (
        {second_opinion.NAME: second_opinion.unfitted(analysis)} if second else {}
    )
    name = "accuracy" + " with the Gaussian process" * second
    return result_of(analysis, name, fit.unit, lambda show: score_fit(fit, horizons, others, show))


def show_importance(analysis: Analysis) -> None:
    fit, cause = analysis.fit, cause_choice(analysis)
    importance = result_of(
        analysis, f"importance {cause}", None, lambda show: fit_importance(fit, cause, show)
    )
    if importance is not None:
        rows = f"On {importance.attrs['rows']:,} rows, each forecast by a model that never saw it."
        if len(importance) < (width := len(fit.model.encoding_.columns)):
            rows += (
                f" Of {width:,} columns, the {len(importance)} that go most with the outcome were "
                "shuffled. Being chosen so flatters them."
            )
        chart_card(
            importance_chart(importance), help.IMPORTANCE, f"{rows} Lines are 95% intervals."
        )
        grid_card("Importance of each column", importance)


def show_hazard_ratios(analysis: Analysis) -> None:
    fit, cause = analysis.fit, cause_choice(analysis)
    ratios = result_of(
        analysis, f"hazard ratios {cause}", None, lambda show: hazard_ratios(fit, cause, show)
    )
    if ratios is None:
        return
    if ratios.empty:
        st.info("Cox's model kept no feature: none improved its cross-validated fit.")
        return
    st.markdown(
        "These come from **the Cox baseline**, not from the kernet. They are associations, with "
        "the other features held equal."
        + " The table is wide, so an elastic net chose the features, and gives no intervals."
        * bool(ratios["lower"].isna().all())
    )
    shown = hazard_ratio_table(ratios.head(_MOST_RATIOS))
    table_card("Cox hazard ratios", shown, ratios, help.HAZARD_RATIOS, 3)
    if len(ratios) > _MOST_RATIOS:
        st.caption(f"The first {_MOST_RATIOS} of {len(ratios):,} rows. The download has them all.")
