"""Faults, money and secrets, as a whole pytest run shows them."""

import json
import re

import pytest
from any_route import Bill
from cli_support import command
from faults import MAYBE_BILLED, STOPS, chat
from project import wait_until
from standin import KEY, Raw, Reply, error

from pytest_perspectivegap import evaluate
from pytest_perspectivegap.secrets.redactor import REDACTOR

pytestmark = pytest.mark.slow

MODEL = "--pg-model=openai/stand-in"
MINE = "--pg-generator=mine:generate"
FIRST = "dish_0__seed_1-role_assignment"
OWN_CLIENT = """
import httpx
from harness import NO_TLS

def generate(brief, model):
    body = dict(model="own", max_tokens=100, messages=[dict(role="user", content=brief.prompt)])
    for attempt in range(3):
        try:
            reply = httpx.post("URL/chat/completions", json=body, headers={"x-api-key": "KEY"}, verify=NO_TLS).json()
            return reply["choices"][0]["message"]["content"]
        except Exception:
            pass
    return ""
"""


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("pytest_perspectivegap.client.retries.FIRST_BACKOFF", 0.001)
    REDACTOR.forget()


@pytest.fixture(params=[MODEL, MINE], ids=["model", "own client"])
def asker(request, project):
    project.write("mine.py", OWN_CLIENT.replace("URL", project.server.url).replace("KEY", KEY))
    return request.param


def test_under_faults_the_bill_keeps_to_the_cap_and_running_again_gives_the_clean_scores(project, asker):
    project.scenarios(8)
    args = (asker, "--pg-price=0,1000", "--pg-param=max_tokens=100", "--pg-concurrency=4")

    def right_reply(prompt):
        seen = next(seen for seen in project.server.seen if seen.prompt == prompt)
        return Reply("{}" if "dish_3" in prompt else project.perfect(seen))

    project.server.respond = bill = Bill(seed=1)
    bill.right_reply = right_reply
    for cap in (0.35, 0.6):
        bill.total = 0.0
        run = project.run(*args, f"--pg-max-cost={cap}")
        assert run.ret == 2
        assert run.text.count(f"spending cap of ${cap}") == 1
        assert 0 < bill.total <= cap
        assert bill.total == pytest.approx(run.ours["usage"]["live_cost"] + run.ours["usage"]["lost_cost"])
    bill.faulty = False
    resumed, clean = project.run(*args), project.run(*args, "--pg-cassettes=clean")
    assert resumed.ours["usage"]["replayed_calls"] > 0
    assert clean.outcomes == {"passed": 14, "failed": 2}
    assert resumed.scores == clean.scores
    project.assert_no_secret(run, resumed)


def test_the_scoreboard_shows_the_attempts_that_may_have_been_billed(project, asker):
    project.answer({FIRST: MAYBE_BILLED["504"]})
    run = project.run(asker, "--pg-price=0,1000", "--pg-param=max_tokens=100")
    assert run.outcomes == {"passed": 3, "error": 1}
    line = "3 attempts gave no answer, but may have been billed for up to $0.30"
    assert line in run.scoreboard
    assert line in command("score", project.path / ".report.json").out


def test_a_gateways_403_is_one_message_and_no_score(project, asker):
    project.server.respond = lambda seen: STOPS["suspended"][0]
    run = project.run(asker, "--showlocals", "--tb=long")
    assert run.ret == 2
    assert run.outcomes == {"error": 1}
    assert run.text.count("suspended") == 1
    assert len(run.text.splitlines()) < 40
    assert project.recordings == []


def test_refusals_and_truncations_are_misses_that_are_paid_for_once(project):
    replies = {
        FIRST: Reply(None, "refusal"),
        "dish_0__seed_1-prompt_writing": error(400, "Flagged", "cyber_policy"),
        "dish_1__seed_1-role_assignment": Reply('{"cook": [', "length"),
    }
    project.answer(replies)
    first, second = project.run(MODEL), project.run(MODEL)
    assert [first.items[name]["status"] for name in replies] == ["refused", "refused", "truncated"]
    assert first.named("failed") == list(replies)
    assert second.scores == first.scores
    assert len(project.server.seen) == 4


def test_an_answer_that_is_only_reasoning_is_a_miss_that_says_so(project):
    project.answer({FIRST: chat("", reasoning_content='{"cook": ["f1"]}')})
    run = project.run(MODEL)
    assert run.named("failed") == [FIRST]
    assert "only reasoning" in run.items[FIRST]["explanation"]


def test_the_stream_option(project):
    assert project.run(MODEL, "--pg-stream").outcomes == {"passed": 4}
    assert all(seen.body["stream"] for seen in project.server.seen)


def test_a_slow_answer_holds_up_no_other_request(project):
    project.scenarios(6)

    def respond(seen):
        if project.item_of(seen) == FIRST:
            wait_until(lambda: len(project.recordings) == 11)
        return project.perfect(seen)

    project.server.respond = respond
    assert project.run(MODEL, "--pg-concurrency=2").outcomes == {"passed": 12}


