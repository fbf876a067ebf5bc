import numpy as np
import pytest

from kernet_core.data.examples.snapshots import subscriber_snapshots


@pytest.fixture(scope="module")
def snapshots():
    return subscriber_snapshots(12_000)


def test_each_person_has_adjoining_months_and_some_enter_late(snapshots):
    people = snapshots.outcome.joined()
    assert len(people) == snapshots.table()["customer_id"].nunique() == 12_000
    assert people.n_events == snapshots.outcome.n_events
    assert 0.3 < (people.entry > 0).mean() < 0.7


def test_the_true_risks_match_what_followed(snapshots):
    rows = np.flatnonzero(np.isin(snapshots.month, (0, 6, 12)))
    y, risk = snapshots.landmarks().y[rows], snapshots[rows].true_risk([1, 6])
    for horizon, truth in zip((1, 6), risk.T, strict=True):
        left, high = y.event & (y.time <= horizon), truth > np.quantile(truth, 0.8)
        for part in (high, ~high):
            assert abs(left[part].sum() - truth[part].sum()) < 3 * np.sqrt(truth[part].sum())


def test_an_earlier_export_knows_nothing_later(snapshots):
    table = snapshots.before(6).table()
    assert str(table["snapshot_date"].max().date()) == "2023-06-01"
