"""Make the version 1 files that every release must read: python -m tests.storage.freeze

Once a release has written format 1, these files stay as they are, and a new format adds its own.
"""

import json
from dataclasses import astuple
from pathlib import Path

import numpy as np

import kernet_core as kc
from kernet_core.analysis.training import Design
from kernet_core.data.examples.simulate import subscribers
from kernet_core.data.features.screening import Selection
from kernet_core.data.outcome.cohort import build_cohort
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.table import Table
from kernet_core.models.gp.forecast import Draws
from kernet_core.storage.model_file import FORMAT_VERSION

FOLDER = Path(__file__).parent
TIMES = [10, 30, 100, 365]
FEATURES = ["plan", "auto_renew", "first_week_hours"]
MODELS = {
    "default": kc.SurvivalKernet(random_state=0),
    "published": kc.SurvivalKernet(
        method="cold", fine_tune=True, hidden_layers=(8,), time_steps=12, random_state=0
    ),
    "gp": kc.GaussianProcessSurvival(random_state=0),
}


def main() -> None:
    assert FORMAT_VERSION == 1, "Only a release that writes format 1 can make these files."
    simulated = subscribers(500, seed=0)
    frame = simulated.features[FEATURES].assign(
        days=simulated.outcome.time, left=np.where(simulated.outcome.event, "yes", "no")
    )
    frame.loc[::9, "first_week_hours"] = np.nan
    definition = OutcomeDefinition(("days",), "left", ("yes",), unit="days")
    cohort = build_cohort(Table.from_frame("subscribers", frame), definition)
    design = Design(cohort, Selection(FEATURES, {}), seed=0)
    records = subscribers(8, seed=1).features[FEATURES].astype({"plan": object})
    records.loc[0, "first_week_hours"], records.loc[1, "plan"] = np.nan, "weekly"

    expected = {"times": TIMES, "records": json.loads(records.to_json(orient="records"))}
    for name, unfitted in MODELS.items():
        model, facts = design.fit(unfitted), {}
        if isinstance(model, kc.SurvivalKernet):
            groups = kc.superclusters(model, 2).rename(["Leaving", "Staying"])
            model, facts = groups.model, {"groups": groups.assign(records).tolist()}
        else:
            # A few draws test the format as well as 500 do, in a much smaller file.
            ends, coefficients, baselines = astuple(model.draws_)
            model.draws_ = Draws(ends, coefficients[..., :8], baselines[..., :8])
        expected[name] = facts | {"survival": model.predict_survival(records).at(TIMES).tolist()}
        kc.save(model, FOLDER / f"version1_{name}.kernet")
    (FOLDER / "version1.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
