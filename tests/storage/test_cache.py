import errno
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import kernet_core as kc
from kernet_core.analysis.design import Design
from kernet_core.data.features.screening import Selection
from kernet_core.data.outcome.cohort import build_cohort
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.reading import Upload, load_table
from kernet_core.storage import cache
from kernet_core.storage.model_file import to_bytes


@pytest.fixture
def trains(kernet):
    """Makes a request, and says whether it had to be trained."""

    def request(data="rows", **settings):
        calls = []
        model = kc.SurvivalKernet(**{"random_state": 0} | settings)
        found = cache.cached_fit(model, data, lambda: calls.append(1) or kernet)
        assert to_bytes(found) == to_bytes(kernet)
        return bool(calls)

    return request


def test_the_key_covers_the_data_the_settings_and_the_version(trains, monkeypatch):
    assert trains()
    assert not trains()
    assert trains("other rows")
    assert trains(random_state=1)
    assert trains(beta=np.array([0.25, 0.5]))
    assert trains(beta=np.array([0.25, 0.5 + 1e-12]))
    assert not trains(beta=[0.25, 0.5])
    monkeypatch.setattr(cache, "code_version", lambda: "another release")
    assert trains()


def test_any_change_to_an_analysis_is_a_new_request(clinic, kernet, monkeypatch):
    fits = []

    def fit(model, *_, **__):
        fits.append(model)
        return kc.superclusters(kernet).model

    def trained(frame, features=("age", "sex"), seed=0, **outcome):
        table = load_table(Upload("clinic.csv", frame.to_csv(index=False).encode()))
        cohort = build_cohort(table, replace(OutcomeDefinition(("time",), "dead"), **outcome))
        before = len(fits)
        Design(cohort, Selection(list(features), {}), seed).fit(kc.SurvivalKernet(random_state=0))
        return len(fits) > before

    monkeypatch.setattr(kc.SurvivalKernet, "fit", fit)
    frame = clinic[0].assign(time=clinic[1].time, dead=clinic[1].event.astype(int))
    assert trained(frame)
    assert not trained(frame.copy())
    assert trained(frame.assign(age=frame["age"] + (frame.index == 617)))
    assert trained(frame, features=["age"])
    assert trained(frame, seed=1)
    assert trained(frame, event_values=("0",))


@pytest.mark.parametrize("settings", [{"random_state": None}, {"encoder": torch.nn.Identity()}])
def test_what_no_key_can_tell_apart_is_not_cached(trains, settings):
    assert trains(**settings)
    assert cache.size() == 0


def test_the_cache_is_private(trains):
    trains()
    (entry,) = cache.folder().iterdir()
    assert cache.folder().stat().st_mode & 0o777 == 0o700
    assert entry.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("kept", [0, 1000, -1])
def test_a_damaged_entry_is_trained_again_and_mended(trains, kept):
    trains()
    (entry,) = cache.folder().iterdir()
    entry.write_bytes(entry.read_bytes()[:kept])
    assert trains()
    assert not trains()


def test_the_entry_used_longest_ago_leaves_first(trains, monkeypatch):
    trains("first")
    monkeypatch.setattr(cache, "MAX_BYTES", 2 * cache.size())
    trains("second")
    for entry in cache.folder().iterdir():
        os.utime(entry, (1, 1))
    assert not trains("first")
    trains("third")
    assert cache.size() <= cache.MAX_BYTES
    assert [trains(data) for data in ("first", "third", "second")] == [False, False, True]


def test_a_model_too_large_to_keep_pushes_nothing_out(trains, monkeypatch):
    trains("small")
    monkeypatch.setattr(cache, "MAX_BYTES", cache.size() - 1)
    assert trains("large")
    assert not trains("small")


def test_clearing_removes_killed_writes_and_spares_other_files(trains):
    trains()
    (entry,) = cache.folder().iterdir()
    entry.with_name(f".{entry.name}.0a1b2c3d.partial").write_bytes(b"half")
    entry.with_name("mine.kernet").write_bytes(b"mine")
    cache.clear()
    assert [path.name for path in cache.folder().iterdir()] == ["mine.kernet"]
    assert cache.size() == 0


def test_a_folder_that_cannot_be_made_costs_only_time(trains, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("KERNET_CACHE", str(tmp_path / "file" / "cache"))
    assert trains()
    assert trains()
    cache.clear()
    assert cache.size() == 0


def test_a_read_only_cache_still_serves_its_entries(trains, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    trains()
    # Permissions do not bind root, so the calls that write fail as on a read-only disk.
    with monkeypatch.context() as patch:
        for owner, name in ((os, "open"), (Path, "touch"), (Path, "unlink")):
            patch.setattr(owner, name, refuse)
        assert not trains()
        assert trains("other rows")
        cache.clear()
    assert len(list(cache.folder().iterdir())) == 1
