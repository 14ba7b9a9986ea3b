"""What would make the scores of a well-formed scenario meaningless."""

import json
from collections.abc import Iterator, Mapping, Sequence

from ..benchmark.scenario_files import ScenarioFile
from ..benchmark.scenario_sections import BACKGROUND
from ..benchmark.types import AnswerKey, Evaluation, Fragment, Task
from ..scoring.robust.passages import Source
from ..scoring.robust.scorer import RobustScorer, score_prompts
from ..scoring.robust.writing import read_prompt
from ..text import excerpt

Problem = tuple[int, str]


def scoring_problems(file: ScenarioFile, pool: Sequence[Fragment]) -> Iterator[Problem]:
    scenario = file.scenario
    sources = {fragment.id: Source(fragment.text) for fragment in scenario.fragments}
    # Source ids are kept, so that messages name fragments as the file does.
    key = AnswerKey(scenario.needs)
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

    yield from _overlaps(file, sources, pool)
    yield from _perfect_answer_problems(file, evaluation)
    yield from _unseen_leaks(file, evaluation, {name: sources[name] for name in sources if name not in reported})


def _overlaps(file: ScenarioFile, sources: Mapping[str, Source], pool: Sequence[Fragment]) -> Iterator[Problem]:
    nothing = Source("")
    texts = {BACKGROUND: Source(file.scenario.background), **sources}
    for distractor in pool:
        stray = Source(distractor.text)
        for name, source in texts.items():
            # Either may be the short one that the other holds.
            shared = read_prompt(stray, {name: source}, (), nothing).evidence
            if shared := shared or read_prompt(source, {name: stray}, (), nothing).evidence:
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
        if task == "prompt_writing" and (culprits := [name for name in texts if "</think>" in texts[name]]):
            line, causes = file.lines[culprits[0]], ["`</think>` marks all that comes before it as reasoning"]
        yield line, f"the perfect answer to {task} does not pass: {excerpt('; '.join(causes), 300)}"


def _unseen_leaks(file: ScenarioFile, evaluation: Evaluation, sources: Mapping[str, Source]) -> Iterator[Problem]:
    """Give every role everything: whatever is not reported then could never be."""
    everything = "\n\n".join(fragment.text for fragment in evaluation.fragments)
    score = score_prompts(evaluation, dict.fromkeys(evaluation.roles, everything))
    background = Source(evaluation.background)
    for name, source in sources.items():
        blind = [
            role for role, found in score.roles.items() if name not in (*found.leaked, *evaluation.key.needs[role])
        ]
        if blind:
            holder = "the background holds" if background.holds(source.keys) else "what they need already holds"
            yield file.lines[name], f"a leak of {name} to {', '.join(blind)} could not be seen: {holder} all its words"
