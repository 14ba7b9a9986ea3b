"""What the tests of the gate share: its options, a leaking answer, and results that need no scenario or model."""

import json
import os
import subprocess
from dataclasses import replace

from standin import perfect

from pytest_perspectivegap._support.digests import digest
from pytest_perspectivegap.analysis.outcomes import outcomes
from pytest_perspectivegap.benchmark.types import TASKS, AnswerKey, Item
from pytest_perspectivegap.gate.baseline import Baseline
from pytest_perspectivegap.recording.calls import Call
from pytest_perspectivegap.results import Provenance, Result, Run, Scope
from pytest_perspectivegap.scoring.types import tally

MODEL = "--pg-model=openai/stand-in"
GATE = "--pg-baseline=baseline.json"
UPDATE = (GATE, "--pg-update-baseline")
OWN_TEST = "import pytest\n{}\ndef test_mine(pg_result):\n    pg_result.assert_strict_pass()\n"

WHOLE = Scope()
FILTERED = Scope(filtered=True)
KEY = AnswerKey({"coder": ("f1", "f2")})
# What the coder is given, in each kind of answer.
PASS = ("f1", "f2")
LEAK = ("f1", "f2", "f3")
OMISSION = ("f1",)
PROVENANCE = Provenance("model", "data", "digest", "robust", {"max_tokens": 100}, "generate", scorer_revision=2)


def call(request, answer, at="then"):
    return Call(request, digest([request, answer]), False, "ok", 0, 0, None, 0, None, at, answer=digest(answer))


def sample(number, given=PASS, *, at="then", repeat=1, prompt="", answer=None, **fields):
    """Return a result in which the coder is given these fragments. Each scenario has four items, by number.

    The model's answer is one of its own for each time `at`, unless `answer` is given.
    """
    scenario = f"s{number // 4}"
    seed = number // 2 % 2
    task = TASKS[number % 2]
    item = Item(f"{scenario}__seed_{seed}", scenario, seed, task, None, repeat)
    calls = (call(item.id + prompt, answer or f"{item.id} {at}", at),)
    return replace(Result(item, "ok", " ".join(given), tally(KEY, {"coder": given}), calls=calls), **fields)


def samples(given, *, repeats=1, **options):
    """Return every repeat of one item for each entry of `given`."""
    results = []
    for number, fragment_ids in enumerate(given):
        for repeat in range(1, repeats + 1):
            results.append(sample(number, fragment_ids, repeat=repeat, **options))
    return results


def replayed(results):
    """Return the results as a later run gets them from the recordings."""
    replays = []
    for result in results:
        calls = tuple(replace(made, replayed=True) for made in result.calls)
        replays.append(replace(result, calls=calls))
    return replays


def run_of(results, *, not_run=0, skipped=(), scope=WHOLE, extra=(), max_repeats=1, **provenance):
    run = Run(replace(PROVENANCE, **provenance), results, not_run, skipped=skipped)
    return replace(run, scope=scope, extra_samples=extra, max_repeats=max_repeats)


def rules(gate):
    """Return the names of the rules that a run broke."""
    return [objection.rule for objection in gate.objections]


def assert_verdict(run, verdict, words):
    """The line, the exit status, the JSON report and JUnit of a pytest run all say the same."""
    status = {"pass": 0, "updated": 0, "fail": 1, "none": 2}[verdict]
    suite = run.junit.find("testsuite")
    assert run.ret == status, run.text
    assert run.report["exitcode"] == status
    assert run.ours["gate"]["verdict"] == verdict
    assert run.scoreboard.splitlines()[-1] == run.ours["gate"]["line"]
    assert words in run.ours["gate"]["line"]
    assert suite.find("properties/property[@name='gate']").get("value") == verdict
    assert (suite.get("failures") != "0") == (status == 1)
    assert (suite.get("errors") != "0") == (status == 2)


def baseline_of(results, **provenance):
    return Baseline.of(replace(PROVENANCE, **provenance), outcomes(results))


def with_a_leak(evaluation, task):
    """Return the perfect answer, but with the distractor given to the last role."""
    answer = perfect(evaluation, task)
    [distractor] = evaluation.key.distractor_ids
    if task == "prompt_writing":
        texts = {fragment.id: fragment.text for fragment in evaluation.fragments}
        return f"{answer}\n\n{texts[distractor]}"
    given = json.loads(answer)
    given[evaluation.roles[-1]].append(distractor)
    return json.dumps(given)


def git(folder, *arguments):
    """Run git in a folder, with none of this machine's settings."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    command = ["git", *identity, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
