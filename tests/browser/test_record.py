import re

import numpy as np
import pandas as pd


def test_the_record_page_explains_what_it_cannot_do(arrive, clinic_file, tmp_path):
    table = pd.read_csv(clinic_file)[:300]
    table["stage"] = table["stage"].str.len()
    table.loc[24, "days"] = np.nan
    table.loc[40, ["days", "status"]] = [table["days"].max() + 1, "alive"]
    table.to_csv(tmp_path / "clinic.csv", index=False)
    visitor = arrive()
    visitor.upload(tmp_path / "clinic.csv")
    visitor.train()
    visitor.click("Record")
    assert re.search(r"\d% to [\d.]+%", visitor.text) and "Who they are" in visitor.text

    visitor.fill("ID", "P025")
    assert "ID P025 was left out" in visitor.text
    visitor.fill("ID", "P041")
    assert "still event-free" in visitor.text and "Use its" not in visitor.text

    visitor.click("What if")
    visitor.fill("age", "95")
    assert "→" in visitor.text
    visitor.click("Reset")
    assert "No edit has moved" in visitor.text

    visitor.click("New record", "Similar records")
    visitor.fill("stage", "9")
    assert re.search(r"stage\s+9\s+\d\s+0%", visitor.text)

    # Nobody like this is left so late, so the two models have nothing to be compared on.
    visitor.fill("age", "85")
    visitor.page.locator("input[aria-label^='Already survived']").fill("600")
    visitor.click("Second opinion", "Fit the Gaussian process")
    assert "cannot be checked against each other" in visitor.text

    table[100:110].assign(patient_id=lambda t: "N" + t["patient_id"]).to_csv(
        tmp_path / "new.csv", index=False
    )
    visitor.click("Score")
    visitor.upload(tmp_path / "new.csv")
    visitor.page.get_by_role("button", name=re.compile("Explain")).click()
    visitor.settle()
    assert re.search(r"NP1\d\d in new.csv", visitor.text)
    visitor.click("New record")
    assert (
        visitor.page.locator("input").and_(visitor.page.get_by_label("stage")).input_value() == "9"
    )
