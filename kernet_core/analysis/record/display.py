"""Sentences and small tables, as a terminal or a notebook shows them."""

import pandas as pd
from markupsafe import Markup

_SHARES = dict.fromkeys(["risk", "lower", "upper", "overall", "unseen", "share"], "{:.1%}".format)
_FORMATS = _SHARES | {"kernel_weight": "{:.3f}".format, "contribution": "{:+.1%}".format}
_STYLE = {"index": False, "formatters": _FORMATS, "float_format": "{:,.6g}".format, "na_rep": "–"}


def as_text(lines: list[str], tables: dict[str, pd.DataFrame]) -> str:
    parts = [f"\n{title}\n{table.to_string(**_STYLE)}" for title, table in tables.items()]
    return "\n".join([*lines, *parts])


def as_html(lines: list[str], tables: dict[str, pd.DataFrame]) -> str:
    """Everything is escaped, since names and levels come from the user's file."""
    parts = [Markup("<p>{}</p>").format(line) for line in lines]
    for title, table in tables.items():
        body = Markup(table.to_html(escape=True, border=0, **_STYLE))
        parts.append(Markup("<h4>{}</h4>{}").format(title, body))
    return str(Markup().join(parts))
