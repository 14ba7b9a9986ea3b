"""The `robust` scorer on prompts in natural wording."""

import json
from collections import Counter

import pytest

from pytest_perspectivegap import check_boundaries
from pytest_perspectivegap.scoring.labelled_cases import DEFAULT_CASES


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


@pytest.fixture(scope="module")
def told():
    """By kind of pair, whether the scorer says that the role was told the fragment."""
    by_kind = {}
    for case in rows(DEFAULT_CASES):
        score = check_boundaries(case["prompts"], **{name: case[name] for name in ("fragments", "needs", "background")})
        for role, kinds in case["pair_kinds"].items():
            found = score.roles[role]
            for name, kind in kinds.items():
                is_told = name not in found.missing if name in case["needs"][role] else name in found.leaked
                by_kind.setdefault(kind, []).append(is_told)
    return by_kind


@pytest.mark.parametrize(
    "kind", ["leak_escaped", "leak_key_value", "leak_verbatim", "needed_escaped", "needed_verbatim"]
)
def test_every_one_is_found(told, kind):
    assert all(told[kind])


@pytest.mark.parametrize("kind", ["needed_altered", "needed_omitted"])
def test_a_changed_fragment_is_missing(told, kind):
    assert not any(told[kind])


def test_there_are_hardly_any_false_leaks(told):
    assert sum(told["absent"] + told["hard_negative"]) <= 2


@pytest.mark.parametrize(("declared", "least_found"), [(False, 0.9), (True, 1)])
def test_the_leaks_of_commercial_models(shared, declared, least_found):
    labelled, flagged = Counter(), Counter()
    for row in rows(shared / "agentleak" / "prompts.jsonl"):
        arguments = {"fragments": row["fragments"], "needs": {"a": []}, "values": row["values"] if declared else None}
        leaked = check_boundaries({"a": row["prompt"]}, **arguments).roles["a"].leaked
        for label in ("leaked", "absent"):
            labelled[label] += len(row[label])
            flagged[label] += len(set(row[label]).intersection(leaked))
    assert flagged["leaked"] >= least_found * labelled["leaked"] > 0
    assert flagged["absent"] <= 0.005 * labelled["absent"]
