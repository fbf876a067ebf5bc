"""Shapes are found by their values, whatever the columns are called and however rows are sorted."""

import numpy as np
import pandas as pd
import pytest

from kernet_core.data.outcome.questions import Question

TIMED = {"time": "time", "event": "dead"}


def suggested(read, frame, **options):
    with pytest.raises(Question) as raised:
        read(frame.sample(frac=1, random_state=0), **TIMED | options)
    return raised.value.answers[0].options


def test_recurrent_events_in_start_and_stop_rows(read, people):
    rng = np.random.default_rng(0)
    rows = people.loc[people.index.repeat(rng.integers(1, 5, 200))].reset_index(drop=True)
    gap = pd.Series(rng.integers(1, 300, len(rows)))
    stop = gap.groupby(rows["code"]).cumsum()
    frame = rows.assign(a=stop - gap, time=stop)
    assert suggested(read, frame) == {"id": "code", "entry": "a", "repeats": "history"}


def test_a_person_repeated_for_each_drug(read, people):
    frame = people.loc[people.index.repeat(1 + people.index % 4)]
    assert suggested(read, frame.assign(drug=np.arange(500) % 7)) == {"id": "code"}


def test_many_stacked_endpoints(read, people):
    rng = np.random.default_rng(0)
    shares = rng.choice([1, 0.5, 1.1], (6, 200), p=[0.68, 0.3, 0.02])
    parts = [people.assign(k=k, time=people["time"] * s) for k, s in enumerate([1, *shares])]
    assert suggested(read, pd.concat(parts))["where"].startswith("k=")


def test_a_tally(read, people):
    coarse = people.assign(time=people["time"] // 60 + 1, old=people["age"] > 60)
    coarse = pd.concat([coarse, coarse.assign(dead=1 - coarse["dead"], old=~coarse["old"])])
    tally = coarse.value_counts(["time", "dead", "old"]).rename("k").reset_index()
    assert suggested(read, tally) == {"count": "k"}


def test_a_life_test_with_failures_in_batches(read):
    frame = pd.DataFrame({"time": [24, 48, 96, 168, 500, 1000], "dead": [1] * 5 + [0]})
    assert suggested(read, frame.assign(k=[2, 3, 1, 5, 4, 178])) == {"count": "k"}


def test_ages_in_whole_years(read, people):
    frame = people.assign(time=people["age"] + people["time"] // 100)
    assert suggested(read, frame) == {"entry": "age"}


@pytest.mark.parametrize("name", ["vivo", "lebt", "actif", "aktiv"])
def test_a_flag_for_the_living_in_another_language(read, people, name):
    with pytest.raises(Question, match="censoring flag"):
        read(people.rename(columns={"dead": name}), time="time", event=name)


def test_recodings_of_the_time_raise_no_question(read, people):
    weeks = people["time"] // 7 + 1
    label = weeks.astype(str) + people["dead"].map({0: " and on", 1: " at the end"})
    frame = people.assign(time=weeks, months=weeks // 4, left=200 - weeks, label=label)
    assert read(frame.sort_values("time"), **TIMED).outcome.n_people == 200
