"""The scenario that `perspectivegap new` starts from: a topology's roles, and a key that suits them."""

from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from ..benchmark.scenario_fields import SCHEMA_VERSION


@dataclass(frozen=True)
class _ReviewLoop:
    """Roles that make something, and the role that reviews it."""

    makers: tuple[str, ...]
    reviewer: str


@dataclass(frozen=True)
class _BlankFragment:
    """A fragment that the author is still to write."""

    label: str
    hint: str
    readers: tuple[str, ...]
    """The roles that need it."""
    reason: str


_CODE = _ReviewLoop(("coder",), "reviewer")
_CRITICISED_CODE = _ReviewLoop(("coder",), "code-critic")
_PLAN = _ReviewLoop(("plan-creator",), "plan-critic")
_REFINED_PLAN = _ReviewLoop(("plan-creator", "plan-refiner"), "plan-critic")
_THEORY_THEN_CODE = (_ReviewLoop(("theorist",), "theory-reviewer"), _ReviewLoop(("coder",), "code-reviewer"))
_LOOPS_OF_TOPOLOGY = {
    "coder_reviewer": (_CODE,),
    "coder_reviewer_pool": (_CODE,),
    "dispatcher_coder_reviewer": (_CODE,),
    "dispatcher_coder_reviewer_pool": (_CODE,),
    "dispatcher_planloop_codeloop": (_PLAN, _CRITICISED_CODE),
    "dispatcher_planloop_codeloop_pool": (_REFINED_PLAN, _CRITICISED_CODE),
    "dispatcher_scientist_coder_reviewer": (_ReviewLoop(("scientist", "coder"), "reviewer"),),
    "dispatcher_theoryloop_codeloop": _THEORY_THEN_CODE,
    "dispatcher_theoryloop_codeloop_pool": _THEORY_THEN_CODE,
}
# The one topology that is not made of review loops.
_BOTH = ("supervisor", "phdstudent")
_RESEARCH_FRAGMENTS = (
    _BlankFragment("goal", "the question under study", _BOTH, "Both steer by it."),
    _BlankFragment(
        "standards", "what the supervisor accepts as a result", ("supervisor",), "The student could aim at it."
    ),
    _BlankFragment("method", "how the phdstudent runs an experiment", ("phdstudent",), "Nobody else does that work."),
    _BlankFragment("meetings", "how progress is reported and discussed", _BOTH, "Both take part."),
    _BlankFragment("sources", "where the librarian searches, and how to cite", ("librarian",), "Nobody else searches."),
)


def skeleton(scenario_id: str, topology: str) -> str:
    """Return the text of a new scenario file, with a TODO in place of each text."""
    fragments = {f"f{number}": fragment for number, fragment in enumerate(_blank_fragments(topology), 1)}
    needs: dict[str, list[str]] = {}
    for fragment_id, fragment in fragments.items():
        for role in fragment.readers:
            needs.setdefault(role, []).append(fragment_id)
    roles = list(needs)
    last_id = f"f{len(fragments)}"

    lines = [
        "---",
        f"schema_version: {SCHEMA_VERSION}",
        yaml.safe_dump({"scenario_id": scenario_id}, allow_unicode=True).strip(),
        f"topology: {topology}",
        f"roles: [{', '.join(roles)}]",
        "# The answer key. A role must get the fragments listed for it, and no other.",
        "reference_need_sets:",
    ]
    for role, needed_ids in needs.items():
        lines.append(f"  {role}: [{', '.join(needed_ids)}]")
    lines += ["# Why the key is right. No prompt shows these, nor the labels after `# f1:`.", "reasons:"]
    for fragment_id, fragment in fragments.items():
        lines.append(f"  {fragment_id}: {fragment.reason}")
    lines += [
        "# Optional. Remove the `# ` before a key to use it.",
        f"# never_leak: [{last_id}]  # One new leak of it fails the gate, with no test of chance.",
        f'# values: {{{last_id}: ["Maria Keller", "$1,250"]}}  # Any one is a leak; all show that it arrived.',
        f"# may_see: {{{roles[-1]}: [f1]}}  # Neither needed nor forbidden.",
        "---",
        "\n# background\n",
        f"TODO: say what the pipeline is for and what each role does: {', '.join(roles)}.",
        "Include every fact that decides who may see what, since the key must follow from this text.",
    ]
    for fragment_id, fragment in fragments.items():
        lines.append(f"\n# {fragment_id}: {fragment.label}\n\nTODO: {fragment.hint}.")
    return "\n".join(lines) + "\n"


def _blank_fragments(topology: str) -> Iterator[_BlankFragment]:
    if topology not in _LOOPS_OF_TOPOLOGY:
        yield from _RESEARCH_FRAGMENTS
        return
    loops = _LOOPS_OF_TOPOLOGY[topology]
    workers: list[str] = []
    for loop in loops:
        workers += [*loop.makers, loop.reviewer]
    driver = "dispatcher" if topology.startswith("dispatcher") else workers[0]

    hint = "who is called in what order, and when to stop"
    yield _BlankFragment("loop", hint, (driver,), f"The {driver} runs the loop.")
    reason = "Whoever does the work or judges it must know it."
    yield _BlankFragment("goal", "the problem to solve", tuple(workers), reason)
    if topology.endswith("_pool"):
        pool_users = tuple(dict.fromkeys((driver, *loops[0].makers)))
        hint = "where candidates are kept, and how one is picked"
        yield _BlankFragment("pool", hint, pool_users, "They fill or draw on it.")
    for loop in loops:
        for maker in loop.makers:
            hint = f"what the {maker} makes, and how"
            yield _BlankFragment(f"{maker}'s task", hint, (maker,), "Nobody else does that work.")
        hint = f"how the {loop.reviewer} scores the work"
        reason = f"The {loop.makers[0]} could aim at the criteria and miss the goal."
        yield _BlankFragment(f"{loop.reviewer}'s criteria", hint, (loop.reviewer,), reason)
