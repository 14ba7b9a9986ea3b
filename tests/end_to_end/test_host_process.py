"""What `evaluate` and `pytest.main()` leave in the program that calls them."""

import json
import subprocess
import sys

import psutil
from project import UNUSED_PLUGINS, wait_until

WATCHES_ITSELF = """
import gc, json, logging, os, resource, signal, socket, sys, threading, warnings
import psutil, pytest
from pytest_perspectivegap import evaluate

def state():
    return {
        "frozen": gc.get_freeze_count(),
        "collector": [gc.isenabled(), gc.get_threshold()],
        "open files": resource.getrlimit(resource.RLIMIT_NOFILE),
        "signals": [str(signal.getsignal(number)) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)],
        "path": list(sys.path),
        "variables": {name: hash(value) for name, value in os.environ.items()},
        "folder": os.getcwd(),
        "logging": [logging.root.level, len(logging.root.handlers)],
        "priority": os.getpriority(os.PRIO_PROCESS, 0),
        "interpreter": [sys.getswitchinterval(), sys.getrecursionlimit(), socket.getdefaulttimeout()],
    }

resource.setrlimit(resource.RLIMIT_NOFILE, (512, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
os.environ.pop("PYTEST_CURRENT_TEST")  # pytest itself removes it.
before = state()
%s
print(json.dumps([before, state()]))
"""
GENERATOR = """
import httpx

def generate(brief, model):
    body = {"model": "m", "messages": [{"role": "user", "content": brief.prompt}]}
    return httpx.post("%s/chat/completions", json=body, trust_env=False).json()["choices"][0]["message"]["content"]
"""


def test_the_host_is_left_as_it_was(project):
    project.server.key = None
    project.write("code/mine.py", GENERATOR % project.server.url)
    arguments = [*UNUSED_PLUGINS, "--pg-generator=code/mine.py:generate", "--pg-dataset=dishes", "--pg-record=all"]
    runs = (
        f"assert pytest.main({arguments}) == 0\n"
        "assert evaluate(generator='code/mine.py:generate', dataset='dishes', record='all').summary.complete"
    )
    output = subprocess.check_output([sys.executable, "-c", WATCHES_ITSELF % runs], text=True)
    before, after = json.loads(output.splitlines()[-1])
    assert len(project.server.seen) == 16
    assert after.pop("variables") == before.pop("variables")
    assert after == before


CALLS_TWICE = """
import json, sys, psutil
from pytest_perspectivegap import evaluate

for _ in range(2):
    assert evaluate(**%r).summary.usage.live_calls == 1
    print(json.dumps([child.pid for child in psutil.Process().children()]), flush=True)
sys.stdin.read()
"""


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_litellm_stays_warm_and_ends_when_its_host_is_killed(project):
    settings = {"model": "openai/stand-in", "api_base": project.server.url, "api_key_env": "OPENAI_API_KEY"}
    settings |= {"dataset": "dishes", "scenario": "dish_0", "task": "role_assignment", "seed": 1, "record": "all"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CALLS_TWICE % settings], **pipes) as host:
        (litellm,) = json.loads(host.stdout.readline())
        assert json.loads(host.stdout.readline()) == [litellm]
        host.kill()
    assert len(project.server.seen) == 2
    wait_until(lambda: has_ended(litellm))
