"""The Train page's settings. They belong to the file, so the next one starts afresh."""

import io
from typing import Any

import streamlit as st

from kernet_core.analysis.design import CROSS_FIT_PEOPLE, Design
from kernet_core.analysis.groups.grouping import Groups
from kernet_core.data.outcome.statuses import Statuses
from kernet_core.storage.context import context_of
from kernet_core.ui.state.draft import Draft, NamedModel
from kernet_core.ui.state.jobs import import_slow_libraries
from kernet_core.ui.state.memo import Home
from kernet_core.ui.widgets.choices import remembered
from kernet_core.ui.widgets.shell import errors_shown
from kernet_core.ui.widgets.text import literal
from kernet_core.workflow.train import Training

_DEFAULT, _PUBLISHED, _VARIANT = "Default", "As published", "The paper's variants"
_REFITS, _SHARE, _OWN = "Cross-fitting", "A random hold-out", "My own split"
_VARIANT_DEFAULTS: dict[str, Any] = {
    "sample_split": False,
    "fine_tune": True,
    "time_steps": 64,
    "beta": 0.25,
    "eta": 0.1,
}
_TIME_STEPS = [32, 64, 128, "all"]
_MOST_PARTS = 200


def training_form(draft: Draft, design: Design) -> Training | None:
    """None while a choice is still open."""
    home = draft.settings
    method = st.radio(
        "Method",
        [_DEFAULT, _PUBLISHED, _VARIANT],
        key=remembered(home, "method", _DEFAULT),
        horizontal=True,
        captions=[
            "Accurate, calibrated and quick",
            "The paper's best variant, with a small search",
            "Set each part yourself",
        ],
    )
    settings = _variant(home) if method == _VARIANT else {}
    testing = _testing(home, design)
    seed = st.number_input(
        "Seed",
        0,
        2**31,
        key=remembered(home, "seed", 0),
        help="Fixes the splits and the fit: the same seed gives the same model.",
        width=160,
    )
    _model_to_update(draft)
    if testing is None:
        return None
    update = draft.to_update.model if draft.to_update else None
    return Training(seed, method == _PUBLISHED, settings, update=update, **testing)


def method_words(training: Training) -> str:
    if training.published:
        method = "the method as published"
    elif training.set:
        parts = ", ".join(f"{name} {value}" for name, value in training.set.items())
        which = "a variant of the paper's" if "method" in training.set else "the default"
        method = f"{which} method ({parts.replace('_', ' ')})"
    else:
        method = "the default method"
    return f"{method}, seed {training.seed}"


def plan_words(training: Training, draft: Draft, design: Design) -> str:
    """Which rows the model will learn from, and which will test it."""
    if training.hold_out:
        plan = (
            f"{training.hold_out:.0%} of the people are held out from all fitting, to test it on."
        )
    elif training.split:
        column, _, value = training.split.rpartition("=")
        plan = (
            f"Those whose {column} is {value} are held out from all fitting, to test it on, and "
            f"{column} is no feature."
        )
    elif design.rows.y.n_people <= CROSS_FIT_PEOPLE:
        plan = "It learns from every row, and each row is tested by a refit that never saw it."
    else:
        plan = "It learns from every row, and a sample is tested by a refit that never saw it."
    if draft.to_update:
        plan += f" The groups keep the names and colours of {draft.to_update.name}."
    return plan


def training_of(groups: Groups) -> Training:
    """The settings that a saved model was made with."""
    from kernet_core.report.command import changed_settings

    model, split = groups.model, context_of(groups.model).split
    published = model.get_params() == Training(split.seed, True).estimator().get_params()
    settings = {} if published else changed_settings(groups)
    return Training(split.seed, published, settings, hold_out=split.hold_out, split=split.column)


def choices_for(training: Training) -> dict[str, Any]:
    """What the form shows for these settings, as far as it can."""
    from_paper, (column, _, value) = (
        "method" in training.set,
        (training.split or "").rpartition("="),
    )
    choices = {
        "method": _PUBLISHED if training.published else _VARIANT if from_paper else _DEFAULT,
        "seed": training.seed,
        "tuna": training.set.get("method") != "cold",
        "test by": _SHARE if training.hold_out else _OWN if column else _REFITS,
        "percent": min(max(round(100 * (training.hold_out or 0.25)), 1), 99),
        "split column": column or None,
        f"split value {column}": value or None,
    }
    for name, usual in _VARIANT_DEFAULTS.items():
        if type(training.set.get(name)) is type(usual):
            choices[name] = training.set[name]
    return choices


