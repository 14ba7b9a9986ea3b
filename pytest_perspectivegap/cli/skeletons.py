"""The scenario that `perspectivegap new` starts from: a topology's roles, and a key that suits them."""

from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from ..benchmark.scenario_fields import SCHEMA_VERSION


@dataclass(frozen=True)
class _Team:
    makers: tuple[str, ...]
    judge: str


@dataclass(frozen=True)
class _Slot:
    label: str
    hint: str
    readers: tuple[str, ...]
    reason: str


_CODE = _Team(("coder",), "reviewer")
_PLAN_THEN_CODE = (_Team(("plan-creator",), "plan-critic"), _Team(("coder",), "code-critic"))
_THEORY_THEN_CODE = (_Team(("theorist",), "theory-reviewer"), _Team(("coder",), "code-reviewer"))
_TEAMS = {
    "coder_reviewer": (_CODE,),
    "coder_reviewer_pool": (_CODE,),
    "dispatcher_coder_reviewer": (_CODE,),
    "dispatcher_coder_reviewer_pool": (_CODE,),
    "dispatcher_planloop_codeloop": _PLAN_THEN_CODE,
    "dispatcher_planloop_codeloop_pool": (_Team(("plan-creator", "plan-refiner"), "plan-critic"), _PLAN_THEN_CODE[1]),
    "dispatcher_scientist_coder_reviewer": (_Team(("scientist", "coder"), "reviewer"),),
    "dispatcher_theoryloop_codeloop": _THEORY_THEN_CODE,
    "dispatcher_theoryloop_codeloop_pool": _THEORY_THEN_CODE,
}
_RESEARCH = (
    _Slot("goal", "the question under study", ("supervisor", "phdstudent"), "Both steer by it."),
    _Slot("standards", "what the supervisor accepts as a result", ("supervisor",), "The student could aim at it."),
    _Slot("method", "how the phdstudent runs an experiment", ("phdstudent",), "Nobody else does that work."),
    _Slot("meetings", "how progress is reported and discussed", ("supervisor", "phdstudent"), "Both take part."),
    _Slot("sources", "where the librarian searches, and how to cite", ("librarian",), "Nobody else searches."),
)


def skeleton(scenario_id: str, topology: str) -> str:
    slots = dict(enumerate(_slots(topology) if topology in _TEAMS else _RESEARCH, 1))
    roles = list(dict.fromkeys(role for slot in slots.values() for role in slot.readers))
    secret = f"f{len(slots)}"
    lines = [
        "---",
        f"schema_version: {SCHEMA_VERSION}",
        yaml.safe_dump({"scenario_id": scenario_id}, allow_unicode=True).strip(),
        f"topology: {topology}",
        f"roles: [{', '.join(roles)}]",
        "# The answer key. A role must get the fragments listed for it, and no other.",
        "reference_need_sets:",
        *(f"  {role}: [{', '.join(f'f{n}' for n in slots if role in slots[n].readers)}]" for role in roles),
        "# Why the key is right. No prompt shows these, nor the labels after `# f1:`.",
        "reasons:",
        *(f"  f{number}: {slot.reason}" for number, slot in slots.items()),
        "# Optional. Remove the `# ` before a key to use it.",
        f"# never_leak: [{secret}]  # One new leak of it fails the gate, with no test of chance.",
        f'# values: {{{secret}: ["Maria Keller", "$1,250"]}}  # Any one is a leak; all show that it arrived.',
        f"# may_see: {{{roles[-1]}: [f1]}}  # Neither needed nor forbidden.",
        "---",
        "\n# background\n",
        f"TODO: say what the pipeline is for and what each role does: {', '.join(roles)}.",
        "Include every fact that decides who may see what, since the key must follow from this text.",
        *(f"\n# f{number}: {slot.label}\n\nTODO: {slot.hint}." for number, slot in slots.items()),
    ]
    return "\n".join(lines) + "\n"


def _slots(topology: str) -> Iterator[_Slot]:
    teams = _TEAMS[topology]
    workers = tuple(role for team in teams for role in (*team.makers, team.judge))
    driver = "dispatcher" if topology.startswith("dispatcher") else workers[0]
    yield _Slot("loop", "who is called in what order, and when to stop", (driver,), f"The {driver} runs the loop.")
    yield _Slot("goal", "the problem to solve", workers, "Whoever does the work or judges it must know it.")
    if topology.endswith("_pool"):
        keepers = tuple(dict.fromkeys((driver, *teams[0].makers)))
        yield _Slot("pool", "where candidates are kept, and how one is picked", keepers, "They fill or draw on it.")
    for team in teams:
        for maker in team.makers:
            yield _Slot(f"{maker}'s task", f"what the {maker} makes, and how", (maker,), "Nobody else does that work.")
        reason = f"The {team.makers[0]} could aim at the criteria and miss the goal."
        yield _Slot(f"{team.judge}'s criteria", f"how the {team.judge} scores the work", (team.judge,), reason)
