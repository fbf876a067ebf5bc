"""What a sheet shows but its values alone do not say, written into the cells before they are read.

The library that reads workbooks sees no number formats or formulas, and fills the whole rectangle
out to the farthest cell.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

UNCALCULATED = "(formula with no stored value)"
# A cell is astray when this many empty rows or columns lie between it and the table.
_GAPS = (1000, 100)
_MAX_ASTRAY = 20
_PERCENT_FORMATS = {"9", "10"}
_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^]]*\]|[_*].')
_OPEN = rb"<(?P<ns>\w+:|)c\b(?P<attributes>[^>]*)(?<!/)>"
_FORMULA = rb"<(?P=ns)f\b[^>]*(?:/>|>[^<]*</(?P=ns)f>)"
_NO_VALUE = re.compile(
    _OPEN + rb"\s*" + _FORMULA + rb"\s*(?:<(?P=ns)v ?/>|<(?P=ns)v></(?P=ns)v>)?\s*</(?P=ns)c>"
)
_NUMBER = re.compile(
    _OPEN
    + rb"\s*(?:"
    + _FORMULA
    + rb")?\s*<(?P=ns)v>(?P<value>[-+.\deE]+)</(?P=ns)v>\s*</(?P=ns)c>"
)
_PLACE = re.compile(rb'<(?:\w+:)?c\b[^>]*?\br="([A-Z]+\d+)"[^>]*(?<!/)>')
_ODS_PERCENT = re.compile(rb'office:value-type="percentage" office:value="([-+.\deE]+)"')


@dataclass
class Shown:
    """A workbook as it looks. `astray` names the far-off cells taken out of each sheet."""

    file: BinaryIO
    astray: dict[str, list[str]] = field(default_factory=dict)


def as_shown(file: BinaryIO) -> Shown:
    """An XLSX or ODS workbook with percentages as text, and with no formula silently empty."""
    archive, shown, changed = zipfile.ZipFile(file), Shown(file), {}
    members = archive.namelist()
    if "content.xml" in members:
        xml, count = _ODS_PERCENT.subn(_ods_percent, archive.read("content.xml"))
        changed = {"content.xml": xml} if count else {}
    elif "xl/workbook.xml" in members:
        styles = _percent_styles(archive) if "xl/styles.xml" in members else set()
        for sheet, member in _sheets(archive):
            xml = stored = archive.read(member)
            xml, shown.astray[sheet] = _without_strays(xml)
            if styles:
                xml = _NUMBER.sub(lambda cell: _with_percent(cell, styles), xml)
            if re.search(rb"[<:]f[ >/]", xml):
                xml = _NO_VALUE.sub(_with_warning, xml)
            changed |= {member: xml} if xml != stored else {}
    if changed:
        shown.file = io.BytesIO()
        with zipfile.ZipFile(shown.file, "w") as copy:
            for member in members:
                copy.writestr(member, changed.get(member) or archive.read(member))
    shown.file.seek(0)
    return shown


def _sheets(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """Each sheet's name and the member that holds it."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        member = posixpath.normpath(posixpath.join("/xl", targets.get(link, ""))).lstrip("/")
        if member in archive.namelist():
            yield sheet.get("name", ""), member


def _percent_styles(archive: zipfile.ZipFile) -> set[bytes]:
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = _PERCENT_FORMATS | {
        own.get("numFmtId")
        for own in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _LITERAL.sub("", own.get("formatCode", ""))
    }
    used = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % at for at, style in used if style.get("numFmtId") in formats}


def _with_percent(cell: re.Match[bytes], styles: set[bytes]) -> bytes:
    style = re.search(rb'\bs="(\d+)"', cell["attributes"])
    if not style or style[1] not in styles or re.search(rb'\bt="[^n]', cell["attributes"]):
        return cell[0]
    return _text_cell(cell, _percent(cell["value"]))


def _with_warning(cell: re.Match[bytes]) -> bytes:
    # A formula that gave "" has the type of text.
    calculated = b't="str"' in cell["attributes"]
    return cell[0] if calculated else _text_cell(cell, UNCALCULATED.encode())


def _text_cell(cell: re.Match[bytes], text: bytes) -> bytes:
    ns, attributes = cell["ns"], re.sub(rb'\s[st]="\w+"', b"", cell["attributes"])
    return b'<%sc%s t="str"><%sv>%s</%sv></%sc>' % (ns, attributes, ns, text, ns, ns)


def _ods_percent(cell: re.Match[bytes]) -> bytes:
    return b'office:value-type="string" office:string-value="%s"' % _percent(cell[1])


def _percent(share: bytes) -> bytes:
    return b"%.15g%%" % (100 * float(share))


def _without_strays(xml: bytes) -> tuple[bytes, list[str]]:
    """A few cells, far below or to the right of all the others, cannot be part of the table."""
    places = pa.array(_PLACE.findall(xml), pa.string())
    if not len(places):
        return xml, []
    letters = pc.utf8_rtrim(places, "0123456789").dictionary_encode()
    columns = np.array(list(map(_column_number, letters.dictionary.to_pylist())))[letters.indices]
    rows = pc.utf8_ltrim(places, "ABCDEFGHIJKLMNOPQRSTUVWXYZ").cast(pa.int64()).to_numpy()
    far = np.zeros(len(places), dtype=bool)
    for positions, gap in zip((rows, columns), _GAPS, strict=True):
        ordered = np.sort(positions)[-min(_MAX_ASTRAY, len(places) // 2) - 1 :]
        if (jumps := np.diff(ordered) > gap).any():
            far |= positions > ordered[jumps.argmax()]
    # Several cells in one row could be a record, however far down.
    lonely = far & (np.bincount(rows[far], minlength=rows.max() + 1)[rows] == 1)
    astray = places.filter(lonely | (far & (columns > columns[~far].max(initial=0)))).to_pylist()
    if astray:
        named = "|".join(astray).encode()
        cell = rb'(?s)<(\w+:|)c\b[^>]*\br="(?:%s)"[^>]*(?<!/)>.*?</\1c>' % named
        xml = re.sub(cell, b"", xml)
    return xml, astray


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))
