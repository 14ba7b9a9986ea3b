"""How often the `robust` and `paper` scorers give the same verdict, and why they differ.

python benchmarks/scorer_agreement.py EVALUATIONS.jsonl TOKENIZER.json PREDICTIONS.jsonl
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from pytest_perspectivegap._support.files import read_text
from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.benchmark.types import TASKS, Evaluation, Task
from pytest_perspectivegap.scoring.explain import explain
from pytest_perspectivegap.scoring.robust.scorer import RobustScorer
from pytest_perspectivegap.scoring.scorers import make_scorer
from pytest_perspectivegap.scoring.types import Score


def cause(evaluation: Evaluation, task: Task, answer: str, paper: Score, robust: Score) -> str:
    """What the answer has that one scorer minds and the other does not."""
    lines = [line.rstrip() for line in answer.split("\n")]
    headings = [lines.count(f"# {role}") for role in evaluation.roles]
    blamed = robust if paper.passed else paper
    at_issue = {name for found in blamed.roles.values() for name in (*found.missing, *found.leaked)}
    in_capitals = any(part.id in at_issue and part.text.upper() in answer for part in evaluation.fragments)
    if paper.passed:
        if robust.format_error:
            return "only paper passes: robust refuses the form"
        if robust.counts.fp and in_capitals:
            return "only paper passes: a leak in capitals"
        if robust.counts.fp and (not answer.startswith("# ") or any(count > 1 for count in headings)):
            return "only paper passes: a leak, and text before the first heading or two sections for a role"
        if robust.counts.fp:
            return "only paper passes: another leak"
        return "only paper passes: a needed fragment is not there word for word"
    if task == "role_assignment":
        return "only robust passes: the JSON object is right, but not in the strict form"
    if set(headings) != {1}:
        return "only robust passes: a role has no heading of the form `# role`, or has two"
    if in_capitals:
        return "only robust passes: a needed fragment in capitals"
    if paper.counts.fp:
        return "only robust passes: paper finds a leak"
    return "only robust passes: paper finds a fragment missing"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", help="`official` or the rendered rows")
    parser.add_argument("tokenizer", type=Path)
    parser.add_argument("predictions", type=Path, help="in the reference's JSONL layout")
    parser.add_argument("--verbose", action="store_true", help="explain each disagreement")
    arguments = parser.parse_args()
    dataset = load_dataset(arguments.dataset)
    scorers = make_scorer("paper", dataset, arguments.tokenizer), RobustScorer()
    outcomes: dict[Task, Counter[str]] = {task: Counter() for task in TASKS}
    for row in map(json.loads, filter(str.strip, read_text(arguments.predictions).split("\n"))):
        evaluation = dataset.find(row["evaluation_id"].partition("__task_")[0])
        task, answer = row["task"], row["response"] or ""
        paper, robust = (scorer.score(evaluation, task, answer) for scorer in scorers)
        if paper.passed == robust.passed:
            outcomes[task]["both pass" if paper.passed else "both fail"] += 1
            continue
        why = cause(evaluation, task, answer, paper, robust)
        outcomes[task][why] += 1
        if arguments.verbose:
            failing = robust if paper.passed else paper
            print(f"{evaluation.id} {task}, {why}\n{explain(failing, evaluation.fragments, evaluation.key)}\n")
    for task, counts in outcomes.items():
        print(f"{task}: the same verdict on {counts['both pass'] + counts['both fail']} of {counts.total()}")
        for outcome, count in sorted(counts.items()):
            print(f"{count:>6}  {outcome}")


if __name__ == "__main__":
    main()
