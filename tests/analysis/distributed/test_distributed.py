import socket

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from dask.distributed import Client, LocalCluster, get_task_stream

import kernet_core as kc
from kernet_core import cli
from kernet_core.analysis.distributed.running import (
    count_partitions,
    draw_sample,
    fit_partitions,
    score_partitions,
)
from kernet_core.data.examples.snapshots import subscriber_snapshots
from kernet_core.errors import FeatureError, FileError, SettingError
from kernet_core.storage.context import context_of
from kernet_core.storage.exports import table_bytes
from kernet_core.storage.model_file import to_bytes
from kernet_core.workflow.predict import predict

OUTCOME = {"time": "days", "event": "dead"}


def local_cluster(n_workers):
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        # The scheduler's status pages would otherwise take port 8787.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


@pytest.fixture(scope="module")
def address():
    with local_cluster(2) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(scope="module")
def frame(clinic):
    """Sorted by status, so that some partitions have no events."""
    X, y = clinic
    frame = X.assign(days=y.time, dead=y.event.astype(int))
    return frame.sort_values("dead", kind="stable", ignore_index=True)


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    """More than ten files, whose order is not the alphabet's, and one of them empty."""
    path = tmp_path_factory.mktemp("parts")
    for n, start in enumerate(range(0, 901, 75)):
        frame[start : start + 75].astype({"stage": "string", "sex": "string"}).to_parquet(
            path / f"part.{n}.parquet", index=False
        )
    return path


@pytest.fixture(params=["Dask DataFrame", "Parquet folder"])
def source(request, frame, folder):
    return folder if request.param == "Parquet folder" else dd.from_pandas(frame, npartitions=5)


def assert_same_counts(counts, model, frame):
    expected = model.count(frame, kc.Outcome(frame["days"], frame["dead"]))
    np.testing.assert_array_equal(counts.sizes, expected.sizes)
    np.testing.assert_array_equal(counts.profiles, expected.profiles)
    np.testing.assert_array_equal(counts.outcomes.events, expected.outcomes.events)
    np.testing.assert_array_equal(counts.outcomes.at_risk, expected.outcomes.at_risk)


def test_counts_equal_those_of_one_process(kernet, frame, source, address):
    with Client(address, set_as_default=False) as client, get_task_stream(client) as stream:
        counts = count_partitions(kernet, source, **OUTCOME, scheduler=address)
    assert_same_counts(counts, kernet, frame)
    np.testing.assert_array_equal(counts.outcomes.at_risk, kernet.counts_.outcomes.at_risk)
    assert stream.data, "The named scheduler did none of the work."


def test_scores_equal_those_of_one_process(kernet, frame, source, address, tmp_path):
    options = {"horizons": [30, 365], "given": "days"}
    run = score_partitions(kernet, source, tmp_path / "out.parquet", **options, scheduler=address)
    expected = predict(
        kc.superclusters(kernet), frame, {"at": [30, 365], "given": "days"}
    ).forecasts
    (tmp_path / "one.parquet").write_bytes(table_bytes(expected, ".parquet"))
    found, expected = (pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("out", "one"))
    pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-9)
    assert run.summary()[0] == "Scored 900 rows."


def test_a_fit_learns_on_a_sample_and_counts_every_row(frame, source, address, tmp_path):
    model = kc.SurvivalKernet(random_state=0)
    fit_partitions(model, source, **OUTCOME, scheduler=address, sample_rows=200)
    assert model.encoding_.columns == ["age", "stage", "marker", "sex"]
    assert_same_counts(model.counts_, model, frame)
    assert model.counts_.outcomes.events.sum() == frame["dead"].sum()
    assert model.grid_.follow_up == frame["days"].max()
    assert model.score(frame, kc.Outcome(frame["days"], frame["dead"])) > 0.68
    kc.save(model, tmp_path / "model.kernet")
    assert context_of(kc.load(tmp_path / "model.kernet")).origin.outcome.event == "dead"


