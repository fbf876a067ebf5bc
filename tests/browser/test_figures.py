"""Downloaded figures and the report, as they look."""

import io
import re

import pandas as pd
import pytest
from PIL import Image

import kernet_core as kc
from tests.browser.test_dashboard import card, save

# The ratio of WCAG 2 between an element's text and its background.
CONTRAST = """(element) => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((part) => part / 255)
      .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const text = light(getComputedStyle(element).color);
  const behind = (box) => getComputedStyle(box).backgroundColor;
  while (behind(element).endsWith(", 0)")) element = element.parentElement;
  const ground = light(behind(element));
  return Math.max(text / ground, ground / text);
}"""
OVERFLOWING = """() => [document.documentElement, ...document.querySelectorAll(".kernet-table")]
  .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.innerText)"""


def test_figures_from_a_dark_page_with_control_characters(arrive, clinic_file, tmp_path):
    data = pd.read_csv(clinic_file)[:400]
    data = data.replace({"III": "III\x02"}).rename(columns={"age": "a\x02ge"})
    data.to_csv(path := tmp_path / "control.csv", index=False)
    visitor = arrive(theme="dark")
    visitor.upload(path)
    assert visitor.page.get_by_text("Confirm and continue").evaluate(CONTRAST) >= 4.5
    visitor.train()
    visitor.click("Clusters", "Chosen clusters")
    chip = visitor.page.get_by_test_id("stMultiSelect").get_by_text(re.compile(r"^Cluster \d"))
    assert chip.first.evaluate(CONTRAST) >= 4.5

    visitor.click("Groups")
    card(visitor, "Kaplan-Meier curves").get_by_text("Labels").click()
    visitor.fill("Horizontal axis", "Days on study")
    visitor.fill("Title", "Figure 2 & <b>")
    visitor.click("Record", "Clusters")
    visitor.refresh()
    svg = save(visitor, "Figure 2 & <b>", "SVG").decode()
    for words in ("Figure 2 &amp; &lt;b&gt;", "Days on study", "95%", "Median"):
        assert words in svg
    assert "currentColor" not in svg
    picture = Image.open(io.BytesIO(save(visitor, "Figure 2 & <b>", "PNG")))
    assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.1)
    assert picture.convert("RGB").getpixel((0, 0)) == (255, 255, 255)
    assert save(visitor, "Figure 2 & <b>", "PDF").startswith(b"%PDF")

    visitor.click("Dendrogram")
    visitor.refresh()
    picture = Image.open(io.BytesIO(save(visitor, "Dendrogram", "PNG"))).convert("L")
    assert picture.getpixel((0, 0)) == 255
    assert picture.getextrema()[0] < 50

    visitor.click("Report")
    report = visitor.download(visitor.control("Download the report")).decode()
    assert r"a\x02ge" in report
    assert "could not be drawn" not in report


def test_the_report_fits_its_window_with_long_names_and_many_features(
    browser, clinic_file, tmp_path
):
    data, long = pd.read_csv(clinic_file), "a_name_with_no_space_in_it_" * 8
    data = data.assign(stage=long + data["stage"]).rename(columns={"age": f"{long}age"})
    noise = {
        f"gene{n}": data["marker"].sample(frac=1, random_state=n).to_numpy() for n in range(45)
    }
    names = [f"{long[:55]}{number}" for number in range(6)]
    options = {"time": "days", "event": "status", "event_value": "dead", "id": "patient_id"}
    study = kc.study(data.assign(**noise), **options, name=names, at=[30, 60, 90, 180, 365, 500])
    study.report(path := tmp_path / "report.html")
    page = browser.new_page(viewport={"width": 1920, "height": 1080})
    page.goto(path.as_uri())
    assert page.evaluate(OVERFLOWING) == []
    assert "gene44" not in page.locator("body").inner_text().partition("Methods")[0]
    assert "gene44" in page.locator("details").text_content()
    page.context.close()
