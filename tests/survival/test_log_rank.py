import numpy as np
import pytest
from lifelines.statistics import multivariate_logrank_test

import kernet_core as kc
from kernet_core.errors import NotComputable, OutcomeError
from kernet_core.survival.log_rank import log_rank


def test_equals_lifelines_whatever_the_labels(weibull):
    curves, y = weibull(600, whole_days=True)
    labels = np.digitize(curves.at([60])[:, 0], [0.1, 0.2, 0.3])
    expected = multivariate_logrank_test(y.time, labels, y.event)
    found = log_rank(y, 1000 - 7 * labels)
    assert (found.statistic, found.degrees) == (pytest.approx(expected.test_statistic), 3)
    assert found.p_value == pytest.approx(expected.p_value, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("time", "event", "labels"),
    [
        ([1, 2, 3], [1, 1, 0], [4, 4, 4]),
        ([1, 2, 3], [0, 0, 0], [0, 1, 1]),
        ([1, 2, 3], [0, 1, 0], [0, 1, 1]),
        ([2, 2, 2], [1, 1, 1], [0, 1, 1]),
        ([], [], []),
    ],
)
def test_nothing_to_compare_is_not_computable(time, event, labels):
    with pytest.raises(NotComputable):
        log_rank(kc.Outcome(time, event), labels)


def test_needs_one_label_per_row():
    with pytest.raises(OutcomeError, match="2 outcomes and 3 group labels"):
        log_rank(kc.Outcome([1, 2], [1, 1]), [0, 1, 1])
