"""Which settings differ among runs."""

from dataclasses import replace

from cli_support import WRITING, evaluations, result

from pytest_perspectivegap.analysis.variation import varying_settings
from pytest_perspectivegap.reports.wording import title
from pytest_perspectivegap.results import Provenance, Result, Run

ONE, TWO = evaluations(2)
PROVENANCE = Provenance("m", "starter", "digest", "robust", {"max_tokens": 16000})


def run(results=None, not_run=0, **changes):
    return Run(replace(PROVENANCE, **changes), results or [result(ONE)], not_run)


def test_nothing_varies_among_equal_runs():
    assert varying_settings([run(), run(label="again")]) == {}


def test_each_varying_setting_has_a_value_for_each_run():
    thinking = {"max_tokens": 16000, "thinking": {"budget_tokens": 9}, "stop": ["x"]}
    assert varying_settings([run(), run(model="n", distractor_count=0), run(parameters=thinking)]) == {
        "model": ["m", "n", "m"],
        "distractor_count": [1, 0, 1],
        "param.thinking.budget_tokens": [None, None, 9],
        "param.stop": [None, None, '["x"]'],
    }


def test_the_selection_varies_only_among_finished_runs():
    assert varying_settings([run(), run([result(ONE, WRITING)])]) == {"task": ["role_assignment", "prompt_writing"]}
    assert varying_settings([run([result(ONE), result(TWO)]), run(not_run=1)]) == {}


def test_a_stored_result_keeps_its_fragments_sources():
    assert Result.from_dict(result(ONE).to_dict()).fragments == ONE.sources != {}


def test_the_title_names_the_parameters_the_distractor_count_and_the_wording():
    provenance = replace(PROVENANCE, parameters={"reasoning_effort": "low"}, distractor_count=2, wording="ours")
    assert title(provenance) == "model m, data starter, scorer robust, 2 distractors, our wording, reasoning_effort=low"
