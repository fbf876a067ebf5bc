"""The commands as a user types them, run in this process."""

import io
import json
import shlex
import shutil
import signal
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core import cli
from kernet_core.data.read import reading
from kernet_core.workflow.predict import predict

OUTCOME = "--time days --event status --event-value dead"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@dataclass
class Result:
    status: int
    out: str
    err: str


def run(line, screen=io.StringIO):
    with (
        mock.patch.object(sys, "argv", ["kernet", *shlex.split(line)]),
        mock.patch.object(signal, "signal"),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(screen()) as err,
        pytest.raises(SystemExit) as left,
    ):
        cli.main()
    return Result(left.value.code, out.getvalue(), err.getvalue())


def said(line):
    result = run(line)
    assert (result.status, result.err) == (0, "")
    return result.out


@pytest.fixture(scope="module")
def folder(clinic, tmp_path_factory):
    """Two cohorts, and a model of the first."""
    (X, y), path = clinic, tmp_path_factory.mktemp("files")
    frame = X.assign(days=y.time, status=np.where(y.event, "dead", "alive"))
    frame.insert(0, "patient", [f"{n:04d}" for n in range(len(X))])
    frame["entered"] = pd.Timestamp("2024-01-01") - pd.to_timedelta(y.time, "D")
    with chdir(path), pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNET_CACHE", str(tmp_path_factory.mktemp("cache")))
        frame[:600].to_csv("old.csv", index=False)
        frame[600:].to_csv("new.csv", index=False)
        frame[600:].to_parquet("new.parquet")
        frame.drop(columns="stage").to_csv("lacking.csv", index=False)
        frame[:0].to_csv("empty.csv", index=False)
        said(f"fit old.csv {OUTCOME} --id patient --unit days --name Ill --name =Well -o m.kernet")
    (path / "cut.kernet").write_bytes((path / "m.kernet").read_bytes()[:-40])
    shutil.copy(Path(__file__).parents[1] / "storage" / "version1_gp.kernet", path / "gp.kernet")
    return path


@pytest.fixture(autouse=True)
def inside(folder, tmp_path, monkeypatch):
    for path in folder.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    monkeypatch.chdir(tmp_path)


def files():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def test_inspect(clinic):
    facts, y = json.loads(said(f"inspect old.csv {OUTCOME} --drop sex --json")), clinic[1][:600]
    assert (facts["rows"], facts["events"]) == (600, y.n_events)
    assert facts["median"] == kc.kaplan_meier(y).median
    assert facts["features"] == ["age", "stage", "marker"]
    assert {"sex", "patient", "entered"} <= set(facts["excluded"])
    assert f"Median survival: {facts['median']:g}" in said(f"inspect old.csv {OUTCOME}")


def test_inspect_with_dates_and_a_median_not_reached():
    ends = ["2024-01-11", "", "", ""] * 10
    rows = [f"2024-01-01,{end},{n % 3}" for n, end in enumerate(ends)]
    Path("dates.csv").write_text("\n".join(["joined,left,plan", *rows]))
    facts = json.loads(
        said("inspect dates.csv --start joined --end left --cutoff 2024-06-01 --json")
    )
    assert (facts["rows"], facts["events"], facts["median"]) == (40, 10, None)


def test_the_seed_fixes_the_model_and_the_cache_repeats_it():
    line = f"fit old.csv {OUTCOME} --id patient --unit days --name Ill --name =Well"
    said(f"{line} --seed 0 -o again.kernet")
    with mock.patch.object(kc.SurvivalKernet, "_fit", side_effect=AssertionError):
        said(f"{line} -o cached.kernet")
    assert len({Path(f"{name}.kernet").read_bytes() for name in ("m", "again", "cached")}) == 1


def test_fit_with_a_report_and_progress():
    result = run(f"fit old.csv {OUTCOME} --seed 1 --groups 3 -o b.kernet --report b.html", Terminal)
    assert "Trained on all 600 rows" in result.out
    assert all(stage in result.err for stage in ("Reading", "Counting", "the report", "100%"))
    assert "Group C" in Path("b.html").read_text()
    assert kc.load("b.kernet").random_state == 1


