"""Reading the collected tests: which will give a result, and which can run ahead of pytest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

from ..benchmark.topologies import ALIASES
from ..benchmark.types import Item
from ..errors import InputError
from .collection import Suite
from .hooks import recording_hooks
from .invocation import FIXTURES, SUITE

_ITEM_FIELD_OF_MARKER_ARGUMENT = {
    "task": "task",
    "scenario": "scenario_id",
    "topology": "topology",
    "seed": "shuffle_seed",
}
# Our own fixtures, and those of pytest and syrupy, do nothing that a generator could depend on.
_HARMLESS_MODULES = (f"{__package__}.", "_pytest.", "syrupy")
_FIXTURES_THAT_CALL_MODELS = FIXTURES - {"pg_case", "pg_result", "pg_score", "pg_requests", "pg_snapshot"}


@dataclass
class Plan:
    """What is going to run, as known once collection is over."""

    tests: list[str] = field(default_factory=list)
    """In running order, the node ids of the tests that use a `pg_` fixture."""
    scored: dict[str, Item] = field(default_factory=dict)
    """By node id and in running order, the tests that must each give a result."""
    predictable: dict[str, Item] = field(default_factory=dict)
    """Those of them whose request is known beforehand, because nobody has overridden how it is made."""
    normalizes: bool = False
    """One of those has a `normalize` hook. It shapes a judge's requests, and only the test's own process has it."""
    all_requests_known: bool = True
    """No test can make a request besides those of `predictable`."""
    has_snapshots: bool = False
    problem: str | None = None
    """Bad input that collection met."""


def make_plan(tests: Sequence[pytest.Item], *, has_prompter: bool) -> Plan:
    """Plan a run of these tests. `has_prompter` says that the run's generator makes one request, known beforehand."""
    plan = Plan()
    for test in filter(uses_plugin, tests):
        fixtures = _fixtures(test)
        plan.tests.append(test.nodeid)
        if "snapshot" in fixtures:
            plan.has_snapshots = True
        if not _will_run(test):
            continue

        item = item_of(test)
        generates = "pg_result" in fixtures
        if item and (generates or "pg_score" in fixtures):
            plan.scored[test.nodeid] = item
        if item and generates and has_prompter and not _overrides_our_fixtures(test):
            plan.predictable[test.nodeid] = item
            if recording_hooks(test).normalize is not None:
                plan.normalizes = True
        elif generates:
            plan.all_requests_known = False
        if _may_call_by_itself(test):
            plan.all_requests_known = False
    return plan


def narrowed(items: Sequence[Item], definition: pytest.Item) -> Sequence[Item]:
    """Return the items that the arguments of the test's `perspectivegap` markers leave."""
    for marker in definition.iter_markers(SUITE):
        if marker.args or marker.kwargs.keys() - _ITEM_FIELD_OF_MARKER_ARGUMENT.keys():
            arguments = ", ".join(_ITEM_FIELD_OF_MARKER_ARGUMENT)
            raise InputError(f"{definition.nodeid}: the {SUITE} marker takes only {arguments}, by name")
        for name, value in marker.kwargs.items():
            wanted = _marker_values(name, value)
            item_field = _ITEM_FIELD_OF_MARKER_ARGUMENT[name]
            items = [item for item in items if getattr(item, item_field) in wanted]
    return items


def _marker_values(name: str, value: Any) -> set[object]:
    """Return the value or the values of one argument of the marker."""
    values: Any = [value] if isinstance(value, str | int) else value
    if name == "topology":
        return {ALIASES.get(topology, topology) for topology in values}
    return set(values)


def uses_plugin(test: pytest.Item) -> bool:
    """Return whether a test uses a `pg_` fixture."""
    return not FIXTURES.isdisjoint(getattr(test, "fixturenames", ()))


def uses(test: pytest.Item, fixture: str) -> bool:
    """Return whether a test will run with this fixture of ours, and not with the user's own of that name."""
    return fixture in _fixtures(test) and fixture not in _users_fixtures(test) and _will_run(test)


