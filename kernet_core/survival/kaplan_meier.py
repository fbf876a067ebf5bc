"""The Kaplan-Meier estimate, following R's `survfit(conf.type = "log-log")` at the edges."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kernet_core.arrays import Floats
from kernet_core.errors import OutcomeError
from kernet_core.survival.jackknife import jackknife_variance
from kernet_core.survival.outcome import Outcome, as_outcome
from kernet_core.survival.risk_table import TOLERANCE, RiskTable, ratio

Z_95 = 1.959963984540054
FEW_AT_RISK = 10


@dataclass(frozen=True)
class RestrictedMean:
    """A mean time, event-free or lost, up to a horizon, and its sampling error."""

    estimate: float
    standard_error: float

    @property
    def interval(self) -> tuple[float, float]:
        margin = Z_95 * self.standard_error
        return self.estimate - margin, self.estimate + margin


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """The step curve of being free of every kind of event.

    Variances are Greenwood's, or R's robust ones where a person has several rows.
    """

    y: Outcome

    def __post_init__(self) -> None:
        if not self.y.n_units:
            raise OutcomeError("There are no rows to draw a curve from.")
        if self.y.count is not None and not self.y.count.all():
            object.__setattr__(self, "y", self.y[self.y.count > 0])

    @cached_property
    def risk_table(self) -> RiskTable:
        return RiskTable.tally(self.y)

    @property
    def time(self) -> Floats:
        """Each time at which someone leaves or enters late."""
        return self.risk_table.steps.middles

    @property
    def at_risk(self) -> Floats:
        return self.risk_table.at_risk

    @property
    def events(self) -> Floats:
        return self.risk_table.ended

    @property
    def censored(self) -> Floats:
        return self.risk_table.censored

    @property
    def survival(self) -> Floats:
        return self.risk_table.survival

    @cached_property
    def band(self) -> tuple[Floats, Floats]:
        """The log-log 95% limits; NaN where the curve is at 0 or 1."""
        return log_log_band(self.survival, self._log_variance(np.ones(len(self.time))))

    @property
    def table(self) -> pd.DataFrame:
        """A row per time at which someone leaves."""
        counts = {
            name: getattr(self, name).astype(int) for name in ("at_risk", "events", "censored")
        }
        estimates = {"survival": self.survival, "lower": self.band[0], "upper": self.band[1]}
        table = pd.DataFrame({"time": self.time} | counts | estimates)
        return table[self.events + self.censored > 0].reset_index(drop=True)

    @property
    def n(self) -> int:
        return self.y.n_units

    @property
    def n_events(self) -> int:
        return round(self.events.sum())

    @property
    def follow_up(self) -> float:
        return float(self.time[-1])

    @property
    def thin_until(self) -> float:
        """Under late entry, the last event among a handful at risk before their number grows.

        Such an event moves the whole curve, so one given survival to this time is steadier. It
        is 0 if there is none.
        """
        enough = np.flatnonzero(self.at_risk >= FEW_AT_RISK)
        early = slice(enough[0] if len(enough) else self.at_risk.argmax())
        return float(self.time[early][self.events[early] > 0].max(initial=0))

    @property
    def median(self) -> float:
        """inf when not reached. Where the curve rests on 0.5, the middle of that stretch.

        If it rests there to its end, the start of the stretch, as `survfit` prints.
        """
        return self._halfway(self.survival)

    @property
    def median_interval(self) -> tuple[float, float]:
        return self._halfway(self.band[0]), self._halfway(self.band[1])

    def at(self, times: ArrayLike) -> Floats:
        """Survival at each time; NaN past the last follow-up, unless the curve reached 0."""
        return self.look_up(self.survival, times, before=1.0)

    def risk(self, times: ArrayLike) -> Floats:
        """The chance of an event of any kind by each time."""
        return 1 - self.at(times)

    def band_at(self, times: ArrayLike) -> tuple[Floats, Floats]:
        return self.look_up(self.band[0], times), self.look_up(self.band[1], times)

    def counts_at(self, times: ArrayLike) -> pd.DataFrame:
        """Who is at risk at each time, and who left before. The rest have yet to enter."""
        passed = np.searchsorted(self.time, np.asarray(times))
        events, censored = (np.r_[0, c.cumsum()][passed] for c in (self.events, self.censored))
        counts = {"at_risk": np.r_[self.at_risk, 0][passed], "censored": censored, "events": events}
        return pd.DataFrame({"time": times} | {name: c.astype(int) for name, c in counts.items()})

    def restricted_mean(self, horizon: float) -> RestrictedMean:
        """The area under the curve up to the horizon. As in R, the last value carries on to it."""
        remaining = self.area_after(self.survival, horizon)
        variance = self._log_variance(remaining)[-1]
        area = min(self.time[0], horizon) + remaining[0]
        return RestrictedMean(float(area), float(np.sqrt(variance)))

    def area_after(self, values: Floats, horizon: float) -> Floats:
        """The area under a step curve on these times, from each of them up to the horizon."""
        widths = np.diff(np.minimum(self.time, horizon), append=horizon)
        return (widths * values)[::-1].cumsum()[::-1]

    def look_up(self, values: Floats, times: ArrayLike, before: float = np.nan) -> Floats:
        """A step curve on these times, read at others."""
        when = np.asarray(times, dtype=float)
        found = np.r_[before, values][np.searchsorted(self.time, when, side="right")]
        return np.where((when <= self.follow_up) | (self.survival[-1] == 0), found, np.nan)

    def _log_variance(self, weights: Floats) -> Floats:
        """The variance of the running sum of each step's log survival times its weight."""
        per_event = ratio(weights, self.at_risk - self.events)
        if not self.y.has_repeats:
            return np.cumsum(per_event * weights * ratio(self.events, self.at_risk))
        nothing = np.zeros(len(weights))
        return jackknife_variance(self.y, self.risk_table, per_event, nothing, nothing)

    def _halfway(self, curve: Floats) -> float:
        reached = np.flatnonzero(curve < 0.5 + TOLERANCE)
        if not len(reached):
            return np.inf
        first = reached[0]
        lower = np.flatnonzero(curve < curve[first])
        rests = curve[first] > 0.5 - TOLERANCE and len(lower)
        return float(self.time[first] + self.time[lower[0] if rests else first]) / 2


def kaplan_meier(y: Any, people: Any = None) -> KaplanMeier:
    """The Kaplan-Meier curve of an outcome, from its raw times.

    `people` holds each row's ID, so that the limits allow for repeats of one person.
    """
    return KaplanMeier(as_outcome(y).with_people(people))


def log_log_band(survival: Floats, log_variance: Floats) -> tuple[Floats, Floats]:
    """95% limits from the variance of log survival, symmetric on the log(-log) scale."""
    inside = np.where((survival > 0) & (survival < 1), survival, np.nan)
    power = np.exp(np.minimum(Z_95 * np.sqrt(log_variance) / -np.log(inside), 700))
    return inside**power, inside ** (1 / power)
