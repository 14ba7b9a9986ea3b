"""Results as they cross processes and go into the JSON report."""

import json
import subprocess
import sys

import pytest
from gate_support import LEAK, sample

from pytest_perspectivegap.results import Result


@pytest.mark.parametrize(
    "result",
    [
        sample(0, LEAK, never_leak=("f3",), prompts={"coder": "text"}, test="test_a.py::test_b"),
        sample(0, ("\ud83d",), response="half of an emoji: \ud83d", prompts={"\ud83d": "\x00"}),
        Result(sample(0).item, "error", error="timed out"),
    ],
    ids=["a miss", "broken text", "an error"],
)
def test_a_result_survives_json(result):
    assert Result.from_dict(json.loads(json.dumps(result.to_dict()))) == result


@pytest.mark.slow
def test_writing_a_result_does_not_import_pydantic():
    code = """if True:
        import sys
        from pytest_perspectivegap.results import Item, Result
        Result(Item("a__seed_1", "a", 1, "prompt_writing"), "error").to_dict()
        sys.exit("pydantic" in sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
