"""Tables that bring their own types take the same path as text, and keep those types."""

import datetime
import decimal
import io
import uuid

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kernet_core.analysis.distributed.partitions import Partitions, Workers
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.reading import Table, Upload, iter_frames, load_table
from kernet_core.errors import FileError

EXPORT = "id,plan,total,seats,joined,paid\n" + "".join(
    f"C{i},{('Pro', 'pro', 'Basic', 'Pro')[i % 4]},{' ' if i == 3 else i * 10.5},"
    f"{-99 if i == 5 else i % 4},2024-01-{i + 1:02},{i % 2 == 0}\n"
    for i in range(24)
)


def parquet(table):
    pq.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


def plain(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.set_index("id"),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.assign(joined=pd.to_datetime(frame["joined"]).dt.date),
        pa.Table.from_pandas,
        pl.from_pandas,
    ],
)
@pytest.mark.parametrize("options", [{}, {"blanks": ("-99",)}, {"types": {"seats": "category"}}])
def test_a_table_in_memory_reads_as_its_file_does(convert, options):
    reading, frame = ReadOptions(**options), pd.read_csv(io.StringIO(EXPORT))
    assert frame["total"].dtype == object
    expected = load_table(Upload("export.csv", EXPORT.encode()), reading).frame
    pd.testing.assert_frame_equal(Table.from_frame("mine", convert(frame), reading).frame, expected)
    pd.testing.assert_frame_equal(frame, pd.read_csv(io.StringIO(EXPORT)))


def test_stored_numbers_have_no_marks_to_interpret():
    frame = pd.DataFrame({"dose": [1.234, 250, np.inf], "mixed": [1.234, "?", "n.d."]})
    table = Table.from_frame("mine", frame, ReadOptions(decimal=",", types={"mixed": "number"}))
    assert plain(table.frame) == {"dose": [1.234, 250, None], "mixed": [1.234, None, None]}


def test_declared_categories_stay_categories():
    frame = pd.DataFrame({"stage": pd.Categorical([1, 2, None]), "band": pd.cut([1, 5, 9], [0, 6])})
    read = Table.from_frame("mine", frame).frame
    assert plain(read) == {"stage": ["1", "2", None], "band": ["(0, 6]", "(0, 6]", None]}


def test_durations_keep_their_unit():
    lasted = pd.DataFrame({"t": pd.to_timedelta([36, 12], unit="h"), "n": [1, 2]})
    saved = (lasted.to_parquet(), lasted.to_csv(index=False).encode())
    for table in (Table.from_frame("mine", lasted), *(load_table(Upload("t", s)) for s in saved)):
        assert table.frame["t"].tolist() == [1.5, 0.5]
        assert (table.time_unit("t"), table.time_unit("n")) == ("days", "")
    for cell, unit in (("324 days", "days"), ("3 Monate", "months"), ("5 kg", "")):
        table = load_table(Upload("t", f"t,n\n{cell},1\n".encode()))
        assert table.time_unit("t") == unit
        assert load_table(Upload("new", b"t,n\n7,1\n"), table.options).time_unit("t") == unit


def test_parquets_rarer_types(tmp_path):
    key = uuid.UUID(int=7)
    frame = pd.DataFrame(
        {
            "month": pd.PeriodIndex(["2024-03", None], freq="M"),
            "price": [decimal.Decimal("1.234"), None],
            "small": np.float32([0.1, 2]),
            "ends": [datetime.date(2024, 1, 31), datetime.date(9999, 12, 31)],
        },
        index=pd.RangeIndex(101, 103, name="patient"),
    )
    table = pa.Table.from_pandas(frame).append_column("key", pa.array([key.bytes, None], pa.uuid()))
    (path := tmp_path / "rare.parquet").write_bytes(parquet(table))
    expected = {
        "patient": [101, 102],
        "month": [pd.Timestamp("2024-03-01"), None],
        "price": [1.234, None],
        "small": [0.1, 2],
        "ends": [pd.Timestamp("2024-01-31"), None],
        "key": [str(key), None],
    }
    assert plain(load_table(path).frame) == expected and not load_table(path).strays
    assert plain(pd.concat(part for part, _ in iter_frames(path, chunk_rows=1))) == expected
    parts = Partitions.open(path, ReadOptions()).sample(Workers(None), 10, 0).frame
    assert plain(parts) == {name: expected[name] for name in parts} and len(parts.columns) >= 5


def test_raw_bytes_are_skipped_on_every_path(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5], "scan": [b"\xff\xfe\x80", None], "tags": [[1], [2]]})
    frame.to_parquet(path := tmp_path / "scans.parquet")
    partitions = Partitions.open(path, ReadOptions())
    for table in (
        load_table(path),
        Table.from_frame("mine", frame),
        partitions.sample(Workers(None), 10, 0),
    ):
        assert plain(table.frame) == {"x": [1.5, 2.5]} and "'scan'" in table.notes[0]
    assert plain(partitions.parts()[0].compute()) == {"x": [1.5, 2.5]}


def test_the_sample_settles_the_type_of_every_partition():
    frame = pd.DataFrame({"total": [*map(str, range(39)), "n.d."], "code": ["x"] * 20 + ["1"] * 20})
    source = dd.from_pandas(frame, npartitions=2)
    options = Partitions.open(source, ReadOptions()).sample(Workers(None), 100, 0).options
    last = Partitions.open(source, options).parts()[1].compute()
    assert last["total"].sum() == sum(range(20, 39)) and set(last["code"]) == {"1"}
    assert last.attrs["strays"] == {"total": {"n.d.": 1}}


def test_what_is_no_table_is_named():
    with pytest.raises(FileError, match="not a list"):
        Table.from_frame("mine", [1, 2])
    with pytest.raises(FileError, match="no rows"):
        Table.from_frame("mine", pd.DataFrame({"x": []}))


def test_partitions_agree_on_their_types():
    source = dd.from_pandas(pd.DataFrame({"price": [1, 2, 3.5, 4], "n": 1}), npartitions=2)
    for part in Partitions.open(source, ReadOptions()).parts():
        assert list(part.compute().dtypes) == [float, int]
