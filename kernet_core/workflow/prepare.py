"""From a file or a table to a cohort and its features."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from kernet_core.analysis.design import Design
from kernet_core.data.examples.catalogue import EXAMPLES, Example
from kernet_core.data.features.screening import Selection, choose_features, screen
from kernet_core.data.names import find_column
from kernet_core.data.outcome.cohort import Cohort, build_cohort
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.reading import load_table
from kernet_core.data.read.table import Table
from kernet_core.errors import FeatureError
from kernet_core.phrases import texts

Options: TypeAlias = Mapping[str, Any]
"""The command line's options, under the names that `kc.study` gives them."""

PREPARE_OPTIONS = (*OutcomeDefinition().as_options(), *ReadOptions().as_options(), "keep", "drop")


def example_named(source: Any) -> Example | None:
    named = isinstance(source, str) and source.startswith("example:")
    return EXAMPLES.get(source.removeprefix("example:")) if named else None


def open_table(source: Any, reading: ReadOptions) -> Table:
    """A path, an example's name, or a pandas, Polars or Arrow table."""
    if isinstance(source, Table):
        return source
    if example := example_named(source):
        return example.load()
    if isinstance(source, str | PathLike):
        table = load_table(Path(source), reading)
    else:
        table = Table.from_frame("table", source, reading)
    # A model's types were set for another file, whose columns this one need not all have.
    if reading.earlier_file is None:
        table.check_types()
    return table


def open_cohort(source: Any, options: Options) -> Cohort:
    """Read the table and apply the outcome's definition. What is unclear raises a `Question`."""
    table, example = open_table(source, ReadOptions().updated(options)), example_named(source)
    definition = example.definition if example else OutcomeDefinition()
    return build_cohort(table, definition.updated(options))


def prepare(source: Any, options: Options) -> Design:
    """The cohort with its screened features."""
    cohort = open_cohort(source, options)
    keep, drop = texts(options.get("keep")), texts(options.get("drop"))
    return Design(cohort, choose_features(cohort, screen(cohort), keep, drop))


def survey(source: Any, options: Options) -> Design:
    """As `prepare`, for a table that is only to be looked at and so needs no feature."""
    cohort = open_cohort(source, options)
    keep, drop = texts(options.get("keep")), texts(options.get("drop"))
    screened = screen(cohort)
    dropped = {
        find_column(cohort.frame, name, FeatureError): "Left out by choice." for name in drop
    }
    if not keep and set(cohort.frame.columns) <= {*screened, *dropped}:
        return Design(cohort, Selection([], dropped | screened))
    return Design(cohort, choose_features(cohort, screened, keep, drop))
