import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import kernet_core as kc

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KERNET_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def clinic():
    """900 made-up patients with numbers, text and blanks. Age and stage drive the hazard."""
    rng = np.random.default_rng(0)
    n = 900
    X = pd.DataFrame(
        {
            "age": rng.normal(60, 10, n).round(),
            "stage": rng.choice(["I", "II", "III"], n),
            "marker": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(size=n).round(2)),
            "sex": rng.choice(["female", "male"], n),
        }
    )
    log_hazard = (X["age"] - 60) / 15 + X["stage"].map({"I": -1, "II": 0, "III": 1})
    lifetime = rng.exponential(300 / np.exp(log_hazard))
    leaves = rng.uniform(100, 900, n)
    return X, kc.Outcome(np.ceil(np.minimum(lifetime, leaves)), lifetime <= leaves)


@pytest.fixture(scope="session")
def kernet(clinic):
    """The default kernet fitted on `clinic`. Shared: copy it before changing it."""
    return kc.SurvivalKernet(random_state=0).fit(*clinic)


@pytest.fixture(scope="session")
def clinic_file(clinic, tmp_path_factory):
    """`clinic` as its owner would save it, with an ID and a status in words."""
    X, y = clinic
    table = X.assign(days=y.time.astype(int), status=np.where(y.event, "dead", "alive"))
    table.insert(0, "patient_id", [f"P{number:03}" for number in range(1, len(X) + 1)])
    path = tmp_path_factory.mktemp("files") / "clinic.csv"
    table.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def study(clinic_file):
    """`clinic_file` analysed as the dashboard would: cross-fitted."""
    outcome = {"time": "days", "event": "status", "event_value": "dead", "unit": "days"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNET_CACHE", str(clinic_file.with_name("cache")))
        return kc.study(clinic_file, id="patient_id", **outcome)


@pytest.fixture(scope="session")
def fit(study):
    return study.fit
