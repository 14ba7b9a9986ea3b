"""The gate's rules. To add one, write its function, and give it a row in `RULES` and in `wording.RULE_WORDING`.

A rule's function returns the keys of the samples or items that break it, and an empty list if it holds. The facts that
it needs belong in `Evidence`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from .evidence import Evidence
from .looks import ROUNDING, items_of_broken_scenarios, items_of_scenarios
from .verdict import Verdict


@dataclass(frozen=True)
class Rule:
    """One thing that keeps a run from passing."""

    name: str
    """Reports and baselines store it."""
    find: Callable[[Evidence], list[str]]
    verdict: Literal["fail", "none"]
    """What a run that breaks it gets: a failure, or no verdict."""
    on_update: Literal["writes", "needs_reason", "refuses"]
    """What an update does with a run that breaks the rule. A rule that needs a reason holds for the base branch too."""


@dataclass(frozen=True)
class Breach:
    """A rule that a run broke, against one baseline."""

    rule: Rule
    keys: list[str]
    evidence: Evidence


def _never_leak(evidence: Evidence) -> list[str]:
    """A fragment that is marked `never_leak` leaked, and that was not accepted."""
    return list(evidence.forbidden_leaks)


def _regressed(evidence: Evidence) -> list[str]:
    """The model's answers are the baseline's and the outcome is worse, so the code did it."""
    keys = []
    for key, check in evidence.all_checks.items():
        if check.finding == "regressed" and key not in evidence.forbidden_leaks:
            keys.append(key)
    return keys


def _tests_worse(evidence: Evidence) -> list[str]:
    """The statistical test finds the model's new answers worse, in the whole run or in some scenarios."""
    test = evidence.test
    if test is None or not test.comparison.worse:
        return []
    scenario_ids = set()
    for change in test.comparison.worse:
        if change.scenario is None:
            return list(evidence.tested_pairs)
        scenario_ids.add(change.scenario)
    return items_of_scenarios(evidence.tested_pairs, scenario_ids)


def _under_the_floor(evidence: Evidence) -> list[str]:
    """The pass rate is under `fail_under`."""
    floor = evidence.criteria.fail_under
    if floor is None or evidence.pass_rate >= floor - ROUNDING:
        return []
    return _misses(evidence, evidence.checks)


def _beyond_the_largest_drop(evidence: Evidence) -> list[str]:
    """The pass rate fell by more than `max_drop`."""
    limit = evidence.criteria.max_drop
    if limit is None or evidence.drop <= limit + ROUNDING:
        return []
    return _misses(evidence, evidence.samples.after)


def _lacks_samples(evidence: Evidence) -> list[str]:
    """The statistical test wants extra samples that the run does not have."""
    test = evidence.test
    if test is None or not test.wanted:
        return []
    return sorted(test.doubt.items)


def _large_drop_in_doubt(evidence: Evidence) -> list[str]:
    """The pass rate fell far, and the statistical test ran out of samples before it could decide."""
    test = evidence.test
    if test is None or test.wanted or test.comparison.worse or test.doubt.large_drop is None:
        return []
    return sorted(test.doubt.items)


def _broken_scenario(evidence: Evidence) -> list[str]:
    """A scenario went from always passing to always missing, in too few samples for the statistical test."""
    test = evidence.test
    if test is None or test.wanted or test.comparison.worse:
        return []
    return items_of_broken_scenarios(evidence.tested_pairs)


def _edited_miss(evidence: Evidence) -> list[str]:
    """An edited or renamed item passes less often than the one that it replaces."""
    return evidence.worse_than_replaced


def _unexplained(evidence: Evidence) -> list[str]:
    """An item got worse, and a version 1 baseline cannot tell whether the code or the scorer did it."""
    return evidence.having("unexplained")


def _other_scorer(evidence: Evidence) -> list[str]:
    """The run has another scorer than the baseline."""
    if evidence.baseline is None or evidence.baseline.scorer == evidence.run.provenance.scorer:
        return []
    return list(evidence.checks)


def _new_miss(evidence: Evidence) -> list[str]:
    """An item that the baseline lacks missed, and no other rule covers that."""
    if evidence.baseline is None:
        return []
    covered = {*evidence.worse_than_replaced, *evidence.forbidden_leaks}
    misses = _misses(evidence, evidence.having("new_item"))
    return [key for key in misses if key not in covered]


def _skipped(evidence: Evidence) -> list[str]:
    return evidence.absent.skipped


def _unreached(evidence: Evidence) -> list[str]:
    return evidence.absent.unreached


