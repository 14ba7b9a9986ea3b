"""The command on what real pytest runs leave behind."""

from cli_support import answer, command, evaluations
from standin import KEY, StandIn

from pytest_perspectivegap.benchmark.types import TASKS

(ONE,) = evaluations(1)


def test_score_compare_and_prune_after_a_change_of_parameter(pytester, monkeypatch):
    def respond(seen):
        task = next(task for task in TASKS if ONE.prompt(task) == seen.prompt)
        return answer(ONE, task, right="temperature" in seen.body)

    def run(*options):
        selection = ("--pg-dataset=starter", f"--pg-scenario={ONE.scenario_id}", "--pg-seed=1")
        return pytester.runpytest_subprocess("--pg-model=openai/m", "--json-report", *selection, *options)

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with StandIn(respond) as server:
        run(f"--pg-api-base={server.url}", "--json-report-file=old.json").assert_outcomes(failed=2)
        new = run(f"--pg-api-base={server.url}", "--json-report-file=new.json", "--pg-param=temperature=0")

    scored = command("score", "new.json")
    headline = next(line for line in scored.out.splitlines() if line.startswith("Combined pass rate: 100.0%"))
    assert scored.status == 0
    assert scored.err == ""
    assert headline in new.stdout.str()
    assert "Started passing (2)" in command("compare", "old.json", "new.json").out

    assert "0 unused recordings" in command("prune", "old.json", "new.json").out
    assert "2 newer than the reports" in command("prune", "old.json").out
    assert "Deleted 2 recordings" in command("prune", "new.json", "--delete").out
    assert "0 unused recordings; the reports used 2" in command("prune", "new.json", "--all").out
