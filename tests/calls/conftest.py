import pytest


def _rig(route, tmp_path, monkeypatch):
    from rig import rigged

    with rigged(route, tmp_path, monkeypatch) as rig:
        yield rig


@pytest.fixture(params=["fake", "own"], ids=["model", "own client"])
def rig(request, tmp_path, monkeypatch):
    """Each of the two transports in turn."""
    yield from _rig(request.param, tmp_path, monkeypatch)


@pytest.fixture
def fake(tmp_path, monkeypatch):
    yield from _rig("fake", tmp_path, monkeypatch)


@pytest.fixture
def own(tmp_path, monkeypatch):
    yield from _rig("own", tmp_path, monkeypatch)