def test_late_entry_and_counts_are_counted_as_in_one_process(frame, tmp_path):
    rng = np.random.default_rng(0)
    rows = frame.assign(seen=frame["days"] * rng.uniform(0, 0.8, 900), n=rng.integers(1, 4, 900))
    dd.from_pandas(rows, npartitions=4).to_parquet(tmp_path / "parts")
    shape = {**OUTCOME, "entry": "seen", "count": "n"}
    fitted = fit_partitions(
        kc.SurvivalKernet(random_state=0), tmp_path / "parts", **shape, sample_rows=200
    )
    options = [f"--{name}={column}" for name, column in shape.items()]
    words = ["fit", str(tmp_path / "parts"), *options, "-o", str(tmp_path / "model")]
    assert "left out for" not in CliRunner().invoke(cli.kernet, words).output
    y = kc.Outcome(rows["days"], rows["dead"], entry=rows["seen"], count=rows["n"])
    for model in (fitted, kc.load(tmp_path / "model")):
        assert not {"seen", "n"} & set(model.encoding_.columns)
        expected = model.count(rows, y).outcomes
        for counts in (model.counts_, count_partitions(model, tmp_path / "parts")):
            assert counts.sizes.sum() == rows["n"].sum()
            np.testing.assert_array_equal(counts.outcomes.at_risk, expected.at_risk)
            np.testing.assert_array_equal(counts.outcomes.events, expected.events)


def test_competing_events_are_counted_by_cause_although_a_partition_lacks_some(frame):
    status = np.where(frame["dead"], np.where(frame.index < 800, "relapsed", "died"), "alive")
    source = dd.from_pandas(frame.drop(columns="dead").assign(status=status), npartitions=5)
    outcome = {"time": "days", "event": "status", "event_value": "died"}
    model = kc.SurvivalKernet(random_state=0)
    fit_partitions(model, source, **outcome, competing_value="relapsed", sample_rows=300)
    y = kc.Outcome.from_status(frame["days"], status, "died", ["relapsed"])
    for counts in (model.counts_, count_partitions(model, source)):
        expected = model.count(frame, y).outcomes.by_cause
        np.testing.assert_array_equal(counts.outcomes.by_cause, expected)
    assert model.counts_.outcomes.by_cause.sum(axis=(1, 2)).tolist() == [100, y.n_competing]


def test_a_history_whose_people_span_partitions_is_read_whole(tmp_path):
    made = subscriber_snapshots(400, months=8)
    by_month = made.table().sort_values("snapshot_date", kind="stable", ignore_index=True)
    by_month = by_month.drop(columns=["signup_date", "snapshot_date"])
    dd.from_pandas(by_month, npartitions=4).to_parquet(tmp_path / "parts")
    outcome = "--time tenure_end --entry tenure_start --event cancelled --event-value yes"
    words = [*outcome.split(), "--id=customer_id", "--repeats=history", "-o", tmp_path / "model"]
    CliRunner().invoke(
        cli.kernet, map(str, ["fit", tmp_path / "parts", *words]), catch_exceptions=False
    )
    model, rows = kc.load(tmp_path / "model"), made.landmarks()
    expected = model.count(rows.frame, rows.y)
    np.testing.assert_array_equal(model.counts_.outcomes.at_risk, expected.outcomes.at_risk)
    np.testing.assert_array_equal(model.counts_.outcomes.events, expected.outcomes.events)
    np.testing.assert_array_equal(model.counts_.people, expected.people)

    score_partitions(model, tmp_path / "parts", tmp_path / "out.parquet", horizons=[3])
    alone = predict(kc.superclusters(model), by_month, {"at": 3}).forecasts
    np.testing.assert_allclose(pd.read_parquet(tmp_path / "out.parquet")["risk_3"], alone["risk_3"])

    sample = draw_sample(tmp_path / "parts", 0, None, rows=500, person="customer_id").frame
    sizes = sample["customer_id"].value_counts()
    assert 300 < len(sample) < 700
    assert sizes.tolist() == by_month["customer_id"].value_counts()[sizes.index].tolist()


def test_without_a_scheduler_local_threads_give_the_same_model(folder, address):
    def fitted(scheduler):
        model, options = kc.SurvivalKernet(random_state=0), {"features": ["age"], **OUTCOME}
        return fit_partitions(model, folder, **options, scheduler=scheduler, sample_rows=200)

    assert to_bytes(fitted(None)) == to_bytes(fitted(address))


