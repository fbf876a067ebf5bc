"""A made-up trial with a competing event: risks by cause, rules, ratios and the saved summary."""

import io
import json
import re
import zipfile
from dataclasses import replace

import altair as alt
import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy.stats import chi2

import kernet_core as kc
from kernet_core.analysis.groups.by_column import ByColumn
from kernet_core.analysis.groups.descriptions import Describer
from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.groups.hazard_ratios import RATIO, Ratios, between_sets, interaction_p
from kernet_core.analysis.groups.outcomes import Observed, Saved
from kernet_core.analysis.groups.populations import StoredCounts
from kernet_core.analysis.groups.rule_findings import RuleFindings
from kernet_core.analysis.groups.rules import meeting
from kernet_core.analysis.groups.saved import verdict_on
from kernet_core.analysis.training import Fit
from kernet_core.charts.differences import by_column_chart
from kernet_core.charts.flowchart import flowchart
from kernet_core.charts.kaplan_meier import cohort_chart, findings_chart
from kernet_core.charts.stacks import fates_chart
from kernet_core.report.groups import group_parts
from kernet_core.storage.model_file import to_bytes

HORIZONS = [5, 20]


@pytest.fixture(scope="module")
def table():
    """The drug helps only the advanced stage, and age drives the competing deaths."""
    rng, n = np.random.default_rng(1), 1200
    table = pd.DataFrame(
        {
            "age": rng.uniform(40, 80, n).round(),
            "stage": rng.choice(["early", "middle", "advanced"], n),
            "arm": rng.choice(["drug", "placebo"], n),
            "marker": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n).round(2)),
        }
    )
    rate = table["stage"].map({"early": 0.01, "middle": 0.04, "advanced": 0.3})
    rate *= np.where((table["stage"] == "advanced") & (table["arm"] == "drug"), 0.4, 1)
    other = 0.02 * np.exp((table["age"] - 60) / 20)
    times = [rng.exponential(1 / rate), rng.exponential(1 / other), rng.uniform(5, 60, n)]
    status = np.take(["relapse", "death", "alive"], np.argmin(times, axis=0))
    return table.assign(months=np.min(times, axis=0), status=status)


