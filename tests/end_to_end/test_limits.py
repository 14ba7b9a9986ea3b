"""Limits that hold across xdist's workers, with real litellm; and what a replay does without."""

import re
import socket
import subprocess
import sys
import threading

from standin import KEY, error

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


def test_concurrency_rate_and_cap_hold_across_workers(project):
    project.scenarios(8)
    project.server.delay = 0.3
    limits = ("--pg-concurrency=2", "--pg-rpm=600", "--pg-max-cost=0.5", "--pg-price=0,1000")
    run = project.run(MODEL, *limits, "--pg-param=max_tokens=100", "-n", "3", "-W", "error")
    arrivals = [seen.at for seen in project.server.seen]
    assert run.ret == 2
    assert run.text.count("spending cap of $0.5") == 1
    assert 0.4 < run.ours["usage"]["live_cost"] <= 0.5
    assert len(project.recordings) == len(arrivals)
    assert project.server.most_in_flight == 2
    assert arrivals[-1] - arrivals[2] > 0.1 * (len(arrivals) - 4)
    project.assert_no_secret(run)


def test_a_run_says_when_it_waits_and_its_replay_needs_no_key_connection_process_or_litellm(project, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    late_key = f"import os\ndef pytest_collection(): os.environ['OPENAI_API_KEY'] = {KEY!r}"
    project.write("conftest.py", late_key)
    first = threading.Lock()
    project.server.respond = lambda seen: error(429, retry_after=2) if first.acquire(False) else project.perfect(seen)
    live = project.run(MODEL, "--log-level=DEBUG", "--pg-html=run.html")
    assert live.outcomes == {"passed": 4}
    assert project.server.seen[1].at - project.server.seen[0].at >= 2
    assert re.search(r"^PerspectiveGap: 0 of 4 requests, .*waiting \d s on a rate limit$", live.text, re.M)
    project.assert_no_secret(live)

    project.write("conftest.py", NO_NETWORK)
    replay = project.run(MODEL)
    assert replay.scores == live.scores
    assert "imported: []" in replay.text


def test_remote_workers_need_no_key_data_or_shared_disk(warm_project, tmp_path):
    project = warm_project
    project.scenarios(6)
    project.write("system.txt", "Be exact. " * 50_000)  # Long enough to take a socket several writes.
    servers, specs = [], []
    try:
        for name in ("one", "two"):
            with socket.create_server(("127.0.0.1", 0)) as free:
                address = f"127.0.0.1:{free.getsockname()[1]}"
            (tmp_path / name).mkdir()
            command = [sys.executable, "-u", "-m", "execnet.script.socketserver", address]
            environment = {"HF_HUB_OFFLINE": "1", "HOME": str(tmp_path / name)}
            servers.append(subprocess.Popen(command, cwd=tmp_path / name, env=environment, stdout=subprocess.PIPE))
            servers[-1].stdout.readline()
            specs.append(f"--tx=socket={address}")
        options = ("--pg-dataset=dishes", f"--pg-api-base={project.server.url}", "--pg-system-prompt=system.txt")
        options += ("--pg-api-key-env=OPENAI_API_KEY",)
        project.settings = {}
        run = project.run(MODEL, *options, "--pg-seed=1", "--dist=load", *specs)
    finally:
        for server in servers:
            server.kill()
            server.communicate()
    assert run.outcomes == {"passed": 12}
    assert len(project.recordings) == 12
    assert not list(tmp_path.rglob("*.json"))
