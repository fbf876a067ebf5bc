"""Each shape of table raises its question, and the suggested answer gives the right curve."""

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from lifelines.datasets import load_multicenter_aids_cohort_study

from kernet_core.data.examples.catalogue import EXAMPLES
from kernet_core.data.outcome.questions import Question
from kernet_core.errors import OutcomeError
from kernet_core.workflow.prepare import open_cohort

TIMED = {"time": "time", "event": "dead"}
DAY_ZERO, TIMES = pd.Timestamp("2015-01-01"), [100, 300, 600]


def on(days):
    return DAY_ZERO + pd.to_timedelta(days, "D")


def asked(read, frame, **options):
    with pytest.raises(Question) as raised:
        read(frame, **options)
    question = raised.value
    assert question.column in question.text and "--" not in question.text
    assert question.answers[0].arguments in str(question)
    for answer in question.answers:
        read(frame, **options | answer.options)
    return question, read(frame, **options | question.answers[0].options)


def assert_curve(cohort, time, event, **more):
    oracle = KaplanMeierFitter().fit(time, event, **more).predict(TIMES)
    np.testing.assert_allclose(cohort.curve.event_free.at(TIMES), oracle, atol=1e-9)


@pytest.mark.parametrize("name", ["entry", "days to enrolment", "eintritt"])
def test_late_entry(read, name):
    rng = np.random.default_rng(1)
    entry, time = rng.uniform(0, 300, 500), rng.exponential(400, 500)
    frame = pd.DataFrame({name: entry, "time": time, "dead": 1})[time > entry]
    question, cohort = asked(read, frame, **TIMED)
    assert question.answers[0].options == {"entry": name} and question.follow_up["entry"].all()
    assert_curve(cohort, frame["time"], frame["dead"], entry=frame[name])


def test_late_entry_with_no_telling_name(read):
    question, _ = asked(read, load_multicenter_aids_cohort_study(), time="T", event="D")
    assert question.column == "W"


def test_late_entry_as_a_date(read, people):
    start, wait = np.arange(200) * 3, people["time"] * (np.arange(200) % 5) // 5
    dates = {"dx": on(start), "enrolled": on(start + wait), "end": on(start + people["time"])}
    frame = pd.DataFrame(dates).assign(dead=people["dead"])
    _, cohort = asked(read, frame, start="dx", end="end", event="dead")
    np.testing.assert_equal(cohort.outcome.entry, wait.to_numpy())


def test_an_export_without_its_early_leavers(read):
    rng = np.random.default_rng(2)
    start, life = rng.integers(0, 2500, 4000), rng.exponential(400, 4000).round() + 1
    frame = pd.DataFrame({"joined": on(start), "left": on(start + life)})
    options = {"start": "joined", "end": "left", "cutoff": "2021-12-31"}
    assert read(frame, **options).outcome.entry is None
    question, cohort = asked(read, frame[frame["left"] >= "2020-01-01"], **options)
    assert question.answers[0].options == {"observed_from": "2020-01-01"}
    np.testing.assert_allclose(
        cohort.curve.risk(TIMES), 1 - np.exp(-np.array(TIMES) / 400), atol=0.04
    )
    # Nobody leaves in the first year of a yearly contract, which is no sign of a purge.
    assert read(frame.assign(left=on(start + life + 365)), **options).outcome.entry is None


@pytest.mark.parametrize("name", ["Count", "Qty", "Stück"])
def test_a_life_test_with_counts(read, name):
    frame = pd.DataFrame({"time": [*range(50, 650, 50), 700, 800], "dead": [1] * 12 + [0, 0]})
    frame[name] = [1] * 12 + [40, 25]
    _, cohort = asked(read, frame, **TIMED)
    assert (
        cohort.sentence == "77 units in 14 rows, timed by time: 12 events (dead = 1), 65 censored"
    )
    assert_curve(cohort, frame["time"], frame["dead"], weights=frame[name])
    with pytest.raises(OutcomeError, match="sampling weights"):
        read(frame.assign(**{name: 1.5}), count=name, **TIMED)


