"""Concurrency, rate, money and progress."""

import re
import socket
import subprocess
import sys
import threading

import pytest
from project import wait_until
from standin import error

MODEL = "--pg-model=openai/stand-in"


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_more_requests_than_a_default_connection_pool_are_in_flight_at_once(project, provider):
    project.scenarios(32)
    everyone = threading.Barrier(128, timeout=200)
    project.server.respond = lambda seen: (everyone.wait(), project.perfect(seen))[1]
    run = project.run(f"--pg-model={provider}/stand-in", "--pg-concurrency=128", "--pg-seed=1,42", "--pg-retries=0")
    assert (run.outcomes, project.server.most_in_flight) == ({"passed": 128}, 128)


@pytest.mark.parametrize(("args", "most"), [([], 1), (["-n", "3"], 3), (["-n", "3", "--pg-concurrency=2"], 2)])
def test_concurrency_holds_across_workers(project, args, most):
    project.scenarios(4)
    project.server.delay = 0.6
    run = project.run(MODEL, *args)
    assert (run.ret, project.server.most_in_flight, run.ours["usage"]["live_calls"]) == (0, most, 8)


def test_a_slow_answer_holds_up_no_other_request(project, workers):
    project.scenarios(10)

    def respond(seen):
        if project.item_of(seen) == "dish_0__seed_1-role_assignment":
            wait_until(lambda: len(project.recordings) == 19)
        return project.perfect(seen)

    project.server.respond = respond
    assert project.run(MODEL, "--pg-concurrency=2", *workers).outcomes == {"passed": 20}


def test_rpm_holds_across_workers(project):
    project.scenarios(3)
    assert project.run(MODEL, "--pg-rpm=60", "-n", "3").ret == 0
    arrivals = [seen.at for seen in project.server.seen]
    assert arrivals[-1] - arrivals[1] > 3


def test_one_429_slows_the_whole_run_and_the_run_says_so(project):
    project.scenarios(6)
    server = project.server
    server.delay = 1.5
    server.respond = lambda seen: error(429, retry_after=4) if seen is server.seen[2] else project.perfect(seen)
    run = project.run(MODEL, "--pg-concurrency=3")
    assert run.outcomes == {"passed": 12}
    assert server.seen[3].at - server.seen[2].at >= 4
    assert len(re.findall(r"^PerspectiveGap: \d+ of 12 requests, .*waiting \d s on a rate limit$", run.text, re.M)) == 1


def test_a_long_run_shows_progress_in_a_few_plain_lines(project, workers):
    project.scenarios(6)
    project.server.delay = 0.6
    project.write("conftest.py", "from pytest_perspectivegap.core import progress\nprogress.FIRST_IN_A_LOG = 0.5")
    run = project.run(MODEL, "--pg-price=100,100", "--pg-concurrency=1", *workers)
    lines = [line for line in run.text.splitlines() if "PerspectiveGap: " in line]
    assert any(
        re.fullmatch(r"PerspectiveGap: \d+ of 12 requests, \$0\.\d+ so far, about \d+ s left", each) for each in lines
    )
    assert len(lines) < 10
    assert not set("\x1b\r") & set(run.text)


def test_the_cap_stops_the_run_and_the_next_one_resumes(project, workers):
    project.scenarios(8)
    args = (MODEL, "--pg-price=0,1000", "--pg-param=max_tokens=100", "--pg-concurrency=8", *workers)
    capped = project.run(*args, "--pg-max-cost=0.4")
    assert (capped.ret, capped.named("failed"), capped.text.count("spending cap of $0.4")) == (2, [], 1)
    assert 0.3 < capped.ours["usage"]["live_cost"] <= 0.4
    assert capped.ours["usage"]["live_calls"] == len(project.recordings) == len(project.server.seen) < 16
    assert (project.run(*args, "--pg-max-cost=5").outcomes, len(project.server.seen)) == ({"passed": 16}, 16)


def test_a_cap_needs_a_price(project):
    run = project.run(MODEL, "--pg-max-cost=5")
    assert (run.ret, "--pg-price=" in run.text, project.server.seen) == (4, True, [])
    known = project.run("--pg-model=openai/gpt-4o", "--pg-max-cost=5")
    assert (known.ret, known.ours["usage"]["cost"] > 0) == (0, True)


def test_a_dry_run_counts_and_prices_with_no_key(project, monkeypatch, workers):
    model = "--pg-model=openai/gpt-4o"
    project.answer({"dish_0__seed_1-role_assignment": "a miss"})
    project.run(model, "--pg-scenario=dish_0")
    monkeypatch.delenv("OPENAI_API_KEY")
    project.write("test_other.py", "def test_other(): assert 0")
    gate = ("--pg-baseline=new.json", "--pg-update-baseline")
    run = project.run(model, "--pg", "test_other.py", "--pg-dry-run", "--pg-seed=1,42", *gate, *workers)
    assert (run.ret, len(project.server.seen), (project.path / "new.json").exists()) == (0, 2, False)
    assert "Dry run: 2 requests recorded, 6 would be made" in run.scoreboard
    assert re.search(r"about [\d,]+ input tokens, and up to 96,000 output tokens", run.scoreboard)
    assert re.search(r"Cost: from \$0\.00\d+ \(input alone\) to \$0\.96", run.scoreboard)
    assert "0 requests recorded, 4 would be" in project.run(model, "--pg-dry-run", "--pg-record=all").scoreboard


def test_remote_workers_need_no_key_data_or_shared_disk(project, tmp_path):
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
        project.settings = {}
        run = project.run(MODEL, *options, "--pg-seed=1", "--dist=load", *specs)
    finally:
        for server in servers:
            server.kill()
            server.communicate()
    assert (run.ret, run.outcomes, len(project.recordings)) == (0, {"passed": 12}, 12)
    assert not list(tmp_path.rglob("*.json"))
