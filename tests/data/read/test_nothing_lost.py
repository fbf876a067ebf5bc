"""No row that could be a record is dropped, and no cell turns blank or changes in silence."""

import datetime
import io
import struct
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

import kernet_core as kc
from kernet_core.data.read.column_types import retype
from kernet_core.data.read.formats import explained_failures
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.reading import Table, Upload, iter_frames, load_table
from kernet_core.errors import FileError, SettingError


def load(content, **options):
    if isinstance(content, openpyxl.Workbook):
        content.save(buffer := io.BytesIO())
        content = buffer.getvalue()
    content = content.encode() if isinstance(content, str) else content
    return load_table(Upload("export", content), ReadOptions(**options))


def column(cells, name="x", **options):
    table = load(f"{name},n\n" + "".join(f"{cell},1\n" for cell in cells), **options)
    return [None if pd.isna(value) else value for value in table.frame[name]]


def plain(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def records(n, labels=("NY", "CA", "TX")):
    rng = np.random.default_rng(n)
    numbers = {"age": rng.integers(30, 90, n), "months": rng.integers(1, 60, n)}
    return pd.DataFrame({"kind": rng.choice(labels, n), **numbers, "died": np.arange(n) % 2})


def line(label, values):
    return ",".join([label, *(f"{value:.2f}".removesuffix(".00") for value in values)]) + "\n"


def book(*rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook


@pytest.mark.parametrize("n", [4, 40, 700])
@pytest.mark.parametrize(
    "label", ["SD", "ALL", "Max", "Min", "Total", "Subtotal", "Total gastrectomy", "Sum Ting"]
)
def test_a_record_stays_whatever_it_is_called(label, n):
    for last in (f"{label},61,12,1\n", f"{label},,12,0\n"):
        table = load(records(n).to_csv(index=False) + last)
        assert len(table.frame) == n + 1 and not table.notes
    assert len(load(records(n, (label, "Subtotal hip")).to_csv(index=False)).frame) == n


@pytest.mark.parametrize("n", [12, 700])
@pytest.mark.parametrize(
    "footer",
    [["Total"], ["Mean"], ["SD"], ["Total", "Mean", "Min", "Max"], ["Mean", "SD"], ["Summe"]],
)
def test_summaries_go_and_the_record_above_them_stays(footer, n, tmp_path):
    frame = pd.concat([records(n), records(1, ["SD"])], ignore_index=True)
    names = {"Total": "sum", "Summe": "sum", "SD": "std"}
    summaries = [line(f, frame.iloc[:, 1:].agg(names.get(f, f.lower()))) for f in footer]
    (path := tmp_path / "report.csv").write_text(frame.to_csv(index=False) + "".join(summaries))
    assert plain(load_table(path).frame) == plain(frame)
    assert plain(pd.concat(part for part, _ in iter_frames(path, chunk_rows=50))) == plain(frame)


@pytest.mark.parametrize("n", [30, 1500])
def test_subtotals_go(n):
    frame = records(n).sort_values("kind")
    text = "kind,age,months,died\n" + "".join(
        part.to_csv(index=False, header=False) + line(f"{kind} Total", part.iloc[:, 1:].sum())
        for kind, part in frame.groupby("kind")
    )
    table = load(text + line("Grand Total", frame.iloc[:, 1:].sum()))
    assert plain(table.frame) == plain(frame) and table.notes == ("Skipped 4 totals rows.",)


def test_a_short_record_that_starts_with_a_hash_stays():
    assert len(load("order,t,note\n" + "#A1,5\n#A2,6,x\n" * 4 + "# the end, at last\n").frame) == 8


def test_read_table_warns_of_what_it_skips(recwarn):
    kc.read_table(io.StringIO("a,b,c\n1,2,3\n4,5,6\n"))
    assert not recwarn.list
    with pytest.warns(UserWarning, match="1 line above.*1 totals row.*1 cell of 'b'.*'n.d.'"):
        kc.read_table(io.StringIO("Title\na,b,c\n" + "1,2,3\n" * 9 + "1,n.d.,3\nTotal,18,30\n"))


def test_a_percentage_is_the_same_from_excel_and_csv():
    workbook = book(["share", "fine", "sign", "plain"], [0.45, 0.01234, 45, 0.45], [1, 0.07, 7, 1])
    for letter, shown in zip("ABC", ("0%", "0.000%", '0"%"'), strict=True):
        for cell in workbook.active[letter]:
            cell.number_format = shown
    table = load(workbook)
    expected = load("share,fine,sign,plain\n45%,1.234%,45,0.45\n100%,7%,7,1\n")
    pd.testing.assert_frame_equal(table.frame, expected.frame)
    assert table.options.earlier_file.units == {"share": "%", "fine": "%"}


def test_percentages_are_refused_where_training_stored_plain_numbers():
    trained = load(book(["share", "n"], [0.45, 1])).options.updated({"type": "share=number"})
    with pytest.raises(FileError, match=r"45 or 0\.45"):
        load_table(Upload("new", b"share,n\n45%,1\n"), trained)


def test_merged_cells_hold_for_every_row():
    rows = [["A", 5, 1], [None, 6, 0], [None, 7, 1], ["B", 8, 0], [None, 9, 1]]
    workbook = book(["Trial"], [], ["arm", "t", "died"], *rows, ["Taken from the trial's records"])
    for cells in ("A1:C1", "A4:A6", "A9:C9"):
        workbook.active.merge_cells(cells)
    table = load(workbook)
    assert plain(table.frame)["arm"] == ["A", "A", "A", "B", None]
    assert any("merged" in note for note in table.notes)


def test_errors_and_formulas_without_a_value_are_named():
    rows = [[n, n / 2, f"=A{n + 2}*2"] for n in range(30)]
    rows[3][1], rows[4][1], rows[5][0] = "#DIV/0!", "#N/A", "=1+1"
    table = load(book(["a", "ratio", "twice"], *rows))
    assert table.strays["ratio"] == {"#DIV/0!": 1} and sum(table.strays["a"].values()) == 1
    assert any("30 formulas in 'twice'" in loss for loss in table.losses)


@pytest.mark.parametrize("place", ["XFD7000", "ZZ140000", "A1048576", "XFD1"])
def test_a_stray_cell_far_away_is_passed_over(place):
    workbook = book(["t", "died"], *([n, n % 2] for n in range(1, 9)))
    workbook.active[place] = "oops"
    tracemalloc.start()
    table, peak = load(workbook), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.frame.shape == (8, 2) and place in table.notes[0] and peak < 5e7


def test_a_record_far_down_a_sheet_stays():
    workbook = book(["t", "died"], *([n, n % 2] for n in range(1, 9)))
    workbook.active["A3000"], workbook.active["B3000"] = 9, 1
    assert load(workbook).frame["t"].tolist() == list(range(1, 10))


def test_percentages_in_an_opendocument_sheet():
    def cell(attributes, text):
        return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"

    rows = [
        cell('office:value-type="string"', "share"),
        cell('office:value-type="percentage" office:value="0.455"', "46%"),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            '<table:table table:name="data">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert plain(load(buffer.getvalue()).frame) == {"share": [45.5]}


def test_padded_measurements_are_numbers_and_codes_are_not():
    sizes = ["051", "104", "007", "051", "120"]
    assert column(sizes) == [51, 104, 7, 51, 120]
    assert column(["0647", "0012", "1830"]) == [647, 12, 1830]
    assert column(sizes, "site_code") == sizes
    for codes in (["01", "02", "03"], ["02134", "10001", "94110"] * 2, ["004711", "008150"]):
        assert column(codes) == codes


@pytest.mark.parametrize(
    "top", ["75+ years", "75 years+", ">75 years", "≥ 75", "75 years or older"]
)
def test_a_top_class_is_a_number(top):
    assert column(["66 years", top, "01 year", top]) == [66, 75, 1, 75]
    assert column([top], types={"x": "number"}) == [75]


def test_other_open_ended_values_are_not():
    assert column([*range(60, 100), ">75"])[-1] is None
    for levels in (["18-24", "25-64", "65+"], ["0", "1+", "2+", "3+"], ["5 days", "9+ years"]):
        assert column(levels * 3) == levels * 3


@pytest.mark.parametrize("marker", ["2099-12-31", "31/12/2099", "12/31/2099"])
@pytest.mark.parametrize(
    "cells",
    [
        ["25/01/2024", "31/12/2099"],
        ["1/25/2024", "12/31/2099 11:59 PM"],
        ["2024-01-25", "2099-12-31"],
        ["45316", "73050"],
    ],
)
def test_a_date_is_a_blank_marker_however_it_is_written(marker, cells):
    expected, options = [pd.Timestamp("2024-01-25"), None], ReadOptions((marker,))
    assert column(cells, blanks=(marker,), types={"x": "date"}) == expected
    dates, strays = retype(pd.Series(cells), "date", options)
    assert np.isnat(dates).tolist() == [False, True] and not strays.any()
    stored = pd.DataFrame({"x": [datetime.date(2024, 1, 25), datetime.date(2099, 12, 31)]})
    assert plain(Table.from_frame("mine", stored, options).frame) == {"x": expected}


@pytest.mark.parametrize("word", ["José", "São Paulo", "£5 off", "naïve", "µg", "décès", "Tromsø"])
def test_a_few_accents_are_windows_1252(word):
    text = records(80).to_csv(index=False) + f"{word},50,3,1\n"
    assert load(text.encode("cp1252")).frame["kind"].iloc[-1] == word


def test_the_user_names_an_encoding():
    text = "city,n\nŁódź,1\n"
    table = load(text.encode("cp1250"), encoding="windows-1250")
    assert table.frame["city"][0] == "Łódź" and not table.notes
    for later in ("cp1250", "utf-8"):
        new = load_table(Upload("new", text.encode(later)), table.options)
        assert new.frame["city"][0] == "Łódź"
    assert list(load(text.encode("utf-8-sig"), encoding="UTF8").frame) == ["city", "n"]
    for unknown in ("klingon", "base64"):
        with pytest.raises(SettingError, match="no encoding called"):
            load(text, encoding=unknown)
    with pytest.raises(FileError, match="name its encoding"):
        load(text.encode("cp1250"), encoding="utf-8")


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_spss_and_stata_files_come_with_their_labels(write, tmp_path):
    frame = pd.DataFrame(
        {
            "dead": [0, 1] * 15,
            "pain": [1, 2, 3, 4, 5] * 6,
            "age": [*range(40, 69), 999],
            "seen": [datetime.date(2024, 1, 31)] * 30,
        }
    )
    labels = {
        "dead": {0: "alive", 1: "died"},
        "pain": {1: "none", 5: "worst"},
        "age": {999: "n.k."},
    }
    write(frame, path := tmp_path / "x", variable_value_labels=labels, column_labels={"age": "Age"})
    table = load(path.read_bytes())
    assert table.frame.iloc[0].tolist() == ["alive", 1, 40, pd.Timestamp("2024-01-31")]
    assert table.frame["pain"].max() == 5 and table.strays == {"age": {"n.k.": 1}}
    assert table.columns["label"].tolist() == ["", "", "Age", ""]
    assert load(path.read_bytes(), types={"dead": "number"}).frame["dead"].sum() == 15
    with pytest.raises(FileError, match="SAS, SPSS or Stata"):
        load(path.read_bytes()[:300])


def test_sas_transport_and_old_stata_files(tmp_path):
    frame = pd.DataFrame({"AVAL": [1.5, 2.0], "ARM": ["a", "b"]})
    pyreadstat.write_xport(frame, tmp_path / "adtte")
    frame.to_stata(tmp_path / "old", version=114, write_index=False)
    assert all(plain(kc.read_table(tmp_path / name)) == plain(frame) for name in ("adtte", "old"))


@pytest.mark.parametrize("rows_above", [1, 500, 400_000])
def test_a_huge_cell_is_named(rows_above):
    with pytest.raises(FileError, match="cell or lines too long"):
        load("a,b\n" + "1,abcd\n" * rows_above + f"2,{'x' * 10_000_000}\n3,y\n")


@pytest.mark.parametrize("error", [MemoryError(), pa.ArrowMemoryError("malloc of size 9 failed")])
def test_running_out_of_memory_is_named(error):
    with pytest.raises(FileError, match="does not fit in the memory"), explained_failures("big"):
        raise error


def test_an_oversized_sheet_is_named():
    workbook = book(["t", "died"], [1, 0])
    for row in range(1_000_000, 1_000_030):
        workbook.active[f"XFD{row}"] = 1
    with pytest.raises(FileError, match="sheet that is too large"):
        load(workbook)


def test_one_number_that_happens_to_be_a_sum_proves_nothing():
    frame = records(30).assign(complications=[1, 1] + [0] * 28)
    assert len(load(frame.to_csv(index=False) + "Total gastrectomy,61,12,1,2\n").frame) == 31


def test_a_control_character_in_every_row_is_still_text():
    assert column(["II\x02", "I\x02"] * 50) == ["II\x02", "I\x02"] * 50


def binary_workbook(name, number):
    """An XLSB file with a header and one cell."""

    def record(kind, body=b""):
        return bytes([kind, 1, len(body)] if kind > 127 else [kind, len(body)]) + body

    def text(words):
        return struct.pack("<I", len(words)) + words.encode("utf-16-le")

    cells = record(0, bytes(17)) + record(6, bytes(8) + text(name))
    cells += record(0, b"\1" + bytes(16)) + record(5, bytes(8) + struct.pack("<d", number))
    sheet = record(0x81) + record(0x94, struct.pack("<4I", 0, 1, 0, 0)) + record(0x91) + cells
    listing = record(0x9C, bytes(8) + text("r") + text("data")) + record(0x90) + record(0x9D)
    links = '<Relationships><Relationship Id="r" Target="worksheets/a.bin"/></Relationships>'
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.bin", listing)
        archive.writestr("xl/_rels/workbook.bin.rels", links)
        archive.writestr("xl/worksheets/a.bin", sheet + record(0x92) + record(0x82))
    return Upload("new", buffer.getvalue())


def test_a_binary_workbook_cannot_feed_a_column_of_percentages():
    new = binary_workbook("share", 0.45)
    assert load_table(new, load("share,n\n0.3,1\n").options).frame["share"].tolist() == [0.45]
    with pytest.raises(FileError, match=r"45% cannot be told from 0\.45"):
        load_table(new, load("share,n\n30%,1\n").options)


@pytest.mark.parametrize("never", ["2999-01-01", "31/12/2999"])
def test_a_date_in_2999_is_a_blank(never):
    table = load("n,end\n" + f"1,2024-01-31\n2,{never}\n" * 10)
    assert table.frame["end"].isna().sum() == 10 and not table.strays
