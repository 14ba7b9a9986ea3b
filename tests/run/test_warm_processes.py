"""A child process is handed to the next run only if it is as good as a new one."""

import os
import signal

import pytest
from project import wait_until

from pytest_perspectivegap._support import subprocess_server
from pytest_perspectivegap._support.subprocess_server import Child, keeping_warm
from pytest_perspectivegap.scoring.paper import process

SERVED = """
import os, time

class Served:
    pid = staticmethod(os.getpid)
    variable = staticmethod(os.getenv)
    sleep = staticmethod(time.sleep)
"""


@pytest.fixture
def new_child(tmp_path, monkeypatch):
    (tmp_path / "served.py").write_text(SERVED)
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda: Child("served", "Served", if_it_ends="It ended.")
    subprocess_server._warm.pop("served").end()


def pid_of_a_run(child):
    pid = child.submit("pid").result()
    with keeping_warm():
        child.close()
    return pid


@pytest.mark.slow
def test_a_process_is_reused_unless_it_died_was_busy_or_is_in_another_folder(new_child, monkeypatch, tmp_path):
    first = pid_of_a_run(new_child())
    assert pid_of_a_run(new_child()) == first

    monkeypatch.chdir(tmp_path)
    in_another_folder = pid_of_a_run(new_child())
    assert in_another_folder != first

    os.kill(in_another_folder, signal.SIGKILL)
    wait_until(lambda: not subprocess_server._warm["served"].is_as_good_as_new)
    busy = new_child()
    busy.submit("sleep", 60)
    after_a_death = pid_of_a_run(busy)
    assert after_a_death != in_another_folder
    assert pid_of_a_run(new_child()) != after_a_death


@pytest.mark.slow
def test_a_changed_key_reaches_the_next_run(new_child, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "old")
    pid_of_a_run(new_child())
    monkeypatch.setenv("SOME_API_KEY", "new")
    child = new_child()
    assert child.submit("variable", "SOME_API_KEY").result() == "new"
    pid_of_a_run(child)


def test_the_tokenizer_is_loaded_again_only_if_its_file_changed(tmp_path, monkeypatch):
    loaded = []
    monkeypatch.setattr("gc.set_threshold", lambda threshold: None)  # That is for a process of its own.
    monkeypatch.setattr(process, "load_tokenizer", lambda file: loaded.append(file.read_text()))
    file = tmp_path / "tokenizer.json"
    scorer = process.WritingScorer()
    file.write_text("one")
    scorer.load(file)
    scorer.load(file)
    file.write_text("another")
    scorer.load(file)
    assert loaded == ["one", "another"]
