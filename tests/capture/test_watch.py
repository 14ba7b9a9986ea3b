"""`perspectivegap watch`."""

import re
import signal
import subprocess
import sys

import pytest
from cli_support import command, refusal
from standin import KEY

from pytest_perspectivegap.cli.suggested_test import _literal

pytestmark = pytest.mark.slow

TICKET = "Der Webhook für order 88213 fires twice."
TEAM = (sys.executable, "-S", "team.py")
WATCH = (sys.executable, "-m", "pytest_perspectivegap.cli", "watch")


def suggested_test(printed):
    return re.search(r"^import subprocess\n.*?\n\n(?=\S|\Z)(?!def)", printed, re.MULTILINE | re.DOTALL)[0]


def test_it_finds_the_agents_and_its_test_passes_as_pasted_and_can_fail(helpdesk, monkeypatch):
    arguments = [*WATCH, "--html=page.html", "--", *TEAM, "leaking", f"--key={KEY}"]
    done = subprocess.run(arguments, input=TICKET, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "All tests pass.\n"), done.stderr
    assert helpdesk.server.seen[0].prompt == TICKET
    assert "PerspectiveGap saw 3 agents." in done.stderr
    assert "coder: 1 request to m\n  received the results of: look_up_customer\n" in done.stderr
    assert "tester: 1 request to m\n  received the answers of: coder\n" in done.stderr
    assert "Calls: 4 live" in done.stderr
    assert "look_up_customer" in (helpdesk.path / "page.html").read_text()
    assert KEY not in done.stderr

    helpdesk.server.stop()
    monkeypatch.delenv("OPENAI_API_KEY")
    test = suggested_test(done.stderr)
    helpdesk.write("tests/test_pasted.py", test)
    run = helpdesk.run()
    assert run.outcomes == {"passed": 1}, run.text
    helpdesk.write("tests/test_pasted.py", test.replace('to=["coder", "supervisor"]', 'to=["supervisor"]'))
    assert helpdesk.run().outcomes == {"failed": 1}
    helpdesk.assert_no_secret(run)


@pytest.mark.parametrize(("script", "status"), [("exit 0", 2), ("exit 7", 7), ("kill $$", 128 + signal.SIGTERM)])
def test_it_fails_if_it_saw_no_request_and_keeps_the_commands_own_status(helpdesk, script, status):
    done = command("watch", "--", "sh", "-c", script)
    assert done.status == status
    assert "No request to a model was seen" in done.err
    assert "def test_" not in done.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--record=none"], "run again with --record=missing"), (["--max-cost=0.01", "--price=9,9"], "spending cap")],
)
def test_a_call_that_may_not_be_made_is_the_cause_though_the_command_hides_it(helpdesk, options, cause):
    done = command("watch", *options, "--", "sh", "-c", '"$@" || true', "sh", *TEAM, "clean")
    assert done.status == 2
    assert cause in done.err
    assert helpdesk.server.seen == []


def test_a_server_that_is_stopped_with_a_signal_still_gets_its_report(helpdesk):
    script = '"$@" && exec sleep 60'
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*WATCH, "sh", "-c", script, "sh", *TEAM, "clean"], **pipes) as process:
        process.stdout.readline()
        process.terminate()
        printed = process.communicate(timeout=50)[1]
    assert process.returncode == 128 + signal.SIGTERM
    assert "PerspectiveGap saw 3 agents." in printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "watch needs a command"),
        (["--", "./absent"], "./absent cannot be run: No such file"),
        (["--html=dishes", "--", "true"], "is a folder"),
        (["--test=a b", "--", "true"], "name of a test function"),
        (["--record=sometimes", "--", "true"], "--record"),
    ],
)
def test_bad_input_is_refused(helpdesk, arguments, cause):
    assert cause in refusal("watch", *arguments)


@pytest.mark.parametrize("text", ['")\nimport os #', "\\", "für 😀", "\x1b[2J\u2028", "\udcff"])
def test_a_name_stays_text_in_the_suggested_test(text):
    assert _literal(text).isprintable()
    assert eval(_literal(text)) == text
