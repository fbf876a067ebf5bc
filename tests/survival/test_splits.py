import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernet_core as kc
from kernet_core.errors import OutcomeError
from kernet_core.survival.splits import (
    assign_folds,
    hold_out,
    sample_rows,
    sample_with_events,
)


def outcome(events):
    return kc.Outcome(np.arange(len(events)), events)


@given(st.lists(st.booleans(), min_size=1, max_size=60), st.integers(2, 6), st.integers(0, 99))
def test_folds_are_even_in_rows_and_events(events, n_folds, seed):
    folds = assign_folds(outcome(events), n_folds, np.random.default_rng(seed))
    assert np.ptp(np.bincount(folds, minlength=n_folds)) <= 1
    assert np.ptp(np.bincount(folds, events, minlength=n_folds)) <= 1


@given(st.lists(st.tuples(st.integers(0, 15), st.booleans()), min_size=1, max_size=60))
def test_a_person_stays_on_one_side(rows):
    people, events = map(np.array, zip(*rows, strict=True))
    kept, held = hold_out(outcome(events).with_people(people), 4, np.random.default_rng(0))
    assert sorted([*kept, *held]) == list(range(len(rows)))
    assert not set(people[kept]) & set(people[held])
    assert events[kept].any() == events.any()


def test_a_file_sorted_by_time_is_shuffled_by_the_seed():
    y = outcome(np.ones(2000))
    first, again, other = (hold_out(y, 4, np.random.default_rng(seed))[1] for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()
    assert y.time[first].mean() == pytest.approx(1000, abs=75)


def test_rows_without_an_id_are_people_of_their_own():
    y = outcome([1] * 5).with_people(["b", None, "a", "b", None])
    assert y.people.tolist() == [
        0,
        2,
        1,
        0,
        3,
    ]
    assert outcome([1] * 3).people.tolist() == [0, 1, 2]
    with pytest.raises(OutcomeError, match="3 times and 2 IDs"):
        outcome([1] * 3).with_people([1, 2])


@given(st.integers(0, 50), st.integers(1, 50))
def test_a_sample_is_distinct_rows_in_order(n_rows, limit):
    rows = sample_rows(n_rows, limit, np.random.default_rng(0))
    assert len(rows) == min(n_rows, limit)
    assert rows.tolist() == sorted(set(rows) & set(range(n_rows)))


@pytest.mark.parametrize(("one_in", "size"), [(2, 100), (20, 200), (500, 400)])
def test_a_sample_grows_when_events_are_rare(one_in, size):
    y = outcome(np.arange(1000) % one_in == 0)
    assert len(sample_with_events(y, 100, np.random.default_rng(0))) == size
