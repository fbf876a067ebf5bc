import pytest

from tests.app.driver import Dashboard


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
