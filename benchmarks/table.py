"""The memory and the time of `perspectivegap table` over many runs of the official 440 items.

python benchmarks/table.py EVALUATIONS.jsonl TOKENIZER.json [--runs 32] [--by run]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from pytest_perspectivegap.benchmark.datasets import Dataset, load_dataset
from pytest_perspectivegap.benchmark.selection import Selection
from pytest_perspectivegap.benchmark.types import Evaluation
from pytest_perspectivegap.recording.calls import Call
from pytest_perspectivegap.results import Provenance, Result, Run
from pytest_perspectivegap.run.run_report import RunReport
from pytest_perspectivegap.scoring.paper.writing import as_markdown

REASONING_CHARACTERS = 20_000


def answer(evaluation: Evaluation, task: str, chance: random.Random) -> str:
    """Return the key with one decision in twenty wrong, and with words of its own in each prompt."""
    given = {
        role: [each for each in evaluation.fragments if (each.id in needed) != (chance.random() < 0.05)]
        for role, needed in evaluation.key.needs.items()
    }
    if task == "role_assignment":
        return json.dumps({role: [each.id for each in fragments] for role, fragments in given.items()})
    opening = f"Note {chance.random()}."
    return as_markdown({role: "\n\n".join([opening, *(each.text for each in own)]) for role, own in given.items()})


def write_report(dataset: Dataset, data: Path, number: int, folder: Path) -> None:
    chance, results = random.Random(number), []
    for item in Selection().items(dataset):
        evaluation = dataset.find(item.evaluation_id)
        call = Call(f"{number}/{item.id}.json", item.id, True, "ok", 2000, 1000, 0.01, 1.0, None, "2026-01-01")
        call = replace(call, reasoning=chance.randbytes(REASONING_CHARACTERS // 2).hex())
        text = answer(evaluation, item.task, chance)
        results.append(Result(item, "ok", text, calls=(call,), fragments=evaluation.sources))
    # The command scores every answer afresh, so the reports hold no scores, and name another scorer than it uses.
    provenance = Provenance(f"model-{number}", dataset.name, dataset.digest, "robust", dataset_path=str(data.resolve()))
    RunReport(Run(provenance, results)).save(folder / f"{number}.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("evaluations", type=Path)
    parser.add_argument("tokenizer", type=Path)
    parser.add_argument("--runs", type=int, default=32)
    parser.add_argument("--by", default="run")
    options = parser.parse_args()
    dataset = load_dataset(options.evaluations)
    with tempfile.TemporaryDirectory() as folder:
        for number in range(options.runs):
            write_report(dataset, options.evaluations, number, Path(folder))
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        command = [sys.executable, "-m", "pytest_perspectivegap.cli", "table", folder, f"--by={options.by}"]
        started = time.monotonic()
        process = subprocess.Popen(
            [*command, "--scorer=paper", f"--tokenizer={options.tokenizer}"], stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The command failed")
    print(
        f"{options.runs} runs, {size / 1e6:.0f} MB of reports: {usage.ru_maxrss / 1024:.0f} MB at most, "
        f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU time, {time.monotonic() - started:.0f} s by the clock"
    )


if __name__ == "__main__":
    main()
