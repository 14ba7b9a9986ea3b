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
    configured = _differing([_configuration(run) for run in runs])
    # An unfinished run lacks items that were selected, so only finished runs can show that selections differ.
    selections = [_selection(run) for run in runs]
    selected = _differing([each for each, run in zip(selections, runs, strict=True) if run.complete])
    if "topology" in selected:  # The number of scenarios then follows from it.
        selected.pop("scenarios", None)
    return configured | {name: [each[name] for each in selections] for name in selected}


def _differing(settings: Sequence[Mapping[str, Value]]) -> dict[str, list[Value]]:
    names = dict.fromkeys(name for each in settings for name in each)
    columns = {name: [each.get(name) for each in settings] for name in names}
    return {name: values for name, values in columns.items() if len(set(values)) > 1}


def _configuration(run: Run) -> dict[str, Value]:
    provenance = run.provenance
    return {
        "model": provenance.model,
        "generator": provenance.generator,
        "example": "+".join(provenance.examples) or None,
        "dataset": provenance.dataset,
        "wording": provenance.wording,
        "distractor_count": provenance.distractor_count,
        "scorer": provenance.scorer,
        "judge": provenance.judge,
        **{name: _plain(value) for name, value in flattened({"param": provenance.parameters}).items()},
    }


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
    distinct: list[Any] = sorted(set(values))
    if len(distinct) > _MOST_NAMED:
        return f"{len(distinct)} {plural}"
    return distinct[0] if len(distinct) == 1 else "+".join(map(str, distinct)) or None


def _plain(value: object) -> Value:
    return value if isinstance(value, str | int | float | None) and not isinstance(value, bool) else as_text(value)


def flattened(values: Mapping[str, Any]) -> dict[str, Any]:
    """Turn nested mappings into one, with names such as `param.thinking.budget_tokens`."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        inner = flattened(value) if isinstance(value, Mapping) else None
        flat |= {name: value} if inner is None else {f"{name}.{key}": each for key, each in inner.items()}
    return flat
