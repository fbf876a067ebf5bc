"""Forecasts from each person's latest row, and the check of an earlier forecast."""

import json

import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from benchmarks.forecasts import HISTORY
from kernet_core.charts.forecasts import backtest_lines
from kernet_core.data.examples.simulate import subscribers
from kernet_core.data.examples.snapshots import subscriber_snapshots
from kernet_core.data.outcome.origin import Origin
from kernet_core.data.rows import CLOCK
from kernet_core.errors import KernetError, OutcomeError, SettingError
from kernet_core.storage.context import with_context
from kernet_core.workflow.predict import backtest, predict

RISKS = ["risk_1", "risk_3"]
DAY, LATER = "2024-01-01", "2024-04-01"
DATED = HISTORY | {"time": None, "start": "signup_date", "entry": "snapshot_date", "end": "until"}


@pytest.fixture(scope="module")
def made():
    return subscriber_snapshots(2500, months=15)


def export(snapshots):
    """Snapshots by date. Each covers a calendar month."""
    table = snapshots.table().drop(columns=["tenure_start", "tenure_end"])
    return table.assign(until=table["snapshot_date"] + pd.DateOffset(months=1))


@pytest.fixture(scope="module")
def by_tenure(made):
    table = made.table().drop(columns=["signup_date", "snapshot_date"])
    return kc.study(table, hold_out=0.1, **HISTORY).groups, table


@pytest.fixture(scope="module")
def by_date(made):
    return kc.study(export(made.before(12)), hold_out=0.1, cutoff=DAY, **DATED).groups


def test_a_history_gives_each_active_persons_latest_row(by_tenure):
    groups, table = by_tenure
    shuffled = table.sample(frac=1, random_state=0).reset_index(drop=True)
    latest = shuffled.loc[shuffled.groupby("customer_id")["tenure_end"].idxmax()].sort_index()
    latest = latest[latest["cancelled"] == "no"]
    curves = groups.model.predict_survival(latest.assign(**{CLOCK: latest["tenure_start"]}))
    for given in (None, "tenure_end"):
        found = predict(groups, shuffled, {"at": [1, 3], "given": given})
        assert found.forecasts.index.equals(latest.index)
        np.testing.assert_allclose(found.forecasts[RISKS], curves.given(1).risk([1, 3]), atol=1e-9)
        np.testing.assert_array_equal(found.forecasts["time_survived"], latest["tenure_end"])
        assert found.totals["active"][0] == len(latest)
    assert found.top(3)["reasons"].str.len().all()
    with pytest.raises(OutcomeError, match="--id"):
        predict(groups, shuffled.drop(columns="customer_id"), {})


def test_one_row_per_person_is_forecast_from_the_given_time(by_tenure, made):
    groups, people = by_tenure[0], made.features[:50].assign(months=np.arange(50))
    bare = kc.superclusters(with_context(groups.model, origin=Origin()))
    for model, given, clock in (
        (groups, "months", people["months"]),
        (bare, "months", people["months"]),
        (groups, None, 0),
    ):
        found = predict(model, people, {"at": [1, 3], "given": given}).forecasts
        curves = groups.model.predict_survival(people.assign(**{CLOCK: clock}))
        np.testing.assert_allclose(found[RISKS], curves.risk([1, 3]), atol=1e-9)


def test_a_history_in_which_everyone_has_left_gives_an_empty_list(by_tenure, tmp_path):
    groups, table = by_tenure
    gone = table[table["customer_id"].isin(table["customer_id"][table["cancelled"] == "yes"])]
    found = predict(groups, gone, {"at": 3, "value": "monthly_price"})
    assert found.forecasts.empty and found.top().empty
    assert repr(found).startswith("0 still active")


@pytest.mark.parametrize("timed_by", ["tenure", "date"])
def test_the_expected_leavers_are_near_the_truth(by_tenure, by_date, made, timed_by):
    """A calendar month of 31 days is still one month."""
    if timed_by == "date":
        found = predict(by_date, export(made), {"at": [1, 3], "as_of": DAY})
    else:
        today = made[made.month == 12]
        rows = today.features.assign(months=today.outcome.entries)
        found = predict(by_tenure[0], rows, {"at": [1, 3], "given": "months"})
    truth = made[made.month == 12].true_risk([1, 3]).sum(axis=0)
    np.testing.assert_allclose(found.totals["expected"][:2], truth, rtol=0.15)


