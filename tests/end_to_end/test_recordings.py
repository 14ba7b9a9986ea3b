"""What is recorded, and when a recording is used."""

import json
import shutil
import threading
from collections import Counter

import httpx
import pytest
import vcr
from project import wait_until
from standin import StandIn, error

MODEL = "--pg-model=openai/stand-in"
NO_NETWORK = """
import sys

def refuse(event, args):
    assert event not in ("socket.connect", "socket.getaddrinfo", "subprocess.Popen"), event

def pytest_sessionstart():
    sys.addaudithook(refuse)

def pytest_unconfigure():
    print("imported:", [name for name in ("litellm", "vcr") if name in sys.modules])
"""


@pytest.fixture
def recorded(project):
    project.settings["pg_scenario"] = "dish_0"
    assert project.run(MODEL).outcomes == {"passed": 2}
    project.server.seen.clear()
    return project


def test_replay_needs_no_key_connection_process_or_litellm(recorded, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    recorded.write("conftest.py", NO_NETWORK)
    before = [path.read_bytes() for path in recorded.recordings]
    for mode in ("missing", "none"):
        run = recorded.run(MODEL, f"--pg-record={mode}")
        assert (run.outcomes, run.ours["usage"]["replayed_calls"]) == ({"passed": 2}, 2)
        assert "imported: []" in run.text
    assert [path.read_bytes() for path in recorded.recordings] == before

    # Another litellm would send another body; the recording is found all the same.
    for path in recorded.recordings:
        path.write_text(json.dumps(json.loads(path.read_text()) | {"interactions": []}))
    assert recorded.run(MODEL).outcomes == {"passed": 2}


def test_a_recording_is_a_vcrpy_cassette(recorded):
    path = recorded.recordings[0]
    assert path.relative_to(recorded.path).as_posix().startswith("cassettes/openai--stand-in/dish_0__seed_1-prompt_w")
    with vcr.use_cassette(str(path), serializer="json", record_mode="none") as cassette:
        ours = cassette.get_metadata("perspectivegap", None)
        played = httpx.post(cassette.requests[0].uri).json()
    assert (ours["format_version"], played["choices"][0]["message"]["content"]) == (1, ours["answer"]["text"])
    assert "127.0.0.1" not in path.read_text()


def test_a_miss_in_replay_says_what_differs(recorded):
    recorded.write("template.j2", "{{ prompt }}Be careful.")
    differences = {
        "--pg-model=openai/other": 'model: was "openai/stand-in", is now "openai/other"',
        "--pg-param=temperature=0": "parameters.temperature: was unset, is now 0",
        "--pg-template=template.j2": "Be careful.",
        "--pg-repeats=2": "repeat: was 1, is now 2",
        "--pg-seed=42": "holds nothing for this item",
    }
    for option, difference in differences.items():
        run = recorded.run(MODEL, option, "--pg-record=none")
        assert (run.ret, run.outcomes["error"]) == (2, 2)
        assert difference in run.text
        assert "--pg-record=missing" in run.text
    assert recorded.server.seen == []


@pytest.mark.parametrize("through", ["option", "environment"])
def test_another_endpoint_is_called_afresh_and_both_recordings_stay(recorded, monkeypatch, through):
    with StandIn(lambda seen: "{}") as other:
        del recorded.settings["pg_api_base"]
        monkeypatch.setenv("OPENAI_BASE_URL", other.url if through == "environment" else recorded.server.url)
        args = [MODEL, *([f"--pg-api-base={other.url}"] if through == "option" else [])]
        assert recorded.run(*args, "--pg-record=none").outcomes == {"passed": 2}
        assert recorded.run(*args).outcomes == {"failed": 2}
        assert (len(other.seen), len(recorded.recordings)) == (2, 4)
    assert recorded.run(MODEL, f"--pg-api-base={recorded.server.url}", "--pg-record=none").outcomes == {"passed": 2}


def test_a_torn_file_costs_one_call(recorded):
    torn = recorded.recordings[0]
    torn.write_bytes(torn.read_bytes()[:300])
    assert "is damaged" in recorded.run(MODEL, "--pg-record=none").text
    assert (recorded.run(MODEL).outcomes, len(recorded.server.seen), len(recorded.recordings)) == ({"passed": 2}, 1, 2)


def test_a_newer_format_is_neither_read_nor_overwritten(recorded):
    path = recorded.recordings[0]
    path.write_text(newer := path.read_text().replace('"format_version": 1', '"format_version": 2'))
    run = recorded.run(MODEL)
    assert (run.ret, recorded.server.seen, path.read_text()) == (4, [], newer)
    assert "upgrade pytest-perspectivegap" in run.text


def test_recording_again_replaces_an_answer_only_with_an_answer(recorded):
    recorded.answer({"dish_0__seed_1-role_assignment": error(500), "dish_0__seed_1-prompt_writing": "new"})
    again = recorded.run(MODEL, "--pg-record=all", "--pg-retries=0", "--pg-concurrency=2")
    assert (again.outcomes, len(recorded.server.seen)) == ({"failed": 1, "error": 1}, 2)
    replay = recorded.run(MODEL, "--pg-record=none")
    assert (replay.named("passed"), len(recorded.recordings)) == (["dish_0__seed_1-role_assignment"], 2)


def test_each_repeat_is_its_own_sample(recorded):
    recorded.server.respond = lambda seen: f"sample {len(recorded.server.seen)}"
    run = recorded.run(MODEL, "--pg-repeats=3")
    assert len({item["response"] for item in run.items.values()}) == len(recorded.recordings) == 6
    assert (len(recorded.server.seen), run.ours["tasks"]["prompt_writing"]["evaluations"]) == (4, 3)


def test_folders_from_separate_jobs_merge_by_copying(recorded):
    recorded.run(MODEL, "--pg-scenario=dish_1", "--pg-cassettes=job2")
    shutil.copytree(recorded.path / "job2", recorded.path / "cassettes", dirs_exist_ok=True)
    assert recorded.run(MODEL, "--pg-scenario=dish_0,dish_1", "--pg-record=none").outcomes == {"passed": 4}


def test_two_runs_share_a_folder_and_pay_once(project):
    project.scenarios(6)
    project.server.delay = 0.7
    own_reports = ("--junitxml=", "--json-report-file=none", "--pg-concurrency=2")
    processes = [project.start(MODEL, *own_reports) for _ in range(2)]
    assert [project.finish(process).ret for process in processes] == [0, 0]
    assert set(Counter(project.server.prompts).values()) == {1}
    assert sorted(project.path.glob("cassettes/*/*")) == project.recordings
    assert len(project.recordings) == 12


SAME_FOR_BOTH_TASKS = "def generate(brief, model): return model(brief.background)"


@pytest.mark.parametrize("args", [(), ("--pg-concurrency=4",), ("-n", "2"), ("--pg-record=all",)])
def test_items_that_send_the_same_request_share_its_recording(project, args):
    project.write("mine.py", SAME_FOR_BOTH_TASKS)
    project.server.respond = lambda seen: f"answer {len(project.server.seen)}"
    live = project.run(MODEL, "--pg-generator=mine:generate", *args)
    assert (live.outcomes, len(project.server.seen), len(project.recordings)) == ({"failed": 4}, 2, 2)
    assert project.run(MODEL, "--pg-generator=mine:generate", "--pg-record=none").scores == live.scores


def test_a_run_finds_what_another_has_since_recorded_for_another_item(project):
    project.write("mine.py", SAME_FOR_BOTH_TASKS)
    args = (MODEL, "--pg-generator=mine:generate", "--junitxml=", "--json-report-file=none")
    go_on = threading.Event()
    project.server.respond = lambda seen: "{}" if "dish_1" in seen.prompt or go_on.wait(300) else None
    slow = project.start(*args, "--pg-task=role_assignment")
    wait_until(lambda: project.server.seen)
    project.run(*args, "--pg-task=prompt_writing", "--pg-scenario=dish_1")
    go_on.set()
    assert (project.finish(slow).ret, len(project.server.seen), len(project.recordings)) == (1, 2, 2)


def test_recording_again_leaves_no_old_answer_in_a_merged_folder(project):
    project.write("mine.py", SAME_FOR_BOTH_TASKS)
    args = (MODEL, "--pg-generator=mine:generate", "--pg-scenario=dish_0")
    project.server.respond = lambda seen: f"answer {len(project.server.seen)}"
    project.run(*args, "--pg-task=role_assignment")
    project.run(*args, "--pg-task=prompt_writing", "--pg-cassettes=other")
    shutil.copytree(project.path / "other", project.path / "cassettes", dirs_exist_ok=True)

    def answers(mode):
        return [item["response"] for item in project.run(*args, f"--pg-record={mode}").items.values()]

    assert answers("none") == ["answer 1", "answer 2"]
    assert answers("all") == answers("none") == ["answer 3"] * 2
