"""The command on what pytest runs leave behind."""

from cli_support import command

ONE = ("--pg-model=openai/m", "--pg-scenario=dish_0")


def test_score_compare_and_prune_after_a_change_of_parameter(project):
    project.server.respond = lambda seen: project.perfect(seen) if "temperature" in seen.body else "{}"
    project.run(*ONE, "--json-report-file=old.json")
    new = project.run(*ONE, "--json-report-file=new.json", "--pg-param=temperature=0")

    scored = command("score", "new.json")
    headline = next(line for line in scored.out.splitlines() if line.startswith("Combined pass rate: 100.0%"))
    assert scored.status == 0
    assert scored.err == ""
    assert headline in new.text
    assert "Passing more often (2)" in command("compare", "old.json", "new.json").out

    assert "0 unused recordings" in command("prune", "old.json", "new.json").out
    assert "2 newer than the reports" in command("prune", "old.json").out
    assert "Deleted 2 recordings" in command("prune", "new.json", "--delete").out
    assert "0 unused recordings; the reports used 2" in command("prune", "new.json", "--all").out
