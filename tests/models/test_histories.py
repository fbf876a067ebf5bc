import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.data.examples.snapshots import subscriber_snapshots
from kernet_core.data.rows import CLOCK


def fit(frame, y):
    return kc.SurvivalKernet(random_state=0).fit(frame, y)


@pytest.fixture(scope="module")
def snapshots():
    return subscriber_snapshots(4000, months=19, renewal=5)


@pytest.fixture(scope="module")
def model(snapshots):
    rows = snapshots.before(18).landmarks()
    return fit(rows.frame, rows.y)


def test_a_renewal_falls_in_its_own_month_and_only_on_those_who_renew(snapshots, model):
    today = snapshots[snapshots.month == 18]
    months = np.arange(5)
    ours = np.diff(model.predict_survival(today.landmarks().frame).risk(months))
    truth = np.diff(today.true_risk(months))
    due = (today.outcome.entries[:, None] + months[1:]) % 5 == 0
    contract = (today.features["plan"] == "contract").to_numpy()[:, None]
    assert ours[due & contract].mean() > 8 * ours[~due & contract].mean()
    for cells in (due & contract, due & ~contract, ~due & ~contract):
        assert ours[cells].mean() == pytest.approx(truth[cells].mean(), rel=0.2)


def test_a_later_row_changes_no_earlier_forecast(snapshots, model, tmp_path):
    frame, earlier = snapshots.landmarks().frame[:500], snapshots.month[:500] < 9
    changed = frame.assign(hours=frame["hours"].where(earlier, 0.1))
    kc.save(model, tmp_path / "model.kernet")
    before, after = model.predict(frame), kc.load(tmp_path / "model.kernet").predict(changed)
    np.testing.assert_allclose(before[earlier], after[earlier], atol=1e-9)
    assert after[~earlier].mean() > before[~earlier].mean()


def test_the_evidence_counts_people_and_not_their_rows(snapshots, model):
    point, clusters = model.embed(snapshots.landmarks().frame[:1]), model.clusters_
    ledger = clusters.ledger(point)
    assert ledger.similar[0] < ledger.weights[:-1] @ ledger.at_risk[:-1, 0]
    assert clusters.outlook(point, None, 3, 1).similar == pytest.approx(ledger.similar[0])


@pytest.mark.parametrize("seed", range(2))
def test_repeats_of_a_person_do_not_make_noise_look_like_signal(seed):
    rng = np.random.default_rng(seed)
    months = rng.geometric(0.06, 300)
    person = np.arange(300).repeat(months.clip(max=24))
    clock = np.concatenate([np.arange(n) for n in months.clip(max=24)])
    y = kc.Outcome(clock + 1, clock + 1 == months[person], clock, person=person).from_each_row()
    frame = pd.DataFrame(rng.normal(size=(300, 10))[person]).add_prefix("x")
    frame[CLOCK] = clock
    assert fit(frame, y).predict_survival(frame).risk([12]).std() < 0.04
