import pytest


@pytest.fixture
def application(tmp_path, monkeypatch):
    from recorded_application import open_application

    with open_application(tmp_path, monkeypatch) as application:
        yield application
