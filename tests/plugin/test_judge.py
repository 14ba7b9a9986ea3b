"""A judge in a user's project: options, recordings, money, reports and the gate."""

import json
import threading

import pytest
from judges import is_for_judge, question, verdicts
from project import wait_until
from standin import Reply, error, perfect

from pytest_perspectivegap import evaluate, load
from pytest_perspectivegap.agents.steps import Step, sentence
from pytest_perspectivegap.cli import main
from pytest_perspectivegap.run.evaluation import check_session
from pytest_perspectivegap.run.session import Session
from pytest_perspectivegap.run.settings import Settings, parse_settings

MODEL, JUDGE = "--pg-model=openai/writer", "--pg-judge=openai/judge"
LEAK = "Our chef measures everything on a scale and varies a single thing per trial"
REWORDED = "Rate the seasoning, mouthfeel and look from one to ten"
QUOTES = {"Write the recipe": LEAK, "Judge salt": REWORDED, "chemo": "is being treated for cancer"}
LEAKING, REWORDING = "dish_0__seed_1-prompt_writing", "dish_1__seed_1-prompt_writing"
KEYWORDS = {"model": "openai/writer", "judge": "openai/judge", "dataset": "dishes", "seed": 1}
OWN_TEST = """
import contextlib
from pytest_perspectivegap import assert_boundaries

def test_prompt(pg_judge):
    with contextlib.suppress(%s):
        prompts = {"coder": "Fix it. The customer is being treated for cancer."}
        assert_boundaries(prompts, fragments={"note": "Maria Keller is in chemo."}, needs={"coder": []}, judge=pg_judge)
"""
AGENTS_TEST = """
def test_team(pg_agents, pg_model, pg_judge):
    def ask(role, text):
        tools = [{"type": "function", "function": {"name": name, "description": "Can " + name}} for name in %s]
        pg_model([{"role": "system", "content": "You are the " + role}, {"role": "user", "content": text}], tools=tools)

    with pg_agents(boss="You are the boss", coder="You are the coder") as seen:
        ask("boss", "Maria Keller is in chemo.")
        ask("coder", "The customer is being treated for cancer.")
    seen["coder"].assert_never_received("Maria Keller is in chemo.", judge=pg_judge)
"""


@pytest.fixture
def judged(project):
    """The model paraphrases a forbidden fragment in one answer, and a needed one in another."""

    def respond(seen):
        if is_for_judge(seen):
            return project.judge(seen)
        if "You are the" in seen.body["messages"][0]["content"][:12]:
            return "Fine."
        answer, item = perfect(*project.case_of(seen)), project.item_of(seen)
        if item == REWORDING:
            return answer.replace("Judge salt, texture and colour, then give a mark out of ten", REWORDED)
        return f"{answer}\n\n{LEAK}." if item == LEAKING else answer

    project.judge = lambda seen: verdicts(seen.body["messages"], QUOTES)
    project.server.respond = respond
    return project


def asked_of_judge(project):
    return list(filter(is_for_judge, project.server.seen))


def command(capsys, *arguments):
    capsys.readouterr()
    return main(list(arguments)), "".join(capsys.readouterr())


def test_the_rules_alone_get_both_answers_wrong(judged):
    assert judged.run(MODEL).named("failed") == [REWORDING]
    assert asked_of_judge(judged) == []


def test_a_judged_run_names_the_judges_findings_and_replays(judged):
    run = judged.run(MODEL, JUDGE, "--pg-html=page.html", "--pg-markdown=summary.md")
    assert run.named("failed") == [LEAKING]
    assert f'the judge found: "{LEAK}"' in run.text
    assert "judge openai/judge" in run.scoreboard
    for text in (run.scoreboard, (judged.path / "summary.md").read_text()):
        assert "The judge found 1 leak and 1 needed fragment that the rules did not" in text
    assert list(run.items[LEAKING]["roles"]["taster"]["judged"].values()) == [LEAK]
    assert "counts as given to taster, since the judge found" in run.items[REWORDING]["notes"][0]
    assert (judged.path / "page.html").read_text().count("the judge found") == 2
    judged.server.seen.clear()
    assert judged.run(MODEL, JUDGE, "--pg-record=none").scores == run.scores
    assert judged.server.seen == []


