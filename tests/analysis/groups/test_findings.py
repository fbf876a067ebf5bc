import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from lifelines.statistics import multivariate_logrank_test
from lifelines.utils import restricted_mean_survival_time

import kernet_core as kc
from kernet_core.analysis.groups.descriptions import Describer
from kernet_core.analysis.groups.findings import Findings, with_the_rest
from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.analysis.groups.populations import Placed, StoredCounts
from kernet_core.analysis.groups.profiles import Profiles
from kernet_core.analysis.horizons import parse_horizons, round_horizons
from kernet_core.analysis.training import Fit
from kernet_core.charts.differences import comparison_text
from kernet_core.data.examples.simulate import planted_groups
from kernet_core.data.rows import Rows


@pytest.fixture(scope="module")
def fit(study):
    """With a plain hold-out, each row's group can be had from the model alone."""
    return Fit.train(replace(study.design, hold_out=0.25), kc.SurvivalKernet(random_state=0))


@pytest.fixture(scope="module")
def groups(fit):
    return kc.superclusters(fit.model, 3)


@pytest.fixture(scope="module")
def findings(fit, groups):
    return Findings(fit.held_out, groups.sets)


@pytest.fixture(scope="module")
def members(fit, groups):
    rows = fit.held_out
    return rows.frame.assign(group=groups.assign(rows.frame), time=rows.y.time, event=rows.y.event)


@pytest.fixture(scope="module")
def planted():
    """The describer of a model of the planted groups, and its findings on new rows."""
    old, new = planted_groups(4000, seed=3), planted_groups(3000, seed=4)
    model = kc.SurvivalKernet(random_state=0).fit(old.features, old.outcome)
    training, fresh = (
        Placed(
            "rows",
            model,
            Rows(cohort.features, cohort.outcome),
            unseen,
            np.arange(len(cohort.groups)),
        )
        for cohort, unseen in ((old, False), (new, True))
    )
    return Describer.of(training), Findings(fresh, kc.superclusters(model, 4).sets)


def test_a_quarter_is_held_out_and_none_of_it_is_counted(fit):
    training, held_out = fit.design.split
    assert (len(training), len(held_out)) == (675, 225)
    assert not set(training) & set(held_out)
    assert fit.model.counts_.sizes.sum() == 675


def test_the_group_table_equals_lifelines(findings, members):
    for group, line in findings.table([60, 150]).iterrows():
        own = members[members["group"] == group]
        theirs = KaplanMeierFitter().fit(own["time"], own["event"])
        assert (line["people"], line["events"]) == (len(own), own["event"].sum())
        assert line["survival_150"] == pytest.approx(theirs.predict(150))
        limits = theirs.confidence_interval_.loc[:150].iloc[-1]
        assert line[["survival_150_lower", "survival_150_upper"]].tolist() == pytest.approx(
            limits.tolist()
        )
        mean = restricted_mean_survival_time(theirs, 150)
        assert line["restricted_mean_150"] == pytest.approx(mean, rel=1e-3)
        reverse = KaplanMeierFitter().fit(own["time"], ~own["event"])
        assert line["follow_up"] == reverse.median_survival_time_


def test_nothing_is_reported_past_a_groups_follow_up(findings):
    best = findings.table([5000]).iloc[-1]
    assert best[["survival_5000", "restricted_mean_5000"]].isna().all()


def test_the_one_test_equals_lifelines_and_is_on_held_out_rows_only(fit, findings, members):
    theirs = multivariate_logrank_test(members["time"], members["group"], members["event"])
    assert findings.replication.replicates
    assert findings.replication.p_value == pytest.approx(theirs.p_value, rel=1e-6)
    training = Findings(fit.training, findings.sets).replication
    assert not training.replicates
    assert np.isnan(training.p_value)


def test_groups_that_do_not_replicate_are_said_not_to(fit, groups):
    rows = fit.held_out
    shuffled = replace(
        rows, rows=Rows(rows.frame, rows.y[np.random.default_rng(0).permutation(len(rows.y))])
    )
    assert "Do not report" in Findings(shuffled, groups.sets).replication.sentence
    backwards = replace(
        groups.sets, of_cluster=2 - groups.of_cluster, borders=groups.sets.borders[::-1]
    )
    assert "in another order" in Findings(rows, backwards).replication.sentence


