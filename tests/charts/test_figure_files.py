import re
from xml.etree import ElementTree

import pytest

from kernet_core.charts.figure import DRAWER, KeyEntry
from kernet_core.errors import FileError


@pytest.fixture(scope="module")
def chart(study):
    return study.plot.curves()


def test_a_notebook_gets_a_short_name_and_a_picture_that_needs_no_network(chart):
    bundle = chart._repr_mimebundle_()
    assert bundle["text/plain"] == repr(chart) == f"Chart({chart.title!r})"
    assert "Number at risk" in bundle["image/svg+xml"]
    assert not re.search(r"<script|<image|\bhref=|@import", bundle["image/svg+xml"])


@pytest.mark.parametrize(
    ("name", "start"), [("a.svg", b"<svg"), ("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")]
)
def test_a_chart_is_saved_in_the_format_of_its_name(chart, tmp_path, name, start):
    chart.save(str(tmp_path / name))
    assert (tmp_path / name).read_bytes().startswith(start)


def test_an_unknown_format_is_refused_and_writes_nothing(chart, tmp_path):
    with pytest.raises(FileError, match=r"\.svg, \.png or \.pdf"):
        chart.save(tmp_path / "a.jpg")
    assert not list(tmp_path.iterdir())


def test_a_key_and_your_own_labels_are_in_the_file(chart):
    own = chart.with_key(KeyEntry("dashed", "Our forecast")).labelled("Figure 1", y="Alive")
    texts = [node.text for node in ElementTree.fromstring(own.svg()).iter()]
    assert {"Our forecast", "Figure 1", "Alive", chart.axis_label("x")} <= set(texts)
    assert chart.axis_label("y") not in texts
    assert chart.axis_label("y") in chart.svg()


def test_characters_that_xml_forbids_are_spelled_out(chart):
    svg = chart.labelled(x="a\x00b\x02\uffff\ud800").svg()
    assert r"a\x00b\x02\uffff\ud800" in [node.text for node in ElementTree.fromstring(svg).iter()]


def test_an_abort_in_drawing_costs_only_that_figure(chart):
    spec = {"mark": {"type": "text", "text": "\x02"}, "data": {"values": [{}]}, "title": "\x02"}
    assert DRAWER("vegalite_to_svg", spec) is None
    assert chart.svg().startswith("<svg")
