"""A format 1 model reads its training file as it did, though new tables are asked more."""

import hashlib

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from kernet_core.analysis.design import fingerprint
from kernet_core.data.outcome.cohort import build_cohort
from kernet_core.data.read.table import Table
from kernet_core.storage.context import Context
from kernet_core.storage.migrations import migrated


def test_statuses_that_were_censored_in_silence_stay_censored():
    frame = pd.DataFrame({"days": np.arange(1.0, 10), "status": ["D", "C", "CL"] * 3})
    outcomes = frame["days"].to_numpy().tobytes() + (frame["status"] == "D").to_numpy().tobytes()
    card = {
        "outcome": {"time": ["days"], "event": "status", "event_values": ["D"], "end": None},
        "reading": {"precedent": None},
        "censored_values": ["C", "CL"],
        "fingerprint": hashlib.sha256(outcomes).hexdigest(),
        "split_seed": 0,
        "linkage": "ward",
    } | {name: [] for name in ("caveats", "group_names", "group_of_cluster", "date_features")}
    header = {"format_version": 1, "card": card, "state": {}, "encoding": {"features": []}}
    context = TypeAdapter(Context).validate_python(migrated(header)["context"])
    cohort = build_cohort(Table.from_frame("old", frame), context.origin.outcome, stored=True)
    assert fingerprint(cohort) == context.split.fingerprint and context.split.hold_out == 0.25
