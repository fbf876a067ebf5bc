import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split
from sksurv.util import Surv

import kernet_core as kc
from kernet_core.errors import OutcomeError
from kernet_core.survival.outcome import as_outcome


@pytest.mark.parametrize(
    ("time", "event", "message"),
    [
        ([1, 2], pd.Series([1, 2], name="status"), "'status' must be 0/1.*holds 1, 2"),
        ([1, 2], ["dead", "alive"], "not numbers"),
        ([1, 2], [1, np.nan], "blank or infinite in 1 row"),
        ([1, 2], pd.Series([True, None], dtype="boolean"), "blank or infinite in 1 row"),
        (pd.Series([1, None], dtype="Int64"), [1, 0], "blank or infinite in 1 row"),
        (pd.Series([-3, 2], name="days"), [1, 0], "'days' is negative in 1 row"),
        ([np.inf, 2], [1, 0], "infinite"),
        (pd.to_datetime(["2020-01-01"]), [1], "not numbers"),
        (pd.Series(pd.to_datetime(["2020-01-01"], utc=True)), [1], "not numbers"),
        (pd.to_timedelta([3], unit="D"), [1], "not numbers"),
        ([True, False], [0.0, 1.0], "time first"),
        ([[1, 2]], [1], "single column"),
        ([1, 2, 3], [1, 0], "3 times and 2 statuses"),
    ],
)
def test_a_bad_outcome_is_refused_with_the_cause(time, event, message):
    with pytest.raises(OutcomeError, match=message):
        kc.Outcome(time, event)


def test_it_is_a_frozen_copy():
    time = np.array([1.0, 2.0])
    y = kc.Outcome(time, [1, 0])
    time[0] = 9
    assert y.time.tolist() == [1, 2]
    with pytest.raises(ValueError, match="read-only"):
        y.time[0] = 9


def test_scikit_survivals_array_is_read_by_type_not_by_name():
    y = as_outcome(Surv.from_arrays([True, False], [3, 4], name_event="b", name_time="a"))
    assert (y.time.tolist(), y.event.tolist()) == ([3, 4], [True, False])
    with pytest.raises(OutcomeError, match="Outcome"):
        as_outcome(np.array([[3, 1], [4, 0]]))


def test_scikit_learn_can_split_it():
    rows, _, y, _ = train_test_split(np.arange(9), kc.Outcome(range(9), [1] * 9), random_state=0)
    assert y.time.tolist() == rows.tolist()


def test_censoring_at_a_limit_keeps_events_up_to_it():
    y = kc.Outcome([1, 2, 3], [1, 1, 1]).censored_at(2)
    assert (y.time.tolist(), y.event.tolist()) == ([1, 2, 2], [True, True, False])
