"""How often the gate fails a run whose pass rate has really dropped by so much. Seeded, so it repeats exactly."""

import argparse
import random
from dataclasses import dataclass
from statistics import NormalDist, fmean

from pytest_perspectivegap.analysis.gate import decide
from pytest_perspectivegap.analysis.outcomes import outcomes
from pytest_perspectivegap.analysis.results import Provenance, Result, Run
from pytest_perspectivegap.benchmark.types import TASKS, Item
from pytest_perspectivegap.calls.types import Call
from pytest_perspectivegap.scoring.types import Counts, Score

SCENARIOS, SEEDS, PASS_RATE = 110, (1, 42), 0.6
# An answer passes if a standard normal variable is low enough. These are the shares of its variance.
OF_SCENARIO, OF_ITEM, OF_SAMPLE = 0.4, 0.15, 0.45
PROVENANCE = Provenance("simulated", "simulated", "", "paper")


@dataclass(frozen=True)
class Finding:
    failed: float
    pass_rate: float
    drop: float


def sample(difficulty: dict[Item, float], pass_rate: float, name: str, chance: random.Random) -> list[Result]:
    bar = NormalDist().inv_cdf(pass_rate)
    calls = (Call("", name, False, "ok", 0, 0, None, 0, None, ""),)
    results = []
    for item, lasting in difficulty.items():
        passed = lasting + chance.gauss(0, OF_SAMPLE**0.5) < bar
        # A miss has a few wrong events out of 14, and one in twenty is unreadable.
        wrong = 0 if passed else 14 if chance.random() < 0.05 else min(14, 1 + int(chance.expovariate(0.7)))
        omitted = wrong if wrong == 14 else chance.randint(0, wrong)
        results.append(Result(item, "ok", "", Score(Counts(14 - omitted, wrong - omitted, omitted), {}), calls=calls))
    return results


def simulate(drop: float, repeats: int, trials: int) -> Finding:
    chance = random.Random(f"{drop} {repeats}")
    rows = []
    for _ in range(trials):
        difficulty = {}
        for scenario in map(str, range(SCENARIOS)):
            shared = chance.gauss(0, OF_SCENARIO**0.5)
            for seed, task in ((seed, task) for seed in SEEDS for task in TASKS):
                lasting = shared + chance.gauss(0, OF_ITEM**0.5)
                for repeat in range(1, repeats + 1):
                    difficulty[Item(f"{scenario}__seed_{seed}", scenario, seed, task, None, repeat)] = lasting
        before = sample(difficulty, PASS_RATE, "before", chance)
        gate = decide(Run(PROVENANCE, sample(difficulty, PASS_RATE - drop, "after", chance)), outcomes(before))
        change = gate.resampled.metrics["strict_pass"]
        rows.append((gate.verdict == "fail", change.before, -change.change))
    return Finding(*map(fmean, zip(*rows, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    print("| True drop | Repeats | Gate fails | Standard error | Mean baseline rate | Mean drop |")
    for points in (0, 5, 10, 15):
        for repeats in (1, 3):
            found = simulate(points / 100, repeats, trials)
            error = (found.failed * (1 - found.failed) / trials) ** 0.5
            print(
                f"| {points} | {repeats} | {found.failed:.1%} | {error:.1%} "
                f"| {found.pass_rate:.1%} | {found.drop:.1%} |"
            )


if __name__ == "__main__":
    main()
