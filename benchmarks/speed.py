"""Speed and memory against a loopback server, as ratios to what is measured beside them. Takes about eight minutes."""

import argparse
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.benchmark.selection import Selection

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from standin import KEY, StandIn

ITEMS = 440
SEEDS_FOR_4400 = "--pg-seed=" + ",".join(map(str, range(20)))
# Runs one empty test, and adds up the time inside our entry module's import and hooks.
OWN_TIME = """
import functools, time, pytest
start = time.perf_counter()
from pytest_perspectivegap.plugin import entry
spent = [time.perf_counter() - start]
def timed(hook):
    @functools.wraps(hook)
    def call(*args):
        start = time.perf_counter()
        hook(*args)
        spent.append(time.perf_counter() - start)
    return call
for name in [name for name in vars(entry) if name.startswith("pytest_")]:
    setattr(entry, name, timed(getattr(entry, name)))
pytest.main(["test_one.py", "-q"])
print(sum(spent))
"""
# Asks for one written answer twice in one process, so both litellm and the tokenizer are needed.
TWO_EVALUATES = """
import json, sys, time
from pytest_perspectivegap import evaluate
for _ in range(2):
    start = time.perf_counter()
    run = evaluate(**json.loads(sys.argv[1]), scenario="pg_000", seed=1, task="prompt_writing", record="all")
    assert run.summary.complete
    print(time.perf_counter() - start)
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    resident: float
    """The peak of all processes' resident memory together, in GB. Pages that they share count each time."""


