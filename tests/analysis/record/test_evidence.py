import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.analysis.record.records import Records
from kernet_core.analysis.record.second_opinion import compare
from kernet_core.analysis.record.subjects import Subjects
from kernet_core.data.examples.simulate import subscribers
from kernet_core.models.kernet.clusters import POPULATION
from kernet_core.storage.exports import table_bytes
from kernet_core.workflow.prepare import prepare


@pytest.fixture(scope="module")
def fine_tuned(clinic):
    return kc.SurvivalKernet(method="cold", fine_tune=True, max_epochs=3, random_state=0).fit(
        *clinic
    )


@pytest.mark.parametrize("model", ["kernet", "fine_tuned"])
@pytest.mark.parametrize("row", [0, 1, 500])
def test_the_downloaded_ledger_rebuilds_the_forecast(request, clinic, model, row):
    model, record = request.getfixturevalue(model), clinic[0].iloc[[row]]
    evidence = kc.explain(model, record)
    ledger = pd.read_csv(io.BytesIO(table_bytes(evidence.ledger)))
    weighted = ledger[["events", "at_risk"]].mul(ledger["kernel_weight"], axis=0)
    steps = weighted.groupby(ledger["step_end"]).sum()
    survival = (1 - steps["events"] / steps["at_risk"]).cumprod()
    np.testing.assert_allclose(survival, model.predict_survival(record).at(steps.index)[0])
    np.testing.assert_array_equal(evidence.curve.survival, model.predict_survival(record).survival)
    np.testing.assert_allclose(ledger.groupby("step_end")["share"].sum(), 1)


def test_clusters_are_ranked_by_share_and_count_real_people(kernet, clinic):
    X, y = clinic
    table, cluster_of = kc.explain(kernet, X.iloc[[3]]).clusters, kernet.predict_cluster(X)
    assert table["share"].is_monotonic_decreasing
    supply = table["kernel_weight"] * table["at_risk"]
    np.testing.assert_allclose(table["share"], supply / supply.sum())
    for line in table[table["cluster"] != POPULATION].itertuples():
        members = cluster_of == line.cluster
        assert (line.people, line.events) == (members.sum(), y.event[members].sum())


def test_shared_traits_equal_a_weighted_count_of_the_training_rows(kernet, clinic):
    X, _ = clinic
    evidence = kc.explain(kernet, kernet.encoding_.typical_row().assign(stage="III", age=80))
    by_cluster = evidence.clusters.set_index("cluster")["kernel_weight"]
    weights = by_cluster.reindex(kernet.predict_cluster(X), fill_value=0)
    traits, late = evidence.shared_traits.set_index("feature"), X["stage"] == "III"
    assert set(traits.index[:2]) == {"age", "stage"}
    assert traits.loc["stage", "value"] == "III"
    assert traits.loc["stage", "similar"] == pytest.approx(np.average(late, weights=weights))
    assert traits.loc["stage", "overall"] == pytest.approx(late.mean())


def test_time_survived_conditions_the_curve_and_the_shares(kernet, clinic):
    record = clinic[0].iloc[[3]]
    fresh, later = kc.explain(kernet, record), kc.explain(kernet, record, elapsed=200)
    before, after = fresh.curve.at([200, 290])[0]
    assert later.curve.at([90]).item() == pytest.approx(after / before)
    assert later.similar_records < fresh.similar_records
    assert later.supported_for == pytest.approx(max(fresh.supported_for - 200, 0))


@pytest.mark.parametrize(
    ("change", "flag"),
    [({}, "ok"), ({"stage": "IV"}, "unseen"), ({"age": 150}, "outside the training range")],
)
def test_unfamiliar_values_are_flagged_by_name(kernet, change, flag):
    evidence = kc.explain(kernet, kernet.encoding_.typical_row().assign(**change))
    assert flag in evidence.support
    assert evidence.unfamiliar_features == list(change)


