"""The verdict on the groups, and the summary of them that a model file keeps."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from kernet_core.analysis.groups.descriptions import saved_summary
from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.groups.outcomes import Observed, as_columns
from kernet_core.analysis.groups.rule_findings import RuleFindings
from kernet_core.analysis.groups.stability import Stability
from kernet_core.storage.summary import SavedStability, Summary, Verdict

if TYPE_CHECKING:
    from kernet_core.analysis.training import Fit


_NO_ROWS = "Whether these groups recur is unknown, since a saved model holds no rows."


def stability_of(fit: "Fit", groups: Groups) -> Stability | None:
    """Without rows, what was saved with these groups, under their present names."""
    if fit.design is not None:
        return fit.stability(groups)
    if (summary := saved_summary(fit.training, groups.sets)) is None:
        return None
    saved = summary.stability
    table = {"group": groups.names, "overlap": saved.overlap, "reading": saved.readings}
    return Stability(saved.agreement, pd.DataFrame(table), saved.shape)


def verdict_on(fit: "Fit", groups: Groups, findings: Findings) -> Verdict:
    """Whether the groups' outcomes differ in these findings, and whether the groups recur."""
    test, stability = findings.replication, stability_of(fit, groups)
    recur, sentence = (stability.recurs, stability.sentence) if stability else (False, _NO_ROWS)
    return Verdict(bool(test.replicates), recur, test.sentence, sentence, test.p_value)


def summarised(fit: "Fit", groups: Groups, horizons: Sequence[float]) -> Summary | None:
    """Without rows, what the model was saved with, if these are still its groups."""
    findings = Findings(fit.shown, groups.sets)
    if findings.summary or (rules := RuleFindings.of(fit, findings)) is None:
        return findings.summary
    assert isinstance(findings.outcomes, Observed) and isinstance(rules.outcomes, Observed)
    stability = fit.stability(groups)
    overlap, readings = (tuple(stability.groups[name].tolist()) for name in ("overlap", "reading"))
    return Summary(
        findings.label,
        tuple(map(float, horizons)),
        verdict_on(fit, groups, findings),
        SavedStability(stability.agreement, overlap, readings, stability.shape),
        tuple(fit.describer.describe(groups.sets, fit.shown)),
        findings.outcomes.to_save(horizons),
        rules.tree.root,
        as_columns(rules.leaves),
        rules.outcomes.to_save(horizons),
    )
