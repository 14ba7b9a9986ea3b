"""The gate: `decide` says whether a run got worse than the baseline, and `accept` makes it the baseline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Literal, get_args

from .._support.setting_names import Door, setting, spell
from .._support.text import excerpt, plural
from ..analysis.baseline import Baseline
from ..analysis.compared_samples import ComparedSamples
from ..analysis.comparison import Comparison, compare, repeats_to_decide
from ..analysis.findings import unseen, worsened
from ..analysis.item_check import Finding, ItemCheck, check_items
from ..analysis.outcomes import Outcome, item_key
from ..errors import InputError
from ..results import Run

Verdict = Literal["pass", "fail", "none", "updated"]
FailingRule = Literal["regressed", "never_leak", "test", "fail_under", "max_drop"]
Rule = Literal[FailingRule, "incomplete", "new_miss", "skipped", "rescored", "undecided", "unwritable"]
"""A rule that does not fail a run leaves it with no verdict."""

LARGEST_UNDECIDED_DROP = 0.2

_ROUNDING = 1e-9
_WORDS = {"pass": "GATE PASSED", "fail": "GATE FAILED", "none": "NO VERDICT", "updated": "BASELINE UPDATED"}
_ACCEPT = setting("update_baseline")
_ADVICE: dict[Rule, str] = {
    "new_miss": f" (accept with {_ACCEPT})",
    "skipped": f" (deselect instead of skipping, or remove from the baseline with {_ACCEPT})",
    "rescored": f" (run {_ACCEPT} on the code that made the baseline)",
}


@dataclass(frozen=True)
class Objection:
    """One rule that keeps a run from passing, with a sentence about it and the keys of the items concerned."""

    rule: Rule
    text: str
    keys: list[str] = field(default_factory=list)

    @property
    def fails(self) -> bool:
        """Whether it fails the run. Otherwise it leaves the run with no verdict."""
        return self.rule in get_args(FailingRule)


@dataclass(frozen=True)
class Tally:
    """How many samples of the compared items passed, in the baseline or in the run."""

    passed: int
    samples: int

    def __str__(self) -> str:
        return f"{self.passed:,}/{self.samples:,}"


@dataclass(frozen=True)
class Gate:
    """The verdict on a run and all that led to it. After an update, it describes what was accepted."""

    verdict: Verdict
    reasons: list[str]
    """The clauses of the verdict line."""
    objections: list[Objection] = field(default_factory=list)
    """The rules that the run broke, those that fail it first. After an update, those that were accepted."""
    regressions: dict[str, str] = field(default_factory=dict)
    """By key, why an item fails by itself: the code made it worse, or it leaks a `never_leak` fragment."""
    rescored: dict[str, str] = field(default_factory=dict)
    """By key, how an item's outcome changed where the scorer is, or may be, the only cause."""
    improvements: list[str] = field(default_factory=list)
    """The items that the code made pass."""
    resampled: Comparison | None = None
    """The statistical test, on the items whose answers are a new sample."""
    then: Tally | None = None
    now: Tally | None = None
    new_items: list[str] = field(default_factory=list)
    baseline_items_not_run: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    """How the scorer's revision, the judge, the model, the parameters and the generator differ from the baseline's."""

    @property
    def line(self) -> str:
        """The verdict in one line."""
        return f"{_WORDS[self.verdict]}: {'; '.join(self.reasons)}"


def decide(
    run: Run,
    baseline: Baseline | None,
    *,
    fail_under: float | None = None,
    max_drop: float | None = None,
    door: Door = "pytest",
) -> Gate:
    """Judge a run against the baseline and the limits. `door` says how the verdict spells the settings."""
    return _spelled(_decide(run, baseline, check_items(run, baseline), fail_under, max_drop), door)


