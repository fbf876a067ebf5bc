import gzip
import runpy
from pathlib import Path

import numpy as np
import pytest

from kernet_core.data.examples.catalogue import EXAMPLES, support
from kernet_core.data.features.screening import choose_features, screen
from kernet_core.data.outcome.cohort import build_cohort


def test_support_has_the_papers_rows_and_split():
    frame = support()
    assert frame["split"].value_counts().to_dict() == {"train": 6211, "test": 2662}
    assert frame.shape[1] == 17 and frame["event"].sum() == 6036
    assert frame["time"][:3].tolist() == [1997, 9, 969]


@pytest.mark.parametrize(
    ("name", "people", "features"),
    [
        ("support", 8873, 14),
        ("breast", 686, 8),
        ("causes", 7874, 7),
        ("subscribers", 50_000, 15),
        ("snapshots", 3000, 9),
    ],
)
def test_examples_keep_every_row_and_feature(name, people, features):
    cohort = build_cohort(EXAMPLES[name].load(), EXAMPLES[name].definition)
    assert cohort.outcome.n_people == people and cohort.left_out.empty
    assert not cohort.caveats and not cohort.table.notes
    assert len(choose_features(cohort, screen(cohort)).features) == features


def test_the_causes_of_death_are_the_studys():
    y = build_cohort(EXAMPLES["causes"].load(), EXAMPLES["causes"].definition).outcome
    assert y.causes == ("cardiovascular death", "cancer death", "other death")
    assert np.bincount(y.cause).tolist() == [5705, 745, 567, 857]


def test_the_shipped_rows_are_what_the_script_makes():
    script = runpy.run_path(str(Path(__file__).parents[3] / "scripts" / "make_examples.py"))
    for name in ("support", "flchain"):
        shipped = gzip.decompress((script["FOLDER"] / f"{name}.csv.gz").read_bytes())
        assert shipped.decode().splitlines() == script[name]().to_csv(index=False).splitlines()
