"""A record's ledger, worded for reading."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.record.evidence import Evidence
from kernet_core.charts.causes import cause_text
from kernet_core.charts.tables import with_detail
from kernet_core.charts.wording import MISSING, POPULATION_LABEL, percent_text, risk_heading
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
    lines = real[:limit].assign(
        who=[
            with_detail(who, f"Cluster {number}, {groups.names[groups.of_cluster[number]]}")
            for who, number in real[["who", "cluster"]][:limit].to_numpy()
        ]
    )
    parts = [lines]
    if len(rest := real[limit:]):
        # Someone with rows in several clusters would be counted in each.
        added = [name for name in counts if name != "people" or "rows" not in counts]
        totals = rest[[*added, "at_risk", "share"]].sum().to_frame().T
        parts.append(totals.assign(who=counted(len(rest), "more cluster")))
    prior = sources.loc[sources["cluster"] == POPULATION].drop(columns=list(counts))
    about = "Two pseudo-records that fare as the whole cohort does"
    table = pd.concat([*parts, prior.assign(who=with_detail(POPULATION_LABEL, about))])
    risk = risk_title(evidence.model, horizon, cause, evidence.from_now)
    columns = {"Who they are": table["who"].tolist()}
    columns |= {title: list(map(_count_text, table[name])) for name, title in counts.items()}
    return pd.DataFrame(
        columns
        | {
            f"Their r{risk[1:]}": list(map(percent_text, table["risk"])),
            "At risk": list(map(_count_text, table["at_risk"])),
            "Kernel weight": table["kernel_weight"].tolist(),
            "Share": list(map(percent_text, table["share"])),
        }
    )


def _count_text(count: float) -> str:
    return MISSING if np.isnan(count) else f"{count:,.0f}"