def _testing(home: Home, design: Design) -> dict[str, Any] | None:
    way = st.radio(
        "Test the model by",
        [_REFITS, _SHARE, _OWN],
        key=remembered(home, "test by", _REFITS),
        horizontal=True,
        captions=[
            "Learn from every row, and test by refits",
            "Keep a share of the people out of all fitting",
            "Hold out one site, year or other part",
        ],
    )
    if way == _SHARE:
        key = remembered(home, "percent", 25)
        return {"hold_out": st.number_input("Percent to hold out", 1, 99, key=key, width=160) / 100}
    return _own_split(home, design) if way == _OWN else {}


def _own_split(home: Home, design: Design) -> dict[str, Any] | None:
    cohort = design.cohort
    described, taken = cohort.table.columns, [*cohort.definition.sources, cohort.definition.id]
    suits = described["distinct"].between(2, _MOST_PARTS) & ~described["column"].isin(taken)
    columns = described["column"][suits].tolist()
    with st.container(horizontal=True):
        key = remembered(home, "split column", None, among=columns)
        help = f"Columns with 2 to {_MOST_PARTS} values are offered."
        column = st.selectbox("Column to split by", columns, None, key=key, help=help, width=280)
        if column is None:
            return None
        statuses = Statuses.of(cohort.frame[column])
        counts = statuses.counts(statuses.codes >= 0)
        value = st.selectbox(
            "Value to hold out",
            list(counts),
            None,
            lambda value: f"{value} ({counts[value]:,} rows)",
            remembered(home, f"split value {column}", None, among=counts),
            width=280,
        )
    return None if value is None else {"split": f"{column}={value}"}


def _model_to_update(draft: Draft) -> None:
    def choose(model: NamedModel | None) -> None:
        draft.to_update = model

    if draft.to_update:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"This is an update of **{literal(draft.to_update.name)}**.")
            st.button("Start afresh instead", on_click=choose, args=(None,))
        return
    file = st.file_uploader(
        "Update a saved model (optional)",
        key=f"{draft.settings.key} update",
        help="The new model learns from this file alone. Its groups keep the saved model's names "
        "and colours, and as far as they can, its members.",
        width=560,
    )
    if draft.replaced:
        label = f"Update the model that was open: {literal(draft.replaced.name)}"
        st.button(label, on_click=choose, args=(draft.replaced,))
    if file:
        with errors_shown():
            import_slow_libraries()
            from kernet_core.analysis.groups.grouping import superclusters
            from kernet_core.storage.model_file import load

            choose(NamedModel(file.name, superclusters(load(io.BytesIO(file.getvalue()))).model))
            st.rerun()


def _variant(home: Home) -> dict[str, Any]:
    settings: dict[str, Any] = {}

    def ask(widget: Any, name: str, label: str, help: str, **limits: Any) -> None:
        key = remembered(home, name, _VARIANT_DEFAULTS[name], limits.get("options"))
        settings[name] = widget(label, key=key, help=help, **limits)

    with st.container(horizontal=True):
        help = "Start the encoder from boosted trees."
        tuna = st.toggle("TUNA warm start", key=remembered(home, "tuna", True), help=help)
        help = "Learn the encoder and count the clusters on different rows."
        ask(st.toggle, "sample_split", "Sample split", help)
        help = "Forecast from trained summaries, not the real counts."
        ask(st.toggle, "fine_tune", "Fine-tune summaries", help)
    with st.container(horizontal=True):
        help = "Quantiles of the event times, or each of them."
        ask(st.selectbox, "time_steps", "Time steps", help, options=_TIME_STEPS)
        share = {"min_value": 0.0, "max_value": 1.0, "step": 0.01, "format": "%.3f"}
        help = "As a share of the kernel's reach. At 0, each record is a cluster."
        ask(st.number_input, "beta", "Cluster radius β", help, **share)
        help = "The ranking loss has the rest. Near 0, probabilities can be far off."
        ask(st.number_input, "eta", "Likelihood share η", help, **share)
    return {"method": "tuna" if tuna else "cold"} | settings