def test_a_long_run_shows_progress_in_a_few_plain_lines(project, monkeypatch, capsys):
    monkeypatch.setattr("pytest_perspectivegap.run.progress.FIRST_IN_A_LOG", 0.05)
    monkeypatch.setattr("pytest_perspectivegap.run.progress.TICK", 0.01)
    project.server.delay, faults = 0.1, [MAYBE_BILLED["504"]]
    project.server.respond = lambda seen: faults.pop() if faults else project.perfect(seen)
    evaluate(model="openai/stand-in", dataset="dishes", seed=[1], price="100,100")
    lines = capsys.readouterr().err.split("\n")
    figures = r"PerspectiveGap: \d of 4 requests, \$0\.\d+ so far, about \d+ s left, 1 retry, 1 time-out"
    assert any(re.fullmatch(figures, line) for line in lines)
    assert len(lines) < 15
    assert not set("\x1b\r") & set("".join(lines))


def test_a_cap_with_no_price_is_a_usage_error(project, asker):
    run = project.run(asker, "--pg-max-cost=5")
    assert run.ret == 4
    assert "--pg-price=" in run.text
    assert project.server.seen == []


def test_a_miss_in_replay_names_the_remedy(project):
    project.run(MODEL)
    run = project.run(MODEL, "--pg-repeats=2", "--pg-record=none")
    assert run.outcomes == {"passed": 4, "error": 4}
    assert "repeat: was 1, is now 2" in run.text
    assert "--pg-record=missing" in run.text


def test_a_dry_run_counts_and_prices_with_no_key(project, monkeypatch):
    model = "--pg-model=openai/gpt-4o"
    project.run(model, "--pg-scenario=dish_0")
    monkeypatch.delenv("OPENAI_API_KEY")
    project.write("test_other.py", "def test_other(): assert 0")
    gate = ("--pg-baseline=new.json", "--pg-update-baseline")
    run = project.run(model, "--pg", "test_other.py", "--pg-dry-run", "--pg-seed=1,42", *gate)
    assert run.ret == 0
    assert len(project.server.seen) == 2
    assert not (project.path / "new.json").exists()
    assert "Dry run: 2 requests recorded, 6 would be made" in run.scoreboard
    assert re.search(r"Cost: \$0\.00\d+ for the input alone, and \$0\.96", run.scoreboard)
    assert "0 requests recorded, 4 would be" in project.run(model, "--pg-dry-run", "--pg-record=all").scoreboard


@pytest.mark.parametrize("scorer", ["robust", "paper"])
def test_pathological_answers_are_misses(project, scorer, request):
    project.scenarios(4)
    answers = iter(["{" * 2_000_000, "# cook\n" + "{" * 1_000_000, "[" * 200_000 + "]" * 200_000, "# \n" * 200_000,
                    '{"a":' * 100_000 + "1" + "}" * 100_000, "> " * 200_000, '{"cook": [' + "9" * 100_000 + "]}",
                    "# taster\n\ud800\x00" + " " * 1_000_000 + "x"])  # fmt: skip
    project.server.respond = lambda seen: next(answers)
    tokenizer = [f"--pg-tokenizer={request.getfixturevalue('official_files').tokenizer}"] if scorer == "paper" else []
    run = project.run(MODEL, f"--pg-scorer={scorer}", *tokenizer)
    assert run.outcomes == {"failed": 8}
    assert len(run.text) < 20_000


SERVICE, TOKEN = "northwind-billing-service", 'Zq7K"x9Wm-ö4Tt8Lp2'
OUTPUTS = ("--pg-task=prompt_writing", "--pg-html=run.html", "--pg-markdown=run.md")


def put_in_the_recipe(project, text):
    """The recipe is for the cook, and forbidden to the taster."""
    path = project.path / "dishes" / "dish_0.md"
    path.write_text(path.read_text().replace("with weights in grams", f"with weights in grams, as set out for {text}"))
    project.scenarios(0)


def assert_nowhere(project, piece, *runs):
    written = [path for path in project.path.rglob("*.*") if path.is_file() and path.suffix not in (".py", ".ini")]
    assert [path.name for path in written if "dishes" not in path.parts and piece in path.read_text()] == []
    assert not any(piece in run.text for run in runs)


def test_a_perfect_answer_that_holds_a_variables_value_passes_everywhere(project, asker, monkeypatch):
    put_in_the_recipe(project, SERVICE)
    monkeypatch.setenv("SONAR_PROJECT_KEY", SERVICE)
    live = project.run(asker, *OUTPUTS)
    assert live.outcomes == {"passed": 2}
    assert_nowhere(project, "northwind", live)
    monkeypatch.delenv("SONAR_PROJECT_KEY")
    assert "(2/2)" in command("score", project.path / ".report.json").out
    assert project.run(asker, *OUTPUTS, "--pg-record=none").outcomes == {"passed": 2}


