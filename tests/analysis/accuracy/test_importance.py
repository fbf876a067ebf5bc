import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.analysis import importance
from kernet_core.analysis.importance import permutation_importance
from kernet_core.errors import Cancelled, FeatureError, NotComputable
from kernet_core.models.baselines import Cox, NoFeatures
from kernet_core.survival.metrics.brier import integrated_brier


@pytest.fixture(scope="module")
def cox(clinic):
    return Cox().fit(*clinic)


def test_the_columns_that_drive_the_hazard_come_first(clinic, kernet):
    X, y = clinic
    table = permutation_importance(kernet, X.assign(unused=1), y).set_index("feature")
    assert set(table.index[:2]) == {"age", "stage"} and set(table.index[2:]) == {"marker", "sex"}
    assert table["lower"].iloc[:2].min() > table["upper"].iloc[2:].max()


def test_it_equals_shuffling_and_rescoring_by_hand(clinic, cox):
    X, y = clinic
    rng = np.random.default_rng(1)
    table = permutation_importance(cox, X, y).set_index("feature")
    intact = integrated_brier(cox.predict_survival(X), y)
    for column in X:
        shuffles = (X.assign(**{column: rng.permutation(X[column])}) for _ in range(10))
        rise = np.mean([integrated_brier(cox.predict_survival(S), y) for S in shuffles]) - intact
        assert table.loc[column, "importance"] == pytest.approx(rise, rel=0.1, abs=4e-4)


def test_a_model_that_ignores_features_gives_exactly_zero(clinic):
    table = permutation_importance(NoFeatures().fit(*clinic), *clinic)
    assert (table[["importance", "lower", "upper"]] == 0).all(axis=None)


def test_the_seed_alone_decides_and_the_table_is_left_alone(clinic, cox):
    X, y = clinic
    odd = X.astype({"stage": "category"}).set_axis([0] * len(X))
    before = odd.copy()
    assert permutation_importance(cox, odd, y).equals(permutation_importance(cox, X, y))
    pd.testing.assert_frame_equal(odd, before)


def test_a_small_sample_of_rare_events_estimates_the_same_rise(monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(5000, 2)), columns=["signal", "noise"])
    lifetime = rng.exponential(50 * np.exp(-1.5 * X["signal"]))
    y = kc.Outcome(lifetime.clip(0, 1), lifetime < 1)
    model = Cox().fit(X, y)
    whole = permutation_importance(model, X, y).iloc[0]
    monkeypatch.setattr(importance, "MAX_ROWS", 600)
    sampled = permutation_importance(model, X, y).iloc[0]
    assert sampled["feature"] == "signal"
    assert 0 < sampled["lower"] < whole["importance"] < sampled["upper"]


def test_it_can_be_cancelled_and_names_what_is_wrong(clinic, cox):
    X, y = clinic
    with pytest.raises(Cancelled):
        permutation_importance(cox, X, y, progress=lambda _: True)
    with pytest.raises(FeatureError, match="'age'"):
        permutation_importance(cox, X.drop(columns="age"), y)
    with pytest.raises(NotComputable, match="no events"):
        permutation_importance(cox, X, kc.Outcome(y.time, np.zeros(len(y))))


def test_of_very_many_columns_only_the_most_related_are_shuffled(clinic, cox, monkeypatch):
    monkeypatch.setattr(importance, "MAX_COLUMNS", 3)
    monkeypatch.setattr(importance, "WIDE_INPUTS", 3)
    assert set(permutation_importance(cox, *clinic)["feature"]) == {"age", "stage"}
