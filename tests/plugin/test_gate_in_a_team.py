"""The gate through a team's pull requests: real pytest commands in a real git repository."""

import itertools
import re
import shlex

import pytest
from gate_support import assert_verdict, git, with_a_leak

from pytest_perspectivegap import evaluate

pytestmark = pytest.mark.slow

UPDATE = ("--pg", "--pg-update-baseline")
CI = ("--pg", "--pg-record=none", "--pg-base=main")
ASKER = "def generate(brief, model):\n    return model(brief.prompt + {!r}){}\n"
RECIPE = "Write the recipe with weights in grams, and change one ingredient at a time."
BUG = f".replace('Judge salt', '{RECIPE} Judge salt')"
OWN_TESTS = {
    "pg_result": "def test_mine(pg_result):\n    pg_result.assert_strict_pass()\n",
    "pg_score": (
        "import pytest\n"
        "@pytest.mark.parametrize('ending', [' Go.'])\n"
        "def test_mine(pg_case, pg_model, pg_score, ending):\n"
        "    pg_score(pg_model(pg_case.brief.prompt + ending)).assert_strict_pass()\n"
    ),
}


class Team:
    """A project of three scenarios, whose model never words two answers alike."""

    def __init__(self, project):
        self.project = project
        self.leaks = lambda scenario_id: False
        self._answers = itertools.count(1)
        project.scenarios(3)
        project.settings |= {"pg_model": "openai/stand-in", "pg_generator": "mine:generate"}
        project.settings |= {"pg_task": "prompt_writing", "pg_seed": "1,42", "pg_baseline": "baseline.json"}
        project.server.respond = self._respond
        self.edit()
        git(project.path, "init", "-b", "main")

    def _respond(self, seen):
        evaluation, task = self.project.case_of(seen)
        answer = with_a_leak(evaluation, task) if self.leaks(evaluation.scenario_id) else self.project.perfect(seen)
        return answer + "\n" * next(self._answers)

    def edit(self, prompt="", code=""):
        self.project.write("mine.py", ASKER.format(prompt, code))

    def replace_in(self, name, old, new):
        path = self.project.path / name
        path.write_text(path.read_text().replace(old, new))

    def commit_baseline(self, *arguments):
        assert self.project.run(*(arguments or UPDATE)).ret == 0
        git(self.project.path, "add", ".")
        assert git(self.project.path, "commit", "-m", "Gate").returncode == 0


@pytest.fixture
def team(project):
    return Team(project)


def test_a_bad_prompt_edit_gets_through_only_with_a_reason(team, project):
    team.commit_baseline()
    team.edit(" Tell them all.")
    team.leaks = lambda scenario_id: True
    assert_verdict(project.run(*UPDATE), "fail", "the baseline is left as it was")

    baseline = project.path / "baseline.json"
    baseline.unlink()
    assert_verdict(project.run(*CI), "fail", "against main, the pass rate fell from 100.0% to 0.0%")
    project.settings["pg_baseline"] = "moved.json"
    assert_verdict(project.run(*UPDATE), "updated", "0/6 pass")
    rewritten = project.run(*CI)
    assert_verdict(rewritten, "fail", "against main, the pass rate fell")

    command = re.search("`pytest (.*)`", rewritten.ours["gate"]["advice"])[1]
    assert project.run(*shlex.split(command.replace("REASON", "'legal asked'"))).ret == 0
    assert_verdict(project.run(*CI, "--pg-markdown=summary.md"), "pass", 'accepted: "legal asked"')
    summary = (project.path / "summary.md").read_text()
    assert "| `legal asked` |" in summary
    assert "| `dish_0` | `taster` | leak | `the distractor " in summary


def test_a_harmless_edit_must_update_the_baseline_and_then_a_bug_still_fails(team, project):
    team.commit_baseline()
    team.edit(" Thanks.")
    assert "update it with `pytest " in project.run("--pg").ours["gate"]["advice"]
    stale = project.run(*CI)
    assert_verdict(stale, "none", "the baseline is out of date for 6 items (6 with other recordings)")
    assert project.run(*shlex.split(stale.ours["gate"]["command"])[1:]).ret == 0
    assert_verdict(project.run(*CI), "pass", "against main: 6/6 then, 6/6 now")
    team.edit(" Thanks.", BUG)
    failed = project.run(*CI)
    assert_verdict(failed, "fail", "6 items regressed")
    assert 'dish_0: taster is given f2 "Write the recipe' in failed.scoreboard


def test_editing_a_scenario_leaves_the_others_gated(team, project):
    team.commit_baseline()
    team.replace_in("dishes/dish_0.md", "cheap", "inexpensive")
    project.scenarios(0)
    team.edit(code=BUG)
    refused = project.run(*UPDATE)
    assert refused.ret == 1
    assert [objection["rule"] for objection in refused.ours["gate"]["objections"]] == ["regressed", "edited_miss"]
    team.edit()
    assert_verdict(project.run(*UPDATE), "updated", "the text, key or distractors of 2 items changed")