@pytest.fixture(scope="module")
def trial(table, tmp_path_factory):
    outcome = {"event": "status", "event_value": "relapse", "competing_value": "death"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNET_CACHE", str(tmp_path_factory.mktemp("cache")))
        return kc.study(table, time="months", groups=3, at=HORIZONS, **outcome)


@pytest.fixture(scope="module")
def members(trial, table):
    rows = trial.fit.held_out
    return table.iloc[rows.positions].assign(group=rows.labels(trial.groups.sets))


@pytest.fixture(scope="module")
def reopened(trial):
    groups = Groups(kc.load(io.BytesIO(to_bytes(trial.model))))
    return Fit(groups.model), groups, Findings(StoredCounts(groups.model), groups.sets)


def risk_by_hand(rows, cause, horizon):
    """Aalen-Johansen with no ties, and the area under it."""
    free, risk, lost = 1.0, 0.0, 0.0
    for passed, (time, status) in enumerate(
        sorted(zip(rows["months"], rows["status"], strict=True))
    ):
        if time <= horizon and status != "alive":
            drop = free / (len(rows) - passed)
            free -= drop
            risk, lost = (
                risk + drop * (status == cause),
                lost + drop * (status == cause) * (horizon - time),
            )
    return risk, lost


def cox(rows, columns, **options):
    data = rows[["months", *options.get("strata", ())]].assign(
        event=rows["status"] == "relapse", **columns
    )
    return CoxPHFitter().fit(data, "months", "event", fit_options={"precision": 1e-9}, **options)


@pytest.mark.parametrize("cause", ["relapse", "death"])
def test_each_groups_risk_and_time_lost_equal_a_count_by_hand(trial, members, cause):
    for group, line in trial.findings.table(HORIZONS, cause).iterrows():
        own = members[members["group"] == group]
        assert (line["risk_20"], line["time_lost_20"]) == pytest.approx(
            risk_by_hand(own, cause, 20)
        )
        assert line["risk_20_lower"] < line["risk_20"] < line["risk_20_upper"]
        assert line["events"] == (own["status"] == cause).sum()
        assert line["events"] + line["competing"] == (own["status"] != "alive").sum()


def test_the_curves_and_risk_table_follow_the_chosen_cause(trial, members):
    chart = findings_chart(trial.findings, "", cause="death", p_value=True)
    own = members[members["group"] == 1]
    last = chart.tables["steps"].query("set == 1").iloc[-1]
    assert last["value"] == pytest.approx(risk_by_hand(own, "death", np.inf)[0])
    cell = chart.tables["risk"].query("time == 20").iloc[1]
    gone = own["status"][own["months"] < 20].value_counts()
    assert cell["left"] == f"{gone['death']} / {gone['relapse']} / {gone['alive']}"
    assert chart.tables["note"]["text"].item().startswith("Gray's test")


def test_stacked_bands_fill_the_chart_and_the_charts_are_valid(trial):
    charts = fates_chart(trial.findings, ""), cohort_chart(trial.design.cohort.curve, "")
    for chart in charts:
        np.testing.assert_allclose(chart.tables["bands"].groupby(["set", "time"])["value"].sum(), 1)
    split = ByColumn.of(trial.fit, trial.findings, "arm")
    rules = flowchart(RuleFindings.of(trial.fit, trial.findings))
    for chart in (*charts, rules, by_column_chart(split, 0, "")):
        alt.LayerChart.validate(chart.spec)


def test_the_rules_put_anyone_in_one_group_and_their_agreement_is_counted(trial, members):
    found = RuleFindings.of(trial.fit, trial.findings)
    assert found.agreement == (found.tree.assign(members) == members["group"]).mean() > 0.85
    assert len(found.tree.leaves) <= 8
    assert found.outcomes.table(HORIZONS)["people"].sum() == len(members)
    strange = members[:3].assign(age=[np.nan, -5, 900], stage=["new", None, "early"], marker=np.nan)
    paths = [leaf.conditions for leaf in found.tree.leaves]
    assert sum(meeting(found.tree.encoding, paths, strange)).tolist() == [1, 1, 1]


def test_hazard_ratios_between_groups_equal_lifelines(trial, members):
    theirs = cox(members, {f"g{group}": members["group"] == group for group in (0, 1)})
    expected = np.exp(np.column_stack([theirs.params_, theirs.confidence_intervals_]))
    ours = between_sets(trial.findings)
    np.testing.assert_allclose(ours[RATIO][:2], expected, rtol=1e-4)
    assert ours["reference"].tolist() == [False, False, True]


def test_a_split_equals_lifelines_stratified_model(trial, members):
    effects = ByColumn.of(trial.fit, trial.findings, "arm").effects("placebo")
    drug = members["arm"] == "drug"
    terms = {f"g{group}": drug & (members["group"] == group) for group in range(3)}
    theirs = cox(members, terms, strata=["group"])
    ours = effects.table.query("level == 'drug'")["hazard_ratio"][1:]
    np.testing.assert_allclose(ours, theirs.hazard_ratios_, rtol=1e-4)
    contrasts = np.array([[1, -1, 0], [1, 0, -1]])
    gaps, spread = (
        contrasts @ theirs.params_,
        contrasts @ theirs.variance_matrix_.to_numpy() @ contrasts.T,
    )
    assert effects.interaction_p == pytest.approx(
        chi2.sf(gaps @ np.linalg.solve(spread, gaps), 2), rel=1e-3
    )
    assert "associations" in effects.sentence


def test_a_randomised_arm_does_not_choose_the_groups(trial, members):
    split = ByColumn.of(trial.fit, trial.findings, "arm", randomised=True)
    swapped = trial.fit.held_out.frame.assign(arm=lambda rows: rows["arm"].to_numpy()[::-1])
    rows = replace(trial.fit.held_out, rows=replace(trial.fit.held_out.rows, frame=swapped))
    again = ByColumn.of(trial.fit, Findings(rows, trial.groups.sets), "arm", randomised=True)
    np.testing.assert_array_equal(split.labels, again.labels)
    effects = split.effects("placebo")
    worst = effects.table.query("name == 'Group A' and level == 'drug'").iloc[0]
    assert worst["hazard_ratio_lower"] < 0.4 < worst["hazard_ratio_upper"] < 1
    assert effects.interaction_p < 0.05
    assert "its effects" in effects.sentence


def test_a_measurement_is_cut_at_its_median_and_its_blanks_are_counted(trial, members):
    split = ByColumn.of(trial.fit, trial.findings, "marker")
    low, high = split.effects().table["people"][:2]
    assert low + high == members["marker"].count()
    assert abs(low - high) < 0.03 * len(members)
    assert f"{members['marker'].isna().sum()} rows" in split.cautions[-1]
    with pytest.raises(kc.KernetError, match="part of the outcome"):
        ByColumn.of(trial.fit, trial.findings, "status")


@pytest.mark.parametrize("copies", [1, 3])
def test_the_interaction_test_keeps_its_level_with_repeats_of_a_person(copies):
    rng, n, found = np.random.default_rng(0), 240, []
    for _ in range(200):
        arm, group = rng.integers(0, 2, n), rng.integers(0, 3, n)
        time, person = rng.exponential(np.exp(group - 0.5 * arm)), np.arange(n).repeat(copies)
        y = kc.Outcome(time[person], rng.random(n)[person] < 0.8, person=person)
        arms = (np.where(group == number, arm, -1)[person] for number in range(3))
        found.append(interaction_p([Ratios.of(y, codes, "ab", 0) for codes in arms]))
    assert 0.01 <= np.mean(np.array(found) < 0.05) <= 0.1


def test_a_reopened_model_shows_the_same_table_rules_and_verdict(trial, reopened):
    fit, groups, findings = reopened
    pd.testing.assert_frame_equal(findings.by_cause(HORIZONS), trial.findings.by_cause(HORIZONS))
    described = trial.fit.describer.describe(trial.groups.sets, trial.fit.shown)
    assert fit.describer.describe(groups.sets, fit.shown) == described
    assert verdict_on(fit, groups, findings) == verdict_on(trial.fit, trial.groups, trial.findings)
    ours, theirs = RuleFindings.of(fit, findings), RuleFindings.of(trial.fit, trial.findings)
    pd.testing.assert_frame_equal(ours.table, theirs.table)
    pd.testing.assert_frame_equal(ours.outcomes.table(HORIZONS), theirs.outcomes.table(HORIZONS))
    ours, theirs = (f.compare(0, 2, 20).difference for f in (findings, trial.findings))
    assert ours.interval == pytest.approx(theirs.interval)


def test_a_reopened_model_draws_the_same_curves_without_anyones_time(trial, reopened, table):
    findings = reopened[2]
    points = findings.outcomes.outlines("death").points
    for group, curve in enumerate(trial.findings.outcomes.curves):
        own = points[points["set"] == group]
        np.testing.assert_allclose(own["value"], curve.risk(own["time"], "death"))
    assert not set(points["time"]) & set(table["months"])
    for name in ("risk_12.5", "time_lost_12.5"):
        ours, theirs = (f.table([12.5])[name] for f in (findings, trial.findings))
        np.testing.assert_allclose(ours, theirs, rtol=0.06, atol=0.01)
    ours, theirs = (findings_chart(f, "").tables["risk"] for f in (findings, trial.findings))
    pd.testing.assert_frame_equal(ours, theirs)


def test_a_reopened_model_keeps_its_medians_in_plain_json(study):
    content = to_bytes(study.model)
    header = zipfile.ZipFile(io.BytesIO(content)).read("model.json")
    assert json.loads(header, parse_constant=pytest.fail)
    groups = Groups(kc.load(io.BytesIO(content)))
    findings = Findings(StoredCounts(groups.model), groups.sets)
    pd.testing.assert_frame_equal(
        findings.table(study.horizons), study.findings.table(study.horizons)
    )


def test_a_handful_of_people_are_counted_but_their_outcomes_are_not_saved(trial):
    y, names = trial.fit.held_out.y, ("few", "many")
    observed = Observed.by_label(names, y, (np.arange(len(y)) >= 4) * 1, is_history=False)
    saved = Saved(names, y.causes, observed.to_save(HORIZONS))
    few = saved.table(HORIZONS).iloc[0]
    assert few["people"] == 4
    assert few["events":"follow_up"].isna().all()
    assert set(saved.outlines().points["set"]) == set(saved.outlines().counts["set"]) == {1}


def test_new_rows_are_measured_against_the_saved_descriptions(trial, reopened):
    _, groups, findings = reopened
    rows = trial.fit.held_out
    some = replace(rows, rows=rows.rows[:200], model=groups.model, folds=())
    found = Describer.of(findings.population).describe(groups.sets, some)
    assert [d.rule for d in found] == [d.rule for d in findings.summary.descriptions]


def test_the_report_leaves_a_tiny_group_out_of_every_count(trial):
    rows = replace(trial.fit.held_out, folds=())
    labels = rows.labels(trial.groups.sets)
    kept = np.flatnonzero((labels != 1) | ((labels == 1).cumsum() <= 3))
    few = replace(rows, rows=rows.rows[kept], positions=rows.positions[kept])
    parts = group_parts(trial.groups, few, trial.fit.describer, HORIZONS)
    assert parts["hidden"] == ["Group B"]
    headings = [re.sub(r"\s", " ", heading) for heading in parts["table_one"].columns[2:-1]]
    assert [heading.split("<")[0] for heading in headings] == [
        "Group A",
        "Group C",
        "The groups shown",
    ]
    assert f"n = {len(kept) - 3:,}" in headings[-1]
    for chart in (parts["curves"], parts["heatmap"], parts["competing"]["fates"]):
        assert not any("Group B" in shown.to_csv() for shown in chart.tables.values())
    for shown in (parts["outcomes"], parts["ratios"]["table"], parts["competing"]["table"]):
        assert "Group B" not in shown.to_csv()
