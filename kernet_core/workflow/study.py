"""`kc.study`: the whole analysis in one call, with each result a line away."""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from markupsafe import Markup

from kernet_core.analysis.design import Design
from kernet_core.analysis.groups.by_column import ByColumn
from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.groups.hazard_ratios import between_sets
from kernet_core.analysis.groups.moves import Moves
from kernet_core.analysis.groups.profiles import Profiles
from kernet_core.analysis.groups.rule_findings import RuleFindings
from kernet_core.analysis.groups.saved import summarised, verdict_on
from kernet_core.analysis.record.course import Course
from kernet_core.analysis.record.evidence import Evidence, explain
from kernet_core.analysis.record.records import Records
from kernet_core.analysis.record.subjects import Subjects
from kernet_core.analysis.training import Fit
from kernet_core.errors import NotComputable, SettingError
from kernet_core.progress import ProgressCallback
from kernet_core.storage.context import with_context
from kernet_core.storage.model_file import save
from kernet_core.storage.summary import Verdict
from kernet_core.workflow.prepare import PREPARE_OPTIONS
from kernet_core.workflow.train import TRAIN_OPTIONS, Training, prepare_for, train

if TYPE_CHECKING:
    from kernet_core.analysis.accuracy.results import Accuracy
    from kernet_core.analysis.accuracy.validation import Validation
    from kernet_core.analysis.predict.backtest import Backtest
    from kernet_core.models.kernet.estimator import SurvivalKernet
    from kernet_core.workflow.plots import Plots
    from kernet_core.workflow.predict import Prediction


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A kernet, its groups and all that the dashboard shows of them. Each is worked out on use."""

    fit: Fit
    groups: Groups
    horizons: list[float]

    @cached_property
    def model(self) -> "SurvivalKernet":
        """The fitted estimator. It carries the groups and their outcomes, to be saved with it."""
        summary = summarised(self.fit, self.groups, self.horizons)
        return with_context(
            self.groups.model, grouping=replace(self.groups.grouping, summary=summary)
        )

    @property
    def design(self) -> Design:
        if self.fit.design is None:
            raise NotComputable("A saved model holds no rows. Train on a file first.")
        return self.fit.design

    @property
    def features(self) -> pd.DataFrame:
        """Each column of the table, whether it is used, and the reason if it is not."""
        columns, excluded = self.design.cohort.frame.columns, self.design.selection.excluded
        reasons = [excluded.get(name, "") for name in columns]
        return pd.DataFrame({"column": columns, "used": ~columns.isin(excluded), "reason": reasons})

    @cached_property
    def findings(self) -> Findings:
        return Findings(self.fit.shown, self.groups.sets)

    @property
    def outcomes(self) -> pd.DataFrame:
        """A row per group: its typical members, and how it fared out of sample."""
        rules = self.fit.describer.describe(self.groups.sets, self.fit.shown)
        return self.findings.table(self.horizons).join(pd.DataFrame(rules))

    @property
    def verdict(self) -> Verdict:
        """Whether the groups' outcomes differ out of sample, and whether the groups recur."""
        return verdict_on(self.fit, self.groups, self.findings)

    @property
    def stability(self) -> pd.DataFrame:
        return self.fit.stability(self.groups).groups

    @property
    def table1(self) -> pd.DataFrame:
        return Profiles.of(self.fit.shown, self.groups.sets).table_one()

    @property
    def causes(self) -> pd.DataFrame:
        """Each group's risk of each cause, and the time lost to it."""
        return self.findings.by_cause(self.horizons)

    @cached_property
    def rules(self) -> RuleFindings:
        """A small tree that puts a person in one group: `.table`, `.agreement` and `.tree`."""
        if (found := RuleFindings.of(self.fit, self.findings)) is None:
            raise NotComputable("There are no rows to learn rules from.")
        return found

    @property
    def moves(self) -> pd.DataFrame:
        """For a history, how people move between the groups from one row to their next."""
        return Moves.of(self.findings).table

    def hazard_ratios(self, cause: object = None) -> pd.DataFrame:
        """Each group against the one with the best outlook."""
        return between_sets(self.findings, cause=cause)

    def by(self, column: str, randomised: bool = False) -> ByColumn:
        """The groups split by a column. `.effects()` has hazard ratios and their interaction."""
        return ByColumn.of(self.fit, self.findings, column, randomised)

    @cached_property
    def accuracy(self) -> "Accuracy":
        """The scores beside the baselines', on rows that no model saw."""
        from kernet_core.analysis.accuracy.review import score_fit

        return score_fit(self.fit, self.horizons)

    @cached_property
    def importance(self) -> pd.DataFrame:
        """How much worse the forecasts get when each feature is shuffled."""
        from kernet_core.analysis.importance import fit_importance

        return fit_importance(self.fit)

    def cox(self, cause: object = None) -> pd.DataFrame:
        """The features' hazard ratios in the Cox baseline."""
        from kernet_core.analysis.accuracy.hazard_ratios import hazard_ratios

        return hazard_ratios(self.fit, cause)

    @property
    def plot(self) -> "Plots":
        from kernet_core.workflow.plots import Plots

        return Plots(self)

    def explain(self, record: Any, elapsed: float | None = None) -> Evidence:
        """The evidence for an ID (without IDs, a row number from 1), or for a table of one row."""
        if hasattr(record, "columns"):
            return explain(self.groups.model, record, elapsed, self.horizons)
        subject = self._subjects.find(record)
        since = subject.survived if elapsed is None else elapsed
        return subject.explain(self.fit, since, self.horizons)

    def neighbours(self, record: Any) -> pd.DataFrame:
        """The training records most like this one, and what became of them."""
        own = None if hasattr(record, "columns") else self._subjects.find(record).row
        rows = self.fit.rows[0]
        return Records(self.design).neighbours(rows, self.explain(record), own).records

    def course(self, record: Any, horizon: float | None = None, cause: object = None) -> Course:
        """For a history, a person's values and risk at each of their rows: see `.table`."""
        visits = self._subjects.visits(self._subjects.find(record))
        return Course(self.groups, visits, horizon or self.horizons[0], cause)

    def predict(self, source: Any = None, **options: Any) -> "Prediction":
        """Forecasts for another table, or for this one. It takes `kernet predict`'s options."""
        from kernet_core.workflow.predict import predict

        table = self.design.cohort.table if source is None else source
        return predict(self.groups, table, {"at": self.horizons} | options)

    def validate(self, source: Any, **options: Any) -> "Validation":
        """Test the model on another table. It takes `kernet validate`'s options."""
        from kernet_core.workflow.validate import validate

        return validate(Groups(self.model), source, {"at": self.horizons} | options)

    def backtest(self, source: Any, since: str, **options: Any) -> "Backtest":
        """Whether the forecast for those active on a date held, by a later export."""
        from kernet_core.workflow.predict import backtest

        return backtest(self.groups, source, {"since": since} | options)

    def report(self, path: str | PathLike[str], on: "Validation | None" = None) -> None:
        """The HTML report of the study, or of a result of `validate`."""
        from kernet_core.report.report import fit_report, validation_report, write_report

        if on:
            page = validation_report(on, Groups(self.model), on.accuracy.horizons)
        else:
            page = fit_report(self.fit, self.groups, self.accuracy, self.horizons)
        write_report(page, Path(path))

    def save(self, path: str | PathLike[str]) -> None:
        save(self.model, path)

    def __repr__(self) -> str:
        return "\n".join(self._summary)

    def _repr_html_(self) -> str:
        from kernet_core.charts.group_tables import outcome_table
        from kernet_core.charts.tables import TABLE_STYLE, html_table

        sets, table = self.groups.sets, self.findings.table(self.horizons)
        rules = self.fit.describer.describe(sets, self.fit.shown)
        shown = html_table(outcome_table(table, sets, rules, self.horizons, self.fit.unit), 2)
        lines = Markup().join(Markup("<p>{}</p>").format(line) for line in self._summary)
        return str(Markup("<style>{}</style>{}{}").format(Markup(TABLE_STYLE), lines, shown))

    @cached_property
    def _subjects(self) -> Subjects:
        return Subjects(self.design)

    @property
    def _summary(self) -> list[str]:
        cohort = self.design.cohort
        return [
            f"Study of {cohort.table.name}: {cohort.sentence}.",
            *cohort.caveats,
            self.fit.sentence,
            f"Groups: {', '.join(self.groups.names)}. {self.verdict.sentence}",
        ]


def study(source: Any, *, progress: ProgressCallback | None = None, **options: Any) -> Study:
    """Read a table, screen its features, train a kernet and group its clusters.

    `source` is a path, or a pandas, Polars or Arrow table. Each option of `kernet fit` is a
    keyword, with underscores for dashes and a list for one that repeats:

        kc.study("telco.csv", time="tenure", event="Churn", event_value="Yes", id="customerID")
    """
    known = [*PREPARE_OPTIONS, *TRAIN_OPTIONS]
    for name in options.keys() - known:
        near = get_close_matches(name, known, 1)
        advice = f"Did you mean '{near[0]}'?" if near else f"It has {', '.join(known)}."
        raise SettingError(f"kc.study has no option '{name}'. {advice}")
    training = Training.of(options)
    fit, groups = train(prepare_for(training, source, options), training, progress)
    return Study(fit, groups, training.horizons(fit.model))