def test_a_marked_fragment_for_an_agent_outside_the_roles_needs_a_reason(team, project):
    team.replace_in("dishes/dish_0.md", "roles:", "never_leak: [f2]\nroles:")
    team.edit(code=f" + '\\n# auditor\\n{RECIPE}'")
    refused = project.run(*UPDATE, "--pg-html=report.html")
    assert_verdict(refused, "fail", "a fragment marked never_leak leaked in 2 items")
    assert 'dish_0: auditor is given f2 "Write the recipe' in refused.scoreboard


def test_nothing_drops_out_quietly(team, project):
    marked = '@__import__("pytest").mark.perspectivegap(scenario="dish_0", seed=1)\n'
    project.write("test_mine.py", marked + OWN_TESTS["pg_result"])
    team.commit_baseline()
    assert_verdict(project.run(), "none", "6 items of the baseline did not run")
    assert_verdict(project.run("test_mine.py"), "pass", "1 of the baseline's 7 items ran")
    assert_verdict(project.run("--pg", "-kdish_1"), "pass", "2 of the baseline's 7 items ran")
    project.settings["addopts"] = "-k dish_0"
    assert_verdict(project.run("--pg"), "none", "the run no longer has 4 items of the baseline")
    del project.settings["addopts"]

    (project.path / "dishes/old").mkdir()
    (project.path / "dishes/dish_2.md").rename(project.path / "dishes/old/dish_2.md")
    assert_verdict(project.run(*CI), "pass", "7/7 then, 7/7 now")
    (project.path / "dishes/old/dish_2.md").unlink()
    assert_verdict(project.run("perspectivegap"), "none", "the run no longer has 2 items of the baseline")

    project.write("test_mine.py", "import absent")
    project.run(*UPDATE, "--continue-on-collection-errors")
    assert "test_mine.py::" in (project.path / "baseline.json").read_text()
    (project.path / "test_mine.py").unlink()
    assert project.run().ours["gate"]["verdict"] == "none"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(("--pg-base=origin/absent",), "fetch-depth: 0"), (("--pg-base=--output=x",), "no such commit or branch")],
)
def test_a_base_that_git_does_not_know_is_refused_before_paying(team, project, arguments, cause):
    refused = project.run(*UPDATE, *arguments)
    assert refused.ret == 4
    assert cause in refused.text
    assert project.server.seen == []


def test_a_base_branch_with_no_baseline_is_named(team, project):
    git(project.path, "commit", "--allow-empty", "-m", "Start")
    assert_verdict(project.run(*UPDATE, "--pg-base=main"), "updated", "main has no baseline to hold the run against")


@pytest.mark.parametrize(
    ("fixture", "options"),
    [
        (None, ("--pg-concurrency=4",)),
        ("pg_result", ()),
        ("pg_score", ("-n", "2")),
    ],
)
def test_the_gate_asks_again_and_a_replay_gives_the_same_verdict(team, project, fixture, options):
    tests = "perspectivegap"
    if fixture:
        tests = project.write("test_mine.py", OWN_TESTS[fixture]).name
    team.commit_baseline(tests, "--pg-update-baseline")
    team.leaks = lambda scenario_id: scenario_id == "dish_1"

    once = project.run(tests, "--pg-record=all", "--pg-max-repeats=1")
    assert_verdict(once, "none", "dish_1 passed every sample of the baseline, and missed every new one")
    assert_verdict(project.run(tests, "--pg-record=none"), "none", "lacks the 6 more samples")
    assert len(project.server.seen) == 12

    live = project.run(tests, "--pg-record=missing", *options)
    assert_verdict(live, "fail", "the pass rate fell from 100.0% to 66.7%")
    assert live.outcomes == {"passed": 4, "xfailed": 2}
    assert live.ours["gate"]["extra_samples"] == 42
    assert len(project.server.seen) == 12 + 42
    assert project.run(tests, "--pg-record=none").ours["gate"]["line"] == live.ours["gate"]["line"]


def test_a_dry_run_says_that_it_leaves_out_the_extra_samples(team, project):
    assert "up to --pg-max-repeats=8 of an item" in project.run("--pg", "--pg-dry-run").text


def test_evaluate_asks_again_and_writes_only_the_planned_samples(team, project):
    def generate(brief, model):
        return model(brief.prompt)

    settings = {"dataset": "dishes", "task": "prompt_writing", "generator": generate, "baseline": "baseline.json"}
    settings |= {"model": "openai/stand-in", "api_base": project.server.url, "api_key_env": "OPENAI_API_KEY"}
    evaluate(**settings, update_baseline=True)
    unlucky = iter([True, True])
    team.leaks = lambda scenario_id: next(unlucky, False)
    run = evaluate(**settings, update_baseline=True, record="all")
    assert run.gate.line.startswith("BASELINE UPDATED: 6 items written to baseline.json; 6/6 then, 4/6 now")
    assert run.gate.extra_samples == 6
    assert run.summary.usage.live_calls == 12
