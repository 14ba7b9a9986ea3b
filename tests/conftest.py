import gc
import os
import signal
import sys
from functools import cached_property, lru_cache
from importlib import metadata
from importlib.util import find_spec
from types import SimpleNamespace

import pytest
import yaml

from pytest_perspectivegap.benchmark import downloads
from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.scoring.scorers import make_scorer

SLOW_FOLDERS = ("end_to_end", "browser", "frameworks", "more")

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


@pytest.fixture(scope="session", autouse=True)
def libraries_stay_imported(tmp_path_factory):
    """pytester forgets every module that a test or a run imported. Only those that the test wrote must go."""
    written = str(tmp_path_factory.getbasetemp())

    def restore(snapshot):
        for name in sys.modules.copy().keys() - snapshot._SysModulesSnapshot__saved.keys():
            if str(getattr(sys.modules.get(name), "__dict__", {}).get("__file__")).startswith(written):
                del sys.modules[name]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("_pytest.pytester.SysModulesSnapshot.restore", restore)
        yield


class ReadOnce(metadata.PathDistribution):
    entry_points = cached_property(metadata.Distribution.entry_points.fget)
    files = cached_property(metadata.Distribution.files.fget)
    metadata = cached_property(metadata.Distribution.metadata.fget)


@pytest.fixture(scope="session", autouse=True)
def runs_start_quickly():
    """The tests start pytest hundreds of times. Each would read the same metadata and YAML, and compile plugins."""
    installed = [ReadOnce(each._path) for each in metadata.distributions()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(metadata, "distributions", lambda: installed)
        patch.setattr(yaml, "compose", lru_cache(1000)(yaml.compose))
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def signals_are_not_ignored():
    """A shell's `&` or `nohup` has a process and its children ignore these, and some tests send them."""
    for name, handler in (
        ("SIGINT", signal.default_int_handler),
        ("SIGHUP", signal.SIG_DFL),
        ("SIGTERM", signal.SIG_DFL),
    ):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_IGN:
            signal.signal(getattr(signal, name), handler)


@pytest.fixture
def user_folder(pytester, monkeypatch):
    """An empty folder, and an environment with stand-in keys in which nothing can be downloaded."""
    from standin import KEY

    scratch = pytester.mkdir(".tmp")
    # This process reads its own settings once, so they are patched as well as the variables.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(scratch / "hub" / "hub"))
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    for name in list(os.environ):
        if name.upper().endswith(("_API_KEY", "_API_BASE", "_BASE_URL", "_PROXY")) or name.startswith("PYTEST_XDIST"):
            monkeypatch.delenv(name)
    fixed = {"HF_HUB_OFFLINE": "1", "HF_HOME": scratch / "hub", "TMPDIR": scratch, "COLUMNS": 120}
    for name, value in {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY, **fixed}.items():
        monkeypatch.setenv(name, str(value))
    for name in ("CI", "BUILD_NUMBER", "FORCE_COLOR", "PY_COLORS"):  # These change what pytest prints.
        monkeypatch.delenv(name, raising=False)
    return pytester


@pytest.fixture
def project(user_folder, monkeypatch):
    """A user's project whose runs happen in this process, with a fake transport in place of litellm."""
    from project import InProcessProject
    from standin import FakeTransport, StandIn

    with StandIn(respond=None) as server:
        transport = FakeTransport()
        transport.serve = server.serve
        monkeypatch.setattr("pytest_perspectivegap.client.client.LiteLLMTransport", lambda: transport)
        yield InProcessProject(user_folder, server)


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Start one worker more than there are cores, since many tests wait for a server or another process."""
    core_count = yield
    return core_count + 1


def pytest_itemcollected(item):
    if item.path.parent.name in SLOW_FOLDERS or {"shared", "official_files"} & set(item.fixturenames):
        item.add_marker("slow")
    if item.get_closest_marker("long") and not os.environ.get("PG_LONG_TESTS"):
        item.add_marker(pytest.mark.skip("a long test: set PG_LONG_TESTS=1"))


def pytest_collection_finish():
    # Otherwise a fifth of the time goes on walking tests, libraries and n-grams, none of which is garbage.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(params=[(), pytest.param(("-n", "1"), marks=pytest.mark.slow)], ids=["alone", "xdist"])
def workers(request):
    """Without xdist, and with it. One worker is enough to put a test in another process than the session."""
    return request.param


@pytest.fixture
def two_workers(workers):
    """The same, for a test in which it matters that the items are shared out."""
    return workers and ("-n", "2")
