"""The clusters one by one: their sizes, groups and places on a flat map."""

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.findings import OUTLIER_PEOPLE
from kernet_core.analysis.groups.grouping import Groups, largest_clusters
from kernet_core.analysis.groups.populations import Placed, Population

MAX_CLUSTERS = 1500


def cluster_table(groups: Groups, rows: Population | None = None) -> pd.DataFrame:
    """The largest clusters, on the two directions in which the model's records spread most.

    People and events are counted among these rows, or else as the model counts them.
    """
    model = groups.model
    chosen = largest_clusters(model)[:MAX_CLUSTERS]
    sizes, points = model.counts_.sizes[chosen], model.net_.exemplars[chosen]
    centred = np.pad(points - np.average(points, axis=0, weights=sizes), ((0, 0), (0, 1)))
    axes = np.linalg.eigh(centred.T * sizes @ centred)[1][:, :-3:-1]
    x, y = (centred @ axes).T
    group, people, events = (
        groups.of_cluster[chosen],
        model.counts_.sizes,
        model.counts_.outcomes.events.sum(axis=1),
    )
    if isinstance(rows, Placed):
        people, events = (
            np.bincount(rows.clusters, w, model.n_clusters_) for w in (None, rows.y.event)
        )
    return pd.DataFrame(
        {
            "cluster": chosen,
            "group": group,
            "people": people[chosen],
            "events": events[chosen].astype(int),
            "outlier": sizes < OUTLIER_PEOPLE,
            # An eigenvector's sign is arbitrary: put the worst outlook on the left.
            "x": x if (sizes * x) @ group >= 0 else -x,
            "y": y,
        }
    )
