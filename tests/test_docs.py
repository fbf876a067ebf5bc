"""The docs' examples run, and their links lead somewhere."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lifelines.datasets import load_lung
from torch import nn

from scripts.make_guides import (
    GUIDES,
    ROOT,
    commands,
    pictures,
    run_command,
    run_python,
    with_fresh_output,
)

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    having = [page for page in PAGES if blocks(page, language) and page not in GUIDES]
    return pytest.mark.parametrize("page", having, ids=lambda page: page.name)


@pytest.fixture
def files(tmp_path, monkeypatch, clinic):
    """A folder with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    X, y = clinic
    load_lung().assign(status=lambda lung: lung["status"] + 1).to_csv("lung.csv", index=False)
    churn = X.assign(tenure=y.time // 15, Churn=np.where(y.event, "Yes", "No"))
    for name, rows in {
        "telco": churn[:600],
        "customers": churn,
        "other_region": churn[600:],
    }.items():
        rows.to_csv(f"{name}.csv", index_label="customerID")
    for name in ("history", "active"):
        Path(name).mkdir()
        X.assign(days=y.time, left=y.event).to_parquet(f"{name}/part.parquet")


@pytest.fixture(scope="module")
def usual_names():
    """What the reference's example of the estimator defines. The other pages go on from there."""
    names = {"nn": nn, "pd": pd}
    run_python(blocks(ROOT / "docs" / "python.md", "python")[1], names)
    return names | {"X_new": names["X_test"], "y_new": names["y_test"]}


@pages_with("python")
def test_python_examples_run(page, files, usual_names):
    names = {} if page.name == "README.md" else dict(usual_names)
    for block in blocks(page, "python"):
        run_python(block, names)
    assert (names["model"] if "model" in names else names["study"].model).n_features_in_ > 0


@pages_with("sh")
def test_commands_run(page, files):
    for line in commands("".join(blocks(page, "sh"))):
        words = line.split()
        if words[:1] == ["make"]:
            assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()
        elif words[:1] == ["kernet"] and words[1] != "app":
            assert run_command(re.sub(r"--scheduler \S+", "", line)), line


def without_figures(text):
    """A fit's digits differ between processors, and so do a table's spacing and whose reasons
    come first in a list.
    """
    text = re.sub(r"\d+([.,]\d+)*", "0", text)
    text = re.sub(r"[\w ]+ = \S+ \(\+0 points?\)", " reason", text)
    return [line.split() for line in text.splitlines()]


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_guides_show_what_they_print(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = page.read_text()
    fresh = with_fresh_output(shown)
    assert without_figures(fresh) == without_figures(shown), "Run python scripts/make_guides.py"
    drawn = pictures(fresh).values()
    assert drawn and all("<svg" in picture for picture in drawn)


def test_the_churn_guides_counts_are_those_of_its_exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs" / "guide-churn.md"
    run_python(blocks(page, "python")[0], {})
    then, later = (
        pd.read_csv(f"{month}.csv").groupby("customer_id")["cancel_date"].count() > 0
        for month in ("october", "january")
    )
    active, shown = then.index[~then], "".join(blocks(page, "text"))
    assert f"{len(then):,} people" in shown and f"{then.sum():,} events" in shown
    assert f"{len(active):,} still active" in shown
    assert f"there were {later[active].sum():,}." in shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
