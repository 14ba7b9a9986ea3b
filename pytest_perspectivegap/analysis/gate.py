"""The gate: did the generator get worse?"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ..text import plural
from .comparison import Comparison, compare
from .outcomes import Outcome, is_new_sample, outcomes, regression
from .results import Run

Verdict = Literal["pass", "fail", "none", "updated"]

_ROUNDING = 1e-9
_WORDS = {"pass": "GATE PASSED", "fail": "GATE FAILED", "none": "NO VERDICT", "updated": "BASELINE UPDATED"}


@dataclass(frozen=True)
class Gate:
    verdict: Verdict
    reasons: list[str]
    regressions: dict[str, str] = field(default_factory=dict)
    """By item, what the code made worse."""
    improvements: list[str] = field(default_factory=list)
    """Items that the code made pass."""
    resampled: Comparison | None = None
    """The test, on the items whose answers are a new sample."""
    new_items: list[str] = field(default_factory=list)
    baseline_items_not_run: list[str] = field(default_factory=list)

    @property
    def line(self) -> str:
        return f"{_WORDS[self.verdict]}: {'; '.join(self.reasons)}"


def decide(
    run: Run, baseline: Mapping[str, Outcome] | None, *, fail_under: float | None = None, max_drop: float | None = None
) -> Gate:
    before, after = baseline or {}, outcomes(run.results)
    shared = sorted(before.keys() & after.keys())
    sampled = {key: after[key] for key in shared if is_new_sample(before[key], after[key])}
    regressions = {key: how for key in shared if (how := regression(before[key], after[key]))}
    failures = [f"{plural(len(regressions), 'item')} regressed with no new model answer"] if regressions else []

    if not run.complete:
        errors = len(run.results) - len(after)
        if regressions and not errors:  # Stopped early, as by -x, with the verdict already certain.
            return Gate("fail", failures, regressions)
        return Gate("none", [unfinished(run)], regressions)

    test = compare(before, sampled)
    for name, change in test.metrics.items() if test else ():
        if change.dropped:
            failures.append(f"{name} fell by {-100 * change.change:.1f} points (p = {change.p_drop:.2g})")
    holds = [] if baseline is None else [_what_held(len(shared), test)]

    limits = []
    if fail_under is not None:
        rate = sum(result.passed for result in run.headline_results) / len(run.headline_results)
        broken = rate < fail_under - _ROUNDING
        limits.append((broken, f"the pass rate of {rate:.1%} is {'' if broken else 'not '}under {fail_under:.1%}"))
    if max_drop is not None and shared:
        drop = sum(before[key].passed - after[key].passed for key in shared) / len(shared)
        broken = drop > max_drop + _ROUNDING
        side = "beyond" if broken else "within"
        limits.append((broken, f"the pass rate moved {-100 * drop + 0:+.1f} points, {side} the {max_drop:.1%} limit"))
    for broken, statement in limits:
        (failures if broken else holds).append(statement)

    return Gate(
        "fail" if failures else "pass",
        failures or holds,
        regressions,
        [key for key in shared if key not in sampled and after[key].passed and not before[key].passed],
        test,
        [] if baseline is None else sorted(after.keys() - before.keys()),
        sorted(before.keys() - after.keys()),
    )


def unfinished(run: Run) -> str:
    lacking = run.not_run + sum(result.score is None for result in run.results)
    return f"no answer for {lacking:,} of {plural(len(run.results) + run.not_run, 'item')}"


def _what_held(shared: int, test: Comparison | None) -> str:
    if not shared:
        return "none of these items is in the baseline, so nothing was compared"
    if test is None:
        return f"no regression in {plural(shared, 'item')}"
    if test.too_small:
        return f"no regression shown, but new answers on {plural(test.scenarios, 'scenario')} are too few to detect one"
    return f"no regression in {plural(shared, 'item')}, {test.items:,} of them sampled anew"
