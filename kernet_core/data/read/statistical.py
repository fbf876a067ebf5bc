"""SAS, SPSS and Stata data files, with their labels."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kernet_core.data.read.frames import read_frame
from kernet_core.data.read.layout import Grid
from kernet_core.data.read.options import ColumnType, ReadOptions
from kernet_core.data.read.sources import Source
from kernet_core.errors import FileError

# Each of pyreadstat's readers, and how its files start. Older Stata files start with a version.
_READERS = {
    "read_sav": (b"$FL2", b"$FL3"),
    "read_sas7bdat": (b"\0" * 12 + b"\xc2\xea\x81\x60",),
    "read_xport": (b"HEADER RECORD*",),
    "read_dta": (
        b"<stata_dta>",
        *(bytes([version, order, 1, 0]) for version in range(104, 116) for order in (1, 2)),
    ),
}
SIGNATURES = tuple(start for starts in _READERS.values() for start in starts)


def read_statistical(source: Source, start: bytes, options: ReadOptions) -> Grid:
    import pyreadstat

    read = getattr(
        pyreadstat, next(n for n, starts in _READERS.items() if start.startswith(starts))
    )
    try:
        with source.open() as file:
            about = read(file, metadataonly=True, encoding=options.encoding)[1]
            source.check_shape(about.number_rows or 0, about.number_columns)
            file.seek(0)
            frame, about = read(file, encoding=options.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise FileError(
            f"'{source.name}' could not be read as a SAS, SPSS or Stata file ({error}). Export or "
            "upload it again. If its text is the cause, name its encoding."
        ) from None
    for name, labels in about.variable_value_labels.items():
        if name in frame:
            frame[name] = _labelled(frame[name], labels, options.types.get(name))
    labels = {name: label for name, label in about.column_names_to_labels.items() if label}
    return replace(read_frame(frame), labels=labels)


def _labelled(column: pd.Series, labels: dict[Any, str], wanted: ColumnType | None) -> pd.Series:
    """Codes as their labels. A scale that is labelled only here and there stays numbers.

    Even then a code that lies off the scale, such as 999 for 'refused', is no number.
    """
    values = column.dropna().unique()
    bare = [value for value in values if value not in labels]
    numeric = pd.api.types.is_numeric_dtype(column.infer_objects())
    if wanted == "category" or not numeric or (wanted is None and not bare):
        named = {value: labels.get(value, value) for value in values}
        order = list(dict.fromkeys(named.values()))
        return pd.Series(pd.Categorical(column.map(named), categories=order), column.index)
    low, high = (min(bare), max(bare)) if bare else (-np.inf, np.inf)
    steps = np.array(sorted(code for code in labels if not isinstance(code, str)))
    while high + 1 in steps and np.isfinite(high):
        high += 1
    while low - 1 in steps and low >= 1:
        low -= 1
    off = {code: labels[code] for code in steps.tolist() if not low <= code <= high}
    return column.astype(object).mask(column.isin(list(off)), column.map(off))
