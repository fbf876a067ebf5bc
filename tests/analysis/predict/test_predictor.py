from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.analysis.predict.predictor import Predictor
from kernet_core.analysis.predict.run import PredictionRun, in_parts
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.origin import Origin
from kernet_core.data.read.reading import iter_frames
from kernet_core.errors import FeatureError, SettingError
from kernet_core.models.kernet import net
from kernet_core.progress import Tracker
from kernet_core.storage.context import with_context

STATUS = OutcomeDefinition(("days",), "status", ("Dead",), id="patient", unit="days")
DATES = OutcomeDefinition(start="joined", end=("left",), unit="days")


@pytest.fixture(scope="module")
def X(clinic):
    return clinic[0]


def predictor(model, horizons=(30, 365), outcome=STATUS, censored=(), **options):
    model = with_context(model, origin=Origin(outcome, censored_values=censored))
    return Predictor(kc.superclusters(model, 3), horizons, **options)


def assert_equal_to(scores, curves):
    median = np.where(np.isinf(curves.median), np.nan, curves.median)
    expected = np.column_stack([1 - curves.at([30, 365]), median, curves.restricted_mean(365)])
    found = scores[["risk_30", "risk_365", "median", "restricted_mean_365"]]
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_one_row_out_per_row_in_with_the_models_own_forecasts(kernet, X):
    shuffled, made = X.sample(frac=1, random_state=0), predictor(kernet)
    scores = made.predict(shuffled.assign(patient=shuffled.index))
    assert list(scores) == [
        *("patient", "group", "risk_30", "risk_365", "median", "restricted_mean_365"),
        *(f"{what}_{n}" for n in (1, 2, 3) for what in ("cluster", "share")),
        *("similar_records", "support", "note"),
    ]
    assert scores["patient"].tolist() == shuffled.index.tolist()
    assert_equal_to(scores, kernet.predict_survival(shuffled))
    assert scores["group"].tolist() == [made.groups.names[n] for n in made.groups.assign(shuffled)]
    assert (scores["median"].isna() == scores["note"].str.contains("median not reached")).all()


@pytest.mark.parametrize("search", ["exact", "indexed"])
@pytest.mark.parametrize("copies", [1, 50])
def test_risk_given_tenure_conditions_the_curve(kernet, X, monkeypatch, search, copies):
    if search == "indexed":
        monkeypatch.setattr(net, "MAX_EXACT_EXEMPLARS", 0)
    grid, rng = kernet.grid_, np.random.default_rng(0)
    edges = [0, *grid.ends, grid.follow_up - 365, grid.follow_up, np.nan]
    tenure = rng.permutation(np.r_[edges, rng.uniform(0, 1000, 150 * copies)])
    rows = X.sample(len(tenure), replace=True, random_state=0).assign(tenure=tenure)
    scores = predictor(kernet, given="tenure").predict(rows)
    assert_equal_to(scores, kernet.predict_survival(rows).given(tenure))
    np.testing.assert_array_equal(scores["time_survived"], tenure)


def test_events_at_time_zero(clinic):
    X, y = clinic[0][:80], clinic[1][:80]
    model = kc.SurvivalKernet(random_state=0).fit(X, kc.Outcome(y.time * (y.time > 40), y.event))
    curves = model.predict_survival(X)
    assert_equal_to(predictor(model).predict(X), curves)
    assert_equal_to(predictor(model, given="t").predict(X.assign(t=0)), curves.given(0))


@pytest.mark.parametrize("most_exact", [0, 8192], ids=["indexed", "exact"])
@pytest.mark.parametrize("elapsed", [None, 200.0])
def test_leading_clusters_are_those_of_the_evidence(kernet, X, monkeypatch, elapsed, most_exact):
    monkeypatch.setattr(net, "MAX_EXACT_EXEMPLARS", most_exact)
    rows = X[:6].assign(tenure=[200, 3, 500, 200, 200, 0])
    scores = predictor(kernet, given=elapsed and "tenure").predict(rows)
    for n, line in scores.iterrows():
        evidence = kc.explain(kernet, X.iloc[[n]], elapsed and rows["tenure"][n])
        leading = evidence.clusters.query("cluster >= 0")[:3]
        assert line[["cluster_1", "cluster_2", "cluster_3"]].tolist() == list(leading["cluster"])
        assert line[["share_1", "share_2", "share_3"]].tolist() == pytest.approx(leading["share"])
        assert line["similar_records"] == pytest.approx(evidence.similar_records)
        assert line["support"] == evidence.support


