import numpy as np
import pandas as pd


def test_accuracy_leads_with_the_verdict_and_every_control_takes_effect(trained):
    page = trained.open("accuracy")
    assert page.app.info[0].value.replace("\\", "").startswith("On these rows, Kernet beats")
    assert "Observed / expected" in page.tables[0] and "Scored on 900 rows" in page.text
    page.set("text_input", "Horizons", "100, 5000")
    assert "100 days" in page.tables[0] or "Time 100" in page.tables[0]
    assert "Scores need times within" in page.text
    page.set("multiselect", "Compare with", ["age"]).set("selectbox", "Scores by", "sex")
    assert "than 'age'" in page.text and "female" in "".join(page.tables)
    page.set("toggle", "Show more", True)
    assert "Integrated Brier score" in page.text and not page.errors
    assert (
        "On 900 rows"
        in page.open("accuracy", "Feature importance").app.get("card")[0].proto.caption
    )
    assert "Hazard ratio" in page.open("accuracy", "Hazard ratios").text


def test_validation_stops_on_another_coding_and_shows_the_rows_left_out(trained, clinic_file):
    rng, table = np.random.default_rng(1), pd.read_csv(clinic_file)[:400]
    table = table.assign(age=table["age"] + rng.normal(size=400), marker=rng.random(400))
    table = table.assign(days=(table["days"] + 1).mask(table.index < 3))
    page = trained.open("validation")
    page.upload("coded.csv", table.replace({"alive": "well"}).to_csv(index=False).encode())
    assert "'well'" in page.text and "On these rows" not in page.text
    page.click("Use another file").upload("site.csv", table.to_csv(index=False).encode())
    assert "3 rows left out" in page.text and "Scored on 397 rows" in page.text
    assert "Cross-validation" not in page.text

    analysis = page.workspace.analysis
    saved = analysis.descriptions(analysis.findings(analysis.fit.shown, analysis.groups.sets))
    shown = page.open("validation", "Groups").text.replace("&gt;", ">").replace("&lt;", "<")
    assert all(description.rule in shown for description in saved)
    assert page.open("validation", "Rows and features").app.dataframe[0].value["row"].tolist() == [
        1,
        2,
        3,
    ]
