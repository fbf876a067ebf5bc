import numpy as np
import pandas as pd
import pytest
from SurvSet.data import SurvLoader

from kernet_core.data.features.screening import choose_features, screen
from kernet_core.data.outcome.cohort import build_cohort
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.reading import Table
from kernet_core.errors import FeatureError


def cohort_of(frame):
    definition = OutcomeDefinition(("time",), "event", declined=("x",))
    return build_cohort(Table.from_frame("cohort", frame), definition)


def excluded(frame):
    reasons = screen(cohort_of(frame))
    assert reasons.pop("time") == reasons.pop("event") == "Defines the outcome."
    return reasons


def patients(n, seed=0):
    rng = np.random.default_rng(seed)
    age, plan = rng.normal(60, 10, n).round(1), rng.choice(["a", "b", "c"], n)
    lifetime, watched = rng.exponential(900 * np.exp((60 - age) / 15)), rng.uniform(30, 2000, n)
    columns = {"age": age, "plan": plan, "price": rng.lognormal(3, 1, n).round(2)}
    columns |= {"time": np.ceil(np.minimum(lifetime, watched)), "event": lifetime <= watched}
    return pd.DataFrame(columns), rng


# Each gives a column from the cohort d and noise u. The column's name, x, gives no hint.
LEAKS = {
    "second status": lambda d, u: np.where(d.event, "gone", "here"),
    "status with slips": lambda d, u: d.event ^ (u < 0.02),
    "status in a score": lambda d, u: d.event + u / 2,
    "cause of death": lambda d, u: np.where(d.event, np.where(u < 0.5, "heart", "lung"), None),
    "cause known for some": lambda d, u: np.where(d.event & (u < 0.4), "heart", None),
    "one cause": lambda d, u: d.event & (u < 0.5),
    "refund": lambda d, u: np.where(d.event & (u < 0.6), u * 100, 0),
    "only events reach the top": lambda d, u: np.where(d.event & (u < 0.6), 1 + u, u),
    "next visit": lambda d, u: np.where(~d.event & (u < 0.6), u, np.nan),
    "reason for censoring": lambda d, u: np.where(~d.event & (u < 0.6), "moved", "none"),
    "time in months": lambda d, u: (d.time / 30.4).round(),
    "time remaining": lambda d, u: 3000 - d.time,
    "earlier endpoint": lambda d, u: np.where(u < 0.5, d.time, np.ceil(d.time * (u - 0.5))),
    "time of the events": lambda d, u: np.where(d.event, d.time / 7, u * 300),
    "time in bands": lambda d, u: pd.qcut(d.time, 4, labels=False).astype(str),
    "died within a year": lambda d, u: d.event & (d.time < 365),
    "total paid": lambda d, u: d.price * d.time * (0.95 + u / 10),
    "total paid by plan": lambda d, u: d.plan.map({"a": 1, "b": 5, "c": 30}) * d.time,
    "price per day": lambda d, u: d.price / d.time,
    "age at the end, in days": lambda d, u: d.age * 365.25 + d.time,
    "total paid with a fee": lambda d, u: d.price * np.ceil(d.time / 30) + 50,
    "discharged dead": lambda d, u: np.where(d.event & (u < 0.2), "expired", "home"),
    "measured after six months": lambda d, u: np.where((d.time > 180) & (u < 0.8), u, np.nan),
    "renewed once": lambda d, u: (d.time > 365) & (u < 0.6),
    "age at the end": lambda d, u: d.age + d.time / 365.25,
}


@pytest.mark.parametrize("n", [800, 12_000])
@pytest.mark.parametrize("kind", LEAKS)
def test_leaks_are_left_out_and_nothing_else(kind, n):
    frame, rng = patients(n)
    reasons = excluded(frame.assign(x=LEAKS[kind](frame, rng.random(n))))
    assert list(reasons) == ["x"] and reasons["x"].startswith("Gives the outcome away")


@pytest.mark.parametrize(
    "kind", ["second status", "cause of death", "time in months", "total paid"]
)
def test_plain_leaks_are_found_in_thirty_rows(kind):
    frame, rng = patients(30)
    assert list(excluded(frame.assign(x=LEAKS[kind](frame, rng.random(30))))) == ["x"]


def test_a_total_made_from_two_other_columns():
    frame, rng = patients(800)
    seats = rng.integers(1, 30, 800)
    assert list(excluded(frame.assign(seats=seats, x=seats * frame.price * frame.time))) == ["x"]


def test_a_contract_that_puts_off_the_event_stays():
    rng = np.random.default_rng(0)
    yearly, joined = rng.random(3000) < 0.4, rng.uniform(0, 1500, 3000)
    lifetime = rng.exponential(500, 3000) + 365 * yearly
    columns = {"yearly": yearly, "joined_in": 2024 - joined // 365, "event": lifetime <= joined}
    assert not excluded(pd.DataFrame(columns).assign(time=np.minimum(lifetime, joined)))


def test_two_honest_predictors_that_all_but_fix_the_time_stay():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 1000))
    assert not excluded(
        pd.DataFrame({"a": a, "b": 50 * b, "time": np.exp(a + b + noise / 2), "event": 1})
    )


