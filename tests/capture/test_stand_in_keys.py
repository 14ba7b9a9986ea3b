"""The keys that let an SDK build its client in a replay."""

import os
from pathlib import Path

from cli_support import command
from project import wait_until

from pytest_perspectivegap.capture.stand_in_keys import stand_in_keys
from pytest_perspectivegap.run.session import Session

# The user's generator looks at the key only once the other run, which began first, has ended.
GENERATOR = """
import os
from pathlib import Path
from project import wait_until

def generate(brief, model):
    Path("begun").touch()
    wait_until(lambda: list(Path("out").glob("*first*.json")))
    assert os.environ["OPENAI_API_KEY"]
    return "{}"
"""
STUDY = """
dataset = "dishes"
seed = 1
task = "role_assignment"
record = "none"

[[run]]
label = "first"
model = "anthropic/a"
generator = "copy-all"

[[run]]
label = "second"
model = "openai/b"
generator = "keyed:generate"
"""


def test_the_keys_stay_until_the_last_block_ends(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "")
    first, second = stand_in_keys(True), stand_in_keys(True)
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert os.environ["OPENAI_API_KEY"] == os.environ["ANTHROPIC_API_KEY"] == "none"
    second.__exit__(None, None, None)
    assert "OPENAI_API_KEY" not in os.environ
    assert os.environ["ANTHROPIC_API_KEY"] == ""


def test_a_key_that_the_user_sets_meanwhile_stays(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "")
    with stand_in_keys(True):
        os.environ["OPENAI_API_KEY"] = "the user's"
    assert os.environ["OPENAI_API_KEY"] == "the user's"


def test_a_studys_run_keeps_its_key_when_another_run_ends(project, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    finish = Session.finish

    def finish_once_both_have_begun(*arguments):
        wait_until(Path("begun").exists)
        return finish(*arguments)

    monkeypatch.setattr(Session, "finish", finish_once_both_have_begun)
    project.write("keyed.py", GENERATOR)
    done = command("study", project.write("study.toml", STUDY), "--out=out")
    assert done.status == 0, done.err
    assert "OPENAI_API_KEY" not in os.environ
