"""Histories against brute force, and where each person stands on a day."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernet_core.data.examples.snapshots import subscriber_snapshots
from kernet_core.data.outcome.cohort import build_cohort
from kernet_core.data.outcome.current import current_rows
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.questions import Question
from kernet_core.data.read.table import Table
from kernet_core.errors import OutcomeError

HISTORY = {"id": "id", "repeats": "history", "event": "status", "event_value": 1}


def table(rows, columns):
    return Table("rows", "", pd.DataFrame(rows, columns=columns.split()))


@settings(max_examples=40, deadline=None)
@given(
    st.lists(
        st.tuples(st.sets(st.integers(0, 9), min_size=1), st.integers(1, 9), st.integers(0, 2)),
        max_size=5,
    ),
    st.randoms(),
)
def test_visits_match_brute_force(courses, random):
    """Each course is the days of its visits, its last day and its final status."""
    courses = [
        ({0, 2}, 5, 1),
        ({0}, 9, 2),
        (set(range(9)), 9, 0),
        (set(range(20)), 20, 0),
        *courses,
    ]
    rows = [(who, day, *end) for who, (days, *end) in enumerate(courses) for day in days]
    random.shuffle(rows)
    options = HISTORY | {"time": "time", "entry": "day", "competing_value": 2}
    cohort = build_cohort(table(rows, "id day time status"), OutcomeDefinition().updated(options))
    expected = []
    for who, day, time, status in rows:
        stop = min([time, *(later for later in courses[who][0] if later > day)])
        expected += [(day, stop, status * (stop == time), time - day, status)] * (day < time)
    y, landmarks = cohort.outcome, cohort.landmarks
    assert [
        *zip(y.entries, y.time, y.cause, landmarks.time, landmarks.cause, strict=True)
    ] == expected


def test_rows_after_the_first_event_are_left_out_and_no_event_is_lost(read):
    rows = [(1, 0, 5, 0), (1, 5, 8, 1), (1, 8, 12, 1), (2, 0, 4, 0), (2, 4, 4, 1), (3, 2, 9, 0)]
    cohort = read(table(rows, "id a b status").frame, time="b", entry="a", **HISTORY)
    assert cohort.left_out["row"].tolist() == [3, 5]
    assert "first event" in cohort.left_out["reason"][0]
    assert (cohort.outcome.time.tolist(), cohort.outcome.cause.tolist()) == (
        [5, 8, 4, 9],
        [0, 1, 1, 0],
    )


def test_visits_need_their_times(read):
    frame = pd.DataFrame({"id": np.arange(30) // 3, "time": np.arange(30) // 3 + 9, "status": 1})
    with pytest.raises(OutcomeError, match="needs the time of each visit"):
        read(frame, time="time", **HISTORY)
    with pytest.raises(Question, match="--entry month"):
        read(frame.assign(month=np.arange(30) % 3), time="time", **HISTORY)


@pytest.fixture(scope="module")
def snapshots():
    return subscriber_snapshots(300, seed=1)


@pytest.fixture
def export(snapshots):
    names = {"customer_id": "id", "cancelled": "status"}
    frame = snapshots.table().rename(columns=names)
    ends = frame["snapshot_date"] + pd.DateOffset(months=1)
    return frame.assign(status=(frame["status"] == "yes").astype(int), month_end=ends)


def test_a_first_snapshot_in_a_late_window_covers_one_step(read, snapshots, export):
    cohort = read(export, time="tenure_end", **HISTORY)
    np.testing.assert_equal(cohort.outcome.entry, snapshots.outcome.entry)
    # The latest snapshots alone cannot show the step, so the model's is used.
    latest = cohort.table.frame.groupby("id").tail(1).drop(columns="status")
    found = current_rows(Table("latest", "", latest), cohort.origin)
    np.testing.assert_equal(found.clock, latest["tenure_start"].to_numpy())
    assert found.active.all() and (found.since == 1).all()


@pytest.mark.parametrize("entry", [None, "snapshot_date"])
def test_nothing_after_the_day_changes_where_people_stand(read, export, entry):
    options = {"start": "signup_date", "end": "month_end", "entry": entry} | HISTORY
    origin = read(
        export.drop(columns=["tenure_start", "tenure_end"]), drop="snapshot_date", **options
    ).origin
    day = pd.Timestamp("2023-09-10")
    known = export[export[entry or "month_end"] <= day]
    then = known.assign(status=known["status"] * (known["month_end"] <= day))
    latest = then.groupby("id").tail(1)
    for frame in (export, then):
        found = current_rows(Table("export", "", frame), origin, "2023-09-10")
        assert frame.index[found.rows].tolist() == latest.index.tolist()
        np.testing.assert_equal(found.active, latest["status"].to_numpy() == 0)
        np.testing.assert_equal(found.clock, 30 * latest["tenure_start"].to_numpy())
        # Nine days after the latest date, which is where the row either begins or ends.
        since = (
            30
            * (day.to_period("M").ordinal - latest["snapshot_date"].dt.to_period("M").astype(int))
            + 9
        )
        np.testing.assert_equal(found.since, since.to_numpy())
    with pytest.raises(Question, match="--as-of"):
        current_rows(Table("export", "", export), origin)


def test_who_is_active(read):
    trained = table([(1, 0, 5, 1), (2, 0, 5, 2), (3, 0, 5, 0)], "id a b status").frame
    origin = read(trained, time="b", entry="a", competing_value=2, **HISTORY).origin
    rows = [
        *[("active", 3, 7, 0), ("active", 0, 3, 0)],
        *[("came back", 0, 3, 1), ("came back", 3, 6, 0)],
        *[("no follow-up yet", 0, 4, 0), ("no follow-up yet", 4, None, None)],
        *[("competing", 0, 3, 2), ("blank", 0, 3, None), ("unseen", 0, 3, 7)],
    ]
    found = current_rows(table(rows, "id a b status"), origin)
    assert found.rows.tolist() == [0, 3, 5, 6, 7, 8]
    assert found.active.tolist() == [True, False, True, False, False, False]
    assert (found.clock[[0, 2]].tolist(), found.since[[0, 2]].tolist()) == ([3, 4], [4, 0])
    with pytest.raises(OutcomeError, match="needs 'a'"):
        current_rows(table([(1, 5)], "id b"), origin)


@pytest.mark.parametrize("written", ["%Y-%m-%d", "%Y-%m", "%Y%m", "%b %y"])
def test_snapshots_that_say_who_left_in_the_month_after(read, export, written):
    dates = {name: export[name].dt.strftime(written) for name in ("signup_date", "snapshot_date")}
    frame, options = export[["id", "status", "hours"]].assign(**dates), HISTORY | {"unit": "months"}
    cohort = read(frame, start="signup_date", entry="snapshot_date", **options)
    np.testing.assert_equal(cohort.outcome.time, export["tenure_end"].to_numpy())
    np.testing.assert_equal(cohort.outcome.event, export["status"].to_numpy() == 1)
    first_seen = export.groupby("id")["tenure_start"].transform("min")
    alone = read(frame.drop(columns="signup_date"), start="snapshot_date", **options)
    np.testing.assert_allclose(alone.outcome.entries, export["tenure_start"] - first_seen)

    # On the day of the latest snapshot, nobody knows its status yet.
    newest = export["snapshot_date"] == export["snapshot_date"].max()
    day = f"{export['snapshot_date'].max():%Y-%m-%d}"
    today = Table("today", "", cohort.table.frame.assign(status=export["status"].mask(newest)))
    with pytest.raises(Question, match=f"--as-of {day}"):
        current_rows(today, cohort.origin)
    found = current_rows(today, cohort.origin, day)
    assert found.rows[found.active].tolist() == export.index[newest].tolist()
    assert not found.since[found.active].any()


def test_month_ends_are_a_whole_month_apart_whatever_the_day_of_signup(read, export):
    signup = export["signup_date"] + pd.to_timedelta(export["id"] % 27, "D")
    frame = export[["id", "status"]].assign(
        signup=signup, day=export["month_end"] - pd.Timedelta(days=1)
    )
    cohort = read(frame, start="signup", end="day", unit="months", **HISTORY)
    later = export["tenure_start"] > 0
    left = export.groupby("id")["tenure_end"].transform("max") - export["tenure_start"]
    np.testing.assert_equal(cohort.landmarks.time[later], left[later].to_numpy())
    assert cohort.origin.last_day == f"{frame['day'].max():%Y-%m-%d}"


def test_an_illness_and_then_a_death_is_no_final_status(read):
    ill = [
        (who, day + who, state) for who in range(6) for day, state in ((10, "ill"), (50, "dead"))
    ]
    frame = pd.DataFrame([*ill, (6, 30, "dead"), (7, 35, "well")], columns=["id", "day", "state"])
    statuses = {"event": "state", "event_value": "dead", "competing_value": "ill"}
    cohort = read(frame, time="day", id="id", repeats="history", **statuses)
    assert cohort.outcome.n_events == 1 and cohort.curve.risk([30]) == pytest.approx([1 / 8])


def test_events_that_recur_until_the_last_row_are_no_final_status(read):
    recurring = [(who, day + who, 1) for who in range(10) for day in (10, 25 + 6 * who, 90)]
    free = [(who, 100, 0) for who in range(10, 20)]
    frame = pd.DataFrame(recurring + free, columns=["id", "day", "fell"])
    cohort = read(frame, time="day", event="fell", id="id", repeats="history")
    assert cohort.curve.risk([20]) == pytest.approx([0.5])