def test_a_persons_repeated_rows_are_one_piece_of_evidence(fit, findings):
    rows, twice = fit.held_out, np.arange(225).repeat(2)
    doubled = replace(rows, rows=Rows.of(rows.frame.iloc[twice], rows.y[twice], twice), folds=())
    assert Findings(doubled, findings.sets).replication == findings.replication
    once, repeated = findings.table([90]), Findings(doubled, findings.sets).table([90])
    assert repeated["rows"].tolist() == (2 * once["people"]).tolist()
    for column in ("people", "survival_90_lower", "restricted_mean_90_upper"):
        np.testing.assert_allclose(repeated[column], once[column])


def test_under_late_entry_thin_risk_sets_are_named_and_can_be_skipped(fit, groups, members):
    rows, time = fit.held_out, fit.held_out.y.time
    first = members[members["event"] & (members["group"] == 0)]["time"].min()
    entry = np.where(time <= first, 0, np.maximum(time * 0.3, first))
    late = replace(rows, rows=Rows(rows.frame, kc.Outcome(time, rows.y.event, entry)))
    findings = Findings(late, groups.sets)
    assert findings.has_late_entry
    assert findings.thin_until >= first
    assert findings.table([90])["survival_90"][0] == 0
    later = replace(findings, given=20)
    own = members.assign(entry=np.maximum(entry, 20)).query("group == 0 and time > 20")
    expected = np.prod(
        [
            1
            - (own["event"] & (own["time"] == t)).sum()
            / ((own["entry"] < t) & (own["time"] >= t)).sum()
            for t in own["time"][own["event"] & (own["time"] <= 90)].unique()
        ]
    )
    assert later.table([10, 90])["survival_10"].isna().all()
    line = later.table([90]).iloc[0]
    assert (line["people"], line["survival_90"]) == (len(own), pytest.approx(expected))


def test_small_sets_are_marked(fit):
    smallest = int(fit.model.counts_.sizes.argmin())
    table = Findings(fit.held_out, ClusterSets.of_clusters(fit.model, [smallest])).table([90])
    assert table["note"].item() in ("outlier", "too small to read")


def test_a_lone_cluster_is_described_and_compared_against_the_rest(fit):
    lone = ClusterSets.of_clusters(fit.model, [int(fit.model.counts_.sizes.argmax())])
    findings = Findings(fit.held_out, with_the_rest(lone))
    assert findings.table([90])["people"].sum() == 225
    assert findings.profiles.table_one()["standardised difference"].max() > 0.5
    (described,) = fit.describer.describe(lone, fit.held_out)
    assert described.rule != "everyone"
    inside = fit.held_out.labels(lone) == 0
    assert described.coverage == fitting(described.rule, fit.held_out.frame)[inside].mean()


def test_two_people_give_no_interval(fit, findings):
    pair = [
        np.flatnonzero((fit.held_out.labels(findings.sets) == g) & fit.held_out.y.event)[0]
        for g in (0, 2)
    ]
    two = Findings(
        replace(fit.held_out, rows=fit.held_out.rows[np.array(pair)], folds=()), findings.sets
    )
    comparison = two.compare(0, 2, 900)
    assert np.isnan(comparison.difference.standard_error)
    assert "95%" not in comparison_text(two, [0, 2], comparison, "days")
    assert two.table([900])["restricted_mean_900_lower"].isna().all()


def test_of_a_wide_table_the_telling_features_are_kept(findings):
    profiles = Profiles.of(findings.population, findings.sets, most=2)
    assert profiles.encoding.columns == ["age", "stage"]


def test_table_one_equals_pandas(findings, members):
    table = findings.profiles.table_one().set_index(["feature", "level"])
    age = members.groupby("group")["age"]
    mean, variance = age.mean().to_numpy(), age.var().to_numpy()
    shown = table.loc["age", "mean (SD)"]
    assert float(shown.iloc[0].split()[0]) == pytest.approx(mean[0], abs=0.051)
    gaps = np.abs(mean[:, None] - mean) / np.sqrt((variance[:, None] + variance) / 2)
    assert shown["standardised difference"] == pytest.approx(gaps.max())
    low, middle, high = age.get_group(0).quantile([0.25, 0.5, 0.75])
    cell = table.loc["age", "median (quartiles)"].iloc[0]
    assert list(map(float, re.findall(r"[\d.]+", cell))) == pytest.approx(
        [middle, low, high], abs=0.051
    )
    worst = members[members["group"] == 0]
    late = worst["stage"] == "III"
    assert table.loc["stage", "III"].iloc[0] == f"{late.sum()} ({late.mean():.1%})"
    assert table.loc["marker", "(blank)"].iloc[0].startswith(f"{worst['marker'].isna().sum()} (")


