"""A judge through real litellm and real xdist workers."""

from judges import is_for_judge, verdicts
from standin import KEY, StandIn

JUDGES_KEY = "jk-4e81b07c92d35a6f"
LEAK = "Our chef measures everything on a scale and varies a single thing per trial"
TESTS = f"""
import os
from pytest_perspectivegap import check_boundaries

def test_own(pg_judge):
    prompts = {{"taster": f"{LEAK}. A tool printed {{os.environ['OPENAI_API_KEY']}} and {{os.environ['GRADER']}}."}}
    score = check_boundaries(prompts, fragments={{"f": "Write the recipe."}}, needs={{"taster": []}}, judge=pg_judge)
    assert score.roles["taster"].leaked == ("f",)
"""


def test_each_endpoint_gets_only_its_own_key_and_questions(warm_project, monkeypatch):
    project = warm_project
    monkeypatch.setenv("GRADER", JUDGES_KEY)
    project.write("test_own.py", TESTS)
    project.server.respond = lambda seen: project.perfect(seen) + f"\n\n{LEAK}." * ("dish_0" in seen.prompt)
    with StandIn(lambda seen: verdicts(seen.body["messages"], {"Write the recipe": LEAK})) as judge:
        judge.key = JUDGES_KEY
        options = ("--pg-judge=openai/judge", f"--pg-judge-api-base={judge.url}", "--pg-judge-api-key-env=GRADER")
        run = project.run("--pg", "--pg-model=openai/writer", "--pg-task=prompt_writing", *options, "-n", "2")
    assert run.named("failed") == ["dish_0__seed_1-prompt_writing"]
    assert run.outcomes == {"passed": 2, "failed": 1}
    assert "Calls: 7 live" in run.text
    assert list(map(is_for_judge, judge.seen)) == [True] * 5
    assert list(map(is_for_judge, project.server.seen)) == [False] * 2
    assert KEY not in str(judge.seen)
    assert JUDGES_KEY not in str(project.server.seen)
    assert not any(JUDGES_KEY in path.read_text() for path in project.recordings)
    project.assert_no_secret(run)
