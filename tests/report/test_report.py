import html
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import kernet_core as kc
from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.grouping import Groups
from kernet_core.report.command import fit_command
from kernet_core.report.report import fit_report
from kernet_core.storage.context import with_context

NAMES = ["<script>alert(1)</script>", "it's $(mild)", "--low"]
HORIZONS = [90, 365]


@pytest.fixture(scope="module")
def groups(fit):
    return kc.superclusters(fit.model, 3).rename(NAMES)


@pytest.fixture(scope="module")
def accuracy(study):
    return study.accuracy


@pytest.fixture(scope="module")
def report(fit, groups, accuracy):
    return fit_report(fit, groups, accuracy, HORIZONS)


def test_it_holds_every_part_with_the_pages_numbers(report, fit, groups, accuracy):
    headings = re.findall("<h2>(.*)</h2>", report)
    assert headings == ["Cohort", "Methods", "Groups", "Accuracy", "Repeating this analysis"]
    for survival in Findings(fit.held_out, groups.sets).table(HORIZONS)["survival_90"]:
        assert f"{survival:.1%}" in report
    assert accuracy.at(HORIZONS).verdict in html.unescape(report)
    assert f"Kernet {kc.__version__}" in report
    assert fit.sentence in report


def test_it_opens_offline_and_runs_nothing(report):
    assert not re.search(r"<script|<img|<link|\bsrc=|\bhref=|@import", report)
    assert "&lt;script&gt;alert(1)&lt;/script&gt;" in report


def test_it_names_nobody(report):
    assert not re.search(r"\bP\d{3}\b", report)


def test_a_group_of_a_few_people_is_not_profiled(clinic_file):
    options = {"time": "days", "event": "status", "event_value": "dead", "id": "patient_id"}
    study = kc.study(clinic_file, **options, hold_out=0.25, linkage="ward", groups=2)
    fit, model = study.fit, study.groups.model
    sizes = np.bincount(fit.held_out.clusters)
    tiny = int(np.flatnonzero((sizes > 0) & (sizes < 5))[0])
    of_cluster = tuple(int(cluster != tiny) for cluster in range(model.n_clusters_))
    model = with_context(model, grouping=replace(study.groups.grouping, of_cluster=of_cluster))
    report = fit_report(fit, Groups(model), study.accuracy, HORIZONS)
    assert "fewer than 5 people: Group A" in report
    assert f"=\u00a0{225 - sizes[tiny]})" in report
    assert "=\u00a0225)" not in report


def test_its_command_repeats_the_analysis(report, fit, groups, clinic_file, tmp_path):
    shutil.copy(clinic_file, tmp_path)
    words = shlex.split(fit_command(fit.design, groups, HORIZONS))
    subprocess.run([sys.executable, "-m", "kernet_core.cli", *words[1:]], cwd=tmp_path, check=True)
    tables = [
        re.findall("<table>.*?</table>", html)
        for html in (report, (tmp_path / "report.html").read_text())
    ]
    assert len(tables[0]) >= 5
    assert tables[0] == tables[1]
    assert kc.superclusters(kc.load(tmp_path / "model.kernet")).names == tuple(NAMES)
