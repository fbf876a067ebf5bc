"""The Train page's parts: what will run, its progress, the open model, and what is kept on disk."""

from typing import Any

import streamlit as st

from kernet_core.analysis.design import Design
from kernet_core.charts.interactive import loss_figure
from kernet_core.phrases import counted
from kernet_core.progress import Progress, ProgressCallback, Tracker
from kernet_core.storage import cache
from kernet_core.ui.state import earlier
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.state.draft import Draft
from kernet_core.ui.state.jobs import Job
from kernet_core.ui.state.workspace import Workspace
from kernet_core.ui.views.train_settings import method_words, plan_words, training_form
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.cards import figure_card
from kernet_core.ui.widgets.shell import go_to
from kernet_core.ui.widgets.text import literal, show_error
from kernet_core.ui.widgets.waiting import follow
from kernet_core.workflow.train import Training, train


def offer_training(workspace: Workspace, draft: Draft, design: Design) -> None:
    cohort, analysis = design.cohort, workspace.analysis
    features = counted(len(design.selection.features), "feature")
    st.markdown(f"**{literal(cohort.table.name)}**: {literal(cohort.sentence)}, with {features}.")
    above = st.container()
    with st.expander("Method and settings"):
        training = training_form(draft, design)
    if training is None:
        above.info("Finish your choices under Method and settings.")
        return
    above.markdown(f"Training will use **{literal(method_words(training))}**.")
    above.markdown(literal(plan_words(training, draft, design)))
    is_done = analysis and not workspace.results_are_old and analysis.training == training
    if analysis and not is_done and not analysis.groups.has_default_names:
        above.caption("A new model has new groups. Your names return if you train this one again.")
    if above.button(
        "Train again" if analysis else "Train",
        type="secondary" if is_done else "primary",
        icon=":material/play_arrow:",
        disabled=workspace.is_training,
    ):
        workspace.train(_job(draft, design, training))
        st.rerun()


def show_training(workspace: Workspace) -> None:
    job, analysis = workspace.training, workspace.analysis
    if job and not job.finished():
        follow(job, "training", beneath=lambda: _losses(job))
        return
    still_open = " The earlier model is still open." * bool(analysis)
    if job and job.error:
        show_error(f"Training failed. {job.error}{still_open}")
    elif job and job.cancelled:
        st.info(f"Training was cancelled.{still_open}")
    elif job and job.result:
        st.rerun()  # It finished after this run began.
    is_fresh = not (job and (job.error or job.cancelled))
    if analysis and workspace.results_are_old:
        st.warning(
            f"The open model, made with {literal(method_words(analysis.training))}, is from "
            "before your last change on the Data page. Train again."
        )
    elif analysis:
        _model(analysis, is_fresh)
        if job and is_fresh:
            _losses(job)


def show_cache() -> None:
    def clear() -> None:
        cache.clear()
        earlier.forget()

    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"This machine keeps trained models ({cache.size() / 2**20:.1f} MB) and your choices "
            f"for {counted(earlier.count(), 'file')}, to bring them back. It keeps no rows.",
            width="content",
        )
        st.button("Clear the cache", type="tertiary", icon=":material/delete:", on_click=clear)


def _job(draft: Draft, design: Design, training: Training) -> Job[Analysis]:
    namings = dict(draft.namings)

    def work(progress: ProgressCallback) -> Analysis:
        fit, groups = train(design, training, Tracker(progress).part(0, 0.9).forward)
        progress(Progress("Placing every record in its cluster", 0.9))
        analysis = Analysis(fit, design.cohort.table.name, groups, training)
        if training.update is None:
            analysis.name_as(namings.get(analysis.model_key))
        return analysis.prepare()

    return Job(work)


def _model(analysis: Analysis, is_fresh: bool) -> None:
    model, method = analysis.fit.model, method_words(analysis.training)
    made = literal(f"was made with {method}. {analysis.fit.sentence}")
    if is_fresh:
        st.success(f"The model is ready. It {made}", icon=":material/check_circle:")
    else:
        st.markdown(f"The open model {made}")
    with st.container(horizontal=True):
        st.metric("Clusters", f"{model.n_clusters_:,}", help=glossary.CLUSTER, border=True)
        st.metric("Groups", analysis.groups.n_groups, border=True)
        st.metric("Records in the clusters", f"{model.counts_.sizes.sum():,}", border=True)
        st.metric("Features", f"{len(model.encoding_.columns):,}", border=True)
    if st.button("Explore the clusters", type="primary", icon=":material/arrow_forward:"):
        go_to("clusters")


def _losses(job: Job[Any]) -> None:
    """The latest stage with a loss. Stages measure different things, so they are not joined."""
    reports = [report for report in job.reports if report.loss is not None]
    if reports:
        stage = reports[-1].stage
        figure = loss_figure([report for report in reports if report.stage == stage], stage)
        figure_card("Loss", figure, "The model's error as it learns. It should fall and level off.")
