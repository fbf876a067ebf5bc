import datetime
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernet_core as kc
from kernet_core.data.read import limits
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.reading import Table, Upload, load_table
from kernet_core.errors import FileError, KernetError, SettingError

HEADER = "id,plan,city,price,days,status"
ROWS = [
    f"{i:03d},{('Basic', 'None', 'Pro')[i % 3]},{('Zürich', 'São Paulo')[i % 2]},"
    f"{10.25 + i},{30 * i},{i % 2}"
    for i in range(1, 13)
]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"


def load(content, **options):
    content = content.encode() if isinstance(content, str) else content
    return load_table(Upload("export.csv", content), ReadOptions(**options))


def lines(*parts):
    return "\n".join(parts) + "\n"


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def plain(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def test_clean_file():
    frame = load(CLEAN).frame
    assert frame.iloc[0].tolist() == ["001", "None", "São Paulo", 11.25, 30, 1]
    assert list(map(str, frame.dtypes)) == [
        "string",
        "category",
        "category",
        "float64",
        "int64",
        "int64",
    ]
    assert isinstance(frame.index, pd.RangeIndex)


FORMS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "european": CLEAN.replace(",", ";").replace(".", ",").encode("cp1252"),
    "excel unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "bare CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": "Title\r\r\n" + CLEAN.replace("\n", "\r\r\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "no last line end": CLEAN.rstrip(),
    "titles": "Customer report\nExported:,2024-01-31\n\n" + CLEAN,
    "title full of commas": "Plans, cities, prices, days, and, so, on, and, on\n" + CLEAN,
    "long preamble": "A line of notes\n" * 80 + CLEAN,
    "many comments": "# a comment\n" * 400 + CLEAN,
    "three headers": lines(HEADER, "Key,Tier,Town,Fee,Time,Gone", "c:1,c:2,c:3,c:4,c:5,c:6", *ROWS),
    "padded title": "Customer report,,,,,\n,,,,,\n" + CLEAN,
    "title over two lines": '"Customer\nreport"\n' + CLEAN,
    "comments": "#a,b,c,d,e,f\n#1,1,1,1,1,1\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group headings": "Who,,Where,Money,Outcome,\n" + CLEAN,
    "units": lines(HEADER, ",,,USD,days,", *ROWS),
    "empty rows": lines(HEADER, *ROWS[:3], ",,,,,", "", "  ", *ROWS[3:], ",,,,,"),
    "empty columns": lines(*(f",{line},," for line in [HEADER, *ROWS])),
    "rows end in a comma": lines(HEADER, *(f"{row}," for row in ROWS)),
    "some rows end in a comma": lines(HEADER, *(r + "," * (i % 3) for i, r in enumerate(ROWS))),
    "header ends in a comma": lines(HEADER + ",", *ROWS),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": lines(*('"' + r.replace(",", '", "') + '"' for r in [HEADER, *ROWS])),
    "letter case": CLEAN.replace("Pro", "PRO", 1).replace("Basic", "basic ", 1),
    "split accents": CLEAN.replace("ü", "u\u0308", 2),
    "files joined": lines(HEADER, *ROWS[:5], HEADER, *ROWS[5:]),
    "totals": CLEAN + "Total,,,201,2340,6\n",
    "totals, means and a footnote": CLEAN
    + "Total général,,,201,2340,6\nMean:,,,17,195,0.5\n,,,,,\nMade by the sales team,,,,,\n",
    "subtotals": lines(HEADER, *ROWS[:6], "Subtotal,,,82,630,3", *ROWS[6:], "Grand Total,,,2,2,6"),
    "psql": lines(*(r.replace(",", " | ") for r in [HEADER, "----+----", *ROWS, "(12 rows)"])),
    "marked files joined": lines("\ufeff" + HEADER, *ROWS[:5], "\ufeff" + HEADER, *ROWS[5:]),
    "sql footer": CLEAN + "\n(12 rows affected)\n",
    "excel's guard for zeros": lines(HEADER, *(f'="{row[:3]}"{row[3:]}' for row in ROWS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_like_the_clean_file(form):
    pd.testing.assert_frame_equal(load(FORMS[form]).frame, load(CLEAN).frame)


def test_parquet_and_excel_read_like_the_clean_file():
    clean = load(CLEAN).frame
    pd.testing.assert_frame_equal(load(clean.to_parquet()).frame, clean)
    rows = [["Report"], [], list(clean.columns), *clean.astype(object).to_numpy().tolist()]
    table = load(workbook(cover=[["Read me"]], data=rows))
    pd.testing.assert_frame_equal(table.frame, clean)
    assert table.sheets == ("cover", "data")
    assert "Read the sheet 'data', one of 2." in table.notes


def test_excel_sheets_dates_and_numbers_typed_as_text():
    day = datetime.date(2024, 2, 1)
    content = workbook(
        big=[["a", "b"], *[[1, 2]] * 9],
        small=[["when", "dose", "typed"], [day, 1.234, "1,5"], [None, 2.345, "2,5"]],
    )
    frame = load(content, sheet="small").frame
    assert plain(frame) == {
        "when": [pd.Timestamp(day), None],
        "dose": [1.234, 2.345],
        "typed": [1.5, 2.5],
    }
    with pytest.raises(FileError, match=r"no sheet 'other'.*big, small"):
        load(content, sheet="other")


def test_excel_passes_over_a_hidden_sheet():
    book = openpyxl.load_workbook(io.BytesIO(workbook(data=[["x"], [1]], codes=[["k"], [1], [2]])))
    book["codes"].sheet_state = "hidden"
    book.save(buffer := io.BytesIO())
    assert plain(load(buffer.getvalue()).frame) == {"x": [1]}


def test_excel_columns_that_mix_stored_numbers_and_text():
    content = workbook(data=[["seats", "dose"], [950, 1.234], ["1.200", "2.500"]])
    assert plain(load(content, decimal=",").frame) == {"seats": [950, 1200], "dose": [1.234, 2.5]}
    with pytest.raises(FileError, match="decimal mark"):
        load(workbook(data=[["seats"], [950], ["1.200"]]))


def test_dates_that_excel_half_converted_in_the_wrong_order():
    days = [datetime.date(2024, 3, day) for day in range(1, 21)]
    cells = [d.replace(month=d.day, day=3) if d.day <= 12 else f"{d:%d/%m/%Y}" for d in days]
    table = load(workbook(data=[["when", "n"], *([cell, 1] for cell in cells)]))
    assert table.frame["when"].dt.date.tolist() == days and "Swapped" in table.notes[0]


def test_parquet_keeps_values_exactly():
    frame = pd.DataFrame(
        {
            "x": np.random.default_rng(0).normal(size=3) * 1e-7,
            "big": pd.array([2**62 + 1, None, 5], dtype="Int64"),
            "when": pd.to_datetime(["2024-02-01 12:00"] * 3).tz_localize("Europe/Paris"),
            "lasted": pd.to_timedelta([36, 0, 12], unit="h"),
            "tags": [[1], [], [2]],
        }
    )
    table = load(frame.to_parquet(), decimal=",")
    assert table.frame["x"].tolist() == frame["x"].tolist()
    assert table.frame["big"][0] == str(2**62 + 1)
    assert table.frame["when"][0] == pd.Timestamp("2024-02-01 11:00")
    assert table.frame["lasted"].tolist() == [1.5, 0, 0.5]
    assert "tags" in table.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        '"","time","arm"\n"1",5,"a b"\n"2",7,"c"\n',
        '"time"\t"arm"\n"1"\t5\t"a b"\n"2"\t7\t"c"\n',
        '"time" "arm"\n"1" 5 "a b"\n"2" 7 "c"\n',
    ],
)
def test_r_row_names(text):
    assert plain(load(text).frame) == {"row": [1, 2], "time": [5, 7], "arm": ["a b", "c"]}


def test_details_above_a_narrow_table():
    frame = load("Study:,ABC\nRows:,3\n\ntime,status\n5,1\n6,0\n7,1\n").frame
    assert plain(frame) == {"time": [5, 6, 7], "status": [1, 0, 1]}


def test_plain_ascii_needs_no_note():
    assert load("a,b\n1,2\n").notes == ()


def test_hash_marks_can_be_names_and_data():
    assert plain(load("# a note\n#id,time\n1,5\n2,7\n").frame) == {"#id": [1, 2], "time": [5, 7]}
    assert plain(load("order,time\n#1,5\n#2,7\n").frame)["order"] == ["#1", "#2"]


def test_rows_that_leave_off_their_last_blanks():
    frame = load(lines("a\tb\tc", *["1\t2\t3", "4\t5", "6"] * 3)).frame
    assert plain(frame[:3]) == {"a": [1, 4, 6], "b": [2, 5, None], "c": [3, None, None]}


def test_records_that_look_like_furniture_stay():
    frame = load(
        lines(
            "surgery,age,size", "Total,unknown,NA", *["Total,50,2", "Partial,60,3"] * 4, "Total,1,1"
        )
    ).frame
    assert len(frame) == 10


def test_users_text_stays_as_typed():
    texts = ["<img src=x>", "![a](b)", "$5-$10", "a.b[0]", "=1+1", 'say "hi", twice\nover']
    frame = pd.DataFrame({text.replace("\n", " "): texts for text in texts})
    assert plain(load(frame.to_csv(index=False)).frame) == plain(frame)


def test_prose_over_several_lines_is_no_stray_quote():
    text = "Flat 2, 1 High St, Oldtown, Kent,\nEngland, UK"
    assert load(pd.DataFrame({"a": [1], "b": text, "c": 2}).to_csv(index=False)).frame.b[0] == text


def test_repeated_and_missing_names():
    assert list(load("a,a,,a (2),b\n1,2,3,4,5\n").frame) == ["a", "a (3)", "column 3", "a (2)", "b"]


def test_accents_far_down_a_large_file():
    text = "name,x\n" + "plain words here,1\n" * 150_000 + "Müller,2\n"
    assert load(text).frame["name"].iloc[-1] == "Müller"
    with pytest.raises(FileError, match="Save it again as UTF-8"):
        load(text.encode("cp1252"))


@pytest.mark.parametrize("shift", range(3))
def test_a_letter_that_straddles_the_first_block(shift):
    table = load("n" * (shift + 1) + ",x\n" + ("東京" * 50 + ",1\n") * 8_000)
    assert set(table.frame.iloc[:, 0]) == {"東京" * 50} and not table.notes


def zipped(name, content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


BAD_FILES = {
    "empty": (b"", "is empty"),
    "spaces": (b" \n\n", "is empty"),
    "header alone": (HEADER, "no rows"),
    "no header": (lines(*ROWS), "no header"),
    "picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "a picture"),
    "noise": (np.random.default_rng(0).bytes(5000), "not a table"),
    "spss": (b"$FL2@(#) SPSS DATA FILE", "SPSS"),
    "zip": (zipped("a.csv", CLEAN), "Unpack"),
    "cut text": (CLEAN[:-12], "cut off"),
    "cut long text": (lines(HEADER, *ROWS * 50)[:-12], "cut off"),
    "cut in quotes": ('a,b\n1,"x"\n2,"unfini', "cut off"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-20], "cut off"),
    "cut excel": (workbook(a=[["x"], [1]])[:-200], "cut off"),
    "cut parquet": (pd.DataFrame({"x": [1]}).to_parquet()[:-20], "cut off"),
    "stray separator": (CLEAN.replace("São Paulo", "São, Paulo", 1), "starts '001,.*7 fields"),
    "open quote": (lines("a,b,c", *["1,1,x"] * 400, '2,2,"y', "3,3,z", "4,4,z"), "never closed"),
    "two stray quotes": (
        lines(HEADER, *ROWS[:3], '4,"Pro,a,1,2,1', *ROWS[4:6], '7,"Pro,b,1,2,1', *ROWS[7:]),
        "before 'Pro,a.*never closed",
    ),
    "backslashed quotes": (lines("a,b", '1,"x"', '2,"y"', r'3,"say \"hi, you\""'), "backslashes"),
    "decimal commas between commas": (lines("id,x,t", "a,1,5,7", "b,2,5,9"), "holds the separator"),
    "one row with another separator": (CLEAN + "013;Pro;São Paulo;1;2;1\n", "1 field"),
    "one endless line": ("a," * 1_100_000, "lines too long"),
    "two separators": (lines(HEADER, *ROWS * 30, *(f"{i}; a; b" for i in range(40))), "1 field"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_bad_files_get_a_message(kind):
    content, message = BAD_FILES[kind]
    with pytest.raises(FileError, match=message):
        load(content)


@pytest.mark.parametrize(
    ("limit", "value", "content", "message"),
    [
        ("MAX_UPLOAD_BYTES", 100, CLEAN, "larger than the limit"),
        ("MAX_UNPACKED_UPLOAD_BYTES", 300, gzip.compress(CLEAN.encode()), "once unpacked"),
        ("MAX_UNPACKED_WORKBOOK_BYTES", 300, zipped("xl/a.xml", CLEAN), "once unpacked"),
        ("MAX_ROWS", 10, CLEAN, "12 rows"),
        ("MAX_COLUMNS", 5, CLEAN, "6 columns"),
        ("MAX_CELLS", 50, CLEAN, "72 cells"),
    ],
    ids=lambda value: value if str(value).startswith("MAX") else "",
)
def test_limits(monkeypatch, limit, value, content, message):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(FileError, match=message):
        load(content)


def test_names_are_only_names(tmp_path):
    (tmp_path / "a1.csv").write_text("x\n1\n")
    (tmp_path / "a[1]*'é.csv").write_text("x\n2\n")
    assert kc.read_table(tmp_path / "a[1]*'é.csv")["x"].tolist() == [2]
    assert load_table(Upload(str(tmp_path / "a1.csv"), b"x\n3\n")).frame["x"].tolist() == [3]
    with pytest.raises(FileError, match="no file at"):
        kc.read_table(tmp_path / "a*.csv")


def test_read_table_takes_a_file_object_and_checks_its_options():
    frame = kc.read_table(io.BytesIO(b"x,y\n1,-99\n2,5\n"), blanks=[-99], types={"x": "category"})
    assert plain(frame) == {"x": ["1", "2"], "y": [None, 5]}
    for types, message in (
        ({"z": "number"}, "no column 'z'"),
        ({"X": "number"}, "Did you mean 'x'"),
        ({"x": "int"}, "number, category"),
    ):
        with pytest.raises(SettingError, match=message):
            kc.read_table(io.BytesIO(b"x\n1\n"), types=types)


def test_digest_follows_bytes_and_options():
    digests = [load(CLEAN), load(CLEAN), load(CLEAN + "\n"), load(CLEAN, blanks=("Pro",))]
    assert len({table.digest for table in digests}) == 3


def test_table_from_a_frame_and_its_summary():
    frame = pd.DataFrame({"x": [np.nan, 2.0], 7: ["a", "a"]}, index=[5, 9])
    table = Table.from_frame("mine", frame)
    assert table.columns.to_numpy().tolist() == [
        ["x", "number", 1, 1, "2"],
        ["7", "category", 0, 1, "a"],
    ]
    assert list(table.frame.index) == [0, 1] and list(frame.index) == [5, 9]
    assert table.digest != Table.from_frame("mine", frame.assign(x=1.0)).digest


@given(
    st.lists(
        st.tuples(
            st.floats(allow_nan=False, allow_infinity=False, min_value=-1e14, max_value=1e14),
            st.text('abé;,|"\t\n #', max_size=8).map(lambda text: f"<{text}>"),
            st.integers(-(10**9), 10**9),
        ),
        min_size=1,
        max_size=30,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_what_pandas_writes_is_read_back(rows, separator, line_end):
    frame = pd.DataFrame(rows, columns=["x", "text", "n"])
    text = frame.to_csv(index=False, sep=separator, lineterminator=line_end)
    assert plain(load(text, decimal=".", types={"text": "category"}).frame) == plain(frame)


@given(st.integers(0, len(CLEAN)), st.integers(0, 40), st.binary(max_size=6))
def test_damage_never_ends_in_a_traceback(at, lost, junk):
    content = CLEAN.encode()
    try:
        table = load(content[:at] + junk + content[at + lost :])
    except KernetError as error:
        assert "export.csv" in str(error) or "column" in str(error)
    else:
        assert len(table.columns) == table.frame.shape[1]
