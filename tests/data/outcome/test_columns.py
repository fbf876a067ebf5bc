"""Awkward outcome columns, and a stored definition on another file."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kernet_core.data.outcome.cohort import build_cohort
from kernet_core.data.outcome.current import event_dates
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.questions import Question
from kernet_core.data.outcome.suggestions import suggest_outcome
from kernet_core.data.read.table import Table
from kernet_core.errors import OutcomeError

TIMED = {"time": "time", "event": "dead"}
DATED = {"start": "start", "end": "end", "cutoff": "2024-01-01"}


@pytest.fixture
def dated(people):
    """The same people by dates: those who are alive were last seen on the day of the export."""
    end = pd.Timestamp("2024-01-01") - pd.to_timedelta(people["dead"] * people["code"] / 7, "D")
    start = end - pd.to_timedelta(people["time"], "D")
    return people.assign(start=start, end=end.where(people["dead"] == 1)).drop(columns="time")


def read_dated(read, frame, **options):
    return read(frame, drop="start", **DATED | options)


def assert_outcome(cohort, people):
    np.testing.assert_equal(cohort.outcome.time, people["time"].to_numpy())
    np.testing.assert_equal(cohort.outcome.event, people["dead"].to_numpy() == 1)


@pytest.mark.parametrize("order", [["a", "b"], ["b", "a"]])
def test_the_status_decides_between_two_times_in_either_order(read, people, order):
    dead = people["dead"] == 1
    frame = people.assign(a=people["time"].where(dead), b=people["time"].where(~dead, 0))
    living = people.index[~dead][:3]
    frame.loc[living, "a"] = 5
    cohort = read(frame.drop(columns="time"), time=order, event="dead")
    assert_outcome(cohort, people)
    assert cohort.conflicts["row"].tolist() == (living + 1).tolist()
    assert "3 rows" in cohort.caveats[0] and f"rows {living[0] + 1}, " in cohort.caveats[0]


@pytest.mark.parametrize("status", ["dead", None])
@pytest.mark.parametrize("order", [["end", "last_visit"], ["last_visit", "end"]])
def test_a_death_date_beside_a_last_contact(read, people, dated, status, order):
    frame = dated.assign(last_visit=dated["start"].where(dated["dead"] == 1, "2024-01-01"))
    cohort = read_dated(read, frame, end=order, event=status, cutoff=None)
    assert_outcome(cohort, people)
    np.testing.assert_equal(event_dates(frame, cohort.origin), dated["end"].to_numpy("M8[s]"))
    assert cohort.origin.last_day == "2024-01-01"
    assert suggest_outcome(cohort.table.frame).end == ("end", "last_visit")


@pytest.mark.parametrize("stand_in", ["1900-01-01", "1970-01-01", "2099-12-31"])
def test_a_placeholder_is_no_end(read, people, dated, stand_in):
    cohort = read_dated(read, dated.fillna({"end": pd.Timestamp(stand_in)}))
    assert_outcome(cohort, people)
    assert not any("events after" in caveat for caveat in cohort.caveats)


def test_the_advice_to_blank_a_far_off_date_works_however_it_is_written(read, people, dated):
    frame = dated.assign(end=dated["end"].dt.strftime("%d/%m/%Y").fillna("31/12/2099"))
    with pytest.raises(Question, match="--blank 2099-12-31"):
        read_dated(read, frame, cutoff=None)
    assert_outcome(read_dated(read, frame, blank="2099-12-31"), people)


def test_a_code_for_a_missing_time(read, people):
    frame = people.assign(time=people["time"].where(people.index > 4, 9999))
    with pytest.raises(Question, match=r"(?s)9999 in 5 rows.*--blank 9999") as raised:
        read(frame, **TIMED)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
    assert len(read(frame, blank="9999", **TIMED).outcome) == 195
    assert len(read(frame, drop="time", **TIMED).outcome) == 200


def test_day_numbers_and_years_as_start_and_end(read, people):
    frame = people.assign(a=21_000 + people["code"], b=21_000 + people["code"] + people["time"])
    options = {"start": "a", "end": "b", "event": "dead"}
    assert_outcome(cohort := read(frame, **options), people)
    assert cohort.definition.unit == "days"
    np.testing.assert_allclose(
        read(frame, unit="weeks", **options).outcome.time, people["time"] / 7
    )
    assert_outcome(read(frame, unit="hours", **options), people)
    years = pd.DataFrame({"a": [1990.1, 1995, 2001], "b": [1992.3, 2005, 2010], "dead": [1, 0, 1]})
    assert read(years, unit="years", cutoff="2008", **options).outcome.time.tolist() == [2.2, 10, 7]


def test_durations_keep_their_unit(read, people):
    frame = people.assign(time=people["time"].map("{:.0f} days".format))
    assert read(frame, **TIMED).definition.unit == "days"
    months = read(frame, unit="months", **TIMED)
    np.testing.assert_allclose(months.outcome.time, people["time"] / 30.4375)
    assert months.digest != read(frame, **TIMED).digest
    assert read(people, unit="months", **TIMED).digest == read(people, **TIMED).digest
    with pytest.raises(OutcomeError, match="The days in 'time' cannot be converted"):
        read(frame, unit="cycles", **TIMED)


def test_a_persons_dates_on_separate_rows(read, people, dated):
    deaths = dated.loc[dated["dead"] == 1, ["code", "end"]].assign(age=999)
    forms = pd.concat([deaths, dated[["code", "age", "start"]]])
    with pytest.raises(OutcomeError, match="choose the ID column"):
        read_dated(read, forms)
    cohort = read_dated(read, forms, id="code")
    assert_outcome(cohort, people)
    assert cohort.frame["age"].tolist() == people["age"].tolist() and not cohort.caveats


def test_a_status_is_suggested_only_if_it_agrees_with_the_dates(dated):
    left = dated["dead"] == 1
    frame = pd.DataFrame({"Signup date": dated["start"], "Cancel date": dated["end"]})
    frame["Last payment status"] = np.where(dated["age"] > 70, "failed", "paid")
    frame["Churn reason"] = (
        dated["age"].mod(3).map({0: "price", 1: "moved", 2: "other"}).where(left)
    )
    assert suggest_outcome(frame).event is None
    guess = suggest_outcome(
        frame.assign(**{"Account status": np.where(left, "cancelled", "active")})
    )
    assert (guess.event, guess.event_values) == ("Account status", ("cancelled",))


def test_another_file_needs_its_own_cutoff(read, people, dated):
    trained = read_dated(read, dated)
    again = trained.origin.definition_for(trained.table)
    assert_outcome(build_cohort(trained.table, again, stored=True), people)
    later = Table.from_frame("later", dated.assign(end=dated["end"] + pd.Timedelta(days=90)))
    with pytest.raises(Question, match="--cutoff 2024-03"):
        build_cohort(later, trained.origin.definition_for(later), stored=True)
    stated = trained.origin.definition_for(later, {"cutoff": "2024-04-01"})
    assert build_cohort(later, stated, stored=True).outcome.n_events == people["dead"].sum()


def test_a_status_that_training_never_saw_stops_the_run(read, people):
    origin = read(people, **TIMED).origin
    other = Table.from_frame("other", people.assign(dead=people["dead"] + 1))
    with pytest.raises(Question, match=r"'2' \(\d+\), which training never saw"):
        build_cohort(other, origin.definition_for(other), stored=True)
    recoded = origin.definition_for(other, {"event_value": 2})
    assert_outcome(build_cohort(other, recoded, stored=True), people)


def test_parts_are_read_as_the_whole_was_with_no_question(read, people):
    frame = people.assign(
        dead=people["dead"] * (1 + people.index % 2), arm=people["age"] % 2, entry=3
    )
    frame.loc[::9, "time"] = np.nan
    cohort = read(frame, event_value=1, competing_value=2, entry="entry", where="arm=1", **TIMED)
    for start, stop in ((0, 0), (0, 1), (1, 4), (4, 200)):
        rows, y = cohort.reader.read(cohort.table.frame[start:stop])
        inside = (cohort.source_rows >= start) & (cohort.source_rows < stop)
        assert (rows + start).tolist() == cohort.source_rows[inside].tolist()
        assert y.causes == ("1", "2")
        np.testing.assert_equal(
            [y.time, y.cause], [cohort.outcome.time[inside], cohort.outcome.cause[inside]]
        )


def test_a_definition_survives_its_own_options():
    full = OutcomeDefinition(
        (), "s", ("a",), ("x",), "from", ("to", "seen"), "2024-01-01", "id", "days", "in", "n",
        ("b",), ("c", "d"), "2020-01-01", "history", ("site=A",),
    )  # fmt: skip
    assert OutcomeDefinition().updated(full.as_options()) == full
    assert full.updated({"where": {"site": ["B", "C"]}, "keep": "k"}) == replace(
        full, where=("site=B", "site=C"), declined=("k",)
    )
