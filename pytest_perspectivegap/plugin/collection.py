"""Adding the built-in suite to pytest's collection."""

from collections.abc import Generator
from types import ModuleType

import pytest

from .invocation import SUITE, Invocation


class Suite(pytest.Module):
    """The module of the built-in suite. Its path does not exist, so that node ids are the same on every machine."""

    def _getobj(self) -> ModuleType:
        from . import suite

        return suite


def load_root_conftest(config: pytest.Config) -> None:
    """Apply the `conftest.py` in pytest's root folder to the built-in suite.

    pytest gives an item only the hooks of the conftests that it has loaded for that item's path.
    """
    config.pluginmanager._loadconftestmodules(
        config.rootpath / SUITE,
        config.getoption("importmode"),
        rootpath=config.rootpath,
        consider_namespace_packages=config.getini("consider_namespace_packages"),
    )


class SuiteCollector:
    """A pytest plugin that collects the built-in suite, and keeps its node ids out of the paths to collect."""

    def __init__(self, config: pytest.Config, invocation: Invocation) -> None:
        self._node_ids = invocation.node_ids
        self._items: list[pytest.Item] = []
        if invocation.suite_alone or invocation.node_ids:
            config.args = list(invocation.paths)
        if not config.args and not invocation.suite_alone:  # --pg with ids of the suite: add what a bare pytest runs.
            config.args, config.args_source = config._decide_args(
                args=[],
                pyargs=config.option.pyargs,
                testpaths=config.getini("testpaths"),
                invocation_dir=config.invocation_params.dir,
                rootpath=config.rootpath,
                warn=False,
            )

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, object, object]:
        # Before any file, since --lf stops collecting files once it has found a failure in one.
        if isinstance(collector, pytest.Session):
            suite = Suite.from_parent(collector, path=collector.config.rootpath / SUITE)
            self._items = list(collector.genitems(suite))
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> Generator[None]:
        # First of all, so that -k, -m, --deselect and --lf see them.
        chosen = self._chosen_items()
        left_out = set(self._items).difference(chosen)
        if left_out:
            config.hook.pytest_deselected(items=list(left_out))
        items += chosen
        return (yield)

    def _chosen_items(self) -> list[pytest.Item]:
        """Return the items that the node ids name, in that order and each once. With no id, return all."""
        if not self._node_ids:
            return self._items
        by_name = {item.name: item for item in self._items}
        chosen = []
        for node_id in self._node_ids:
            name = node_id.partition("::")[2]
            if name in ("", "test_strict_pass"):
                chosen += self._items
            elif name in by_name:
                chosen.append(by_name[name])
            else:
                raise pytest.UsageError(f"not found: {node_id} is not among the items that the --pg options select")
        return list(dict.fromkeys(chosen))
