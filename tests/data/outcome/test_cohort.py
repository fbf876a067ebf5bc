from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernet_core.data.outcome.cohort import build_cohort
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.questions import Question
from kernet_core.data.outcome.statuses import Statuses
from kernet_core.data.outcome.suggestions import suggest_outcome, time_survived
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.reading import Table, Upload, load_table
from kernet_core.errors import OutcomeError

TIMED = OutcomeDefinition(("time",), "status")
DATED = OutcomeDefinition(start="start", end=("end",), cutoff="2024-03-01")


def table(text=None, options=None, **columns):
    text = text or pd.DataFrame(columns).to_csv(index=False)
    return load_table(Upload("cohort.csv", text.encode()), options or ReadOptions())


def outcome(cohort):
    return list(zip(cohort.outcome.time.tolist(), cohort.outcome.event.tolist(), strict=True))


@pytest.mark.parametrize("status", [[1, 0, 1], ["1.0", "0.0", "1"], ["TRUE", "false", "True"]])
def test_zero_one_and_true_false_need_no_choice(status):
    source = table(time=[0, 2, 3], status=status, blank=[None] * 3)
    cohort = build_cohort(source, TIMED)
    assert outcome(cohort) == [(0, True), (2, False), (3, True)]
    assert cohort.frame is source.frame and len(cohort.definition.event_values) == 1


def test_sentence_and_spellings():
    source = table(Time=[1, 2, 3, 4], status=["Dead", "alive", " DEAD", "Dead"])
    cohort = build_cohort(source, replace(TIMED, event_values=("dead",)))
    assert cohort.sentence == "4 people, timed by Time: 3 events (status = Dead), 1 censored"
    assert cohort.definition.time == ("Time",) and not cohort.caveats
    assert list(Statuses.of(source.frame["status"]).counts().values()) == [3, 1]


@pytest.mark.parametrize(
    "name",
    ["CNSR", "censored", "cens", "isCensored", "alive", "is_active", "no_event", "Status (0=dead)"],
)
def test_a_censoring_flag_needs_a_choice(name):
    source = table(**{"time": [1, 2, 3], name: [0, 1, 1]})
    with pytest.raises(OutcomeError, match="is named like a censoring flag"):
        build_cohort(source, replace(TIMED, event=name))
    chosen = replace(TIMED, event=name, event_values=("0",))
    assert build_cohort(source, chosen).outcome.n_events == 1


@pytest.mark.parametrize(
    ("columns", "changes", "message"),
    [
        ({"status": [1, 2] * 4}, {}, "'status' holds '1', '2'. Choose the event value"),
        ({"status": ["Yes", "No"] * 4}, {}, "Choose the event value"),
        ({}, {"event_values": ("1", "7")}, "'status' never holds '7'"),
        ({}, {"event_values": ("1",), "excluded_values": ("1.0",)}, "both the event and excluded"),
        ({"status": [0] * 8}, {}, r"no events \(status = 1\)"),
        ({}, {"time": ("tme",)}, "no column 'tme'. Did you mean 'time'"),
        ({}, {"event": None}, "Choose the status column"),
        ({}, {"time": ()}, "either a time column"),
        ({}, {"id": "time"}, "chosen twice"),
        ({"time": range(-5, 3)}, {}, "'time' is negative in 5 rows"),
        ({"time": [None] * 8}, {}, "No row has a usable outcome.*'time' is blank"),
        ({"time": [None, 5] * 4}, {}, "missing for 4 of the 4 censored rows"),
        ({"status": [None, 1] * 4}, {}, "blank in 4 rows and an event in all the others"),
        ({"time": ["2024-01-01"] * 8}, {}, "holds dates"),
        ({"time": ["3 months", "2 years"] * 4}, {}, "'time' holds values such as '2 years'"),
    ],
)
def test_mistakes_name_the_column_and_the_fix(columns, changes, message):
    source = table(**{"time": range(8), "status": [0, 1] * 4} | columns)
    with pytest.raises(OutcomeError, match=message):
        build_cohort(source, replace(TIMED, **changes))


