"""Measure how often the gate fails a simulated run, with and without a true change. Seeded, so it repeats exactly."""

import argparse
import math
import random
from dataclasses import dataclass
from statistics import NormalDist, median

from pytest_perspectivegap.analysis.baseline import Baseline
from pytest_perspectivegap.analysis.outcomes import outcomes
from pytest_perspectivegap.benchmark.types import TASKS, Item
from pytest_perspectivegap.client.types import Call
from pytest_perspectivegap.gate.verdict import Gate, decide
from pytest_perspectivegap.results import Provenance, Result, Run
from pytest_perspectivegap.scoring.types import Counts, Score

SEEDS, PASS_RATE, NEEDED = (1, 42), 0.6, 14
# An answer passes if a standard normal variable is low enough. These are the shares of its variance.
OF_SCENARIO, OF_ITEM, OF_SAMPLE = 0.4, 0.15, 0.45
PROVENANCE = Provenance("simulated", "simulated", "", "paper")


@dataclass(frozen=True)
class Experiment:
    scenarios: int
    repeats: int
    drop: float = 0.0
    one_scenario_leaks: bool = False
    """The first scenario always passes in the baseline, and then has one leak in every answer."""
    baseline_repeats: int | None = None

    @property
    def change(self) -> str:
        if self.one_scenario_leaks:
            return "One scenario starts to leak"
        return f"{100 * self.drop:.0f} points" if self.drop else "None"


# With the number of trials of each. The large runs get fewer, to keep the whole to a few minutes.
EXPERIMENTS = {
    **{
        Experiment(scenarios, repeats): trials
        for scenarios, trials in ((3, 1000), (5, 1000), (20, 500), (110, 300))
        for repeats in (1, 3)
    },
    Experiment(20, 3, baseline_repeats=1): 500,
    Experiment(110, 1, 0.10): 300,
    Experiment(110, 3, 0.05): 400,
    Experiment(20, 1, 0.20): 500,
    Experiment(5, 3, 0.30): 500,
    Experiment(20, 3, one_scenario_leaks=True): 100,
    Experiment(110, 3, one_scenario_leaks=True): 100,
}


def draw_counts(difficulty: float, pass_rate: float, chance: random.Random) -> Counts:
    if difficulty + chance.gauss(0, OF_SAMPLE**0.5) < NormalDist().inv_cdf(pass_rate):
        return Counts(NEEDED)
    # A miss has a few leaks or omissions, and one in twenty is unreadable.
    wrong = NEEDED if chance.random() < 0.05 else min(NEEDED, 1 + int(chance.expovariate(0.7)))
    omitted = wrong if wrong == NEEDED else chance.randint(0, wrong)
    return Counts(NEEDED - omitted, wrong - omitted, omitted)


def as_result(item: Item, counts: Counts, run: str) -> Result:
    name = f"{run} {item.id}"
    call = Call(name, name, False, "ok", 0, 0, None, 0, None, "", answer=run)
    return Result(item, "ok", name, Score(counts, {}), calls=(call,))


def trial(experiment: Experiment, chance: random.Random) -> Gate:
    """Draw a baseline and a later run on new scenarios, and return the gate's verdict."""
    sides = {
        "before": (experiment.baseline_repeats or experiment.repeats, PASS_RATE, Counts(NEEDED)),
        "after": (experiment.repeats, PASS_RATE - experiment.drop, Counts(NEEDED, 1)),
    }
    results: dict[str, list[Result]] = {run: [] for run in sides}
    for scenario in map(str, range(experiment.scenarios)):
        of_scenario, is_fixed = chance.gauss(0, OF_SCENARIO**0.5), experiment.one_scenario_leaks and scenario == "0"
        for seed, task in ((seed, task) for seed in SEEDS for task in TASKS):
            difficulty = of_scenario + chance.gauss(0, OF_ITEM**0.5)
            for run, (repeats, pass_rate, fixed) in sides.items():
                for repeat in range(1, repeats + 1):
                    item = Item(f"{scenario}__seed_{seed}", scenario, seed, task, None, repeat)
                    counts = fixed if is_fixed else draw_counts(difficulty, pass_rate, chance)
                    results[run].append(as_result(item, counts, run))
    return decide(Run(PROVENANCE, results["after"]), Baseline.of(PROVENANCE, outcomes(results["before"])))


def simulate(experiment: Experiment, trials: int) -> list[Gate]:
    chance = random.Random(repr(experiment))
    return [trial(experiment, chance) for _ in range(trials)]


def share(gates: list[Gate], verdict: str) -> float:
    return sum(gate.verdict == verdict for gate in gates) / len(gates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiply the number of trials by this")
    scale = parser.parse_args().scale
    print("| Scenarios | Repeats | True change | Trials | Failed | Standard error | No verdict | Unseen drop |")
    print("|--:|--:|---|--:|--:|--:|--:|--:|")
    for experiment, trials in EXPERIMENTS.items():
        gates = simulate(experiment, math.ceil(trials * scale))
        failed = share(gates, "fail")
        error = math.sqrt(failed * (1 - failed) / len(gates))
        unseen = median(gate.resampled.unseen_drop or 1 for gate in gates)
        repeats = f"{experiment.baseline_repeats}, then " * bool(experiment.baseline_repeats) + str(experiment.repeats)
        cells = [experiment.scenarios, repeats, experiment.change, len(gates), f"{failed:.1%}", f"{100 * error:.1f}"]
        cells += [f"{share(gates, 'none'):.1%}", math.ceil(100 * unseen) if experiment.change == "None" else ""]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
