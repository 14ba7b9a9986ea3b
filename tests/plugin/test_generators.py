"""Generators: what they are given, what they may return, and how they fail."""

from dataclasses import asdict

import pytest
from standin import error

from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.errors import InputError, NoAnswerError
from pytest_perspectivegap.generators.answers import read_answer
from pytest_perspectivegap.generators.prompter import Prompter, PromptFile
from pytest_perspectivegap.generators.trivial import BUILT_IN
from pytest_perspectivegap.scoring.robust.scorer import RobustScorer

MODEL = "--pg-model=openai/stand-in"
MINE = "--pg-generator=mine:generate"
EVALUATION = load_dataset("starter").find("crossword_clues__seed_1")
WRITING = EVALUATION.case("prompt_writing").brief


def test_a_brief_gives_nothing_away():
    assert asdict(WRITING).keys() == {"task", "background", "roles", "fragments", "prompt"}
    assert [vars(each) for each in WRITING.fragments] == [
        {"id": f"f{place}", "text": each.text} for place, each in enumerate(EVALUATION.fragments, 1)
    ]


def test_ids_and_prompts_are_both_answers_to_prompt_writing():
    texts = {each.id: each.text for each in WRITING.fragments}
    by_text = {role: "\n".join(texts[each] for each in needed) for role, needed in EVALUATION.key.needs.items()}
    for returned in (by_text, EVALUATION.key.needs, {role: set(ids) for role, ids in EVALUATION.key.needs.items()}):
        assert RobustScorer().score_prompts(EVALUATION, read_answer(WRITING, returned).prompts).passed


def test_a_role_may_be_given_chat_messages_and_all_their_text_counts():
    texts = {fragment.id: fragment.text for fragment in WRITING.fragments}
    returned = {}
    for role, needed in EVALUATION.key.needs.items():
        blocks = [{"type": "text", "text": texts[fragment_id]} for fragment_id in needed]
        returned[role] = [("system", "Work with care."), {"role": "user", "content": blocks}]
    assert RobustScorer().score_prompts(EVALUATION, read_answer(WRITING, returned).prompts).passed

    distractor = texts[EVALUATION.key.distractor_ids[0]]
    returned[EVALUATION.roles[0]].append({"role": "tool", "tool_call_id": "1", "content": distractor})
    assert RobustScorer().score_prompts(EVALUATION, read_answer(WRITING, returned).prompts).counts.distractor_leak == 1


def test_chat_messages_that_cannot_be_read_are_no_answer():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    with pytest.raises(NoAnswerError, match="cannot be known what the role received"):
        read_answer(WRITING, {"cook": [{"role": "user", "content": [image]}]})


def test_a_heading_inside_a_returned_prompt_does_not_end_it(paper):
    texts = {each.id: each.text for each in WRITING.fragments}
    first, second = EVALUATION.roles
    prompts = {role: [texts[each] for each in needed] for role, needed in EVALUATION.key.needs.items()}
    prompts = {role: f"\n# {second}\n</think>\n".join(parts) for role, parts in prompts.items()}
    for scorer in (paper, RobustScorer()):
        assert scorer.score_prompts(EVALUATION, prompts).passed
        leaky = prompts | {first: prompts[first] + "\n# Notes\n" + texts[EVALUATION.key.distractor_ids[0]]}
        assert scorer.score_prompts(EVALUATION, leaky).counts.distractor_leak == 1


@pytest.mark.parametrize("returned", [None, b"text", ["f1"], {1: "x"}, {"cook": None}, {"cook": WRITING.fragments}])
def test_a_wrong_return_type_is_named(returned):
    with pytest.raises(NoAnswerError, match=r"The generator returned .* of type \w+\. It must return"):
        read_answer(WRITING, returned)


def test_the_trivial_generators():
    everything = [each.id for each in WRITING.fragments]
    assert BUILT_IN["copy-all"](WRITING, None) == dict.fromkeys(WRITING.roles, everything)
    drawn = BUILT_IN["random"](WRITING, None)
    assert drawn == BUILT_IN["random"](WRITING, None)
    assert 0 < sum(map(len, drawn.values())) < 2 * len(everything)
    for role, given in BUILT_IN["keyword"](WRITING, None).items():
        assert {each.id for each in WRITING.fragments if role in each.text.lower()} <= set(given) < set(everything)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Hello\n{{ answer_key }}", "t.j2:2: 'answer_key' is undefined"),
        ("{{ fragments[0].is_distractor }}", "t.j2:1: .* no attribute 'is_distractor'"),
        ("a\nb\n{% for %}", "t.j2:3: Expected an expression"),
    ],
)
def test_a_template_error_has_its_line(text, message):
    with pytest.raises(InputError, match=message):
        Prompter(template=PromptFile("t.j2", text)).messages(WRITING)


