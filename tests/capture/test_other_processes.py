"""`pg_agents` and `pg_proxy` on applications in other processes, and processes of ours that die."""

import shutil
import threading

import pytest
from outside import unavailable

pytestmark = pytest.mark.slow

DIES = """
import os, threading, time, urllib.request

def test_dies(pg_agents):
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    body = b'{"model": "m", "messages": [{"role": "user", "content": "Hello"}]}'
    request = urllib.request.Request(url, body, {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]})
    with pg_agents():
        threading.Thread(target=urllib.request.urlopen, args=[request]).start()
        while not os.path.exists("in flight"):
            time.sleep(0.01)
        os._exit(1)
"""
KEEPS_RUNNING = """
import subprocess, sys

def test_forgets_to_wait(pg_agents, request):
    with pg_agents():
        command = ["sh", "-c", '"$0" -S team.py clean </dev/null; exec sleep 60', sys.executable]
        process = subprocess.Popen(command, stdout=subprocess.PIPE)
        request.config.add_cleanup(lambda: (process.kill(), process.communicate()))
        process.stdout.readline()
"""
UNREADABLE = """
import os, socket, urllib.parse

def test_own_socket(pg_agents):
    with pg_agents():
        socket.create_connection(("127.0.0.1", urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"]).port))
"""


def verdicts(run):
    """By test, its outcome and the message of its failure."""
    found = {}
    for test in run.report["tests"]:
        found[test["nodeid"].partition("::")[2]] = (test["outcome"], test["call"].get("crash", {}).get("message"))
    return found


@pytest.mark.parametrize("kinds", [["node"], ["python", "server"]], ids=["node", "python"])
def test_another_process_fails_when_it_leaks_passes_when_clean_and_replays(helpdesk, monkeypatch, kinds):
    if "node" in kinds and not shutil.which("node"):
        unavailable("needs Node.js")
    arguments = ["checks.py", "-k", " or ".join(kinds)]
    # One run is under xdist and the other is not, so each must also understand the other's recordings.
    under_xdist = [] if "node" in kinds else ["-n", "1"]
    live = helpdesk.run(*arguments, "--pg-record=missing", *under_xdist)
    for kind in kinds:
        assert verdicts(live)[f"test_{kind}[clean]"] == ("passed", None)
        outcome, message = verdicts(live)[f"test_{kind}[leaking]"]
        assert outcome == "failed"
        assert "a tool result from look_up_customer, which supervisor received in request 2" in message
        assert "coder received it in request 3" in message

    helpdesk.server.stop()
    monkeypatch.delenv("OPENAI_API_KEY")
    replayed = helpdesk.run(*arguments)
    assert verdicts(replayed) == verdicts(live)
    helpdesk.assert_no_secret(live, replayed)


def test_a_childs_missing_recording_is_shown_as_the_cause(helpdesk):
    run = helpdesk.run("checks.py", "-k", "python and clean")
    assert run.ret == 2
    assert "No recording of this request" in run.text
    assert "CalledProcessError" not in run.text
    assert helpdesk.server.seen == []


def test_an_agents_process_that_outlives_its_test_is_an_error(helpdesk, monkeypatch):
    monkeypatch.setattr("pytest_perspectivegap.capture.process_table._SECONDS_TO_END", 0.1)
    helpdesk.write("test_forgets.py", KEEPS_RUNNING)
    run = helpdesk.run("test_forgets.py", "--pg-record=missing")
    assert run.ret == 1
    assert "has called a model and is still running" in run.text


def test_a_connection_that_cannot_be_read_fails_the_block(helpdesk):
    helpdesk.write("test_socket.py", UNREADABLE)
    run = helpdesk.run("test_socket.py")
    assert run.ret == 1
    assert "with a client that cannot be read" in verdicts(run)["test_own_socket"][1]
    assert "Abort" not in run.text


def test_a_worker_that_dies_with_a_request_in_flight_holds_nothing_up(helpdesk):
    over = threading.Event()

    def respond(seen):
        helpdesk.write("in flight", "")
        return str(over.wait(60))

    helpdesk.server.respond = respond
    helpdesk.write("test_dies.py", DIES)
    run = helpdesk.run("test_dies.py", "--pg-record=missing", "-n", "1", "--max-worker-restart=0")
    assert helpdesk.server.in_flight == 1
    over.set()
    assert run.ret != 0
    assert "1 attempt gave no answer, but may have been billed" in run.text
