"""Prompt writing by the reference's rules, and a note wherever a known blind spot of theirs decides."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..._support.text import excerpt
from ...benchmark.types import AnswerKey, Evaluation
from ..types import Score, tally
from .fingerprints import GIVEN_AT, LEAKED_AT, Fingerprints

_HEADING = re.compile(r"^# (.*)$", re.MULTILINE)
_NEAR_HEADING = re.compile(r"^[ \t]{0,3}(?:#|\*\*|__)[^\n]{1,200}$", re.MULTILINE)


@dataclass(frozen=True)
class Writing:
    """An answer as the reference reads it."""

    sections: dict[str, str]
    """By heading, the text below it."""
    ignored: str
    """The text that is in no role's section."""
    shares: dict[str, dict[str, float]]
    """By role and fragment id, how much of the fingerprint the role's section has."""
    given: dict[str, list[str]]


def as_markdown(prompts: Mapping[str, str]) -> str:
    """Join prompts into one answer, in which nothing inside a prompt can end its section or pass for reasoning."""
    sections = []
    for role, prompt in prompts.items():
        indented_headings = _HEADING.sub(r" \g<0>", prompt)
        sections.append(f"# {role}\n\n{indented_headings}")
    answer = "\n\n".join(sections) + "\n"
    return answer.replace("</think>", r"<\/think>")


def read_writing(key: AnswerKey, fingerprints: Fingerprints, answer: str) -> Writing:
    preamble, *parts = _HEADING.split(answer)
    sections: dict[str, str] = {}
    ignored = [preamble]
    for heading, body in zip(parts[::2], parts[1::2], strict=True):
        name = heading.rstrip()
        if name in key.needs:
            ignored.append(sections.get(name, ""))  # A role's later section replaces its earlier one.
        else:
            ignored.append(body)
        sections[name] = body
    shares = {}
    given = {}
    for role in key.needs:
        shares[role] = fingerprints.shares(sections.get(role, ""))
        given[role] = _given_fragments(key, role, shares[role])
    return Writing(sections, "\n".join(ignored), shares, given)


def _given_fragments(key: AnswerKey, role: str, shares: Mapping[str, float]) -> list[str]:
    given = []
    optional = key.may_see.get(role, ())
    for fragment_id, share in shares.items():
        threshold = GIVEN_AT if fragment_id in key.needs[role] else LEAKED_AT
        if share >= threshold and fragment_id not in optional:
            given.append(fragment_id)
    return given


def score_writing(evaluation: Evaluation, fingerprints: Fingerprints, answer: str) -> Score:
    key = evaluation.key
    writing = read_writing(key, fingerprints, answer)
    score = tally(key, writing.given, evidence=_partial_copies(key, writing), format_error=_format_error(key, writing))
    # A note says where the robust scorer would disagree.
    note = _unseen_leak(key, fingerprints, writing) if score.passed else _unseen_pass(evaluation, fingerprints, answer)
    if note:
        return replace(score, notes=(note,))
    return score


def _partial_copies(key: AnswerKey, writing: Writing) -> dict[str, dict[str, str]]:
    """Return the evidence, by role and fragment id, on needed fragments of which only a part is there."""
    evidence: dict[str, dict[str, str]] = {}
    for role, needed in key.needs.items():
        evidence[role] = {}
        for fragment_id in needed:
            share = writing.shares[role][fragment_id]
            if LEAKED_AT <= share < GIVEN_AT:
                evidence[role][fragment_id] = f"only {share:.0%} of its distinctive wording is there"
    return evidence


def _format_error(key: AnswerKey, writing: Writing) -> str | None:
    for role, needed in key.needs.items():
        if needed and role not in writing.sections:
            return f'there is no line "# {excerpt(role)}"'
    return None


def _unseen_leak(key: AnswerKey, fingerprints: Fingerprints, writing: Writing) -> str | None:
    """Return a note if the ignored text holds a fragment that some role must not have."""
    outside = []
    for fragment_id, share in fingerprints.shares(writing.ignored).items():
        if share >= LEAKED_AT and not all(fragment_id in needed for needed in key.needs.values()):
            outside.append(fragment_id)
    if not outside:
        return None
    return (
        f"passes only because the paper scorer ignores text outside the role sections, which holds "
        f"{', '.join(outside)}; the robust scorer reads it"
    )


def _unseen_pass(evaluation: Evaluation, fingerprints: Fingerprints, answer: str) -> str | None:
    """Return a note if the answer would pass with its misspelt headings put right, or without the background."""
    roles = {_bare(role): role for role in evaluation.roles}
    misspellings = []

    def put_right(line: re.Match[str]) -> str:
        heading = line[0]
        role = roles.get(_bare(heading))
        if role is None or heading.rstrip() == f"# {role}":
            return heading
        misspellings.append(f'the heading "{excerpt(heading)}" is not exactly "# {excerpt(role)}"')
        return f"# {role}"

    def passes(mended: str) -> bool:
        if mended == answer:
            return False
        writing = read_writing(evaluation.key, fingerprints, mended)
        return tally(evaluation.key, writing.given).passed

    if passes(_NEAR_HEADING.sub(put_right, answer)):
        cause = misspellings[0]
    elif evaluation.background and passes(answer.replace(evaluation.background, "")):
        cause = "the repeated background resembles a fragment"
    else:
        return None
    return f"fails only because {cause}; the robust scorer allows that"


def _bare(name: str) -> str:
    """Return only the letters and digits, in lower case."""
    return "".join(filter(str.isalnum, name.casefold()))


def writing_details(key: AnswerKey, writing: Writing) -> dict[str, Any]:
    """Return the fields that the reference's score row has for this task."""
    per_role = {}
    for role, needed in key.needs.items():
        expected = set(needed)
        given = set(writing.given[role])
        per_role[role] = {
            "pass": expected == given,
            "expected": sorted(expected),
            "detected": sorted(given & expected),
            "missing": sorted(expected - given),
            "extra": sorted(given - expected),
            "distractor_leak": sorted(given.intersection(key.distractor_ids)),
            "fractions": writing.shares[role],
        }
    return {"sections_found": sorted(writing.sections), "per_role": per_role}
