import re
from itertools import pairwise

from tests.browser.test_dashboard import save, table


def drawn(visitor):
    return set(re.findall(r"Cluster \d+", visitor.page.locator(".vega-embed").inner_text()))


def choice(visitor, label):
    return (
        visitor.page.locator("input")
        .and_(visitor.page.get_by_label(label, exact=True))
        .input_value()
    )


def test_choosing_clusters_and_comparing_groups(arrive, clinic_file):
    visitor = arrive(height=1200)
    visitor.upload(clinic_file)
    visitor.train()
    visitor.click("Explore the clusters")
    visitor.fill("Number of groups", "4")
    visitor.click("Censor marks", "p-value")
    figure = save(visitor, "Kaplan-Meier curves", "SVG").decode()
    assert all(words in figure for words in ("Censored", "95% interval", "Log-rank test"))

    visitor.click("Map")
    people = table(visitor, "Largest clusters")["people"].sum()
    assert people == 900
    visitor.click_point(0)
    first = drawn(visitor)
    visitor.page.keyboard.down("Shift")
    visitor.click_point(-1)
    visitor.page.keyboard.up("Shift")
    assert first < drawn(visitor)
    visitor.click_point(-1)
    assert drawn(visitor) == first

    visitor.click("Table 1")
    assert "All others" in visitor.text
    assert table(visitor, "Table 1: features")["standardised difference"].max() > 0.5
    visitor.page.get_by_label("Clear all").click()
    visitor.settle()
    assert "No cluster is chosen" in visitor.text
    assert "Group D" in visitor.text

    visitor.click("Compare")
    visitor.choose("Compare", "Group C")
    visitor.choose("With", "Group B")
    visitor.click("Inside a group")
    visitor.choose("Group to open", "Group B")
    visitor.click("Train", "Clusters")
    assert choice(visitor, "Group to open") == "Group B"
    visitor.click("Groups", "Compare")
    assert "in Group C than in Group B" in visitor.text
    visitor.click("Rename")
    visitor.fill("Name of group 2", "Frail")
    visitor.page.keyboard.press("Escape")
    visitor.click("Training")
    assert "in Group C than in Frail" in visitor.text

    visitor.fill("Number of groups", "12")
    visitor.click("Heatmap")
    headings = visitor.page.locator(".vega-embed .role-axis-label text")
    assert headings.count() == 13
    # Slanted headings stay apart if each starts more than a line's height from the last.
    starts = headings.evaluate_all("all => all.map(text => text.getCTM()).map(m => [m.e, m.b])")
    assert all(abs(slant) * (b - a) > 14 for (a, slant), (b, _) in pairwise(starts))
