import pytest


def _harness(route, tmp_path, monkeypatch):
    from harness import open_harness

    with open_harness(route, tmp_path, monkeypatch) as harness:
        yield harness


@pytest.fixture(params=["fake", "own"], ids=["model", "own client"])
def harness(request, tmp_path, monkeypatch):
    """Each of the two transports in turn."""
    yield from _harness(request.param, tmp_path, monkeypatch)


@pytest.fixture
def model_harness(tmp_path, monkeypatch):
    yield from _harness("fake", tmp_path, monkeypatch)


@pytest.fixture
def http_harness(tmp_path, monkeypatch):
    yield from _harness("own", tmp_path, monkeypatch)
