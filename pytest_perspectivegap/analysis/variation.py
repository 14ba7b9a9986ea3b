"""Which settings differ among several runs. Tables show them as columns, and the page plots against them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._support.text import as_text
from ..results import Run

Value = str | int | float | None
"""A setting's value. It is None for a run that does not have the setting."""

_MOST_NAMED = 3


def varying_settings(runs: Sequence[Run]) -> dict[str, list[Value]]:
    """Return each setting that differs among the runs, with its value for each run.

    The names are those of a study file, such as `model`, `distractor_count` and `param.reasoning_effort`.
    """
    varying = _differing([_configuration(run) for run in runs])

    # An unfinished run lacks items that were selected, so only finished runs can show that selections differ.
    selections = []
    finished_selections = []
    for run in runs:
        selection = _selection(run)
        selections.append(selection)
        if run.complete:
            finished_selections.append(selection)
    differing = _differing(finished_selections)
    if "topology" in differing:
        differing.pop("scenarios", None)  # The number of scenarios follows from the topology.
    for name in differing:
        varying[name] = [selection[name] for selection in selections]
    return varying


def flattened(values: Mapping[str, Any]) -> dict[str, Any]:
    """Turn nested mappings into one, with names such as `param.thinking.budget_tokens`."""
    flat = {}
    for name, value in values.items():
        if not isinstance(value, Mapping):
            flat[name] = value
            continue
        for inner_name, inner_value in flattened(value).items():
            flat[f"{name}.{inner_name}"] = inner_value
    return flat


def _differing(settings_of_runs: Sequence[Mapping[str, Value]]) -> dict[str, list[Value]]:
    names: dict[str, Value] = {}
    for settings in settings_of_runs:
        names.update(settings)
    differing = {}
    for name in names:
        values = [settings.get(name) for settings in settings_of_runs]
        if len(set(values)) > 1:
            differing[name] = values
    return differing


def _configuration(run: Run) -> dict[str, Value]:
    provenance = run.provenance
    settings: dict[str, Value] = {
        "model": provenance.model,
        "generator": provenance.generator,
        "example": "+".join(provenance.examples) or None,
        "dataset": provenance.dataset,
        "wording": provenance.wording,
        "distractor_count": provenance.distractor_count,
        "scorer": provenance.scorer,
        "judge": provenance.judge,
    }
    for name, value in flattened({"param": provenance.parameters}).items():
        settings[name] = _as_value(value)
    return settings


def _selection(run: Run) -> dict[str, Value]:
    items = [result.item for result in run.headline_results]
    return {
        "task": _listed((item.task for item in items), "tasks"),
        "topology": _listed((item.topology for item in items if item.topology), "topologies"),
        "scenarios": len({item.scenario_id for item in items}),
        "seed": _listed((item.shuffle_seed for item in items), "seeds"),
        "repeats": max((item.repeat for item in items), default=None),
    }


def _listed(values: Iterable[str] | Iterable[int], plural: str) -> Value:
    """Return the one distinct value, a few joined by `+`, or how many there are."""
    distinct: list[Any] = sorted(set(values))
    if not distinct:
        return None
    if len(distinct) == 1:
        return _as_value(distinct[0])
    if len(distinct) > _MOST_NAMED:
        return f"{len(distinct)} {plural}"
    return "+".join(map(str, distinct))


def _as_value(value: object) -> Value:
    # A boolean is an int to Python, and would be plotted as a number.
    if isinstance(value, str | int | float | None) and not isinstance(value, bool):
        return value
    return as_text(value)
