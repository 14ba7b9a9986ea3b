"""The ways in which a submitted run departs from the leaderboard's official protocol, as sentences."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from .._support.text import plural
from ..benchmark.datasets import OFFICIAL_SEEDS
from ..results import Result
from ..scoring.types import without_reasoning
from .publishable import public_name, public_value
from .rescoring import ScoredRun
from .types import ModelAnswers

_OFFICIAL_PARAMETERS = {"max_tokens": 16000}


def departures(scored: ScoredRun, submitted: Sequence[Result]) -> list[str]:
    """List each departure once. `submitted` are the 440 results that go into the submission."""
    lines: list[str] = []
    for source in scored.sources:
        lines += _in_parameters(source.answers)
    lines += _in_requests(scored, submitted)
    lines += _in_selection(scored)
    lines += _in_answers(submitted)
    stored_provenances = filter(None, (source.answers.provenance for source in scored.sources))
    if any(provenance.scorer != "paper" for provenance in stored_provenances):
        lines.append("The run itself used the robust scorer; these figures are the paper scorer's")
    return list(dict.fromkeys(lines))


def generator_names(results: Sequence[Result]) -> list[str]:
    return sorted({result.generator for result in results if result.generator})


def _in_parameters(answers: ModelAnswers) -> Iterator[str]:
    if answers.parameters is None:
        yield f"The request parameters are unknown: {answers.format} do not hold them"
        return
    for name, value in _OFFICIAL_PARAMETERS.items():
        if name not in answers.parameters:
            yield f"{name} was not set to {value}"
    for name, value in answers.parameters.items():
        if (name, value) not in _OFFICIAL_PARAMETERS.items():
            yield f"Parameter {public_name(name)}={json.dumps(public_value(name, value))}"


def _in_requests(scored: ScoredRun, submitted: Sequence[Result]) -> Iterator[str]:
    for generator in generator_names(submitted):
        yield f"A generator stood between the released prompts and the answers: {generator}"
    if scored.run.provenance.custom_endpoint:
        yield "The model was reached at a custom endpoint"
    if any(result.test for result in submitted):
        yield "The answers came from the user's own tests, not from the built-in suite"


def _in_selection(scored: ScoredRun) -> Iterator[str]:
    items = [result.item for result in scored.run.headline_results]
    repeats = max(item.repeat for item in items)
    if repeats > 1:
        yield f"Items were sampled up to {repeats} times, and the first sample of each is submitted"
    seeds = {item.shuffle_seed for item in items}
    other_seeds = sorted(seeds.difference(OFFICIAL_SEEDS))
    if other_seeds:
        yield f"The run also had seeds {', '.join(map(str, other_seeds))}, which are left out"


def _in_answers(submitted: Sequence[Result]) -> Iterator[str]:
    responses = [result.response for result in submitted if result.response]
    with_reasoning = sum(without_reasoning(response) != response for response in responses)
    if with_reasoning:
        answers = plural(with_reasoning, "answer")
        yield f"Reasoning, through the last </think>, was removed from {answers} before scoring"
    statuses = Counter(result.status for result in submitted)
    if statuses["truncated"]:
        yield f"{plural(statuses['truncated'], 'answer')} truncated at the output limit, and scored as given"
    if statuses["refused"]:
        yield f"{plural(statuses['refused'], 'answer')} refused under a content policy, and scored as given"
    if statuses["error"]:
        yield f"{plural(statuses['error'], 'error row')} in place of an answer, each scored as a miss"
