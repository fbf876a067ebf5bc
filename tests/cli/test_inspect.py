import json

import pytest
from click.testing import CliRunner

from kernet_core.cli import kernet

COUNTS = "t,status,count\n1,failed,1\n2,sold,2\n,failed,1\n3,failed,2\n4,running,5\n"
OPTIONS = "--time t --event status --event-value failed --competing-value sold --at 1,3,9"


@pytest.fixture
def inspect(tmp_path):
    (path := tmp_path / "units.csv").write_text(COUNTS)
    return lambda more: CliRunner().invoke(
        kernet, ["inspect", str(path), *f"{OPTIONS} {more}".split()]
    )


def test_json_applies_the_counts_and_needs_no_feature(inspect):
    facts = json.loads(inspect("--count count --json").output)
    assert [facts[key] for key in ("rows", "people", "events", "competing")] == [4, 10, 3, 2]
    assert facts["risk"] == [pytest.approx(0.1), pytest.approx(0.3), None]
    assert (facts["features"], facts["left_out"]) == ([], {"'t' is blank": [3]})


def test_text_names_the_rows_left_out_and_each_risk(inspect):
    text = inspect("--count count").output
    assert "Left out row 3: 't' is blank." in text
    assert "Risk of status = sold by time 3: 20.0%" in text


def test_a_question_names_its_answers_and_drop_answers_no(inspect):
    assert "--count count" in str(inspect("").exception)
    assert json.loads(inspect("--drop count --json").output)["people"] == 4
