"""Options that several subcommands share, and what they stand for."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.options import ColumnType, ReadOptions
from kernet_core.errors import SettingError

if TYPE_CHECKING:
    from kernet_core.data.examples.catalogue import Example
    from kernet_core.data.read.table import Table

Decorator = Callable[[Any], Any]
PATH = click.Path(path_type=Path)


def _together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda done, option: option(done), reversed(options), command)


def _many(*names: str, metavar: str, help: str) -> Decorator:
    return click.option(*names, metavar=metavar, multiple=True, help=f"{help} Repeatable.")


outcome_options = _together(
    _many("--time", metavar="COL", help="The duration; with several, the first that is filled."),
    click.option("--start", metavar="COL", help="The start date, instead of --time."),
    click.option("--end", metavar="COL", help="The end date, with --start."),
    click.option("--cutoff", metavar="YYYY-MM-DD", help="When a blank end date was still active."),
    click.option("--event", metavar="COL", help="The status."),
    _many("--event-value", "event_values", metavar="V", help="A status that means the event."),
    _many("--exclude-value", "excluded_values", metavar="V", help="A status to leave out."),
    click.option("--id", metavar="COL", help="Identifies a person, who may be on several rows."),
    click.option("--unit", metavar="NAME", help="The time unit, such as days or months."),
)
reading_options = _together(
    _many("--blank", metavar="TEXT", help="A further marker of a blank cell."),
    _many("--type", "types", metavar="COL=KIND", help="Read a column as number, category or date."),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if ambiguous."
    ),
    click.option(
        "--date-order", type=click.Choice(["day", "month"]), help="Which comes first in dates."
    ),
    click.option("--sheet", metavar="NAME", help="The Excel sheet to read."),
)
feature_options = _together(
    _many("--drop", metavar="COL", help="Leave this column out of the features."),
    _many("--keep", metavar="COL", help="Use this column although screening leaves it out."),
)
report_option = click.option(
    "--report", type=PATH, metavar="OUT.html", help="Write the report here."
)


def outcome_from(
    options: dict[str, Any], base: OutcomeDefinition | None = None
) -> OutcomeDefinition:
    """The outcome that the options name. Whatever they leave open comes from `base`."""
    given = {f.name: options[f.name] for f in fields(OutcomeDefinition) if options[f.name]}
    base = base or OutcomeDefinition()
    # Stored choices about a column make no sense for another one.
    if given.get("event", base.event) != base.event:
        base = replace(base, event_values=(), excluded_values=())
    if base.start and "time" in given:
        base = replace(base, start=None, end=None, cutoff=None)
    if base.time and "start" in given:
        base = replace(base, time=())
    return replace(base, **given)


def reading_from(options: dict[str, Any], base: ReadOptions | None = None) -> ReadOptions:
    base, types = base or ReadOptions(), {}
    for entry in options["types"]:
        column, _, kind = entry.rpartition("=")
        if not column or kind not in get_args(ColumnType):
            raise SettingError(f"--type takes COL=number, COL=category or COL=date, not '{entry}'.")
        types[column] = kind
    order = options["date_order"]
    return ReadOptions(
        blanks=base.blanks + options["blank"],
        types=base.types | types,
        decimal=options["decimal"] or base.decimal,
        day_first=base.day_first if order is None else order == "day",
        sheet=options["sheet"],
        precedent=base.precedent,
    )


def example_named(file: str) -> "Example | None":
    from kernet_core.data.examples.catalogue import EXAMPLES

    return {f"example:{name}": example for name, example in EXAMPLES.items()}.get(file)


def open_table(file: str, options: ReadOptions) -> "Table":
    from kernet_core.data.read.reading import load_table

    if example := example_named(file):
        return example.load()
    table = load_table(Path(file), options)
    # A model's types were set for another file, whose columns this one need not all have.
    if options.precedent is None:
        table.check_types()
    return table
