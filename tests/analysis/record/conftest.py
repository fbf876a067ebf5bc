import numpy as np
import pytest

import kernet_core as kc


@pytest.fixture(scope="package")
def two_causes(clinic):
    """`clinic`, in which men may also have a stroke first."""
    X, y = clinic
    stroke = np.ceil(np.random.default_rng(1).exponential(np.where(X["sex"] == "male", 400, 2000)))
    status = np.where(stroke < y.time, "stroke", np.where(y.event, "dead", "alive"))
    return X, kc.Outcome.from_status(np.minimum(stroke, y.time), status, "dead", ["stroke"])


@pytest.fixture(scope="package")
def competing(two_causes):
    return kc.SurvivalKernet(random_state=0).fit(*two_causes)
