"""A record's ledger, worded for reading."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.record.evidence import Evidence
from kernet_core.charts.causes import cause_text
from kernet_core.charts.tables import with_detail
from kernet_core.charts.wording import (
    MISSING,
    POPULATION_LABEL,
    fixed_text,
    percent_text,
    risk_heading,
)
from kernet_core.models.kernet.clusters import POPULATION
from kernet_core.phrases import counted
from kernet_core.storage.context import context_of

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet


def risk_title(model: "SurvivalKernet", horizon: float, cause: object, from_now: bool) -> str:
    """Such as "Risk by 5 years", with the cause named if there are several."""
    heading = risk_heading(horizon, context_of(model).unit, from_now)
    if len(model.causes_) == 1:
        return heading
    return f"Risk of {cause_text(model.causes_, cause)}{heading.removeprefix('Risk')}"


def ledger_table(
    evidence: Evidence, groups: Groups, horizon: float, cause: object = None, limit: int = 8
) -> pd.DataFrame:
    """The leading clusters in words, the rest in one line, and the prior."""
    sources, causes = evidence.sources(horizon, cause), evidence.model.causes_
    real = sources[sources["cluster"] != POPULATION]
    events = [name for name in sources if name.startswith("events")]
    headings = [cause_text(causes, name) for name in causes] if len(events) > 1 else ["the event"]
    counts = {"people": "People"} | ({"rows": "Rows"} if "rows" in sources else {})
    had = "Rows followed by" if evidence.is_history else "Had"
    counts |= {name: f"{had} {text}" for name, text in zip(events, headings, strict=True)}
    lines = real[:limit].to_dict("records")
    for line in lines:
        group = groups.names[groups.of_cluster[line["cluster"]]]
        line["who"] = with_detail(line["who"], f"Cluster {line['cluster']}, {group}")
    if len(rest := real[limit:]):
        # Someone with rows in several clusters would be counted in each.
        added = [name for name in counts if name != "people" or "rows" not in counts]
        totals = {name: rest[name].sum() for name in [*added, "at_risk", "share"]}
        lines.append({"who": counted(len(rest), "more cluster"), **totals})
    (prior,) = sources[sources["cluster"] == POPULATION].to_dict("records")
    about = with_detail(POPULATION_LABEL, "Two made-up records that fare as the whole cohort does")
    lines.append({**prior, **dict.fromkeys(counts, np.nan), "who": about})
    risk = risk_title(evidence.model, horizon, cause, evidence.from_now)
    columns: dict[str, tuple[str, Callable[[Any], object]]] = {
        "who": ("Who they are", lambda text: text),
        **{name: (title, _count_text) for name, title in counts.items()},
        "risk": (f"Their r{risk[1:]}", percent_text),
        "at_risk": ("At risk", _count_text),
        "kernel_weight": ("Kernel weight", fixed_text),
        "share": ("Share", percent_text),
    }
    return pd.DataFrame(
        {
            title: [worded(line.get(name, np.nan)) for line in lines]
            for name, (title, worded) in columns.items()
        }
    )


def _count_text(count: float) -> str:
    return MISSING if np.isnan(count) else f"{count:,.0f}"
