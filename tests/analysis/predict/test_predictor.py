from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.analysis.predict.request import Request
from kernet_core.analysis.predict.run import PredictionRun
from kernet_core.analysis.predict.sources import LocalSource
from kernet_core.data.read.table import Table
from kernet_core.errors import FeatureError, SettingError
from kernet_core.models.kernet import net
from kernet_core.progress import Tracker
from kernet_core.storage.context import with_context
from tests.analysis.predict.made import DATES, STATUS, forecasts, grouped, predicted


@pytest.fixture(scope="module")
def X(clinic):
    return clinic[0]


def assert_equal_to(scores, curves):
    """A risk is that up to the end of follow-up, where the horizon passes it."""
    left = curves.follow_up - (0 if curves.elapsed is None else curves.elapsed)
    risks = [curves.risk_each(np.minimum(h, np.where(left > 0, left, np.nan))) for h in (30, 365)]
    median = np.where(np.isinf(curves.median), np.nan, curves.median)
    expected = np.column_stack([*risks, median, curves.restricted_mean(365)])
    found = scores[["risk_30", "risk_365", "median", "restricted_mean_365"]]
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_one_row_out_per_row_in_with_the_models_own_forecasts(kernet, X):
    shuffled, groups = X.sample(frac=1, random_state=0), grouped(kernet)
    scores = forecasts(kernet, shuffled.assign(patient=shuffled.index))
    assert list(scores) == [
        *("patient", "group", "risk_30", "risk_365", "median", "restricted_mean_365"),
        *("similar_records", "support", "note"),
        *(f"{what}_{n}" for n in (1, 2, 3) for what in ("cluster", "share")),
    ]
    assert scores["patient"].tolist() == shuffled.index.tolist()
    assert_equal_to(scores, kernet.predict_survival(shuffled))
    assert scores["group"].tolist() == [groups.names[n] for n in groups.assign(shuffled)]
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
    scores = forecasts(kernet, rows, given="tenure")
    assert_equal_to(scores, kernet.predict_survival(rows).given(tenure))
    np.testing.assert_array_equal(scores["time_survived"], tenure)


def test_events_at_time_zero(clinic):
    X, y = clinic[0][:80], clinic[1][:80]
    model = kc.SurvivalKernet(random_state=0).fit(X, kc.Outcome(y.time * (y.time > 40), y.event))
    curves = model.predict_survival(X)
    assert_equal_to(forecasts(model, X), curves)
    assert_equal_to(forecasts(model, X.assign(t=0), given="t"), curves.given(0))


@pytest.mark.parametrize("most_exact", [0, 8192], ids=["indexed", "exact"])
@pytest.mark.parametrize("elapsed", [None, 200.0])
def test_leading_clusters_are_those_of_the_evidence(kernet, X, monkeypatch, elapsed, most_exact):
    monkeypatch.setattr(net, "MAX_EXACT_EXEMPLARS", most_exact)
    rows = X[:6].assign(tenure=[200, 3, 500, 200, 200, 0])
    scores = forecasts(kernet, rows, given=elapsed and "tenure")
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
    scores = forecasts(kernet, rows, given="tenure")
    assert scores["risk_365"].notna().tolist() == [True, False, False, False, False]
    assert scores["covered_for"].tolist() == pytest.approx([40, 0, 0, np.nan, np.nan], nan_ok=True)
    assert scores["restricted_mean_365"].isna().all()
    assert scores["note"][0].startswith("at least")
    assert all(f"past the training follow-up ({end:g} days)" in n for n in scores["note"][1:3])
    assert all("time survived is blank" in note for note in scores["note"][3:])
    # Nothing stands behind a forecast that was not made.
    assert (
        scores.drop(columns="covered_for")
        .loc[1:, "risk_30":"similar_records"]
        .isna()
        .all(axis=None)
    )
    assert set(scores["support"][1:]) == {"no forecast"}


@pytest.mark.parametrize("stored", [str, "datetime64[ns]"])
def test_a_start_date_is_counted_up_to_the_as_of_date(kernet, X, stored):
    rows = X[:3].assign(joined=pd.Series(["2024-01-01", "2024-03-01", "2024-03-02"], dtype=stored))
    scores = forecasts(kernet, rows, given="joined", as_of="2024-03-01")
    assert_equal_to(scores, kernet.predict_survival(rows).given([60, 0, np.nan]))
    with pytest.raises(kc.KernetError, match="as-of date"):
        forecasts(kernet, rows, given="joined")


@pytest.mark.parametrize(
    "options",
    [{"at": [0]}, {"at": [np.nan]}, {"as_of": "2024-01-01"}, {"top": 0}, {"givn": "age"}],
)
def test_settings_that_would_be_ignored_or_mean_nothing(kernet, X, options):
    with pytest.raises(SettingError):
        forecasts(kernet, X[:2], **options)


