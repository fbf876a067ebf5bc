"""A file's totals and the check of an earlier forecast, in words and tables."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kernet_core.analysis.predict.predictor import column_at
from kernet_core.charts.causes import cause_text
from kernet_core.charts.tables import with_detail
from kernet_core.charts.wording import MISSING, horizon_text, percent_text, time_text
from kernet_core.data.levels import level_label
from kernet_core.phrases import counted
from kernet_core.storage.context import context_of

if TYPE_CHECKING:
    from kernet_core.analysis.predict.backtest import Backtest
    from kernet_core.analysis.predict.run import PredictionRun


def amount_text(amount: float) -> str:
    """An expected count or value. A tenth matters only in a small one."""
    if np.isnan(amount):
        return MISSING
    return f"{amount:,.0f}" if abs(amount) >= 9.95 or amount % 1 == 0 else f"{amount:.1f}"


def within_text(horizon: float, unit: str, from_now: bool = True) -> str:
    if from_now:
        return f"in the next {time_text(horizon, unit or 'time units')}"
    return f"by {horizon_text(horizon, unit)}"


def events_heading(run: "PredictionRun") -> str:
    """With competing events, it says which kind is meant."""
    causes = run.groups.model.causes_
    return f"Events ({cause_text(causes)})" if causes[1:] else "Events"


def expected_texts(line: Any, valued: bool = False) -> tuple[str, str]:
    """A line of the totals as its figure and its interval: of events, or of value."""
    names = (
        ("value_at_risk", "value_lower", "value_upper")
        if valued
        else ("expected", "lower", "upper")
    )
    figure, low, high = (amount_text(line[name]) for name in names)
    return figure, "past the training follow-up" if figure == MISSING else f"{low} to {high}"


def coverage_sentences(run: "PredictionRun") -> list[str]:
    """Which totals leave something out, and so are too low."""
    unit, sentences = context_of(run.groups.model).unit, []
    for line in run.overall.to_dict("records"):
        partly, none = line["partly_covered"], line["not_covered"]
        if (partly or none) and not np.isnan(line["expected"]):
            lack = f"no forecast for {counted(none, 'record')}"
            if partly:
                lack = f"{counted(partly + none, 'record')} only partly covered"
                lack += f", {none:,} of them not at all" * bool(none)
            within = within_text(line["horizon"], unit, run.from_now)
            sentences.append(f"The total {within} is a minimum, with {lack}.")
    return sentences


def totals_table(run: "PredictionRun", plain: bool = False) -> pd.DataFrame:
    """A row per group. `plain` is for a terminal, and has no markup."""
    unit, by_horizon = context_of(run.groups.model).unit, run.totals.groupby("horizon", sort=False)
    first = by_horizon.get_group(run.request.at[0])
    columns = {"Group": first["group"].tolist(), "Active": [f"{n:,}" for n in first["active"]]}
    for what, valued in [
        (events_heading(run), False),
        *[("Value at risk", True)] * bool(run.request.value),
    ]:
        for horizon, lines in by_horizon:
            heading = f"{what} {within_text(horizon, unit, run.from_now)}"
            columns[heading] = _cells(lines, plain, valued)
    return pd.DataFrame(columns)


def totals_lines(run: "PredictionRun") -> list[str]:
    """Risks from time zero add up to nothing that could happen to records already under way."""
    if column := run.unused_time:
        return [
            f"Risks count from time zero, although the file has '{column}'. For records already "
            "under way, add --given. That also gives the events to expect."
        ]
    active = f"{run.overall['active'].iloc[0]:,}"
    lines = [f"{active} still active. Expected, with 95% intervals:"]
    if not run.from_now:
        lines = [
            "Risks count from time zero. For records already under way, add --given.",
            f"Expected among {active} new records, with 95% intervals:",
        ]
    return [*lines, totals_table(run, plain=True).to_string(index=False), *coverage_sentences(run)]


def list_lines(run: "PredictionRun", count: int = 5) -> list[str]:
    """The head of the list."""
    top, horizon = run.ranking.explained(run.predictor, count), run.request.at[0]
    figures = (top[column_at(what, horizon)] for what in ("risk", "lower", "upper"))
    lines = [
        f"{rank}. {level_label(key)}: {'at least ' * bool(np.isnan(high))}{percent_text(risk)} "
        f"({interval_text(low, high)}). {reasons}"
        for rank, key, reasons, risk, low, high in zip(
            top["rank"], top.iloc[:, 0], top["reasons"], *figures, strict=True
        )
    ]
    within = within_text(horizon, context_of(run.groups.model).unit, run.from_now)
    return [f"First on the list, with the risk {within}:", *lines] if lines else []


def interval_text(lower: float, upper: float) -> str:
    """A risk that is "at least" has no upper limit."""
    if np.isnan(upper):
        return "" if np.isnan(lower) else f"from {percent_text(lower)}"
    return f"{percent_text(lower)} to {percent_text(upper)}"


def backtest_verdict(found: "Backtest") -> str:
    overall = found.overall
    line = overall.loc[(overall if found.held else overall[~overall["held"]])["horizon"].idxmax()]
    judged = (
        "held" if found.held else "was too " + ("low" if line["actual"] > line["upper"] else "high")
    )
    figure, interval = expected_texts(line)
    facts = (
        f"Among the {line['active']:,} who were active on {found.since}, it expected {figure} "
        f"events ({interval}) {within_text(line['horizon'], found.unit)}, and there were "
        f"{line['actual']:,.0f}."
    )
    if found.knows_the_future:
        return (
            "This tests nothing, because the model learned from what happened after "
            f"{found.since}. Train one on the export of that day. {facts}"
        )
    return f"The forecast {judged}. {facts}"


def hits_sentences(found: "Backtest") -> list[str]:
    return [
        f"The top {line['listed']:,} had {counted(round(line['actual']), 'event')} "
        f"{within_text(line['horizon'], found.unit)}, where {amount_text(line['expected'])} were "
        f"expected. A random {line['listed']:,} would have had {amount_text(line['at_random'])}."
        for line in found.top.to_dict("records")
    ]


def backtest_table(found: "Backtest", plain: bool = False) -> pd.DataFrame:
    lines = found.totals[found.totals["active"] > 0]
    return pd.DataFrame(
        {
            "Group": lines["group"],
            "Within": [time_text(horizon, found.unit) for horizon in lines["horizon"]],
            "Active then": [f"{n:,}" for n in lines["active"]],
            "Expected": _cells(lines, plain),
            "Actual": [f"{n:,.0f}" for n in lines["actual"]],
            "Inside the interval": np.where(lines["held"], "yes", "no"),
        }
    )


def backtest_lines(found: "Backtest") -> list[str]:
    table = backtest_table(found, plain=True).to_string(index=False)
    return [backtest_verdict(found), *hits_sentences(found), table, *found.notes]


def _cells(lines: pd.DataFrame, plain: bool, valued: bool = False) -> list[str]:
    join = "{} ({})".format if plain else with_detail
    return [join(*expected_texts(line, valued)) for line in lines.to_dict("records")]
