"""Screening where there are other endpoints, planned factors, late entry, causes or histories."""

import numpy as np
import pandas as pd
import pytest

from kernet_core.data.examples.snapshots import subscriber_snapshots
from kernet_core.data.features.screening import screen
from kernet_core.data.outcome.cohort import build_cohort
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.table import Table


def excluded(frame, **options):
    named = {"time": "time", "event": "event", "keep": list(frame)} | options
    cohort = build_cohort(Table.from_frame("cohort", frame), OutcomeDefinition().updated(named))
    own = {*cohort.definition.sources, cohort.definition.id}
    return {name: why for name, why in screen(cohort).items() if name not in own}


def observed(lifetime, watched, **columns):
    time = np.ceil(np.minimum(lifetime, watched))
    return pd.DataFrame(columns).assign(time=time, event=lifetime <= watched)


def illness_and_death(n):
    rng = np.random.default_rng(n)
    grade, nodes = rng.integers(2, size=n), rng.poisson(rng.exponential(4, n))
    ill, watched = rng.exponential(2500 * np.exp(-grade)), rng.uniform(200, 3000, n)
    death = np.minimum(ill + rng.exponential(700, n), rng.exponential(8000, n))
    frame = observed(death, watched, grade=grade, nodes=nodes)
    return frame, np.minimum(np.ceil(ill), frame["time"]), ill < np.minimum(death, watched)


@pytest.mark.parametrize("n", [200, 3000])
@pytest.mark.parametrize("form", ["censored", "blank", "months"])
def test_another_endpoints_time_and_status_leave_together(form, n):
    frame, when, happened = illness_and_death(n)
    forms = {"censored": when, "blank": when.where(happened), "months": (when / 30.4).round(2)}
    assert set(excluded(frame.assign(a=forms[form], b=happened))) == {"a", "b"}


def test_a_later_endpoint_leaves_with_its_status():
    frame, when, happened = illness_and_death(1000)
    first = frame.assign(a=frame.time, b=frame.event, time=when, event=happened | frame.event)
    assert set(excluded(first)) == {"a", "b"}


@pytest.mark.parametrize("n_levels", [2, 3, 5])
@pytest.mark.parametrize("per_level", [20, 300])
@pytest.mark.parametrize("spread", [0.05, 0.25, 0.5])
@pytest.mark.parametrize("stop", ["never", "once", "by load"])
def test_a_test_load_stays_however_strong(n_levels, per_level, spread, stop):
    rng, step = np.random.default_rng(per_level), np.arange(n_levels).repeat(per_level)
    typical = 1e6 * 4.0**-step
    watched = {"never": 1e9, "once": 1e6, "by load": 1.1 * typical}[stop]
    lifetime = typical * rng.lognormal(0, spread, len(step))
    assert not excluded(observed(lifetime, watched, load=200 + 40 * step))


@pytest.mark.parametrize("n", [600, 12_000])
@pytest.mark.parametrize("months_to_leave", [3.5, 10, 40])
@pytest.mark.parametrize("joined", ["together", "throughout", "annual is new"])
def test_an_annual_plan_stays_in_a_window_of_eleven_months(joined, months_to_leave, n):
    rng = np.random.default_rng(0)
    annual = rng.random(n) < 0.5
    lifetime = np.where(annual, 12, np.ceil(rng.exponential(months_to_leave, n)))
    watched = 11 if joined == "together" else rng.integers(1, 12, n)
    watched = np.where(annual & (joined == "annual is new"), rng.integers(1, 7, n), watched)
    assert not excluded(observed(lifetime, watched, plan=np.where(annual, "annual", "monthly")))


@pytest.mark.parametrize(
    "leak",
    [
        lambda d, u: d.event,
        lambda d, u: d.event ^ (u < 0.01),
        lambda d, u: d.event & (u < 0.5),
        lambda d, u: d.event + u / 2,
        lambda d, u: np.where(d.event, None, "next bill"),
        lambda d, u: d.time // 91,
        lambda d, u: d.time > 180,
    ],
)
def test_leaks_are_found_where_everyone_is_censored_on_one_day(leak):
    rng = np.random.default_rng(0)
    frame = observed(rng.exponential(500, 1000), 365, age=rng.normal(size=1000))
    assert list(excluded(frame.assign(x=leak(frame, rng.random(1000))))) == ["x"]


