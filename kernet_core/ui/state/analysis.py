"""An open study with the user's groups, and the results worked out for it so far."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

from kernet_core.analysis.groups.descriptions import Description
from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.grouping import (
    ClusterSets,
    Groups,
    superclusters,
)
from kernet_core.analysis.groups.populations import Population
from kernet_core.analysis.horizons import usual_horizons
from kernet_core.analysis.record.records import Records
from kernet_core.analysis.training import Fit
from kernet_core.data.read.reading import Upload
from kernet_core.data.read.table import Table, digest_of
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.storage.context import with_context
from kernet_core.ui.state.earlier import Naming
from kernet_core.ui.state.jobs import Job, Result
from kernet_core.ui.state.memo import Home, Memo
from kernet_core.workflow.study import Study
from kernet_core.workflow.train import Training

if TYPE_CHECKING:
    from kernet_core.data.outcome.cohort import Cohort

_MOST_RESULTS = 64
_LIKELY_COUNTS = range(2, 9)
# With fewer rows a click is quick anyway. With more, the work would get in the way of one.
_ROWS_TO_LOOK_AHEAD, _MOST_CLUSTERS_AHEAD = range(2_000, 50_000), 1_000


class Analysis(Home):
    """`training` holds the settings that made the model, if it was made here or restored."""

    def __init__(
        self, fit: Fit, name: str, groups: Groups | None = None, training: Training | None = None
    ) -> None:
        super().__init__()
        self.fit, self.name, self.training = fit, name, training or Training()
        self.groups = groups or superclusters(fit.model)
        saved = self.groups.grouping.summary
        self.horizons = list(saved.horizons) if saved else usual_horizons(fit.model)
        self.records = Records(fit.design) if fit.design else None
        self.to_score: Table | None = None
        self.to_validate: tuple[Upload, Table] | None = None
        self.memo = Memo(_MOST_RESULTS)
        self.jobs: dict[str, tuple[Hashable, Job[Any]]] = {}
        self._groupings = {(self.groups.linkage, self.groups.n_groups): self.groups}

    def prepare(self) -> "Analysis":
        """Make the passes over all rows now, so that no click has to."""
        for rows in self.fit.rows:
            rows.prepare()
        if self.records:
            self.records.prepare()
        self.descriptions(self.findings(self.fit.shown, self.groups.sets))
        if self.fit.refits:
            self.fit.stability(self.groups)
        return self

    def look_ahead(self) -> None:
        """While the user reads, work out the numbers of groups that they are likely to try."""
        fit, linkage, known = self.fit, self.groups.linkage, self._groupings
        suits = fit.design and len(fit.design.rows) in _ROWS_TO_LOOK_AHEAD
        if not suits or fit.model.n_clusters_ > _MOST_CLUSTERS_AHEAD:
            return

        def work(progress: ProgressCallback) -> None:
            for count in _LIKELY_COUNTS:
                Tracker(progress).report(0)  # Ends the work if it was cancelled.
                groups = superclusters(fit.model, count, linkage)
                groups = known.setdefault((linkage, groups.n_groups), groups)
                fit.stability(groups)
                self.descriptions(findings := self.findings(fit.shown, groups.sets))
                findings.table(self.horizons)
                findings.outcomes.outlines()

        self.job("look ahead", None, work)

    @property
    def study(self) -> Study:
        return Study(self.fit, self.groups, self.horizons)

    @property
    def model_key(self) -> str:
        """The same for the same fit, on any day."""
        return digest_of(self.fit.model.counts_.sizes.tolist())

    @property
    def naming(self) -> Naming:
        groups = self.groups
        members = digest_of(groups.grouping.of_cluster)
        return Naming(groups.linkage, groups.names, members, tuple(self.horizons))

    def name_as(self, naming: Naming | None) -> None:
        """Take up the groups and horizons that were once chosen for this model."""
        if naming:
            self.regroup(len(naming.names), naming.linkage)
            self.horizons = list(naming.horizons)
            if self.naming.members == naming.members:
                self.keep(self.groups.rename(naming.names))

    def is_same(self, other: "Analysis") -> bool:
        return self.training.update is other.training.update and self.fit.same_fit(other.fit)

    def relabel(self, cohort: "Cohort") -> None:
        """Take the time unit's name from this cohort, which is otherwise the one trained on."""
        if self.fit.design is None or cohort.definition.unit == self.fit.unit:
            return
        self.fit = self.fit.relabelled(cohort)
        self.records = Records(self.fit.design) if self.fit.design else None
        self._groupings = {
            key: Groups(with_context(groups.model, origin=cohort.origin))
            for key, groups in list(self._groupings.items())
        }
        self.groups = self._groupings[self.groups.linkage, self.groups.n_groups]
        # Results have the unit in their words.
        self.memo = Memo(_MOST_RESULTS)
        self.close()

    def regroup(self, n_groups: int, linkage: str) -> None:
        """Each grouping keeps its names, so looking at another one loses none."""
        known = self._groupings.get((linkage, n_groups))
        self.keep(known or superclusters(self.fit.model, n_groups, linkage))

    def keep(self, groups: Groups) -> None:
        self.groups = self._groupings[groups.linkage, groups.n_groups] = groups

    def findings(self, rows: Population, sets: ClusterSets) -> Findings:
        key = (rows, sets.key)
        return self.memo(key, lambda: Findings(rows, sets))

    def descriptions(self, findings: Findings) -> list[Description]:
        rows, sets = findings.population, findings.sets
        return self.memo(("rules", findings), lambda: self.fit.describer.describe(sets, rows))

    def job(
        self, name: str, inputs: Hashable, work: Callable[[ProgressCallback], Result]
    ) -> Job[Result]:
        """The job of this name, started anew if its inputs have changed."""
        if not self.has_job(name, inputs):
            self.forget(name)
            self.jobs[name] = inputs, Job(work)
        return self.jobs[name][1]

    def has_job(self, name: str, inputs: Hashable) -> bool:
        return name in self.jobs and self.jobs[name][0] == inputs

    def forget(self, name: str) -> None:
        if name in self.jobs:
            self.jobs.pop(name)[1].cancel()

    def close(self) -> None:
        for name in list(self.jobs):
            self.forget(name)
