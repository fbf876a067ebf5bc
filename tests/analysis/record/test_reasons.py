from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.analysis.record.reasons import main_reasons, reasons


@pytest.mark.parametrize(("model", "cause"), [("kernet", None), ("competing", "stroke")])
@pytest.mark.parametrize("elapsed", [None, np.arange(30) * 10.0])
def test_contributions_lead_from_the_cohorts_risk_to_the_forecast(
    request, clinic, model, cause, elapsed
):
    model, X = request.getfixturevalue(model), clinic[0][:30]
    found = reasons(model, X, 200, elapsed, cause)
    own, cohort = model.predict_survival(X), model.clusters_.population[np.zeros(30, int)]
    if elapsed is not None:
        own, cohort = own.given(elapsed), cohort.given(elapsed)
    totals = [
        [why.table["contribution"].sum(), why.largest(2)["contribution"].sum()] for why in found
    ]
    gaps = own.risk([200], cause) - cohort.risk([200], cause)
    np.testing.assert_allclose(totals, np.hstack([gaps, gaps]), atol=1e-12)


def test_contributions_are_near_exact_shapley_values_on_the_real_rows(kernet, clinic):
    X = clinic[0]
    others, orders = X[:300], list(permutations(X.columns))
    for row, why in enumerate(reasons(kernet, X[:5], 200)):
        known = {}

        def risk(names, row=row, known=known):
            if (key := frozenset(names)) not in known:
                mixed = others.assign(**X.iloc[row][list(names)])
                known[key] = kernet.predict_survival(mixed).risk([200]).mean()
            return known[key]

        for name, part in why.table.set_index("feature")["contribution"].items():
            turns = [order[: order.index(name) + 1] for order in orders]
            exact = np.mean([risk(turn) - risk(turn[:-1]) for turn in turns])
            assert part == pytest.approx(exact, abs=0.03)


def test_main_reasons_name_the_values_and_are_the_same_alone_and_from_a_file(kernet, tmp_path):
    typical = kernet.encoding_.typical_row()
    X = pd.concat([typical.assign(stage="III", age=85), typical.assign(stage="I", age=60)])
    high, low = main_reasons(kernet, X, 100)
    assert "stage = III (+" in high and "age = 85 (+" in high and "sex" not in high
    assert low.startswith("stage = I (-")
    kc.save(kernet, tmp_path / "model.kernet")
    assert main_reasons(kc.load(tmp_path / "model.kernet"), X[1:], 100) == [low]


def test_a_row_near_the_end_of_follow_up_is_explained_up_to_it(kernet, clinic):
    end = kernet.clusters_.follow_up
    near, past, blank = reasons(kernet, clinic[0][:3], 365, [end - 200, end, np.nan])
    assert near.horizon == 200 and near.main
    assert past.main == blank.main == ""
    assert main_reasons(kernet, clinic[0][:0], 365) == []


def test_among_many_features_those_that_matter_are_named():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 600))).add_prefix("gene")
    y = kc.Outcome(rng.exponential(np.exp(X["gene500"] - X["gene77"])), np.ones(500, bool))
    model = kc.SurvivalKernet(random_state=0).fit(X, y)
    (why,) = reasons(model, X[:1].assign(gene77=2.0, gene500=-2.0), 1)
    table = why.table
    assert set(table["feature"][:2]) == {"gene77", "gene500"}
    assert table["feature"].iloc[-1] == "588 other features"
    assert why.average + table["contribution"].sum() == pytest.approx(why.risk)
