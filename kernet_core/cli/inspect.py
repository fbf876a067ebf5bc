"""`kernet inspect`."""

import json
import math
from typing import TYPE_CHECKING, Any

import click

from kernet_core.cli import options as shared

if TYPE_CHECKING:
    from kernet_core.analysis.design import Design
    from kernet_core.data.outcome.cohort import Cohort

_ROWS_LISTED = 1_000


@click.command()
@click.argument("file")
@shared.outcome_options
@shared.feature_options
@shared.reading_options
@click.option("--at", metavar="T1,T2", help="Give the cohort's risk of the event at these times.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def inspect(file: str, at: str | None, as_json: bool, **options: Any) -> None:
    """Show how FILE is read: people, events, features and what is left out.

    \b
    Example:
      kernet inspect lung.csv --time time --event status --event-value 2 --at 180,365
    """
    from kernet_core.analysis.horizons import parse_horizons
    from kernet_core.workflow.prepare import survey

    times = list(parse_horizons(at)) if at else []
    design = survey(file, options)
    if as_json:
        click.echo(json.dumps(_facts(design, times), indent=2))
    else:
        describe(design)
        click.echo("\n".join([*_rows_left_out(design.cohort), *_estimates(design.cohort, times)]))


def describe(design: "Design") -> None:
    from kernet_core.analysis.predict.run import stray_sentences

    cohort, selection = design.cohort, design.selection
    lines = [*cohort.account, *cohort.caveats]
    lines += stray_sentences(cohort.table.strays, selection.features)
    lines.append(f"Features ({len(selection.features):,}): {', '.join(selection.features)}".strip())
    lines += [
        f"Left out {', '.join(columns)}: {reason}" for reason, columns in design.exclusions.items()
    ]
    moment = "when its row starts" if cohort.definition.is_history else "at time zero"
    lines.append(f"Every feature must be known {moment}. Leave any other out with --drop.")
    click.echo("\n".join(lines))


def _facts(design: "Design", times: list[float]) -> dict[str, Any]:
    from kernet_core.data.outcome.account import rows_by_reason

    cohort, selection, curve = design.cohort, design.selection, design.cohort.curve
    listed = {
        key: {reason: rows[:_ROWS_LISTED] for reason, rows in rows_by_reason(table).items()}
        for key, table in (("left_out", cohort.left_out), ("conflicts", cohort.conflicts))
    }
    return {
        "rows": len(cohort.outcome),
        "people": cohort.outcome.n_people,
        "events": cohort.outcome.n_events,
        "competing": cohort.outcome.n_competing,
        "unit": cohort.definition.unit,
        "median": _number(curve.event_free.median),
        "at": times,
        "risk": [_number(risk) for risk in curve.risk(times)],
        "features": selection.features,
        "excluded": selection.excluded,
        "flow": dict(zip(cohort.flow["step"], cohort.flow["rows"].tolist(), strict=True)),
        **listed,
        "stray_cells": cohort.table.strays,
        "notes": [*cohort.table.notes, *cohort.caveats],
    }


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _rows_left_out(cohort: "Cohort") -> list[str]:
    from kernet_core.data.outcome.account import row_numbers, rows_by_reason

    listed = rows_by_reason(cohort.left_out).items()
    return [f"Left out {row_numbers(rows)}: {reason}." for reason, rows in listed]


def _estimates(cohort: "Cohort", times: list[float]) -> list[str]:
    curve, unit = cohort.curve, cohort.definition.unit
    median, competing = curve.event_free.median, cohort.outcome.has_competing
    reached = f"{median:g} {unit}".strip() if math.isfinite(median) else "not reached"
    lines = [f"Median {'time to an event of any kind' if competing else 'survival'}: {reached}"]
    for cause in curve.causes:
        what = f"Risk of {cohort.definition.event} = {cause}" if competing else "Risk"
        columns = times, curve.risk(times, cause), *curve.band_at(times, cause)
        for time, risk, lower, upper in zip(*columns, strict=True):
            figure = f"{risk:.1%}" if math.isfinite(risk) else "unknown, as follow-up ends sooner"
            band = f" (95% interval {lower:.1%} to {upper:.1%})" * math.isfinite(lower)
            lines.append(
                f"{what} by {f'{time:g} {unit}' if unit else f'time {time:g}'}: {figure}{band}"
            )
    return lines
