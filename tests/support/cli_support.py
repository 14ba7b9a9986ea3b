"""What the tests of the command share: running it, and writing files of answers."""

import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import cache
from io import StringIO
from types import SimpleNamespace

from standin import perfect

from pytest_perspectivegap.analysis.summary import summarize
from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.benchmark.selection import Selection
from pytest_perspectivegap.benchmark.types import TASKS
from pytest_perspectivegap.cli import main
from pytest_perspectivegap.reports import json_report
from pytest_perspectivegap.results import Provenance, Result, Run
from pytest_perspectivegap.scoring.scorers import make_scorer

ASSIGNMENT, WRITING = TASKS
STARTER = "--dataset=starter"


def command(*arguments):
    """Run `perspectivegap` in this process, and return its status and its two outputs."""
    with redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as err:
        status = main([str(argument) for argument in arguments])
    return SimpleNamespace(status=status, out=out.getvalue(), err=err.getvalue())


def refusal(*arguments):
    """The one message of a command that must refuse its input."""
    done = command(*arguments)
    assert done.status == 4
    assert done.out == ""
    assert done.err.count("perspectivegap: error: ") == 1
    return done.err


@cache
def starter():
    return load_dataset("starter")


def evaluations(count):
    """Return an evaluation of each of the first `count` starter scenarios."""
    return Selection(seeds=(1,)).evaluations(starter())[:count]


def answer(evaluation, task=ASSIGNMENT, right=True):
    """Return the perfect answer, or else one that also gives every role the distractor."""
    if right:
        return perfect(evaluation, task)
    key = evaluation.key
    given = {role: [*needed, *key.distractor_ids] for role, needed in key.needs.items()}
    return perfect(replace(evaluation, key=replace(key, needs=given)), task)


def row(evaluation, task=ASSIGNMENT, right=True, **fields):
    """Return one prediction, as the benchmark's own runner writes it."""
    response = answer(evaluation, task, right)
    return {"evaluation_id": f"{evaluation.id}__task_{task}", "task": task, "model": "m", "response": response} | fields


def error_row(evaluation, **fields):
    return row(evaluation, response=None, status="error", error={"type": "TimeoutError", "message": "slow"}) | fields


def write_jsonl(path, rows, tail=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(fields) + "\n" for fields in rows) + tail, encoding="utf-8")
    return path


def write_json(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=1), encoding="utf-8")
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def result(evaluation, task=ASSIGNMENT, right=True, repeat=1, **fields):
    item = evaluation.case(task, repeat).item
    scorer = make_scorer("robust", starter())
    return replace(Result.scored(item, evaluation, scorer, answer(evaluation, task, right), "ok"), **fields)


def write_report(path, results, dataset=None, not_run=0, created=None, **provenance):
    dataset = dataset or starter()
    known = Provenance("openai/m", dataset.name, dataset.digest, "robust", {"max_tokens": 16000})
    run = Run(replace(known, **provenance), results, not_run)
    tests = [{"metadata": {json_report.KEY: scored.to_dict()}} for scored in results]
    top = json_report.top_level(run, summarize(run), None)
    return write_json(path, {"created": created, "tests": tests, json_report.KEY: top})