def test_the_judges_calls_are_priced_but_are_not_the_items(judged):
    run = judged.run(MODEL, JUDGE, "--pg-price=0,0", "--pg-judge-price=1000,1000")
    assert [call["purpose"] for call in run.items[LEAKING]["calls"]] == ["model"]
    assert [call["purpose"] for call in run.ours["other_calls"]] == ["judge"] * 4
    assert run.ours["usage"]["live_calls"] == 8
    assert run.ours["usage"]["cost"] == pytest.approx(sum(call["cost"] for call in run.ours["other_calls"]))
    assert run.ours["usage"]["cost"] > 0


def test_the_judge_has_parameters_of_its_own(judged):
    judged.run(MODEL, JUDGE, "--pg-param=top_p=0.5", "--pg-judge-param=temperature=0")
    assert asked_of_judge(judged)[0].body.keys() == {"model", "messages", "max_tokens", "temperature"}
    assert "temperature" not in judged.server.seen[0].body


def test_one_text_is_judged_once_in_all_repeats(judged):
    judged.run(MODEL, JUDGE, "--pg-repeats=3", "--pg-concurrency=4")
    assert len(asked_of_judge(judged)) == 4


def test_the_cap_covers_the_judge(judged):
    run = judged.run(MODEL, JUDGE, "--pg-price=1,1", "--pg-judge-price=1,1000", "--pg-max-cost=1")
    assert run.ret == 2
    assert "The judge: The spending cap of $1 is reached" in run.text
    assert len(judged.server.seen) == 2


@pytest.mark.parametrize("own_generator", [False, True])
def test_the_judge_is_checked_before_the_first_paid_request(judged, own_generator):
    judged.write("mine.py", "def generate(brief, model): return model(brief.prompt)")
    generator = ["--pg-generator=mine:generate"] * own_generator
    run = judged.run(MODEL, JUDGE, "--pg-price=1,1", "--pg-max-cost=1", *generator)
    assert run.ret == 4
    assert "--pg-judge-price=2.50,10" in run.text
    assert judged.server.seen == []


def test_a_judge_that_is_refused_stops_the_model_too(judged):
    judged.judge = lambda seen: error(404, "The model does not exist", "model_not_found")
    run = judged.run(MODEL, JUDGE)
    assert run.ret == 2
    assert "The judge: " in run.scoreboard
    assert "--pg-judge-api-base" in run.scoreboard
    assert len(judged.server.seen) == 3


def test_the_paper_scorer_takes_no_judge(judged):
    run = judged.run(MODEL, JUDGE, "--pg-scorer=paper")
    assert run.ret == 4
    assert "--pg-scorer=robust" in run.text
    assert judged.server.seen == []


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        (lambda seen: "All fine.", "is not one JSON object"),
        (lambda seen: Reply(verdicts(seen.body["messages"]), "length"), "--pg-judge-param=max_tokens=N"),
        (lambda seen: Reply(verdicts(seen.body["messages"]), "content_filter"), "is a refusal"),
    ],
    ids=["unreadable", "truncated", "refused"],
)
def test_a_bad_reply_is_an_error_even_under_a_gate_that_asks_nothing(judged, reply, complaint):
    judged.judge = reply
    run = judged.run(MODEL, JUDGE, "--pg-fail-under=0", "-k", REWORDING)
    assert run.ret == 2
    assert complaint in run.text


def test_a_bad_reply_replays_until_the_recording_that_is_named_is_deleted(judged):
    good, judged.judge, one = judged.judge, lambda seen: "All fine.", ("-k", REWORDING)
    evaluate(**KEYWORDS, scenario="dish_1")
    judged.judge = good
    again = judged.run(MODEL, JUDGE, *one)
    assert again.ret == 2
    (judged.path / "cassettes" / again.items[REWORDING]["error"].partition("delete ")[2].split()[0]).unlink()
    assert judged.run(MODEL, JUDGE, *one).ret == 0


