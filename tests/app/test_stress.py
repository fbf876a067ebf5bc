import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.ui.state import browsers
from tests.app.driver import Dashboard


def cohort(n=300, n_features=3, events=None, **columns):
    rng = np.random.default_rng(n)
    table = pd.DataFrame(rng.normal(size=(n, n_features)).round(3)).add_prefix("x")
    time = np.ceil(rng.exponential(100 * np.exp(-table["x0"] / 2)))
    event = rng.permutation(n) < (0.6 * n if events is None else events)
    return table.assign(**columns, time=time, event=event.astype(int))


EXTREMES = {
    "30 rows": lambda: cohort(30),
    "all events": lambda: cohort(events=300),
    "one feature": lambda: cohort(n_features=1),
    "5,000 levels": lambda: cohort(15_000, town=[f"town {row % 5000}" for row in range(15_000)]),
    "4 distinct rows": lambda: np.sign(cohort(n_features=2)).assign(time=np.arange(300) * 7 % 41),
    "3 distinct times": lambda: cohort().assign(time=[1, 2, 3] * 100),
}


@pytest.mark.parametrize("name", EXTREMES)
def test_extreme_cohorts_train_and_open_on_every_page(dashboard, name):
    dashboard.upload("extreme.csv", EXTREMES[name]().to_csv(index=False).encode())
    assert "The model is ready" in dashboard.train().text
    assert dashboard.visit_everything() == {}
    assert not {"nan", "nan%", "inf"} & set(
        dashboard.seen.lower().replace(">", " ").replace("<", " ").split()
    )


def test_three_events_give_no_finding_and_no_score_but_the_reason(dashboard):
    dashboard.upload("rare.csv", cohort(events=3).to_csv(index=False).encode()).train()
    errors = dashboard.visit_everything()
    assert {page for page, _ in errors} <= {"accuracy", "score"}
    assert all("event" in message for messages in errors.values() for message in messages)
    assert not dashboard.open("clusters").app.success
    assert dashboard.open("report").app.get("iframe")


def test_a_thousand_features_train_and_open(dashboard):
    dashboard.upload("wide.csv", cohort(n_features=1000).to_csv(index=False).encode())
    assert "Features 1,000" in dashboard.train().text
    # Scoring a thousand columns is slow for the baselines, and tested with them.
    assert dashboard.visit_everything(["clusters", "record"]) == {}


def test_fits_side_by_side_equal_the_same_fits_alone():
    def forecasts(n):
        table = cohort(n)
        X, y = table.iloc[:, :3], kc.Outcome(table["time"], table["event"])
        return kc.SurvivalKernet(random_state=0).fit(X, y).predict_survival(X).survival

    sizes = range(400, 900, 100)
    with ThreadPoolExecutor(5) as pool:
        together = list(pool.map(forecasts, sizes))
    for n, survival in zip(sizes, together, strict=True):
        np.testing.assert_array_equal(survival, forecasts(n))


def test_an_abandoned_analysis_is_freed_but_one_with_an_open_tab_is_kept(clinic_file):
    dashboard = Dashboard().upload("clinic.csv", clinic_file.read_bytes()).train()
    dashboard.visit_everything(["clusters", "record", "score"])
    workspace = dashboard.workspace
    held = [weakref.ref(workspace.draft.table), weakref.ref(workspace.analysis.fit.model)]
    browsers.BROWSERS.sweep(now=1e12)
    assert workspace.analysis is not None
    dashboard.open("train")
    del dashboard
    browsers.BROWSERS.closed_tabs(lambda tab: False)
    browsers.BROWSERS.sweep(now=2e12)
    assert [reference() for reference in held] == [None, None]