def test_every_blank_has_its_reason(kernet, X):
    end = kernet.grid_.follow_up
    rows = X[:5].assign(tenure=[end - 40, end, end + 1, np.nan, -1])
    scores = predictor(kernet, given="tenure").predict(rows)
    assert scores["risk_30"].notna().tolist() == [True, False, False, False, False]
    assert scores[["risk_365", "restricted_mean_365"]].isna().all(axis=None)
    assert all(f"past the training follow-up ({end:g} days)" in n for n in scores["note"][:3])
    assert all("time survived is blank" in note for note in scores["note"][3:])
    # Nothing stands behind a forecast that was not made.
    assert scores.loc[1:, "risk_30":"similar_records"].isna().all(axis=None)
    assert set(scores["support"][1:]) == {"no forecast"}


@pytest.mark.parametrize("stored", [str, "datetime64[ns]"])
def test_a_start_date_is_counted_up_to_the_as_of_date(kernet, X, stored):
    rows = X[:3].assign(joined=pd.Series(["2024-01-01", "2024-03-01", "2024-03-02"], dtype=stored))
    scores = predictor(kernet, given="joined", as_of="2024-03-01").predict(rows)
    assert_equal_to(scores, kernet.predict_survival(rows).given([60, 0, np.nan]))
    with pytest.raises(kc.KernetError, match="as-of date"):
        predictor(kernet, given="joined").predict(rows)


@pytest.mark.parametrize(
    "options",
    [{"horizons": []}, {"horizons": [0]}, {"horizons": [np.nan]}, {"as_of": "2024-01-01"}],
)
def test_settings_that_would_be_ignored_or_mean_nothing(kernet, options):
    with pytest.raises(SettingError):
        predictor(kernet, **options)


def test_columns_are_matched_by_name_and_a_missing_one_is_named(kernet, X):
    scores = predictor(kernet).predict(X[X.columns[::-1]].assign(extra=1))
    assert scores.equals(predictor(kernet).predict(X))
    with pytest.raises(FeatureError, match="'marker', 'sex'"):
        predictor(kernet).predict(X[["age", "stage"]])
    for option in ("given", "id_column"):
        with pytest.raises(kc.KernetError, match="no column 'absent'"):
            predictor(kernet, **{option: "absent"}).predict(X)


def test_an_id_never_overwrites_a_result(kernet, X):
    scores = predictor(kernet, id_column="group").predict(X[:2].assign(group=["a", "b"]))
    assert scores["group_id"].tolist() == ["a", "b"]
    assert scores["group"].str.startswith("Group").all()


@pytest.mark.parametrize(
    ("change", "flag"),
    [
        ({}, "ok"),
        ({"marker": np.nan}, "ok"),
        ({"stage": "IV"}, "unseen or rare level"),
        ({"marker": 1e4}, "value outside the training range"),
        ({"age": np.nan}, "blank where training had none"),
        ({"sex": None}, "blank where training had none"),
    ],
)
def test_the_support_flag(kernet, change, flag):
    record = kernet.encoding_.typical_row().assign(**change)
    assert flag in predictor(kernet).predict(record)["support"][0].split("; ")


def test_a_record_with_no_neighbour_is_flagged(kernet, X):
    lonely = copy(kernet)
    far = replace(kernet.net_, exemplars=kernet.net_.exemplars + 100)
    lonely.clusters_ = replace(kernet.clusters_, net=far)
    line = predictor(lonely).predict(X[:1]).iloc[0]
    assert line["support"] == "no neighbour"
    assert pd.isna(line["cluster_1"])


@pytest.mark.parametrize(
    ("outcome", "options", "expected"),
    [
        (STATUS, {}, [True, True, False]),
        (DATES, {"given": "days"}, [True, True, False]),
        (DATES, {"given": "joined", "as_of": "2024-03-01"}, [True, False, False]),
        (
            replace(DATES, event="status", event_values=("Dead",)),
            {"given": "joined", "as_of": "2024-03-01"},
            [True, False, False],
        ),
    ],
)
def test_who_has_already_had_the_event(kernet, X, outcome, options, expected):
    rows = X[:3].assign(status=["Dead", " DEAD", "Alive"], days=5, joined="2024-01-01")
    rows["left"] = ["2024-03-01 14:00", "2024-03-02 09:00", None]
    notes = predictor(kernet, outcome=outcome, **options).predict(rows)["note"]
    assert notes.str.contains("already had the event").tolist() == expected


