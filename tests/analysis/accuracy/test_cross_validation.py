import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.analysis import cross_validation
from kernet_core.analysis.cross_validation import cross_validate
from kernet_core.errors import Cancelled, NotComputable, SettingError
from kernet_core.models.baselines import Cox, NoFeatures, XGBoostCox


class Memoriser(NoFeatures):
    """Forecasts perfectly for anyone it was fitted on, and alike for everyone else."""

    def _fit(self, rows, rng, tracker):
        self.seen_ = dict(zip(rows.frame["person"], rows.y.time, strict=True))

    def _predict_survival(self, frame):
        ends = frame["person"].map(self.seen_).fillna(0.5).to_numpy()
        return kc.SurvivalCurves(np.array([0.0, 1]), np.column_stack([np.ones(len(ends)), ends]))


def score(result, model, measure="Concordance"):
    return result.scores.set_index(["model", "measure"]).loc[(model, measure)]


@pytest.fixture(scope="module")
def small(clinic):
    return clinic[0][:250], clinic[1][:250]


@pytest.fixture(scope="module")
def result(small):
    return cross_validate(Cox(), *small, others={"Trees": XGBoostCox()})


def test_every_row_is_scored_for_every_model(result):
    assert list(result.forecasts) == ["Model", "No features", "Cox", "XGBoost", "Trees"]
    assert result.n_rows == 250 and result.scores["estimate"].notna().all()
    assert score(result, "Model")["lower"] > 0.6


def test_no_features_scores_one_half_and_is_one_group(result):
    assert score(result, "No features")["estimate"] == 0.5
    assert score(result, "No features", "Mean AUC")["estimate"] == pytest.approx(0.5)
    assert result.calibration(200).query("model == 'No features'")["n"].tolist() == [250]


def test_curves_are_those_of_a_fit_without_the_fold_to_the_shortest_follow_up(result, small):
    X, y = small
    assert result.follow_up == min(y.time[result.folds != fold].max() for fold in range(5))
    held, times = result.folds == 2, np.linspace(0, result.follow_up, 50)
    expected = Cox().fit(X[~held], y[~held]).predict_survival(X[held])
    assert result.forecasts["Model"][held].at(times) == pytest.approx(expected.at(times))


def test_the_seed_alone_decides_and_the_model_is_left_unfitted(result, small):
    model, reports = XGBoostCox(), []
    again = cross_validate(Cox(), *small, others={"Trees": model}, progress=reports.append)
    assert again.scores.equals(result.scores)
    assert vars(model) == {"random_state": None}
    assert (np.diff([report.fraction for report in reports]) > -1e-12).all()


def test_a_persons_rows_cannot_leak_between_folds():
    person = np.tile(np.arange(60), 3)
    X = pd.DataFrame({"person": person})
    y = kc.Outcome(np.random.default_rng(0).random(60)[person], np.ones(180))
    leaking, apart = (
        cross_validate(Memoriser(), X, y, groups=g, n_folds=3) for g in (None, person)
    )
    assert score(leaking, "Model")["estimate"] > 0.8
    assert score(apart, "Model")["estimate"] == 0.5


def test_a_large_cohort_is_scored_on_a_stated_sample(clinic, monkeypatch):
    monkeypatch.setattr(cross_validation, "SCORED_ROWS", 300)
    result = cross_validate(Cox(), *clinic, n_folds=2)
    assert "300 of the 900 rows" in result.notes[1]
    assert score(result, "Model")["lower"] > 0.6


def test_a_baseline_that_fails_in_any_fold_is_left_out_of_all(small):
    X, y = small
    result = cross_validate(Cox(), X, kc.Outcome(y.time, np.arange(250) < 6))
    assert "XGBoost" not in result.forecasts
    assert sum("XGBoost is left out" in note for note in result.notes) == 1


def test_it_can_be_cancelled_and_names_what_is_wrong(small):
    X, y = small
    with pytest.raises(Cancelled):
        cross_validate(Cox(), X, y, progress=lambda report: report.fraction > 0.1)
    with pytest.raises(SettingError, match="n_folds"):
        cross_validate(Cox(), X, y, n_folds=1)
    with pytest.raises(NotComputable, match="fewer folds"):
        cross_validate(Cox(), X, kc.Outcome(y.time, np.arange(250) < 4))
