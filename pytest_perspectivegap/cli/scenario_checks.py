"""What would make the scores of a well-formed scenario meaningless."""

import json
from collections.abc import Iterator, Mapping, Sequence

from .._support.text import excerpt
from ..benchmark.scenario_files import ScenarioFile
from ..benchmark.scenario_sections import BACKGROUND
from ..benchmark.types import Evaluation, Fragment, Task
from ..scoring.reasoning import split_reasoning
from ..scoring.robust.finder import FragmentFinder
from ..scoring.robust.passages import Source
from ..scoring.robust.scorer import RobustScorer, score_prompts
from ..scoring.robust.values.declared import DeclaredValue
from ..scoring.robust.values.index import indexed

Problem = tuple[int, str]


def scoring_problems(file: ScenarioFile, pool: Sequence[Fragment]) -> Iterator[Problem]:
    scenario = file.scenario
    sources = {fragment.id: Source(fragment.text) for fragment in scenario.fragments}
    # Source ids are kept, so that messages name fragments as the file does.
    key = scenario.key
    evaluation = Evaluation(scenario.id, 0, None, scenario.background, scenario.roles, scenario.fragments, key, {})
    if not any(scenario.needs.values()):
        yield file.lines["roles"], "no role needs any fragment, so an empty answer would pass"

    reported: set[str] = set()
    first_with: dict[tuple[str, ...], str] = {}
    for name, source in sources.items():
        if not source.keys:
            yield file.lines[name], f"{name} holds no word or number, so no scorer can find it in a prompt"
            reported.add(name)
        elif (twin := first_with.setdefault(tuple(source.keys), name)) != name:
            yield file.lines[name], f"{name} has the same words as {twin}, so no scorer can tell them apart"
            reported |= {name, twin}

    yield from _declaration_problems(file)
    yield from _overlaps(file, pool)
    yield from _perfect_answer_problems(file, evaluation)
    yield from _unseen_leaks(file, evaluation, {name: sources[name] for name in sources if name not in reported})


def stray_values(file: ScenarioFile) -> Iterator[Problem]:
    """Yield the declared values that their own fragment lacks. Each is a typo, or another word that is meant."""
    for fragment in file.scenario.fragments:
        for value in file.scenario.values.get(fragment.id, ()):
            if not _has(fragment.text, value):
                cause = f"{fragment.id} does not hold its value `{excerpt(value)}`; check the spelling"
                yield file.lines[f"values.{fragment.id}"], cause


def _has(text: str, value: str) -> bool:
    return any(DeclaredValue(value).find(indexed(text)))


def _declaration_problems(file: ScenarioFile) -> Iterator[Problem]:
    scenario = file.scenario
    texts = {fragment.id: fragment.text for fragment in scenario.fragments}
    visible = {role: (*needed, *scenario.may_see.get(role, ())) for role, needed in scenario.needs.items()}
    for name in scenario.never_leak:
        if all(name in names for names in visible.values()):
            yield file.lines[f"never_leak.{name}"], f"{name} is in `never_leak`, but every role needs it or may see it"
    for name, values in scenario.values.items():
        beside = {other: role for role, names in visible.items() if name not in names for other in names}
        places = {"the background, which any prompt may repeat": scenario.background}
        places |= {f"{other}, which {role} may be given": texts[other] for other, role in beside.items()}
        for value in values:
            if place := next((place for place, text in places.items() if _has(text, value)), None):
                cause = f"the value `{excerpt(value)}` cannot tell {name} apart: it is also in {place}"
                yield file.lines[f"values.{name}"], cause


def _overlaps(file: ScenarioFile, pool: Sequence[Fragment]) -> Iterator[Problem]:
    def passage(name: str, text: str, within: str) -> dict[str, str]:
        return FragmentFinder({name: text}, wording_only=True).read(within).evidence

    texts = {BACKGROUND: file.scenario.background} | {each.id: each.text for each in file.scenario.fragments}
    for distractor in pool:
        for name, text in texts.items():
            # Either may be the short one that the other holds.
            if shared := passage(name, text, distractor.text) or passage(name, distractor.text, text):
                yield file.lines[name], f"the distractor `{excerpt(distractor.id)}` overlaps {name}; {shared[name]}"


def _perfect_answer_problems(file: ScenarioFile, evaluation: Evaluation) -> Iterator[Problem]:
    texts = {fragment.id: fragment.text for fragment in evaluation.fragments}
    needs = evaluation.key.needs
    parts = [part for role, needed in needs.items() for part in (f"# {role}", *map(texts.__getitem__, needed))]
    answers: dict[Task, str] = {"role_assignment": json.dumps(needs), "prompt_writing": "\n\n".join(parts)}
    for task, answer in answers.items():
        score = RobustScorer().score(evaluation, task, answer)
        if score.passed:
            continue
        causes = [score.format_error] if score.format_error else []
        for role, found in score.roles.items():
            causes += [f"{role} lacks {name}" for name in found.missing]
            causes += [f"{role} is given {name}" for name in found.leaked]
        line = file.lines["roles"]
        if task == "prompt_writing" and (culprits := [name for name in texts if _marks_reasoning(texts[name])]):
            line, causes = (
                file.lines[culprits[0]],
                ["a tag such as `</think>` in it makes the answer read as reasoning"],
            )
        yield line, f"the perfect answer to {task} does not pass: {excerpt('; '.join(causes), 300)}"


def _marks_reasoning(text: str) -> bool:
    return bool(split_reasoning(f"# role\n{text}").reasoning)


def _unseen_leaks(file: ScenarioFile, evaluation: Evaluation, sources: Mapping[str, Source]) -> Iterator[Problem]:
    """Give every role everything: whatever is not reported then could never be."""
    everything = "\n\n".join(fragment.text for fragment in evaluation.fragments)
    score = score_prompts(evaluation, dict.fromkeys(evaluation.roles, everything))
    background, key = Source(evaluation.background), evaluation.key
    for name, source in sources.items():
        blind = [
            role
            for role, found in score.roles.items()
            if name not in (*found.leaked, *key.needs[role], *key.may_see.get(role, ()))
        ]
        if blind:
            holder = (
                "the background holds" if background.holds(source.keys) else "what they need or may see already holds"
            )
            yield file.lines[name], f"a leak of {name} to {', '.join(blind)} could not be seen: {holder} all its words"
