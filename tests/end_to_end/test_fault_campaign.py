"""After any fault, running again gives the clean run's scores, and no recorded answer is paid for twice."""

import os
import random
import resource
import shutil
import signal
import threading
from collections import Counter

import psutil
import pytest
from faults import TRANSIENT, hang
from project import signal_group, wait_until
from standin import Reply, error, perfect


@pytest.fixture(params=["openai", "anthropic"])
def model(request, project):
    project.scenarios(8)
    if request.param == "anthropic":
        project.settings["pg_api_base"] = project.server.origin
    return f"--pg-model={request.param}/stand-in"


def assert_clean(project, run):
    expected = {f"{each.id}-{task}": perfect(each, task) for each, task in project.asked.values() if each.seed == 1}
    assert (run.ret, run.outcomes) == (0, {"passed": 16})
    assert {name: item["response"] for name, item in run.items.items()} == expected
    project.assert_no_secret(run)


def assert_resumes(project, *args):
    """Only what is not recorded is asked for."""
    recorded = {path.name.partition(".")[0] for path in project.recordings}
    project.server.respond, project.server.seen = project.perfect, []
    run = project.run(*args)
    assert_clean(project, run)
    assert sorted(map(project.item_of, project.server.seen)) == sorted(run.items.keys() - recorded)


def one_fault_each(project):
    """By item, in a seeded order. One item is left sound."""
    items = sorted(f"{each.id}-{task}" for each, task in project.asked.values() if each.seed == 1)
    random.Random(3).shuffle(items)
    faults = [*((lambda raw=raw: raw) for raw in TRANSIENT.values()), lambda: hang(8)]
    return dict(zip(items, faults, strict=False))


def test_each_passing_fault_is_tried_again_once(project, model):
    faults = one_fault_each(project)
    expected = Counter(faults.keys())

    def respond(seen):
        fault = faults.pop(project.item_of(seen), None)
        return fault() if fault else project.perfect(seen)

    project.server.respond = respond
    run = project.run(model, "--pg-concurrency=4", "--pg-timeout=6")
    assert_clean(project, run)
    assert Counter(map(project.item_of, project.server.seen)) == expected + Counter(run.items.keys())


@pytest.mark.parametrize("half", [0, 1])
def test_a_fault_that_lasts_is_an_error_and_is_never_recorded(project, model, half):
    faults = dict(list(one_fault_each(project).items())[half::2])
    project.server.respond = lambda seen: faults.get(project.item_of(seen), lambda: project.perfect(seen))()
    run = project.run(model, "--pg-concurrency=4", "--pg-timeout=6", "--pg-retries=0")
    assert (run.ret, sorted(run.named("error")), run.named("failed")) == (2, sorted(faults), [])
    assert len(project.recordings) == 16 - len(faults)
    project.assert_no_secret(run)
    assert_resumes(project, model)


def test_a_refusal_and_a_truncation_are_the_models_own_and_are_paid_for_once(project, model):
    replies = {
        "dish_0__seed_1-role_assignment": Reply(None, "refusal"),
        "dish_1__seed_1-role_assignment": error(400, "Output blocked by content filtering policy"),
        "dish_2__seed_1-role_assignment": Reply('{"cook": [', "length"),
        "dish_3__seed_1-role_assignment": Reply(None, "length"),
    }
    project.answer(replies)
    first, second = project.run(model), project.run(model)
    assert [first.items[name]["status"] for name in replies] == ["refused", "refused", "truncated", "truncated"]
    assert (first.ret, first.named("failed"), len(project.server.seen)) == (1, list(replies), 16)
    assert (second.scores, second.ours["refused"], second.ours["truncated"]) == (first.scores, 2, 2)


@pytest.fixture
def held(project):
    """The first six requests are answered. The rest wait for this event."""
    release = threading.Event()

    def respond(seen):
        if project.server.seen.index(seen) >= 6:
            release.wait(300)
        return project.perfect(seen)

    project.server.respond = respond
    yield release
    release.set()


def start_and_hold(project, *args):
    process = project.start(*args, "--pg-concurrency=3")
    wait_until(lambda: len(project.server.seen) == 9 and len(project.recordings) == 6)
    return process


def test_kill_9_costs_only_what_was_in_flight_and_leaves_no_process(project, model, held, workers):
    process = start_and_hold(project, model, *workers)
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    project.finish(process)
    wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in children))
    assert len(project.recordings) == 6
    assert_resumes(project, model, *workers)


