"""The list as the page shows it: what to act on first, and the cluster numbers last."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from kernet_core.analysis.predict.predictor import column_at
from kernet_core.analysis.predict.run import PredictionRun
from kernet_core.charts.causes import cause_text
from kernet_core.charts.forecasts import interval_text
from kernet_core.charts.wording import percent_text, time_text
from kernet_core.data.levels import level_label
from kernet_core.ui.widgets.cards import preview


def list_view(top: pd.DataFrame, run: PredictionRun, unit: str) -> tuple[Any, dict[str, Any]]:
    """A styled table whose figures still sort as numbers, and its columns' settings."""
    horizons, risks, key = run.request.at, run.predictor.risk_columns, top.columns[0]
    lower, upper = (top[column_at(what, horizons[0])] for what in ("lower", "upper"))
    shown = preview(top, len(top)).reset_index(drop=True)
    shown[lower.name] = list(map(interval_text, lower, upper))
    labels = {
        "time_survived": "Time so far",
        lower.name: "95% interval",
        column_at("value_at_risk", horizons[0]): "Value at risk",
        "reasons": "Main reasons",
        **{name: f"Risk in {time_text(h, unit)}" for name, h in zip(risks, horizons, strict=True)},
    }
    for name, (cause, horizon) in run.predictor.competing_columns.items():
        labels[name] = (
            f"{cause_text(run.groups.model.causes_, cause)} in {time_text(horizon, unit)}"
        )
    copied = [key, *top.columns[2 : list(top).index("group")]]
    first = ["rank", key, risks[0], lower.name, column_at("value_at_risk", horizons[0]), "support"]
    hidden = {column_at(what, h) for what in ("lower", "upper") for h in horizons} | {"covered_for"}
    rest = [name for name in top if name not in hidden]
    order = [n for n in dict.fromkeys([*first, *copied, "reasons", *rest]) if n in shown]

    results = [name for name in order if name not in copied]
    shares = [name for name in results if name.startswith(("risk_", "share_"))]
    figures = [name for name in results if shown[name].dtype.kind == "f"]
    styled = shown[order].style.format(level_label, copied, na_rep="")
    styled = styled.format("{:,.1f}", figures, na_rep="").format(percent_text, shares, na_rep="")
    for name, horizon in zip(risks, horizons, strict=True):
        cut_short = np.flatnonzero(shown.get("covered_for", np.inf) < horizon)
        styled = styled.format("at least {:.1%}", (cut_short, [name]), na_rep="")
    columns: dict[str, Any] = {n: labels.get(n, n.replace("_", " ").capitalize()) for n in results}
    columns["support"] = st.column_config.TextColumn("Support", width=110)
    return styled, columns
