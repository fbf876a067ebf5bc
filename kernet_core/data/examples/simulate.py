"""Made-up cohorts whose true survival curves are known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kernet_core.arrays import Floats, Ints
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.outcome import Outcome

LAST_DAY = 759
PROMOTION_END = 30


@dataclass(frozen=True, eq=False)
class Simulation:
    """A cohort and its truth: at `times`, the cumulative hazards are `rates @ shapes`.

    `rates` is shaped (rows, causes) and `shapes` (causes, times). `groups` holds each row's
    planted group, where there are any.
    """

    features: pd.DataFrame
    outcome: Outcome
    rates: Floats
    shapes: Floats
    times: Floats
    groups: Ints | None = None

    def true_curves(self, rows: Any = slice(None)) -> SurvivalCurves:
        """The curves that these rows (positions, a mask or a slice) were drawn from."""
        return SurvivalCurves(self.times, np.exp(-np.atleast_2d(self.rates[rows]) @ self.shapes))


def subscribers(n: int, seed: int = 0) -> Simulation:
    """Subscribers followed for whole days, up to 759, until they cancel.

    Cancellations spike at each monthly or annual renewal, and on day 30 when a promotion ends.
    Each reason to cancel has its own timing and its own drivers, so hazards are not proportional.
    """
    rng = np.random.default_rng(seed)
    features = _subscriber_features(n, rng)
    days = np.arange(LAST_DAY + 1.0)
    causes = _reasons_to_cancel(features, days)
    rates = np.column_stack([rate for rate, _ in causes])
    shapes = np.array([np.cumsum(daily * (days > 0)) for _, daily in causes])
    cancels = np.full(n, LAST_DAY + 1)
    for rate, shape in zip(rates.T, shapes, strict=True):
        with np.errstate(divide="ignore"):
            cancels = np.minimum(cancels, np.searchsorted(shape, rng.exponential(size=n) / rate))
    watched = np.minimum(rng.integers(1, 1100, n), LAST_DAY)
    outcome = Outcome(np.minimum(cancels, watched), cancels <= watched)
    return Simulation(features, outcome, rates, shapes, days)


def planted_groups(n: int, seed: int = 0, *, shared_curve: bool = False) -> Simulation:
    """Four groups set by thresholds on `age` and `marker`, among ten useless features.

    Group 0 has the worst outlook and group 3 the best. Groups 1 and 2 share a median of 12
    months, where their curves cross. With `shared_curve`, they share the whole curve instead.
    """
    rng = np.random.default_rng(seed)
    age, marker = rng.uniform(40, 80, n).round(1), rng.normal(5, 1, n).round(2)
    useless = {f"noise_{i}": rng.normal(size=n).round(2) for i in range(1, 11)}
    features = pd.DataFrame({"age": age, "marker": marker} | useless)
    groups = 2 * (age <= 60) + (marker <= 5)
    median = np.array([3.0, 12, 12, 45])
    power = np.array([1.0, 1, 1, 1.2] if shared_curve else [1.0, 0.6, 3, 1.2])
    lifetime = median[groups] * (rng.exponential(size=n) / np.log(2)) ** (1 / power[groups])
    watched = np.minimum(rng.uniform(6, 90, n), 60)
    outcome = Outcome(np.minimum(lifetime, watched), lifetime <= watched)
    months = 60 * np.linspace(0, 1, 301) ** 2
    shapes = np.log(2) * (months / median[:, None]) ** power[:, None]
    return Simulation(features, outcome, np.eye(4)[groups], shapes, months, groups)


def no_signal(n: int, seed: int = 0) -> Simulation:
    """Twenty features that have nothing to do with the outcome."""
    rng = np.random.default_rng(seed)
    features = pd.DataFrame({f"noise_{i}": rng.normal(size=n) for i in range(1, 21)})
    lifetime, watched = rng.exponential(12, n), rng.uniform(0, 48, n)
    outcome = Outcome(np.minimum(lifetime, watched), lifetime <= watched)
    months = np.linspace(0, 48, 193)
    return Simulation(features, outcome, np.ones((n, 1)), months[None, :] / 12, months)


def _subscriber_features(n: int, rng: np.random.Generator) -> pd.DataFrame:
    def pick(shares: dict[str, float]) -> pd.Categorical:
        codes = rng.choice(len(shares), n, p=list(shares.values()))
        return pd.Categorical.from_codes(codes, list(shares))

    def count(mean: float | Floats) -> Ints:
        return rng.poisson(mean, n).astype(np.int16)

    keenness = rng.normal(size=n)
    columns = {
        "plan": pick({"monthly": 0.7, "annual": 0.3}),
        "promotion": pick({"no": 0.65, "yes": 0.35}),
        "auto_renew": pick({"on": 0.7, "off": 0.3}),
        "payment": pick({"card": 0.55, "wallet": 0.25, "bank": 0.12, "voucher": 0.08}),
        "channel": pick({"search": 0.35, "social": 0.3, "referral": 0.2, "partner": 0.15}),
        "device": pick({"phone": 0.5, "computer": 0.3, "television": 0.2}),
        "region": pick({"north": 0.3, "south": 0.25, "east": 0.25, "west": 0.2}),
        "age": (18 + rng.gamma(3, 6, n)).clip(max=90).astype(np.int16),
        "monthly_price": rng.uniform(5, 25, n).round(2),
        "first_week_hours": np.exp(1.3 + 0.7 * keenness + rng.normal(0, 0.3, n)).round(1),
        "first_week_logins": count(np.exp(1.5 + 0.4 * keenness)),
        "setup_tickets": count(0.5),
        "household_size": 1 + count(1.2),
        "earlier_subscriptions": count(0.4),
        "connection_mbps": rng.lognormal(4, 0.7, n).round(),
    }
    return pd.DataFrame(columns, copy=False)


def _reasons_to_cancel(features: pd.DataFrame, days: Floats) -> list[tuple[Floats, Floats]]:
    """For each reason, every subscriber's rate and the hazard on each day at a rate of 1."""

    def has(name: str, level: str) -> Floats:
        return (features[name] == level).to_numpy(np.float32)

    def number(name: str) -> Floats:
        return features[name].to_numpy(np.float32)

    use = (np.log1p(number("first_week_hours")) - 1.6) / 0.6
    price, young = (number("monthly_price") - 15) / 6, np.exp((18 - number("age")) / 12)
    monthly, manual = has("plan", "monthly"), has("auto_renew", "off")
    tickets, shared = number("setup_tickets").clip(max=3), number("household_size") > 2
    bad_start = -0.9 * use + 0.6 * tickets + 0.8 * (number("connection_mbps") < 25) + monthly
    drift = -0.5 * use + 1.2 * young + 0.4 * number("earlier_subscriptions") - 0.6 * shared
    renewal = 2.2 * manual + 0.4 * price - 0.55 * use + 0.4 * price * (use < 0)
    renewal += 0.9 * has("payment", "voucher")
    full_price = 0.6 * price - 0.5 * use + 0.7 * has("channel", "social")
    boredom = 0.5 * price + 0.8 * has("channel", "partner") - 0.5 * has("device", "television")
    return [
        (np.exp(bad_start), 0.0008 * np.exp(-days / 20)),
        (np.exp(drift + monthly), np.full(len(days), 0.00008)),
        (monthly * np.exp(renewal), 0.009 * (days % 30 == 0)),
        ((1 - monthly) * np.exp(renewal), 0.07 * (days % 365 == 0)),
        (has("promotion", "yes") * monthly * np.exp(full_price), 0.25 * (days == PROMOTION_END)),
        (np.exp(boredom), 0.0004 * days / LAST_DAY),
    ]