@pytest.mark.parametrize("source", ["new.csv", "new.parquet"])
@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
@pytest.mark.parametrize("given", ["", "--given days", "--given entered --as-of 2024-01-01"])
def test_predict_equals_the_library(clinic, source, output, given):
    out = said(f"predict m.kernet {source} --at 30,90 {given} -o {output}")
    assert "Scored 300 rows." in out
    assert ("add --given" in out) == (not given)
    as_csv = output == "out.csv"
    scores = pd.read_csv(output, dtype={"patient": str}) if as_csv else pd.read_parquet(output)
    curves = kc.load("m.kernet").predict_survival(clinic[0][600:])
    curves = curves.given(clinic[1].time[600:]) if given else curves
    expected = 1 - curves.at([30, 90])
    if given:
        left = curves.follow_up - clinic[1].time[600:]
        partly = np.isnan(expected) & (left > 0)[:, None]
        expected = np.where(partly, curves.risk_each(left)[:, None], expected)
        expected[clinic[1].event[600:]] = np.nan
        marked = scores["note"].astype(str).str.contains("at least")
        assert marked.tolist() == (partly[:, 1] & ~clinic[1].event[600:]).tolist()
    np.testing.assert_allclose(scores[["risk_30", "risk_90"]], expected, atol=1e-12)
    assert scores["patient"].tolist() == [f"{n:04d}" for n in range(600, 900)]
    assert set(scores["group"]) == {"Ill", "'=Well" if as_csv else "=Well"}


def test_rows_keep_their_order_across_chunks(monkeypatch):
    def in_sevens(path, options, read=reading.iter_frames):
        ((frame, _),) = read(path, options)
        return ((frame[n : n + 7], min((n + 7) / 300, 1)) for n in range(0, 300, 7))

    pd.read_csv("new.csv").drop(columns="patient").to_parquet("long.parquet")
    said("predict m.kernet long.parquet --at 30 -o whole.parquet")
    monkeypatch.setattr(reading, "iter_frames", in_sevens)
    result = run("predict m.kernet long.parquet --at 30 -o out.parquet", Terminal)
    scores = pd.read_parquet("out.parquet")
    assert scores["row"].tolist() == list(range(1, 301))
    pd.testing.assert_frame_equal(scores, pd.read_parquet("whole.parquet"), rtol=0, atol=1e-9)
    assert all(stage in result.err for stage in ("Scoring", "100%"))


def test_top_ranks_those_still_event_free():
    said("predict m.kernet new.csv --at 90,30 --given days -o all.csv")
    said("predict m.kernet new.csv --at 90,30 --given days --top 7 -o top.csv")
    alive = pd.read_csv("all.csv")[pd.read_csv("new.csv")["status"] == "alive"]
    top, groups = pd.read_csv("top.csv")["patient"], kc.superclusters(kc.load("m.kernet"))
    ranked = predict(groups, "new.csv", {"at": [90, 30], "given": "days"}).top(7)
    assert top.tolist() == ranked["patient"].astype(int).tolist()
    assert {*top} <= {*alive.nlargest(14, "risk_90")["patient"]}


def test_validate(clinic):
    result = run("validate m.kernet new.csv --at 180 --report out.html", Terminal)
    concordance = kc.load("m.kernet").score(clinic[0][600:], clinic[1][600:])
    assert f"{concordance:.3f}" in result.out
    assert all(text in result.out for text in ("new rows", "survival_180", "in the top 20%"))
    assert "100%" in result.err
    assert "Ill" in Path("out.html").read_text()


def test_validate_takes_other_outcome_columns_and_reports_drift():
    new = pd.read_csv("new.csv").query("sex == 'male'")
    new.rename(columns={"days": "t"}).assign(d=new.pop("status") == "dead").to_csv("other.csv")
    assert "sex is female in 0%" in said("validate m.kernet other.csv --time t --event d")


