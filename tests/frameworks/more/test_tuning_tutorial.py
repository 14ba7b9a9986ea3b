"""The tutorial on tuning runs from its own text, with real DSPy against the loopback server."""

import json
import shlex

from agent_server import AgentServer
from doc_pages import blocks, commands
from standin import KEY

from pytest_perspectivegap import load_cases

PAGE = "docs/tutorials/tune-a-prompt.md"
LESSON = "Give each role only the notes that it needs."
# The script runs inside pytest only so that any host but loopback is refused.
RUN_SCRIPT = "import runpy\n\n\ndef test_script():\n    runpy.run_path({script!r}, run_name='__main__')\n"


class Model(AgentServer):
    """Gives every note to every role, until its instructions hold the lesson. It teaches that once it sees a leak."""

    def __init__(self):
        super().__init__({})
        self._cases = load_cases(dataset="starter", task="prompt_writing")
        self.asked_about = set()

    def _step(self, body, history):
        request = json.dumps(body, ensure_ascii=False)
        if "missing," in request and "leaked  f" in request:
            return json.dumps({"new_instruction": LESSON})
        case = next(case for case in self._cases if case.brief.background[:20] in request)
        self.asked_about.add(case.scenario_id)
        entries = []
        for role, needed in case.key.needs.items():
            notes = [note.text for note in case.brief.fragments if note.id in needed or LESSON not in request]
            entries += [f'<entry key="{role}">', *notes, "</entry>"]
        return "\n".join(["<prompts>", *entries, "</prompts>"])


def half(split):
    return {case.scenario_id for case in load_cases(dataset="starter", split=split)}


def test_gepa_tunes_on_the_train_half_and_the_gate_sees_it_on_the_test_half(run_pytest, tmp_path):
    runs = []
    asked_about = []
    with Model() as model:
        variables = {"OPENAI_API_KEY": KEY, "OPENAI_API_BASE": model.url, "OPENAI_BASE_URL": model.url}
        for block in blocks(PAGE):
            if block.file:
                (tmp_path / block.file).write_text(block.text)
            if block.language != "sh":
                continue
            (line,) = commands(block)
            program, *arguments = shlex.split(line)
            model.asked_about = set()
            if program == "python":
                (tmp_path / "script.py").write_text(RUN_SCRIPT.format(script=arguments[0]))
                outcomes = run_pytest(tmp_path, "-c/dev/null", "--rootdir=.", "script.py", **variables)
                assert outcomes == {"test_script": ("passed", None)}
            else:
                run_pytest(tmp_path, *arguments, **variables)
                runs.append(json.loads((tmp_path / "report.json").read_text()))
            asked_about.append(model.asked_about)

    assert LESSON in (tmp_path / "tuned.json").read_text()
    assert asked_about == [half("test"), half("train"), half("test"), set()]
    assert [run["exitcode"] for run in runs] == [0, 0, 0]
    pass_rates = [run["perspectivegap"]["tasks"]["prompt_writing"]["metrics"]["strict_pass"] for run in runs]
    assert pass_rates == [0, 1, 1]
    assert runs[1]["perspectivegap"]["gate"]["verdict"] == "pass"
