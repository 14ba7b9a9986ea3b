"""Calls as a user writes them. `mypy` checks this file with the package; nothing runs it.

In strict mode mypy reports a `type: ignore` that is not needed. So each line that has one must be an error.
"""

from pathlib import Path

from pytest_perspectivegap import Brief, Model, evaluate, load


def generate(brief: Brief, model: Model) -> str:
    return model(brief.prompt)


def right_calls() -> None:
    evaluate(model="openai/gpt-5.5", dataset=Path("scenarios"), seed=[1, 7], task="prompt_writing", max_cost=2)
    evaluate(generator=generate, param={"temperature": 0}, price=(2.5, 10), fail_under="55%", record="none")
    load("run.json", model="gpt-5.5", scorer="robust", distractor_count=0)


def wrong_calls() -> None:
    evaluate(modle="x")  # type: ignore[call-arg]
    evaluate(concurrency=[8])  # type: ignore[arg-type]
    evaluate(record="once")  # type: ignore[arg-type]
    load("run.json", max_cost=2)  # type: ignore[call-arg]
