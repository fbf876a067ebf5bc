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
    ("name", "rows", "features"),
    [("support", 8873, 14), ("breast", 686, 8), ("subscribers", 50_000, 15)],
)
def test_examples_keep_every_row_and_feature(name, rows, features):
    cohort = build_cohort(EXAMPLES[name].load(), EXAMPLES[name].definition)
    assert len(cohort.outcome) == rows and not cohort.caveats
    assert len(choose_features(cohort, screen(cohort)).features) == features
