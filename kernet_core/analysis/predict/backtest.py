"""Did an earlier forecast hold? Those active on a day, by the values known then, and their fate."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from kernet_core.analysis.design import fingerprint
from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.predict.activity import Standing
from kernet_core.analysis.predict.ranking import USUAL_TOP
from kernet_core.analysis.predict.request import Request
from kernet_core.analysis.predict.run import PredictionRun
from kernet_core.analysis.predict.sources import LocalSource
from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.outcome.cohort import Cohort
from kernet_core.data.outcome.current import current_rows
from kernet_core.data.outcome.durations import days_per
from kernet_core.data.outcome.timeline import Timeline
from kernet_core.errors import OutcomeError, SettingError
from kernet_core.phrases import counted
from kernet_core.progress import Tracker
from kernet_core.storage.context import context_of
from kernet_core.survival.incidence import cumulative_incidence
from kernet_core.survival.outcome import Outcome

# Times that are worked out from the same dates by different routes agree to this many digits.
_DIGITS = 9


@dataclass(frozen=True, eq=False)
class Backtest:
    """The forecast from the day `since`, beside what followed.

    Attributes
    ----------
    totals : by group and horizon, `expected` with its interval, `actual`, and whether it `held`.
        `actual` is the count of `events`, scaled up if some were lost to follow-up sooner.
    top : by horizon, the same for the head of the list, and `at_random` for as many taken blindly.
    knows_the_future : the model learned from outcomes after that day, so this tests nothing.
    """

    since: str
    unit: str
    totals: pd.DataFrame
    top: pd.DataFrame
    knows_the_future: bool
    notes: tuple[str, ...]

    @property
    def overall(self) -> pd.DataFrame:
        return self.totals[: len(self.top)]

    @property
    def held(self) -> bool:
        return bool(self.overall["held"].all())

    def as_json(self) -> dict[str, Any]:
        """`expected`, `actual` and the like are lists for everyone, with a number per horizon."""
        overall = self.overall.drop(columns=["group", "active"]).rename(columns={"horizon": "at"})
        return {
            "since": self.since,
            "active": int(self.overall["active"].iloc[0]),
            **{
                name: json.loads(column.to_json(orient="values"))
                for name, column in overall.items()
            },
            "top": json.loads(self.top.to_json(orient="records")),
            "groups": json.loads(self.totals[len(self.top) :].to_json(orient="records")),
            "knows_the_future": self.knows_the_future,
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        return "\n".join([f"Forecast from {self.since}", self.totals.to_string(), *self.notes])


def look_back(
    groups: Groups, cohort: Cohort, since: str, request: Request, tracker: Tracker
) -> Backtest:
    """Horizons that pass the end of the cohort's follow-up, or of the model's, are cut to it."""
    model, timeline = groups.model, cohort.layout.timeline
    if timeline is None:
        raise OutcomeError(
            "To know who was active on a day, the outcome needs dates. Define it by its start and "
            "end dates, with the cut-off of this export and the model's time unit."
        )
    rows, known = _active_on(cohort, timeline, since)
    assert known.elapsed is not None and known.time_survived is not None
    final = (cohort.landmarks.time + cohort.outcome.entries * cohort.definition.is_history)[rows]
    ahead = (final - known.time_survived).round(_DIGITS)
    # An event on the day itself was known by its end.
    followed = np.flatnonzero(ahead >= max(0.999 * timeline.day, 10.0**-_DIGITS))
    if not len(followed):
        raise SettingError(
            f"Nobody in this file was active on {since} and followed after it. Choose a day "
            "between its first start and its cut-off."
        )
    rows, known, ahead = rows[followed], known[followed], ahead[followed]

    reach = min(ahead.max(), model.clusters_.follow_up)
    # The stretch that is checked for each horizon, and the horizon that it is shown as.
    asked = {min(_by_the_calendar(h, since, timeline), reach): min(h, reach) for h in request.at}
    request = replace(request, at=list(asked), given=None, as_of=None)
    table = replace(cohort.table, frame=cohort.frame.iloc[rows])
    run = PredictionRun.of(groups, request, list(table.frame.columns), request.top or USUAL_TOP)
    made = pd.concat(run.forecast(LocalSource.of_table(table), table.options, tracker, known))
    after = _as_far_as_forecast(cohort.landmarks[rows], ahead, made["covered_for"].to_numpy())

    group, forecast = made["group"].cat.codes.to_numpy(), made["covered_for"].to_numpy() > 0
    sets = [forecast, *(forecast & (group == number) for number in range(groups.n_groups))]
    totals = run.totals.join(
        pd.concat([_met(after[s], request.at) for s in sets], ignore_index=True)
    )
    totals["held"] = totals["actual"].round().between(totals["lower"], totals["upper"])
    notes = (*cohort.caveats, *_notes(totals[: len(request.at)]), *run.differences())
    if not _last_day(groups):
        notes += (f"This is a fair test only if the model was trained on nothing after {since}.",)
    top = _top(run, after, forecast)
    totals, top = (t.assign(horizon=t["horizon"].map(asked)) for t in (totals, top))
    return Backtest(since, cohort.definition.unit, totals, top, _saw(groups, cohort, since), notes)


def _active_on(cohort: Cohort, timeline: Timeline, day: str) -> tuple[Ints, Standing]:
    """The cohort's rows that had begun by then, with the latest one of each history."""
    y, moment = cohort.outcome, timeline.stated(day, "day of the forecast")
    if cohort.definition.is_history:
        now = current_rows(cohort.table, cohort.origin, day)
        kept = now.active & np.isin(now.rows, cohort.source_rows)
        rows = np.searchsorted(cohort.source_rows, now.rows[kept])
        elapsed, clock = now.since[kept], now.clock[kept]
    else:
        kept_rows = replace(cohort.table, frame=cohort.frame, stray_rows={})
        starts = timeline.read(kept_rows, str(cohort.definition.start)).values
        elapsed, clock = timeline.elapsed(starts, moment).clip(0), None
        rows = np.flatnonzero(~timeline.after(starts, moment) & (y.entries <= elapsed))
        elapsed = elapsed[rows]
    units = np.ones(len(rows)) if y.count is None else y.count[rows].astype(float)
    return rows, Standing(np.zeros(len(rows), np.int8), units, elapsed, clock)


