import numpy as np
import pandas as pd
import pytest

from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.reading import Upload, load_table
from kernet_core.workflow.prepare import open_cohort


@pytest.fixture
def read():
    """The cohort of a frame that went through a CSV file, under the options of `kc.study`."""

    def cohort(frame, **options):
        upload = Upload("cohort.csv", frame.to_csv(index=False).encode())
        return open_cohort(load_table(upload, ReadOptions().updated(options)), options)

    return cohort


@pytest.fixture
def people():
    """An ordinary table."""
    rng = np.random.default_rng(0)
    life, watch = rng.exponential(400, 200).round() + 2, rng.integers(100, 1000, 200)
    columns = {"time": np.minimum(life, watch), "dead": (life <= watch).astype(int)}
    return pd.DataFrame({"code": np.arange(200) * 7, "age": rng.integers(40, 80, 200)} | columns)