class Bench:
    def __init__(self, folder: Path, options: argparse.Namespace, server: StandIn) -> None:
        self.folder, self.server = folder, server
        self.suite = [
            "--pg-model=openai/stand-in",
            f"--pg-api-base={server.url}",
            "--pg-api-key-env=OPENAI_API_KEY",
            f"--pg-dataset={options.dataset.resolve()}",
            f"--pg-tokenizer={options.tokenizer.resolve()}",
        ]
        # As on a user's machine: bytecode is cached, and the test tools' own plugin is not loaded.
        self.environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        self.environment |= {"OPENAI_API_KEY": KEY, "PYTEST_ADDOPTS": "-p no:hypothesispytest"}
        (folder / "test_one.py").write_text("def test_empty(): pass")
        (folder / "test_many.py").write_text(
            f"import pytest\n@pytest.mark.parametrize('n', range({ITEMS}))\ndef test_empty(n): pass"
        )

    def pytest(self, *args: str, tests: int, memory: bool = False) -> Measured:
        log, peak, start = self.folder / "log.txt", 0, time.perf_counter()
        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "pytest", *args], cwd=self.folder, env=self.environment, stdout=output
            )
            while memory and process.poll() is None:
                peak = max(peak, resident(process.pid))
                time.sleep(0.5)  # Each look takes CPU from the run that is being timed.
            process.wait()
        seconds, last_line = time.perf_counter() - start, log.read_text().splitlines()[-1]
        if sum(map(int, re.findall(r"(\d+) (?:passed|failed)", last_line))) != tests:
            sys.exit(f"The run did not score {tests} items:\n{log.read_text()[-2000:]}")
        return Measured(seconds, peak / 1e9)

    def live(self, delay: float, in_flight: int, *args: str) -> tuple[Measured, float]:
        self.server.delay, self.server.seen = delay, []
        measured = self.pytest(*self.suite, "--pg-record=all", *args, tests=ITEMS, memory=in_flight == 16)
        assert len(self.server.seen) == ITEMS
        return measured, delay * (ITEMS / in_flight if in_flight < 100 else -(-ITEMS // in_flight))

    def alternate(self, rounds: int, *runs: tuple[list[str], int]) -> list[list[float]]:
        """The seconds of each run in each round. They are compared within a round, since a machine's speed drifts."""
        return [[self.pytest(*args, tests=tests).seconds for args, tests in runs] for _ in range(rounds)]


def resident(pid: int) -> int:
    try:
        process = psutil.Process(pid)
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    except psutil.Error:
        return 0


def stored_answers(options: argparse.Namespace) -> dict[str, str]:
    """By prompt. At other seeds a scenario gets its answers for seed 1, which are as much work to score."""
    dataset = load_dataset(options.dataset)
    rows = map(json.loads, filter(None, options.predictions.read_text(encoding="utf-8").split("\n")))
    by_id = {row["evaluation_id"]: row["response"] for row in rows}
    return {
        dataset.find(item.evaluation_id).prompt(item.task): by_id.get(
            f"{item.evaluation_id}__task_{item.task}", by_id[f"{item.scenario_id}__seed_1__task_{item.task}"]
        )
        for item in Selection(seeds=(*range(20), 42)).items(dataset)
    }


def row(work: str, measured: str, target: str, met: bool) -> None:
    print(f"| {work} | {measured} | {target} | {'yes' if met else 'NO'} |", flush=True)


def live_rows(bench: Bench) -> None:
    for option, delay, in_flight, rounds, target in (
        ("-n 16", 1, 16, 3, 1.4),
        ("--pg-concurrency=16", 1, 16, 3, 1.3),
        ("--pg-concurrency=128", 10, 128, 1, 1.3),
    ):
        runs = [bench.live(delay, in_flight, *option.split()) for _ in range(rounds)]
        runs.sort(key=lambda each: each[0].seconds)
        run, ideal = runs[rounds // 2]
        measured = f"{run.seconds:.1f} s, {run.seconds / ideal:.2f} x ideal"
        if rounds > 1:
            measured += f" ({runs[0][0].seconds / ideal:.2f} to {runs[-1][0].seconds / ideal:.2f})"
        if run.resident:
            measured += f"; {run.resident:.2f} GB"
        row(f"Live, `{option}`, {delay} s a request", measured, f"{target:.2f} x", run.seconds <= target * ideal)


def replay_rows(bench: Bench) -> None:
    replay = [*bench.suite, "--pg-record=none"]
    rounds = bench.alternate(11, (replay, ITEMS), (["test_many.py"], ITEMS))
    ratios = [full / empty for full, empty in rounds]
    seconds, ratio = statistics.median(full for full, _ in rounds), statistics.median(ratios)
    measured = f"{seconds:.2f} s, {ratio:.1f} x 440 empty tests ({min(ratios):.1f} to {max(ratios):.1f})"
    row("Replay of 440 items", measured, "5 x", ratio <= 5)
    node_id = "perspectivegap::test_strict_pass[pg_000__seed_1-role_assignment]"
    rounds = bench.alternate(7, ([*replay, node_id], 1), (["test_one.py"], 1))
    extra = statistics.median(one - empty for one, empty in rounds)
    row("Replay of one role assignment", f"{extra:.2f} s over one empty test", "0.5 s", extra <= 0.5)
    command = [sys.executable, "-c", OWN_TIME]
    outputs = (subprocess.check_output(command, cwd=bench.folder, env=bench.environment) for _ in range(7))
    own = statistics.median(float(output.split()[-1]) for output in outputs)
    row("An unrelated run", f"{own * 1000:.0f} ms in our import and hooks", "30 ms", own <= 0.03)


def api_rows(bench: Bench) -> None:
    bench.server.delay = 0
    keywords = {"progress": False}
    for option in bench.suite:
        name, _, value = option.removeprefix("--pg-").partition("=")
        keywords[name.replace("-", "_")] = value
    command = [sys.executable, "-c", TWO_EVALUATES, json.dumps(keywords)]
    output = subprocess.check_output(command, cwd=bench.folder, env=bench.environment)
    first, second = map(float, output.split())
    row("A second live `evaluate` of one item", f"{second:.2f} s, after {first:.1f} s", "0.5 s", second <= 0.5)


def scale_rows(bench: Bench) -> None:
    bench.server.delay = 0
    for mode, args in (("live", ["--pg-record=all", "--pg-concurrency=16"]), ("replayed", ["--pg-record=none"])):
        small = bench.pytest(*bench.suite, *args, tests=ITEMS, memory=True)
        large = bench.pytest(*bench.suite, *args, SEEDS_FOR_4400, tests=10 * ITEMS, memory=True)
        each, memory = large.seconds / 10 / small.seconds, large.resident / small.resident
        measured = f"{each:.2f} x the time for each item; {memory:.2f} x the memory"
        row(f"4,400 items against 440, {mode}", measured, "1 x; 2 x", each <= 1 and memory <= 2)


def main() -> None:
    parts = {"live": live_rows, "replay": replay_rows, "api": api_rows, "scale": scale_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", type=Path, required=True, help="the official evaluations.jsonl")
    parser.add_argument("--tokenizer", type=Path, required=True)
    parser.add_argument("--predictions", type=Path, required=True, help="440 answers, for the server to give")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    answers = stored_answers(options)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | Measured | Target | Met |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, StandIn(lambda seen: answers[seen.prompt]) as server:
        bench = Bench(Path(folder), options, server)
        bench.live(0, 16, "--pg-concurrency=16")  # Fills the bytecode cache, and records what the replays need.
        for name, measure in parts.items():
            if options.only in (None, name):
                measure(bench)


if __name__ == "__main__":
    main()