def _by_the_calendar(horizon: float, day: str, timeline: Timeline) -> float:
    """Three months from 1 October reach 1 January, when the third month's events may be dated."""
    months = horizon * timeline.per_unit / days_per("months")
    if timeline.by_month or not timeline.dated or not np.isclose(months, round(months)):
        return horizon
    start = pd.Timestamp(day)
    end = start + pd.DateOffset(months=round(months))
    end += pd.offsets.MonthEnd(0) if start.is_month_end else pd.Timedelta(0)
    return max(horizon, round((end - start).days / timeline.per_unit, _DIGITS))


def _as_far_as_forecast(y: Outcome, ahead: Floats, covered: Floats) -> Outcome:
    """What followed the day. No event is expected past the training follow-up, so none counts."""
    past = ahead > covered.round(_DIGITS)
    timed = Outcome(np.where(past, ahead.max(), ahead), y.event, count=y.count)
    return timed.with_causes(y.cause * ~past, y.causes)


def _met(y: Outcome, horizons: Sequence[float]) -> pd.DataFrame:
    events = [y.censored_at(horizon).n_events if len(y) else 0 for horizon in horizons]
    actual = np.zeros(len(horizons))
    if len(y):
        actual = y.n_units * cumulative_incidence(y).risk(np.minimum(horizons, y.time.max()))
    return pd.DataFrame({"actual": actual.round(6), "events": events})


def _top(run: PredictionRun, after: Outcome, forecast: Bools) -> pd.DataFrame:
    listed, horizons = run.ranking.table, run.request.at
    head, everyone = after[listed.index.to_numpy()], after[forecast]
    units = np.ones(len(head)) if head.count is None else head.count
    expected = units @ listed[run.predictor.risk_columns].to_numpy()
    table = pd.DataFrame({"horizon": horizons, "listed": head.n_units, "expected": expected})
    share = head.n_units / max(everyone.n_units, 1)
    return table.join(_met(head, horizons)).assign(
        at_random=share * _met(everyone, horizons)["actual"]
    )


def _notes(overall: pd.DataFrame) -> list[str]:
    last, notes = overall.loc[overall["horizon"].idxmax()], []
    if cut := int(last["partly_covered"] + last["not_covered"]):
        notes.append(
            f"For {counted(cut, 'record')}, the training follow-up ends before the last horizon. "
            "Their events after it are neither expected nor counted."
        )
    if round(last["actual"]) != last["events"]:
        notes.append(
            f"{counted(last['events'], 'event')} were seen by the last horizon. The actual figure "
            "is higher, to allow for those who were lost to follow-up before it."
        )
    return notes


def _last_day(groups: Groups) -> str | None:
    origin = context_of(groups.model).origin
    return origin.last_day or origin.outcome.cutoff


def _saw(groups: Groups, cohort: Cohort, day: str) -> bool:
    """Whether the model is known to have learned from anything after this day."""
    context = context_of(groups.model)
    if last := _last_day(groups):
        timeline = context.origin.layout.timeline or Timeline(dated=True)
        return timeline.stated(last, "cut-off") > timeline.stated(day, "day")
    return fingerprint(cohort) == context.split.fingerprint
