"""`kernet inspect` and `kernet fit`."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kernet_core.cli import options as shared
from kernet_core.errors import SettingError
from kernet_core.progress import Tracker

if TYPE_CHECKING:
    from kernet_core.analysis.study import Design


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

    design = _design(file, options, seed=0)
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
        _describe(design)
        reached = f"{median:g} {cohort.definition.unit}" if math.isfinite(median) else "not reached"
        click.echo(f"Median survival: {reached}".strip())


@click.command()
@click.argument("file")
@shared.outcome_options
@shared.feature_options
@shared.reading_options
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    help="Fixes the split and the fit.",
)
@click.option("--published", is_flag=True, help="Use the paper's method instead of the default.")
@click.option(
    "--set",
    "settings",
    metavar="NAME=VALUE",
    multiple=True,
    help="A parameter of SurvivalKernet. Repeatable.",
)
@click.option("--groups", type=click.IntRange(1), help="The number of groups. Chosen if left out.")
@click.option(
    "--linkage",
    type=click.Choice(["ward", "complete"]),
    help="How clusters merge; ward weighs their size.",
)
@click.option(
    "--name", "names", metavar="TEXT", multiple=True, help="Each group's name, worst outlook first."
)
@click.option("--at", metavar="T1,T2", help="The report's horizons. Chosen if left out.")
@click.option(
    "-o", "--output", type=shared.PATH, metavar="MODEL", required=True, help="Write the model here."
)
@shared.report_option
def fit(file: str, output: Path, report: Path | None, seed: int, **options: Any) -> None:
    """Train a kernet on FILE and save it.

    As in the dashboard, a quarter of the rows is held out from all fitting, for the report.
    Features must be known at time zero.

    \b
    Example:
      kernet fit telco.csv --time tenure --event Churn --event-value Yes -o churn.kernet
    """
    from kernet_core.analysis.groups import superclusters
    from kernet_core.analysis.study import Study, parse_horizons
    from kernet_core.storage.model_file import save

    shared.check_outputs([output, report], [file])
    horizons = parse_horizons(options["at"]) if options["at"] else None
    with shared.progress_bar() as show:
        Tracker(show, "Reading").report(0)
        design = _design(file, options, seed)
        training = Tracker(show).part(0.15, 0.7 if report else 1)
        study = Study(design.fit(_model(options, seed), training.forward), design)
        groups = superclusters(
            study.model, options["groups"] or len(options["names"]) or None, options["linkage"]
        )
        groups = groups.rename(options["names"]) if options["names"] else groups
        save(groups.model, output)
        if report:
            from kernet_core.analysis.review import needs_cross_validation, study_accuracy
            from kernet_core.report.report import study_report, write_report

            scoring = Tracker(show, "Writing the report").part(0.7, 1).forward
            accuracy = study_accuracy(study, needs_cross_validation(study), progress=scoring)
            write_report(study_report(study, groups, accuracy, horizons or study.horizons), report)
    _describe(design)
    trained = f"{len(design.split[0]):,} rows, with {len(design.split[1]):,} held out"
    click.echo(
        f"Trained on {trained}: {study.model.n_clusters_:,} clusters in {groups.n_groups} groups."
    )
    if report:
        click.echo(accuracy.verdict)
    click.echo(f"Wrote {' and '.join(str(path) for path in (output, report) if path)}")


def _design(file: str, options: dict[str, Any], seed: int) -> "Design":
    from kernet_core.analysis.study import Design
    from kernet_core.data.cohort import build_cohort
    from kernet_core.data.screening import choose_features, screen

    table = shared.open_table(file, shared.reading_from(options))
    cohort = build_cohort(table, shared.outcome_from(options))
    return Design(
        cohort, choose_features(cohort, screen(cohort), options["keep"], options["drop"]), seed
    )


def _model(options: dict[str, Any], seed: int) -> Any:
    from kernet_core.models.kernet.estimator import SurvivalKernet

    model = (SurvivalKernet.as_published if options["published"] else SurvivalKernet)(
        random_state=seed
    )
    for setting in options["settings"]:
        name, _, text = setting.partition("=")
        if name not in (known := set(model.get_params()) - {"encoder", "random_state"}):
            raise SettingError(f"--set knows {', '.join(sorted(known))}, but not '{name}'.")
        try:
            model.set_params(**{name: json.loads(text)})
        except json.JSONDecodeError:
            model.set_params(**{name: text})
    return model


def _describe(design: "Design") -> None:
    cohort, selection = design.cohort, design.selection
    lines = [*cohort.table.notes, *(f"{step}: {rows:,}" for step, rows in cohort.flow.to_numpy())]
    lines += [cohort.sentence, *cohort.caveats]
    lines.append(f"Features ({len(selection.features):,}): {', '.join(selection.features)}")
    lines += [
        f"Left out {', '.join(columns)}: {reason}" for reason, columns in design.exclusions.items()
    ]
    click.echo("\n".join(lines))
