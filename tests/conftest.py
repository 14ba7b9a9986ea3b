import os
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

from pytest_perspectivegap.benchmark import downloads
from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.scoring.scorers import make_scorer

# pytest also loads this file when the benchmark is run from a clone, where neither the test extras nor
# tests/support can be imported.
if find_spec("hypothesis"):
    from hypothesis import settings

    settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
    settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The benchmark's released files and the reference's outputs, which this repository must not hold."""
    from outside import SHARED, unavailable

    if not (SHARED / "official").is_dir():
        unavailable("needs the benchmark's files in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def official_files():
    """The released rows and the tokenizer, from ../shared or the hub's cache. Tests never download them."""
    from outside import SHARED, unavailable

    found = [
        path if (path := SHARED / "official" / file.filename).is_file() else file.cached()
        for file in (downloads.EVALUATIONS, downloads.TOKENIZER)
    ]
    if not all(found):
        unavailable("needs the official data and tokenizer: run `perspectivegap fetch`")
    return SimpleNamespace(evaluations=found[0], tokenizer=found[1])


@pytest.fixture(scope="session")
def official(official_files):
    return load_dataset(official_files.evaluations)


@pytest.fixture(scope="session")
def paper(official, official_files):
    return make_scorer("paper", official, official_files.tokenizer)


@pytest.fixture
def project(pytester, monkeypatch):
    from project import Project
    from standin import KEY, StandIn

    for name in list(os.environ):
        if name.upper().endswith(("_API_KEY", "_API_BASE", "_BASE_URL", "_PROXY")) or name.startswith("PYTEST_XDIST"):
            monkeypatch.delenv(name)
    scratch = pytester.mkdir(".tmp")
    fixed = {"HF_HUB_OFFLINE": "1", "HF_HOME": scratch / "hub", "TMPDIR": scratch, "COLUMNS": 120}
    for name, value in {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY, **fixed}.items():
        monkeypatch.setenv(name, str(value))
    for name in ("CI", "BUILD_NUMBER", "FORCE_COLOR", "PY_COLORS"):  # These change what pytest prints.
        monkeypatch.delenv(name, raising=False)
    with StandIn(respond=None) as server:
        yield Project(pytester, server)


@pytest.fixture(params=[(), ("-n", "2")], ids=["alone", "xdist"])
def workers(request):
    return request.param
