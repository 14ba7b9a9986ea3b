"""Updating the baseline. An update goes through the gate, and what the gate would not pass needs a reason."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from .._support.digests import digest
from .._support.text import plural
from ..analysis.outcomes import Outcome, item_key
from ..errors import InputError
from ..results import Run
from ..secrets.redactor import REDACTOR
from . import wording
from .baseline import VERSION, Acceptance, Baseline, Leak
from .decision import base_clauses, describe, figures, relevant_breaches, tally, with_settings_spelled
from .evidence import Criteria, Evidence, gather_evidence, items_of
from .loading import load_both_sides
from .rules import INCOMPLETE, NEVER_LEAK, Breach, find_breaches
from .verdict import Gate, Objection
from .wording import Phrasing

_LOCK_TIMEOUT = 120
_LEFT_ALONE = "the baseline is left as it was"


def update(
    run: Run, criteria: Criteria, path: Path, reason: str | None = None, phrasing: Phrasing | None = None
) -> Gate:
    """Write a run into the baseline at `path`, if the gate allows it, and say what changed.

    Args:
        run: The finished run. Only its planned samples are written.
        criteria: What the run is held against, with the baseline as it was when the run began.
        path: The baseline's file.
        reason: The user's reason for accepting what the gate would not pass.
        phrasing: How to word the verdict.
    """
    phrasing = phrasing or Phrasing()
    reason = reason and REDACTOR.text(reason)  # The file is committed.
    try:
        with _locked(path):
            gate = _update(run, criteria, path, reason, phrasing)
    except InputError as error:
        objection = Objection("unwritable", str(error))
        gate = Gate("none", [objection.text, _LEFT_ALONE], [objection])
    return with_settings_spelled(gate, phrasing)


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Keep other updates on this machine waiting, so that each reads what the last one wrote."""
    from filelock import FileLock

    # Beside the baseline, the lock's file would end up in a commit.
    name = digest(str(path.resolve()))
    lock = FileLock(Path(tempfile.gettempdir(), f"perspectivegap-baseline-{name}.lock"))
    try:
        lock.acquire(timeout=_LOCK_TIMEOUT)
    except OSError as error:
        raise InputError(f"{path} cannot be locked: {error}") from None
    try:
        yield
    finally:
        lock.release()


def _update(run: Run, at_start: Criteria, path: Path, reason: str | None, phrasing: Phrasing) -> Gate:
    """Refuse the update, or else write the run's samples over the stored ones. The caller holds the lock."""
    criteria = _as_stored_now(at_start, path)
    gathered = gather_evidence(run, criteria)
    own = gathered[0]
    breaches = find_breaches(gathered)
    if not run.complete:
        return _refusal(gathered, [Breach(INCOMPLETE, [], own)], phrasing)
    refused = [breach for breach in breaches if breach.rule.on_update == "refuses"]
    needing_reason = [breach for breach in breaches if breach.rule.on_update == "needs_reason"]
    if refused:
        return _refusal(gathered, refused, phrasing)
    if needing_reason and not reason:
        return _refusal(gathered, relevant_breaches(needing_reason), phrasing)

    old = _samples_in_file(criteria)
    fresh = {key: check.outcome for key, check in own.checks.items()}
    removed = _samples_to_remove(gathered, old, known_at_start=_samples_in_file(at_start))
    kept_keys = old.keys() - removed - fresh.keys()
    kept = {key: old[key] for key in kept_keys}
    samples = kept | fresh
    newly_accepted = [_acceptance(breach, str(reason), phrasing) for breach in needing_reason]
    accepted = _still_relevant(criteria.accepted, old, samples) + newly_accepted
    Baseline.of(run.provenance, samples, accepted).save(path)

    settled = [breach for breach in breaches if breach.rule.name not in ("outdated", "unreached")]
    gate = describe(gathered, settled, phrasing)
    written = f"{plural(len(fresh), 'item')} written to {path.name}"
    if kept:
        written += f", {len(kept):,} kept"
    if removed:
        written += f", {len(removed):,} removed"
    reasons = [written]
    reasons += figures(gate) or [f"{tally(fresh.values())} pass"]
    reasons += _what_else_was_written(own, settled)
    reasons += wording.acceptances(newly_accepted)
    if reason and not newly_accepted:
        reasons.append("nothing needed the reason, so it is not kept")
    reasons += wording.accepted_leaks(own)
    reasons += base_clauses(gate)
    return replace(
        gate,
        verdict="updated",
        reasons=reasons + gate.differences,
        accepted=[acceptance for acceptance in gate.accepted if acceptance in accepted] + newly_accepted,
        removed=sorted(removed),
        samples_wanted=[],
    )


