"""The command as a program: usage errors, pipes, terminals and what it imports."""

import os
import subprocess
import sys

import pytest
from cli_support import STARTER, command, refusal

from pytest_perspectivegap import __version__

PROGRAM = [sys.executable, "-m", "pytest_perspectivegap.cli"]
COMMANDS = [
    "score",
    "table",
    "compare",
    "report",
    "export",
    "study",
    "render",
    "show",
    "check",
    "new",
    "fetch",
    "prune",
]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_subcommand_has_help_and_takes_a_dataset(name):
    done = command(name, "--help")
    assert done.status == 0
    assert "--dataset" in done.out
    assert ("--tokenizer" in done.out and "--scorer" in done.out) == (name in COMMANDS[:5])


def test_version():
    assert command("--version").out == f"perspectivegap {__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "COMMAND"),
        (["scores"], "invalid choice"),
        (["score"], "ANSWERS"),
        (["score", "a", "--out="], "the path is empty"),
        (["render", "--out=x", "--seed=one"], "--seed: 'one': expected a whole number"),
        (["render", "--out=x", "--sample=0"], "--sample: '0': the least is 1"),
        (["prune", "a", "--del"], "unrecognized arguments"),
        (["check"], "check PATH"),
    ],
)
def test_a_usage_error_is_one_line_and_status_4(arguments, cause):
    message = refusal(*arguments)
    assert cause in message
    assert message.count("\n") == 1


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["show", "bat_calls"], ["render", "--out=/dev/stdout"]])
def test_a_closed_pipe_ends_it_quietly(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*PROGRAM, *arguments, STARTER], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert done.returncode == 141
    assert done.stderr == b""


@pytest.mark.slow
def test_an_ascii_terminal_gets_escapes():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*PROGRAM, "show", "audiogid", STARTER], capture_output=True, env=environment)
    assert done.returncode == 0
    assert b"\\u04" in done.stdout


@pytest.mark.slow
def test_help_imports_nothing_heavy():
    heavy = {"litellm", "vcr", "tokenizers", "huggingface_hub", "jinja2", "yaml", "pytest"}
    code = "import sys; from pytest_perspectivegap.cli import main; main(['--help']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1].split()
    assert "argparse" in modules
    assert heavy.isdisjoint(modules)


def test_new_and_check_are_reached(tmp_path):
    assert command("new", "mine.md", f"--dataset={tmp_path}", "--topology=dcr").status == 0
    assert "dispatcher" in (tmp_path / "mine.md").read_text(encoding="utf-8")
    (tmp_path / "mine.md").write_text("No scenario.")
    assert command("check", tmp_path / "mine.md").status != 0
    assert command("check", STARTER).status == 0