def test_changing_a_later_row_changes_no_earlier_forecast(by_date, made):
    table = export(made)
    later = table["snapshot_date"] > DAY
    changed = table.assign(
        hours=table["hours"].mask(later, 0.1), cancelled=table["cancelled"].mask(later, "yes")
    )
    first, *others = (
        predict(by_date, rows, {"at": [1, 3], "as_of": DAY}).forecasts.reset_index(drop=True)
        for rows in (table, changed, table[~later])
    )
    assert len(first) == (made.month == 12).sum()
    for other in others:
        pd.testing.assert_frame_equal(
            first[["customer_id", *RISKS]], other[["customer_id", *RISKS]]
        )
    today = table[table["snapshot_date"] == DAY].assign(cancelled="no")
    alone = predict(by_date, today, {"at": [1, 3], "given": "signup_date", "as_of": DAY})
    np.testing.assert_allclose(alone.forecasts[RISKS], first[RISKS], atol=1e-9)
    with pytest.raises(KernetError, match="as-of date"):
        predict(by_date, table, {})


def test_a_backtest_of_a_history_takes_the_values_known_on_the_day(by_date, made):
    found = backtest(by_date, export(made), {"since": DAY, "at": [1, 12], "top": 50})
    then = predict(by_date, export(made), {"at": [1, 3], "as_of": DAY})
    after = made.landmarks().y
    assert found.top["horizon"].tolist() == [1, 3]
    np.testing.assert_allclose(found.overall["expected"], then.totals["expected"][:2])
    for rows, table in ((then.ranked.index, found.overall), (then.ranked.index[:50], found.top)):
        assert table["actual"].tolist() == [after[rows].censored_at(m).n_events for m in (1, 3)]
    assert found.held
    assert not found.knows_the_future
    assert found.top["actual"][1] > 2 * found.top["at_random"][1]


@pytest.fixture(scope="module")
def billing():
    """One row per subscriber, as an export on any day would have them, and a model from DAY."""
    people = subscribers(4000)
    lifetime = np.where(people.outcome.event, people.outcome.time, np.nan)
    joined = pd.Timestamp(LATER) - pd.to_timedelta(
        np.random.default_rng(0).integers(0, 600, 4000), "D"
    )
    table = people.features.assign(joined=joined, left=joined + pd.to_timedelta(lifetime, "D"))

    def on(day):
        return table.assign(left=table["left"].where(table["left"] <= day))[table["joined"] <= day]

    return on, kc.study(on(DAY), start="joined", end="left", cutoff=DAY, hold_out=0.1).groups


def test_a_backtest_counts_the_leavers_among_those_active_on_the_day(billing):
    on, groups = billing
    found = backtest(groups, on(LATER), {"since": DAY, "cutoff": LATER})
    then = predict(groups, on(DAY), {"at": 91, "given": "joined", "as_of": DAY})
    ranked, line = then.ranked, found.overall.iloc[0]
    days = (on(LATER)["left"] - pd.Timestamp(DAY)).dt.days[on(DAY).index[ranked.index]]
    left = days.to_numpy() <= ranked["covered_for"]
    assert (line["horizon"], line["active"]) == (91, then.totals["active"][0])
    assert line["expected"] == pytest.approx(ranked["risk_91"].sum())
    assert line["actual"] == line["events"] == left.sum() == found.totals["events"][1:].sum()
    assert found.top["actual"][0] == left[:100].sum()
    assert backtest_lines(found)[0].startswith("The forecast held.")
    assert json.loads(json.dumps(found.as_json()))["actual"] == [left.sum()]


def test_a_backtest_says_when_the_forecast_missed_or_knew_the_future(billing):
    on, groups = billing
    exodus = on(LATER)
    exodus.loc[exodus["left"].isna() & (exodus["age"] < 30) & (exodus["joined"] < DAY), "left"] = (
        LATER
    )
    missed = backtest(groups, exodus, {"since": DAY, "cutoff": LATER})
    assert backtest_lines(missed)[0].startswith("The forecast was too low.")
    seen = backtest(groups, on(LATER), {"since": "2023-10-01", "cutoff": LATER})
    assert backtest_lines(seen)[0].startswith("This tests nothing")


def test_a_backtest_needs_dates_a_cut_off_and_someone_to_follow(billing, by_tenure):
    on, groups = billing
    with pytest.raises(OutcomeError, match="cut-off"):
        backtest(groups, on(LATER), {"since": DAY})
    with pytest.raises(SettingError, match="Nobody"):
        backtest(groups, on(LATER), {"since": LATER, "cutoff": LATER})
    with pytest.raises(OutcomeError, match="counts time in days"):
        backtest(groups, on(LATER), {"since": DAY, "cutoff": LATER, "unit": "weeks"})
    with pytest.raises(OutcomeError, match="needs dates"):
        backtest(*by_tenure, {"since": DAY})
