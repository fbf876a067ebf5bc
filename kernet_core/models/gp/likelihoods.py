"""The expected log-likelihood, full or partial, as a sum over time steps.

A minibatch is a set of steps with every row at risk in them. Risk sets thus stay whole, and a
pass over the steps costs time in proportion to the rows.
"""

from abc import ABC, abstractmethod

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor

from kernet_core.arrays import Floats
from kernet_core.models.gp.links import Link
from kernet_core.models.gp.timeline import Timeline
from kernet_core.progress import Tracker
from kernet_core.survival.outcome import Outcome

CHUNK_VALUES = 2**18


class Likelihood(ABC):
    """Training rows, latest first, so that every risk set is a run of rows from the top.

    Methods take `steps`, and the mean and variance of f shaped (steps, rows), for as many rows
    as `at_risk(steps)` has columns.
    """

    def __init__(self, design: Floats, y: Outcome, timeline: Timeline, link: Link) -> None:
        order = np.lexsort((y.event, -y.time))
        self.y, self.timeline, self.link = y[order], timeline, link
        self.design = torch.from_numpy(np.ascontiguousarray(design[order]))
        self.last_step = torch.from_numpy(timeline.step_of(self.y.time))
        self.event_rows = torch.from_numpy(np.flatnonzero(self.y.event))
        self.event_steps = self.last_step[self.event_rows]
        times = self.y.time[self.y.event]
        # For each event: the size of its risk set, and the events that share its time.
        self.risk_sizes = np.searchsorted(-self.y.time, -times, side="right")
        self.ties = np.searchsorted(-times, -times, "right") - np.searchsorted(-times, -times)

    def at_risk(self, steps: Tensor) -> Tensor:
        """Whether each row enters each step, leaving out the rows that enter none."""
        return self.last_step[self.last_step >= steps.min()] >= steps[:, None]

    def inputs(self, steps: Tensor, coefficients: Tensor) -> Tensor:
        """What the coefficients multiply, shaped (steps, rows, inputs)."""
        return self.design[self.last_step >= steps.min()].expand(len(steps), -1, -1)

    def expected(self, steps: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
        """Each step's share of the expected log-likelihood, or of a lower bound on it."""
        places, events = torch.nonzero(steps[:, None] == self.event_steps, as_tuple=True)
        own = places, self.event_rows[events]
        log_ratios = self.link.expected_log_ratio(mean[own], variance[own])
        ratios = self.link.expected_ratio(mean, variance)
        return self._baseline_terms(steps, ratios, places, events).index_add(0, places, log_ratios)

    @abstractmethod
    def _baseline_terms(
        self, steps: Tensor, ratios: Tensor, places: Tensor, events: Tensor
    ) -> Tensor:
        """All but the events' own log ratios. Event `events[i]` is in `steps[places[i]]`."""

    @abstractmethod
    def baselines(self, draws: Floats, rng: np.random.Generator, tracker: Tracker) -> Floats:
        """The baseline hazard that each step adds under each draw, shaped (steps, draws)."""


class FullLikelihood(Likelihood):
    """The baseline is the Weibull that fits all rows; the process's intercept bends it."""

    def __init__(self, design: Floats, y: Outcome, timeline: Timeline, link: Link) -> None:
        super().__init__(design, y, timeline, link)
        # Time 0 has no Weibull density, so it counts as half of the first time after it.
        earliest = y.time[y.time > 0].min() / 2
        times, ends = self.y.time.clip(min=earliest), timeline.ends.clip(min=earliest)
        # Tied events happened some time since the last distinct time. Were all counted at risk
        # to the very end, coarsely recorded times would understate the hazard.
        distinct = np.unique(times)
        gaps = np.diff(distinct, prepend=0)[np.searchsorted(distinct, times[self.y.event])]
        times[self.y.event] -= gaps * (self.ties - 1) / (2 * self.ties)
        shape = _weibull_shape(times / ends[-1], self.y.event)
        scale = y.n_events / ((times / ends[-1]) ** shape).sum()
        self.at_exit = torch.from_numpy(scale * (times / ends[-1]) ** shape)
        self.at_edges = torch.from_numpy(scale * np.r_[0, ends / ends[-1]] ** shape)
        self.log_hazards = (shape * self.at_exit / torch.from_numpy(times)).log()[self.event_rows]

    def _baseline_terms(
        self, steps: Tensor, ratios: Tensor, places: Tensor, events: Tensor
    ) -> Tensor:
        start, end = self.at_edges[steps, None], self.at_edges[steps + 1, None]
        exposure = self.at_exit[: ratios.shape[1]].clamp(start, end) - start
        return (-(exposure * ratios).sum(1)).index_add(0, places, self.log_hazards[events])

    def baselines(self, draws: Floats, rng: np.random.Generator, tracker: Tracker) -> Floats:
        return np.diff(self.at_edges.numpy())[:, None].repeat(draws.shape[2], axis=1)


class PartialLikelihood(Likelihood):
    """Cox's likelihood with Efron's ties, bounded below by Jensen's inequality."""

    def __init__(self, design: Floats, y: Outcome, timeline: Timeline, link: Link) -> None:
        super().__init__(design, y, timeline, link)
        # Efron: the tied events' part in the risk set fades from whole to 1/ties.
        self.whole = torch.from_numpy(self.risk_sizes)
        self.survivors = torch.from_numpy(self.risk_sizes - self.ties)
        self.fade = (self.event_rows - self.survivors + 1) / torch.from_numpy(self.ties).double()

    def inputs(self, steps: Tensor, coefficients: Tensor) -> Tensor:
        inputs = super().inputs(steps, coefficients)
        if not self.link.shift_cancels:
            return inputs
        # Jensen's bound charges for variance that a risk set shares, although it cancels, and
        # so narrows the bands. Measuring from the risk set's centre removes that charge.
        f = (coefficients @ inputs[0].T).masked_fill(~self.at_risk(steps), -torch.inf)
        return inputs - (f.softmax(1) @ inputs[0])[:, None]

    def _baseline_terms(
        self, steps: Tensor, ratios: Tensor, places: Tensor, events: Tensor
    ) -> Tensor:
        sums = self._risk_sums(ratios, places, events)
        return ratios.new_zeros(len(steps)).index_add(0, places, -sums.log())

    def baselines(self, draws: Floats, rng: np.random.Generator, tracker: Tracker) -> Floats:
        """Breslow's steps, with each event counted as a unit exponential variate.

        That is the baseline's posterior under a vague gamma-process prior. With fixed counts
        the band of an average row would have almost no width.
        """
        n_steps, _, n_draws = draws.shape
        baselines = np.zeros((n_steps, n_draws))
        for step in self.event_steps.unique().tolist():
            tracker.report(step / n_steps)
            events = torch.nonzero(self.event_steps == step)[:, 0]
            rows = self.design[self.last_step >= step].numpy()
            size = max(CHUNK_VALUES // len(rows), 8)
            for start in range(0, n_draws, size):
                chunk = slice(start, start + size)
                ratios = torch.from_numpy(self.link.ratio(draws[step, :, chunk].T @ rows.T))
                sums = self._risk_sums(ratios, slice(None), events).numpy()
                baselines[step, chunk] = (rng.standard_exponential(sums.shape) / sums).sum(1)
        return baselines

    def _risk_sums(self, ratios: Tensor, places: Tensor | slice, events: Tensor) -> Tensor:
        running = torch.nn.functional.pad(ratios.cumsum(1), (1, 0))
        survivors, whole = (running[places, ends[events]] for ends in (self.survivors, self.whole))
        return torch.lerp(survivors, whole, self.fade[events])


LIKELIHOODS: dict[str, type[Likelihood]] = {"full": FullLikelihood, "partial": PartialLikelihood}


def _weibull_shape(times: Floats, event: np.ndarray) -> float:
    """The likeliest shape, with a unit normal prior on its log for when events are few."""
    n_events, log_times = event.sum(), np.log(times[event]).sum()

    def loss(log_shape: float) -> float:
        shape = np.exp(log_shape)
        profile = n_events * (log_shape - np.log((times**shape).sum())) + shape * log_times
        return float(log_shape**2 / 2 - profile)

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 3), method="bounded").x))
