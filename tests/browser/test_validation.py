import re

import numpy as np
import pandas as pd

GAUSSIAN = "Include the Gaussian process"


def test_accuracy_and_validation_keep_every_choice(arrive, clinic_file, tmp_path):
    table = pd.read_csv(clinic_file).drop(columns="marker")
    table[:200].to_csv(tmp_path / "first.csv", index=False)
    other = table[200:].assign(old_score=table["age"], days=table["days"].mask(table.index == 200))
    other.assign(age=other["age"] + np.linspace(0, 1, 700)).to_csv(
        tmp_path / "other.csv", index=False
    )
    visitor = arrive()
    visitor.upload(tmp_path / "first.csv")
    visitor.train()

    visitor.click("Record", "Second opinion", "Fit the Gaussian process", "Accuracy")
    for included in (False, True, False, True):
        assert visitor.page.get_by_label(GAUSSIAN, exact=True).is_checked() == included
        assert ("Gaussian" in visitor.page.locator(".kernet-table").first.inner_text()) == included
        visitor.click(GAUSSIAN)
    visitor.click("Feature importance")
    assert "On 200 rows, each forecast by a model that never saw it" in visitor.text

    visitor.click("Validation")
    visitor.upload(tmp_path / "other.csv")
    visitor.choose("Scores by", "sex")
    visitor.choose("Compare with", "old_score")
    visitor.refresh()
    assert "1 row left out" in visitor.text and "Scores by sex" in visitor.text
    verdict = re.search("On these rows.*", visitor.text)[0]
    assert "'old_score'" in verdict
    report = visitor.download(visitor.control("Validation report")).decode().replace("&#39;", "'")
    assert verdict in report and "--compare old_score --by sex" in report
    overflow = (
        "[...document.querySelectorAll('.kernet-table')].some(t => t.scrollWidth > t.clientWidth)"
    )
    assert not visitor.page.evaluate(overflow)
