"""`kernet fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kernet_core.cli import options as shared
from kernet_core.cli import runtime
from kernet_core.cli.inspect import describe
from kernet_core.data.read.options import ReadOptions
from kernet_core.errors import SettingError
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.storage.context import context_of

if TYPE_CHECKING:
    from kernet_core.analysis.groups.grouping import Groups
    from kernet_core.analysis.training import Fit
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
    help="Fixes the split and the fit.",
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
    type=click.Choice(["ward", "complete"]),
    help="How clusters merge; ward weighs their size.",
)
@click.option(
    "--name", metavar="TEXT", multiple=True, help="Each group's name, worst outlook first."
)
@click.option("--at", metavar="T1,T2", help="The report's horizons. Chosen if left out.")
@click.option(
    "-o", "--output", type=shared.PATH, metavar="MODEL", required=True, help="Write the model here."
)
@shared.report_option
@runtime.scheduler_option
def fit(file: str, output: Path, report: Path | None, **options: Any) -> None:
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
    from kernet_core.storage.model_file import save
    from kernet_core.workflow.prepare import prepare
    from kernet_core.workflow.train import Training, train

    runtime.check_outputs([output, report], [file])
    training = Training.of(options)
    if runtime.uses_dask(file, options["scheduler"]):
        if report:
            raise SettingError(
                "A fit through Dask holds no rows out to report on. Leave out --report, and run "
                "kernet validate on other records."
            )
        _fit_partitions(file, output, training, options)
        return
    with runtime.progress_bar("Reading") as show:
        design = prepare(file, options)
        runtime.import_models()
        study, groups = train(
            design, training, Tracker(show).part(0.15, 0.7 if report else 1).forward
        )
        save(groups.model, output)
        horizons = training.horizons(study.model)
        verdict = report and _report(study, groups, horizons, report, show)
    describe(design)
    trained = f"{len(design.split[0]):,} rows, with {len(design.split[1]):,} held out"
    click.echo(f"Trained on {trained}: {_size(groups)}.")
    if verdict:
        click.echo(verdict)
    click.echo(f"Wrote {' and '.join(str(path) for path in (output, report) if path)}")


def _fit_partitions(file: str, output: Path, training: "Training", options: dict[str, Any]) -> None:
    runtime.import_models()
    from kernet_core.analysis.distributed.running import draw_sample, fit_from_sample
    from kernet_core.storage.model_file import save
    from kernet_core.workflow.prepare import prepare

    model, scheduler = training.estimator(), options["scheduler"]
    with runtime.progress_bar("Drawing a sample") as show:
        sample = draw_sample(file, training.seed, scheduler, ReadOptions().updated(options))
        design, learning = prepare(sample, options), Tracker(show).part(0.15, 1).forward
        fit_from_sample(model, design.cohort, design.selection.features, file, scheduler, learning)
        groups = training.grouped(model)
        save(groups.model, output)
    click.echo("The sample that the clusters were learned on:")
    describe(design)
    counted = f"Counted {model.counts_.sizes.sum():,} rows, with none held out: {_size(groups)}."
    click.echo(
        "\n".join([counted, *context_of(model).origin.caveats[len(design.cohort.caveats) :]])
    )
    click.echo(f"Wrote {output}")


def _report(
    study: "Fit", groups: "Groups", horizons: list[float], path: Path, show: ProgressCallback
) -> str:
    """Write the report, and return its verdict."""
    from kernet_core.analysis.accuracy.review import fit_accuracy, needs_cross_validation
    from kernet_core.report.report import fit_report, write_report

    scoring = Tracker(show, "Writing the report").part(0.7, 1).forward
    accuracy = fit_accuracy(study, needs_cross_validation(study), progress=scoring)
    write_report(fit_report(study, groups, accuracy, horizons), path)
    return accuracy.verdict


def _size(groups: "Groups") -> str:
    from kernet_core.phrases import counted

    return f"{counted(groups.model.n_clusters_, 'cluster')} in {counted(groups.n_groups, 'group')}"
