"""The gate's part in a run: loading what the run is held against, asking again when in doubt, and the verdict."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .._support.setting_names import setting
from ..analysis.outcomes import item_key, repeat_of
from ..benchmark.types import Item
from ..errors import InputError
from ..gate.baseline import Baseline
from ..gate.decision import decide, samples_wanted
from ..gate.evidence import Criteria
from ..gate.loading import load_base_branch, load_baseline, load_both_sides
from ..gate.mistakes import FragmentNames
from ..gate.update import update
from ..gate.verdict import Gate
from ..gate.wording import Phrasing
from ..generators.types import Generator
from ..options.table import OPTIONS, SelectionOptions, options_of
from ..results import Provenance, Result, Run, Scope
from .session import Session
from .settings import Settings


@dataclass(frozen=True)
class WantedSample:
    """An extra sample that the gate asks for."""

    item: Item
    like: Result
    """A planned sample of the same item, from the test that is to take this one."""


def load_criteria(session: Session, *, any_scored: bool) -> Criteria:
    """Read the baselines that the run is held against. Raise an `InputError` if one cannot serve."""
    settings = session.settings
    criteria = Criteria(fail_under=settings.fail_under, max_drop=settings.max_drop)
    path = settings.baseline
    if path is None:
        return criteria

    if settings.base:
        base = load_base_branch(path, settings.base)
        if base.baseline and any_scored:
            base = replace(base, baseline=_with_old_answers(base.baseline, session))
        criteria = replace(criteria, base=base)

    if not path.exists():
        if settings.update_baseline or not any_scored:
            return criteria
        if criteria.base and criteria.base.baseline:
            # The branch has deleted the file. The verdict should still say what the deletion would hide.
            return replace(criteria, baseline=Baseline(session.dataset.name, session.scorer.name, {}))
        raise InputError(f"There is no baseline at {path}. To write it, add {setting('update_baseline')}.")

    baseline, other_side = _read_file(path, settings)
    if any_scored:
        baseline.check_fits(path, session.scorer.name, session.dataset.scenarios)
        baseline = _with_old_answers(baseline, session)
    return replace(criteria, baseline=baseline, other_side=other_side)


def _read_file(path: Path, settings: Settings) -> tuple[Baseline, Baseline | None]:
    if settings.update_baseline:
        return load_both_sides(path)
    return load_baseline(path), None


def _with_old_answers(baseline: Baseline, session: Session) -> Baseline:
    if not baseline.lacks_answers:
        return baseline
    return baseline.with_recordings(session.client.recorder.calls_of_all_runs())


def next_samples(session: Session, planned: Sequence[Result], extra: Sequence[Result]) -> list[WantedSample]:
    """Return the extra samples to take next, given all the planned results and the extra ones so far."""
    if not session.settings.may_ask_again or session.client.stopped:
        return []
    if any(result.score is None for result in extra):
        return []  # The look cannot be completed, so any more would be paid for in vain.
    # The rules read only how the run was scored.
    scorer = session.scorer
    provenance = Provenance(None, "", "", scorer.name, scorer_revision=scorer.revision, judge=session.settings.judge)
    run = Run(provenance, planned, extra_samples=extra, max_repeats=session.settings.max_repeats)

    planned_by_item = {item_key(result.key): result for result in planned}
    wanted = []
    for key in samples_wanted(run, session.criteria):
        like = planned_by_item[item_key(key)]
        wanted.append(WantedSample(replace(like.item, repeat=repeat_of(key)), like))
    return wanted


def ask_again(session: Session, planned: Sequence[Result], generator: Generator) -> list[Result]:
    """Take the extra samples that the gate wants, round by round, in a run without pytest."""
    extra: list[Result] = []
    if len(planned) < len(session.items()):
        return extra
    while wanted := next_samples(session, planned, extra):
        extra += session.run_items([sample.item for sample in wanted], generator)
    return extra


def scope_of_selection(settings: Settings, typed: Container[str] = OPTIONS) -> Scope:
    """Return the scope of the built-in suite alone, as the settings with these names narrow it. By default, all do."""
    scope = Scope(tests=(Scope.SUITE,))
    if "scenario" in typed:
        scope = replace(scope, scenarios=settings.scenario)
    if "task" in typed:
        scope = replace(scope, tasks=settings.task)
    if "seed" in typed:
        scope = replace(scope, seeds=settings.seed)
    if "repeats" in typed:
        scope = replace(scope, repeats=settings.repeats)

    # A baseline does not hold what it takes to tell which of its items the other options, such as `sample`, leave out.
    other_options = set(options_of(SelectionOptions)) - {"scenario", "task", "seed", "repeats"}
    is_filtered = any(getattr(settings, name) for name in other_options if name in typed)
    is_one_scenario = isinstance(settings.dataset, Path) and settings.dataset.suffix.lower() in (".md", ".markdown")
    return replace(scope, filtered=is_filtered or (is_one_scenario and "dataset" in typed))


def verdict(session: Session, run: Run, update_command: str | None = None) -> Gate | None:
    """Put a finished run through the gate, and update the baseline if that is asked for. None if there is no gate."""
    settings = session.settings
    if not settings.gated:
        return None
    phrasing = Phrasing(settings.spelling, FragmentNames(session.dataset.find), update_command)
    if settings.update_baseline and settings.baseline:
        return update(run, session.criteria, settings.baseline, settings.accept, phrasing)
    return decide(run, session.criteria, phrasing)
