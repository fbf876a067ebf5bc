"""How a new file's features differ from the training data's."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kernet_core.arrays import Ints

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

NOTABLE_SHIFT = 0.1


def profile_of(model: "SurvivalKernet", frame: pd.DataFrame) -> Ints:
    """Rows per feature bin. The profiles of a file's parts add up to the file's."""
    encoding = model.encoding_
    return encoding.tally_bins(encoding.bins(frame), np.zeros(len(frame), dtype=np.intp), 1)[0]


def drift(model: "SurvivalKernet", profile: Ints) -> pd.DataFrame:
    """Per feature, largest first: the share of rows that would have to change bin to match.

    A shift is `notable` when it passes a tenth, and is more than chance gives in so few rows.
    """
    trained, rows = model.counts_.profiles.sum(axis=0), []
    for feature, where in zip(model.encoding_.features, model.encoding_.bin_slices, strict=True):
        n_new, n_old = max(profile[where].sum(), 1), trained[where].sum()
        old, new = trained[where] / n_old, profile[where] / n_new
        shift, most = np.abs(new - old).sum() / 2, int(np.abs(new - old).argmax())
        # Bounds on a chance shift's mean, and on twice its standard deviation.
        chance = (np.sqrt(old * (1 - old)).sum() / 2 + 1) * np.sqrt(1 / n_new + 1 / n_old)
        level = feature.bin_labels[most]
        notable = shift > max(NOTABLE_SHIFT, chance)
        rows.append((feature.name, shift, level, old[most], new[most], notable))
    table = pd.DataFrame(rows, columns=["feature", "shift", "level", "training", "new", "notable"])
    return table.sort_values("shift", ascending=False, kind="stable", ignore_index=True)


def drift_sentences(shifts: pd.DataFrame) -> list[str]:
    """The largest notable shifts of a `drift` table, in words."""
    return [
        f"Differs from training: {row.feature} is {row.level} in {row.new:.0%} of these rows, "
        f"against {row.training:.0%}."
        for row in shifts[shifts["notable"]].head(10).itertuples()
    ]
