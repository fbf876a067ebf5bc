"""The Train page's parts: settings, progress, the finished model and the cache."""

from typing import Any

import streamlit as st

from kernet_core.analysis.training import Design
from kernet_core.charts.interactive import loss_figure
from kernet_core.progress import Progress, ProgressCallback, Tracker
from kernet_core.storage import cache
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.state.jobs import Job
from kernet_core.ui.state.workspace import Workspace
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.cards import figure_card
from kernet_core.ui.widgets.shell import go_to, show_error
from kernet_core.ui.widgets.waiting import follow
from kernet_core.workflow.train import Training, train

_DEFAULT, _PUBLISHED, _CUSTOM = "Default", "As published", "The paper's variants"


def start_training(workspace: Workspace, design: Design) -> None:
    button = st.container()
    with st.expander("Method and settings"):
        published, settings = _settings()
    busy = workspace.training is not None and not workspace.training.finished()
    if workspace.analysis and not workspace.analysis.groups.has_default_names:
        button.caption("A fit with other data or settings has new groups, without your names.")
    is_done = workspace.analysis and not workspace.results_are_old
    if not button.button(
        "Train again" if workspace.analysis else "Train",
        type="secondary" if is_done else "primary",
        icon=":material/play_arrow:",
        disabled=busy,
    ):
        return
    training = Training(settings.pop("random_state"), published, settings)

    def work(progress: ProgressCallback) -> Analysis:
        fit, groups = train(design, training, Tracker(progress).part(0, 0.9).forward)
        progress(Progress("Placing every record in its cluster", 0.9))
        rows = f"{len(design.split[0]):,} training and {len(design.split[1]):,} held-out rows"
        return Analysis(fit, f"{design.cohort.table.name}: {rows}", groups).prepare()

    workspace.train(Job(work))
    st.rerun()


def show_training(workspace: Workspace) -> None:
    job, analysis = workspace.training, workspace.analysis
    if job and not job.finished():
        follow(job, "training", beneath=lambda: _losses(job))
        return
    if job and job.error:
        show_error(job.error)
    elif job and job.cancelled:
        st.info("Training was cancelled." + " The earlier model is still open." * bool(analysis))
    elif job and job.result:
        st.rerun()  # It finished after this run began.
    if workspace.results_are_old:
        st.warning("The open model is from before your last change on the Data page. Train again.")
        return
    if analysis:
        _model(analysis)
    if job and not job.cancelled:
        _losses(job)


def show_cache() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"Trained models are kept on this machine ({cache.size() / 2**20:.1f} MB), so that the "
            "same request returns at once. They hold counts, not rows.",
            width="content",
        )
        st.button(
            "Clear the cache", type="tertiary", icon=":material/delete:", on_click=cache.clear
        )


def _model(analysis: Analysis) -> None:
    model = analysis.fit.model
    st.success("The model is ready.", icon=":material/check_circle:")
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


def _settings() -> tuple[bool, dict[str, Any]]:
    kept: dict[str, Any] = {"persist_state": "session"}
    method = st.radio(
        "Method",
        [_DEFAULT, _PUBLISHED, _CUSTOM],
        key="method",
        horizontal=True,
        captions=[
            "Accurate, calibrated and quick",
            "The paper's best variant, with a small search",
            "Set each part yourself",
        ],
        **kept,
    )
    help = "Fixes the held-out rows and the fit: the same seed gives the same model."
    settings: dict[str, Any] = {
        "random_state": st.number_input("Seed", 0, 2**31, key="seed", help=help, width=160, **kept)
    }
    if method == _CUSTOM:
        with st.container(horizontal=True):
            tuna = st.toggle(
                "TUNA warm start", True, "tuna", "Start the encoder from boosted trees.", **kept
            )
            split = st.toggle(
                "Sample split",
                False,
                "split",
                "Learn the encoder and count the clusters on different rows.",
                **kept,
            )
            tune = st.toggle(
                "Fine-tune summaries",
                True,
                "tune",
                "Forecast from trained summaries, not the real counts.",
                **kept,
            )
        with st.container(horizontal=True):
            steps = st.selectbox(
                "Time steps",
                [32, 64, 128, "all"],
                1,
                key="steps",
                help="Quantiles of the event times, or each of them.",
                **kept,
            )
            beta = st.number_input(
                "Cluster radius β",
                0.0,
                1.0,
                0.25,
                0.05,
                key="beta",
                help="As a share of the kernel's reach. At 0, each record is a cluster.",
                **kept,
            )
            eta = st.number_input(
                "Likelihood share η",
                0.0,
                1.0,
                0.1,
                0.01,
                "%.3f",
                "eta",
                "The ranking loss has the rest. Near 0, probabilities can be far off.",
                **kept,
            )
        settings |= {"method": "tuna" if tuna else "cold", "sample_split": split, "fine_tune": tune}
        settings |= {"time_steps": steps, "beta": beta, "eta": eta}
    return method == _PUBLISHED, settings
