import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernet_core.data.features.encoding import Encoding
from kernet_core.data.features.kinds import (
    BLANK,
    MAX_LEVELS,
    MAX_STANDARD_SCORE,
    OTHER,
    fit_feature,
    quantile_edges,
)
from kernet_core.data.rows import as_frame
from kernet_core.errors import FeatureError


def feature_of(values):
    return fit_feature("x", pd.Series(values))


def labels(feature, values):
    return [feature.bin_labels[at] for at in feature.bin(feature.read(pd.Series(values)))]


def encoded(feature, values):
    return feature.encode(feature.read(pd.Series(values)))


def test_numbers_are_standardised_and_blanks_marked():
    feature = feature_of([1, 2, 6, None])
    assert feature.input_names == ["x", f"x = {BLANK}"]
    expected = np.column_stack([np.array([-2, 3, -1, -1]) / np.std([1, 2, 6]), [0, 0, 1, 1]])
    np.testing.assert_allclose(encoded(feature, [1, 6, None, np.inf]), expected)


def test_numbers_that_training_never_met():
    feature = feature_of([1, 2, 6])
    np.testing.assert_array_equal(encoded(feature, [None, None]), encoded(feature, [2, 2]))
    assert encoded(feature, [1e300]).item() == MAX_STANDARD_SCORE
    assert feature.unfamiliar(np.array([0, 1, 6, 7, np.nan])).tolist() == [1, 0, 0, 1, 0]


def test_numbers_given_as_text():
    feature = feature_of([1, 2, 6])
    np.testing.assert_array_equal(feature.read(pd.Series([" 2", "", None])), [2, np.nan, np.nan])
    with pytest.raises(FeatureError, match=r"'x' held numbers.*'high'"):
        feature.read(pd.Series(["2", "high"]))


def test_dates_and_durations_are_numbers():
    assert feature_of(pd.to_datetime(["2020-01-01", "2022-01-01", None])).mean == 2021
    assert feature_of(pd.to_timedelta([12, 36], unit="h")).mean == 1


def test_bins_are_labelled_with_what_they_hold():
    assert labels(feature_of([0, 1, 2.5]), [0, 1, 2.5, None]) == ["0", "1", "2.5", BLANK]
    expected = ["≤ 20", "> 20 to 40", "> 80", BLANK]
    assert labels(feature_of(range(1, 101)), [20, 21, 500, None]) == expected


@given(st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=60, unique=True))
def test_any_numbers_make_finite_inputs_and_ordered_bins(values):
    feature = feature_of(values)
    assert np.isfinite(encoded(feature, values)).all()
    assert (np.diff(quantile_edges(np.array(values), 5)) > 0).all()
    bins = feature.bin(np.sort(values))
    assert (np.diff(bins) >= 0).all() and bins[-1] < len(feature.bin_labels) - 1


@pytest.mark.parametrize(
    "values", [[3] * 9, [np.nan] * 9, [None] * 9, ["a"] * 5 + ["A "] * 5, list("abcdefghi")]
)
def test_what_does_not_vary_is_no_feature(values):
    assert feature_of(values) is None


def test_levels_are_merged_ranked_and_pooled():
    feature = feature_of(["Pro"] * 6 + ["pro "] * 3 + ["None"] * 5 + ["rare", None])
    assert feature.input_names == ["x = Pro", "x = None", f"x = {OTHER}", f"x = {BLANK}"]
    values = ["PRO", "None", "rare", "new", " ", "-", None]
    assert labels(feature, values) == ["Pro", "None", OTHER, OTHER, BLANK, BLANK, BLANK]
    np.testing.assert_array_equal(encoded(feature, ["Pro", "None", "rare", None]), np.eye(4))


def test_a_level_that_training_never_met_is_the_average_record():
    feature = feature_of(["a"] * 15 + ["b"] * 5)
    assert encoded(feature, ["a", "b", "c", None]).ravel().tolist() == [0, 1, 0.25, 0.25]
    assert feature.unfamiliar(feature.read(pd.Series(["a", "c", None]))).tolist() == [0, 1, 0]


