"""Files that users have saved must open, and forecast as they did. freeze.py made these."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.storage.context import context_of
from kernet_core.storage.model_file import to_bytes

FOLDER = Path(__file__).parent
EXPECTED = json.loads((FOLDER / "version1.json").read_text())
RECORDS = pd.DataFrame(EXPECTED["records"])


@pytest.mark.parametrize("name", ["default", "published", "gp"])
def test_a_version_1_file_forecasts_as_when_it_was_saved(name):
    model = kc.load(FOLDER / f"version1_{name}.kernet")
    survival = model.predict_survival(RECORDS).at(EXPECTED["times"])
    np.testing.assert_allclose(survival, EXPECTED[name]["survival"], atol=1e-9, equal_nan=False)
    assert (context_of(model).origin.outcome.event_values, context_of(model).unit) == (
        ("yes",),
        "days",
    )


@pytest.mark.parametrize("name", ["default", "published"])
def test_a_version_1_file_keeps_its_groups(name):
    groups = kc.superclusters(kc.load(FOLDER / f"version1_{name}.kernet"))
    assert groups.names == ("Leaving", "Staying")
    assert groups.assign(RECORDS).tolist() == EXPECTED[name]["groups"]


@pytest.mark.parametrize("name", ["default", "published", "gp"])
def test_a_version_1_file_can_be_saved_again(name):
    model = kc.load(io.BytesIO(to_bytes(kc.load(FOLDER / f"version1_{name}.kernet"))))
    survival = model.predict_survival(RECORDS).at(EXPECTED["times"])
    np.testing.assert_allclose(survival, EXPECTED[name]["survival"], atol=1e-9)


@pytest.mark.parametrize("name", ["causes", "history"])
def test_a_version_2_file_keeps_its_forecasts_groups_verdict_and_refits(name):
    expected = json.loads((FOLDER / "version2.json").read_text())[name]
    model, records = kc.load(FOLDER / f"version2_{name}.kernet"), pd.DataFrame(expected["records"])
    for cause, risks in expected["risks"].items():
        found = model.predict_survival(records).risk(expected["times"], cause)
        np.testing.assert_allclose(found, risks, atol=1e-9)
    groups, context = kc.superclusters(model), context_of(model)
    assert groups.names == ("Leaving", "Staying")
    assert groups.assign(records).tolist() == expected["groups"]
    assert context.grouping.summary.verdict.sentence == expected["verdict"]
    assert all(kc.load(io.BytesIO(refit)).n_clusters_ for refit in context.split.refits)
