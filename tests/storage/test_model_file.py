import hashlib
import io
import json
import pickle
import zipfile

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import kernet_core as kc
from kernet_core.errors import ModelFileError, SettingError
from kernet_core.models.baselines import XGBoostCox
from kernet_core.storage import model_file
from kernet_core.storage.model_file import pack, to_bytes

TINY = {"method": "cold", "max_epochs": 2, "time_steps": 8, "random_state": 0}
# tests/models/test_contract.py saves the default settings and the paper's eight variants.
SAVABLE = {
    "default": kc.SurvivalKernet(time_steps="all", max_neighbours=np.int64(3), random_state=0),
    "searched": kc.SurvivalKernet(beta=np.array([0.2, 0.4]), hidden_layers=[8], **TINY),
    "a cluster per record": kc.SurvivalKernet(beta=0, fine_tune=True, hidden_layers=[8], **TINY),
    "gp": kc.GaussianProcessSurvival(likelihood="full", random_state=0),
    "gp with waves": kc.GaussianProcessSurvival(
        approximation="random_features", link="square", n_random_features=4, random_state=0
    ),
}


@pytest.fixture(scope="module")
def content(kernet):
    return to_bytes(kc.superclusters(kernet, 3).rename(["Worst", "Mïddle", "Best"]).model)


def reopened(content, **options):
    return kc.load(io.BytesIO(content), **options)


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return buffer.getvalue()


def rewritten(content, path, change):
    """The file with one value or array changed, and a checksum that agrees with the change."""
    members = members_of(content)
    del members["sha256"]
    header = parent = json.loads(members["model.json"])
    *parents, last = path.split(".")
    for key in parents:
        parent = parent[key]
    if isinstance(parent[last], dict) and (name := parent[last].get("$array")):
        buffer = io.BytesIO()
        np.save(buffer, change(np.load(io.BytesIO(members[name]))))
        members[name] = buffer.getvalue()
    else:
        parent[last] = change(parent[last])
    return pack(members | {"model.json": json.dumps(header).encode()})


def assert_same_forecasts(first, second, X):
    ours, theirs = first.predict_survival(X), second.predict_survival(X)
    np.testing.assert_array_equal(ours.times, theirs.times)
    np.testing.assert_array_equal(ours.survival, theirs.survival)
    np.testing.assert_array_equal(first.predict(X), second.predict(X))


@pytest.mark.parametrize("name", SAVABLE)
def test_forecasts_are_identical_after_loading(name, clinic, tmp_path):
    X, y = clinic
    model = clone(SAVABLE[name]).fit(X[:120], y[:120])
    kc.save(model, tmp_path / "model.kernet")
    loaded = kc.load(str(tmp_path / "model.kernet"))
    assert_same_forecasts(loaded, model, X[:300])
    assert to_bytes(loaded) == to_bytes(model)


@pytest.mark.parametrize("name", ["default", "gp"])
@pytest.mark.parametrize("case", ["early events", "events at time 0", "one time"])
def test_a_model_of_an_awkward_cohort_loads(name, case, clinic):
    X, time = clinic[0][:40], np.arange(40.0)
    y = {
        "early events": kc.Outcome(time + 1, time < 3),
        "events at time 0": kc.Outcome(time * (time > 9), time < 9),
        "one time": kc.Outcome(np.full(40, 7), time < 20),
    }[case]
    model = clone(SAVABLE[name]).fit(X, y)
    assert_same_forecasts(reopened(to_bytes(model)), model, X)


def test_a_callers_encoder_is_passed_again(clinic, content):
    X, y = clinic
    model = kc.SurvivalKernet(encoder=torch.nn.Linear(7, 3), **TINY).fit(X[:120], y[:120])
    saved = to_bytes(model)
    assert_same_forecasts(reopened(saved, encoder=torch.nn.Linear(7, 3)), model, X)
    with pytest.raises(ModelFileError, match="pass the module"):
        reopened(saved)
    with pytest.raises(ModelFileError, match="do not fit"):
        reopened(saved, encoder=torch.nn.Linear(7, 4))
    with pytest.raises(ModelFileError, match="without one"):
        reopened(content, encoder=torch.nn.Linear(7, 3))


def test_groups_and_evidence_need_no_training_file(content, kernet, clinic):
    loaded, record = reopened(content), clinic[0].iloc[[5]]
    assert kc.superclusters(loaded).names == ("Worst", "Mïddle", "Best")
    assert kc.explain(loaded, record).clusters.equals(kc.explain(kernet, record).clusters)
    np.testing.assert_array_equal(loaded.counts_.profiles, kernet.counts_.profiles)


def test_the_file_holds_json_and_numbers_but_no_rows(clinic):
    X, y = clinic[0][:307].copy(), clinic[1][:307]
    X["marker"] = np.random.default_rng(0).normal(size=len(X))
    X.loc[0, "stage"] = "Ada Lovelace"
    ids = [f"patient-{n}" for n in range(len(X))]
    members = members_of(to_bytes(kc.SurvivalKernet(random_state=0).fit(X, y, groups=ids)))
    for line in members.pop("sha256").decode().splitlines():
        digest, name = line.split()
        assert hashlib.sha256(members[name]).hexdigest() == digest
    header = members.pop("model.json").decode()
    assert json.loads(header)["format_version"] == 2
    assert "Lovelace" not in header
    assert "patient-" not in header
    arrays = [np.load(io.BytesIO(member), allow_pickle=False) for member in members.values()]
    assert all(array.dtype.kind in "iuf" and len(X) not in array.shape for array in arrays)
    # The range and the bins' edges are a few real values.
    assert sum(repr(value) in header for value in X["marker"]) < 10


