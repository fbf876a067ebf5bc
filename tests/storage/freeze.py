"""Make this format's files, which every later release must read: python -m tests.storage.freeze

Once a release has written a format, its files stay as they are, and a new format adds its own.
"""

import json
from pathlib import Path

import numpy as np

import kernet_core as kc
from kernet_core.data.examples.simulate import subscribers
from kernet_core.data.examples.snapshots import subscriber_snapshots
from kernet_core.storage.model_file import FORMAT_VERSION

FOLDER = Path(__file__).parent
NAMES = ["Leaving", "Staying"]


def with_causes_and_late_entry():
    simulated = subscribers(400, seed=0)
    y, row = simulated.outcome, np.arange(400)
    table = simulated.features[["plan", "auto_renew", "first_week_hours"]].assign(
        days=y.time,
        joined=np.floor(y.time / 2) * (row % 3 == 0),
        status=np.where(y.event, np.where(row % 4, "left", "moved"), "active"),
    )
    table.loc[::9, "first_week_hours"] = np.nan
    outcome = {"time": "days", "entry": "joined", "event": "status", "unit": "days"}
    return kc.study(table, **outcome, event_value="left", competing_value="moved", name=NAMES)


def of_histories():
    table = subscriber_snapshots(300, seed=0, months=12, renewal=4).table()
    outcome = {"time": "tenure_end", "entry": "tenure_start", "event": "cancelled"}
    outcome["event_value"] = "yes"
    return kc.study(
        table, **outcome, id="customer_id", repeats="history", unit="months", name=NAMES
    )


def main() -> None:
    target, expected = FOLDER / f"version{FORMAT_VERSION}.json", {}
    assert not target.exists(), "This format's files are frozen."
    for name, study in {"causes": with_causes_and_late_entry(), "history": of_histories()}.items():
        records, model = study.design.rows.frame[:8], study.model
        curves = model.predict_survival(records)
        expected[name] = {
            "records": json.loads(records.to_json(orient="records")),
            "times": study.horizons,
            "risks": {c: curves.risk(study.horizons, c).tolist() for c in model.causes_},
            "groups": study.groups.assign(records).tolist(),
            "verdict": study.verdict.sentence,
        }
        study.save(FOLDER / f"version{FORMAT_VERSION}_{name}.kernet")
    target.write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
