import numpy as np
import pytest

from kernet_core.analysis.predict.drift import drift, drift_sentences, profile_of


def shifts(model, frame):
    return drift(model, profile_of(model, frame))


def test_the_training_rows_have_not_drifted(kernet, clinic):
    table = shifts(kernet, clinic[0])
    assert not table["shift"].any()
    assert drift_sentences(table) == []


def test_a_shift_is_the_share_of_rows_that_would_have_to_move(kernet, clinic):
    X = clinic[0]
    table = shifts(kernet, X[X["stage"] == "III"])
    share = (X["stage"] == "III").mean()
    assert table.loc[0, ["feature", "level", "new"]].tolist() == ["stage", "III", 1]
    assert table.loc[0, ["shift", "training"]].tolist() == pytest.approx([1 - share, share])
    assert drift_sentences(table) == [
        f"Differs from training: stage is III in 100% of these rows, against {share:.0%}."
    ]


@pytest.mark.parametrize(
    ("feature", "change", "level"),
    [
        ("age", lambda age: age * 12, ">"),
        ("marker", lambda _: np.nan, "(blank)"),
        ("sex", lambda sex: sex.where(sex.index % 2 == 0, sex.str[0]), "(other)"),
    ],
)
def test_new_units_blanks_and_codes_come_first(kernet, clinic, feature, change, level):
    X = clinic[0]
    first = shifts(kernet, X.assign(**{feature: change(X[feature])})).iloc[0]
    assert (first["feature"], first["notable"]) == (feature, True)
    assert first["level"].startswith(level)


@pytest.mark.parametrize("n_rows", [1, 5, 20, 100])
def test_a_small_file_of_like_records_seldom_raises_an_alarm(kernet, clinic, n_rows):
    samples = (clinic[0].sample(n_rows, random_state=seed) for seed in range(60))
    assert np.mean([shifts(kernet, sample)["notable"].any() for sample in samples]) <= 0.1


def test_the_profiles_of_parts_add_up(kernet, clinic):
    X = clinic[0]
    parts = profile_of(kernet, X[:100]) + profile_of(kernet, X[100:]) + profile_of(kernet, X[:0])
    np.testing.assert_array_equal(parts, profile_of(kernet, X))
