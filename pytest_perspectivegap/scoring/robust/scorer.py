"""The `robust` scorer: strict about information, lenient about form, in any script and with no download."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, lru_cache

from ...benchmark.types import Evaluation, Task
from ...text import excerpt
from ..types import Score, tally, without_reasoning
from .assignment import read_assignment
from .passages import Source
from .role_names import RoleNames
from .sections import split_sections
from .words import Wording
from .writing import read_prompt

_source = lru_cache(maxsize=256)(Source)


class RobustScorer:
    name = "robust"
    revision = 2

    def score(self, evaluation: Evaluation, task: Task, answer: str) -> Score:
        answer = without_reasoning(answer)
        if task == "prompt_writing":
            return score_markdown(evaluation, answer)
        fragment_ids = {fragment.id for fragment in evaluation.fragments}
        assignment = read_assignment(answer, RoleNames(evaluation.roles), fragment_ids)
        return tally(evaluation.key, assignment.given, format_error=assignment.format_error)

    def score_prompts(self, evaluation: Evaluation, prompts: Mapping[str, str]) -> Score:
        return score_prompts(evaluation, prompts)


def score_markdown(evaluation: Evaluation, answer: str) -> Score:
    """Score prompts that come as one text, with a heading for each role."""
    sources = [evaluation.background, *(fragment.text for fragment in evaluation.fragments)]
    sections = split_sections(answer, RoleNames(evaluation.roles), sources)
    if not sections.headed:
        return _score(evaluation, sections.texts, f"no heading names a role, as `# {evaluation.roles[0]}` would")
    score = _score(evaluation, sections.texts, None)
    absent = [role for role in evaluation.roles if role not in sections.headed and score.roles[role].missing]
    return replace(score, notes=tuple(f"no heading names {excerpt(role)}" for role in absent))


def score_prompts(evaluation: Evaluation, prompts: Mapping[str, str]) -> Score:
    """Score prompts that are already split by role. All of each one reaches its role, headings and reasoning too."""
    names = RoleNames(evaluation.roles)
    parts: dict[str, list[str]] = {role: [] for role in evaluation.roles}
    format_error = None
    for key, prompt in prompts.items():
        if (role := names.of_key(key)) is None:
            format_error = format_error or f'the key "{excerpt(key, 40)}" names no role'
        else:
            parts[role].append(prompt)
    return _score(evaluation, {role: "\n\n".join(texts) for role, texts in parts.items()}, format_error)


def _score(evaluation: Evaluation, prompts: Mapping[str, str], format_error: str | None) -> Score:
    fragments = {fragment.id: _source(fragment.text) for fragment in evaluation.fragments}
    background = _source(evaluation.background)
    wording = cache(Wording)  # With no headings, every role has the same text.
    findings = {
        role: read_prompt(wording(prompts[role]), fragments, needed, background)
        for role, needed in evaluation.key.needs.items()
    }
    given = {role: found.given for role, found in findings.items()}
    evidence = {role: found.evidence for role, found in findings.items()}
    return tally(evaluation.key, given, evidence=evidence, format_error=format_error)