def test_a_tally_of_customers(read, people):
    coarse = people.assign(time=people["time"] // 100 + 1, old=people["age"] > 60)
    tally = coarse.value_counts(["time", "dead", "old"]).rename("customers").reset_index()
    assert asked(read, tally, **TIMED)[1].outcome.n_people == 200


def spans(people):
    rows = people.loc[people.index.repeat(np.ceil(people["time"] / 90))]
    start = rows.groupby("code").cumcount() * 90
    stop = np.minimum(start + 90, rows["time"])
    return rows.assign(a=start, b=stop, now=rows["dead"] * (stop == rows["time"])).sample(
        frac=1, random_state=0
    )


HISTORIES = {
    "start and stop": (["a", "b", "now"], {"time": "b", "event": "now"}),
    "snapshots": (["b", "now"], {"time": "b", "event": "now"}),
    "snapshots with the final status": (["b", "dead"], {"time": "b", "event": "dead"}),
    "visits": (["a", "time", "dead"], TIMED),
    "dated rows": (["from", "to", "now"], {"start": "from", "end": "to", "event": "now"}),
    "dated snapshots": (["joined", "to", "now"], {"start": "joined", "end": "to", "event": "now"}),
    "dated visits": (
        ["joined", "from", "end", "dead"],
        {"start": "joined", "end": "end", "event": "dead"},
    ),
}


@pytest.mark.parametrize("form", HISTORIES)
def test_every_form_of_history_gives_the_curve_of_people(read, people, form):
    rows, (columns, options) = spans(people), HISTORIES[form]
    dates = {"joined": 0, "from": rows["a"], "to": rows["b"], "end": rows["time"]}
    rows = rows.assign(**{name: on(rows["code"] + days) for name, days in dates.items()})
    question, cohort = asked(read, rows[["code", "age", *columns]], **options)
    assert question.column == "code" and question.follow_up["person"].duplicated().any()
    assert cohort.sentence.startswith(f"200 people in {len(rows):,} rows")
    assert_curve(cohort, people["time"], people["dead"])
    landmarks = cohort.rows(["age"])
    np.testing.assert_equal(landmarks.frame["Time so far"].to_numpy(), rows["a"].to_numpy())
    np.testing.assert_equal(landmarks.y.time, (rows["time"] - rows["a"]).to_numpy())
    np.testing.assert_equal(landmarks.y.event, rows["dead"].to_numpy() == 1)


@pytest.mark.parametrize(("name", "kinds"), [("PARAMCD", "OS PFS"), ("kind", "long short")])
def test_stacked_endpoints(read, people, name, kinds):
    long, short = kinds.split()
    relapses = people.assign(time=people["time"] // 2, dead=1, **{name: short})
    question, cohort = asked(read, pd.concat([people.assign(**{name: long}), relapses]), **TIMED)
    assert question.column == name and len(cohort.left_out) == 200 and not cohort.caveats
    assert_curve(cohort, people["time"], people["dead"])


def test_a_part_of_the_cohort(read, people):
    cohort = read(people, where={"age": [50, 51]}, **TIMED)
    assert cohort.sentence.startswith(
        f"{people['age'].isin([50, 51]).sum()} people where age = 50 or 51,"
    )


def test_two_eyes_are_all_kept_and_raise_no_question(read, people):
    eyes = people.assign(id=np.arange(200) // 2).drop(columns=["code", "age"])
    eyes.loc[:59, ["time", "dead"]] = 900, 0
    cohort = read(eyes, id="id", **TIMED)
    assert (len(cohort.outcome), cohort.outcome.n_people) == (200, 100)
    assert (
        len(read(pd.concat([eyes.assign(eye=eyes.index % 2)] * 2)[:205], id="id", **TIMED).outcome)
        == 200
    )
    assert len(read(eyes, id="id", repeats="first", **TIMED).outcome) == 100
    assert "choose that column as the ID" in read(eyes, **TIMED).caveats[0]


def test_further_statuses_are_competing_or_censored_but_never_in_silence(read, people):
    frame = people.assign(
        dead=np.where(people["age"] > 72, "moved", people["dead"].map({0: "alive", 1: "died"}))
    )
    question, cohort = asked(read, frame, event_value="died", **TIMED)
    assert question.answers[0].options == {"competing_value": ("moved",)}
    assert cohort.outcome.causes == ("died", "moved") and cohort.censored_values == ("alive",)
    assert cohort.outcome.n_competing == (people["age"] > 72).sum()


@pytest.mark.parametrize("seed", range(12))
def test_an_ordinary_table_raises_no_question(read, seed):
    rng = np.random.default_rng(seed)
    n, scale = [30, 150, 1500][seed % 3], [12, 400][seed % 2]
    life = np.ceil(rng.exponential(scale * [1, 40][seed // 6], n))
    time, dead = np.minimum(life, 2 * scale), life <= 2 * scale
    dead[0] = True
    features = {
        "patient_id": rng.permutation(n),
        "site_id": rng.integers(0, n // 6, n),
        "age at entry": rng.normal(60, 9, n),
        "start_year": rng.integers(2001, 2020, n),
        "enrolment month": rng.integers(1, 13, n),
        "weight": rng.integers(50, 100, n),
        "frequency": rng.poisson(3, n) + 1,
        "tickets": rng.binomial(time.astype(int) - 1, 0.3),
        "days since last login": time * rng.random(n),
        "time left": 3 * scale - time,
        "side": rng.choice(["left", "right"], n),
        "income": rng.integers(0, n, n),
    }
    assert len(read(pd.DataFrame(features).assign(time=time, dead=dead), **TIMED).outcome) == n


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_raises_no_question(name):
    assert open_cohort(f"example:{name}", {}).outcome.n_events > 0
