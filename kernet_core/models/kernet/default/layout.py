"""Lay forecast curves out in a few dimensions, at the scale that forecasts unseen rows best."""

from dataclasses import dataclass

import numpy as np

from kernet_core.arrays import Floats
from kernet_core.models.kernet.counts import Summaries
from kernet_core.models.kernet.grid import TimeGrid
from kernet_core.models.kernet.net import Net, epsilon_net
from kernet_core.progress import Tracker
from kernet_core.survival.outcome import Outcome

EPSILON = 0.5
TAU = 3.0
_MAX_AXES = 5
_EDGE_ROWS = 10
_SPREADS = 0.25 * np.sqrt(2) ** np.arange(11)
_MAX_CLUSTERS = 400
_PRICE = 1.0
_TEMPER = 1.0


@dataclass(frozen=True, eq=False)
class Layout:
    """A curve's point is `clip(curve @ axes - origin, floor, ceiling)`."""

    axes: Floats
    origin: Floats
    floor: Floats
    ceiling: Floats

    @classmethod
    def principal(cls, curves: Floats) -> "Layout":
        """The curves' principal axes, with a standard deviation of 1 along the first."""
        centre = curves.mean(axis=0)
        variances, axes = np.linalg.eigh((curves - centre).T @ (curves - centre) / len(curves))
        axes = axes[:, ::-1][:, :_MAX_AXES] / np.sqrt(max(variances[-1], 1e-12))
        edge = min(_EDGE_ROWS / len(curves), 0.1)
        floor, ceiling = np.quantile((curves - centre) @ axes, [edge, 1 - edge], axis=0)
        return cls(axes, centre @ axes, floor, ceiling)

    def __call__(self, curves: Floats) -> Floats:
        return np.clip(curves @ self.axes - self.origin, self.floor, self.ceiling)

    def scaled(self, by: float) -> "Layout":
        return Layout(self.axes * by, self.origin * by, self.floor * by, self.ceiling * by)


def choose_spread(
    seen: Floats, unseen: Floats, y: Outcome, rng: np.random.Generator, tracker: Tracker
) -> float:
    grid = TimeGrid.fit(y, 8)
    losses = []
    for done, spread in enumerate(_SPREADS):
        tracker.report(done / len(_SPREADS))
        net = Net(epsilon_net(spread * seen, EPSILON, rng), TAU, _MAX_CLUSTERS)
        if len(net) > _MAX_CLUSTERS:
            break
        losses.append(_held_out_loss(net, spread * seen, spread * unseen, y, grid))
        if losses[-1] > min(losses) + 10:
            break
    losses = np.array(losses)
    weights = np.exp((losses.min() - losses) * _TEMPER)
    return _PRICE * float(np.exp(np.average(np.log(_SPREADS[: len(losses)]), weights=weights)))


def _held_out_loss(net: Net, seen: Floats, unseen: Floats, y: Outcome, grid: TimeGrid) -> float:
    labels = net.nearest(seen)
    counts = Summaries.tally(labels, len(net), y, grid)
    own = Summaries.tally(np.arange(len(y)), len(y), y, grid)
    population, loss = counts.pooled_hazard, 0.0
    for rows, weights in net.weights(unseen):
        itself = np.take_along_axis(weights, labels[rows, None], axis=1)
        events = weights @ counts.events - itself * own.events[rows] + 2 * population
        at_risk = weights @ counts.at_risk - itself * own.at_risk[rows] + 2
        hazard = np.clip(events / at_risk, 1e-9, 1 - 1e-9)
        loss -= (own.at_risk[rows] * np.log(np.where(own.events[rows], hazard, 1 - hazard))).sum()
    return loss