def test_every_row_left_out_has_its_reason():
    source = table(
        time=[5, None, -1, "lost", 6, 7, 8, 9, 10, 11],
        status=["D", "D", "C", "C", None, "X", "C", "T", "D", "C"],
    )
    cohort = build_cohort(
        source,
        replace(TIMED, event_values=("D",), excluded_values=("X",), censored_values=("C", "T")),
    )
    reasons = dict(cohort.left_out.to_numpy())
    expected = {2: "'time' is blank", 3: "negative", 4: "'lost'", 5: "'status' is blank", 6: "'X'"}
    assert list(reasons) == list(expected)
    assert all(text in reasons[row] for row, text in expected.items())
    assert cohort.flow["rows"].tolist() == [10, 1, 1, 1, 1, 1, 5]
    assert cohort.source_rows.tolist() == [0, 6, 7, 8, 9]
    assert cohort.frame["time"].to_dict() == {0: 5, 1: 8, 2: 9, 3: 10, 4: 11}
    with pytest.raises(Question, match=r"'C' \(2\), 'T' \(1\).*competing event"):
        build_cohort(source, replace(cohort.definition, censored_values=()))


def test_a_totals_row_without_a_label_is_left_out():
    source = table(time=[*range(1, 21), 210], status=[0, 1] * 10 + [10])
    cohort = build_cohort(source, replace(TIMED, event_values=("1",)))
    assert len(cohort.outcome) == 20 and "totals row" in cohort.left_out["reason"][0]


def test_the_first_filled_time():
    source = table(death=[3, None, None], seen=[9, 4, None], status=[1, 0, 0])
    assert outcome(build_cohort(source, replace(TIMED, time=("death", "seen")))) == [
        (3, True),
        (4, False),
    ]


def test_repeats_of_an_id():
    source = table(id=["a", "a", "b", "b", None, None], time=[1, 1, 2, 3, 4, 4], status=[1] * 6)
    cohort = build_cohort(source, replace(TIMED, id="id"))
    assert cohort.source_rows.tolist() == [0, 2, 3, 4, 5]
    assert cohort.outcome.people.tolist() == [0, 1, 1, 2, 3]
    assert "more than one outcome" in cohort.caveats[0]


def test_repeats_are_pointed_out_when_no_id_is_chosen():
    people = np.repeat(np.arange(20), 3)
    with pytest.raises(Question, match="--id case_id"):
        build_cohort(table(case_id=people, time=people + 1, status=people % 2), TIMED)


def test_a_stored_definition_on_a_file_with_less():
    stored = replace(TIMED, event_values=("D", "T"), excluded_values=("X",), id="id")
    assert (
        build_cohort(table(time=[1, 2], status=["D", "C"]), stored, stored=True).outcome.n_events
        == 1
    )
    with pytest.raises(OutcomeError, match="never holds"):
        build_cohort(table(time=[1, 2], status=[1, 0]), stored, stored=True)


def test_dates_with_a_cutoff():
    source = table(
        start=["2024-01-01", "2024-02-01", "2024-02-01", "2024-04-01", "2024-02-05 09:00", "NA"],
        end=["2024-01-15", None, "2024-06-01", None, "2024-02-05", None],
    )
    cohort = build_cohort(source, DATED)
    assert outcome(cohort) == [(14, True), (29, False), (29, False), (0, True)]
    assert cohort.definition.unit == "days" and cohort.left_out["row"].tolist() == [4, 6]
    assert build_cohort(source, replace(DATED, unit="weeks")).outcome.time[0] == 2
    for changes, message in (
        ({"cutoff": None}, "State the cut-off.*2024-06-01"),
        ({"cutoff": "01/03/2024"}, "YYYY-MM-DD"),
        ({"unit": "cycles"}, "cannot be converted"),
    ):
        with pytest.raises(OutcomeError, match=message):
            build_cohort(source, replace(DATED, **changes))


