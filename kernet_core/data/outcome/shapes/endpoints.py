"""Signs that several endpoints are stacked in one table."""

import re

import numpy as np
import pandas as pd

from kernet_core.data.levels import level_key, level_label
from kernet_core.data.outcome.questions import Answer, Question
from kernet_core.data.outcome.shapes.glimpse import Glimpse, Sharing
from kernet_core.phrases import quoted_list

_ENDPOINT_NAME = re.compile(r"^(param(cd|n)?|end ?point( (name|code|type))?)$")
_PERHAPS_ENDPOINT = re.compile(
    r"param|end ?point|^etype$|\b(event|outcome) (type|name)\b|^outcome$"
)
_ENDPOINTS = {"os", "pfs", "dfs", "rfs", "efs", "dss", "ttp", "pfi", "dfi", "overall survival"}
_MAX_ENDPOINTS = 12


def named_endpoints(glimpse: Glimpse) -> Question | None:
    """CDISC's PARAMCD and its like need no further sign."""
    for name, words in glimpse.words.items():
        if (
            _ENDPOINT_NAME.search(words)
            and 1 < glimpse.frame[name].take(glimpse.rows).nunique() <= 50
        ):
            return _which_endpoint(glimpse, name, next(iter(glimpse.sharing), None))
    return None


def stacked_endpoints(glimpse: Glimpse, shared: Sharing, by_name: bool) -> Question | None:
    """Each person has a row of each kind. Unlike with two eyes, one kind always lasts longest."""
    rows = shared.rows
    if np.bincount(shared.people).max() > _MAX_ENDPOINTS:
        return None
    for name, named in glimpse.columns(_PERHAPS_ENDPOINT):
        codes, kinds = pd.factorize(glimpse.frame[name].take(rows))
        cells = shared.people * len(kinds) + codes
        if not 2 <= len(kinds) <= _MAX_ENDPOINTS or codes.min() < 0 or len(set(cells)) < len(rows):
            continue
        times = np.full((shared.people.max() + 1, len(kinds)), np.nan)
        times.flat[cells] = glimpse.records.given.time[rows]
        named = named or bool(_ENDPOINTS & set(map(level_key, kinds)))
        longest = times[:, np.nanmean(times, axis=0).argmax(), None]
        shorter, longer = (times < longest).sum(), (times > longest).sum()
        # One of two eyes may well last longer, but hardly one of many teeth.
        ordered = shorter >= 10 and longer <= 0.02 * (len(kinds) - 1) * shorter
        if np.isnan(times).mean() < 0.3 and (named if by_name else ordered):
            return _which_endpoint(glimpse, name, shared)
    return None


def _which_endpoint(glimpse: Glimpse, name: str, shared: Sharing | None) -> Question:
    # PARAMCD is shorter to type than the PARAM that spells it out.
    name = next(
        (c for c, words in glimpse.words.items() if words == f"{glimpse.words[name]}cd"), name
    )
    kinds = [level_label(kind) for kind in glimpse.frame[name].take(glimpse.rows).dropna().unique()]
    picture = None
    if shared:
        rows = shared.rows[np.argsort(shared.people, kind="stable")][:_MAX_ENDPOINTS]
        labels = zip(glimpse.ids(shared, rows), glimpse.frame[name].take(rows), strict=True)
        picture = glimpse.picture(
            rows, [f"{who}: {level_label(kind)}" for who, kind in labels], 0.0
        )
    return Question(
        name,
        f"The table stacks several endpoints in '{name}': {quoted_list(kinds)}. A curve of them "
        "all together means nothing. Which one do you want?",
        (
            *(Answer(kind, {"where": f"{name}={kind}"}) for kind in kinds[:_MAX_ENDPOINTS]),
            Answer("They are not endpoints: use every row", {"keep": name}),
        ),
        follow_up=picture,
    )