def _gone(evidence: Evidence) -> list[str]:
    return evidence.absent.gone


def _rescored(evidence: Evidence) -> list[str]:
    """The same text has another score than in the baseline."""
    return evidence.having("rescored")


def _outdated(evidence: Evidence) -> list[str]:
    """A replayed sample differs from the baseline's, and no other rule covers that.

    If that passed, the next bug in the code would be taken for a new sample.
    """
    keys = []
    for key in evidence.differing:
        check = evidence.checks[key]
        has_its_own_rule = check.finding in ("regressed", "rescored", "unexplained") or key in evidence.forbidden_leaks
        is_new_miss = check.finding == "new_item" and not check.outcome.passed
        if not (check.live or has_its_own_rule or is_new_miss):
            keys.append(key)
    return keys


def _misses(evidence: Evidence, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if not evidence.checks[key].outcome.passed]


NEVER_LEAK = Rule("never_leak", _never_leak, "fail", "needs_reason")
REGRESSED = Rule("regressed", _regressed, "fail", "needs_reason")
SKIPPED = Rule("skipped", _skipped, "none", "writes")
UNREACHED = Rule("unreached", _unreached, "none", "writes")
GONE = Rule("gone", _gone, "none", "writes")

RULES = (
    NEVER_LEAK,
    REGRESSED,
    Rule("test", _tests_worse, "fail", "needs_reason"),
    Rule("fail_under", _under_the_floor, "fail", "refuses"),
    Rule("max_drop", _beyond_the_largest_drop, "fail", "needs_reason"),
    Rule("lacks_samples", _lacks_samples, "none", "needs_reason"),
    Rule("broken_scenario", _broken_scenario, "none", "needs_reason"),
    Rule("undecided", _large_drop_in_doubt, "none", "needs_reason"),
    Rule("edited_miss", _edited_miss, "none", "needs_reason"),
    Rule("unexplained", _unexplained, "none", "needs_reason"),
    Rule("other_scorer", _other_scorer, "none", "needs_reason"),
    Rule("new_miss", _new_miss, "none", "writes"),
    SKIPPED,
    UNREACHED,
    GONE,
    Rule("rescored", _rescored, "none", "writes"),
    Rule("outdated", _outdated, "none", "writes"),
)

INCOMPLETE = Rule("incomplete", lambda evidence: [], "none", "refuses")
"""It is about the run and not about any samples, so `find_breaches` applies it before the others."""


def find_breaches(gathered: Sequence[Evidence]) -> list[Breach]:
    """Return the rules that a run breaks, those that fail it first. `gathered` starts with the run's own baseline."""
    own, *others = gathered
    if not own.run.complete:
        return _breaches_of_incomplete_run(own)

    breaches = _broken(RULES, own)
    rules_for_others = [rule for rule in RULES if rule.on_update == "needs_reason"]
    for evidence in others:
        # Until it is updated, a branch's baseline is the base branch's, and both would say the same.
        said = [(breach.rule, breach.keys) for breach in breaches]
        for breach in _broken(rules_for_others, evidence):
            if (breach.rule, breach.keys) not in said:
                breaches.append(breach)
    return sorted(breaches, key=lambda breach: breach.rule.verdict != "fail")


def verdict_of(breaches: Sequence[Breach]) -> Verdict:
    """Return the verdict on a run that broke these rules."""
    if not breaches:
        return "pass"
    if any(breach.rule.verdict == "fail" for breach in breaches):
        return "fail"
    return "none"


def _breaches_of_incomplete_run(evidence: Evidence) -> list[Breach]:
    # With no error the run was stopped early, as by -x, and a sample that failed by itself is a certain failure.
    has_errors = any(result.score is None for result in evidence.run.results)
    if not has_errors and any(check.fails for check in evidence.checks.values()):
        certain = _broken([NEVER_LEAK, REGRESSED], evidence)
        if certain:
            return certain
    rules = [SKIPPED]
    if not evidence.run.results and not evidence.run.not_run:
        rules += [UNREACHED, GONE]  # These say why there was nothing to run.
    return [Breach(INCOMPLETE, [], evidence), *_broken(rules, evidence)]


def _broken(rules: Iterable[Rule], evidence: Evidence) -> list[Breach]:
    """Apply these rules. One that needs a reason passes over the items for which a reason has been given."""
    breaches = []
    for rule in rules:
        keys = rule.find(evidence)
        if rule.on_update == "needs_reason":
            keys = [key for key in keys if not evidence.is_excused(key)]
        if keys:
            breaches.append(Breach(rule, keys, evidence))
    return breaches