@pytest.mark.parametrize(
    ("stand_in", "status"), [("2099-12-31", "status"), ("2099-12-31", None), ("2024-03-01", None)]
)
def test_a_date_that_stands_for_still_active(stand_in, status):
    ends = [f"2024-01-1{day}" for day in range(5)] + [stand_in] * 5
    columns = {"start": ["2024-01-01"] * 10, "end": ends, "status": [1] * 5 + [0] * 5}
    with pytest.raises(OutcomeError, match=f"'end' is {stand_in}.*blank marker"):
        build_cohort(table(**columns), replace(DATED, event=status, cutoff=None))
    named = table(options=ReadOptions(blanks=(stand_in,)), **columns)
    assert outcome(build_cohort(named, replace(DATED, event=status)))[5:] == [(60, False)] * 5


@given(st.lists(st.tuples(st.integers(0, 70), st.none() | st.integers(0, 70)), max_size=20))
def test_dated_outcomes_match_brute_force(spans):
    """Each span is the day of 2024 on which it starts and, unless still active, its length."""
    spans, cutoff = [(0, 1), (0, None), *spans], 60

    def date(day):
        return f"{pd.Timestamp('2024-01-01') + pd.Timedelta(days=day):%d %b %Y}"

    source = table(
        start=[date(start) for start, _ in spans],
        end=[None if length is None else date(start + length) for start, length in spans],
    )
    expected = [
        (cutoff - start, False) if length is None or start + length > cutoff else (length, True)
        for start, length in spans
        if start <= cutoff
    ]
    cohort = build_cohort(source, DATED)
    assert outcome(cohort) == expected and len(cohort.left_out) == len(spans) - len(expected)


def test_dates_the_wrong_way_round():
    with pytest.raises(OutcomeError, match="'end' is before 'start'"):
        build_cohort(table(start=["2024-02-01"], end=["2024-01-01"]), DATED)


def test_an_unreadable_end_date_does_not_mean_active():
    ends = ["2024-01-15"] * 9 + ["2024-02-31"]
    cohort = build_cohort(table(start=["2024-01-01"] * 10, end=ends), DATED)
    assert len(cohort.outcome) == 9 and "2024-02-31" in cohort.left_out["reason"][0]
    columns = {"start": ["2024-01-01"] * 10, "end": ["2024-01-15", "ongoing"] * 5}
    with pytest.raises(OutcomeError, match=r"'ongoing'.*blank markers"):
        build_cohort(table(**columns), DATED)
    named = table(options=ReadOptions(blanks=("ongoing",)), **columns)
    assert build_cohort(named, DATED).outcome.n_events == 5


def test_day_order_is_asked_for_only_when_used():
    columns = {"start": ["01/01/2024"], "end": ["01/02/2024"], "time": [1], "status": [1]}
    assert outcome(build_cohort(table(**columns), TIMED)) == [(1, True)]
    with pytest.raises(OutcomeError, match=r"'end'.*day first"):
        build_cohort(table(**columns), DATED)
    settled = table(options=ReadOptions(day_first=True), **columns)
    assert outcome(build_cohort(settled, DATED)) == [(31, True)]


