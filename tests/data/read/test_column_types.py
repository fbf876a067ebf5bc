import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.reading import Upload, load_table
from kernet_core.errors import FileError


def load(cells, separator=",", beside="a", **options):
    """A file whose column x holds these cells."""
    writer = csv.writer(text := io.StringIO(), delimiter=separator)
    writer.writerows([("other", "x"), *((beside, cell) for cell in cells)])
    return load_table(Upload("x.csv", text.getvalue().encode()), ReadOptions(**options))


def read(*args, **options):
    return [None if pd.isna(value) else value for value in load(*args, **options).frame["x"]]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "12", "1,000"], [1234.5, 12, 1000]),
        (["1.234,5", "12", "1.000"], [1234.5, 12, 1000]),
        (["1\u00a0234,5", "1'000", "−3"], [1234.5, 1000, -3]),
        (["12,34,567", "+5"], [1234567, 5]),
        (["0,125", "1,125"], [0.125, 1.125]),
        (["$1,200.50", "-$5", "($7.00)", "0"], [1200.5, -5, -7, 0]),
        (["12,50 €", "1.000,00 €"], [12.5, 1000]),
        (["USD 5", "USD 6.5"], [5, 6.5]),
        (["45%", "7.5 %"], [45, 7.5]),
        (["1 month", "12 months"], [1, 12]),
        (["1e3", ".5", "5.", " 7 "], [1000, 0.5, 5, 7]),
        (["1", "NA", ".", "'--", " ", "#N/A", "NaN", "-"], [1, *[None] * 7]),
        (["kr 5,50", "kr 7"], [5.5, 7]),
        (["1", ".a", ".Z", "._", "#NV"], [1, *[None] * 4]),
        (["12.5", "13,5"], [12.5, 13.5]),
    ],
)
def test_numbers(cells, numbers):
    table = load(cells, ";")
    assert read(cells, ";") == numbers
    assert table.frame["x"].dtype.kind in "if" and not table.strays


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12", "345"],
        ["1234567890123456789", "1234567890123456788"],
        ["1001A", "1002A"],
        ["1", "2", "3a", "3b"] * 5,
        ["12 months", "2 years", "3 weeks"],
        ["$5", "€5", "£5"],
        ["None", "1", "2"] * 5,
        ["+", "-"] * 3,
        ["0015g00000AbCdE", "0015g00000aBcDe"] * 3,
        ["< 12 years", "12-15 years"],
    ],
)
def test_text_that_resembles_numbers_stays_as_typed(cells):
    assert read(cells) == cells


def test_a_mark_that_could_be_either():
    assert read(["1,234", "5"]) == [1234, 5]
    assert read(["1.234", "5"], "\t") == [1.234, 5]
    assert read(["1.234", "5"], ";", beside="2,5") == [1234, 5]
    assert read(["1,234", "5"], ";", decimal=",") == [1.234, 5]
    for cell, separator in (("1.234", ";"), ("1,234", ";"), ("1,234", "\t")):
        with pytest.raises(FileError, match=f"'x', '{cell}'.*decimal mark"):
            load([cell, "5"], separator)
    for separator in ",\t":
        with pytest.raises(FileError, match="decimal mark"):
            load(["987", "1.234"], separator)
    assert load(["1.5", "2,5", "3,5", "1,234"], ";").strays == {"x": {"1,234": 1}}


def test_stray_words_are_blanked_and_counted():
    table = load([*range(60), "<5", "<5", "inf"])
    assert table.frame["x"].sum() == sum(range(60))
    assert table.strays == {"x": {"<5": 2, "inf": 1}}
    assert table.stray_rows["x"].tolist() == [60, 61, 62]
    assert load([*range(30), *["not done"] * 40]).strays == {"x": {"not done": 40}}


def test_numbers_among_many_words_become_categories_with_a_note():
    table = load([*range(40), *(f"<{limit}" for limit in range(15))] * 3)
    assert table.frame["x"].dtype == "category" and "'<0'" in table.notes[0]


def test_the_user_names_blanks_and_types():
    assert read(["-999", "-999.0", "4", "Missing"], blanks=("-999", "missing")) == [
        None,
        None,
        4,
        None,
    ]
    assert read(["007", "x", "y"], types={"x": "number"}) == [7, None, None]
    assert read(["1.50", "ab", "AB", "ab"], types={"x": "category"}) == ["1.50", "ab", "AB", "ab"]
    for wanted in ("number", "date"):
        with pytest.raises(FileError, match=f"'x' should hold {wanted}s.*'a'"):
            load(["a", "b"], types={"x": wanted})


def test_true_and_false():
    assert load(["TRUE", "false"]).frame["x"].dtype == bool
    assert read(["TRUE", "", "False"]) == [True, None, False]


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        *(
            (cell, "2024-01-31")
            for cell in (
                *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31JAN2024"),
                *("31-Jan-24", "31 January 2024", "Jan 31, 2024", "January 31st, 2024"),
                *("Wednesday, January 31, 2024", "31. 1. 2024", "2024年1月31日"),
            )
        ),
        ("31/01/55", "1955-01-31"),
        ("1/31/2024 12:05 AM", "2024-01-31 00:05"),
        ("1/31/2024, 1:05:09 PM", "2024-01-31 13:05:09"),
        ("31JAN2024:13:05:00", "2024-01-31 13:05"),
        ("2024-01-31T13:05:00.000Z", "2024-01-31 13:05"),
        ("2024-01-31 13:05:00 UTC", "2024-01-31 13:05"),
        ("2024-01-31T13:05:00-03:30", "2024-01-31 16:35"),
    ],
)
def test_dates(cell, moment):
    assert read([cell, "", "9999-12-31"]) == [pd.Timestamp(moment), None, None]


@pytest.mark.parametrize("cell", ["45322", "20240131", "1706659200", "1706659200000"])
def test_numbers_named_as_dates(cell):
    assert read([cell], types={"x": "date"}) == [pd.Timestamp("2024-01-31")]


def test_day_and_month_order():
    february, january = pd.Timestamp("2024-02-01"), pd.Timestamp("2024-01-02")
    assert read(["01/02/2024", "13/02/2024"])[0] == february
    assert read(["01/02/2024"], beside="02/13/2024") == [january]
    assert read(["01/02/2024"], day_first=True) == [february]
    assert read(["01/02/2024"]) == ["01/02/2024"]
    assert read(["13/02/2024", "02/13/2024"]) == ["13/02/2024", "02/13/2024"]
    with pytest.raises(FileError, match="'01/02/2024' could put the day or the month first"):
        load(["01/02/2024"], types={"x": "date"})


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=20),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_amounts_survive_any_marks(cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert read(cells, ";") == [amount / 100 for amount in cents]


@given(
    st.lists(st.dates(pd.Timestamp("1900").date(), pd.Timestamp("2100").date()), min_size=1),
    st.sampled_from(["%d/%m/%Y", "%m-%d-%Y", "%Y.%m.%d", "%d%b%Y", "%B %d, %Y"]),
)
def test_dates_survive_any_form(dates, form):
    cells = [date.strftime(form) for date in dates]
    assert read(cells, day_first=form.startswith("%d")) == list(map(pd.Timestamp, dates))