def test_the_heatmap_keeps_features_whole_and_puts_the_widest_first(findings):
    cells = findings.profiles.heatmap(max_rows=100)
    np.testing.assert_allclose(cells.groupby(["feature", "set"])["share"].sum(), 1)
    runs = cells["feature"][cells["feature"] != cells["feature"].shift()].tolist()
    assert sorted(runs) == ["age", "marker", "sex", "stage"]
    assert set(runs[:2]) == {"age", "stage"}


def test_rules_name_the_planted_features_and_their_fit_is_measured(planted):
    describer, findings = planted
    for description in describer.describe(findings.sets, findings.population):
        assert sorted(term.split()[0] for term in description.rule.split(", ")) == ["age", "marker"]
        assert min(description.coverage, description.precision) > 0.85


def fitting(rule, members):
    """Who meets a rule, read from its words as a person would."""
    anyone = pd.Series(False, members.index)
    for path in rule.split("; or "):
        meets = pd.Series(True, members.index)
        for term in path.split(", "):
            name, words = term.split(" ", 1)
            values, met = members[name], pd.Series(True, members.index)
            for condition in words.removesuffix(" or blank").split(" and "):
                if condition.startswith("="):
                    met &= values.isin(condition[2:].split(" or "))
                elif condition.endswith("blank"):
                    met &= values.isna() == (condition == "blank")
                else:
                    limit = float(condition.split()[-1])
                    met &= values > limit if condition.startswith("over") else values <= limit
            meets &= met | (values.isna() & words.endswith(" or blank"))
        anyone |= meets
    return anyone


def test_a_rules_fit_equals_a_count_by_hand(fit, groups, members):
    for group, described in enumerate(fit.describer.describe(groups.sets, fit.held_out)):
        meets, inside = fitting(described.rule, members), members["group"] == group
        assert described.coverage == pytest.approx(meets[inside].mean())
        assert described.precision == pytest.approx(inside[meets].mean())


@pytest.mark.parametrize("count", [2, 4, 7])
def test_nobody_fits_two_groups_descriptions(fit, members, count):
    described = fit.describer.describe(kc.superclusters(fit.model, count).sets, fit.held_out)
    rules = [d.rule for d in described if d.rule != "no short rule fits"]
    assert sum(fitting(rule, members).astype(int) for rule in rules).max() == 1


def test_a_comparison_finds_where_curves_cross_and_what_sets_them_apart(planted):
    _, findings = planted
    crossing = findings.compare(1, 2, horizon=36)
    assert crossing.crossings == pytest.approx((12,), abs=1.5)
    assert set(crossing.features["feature"][:2]) == {"age", "marker"}
    apart = findings.compare(0, 3, horizon=12)
    assert (apart.crossings, apart.ever_apart) == ((), True)
    assert apart.difference.interval[1] < 0


def test_a_saved_models_curves_are_close_to_those_of_its_rows(fit):
    groups = kc.superclusters(fit.model, 3, "ward")
    stored = Findings(StoredCounts(fit.model), groups.sets)
    real = Findings(fit.training, groups.sets)
    assert "approximate" in stored.population.label
    np.testing.assert_array_equal(stored.profiles.counts, real.profiles.counts)
    for rough, exact in zip(stored.curves, real.curves, strict=True):
        assert (rough.n, rough.n_events) == (exact.n, exact.n_events)
        assert rough.counts_at([0])["at_risk"].item() == exact.n
        np.testing.assert_allclose(rough.at([50, 150, 300]), exact.at([50, 150, 300]), atol=0.05)


@pytest.mark.parametrize(
    ("limit", "unit", "expected"),
    [(800, "days", [90, 365, 730]), (70, "months", [12, 24, 60]), (0.7, "", [0.1, 0.2, 0.5])],
)
def test_default_horizons_are_times_that_people_quote(limit, unit, expected):
    assert round_horizons(limit, unit) == expected


@pytest.mark.parametrize("typed", ["", "soon", "30, -1", "nan", "inf"])
def test_bad_horizons_are_refused(typed):
    with pytest.raises(kc.KernetError, match="Horizons are"):
        parse_horizons(typed)
