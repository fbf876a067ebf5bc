"""The former names, until their callers have moved."""

from kernet_core.analysis.predict.matching import reading_like_training
from kernet_core.analysis.predict.predictor import Predictor as Scorer

__all__ = ["Scorer", "reading_like_training"]
