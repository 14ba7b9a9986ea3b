"""Which runs of a study may be set against each other: those that differ in one setting, and in nothing else."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..._support.text import excerpt
from ...analysis.pooling import answered_items
from ...analysis.variation import varying_settings
from .sides import Side
from .svg import SERIES_COLOURS

Settings = Mapping[str, Mapping[Side, str]]
"""For each setting that varies, each run's value as it is shown."""
Line = dict[str, list[Side]]
"""For each value of one setting, the finished runs that have it. Their other settings are the same."""

ALL_RUNS = "All runs"
NOT_SET = "(not set)"

_MOST_LINES = len(SERIES_COLOURS)
# An unfinished run's results do not show which items it selected.
_SELECTION_SETTINGS = ("task", "topology", "scenarios", "seed", "repeats", "items")
_EFFORT_LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")


@dataclass(frozen=True)
class Plot:
    """What is drawn against one setting."""

    values: Sequence[str]
    """The setting's values along the axis, also those that no run finished."""
    is_ordered: bool
    """Whether the values are numbers or levels, so that a line may join them."""
    lines: Mapping[str, Line]
    note: str


def settings_of(sides: Sequence[Side]) -> Settings:
    """Return the settings in which the runs differ."""
    settings: dict[str, dict[Side, str]] = {}
    for name, values in varying_settings([side.run for side in sides]).items():
        settings[name] = {}
        for side, value in zip(sides, values, strict=True):
            settings[name][side] = NOT_SET if value is None else excerpt(str(value), 200)

    # Examples come with the generator `few-shot`, so the two change together and count as one setting.
    if "generator" in settings and "example" in settings:
        for side, examples in settings.pop("example").items():
            if examples != NOT_SET:
                settings["generator"][side] += f" with {examples}"
    item_sets = _unnamed_item_sets(sides, settings)
    if item_sets:
        settings["items"] = item_sets
    return settings


def lines_against(setting: str, settings: Settings) -> dict[str, Line]:
    """Group the finished runs by all their settings but this one. Each group is a line, named by those settings."""
    others = [name for name in settings if name != setting]
    lines: dict[str, Line] = defaultdict(dict)
    for side, value in settings[setting].items():
        if side.run.complete:
            line = lines[_name_by(others, side, settings)]
            line.setdefault(value, []).append(side)
    return dict(lines)


def plot_against(setting: str, settings: Settings) -> Plot:
    """Choose the lines of the charts against one setting."""
    values = []
    for side, value in settings[setting].items():
        is_known = side.run.complete or setting not in _SELECTION_SETTINGS
        if is_known and value not in values:
            values.append(value)
    ordered_values = _in_order(values)
    lines, note = _few_enough(lines_against(setting, settings), setting, settings)
    return Plot(ordered_values or values, ordered_values is not None, lines, note)


def _unnamed_item_sets(sides: Sequence[Side], settings: Settings) -> dict[Side, str]:
    """Number the runs' sets of items, if finished runs differ in their items while no setting shows it."""
    selection = [name for name in settings if name in _SELECTION_SETTINGS]
    item_sets_by_selection: dict[str, list[frozenset[str]]] = defaultdict(list)
    names = dict.fromkeys(sides, NOT_SET)
    for side in sides:
        if side.run.complete:
            item_sets = item_sets_by_selection[_name_by(selection, side, settings)]
            items = answered_items(side.run)
            if items not in item_sets:
                item_sets.append(items)
            names[side] = f"set {item_sets.index(items) + 1}"
    if any(len(item_sets) > 1 for item_sets in item_sets_by_selection.values()):
        return names
    return {}


def _name_by(names: Sequence[str], side: Side, settings: Settings) -> str:
    """Name a run by its values of these settings."""
    parts = []
    for name in names:
        value = settings[name][side]
        if name == "model":
            parts.append(value)
        else:
            parts.append(f"{name.removeprefix('param.')}={value}")
    return ", ".join(parts) or ALL_RUNS


def _few_enough(lines: dict[str, Line], setting: str, settings: Settings) -> tuple[dict[str, Line], str]:
    """Return as many lines as a reader can tell apart, and a note on how they were chosen."""
    comparing = {name: line for name, line in lines.items() if len(line) > 1}
    if len(lines) <= _MOST_LINES and comparing:
        return lines, ""
    if len(lines) <= _MOST_LINES:
        return lines, "No two finished runs differ in this setting alone."
    if 0 < len(comparing) <= _MOST_LINES:
        return comparing, "Only runs that differ from another in this setting alone are drawn."
    pooled = _pooled_by_model(setting, settings)
    if pooled:
        return pooled, "Each point is the mean over the other settings that all the points share."
    candidates = list((comparing or lines).items())
    note = f"Only the first {_MOST_LINES} of {len(candidates)} mixes of the other settings are drawn."
    return dict(candidates[:_MOST_LINES]), note


def _pooled_by_model(setting: str, settings: Settings) -> dict[str, Line]:
    """Make one line for each model, from the mixes of the other settings that were finished at every point."""
    line_settings = [name for name in settings if name == "model" and name != setting]
    mix_settings = [name for name in settings if name not in (setting, "model")]
    runs_at: dict[tuple[str, str], dict[str, Side]] = defaultdict(dict)
    for side, value in settings[setting].items():
        if side.run.complete:
            point = (_name_by(line_settings, side, settings), value)
            runs_at[point][_name_by(mix_settings, side, settings)] = side

    shared_mixes = set.intersection(*map(set, runs_at.values()))
    if not shared_mixes:
        return {}
    lines: dict[str, Line] = defaultdict(dict)
    for (line_name, value), run_by_mix in runs_at.items():
        lines[line_name][value] = [run_by_mix[mix] for mix in sorted(shared_mixes)]
    return dict(lines)


def _in_order(values: Sequence[str]) -> list[str] | None:
    """Sort numbers, or levels of reasoning effort. Other values have no order, so no line may join them."""
    if all(map(_NUMBER.fullmatch, values)):
        return sorted(values, key=float)
    if set(values) <= set(_EFFORT_LEVELS):
        return sorted(values, key=_EFFORT_LEVELS.index)
    return None
