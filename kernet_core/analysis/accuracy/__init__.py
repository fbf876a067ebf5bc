"""How well forecasts match outcomes that they never saw, beside other models."""

from kernet_core.lazy import lazy_names

__getattr__ = lazy_names(
    __name__,
    {
        "Accuracy": "results",
        "compare": "comparison",
        "evaluate": "comparison",
        "fit_baselines": "peers",
    },
)
