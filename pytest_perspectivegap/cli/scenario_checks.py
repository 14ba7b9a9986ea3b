"""What would make the scores of a well-formed scenario meaningless."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from .._support.text import excerpt
from ..benchmark.scenario_files import ScenarioFile
from ..benchmark.scenario_sections import BACKGROUND
from ..benchmark.types import Evaluation, Fragment, Scenario, Task
from ..scoring.reasoning import split_reasoning
from ..scoring.robust.finder import FragmentFinder
from ..scoring.robust.passages import Source
from ..scoring.robust.scorer import RobustScorer, score_prompts
from ..scoring.robust.values.declared import DeclaredValue
from ..scoring.robust.values.index import indexed
from ..scoring.types import Score

Problem = tuple[int, str]
"""A line of the scenario's file, and what is wrong there."""


def scoring_problems(file: ScenarioFile, pool: Sequence[Fragment]) -> Iterator[Problem]:
    """Yield each reason why a right answer could miss, or a wrong one pass. `pool` holds the distractors."""
    scenario = file.scenario
    # The fragments are not shuffled, so that messages name them as the file does.
    evaluation = Evaluation(
        scenario.id, 0, None, scenario.background, scenario.roles, scenario.fragments, scenario.key, {}
    )
    if not any(scenario.needs.values()):
        yield file.lines["roles"], "no role needs any fragment, so an empty answer would pass"

    ids_by_words = defaultdict(list)
    for fragment in scenario.fragments:
        ids_by_words[_words(fragment.text)].append(fragment.id)
    distinct_ids = []
    for words, fragment_ids in ids_by_words.items():
        first_id, *later_ids = fragment_ids
        if not words:
            for name in fragment_ids:
                yield file.lines[name], f"{name} holds no word or number, so no scorer can find it in a prompt"
        elif later_ids:
            for name in later_ids:
                yield file.lines[name], f"{name} has the same words as {first_id}, so no scorer can tell them apart"
        else:
            distinct_ids.append(first_id)

    yield from _needless_never_leak_marks(file)
    yield from _ambiguous_values(file)
    yield from _overlaps_with_distractors(file, pool)
    yield from _perfect_answer_problems(file, evaluation)
    yield from _unseen_leaks(file, evaluation, distinct_ids)


def stray_values(file: ScenarioFile) -> Iterator[Problem]:
    """Yield the declared values that their own fragment lacks. Each is a typo, or another word that is meant."""
    for fragment in file.scenario.fragments:
        for value in file.scenario.values.get(fragment.id, ()):
            if not _holds_value(fragment.text, value):
                cause = f"{fragment.id} does not hold its value `{excerpt(value)}`; check the spelling"
                yield file.lines[f"values.{fragment.id}"], cause


def _words(text: str) -> tuple[str, ...]:
    return tuple(Source(text).keys)


def _holds_value(text: str, value: str) -> bool:
    return any(DeclaredValue(value).find(indexed(text)))


def _texts_by_id(scenario: Scenario) -> dict[str, str]:
    return {fragment.id: fragment.text for fragment in scenario.fragments}


def _allowed_ids(scenario: Scenario, role: str) -> tuple[str, ...]:
    return (*scenario.needs[role], *scenario.may_see.get(role, ()))


def _roles_forbidden(scenario: Scenario, fragment_id: str) -> list[str]:
    return [role for role in scenario.needs if fragment_id not in _allowed_ids(scenario, role)]


def _needless_never_leak_marks(file: ScenarioFile) -> Iterator[Problem]:
    for name in file.scenario.never_leak:
        if not _roles_forbidden(file.scenario, name):
            yield file.lines[f"never_leak.{name}"], f"{name} is in `never_leak`, but every role needs it or may see it"


def _ambiguous_values(file: ScenarioFile) -> Iterator[Problem]:
    """Yield the declared values that a role could rightly be told, though their fragment is forbidden to it."""
    scenario = file.scenario
    texts = _texts_by_id(scenario)
    for name, values in scenario.values.items():
        allowed_texts = {"the background, which any prompt may repeat": scenario.background}
        for role in _roles_forbidden(scenario, name):
            for allowed_id in _allowed_ids(scenario, role):
                allowed_texts[f"{allowed_id}, which {role} may be given"] = texts[allowed_id]
        for value in values:
            places = [place for place, text in allowed_texts.items() if _holds_value(text, value)]
            if places:
                cause = f"the value `{excerpt(value)}` cannot tell {name} apart: it is also in {places[0]}"
                yield file.lines[f"values.{name}"], cause


def _overlaps_with_distractors(file: ScenarioFile, pool: Sequence[Fragment]) -> Iterator[Problem]:
    texts = {BACKGROUND: file.scenario.background, **_texts_by_id(file.scenario)}
    for distractor in pool:
        for name, text in texts.items():
            # Either may be the short one that the other holds.
            evidence = _evidence_of(text, within=distractor.text) or _evidence_of(distractor.text, within=text)
            if evidence:
                yield file.lines[name], f"the distractor `{excerpt(distractor.id)}` overlaps {name}; {evidence}"


def _evidence_of(text: str, *, within: str) -> str | None:
    findings = FragmentFinder({"text": text}, wording_only=True).read(within)
    return findings.evidence.get("text")


def _perfect_answer_problems(file: ScenarioFile, evaluation: Evaluation) -> Iterator[Problem]:
    texts = _texts_by_id(file.scenario)
    paragraphs = []
    for role, needed_ids in evaluation.key.needs.items():
        paragraphs.append(f"# {role}")
        paragraphs += [texts[name] for name in needed_ids]
    answers: dict[Task, str] = {
        "role_assignment": json.dumps(evaluation.key.needs),
        "prompt_writing": "\n\n".join(paragraphs),
    }
    for task, answer in answers.items():
        score = RobustScorer().score(evaluation, task, answer)
        if score.passed:
            continue
        line = file.lines["roles"]
        cause = excerpt(_mistakes(score), 300)
        ids_with_tags = [name for name, text in texts.items() if _marks_reasoning(text)]
        if task == "prompt_writing" and ids_with_tags:
            line = file.lines[ids_with_tags[0]]
            cause = "a tag such as `</think>` in it makes the answer read as reasoning"
        yield line, f"the perfect answer to {task} does not pass: {cause}"


def _mistakes(score: Score) -> str:
    mistakes = []
    if score.format_error:
        mistakes.append(score.format_error)
    for role, role_score in score.roles.items():
        mistakes += [f"{role} lacks {name}" for name in role_score.missing]
        mistakes += [f"{role} is given {name}" for name in role_score.leaked]
    return "; ".join(mistakes)


def _marks_reasoning(text: str) -> bool:
    return bool(split_reasoning(f"# role\n{text}").reasoning)


def _unseen_leaks(file: ScenarioFile, evaluation: Evaluation, fragment_ids: Sequence[str]) -> Iterator[Problem]:
    """Give every role everything. A fragment that is not reported as leaked then could never be."""
    texts = _texts_by_id(file.scenario)
    everything = "\n\n".join(texts.values())
    score = score_prompts(evaluation, dict.fromkeys(evaluation.roles, everything))
    background = Source(evaluation.background)
    for name in fragment_ids:
        roles = [role for role in _roles_forbidden(file.scenario, name) if name not in score.roles[role].leaked]
        if not roles:
            continue
        if background.holds(Source(texts[name]).keys):
            cause = "the background holds all its words"
        else:
            cause = "what they need or may see already holds all its words"
        yield file.lines[name], f"a leak of {name} to {', '.join(roles)} could not be seen: {cause}"
