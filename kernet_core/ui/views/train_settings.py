"""The Train page's settings. They belong to the file, so the next one starts afresh."""

from typing import Any

import streamlit as st

from kernet_core.ui.state.memo import Home
from kernet_core.ui.widgets.choices import remembered
from kernet_core.workflow.train import Training

_DEFAULT, _PUBLISHED, _VARIANT = "Default", "As published", "The paper's variants"


def training_form(home: Home) -> Training:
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
    seed = st.number_input(
        "Seed",
        0,
        2**31,
        key=remembered(home, "seed", 0),
        help="Fixes the split and the fit: the same seed gives the same model.",
        width=160,
    )
    return Training(seed, method == _PUBLISHED, settings)


def method_words(training: Training) -> str:
    if training.published:
        method = "the method as published"
    elif training.set:
        parts = ", ".join(
            f"{name} {value}".replace("_", " ") for name, value in training.set.items()
        )
        method = f"a variant of the paper's method ({parts})"
    else:
        method = "the default method"
    return f"{method}, seed {training.seed}"


def _variant(home: Home) -> dict[str, Any]:
    def switch(label: str, default: bool, help: str) -> bool:
        return st.toggle(label, key=remembered(home, label, default), help=help)

    def share(label: str, default: float, step: float, help: str) -> float:
        key = remembered(home, label, default)
        return st.number_input(label, 0.0, 1.0, step=step, format="%.3f", key=key, help=help)

    with st.container(horizontal=True):
        tuna = switch("TUNA warm start", True, "Start the encoder from boosted trees.")
        settings = {
            "method": "tuna" if tuna else "cold",
            "sample_split": switch(
                "Sample split", False, "Learn the encoder and count the clusters on different rows."
            ),
            "fine_tune": switch(
                "Fine-tune summaries", True, "Forecast from trained summaries, not the real counts."
            ),
        }
    with st.container(horizontal=True):
        return settings | {
            "time_steps": st.selectbox(
                "Time steps",
                [32, 64, 128, "all"],
                key=remembered(home, "time steps", 64),
                help="Quantiles of the event times, or each of them.",
            ),
            "beta": share(
                "Cluster radius β",
                0.25,
                0.05,
                "As a share of the kernel's reach. At 0, each record is a cluster.",
            ),
            "eta": share(
                "Likelihood share η",
                0.1,
                0.01,
                "The ranking loss has the rest. Near 0, probabilities can be far off.",
            ),
        }
