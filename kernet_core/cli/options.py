"""Options that several subcommands share."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]
PATH = click.Path(path_type=Path)


def _together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda done, option: option(done), reversed(options), command)


def _many(*names: str, metavar: str, help: str) -> Decorator:
    return click.option(*names, metavar=metavar, multiple=True, help=f"{help} Repeatable.")


outcome_options = _together(
    _many("--time", metavar="COL", help="The duration; with several, the status decides which."),
    click.option("--start", metavar="COL", help="The start date, instead of --time."),
    _many("--end", metavar="COL", help="The end date; with several, the status decides which."),
    click.option("--cutoff", metavar="YYYY-MM-DD", help="When a blank end date was still active."),
    click.option("--event", metavar="COL", help="The status."),
    _many("--event-value", metavar="V", help="A status that means the event."),
    _many("--competing-value", metavar="V", help="A status that rules the event out."),
    _many("--censored-value", metavar="V", help="A status that means no event so far."),
    _many("--exclude-value", metavar="V", help="A status to leave out."),
    click.option("--id", metavar="COL", help="Identifies a person, who may be on several rows."),
    click.option("--unit", metavar="NAME", help="The time unit, such as days or months."),
    click.option("--entry", metavar="COL", help="The time or date from which a row was followed."),
    click.option(
        "--observed-from",
        metavar="YYYY-MM-DD",
        help="The file lacks those who left before this day.",
    ),
    click.option("--count", metavar="COL", help="How many units each row stands for."),
    click.option(
        "--repeats",
        type=click.Choice(["history", "separate", "first"]),
        help="An ID's rows: one course over time, separate records, or use the first.",
    ),
    _many("--where", metavar="COL=VALUE", help="Use only these rows."),
)
reading_options = _together(
    _many("--blank", metavar="TEXT", help="A further marker of a blank cell."),
    _many("--type", metavar="COL=KIND", help="Read a column as number, category or date."),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if ambiguous."
    ),
    click.option(
        "--date-order", type=click.Choice(["day", "month"]), help="Which comes first in dates."
    ),
    click.option("--encoding", metavar="NAME", help="The text encoding, if not the one detected."),
    click.option("--sheet", metavar="NAME", help="The Excel sheet to read."),
)
drop_option = _many(
    "--drop", metavar="COL", help="Leave this column out, and ask nothing about it."
)
feature_options = _together(
    drop_option,
    _many("--keep", metavar="COL", help="Use this column although screening leaves it out."),
)
report_option = click.option(
    "--report", type=PATH, metavar="OUT.html", help="Write the report here."
)
