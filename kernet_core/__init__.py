"""Interpretable survival analysis with survival kernets."""

from importlib import import_module
from typing import Any

from kernet_core.version import VERSION as __version__

# Names load on first use, so that importing the package costs neither torch nor Streamlit.
_HOMES = {
    "KernetError": "errors",
    "Cancelled": "errors",
    "Outcome": "survival.outcome",
    "SurvivalCurves": "survival.curves",
    "kaplan_meier": "survival.kaplan_meier",
    "read_table": "data.reading",
    "SurvivalKernet": "models.kernet.estimator",
    "GaussianProcessSurvival": "models.gp.estimator",
    "superclusters": "analysis.groups",
    "explain": "analysis.evidence",
    "save": "storage.model_file",
    "load": "storage.model_file",
}
__all__ = [*_HOMES, "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kernet_core' has no attribute {name!r}")
    return getattr(import_module(f"kernet_core.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