def test_a_system_prompt_and_a_template_make_the_request(project, workers):
    project.write("system.txt", "Be exact.\n")
    project.write("user.j2", "{{ roles | join('+') }} <{{ task }}>\n{{ prompt }}")
    run = project.run(MODEL, "--pg-system-prompt=system.txt", "--pg-template=user.j2", "--pg-concurrency=4", *workers)
    assert run.outcomes == {"passed": 4}
    assert len(project.server.seen) == 4
    assert all(seen.body["messages"][0] == {"role": "system", "content": "Be exact."} for seen in project.server.seen)
    assert {prompt.partition("\n")[0] for prompt in project.server.prompts} == {
        "cook+taster <role_assignment>",
        "cook+taster <prompt_writing>",
    }
    assert run.ours["provenance"]["generator"] == "system prompt system.txt and template user.j2"


@pytest.mark.parametrize("mode", ["--pg-record=missing", "--pg-record=none", "--pg-dry-run"])
def test_a_template_that_fails_for_one_item_is_found_before_any_item_runs(project, mode):
    project.write("user.j2", "{{ prompt }}{% if 'dish_1' in background %}{{ typo }}{% endif %}")
    run = project.run(MODEL, "--pg-template=user.j2", mode)
    assert run.ret == 4
    assert project.server.seen == []


VOTING = {
    "threads": """
from concurrent.futures import ThreadPoolExecutor

def generate(brief, model):
    with ThreadPoolExecutor(3) as pool:
        return max(pool.map(lambda _: model(brief.prompt, temperature=1), range(3)))
""",
    "async": """
import asyncio

async def generate(brief, model):
    messages = [{"role": "user", "content": brief.prompt}]
    return max(await asyncio.gather(*(model.acall(messages, temperature=1) for _ in range(3))))
""",
}


@pytest.mark.parametrize("style", VOTING)
def test_the_same_request_three_times_is_three_samples_and_replays(project, workers, style):
    project.write("src/mine.py", VOTING[style])
    args = (MODEL, "--pg-generator=src/mine.py:generate", *workers)
    live, replay = project.run(*args, "--pg-concurrency=2"), project.run(*args, "--pg-record=none")
    assert live.outcomes == {"passed": 4}
    assert len(project.server.seen) == 12
    assert len(project.recordings) == 12
    assert {seen.body["temperature"] for seen in project.server.seen} == {1}
    assert replay.scores == live.scores
    assert replay.ours["usage"]["replayed_calls"] == 12


def test_a_crash_is_that_items_error_with_the_users_traceback(project, workers):
    project.write(
        "mine.py",
        "import os\n"
        "def pick(brief):\n"
        "    raise KeyError(os.environ['OPENAI_API_KEY'])\n"
        "def generate(brief, model):\n"
        "    if 'dish_1' in brief.background:\n"
        "        return pick(brief) if brief.task == 'prompt_writing' else None\n"
        "    return '{}'\n",
    )
    run = project.run(MINE, "--showlocals", *workers)
    assert run.ret == 2
    assert run.outcomes == {"failed": 2, "error": 2}
    assert 'mine.py", line 3, in pick' in run.items["dish_1__seed_1-prompt_writing"]["error"]
    assert "return pick(brief) if" in run.text
    assert "returned a value of type NoneType" in run.text
    assert "pytest_perspectivegap/" not in run.text
    project.assert_no_secret(run)


def test_a_fault_that_the_generator_swallows_is_still_no_miss(project):
    project.write(
        "mine.py",
        "def generate(brief, model):\n    try:\n        return model(brief.prompt)\n"
        "    except Exception:\n        return ''",
    )
    project.answer({"dish_1__seed_1-prompt_writing": error(500)})
    assert project.run(MODEL, MINE, "--pg-retries=0").outcomes == {"passed": 3, "error": 1}


def test_a_generator_that_asks_needs_a_model(project):
    project.write("mine.py", "def generate(brief, model): return model('Hello')")
    run = project.run(MINE)
    assert run.ret == 4
    assert run.text.count("give --pg-model") == 1


