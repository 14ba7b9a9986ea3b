"""The gate's sentences. Nothing here decides anything."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from .._support.setting_names import Spelling, setting, spell
from .._support.text import as_text, excerpt, plural
from ..analysis.findings import unseen, worsened
from ..analysis.outcomes import RoleChange, role_changes
from ..results import Run
from .baseline import Acceptance, Leak
from .evidence import Evidence
from .item_check import ItemCheck
from .mistakes import FragmentNames
from .rules import Breach
from .verdict import unfinished

_MOST_NAMED_SCENARIOS = 3
_LONGEST_REASON = 300


@dataclass(frozen=True)
class Phrasing:
    """What the sentences need to know about their reader."""

    spelling: Spelling = "pytest"
    """How the reader spells a setting."""
    fragments: FragmentNames = field(default_factory=FragmentNames)
    update_command: str | None = None
    """The reader's own command, changed so that it updates the baseline. None outside pytest."""

    def spell(self, text: str) -> str:
        return spell(text, self.spelling)


# One sentence for each rule.


def _counting(template: str) -> Callable[[Breach], str]:
    """Return a sentence that only says how many items break the rule."""
    return lambda breach: template.format(plural(len(breach.keys), "item"))


def _tests_worse(breach: Breach) -> str:
    assert breach.evidence.test is not None
    worse = breach.evidence.test.comparison.worse
    clauses = []
    in_whole_run = [worsened(change) for change in worse if change.scenario is None]
    if in_whole_run:
        clauses.append(", and ".join(in_whole_run))
    in_scenarios = [change for change in worse if change.scenario is not None]
    if in_scenarios:
        surest = in_scenarios[0]
        clause = f"in {excerpt(str(surest.scenario))}, {worsened(surest)}"
        others = {change.scenario for change in in_scenarios} - {surest.scenario}
        if others:
            clause += f", and {plural(len(others), 'other scenario')} got worse"
        clauses.append(clause)
    return "; ".join(clauses)


def _under_the_floor(breach: Breach) -> str:
    return _floor_clause(breach.evidence, "under")


def _beyond_the_largest_drop(breach: Breach) -> str:
    return _drop_clause(breach.evidence, "beyond")


def _lacks_samples(breach: Breach) -> str:
    evidence = breach.evidence
    assert evidence.test is not None
    subject = "the run as a whole"
    if not evidence.test.doubt.whole_run:
        subject = _scenario_names(breach)
    wanted = plural(len(evidence.test.wanted), "more sample")
    return f"the new answers look worse in {subject}, and the gate lacks the {wanted} that it takes next"


def _broken_scenario(breach: Breach) -> str:
    return f"{_scenario_names(breach)} passed every sample of the baseline, and missed every new one"


def _large_drop_in_doubt(breach: Breach) -> str:
    test = breach.evidence.test
    assert test is not None
    assert test.doubt.large_drop is not None
    limit = f"{setting('max_repeats', str(breach.evidence.run.max_repeats))} allows no more samples"
    if test.answers_repeat:
        limit = "the model repeats its answers"
    return f"the pass rate fell by {100 * test.doubt.large_drop:.1f} points, which may be chance, and {limit}"


def _other_scorer(breach: Breach) -> str:
    evidence = breach.evidence
    assert evidence.baseline is not None
    return f"the scorer was {excerpt(evidence.baseline.scorer)} and is now {evidence.run.provenance.scorer}"


def _outdated(breach: Breach) -> str:
    findings = [breach.evidence.checks[key].finding for key in breach.keys]
    improved = findings.count("improved")
    new = findings.count("new_item")
    counts = {"improved": improved, "new or edited": new, "with other recordings": len(findings) - improved - new}
    parts = []
    for kind, count in counts.items():
        if count:
            parts.append(f"{count:,} {kind}")
    return f"the baseline is out of date for {plural(len(findings), 'item')} ({', '.join(parts)})"


def _incomplete(breach: Breach) -> str:
    return unfinished(breach.evidence.run)


class RuleWording(NamedTuple):
    """A rule's heading on the page, and its sentence."""

    title: str
    sentence: Callable[[Breach], str]