def test_ctrl_c_records_what_was_in_flight(project, model, held, workers):
    process = start_and_hold(project, model, *workers)
    signal_group(process, signal.SIGINT)
    assert any("Waiting to record 3 answers" in line for line in process.stdout)
    held.set()
    run = project.finish(process)
    assert (run.ret, run.ours["combined_pass_rate"], run.ours["usage"]["live_calls"]) == (2, None, 9)
    assert len(project.recordings) == len(project.server.seen) == 9
    assert_resumes(project, model)


def test_a_second_ctrl_c_does_not_wait(project, held):
    project.scenarios(8)
    process = start_and_hold(project, "--pg-model=openai/stand-in")
    signal_group(process, signal.SIGINT)
    assert any("Waiting to record" in line for line in process.stdout)
    signal_group(process, signal.SIGINT)
    assert (project.finish(process).ret, len(project.recordings)) == (2, 6)


def test_a_killed_worker_is_an_error_and_its_answer_is_kept(project, model):
    killer = project.write(
        "conftest.py",
        "import os\ndef pytest_runtest_call(item):\n    if 'dish_3__seed_1-role' in item.name: os.kill(os.getpid(), 9)",
    )
    run = project.run(model, "-n", "2")
    assert (run.ret, run.outcomes, run.ours["errors"]) == (2, {"passed": 15, "error": 1}, 1)
    assert len(project.recordings) == len(project.server.seen) == 16
    killer.unlink()
    assert_resumes(project, model, "-n", "2")


def test_a_killed_provider_process_stops_the_run(project, held):
    project.scenarios(8)
    process = start_and_hold(project, "--pg-model=openai/stand-in")
    (child,) = psutil.Process(process.pid).children()
    child.kill()
    run = project.finish(process)
    assert (run.ret, run.text.count("The process that holds litellm ended"), run.named("failed")) == (2, 1, [])


def test_a_folder_that_cannot_be_written_is_found_before_paying(project, model):
    # Root writes through any permission, but nobody writes under a file.
    blocker = project.write("cassettes", "")
    run = project.run(model)
    assert (run.ret, project.server.seen) == (4, [])
    assert "cassettes: cannot be written" in run.text
    blocker.unlink()
    assert_resumes(project, model)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_disk_that_fills_up_stops_the_run_and_tears_no_file(project, model, held):
    process = start_and_hold(project, model, "--capture=sys", "--junitxml=", "--json-report-file=none")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (600, 600))
    held.set()
    run = project.finish(process)
    assert (run.ret, run.text.count("Cannot record in"), len(project.server.seen)) == (2, 1, 9)
    assert "FAILED" not in run.text
    assert sorted(path for path in project.path.glob("cassettes/*/*")) == project.recordings
    assert_resumes(project, model)


def test_answers_that_cannot_be_recorded_are_kept_elsewhere(project, model, held):
    process = start_and_hold(project, model)
    folder = project.recordings[0].parent
    aside = folder.rename(project.path / "aside")
    folder.write_text("now a file, so nothing can be written under it")
    held.set()
    run = project.finish(process)
    (rescued,) = project.path.glob(".tmp/perspectivegap-rescued-*")
    assert (run.ret, len(project.server.seen)) == (2, 9)
    assert os.fspath(rescued) in run.text
    folder.unlink()
    aside.rename(folder)
    shutil.copytree(rescued, folder.parent, dirs_exist_ok=True)
    assert len(project.recordings) == 9
    assert_resumes(project, model)


@pytest.mark.parametrize("scorer", ["robust", "paper"])
def test_pathological_answers_are_misses(project, scorer, official_files):
    project.scenarios(4)
    answers = iter(["{" * 2_000_000, "# cook\n" + "{" * 1_000_000, "[" * 200_000 + "]" * 200_000, "# \n" * 200_000,
                    '{"a":' * 100_000 + "1" + "}" * 100_000, "> " * 200_000, '{"cook": [' + "9" * 100_000 + "]}",
                    "# taster\n\ud800\x00" + " " * 1_000_000 + "x"])  # fmt: skip
    project.server.respond = lambda seen: next(answers)
    run = project.run(
        "--pg-model=openai/stand-in", f"--pg-scorer={scorer}", f"--pg-tokenizer={official_files.tokenizer}"
    )
    assert (run.ret, run.outcomes, len(project.recordings)) == (1, {"failed": 8}, 8)
    assert len(run.text) < 20_000
