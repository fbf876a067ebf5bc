"""A validation as plain values, for `kernet validate --json`. A missing number is null."""

from typing import Any

import numpy as np
import pandas as pd

from kernet_core.analysis.accuracy.measures import BRIER, CONCORDANCE, STANDARD
from kernet_core.analysis.accuracy.results import Accuracy
from kernet_core.analysis.accuracy.validation import Validation

_OVERALL = {CONCORDANCE: "concordance", BRIER: "integrated_brier"}


def validation_json(validation: Validation) -> dict[str, Any]:
    cohort, accuracy = validation.cohort, validation.accuracy
    reasons = cohort.left_out.groupby("reason", observed=True)["row"]
    found = {
        "at": list(accuracy.horizons),
        "unit": accuracy.unit,
        "rows": accuracy.n_rows,
        "people": accuracy.y.n_people,
        "unseen": validation.rows.unseen,
        **_scores(accuracy),
        "notes": [*cohort.caveats, *accuracy.notes],
        "left_out": {str(reason): rows.tolist() for reason, rows in reasons},
    }
    if others := accuracy.other_causes:
        found["causes"] = {cause: _scores(each) for cause, each in others.items()}
    if (subgroups := accuracy.subgroups) is not None:
        found["subgroups"] = {
            name: {key: int(rows[key].iloc[0]) for key in ("rows", "events")}
            | {"models": _by_model(rows, "estimate")}
            for name, rows in subgroups.groupby("subgroup", sort=False)
        }
    return found


def _scores(accuracy: Accuracy) -> dict[str, Any]:
    models, off = _by_model(accuracy.standard, "estimate"), accuracy.miscalibrated
    for name, differences in _by_model(accuracy.standard_differences, "difference").items():
        models[name]["kernet_minus"] = differences
    for name, measure, value in accuracy.scores[["model", "measure", "estimate"]].to_numpy():
        if name in models and measure in _OVERALL:
            models[name][_OVERALL[measure]] = _plain(value)
    models = {name: found | {"miscalibrated": name in off} for name, found in models.items()}
    return {"events": accuracy.n_events, "verdict": accuracy.verdict, "models": models}


def _by_model(table: pd.DataFrame, value: str) -> dict[str, dict[str, Any]]:
    """A list per measure with a number per horizon, and their limits under "intervals"."""
    models: dict[str, dict[str, Any]] = {}
    for name, own in table.groupby("model", sort=False):
        parts = {STANDARD[str(m)]: rows for m, rows in own.groupby("measure", sort=False)}
        limits = {key: _plain(rows[["lower", "upper"]]) for key, rows in parts.items()}
        models[str(name)] = {key: _plain(rows[value]) for key, rows in parts.items()}
        models[str(name)]["intervals"] = limits
    return models


def _plain(values: Any) -> Any:
    numbers = np.asarray(values, dtype=float)
    return np.ma.masked_invalid(numbers).tolist()
