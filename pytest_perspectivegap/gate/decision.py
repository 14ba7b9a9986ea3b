"""Deciding a run: `evidence.py` gathers the facts, `rules.py` judges them, and `wording.py` puts them into words."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from .._support.setting_names import setting
from .._support.text import excerpt, plural
from ..analysis.outcomes import Outcome, item_key
from ..results import Run
from . import wording
from .baseline import Baseline
from .evidence import Criteria, Evidence, gather_evidence
from .mistakes import mistake_changes
from .rules import Breach, find_breaches, verdict_of
from .verdict import Gate, Objection, Tally
from .wording import Phrasing


def decide(run: Run, criteria: Criteria, phrasing: Phrasing | None = None) -> Gate:
    """Judge a run against its baseline, the base branch's and the limits."""
    phrasing = phrasing or Phrasing()
    gathered = gather_evidence(run, criteria)
    own = gathered[0]
    breaches = relevant_breaches(find_breaches(gathered))
    gate = describe(gathered, breaches, phrasing)

    reasons = [objection.text for objection in gate.objections]
    if run.complete:
        reasons += _own_clauses(own, gate)
        reasons += base_clauses(gate)
        reasons += gate.differences
    advice = wording.advice(breaches, phrasing)
    command = None
    if gate.verdict == "none" and not advice and run.complete:
        command = phrasing.update_command
        if command is None:
            reasons.append(f"update it with {setting('update_baseline')}")
    if gate.verdict == "pass" and own.differing:
        advice = wording.update_advice(phrasing)
    return with_settings_spelled(replace(gate, reasons=reasons, command=command, advice=advice), phrasing)


def samples_wanted(run: Run, criteria: Criteria) -> list[str]:
    """Return the keys of the extra samples to take next. There are none once the run is decided."""
    gathered = gather_evidence(run, criteria)
    return _wanted(gathered, find_breaches(gathered))


def relevant_breaches(breaches: Sequence[Breach]) -> list[Breach]:
    """Return the breaches that are worth telling the user."""
    beside_the_point = set()
    if any(breach.rule.on_update != "writes" for breach in breaches):
        beside_the_point.add("outdated")  # A plain update would be refused, so do not ask for one.
    if verdict_of(breaches) == "fail":
        beside_the_point.add("lacks_samples")  # More samples would not change the verdict.
    return [breach for breach in breaches if breach.rule.name not in beside_the_point]


def describe(gathered: Sequence[Evidence], breaches: Sequence[Breach], phrasing: Phrasing) -> Gate:
    """Return the verdict with its details. The clauses of its line are left to the caller."""
    own = gathered[0]
    gate = _describe_one(own, breaches, phrasing)
    items_run = set(map(item_key, own.checks))
    accepted = []
    for acceptance in own.criteria.accepted:
        if items_run.intersection(acceptance.items):
            accepted.append(acceptance)
    gate = replace(gate, accepted=accepted, samples_wanted=_wanted(gathered, breaches))

    base = own.criteria.base
    if base is None:
        return gate
    if base.baseline is None:
        return replace(gate, base_ref=base.ref)
    evidence = gathered[-1]
    against_base = _describe_one(evidence, breaches, phrasing)
    gone = sorted(evidence.absent.gone + evidence.absent.skipped)
    against_base = replace(against_base, accepted=evidence.accepted_since, removed=gone, objections=[])
    return replace(gate, base_ref=base.ref, base=against_base)


def figures(gate: Gate) -> list[str]:
    """Return the clause that counts the passes then and now, if anything was compared."""
    if gate.then is None:
        return []
    return [f"{gate.then} then, {gate.now} now"]


def base_clauses(gate: Gate) -> list[str]:
    """Return the clauses that say how the run stands to the base branch."""
    if gate.base_ref is None:
        return []
    ref = excerpt(gate.base_ref)
    base = gate.base
    if base is None:
        return [f"{ref} has no baseline to hold the run against"]
    facts = figures(base)
    if base.new_items:
        facts.append(f"{plural(len(base.new_items), 'item')} new or edited")
    if base.removed:
        facts.append(f"{plural(len(base.removed), 'item')} removed")
    for difference in base.differences:
        if difference not in gate.differences:
            facts.append(difference)
    standing = ", ".join(facts) or "no item in common"
    return [f"against {ref}: {standing}", *wording.acceptances(base.accepted)]