def test_a_pickle_is_never_run(content, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    inside = rewritten(content, "state.net.exemplars", lambda _: np.array([Trap()]))
    for trapped in (pickle.dumps(Trap()), inside):
        with pytest.raises(ModelFileError):
            reopened(trapped)
    assert not (tmp_path / "ran").exists()


@settings(max_examples=150)
@given(st.data())
def test_corrupted_bytes_give_an_error_or_the_same_model(content, data):
    # A zip's directory is at its end, where a uniform choice would seldom land.
    start = data.draw(st.integers(0, len(content)) | st.integers(len(content) - 2000, len(content)))
    length = data.draw(st.sampled_from([0, 1, 1, 4, 100, len(content)]))
    patch = data.draw(st.binary(min_size=1, max_size=1) | st.binary(max_size=4))
    try:
        loaded = reopened(content[:start] + patch + content[start + length :])
    except ModelFileError:
        return
    assert to_bytes(loaded) == content


@given(st.data())
def test_an_edited_swapped_or_missing_member_is_refused(content, data):
    members = members_of(content)
    name = data.draw(st.sampled_from(sorted(members)))
    original = members.pop(name)
    others = [member for member in members.values() if member != original]
    edited = original[:-1] + bytes([original[-1] ^ 1])
    replacement = data.draw(st.sampled_from([None, edited]) | st.sampled_from(others))
    with pytest.raises(ModelFileError, match="damaged"):
        reopened(zipped(members | ({name: replacement} if replacement else {})))


ARRAYS = ["net.exemplars", "grid.ends", "grid.middles", "counts.sizes", "counts.profiles"]
ARRAYS += ["counts.outcomes.by_cause", "counts.outcomes.at_risk", "counts.outcomes.entered"]
SPOILERS = [
    lambda array: array[:-1],
    lambda array: array[..., :1],
    lambda array: array[..., :-1],
    lambda array: array[None],
    lambda array: array * np.nan,
    lambda array: array.astype(str),
]


@settings(max_examples=len(ARRAYS) * len(SPOILERS))
@given(st.sampled_from(ARRAYS), st.sampled_from(SPOILERS))
def test_arrays_that_do_not_fit_together_are_refused(content, array, spoil):
    with pytest.raises(ModelFileError, match="damaged"):
        reopened(rewritten(content, f"state.{array}", spoil))


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ("kind", lambda _: "os.system"),
        ("horizon", lambda _: 1e9),
        ("parameters", lambda old: old | {"colour": 1}),
        ("encoding.features", lambda old: old[:-1]),
        ("context.grouping.of_cluster", lambda old: old[:-1]),
        ("context.grouping.of_cluster", lambda old: [-1, *old[1:]]),
        ("context.grouping.names", lambda old: old[:-1]),
        ("context.grouping.names", lambda old: [*old, old[0]]),
        ("state.encoder.weights", lambda _: {}),
        ("state.net.tau", lambda _: -1),
        ("state.grid.follow_up", lambda old: old / 2),
        ("state.grid.ends", lambda old: old[::-1]),
        ("state.counts.sizes", lambda old: old + 1),
        ("state.counts.outcomes.by_cause", lambda old: -old),
        ("state.counts.outcomes.by_cause", lambda old: old * 10),
        ("state.counts.outcomes.at_risk", lambda old: old[:, ::-1]),
    ],
)
def test_contents_that_no_fit_could_give_are_refused(content, path, change):
    reopened(rewritten(content, path, lambda old: old))
    with pytest.raises(ModelFileError, match="damaged"):
        reopened(rewritten(content, path, change))


@pytest.mark.parametrize(
    "foreign",
    [b"", b"age,time\n1,2\n", zipped({"a.txt": "a"}), zipped({"model.json": '{"format": "x"}'})],
)
def test_a_foreign_file(foreign):
    with pytest.raises(ModelFileError, match="not a Kernet model file"):
        reopened(foreign)


def test_a_newer_file_asks_for_an_upgrade_whatever_else_has_changed():
    newer = zipped({"model.json": json.dumps({"format": "kernet-model", "format_version": 3})})
    with pytest.raises(ModelFileError, match=r"newer Kernet.*Upgrade"):
        reopened(newer)


def test_a_file_that_unpacks_too_large(content, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(ModelFileError, match="unpacks to over"):
        reopened(content)


def test_a_stray_member_is_refused_unread(content, monkeypatch):
    stray, read, names = zipped(members_of(content) | {"stray": b"0"}), zipfile.ZipFile.read, []
    monkeypatch.setattr(
        zipfile.ZipFile, "read", lambda z, name: names.append(name) or read(z, name)
    )
    with pytest.raises(ModelFileError, match="damaged"):
        reopened(stray)
    assert names == ["model.json"]


def test_a_path_that_cannot_be_opened_is_named(tmp_path):
    (tmp_path / "file").touch()
    for path in (tmp_path / "absent", tmp_path, tmp_path / "file" / "below"):
        with pytest.raises(ModelFileError, match=f"Cannot open '{path}'"):
            kc.load(path)


def test_what_cannot_be_saved(tmp_path):
    with pytest.raises(ModelFileError, match="Call fit"):
        kc.save(kc.SurvivalKernet(), tmp_path / "model.kernet")
    with pytest.raises(ModelFileError, match="XGBoostCox"):
        kc.save(XGBoostCox(), tmp_path / "model.kernet")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", [kc.SurvivalKernet, kc.GaussianProcessSurvival, XGBoostCox])
@pytest.mark.parametrize("seed", [-1, 1.5, "0", np.random.default_rng(0)])
def test_a_seed_that_a_file_could_not_repeat_is_refused(kind, seed, clinic):
    with pytest.raises(SettingError, match="random_state must be"):
        kind(random_state=seed).fit(*clinic)
