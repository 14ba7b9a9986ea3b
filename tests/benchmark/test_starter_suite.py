import json
from collections import Counter

import pytest

from pytest_perspectivegap.benchmark.datasets import distractor_pool, starter_folder
from pytest_perspectivegap.benchmark.rendering import render
from pytest_perspectivegap.benchmark.scenario_files import survey
from pytest_perspectivegap.benchmark.topologies import NAMES
from pytest_perspectivegap.benchmark.types import TASKS
from pytest_perspectivegap.cli.check import check
from pytest_perspectivegap.scoring.robust.scorer import RobustScorer

FILES, _ = survey(starter_folder())
DISTRACTORS = [distractor.text for distractor in distractor_pool(starter_folder(), None)]
each_file = pytest.mark.parametrize("file", FILES, ids=lambda file: file.scenario.id)


def test_there_are_two_scenarios_for_each_topology_and_a_pool():
    assert Counter(file.scenario.topology for file in FILES) == dict.fromkeys(NAMES, 2)
    assert len(FILES) == 20
    assert len(DISTRACTORS) >= 3


def test_check_is_clean(capsys):
    assert check(starter_folder(), None) == 0, capsys.readouterr().out


@each_file
def test_every_fragment_has_a_reason_that_no_prompt_shows(file):
    assert set(file.reasons) == {fragment.id for fragment in file.scenario.fragments}
    prompts = "".join(map(render(file.scenario, 1, DISTRACTORS).prompt, TASKS))
    assert not [reason for reason in file.reasons.values() if reason in prompts.replace(file.scenario.background, "")]


@each_file
def test_the_perfect_answer_passes_with_or_without_the_background(file):
    evaluation, score = render(file.scenario, 42, DISTRACTORS), RobustScorer().score
    texts = {fragment.id: fragment.text for fragment in evaluation.fragments}
    assert score(evaluation, "role_assignment", json.dumps(evaluation.key.needs)).passed
    for opening in ("", evaluation.background):
        sections = ([f"# {role}", opening, *map(texts.get, needed)] for role, needed in evaluation.key.needs.items())
        assert score(evaluation, "prompt_writing", "\n\n".join(map("\n\n".join, sections))).passed