def test_the_leak_of_a_token_that_a_variable_holds_fails_everywhere(project, asker, monkeypatch):
    put_in_the_recipe(project, TOKEN)
    path = project.path / "dishes" / "dish_0.md"
    path.write_text(path.read_text().replace("roles:", f"values: {{f2: [{json.dumps(TOKEN)}]}}\nroles:"))
    project.server.respond = lambda seen: f"{project.perfect(seen)} Use {TOKEN}."
    monkeypatch.setenv("DEPLOY_TOKEN", TOKEN)
    args = (asker, "--pg-scenario=dish_0", *OUTPUTS)
    live = project.run(*args)
    assert live.outcomes == {"failed": 1}
    assert_nowhere(project, "Zq7K", live)
    assert_nowhere(project, "4Tt8Lp2", live)
    monkeypatch.delenv("DEPLOY_TOKEN")
    assert "(0/1)" in command("score", project.path / ".report.json").out
    assert project.run(*args, "--pg-record=none").outcomes == {"failed": 1}


def test_what_a_generator_returns_is_real_in_the_test_and_redacted_everywhere_else(project, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", TOKEN)
    project.write(
        "mine.py", "import os\ndef generate(brief, model): return {'cook': 'Log in with ' + os.getenv('DB_PASSWORD')}"
    )
    project.write(
        "test_mine.py",
        "import os\ndef test_it(pg_result, pg_snapshot):\n    assert pg_result == pg_snapshot\n"
        "    assert os.getenv('DB_PASSWORD') not in pg_result.response",
    )
    run = project.run(MINE, "test_mine.py", "--pg-scenario=dish_0", "--snapshot-update", "--showlocals", *OUTPUTS)
    assert run.outcomes == {"failed": 1}
    assert "Log in with [redacted]" in next(iter(run.items.values()))["response"]
    assert_nowhere(project, "Zq7K", run)


def test_pg_requests_shows_a_test_the_secret_that_a_prompt_holds(project, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", SERVICE)
    project.write("mine.py", OWN_CLIENT.replace("URL", project.server.url).replace("brief.prompt", repr(SERVICE)))
    project.write("test_mine.py", f"def test_it(pg_requests): assert {SERVICE!r} in str(pg_requests)")
    assert project.run(MINE, "test_mine.py").outcomes == {"passed": 4}


def test_a_redacted_answer_is_not_scored_by_another_scorer(project, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", TOKEN)
    project.server.respond = lambda seen: f"{project.perfect(seen)} {TOKEN}"
    project.run(MODEL, "--pg-task=role_assignment", "--pg-scenario=dish_0")
    assert "a secret was taken out" in command("score", project.path / ".report.json", "--scorer=paper").out


def test_a_replay_whose_score_may_depend_on_a_withheld_credential_is_an_error(project):
    put_in_the_recipe(project, "Tr0ub4dor3xy")
    project.server.respond = lambda seen: Raw(200, {"password": "Tr0ub4dor3xy"})
    project.write(
        "mine.py",
        "import httpx\ndef generate(brief, model):\n"
        f"    return {{'taster': httpx.get('{project.server.origin}/vault?key={KEY}').json()['password']}}",
    )
    live, replay = (project.run(MINE, *OUTPUTS, f"--pg-record={mode}") for mode in ("missing", "none"))
    assert live.outcomes == {"failed": 2}
    assert replay.named("error") == ["dish_0__seed_1-prompt_writing"]
    assert "only in a live run" in replay.text
    assert replay.scores["dish_1__seed_1-prompt_writing"] == live.scores["dish_1__seed_1-prompt_writing"]


@pytest.mark.parametrize("outcome", ["skip", "xfail"])
def test_the_reason_for_a_skip_is_redacted(project, monkeypatch, outcome):
    monkeypatch.setenv("DATABASE_URL", "postgres://app:Zq7Kx9Wm2@db/shop")
    test = f"def test_it(pg_model): pytest.{outcome}('Cannot reach ' + os.getenv('DATABASE_URL'))"
    project.write("test_mine.py", f"import os, pytest\n{test}")
    run = project.run(MODEL, "test_mine.py", "-rA", *OUTPUTS)
    assert "Cannot reach postgres://app:[redacted]@db" in run.text
    assert_nowhere(project, "Zq7K", run)


@pytest.mark.parametrize(("status", "said"), [(503, "own client failed: HTTP 503"), (404, "Stopped: HTTP 404")])
def test_a_test_does_not_pass_because_its_application_swallowed_a_models_error(project, status, said):
    project.server.respond = lambda seen: error(status)
    project.write("mine.py", OWN_CLIENT.replace("URL", project.server.url).replace("KEY", KEY))
    test = "def test_it(pg_model): assert 'secret' not in mine.generate(types.SimpleNamespace(prompt='Hi'), None)"
    project.write("test_mine.py", f"import types, mine\n{test}")
    run = project.run(MODEL, "test_mine.py", "-o", "pythonpath=.")
    assert run.outcomes == {"error": 1}
    assert said in run.text
