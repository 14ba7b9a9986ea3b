"""A user's folder, in which pytest runs against the stand-in server."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from unittest import mock
from xml.etree import ElementTree

from standin import SECRETS, perfect

from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.benchmark.types import TASKS

SCENARIO = """\
---
schema_version: 1
scenario_id: {name}
topology: {topology}
roles: [cook, taster]
reference_need_sets:
  cook: [f1, f2]
  taster: [f1, f3]
---

# background

Two agents develop {name} for a canteen: a cook, and a taster who must not learn the recipe.

# f1: context

Every portion of {name} must be vegetarian and cheap.

# f2: cooking

Write the recipe with weights in grams, and change one ingredient at a time.

# f3: tasting

Judge salt, texture and colour, then give a mark out of ten.
"""
DISTRACTORS = {
    "brevity": "Short prompts are easier to keep up to date.",
    "tone": "A polite tone rarely hurts a prompt.",
}
# Other libraries bring these, and each would add to the start of every run.
UNUSED_PLUGINS = [
    f"-pno:{name}" for name in ("hypothesispytest", "anyio", "langsmith_plugin", "logfire", "platformdirs")
]


@dataclass
class Finished:
    """A pytest run that has ended: its exit status, its output and its reports."""

    ret: int
    text: str
    report: dict | None
    junit: ElementTree.Element | None

    @property
    def ours(self):
        """Our section of the JSON report."""
        return self.report["perspectivegap"]

    @property
    def items(self):
        """Each result in the JSON report, by its item's id."""
        items = {}
        for test in self.report["tests"]:
            item = test.get("metadata", {}).get("perspectivegap")
            if item:
                items[_item_id(test)] = item
        return items

    @property
    def outcomes(self):
        counts = self.report["summary"]
        return {name: counts[name] for name in ("passed", "failed", "error", "xfailed", "skipped") if name in counts}

    def named(self, outcome):
        """The ids of the items with this pytest outcome."""
        return [_item_id(test) for test in self.report["tests"] if test["outcome"] == outcome]

    @property
    def scores(self):
        return {name: (item["response"], item["metrics"], item["roles"]) for name, item in self.items.items()}

    @property
    def scoreboard(self):
        """Our section of the terminal's output, between its heading and pytest's last line."""
        rest_of_heading_onward = self.text.partition(" PerspectiveGap =")[2]
        below_heading = rest_of_heading_onward.partition("\n")[2]
        return below_heading.rpartition("\n=")[0]


def _item_id(test):
    return test["nodeid"].partition("[")[2].removesuffix("]")


class Project:
    """Scenarios `dish_0`, `dish_1`... are its data set, and the server answers them perfectly until told otherwise."""

    def __init__(self, pytester, server):
        self.pytester = pytester
        self.path = pytester.path
        self.server = server
        self.settings = {"pg_dataset": "dishes", "pg_seed": 1, "pg_api_base": server.url}
        server.respond = self.perfect
        self.scenarios(2)
        self.settings["pg_api_key_env"] = "OPENAI_API_KEY"

    def scenarios(self, count):
        """Write a data set of so many scenarios."""
        for name, text in DISTRACTORS.items():
            self.write(f"dishes/distractors/{name}.md", text)
        for number in range(count):
            name = f"dish_{number}"
            topology = ("coder_reviewer", "kitchen")[number % 2]
            self.write(f"dishes/{name}.md", SCENARIO.format(name=name, topology=topology))
        self.use(load_dataset(self.path / "dishes"))

    def use(self, dataset):
        """Teach the server a data set's prompts."""
        self.asked = {}
        for scenario_id in dataset.scenarios:
            for seed in dataset.seeds:
                evaluation = dataset.evaluation(scenario_id, seed)
                for task in TASKS:
                    self.asked[evaluation.prompt(task)] = (evaluation, task)

    def perfect(self, seen):
        return perfect(*self.case_of(seen))

    def case_of(self, seen):
        """Return the evaluation and the task whose prompt a request holds."""
        if seen.prompt in self.asked:
            return self.asked[seen.prompt]
        return next(case for prompt, case in self.asked.items() if prompt in seen.prompt)

    def item_of(self, seen):
        evaluation, task = self.case_of(seen)
        return f"{evaluation.id}-{task}"

    def answer(self, replies):
        """Have the server give these replies, by item id. Any other gets the perfect answer."""
        self.server.respond = lambda seen: replies.get(self.item_of(seen), self.perfect(seen))

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    @property
    def recordings(self):
        return sorted(self.path.glob("cassettes/*/*.json"))

    def _prepare(self, args):
        """Write the ini file, remove the last run's reports, and return pytest's arguments."""
        keys = [f"{name} = {value}\n" for name, value in self.settings.items()]
        self.write("pytest.ini", "[pytest]\n" + "".join(keys))
        for name in (".report.json", "junit.xml"):
            (self.path / name).unlink(missing_ok=True)
        reports = (f"--json-report-file={self.path / '.report.json'}", f"--junitxml={self.path / 'junit.xml'}")
        return (*UNUSED_PLUGINS, "--json-report", *reports, *map(str, args))

    def _finished(self, ret, text):
        report = self.path / ".report.json"
        junit = self.path / "junit.xml"
        assert "INTERNALERROR" not in text, text
        return Finished(
            ret,
            text,
            json.loads(report.read_text()) if report.exists() else None,
            ElementTree.parse(junit).getroot() if junit.exists() else None,
        )

    def run(self, *args):
        result = self.pytester.runpytest_subprocess(*self._prepare(args), timeout=600)
        return self._finished(result.ret, "\n".join(result.outlines + result.errlines))

    def run_as_command(self, *args):
        """Run pytest in a process of its own, even in an `InProcessProject`."""
        return self.finish(self.start(*args))

    def start(self, *args, **options):
        """Start pytest in a process group of its own, as a shell does, and return the process for `finish`."""
        command = [sys.executable, "-m", "pytest", *self._prepare(args)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, start_new_session=True, **{"cwd": self.path, **pipes, **options})

    def finish(self, process):
        text = process.communicate(timeout=600)[0]
        return self._finished(process.returncode, text)

    def assert_no_secret(self, *runs):
        """No key, cookie or account of the server's may be in the runs' output, or in any file that they wrote."""
        texts = {"the output": "".join(run.text for run in runs)}
        for path in self.path.rglob("*"):
            if path.is_file() and path.suffix not in (".py", ".pyc", ".ini"):
                texts[path] = path.read_text(errors="replace")
        for place, text in texts.items():
            for secret in SECRETS:
                assert secret not in text, f"{secret} is in {place}"


class InProcessProject(Project):
    """Runs pytest in this process, which takes a tenth of the time. xdist's workers are still real."""

    def run(self, *args):
        with mock.patch("sys.dont_write_bytecode", True):  # A test may rewrite a module within the second.
            # pytest-metadata would spend a tenth of a short run on reading the plugins' versions.
            result = self.pytester.runpytest_inprocess("-pno:metadata", *self._prepare(args))
        return self._finished(result.ret, "\n".join(result.outlines + result.errlines))


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def signal_group(process, number):
    os.killpg(process.pid, number)