def is_built_in(test: pytest.Item) -> bool:
    return isinstance(test.parent, Suite)


def item_of(test: pytest.Item) -> Item | None:
    """Return the item with which `pg_case` parametrized a test, if it did."""
    parameter = _parameters(test).get("pg_case")
    if isinstance(parameter, Item):
        return parameter
    return None


def name_without_case(test: pytest.Item, item: Item) -> str:
    """Return the part of a node id that a test's cases share."""
    name, _, parameters = test.nodeid.partition("[")
    parameters = parameters.rpartition("]")[0]  # xdist 3.8 appends the name of a group.
    escaped_id = item.id.encode("unicode_escape").decode()  # As pytest writes an id that is not ASCII.
    other_parameters = parameters.replace(escaped_id, "").replace(item.id, "").strip("-")
    if other_parameters:
        return f"{name}[{other_parameters}]"
    return name


def why_not_ahead(test: pytest.Item) -> str | None:
    """Return why the test's generator cannot run on later items too, ahead of their tests, if it cannot.

    It may do so only if nothing is set up, or torn down, between one item and the next.
    """
    for name, definition in _users_fixtures(test).items():
        if definition.scope in ("function", "class") or definition.params or name in ("pg_model", "pg_case"):
            return f"the fixture {name} is set up for each item; give it scope='session' if it can be shared"
    return None


def items_to_run_ahead(first: pytest.Item) -> dict[str, Item]:
    """Return, by node id, this test's item and those of the later tests in its file that have the same fixtures."""
    tests = first.session.items
    module = first.getparent(pytest.Module)
    fixtures = _users_fixtures(first)
    items = {}
    for test in tests[tests.index(first) :]:
        if test.getparent(pytest.Module) is not module:
            break
        item = item_of(test)
        if item and "pg_result" in _fixtures(test) and _users_fixtures(test) == fixtures and _will_run(test):
            items[test.nodeid] = item
    return items


def _will_run(test: pytest.Item) -> bool:
    """Return whether the test's `skip`, `skipif` and `xfail` markers let it run."""
    try:
        if evaluate_skip_marks(test):
            return False
        xfail = evaluate_xfail_marks(test)
    except pytest.fail.Exception:  # A broken condition, which pytest reports when the test's turn comes.
        return False
    return xfail is None or xfail.run


def _overrides_our_fixtures(test: pytest.Item) -> bool:
    return any(name.startswith("pg_") for name in _users_fixtures(test))


def _may_call_by_itself(test: pytest.Item) -> bool:
    """Return whether the test, or a fixture of the user's, asks for a fixture with which it can call a model."""
    fixture_info = getattr(test, "_fixtureinfo", None)
    asked_for = set(getattr(fixture_info, "argnames", ()))
    for definition in _users_fixtures(test).values():
        asked_for.update(definition.argnames)
    return not asked_for.isdisjoint(_FIXTURES_THAT_CALL_MODELS)


def _parameters(test: pytest.Item) -> Mapping[str, object]:
    callspec = getattr(test, "callspec", None)  # Only a parametrized test has one.
    return getattr(callspec, "params", {})


def _fixtures(test: pytest.Item) -> Mapping[str, Any]:
    """Return the definition of each fixture that a test uses. Where one overrides another, it is the last."""
    fixture_info = getattr(test, "_fixtureinfo", None)
    if fixture_info is None:
        return {}
    return {name: definitions[-1] for name, definitions in fixture_info.name2fixturedefs.items()}


def _users_fixtures(test: pytest.Item) -> dict[str, Any]:
    """Return the fixtures that the user wrote, and those of ours whose value the user gave with `parametrize`."""
    parametrized = FIXTURES.intersection(_parameters(test)) - {"pg_case"}
    found = {}
    for name, definition in _fixtures(test).items():
        if name in parametrized or not definition.func.__module__.startswith(_HARMLESS_MODULES):
            found[name] = definition
    return found
