"""Bring the header of an earlier format up to the present one."""

from typing import Any

import numpy as np

from kernet_core.survival.causes import ONE_CAUSE

Header = dict[str, Any]


def migrated(header: Header) -> Header:
    return _from_format_1(header) if header["format_version"] == 1 else header


def _from_format_1(header: Header) -> Header:
    """Format 1 knew one cause and no late entry, and kept its context and sketch on one card."""
    card, state, encoding = header["card"], dict(header["state"]), header["encoding"]
    if "counts" in state:
        state["counts"] = state["counts"] | {"outcomes": _table(state["counts"]["outcomes"])}
        state["tuned"] = state["tuned"] and _table(state["tuned"])
        state["sketch"] = card["sketch"]
    outcome, reading = dict(card["outcome"] or {}), dict(card["reading"])
    outcome["end"] = [outcome["end"]] if outcome.get("end") else []
    # It censored every other status without being told to.
    if len(card["censored_values"]) > 1:
        outcome["censored_values"] = card["censored_values"]
    reading["earlier_file"] = reading.pop("precedent")
    origin = {name: card[name] for name in ("censored_values", "caveats")}
    context = {
        "origin": origin | {"outcome": outcome, "reading": reading},
        "split": {"fingerprint": card["fingerprint"], "seed": card["split_seed"], "hold_out": 0.25},
        "grouping": {
            "linkage": card["linkage"],
            "names": card["group_names"],
            "of_cluster": card["group_of_cluster"],
        },
    }
    seen = [feature["name"] for feature in encoding["features"]]
    # It did not record an array's unusable columns, so those are still matched by their numbers.
    named = not all(map(str.isdecimal, seen))
    encoding = encoding | {"seen": seen if named else [], "named": named}
    encoding["date_columns"] = card["date_features"]
    return header | {"state": state, "context": context, "encoding": encoding, "causes": ONE_CAUSE}


def _table(summaries: Header) -> Header:
    at_risk = summaries["at_risk"]
    entered = at_risk * (np.arange(at_risk.shape[1]) == 0)
    return {"by_cause": summaries["events"][None], "at_risk": at_risk, "entered": entered}
