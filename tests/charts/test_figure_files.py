import re

import pytest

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
