import json
import re
import shlex
from html import unescape

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import kernet_core as kc
from kernet_core.cli import kernet
from kernet_core.errors import KernetError

DAY = pd.Timedelta(days=1)


def run(line):
    result = CliRunner().invoke(kernet, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def patients(n, seed):
    """Statuses 0, 1 and 2, and the true risk of the first cause by time 2."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=n), "sex": rng.choice(["female", "male"], n)})
    first, second = 0.2 * np.exp(table["x"]), np.where(table["sex"] == "male", 0.3, 0.1)
    times = np.array([rng.uniform(0, 8, n), *rng.exponential([1 / first, 1 / second])])
    truth = first / (first + second) * (1 - np.exp(-2 * (first + second)))
    return table.assign(years=times.min(axis=0), status=times.argmin(axis=0), old_risk=truth)


def export(day, seed=0):
    rng = np.random.default_rng(seed)
    usage = rng.normal(size=500)
    start = pd.Timestamp("2023-01-01") + pd.Series(rng.integers(0, 330, 500)) * DAY
    end = start + pd.to_timedelta(np.ceil(rng.exponential(400 * np.exp(usage))).clip(0, 5000), "D")
    return pd.DataFrame({"usage": usage, "start": start, "end": end.where(end <= day)})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("validate")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNET_CACHE", str(folder / "cache"))
        table, outcome = patients(500, 0), {"time": "years", "event": "status", "event_value": 1}
        causes = kc.study(table, **outcome, competing_value=2, drop="old_risk", hold_out=0.2)
        causes.save(folder / "causes.kernet")
        dates = {"start": "start", "end": "end", "cutoff": "2023-12-31", "hold_out": 0.2}
        kc.study(export("2023-12-31"), **dates).save(folder / "churn.kernet")
    patients(600, 1).to_csv(folder / "new.csv", index=False)
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_json_has_a_number_per_horizon_for_the_model_and_each_column():
    found = json.loads(run("validate causes.kernet new.csv --at 1,2,99 --compare old_risk --json"))
    new = patients(600, 1)
    y = kc.Outcome.from_status(new["years"], new["status"], 1, [2])
    risks, observed = kc.load("causes.kernet").predict_survival(new), kc.cumulative_incidence(y)
    assert list(found["models"]) == ["Kernet", "old_risk"]
    for scores in found["models"].values():
        for key in ("oe_ratio", "slope", "ici", "auc", "scaled_brier"):
            assert len(scores[key]) == 3 and scores[key][2] is None
            lower, upper = scores["intervals"][key][1]
            assert lower <= scores[key][1] <= upper
    ratio = observed.risk(2) / new["old_risk"].mean()
    assert found["models"]["old_risk"]["oe_ratio"] == [None, pytest.approx(ratio), None]
    ratios = observed.risk([1, 2], 2) / risks.risk([1, 2], 2).mean(axis=0)
    assert found["causes"]["2"]["models"]["Kernet"]["oe_ratio"][:2] == pytest.approx(ratios)


def test_the_reports_command_repeats_every_choice(folder):
    printed = run(
        "validate causes.kernet new.csv --at 2 --compare old_risk --by sex --report v.html"
    )
    report = (folder / "v.html").read_text()
    assert "Risk of status 2:" in printed and "Accuracy for status 2" in report
    assert "Scores by sex" in report and "Decision curve at time 2" in report
    command = unescape(re.search(r"kernet validate model\.kernet ([^<]*)", report)[1])
    again = run(f"validate causes.kernet {command.replace('--report validation.html', '')}")
    assert again == printed.removesuffix("Wrote v.html\n")


def test_a_status_that_training_never_saw_stops_the_run():
    new = patients(200, 1)
    new.assign(status=new["status"] + 1).to_csv("shifted.csv", index=False)
    with pytest.raises(KernetError, match="'3'"):
        run("validate causes.kernet shifted.csv")
    codes = "--event-value 2 --competing-value 3 --censored-value 1"
    found = json.loads(run(f"validate causes.kernet shifted.csv {codes} --json"))
    assert found["events"] == (new["status"] == 1).sum()


def test_rows_left_out_and_unseen_values_are_told_and_values_can_be_mapped():
    new = patients(200, 1)
    new.assign(years=new["years"].mask(new.index < 2), sex=new["sex"].str[0]).to_csv("odd.csv")
    found = json.loads(run("validate causes.kernet odd.csv --json"))
    assert list(found["left_out"].values()) == [[1, 2]]
    assert "'sex' has values that training never saw" in " ".join(found["notes"])
    assert "never saw" not in run(
        "validate causes.kernet odd.csv --map sex:f=female --map sex:m=male"
    )


def test_a_later_export_has_its_own_cut_off_and_can_check_an_earlier_forecast():
    later = export("2024-06-30")
    later.to_csv("later.csv", index=False)
    line = "validate churn.kernet later.csv --cutoff 2024-06-30"
    found = json.loads(run(f"{line} --json"))
    assert found["events"] == later["end"].notna().sum() and "--since" in found["verdict"]
    leavers = later["end"].between("2024-01-01", pd.Timestamp("2023-12-31") + 30 * DAY).sum()
    assert f" {leavers} " in run(f"{line} --since 2023-12-31 --at 30 --top 20")
    assert json.loads(run(f"{line} --since 2023-12-31 --at 30 --json"))["since"] == "2023-12-31"
    with pytest.raises(KernetError, match="cut-off"):
        run("validate churn.kernet later.csv")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--compare years", "part of the outcome"),
        ("--by sx", "'sex'"),
        ("--top 5", "Add --since"),
        ("--since 2024-01-01 --by sex", "takes no --by"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(KernetError, match=words):
        run(f"validate causes.kernet new.csv {options}")
