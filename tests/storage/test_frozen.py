"""Files that users have saved must open, and forecast as they did. freeze.py made these."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.storage.context import context_of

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
