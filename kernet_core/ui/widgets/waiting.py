"""Progress for background jobs, and their results once they are in."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import streamlit as st

from kernet_core.progress import ProgressCallback
from kernet_core.ui.state.jobs import Job, Result
from kernet_core.ui.widgets.text import literal

if TYPE_CHECKING:
    from kernet_core.ui.state.analysis import Analysis


def result_of(
    analysis: "Analysis", name: str, inputs: Hashable, work: Callable[[ProgressCallback], Result]
) -> Result | None:
    """The work's result, or None while it runs or if it failed, which the page then shows."""
    job = analysis.job(name, inputs, work)
    if not job.finished(wait=0.25):
        follow(job, name)
    elif job.result is not None:
        return job.result
    else:
        (st.error if job.error else st.info)(literal(job.error or "Cancelled."))
        st.button("Try again", key=f"retry {name}", on_click=analysis.forget, args=(name,))
    return None


def follow(job: Job[Any], key: str, beneath: Callable[[], None] | None = None) -> None:
    """Show a running job's progress, and rerun the page when it ends."""

    @st.fragment(run_every=0.4)
    def progress() -> None:
        if job.finished():
            st.rerun()
        last = job.reports[-1]
        with st.container(horizontal=True, vertical_alignment="bottom"):
            stage = "Cancelling" if job.cancelled else last.stage
            st.progress(min(last.fraction, 1.0), f"{literal(stage)}…")
            st.button("Cancel", key=f"cancel {key}", on_click=job.cancel)
        if beneath:
            beneath()

    with st.container(key=f"progress {key}"):
        progress()
