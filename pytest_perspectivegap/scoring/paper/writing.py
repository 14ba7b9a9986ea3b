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
    sections: dict[str, str]
    ignored: str
    """The text that is in no role's section."""
    shares: dict[str, dict[str, float]]
    given: dict[str, list[str]]


def as_markdown(prompts: Mapping[str, str]) -> str:
    """One answer, in which nothing inside a prompt can end its section or pass for reasoning."""
    sections = (f"# {role}\n\n" + _HEADING.sub(r" \g<0>", prompt) for role, prompt in prompts.items())
    return "\n\n".join(sections).replace("</think>", r"<\/think>") + "\n"


def read_writing(key: AnswerKey, fingerprints: Fingerprints, answer: str) -> Writing:
    preamble, *parts = _HEADING.split(answer)
    sections: dict[str, str] = {}
    ignored = [preamble]
    for heading, body in zip(parts[::2], parts[1::2], strict=True):
        name = heading.rstrip()
        ignored.append(sections.get(name, "") if name in key.needs else body)
        sections[name] = body
    shares = {role: fingerprints.shares(sections.get(role, "")) for role in key.needs}
    given = {
        role: [
            each
            for each, share in shares[role].items()
            if share >= (GIVEN_AT if each in needed else LEAKED_AT) and each not in key.may_see.get(role, ())
        ]
        for role, needed in key.needs.items()
    }
    return Writing(sections, "\n".join(ignored), shares, given)


def score_writing(evaluation: Evaluation, fingerprints: Fingerprints, answer: str) -> Score:
    key = evaluation.key
    writing = read_writing(key, fingerprints, answer)
    evidence = {
        role: {
            each: f"only {shares[each]:.0%} of its distinctive wording is there"
            for each in key.needs[role]
            if LEAKED_AT <= shares[each] < GIVEN_AT
        }
        for role, shares in writing.shares.items()
    }
    unheaded = [role for role, needed in key.needs.items() if needed and role not in writing.sections]
    format_error = f'there is no line "# {excerpt(unheaded[0])}"' if unheaded else None
    score = tally(key, writing.given, evidence=evidence, format_error=format_error)
    note = _unseen_leak(key, fingerprints, writing) if score.passed else _unseen_pass(evaluation, fingerprints, answer)
    return replace(score, notes=(note,)) if note else score


def _unseen_leak(key: AnswerKey, fingerprints: Fingerprints, writing: Writing) -> str | None:
    outside = [
        fragment_id
        for fragment_id, share in fingerprints.shares(writing.ignored).items()
        if share >= LEAKED_AT and not all(fragment_id in needed for needed in key.needs.values())
    ]
    if not outside:
        return None
    return (
        f"passes only because the paper scorer ignores text outside the role sections, which holds "
        f"{', '.join(outside)}; the robust scorer reads it"
    )


def _unseen_pass(evaluation: Evaluation, fingerprints: Fingerprints, answer: str) -> str | None:
    """Would the answer pass with its near-miss headings put right, or with the background taken out?"""
    roles = {_bare(role): role for role in evaluation.roles}
    near_misses = []

    def put_right(line: re.Match[str]) -> str:
        role = roles.get(_bare(line[0]))
        if role is None or line[0].rstrip() == f"# {role}":
            return line[0]
        near_misses.append(f'the heading "{excerpt(line[0])}" is not exactly "# {excerpt(role)}"')
        return f"# {role}"

    def passes(mended: str) -> bool:
        key = evaluation.key
        return mended != answer and tally(key, read_writing(key, fingerprints, mended).given).passed

    if passes(_NEAR_HEADING.sub(put_right, answer)):
        cause = near_misses[0]
    elif evaluation.background and passes(answer.replace(evaluation.background, "")):
        cause = "the repeated background resembles a fragment"
    else:
        return None
    return f"fails only because {cause}; the robust scorer allows that"


def _bare(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def writing_details(key: AnswerKey, writing: Writing) -> dict[str, Any]:
    """The fields that the reference's score row has for this task."""
    per_role = {}
    for role, needed in key.needs.items():
        expected, given = set(needed), set(writing.given[role])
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
