"""Clusters that give nobody away: each is the centre of several people, not one record's point."""

from dataclasses import replace

import numpy as np

from kernet_core.arrays import Floats, Ints
from kernet_core.models.kernet.counts import count_people
from kernet_core.models.kernet.net import Net

MIN_PEOPLE = 5
_ROUNDS = 2


def centred_net(net: Net, points: Floats, people: Ints) -> Net:
    """Move each exemplar to the mean of its rows, and dissolve the clusters of too few people."""
    person = people if np.bincount(people).max() > 1 else None
    net, labels = _without_small(net, points, person)
    for _ in range(_ROUNDS):
        sums = np.column_stack([np.bincount(labels, axis) for axis in points.T])
        net = replace(net, exemplars=sums / np.bincount(labels)[:, None])
        net, labels = _without_small(net, points, person)
    return net


def _without_small(net: Net, points: Floats, person: Ints | None) -> tuple[Net, Ints]:
    """The net and each row's cluster, once every cluster has enough people or only one is left."""
    labels = net.nearest(points)
    while len(net) > 1:
        sizes = count_people(labels, person, len(net))
        if not (n_small := np.count_nonzero(sizes < MIN_PEOPLE)):
            break
        # Only the smallest go at once, since their rows may be enough to save the others.
        kept = np.ones(len(net), dtype=bool)
        kept[np.argsort(sizes, kind="stable")[: -(-n_small // 3)]] = False
        net, moved = replace(net, exemplars=net.exemplars[kept]), ~kept[labels]
        labels = (kept.cumsum() - 1)[labels]
        labels[moved] = net.nearest(points[moved])
    return net, labels
