import sys

import pytest

from tests.app.driver import Dashboard


@pytest.fixture(autouse=True)
def own_main_module(monkeypatch):
    """Streamlit makes each script `__main__`, which later subprocesses would try to run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture
def dashboard():
    opened = Dashboard()
    yield opened
    opened.workspace.close()


@pytest.fixture
def loaded(dashboard, clinic_file):
    return dashboard.upload("clinic.csv", clinic_file.read_bytes())


@pytest.fixture
def trained(loaded):
    return loaded.train()
