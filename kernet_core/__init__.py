"""Interpretable survival analysis with survival kernets."""

from kernet_core.lazy import lazy_names
from kernet_core.version import VERSION as __version__

_HOMES = {
    "KernetError": "errors",
    "Cancelled": "errors",
    "Outcome": "survival.outcome",
    "SurvivalCurves": "survival.curves",
    "kaplan_meier": "survival.kaplan_meier",
    "cumulative_incidence": "survival.incidence",
    "study": "workflow.study",
    "Study": "workflow.study",
    "read_table": "data.read.reading",
    "SurvivalKernet": "models.kernet.estimator",
    "GaussianProcessSurvival": "models.gp.estimator",
    "superclusters": "analysis.groups.grouping",
    "explain": "analysis.record.evidence",
    "save": "storage.model_file",
    "load": "storage.model_file",
}
__all__ = [*_HOMES, "__version__"]
__getattr__ = lazy_names(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