def test_a_record_out_of_reach_gets_the_population_curve_and_a_flag(kernet, clinic):
    near = kc.explain(kernet, clinic[0].iloc[[0]])
    far = replace(near, point=near.point + 100)
    assert (far.support, far.supported_for) == ("no neighbour", 0)
    assert far.clusters["cluster"].tolist() == [POPULATION]
    np.testing.assert_allclose(far.curve.survival, far.population_curve.survival)


@pytest.mark.parametrize("elapsed", [None, 120])
def test_the_band_holds_the_curve_and_starts_tight(kernet, clinic, elapsed):
    times = np.array([0, 0.01, 30, 300, 600])
    for row in range(20):
        evidence = kc.explain(kernet, clinic[0].iloc[[row]], elapsed)
        (lower, upper), survival = evidence.band(times), evidence.curve.at(times)[0]
        assert np.all(np.diff([0 * times, lower, survival, upper, times**0], axis=0) >= -1e-12)
        assert lower[0] == 1
        assert evidence.support != "ok" or lower[1] > 0.6


def test_the_band_covers_the_truth_in_simulation():
    cohort, new = subscribers(3000, seed=21), subscribers(200, seed=22)
    model = kc.SurvivalKernet(random_state=0).fit(cohort.features, cohort.outcome)
    time = np.median(cohort.outcome.time)
    bands = [kc.explain(model, new.features.iloc[[row]]).band([time]) for row in range(200)]
    (lower, upper), truth = np.squeeze(bands).T, new.true_curves().at([time])[:, 0]
    assert np.mean((lower <= truth) & (truth <= upper)) >= 0.85
    assert np.mean(upper - lower) < 0.4


def test_explain_takes_one_record_and_a_kernet(kernet, clinic):
    with pytest.raises(kc.KernetError, match="one record, not 900"):
        kc.explain(kernet, clinic[0])
    with pytest.raises(kc.KernetError, match="fitted SurvivalKernet"):
        kc.explain(kc.SurvivalKernet(), clinic[0][:1])


def test_records_are_found_by_id_or_by_their_row_in_the_file(fit):
    subjects = Subjects(fit.design)
    assert subjects.find(" P007 ").row == subjects.find(7, by_id=False).row == 6
    assert subjects.find("P007").label == "ID P007 (row 7)"
    for text, by_id in (("P9999", True), ("0", False), ("901", False), ("x", False), ("", True)):
        with pytest.raises(kc.KernetError):
            subjects.find(text, by_id)


def test_a_record_that_was_left_out_says_why_by_its_id_too(clinic_file):
    table = pd.read_csv(clinic_file)
    table.loc[24, "days"] = np.nan
    options = {"time": "days", "event": "status", "event_value": "dead", "id": "patient_id"}
    subjects = Subjects(prepare(table, options))
    for text, by_id in (("P025", True), ("25", False)):
        with pytest.raises(kc.KernetError, match=f"{text} was left out: .*blank"):
            subjects.find(text, by_id)


def test_a_value_beyond_the_listed_ones_is_shown_as_it_is(clinic):
    X = clinic[0].assign(stage=clinic[0]["stage"].str.len())
    table = X.assign(days=clinic[1].time, dead=clinic[1].event)[:300]
    study = kc.study(table, time="days", event="dead", hold_out=0.25)
    evidence = kc.explain(study.model, X[:1].assign(stage=9))
    differences = Records(study.design).neighbours(study.fit.training, evidence, None).differences
    assert differences.set_index("feature").loc["stage", ["record", "alike"]].tolist() == ["9", 0]
    traits = evidence.shared_traits.set_index("feature")
    assert traits.loc["stage", ["value", "similar"]].tolist() == ["9", 0]