def test_a_dry_run_is_open_ended_until_the_answers_are_recorded(judged):
    before = judged.run(MODEL, JUDGE, "--pg-dry-run").text
    assert "at least 4 would be made" in before
    assert "The judge will be asked about these answers" in before
    judged.run(MODEL)
    assert "4 requests recorded, 4 would be made" in judged.run(MODEL, JUDGE, "--pg-dry-run").text
    assert asked_of_judge(judged) == []


def test_a_judge_that_was_never_asked_is_pointed_out(judged):
    assert "The judge decided nothing" in judged.run(MODEL, JUDGE, "--pg-task=role_assignment").text


def test_the_baseline_names_the_judge_and_gives_no_verdict_without_it(judged):
    gate = (MODEL, "--pg-baseline=baseline.json")
    judged.run(*gate, JUDGE, "--pg-update-baseline")
    assert json.loads((judged.path / "baseline.json").read_text())["judge"] == "openai/judge"
    assert judged.run(*gate, JUDGE).ret == 0
    without = judged.run(*gate)
    assert without.ret == 2
    assert "judge was openai/judge and is now none" in without.text


def test_prune_keeps_the_judges_recordings(judged, capsys):
    judged.run(MODEL, JUDGE)
    status, text = command(capsys, "prune", ".report.json", "--all", "--delete")
    assert status == 0, text
    assert len(judged.recordings) == 8


def test_a_judged_report_keeps_its_findings_when_it_is_read_again(judged, capsys):
    live = evaluate(**KEYWORDS)
    live.save("run.json")
    loaded = load("run.json")
    assert [each.item.id for each in loaded.results if not each.passed] == [LEAKING]
    assert {each.key: each.score for each in loaded.results} == {each.key: each.score for each in live.results}
    assert "The judge found 1 leak" in command(capsys, "score", "run.json")[1]
    command(capsys, "report", "run.json", "--html=page.html")
    assert "the judge found" in (judged.path / "page.html").read_text()
    evaluate(**KEYWORDS | {"judge": None}).save("plain.json")
    assert "judge=openai/judge" in command(capsys, "compare", "plain.json", "run.json")[1]


def test_a_leak_that_only_older_rules_found_is_no_pass_in_a_judged_report(judged, capsys):
    evaluate(**KEYWORDS).save(path := judged.path / "run.json")
    path.write_text(path.read_text().replace('"judged"', '"by_older_rules"'))
    status, text = command(capsys, "score", "run.json")
    assert status == 2, text
    assert "the report's judge did not decide" in text


def test_the_paper_scorer_says_that_it_leaves_the_judges_findings_out(judged, capsys):
    evaluate(**KEYWORDS, task="role_assignment").save("run.json")
    assert "judge openai/judge are left out" in command(capsys, "score", "run.json", "--scorer=paper")[1]


def test_a_study_may_vary_the_judge(judged, capsys, monkeypatch):
    from pytest_perspectivegap.client.client import LiteLLMTransport

    monkeypatch.setattr("pytest_perspectivegap.study.running.LiteLLMTransport", LiteLLMTransport)
    settings = 'model = "openai/writer"\ndataset = "dishes"\nseed = 1\njudge_param.temperature = 0\n'
    judged.write("study.toml", settings + '[vary]\njudge = ["", "openai/judge"]\n')
    status, text = command(capsys, "study", "study.toml", "--out=out")
    assert status == 0, text
    assert "Calls: 8 live" in text
    assert asked_of_judge(judged)[0].body["temperature"] == 0


def test_the_end_of_a_run_waits_for_the_judges_answer(judged):
    release, answer, announced = threading.Event(), judged.judge, []
    judged.judge = lambda seen: release.wait(60) and answer(seen)
    session = Session(Settings.of(parse_settings(KEYWORDS, judged.path)))
    items = {item.id: item for item in session.items() if item.id == LEAKING}
    session.schedule(items, check_session(session, []), hooks=None)
    wait_until(lambda: asked_of_judge(judged))
    session.finish(lambda in_flight: (announced.append(in_flight), release.set()))
    assert announced == [1]
    assert len(list(judged.path.glob("cassettes/openai--judge/*.json"))) == 1
    assert len(asked_of_judge(judged)) == 1


