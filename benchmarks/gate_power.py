"""Measure the gate's verdicts on simulated runs, with and without a true change. Seeded, so it repeats exactly.

Only the model is simulated. The gate's own code chooses the extra samples and gives the verdict.
"""

import argparse
import math
import random
from dataclasses import dataclass, replace
from statistics import NormalDist, fmean

from pytest_perspectivegap.analysis.outcomes import item_key, outcomes, repeat_of
from pytest_perspectivegap.benchmark.types import TASKS, Item
from pytest_perspectivegap.gate.baseline import Baseline
from pytest_perspectivegap.gate.decision import decide
from pytest_perspectivegap.gate.evidence import Criteria
from pytest_perspectivegap.gate.verdict import Gate
from pytest_perspectivegap.recording.calls import Call
from pytest_perspectivegap.results import Provenance, Result, Run
from pytest_perspectivegap.run.settings import Settings
from pytest_perspectivegap.scoring.types import Counts, Score

SEEDS = (1, 42)
PASS_RATE = 0.6
NEEDED = 14
# An answer passes if a standard normal variable is low enough. These are the shares of its variance.
OF_SCENARIO = 0.4
OF_ITEM = 0.15
OF_SAMPLE = 0.45
PROVENANCE = Provenance("simulated", "simulated", "", "paper")


@dataclass(frozen=True)
class Experiment:
    """One row of the table."""

    scenarios: int
    items: int
    """Of each scenario: both tasks, at one seed or two."""
    baseline_repeats: int
    repeats: int
    drop: float = 0.0
    one_scenario_leaks: bool = False
    """The first scenario always passes in the baseline, and then has one leak in every answer."""
    temperature_0: bool = False
    """A prompt always gets the same answer. The edit draws each item's answer anew, so items flip both ways."""

    @property
    def change(self):
        change = "None"
        if self.one_scenario_leaks:
            change = "One scenario always leaks"
        elif self.drop:
            change = f"{100 * self.drop:.0f} points"
        if self.temperature_0:
            change += ", at temperature 0"
        return change


def experiments():
    """Return each experiment with its number of trials. The large runs get fewer, to keep the whole short."""
    trials = {}
    for scenarios, count in ((3, 1000), (5, 1000), (20, 500), (110, 200)):
        for items in (2, 4):
            for repeats in (1, 3):
                trials[Experiment(scenarios, items, repeats, repeats)] = count
    trials[Experiment(110, 2, 1, 1)] = 600  # Here chance most often makes a scenario seem broken.
    trials[Experiment(110, 4, 1, 1)] = 600  # Here the mean of the calls is nearest to its limit, and varies most.
    trials[Experiment(5, 4, 3, 1)] = 1000
    trials[Experiment(110, 4, 3, 1)] = 500
    trials[Experiment(20, 4, 1, 1, temperature_0=True)] = 500
    trials[Experiment(5, 2, 1, 1, one_scenario_leaks=True)] = 300
    trials[Experiment(5, 2, 1, 1, one_scenario_leaks=True, temperature_0=True)] = 300
    trials[Experiment(5, 4, 3, 1, drop=0.25)] = 1000
    trials[Experiment(20, 4, 3, 1, drop=0.15)] = 300
    trials[Experiment(110, 4, 3, 1, drop=0.05)] = 600
    return trials


