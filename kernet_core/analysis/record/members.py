"""Who a cluster's members are, in a few words, from the counts that a model file keeps."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from kernet_core.analysis.record.background import Background
from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.kinds import Feature, NumberFeature, number_label

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

LIKE_EVERYONE = "a mix, much like the whole cohort"
# A trait holds for most members, and is commoner than in the cohort by more than chance explains.
_MOST, _CLEAR_GAP, _CLEAR_Z = 0.6, 0.15, 2.5


def describe_members(model: "SurvivalKernet", clusters: Ints, most: int = 3) -> list[str]:
    """For each cluster, such as "stage = III (100%), age over 68 (84%)"."""
    encoding, counts = model.encoding_, model.counts_
    sizes, found = counts.sizes[clusters, None], []
    background = Background.of(model)
    # Values that put people in the cluster come before those that merely go along with them.
    emphasis = 1 + np.sqrt(background.strength / (background.strength.max() or 1))
    for number, weight in zip(background.named, emphasis, strict=True):
        feature, profiles = (
            encoding.features[number],
            counts.profiles[:, encoding.bin_slices[number]],
        )
        texts, accepts = zip(*_conditions(feature), strict=True)
        inside = profiles[clusters] @ np.transpose(accepts) / sizes
        overall = profiles.sum(axis=0) @ np.transpose(accepts) / counts.sizes.sum()
        chance = np.sqrt(overall * (1 - overall) / sizes)
        clear = (inside >= _MOST) & (inside - overall >= np.maximum(_CLEAR_GAP, _CLEAR_Z * chance))
        gaps = np.where(clear, weight * (inside - overall), 0)
        found.append(
            [
                (gaps[row, best], f"{feature.name} {texts[best]} ({inside[row, best]:.0%})")
                for row, best in enumerate(gaps.argmax(axis=1))
            ]
        )
    return [_sentence(traits, most) for traits in zip(*found, strict=True)]


def _sentence(traits: tuple[tuple[float, str], ...], most: int) -> str:
    clearest = sorted(traits, key=lambda trait: -trait[0])[:most]
    return ", ".join(text for gap, text in clearest if gap) or LIKE_EVERYONE


def _conditions(feature: Feature) -> Iterator[tuple[str, Floats]]:
    """Each level, or each run of neighbouring bins, in words and as ones among the bins."""
    labels = feature.bin_labels
    bins, blank = np.arange(len(labels)), len(labels) - 1
    yield "blank", 1.0 * (bins == blank)
    if not isinstance(feature, NumberFeature):
        yield from ((f"= {labels[code]}", 1.0 * (bins == code)) for code in range(blank))
        return
    # The narrowest runs come first, so that a wider one is chosen only if it says more.
    for width in range(max(blank - 1, 1)):
        for first in range(blank - width):
            last = first + width
            yield _run_text(feature, first, last), 1.0 * ((bins >= first) & (bins <= last))


def _run_text(feature: NumberFeature, first: int, last: int) -> str:
    if feature.listed:
        labels = feature.bin_labels
        return f"= {labels[first]}" if first == last else f"{labels[first]} to {labels[last]}"
    cuts = [number_label(edge) for edge in feature.edges]
    if first == 0:
        return f"{'=' if feature.edges[last] == feature.low else 'up to'} {cuts[last]}"
    return f"over {cuts[first - 1]}" + ("" if last == len(cuts) else f" and up to {cuts[last]}")
