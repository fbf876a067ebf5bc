"""Fitting and forecasting on a Dask cluster."""

from kernet_core.lazy import lazy_names

__getattr__ = lazy_names(
    __name__,
    {"count_partitions": "running", "fit_partitions": "running", "score_partitions": "running"},
)