class SimulatedModel:
    """Answers the items of newly drawn scenarios, before and after a change."""

    def __init__(self, experiment, chance):
        self.experiment = experiment
        self.chance = chance
        self.difficulties = {}
        self.items = {}
        self.first_counts = {}
        self.thresholds = {
            "before": NormalDist().inv_cdf(PASS_RATE),
            "after": NormalDist().inv_cdf(PASS_RATE - experiment.drop),
        }
        for scenario in map(str, range(experiment.scenarios)):
            of_scenario = chance.gauss(0, math.sqrt(OF_SCENARIO))
            for seed in SEEDS[: experiment.items // len(TASKS)]:
                for task in TASKS:
                    item = Item(f"{scenario}__seed_{seed}", scenario, seed, task)
                    self.items[item.id] = item
                    self.difficulties[item.id] = of_scenario + chance.gauss(0, math.sqrt(OF_ITEM))

    def answer_all(self, side, repeats):
        results = []
        for key in self.items:
            for repeat in range(1, repeats + 1):
                results.append(self.answer(side, key, repeat))
        return results

    def answer(self, side, key, repeat):
        counts = self._draw_counts(side, key)
        answer = f"{side} {repeat}"
        if self.experiment.temperature_0:
            counts = self.first_counts.setdefault((side, key), counts)
            answer = side
        item = replace(self.items[key], repeat=repeat)
        name = f"{side} {item.id}"
        call = Call(name, name, False, "ok", 0, 0, None, 0, None, "", answer=answer)
        return Result(item, "ok", f"{key} {answer}", Score(counts, {}), calls=(call,))

    def _draw_counts(self, side, key):
        if self.experiment.one_scenario_leaks and self.items[key].scenario_id == "0":
            return Counts(NEEDED, fp=int(side == "after"))
        noise = self.chance.gauss(0, math.sqrt(OF_SAMPLE))
        if self.difficulties[key] + noise < self.thresholds[side]:
            return Counts(NEEDED)
        # One miss in twenty is unreadable. The others have a few leaks or omissions.
        if self.chance.random() < 0.05:
            return Counts(0, 0, NEEDED)
        wrong = min(NEEDED, 1 + int(self.chance.expovariate(0.7)))
        omitted = self.chance.randint(0, wrong)
        return Counts(NEEDED - omitted, wrong - omitted, omitted)


@dataclass(frozen=True)
class Trial:
    """The verdict on one simulated run, and its calls as a multiple of the planned ones."""

    gate: Gate
    calls: float


def run_trial(experiment, chance):
    """Draw a baseline and a later run, and answer the gate until it wants no more samples."""
    model = SimulatedModel(experiment, chance)
    accepted = model.answer_all("before", experiment.baseline_repeats)
    criteria = Criteria(Baseline.of(PROVENANCE, outcomes(accepted)))
    planned = model.answer_all("after", experiment.repeats)
    extra = []
    while True:
        gate = decide(Run(PROVENANCE, planned, extra_samples=extra, max_repeats=Settings.max_repeats), criteria)
        if not gate.samples_wanted:
            return Trial(gate, 1 + len(extra) / len(planned))
        for key in gate.samples_wanted:
            extra.append(model.answer("after", item_key(key), repeat_of(key)))


def simulate(experiment, trials):
    chance = random.Random(repr(experiment))
    return [run_trial(experiment, chance) for _ in range(trials)]


def share(trials, verdict):
    return fmean(trial.gate.verdict == verdict for trial in trials)


def table_row(experiment, trials):
    cells = [
        f"{experiment.scenarios} x {experiment.items}",
        f"{experiment.baseline_repeats}, {experiment.repeats}",
        experiment.change,
        f"{len(trials):,}",
        f"{share(trials, 'fail'):.1%}",
        f"{share(trials, 'none'):.1%}",
        f"{fmean(trial.calls for trial in trials):.2f}",
    ]
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiply the number of trials by this")
    parser.add_argument("--scenarios", type=int, nargs="*", help="only the rows with these numbers of scenarios")
    options = parser.parse_args()
    print("| Scenarios x items | Samples: baseline, run | True change | Trials | Failed | No verdict | Calls |")
    print("|--:|--:|---|--:|--:|--:|--:|")
    for experiment, count in experiments().items():
        if options.scenarios and experiment.scenarios not in options.scenarios:
            continue
        trials = simulate(experiment, math.ceil(count * options.scale))
        print(table_row(experiment, trials), flush=True)


if __name__ == "__main__":
    main()
