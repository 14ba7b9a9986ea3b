"""After a signal, a killed process or a full disk, running again pays only for what was not recorded.

The campaign of providers' faults is in tests/support/any_route.py.
"""

import resource
import signal
import threading

import psutil
import pytest
from project import signal_group, wait_until

MODEL = "--pg-model=openai/stand-in"
MINE = "--pg-generator=mine:generate"
OWN_CLIENT = """
import json, os, urllib.request

def generate(brief, model):
    body = json.dumps(dict(model="own", messages=[dict(role="user", content=brief.prompt)])).encode()
    request = urllib.request.Request("URL/chat/completions", body, {"x-api-key": os.environ["OPENAI_API_KEY"]})
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
"""


@pytest.fixture
def project(warm_project):
    """The runs that get a signal are real processes. Those that resume them need not be."""
    return warm_project


@pytest.fixture
def held(project):
    """Of 12 items, the first four are answered. The rest wait for this event."""
    project.scenarios(6)
    project.write("mine.py", OWN_CLIENT.replace("URL", project.server.url))
    release = threading.Event()

    def respond(seen):
        if project.server.seen.index(seen) >= 4:
            release.wait(300)
        return project.perfect(seen)

    project.server.respond = respond
    yield release
    release.set()


def start_and_hold(project, *args):
    process = project.start(*args, "--pg-concurrency=2")
    wait_until(lambda: len(project.server.seen) == 6 and len(project.recordings) == 4)
    return process


def assert_resumes(project, *args):
    recorded = {path.name.partition(".")[0] for path in project.recordings}
    project.server.respond, project.server.seen = project.perfect, []
    run = project.run(*args)
    assert run.outcomes == {"passed": 12}
    assert sorted(map(project.item_of, project.server.seen)) == sorted(run.items.keys() - recorded)
    project.assert_no_secret(run)


def test_kill_9_costs_only_what_was_in_flight_and_leaves_no_process(project, held):
    process = start_and_hold(project, MODEL, "-n", "2")
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    project.finish(process)
    wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in children))
    assert len(project.recordings) == 4
    assert_resumes(project, MODEL)


@pytest.mark.parametrize(
    ("number", "args"),
    [
        (signal.SIGINT, [MODEL]),
        (signal.SIGTERM, [MODEL, "-n", "2"]),
        (signal.SIGHUP, [MINE]),
        (signal.SIGINT, [MINE, "-n", "2"]),
    ],
    ids=lambda value: getattr(value, "name", None) or " ".join(value),
)
def test_a_cancelled_run_records_what_was_in_flight(project, held, number, args):
    process = start_and_hold(project, *args)
    signal_group(process, number)
    assert any("Waiting to record 2 answers" in line for line in process.stdout)
    held.set()
    run = project.finish(process)
    assert run.ret == 2
    assert run.ours["combined_pass_rate"] is None
    assert run.ours["usage"]["live_calls"] == 6
    assert len(project.recordings) == 6
    assert len(project.server.seen) == 6


def test_a_second_ctrl_c_does_not_wait(project, held):
    process = start_and_hold(project, MINE)
    signal_group(process, signal.SIGINT)
    assert any("Waiting to record" in line for line in process.stdout)
    signal_group(process, signal.SIGINT)
    assert project.finish(process).ret == 2
    assert len(project.recordings) == 4


def test_a_suspended_run_is_named_by_its_neighbour_and_does_not_hold_it_past_ctrl_c(project, held):
    own_reports = ("--junitxml=", "--json-report-file=none")
    suspended = start_and_hold(project, MINE, *own_reports)
    signal_group(suspended, signal.SIGSTOP)
    try:
        neighbour = project.start(MINE, *own_reports)
        assert any("that another run has in flight" in line for line in neighbour.stdout)
        signal_group(neighbour, signal.SIGINT)
        assert project.finish(neighbour).ret == 2
    finally:
        signal_group(suspended, signal.SIGCONT)
    held.set()
    assert project.finish(suspended).ret == 0
    assert len(project.server.seen) == 12


def test_a_killed_worker_is_an_error_and_its_answer_is_kept(project):
    project.write(
        "conftest.py",
        "import os\ndef pytest_runtest_call(item):\n    if 'dish_1__seed_1-role' in item.name: os.kill(os.getpid(), 9)",
    )
    run = project.run(MODEL, "-n", "2")
    assert run.ret == 2
    assert run.outcomes == {"passed": 3, "error": 1}
    assert len(project.recordings) == 4


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_disk_that_fills_up_stops_the_run_and_tears_no_file(project, held):
    writes_nothing_else = ("--capture=sys", "--junitxml=", "--json-report-file=none", "-pno:cacheprovider")
    process = start_and_hold(project, MINE, *writes_nothing_else)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (600, 600))
    held.set()
    run = project.finish(process)
    assert run.ret == 2
    assert run.text.count("Cannot record in") == 1
    assert "FAILED" not in run.text
    assert sorted(project.path.glob("cassettes/*/*")) == project.recordings
    assert_resumes(project, MINE)
