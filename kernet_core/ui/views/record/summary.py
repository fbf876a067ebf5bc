"""The top of the Record page: the risks, why they are what they are, and any caution."""

import numpy as np
import pandas as pd
import streamlit as st

from kernet_core.analysis.groups.populations import Placed
from kernet_core.analysis.record.evidence import Evidence
from kernet_core.analysis.record.reasons import Why
from kernet_core.analysis.record.support import FEW_RECORDS, SUPPORTED, THIN_RECORDS
from kernet_core.charts.causes import cause_text
from kernet_core.charts.ledger import risk_title
from kernet_core.charts.wording import (
    horizon_text,
    median_text,
    percent_text,
    risk_heading,
    time_text,
)
from kernet_core.errors import NotComputable
from kernet_core.phrases import counted, quoted_list
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.views.record import hints
from kernet_core.ui.views.record.choice import HORIZON, Chosen, memo
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.text import literal

_THIN = "few similar records by then"


def show_summary(analysis: Analysis, chosen: Chosen) -> None:
    evidence, groups = chosen.evidence, analysis.groups
    if not evidence.time_left:
        end = horizon_text(evidence.curve.follow_up, evidence.unit)
        raise NotComputable(
            f"Training follow-up ends at {end}, so nothing is known beyond it. Give a shorter time "
            "already survived, or clear it."
        )
    risks = memo(analysis)(("risks", evidence), evidence.risks)
    risks = risks if chosen.cause is None else risks[risks["cause"] == chosen.cause]
    if evidence.has_competing:
        st.markdown(f"**Risk of {literal(cause_text(evidence.curve.causes, chosen.cause))}**")
    with st.container(horizontal=True):
        for line in risks.itertuples():
            title = risk_heading(line.horizon, evidence.unit, evidence.from_now)
            note = f"{percent_text(line.overall)} overall"
            note = _THIN if line.horizon > evidence.supported_for else note
            interval = f"{percent_text(line.lower)} to {percent_text(line.upper)}"
            if np.isnan(line.risk):
                interval, note = "past follow-up", ""
            _tile(title, percent_text(line.risk), interval, note, hints.INTERVAL)
        _typical_time(chosen)
        _similar(analysis, evidence)
    group = groups.names[groups.label(evidence.point)[0]]
    who = literal(chosen.subject.label or "This record")
    st.markdown(
        f"**{who}** is in **{literal(group)}**. {literal(_outcome(analysis, chosen))} "
        f"{literal(_exposure(chosen, risks))}"
    )
    why, title = explained(analysis, chosen)
    st.markdown(literal(why.sentence(f"The r{title[1:]}")), help=hints.WHY)
    show_support(evidence)


def explained(analysis: Analysis, chosen: Chosen) -> tuple[Why, str]:
    """The reasons for the risk at the chosen horizon, and that risk's title."""
    evidence, wanted = chosen.evidence, analysis.choices.get(HORIZON)
    horizon = wanted if wanted in evidence.horizons else evidence.horizons[0]
    why = memo(analysis)(
        ("why", evidence, horizon, chosen.cause), lambda: evidence.why(horizon, chosen.cause)
    )
    return why, risk_title(evidence.model, why.horizon, chosen.cause, evidence.from_now)


def show_support(evidence: Evidence) -> None:
    if (support := evidence.support) == SUPPORTED:
        return
    names = evidence.unfamiliar_features
    where = f" See {quoted_list(names)}." if names else ""
    if 1 <= evidence.similar_records < THIN_RECORDS:
        limit = FEW_RECORDS if evidence.similar_records < FEW_RECORDS else THIN_RECORDS
        where += f" Under {limit} similar records are at risk."
    if (start := evidence.supported_from) is not None:
        when = horizon_text(start, evidence.unit)
        where += f" Most similar records entered later: enough are at risk from {when} on."
    st.warning(
        literal(f"Weak support: {support}.{where} Read this forecast with caution."),
        icon=":material/warning:",
    )


def _typical_time(chosen: Chosen) -> None:
    """The median, or with competing events the time lost, since half may never have the event."""
    evidence, unit = chosen.evidence, chosen.evidence.unit
    curves = evidence.curve, evidence.population_curve
    if evidence.has_competing:
        until = min(max(evidence.horizons), evidence.time_left)
        own, usual = (time_text(c.time_lost(until, chosen.cause)[0], unit) for c in curves)
        title, hint = f"Time lost within {horizon_text(until, unit)}", hints.TIME_LOST
    else:
        until = np.nan_to_num(evidence.curve.median[0], posinf=0)
        own, usual = (median_text(c.median[0], unit) for c in curves)
        title, hint = "Median from now" if evidence.from_now else "Median", glossary.MEDIAN
    _tile(title, own, "", _THIN if until > evidence.supported_for else f"{usual} overall", hint)


def _similar(analysis: Analysis, evidence: Evidence) -> None:
    """With several rows to a person, the people as well as the rows."""
    table, records, training = evidence.clusters, analysis.records, analysis.fit.training
    count, clusters = evidence.similar_records, f"in {counted(len(table) - 1, 'cluster')}"
    if "rows" not in table:
        _tile("Similar records", f"{count:,.0f}", "", clusters, hints.SIMILAR)
        return
    if records and isinstance(training, Placed):
        count = memo(analysis)(
            ("people", evidence), lambda: records.similar_people(training, evidence)
        )
    rows = f"with {evidence.similar_rows:,.0f} rows"
    _tile("Similar people", f"{count:,.0f}", rows, clusters, hints.SIMILAR_PEOPLE)


def _tile(label: str, value: str, detail: str, note: str, hint: str) -> None:
    with st.container(border=True, gap=None, height="stretch"):
        st.metric(
            literal(label),
            literal(value),
            literal(detail) or None,
            "off",
            help=hint,
            delta_arrow="off",
        )
        st.caption(literal(note))


def _outcome(analysis: Analysis, chosen: Chosen) -> str:
    """What is known to have happened to a record of the file."""
    if analysis.records is None or (row := chosen.subject.row) is None:
        return ""
    y, unit = analysis.records.design.rows.y[row], analysis.fit.unit
    line = analysis.records.outcomes(np.array([row])).iloc[0]
    when = horizon_text(line.get("start", 0) + line["time"], unit)
    event = cause_text(y.causes, line["outcome"]) if y.has_competing and y.ended[0] else "the event"
    fate = f"had {event} at {when}" if y.ended[0] else f"was still event-free at {when}"
    if entry := line.get("entry"):
        fate = f"entered at {horizon_text(entry, unit)} and {fate}"
    return f"{'The person' if chosen.evidence.is_history else 'It'} {fate}."


def _exposure(chosen: Chosen, risks: pd.DataFrame) -> str:
    """Whether the model has seen the record, and what one that has not would say."""
    evidence = chosen.evidence
    if not evidence.seen:
        return "" if chosen.subject.row is None else "It was held out, so the model never saw it."
    whose = "this person's rows" if len(chosen.visits) > 1 else "this record"
    seen = f"The model learned from {whose}, outcome and all."
    known = risks.dropna(subset="unseen") if evidence.unseen else risks[:0]
    others = [
        f"{percent_text(line.unseen)} {'in' if evidence.from_now else 'by'} "
        f"{horizon_text(line.horizon, evidence.unit)}"
        for line in known.itertuples()
    ]
    return f"{seen} A model that never saw it forecast {', '.join(others)}." if others else seen