RULE_WORDING = {
    "never_leak": RuleWording("A never_leak fragment leaked", _counting("a fragment marked never_leak leaked in {}")),
    "regressed": RuleWording("The code made items worse", _counting("{} regressed with no new model answer")),
    "test": RuleWording("The new answers are worse", _tests_worse),
    "fail_under": RuleWording("The pass rate is too low", _under_the_floor),
    "max_drop": RuleWording("The pass rate fell too far", _beyond_the_largest_drop),
    "lacks_samples": RuleWording("More samples are needed", _lacks_samples),
    "broken_scenario": RuleWording("A scenario stopped passing", _broken_scenario),
    "undecided": RuleWording("Too few samples to decide", _large_drop_in_doubt),
    "edited_miss": RuleWording(
        "Edited or renamed items missed", _counting("{} passed before an edit or a rename, and missed after it")
    ),
    "unexplained": RuleWording(
        "The code or the scorer made items worse",
        _counting("{} changed, and a version 1 baseline cannot tell whether your code or the newer scorer did it"),
    ),
    "other_scorer": RuleWording("Another scorer was chosen", _other_scorer),
    "new_miss": RuleWording("New items missed", _counting("{} missed with no entry in the baseline")),
    "skipped": RuleWording("Baseline items were skipped", _counting("the run skipped {} of the baseline")),
    "unreached": RuleWording("Baseline items did not run", _counting("{} of the baseline did not run")),
    "gone": RuleWording("Baseline items are gone", _counting("the run no longer has {} of the baseline")),
    "rescored": RuleWording(
        "The scorer changed",
        _counting("the same text scores differently in {}, as the scorer or the judge has changed"),
    ),
    "outdated": RuleWording("The baseline is out of date", _outdated),
    "incomplete": RuleWording("The run did not finish", _incomplete),
}
RULE_TITLES = {name: words.title for name, words in RULE_WORDING.items()}
RULE_TITLES["unwritable"] = "The baseline was not written"


def sentence(breach: Breach) -> str:
    """Say how a rule was broken, and against which baseline if that is not the run's own."""
    text = RULE_WORDING[breach.rule.name].sentence(breach)
    if breach.evidence.name:
        return f"against {excerpt(breach.evidence.name)}, {text}"
    return text


def _scenario_names(breach: Breach) -> str:
    pairs = breach.evidence.tested_pairs
    names = sorted({pairs[key].after[0].scenario_id for key in breach.keys})
    shown = ", ".join(map(excerpt, names[:_MOST_NAMED_SCENARIOS]))
    if len(names) > _MOST_NAMED_SCENARIOS:
        shown += f" and {len(names) - _MOST_NAMED_SCENARIOS:,} more"
    return shown


# The other clauses of the verdict line.


def trend(evidence: Evidence) -> str:
    """Sum up a passing run in a word or two."""
    if evidence.test:
        if evidence.test.comparison.metrics["strict_pass"].better:
            return "improved"
        return "no significant drop"
    if evidence.having("improved"):
        return "improved"
    return "unchanged"


def unseen_drop(evidence: Evidence) -> list[str]:
    """Say how large a drop the statistical test could have missed, if there was a test."""
    if evidence.test is None or evidence.test.wanted:
        return []
    comparison = evidence.test.comparison
    return [f"{unseen(comparison)} in the {plural(comparison.items, 'item')} sampled anew"]


def limits_kept(evidence: Evidence) -> list[str]:
    """Say how a passing run stands to each limit that is set."""
    clauses = []
    if evidence.criteria.fail_under is not None:
        clauses.append(_floor_clause(evidence, "not under"))
    if evidence.criteria.max_drop is not None and evidence.samples.after:
        clauses.append(_drop_clause(evidence, "within"))
    return clauses


def _floor_clause(evidence: Evidence, relation: str) -> str:
    return f"the pass rate of {evidence.pass_rate:.1%} is {relation} {evidence.criteria.fail_under:.1%}"


def _drop_clause(evidence: Evidence, relation: str) -> str:
    points = -100 * evidence.drop + 0  # Adding 0 turns -0.0 into 0.0.
    return f"the pass rate moved {points:+.1f} points, {relation} the {evidence.criteria.max_drop:.1%} limit"