PREDICT = "predict m.kernet new.csv --at 30"
MISTAKES = {
    f"inspect absent.csv {OUTCOME}": "absent.csv",
    f"inspect m.kernet {OUTCOME}": "m.kernet",
    f"inspect . {OUTCOME}": "'.'",
    "inspect old.csv": "time column",
    "inspect old.csv --time dys --event status": "Did you mean 'days'",
    "fit old.csv --time days --event status -o x.kernet": "--event-value dead",
    f"fit old.csv {OUTCOME} --drop colour -o x.kernet": "'colour'",
    f"fit old.csv {OUTCOME} --set colour=1 -o x.kernet": "'colour'",
    f"fit old.csv {OUTCOME} --set max_neighbours=many -o x.kernet": "max_neighbours",
    f"fit old.csv {OUTCOME} --groups 3 --name A -o x.kernet": "--name",
    f"fit old.csv {OUTCOME} --seed -1 -o x.kernet": "--seed",
    f"fit old.csv {OUTCOME} -o old.csv": "also used",
    f"fit old.csv {OUTCOME} -o x.kernet --report x.kernet": "also used",
    f"fit old.csv {OUTCOME} -o x.kernet --report .": "folder",
    f"fit old.csv {OUTCOME} -o absent/x.kernet": "does not exist",
    f"fit . {OUTCOME} -o x.kernet --report x.html": "--report",
    f"fit old.csv {OUTCOME}": "--output",
    "predict absent.kernet new.csv --at 30 -o x.csv": "absent.kernet",
    "predict new.csv m.kernet --at 30 -o x.csv": "not a Kernet model",
    "predict cut.kernet new.csv --at 30 -o x.csv": "cut short",
    "predict gp.kernet new.csv --at 30 -o x.csv": "needs a kernet",
    "predict m.kernet absent.csv --at 30 -o x.csv": "absent.csv",
    "predict m.kernet empty.csv --at 30 -o x.csv": "no rows",
    "predict m.kernet lacking.csv --at 30 -o old.csv": "'stage'",
    "predict m.kernet example:breast --at 30 -o x.csv": "'stage'",
    "predict m.kernet new.csv --at soon -o x.csv": "'soon'",
    "predict m.kernet new.csv --at 30,-1 -o x.csv": "above 0",
    f"{PREDICT} -o x.xlsx": ".csv or .parquet",
    f"{PREDICT} -o ./new.csv": "also used",
    f"{PREDICT} -o m.kernet": "also used",
    f"{PREDICT} --given tenure -o x.csv": "'tenure'",
    f"{PREDICT} --given stage -o x.csv": "'stage'",
    f"{PREDICT} --given entered -o x.csv": "as-of",
    f"{PREDICT} --given entered --as-of today -o x.csv": "YYYY-MM-DD",
    f"{PREDICT} --as-of 2024-01-01 -o x.csv": "start dates",
    f"{PREDICT} --id nobody -o x.csv": "'nobody'",
    "validate m.kernet lacking.csv": "'stage'",
    "validate m.kernet new.csv --unit years": "counts time in days",
    "validate m.kernet new.csv --report new.csv": "also used",
}


@pytest.mark.parametrize(("line", "named"), MISTAKES.items())
def test_a_mistake_exits_2_with_one_message_and_changes_no_file(line, named):
    before, result = files(), run(line)
    assert (result.status, result.out) == (2, "")
    assert result.err.count("Error: ") == 1
    assert named in result.err.partition("Error: ")[2]
    assert files() == before


def test_the_input_is_not_overwritten_through_a_link():
    Path("link.csv").symlink_to("new.csv")
    assert "also used" in run(f"{PREDICT} -o link.csv").err


def test_without_dask_a_folder_says_what_to_install(monkeypatch):
    Path("parts").mkdir()
    monkeypatch.setitem(sys.modules, "dask", None)
    for name in ("partitions", "running"):
        monkeypatch.delitem(sys.modules, f"kernet_core.analysis.distributed.{name}", raising=False)
    result = run("predict m.kernet parts --at 30 -o x.csv")
    assert result.status == 2
    assert "pip install" in result.err


@pytest.mark.parametrize("name", ["inspect", "fit", "predict", "validate"])
def test_help_explains_every_option_and_gives_an_example(name):
    assert f"kernet {name} " in said(f"{name} --help").partition("Example")[2]
    options = [p for p in cli.kernet.commands[name].params if p.param_type_name == "option"]
    assert all(option.help for option in options)
    assert name in said("--help")


def test_an_example_brings_its_own_outcome():
    told = said("inspect example:breast")
    assert "299 events (Status = recurrence or death), 387 censored" in told
    assert "known at time zero" in told


def test_predict_tells_what_it_skipped(tmp_path):
    (tmp_path / "titled.csv").write_text("Patients in March\n\n" + Path("new.csv").read_text())
    told = said(f"predict m.kernet {tmp_path}/titled.csv --at 90 -o {tmp_path}/out.csv")
    assert "Scored 300 rows.\nSkipped" in told
