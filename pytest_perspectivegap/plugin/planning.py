"""Reading the collected tests: which will give a result, and which can run ahead of pytest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

from ..benchmark.topologies import ALIASES
from ..benchmark.types import Item
from ..errors import InputError
from .collection import Suite
from .hooks import recording_hooks
from .invocation import FIXTURES, SUITE

_MARKER_FIELDS = {"task": "task", "scenario": "scenario_id", "topology": "topology", "seed": "shuffle_seed"}
# Our own fixtures, and those of pytest and syrupy, do nothing that a generator could depend on.
_HARMLESS_MODULES = (f"{__package__}.", "_pytest.", "syrupy")


@dataclass
class Plan:
    """What is going to run, as known once collection is over."""

    scored: dict[str, Item] = field(default_factory=dict)
    """By node id and in running order, the tests that must each give a result."""
    predictable: dict[str, Item] = field(default_factory=dict)
    """Those of them whose request is known beforehand, because nobody has overridden how it is made."""
    normalizes: bool = False
    """One of those has a `normalize` hook. It shapes a judge's requests, and only the test's own process has it."""
    all_requests_known: bool = True
    has_snapshots: bool = False
    problem: str | None = None
    """Bad input that collection met."""


def make_plan(tests: Sequence[pytest.Item], *, has_prompter: bool) -> Plan:
    plan = Plan()
    for test in filter(is_ours, tests):
        if (item := item_of(test)) and _will_be_scored(test):
            plan.scored[test.nodeid] = item
            overridden = any(name.startswith("pg_") for name in _users_fixtures(test))
            if has_prompter and "pg_result" in _fixtures(test) and not overridden:
                plan.predictable[test.nodeid] = item
                plan.normalizes |= recording_hooks(test).normalize is not None
        generates_unknown = "pg_result" in _fixtures(test) and test.nodeid not in plan.predictable
        if (generates_unknown or _may_call_by_itself(test)) and _will_run(test):
            plan.all_requests_known = False
        plan.has_snapshots |= "snapshot" in _fixtures(test)
    return plan


def narrowed(items: Sequence[Item], definition: pytest.Item) -> Sequence[Item]:
    """Return the items that the arguments of the test's `perspectivegap` markers leave."""
    for marker in definition.iter_markers(SUITE):
        if marker.args or marker.kwargs.keys() - _MARKER_FIELDS.keys():
            raise InputError(f"{definition.nodeid}: the {SUITE} marker takes only {', '.join(_MARKER_FIELDS)}, by name")
        for name, value in marker.kwargs.items():
            values: Any = [value] if isinstance(value, str | int) else value
            wanted = {ALIASES.get(each, each) if name == "topology" else each for each in values}
            items = [item for item in items if getattr(item, _MARKER_FIELDS[name]) in wanted]
    return items


def is_ours(test: pytest.Item) -> bool:
    return not FIXTURES.isdisjoint(getattr(test, "fixturenames", ()))


def users_of(tests: Sequence[pytest.Item], fixture: str) -> list[pytest.Item]:
    """Return the tests that will run with this fixture of ours."""
    return [test for test in tests if fixture in _fixtures(test).keys() - _users_fixtures(test) and _will_run(test)]


def is_built_in(test: pytest.Item) -> bool:
    return isinstance(test.parent, Suite)


def item_of(test: pytest.Item) -> Item | None:
    found = test.callspec.params.get("pg_case") if hasattr(test, "callspec") else None
    return found if isinstance(found, Item) else None


def name_without_case(test: pytest.Item, item: Item) -> str:
    """Return the part of a node id that a test's cases share."""
    name, _, parameters = test.nodeid.partition("[")
    parameters = parameters.rpartition("]")[0]  # xdist 3.8 appends the name of a group.
    others = parameters.replace(item.id.encode("unicode_escape").decode(), "").replace(item.id, "").strip("-")
    return f"{name}[{others}]" if others else name


def why_not_ahead(test: pytest.Item) -> str | None:
    """A generator may run ahead only if nothing is set up, or torn down, between one item and the next."""
    for name, definition in _users_fixtures(test).items():
        if definition.scope in ("function", "class") or definition.params or name in ("pg_model", "pg_case"):
            return f"the fixture {name} is set up for each item; give it scope='session' if it can be shared"
    return None


def batch_from(test: pytest.Item) -> dict[str, Item]:
    """Return this test and the later ones in its file that run the same generator under the same fixtures."""
    tests, module, fixtures = test.session.items, test.getparent(pytest.Module), _users_fixtures(test)
    later = takewhile(lambda each: each.getparent(pytest.Module) is module, tests[tests.index(test) :])
    return {
        each.nodeid: item
        for each in later
        if (item := item_of(each))
        and "pg_result" in _fixtures(each)
        and _users_fixtures(each) == fixtures
        and _will_run(each)
    }


def _will_be_scored(test: pytest.Item) -> bool:
    return bool({"pg_result", "pg_score"} & _fixtures(test).keys()) and _will_run(test)


def _will_run(test: pytest.Item) -> bool:
    try:
        return not evaluate_skip_marks(test) and getattr(evaluate_xfail_marks(test), "run", True)
    except pytest.fail.Exception:  # A broken condition, which pytest reports when the test's turn comes.
        return False


def _may_call_by_itself(test: pytest.Item) -> bool:
    """Return whether the test, or a fixture of the user's, asks for a fixture with which it can call a model."""
    askers = (getattr(test, "_fixtureinfo", None), *_users_fixtures(test).values())
    asked = {name for asker in askers for name in getattr(asker, "argnames", ())}
    return bool(asked & FIXTURES - {"pg_case", "pg_result", "pg_score", "pg_requests", "pg_snapshot"})


def _fixtures(test: pytest.Item) -> Mapping[str, Any]:
    info = getattr(test, "_fixtureinfo", None)
    return {name: definitions[-1] for name, definitions in info.name2fixturedefs.items()} if info else {}


def _users_fixtures(test: pytest.Item) -> dict[str, Any]:
    parameters = test.callspec.params.keys() - {"pg_case"} if hasattr(test, "callspec") else set()
    return {
        name: definition
        for name, definition in _fixtures(test).items()
        if not definition.func.__module__.startswith(_HARMLESS_MODULES) or name in parameters & FIXTURES
    }
