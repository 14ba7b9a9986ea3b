"""Reading the collected tests: which will give a result, and for which it is safe to work ahead."""

from collections.abc import Mapping, Sequence
from typing import Any

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

from ..benchmark.topologies import ALIASES
from ..benchmark.types import Item
from ..core.plan import Plan
from ..errors import InputError
from .collection import Suite
from .invocation import SUITE

_MARKER_FIELDS = {"task": "task", "scenario": "scenario_id", "topology": "topology", "seed": "shuffle_seed"}


def narrowed(items: Sequence[Item], definition: pytest.Item) -> Sequence[Item]:
    """By the arguments of the test's `perspectivegap` markers."""
    for marker in definition.iter_markers(SUITE):
        if marker.args or marker.kwargs.keys() - _MARKER_FIELDS.keys():
            raise InputError(f"{definition.nodeid}: the {SUITE} marker takes only {', '.join(_MARKER_FIELDS)}, by name")
        for name, value in marker.kwargs.items():
            values: Any = [value] if isinstance(value, str | int) else value
            wanted = {ALIASES.get(each, each) if name == "topology" else each for each in values}
            items = [item for item in items if getattr(item, _MARKER_FIELDS[name]) in wanted]
    return items


def item_of(test: pytest.Item) -> Item | None:
    found = test.callspec.params.get("pg_case") if hasattr(test, "callspec") else None
    return found if isinstance(found, Item) else None


def name_without_case(test: pytest.Item, item: Item) -> str:
    """The part of a node id that a test's cases share."""
    name, _, parameters = test.nodeid.partition("[")
    parameters = parameters.rpartition("]")[0]  # xdist 3.8 appends the name of a group.
    others = parameters.replace(item.id.encode("unicode_escape").decode(), "").replace(item.id, "").strip("-")
    return f"{name}[{others}]" if others else name


def is_built_in(test: pytest.Item) -> bool:
    return isinstance(test.parent, Suite)


def will_be_scored(test: pytest.Item) -> bool:
    if item_of(test) is None or not {"pg_result", "pg_score"} & _fixtures(test).keys():
        return False
    try:
        return not evaluate_skip_marks(test) and getattr(evaluate_xfail_marks(test), "run", True)
    except pytest.fail.Exception:  # A broken condition, which pytest reports when the test's turn comes.
        return False


def make_plan(tests: Sequence[pytest.Item], *, custom_generator: bool) -> Plan:
    scored = [(test, item) for test in tests if will_be_scored(test) and (item := item_of(test))]
    predictable = [
        item
        for test, item in scored
        if not custom_generator and "pg_result" in _fixtures(test) and not _users_fixtures(test, overriding=True)
    ]
    return Plan({test.nodeid: item for test, item in scored}, list(dict.fromkeys(predictable)))


def why_not_ahead(test: pytest.Item) -> str | None:
    """A generator may run ahead only if nothing is set up, or torn down, between one item and the next."""
    for name, definition in _users_fixtures(test, overriding=False).items():
        if definition.scope in ("function", "class") or definition.params or name in ("pg_model", "pg_case"):
            return f"the fixture {name} is set up for each item; give it scope='session' if it can be shared"
    return None


def _fixtures(test: pytest.Item) -> Mapping[str, Any]:
    info = getattr(test, "_fixtureinfo", None)
    return {name: definitions[-1] for name, definitions in info.name2fixturedefs.items()} if info else {}


def _users_fixtures(test: pytest.Item, *, overriding: bool) -> dict[str, Any]:
    return {
        name: definition
        for name, definition in _fixtures(test).items()
        if definition.func.__module__ != f"{__package__}.entry" and (name.startswith("pg_") or not overriding)
    }
