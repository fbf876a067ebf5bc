"""The Aalen-Johansen estimate of each cause's risk, following R's multi-state `survfit`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kernet_core.arrays import Floats
from kernet_core.survival.causes import Causes, cause_position
from kernet_core.survival.curves import incidence_from
from kernet_core.survival.jackknife import jackknife_variance
from kernet_core.survival.kaplan_meier import (
    KaplanMeier,
    RestrictedMean,
    kaplan_meier,
    log_log_band,
)
from kernet_core.survival.risk_table import ratio


@dataclass(frozen=True, eq=False)
class CumulativeIncidence:
    """The chance of each cause by each time. With `event_free`, the chances sum to 1.

    `cause` is a status value, and None is the event. With one cause, the risk and its band are
    the complement of the Kaplan-Meier curve's.
    """

    event_free: KaplanMeier
    _errors: dict[int, Floats] = field(default_factory=dict, repr=False)

    @property
    def causes(self) -> Causes:
        return self.event_free.y.causes

    @cached_property
    def incidence(self) -> Floats:
        """Shaped (causes, times), at `event_free.time`."""
        return incidence_from(self.event_free.risk_table.hazards, self.event_free.survival)

    @property
    def table(self) -> pd.DataFrame:
        """A row per cause and time at which someone leaves."""
        free, tables = self.event_free, []
        leaving = free.events + free.censored > 0
        times = free.time[leaving]
        for cause, events in zip(self.causes, free.risk_table.by_cause, strict=True):
            counts = {"at_risk": free.at_risk, "events": events, "censored": free.censored}
            lower, upper = self.band_at(times, cause)
            columns = {"cause": cause, "time": times}
            columns |= {name: values[leaving].astype(int) for name, values in counts.items()}
            columns["risk"] = self.risk(times, cause)
            columns["standard_error"] = self.standard_error(times, cause)
            tables.append(pd.DataFrame(columns | {"lower": lower, "upper": upper}))
        return pd.concat(tables, ignore_index=True)

    def risk(self, times: ArrayLike, cause: object = None) -> Floats:
        """NaN past the last follow-up, unless nobody is left event-free."""
        return self.event_free.look_up(self.incidence[self._position(cause)], times, before=0.0)

    def standard_error(self, times: ArrayLike, cause: object = None) -> Floats:
        if (k := self._position(cause)) not in self._errors:
            self._errors[k] = np.sqrt(self._variance(*self._slopes(k), self.incidence[k]))
        return self.event_free.look_up(self._errors[k], times, before=0.0)

    def band_at(self, times: ArrayLike, cause: object = None) -> tuple[Floats, Floats]:
        """The log-log 95% limits; NaN where the risk is 0 or 1."""
        risk = self.risk(times, cause)
        if len(self.causes) == 1:
            lower, upper = self.event_free.band_at(times)
            return 1 - upper, 1 - lower
        return log_log_band(risk, np.square(ratio(self.standard_error(times, cause), risk)))

    def time_lost(self, horizon: float, cause: object = None) -> RestrictedMean:
        """The area under a cause's risk up to the horizon."""
        free, k = self.event_free, self._position(cause)
        direct, through = self._slopes(k)
        remaining, nothing = free.area_after(self.incidence[k], horizon), np.zeros(len(through))
        slopes = (horizon - free.time).clip(0) * direct - remaining * through
        variance = self._variance(slopes, nothing, nothing)[-1]
        return RestrictedMean(float(remaining[0]), float(np.sqrt(variance)))

    def _position(self, cause: object) -> int:
        return cause_position(self.causes, cause)

    def _slopes(self, position: int) -> tuple[Floats, Floats]:
        """How an event moves this cause's later risk: `direct - risk * through`."""
        free = self.event_free
        through = ratio(np.ones(len(free.time)), free.at_risk - free.events)
        direct = np.tile(self.incidence[position] * through, (len(self.causes), 1))
        direct[position] += ratio(np.r_[1, free.survival[:-1]], free.at_risk)
        return direct, through

    def _variance(self, direct: Floats, through: Floats, estimate: Floats) -> Floats:
        free = self.event_free
        return jackknife_variance(free.y, free.risk_table, direct, through, estimate)


def cumulative_incidence(y: Any, people: Any = None) -> CumulativeIncidence:
    """Each cause's risk over time, from raw times. `people` is as for `kaplan_meier`."""
    return CumulativeIncidence(kaplan_meier(y, people))
