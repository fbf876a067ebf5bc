"""One spelling for a category's value, however it was typed or stored."""

import re
import unicodedata
from typing import Any

import numpy as np

_WHOLE_WITH_ZEROS = re.compile(r"(-?\d+)\.0+")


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