def test_levels_that_spell_numbers():
    feature = feature_of(["01", "2.50", "038", "38"] * 5)
    assert labels(feature, [1, "1.0", "001", "1,0", 2.5, "2,5"]) == ["01"] * 4 + ["2.50"] * 2
    assert labels(feature, ["038", 38, "0038", "1,000"]) == ["038", "38", OTHER, OTHER]


def test_a_category_with_5000_levels():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"town": [f"town {n}" for n in rng.permutation(50_000) % 5_000]})
    encoding = Encoding.fit(frame)
    inputs = encoding.transform(frame)
    assert inputs.shape == (50_000, MAX_LEVELS + 1) and (inputs.sum(axis=1) == 1).all()
    assert encoding == Encoding.fit(frame[::-1])


def test_1000_features():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(5, 3, (40, 1_000))).add_prefix("gene ")
    encoding = Encoding.fit(frame)
    inputs = encoding.transform(frame)
    assert inputs.dtype == np.float32 and encoding.input_names == list(frame)
    np.testing.assert_allclose(inputs, (frame - frame.mean()) / frame.std(ddof=0), atol=1e-5)


def test_a_row_is_encoded_alike_alone_and_with_its_columns_in_any_order(clinic):
    frame = clinic[0]
    encoding = Encoding.fit(frame.assign(constant=1))
    whole = encoding.transform(frame)
    assert encoding.columns == list(frame)
    for row in (0, frame["marker"].isna().argmax()):
        alone = pd.DataFrame([frame.iloc[row, ::-1].to_dict()]).assign(extra="x")
        np.testing.assert_array_equal(encoding.transform(alone), whole[[row]])
    assert encoding.transform(frame[:0]).shape == (0, whole.shape[1])
    assert np.isfinite(encoding.transform(encoding.typical_row())).all()


def test_tallies_match_a_cross_table(clinic):
    frame, groups = clinic[0], np.arange(900) % 3
    encoding = Encoding.fit(frame)
    tally = encoding.tally_bins(encoding.bins(frame), groups, 3)
    assert all((tally[:, where].sum(axis=1) == 300).all() for where in encoding.bin_slices)
    stages = pd.crosstab(groups, frame["stage"])[list(encoding.features[1].levels)]
    np.testing.assert_array_equal(tally[:, encoding.bin_slices[1]][:, :3], stages)


def test_mistakes_name_the_columns():
    with pytest.raises(FeatureError, match=r"No feature is usable.*'a'"):
        Encoding.fit(pd.DataFrame({"a": [1, 1]}))
    with pytest.raises(FeatureError, match="needs the column 'a'"):
        Encoding.fit(pd.DataFrame({"a": [1, 2]})).transform(pd.DataFrame({"b": [1]}))
    with pytest.raises(FeatureError, match="More than one column is named '1'"):
        as_frame(pd.DataFrame([[1, 2]], columns=[1, "1"]))
    with pytest.raises(FeatureError, match="one row per record"):
        as_frame(pd.Series([1, 2]))
    assert list(as_frame(np.eye(2))) == ["0", "1"]


def test_a_wide_table_is_read_as_its_columns_would_be_alone():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40, 120))).add_prefix("x")
    frame.iloc[:2, 0] = np.nan, np.inf
    frame = frame.assign(x1=np.arange(40), x2=["a", "b"] * 20, x3=pd.array([1, None] * 20))
    wide, narrow = Encoding.fit(frame), Encoding.fit(frame.iloc[:, :5])
    assert wide.features[:5] == narrow.features
    expected = narrow.transform(frame.iloc[:, :5])
    new = frame.assign(x1=frame["x1"].astype(str))[frame.columns[::-1]]
    np.testing.assert_array_equal(wide.transform(new)[:, : expected.shape[1]], expected)
