"""`Accuracy`: every score of some forecasts, each worked out when it is first asked for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from html import escape

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kernet_core.analysis.accuracy import notes, verdict
from kernet_core.analysis.accuracy.existing import Existing, judge_column, with_values
from kernet_core.analysis.accuracy.measures import ICI, NO_FEATURES, PAIRED, STANDARD
from kernet_core.analysis.accuracy.score_tables import ScoreTables
from kernet_core.analysis.accuracy.standard import Horizon, Judged, stacked
from kernet_core.analysis.accuracy.subgroups import subgroup_scores
from kernet_core.analysis.accuracy.tested import Tested
from kernet_core.arrays import Floats, Ints
from kernet_core.errors import NotComputable, SettingError
from kernet_core.progress import Tracker
from kernet_core.survival.causes import cause_position
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.metrics.calibration import capture_at, risk_groups
from kernet_core.survival.outcome import Outcome


@dataclass(frozen=True, eq=False, repr=False)
class Accuracy:
    """Scores of one or more models on the same rows. The first model is the one under review.

    `at`, `for_cause`, `beside` and `by` give the scores for other choices, with nothing refitted.
    `preface` opens the verdict, and `objection` stands in for it where the rows test nothing.
    """

    source: Tested
    horizons: tuple[float, ...]
    unit: str = ""
    cause: str | None = None
    compared: tuple[str, ...] = ()
    subgroup_column: str | None = None
    remarks: tuple[str, ...] = ()
    preface: str = ""
    objection: str = ""

    def at(self, horizons: ArrayLike) -> "Accuracy":
        times = np.asarray(horizons, dtype=float).ravel()
        if not len(times) or not ((times > 0) & (times < np.inf)).all():
            raise SettingError("Horizons are times above 0, such as [30, 90].")
        return replace(self, horizons=tuple(dict.fromkeys(times.tolist())))

    def for_cause(self, cause: object) -> "Accuracy":
        position = cause_position(self.y.causes, cause)
        return replace(self, cause=self.y.causes[position] if position else None)

    def beside(self, *columns: str) -> "Accuracy":
        """With columns that hold an existing score, or a risk by one of the horizons."""
        return replace(self, compared=tuple(dict.fromkeys(columns)))

    def by(self, column: str | None) -> "Accuracy":
        """With `subgroups` for this column's values."""
        return replace(self, subgroup_column=column)

    def with_notes(self, *remarks: str) -> "Accuracy":
        return replace(self, remarks=(*remarks, *self.remarks))

    def prepare(self, tracker: Tracker) -> "Accuracy":
        """Do the slow work now, with reports."""
        scoring = tracker.part(0, 1, "Scoring the forecasts")
        self._overall(scoring.part(0, 0.5))
        for done, time in enumerate(self.horizons):
            scoring.report(0.5 + 0.4 * done / len(self.horizons))
            self._judged(time)
        _ = self.subgroups
        scoring.report(1)
        return self

    @property
    def tested(self) -> Tested:
        source, columns = self.source, self.compared
        return source.once(columns, lambda: with_values(source, columns)) if columns else source

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def forecasts(self) -> dict[str, SurvivalCurves]:
        return self.tested.forecasts

    @property
    def y(self) -> Outcome:
        return self.tested.y

    @property
    def folds(self) -> Ints | None:
        return self.tested.folds

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def n_events(self) -> int:
        return self.y.of_cause(cause_position(self.y.causes, self.cause)).n_events

    @property
    def follow_up(self) -> float:
        """The latest horizon that can be scored."""
        return min(float(self.y.time.max()), self.tested.reach)

    @property
    def other_causes(self) -> dict[str, "Accuracy"]:
        """Each competing cause's scores. A compared column is about the named event alone."""
        plain = Accuracy(self.tested, self.horizons, self.unit, objection=self.objection)
        return {cause: plain.for_cause(cause) for cause in self.forecasts[self.name].causes[1:]}

    @property
    def verdict(self) -> str:
        if instead := self.objection or verdict.too_little(self.scores, self._overall().n_events):
            return instead
        ours = self._own
        sentences = [self.preface, verdict.against_models(self.scores, self.differences)]
        sentences.append(verdict.on_calibration(self.name, ours, self.unit))
        sentences += [
            verdict.against_column(self.name, ours[theirs.horizon], name, theirs, self.unit)
            for name, theirs in self._columns.items()
        ]
        return " ".join(filter(None, sentences))

    @property
    def miscalibrated(self) -> list[str]:
        """The models and columns whose risks are clearly off at one of the horizons."""
        judged = {time: self._judged(time) for time in self.horizons}
        return [
            name
            for name in judged[self.horizons[0]]
            if verdict.flaws({time: each[name] for time, each in judged.items()}, self.unit)
        ]

    @property
    def failed(self) -> list[str]:
        """The baselines that learned nothing of use."""
        return verdict.failed_baselines(self.scores)

    @property
    def notes(self) -> tuple[str, ...]:
        return (
            *self.remarks,
            *notes.row_notes(self.tested, self.n_events, self._overall().n_events, self.unit),
            *notes.horizon_notes(self._horizons, self.unit),
            *notes.slope_notes(self.name, self._own, self.unit),
            *notes.column_notes(self._columns, len(self.source.y) - self.n_rows, self.unit),
        )

    @property
    def standard(self) -> pd.DataFrame:
        """horizon, model, measure, estimate, lower, upper, note (why an estimate is NaN)."""
        rows = [(*key, *row) for key, judged in self._all_judged() for row in judged.rows()]
        columns = ["horizon", "model", "measure", "estimate", "lower", "upper", "note"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def standard_differences(self) -> pd.DataFrame:
        """horizon, model, measure, difference (the first model minus that one), lower, upper."""
        rows = []
        for (time, name), theirs in self._all_judged():
            ours = self._judged(time)[self.name]
            gaps = {m: ours.scores[m] - theirs.scores[m] for m in PAIRED if name != self.name}
            rows += [(time, name, m, gap.value, *gap.limits()) for m, gap in gaps.items()]
        columns = ["horizon", "model", "measure", "difference", "lower", "upper"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def table(self) -> pd.DataFrame:
        """The estimates of `standard`, with a column per measure."""
        rows = {key: {m: j.scores[m].value for m in STANDARD} for key, j in self._all_judged()}
        return pd.DataFrame.from_dict(rows, "index").rename_axis(["horizon", "model"])

    @property
    def subgroups(self) -> pd.DataFrame | None:
        """subgroup, rows and events before the columns of `standard`, without the baselines."""
        if (column := self.subgroup_column) is None:
            return None
        key = ("by", column, self.horizons, self.cause, self.compared)
        return self.tested.once(key, lambda: subgroup_scores(column, self._horizons, self._columns))

    @property
    def scores(self) -> pd.DataFrame:
        """Over the whole follow-up: model, measure, estimate, lower, upper, note."""
        return self._overall().frame("scores")

    @property
    def differences(self) -> pd.DataFrame:
        """model, measure, difference (the first model minus that one), lower, upper."""
        return self._overall().frame("differences")

    @property
    def brier(self) -> pd.DataFrame:
        """model, time, estimate, lower, upper. So has `auc`."""
        return self._overall().frame("brier")

    @property
    def auc(self) -> pd.DataFrame:
        return self._overall().frame("auc")

    @property
    def d_calibration(self) -> pd.DataFrame:
        """model, bin (1 holds forecast survival up to 0.1), share, lower, upper."""
        return self._overall().frame("d_calibration")

    def calibration(self, horizon: float) -> pd.DataFrame:
        """Risk by the horizon in forecast groups: model, predicted, observed, lower, upper, n."""
        at = self._horizon(horizon)
        fates, risks = at.fates, {name: at.risk(name) for name in self.forecasts}
        return stacked({n: risk_groups(r, fates, self.folds) for n, r in risks.items()}, "model")

    def calibration_curve(self, horizon: float) -> pd.DataFrame:
        """The smooth curves: model, predicted, observed, lower, upper."""
        at, judged = self._horizon(horizon), self._judged(horizon)
        curves = {name: at.smooth_curve(judged[name]) for name in judged}
        if curves.get(self.name) is None:
            reason = judged[self.name].scores[ICI].note
            raise NotComputable(f"There is no calibration curve. {reason}")
        return stacked({name: c for name, c in curves.items() if c is not None}, "model")

    def decision_curve(self, horizon: float, thresholds: ArrayLike | None = None) -> pd.DataFrame:
        """model, threshold, net_benefit, lower, upper, with acting on everyone and on nobody."""
        chosen = None if thresholds is None else np.asarray(thresholds, dtype=float).ravel()
        if chosen is not None and not (len(chosen) and ((chosen >= 0) & (chosen < 1)).all()):
            raise SettingError("Thresholds are risks from 0 and under 1, such as [0.1, 0.2].")
        risks = self._risks(horizon)
        key = ("benefit", horizon, self.cause, *risks, None if chosen is None else chosen.tobytes())
        return self.tested.once(key, lambda: self._horizon(horizon).decision_curves(risks, chosen))

    def capture(self, horizon: float) -> pd.DataFrame:
        """The share of events by the horizon in the first model's riskiest rows: top, captured."""
        curves, censoring = self.forecasts[self.name], self.tested.censoring
        return capture_at(curves, self.y, horizon, self.folds, self.cause, censoring)

    def __repr__(self) -> str:
        return "\n".join([self.verdict, self.table.round(3).to_string(), *self.notes])

    def _repr_html_(self) -> str:
        lines = "".join(f"<p><small>{escape(note)}</small></p>" for note in self.notes)
        return f"<p><b>{escape(self.verdict)}</b></p>{self.table.round(3).to_html()}{lines}"

    def _overall(self, tracker: Tracker | None = None) -> ScoreTables:
        tested, cause = self.tested, self.cause
        return tested.once(("overall", cause), lambda: ScoreTables(tested, cause, tracker))

    def _horizon(self, time: float) -> Horizon:
        return Horizon(self.tested, time, self.cause)

    @property
    def _horizons(self) -> list[Horizon]:
        return [self._horizon(time) for time in self.horizons]

    @property
    def _columns(self) -> dict[str, Existing]:
        key = ("columns", self.compared, self.horizons, self.cause)
        return self.tested.once(
            key, lambda: {name: judge_column(name, self._horizons) for name in self.compared}
        )

    @property
    def _own(self) -> dict[float, Judged]:
        return {each.time: each.model(self.name) for each in self._horizons}

    def _judged(self, time: float) -> dict[str, Judged]:
        """Without "No features", against which the scaled Brier score already sets each model."""
        names = [name for name in self.forecasts if name != NO_FEATURES or name == self.name]
        models = {name: self._horizon(time).model(name) for name in names}
        return models | {n: c.judged[time] for n, c in self._columns.items() if time in c.judged}

    def _all_judged(self) -> Iterable[tuple[tuple[float, str], Judged]]:
        return (((t, name), j) for t in self.horizons for name, j in self._judged(t).items())

    def _risks(self, time: float) -> dict[str, Floats]:
        _ = self._horizon(time).fates  # Says why, if the time cannot be scored.
        return {name: j.risk for name, j in self._judged(time).items() if j.risk is not None}
