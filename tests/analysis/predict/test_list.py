"""Who is active, the totals, the ranking, and files that are written unlike the training file."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import kernet_core as kc
from benchmarks.forecasts import coverage
from kernet_core import cli
from kernet_core.analysis.predict.ranking import cautious_risk
from kernet_core.errors import FeatureError, OutcomeError, SettingError
from kernet_core.workflow.predict import predict
from tests.analysis.predict.made import STATUS, forecasts, predicted


@pytest.fixture(scope="module")
def rows(clinic):
    X, y = clinic
    return X.assign(
        patient=[f"{n:04}" for n in range(len(X))],
        days=y.time,
        status=np.where(y.event, "Dead", "Alive"),
        bill=np.arange(len(X)) % 50 + 1.0,
    )


@pytest.fixture(scope="module")
def found(kernet, rows):
    return predicted(kernet, rows, censored=("Alive",), given="days")


def test_those_who_left_have_no_risk_so_the_column_sums_to_the_total(kernet, rows, found):
    scores, active = found.forecasts, rows["status"] == "Alive"
    assert scores.loc[~active, "risk_30":"similar_records"].isna().all(axis=None)
    totals = found.totals.set_index(["group", "horizon"])
    assert totals.loc[("Everyone", 30), "active"] == active.sum()
    assert totals.loc[("Everyone", 30), "expected"] == pytest.approx(scores["risk_30"].sum())
    for name, members in scores[active].groupby("group", observed=True):
        line = totals.loc[(name, 365)]
        assert line["active"] == len(members)
        assert line["lower"] <= line["expected"] == pytest.approx(members["risk_365"].sum())
    assert forecasts(kernet, rows)["risk_30"].notna().all(), "Anyone has a risk from time zero."


def test_a_long_tenure_is_ranked_by_its_risk_to_the_end_of_follow_up(kernet, rows):
    end = kernet.grid_.follow_up
    late = predicted(kernet, rows.assign(days=end - 300, status="Alive"), given="days", at=365)
    top = late.top(5)
    curves = kernet.predict_survival(rows.loc[top.index]).given(end - 300)
    np.testing.assert_allclose(top["risk_365"], curves.risk([300])[:, 0])
    assert top["note"].str.startswith("at least").all()
    assert top["upper_365"].isna().all()
    assert (top["lower_365"] < top["risk_365"]).all()
    assert late.totals["partly_covered"][0] == len(late.ranked) == 900
    assert "900 records only partly covered" in repr(late)


def test_a_horizon_that_no_record_could_reach_is_blank_and_ranks_nothing(kernet, rows):
    far = predicted(kernet, rows, given="days", at=(5000, 30))
    assert far.forecasts["risk_5000"].isna().all()
    assert far.totals["expected"].isna().tolist()[:2] == [True, False]
    assert far.top().empty
    with pytest.raises(SettingError, match="past the training follow-up"):
        predicted(kernet, rows, at=5000, top=10)


def test_thin_evidence_is_flagged_and_ranks_below_its_risk(found):
    ranked = found.ranked
    thin = ranked["similar_records"] < 30
    assert 0 < thin.sum() < len(ranked)
    assert "ok" not in set(ranked.loc[thin, "support"])
    lowered = ranked["note"].str.contains("ranked below its risk")
    assert 0 < lowered.sum() < len(ranked) / 2
    assert ranked.loc[~lowered, "risk_30"].is_monotonic_decreasing
    by_risk = ranked["risk_30"].rank(ascending=False)
    assert ranked["rank"][thin].mean() > by_risk[thin].mean()


@given(st.floats(0, 1), st.floats(0, 1), st.floats(0, 100), st.floats(0, 100))
def test_more_evidence_never_lowers_a_rank(risk, average, similar, more):
    low, high = cautious_risk(np.array([risk, risk]), np.array([similar, similar + more]), average)
    assert -1e-12 <= low <= high + 1e-12 <= risk + 2e-12


def test_the_top_has_a_rank_intervals_and_reasons_and_its_clusters_last(kernet, rows):
    top = predicted(kernet, rows.assign(status="Alive"), carry=["sex", "patient"]).top(10)
    assert list(top)[:7] == ["patient", "rank", "sex", "group", "risk_30", "lower_30", "upper_30"]
    assert list(top)[-2:] == ["cluster_3", "share_3"]
    assert top["rank"].tolist() == list(range(1, 11))
    assert top["sex"].tolist() == rows["sex"][top.index].tolist()
    assert ((top["lower_30"] < top["risk_30"]) & (top["risk_30"] < top["upper_30"])).all()
    assert top["reasons"].str.contains("stage = III").all()


def test_a_value_is_totalled_and_ranks_by_risk_times_value(kernet, rows):
    rows = rows.assign(bill=rows["bill"].mask(rows.index == 0), status="Alive")
    valued = predicted(kernet, rows, value="bill")
    at_risk = valued.forecasts["risk_30"] * rows["bill"]
    line = valued.totals.iloc[0]
    assert line["value_lower"] < line["value_at_risk"] == pytest.approx(at_risk.sum())
    assert valued.ranked.query("similar_records > 80")["value_at_risk_30"][
        :-1
    ].is_monotonic_decreasing
    assert "1 row: the value is blank or no number, and counts as 0." in valued.run.summary()
    with pytest.raises(FeatureError, match="holds no numbers"):
        predicted(kernet, rows, value="sex")


def test_a_count_of_n_gives_the_totals_of_n_copies(kernet, rows):
    rows, outcome = rows[:200].assign(n=rows["bill"][:200] % 3), replace(STATUS, id=None, count="n")
    copies = rows.loc[rows.index.repeat(rows["n"])].drop(columns="n")
    both = [
        predicted(kernet, t, outcome, given="days", value="bill").totals for t in (rows, copies)
    ]
    pd.testing.assert_frame_equal(*both)


def test_an_id_with_an_event_on_any_row_or_an_unclear_status_is_not_active(kernet, rows):
    statuses = ["alive", "Alive", "dead", "1", "moved", None, "Alive", "Alive", "Alive"]
    some = rows[:9].assign(status=statuses, patient=[*"aabcdeb", None, None], days=range(9))
    outcome = replace(STATUS, excluded_values=("Moved",))
    made = predicted(kernet, some, outcome, ("Alive",), given="days")
    assert sorted(made.ranked.index) == [1, 7, 8]
    assert made.totals["active"][0] == 3
    assert made.forecasts["risk_30"].isna().tolist() == [False] * 2 + [True] * 5 + [False] * 2
    assert "event on another row" in made.forecasts["note"][6]
    both_eyes = predicted(kernet, some, replace(outcome, repeats="separate"), ("Alive",))
    assert sorted(both_eyes.ranked.index) == [0, 1, 6, 7, 8]


def test_only_the_endpoint_of_training_is_active_in_a_stacked_table(kernet, rows):
    stacked = pd.concat([rows.assign(part="OS"), rows.assign(part="PFS", status="Dead")])
    made = predicted(kernet, stacked, replace(STATUS, where=("part=OS",)), given="days")
    assert made.totals["active"][0] == (rows["status"] == "Alive").sum()


def test_new_records_with_an_empty_status_are_active_and_an_empty_time_is_named(kernet, rows):
    new = rows.assign(status=None, days=np.nan)
    assert len(predicted(kernet, new).ranked) == 900
    with pytest.raises(OutcomeError, match="from time zero"):
        predicted(kernet, new, given="days")


def test_headers_in_another_case_are_matched(kernet, rows, found, tmp_path):
    rows.rename(columns=str.upper).to_csv(tmp_path / "upper.csv", index=False)
    made = predicted(kernet, tmp_path / "upper.csv", censored=("Alive",), given="DAYS")
    assert made.ranked["patient"].tolist() == found.ranked["patient"].tolist()
    assert "Read 'STATUS' as 'status'." in made.run.summary()


def test_a_header_that_may_be_the_status_is_asked_about(kernet, rows, found):
    other = rows.rename(columns={"status": "status_now"})
    with pytest.raises(OutcomeError, match='--rename "status_now=status"'):
        predicted(kernet, other)
    renamed = predicted(kernet, other, given="days", rename={"status_now": "status"})
    assert len(renamed.ranked) == len(found.ranked)
    everyone = predicted(kernet, other, accept="status_now")
    assert len(everyone.ranked) == 900
    assert "The file has no 'status', so everyone is taken to be active." in everyone.run.summary()


def test_a_common_unseen_level_stops_the_run_until_it_is_mapped_or_accepted(kernet, rows, found):
    other, count = rows.replace({"stage": {"III": "3"}}), (rows["stage"] == "III").sum()
    with pytest.raises(FeatureError, match=f"'stage' has .* '3' in {count} rows"):
        predicted(kernet, other)
    for spelling in ("stage:3=iii", {"stage": {3: "III"}}):
        mended = predicted(kernet, other, given="days", map=spelling)
        pd.testing.assert_frame_equal(mended.totals, found.totals)
    assert f"'3' in {count} rows" in repr(predicted(kernet, other, accept="stage"))
    assert "'3' in 9 rows" in repr(predicted(kernet, rows.assign(stage=["3"] * 9 + ["I"] * 891)))
    with pytest.raises(FeatureError, match="'stage' has"):
        predicted(kernet, rows.assign(stage=rows["patient"]))
    for mistake in ("stage:3=IV", "age:3=4"):
        with pytest.raises(SettingError, match="--map"):
            predicted(kernet, other, map=mistake)


def test_competing_events_get_columns_and_end_activity(rows):
    rows = rows.assign(status=rows["status"].mask(rows.index % 5 == 0, "Moved"))
    roles = {"event": "status", "event_value": "Dead", "competing_value": "Moved"}
    study = kc.study(rows, time="days", id="patient", hold_out=0.25, **roles)
    made = predict(study.groups, rows.assign(days=100), {"at": 200, "given": "days"})
    alive = rows["status"] == "Alive"
    curves = study.model.predict_survival(rows[alive]).given(100)
    expected = np.hstack([curves.risk([200]), curves.risk([200], "Moved")])
    np.testing.assert_allclose(made.forecasts.loc[alive, ["risk_200", "risk_200_Moved"]], expected)
    np.testing.assert_allclose(expected.sum(axis=1) + curves.at([200])[:, 0], 1)
    assert set(made.ranked.index) == set(rows.index[alive])
    assert "180 rows: already had a competing event." in made.run.summary()


def test_the_command_writes_the_list_that_python_gives(study, clinic_file, tmp_path):
    study.save(tmp_path / "model")
    options = {"at": "90,30", "given": "days", "top": 15, "value": "age", "carry": "marker"}
    words = [f"--{name}={value}" for name, value in options.items()]
    files = [tmp_path / "model", clinic_file, "-o", tmp_path / "top.csv"]
    said = CliRunner().invoke(cli.kernet, ["predict", *map(str, files), *words]).output
    made = predict(study.groups, clinic_file, options)
    written, expected = pd.read_csv(tmp_path / "top.csv"), made.top()
    assert list(written) == list(expected)
    assert written["reasons"].tolist() == expected["reasons"].tolist()
    np.testing.assert_allclose(written["value_at_risk_90"], expected["value_at_risk_90"])
    assert set(repr(made).splitlines()) <= set(said.splitlines())
    assert f"1. {expected['patient_id'].iloc[0]}: " in said


def test_no_total_from_time_zero_is_told_for_records_that_are_under_way(kernet, rows):
    assert "Expected" not in repr(predicted(kernet, rows))
    assert repr(predicted(kernet, rows)).startswith("Risks count from time zero, although")
    assert "among 900 new records" in repr(predicted(kernet, rows.drop(columns=["days", "status"])))


def test_the_interval_covers_the_events_that_follow_in_simulation():
    table = coverage("planted groups", 600, seeds=range(3), draws=30)
    assert table["covered"].mean() > 0.88
