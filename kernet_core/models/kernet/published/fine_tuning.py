"""Summary fine-tuning (section 3.3): train each cluster's D and R, with all else fixed."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from kernet_core.arrays import Floats
from kernet_core.models.kernet.clusters import PSEUDO_RECORDS
from kernet_core.models.kernet.net import Net
from kernet_core.models.kernet.published.losses import (
    SurvivalLoss,
    Targets,
    likelihood_loss,
    still_at_risk,
)
from kernet_core.models.training import Schedule, minimise
from kernet_core.progress import Tracker
from kernet_core.survival.risk_table import RiskTable

_LEAST_COUNT = 1e-12
_SCHEDULE = Schedule(steps=400, batch_size=1024, learning_rate=0.03, check_every=4, patience=5)


@dataclass(frozen=True, eq=False)
class Embedded:
    """Rows as points in the embedding, and their outcomes."""

    points: Floats
    targets: Targets


class TunableSummaries(nn.Module):
    """Events and censorings as exp(own) + exp(baseline), which start at the real counts.

    People at risk are the sum of both from a step on, so they never rise or fall below the events.
    """

    def __init__(self, net: Net, counts: RiskTable) -> None:
        super().__init__()
        start = np.stack([counts.events, counts.censored]).clip(_LEAST_COUNT)
        self.net, self.steps = net, counts.steps
        self.population = torch.from_numpy(counts.total.hazards[0]).float()
        self.own = nn.Parameter(torch.from_numpy(start).float().log())
        self.baseline = nn.Parameter(torch.full((2, 1, start.shape[2]), _LEAST_COUNT).log())

    def forward(self, points: Floats) -> Tensor:
        """The hazards that a model with these summaries would forecast, shaped (rows, steps)."""
        table = torch.cat(self._tables(self.own, self.baseline), dim=1)
        sums = torch.cat([_tensor(weights) @ table for _, weights in self.net.weights(points)])
        events, at_risk = sums.chunk(2, dim=1)
        return (events + PSEUDO_RECORDS * self.population) / (at_risk + PSEUDO_RECORDS)

    def summaries(self) -> RiskTable:
        tables = self._tables(self.own.detach().double(), self.baseline.detach().double())
        events, at_risk = (table.numpy().copy() for table in tables)
        return RiskTable.from_the_start(self.steps, events[None], at_risk)

    @staticmethod
    def _tables(own: Tensor, baseline: Tensor) -> tuple[Tensor, Tensor]:
        events, censored = own.exp() + baseline.exp()
        return events, still_at_risk(events + censored)


@dataclass(frozen=True)
class TuningPlan:
    """The loss to fine-tune on, and the number of steps that validation rows found best."""

    loss: SurvivalLoss
    steps: int

    def run(
        self,
        net: Net,
        counts: RiskTable,
        rows: Embedded,
        rng: np.random.Generator,
        tracker: Tracker,
    ) -> RiskTable:
        tunable = TunableSummaries(net, counts)
        schedule = replace(_SCHEDULE, steps=self.steps, patience=None)
        minimise(
            tunable, _batch_loss(tunable, self.loss, rows), len(rows.points), schedule, rng, tracker
        )
        return tunable.summaries()


def plan_tuning(
    tunable: TunableSummaries,
    loss: SurvivalLoss,
    rows: Embedded,
    validation: Embedded,
    rng: np.random.Generator,
    tracker: Tracker,
) -> TuningPlan:
    """Fine-tune in place, and note how many steps were worth taking.

    The likelihood decides when to stop: the ranking loss goes on falling as calibration is lost.
    """
    checks: list[float] = []

    def validation_loss() -> float:
        checks.append(likelihood_loss(tunable(validation.points), validation.targets).item())
        return checks[-1]

    batch_loss = _batch_loss(tunable, loss, rows)
    minimise(tunable, batch_loss, len(rows.points), _SCHEDULE, rng, tracker, validation_loss)
    return TuningPlan(loss, int(np.argmin(checks)) * _SCHEDULE.check_every)


def _batch_loss(
    tunable: TunableSummaries, loss: SurvivalLoss, rows: Embedded
) -> Callable[[Tensor], Tensor]:
    return lambda batch: loss(tunable(rows.points[batch.numpy()]), rows.targets[batch])


def _tensor(weights: Floats | sparse.csr_array) -> Tensor:
    if isinstance(weights, np.ndarray):
        return torch.from_numpy(weights).float()
    cells = weights.tocoo()
    where, values = torch.from_numpy(np.stack(cells.coords)), torch.from_numpy(cells.data).float()
    return torch.sparse_coo_tensor(where, values, cells.shape, check_invariants=False)
