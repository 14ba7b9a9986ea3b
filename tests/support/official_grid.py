"""A project on the official data, whose server gives the conformance answers."""

import json

from pytest_perspectivegap.benchmark.types import TASKS


def conformance_rows(shared, name):
    return [json.loads(line) for line in (shared / "conformance" / name).read_bytes().splitlines()]


def use_official(project, official, official_files):
    project.use(official)
    project.settings |= {"pg_dataset": official_files.evaluations, "pg_tokenizer": official_files.tokenizer}
    del project.settings["pg_seed"]


def answer_as_conformance(project, shared):
    rows = conformance_rows(shared, "synthetic.predictions.jsonl")
    project.answer({row["evaluation_id"].replace("__task_", "-"): row["response"] for row in rows})


def assert_reference_figures(run, shared):
    expected = (shared / "conformance/synthetic.summary.txt").read_text().splitlines()
    for task, lines in zip(TASKS, (expected[1:6], expected[7:]), strict=True):
        for name, figure in (line.split()[:2] for line in lines):
            assert f"{run.ours['tasks'][task]['metrics'][name.rstrip(':')]:.4f}" == figure
    assert run.ret == 1
    assert run.outcomes == {"passed": 57, "failed": 383}
    assert run.ours["official"] is True
