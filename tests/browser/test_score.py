"""The Score page with files that are written unlike the training file."""

import io

import pandas as pd
import pytest

from benchmarks.browser import Visitor


@pytest.fixture(scope="module")
def rows(clinic_file):
    return pd.read_csv(clinic_file)


def upload(visitor: Visitor, frame: pd.DataFrame, path) -> None:
    frame.to_csv(path, index=False)
    visitor.upload(path)


def saved(visitor: Visitor, button: str) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(visitor.download(visitor.control(button))))


def test_the_list_is_right_for_files_as_people_bring_them(arrive, clinic_file, rows, tmp_path):
    visitor, alive = arrive(), rows[rows["status"] == "alive"]
    page = visitor.page
    visitor.upload(clinic_file)
    visitor.train()
    visitor.click("Score")

    visitor.fill("Horizons (days)", "1,825")
    assert "Events in the next 1,825 days" in visitor.text
    visitor.fill("Horizons (days)", "120, 60,180")
    assert "records only partly covered" in visitor.text
    ranked = saved(visitor, "Everyone active, by rank (CSV)")
    assert set(ranked["patient_id"]) == set(alive["patient_id"][alive["days"] < rows["days"].max()])
    assert ranked["note"].str.contains("at least").any()
    assert "ok" not in set(ranked["support"][ranked["similar_records"] < 30])
    total = saved(visitor, "All scores, in file order (CSV)")["risk_120"].sum()
    assert f"{total:.0f}" in page.locator("[data-testid=stMetric]").nth(1).inner_text().split()
    # The grid describes only the columns that are in view.
    assert "Support" in page.locator("[role=columnheader]").all_text_contents()

    upload(visitor, rows.rename(columns=str.upper), tmp_path / "upper.csv")
    assert saved(visitor, "Everyone active, by rank (CSV)").equals(ranked)

    visitor.click("Record", "New record")
    visitor.fill("age", "33")
    visitor.click("Score", f"Explain patient_id {ranked['patient_id'][0]}")
    assert f"patient_id {ranked['patient_id'][0]} in upper.csv" in visitor.text
    visitor.click("New record")
    assert page.locator("input").and_(page.get_by_label("age", exact=True)).input_value() == "33"

    visitor.click("Score")
    upload(visitor, rows.replace({"sex": {"female": "woman"}}), tmp_path / "words.csv")
    assert f"'woman' in {(rows['sex'] == 'female').sum()} rows" in visitor.text
    assert "Still active" not in visitor.text
    page.locator("input").and_(page.get_by_label("woman")).click()
    visitor.click("female")
    assert saved(visitor, "Everyone active, by rank (CSV)").equals(ranked)

    upload(visitor, rows.assign(days=None, status=None), tmp_path / "new.csv")
    assert "ranked by" not in visitor.text
    visitor.click("Forecast from time zero")
    assert saved(visitor, "Everyone active, by rank (CSV)")["risk_120"].notna().sum() == 900

    visitor.click("Back to the training file")
    assert "the file that the model was trained on" in visitor.text
