"""`evaluate` in a script of its own."""

import json
import signal
import subprocess
import sys
import threading

from project import wait_until

CONFORMANCE = """
import json, sys
from pytest_perspectivegap import evaluate, load

url, dataset, tokenizer = sys.argv[1:]
run = evaluate(model="openai/stand-in", api_base=url, dataset=dataset, tokenizer=tokenizer, concurrency=16)
run.save("run.json")
assert load("run.json").rows() == run.rows()
assert not [name for name in sys.modules if name in ("pytest", "_pytest", "litellm")]
print(json.dumps(run.rows()))
"""


def test_evaluate_gives_the_conformance_scores_and_never_imports_pytest(project, official, official_files, shared):
    def rows(name):
        return [json.loads(line) for line in (shared / "conformance" / name).read_bytes().splitlines()]

    project.use(official)
    project.server.key = None
    predictions = rows("synthetic.predictions.jsonl")
    project.answer({row["evaluation_id"].replace("__task_", "-"): row["response"] for row in predictions})
    files = (official_files.evaluations, official_files.tokenizer)
    ours = json.loads(subprocess.check_output([sys.executable, "-c", CONFORMANCE, project.server.url, *files]))
    ours = {row["item"]: row for row in ours}
    assert len(ours) == 440
    for prediction, expected in zip(predictions, rows("synthetic.scores.jsonl"), strict=True):
        row, figures = (
            ours[prediction["evaluation_id"].replace("__task_", "-")],
            expected["metrics"] | expected["counts"],
        )
        assert {name: row[name] for name in figures} == figures


def test_a_cancelled_script_records_its_answers_in_flight(project):
    release = threading.Event()
    project.server.key = None
    project.server.respond = lambda seen: release.wait(300) and project.perfect(seen)
    settings = {"model": "openai/stand-in", "api_base": project.server.url, "dataset": "dishes", "concurrency": 3}
    script = f"from pytest_perspectivegap import evaluate; evaluate(**{settings!r})"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: len(project.server.seen) == 3)
        process.send_signal(signal.SIGTERM)
        assert any("Waiting to record 3 answers" in line for line in process.stderr)
        release.set()
        assert "KeyboardInterrupt" in process.stderr.read()
    assert len(project.recordings) == 3
    assert len(project.server.seen) == 3
