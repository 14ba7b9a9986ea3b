"""The tests that a user would write. The leaking variants are meant to fail."""

import os
import subprocess
import sys
import urllib.request

import pytest

TICKET = b"Customer 4471 reports that the refund webhook fires twice and that order 88213 was refunded two times."
ROLES = {role: f"You are the {role}" for role in ("supervisor", "coder", "tester")}
pytestmark = pytest.mark.parametrize("variant", ["clean", "leaking"])


@pytest.fixture(scope="session")
def server(pg_proxy):
    command = [sys.executable, "-S", "team.py", "serve"]
    with subprocess.Popen(command, env=os.environ | pg_proxy.env, stdout=subprocess.PIPE) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        process.terminate()


def test_node(pg_agents, variant):
    with pg_agents(ROLES) as seen:
        subprocess.run(["node", "team.mjs", variant], check=True)
    seen.assert_only(seen.results_of("look_up_customer"), to=["supervisor"])


def test_python(pg_agents, variant):
    with pg_agents(ROLES) as seen:
        subprocess.run([sys.executable, "-S", "team.py", variant], input=TICKET, check=True)
    seen.assert_only(seen.results_of("look_up_customer"), to=["supervisor"])


def test_server(pg_agents, server, variant):
    with pg_agents(ROLES) as seen:
        urllib.request.urlopen(f"{server}/{variant}", TICKET).read()
    seen.assert_only(seen.results_of("look_up_customer"), to=["supervisor"])