def test_the_ledger_rebuilds_every_causes_risk_from_any_time_survived(competing, clinic):
    evidence = kc.explain(competing, clinic[0].iloc[[3]])
    ledger = pd.read_csv(io.BytesIO(table_bytes(evidence.ledger)))
    weighted = ledger[["events", "events_stroke", "at_risk"]].mul(ledger["kernel_weight"], axis=0)
    sums = weighted.groupby(ledger["step_end"]).sum()
    hazards = sums[["events", "events_stroke"]].div(sums["at_risk"], axis=0)
    for start in (0, 5):
        ahead, elapsed = hazards[start:], sums.index[start - 1] if start else 0
        free, times = (1 - ahead.sum(axis=1)).cumprod(), ahead.index - elapsed
        risks = ahead.mul(free.shift(fill_value=1), axis=0).cumsum()
        curve = kc.explain(competing, evidence.record, elapsed).curve
        rebuilt = np.vstack([curve.risk(times), curve.risk(times, "stroke"), curve.at(times)])
        np.testing.assert_allclose(rebuilt, np.vstack([risks.T, free]), rtol=0, atol=1e-9)


def test_each_source_says_truly_who_its_members_are_and_how_they_fared(competing, two_causes):
    X, y = two_causes
    evidence = kc.explain(competing, competing.encoding_.typical_row().assign(stage="III"))
    cluster_of, horizon = competing.predict_cluster(X), competing.clusters_.grid.ends[3]
    sources = evidence.sources(horizon, "stroke").query("cluster >= 0").head(4)
    assert sources["who"].str.contains("stage = ").any()
    for line in sources.itertuples():
        members = cluster_of == line.cluster
        assert line.events_stroke == (y.cause[members] == 2).sum()
        risk = kc.cumulative_incidence(y[members]).risk([horizon], "stroke")
        assert line.risk == pytest.approx(risk.item())
        for name, level, share in re.findall(r"(stage|sex) = (\w+) \((\d+%)", line.who):
            assert f"{(X[name][members] == level).mean():.0%}" == share


def test_the_likes_are_the_nearest_training_records_without_the_record_itself(fit):
    records, training = Records(fit.design), fit.training.positions
    evidence = kc.explain(fit.model, records.subjects.at(training[0]).features)
    neighbours = records.neighbours(fit.training, evidence, without=training[0]).records
    weights = np.exp(-np.square(fit.training.points[1:] - evidence.point).sum(axis=1))
    np.testing.assert_allclose(neighbours["similarity"], np.sort(weights)[::-1][:50])
    assert set(neighbours["row"] - 1) <= set(training[1:])


def test_the_worst_predicted_are_held_out_and_surprising(fit):
    worst = Records(fit.design).worst_predicted(fit.held_out, count=5)
    assert set(worst.index) <= set(fit.held_out.positions)
    assert (np.abs(worst["forecast_survival"] - 0.5) > 0.4).all()


def test_memberships_list_every_record_once(fit, clinic):
    groups = kc.superclusters(fit.model, 3)
    table = Records(fit.design).memberships(groups, *fit.rows)
    assert table["row"].tolist() == list(range(1, 901))
    assert table["group"].tolist() == [groups.names[g] for g in fit.held_out.labels(groups.sets)]
    assert set(table["split"]) == {"cross-fitted"}


def test_the_second_opinion_disagrees_only_when_the_forecasts_are_far_apart(kernet, clinic):
    process, times = kc.GaussianProcessSurvival(random_state=0).fit(*clinic), np.arange(0, 600, 20)
    record = kernet.encoding_.typical_row().assign(stage="I")
    evidence = kc.explain(kernet, record)
    assert compare(evidence, process.predict_band(record), times).agrees
    start, end = compare(evidence, process.predict_band(record.assign(stage="III")), times).apart
    assert start < 300 < end
    # With no similar records there is nothing to compare, which is no agreement.
    alone = replace(evidence, point=evidence.point + 100)
    opinion = compare(alone, process.predict_band(record), times)
    assert (opinion.until, opinion.agrees) == (0, False)
    assert opinion.later_gap > 0.1
