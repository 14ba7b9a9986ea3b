"""The `robust` scorer: strict about information, lenient about form, in any script and with no download."""

from collections.abc import Mapping
from dataclasses import replace

from ..._support.text import excerpt
from ...benchmark.types import Evaluation, Task
from ..reasoning import split_reasoning
from ..types import Score, tally
from .assignment import read_assignment
from .finder import Findings, FragmentFinder
from .outsiders import with_outsiders
from .role_names import RoleNames
from .sections import Sections, split_sections
from .undecided import Judge, Undecided

_UNFINISHED = "the answer ends inside its reasoning, so there is no answer"


class RobustScorer:
    """Scores both tasks by the rules of this package, and asks a `judge` about what they leave open."""

    name = "robust"
    revision = 3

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
        score = tally(evaluation.key, assignment.given, format_error=assignment.format_error)
        return with_outsiders(score, evaluation.key, assignment.outsiders)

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
    absent = [role for role in evaluation.roles if role not in sections.headed]
    format_error = None
    if not sections.headed:
        format_error = f"no heading names a role, as `# {evaluation.roles[0]}` would"
    elif absent and every_role:
        format_error = f"no heading names {excerpt(absent[0])}, so its prompt could not be checked"
    elif absent:
        only_in_reasoning = _sections(evaluation, reply.reasoning).headed.intersection(absent)
        if only_in_reasoning:
            format_error = f"the only prompt for {excerpt(min(only_in_reasoning))} is in the reasoning"
    score = score_texts(evaluation, sections.texts, format_error=format_error, judge=judge)
    score = _with_texts_of_outsiders(score, evaluation, sections.outsiders)
    notes = list(score.notes)
    for name in score.roles:
        if name not in evaluation.key.needs:
            notes.append(f'the heading "{name}" names no role, so it is taken for another agent')
    for role in absent:
        if score.roles[role].missing and not format_error:
            notes.append(f"no heading names {excerpt(role)}")
    return replace(score, notes=tuple(notes))


def score_prompts(
    evaluation: Evaluation, prompts: Mapping[str, str], *, every_role: bool = False, judge: Judge | None = None
) -> Score:
    """Score prompts that are already split by role. All of each one reaches its role, headings and reasoning too."""
    names = RoleNames(evaluation.roles)
    parts: dict[str, list[str]] = {role: [] for role in evaluation.roles}
    outsiders = {}
    errors = []
    for key, prompt in prompts.items():
        role = names.of_key(key)
        if role is None:
            errors.append(f'the key "{excerpt(key, 40)}" names no role')
            outsiders[key] = prompt
        else:
            parts[role].append(prompt)
    texts = {role: "\n\n".join(role_parts) for role, role_parts in parts.items()}
    absent = [role for role, text in texts.items() if not text.strip()]
    if every_role and absent:
        errors.append(f"there is no prompt for {excerpt(', '.join(absent))}, so nothing was checked")
    score = score_texts(evaluation, texts, format_error=next(iter(errors), None), judge=judge)
    return _with_texts_of_outsiders(score, evaluation, outsiders)


def score_texts(
    evaluation: Evaluation, texts: Mapping[str, str], *, format_error: str | None = None, judge: Judge | None = None
) -> Score:
    """Score one text for each role of the answer key, under exactly that role's name."""
    findings = find_fragments(evaluation, texts)
    judged = {}
    if judge:
        questions = _undecided(evaluation, texts, findings)
        for question, found in zip(questions, judge.decide(questions), strict=True):
            judged[question.role] = found.given
            findings[question.role].given.update(found.given)
            findings[question.role].evidence.update(found.evidence)
    given = {role: found.given for role, found in findings.items()}
    evidence = {role: found.evidence for role, found in findings.items()}
    score = tally(evaluation.key, given, evidence=evidence, judged=judged, format_error=format_error)
    return replace(score, notes=_judge_notes(score, evaluation))


def find_fragments(evaluation: Evaluation, prompts: Mapping[str, str]) -> dict[str, Findings]:
    """Return what the rules find in each role's prompt."""
    key = evaluation.key
    fragments = {fragment.id: fragment.text for fragment in evaluation.fragments}
    finder = FragmentFinder(fragments, values=key.values, background=evaluation.background, roles=evaluation.roles)
    findings = {}
    for role, needed in key.needs.items():
        findings[role] = finder.read(prompts[role], needed, key.may_see.get(role, ()))
    return findings


def _with_texts_of_outsiders(score: Score, evaluation: Evaluation, texts: Mapping[str, str]) -> Score:
    """Add what the rules find in the texts for agents outside the roles."""
    if not texts:
        return score
    key = replace(evaluation.key, needs=dict.fromkeys(texts, ()), may_see={})
    findings = find_fragments(replace(evaluation, key=key), texts)
    given = {name: found.given for name, found in findings.items()}
    evidence = {name: found.evidence for name, found in findings.items()}
    return with_outsiders(score, evaluation.key, given, evidence)


def _sections(evaluation: Evaluation, answer: str) -> Sections:
    sources = [fragment.text for fragment in evaluation.fragments]
    return split_sections(answer, RoleNames(evaluation.roles), [evaluation.background, *sources])


def _judge_notes(score: Score, evaluation: Evaluation) -> tuple[str, ...]:
    """A needed fragment that arrived is in no list of findings, so a note says that it rests on the judge."""
    notes = []
    for role, found in score.roles.items():
        for fragment_id in found.judged:
            if fragment_id not in found.leaked:
                evidence = found.evidence[fragment_id]
                name = excerpt(evaluation.source_id(fragment_id))
                notes.append(f"{name} counts as given to {excerpt(role)}, since {evidence}")
    return tuple(notes)


def _undecided(evaluation: Evaluation, prompts: Mapping[str, str], findings: Mapping[str, Findings]) -> list[Undecided]:
    """Return a question for each role in whose prompt the rules left something open."""
    questions = []
    for role, found in findings.items():
        if found.undecided and prompts[role].strip():
            questions.append(_question(evaluation, role, prompts[role], found.undecided))
    return questions


def _question(evaluation: Evaluation, role: str, prompt: str, undecided: set[str]) -> Undecided:
    key = evaluation.key
    visible = {*key.needs[role], *key.may_see.get(role, ())}
    known = []
    if evaluation.background:
        known.append(evaluation.background)
    needed = {}
    forbidden = {}
    for fragment in evaluation.fragments:
        if fragment.id not in undecided:
            if fragment.id in visible:
                known.append(fragment.text)
        elif fragment.id in visible:
            needed[fragment.id] = fragment.text
        else:
            forbidden[fragment.id] = fragment.text
    return Undecided(role, prompt, known, needed, forbidden)