EXPORTS = {
    "stripe": (
        "id,Customer ID,Plan,Amount,Status,Created (UTC),Canceled At (UTC)\n"
        'sub_1,cus_1,pro,"1,200.00",canceled,2024-01-01 08:00,2024-01-11 08:00\n'
        "sub_2,cus_2,basic,12.00,active,2024-02-10 00:00,\n"
        "sub_3,cus_3,basic,12.00,past_due,2024-01-31 00:00,\n"
    ),
    "stripe's api": (
        "id,status,created,canceled_at\nsub_1,canceled,1704096000,1704960000\n"
        "sub_2,active,1707523200,\nsub_3,active,1706659200,\n"
    ),
    "salesforce": (
        '"Account ID","Annual Revenue","Start Date","Churn Date"\n'
        '"0015g00000AbCdE","$1,200.00","1/1/2024","1/11/2024"\n'
        '"0015g00000aBcDe","$90.00","2/10/2024",""\n"0015g00000aBcDf","","1/31/2024",""\n\n\n'
        '"Churned accounts"\n"Confidential Information - Do Not Distribute"\n'
        '"Generated By:  A. Person  3/1/2024 9:00 AM"\n'
    ),
    "redcap": (
        "record_id,redcap_repeat_instrument,race___1,enrol_date,death_date,form_complete\n"
        "1,,1,2024-01-01,2024-01-11,2\n1,visits,,,,\n2,,0,2024-02-10,,2\n3,,0,2024-01-31,,0\n"
    ),
    "sas": (
        "USUBJID,STARTDT,ADT,CNSR\nA-1,01JAN2024,11JAN2024,0\nA-2,10FEB2024,01MAR2024,1\n"
        "A-3,31JAN2024,01MAR2024,1\n"
    ),
    "spss": "\ufeffid;bmi;months;died\n1;22,5;10,00;1,00\n2; ;20,00;,00\n3;#NULL!;30,00;,00\n",
    "european excel": (
        "Kundenliste;;;\r\n;;;\r\nNr;Umsatz;Start;End\r\n1;1.200,00 €;01.01.2024;11.01.2024\r\n"
        "2;90,00 €;10.02.2024;\r\n3;-;31.01.2024;31.12.9999\r\nSumme;1.290,00 €;;\r\n"
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_the_suggestion_reads_usual_exports(name):
    source = table(EXPORTS[name])
    guess = suggest_outcome(source.frame)
    cohort = build_cohort(source, replace(guess, cutoff="2024-03-01" if guess.start else None))
    assert outcome(cohort) == [(10, True), (20, False), (30, False)]


def test_suggestions():
    n = np.arange(30)
    frame = pd.DataFrame(
        {
            "site_id": n % 3,
            "PATIENT_ID": n,
            "age_years": 40 + n,
            "ER_STATUS": np.where(n % 3, "pos", "neg"),
            "days_to_death": np.where(n % 2, n, np.nan),
            "days_to_last_follow_up": n + 5,
            "vital_status": np.where(n % 2, "Dead", "Not dead"),
        }
    )
    times = ("days_to_death", "days_to_last_follow_up")
    expected = OutcomeDefinition(times, "vital_status", ("Dead",), id="PATIENT_ID", unit="days")
    assert suggest_outcome(frame) == expected
    two = {"year": 1980 + n, "rtime": n, "recur": n % 2, "dtime": n + 3, "death": n % 3 > 0}
    assert suggest_outcome(pd.DataFrame(two)).time == ("dtime",)
    assert suggest_outcome(frame[["site_id", "age_years"]]) == OutcomeDefinition()
    assert suggest_outcome(pd.DataFrame({"time": n, "cens": n % 2})).event_values == ()


def test_time_survived():
    frame = table(tenure=[3, None, -1], since=["01/02/2024", "NA", "01/04/2024"]).frame
    np.testing.assert_equal(
        time_survived(frame, "tenure", None, "", ReadOptions()), [3, np.nan, np.nan]
    )
    weeks = time_survived(frame, "since", "2024-02-15", "weeks", ReadOptions(day_first=True))
    np.testing.assert_equal(weeks, [2, np.nan, np.nan])
    for arguments, message in (
        ((None, "days", True), "as-of date"),
        (("2024-02-15", "days", None), "day first"),
        (("2024-02-15", "", True), "unit that has no name"),
    ):
        with pytest.raises(OutcomeError, match=message):
            time_survived(frame, "since", *arguments[:2], ReadOptions(day_first=arguments[2]))


@given(
    st.lists(
        st.tuples(st.sampled_from("abcd"), st.integers(0, 3), st.sampled_from([0, 1, None])),
        max_size=25,
    )
)
def test_rows_kept_match_brute_force(rows):
    rows = [("z", 1, 1), *rows]
    source = Table.from_frame("rows", pd.DataFrame(rows, columns=["id", "time", "status"]))
    cohort = build_cohort(source, replace(TIMED, id="id"))
    kept = [at for at, row in enumerate(rows) if row[2] is not None and row not in rows[:at]]
    assert cohort.source_rows.tolist() == kept
    assert outcome(cohort) == [rows[at][1:] for at in kept]
    assert sorted([*kept, *(cohort.left_out["row"] - 1)]) == list(range(len(rows)))
    assert cohort.flow["rows"].iloc[1:].sum() == len(rows)
