"""Cox hazard ratios between labelled sets of rows, and whether they differ from group to group.

With competing events they are cause-specific: the rate among those still free of every event.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import chdtrc

from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.outcomes import MIN_EVENTS, TOO_SMALL, count_events
from kernet_core.arrays import Floats, Ints
from kernet_core.survival.causes import cause_position
from kernet_core.survival.cox import CoxFit, fit_cox
from kernet_core.survival.outcome import Outcome

RATIO = ["hazard_ratio", "hazard_ratio_lower", "hazard_ratio_upper"]


@dataclass(frozen=True, eq=False)
class Ratios:
    """Each label against a reference. Only `compared` have events, and so a coefficient."""

    table: pd.DataFrame
    compared: Ints
    fit: CoxFit | None

    @classmethod
    def among(
        cls, findings: Findings, labels: Ints, names: Sequence[str], reference: int, cause: object
    ) -> "Ratios":
        """With a label for each of the rows that the findings follow."""
        y = findings.followed[1].of_cause(cause_position(findings.causes, cause))
        return cls.of(y, labels, names, reference, findings.is_history)

    @classmethod
    def of(
        cls,
        y: Outcome,
        labels: Ints,
        names: Sequence[str],
        reference: int,
        is_history: bool = False,
    ) -> "Ratios":
        """Rows labelled -1 are left out."""
        lines = []
        for number, name in enumerate(names):
            own = y[labels == number]
            lines.append(
                (name, own.n_people, own.n_units, count_events(own, own.event, is_history))
            )
        table = pd.DataFrame(lines, columns=["name", "people", "rows", "events"])
        events, ratios = table["events"].to_numpy(), np.full((len(names), 3), np.nan)
        compared, fit = np.setdiff1d(np.flatnonzero(events * events[reference]), reference), None
        if len(compared):
            used = np.isin(labels, [reference, *compared])
            fit = fit_cox(labels[used, None] == compared, y[used])
            ratios[compared] = fit.hazard_ratios()[["hazard_ratio", "lower", "upper"]]
        table[RATIO] = ratios
        note = np.where(np.minimum(events, events[reference]) < MIN_EVENTS, TOO_SMALL, "")
        return cls(table.assign(note=note, reference=table.index == reference), compared, fit)


def between_sets(findings: Findings, reference: int = -1, cause: object = None) -> pd.DataFrame:
    """Each set's hazard over that of the reference, by default the one with the best outlook."""
    names, kept = findings.sets.names, findings.followed[0]
    labels = findings.rows.labels(findings.sets)[kept]
    return Ratios.among(findings, labels, names, reference % len(names), cause).table


def interaction_p(by_group: Sequence[Ratios]) -> float:
    """Wald's test that each label's ratio is the same in all groups; NaN if none has two.

    Each group has its own baseline hazard, as in a stratified Cox model.
    """
    fitted = [(ratios.compared, ratios.fit) for ratios in by_group if ratios.fit]
    if len(fitted) < 2:
        return np.nan
    fits = [fit for _, fit in fitted]
    finite = np.concatenate([fit.finite for fit in fits])
    labels = np.concatenate([compared for compared, _ in fitted])[finite]
    same = np.eye(len(labels))
    contrasts = same - same[[list(labels).index(label) for label in labels]]
    if not len(contrasts := contrasts[contrasts.any(axis=1)]):
        return np.nan
    gaps = contrasts @ np.concatenate([fit.coefficients for fit in fits])[finite]
    spread = contrasts @ _joint_covariance(fits)[np.ix_(finite, finite)] @ contrasts.T
    solution, _, degrees, _ = np.linalg.lstsq(spread, gaps)
    return float(chdtrc(degrees, gaps @ solution))


def _joint_covariance(fits: Sequence[CoxFit]) -> Floats:
    """One person's rows can lie in several groups, which ties the groups' estimates together."""
    people = [fit.y.person for fit in fits if fit.y.person is not None]
    if not people or (rows := np.bincount(np.concatenate(people))).max() < 2:
        return block_diag(*(fit.covariance for fit in fits))
    by_person = np.array(
        [np.bincount(fit.y.people, row, len(rows)) for fit in fits for row in fit.influence]
    )
    return by_person @ by_person.T
