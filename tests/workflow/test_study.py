import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import kernet_core as kc
from kernet_core.cli import kernet

OUTCOME = {"time": "days", "event": "status", "event_value": "dead", "unit": "days"}


def test_the_command_line_saves_the_same_model(clinic_file, tmp_path, monkeypatch):
    options = {"id": "patient_id", "drop": "sex", "seed": 3, "groups": 3} | OUTCOME
    kc.study(clinic_file, **options).save(tmp_path / "python.kernet")
    monkeypatch.setenv("KERNET_CACHE", str(tmp_path / "another cache"))
    words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    run = CliRunner().invoke(kernet, ["fit", str(clinic_file), *words, f"-o{tmp_path}/cli.kernet"])
    assert run.exit_code == 0, run.output
    assert (tmp_path / "python.kernet").read_bytes() == (tmp_path / "cli.kernet").read_bytes()


def test_a_column_that_gives_the_outcome_away_is_screened_out(clinic_file):
    table = pd.read_csv(clinic_file)[:300]
    table["cause of death"] = np.where(table["status"] == "dead", "cancer", None)
    features = kc.study(table, **OUTCOME).features.set_index("column")
    assert features.index[features["used"]].tolist() == ["age", "stage", "marker", "sex"]
    assert (features["reason"].astype(bool) != features["used"]).all()


def test_an_id_gives_that_records_evidence(study, clinic):
    expected = study.model.predict_survival(clinic[0].iloc[[6]])
    np.testing.assert_allclose(study.explain("P007").curve.survival, expected.survival)


def test_a_misspelt_option_is_named(clinic_file):
    with pytest.raises(kc.KernetError, match="Did you mean 'event_value'"):
        kc.study(clinic_file, time="days", event="status", event_values="dead")


def test_a_study_shows_its_table_in_a_notebook_with_names_as_text(study):
    named = kc.Study(study.fit, kc.superclusters(study.model, 2).rename(["<b>", "B"]), [365])
    assert "&lt;b&gt;" in named._repr_html_()
    assert "<b>" not in named._repr_html_()
    assert len(repr(named)) < 800


CHARTS = dict.fromkeys(["cohort", "curves", "fates", "heatmap", "contrast", "rules"], ())
CHARTS |= dict.fromkeys(["rule_curves", "brier", "auc", "importance"], ())
CHARTS |= {"by": ("sex",), "forecast": ("P007",), "why": ("P007",), "calibration": (365,)}


@pytest.mark.parametrize("name", CHARTS)
def test_each_chart_is_a_line_away(study, name):
    chart = getattr(study.plot, name)(*CHARTS[name])
    assert any(len(table) for table in chart.tables.values())
    assert len(repr(chart)) < 200


def test_the_tables_cover_every_row(study):
    assert study.outcomes["people"].sum() == 900
    assert study.outcomes["name"].tolist() == study.stability["group"].tolist()
    assert study.hazard_ratios()["name"].tolist() == list(study.groups.names)
    assert "P007" not in study.neighbours("P007")["ID"].tolist()


def test_a_report_on_repeats_of_a_person_says_that_they_stay_together(clinic_file, tmp_path):
    pairs = pd.read_csv(clinic_file)[:200].assign(patient_id=np.arange(200) // 2)
    kc.study(pairs, id="patient_id", repeats="separate", **OUTCOME).report(tmp_path / "report.html")
    assert "with each ID on one side" in (tmp_path / "report.html").read_text()


def test_charts_and_the_report_show_a_validations_own_rows(study, clinic_file, tmp_path):
    other = pd.read_csv(clinic_file)[:321].eval("days = days / 2").eval("age = age + 0.5")
    check = study.validate(other, at=100)
    for draw in (study.plot.curves, study.plot.fates):
        assert "new rows" in draw(on=check).title and "new rows" not in draw().title
    for draw in (study.plot.calibration, study.plot.decision):
        assert "100 days" in draw(on=check).title
        assert draw(100, on=check).svg() != draw(100).svg()
    study.report(tmp_path / "validation.html", on=check)
    page = (tmp_path / "validation.html").read_text()
    assert "321 people" in page and "too low" in page


def test_results_print_as_words_and_tables(study):
    by_sex = study.by("sex")
    assert repr(study.verdict) == study.verdict.sentence
    assert "'female', 'male'" in repr(by_sex)
    for result in (study.rules, by_sex.effects()):
        sentence, _, *lines = repr(result).splitlines()
        assert sentence == result.sentence and len(lines) == len(result.table)