def test_the_commands_read_a_messy_folder_as_they_read_one_file(frame, address, tmp_path):
    messy = frame.assign(
        patient=pd.array([None, *range(2**60, 2**60 + 899)], "Int64"),
        marker=frame["marker"].astype(str).mask(frame.index == 5, "high"),
        stage=frame["stage"].mask(frame.index % 10 == 0, "N/A"),
        age=frame["age"].mask(frame.index % 11 == 0, -99),
        days=frame["days"].mask(frame.index % 100 == 0),
        dead=frame["dead"].map({0: "alive", 1: "died"}),
    )
    dd.from_pandas(messy, npartitions=4).to_parquet(tmp_path / "parts")
    messy.to_csv(tmp_path / "one.csv", index=False)

    def run(line):
        words = [word.replace("@", f"{tmp_path}/") for word in line.split()]
        return CliRunner().invoke(cli.kernet, words, catch_exceptions=False).output

    outcome = "--time days --event dead --event-value died --id patient --blank -99"
    said = run(f"fit @parts {outcome} --scheduler {address} -o @model")
    assert "Counted 891 rows" in said
    assert "9 of 900 rows were left out" in said
    said = run(f"predict @model @parts --at 30 --given days --scheduler {address} -o @dask.csv")
    assert "Read 1 cell of 'marker' as blank: 'high'." in said
    run("predict @model @one.csv --at 30 --given days -o @alone.csv")
    scores = [pd.read_csv(tmp_path / n, dtype={"patient": str}) for n in ("dask.csv", "alone.csv")]
    pd.testing.assert_frame_equal(*scores, rtol=0, atol=1e-9)
    assert scores[0]["patient"][2] == str(2**60 + 1)


def test_a_failure_on_a_worker_is_named_and_leaves_no_output(kernet, frame, address, tmp_path):
    lacking = dd.from_pandas(frame.drop(columns="age"), npartitions=2)
    with pytest.raises(FeatureError, match="'age'"):
        score_partitions(kernet, lacking, tmp_path / "out.csv", horizons=[30], scheduler=address)
    assert not list(tmp_path.iterdir())


def test_sources_that_cannot_be_read(kernet, frame, tmp_path):
    for name in ("empty", "cut"):
        (tmp_path / name).mkdir()
    frame.to_csv(tmp_path / "table.csv")
    frame.to_parquet(tmp_path / "cut" / "0.parquet")
    (tmp_path / "cut" / "1.parquet").write_bytes(b"PAR1")
    for name in ("absent", "empty", "table.csv", "cut"):
        with pytest.raises(FileError):
            score_partitions(kernet, tmp_path / name, tmp_path / "out.csv", horizons=[30])
    with pytest.raises(SettingError, match="Dask DataFrame"):
        count_partitions(kernet, frame, **OUTCOME)


def test_the_output_stays_out_of_the_source(kernet, folder):
    with pytest.raises(FileError, match="part of"):
        score_partitions(kernet, folder, folder / "part.0.parquet", horizons=[30])


def test_settings_that_partitions_cannot_serve(folder):
    with pytest.raises(SettingError, match="one machine"):
        fit_partitions(kc.SurvivalKernet.as_published(0), folder, **OUTCOME)
    with pytest.raises(SettingError, match="no option 'entri'"):
        fit_partitions(kc.SurvivalKernet(), folder, **OUTCOME, entri="days")
    with pytest.raises(FeatureError, match="'days' defines the outcome"):
        fit_partitions(kc.SurvivalKernet(), folder, **OUTCOME, features=["age", "days"])


def test_a_scheduler_without_workers_does_not_hang(kernet, folder):
    with local_cluster(0) as cluster, pytest.raises(SettingError, match="no workers"):
        count_partitions(kernet, folder, **OUTCOME, scheduler=cluster.scheduler_address)


def test_a_scheduler_that_does_not_answer(kernet, folder):
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        ours.bind(("127.0.0.1", 0))
        silent = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(SettingError, match="No Dask scheduler answers"):
            count_partitions(kernet, folder, **OUTCOME, scheduler=silent)
