import numpy as np
import pytest

import kernet_core as kc
from kernet_core.analysis.accuracy.comparison import evaluate

N = 3000
TIMES = np.linspace(0, 2, 30)
RNG = np.random.default_rng(1)
TRUE, NOISE = RNG.normal(0, 0.8, (2, N))
LIFETIME = RNG.exponential(np.exp(-TRUE))
Y = kc.Outcome(LIFETIME.clip(0, 2), LIFETIME < 2)


def forecast(log_hazard, doubt=0.0):
    """Exponential curves, averaged over a normal doubt about each log hazard."""
    offsets = doubt * np.random.default_rng(0).normal(size=200)
    offsets -= offsets.mean()
    hazards = np.exp(log_hazard)[:, None] * TIMES
    return kc.SurvivalCurves(TIMES, sum(np.exp(-hazards * np.exp(o)) for o in offsets) / 200)


FORECASTS = {
    "true": forecast(TRUE),
    "noisy": forecast((TRUE + NOISE) / 2, doubt=0.57),
    "blind": forecast(np.zeros(N), doubt=0.8),
    "useless": forecast(NOISE / 1000, doubt=0.8),
    "alarmist": forecast(TRUE + 2),
    "backwards": forecast(-TRUE),
}


@pytest.mark.parametrize(
    ("kernet", "cox", "xgboost", "expected"),
    [
        (
            *("true", "noisy", "noisy"),
            "Kernet beats ignoring the features, and is more accurate than Cox and XGBoost",
        ),
        (
            *("noisy", "true", "noisy"),
            "Kernet beats ignoring the features, cannot be told apart from XGBoost, "
            "but is less accurate than Cox",
        ),
        (
            *("true", "true", "true"),
            "Kernet beats ignoring the features, and cannot be told apart from Cox or XGBoost",
        ),
        (
            *("true", "noisy", "useless"),
            "Kernet beats ignoring the features, and is more accurate than Cox. XGBoost failed to "
            "learn here, so it is no yardstick",
        ),
        ("blind", "useless", "blind", "no model ranks records clearly better than chance"),
        (
            *("blind", "true", "true"),
            "Kernet does not rank records clearly better than chance, "
            "and is less accurate than Cox and XGBoost",
        ),
        (
            *("alarmist", "noisy", "noisy"),
            "Kernet ranks records better than chance (with worse probabilities than ignoring the "
            "features), and ranks records better but gives worse probabilities than Cox and "
            "XGBoost",
        ),
    ],
)
def test_the_verdict_says_who_wins(kernet, cox, xgboost, expected):
    chosen = {"Kernet": kernet, "No features": "blind", "Cox": cox, "XGBoost": xgboost}
    result = evaluate({name: FORECASTS[key] for name, key in chosen.items()}, Y)
    assert result.verdict.startswith(f"On these rows, {expected}. ")
    assert ("probabilities are miscalibrated: too high" in result.verdict) == (kernet == "alarmist")


@pytest.mark.parametrize(
    ("kernet", "expected"),
    [
        ("true", "ranks records better than chance"),
        ("blind", "does not rank records clearly better than chance"),
        ("backwards", "ranks records worse than chance"),
    ],
)
def test_a_model_alone_is_set_against_chance(kernet, expected):
    result = evaluate({"Kernet": FORECASTS[kernet]}, Y)
    assert result.verdict.startswith(f"On these rows, Kernet {expected}. ")
    assert ("miscalibrated" in result.verdict) == (kernet == "backwards")
    assert result.differences.empty