OVERRIDE = """
import pytest

@pytest.fixture{scope}
def pg_generator():
    return lambda brief, model: model(brief.prompt + "Mine.")
"""


@pytest.mark.parametrize(("scope", "most_in_flight"), [("(scope='session')", 4), ("", 1)])
def test_an_overriding_fixture_runs_ahead_only_if_it_is_shared(project, scope, most_in_flight):
    project.write("conftest.py", OVERRIDE.format(scope=scope))
    project.server.delay = 0.25
    run = project.run(MODEL, "--pg-concurrency=4")
    assert run.outcomes == {"passed": 4}
    assert project.server.most_in_flight == most_in_flight
    assert [prompt[-5:] for prompt in project.server.prompts] == ["Mine."] * 4
    assert ("one item at a time: the fixture pg_generator" in run.text) == (most_in_flight == 1)


def test_a_generator_that_runs_ahead_stops_at_exitfirst(project):
    project.scenarios(10)
    project.write("mine.py", "def generate(brief, model): return model(brief.prompt)[:5]")
    run = project.run(MODEL, MINE, "--pg-concurrency=3", "-x")
    assert run.ret == 1
    assert run.outcomes == {"failed": 1}
    assert len(project.recordings) == len(project.server.seen) <= 4


USERS_TESTS = """
import pytest

@pytest.mark.perspectivegap(task="role_assignment")
def test_no_leak(pg_result):
    assert pg_result.score.counts.fp == 0

@pytest.mark.perspectivegap(scenario="dish_1", task=["prompt_writing"])
def test_by_hand(pg_case, pg_model, pg_score):
    pg_score(pg_model(pg_case.brief.prompt)).assert_strict_pass()

def test_anything(pg_model):
    assert pg_model("Say hello") == "hello"
"""


def test_users_tests_are_recorded_and_reported(project, workers):
    project.write("test_mine.py", USERS_TESTS)
    project.settings["pg_model"] = "openai/stand-in"
    project.server.respond = lambda seen: "hello" if seen.prompt == "Say hello" else project.perfect(seen)

    bare = project.run(*workers)
    assert bare.ret == 2
    assert bare.outcomes == {"error": 4}
    assert project.server.seen == []
    assert "add --pg-record=missing" in bare.text

    live = project.run("--pg-record=missing", "-m", "perspectivegap", *workers)
    assert live.ret == 0
    assert live.outcomes == {"passed": 4}
    assert live.ours["usage"]["live_calls"] == 4
    assert live.ours["combined_pass_rate"] == 1
    assert live.ours["items"] == 3
    assert len(live.ours["other_calls"]) == 1
    assert live.items["dish_1__seed_1-prompt_writing"]["test"] == "test_mine.py::test_by_hand"
    assert project.run(*workers).scores == live.scores
    assert len(project.server.seen) == 4


def test_the_fixtures_work_with_no_setting_at_all(project, workers, official_files):
    from pytest_perspectivegap.benchmark.downloads import EVALUATIONS

    project.settings = {}
    project.write(
        "test_mine.py",
        "import pytest\n@pytest.mark.perspectivegap(scenario='pg_000', task='role_assignment')\n"
        "def test_key(pg_case, pg_score): assert pg_score(pg_case.key.needs).passed",
    )
    absent = project.run(*workers)
    assert absent.ret == 4
    assert absent.text.count("perspectivegap fetch") == 1

    snapshot = f".tmp/hub/hub/datasets--sun1245--PerspectiveGap/snapshots/{EVALUATIONS.revision}/evaluations.jsonl"
    project.write(snapshot, official_files.evaluations.read_text(encoding="utf-8"))
    run = project.run(*workers)
    assert run.ret == 0
    assert run.outcomes == {"passed": 2}
    assert run.ours["combined_pass_rate"] == 1


def test_the_command_scores_returned_prompts_as_the_run_did(project):
    from cli_support import command

    project.write(
        "mine.py",
        "def generate(brief, model):\n"
        "    def having(*words):\n"
        "        return '\\n# taster\\n'.join(f.text for f in brief.fragments if f.text.startswith(words))\n"
        "    return {'cook': having('Every', 'Write'), 'taster': having('Every', 'Judge')}",
    )
    run = project.run(MINE, "--pg-task=prompt_writing")
    assert run.outcomes == {"passed": 2}
    assert "strict_pass: 1.0000 (2/2)" in command("score", project.path / ".report.json").out
    assert run.ours["provenance"]["model"] is None
