import csv
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernet_core.errors import FileError
from kernet_core.storage.exports import table_bytes, write_table

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\n=1", "\u00a0=1", "＝1", "-1\n=1"]
TEXT_TYPES = [object, "string", "string[pyarrow]", "category", pd.ArrowDtype(pa.string())]


def cells(frame):
    return list(csv.reader(io.StringIO(table_bytes(frame).decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("dtype", TEXT_TYPES, ids=str)
def test_formulas_are_inert_in_cells_and_headers(dtype):
    frame = pd.DataFrame({"=1+1": pd.Series([*FORMULAS, "a=b", None], dtype=dtype), "-x": 0})
    header, *rows = cells(frame)
    assert header == ["'=1+1", "'-x"]
    assert [row[0] for row in rows] == [*(f"'{text}" for text in FORMULAS), "a=b", ""]


def test_a_csv_begins_with_the_one_mark_by_which_excel_knows_its_accents(tmp_path):
    frame = pd.DataFrame({"Région": ["Zoë", "Köln"]})
    write_table([frame[:1], frame[1:]], tmp_path / "a.csv")
    expected = '\ufeff"Région"\n"Zoë"\n"Köln"\n'.encode()
    assert (tmp_path / "a.csv").read_bytes() == table_bytes(frame) == expected
    assert pd.read_csv(tmp_path / "a.csv").equals(frame)


def test_negative_numbers_stay_numbers():
    numbers = [-1.5, -2.0, -1e-9]
    frame = pd.DataFrame({"float": numbers, "text": ["-1.5", "-2", "-1e-9"]}).assign(
        mixed=pd.Series(numbers, dtype=object), levels=pd.Categorical(numbers)
    )
    read = pd.read_csv(io.BytesIO(table_bytes(frame)))
    np.testing.assert_array_equal(read.to_numpy(float).T, [numbers] * 4)


@given(st.text('=+-@ \t\n",1aé', min_size=1, max_size=6))
def test_any_text_comes_back_whole_and_never_as_a_formula(text):
    cell = cells(pd.DataFrame({"a": [text], "b": 0}))[1][0]
    assert cell in (text, f"'{text}")
    if cell.lstrip().startswith(tuple("=+-@")):
        float(cell)


def test_parquet_keeps_text_as_it_is():
    frame = pd.DataFrame({"=1+1": FORMULAS})
    assert pd.read_parquet(io.BytesIO(table_bytes(frame, ".parquet"))).equals(frame)


@pytest.mark.parametrize(("name", "read"), [("a.CSV", pd.read_csv), ("a.parquet", pd.read_parquet)])
def test_parts_make_one_table_even_if_one_is_blank_or_empty(tmp_path, name, read):
    frame = pd.DataFrame({"id": [None, "b", "c"], "risk": [np.nan, 0.25, 1 / 3]})
    blank = frame[:1].astype({"id": "category"})
    write_table([blank, frame[:0], frame[1:]], tmp_path / name)
    pd.testing.assert_frame_equal(read(tmp_path / name).fillna(0), frame.fillna(0))


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(FileError, match=r"\.csv or \.parquet"):
        write_table([], tmp_path / "scores.xlsx")
