"""The risk set: who is at risk in each step of time, and what happens to them there.

Every estimator, test, baseline hazard and cluster count is a view of this table.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from kernet_core.arrays import Floats, Ints
from kernet_core.survival.outcome import Outcome

TOLERANCE = float(np.sqrt(np.finfo(float).eps))


@dataclass(frozen=True, eq=False)
class Spans:
    """Each row's first and last step at risk, and its cause if it ends in an event there.

    A row that is never at risk has `first == last + 1`.
    """

    first: Ints
    last: Ints
    cause: Ints


@dataclass(frozen=True, eq=False)
class Steps:
    """Step j runs from after `ends[j - 1]` up to `ends[j]`. Its events are at `middles[j]`.

    A row that enters or is censored inside a step is at risk in it if it is there at the middle.
    Counting it always would lower every hazard, and counting it never would raise them. With a
    step per time, this is exactly the Kaplan-Meier risk set.
    """

    ends: Floats
    middles: Floats

    @staticmethod
    def at_each_time(y: Outcome) -> "Steps":
        """A step per time of exit or late entry. As in R, 0.1 + 0.2 and 0.3 are one time."""
        times = np.unique(y.time if y.entry is None else np.r_[y.time, y.entry[y.entry > 0]])
        apart = np.diff(times) > TOLERANCE * max(1.0, times.mean())
        return Steps(times[np.r_[apart, True]], times[np.r_[True, apart]])

    def __len__(self) -> int:
        return len(self.ends)

    def spans(self, y: Outcome) -> Spans:
        """An event after the last step counts as being censored in it."""
        inside = y.ended & (y.time <= self.ends[-1])
        last = np.empty(len(y), dtype=np.intp)
        last[inside] = np.searchsorted(self.ends, y.time[inside])
        last[~inside] = np.searchsorted(self.middles, y.time[~inside], "right") - 1
        first = np.zeros_like(last)
        if y.entry is not None:
            first = np.searchsorted(self.middles, y.entry, "right") * (y.entry > 0)
            first = np.minimum(first, last + ~inside)
        return Spans(first, last, y.cause * inside)


@dataclass(frozen=True, eq=False)
class RiskTable:
    """Counts shaped (steps,), or (labels, steps). `by_cause` has an axis of causes in front.

    `entered` counts those who are first at risk in a step. Tables of disjoint rows on the same
    steps add up to the table of them all.
    """

    steps: Steps
    by_cause: Floats
    at_risk: Floats
    entered: Floats

    @classmethod
    def tally(
        cls,
        y: Outcome,
        steps: Steps | None = None,
        labels: Ints | None = None,
        n_labels: int | None = None,
        weights: Floats | None = None,
    ) -> "RiskTable":
        """Count rows on these steps, by default one per time, and by their label from 0 if given.

        `weights`, such as hazard ratios, multiply the rows' counts.
        """
        steps = Steps.at_each_time(y) if steps is None else steps
        if y.count is not None:
            weights = y.count if weights is None else weights * y.count
        spans, width = steps.spans(y), len(steps) + 1
        shape = (width,) if labels is None else (n_labels or labels.max() + 1, width)
        offset = 0 if labels is None else labels * width

        def count(step: Ints, rows: Any) -> Floats:
            amounts = None if weights is None else weights[rows]
            cells = np.bincount((offset + step)[rows], amounts, int(np.prod(shape)))
            return cells.reshape(shape)[..., :-1].astype(float)

        present = spans.first <= spans.last
        leaving, entered = count(spans.last, present), count(spans.first, present)
        # Summed from the end, where few remain, so that small weights are not lost in large ones.
        at_risk = _from_the_end(leaving)
        at_risk[..., :-1] -= _from_the_end(entered[..., 1:])
        by_cause = [count(spans.last, spans.cause == k + 1) for k in range(len(y.causes))]
        return cls(steps, np.stack(by_cause), at_risk.clip(0), entered)

    @classmethod
    def from_the_start(cls, steps: Steps, by_cause: Floats, at_risk: Floats) -> "RiskTable":
        """The table of people who are all there in the first step."""
        return cls(steps, by_cause, at_risk, at_risk * (np.arange(len(steps)) == 0))

    def __add__(self, other: "RiskTable") -> "RiskTable":
        return RiskTable(
            self.steps,
            self.by_cause + other.by_cause,
            self.at_risk + other.at_risk,
            self.entered + other.entered,
        )

    @property
    def events(self) -> Floats:
        """The named event's counts."""
        return self.by_cause[0]

    @cached_property
    def ended(self) -> Floats:
        """Events of every kind."""
        return self.by_cause.sum(axis=0)

    @cached_property
    def censored(self) -> Floats:
        """Those who are last at risk in a step, and have no event in it."""
        staying = np.zeros(self.at_risk.shape)
        staying[..., :-1] = (self.at_risk - self.entered)[..., 1:]
        return self.at_risk - self.ended - staying

    @cached_property
    def hazards(self) -> Floats:
        """Each cause's events over those at risk, shaped like `by_cause`; 0 where nobody is."""
        return ratio(self.by_cause, self.at_risk)

    @cached_property
    def survival(self) -> Floats:
        """The product-limit chance of no event of any kind by the end of each step."""
        return np.cumprod(1 - ratio(self.ended, self.at_risk), axis=-1)

    @cached_property
    def total(self) -> "RiskTable":
        """All labels together."""
        return self.pooled(np.ones(len(self.at_risk)))

    def pooled(self, members: Any) -> "RiskTable":
        """Weighted sums of labels. `members` is shaped (labels,) or (sets, labels)."""
        by_cause = np.stack([members @ events for events in self.by_cause])
        at_risk, entered = members @ self.at_risk, members @ self.entered
        return replace(self, by_cause=by_cause, at_risk=at_risk, entered=entered)


def ratio(counts: Floats, totals: Floats) -> Floats:
    """Counts over totals, and 0 where the total is."""
    shape = np.broadcast_shapes(np.shape(counts), np.shape(totals))
    return np.divide(counts, totals, out=np.zeros(shape), where=totals > 0)


def _from_the_end(counts: Floats) -> Floats:
    return np.ascontiguousarray(counts[..., ::-1].cumsum(axis=-1)[..., ::-1])
