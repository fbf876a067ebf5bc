"""The clusters one by one: their sizes, groups and places on a flat map."""

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.findings import OUTLIER_PEOPLE
from kernet_core.analysis.groups.grouping import Groups, largest_clusters

MAX_CLUSTERS = 1500


def cluster_table(groups: Groups) -> pd.DataFrame:
    """The largest clusters, on the two directions in which the training records spread most."""
    model = groups.model
    chosen = largest_clusters(model)[:MAX_CLUSTERS]
    sizes, points = model.counts_.sizes[chosen], model.net_.exemplars[chosen]
    centred = np.pad(points - np.average(points, axis=0, weights=sizes), ((0, 0), (0, 1)))
    axes = np.linalg.eigh(centred.T * sizes @ centred)[1][:, :-3:-1]
    x, y = (centred @ axes).T
    group = groups.of_cluster[chosen]
    return pd.DataFrame(
        {
            "cluster": chosen,
            "group": group,
            "people": sizes,
            "events": model.counts_.outcomes.events[chosen].sum(axis=1).astype(int),
            "outlier": sizes < OUTLIER_PEOPLE,
            # An eigenvector's sign is arbitrary: put the worst outlook on the left.
            "x": x if (sizes * x) @ group >= 0 else -x,
            "y": y,
        }
    )