def tally(samples: Iterable[Outcome]) -> Tally:
    """Count the samples, and those that passed."""
    passes = [sample.passed for sample in samples]
    return Tally(sum(passes), len(passes))


def with_settings_spelled(gate: Gate, phrasing: Phrasing) -> Gate:
    """Write each setting that the gate's sentences mention as its reader would type it."""
    return replace(
        gate,
        reasons=[phrasing.spell(reason) for reason in gate.reasons],
        objections=[replace(objection, text=phrasing.spell(objection.text)) for objection in gate.objections],
        advice=gate.advice and phrasing.spell(gate.advice),
    )


def _wanted(gathered: Sequence[Evidence], breaches: Sequence[Breach]) -> list[str]:
    if verdict_of(breaches) == "fail":
        return []
    wanted = set()
    for evidence in gathered:
        if evidence.test:
            wanted.update(evidence.test.wanted)
    return sorted(wanted)


def _describe_one(evidence: Evidence, breaches: Sequence[Breach], phrasing: Phrasing) -> Gate:
    """Return how the run stands to one baseline."""
    names = phrasing.fragments
    objections = []
    for breach in breaches:
        fails = breach.rule.verdict == "fail"
        text = wording.sentence(breach)
        objections.append(Objection(breach.rule.name, text, breach.keys, fails, breach.evidence.name))

    regressions = {}
    rescored = {}
    for key, check in evidence.all_checks.items():
        leaks = evidence.forbidden_leaks.get(key, [])
        if (leaks or check.fails) and not evidence.is_excused(key):
            regressions[key] = wording.failure(check, leaks, names)
        elif check.finding in ("rescored", "unexplained"):
            rescored[key] = wording.change_of(check, names)

    mistakes = mistake_changes(evidence, names)
    if evidence.baseline is None:
        # With nothing to compare, no mistake is new. Only those that may never happen are of interest.
        mistakes = [change for change in mistakes if change.never_leak]
    gate = Gate(
        verdict=verdict_of(breaches),
        reasons=[],
        objections=objections,
        regressions=regressions,
        rescored=rescored,
        mistakes=mistakes,
        differences=wording.differences(evidence),
    )
    if evidence.baseline is None or not evidence.run.complete:
        return gate
    return _with_comparison(gate, evidence, evidence.baseline)


def _with_comparison(gate: Gate, evidence: Evidence, baseline: Baseline) -> Gate:
    """Add the figures that mean something only for a complete run."""
    samples = evidence.samples
    then = None
    now = None
    if samples.after:
        then = tally(samples.before.values())
        now = tally(samples.after.values())
    resampled = None
    if evidence.test:
        resampled = evidence.test.comparison
    improvements = []
    for key in evidence.having("improved"):
        if samples.after[key].passed:
            improvements.append(key)
    not_run = set(baseline.items).difference(samples.before, evidence.checks)

    return replace(
        gate,
        then=then,
        now=now,
        resampled=resampled,
        improvements=improvements,
        extra_samples=len(evidence.extra_checks),
        new_items=evidence.having("new_item"),
        baseline_items_not_run=sorted(not_run),
    )


def _own_clauses(evidence: Evidence, gate: Gate) -> list[str]:
    """Return the clauses that say how a complete run stands to its own baseline and to the limits."""
    clauses = figures(gate)
    if gate.verdict == "pass" and clauses:
        clauses = [f"{wording.trend(evidence)}: {clauses[0]}"]
    if gate.verdict != "fail":
        clauses += wording.unseen_drop(evidence)
    if gate.verdict == "pass":
        clauses += wording.limits_kept(evidence)
        if gate.new_items:
            clauses.append(f"{plural(len(gate.new_items), 'new item')} passed")
    clauses += wording.accepted_leaks(evidence)
    if evidence.baseline and gate.baseline_items_not_run:
        total = len(evidence.baseline.items)
        ran = total - len(gate.baseline_items_not_run)
        clauses.append(f"{ran:,} of the baseline's {plural(total, 'item')} ran")
    return clauses
