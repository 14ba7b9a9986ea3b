"""`evaluate` in a script of its own."""

import signal
import subprocess
import sys
import threading

from project import wait_until


def test_a_cancelled_script_records_its_answers_in_flight(project):
    release = threading.Event()
    project.server.key = None
    project.server.respond = lambda seen: release.wait(300) and project.perfect(seen)
    settings = {"model": "openai/stand-in", "api_base": project.server.url, "dataset": "dishes", "concurrency": 3}
    script = f"from pytest_perspectivegap import evaluate; evaluate(**{settings!r})"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: len(project.server.seen) == 3)
        process.send_signal(signal.SIGTERM)
        assert any("Waiting to record 3 answers" in line for line in process.stderr)
        release.set()
        assert "KeyboardInterrupt" in process.stderr.read()
    assert len(project.recordings) == 3
    assert len(project.server.seen) == 3
