"""--pg-concurrency for a user's own tests."""

import threading

import pytest

ARGS = ("--pg-model=openai/stand-in", "test_mine.py", "--pg-concurrency=4")
MINE = "--pg-generator=mine:generate"
GENERATOR = "def generate(brief, model): return model(brief.prompt)"
TEST = "def test_mine(pg_result, tmp_path): pg_result.assert_strict_pass()"


def hold_until_in_flight(project, count):
    together = threading.Barrier(count, timeout=60)
    project.server.respond = lambda seen: (together.wait(), project.perfect(seen))[1]


@pytest.mark.parametrize("generator", [(), (MINE,)], ids=["benchmark's prompt", "generator"])
@pytest.mark.parametrize("exit_first", [(), ("-x",)], ids=["to the end", "-x"])
def test_tests_that_use_pg_result_run_side_by_side(project, generator, exit_first):
    project.write("mine.py", GENERATOR)
    project.write("test_mine.py", TEST)
    hold_until_in_flight(project, 4)
    run = project.run(*ARGS, *generator, *exit_first)
    assert run.outcomes == {"passed": 4}
    assert "at a time" not in run.text


def test_no_generator_runs_beside_a_tests_body(project):
    project.write(
        "mine.py", "DONE = []\n" + GENERATOR.replace("model(brief.prompt)", "(model(brief.prompt), DONE.append(1))[0]")
    )
    project.write("test_mine.py", "import mine\ndef test_mine(pg_result): assert len(mine.DONE) == 8")
    project.scenarios(4)
    assert project.run(*ARGS, MINE).outcomes == {"passed": 8}


def test_exitfirst_pays_for_no_more_than_one_batch(project):
    project.scenarios(10)
    project.write("mine.py", GENERATOR + "[:5]")
    project.write("test_mine.py", TEST)
    assert project.run(*ARGS, MINE, "-x").outcomes == {"failed": 1}
    assert len(project.server.seen) == 4


@pytest.mark.slow
def test_exitfirst_does_not_pay_its_way_to_a_workers_far_off_first_item(project):
    project.scenarios(20)
    project.server.respond = lambda seen: "{}"
    run = project.run("--pg-model=openai/stand-in", "--pg-concurrency=4", "-n", "2", "--dist=worksteal", "-x")
    assert run.ret == 1
    assert len(project.server.seen) <= 4 + run.outcomes["failed"]


def test_a_fixture_for_each_test_is_in_force_for_the_generator_and_the_run_says_what_that_costs(project):
    project.write("mine.py", "import os\ndef generate(brief, model): return model(brief.prompt + os.environ['TAIL'])")
    project.write(
        "test_mine.py",
        "import pytest\n@pytest.fixture(autouse=True)\ndef tail(monkeypatch): monkeypatch.setenv('TAIL', '!')\n" + TEST,
    )
    run = project.run(*ARGS, MINE)
    assert run.outcomes == {"passed": 4}
    assert "one item at a time: the fixture tail is set up for each item" in run.text


def test_a_test_that_calls_the_model_itself_is_told_to_use_xdist(project):
    project.write(
        "test_mine.py", "def test_mine(pg_case, pg_model, pg_score): pg_score(pg_model(pg_case.brief.prompt))"
    )
    assert "To run them side by side, use -n." in project.run(*ARGS).text
    assert "side by side" not in project.run(*ARGS).text  # A replay loses nothing.


def test_a_call_after_pg_result_is_the_same_sample_at_any_concurrency(project, workers):
    project.write("test_mine.py", "def test_mine(pg_case, pg_model, pg_result): pg_model(pg_case.brief.prompt)")
    project.run(*ARGS, *workers)
    assert len(project.server.seen) == 8
    assert project.run(*ARGS[:2], "--pg-record=none").outcomes == {"passed": 4}


def test_the_benchmarks_prompt_through_an_overridden_model_says_that_it_ran_one_at_a_time(project):
    project.write("test_mine.py", "import pytest\n@pytest.fixture\ndef pg_model(pg_model): return pg_model\n" + TEST)
    run = project.run(*ARGS)
    assert run.outcomes == {"passed": 4}
    assert "one item at a time: the fixture pg_model is set up for each item" in run.text


OWN_CLIENT = """
import httpx

def ask(prompt):
    reply = httpx.post(URL, json={"model": "own", "messages": [{"role": "user", "content": prompt}]}, verify=False)
    return reply.json()["choices"][0]["message"]["content"]

def generate(brief, model):
    return ask(brief.prompt)
"""


def test_a_test_that_repeats_its_generators_http_call_replays(project):
    project.server.key = None
    project.write("mine.py", f"URL = '{project.server.url}/chat/completions'\n{OWN_CLIENT}")
    project.write("test_mine.py", "import mine\ndef test_mine(pg_case, pg_result): mine.ask(pg_case.brief.prompt)")
    assert project.run(*ARGS, MINE).outcomes == {"passed": 4}
    assert project.run(*ARGS, MINE, "--pg-record=none").outcomes == {"passed": 4}


def test_a_dry_run_does_not_bound_a_test_that_calls_the_model_itself(project):
    project.write("test_mine.py", "def test_mine(pg_model, pg_result): pg_model('And then?')")
    assert "so the run can cost more" in project.run(*ARGS, "--pg-dry-run").text
