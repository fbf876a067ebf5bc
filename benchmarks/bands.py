"""How often a record's 95% band holds its true risk, and how wide the band is.

python -m benchmarks.bands [COHORTS]
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.tables import print_table
from kernet_core.analysis.record.intervals import risk_intervals
from kernet_core.arrays import Floats
from kernet_core.data.examples.simulate import Simulation, no_signal, planted_groups, subscribers
from kernet_core.data.examples.snapshots import subscriber_snapshots
from kernet_core.data.rows import Rows
from kernet_core.models.kernet.estimator import SurvivalKernet
from kernet_core.survival.outcome import Outcome

# The records of one cohort share much of their error, so it takes many cohorts.
COHORTS, RECORDS = 40, 200
# The band's width was set on seeds below this one.
FIRST_SEED = 1000
# An early, a middle and a late time, as multiples of the middle one.
TIMES = np.array([0.25, 1, 2.5])


@dataclass(frozen=True)
class Trial:
    """A cohort, and new records with their true risk of the event by each time after `elapsed`."""

    cohort: Rows
    records: pd.DataFrame
    times: Floats
    truth: Floats
    elapsed: Floats | None = None


def straight_effects(n: int, seed: int) -> Simulation:
    """Proportional hazards in five of ten features."""
    rng = np.random.default_rng(seed)
    features = pd.DataFrame(rng.normal(size=(n, 10))).add_prefix("x")
    rates = np.exp(features.to_numpy()[:, :5] @ [0.7, -0.5, 0.4, 0.3, -0.2])
    lifetime, watched = rng.exponential(12 / rates), rng.uniform(0, 48, n)
    months = np.linspace(0, 48, 481)
    outcome = Outcome(np.minimum(lifetime, watched), lifetime <= watched)
    return Simulation(features, outcome, rates[:, None], months[None] / 12, months)


def from_zero(simulate: Callable[[int, int], Simulation], n: int, seed: int) -> Trial:
    cohort, new = simulate(n, seed), simulate(RECORDS, seed + 1)
    times = TIMES * np.median(cohort.outcome.time)
    truth = new.true_curves().risk(times)
    return Trial(Rows(cohort.features, cohort.outcome), new.features, times, truth)


def late_entry(n: int, seed: int) -> Trial:
    """People come into view at up to 12 months, and new records are forecast from their entry."""
    rng, drawn = np.random.default_rng([seed, 1]), straight_effects(4 * (n + RECORDS), seed)
    entry = rng.uniform(0, 12, len(drawn.features))
    seen = np.flatnonzero(drawn.outcome.time > entry)
    old, new = seen[:n], seen[n : n + RECORDS]
    y = Outcome(drawn.outcome.time[old], drawn.outcome.event[old], entry[old])
    truth = drawn.true_curves(new).given(entry[new]).risk(6 * TIMES)
    cohort = Rows(drawn.features.iloc[old], y)
    return Trial(cohort, drawn.features.iloc[new], 6 * TIMES, truth, entry[new])


def competing_events(n: int, seed: int) -> Trial:
    """A second cause, which shares one of its three features with the first."""
    rng, drawn = np.random.default_rng([seed, 1]), straight_effects(n + RECORDS, seed)
    own = drawn.rates[:, 0] / 12
    other = np.exp(drawn.features[["x0", "x5", "x6"]].to_numpy() @ [-0.3, 0.6, 0.4]) / 18
    other_time, first = rng.exponential(1 / other), drawn.outcome
    status = np.where(other_time < first.time, 2, first.event)
    y = Outcome.from_status(np.minimum(other_time, first.time), status, competing=[2])[:n]
    times, both = TIMES * np.median(y.time), (own + other)[:, None]
    truth = own[:, None] / both * -np.expm1(-both * times)
    return Trial(Rows(drawn.features[:n], y), drawn.features[n:], times, truth[n:])


def monthly_snapshots(n: int, seed: int) -> Trial:
    """`n` people's histories, and the risk within 1, 3 and 6 months of other people's snapshots."""
    new = subscriber_snapshots(RECORDS, seed + 1)
    chosen = np.random.default_rng(seed).choice(len(new), RECORDS, replace=False)
    records, months = new.landmarks().frame.iloc[chosen], np.array([1, 3, 6])
    cohort = subscriber_snapshots(n, seed).landmarks()
    return Trial(cohort, records, months, new[chosen].true_risk(months))


SCENARIOS: list[tuple[str, Callable[[int, int], Trial], int]] = [
    ("no signal", partial(from_zero, no_signal), 1000),
    ("straight effects", partial(from_zero, straight_effects), 300),
    ("straight effects", partial(from_zero, straight_effects), 3000),
    ("planted groups", partial(from_zero, planted_groups), 6000),
    ("subscribers", partial(from_zero, subscribers), 1000),
    ("subscribers", partial(from_zero, subscribers), 5000),
    ("subscribers", partial(from_zero, subscribers), 30_000),
    ("late entry", late_entry, 2000),
    ("competing events", competing_events, 2000),
    ("monthly snapshots", monthly_snapshots, 2000),
]


def band_coverage(trial: Trial, seed: int) -> Floats:
    """At each time, the share of new records whose band holds the truth, and its mean width."""
    model = SurvivalKernet(random_state=seed).fit(trial.cohort.frame, trial.cohort.y)
    lower, upper = risk_intervals(model, trial.records, trial.times, trial.elapsed)
    return np.mean([(lower <= trial.truth) & (trial.truth <= upper), upper - lower], axis=1)


def main(cohorts: int = COHORTS) -> None:
    rows = []
    for name, simulate, n in SCENARIOS:
        seeds = range(FIRST_SEED, FIRST_SEED + 2 * cohorts, 2)
        runs = [band_coverage(simulate(n, seed), seed) for seed in seeds]
        (early, middle, late), widths = np.mean(runs, axis=0)
        rows.append((name, n, f"{middle:.1%}", f"{widths[1]:.3f}", f"{early:.1%}", f"{late:.1%}"))
    headings = ["simulation", "people", "coverage", "mean width", "early", "late"]
    title = "A record's 95% band at the middle time, and its coverage early and late"
    print_table(title, pd.DataFrame(rows, columns=headings))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
