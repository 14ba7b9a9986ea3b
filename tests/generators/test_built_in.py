"""The generators of the paper's ablations."""

import json
from dataclasses import replace

import pytest
from cli_support import ASSIGNMENT, WRITING, answer, evaluations, starter

from pytest_perspectivegap.benchmark.selection import Selection
from pytest_perspectivegap.benchmark.types import TASKS
from pytest_perspectivegap.errors import InputError
from pytest_perspectivegap.generators.ablations import FewShot, Scratchpad
from pytest_perspectivegap.generators.trivial import at_random

ONE, TWO, THREE = evaluations(3)
BRIEF = ONE.case(WRITING).brief
RIGHT = answer(ONE, WRITING)


def test_random_gives_each_fragment_to_one_role():
    drawn = at_random(BRIEF, None)
    assert sorted(each for given in drawn.values() for each in given) == sorted(each.id for each in BRIEF.fragments)
    assert list(drawn) == list(BRIEF.roles)
    assert all(drawn.values())


@pytest.mark.parametrize(
    ("reply", "scored"),
    [
        ("<scratchpad>\n# notes\nf1\n</scratchpad>\n\nANSWER", "ANSWER"),
        ("<SCRATCHPAD>f1</Scratchpad>ANSWER<scratchpad>f2</scratchpad>", "ANSWER"),
        ("f1, with no opening tag</scratchpad>ANSWER", "ANSWER"),
        ("<think>I open <scratchpad> first</think><scratchpad>f1</scratchpad>ANSWER", "ANSWER"),
        ("<thinking>I open <scratchpad> first</thinking><scratchpad>f1</scratchpad>ANSWER", "ANSWER"),
        ("<think><scratchpad>f1</scratchpad>ANSWER", ""),
        ("ANSWER", "ANSWER"),
        ("<scratchpad>f1\nANSWER", ""),
        ("ANSWER<scratchpad>f1", ""),
        ("<scratchpad>f1</scratchpad>ANSWER<scratchpad>", ""),
    ],
)
def test_the_scratchpad_is_removed_and_an_unclosed_one_leaves_no_answer(reply, scored):
    assert Scratchpad()(BRIEF, lambda messages: reply.replace("ANSWER", RIGHT)) == scored.replace("ANSWER", RIGHT)


def test_a_fragment_that_speaks_of_a_scratchpad_is_left_alone():
    brief = replace(BRIEF, prompt="Tell the coder to think in <scratchpad> tags.")
    assert "<scratchpad1>" in Scratchpad().messages(brief)[0]["content"]
    assert Scratchpad()(brief, lambda messages: "<scratchpad1>f1</scratchpad1>Use <scratchpad>.") == "Use <scratchpad>."


def shown(messages):
    """The scenarios that stand before the item, by id."""
    asked = [message["content"] for message in messages[:-1:2]]
    return [each.id for text in asked for each in starter().scenarios.values() if text.startswith(each.background)]


@pytest.mark.parametrize("task", TASKS)
def test_named_examples_come_solved_before_the_item(task):
    brief = ONE.case(task).brief
    messages = FewShot.of(starter(), [THREE.scenario_id, TWO.scenario_id]).messages(brief)
    assert shown(messages) == [THREE.scenario_id, TWO.scenario_id]
    assert messages[-1] == {"role": "user", "content": brief.prompt}
    asked, solved = messages[2]["content"], messages[3]["content"]
    role = TWO.roles[0]
    for text in (each.text for each in TWO.fragments if each.id in TWO.key.needs[role]):
        label = asked.partition(f">\n{text}\n<")[0].rpartition("<")[2]
        assert (text if task == WRITING else f'"{label}"') in solved


@pytest.mark.parametrize("named", [[], [ONE.scenario_id], [ONE.scenario_id, TWO.scenario_id]])
def test_no_example_holds_any_fragment_of_the_item(named):
    few_shot = FewShot.of(starter(), named)
    for evaluation in Selection().evaluations(starter()):
        messages = few_shot.messages(evaluation.case(WRITING).brief)
        assert len(shown(messages)) == max(len(named), 1)
        assert not any(each.text in message["content"] for each in evaluation.fragments for message in messages[:-1])


def test_an_example_of_the_item_s_topology_does_not_show_the_item_s_key(official):
    for seed in official.seeds:
        item = official.evaluation("pg_010", seed)
        solved = FewShot.of(official, ["pg_011"]).messages(item.case(ASSIGNMENT).brief)[1]["content"]
        assert list(json.loads(solved).values()) != list(map(list, item.key.needs.values()))


def test_an_unknown_example_and_a_lone_scenario_are_refused():
    with pytest.raises(InputError, match=r"There is no scenario 'bat_call'. Try: bat_calls"):
        FewShot.of(starter(), ["bat_call"])
    with pytest.raises(InputError, match="second scenario"):
        FewShot.of(replace(starter(), scenarios={ONE.scenario_id: starter().scenarios[ONE.scenario_id]}), [])
