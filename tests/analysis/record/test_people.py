import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.analysis.record.records import Records
from kernet_core.analysis.record.subjects import Subjects
from kernet_core.data.examples.snapshots import subscriber_snapshots
from kernet_core.data.rows import CLOCK
from kernet_core.workflow.prepare import prepare


@pytest.fixture(scope="module")
def snapshots():
    """Dated snapshots. Those taken on the day of the export have no follow-up yet."""
    table = subscriber_snapshots(200, months=12).table()
    last = table.groupby("customer_id").last()
    left = (last["snapshot_date"] + pd.Timedelta(days=20)).where(last["cancelled"] == "yes")
    table = table.drop(columns=["tenure_start", "tenure_end", "cancelled"])
    return table.assign(left=table["customer_id"].map(left))


def history(cutoff):
    dates = {"start": "signup_date", "end": "left", "entry": "snapshot_date", "cutoff": cutoff}
    return dates | {"id": "customer_id", "repeats": "history"}


@pytest.mark.parametrize(("cutoff", "since"), [("2023-12-01", None), ("2023-12-11", 10)])
def test_an_active_persons_id_opens_their_newest_row_from_today(snapshots, cutoff, since):
    subjects = Subjects(prepare(snapshots, history(cutoff)))
    active = snapshots[snapshots["left"].isna()].groupby("customer_id")
    for person in (active.size().idxmax(), active.size().idxmin()):
        rows, found = active.get_group(person), subjects.find(person)
        assert (found.label, found.survived) == (f"ID {person} (row {rows.index[-1] + 1:,})", since)
        visits = pd.concat(visit.features for visit in subjects.visits(found))
        assert visits["hours"].tolist() == rows["hours"].tolist()
        # Monthly snapshots are timed by the calendar, at 30 days a month.
        now, start = (
            rows[name].dt.to_period("M").astype(int) for name in ("snapshot_date", "signup_date")
        )
        assert visits[CLOCK].tolist() == (30 * (now - start)).tolist()


def test_the_evidence_counts_people_as_well_as_rows(snapshots):
    study = kc.study(snapshots, hold_out=0.25, **history("2023-12-11"))
    training, evidence = study.fit.training, study.explain(100_001)
    rows = pd.DataFrame({"cluster": training.clusters, "person": training.y.people})
    table = evidence.clusters.query("cluster >= 0").set_index("cluster")
    counts = rows.groupby("cluster")["person"].agg(["nunique", "size"]).loc[table.index]
    np.testing.assert_array_equal(table[["people", "rows"]], counts)

    evidence = kc.explain(study.model, evidence.record)
    nearest = rows["cluster"].map(table["kernel_weight"]).groupby(rows["person"]).max()
    people = Records(study.design).similar_people(training, evidence)
    assert people == pytest.approx(nearest.sum())
    assert people < evidence.similar_rows


def test_both_eyes_of_one_id_can_be_opened(clinic):
    X, y = clinic
    table = X.assign(patient=np.arange(len(X)) // 2 + 1, days=y.time, blind=y.event)
    options = {"time": "days", "event": "blind", "id": "patient", "repeats": "separate"}
    subjects = Subjects(prepare(table, options))
    eyes = subjects.visits(subjects.find(3))
    assert [eye.label for eye in eyes] == ["ID 3 (row 5)", "ID 3 (row 6)"]
    assert [eye.survived for eye in eyes] == [None, None]


def test_only_a_history_has_a_course(study):
    with pytest.raises(kc.KernetError, match="Only a history"):
        study.course("P001")
