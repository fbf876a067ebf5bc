"""`kernet inspect`."""

import json
import math
from typing import TYPE_CHECKING, Any

import click

from kernet_core.cli import options as shared

if TYPE_CHECKING:
    from kernet_core.analysis.training import Design


@click.command()
@click.argument("file")
@shared.outcome_options
@shared.feature_options
@shared.reading_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def inspect(file: str, as_json: bool, **options: Any) -> None:
    """Show how FILE is read: rows, events, features and what is left out.

    \b
    Example:
      kernet inspect lung.csv --time time --event status --event-value 2
    """
    from kernet_core.survival.kaplan_meier import kaplan_meier
    from kernet_core.workflow.prepare import prepare

    design = prepare(file, options)
    cohort, selection = design.cohort, design.selection
    median = kaplan_meier(cohort.outcome).median
    if as_json:
        facts = {
            "rows": len(cohort.outcome),
            "events": cohort.outcome.n_events,
            "median": median if math.isfinite(median) else None,
            "features": selection.features,
            "excluded": selection.excluded,
            "flow": dict(zip(cohort.flow["step"], cohort.flow["rows"].tolist(), strict=True)),
            "stray_cells": cohort.table.strays,
            "notes": [*cohort.table.notes, *cohort.caveats],
        }
        click.echo(json.dumps(facts, indent=2))
    else:
        describe(design)
        reached = f"{median:g} {cohort.definition.unit}" if math.isfinite(median) else "not reached"
        click.echo(f"Median survival: {reached}".strip())


def describe(design: "Design") -> None:
    from kernet_core.analysis.predict.run import stray_sentences

    cohort, selection = design.cohort, design.selection
    lines = [*cohort.account, *cohort.caveats]
    lines += stray_sentences(cohort.table.strays, selection.features)
    lines.append(f"Features ({len(selection.features):,}): {', '.join(selection.features)}")
    lines += [
        f"Left out {', '.join(columns)}: {reason}" for reason, columns in design.exclusions.items()
    ]
    lines.append("Every feature must be known at time zero. Leave any other out with --drop.")
    click.echo("\n".join(lines))
