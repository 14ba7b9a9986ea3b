"""The `robust` scorer: strict about information, lenient about form, in any script and with no download."""

from collections.abc import Mapping
from dataclasses import replace

from ..._support.text import excerpt
from ...benchmark.types import Evaluation, Task
from ..reasoning import split_reasoning
from ..types import Score, tally
from .assignment import read_assignment
from .finder import Findings, FragmentFinder
from .role_names import RoleNames
from .sections import Sections, split_sections
from .undecided import Judge, Undecided

_UNFINISHED = "the answer ends inside its reasoning, so there is no answer"


class RobustScorer:
    name = "robust"
    revision = 2

    def __init__(self, judge: Judge | None = None) -> None:
        self._judge = judge

    def score(self, evaluation: Evaluation, task: Task, answer: str) -> Score:
        if task == "prompt_writing":
            return score_markdown(evaluation, answer, judge=self._judge)
        reply = split_reasoning(answer)
        if reply.unfinished:
            return tally(evaluation.key, {}, format_error=_UNFINISHED)
        fragment_ids = {fragment.id for fragment in evaluation.fragments}
        assignment = read_assignment(reply.answer, RoleNames(evaluation.roles), fragment_ids)
        return tally(evaluation.key, assignment.given, format_error=assignment.format_error)

    def score_prompts(self, evaluation: Evaluation, prompts: Mapping[str, str]) -> Score:
        return score_prompts(evaluation, prompts, judge=self._judge)


def score_markdown(
    evaluation: Evaluation, answer: str, *, every_role: bool = False, judge: Judge | None = None
) -> Score:
    """Score prompts that come as one text. With `every_role`, even a role that needs nothing must have a heading."""
    reply = split_reasoning(answer)
    if reply.unfinished:
        return tally(evaluation.key, {}, format_error=_UNFINISHED)
    sections = _sections(evaluation, reply.answer)
    if not sections.headed:
        return _score(evaluation, sections.texts, f"no heading names a role, as `# {evaluation.roles[0]}` would", judge)
    absent = [role for role in evaluation.roles if role not in sections.headed]
    format_error = None
    if absent and every_role:
        format_error = f"no heading names {excerpt(absent[0])}, so its prompt could not be checked"
    elif absent and (lost := _sections(evaluation, reply.reasoning).headed.intersection(absent)):
        format_error = f"the only prompt for {excerpt(min(lost))} is in the reasoning"
    score = _score(evaluation, sections.texts, format_error, judge)
    lacking = [role for role in absent if score.roles[role].missing and not format_error]
    return replace(score, notes=(*score.notes, *(f"no heading names {excerpt(role)}" for role in lacking)))


def score_prompts(
    evaluation: Evaluation, prompts: Mapping[str, str], *, every_role: bool = False, judge: Judge | None = None
) -> Score:
    """Score prompts that are already split by role. All of each one reaches its role, headings and reasoning too."""
    names = RoleNames(evaluation.roles)
    parts: dict[str, list[str]] = {role: [] for role in evaluation.roles}
    format_error = None
    for key, prompt in prompts.items():
        if (role := names.of_key(key)) is None:
            format_error = format_error or f'the key "{excerpt(key, 40)}" names no role'
        else:
            parts[role].append(prompt)
    texts = {role: "\n\n".join(texts) for role, texts in parts.items()}
    if every_role and (absent := [role for role, text in texts.items() if not text.strip()]):
        format_error = format_error or f"there is no prompt for {excerpt(', '.join(absent))}, so nothing was checked"
    return _score(evaluation, texts, format_error, judge)


def find_fragments(evaluation: Evaluation, prompts: Mapping[str, str]) -> dict[str, Findings]:
    """Return what the rules find in each role's prompt."""
    key = evaluation.key
    fragments = {fragment.id: fragment.text for fragment in evaluation.fragments}
    finder = FragmentFinder(fragments, values=key.values, background=evaluation.background, roles=evaluation.roles)
    return {role: finder.read(prompts[role], needed, key.may_see.get(role, ())) for role, needed in key.needs.items()}


def _sections(evaluation: Evaluation, answer: str) -> Sections:
    sources = [evaluation.background, *(fragment.text for fragment in evaluation.fragments)]
    return split_sections(answer, RoleNames(evaluation.roles), sources)


def _score(evaluation: Evaluation, prompts: Mapping[str, str], format_error: str | None, judge: Judge | None) -> Score:
    findings = find_fragments(evaluation, prompts)
    judged = {}
    if judge:
        asked = _undecided(evaluation, prompts, findings)
        for prompt, found in zip(asked, judge.decide(asked), strict=True):
            judged[prompt.role] = found.given
            findings[prompt.role].given.update(found.given)
            findings[prompt.role].evidence.update(found.evidence)
    given = {role: found.given for role, found in findings.items()}
    evidence = {role: found.evidence for role, found in findings.items()}
    score = tally(evaluation.key, given, evidence=evidence, judged=judged, format_error=format_error)
    # A needed fragment that arrived is in no list of findings, so a note says that it rests on the judge.
    notes = (
        f"{excerpt(name)} counts as given to {excerpt(role)}, since {found.evidence[name]}"
        for role, found in score.roles.items()
        for name in found.judged
        if name not in found.leaked
    )
    return replace(score, notes=tuple(notes))


def _undecided(evaluation: Evaluation, prompts: Mapping[str, str], findings: Mapping[str, Findings]) -> list[Undecided]:
    key, texts = evaluation.key, {fragment.id: fragment.text for fragment in evaluation.fragments}
    asked = []
    for role, found in findings.items():
        if found.undecided and prompts[role].strip():
            visible = {*key.needs[role], *key.may_see.get(role, ())}
            known = [text for name, text in texts.items() if name in visible and name not in found.undecided]
            needed = {name: text for name, text in texts.items() if name in found.undecided and name in visible}
            forbidden = {name: text for name, text in texts.items() if name in found.undecided and name not in visible}
            background = [evaluation.background] if evaluation.background else []
            asked.append(Undecided(role, prompts[role], background + known, needed, forbidden))
    return asked
