"""Work survives a wrong upload, a refresh, a second tab, a new label and a restart."""

import io
import re

import pandas as pd
import pytest

import kernet_core as kc
from benchmarks.browser import Visitor, server


@pytest.fixture
def own_file(clinic_file, tmp_path, request):
    """Unlike any other test's, since the server offers a file's earlier choices."""
    data = pd.read_csv(clinic_file).assign(note=request.node.name)[:300]
    data.rename(columns={"days": "time"}).to_csv(path := tmp_path / "study.csv", index=False)
    return path


def rename(visitor, name):
    visitor.click("Clusters", "Rename")
    visitor.page.get_by_label("Name of group 1").fill(name)
    visitor.click("Save names", "Rename")


def test_wrong_uploads_a_label_and_a_second_tab_lose_nothing(arrive, own_file, tmp_path):
    visitor = arrive("/data")
    assert "not found" not in visitor.page.locator("body").inner_text().lower()
    visitor.upload(own_file)
    visitor.train()
    visitor.click("Report")
    other = visitor.second_tab("/clusters")
    rename(other, "Frail")

    # This tab is clicked by a script, and so has no chance to run again first.
    with visitor.page.expect_download() as started:
        visitor.control("Download the report").dispatch_event("click")
    assert "Frail" in started.value.path().read_text()
    model = kc.load(io.BytesIO(visitor.download(visitor.control("Download the model"))))
    assert kc.superclusters(model).names[0] == "Frail"
    visitor.settle()
    assert "Frail" in visitor.page.locator("iframe").get_attribute("srcdoc")
    other.page.close()

    visitor.click("Data")
    (empty := tmp_path / "empty.csv").write_text("")
    visitor.upload(empty)
    assert "empty.csv" in visitor.text
    visitor.click("Dismiss")
    assert "empty.csv" not in visitor.text
    pd.read_csv(own_file).assign(status="alive").to_csv(none := tmp_path / "none.csv", index=False)
    visitor.upload(none)
    assert "study.csv stays open" in visitor.text
    visitor.click("Clusters")
    assert "Frail" in visitor.text
    assert "before your last change" not in visitor.text

    visitor.click("Data", "Go back to it")
    visitor.choose("Time unit", "weeks")
    visitor.click("Clusters")
    assert "Frail" in visitor.text
    assert "(weeks)" in visitor.text
    assert "before your last change" not in visitor.text


def test_settings_survive_a_refresh_and_stay_with_their_file(arrive, own_file):
    pd.read_csv(own_file)[:100].to_csv(own_file, index=False)
    visitor = arrive()
    visitor.upload(own_file)
    visitor.click("Confirm and continue", "Method and settings", "As published")
    visitor.press_train()
    rename(visitor, "Frail")
    visitor.click("Train")
    visitor.refresh()
    assert "will use the method as published" in visitor.text
    visitor.press_train()
    assert "made with the method as published" in visitor.text
    visitor.click("Clusters")
    assert "Frail" in visitor.text

    visitor.click("Train", "Method and settings", "A random hold-out")
    visitor.fill("Percent to hold out", "99")
    visitor.click("Train again")
    assert "The earlier model is still open" in visitor.text
    assert not re.search("is ready|method=", visitor.text)

    stranger = arrive()
    stranger.upload(own_file)
    assert not re.search("Frail|analysed here before", stranger.text)

    visitor.click("Data")
    with pd.ExcelWriter(workbook := own_file.with_suffix(".xlsx")) as sheets:
        pd.read_csv(own_file).to_excel(sheets, sheet_name="Patients", index=False)
        pd.DataFrame({"About": ["A study"]}).to_excel(sheets, sheet_name="Notes", index=False)
    visitor.upload(workbook)
    assert visitor.page.get_by_role("combobox", name="Sheet").input_value() == "Patients"
    visitor.click("Confirm and continue")
    assert "will use the default method" in visitor.text


def test_after_a_restart_a_model_and_its_file_or_the_file_alone_bring_all_back(
    arrive, browser, own_file, cache_folder, tmp_path
):
    visitor = arrive()
    visitor.upload(own_file)
    visitor.choose("Time unit", "weeks")
    visitor.train()
    rename(visitor, "Frail")
    before = visitor.page.locator(".kernet-table").first.inner_text()
    visitor.click("Report")
    saved = tmp_path / "model.kernet"
    saved.write_bytes(visitor.download(visitor.control("Download the model")))

    with server(KERNET_CACHE=str(cache_folder)) as restarted:
        later = Visitor.arrive(browser, restarted)
        later.upload(own_file)
        assert "'Frail'" in later.text
        later.click("Use them again")
        later.train()
        later.click("Clusters")
        assert later.page.locator(".kernet-table").first.inner_text() == before
        later.click("Train", "Clear the cache")
        assert not [path for path in cache_folder.rglob("*") if path.is_file()]

        fresh = Visitor.arrive(browser, restarted)
        fresh.upload(saved, place=1)
        fresh.click("Data")
        fresh.upload(own_file)
        assert fresh.page.locator(".kernet-table").first.inner_text() == before
        assert not list(cache_folder.glob("*.kernet")), "Something was trained."
        fresh.click("Record")
        fresh.fill("ID", "P007")
        assert re.search(r"P007|Row 7\b", fresh.text)
        for one in (later, fresh):
            one.page.context.close()


def test_a_second_tab_does_not_undo_the_first_tabs_choice(arrive, own_file):
    data = pd.read_csv(own_file)
    data.loc[:19, "status"] = "lost"
    data.to_csv(own_file, index=False)
    first = arrive()
    first.upload(own_file)
    second = first.second_tab("/")
    for status, role in (("dead", "Event"), ("lost", "Left out")):
        first.page.get_by_role("radiogroup", name=status).get_by_text(role, exact=True).click()
        first.settle()
    second.fill("Further blank markers", "-99")
    first.refresh()
    assert "Left out: 20 rows" in first.text
    assert first.page.get_by_label("Further blank markers", exact=True).input_value() == "-99"
