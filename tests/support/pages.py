"""Small runs for the tests of the HTML report."""

import json
from dataclasses import replace

from pytest_perspectivegap._support.digests import digest
from pytest_perspectivegap.analysis.outcomes import outcomes
from pytest_perspectivegap.benchmark.rendering import render
from pytest_perspectivegap.benchmark.types import TASKS, Fragment, Scenario
from pytest_perspectivegap.gate.baseline import Baseline
from pytest_perspectivegap.gate.decision import decide
from pytest_perspectivegap.gate.evidence import Criteria
from pytest_perspectivegap.recording.calls import Call
from pytest_perspectivegap.reports.html import render_html
from pytest_perspectivegap.results import Provenance, Result, Run
from pytest_perspectivegap.scoring.robust.scorer import RobustScorer

MARKUP = "</script><img src=x onerror=alert(1)><!--"
PROVENANCE = Provenance("small-model", "bakery", "0123456789abcdef", "robust")
DISTRACTOR = "Rotate the office plants towards the window every second Friday."
TEXTS = (
    "Knead the rye dough for twelve minutes, then let it rest under linen.",
    "Reject any loaf whose crust sounds dull when tapped from below.",
    "The shop opens at seven and sells out of sourdough before noon.",
)


def evaluation_of(name, roles=("baker", "taster"), topology="pair", distractors=(DISTRACTOR,), **declared):
    fragments = tuple(Fragment(f"f{number}", text) for number, text in enumerate(TEXTS, 1))
    needs = dict(zip(roles, [("f1", "f3"), ("f2", "f3")], strict=True))
    return render(Scenario(name, "A bakery.", roles, fragments, needs, topology, **declared), 1, distractors)


def id_of(evaluation, text):
    return next(fragment.id for fragment in evaluation.fragments if fragment.text == text)


def prompts_with(evaluation, fragment_ids_by_role):
    """An answer to prompt writing that gives each role these fragments, word for word."""
    texts = {fragment.id: fragment.text for fragment in evaluation.fragments}
    answer = ""
    for role, fragment_ids in fragment_ids_by_role.items():
        answer += f"# {role}\n"
        for fragment_id in fragment_ids:
            answer += f"{texts[fragment_id]}\n\n"
    return answer


def result_of(evaluation, task="role_assignment", *, given=None, response=None, status="ok"):
    """A right answer, but for the roles in `given`."""
    given = {**evaluation.key.needs, **(given or {})}
    if response is None and task == "role_assignment":
        response = json.dumps(given)
    elif response is None:
        response = prompts_with(evaluation, given)
    return Result.scored(evaluation.case(task).item, evaluation, RobustScorer(), response, status)


def finder(*evaluations):
    return {evaluation.id: evaluation for evaluation in evaluations}.__getitem__


RYE = evaluation_of("rye")
SPELT = evaluation_of("spelt")
WHEAT = evaluation_of("wheat", topology="loop")
FIND = finder(RYE, SPELT, WHEAT)
PERFECT = Run(PROVENANCE, [result_of(evaluation, task) for evaluation in (RYE, SPELT, WHEAT) for task in TASKS])
FLAWED = Run(
    PROVENANCE,
    [
        *PERFECT.results[:2],
        result_of(SPELT, given={"baker": [id_of(SPELT, TEXTS[0]), id_of(SPELT, DISTRACTOR), "f99"]}),
        *PERFECT.results[3:5],
        result_of(WHEAT, "prompt_writing", response="I would rather discuss marzipan.", status="refused"),
    ],
)


def leaking(evaluation, task="role_assignment", text=DISTRACTOR):
    """An answer that also gives the baker one fragment."""
    return result_of(evaluation, task, given={"baker": [*evaluation.key.needs["baker"], id_of(evaluation, text)]})


def error_of(evaluation, task="role_assignment", error="the provider timed out", **fields):
    return Result(evaluation.case(task).item, "error", error=error, **fields)


def sampled(result, draw):
    """The result as if a model had given it, with an answer that no other draw has."""
    name = digest([result.key, draw])
    return replace(result, calls=(Call(name, name, False, "ok", 900, 40, 0.01, 1.0, None, f"2026-03-0{draw}", name),))


def run_of(results, **settings):
    return Run(replace(PROVENANCE, **settings), results)


def gated_page(run, accepted, find=FIND, **limits):
    """The page of a run under the gate, with a baseline of the `accepted` results."""
    baseline = Baseline.of(run.provenance, outcomes(accepted))
    return render_html([run], find, gate=decide(run, Criteria(baseline, **limits)), baseline=baseline.items)


def study_page():
    """Two models at 0, 1 and 2 distractors. The `careless` one gives every distractor to the baker."""
    runs = []
    finders = []
    for model in ("careful", "careless"):
        for count in (2, 0, 1):
            pool = (DISTRACTOR, "Never label a jar in pencil.")[:count]
            evaluations = [
                evaluation_of("rye", distractors=pool),
                evaluation_of("wheat", topology="loop", distractors=pool),
            ]
            results = []
            for evaluation in evaluations:
                for_baker = list(evaluation.key.needs["baker"])
                if model == "careless":
                    for_baker += evaluation.key.distractor_ids
                results.append(result_of(evaluation, given={"baker": for_baker}))
            runs.append(run_of(results, model=model, distractor_count=count))
            finders.append(finder(*evaluations))
    labels = [f"{run.provenance.model} {run.provenance.distractor_count}" for run in runs]
    return render_html(runs, finders, labels=labels)