def test_a_name_lowers_the_bar_but_does_not_convict():
    frame, rng = patients(800)
    related = frame.event ^ (rng.random(800) < 0.15)
    frame = frame.assign(relapse=related, prior_relapse=related, x=related)
    assert list(excluded(frame.assign(death_of_spouse=rng.random(800) < 0.2))) == ["relapse"]


def test_leaks_of_rare_events_in_a_large_cohort():
    frame, rng = patients(100_000)
    frame["event"] = rng.random(len(frame)) < 0.0003
    assert list(excluded(frame.assign(x=np.where(frame.event, "fraud", None)))) == ["x"]


def test_columns_that_are_no_features():
    frame, rng = patients(200)
    rows = np.arange(200)
    extra = {
        "empty": (np.nan, "Empty"),
        "study": ("A", "same in every row"),
        "n": (rng.permutation(200), "row number"),
        "MRN": (rng.choice(10**7, 200, replace=False), "identifier"),
        "code": ([f"P{row}" for row in rows], "identifier"),
        "notes": ([f"seen on the ward, bed {row}" for row in rows], "Free text"),
        "seen": (pd.Timestamp("2020") + pd.to_timedelta(rows % 9, "D"), "A date"),
        "month": ([f"2020-0{1 + row % 9}" for row in rows], "A date"),
        "unclear": ([f"0{1 + row % 9}/02/2020" for row in rows], "A date"),
    }
    honest = {
        "income": np.sort(rng.choice(10**5, 200, replace=False)),
        "site_id": rows % 5,
        "ticked": np.where(rows % 3, "x", None),
    }
    reasons = excluded(frame.assign(**{name: pair[0] for name, pair in extra.items()}, **honest))
    assert list(reasons) == list(extra)
    assert all(text in reasons[name] for name, (_, text) in extra.items())


def test_a_large_cohort_keeps_rare_flags_and_many_levels():
    frame, rng = patients(100_000)
    frame["town"] = rng.integers(5_000, size=len(frame)).astype(str)
    assert not excluded(frame.assign(flag=(np.arange(len(frame)) == 7).astype(int)))


@pytest.mark.parametrize(
    "name",
    [
        *("support2", "flchain", "hdfail", "GBSG2", "rott2", "actg", "TRACE", "acath"),
        *("LeukSurv", "dataDIVAT3", "Aids2", "uis"),
    ],
)
def test_real_predictors_stay(name):
    frame = SurvLoader().load_dataset(name)["df"].drop(columns="pid")
    # The cause of death, and a two-month outcome whose levels include death.
    leaks = {"flchain": ["fac_chapter"], "support2": ["fac_sfdm2"]}.get(name, [])
    assert list(excluded(frame)) == leaks
    for n in (40, 150):
        reasons = excluded(frame.sample(n, random_state=0))
        assert {column for column, why in reasons.items() if "Gives" in why} <= set(leaks)


@pytest.mark.parametrize("n", [30, 150, 5_000])
@pytest.mark.parametrize("event_share", [0.1, 0.5, 0.95])
@pytest.mark.parametrize("staggered", [True, False])
def test_strong_honest_predictors_stay(n, event_share, staggered):
    for seed, (x, effect) in enumerate([("flag", 3.0), ("score", 2.0), ("grade", 0.8)]):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {
                "flag": rng.integers(2, size=n),
                "score": rng.normal(size=n),
                "grade": rng.integers(8, size=n),
            }
        )
        lifetime = rng.exponential(np.exp(-effect * frame[x]))
        watched = rng.uniform(0.2, 1, n) if staggered else np.ones(n)
        watched *= np.quantile(lifetime / watched, event_share)
        frame = frame.assign(time=np.minimum(lifetime, watched), event=lifetime <= watched)
        assert not excluded(frame), x


def test_chance_separation_among_many_features_is_no_leak():
    rng = np.random.default_rng(0)
    noise = np.hstack([rng.lognormal(size=(30, 300)), rng.random((30, 300)) < 0.15])
    frame = pd.DataFrame(noise).assign(time=rng.exponential(size=30), event=np.arange(30) < 3)
    assert not [why for why in excluded(frame).values() if "Gives" in why]


def test_the_user_overrules():
    frame, _ = patients(100)
    cohort = cohort_of(frame.assign(copy=frame.event, empty=np.nan))
    screened = screen(cohort)
    chosen = choose_features(cohort, screened, keep=["copy"], drop=["plan"])
    assert chosen.features == ["age", "price", "copy"]
    assert list(chosen.excluded) == ["plan", "time", "event", "empty"]
    for keep, drop, message in (
        ([], ["agee"], "no column 'agee'"),
        (["time"], [], "defines the outcome"),
        (["empty"], [], "cannot be kept"),
        (["age"], ["age"], "both kept and dropped"),
        ([], ["age", "plan", "price"], "No feature is left"),
    ):
        with pytest.raises(FeatureError, match=message):
            choose_features(cohort, screened, keep, drop)
