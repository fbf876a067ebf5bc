"""Estimators that share one contract: raw features in, survival curves out."""