@pytest.mark.parametrize("n", [60, 2000])
def test_an_id_is_known_by_its_values(n):
    rng = np.random.default_rng(0)
    ids = {
        "Patientennummer": rng.choice(9 * 10**7, n, replace=False) + 10**7,
        "顧客番号": 20_190_000 + rng.choice(50 * n, n, replace=False),
        "dossier": 100_000 + np.sort(rng.choice(40 * n, n, replace=False)),
        "klant": rng.choice(3 * n, n, replace=False),
        "øye": 1 + np.arange(n) // 2,
        "hogar": rng.choice(10**8, n // 2).repeat(2),
    }
    amounts = {
        "salary": rng.lognormal(11, 0.4, n).round(),
        "price": rng.integers(1000, 9000, n) * 1000,
        "days old": rng.normal(20_000, 3500, n).round(),
        "platelets": rng.normal(260_000, 50_000, n).round(),
    }
    assert list(excluded(observed(rng.exponential(99, n), 150, **ids, **amounts))) == list(ids)


def test_columns_that_tell_the_cause():
    rng, n = np.random.default_rng(0), 2000
    male, u = rng.random(n) < 0.5, rng.random(n)
    ends = np.array([rng.uniform(0, 9, n), rng.exponential(9, n), rng.exponential(9, n)])
    ends[2, ~male] = np.inf
    cause = ends.argmin(axis=0)
    leaks = {"a": cause > 0, "b": cause == 1, "c": cause == 2}
    leaks["d"] = np.where((cause == 2) & (u < 0.6), u, np.nan)
    frame = pd.DataFrame({"male": male, **leaks, "time": ends.min(axis=0), "event": cause})
    assert list(excluded(frame, event_value=1, competing_value=2)) == list(leaks)


def test_what_is_known_at_a_late_entry_stays():
    rng, n = np.random.default_rng(0), 3000
    entry, price = rng.uniform(0, 3000, n).round(), rng.lognormal(0, 0.5, n)
    frame = observed(entry + rng.exponential(300, n), entry + 200, entry=entry, price=price)
    honest = {"total": price * entry, "years so far": entry / 365, "band": entry // 1000}
    assert not excluded(frame.assign(**honest), entry="entry")
    for leak in (frame.time / 365, price * frame.time):
        assert list(excluded(frame.assign(x=leak), entry="entry")) == ["x"]


def test_a_count_is_judged_as_its_copies():
    rows = pd.DataFrame({"time": np.arange(1, 9), "event": [1, 0] * 4, "n": 40})
    frame = rows.assign(copy=rows.event, lot=["a", "a", "b", "b"] * 2)
    copies = frame.loc[frame.index.repeat(40)].drop(columns="n")
    assert excluded(frame, count="n") == excluded(copies) and list(excluded(copies)) == ["copy"]


@pytest.mark.parametrize("n", [400, 4000])
def test_a_history_keeps_what_changes_and_loses_what_looks_ahead(n):
    table = subscriber_snapshots(n, seed=1).table().drop(columns=["signup_date", "snapshot_date"])
    person, left = table.groupby("customer_id"), table["cancelled"] == "yes"
    so_far = table["tenure_start"]
    honest = {
        "total paid": table["monthly_price"] * so_far,
        "years": so_far // 12,
        "renews now": so_far % 12 == 11,
        "total tickets": person["tickets"].cumsum(),
        "upgraded": person.cumcount() >= 5,
    }
    final = person["tenure_end"].transform("max")
    leaks = {
        "a": left.groupby(table["customer_id"]).transform("max"),
        "b": final * 30,
        "c": final - so_far,
        "d": np.where(left, "price", None),
        "e": table["hours"].mask(left, 0),
        "f": table["customer_id"] * 7 % 1_000_003 + 10**7,
    }
    history = {"entry": "tenure_start", "id": "customer_id", "repeats": "history"}
    outcome = {"time": "tenure_end", "event": "cancelled", "event_value": "yes"}
    assert list(excluded(table.assign(**honest, **leaks), **history, **outcome)) == list(leaks)


def test_leaks_are_found_among_thousands_of_columns():
    rng = np.random.default_rng(0)
    genes = pd.DataFrame(rng.normal(size=(200, 1500))).add_prefix("g")
    frame = observed(rng.exponential(500 * np.exp(genes["g0"])), rng.uniform(0, 900, 200))
    leaks = {"a": frame.time / 30, "b": frame.event * 2, "c": genes["g1"].where(frame.event)}
    assert list(excluded(pd.concat([genes, frame], axis=1).assign(**leaks))) == list(leaks)


def test_what_describes_another_endpoint_leaves_with_its_time():
    frame, when, happened = illness_and_death(1000)
    kinds = pd.Series(list("vwxyz") * 200).where(happened)
    assert set(excluded(frame.assign(a=when.where(happened), b=kinds))) == {"a", "b"}
    # Most deaths come without the illness, so the flag says little about the status.
    frame["dead"] = np.arange(1000) % 3 > 0
    later = frame.assign(a=frame.time, time=when, event=happened)
    assert set(excluded(later)) == {"a", "dead"}