def _as_stored_now(criteria: Criteria, path: Path) -> Criteria:
    """Read the file again, since another update may have written it while this run was under way."""
    baseline = criteria.baseline
    other_side = criteria.other_side
    if path.is_file():
        stored, other_side = load_both_sides(path)
        if stored != baseline:  # If they are equal, keep ours, which also has its `known_exchanges`.
            baseline = stored
    if baseline:
        # The file is about to be of the newest version, in which every `never_leak` leak has a reason.
        baseline = replace(baseline, version=VERSION)
    return replace(criteria, baseline=baseline, other_side=other_side)


def _refusal(gathered: Sequence[Evidence], breaches: Sequence[Breach], phrasing: Phrasing) -> Gate:
    gate = describe(gathered, breaches, phrasing)
    reasons = [objection.text for objection in gate.objections]
    return replace(gate, reasons=[*reasons, _LEFT_ALONE], advice=wording.advice(breaches, phrasing))


def _samples_in_file(criteria: Criteria) -> dict[str, Outcome]:
    samples: dict[str, Outcome] = {}
    for side in (criteria.other_side, criteria.baseline):
        if side:
            samples.update(side.items)
    return samples


def _samples_to_remove(
    gathered: Sequence[Evidence], old: Mapping[str, Outcome], known_at_start: Mapping[str, Outcome]
) -> set[str]:
    """Return the keys of the stored samples that the run has made obsolete without replacing them."""
    own = gathered[0]
    absent: set[str] = set()
    for evidence in gathered:
        absent.update(evidence.absent.gone, evidence.absent.skipped)
    # What another update added during this run is not this run's to remove.
    absent.intersection_update(known_at_start)

    # An item's other repeats describe a generator that is gone, unless this run only replayed the item.
    changed_items = set()
    for key, check in own.checks.items():
        if check.finding != "unchanged" or not check.same_recordings:
            changed_items.add(item_key(key))

    removed = set()
    for key in old.keys() - own.checks.keys():
        if key in absent or item_key(key) in changed_items:
            removed.add(key)
    return removed


def _acceptance(breach: Breach, reason: str, phrasing: Phrasing) -> Acceptance:
    """Return what the baseline keeps of a breach that the user has accepted with this reason."""
    evidence = breach.evidence
    items = set(items_of(breach.keys))
    if breach.rule.name == "test" and evidence.test:
        # The failure ended the looks. What was in doubt then must not be asked again against the base branch.
        items |= evidence.test.doubt.items
    leaks: set[Leak] = set()
    if breach.rule is NEVER_LEAK:
        for key in breach.keys:
            leaks.update(evidence.forbidden_leaks[key])
    finding = phrasing.spell(wording.sentence(breach))

    # With the earlier acceptances in its digest, the same reason given again is another acceptance.
    earlier = [acceptance.id for acceptance in evidence.criteria.accepted]
    if evidence.baseline:
        earlier += [acceptance.id for acceptance in evidence.baseline.accepted]
    texts = []
    for key, check in evidence.checks.items():
        if item_key(key) in items:
            texts.append(check.outcome.text)
    return Acceptance(
        id=digest([reason, finding, sorted(items), texts, earlier], 10),
        reason=reason,
        rule=breach.rule.name,
        finding=finding,
        items=tuple(sorted(items)),
        leaks=tuple(sorted(leaks)),
    )


def _still_relevant(
    accepted: Sequence[Acceptance], old: Mapping[str, Outcome], samples: Mapping[str, Outcome]
) -> list[Acceptance]:
    """Drop each acceptance whose items have been mended: this update changed some of them, and none misses."""
    missing_items = set()
    for key, outcome in samples.items():
        if not outcome.passed:
            missing_items.add(item_key(key))
    changed_items = set()
    for key, outcome in old.items():
        if key not in samples or not samples[key].scores_like(outcome):
            changed_items.add(item_key(key))
    relevant = []
    for acceptance in accepted:
        is_mended = missing_items.isdisjoint(acceptance.items) and changed_items.intersection(acceptance.items)
        if not is_mended:
            relevant.append(acceptance)
    return relevant


def _what_else_was_written(evidence: Evidence, breaches: Sequence[Breach]) -> list[str]:
    """Return the clauses about the changes that needed no reason."""
    clauses = []
    if evidence.edited:
        clauses.append(f"the text, key or distractors of {plural(len(evidence.edited), 'item')} changed")
    for breach in breaches:
        if breach.rule.name in ("new_miss", "rescored"):
            clauses.append(wording.sentence(breach))
    return clauses
