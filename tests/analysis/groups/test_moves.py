from collections import Counter
from itertools import pairwise

import altair as alt
import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.analysis.groups.descriptions import Sample
from kernet_core.analysis.groups.moves import Moves
from kernet_core.analysis.groups.rules import RuleTree
from kernet_core.charts.group_tables import outcome_table
from kernet_core.charts.kaplan_meier import findings_chart
from kernet_core.charts.moves import moves_chart
from kernet_core.data.examples.snapshots import subscriber_snapshots
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.rows import CLOCK


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """The study of shuffled snapshots, and its rows with their groups."""
    table = subscriber_snapshots(250, months=12).table().sample(frac=1, random_state=0)
    outcome = {"time": "tenure_end", "entry": "tenure_start", "event": "cancelled"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNET_CACHE", str(tmp_path_factory.mktemp("cache")))
        study = kc.study(
            table, id="customer_id", event_value="yes", repeats="history", groups=3, **outcome
        )
    rows = study.fit.held_out
    frame = study.design.cohort.frame.iloc[rows.positions]
    return study, frame.assign(group=rows.labels(study.groups.sets))


def test_moves_equal_a_walk_through_each_persons_rows(history):
    study, rows = history
    walked, movers = Counter(), 0
    for _, own in rows.sort_values("tenure_start").groupby("customer_id", observed=True):
        path = [*own["group"], 3 if own["cancelled"].iloc[-1] == "yes" else 5]
        walked.update(pairwise(path))
        movers += own["group"].nunique() > 1
    moves = Moves.of(study.findings)
    assert {(m.set, m.to): m.rows for m in moves.table.itertuples() if m.rows} == walked
    assert (moves.people, moves.movers, moves.usual_gap) == (
        rows["customer_id"].nunique(),
        movers,
        1,
    )
    assert moves.table.groupby("set")["share"].sum().tolist() == pytest.approx([1, 1, 1])
    alt.LayerChart.validate(moves_chart(moves, study.findings).spec)


def test_a_state_counts_people_as_well_as_rows(history):
    study, rows = history
    table, ids = study.findings.table([3]), rows.groupby("group")["customer_id"]
    assert table["people"].tolist() == ids.nunique().tolist()
    left = rows["customer_id"].isin(rows["customer_id"][rows["cancelled"] == "yes"])
    assert table["events"].tolist() == rows[left].groupby("group")["customer_id"].nunique().tolist()
    assert table["rows"].tolist() == ids.size().tolist()
    assert (
        f"{ids.size()[0]:,} rows"
        in outcome_table(table, study.groups.sets, (), [3], "")["People"][0]
    )
    assert "from each row" in findings_chart(study.findings, "").axis_label("x")


def test_a_rule_can_name_the_month_before_a_renewal():
    frame = pd.DataFrame({CLOCK: np.arange(600) % 40 * 1.0})
    encoding, labels = Encoding.fit(frame), (frame[CLOCK] % 12 == 11).to_numpy(dtype=int)
    tree = RuleTree.grow(encoding, *Sample(encoding, frame, np.arange(600)).answers([0]), labels)
    assert tree.words(tree.leaves[0].conditions) == "Time so far (within each 12) over 10"
    assert tree.assign(pd.DataFrame({CLOCK: [11, 12, 47, 50]})).tolist() == [1, 0, 1, 0]