def accept(
    run: Run, baseline: Baseline | None, path: Path, *, fail_under: float | None = None, door: Door = "pytest"
) -> Gate:
    """Write a run into the baseline at `path`, unless it is incomplete or under the floor, and say what changed."""
    checks = check_items(run, baseline)
    gate = _decide(run, baseline, checks, fail_under, None)
    dropped = [key for each in gate.objections if each.rule == "skipped" for key in each.keys]
    refusals = [each for each in gate.objections if each.rule in ("incomplete", "fail_under")]
    if not run.complete and not refusals:
        refusals = [Objection("incomplete", unfinished(run))]
    fresh = {key: check.outcome for key, check in checks.items()}
    # An item's other repeats describe a generator that is gone, unless this run only replayed the item.
    changed = {item_key(key) for key, check in checks.items() if not check.replayed or check.finding != "unchanged"}
    old, data = baseline.items if baseline else {}, {each.evaluation_id: each.data for each in fresh.values()}
    on_old_data = [key for key, each in old.items() if data.get(each.evaluation_id, each.data) != each.data]
    gone = {*dropped, *fresh, *on_old_data}
    kept = {key: outcome for key, outcome in old.items() if key not in gone and item_key(key) not in changed}
    if not refusals:
        try:
            Baseline.of(run.provenance, kept | fresh).save(path)
        except InputError as error:
            refusals = [Objection("unwritable", str(error))]
    if refusals:
        reasons = [*(each.text for each in refusals), "the baseline is left as it was"]
        return _spelled(replace(gate, verdict=_verdict(refusals), reasons=reasons, objections=refusals), door)

    counts = {"kept": len(kept), "removed": len(old.keys() - kept.keys() - fresh.keys())}
    written = f"{plural(len(fresh), 'item')} written to {path.name}"
    reasons = [written + "".join(f", {count:,} {what}" for what, count in counts.items() if count)]
    reasons += _figures(gate) or [f"{_tally(list(fresh.values()))} pass"]
    reasons += [f"the text, key or distractors of {plural(len(on_old_data), 'item')} changed"] if on_old_data else []
    if accepted := [each.text for each in gate.objections]:
        reasons.append(f"now accepted: {'; '.join(accepted)}")
    return _spelled(replace(gate, verdict="updated", reasons=reasons + gate.differences), door)


def unfinished(run: Run) -> str:
    """Say why a run is incomplete."""
    lacking = run.not_run + sum(result.score is None for result in run.results)
    if not lacking:
        return "no item was scored"
    return f"no answer for {lacking:,} of {plural(len(run.results) + run.not_run, 'item')}"


def skipped_items(skipped: Sequence[str], baseline: Baseline | None) -> list[str]:
    """Return the baseline's keys that a run skipped, singly or with the file that holds their test."""
    keys, files = set(skipped), tuple(each for each in skipped if each.endswith(("::", "/")))
    return sorted(key for key in baseline.items if key in keys or key.startswith(files)) if baseline else []


def _decide(
    run: Run,
    baseline: Baseline | None,
    checks: Mapping[str, ItemCheck],
    fail_under: float | None,
    max_drop: float | None,
) -> Gate:
    old, sides = baseline.items if baseline else {}, ComparedSamples.of(checks, baseline)
    gate = Gate(
        "pass",
        [],
        regressions={key: check.failure for key, check in checks.items() if check.failure},
        rescored={key: checks[key].detail for key in _having(checks, "rescored")},
        differences=baseline.differences(run.provenance) if baseline else [],
    )
    objections = list(_item_objections(checks, baseline, run.skipped))
    if not run.complete:
        # With no error the run was stopped early, as by -x, and a failure that it has shown is certain.
        if gate.regressions and all(result.score for result in run.results):
            objections = [each for each in objections if each.fails]
        else:
            objections = [Objection("incomplete", unfinished(run)), *(o for o in objections if o.rule == "skipped")]
        reasons = [each.text + _ADVICE.get(each.rule, "") for each in objections]
        return replace(gate, verdict=_verdict(objections), reasons=reasons, objections=objections)

    gate = replace(
        gate,
        improvements=[key for key in _having(checks, "improved") if checks[key].outcome.passed],
        resampled=compare(sides.before, sides.resampled),
        then=_tally(list(sides.before.values())) if sides.after else None,
        now=_tally(list(sides.after.values())) if sides.after else None,
        new_items=[key for key in checks if key not in sides.after] if baseline else [],
        baseline_items_not_run=sorted(old.keys() - sides.before.keys()),
    )
    limits = list(_limits(run, sides, fail_under, max_drop))
    objections += [limit for broken, limit in limits if broken]
    if gate.resampled:
        objections += _test_objections(gate.resampled, sides)
        if not (gate.resampled.worse or gate.regressions or gate.rescored):  # Else the drop has a known cause.
            objections += _undecided_drop(gate.resampled, sides)
    objections.sort(key=lambda each: not each.fails)

    verdict = _verdict(objections)
    # Accepting is no remedy for a run that also fails.
    reasons = [each.text + (_ADVICE.get(each.rule, "") if verdict == "none" else "") for each in objections]
    reasons += _figures(gate)
    if verdict == "pass" and reasons:
        reasons[0] = f"{_trend(gate.resampled, checks)}: {reasons[0]}"
    if gate.resampled and not any(each.fails for each in objections):
        reasons.append(f"{unseen(gate.resampled)} in the {plural(gate.resampled.items, 'item')} sampled anew")
    if verdict == "pass":
        reasons += [limit.text for _, limit in limits]
        reasons += [f"{plural(len(gate.new_items), 'new item')} passed"] if gate.new_items else []
    if gate.baseline_items_not_run:
        reasons.append(f"{len(sides.before):,} of the baseline's {plural(len(old), 'item')} ran")
    return replace(gate, verdict=verdict, reasons=reasons + gate.differences, objections=objections)


