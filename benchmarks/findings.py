"""How often groups are claimed in pure noise, and how often a record's band covers the truth.

python -m benchmarks.findings
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.tables import print_table
from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.grouping import superclusters
from kernet_core.analysis.record.evidence import explain
from kernet_core.analysis.training import Design, Fit
from kernet_core.data.examples.simulate import Simulation, no_signal, planted_groups, subscribers
from kernet_core.data.features.screening import Selection
from kernet_core.data.outcome.cohort import build_cohort
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.table import Table
from kernet_core.models.kernet.estimator import SurvivalKernet
from kernet_core.survival.outcome import Outcome

# The records of one cohort share much of their error, so it takes many cohorts.
NOISE_RUNS, COHORTS, RECORDS = 100, 40, 50
# The band's width was set on seeds below this one.
FIRST_SEED = 1000


def straight_effects(n: int, seed: int) -> Simulation:
    """Proportional hazards in five of ten features."""
    rng = np.random.default_rng(seed)
    features = pd.DataFrame(rng.normal(size=(n, 10))).add_prefix("x")
    rates = np.exp(features.to_numpy()[:, :5] @ [0.7, -0.5, 0.4, 0.3, -0.2])
    lifetime, watched = rng.exponential(12 / rates), rng.uniform(0, 48, n)
    months = np.linspace(0, 48, 481)
    outcome = Outcome(np.minimum(lifetime, watched), lifetime <= watched)
    return Simulation(features, outcome, rates[:, None], months[None] / 12, months)


SCENARIOS: list[tuple[Callable[[int, int], Simulation], int]] = [
    (no_signal, 1000),
    (straight_effects, 300),
    (straight_effects, 3000),
    (planted_groups, 6000),
    (subscribers, 1000),
    (subscribers, 5000),
    (subscribers, 30_000),
]


def claims_groups(simulated: Simulation, seed: int) -> bool:
    """Whether the Clusters page would say that the default groups replicate."""
    y = simulated.outcome
    table = Table.from_frame("noise", simulated.features.assign(time=y.time, event=y.event))
    cohort = build_cohort(table, OutcomeDefinition(("time",), "event"))
    design = Design(cohort, Selection(list(simulated.features), {}), seed)
    rows = design.rows[design.split[0]]
    model = SurvivalKernet(random_state=seed).fit(rows.frame, rows.y)
    held_out = Fit(model, design).held_out
    assert held_out is not None
    return Findings(held_out, superclusters(model).sets).replication.replicates


def band_coverage(cohort: Simulation, new: Simulation, seed: int) -> tuple[float, float]:
    """The share of new records whose band holds the truth at the median time, and its width."""
    model = SurvivalKernet(random_state=seed).fit(cohort.features, cohort.outcome)
    time, records = [np.median(cohort.outcome.time)], new.features
    bands = [explain(model, records.iloc[[row]]).band(time) for row in range(len(records))]
    (lower, upper), truth = np.squeeze(bands).T, new.true_curves().at(time)[:, 0]
    return float(np.mean((lower <= truth) & (truth <= upper))), float(np.mean(upper - lower))


def main() -> None:
    rows = []
    for simulate, n in SCENARIOS:
        seeds = range(FIRST_SEED, FIRST_SEED + 2 * COHORTS, 2)
        runs = [band_coverage(simulate(n, s), simulate(RECORDS, s + 1), s) for s in seeds]
        coverage, width = np.mean(runs, axis=0)
        rows.append((simulate.__name__.replace("_", " "), n, f"{coverage:.1%}", f"{width:.2f}"))
    headings = ["simulation", "rows", "coverage", "mean width"]
    print_table("A record's 95% band at the median time", pd.DataFrame(rows, columns=headings))

    seeds = range(FIRST_SEED, FIRST_SEED + NOISE_RUNS)
    claims = sum(claims_groups(no_signal(1000, seed), seed) for seed in seeds)
    print_table("Groups claimed in noise", pd.DataFrame({"runs": [NOISE_RUNS], "claims": [claims]}))


if __name__ == "__main__":
    main()
