import pytest

from benchmarks.browser import Visitor, chromium, server


@pytest.fixture(scope="package")
def cache_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="package")
def address(cache_folder):
    with server(KERNET_CACHE=str(cache_folder)) as running:
        yield running


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def arrive(browser, address):
    """Opens a new browser on the dashboard, and checks afterwards that it never went elsewhere."""
    visitors = []

    def open_one(path="", **window):
        visitors.append(Visitor.arrive(browser, address + path, **window))
        return visitors[-1]

    yield open_one
    for visitor in visitors:
        visitor.page.context.close()
        local = (f"{address}/", f"blob:{address}/", "data:")
        assert [url for url in visitor.requests if not url.startswith(local)] == []
