"""One spelling for a category's value, however it was typed or stored."""

import re
import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np

_WHOLE_WITH_ZEROS = re.compile(r"(-?\d+)\.0+")
# A comma before three digits may mark thousands.
_NUMBER = re.compile(r"-?\d*(?:\d|\.\d+|,\d\d?)")


def level_label(value: Any) -> str:
    """The value as people write it: 2.0 is "2", and stray spaces are dropped."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return " ".join(str(value).split())


def level_key(value: Any) -> str:
    """What spellings of one level share: 2, "2.0" and " 2" agree, as do Yes and "YES."."""
    label = unicodedata.normalize("NFKC", level_label(value)).casefold()
    label = label.removesuffix(".") or label
    whole = _WHOLE_WITH_ZEROS.fullmatch(label)
    return whole[1] if whole else label


def number_key(value: Any) -> Decimal | None:
    """The number that a level spells, if any: "01", "1,0" and 1 agree."""
    label = level_key(value)
    return Decimal(label.replace(",", ".")) if _NUMBER.fullmatch(label) else None