@pytest.mark.parametrize("threads", [1, 3])
def test_parts_give_what_the_whole_does(kernet, clinic, threads):
    X, y = clinic
    rows = X.assign(days=y.time / 2, status=np.where(y.event, "Dead", "Alive"))
    made, reports = predictor(kernet, given="days"), []
    run, whole = PredictionRun(made), made.predict(rows)
    parts = list(run.predict(in_parts(rows, 128), Tracker(reports.append), threads))
    pd.testing.assert_frame_equal(pd.concat(parts), whole, atol=1e-9)
    assert whole["row"].tolist() == list(range(1, 901))
    assert [report.fraction for report in reports] == [*np.arange(1, 8) * 128 / 900, 1]
    assert run.summary()[0] == "Scored 900 rows."
    assert f"{y.n_events} rows: already had the event." in run.summary()
    highest = whole[~y.event].nlargest(20, "risk_30")["row"]
    assert made.highest_risk(parts, 20)["row"].tolist() == highest.tolist()


def test_a_run_reads_only_a_little_ahead(kernet, X):
    endless = ((X[:5], 0.0) for _ in range(1000))
    next(PredictionRun(predictor(kernet)).predict(endless, Tracker(), threads=2))
    assert len(list(endless)) == 997


def test_a_file_is_read_as_the_training_file_was(kernet, tmp_path):
    (path := tmp_path / "new.csv").write_text(
        "patient,age,stage,marker,sex\n1e3,60,II,1,male\n,,,,\n7.0,old,I,2,male\n"
    )
    run = PredictionRun(predictor(kernet))
    (scores,) = run.predict(iter_frames(path, run.predictor.read_options), Tracker())
    assert scores["patient"].dropna().tolist() == ["1e3", "7.0"]
    assert scores["support"].str.contains("blank where").tolist() == [False, True, True]
    assert "Read 1 cell of 'age' as blank: 'old'." in run.summary()


def test_a_feature_that_is_a_date_is_read_as_one(clinic, tmp_path):
    X, y = clinic[0][:100], clinic[1][:100]
    X = pd.DataFrame({"born": pd.Timestamp("2020-01-01") - pd.to_timedelta(X["age"] * 365, "D")})
    model = kc.SurvivalKernet(random_state=0).fit(X, y)
    X.to_csv(tmp_path / "new.csv", index=False)
    ((frame, _),) = iter_frames(tmp_path / "new.csv", predictor(model).read_options)
    assert_equal_to(predictor(model).predict(frame), model.predict_survival(X))


def test_the_restricted_mean_of_a_curve_that_has_fallen_very_low():
    curves = kc.SurvivalCurves(np.array([0.0, 100, 110]), np.array([[1, 1e-20, 0.5e-20]]))
    assert curves.given(100).restricted_mean(10) == pytest.approx([7.5])


def test_only_statuses_known_to_mean_active_are_ranked_and_each_id_once(kernet, X):
    outcome = replace(STATUS, excluded_values=("Moved",))
    made = predictor(kernet, outcome=outcome, censored=("Alive",))
    statuses = ["alive", "Alive", "dead", "1", "moved", None]
    scores = made.predict(X[:6].assign(status=statuses, patient=list("aabcde")))
    assert sorted(made.highest_risk([scores[:1], scores[1:]], 9)["patient"]) == ["a", "e"]
    assert scores["note"].str.contains("status is").tolist() == [False] * 3 + [True] * 3


@pytest.mark.parametrize("elapsed", [None, 100])
def test_a_note_says_when_the_evidence_runs_thin_before_the_horizon(kernet, X, elapsed):
    made = predictor(kernet, horizons=(30, 600), given=elapsed and "days")
    scores = made.predict(X[:60].assign(days=elapsed))
    lasts = [kc.explain(kernet, X[row : row + 1], elapsed).supported_for for row in range(60)]
    thin = (np.array(lasts) < 600) & (scores["similar_records"] >= 10)
    assert 0 < thin.sum() < 60
    assert scores["note"].str.contains("few similar").tolist() == thin.tolist()
