"""Signs that a row stands for several units."""

import re

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Floats
from kernet_core.data.outcome.questions import Answer, Question
from kernet_core.data.outcome.shapes.glimpse import Glimpse

_UNITS = r"units|people|persons|patients|subjects|cases|customers|subscribers|users|accounts|obs"
_SURELY = re.compile(
    r"(counts?|freq|anzahl|effectif|number in state|((n|no|num|number|count)( of)? (units|obs))"
    r"|unit count)"
)
# Each of these is also the name of an ordinary feature.
_PERHAPS = re.compile(
    rf"^((n|no|num|number|count)( of)? )?({_UNITS}|items|devices|records|rows)( count)?$"
    rf"|^(n|num|number|frequency|(case )?weights?|wt|w|qty|quantity|size|total)$"
    r"|^(menge|stück|häufigkeit|aantal|antal|nombre|quantité|cantidad|frecuencia|quantidade)$"
    rf"|^{_SURELY.pattern}$"
)
_MAX_COLUMNS = 12


def count_question(glimpse: Glimpse) -> Question | None:
    records, rows = glimpse.records, glimpse.rows
    if records.definition.count:
        return None
    ended = records.given.cause[rows] > 0
    for name, named in glimpse.columns(_PERHAPS):
        if glimpse.frame[name].dtype.kind not in "iuf":
            continue
        counts = glimpse.frame[name].take(rows).to_numpy(float, na_value=np.nan)
        if not ((counts >= 0) & (counts % 1 == 0)).all() or counts.max() < 2:
            continue
        # A row with an ID is most likely one person's.
        named = named and not records.definition.id
        surely = named and _SURELY.fullmatch(glimpse.words[name]) and (counts > 0).mean() > 0.8
        if (
            surely
            or _survivors_in_bulk(counts, ended, named)
            or (not records.definition.id and _tallied(glimpse, name, 6 if named else 12))
        ):
            return _question(glimpse, name, counts, ended)
    return None


def _question(glimpse: Glimpse, name: str, counts: Floats, ended: Bools) -> Question:
    shown = np.union1d(np.argsort(-counts)[:3], np.flatnonzero(ended)[:4])
    rows = glimpse.rows[shown]
    names = [f"{who} × {n:,.0f}" for who, n in zip(glimpse.names(rows), counts[shown], strict=True)]
    return Question(
        name,
        f"'{name}' looks like a number of units, up to {counts.max():,.0f} in a row. Counting such "
        "a row once distorts every curve. Does a row stand for that many?",
        Answer.giving("count", name),
        follow_up=glimpse.picture(rows, names, 0.0),
    )


def _survivors_in_bulk(counts: Floats, ended: Bools, named: bool) -> bool:
    """A life test lists failures singly or in small batches, and survivors in a few large rows."""
    failures, survivors = counts[ended], counts[~ended]
    if (
        counts.min() < 1
        or len(failures) < 3
        or not 0 < len(survivors) <= (1 + named) * len(failures)
    ):
        return False
    singly = (failures == 1).mean() >= 0.85 and np.median(survivors) > 1
    dwarfed = np.median(survivors) >= 5 * failures.max() and len(survivors) <= len(failures) / 3
    return bool((singly or dwarfed or named) and survivors.mean() >= 4 * failures.mean())


def _tallied(glimpse: Glimpse, name: str, least: int) -> bool:
    """No two rows are alike in the other columns, though by chance at `least` so many would be."""
    if glimpse.frame.shape[1] > _MAX_COLUMNS:
        return False
    others = glimpse.frame.take(glimpse.rows).drop(columns=name)
    codes = np.column_stack([pd.factorize(column)[0] for _, column in others.items()])
    shuffled = np.random.default_rng(0).permuted(codes, axis=0)
    real, by_chance = (pd.DataFrame(table).duplicated().sum() for table in (codes, shuffled))
    return bool(real == 0 and by_chance >= least)