def test_columns_are_matched_by_name_and_a_missing_one_is_named(kernet, X):
    scores = forecasts(kernet, X[X.columns[::-1]].assign(extra=1))
    assert scores.equals(forecasts(kernet, X))
    with pytest.raises(FeatureError, match="'marker', 'sex'"):
        forecasts(kernet, X[["age", "stage"]])
    for option in ("given", "id", "value", "carry"):
        with pytest.raises(kc.KernetError, match="no column 'absent'"):
            forecasts(kernet, X, **{option: "absent"})


def test_an_id_never_overwrites_a_result(kernet, X):
    scores = forecasts(kernet, X[:2].assign(group=["a", "b"]), id="group")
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
    assert flag in forecasts(kernet, record, accept="stage")["support"][0].split("; ")


def test_a_record_with_no_neighbour_is_flagged(kernet, X):
    lonely = with_context(kernet, grouping=grouped(kernet).grouping)
    far = replace(kernet.net_, exemplars=kernet.net_.exemplars + 100)
    lonely.clusters_ = replace(kernet.clusters_, net=far)
    line = forecasts(lonely, X[:1]).iloc[0]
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
    notes = forecasts(kernet, rows, outcome=outcome, **options)["note"]
    assert notes.str.contains("already had the event").tolist() == expected
    assert ("newer than that date" in notes[1]) == ("as_of" in options)


@pytest.mark.parametrize("threads", [1, 3])
def test_parts_give_what_the_whole_does(kernet, clinic, threads):
    X, y = clinic
    rows = X.assign(days=y.time / 2, status=np.where(y.event, "Dead", "Alive"))
    whole, table = predicted(kernet, rows, given="days"), Table.from_frame("rows", rows)
    run, reports = (
        PredictionRun.of(whole.run.groups, Request([30, 365], "days"), list(rows), 20),
        [],
    )
    source = LocalSource.of_table(table, threads, part_rows=128)
    parts = list(run.forecast(source, table.options, Tracker(reports.append)))
    as_text = dict.fromkeys(["note", "support"], str)
    found, expected = pd.concat(parts).astype(as_text), whole.forecasts.astype(as_text)
    pd.testing.assert_frame_equal(found, expected, atol=1e-9)
    pd.testing.assert_frame_equal(run.totals, whole.totals, atol=1e-9)
    assert found["row"].tolist() == list(range(1, 901))
    shares = [report.fraction for report in reports]
    assert (len(shares), shares[-1], shares) == (16, 1, sorted(shares))
    assert run.summary()[0] == "Scored 900 rows."
    assert f"{y.n_events} rows: already had the event." in run.summary()
    assert run.ranking.table["row"].tolist() == whole.ranked["row"][:20].tolist()


def test_a_source_reads_only_a_little_ahead(X):
    endless = ((X[:5], 0.0) for _ in range(1000))
    next(LocalSource(list(X), lambda *_: endless, threads=2).each(lambda _: len, None, []))
    assert len(list(endless)) == 997


def test_a_file_is_read_as_the_training_file_was(kernet, tmp_path):
    (path := tmp_path / "new.csv").write_text(
        "patient,age,stage,marker,sex\n1e3,60,II,1,male\n,,,,\n7.0,old,I,2,male\n"
    )
    found = predicted(kernet, path)
    assert found.forecasts["patient"].dropna().tolist() == ["1e3", "7.0"]
    assert found.forecasts["support"].str.contains("blank where").tolist() == [False, True, True]
    assert "Read 1 cell of 'age' as blank: 'old'." in found.run.summary()


def test_a_feature_that_is_a_date_is_read_as_one(clinic, tmp_path):
    X, y = clinic[0][:100], clinic[1][:100]
    X = pd.DataFrame({"born": pd.Timestamp("2020-01-01") - pd.to_timedelta(X["age"] * 365, "D")})
    model = kc.SurvivalKernet(random_state=0).fit(X, y)
    X.to_csv(tmp_path / "new.csv", index=False)
    assert_equal_to(forecasts(model, tmp_path / "new.csv"), model.predict_survival(X))


def test_the_restricted_mean_of_a_curve_that_has_fallen_very_low():
    curves = kc.SurvivalCurves(np.array([0.0, 100, 110]), np.array([[1, 1e-20, 0.5e-20]]))
    assert curves.given(100).restricted_mean(10) == pytest.approx([7.5])


@pytest.mark.parametrize("elapsed", [None, 100])
def test_a_note_says_when_the_evidence_runs_thin_before_the_horizon(kernet, X, elapsed):
    rows = X[:60].assign(days=elapsed)
    scores = forecasts(kernet, rows, at=(30, 600), given=elapsed and "days")
    lasts = [kc.explain(kernet, X[row : row + 1], elapsed).supported_for for row in range(60)]
    thin = (np.array(lasts) < 600) & (scores["similar_records"] >= 10)
    assert 0 < thin.sum() < 60
    assert scores["note"].str.contains("few similar").tolist() == thin.tolist()
