"""Writes dcurves_values.json: net benefit on the rows of r_values.json, by the dcurves package.

Run it in this folder, after `pip install dcurves`.
"""

import json
from pathlib import Path

import pandas as pd
from dcurves import dca

THRESHOLDS = [0.05, 0.155, 0.255, 0.405, 0.555]

if __name__ == "__main__":
    stored = json.loads(Path("r_values.json").read_text())
    table = dca(
        pd.DataFrame(stored["rows"]),
        "event",
        ["risk"],
        THRESHOLDS,
        time=stored["horizon"],
        time_to_outcome_col="time",
    )
    found = {name: rows["net_benefit"].tolist() for name, rows in table.groupby("model")}
    Path("dcurves_values.json").write_text(json.dumps({"thresholds": THRESHOLDS} | found) + "\n")
