import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernet_core.analysis.horizons import horizons_text, parse_horizons
from kernet_core.errors import SettingError


@pytest.mark.parametrize(
    ("typed", "times"),
    [
        ("1,825", [1825]),
        ("365,1,826", [365, 1826]),
        ("365, 1,095 10,000", [365, 1095, 10000]),
        ("12, 60,120", [12, 60, 120]),
        ("30,365", [30, 365]),
        ("7,365", [7, 365]),
        ("1,6,150", [1, 6, 150]),
        ("0.5 2,", [0.5, 2]),
        ([1, 825], [1, 825]),
        (6, [6]),
    ],
)
def test_horizons_as_people_type_them(typed, times):
    assert parse_horizons(typed) == times


@pytest.mark.parametrize("typed", ["2,500", "500,1,500", "", "0", "-1", "nan", "inf", "a,100"])
def test_what_is_unclear_or_no_time_is_refused(typed):
    with pytest.raises(SettingError):
        parse_horizons(typed)


@given(st.lists(st.integers(1, 9) | st.integers(100, 2000), min_size=1, max_size=4, unique=True))
def test_printed_horizons_are_read_back(times):
    assert parse_horizons(horizons_text(times)) == times
