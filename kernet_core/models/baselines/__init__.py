"""The peers that a model is judged against: no features, Cox's model and boosted trees."""

from kernet_core.models.baselines.base import Baseline, NoFeatures
from kernet_core.models.baselines.cox import Cox
from kernet_core.models.baselines.trees import XGBoostCox

__all__ = ["Baseline", "Cox", "NoFeatures", "XGBoostCox"]
