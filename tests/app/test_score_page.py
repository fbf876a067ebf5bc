import numpy as np
import pandas as pd

from kernet_core.ui.views.score import forecasts


def listed(dashboard):
    return dashboard.app.dataframe[0].value


def test_the_list_follows_its_controls_and_its_top_can_be_explained(trained):
    assert len(listed(trained.open("score"))) == 100
    assert len(listed(trained.set("number_input", "Top", 7))) == 7
    trained.set("selectbox", "Value", "age").set("multiselect", "Also show", ["sex"])
    assert "--top 7 --value age --carry sex" in trained.text
    assert "Value at risk in the next" in trained.text
    top, horizon = listed(trained).iloc[0], trained.workspace.analysis.horizons[0]
    assert top["sex"] in ("female", "male")
    assert f"{top[f'risk_{horizon:g}']:.1%}" in trained.click("Explain").open("record").text


def test_a_missing_feature_is_named_and_a_missing_status_is_asked_for(trained, clinic_file):
    rows = pd.read_csv(clinic_file)
    trained.open("score").upload("a.csv", rows.drop(columns="stage").to_csv(index=False).encode())
    assert "'stage'" in trained.errors[0]
    trained.upload("b.csv", rows.rename(columns={"status": "status2"}).to_csv(index=False).encode())
    assert not trained.app.dataframe
    trained.set("selectbox", "This file has no 'status'", "status2")
    assert f"Still active {np.sum(rows['status'] == 'alive')}" in trained.text
    assert "status2=status" in trained.text


def test_a_large_file_is_scored_on_request_and_stays_scored(trained, monkeypatch):
    monkeypatch.setattr(forecasts, "ROWS_AT_ONCE", 899)
    assert not trained.open("score").app.dataframe
    assert trained.click("Score all 900 rows").app.dataframe
    assert trained.open("record").open("score").app.dataframe


def test_start_dates_wait_for_the_day_of_the_file(trained, clinic):
    rows = clinic[0][:20].assign(joined="2024-01-01")
    trained.open("score").upload("new.csv", rows.to_csv(index=False).encode())
    assert "Under As of, state the day" in trained.set("selectbox", "Forecast from", "joined").text
    assert not trained.app.dataframe
    assert set(listed(trained.set("text_input", "As of", "2024-03-01"))["time_survived"]) == {60}
