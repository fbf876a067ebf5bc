"""The verdict on the groups, and the summary of them that a model file keeps."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.groups.outcomes import Observed, as_columns
from kernet_core.analysis.groups.rule_findings import RuleFindings
from kernet_core.storage.summary import Summary, Verdict

if TYPE_CHECKING:
    from kernet_core.analysis.training import Fit


def verdict_on(fit: "Fit", groups: Groups, findings: Findings) -> Verdict:
    """Whether the groups' outcomes differ in these findings, and whether the groups recur."""
    if findings.summary:
        return findings.summary.verdict
    test, stability = findings.replication, fit.stability(groups)
    return Verdict(
        bool(test.replicates),
        bool(stability.recurs),
        test.sentence,
        stability.sentence,
        test.p_value,
    )


def summarised(fit: "Fit", groups: Groups, horizons: Sequence[float]) -> Summary | None:
    """Without rows, what the model was saved with, if these are still its groups."""
    findings = Findings(fit.shown, groups.sets)
    if findings.summary or (rules := RuleFindings.of(fit, findings)) is None:
        return findings.summary
    assert isinstance(findings.outcomes, Observed) and isinstance(rules.outcomes, Observed)
    return Summary(
        findings.label,
        tuple(map(float, horizons)),
        verdict_on(fit, groups, findings),
        tuple(fit.describer.describe(groups.sets, fit.shown)),
        findings.outcomes.to_save(horizons),
        rules.tree.root,
        as_columns(rules.leaves),
        rules.outcomes.to_save(horizons),
    )
