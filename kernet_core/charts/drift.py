"""How a file differs from the training data."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kernet_core.charts.bars import MAX_BARS, bar_chart
from kernet_core.charts.chart import (
    GREY,
    SECOND,
    Chart,
    colour_by_name,
)
from kernet_core.charts.wording import percent_text

if TYPE_CHECKING:
    pass


def drift_table(drift: pd.DataFrame) -> pd.DataFrame:
    shares = {"In training": "training", "In this file": "new", "Overall shift": "shift"}
    columns = {heading: drift[name].map(percent_text) for heading, name in shares.items()}
    return pd.DataFrame(
        {"Feature": drift["feature"], "Value that changed most": drift["level"], **columns}
    )


def drift_chart(drift: pd.DataFrame) -> Chart:
    top, names = drift.head(MAX_BARS), ["Notably different", "Much as in training"]
    bars = pd.DataFrame(
        {"label": top["feature"], "value": top["shift"], "name": np.where(top["notable"], *names)}
    )
    axis = "Share of rows that would have to change value to match training"
    colour = colour_by_name(names, [SECOND, GREY])
    return bar_chart("How the features differ from training", bars, axis, ".1~%", colour)