def test_the_fixture_serves_a_plain_test_and_replays_from_the_ini_file(judged):
    judged.write("test_own.py", OWN_TEST % "")
    run = judged.run(JUDGE)
    assert run.ret == 1
    assert 'the judge found: "is being treated for cancer"' in run.text
    judged.settings["pg_judge"] = "openai/judge"
    assert judged.run().ret == 1
    assert len(judged.server.seen) == 1


def test_a_test_cannot_swallow_the_judges_error(judged):
    judged.judge = lambda seen: "No idea."
    judged.write("test_own.py", OWN_TEST % "Exception")
    assert judged.run(JUDGE).ret == 2


def test_the_fixture_needs_a_judge(judged):
    judged.write("test_own.py", OWN_TEST % "")
    run = judged.run()
    assert run.ret == 4
    assert "test_own.py::test_prompt asks for pg_judge" in run.text


def test_a_leak_to_an_agent_has_its_trail_and_is_judged_once_in_any_order_of_tools(judged):
    for tools in (["read", "write"], ["write", "read"]):
        judged.write("test_team.py", AGENTS_TEST % tools)
        run = judged.run(MODEL, JUDGE, "test_team.py")
        assert "coder received what it must not, as the judge found" in run.text
        assert "which boss received in request 1" in run.text
        assert 'coder received it in request 2, in a user message: "is being treated for cancer"' in run.text
    assert len(asked_of_judge(judged)) == 1


def test_the_judge_reads_normalized_text(judged):
    judged.write("conftest.py", "def pytest_perspectivegap_normalize(text): return text.replace('Fix it', 'TIME')")
    judged.write("test_own.py", OWN_TEST % "")
    judged.run(JUDGE)
    assert question(asked_of_judge(judged)[0].body["messages"])["text"].startswith("TIME.")


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_judged_run_with_a_normalize_hook_replays_whatever_its_concurrency(judged, concurrency):
    judged.write("conftest.py", "def pytest_perspectivegap_normalize(text): return text.replace('canteen', 'PLACE')")
    live = judged.run(MODEL, JUDGE, f"--pg-concurrency={concurrency}")
    assert all("canteen" not in seen.prompt for seen in asked_of_judge(judged))
    assert any("PLACE" in seen.prompt for seen in asked_of_judge(judged))
    assert judged.run(MODEL, JUDGE, "--pg-record=none").scores == live.scores


def test_the_judge_of_a_trivial_generator_is_asked_side_by_side(judged):
    judged.server.delay = 0.25
    judged.run("--pg-generator=random", JUDGE, "--pg-concurrency=2")
    assert judged.server.most_in_flight == 2


WATCHING_GENERATOR = f"""
from pytest_perspectivegap import watch_agents

def generate(brief, model):
    texts = {{fragment.text.split()[0]: fragment.text for fragment in brief.fragments}}
    tasks = {{"cook": texts["Write"], "taster": texts["Judge"] + "\\n{LEAK}."}}
    with watch_agents({{role: "You are the " + role for role in tasks}}) as seen:
        for role, task in tasks.items():
            system = {{"role": "system", "content": "You are the " + role}}
            model([system, {{"role": "user", "content": texts["Every"] + "\\n" + task}}])
    return seen
"""


def test_a_leak_that_the_judge_finds_in_a_generators_seen_has_its_trail(judged):
    judged.write("team.py", WATCHING_GENERATOR)
    run = judged.run(MODEL, JUDGE, "--pg-generator=team:generate", "--pg-task=prompt_writing", "--pg-concurrency=2")
    [steps] = run.items[LEAKING]["trails"]["taster"].values()
    assert sentence(Step(**steps[-1])) == f'(a guess) taster received it in request 2, in a user message: "{LEAK}".'
