import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.analysis.record.records import Records
from kernet_core.analysis.record.second_opinion import unavailable
from kernet_core.charts.evidence import evidence_chart


def study_of(table, tmp_path_factory, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNET_CACHE", str(tmp_path_factory.mktemp("cache")))
        return kc.study(table, time="time", event="died", **options)


@pytest.fixture(scope="module")
def late_table():
    """Hardly anyone is seen before time 2."""
    rng = np.random.default_rng(0)
    x, entry = rng.normal(size=1500), rng.uniform(2, 8, 1500)
    entry[:6] = 0.01
    life, leaves = rng.exponential(10 / np.exp(x)), entry + rng.uniform(2, 20, 1500)
    life[:3] = [0.5, 1, 1.5]
    table = pd.DataFrame({"x": x, "entry": entry, "time": np.minimum(life, leaves)})
    return table.assign(died=(life <= leaves) * 1)[life > entry].reset_index(drop=True)


@pytest.fixture(scope="module")
def late(late_table, tmp_path_factory):
    return study_of(late_table, tmp_path_factory, entry="entry", unit="<b>years</b>")


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"load": rng.normal(size=120), "units": rng.integers(1, 12, 120)})
    table["time"], table["died"] = rng.exponential(np.exp(-table["load"])), rng.integers(0, 2, 120)
    return study_of(table, tmp_path_factory, count="units")


def test_a_thin_start_is_flagged_though_many_are_at_risk_later(late_table):
    y = kc.Outcome(late_table["time"], late_table["died"], late_table["entry"])
    model = kc.SurvivalKernet(random_state=0, time_steps="all").fit(late_table[["x"]], y)
    record = pd.DataFrame({"x": [-0.5]})
    from_zero = kc.explain(model, record)
    assert "neighbour" in from_zero.support and from_zero.supported_for == 0
    later = kc.explain(model, record, from_zero.supported_from)
    assert 1 < from_zero.supported_from < 5
    assert (later.support, later.supported_from) == ("ok", None)
    assert np.ptp(later.band([3])) < np.ptp(from_zero.band([3]))


def test_a_late_entrant_is_forecast_and_judged_from_its_entry(late, late_table):
    records, held_out = Records(late.design), late.fit.held_out
    assert records.subjects.at(50).survived == late_table["entry"][50]
    worst = records.worst_predicted(held_out).iloc[0]
    curve = held_out.forecasts[np.flatnonzero(held_out.positions == worst.name)]
    at_entry, at_exit = curve.at([worst["entry"], min(worst["time"], curve.follow_up)])[0]
    assert worst["forecast_survival"] == pytest.approx(at_exit / at_entry)


def test_a_counted_row_is_listed_once(counted):
    records, fit = Records(counted.design), counted.fit
    assert records.worst_predicted(fit.held_out)["row"].is_unique
    subject = records.subjects.find(30)
    row, evidence = subject.row, subject.explain(fit, None)
    listed = records.neighbours(fit.training, evidence, row).records.set_index("row")
    others = fit.training.positions[fit.training.positions != row]
    assert listed.index.is_unique and len(listed) == 50
    units = records.outcomes(others)["row"].value_counts()
    assert listed["units"].tolist() == units[listed.index].tolist()


def test_the_second_opinion_names_what_it_cannot_take(late, counted):
    assert "late entry" in unavailable(late.design.rows.y)
    assert unavailable(counted.design.rows.y) is None


def test_evidence_displays_briefly_and_escapes_the_users_text(late):
    evidence = kc.explain(late.model, pd.DataFrame({"x": [0.0]}), elapsed=4)
    risk = f"{evidence.risks()['risk'][0]:.1%}"
    assert risk in repr(evidence) and len(repr(evidence)) < 2000
    html = evidence._repr_html_()
    assert risk in html and "&lt;b&gt;years" in html and "<b>" not in html
    drawn = evidence_chart(evidence).tables["lines"].query("name == 'This record'")
    np.testing.assert_allclose(drawn["estimate"], evidence.curve.at(drawn["time"])[0])