def accepted_leaks(evidence: Evidence) -> list[str]:
    """Say that `never_leak` fragments still leak, and why that was accepted."""
    if evidence.baseline is None:
        return []
    keys = []
    reasons: list[str | None] = []
    for key, check in evidence.checks.items():
        if check.marked_leaks and key not in evidence.forbidden_leaks:
            keys.append(key)
            reasons += map(evidence.baseline.reason_for, check.marked_leaks)
    if not keys:
        return []
    quoted = ", ".join(quote(reason) for reason in dict.fromkeys(reasons) if reason)
    return [f"a fragment marked never_leak still leaks in {plural(len(keys), 'item')}, accepted: {quoted}"]


def acceptances(accepted: Sequence[Acceptance]) -> list[str]:
    """Give each reason once, with what it was given for."""
    findings_by_reason: dict[str, list[str]] = {}
    for acceptance in accepted:
        findings_by_reason.setdefault(acceptance.reason, []).append(excerpt(acceptance.finding, _LONGEST_REASON))
    clauses = []
    for reason, findings in findings_by_reason.items():
        clauses.append(f"accepted: {quote(reason)} ({'; '.join(findings)})")
    return clauses


def quote(reason: str) -> str:
    return f'"{excerpt(reason, _LONGEST_REASON)}"'


def differences(evidence: Evidence) -> list[str]:
    """Say how the run's scorer, judge, model, parameters and generator differ from the baseline's."""
    if evidence.baseline is None:
        return []
    clauses = []
    for name, then, now in evidence.baseline.differences(evidence.run.provenance):
        clauses.append(f"{excerpt(name)} was {_value(then)} and is now {_value(now)}")
    return clauses


def _value(value: object) -> str:
    if value is None:
        return "none"
    return excerpt(as_text(value))


# What to do next.


def advice(breaches: Sequence[Breach], phrasing: Phrasing) -> str | None:
    """Say what would settle a run that broke these rules, where a plain update would not."""
    rules = {breach.rule.name for breach in breaches}
    on_update = {breach.rule.on_update for breach in breaches}
    if "unreached" in rules:
        return "Add --pg to run the built-in suite, and mend any test file that could not be collected."
    if "refuses" in on_update:
        return None
    if "lacks_samples" in rules:
        return _how_to_get_samples(breaches[0].evidence.run)
    if "needs_reason" in on_update:
        return f"Fix it. Or, if it is meant, accept it with {_update_with_reason(phrasing)}"
    return None


def update_advice(phrasing: Phrasing) -> str:
    """Ask for an update after a live run that passed."""
    how = setting("update_baseline")
    if phrasing.update_command:
        how = f"`{phrasing.update_command}`"
    return f"A replay must equal its baseline. If you keep these recordings, update it with {how}"


def _how_to_get_samples(run: Run) -> str:
    how = f"Run again with {setting('record', 'missing')} and a key to take them, and commit their recordings."
    errors = [result.error for result in run.extra_samples if result.error]
    if not errors:
        return how
    cause = errors[0].partition("\n")[0]
    return f"An extra sample got no answer: {excerpt(cause, 300)}\n{how}"


def _update_with_reason(phrasing: Phrasing) -> str:
    reason = setting("accept", "REASON")
    if phrasing.update_command:
        return f"`{phrasing.update_command} {reason}`"
    return f"{setting('update_baseline')} and {reason}"


# Single samples.


def failure(check: ItemCheck, forbidden_leaks: Iterable[Leak], names: FragmentNames) -> str:
    """Say why one sample fails the gate by itself."""
    name_fragment = partial(names.name, check.outcome.evaluation_id)
    clauses = []
    for leak in forbidden_leaks:
        clause = RoleChange(leak.role, "new_leak", (leak.fragment_id,)).describe(name_fragment)
        clause += ", marked never_leak"
        if leak not in check.forbidden_leaks:
            clause += ", more often than was accepted"
        clauses.append(clause)
    if clauses:
        return "; ".join(clauses)
    return change_of(check, names, only_worse=True)


def change_of(check: ItemCheck, names: FragmentNames, *, only_worse: bool = False) -> str:
    """Say how one sample differs from the baseline's."""
    assert check.before is not None
    clauses = []
    if check.before.passed and not check.outcome.passed:
        clauses.append("it no longer passes")
    elif check.outcome.passed and not check.before.passed:
        clauses.append("it now passes")
    name_fragment = partial(names.name, check.outcome.evaluation_id)
    for change in role_changes(check.before, check.outcome):
        if change.worse or not only_worse:
            clauses.append(change.describe(name_fragment))
    return "; ".join(clauses)
