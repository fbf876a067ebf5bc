"""`kernet fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kernet_core.cli import options as shared
from kernet_core.cli import runtime
from kernet_core.cli.inspect import describe
from kernet_core.errors import SettingError
from kernet_core.progress import Tracker

if TYPE_CHECKING:
    from kernet_core.analysis.groups.grouping import Groups
    from kernet_core.workflow.train import Training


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
    help="Fixes the folds and the fit.",
)
@click.option("--published", is_flag=True, help="Use the paper's method instead of the default.")
@click.option(
    "--set",
    metavar="NAME=VALUE",
    multiple=True,
    help="A parameter of SurvivalKernet. Repeatable.",
)
@click.option("--groups", type=click.IntRange(1), help="The number of groups. Chosen if left out.")
@click.option(
    "--linkage",
    type=click.Choice(["settled", "ward", "complete"]),
    help="How clusters merge. The default, settled, recurs best.",
)
@click.option(
    "--name", metavar="TEXT", multiple=True, help="Each group's name, worst outlook first."
)
@click.option("--at", metavar="T1,T2", help="The report's horizons. Chosen if left out.")
@click.option(
    "--hold-out", type=float, metavar="FRACTION", help="Keep this share of people from all fitting."
)
@click.option(
    "--split", metavar="COL=VALUE", help="Keep the people with this value from all fitting."
)
@click.option(
    "--update",
    type=shared.PATH,
    metavar="MODEL",
    help="Keep this model's outcome, features and groups.",
)
@click.option(
    "-o", "--output", type=shared.PATH, metavar="MODEL", required=True, help="Write the model here."
)
@shared.report_option
@runtime.scheduler_option
def fit(file: str, output: Path, report: Path | None, **options: Any) -> None:
    """Train a kernet on FILE and save it.

    The model learns from every row. Refits on parts of the rows then test whether the groups'
    outcomes differ, and whether the groups recur. Features must be known at time zero.

    A folder of Parquet files, or --scheduler, uses Dask: the clusters are learned on a sample
    and every row is counted, with no refits and no report.

    \b
    Examples:
      kernet fit telco.csv --time tenure --event Churn --event-value Yes -o churn.kernet
      kernet fit folder/ --time days --event left --scheduler tcp://HOST:8786 -o churn.kernet
    """
    from kernet_core.workflow.study import Study
    from kernet_core.workflow.train import Training, prepare_for, train

    runtime.check_outputs([output, report], [file])
    training = Training.of(options)
    if runtime.uses_dask(file, options["scheduler"]):
        if report or training.hold_out or training.split:
            raise SettingError(
                "A fit through Dask holds no rows out. Leave out --report, --hold-out and --split, "
                "and run kernet validate on other records."
            )
        _fit_partitions(file, output, training, options)
        return
    with runtime.progress_bar("Reading") as show:
        design = prepare_for(training, file, options)
        runtime.import_models()
        fitted, groups = train(
            design, training, Tracker(show).part(0.15, 0.7 if report else 1).forward
        )
        study = Study(fitted, groups, training.horizons(fitted.model))
        study.save(output)
        if report:
            Tracker(show, "Writing the report").report(0.7)
            study.report(report)
    describe(study.design)
    lines = [fitted.sentence, f"The model has {_size(groups)}."]
    lines += filter(None, [study.verdict.on_outcomes, study.verdict.on_recurrence])
    click.echo("\n".join([*lines, *([study.accuracy.verdict] if report else [])]))
    click.echo(f"Wrote {' and '.join(str(path) for path in (output, report) if path)}")


def _fit_partitions(file: str, output: Path, training: "Training", options: dict[str, Any]) -> None:
    runtime.import_models()
    from kernet_core.analysis.distributed.running import draw_sample, fit_from_sample
    from kernet_core.analysis.training import Fit
    from kernet_core.storage.context import context_of
    from kernet_core.storage.model_file import save
    from kernet_core.workflow.train import prepare_for

    model, scheduler = training.estimator(), options["scheduler"]
    with runtime.progress_bar("Drawing a sample") as show:
        earlier = context_of(training.update).origin
        reading, person = earlier.reading.updated(options), earlier.outcome.updated(options).id
        sample = draw_sample(file, training.seed, scheduler, reading, person=person)
        design, learning = (
            prepare_for(training, sample, options),
            Tracker(show).part(0.15, 1).forward,
        )
        fit_from_sample(model, design.cohort, design.selection.features, file, scheduler, learning)
        groups = training.grouped(Fit(model), design)
        save(groups.model, output)
    click.echo("The sample that the clusters were learned on:")
    describe(design)
    counted = f"Counted {model.counts_.sizes.sum():,} rows, with none held out: {_size(groups)}."
    click.echo(
        "\n".join([counted, *context_of(model).origin.caveats[len(design.cohort.caveats) :]])
    )
    click.echo(f"Wrote {output}")


def _size(groups: "Groups") -> str:
    from kernet_core.phrases import counted

    return f"{counted(groups.model.n_clusters_, 'cluster')} in {counted(groups.n_groups, 'group')}"
