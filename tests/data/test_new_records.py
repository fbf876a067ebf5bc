"""Files to score: read in chunks as they are read whole, and read as the training file was."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernet_core.data.features.encoding import Encoding
from kernet_core.data.features.kinds import NumberFeature
from kernet_core.data.read import delimited
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.reading import Scan, Upload, iter_frames, load_table
from kernet_core.errors import FileError


def plain(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def in_chunks(path, options, size=100):
    parts = iter_frames(path, options, chunk_rows=size)
    return pd.concat([frame for frame, _ in parts], ignore_index=True)


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".parquet"])
def test_what_settles_a_type_comes_only_in_the_last_row(tmp_path, suffix):
    n = 25_000
    columns = {
        "id": [*map(str, range(1, n)), "007"],
        "long": ["5"] * (n - 1) + ["1234567890123456789"],
        "amount": ["1.234"] * (n - 1) + ["1.234,5"],
        "when": ["01/02/2024"] * (n - 1) + ["13/02/2024"],
        "plan": ["pro"] * (n // 3) + ["Pro"] * (n - n // 3),
        "age": ["40"] * (n - 1) + ["old"],
    }
    path = tmp_path / f"late{suffix}"
    frame = pd.DataFrame(columns)
    frame.to_parquet(path) if suffix == ".parquet" else frame.to_csv(path, sep=";", index=False)
    options = ReadOptions(types={"absent": "date"})
    parts, fractions = zip(*iter_frames(path, options, chunk_rows=6_000), strict=True)
    assert len(parts) == 5 and sorted(fractions) == list(fractions) and fractions[-1] == 1
    assert parts[-1].attrs["strays"] == {"age": {"old": 1}}
    assert parts[0].iloc[0].tolist() == ["1", "5", 1234, pd.Timestamp("2024-02-01"), "Pro", 40]
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), load_table(path).frame)


CELLS = [
    *("1", "1.0", "01", "250", "-3", "1,5", "1.5", "1,000", "1.000", "1,000,000", "1.000,5", "1e3"),
    *("$5", "5 kg", "9999999999999999", "", "NA", "-", "+", "inf", "a", "A", "true", "FALSE"),
    *("2024-01-31", "01/02/2024", "13/02/2024", "02/13/2024", "9999-12-31", "Total", '"x\ny"'),
]
COLUMN = st.lists(st.sampled_from(CELLS), min_size=1, max_size=3).flatmap(
    lambda cells: st.lists(st.sampled_from(cells), min_size=12, max_size=12)
)


@settings(max_examples=15)
@given(
    st.tuples(COLUMN, COLUMN),
    st.integers(20, 60),
    st.sampled_from(["", "Total;;;\n", ";;;\nSum;3630;;\nMean;6;;\n;;;\n"]),
    st.sampled_from([{}, {"x": "number"}, {"x": "category"}, {"x": "date"}]),
)
def test_chunks_of_any_size_read_as_the_whole_file(tmp_path_factory, columns, size, footer, types):
    rows = [f"r{at};{at};{x};{y}\n" for at, (x, y) in enumerate(zip(*columns, strict=True))]
    rows *= 55
    path = tmp_path_factory.getbasetemp() / "new.csv"
    path.write_text("id;n;x;y\n" + "".join(rows) + footer)
    options = ReadOptions(types=types)
    try:
        whole = load_table(path, options).frame
    except FileError:
        with pytest.raises(FileError):
            in_chunks(path, options, size)
    else:
        assert len(whole) == 660
        pd.testing.assert_frame_equal(in_chunks(path, options, size), whole, check_exact=True)


def test_a_record_that_is_all_blank_keeps_its_place(tmp_path):
    (path := tmp_path / "new.csv").write_text("a,b\n1,x\n,\n2,y\n,\n")
    assert plain(in_chunks(path, ReadOptions())) == {"a": [1, None, 2], "b": ["x", None, "y"]}


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2**14)
    peaks = []
    for n in (30_000, 150_000):
        path = tmp_path / f"{n}.csv"
        path.write_text("id,x\n" + "".join(f"customer {row:08d},{row % 7}\n" for row in range(n)))
        before = pa.total_allocated_bytes()
        parts = iter_frames(path, chunk_rows=5_000)
        peaks.append(max(pa.total_allocated_bytes() - before for _ in parts))
    assert peaks[1] < 1.5 * peaks[0]


TRAINING = [
    "site\tplan\tgrade\ttest\tprice\tseats\tterm\tjoined\tpaid\n",
    "01\tPro\t1\t+\t12,5\t1.200\t12 months\t01/02/2024\tTRUE\n",
    "02\tBasic\t2\t-\t7,25\t900\t1 month\t25/02/2024\tFALSE\n",
    "10\t-\t3a\t?\t-99\t15\t6 months\t\t\n",
]


@pytest.fixture(scope="module")
def encode():
    """Model inputs for the rows of a new file, read with the options that a model hands on."""
    content = (TRAINING[0] + "".join(TRAINING[1:]) * 6).encode()
    table = load_table(Upload("training.tsv", content), ReadOptions(blanks=("-99",)))
    encoding = Encoding.fit(table.frame)
    assert encoding.columns == list(table.frame)
    types = {
        feature.name: "number" if isinstance(feature, NumberFeature) else "category"
        for feature in encoding.features
    }

    def encoded(*lines):
        new = load_table(
            Upload("new", "".join(lines).encode()), replace(table.options, types=types)
        )
        return encoding.transform(new.frame)

    return encoded, encoding.transform(table.frame[:3])


@pytest.mark.parametrize("row", range(3))
def test_a_row_alone_reads_as_it_did_in_training(encode, row):
    encoded, expected = encode
    np.testing.assert_array_equal(encoded(TRAINING[0], TRAINING[1 + row]), expected[[row]])


@pytest.mark.parametrize(
    "line",
    [
        "1,PRO,1.0,+,12.5,1200,12,2024-02-01,true\n",
        "1,0; pro ;01;+;12,50;1 200;12 months;1 Feb 2024;True\n",
    ],
)
def test_a_row_written_another_way(encode, line):
    encoded, expected = encode
    header = TRAINING[0].replace("\t", ";" if ";" in line else ",")
    np.testing.assert_array_equal(encoded(header, line), expected[[0]])


def test_the_marks_of_training_give_way_to_those_that_a_new_file_proves(encode):
    encoded, expected = encode
    line = TRAINING[1].replace("12,5", "12.5").replace("1.200", "1,200")
    np.testing.assert_array_equal(encoded(TRAINING[0], line), expected[[0]])


def test_a_decimal_mark_chosen_for_training_gives_way_in_a_file_of_another_make():
    options = load_table(Upload("training", b"a;b\n1.200;1\n"), ReadOptions(decimal=",")).options
    assert load_table(Upload("new", b"a;b\n1.200;2\n"), options).frame["a"][0] == 1200
    assert load_table(Upload("new", b"a,b\n1.200,2.5\n"), options).frame["a"][0] == 1.2


def test_another_unit_is_refused(encode):
    with pytest.raises(FileError, match="'term' is in 'year' here, but was in 'month'"):
        encode[0](TRAINING[0], TRAINING[1].replace("12 months", "2 years"))


def test_one_survey_serves_several_readings(tmp_path):
    (path := tmp_path / "new.csv").write_text("id,t,x\n1,5 days,1.234\n2,7 days,250\n")
    scan = Scan(path)
    assert scan.columns == ["id", "t", "x"] and scan.n_rows == 2
    ((frame, _),) = scan.frames(ReadOptions(types={"id": "category"}), ["id", "t"])
    assert plain(frame) == {"id": ["1", "2"], "t": [5, 7]}
    assert frame.attrs["options"].time_unit("t") == "days"
    ((frame, _),) = scan.frames(ReadOptions(decimal=","), ["x"])
    assert plain(frame) == {"x": [1234, 250]}
