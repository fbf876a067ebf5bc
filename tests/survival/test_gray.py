import json
from pathlib import Path

import numpy as np
import pytest

import kernet_core as kc
from kernet_core.errors import NotComputable
from kernet_core.survival.gray import gray_test

CASES = json.loads(Path(__file__).with_name("gray_values.json").read_text())["cases"]


@pytest.mark.parametrize("name", CASES)
def test_equals_cmprsk(name):
    case = CASES[name]
    others = range(2, max(case["status"]) + 1)
    y = kc.Outcome.from_status(case["time"], case["status"], 1, others, count=case["count"])
    for k, statistic in enumerate(case["statistic"]):
        ours = gray_test(y, case["group"], cause=k + 1)
        assert ours.statistic == pytest.approx(statistic, abs=1e-9)
        assert ours.p_value == pytest.approx(case["p_value"][k], abs=1e-9)
        assert ours.degrees == case["degrees"][k]


def late_entrants(rng, shares, n=500):
    """Groups that enter at different times, and whose competing events come at different times."""
    group = rng.integers(0, 2, n)
    status = np.where(rng.random(n) < np.take(shares, group), 1, 2)
    time = rng.exponential(np.where(status == 1, 1, 0.5 + group))
    entry = rng.uniform(0, 0.5 + group) * (rng.random(n) < 0.7)
    leaves = entry + rng.uniform(0.2, 3, n)
    seen = time > entry
    status, time = np.where(time <= leaves, status, 0), np.minimum(time, leaves)
    return kc.Outcome.from_status(time[seen], status[seen], 1, [2], entry[seen]), group[seen]


@pytest.mark.parametrize(
    ("shares", "low", "high"), [((0.4, 0.4), 0.02, 0.08), ((0.3, 0.6), 0.9, 1)]
)
def test_under_late_entry_it_keeps_its_level_and_finds_a_difference(shares, low, high):
    rng = np.random.default_rng(0)
    rejected = [gray_test(*late_entrants(rng, shares)).p_value < 0.05 for _ in range(300)]
    assert low <= np.mean(rejected) <= high


@pytest.mark.parametrize(("status", "labels"), [([2, 2, 0], [0, 1, 1]), ([1, 2, 0], [0, 0, 0])])
def test_nothing_to_compare_is_said(status, labels):
    with pytest.raises(NotComputable):
        gray_test(kc.Outcome.from_status([1, 2, 3], status, 1, [2]), labels)