def _item_objections(
    checks: Mapping[str, ItemCheck], baseline: Baseline | None, skipped: Sequence[str]
) -> Iterator[Objection]:
    new_misses = [key for key in _having(checks, "new_item") if baseline and not checks[key].outcome.passed]
    rescored = "the same text scores differently in {}, as the scorer or the judge has changed"
    if any(check.finding == "rescored" and check.twin and check.twin.text is None for check in checks.values()):
        rescored = "{} changed, and a version 1 baseline cannot tell whether your code or the newer scorer did it"
    found: list[tuple[Rule, list[str], str]] = [
        ("never_leak", _having(checks, "never_leak"), "a fragment marked never_leak leaked in {}"),
        ("regressed", _having(checks, "regressed"), "{} regressed with no new model answer"),
        ("new_miss", new_misses, "{} missed with no entry in the baseline"),
        ("skipped", skipped_items(skipped, baseline), "the run skipped {} of the baseline"),
        ("rescored", _having(checks, "rescored"), rescored),
    ]
    for rule, keys, text in found:
        if keys:
            yield Objection(rule, text.format(plural(len(keys), "item")), keys)


def _limits(
    run: Run, sides: ComparedSamples, fail_under: float | None, max_drop: float | None
) -> Iterator[tuple[bool, Objection]]:
    """Yield each hard limit that is set: whether it is broken, and a statement of how the run stands to it."""
    if fail_under is not None:
        rate = fmean(result.passed for result in run.headline_results)
        broken = rate < fail_under - _ROUNDING
        text = f"the pass rate of {rate:.1%} is {'' if broken else 'not '}under {fail_under:.1%}"
        yield broken, Objection("fail_under", text)
    if max_drop is not None and sides.after:
        drop = sides.drop
        broken = drop > max_drop + _ROUNDING
        side = "beyond" if broken else "within"
        text = f"the pass rate moved {-100 * drop + 0:+.1f} points, {side} the {max_drop:.1%} limit"
        yield broken, Objection("max_drop", text)


def _test_objections(test: Comparison, sides: ComparedSamples) -> Iterator[Objection]:
    if overall := [change for change in test.metrics.values() if change.worse]:
        yield Objection("test", ", and ".join(map(worsened, overall)), test.lost)
    if scenarios := [change for change in test.scenario_changes if change.worse]:
        names = {change.scenario for change in scenarios}
        others = f", and {plural(len(names) - 1, 'other scenario')} got worse" if len(names) > 1 else ""
        keys = [key for key, outcome in sides.resampled.items() if outcome.scenario_id in names]
        yield Objection("test", f"in {excerpt(scenarios[0].scenario or '')}, {worsened(scenarios[0])}{others}", keys)


def _undecided_drop(test: Comparison, sides: ComparedSamples) -> Iterator[Objection]:
    if (drop := sides.drop) > LARGEST_UNDECIDED_DROP + _ROUNDING:
        repeats = repeats_to_decide(sides.before, sides.resampled)
        remedy = f"{setting('repeats', str(repeats))} would" if repeats else "a baseline with more repeats could"
        text = f"the pass rate fell by {100 * drop:.1f} points, which may be chance ({remedy} decide it)"
        yield Objection("undecided", text, test.lost)


def _trend(test: Comparison | None, checks: Mapping[str, ItemCheck]) -> str:
    if test:
        return "improved" if test.metrics["strict_pass"].better else "no significant drop"
    return "improved" if _having(checks, "improved") else "unchanged"


def _figures(gate: Gate) -> list[str]:
    return [f"{gate.then} then, {gate.now} now"] if gate.then else []


def _having(checks: Mapping[str, ItemCheck], finding: Finding) -> list[str]:
    return [key for key, check in checks.items() if check.finding == finding]


def _verdict(objections: Sequence[Objection]) -> Verdict:
    return "fail" if any(each.fails for each in objections) else "none" if objections else "pass"


def _tally(samples: Sequence[Outcome]) -> Tally:
    return Tally(sum(sample.passed for sample in samples), len(samples))


def _spelled(gate: Gate, door: Door) -> Gate:
    objections = [replace(each, text=spell(each.text, door)) for each in gate.objections]
    return replace(gate, reasons=[spell(reason, door) for reason in gate.reasons], objections=objections)
