import numpy as np

import kernet_core as kc
from kernet_core.analysis.accuracy import evaluate


def test_the_interval_stays_tight_when_the_safest_rows_have_no_events():
    rng, times = np.random.default_rng(1), np.linspace(0, 5, 21)
    rates = np.stack([np.exp(rng.normal(-6, 1.8, 2500)), np.full(2500, 0.02)])
    ends = rng.exponential(1 / rates)
    status = np.where(ends.min(axis=0) < 5, ends.argmin(axis=0) + 1, 0)
    y = kc.Outcome.from_status(ends.min(axis=0).clip(max=5), status, competing=[2])
    hazards = np.repeat(-np.expm1(-rates / 4)[..., None], 20, axis=2)
    truth = kc.SurvivalCurves.from_hazards(times[1:], hazards, 5, y.causes)
    scores = evaluate({"truth": truth}, y, at=[2]).standard
    assert scores.loc[scores["measure"] == "ICI", "upper"].iloc[0] < 0.02
