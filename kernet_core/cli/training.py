"""`kernet inspect` and `kernet fit`."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kernet_core.cli import options as shared
from kernet_core.cli import runtime
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.errors import SettingError
from kernet_core.progress import ProgressCallback, Tracker

if TYPE_CHECKING:
    from kernet_core.analysis.groups.grouping import Groups
    from kernet_core.analysis.training import Design, Study
    from kernet_core.data.read.table import Table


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

    design = _design_of_file(file, options, seed=0)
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
@runtime.scheduler_option
def fit(file: str, output: Path, report: Path | None, seed: int, **options: Any) -> None:
    """Train a kernet on FILE and save it.

    As in the dashboard, a quarter of the rows is held out from all fitting, for the report.
    Features must be known at time zero.

    A folder of Parquet files, or --scheduler, uses Dask: the clusters are learned on a sample
    and every row is counted, so none is held out and there is no report.

    \b
    Examples:
      kernet fit telco.csv --time tenure --event Churn --event-value Yes -o churn.kernet
      kernet fit folder/ --time days --event left --scheduler tcp://HOST:8786 -o churn.kernet
    """
    from kernet_core.analysis.horizons import parse_horizons, usual_horizons
    from kernet_core.analysis.training import Study

    runtime.check_outputs([output, report], [file])
    horizons = parse_horizons(options["at"]) if options["at"] else None
    if options["names"] and options["groups"] not in (None, len(options["names"])):
        raise SettingError(f"Give --name once for each of the {options['groups']} groups.")
    if runtime.uses_dask(file, options["scheduler"]):
        if report:
            raise SettingError(
                "A fit through Dask holds no rows out to report on. Leave out --report, and run "
                "kernet validate on other records."
            )
        _fit_partitions(file, output, seed, options)
        return
    with runtime.progress_bar("Reading") as show:
        design = _design_of_file(file, options, seed)
        training = Tracker(show).part(0.15, 0.7 if report else 1)
        study = Study(design.fit(_model(options, seed), training.forward), design)
        groups = _save_grouped(study.model, output, options)
        horizons = horizons or usual_horizons(study.model)
        verdict = report and _report(study, groups, horizons, report, show)
    _describe(design)
    trained = f"{len(design.split[0]):,} rows, with {len(design.split[1]):,} held out"
    click.echo(f"Trained on {trained}: {_size(groups)}.")
    if verdict:
        click.echo(verdict)
    click.echo(f"Wrote {' and '.join(str(path) for path in (output, report) if path)}")


def _fit_partitions(file: str, output: Path, seed: int, options: dict[str, Any]) -> None:
    model, scheduler = _model(options, seed), options["scheduler"]
    from kernet_core.analysis.distributed.running import draw_sample, fit_from_sample

    with runtime.progress_bar("Drawing a sample") as show:
        sample = draw_sample(file, seed, scheduler, shared.reading_from(options))
        design = _design(sample, shared.outcome_from(options), options, seed)
        training = Tracker(show).part(0.15, 1).forward
        fit_from_sample(model, design.cohort, design.selection.features, file, scheduler, training)
        groups = _save_grouped(model, output, options)
    click.echo("The sample that the clusters were learned on:")
    _describe(design)
    counted = f"Counted {model.counts_.sizes.sum():,} rows, with none held out: {_size(groups)}."
    click.echo("\n".join([counted, *model.card_.caveats[len(design.cohort.caveats) :]]))
    click.echo(f"Wrote {output}")


def _save_grouped(model: Any, output: Path, options: dict[str, Any]) -> "Groups":
    from kernet_core.analysis.groups.grouping import superclusters
    from kernet_core.storage.model_file import save

    names = options["names"]
    groups = superclusters(model, options["groups"] or len(names) or None, options["linkage"])
    groups = groups.rename(names) if names else groups
    save(groups.model, output)
    return groups


def _report(
    study: "Study", groups: "Groups", horizons: list[float], path: Path, show: ProgressCallback
) -> str:
    """Write the report, and return its verdict."""
    from kernet_core.analysis.accuracy.review import needs_cross_validation, study_accuracy
    from kernet_core.report.report import study_report, write_report

    scoring = Tracker(show, "Writing the report").part(0.7, 1).forward
    accuracy = study_accuracy(study, needs_cross_validation(study), progress=scoring)
    write_report(study_report(study, groups, accuracy, horizons), path)
    return accuracy.verdict


def _size(groups: "Groups") -> str:
    from kernet_core.phrases import counted

    return f"{counted(groups.model.n_clusters_, 'cluster')} in {counted(groups.n_groups, 'group')}"


def _design_of_file(file: str, options: dict[str, Any], seed: int) -> "Design":
    table, example = (
        shared.open_table(file, shared.reading_from(options)),
        shared.example_named(file),
    )
    outcome = shared.outcome_from(options, example.definition if example else None)
    return _design(table, outcome, options, seed)


def _design(
    table: "Table", outcome: OutcomeDefinition, options: dict[str, Any], seed: int
) -> "Design":
    from kernet_core.analysis.training import Design
    from kernet_core.data.features.screening import choose_features, screen
    from kernet_core.data.outcome.cohort import build_cohort

    cohort = build_cohort(table, outcome)
    return Design(
        cohort, choose_features(cohort, screen(cohort), options["keep"], options["drop"]), seed
    )


def _model(options: dict[str, Any], seed: int) -> Any:
    runtime.import_models()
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
