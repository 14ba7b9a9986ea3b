"""The pictures of a study: several runs that differ in their settings."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from markupsafe import Markup

from ..._support.text import excerpt, plural
from ...analysis.outcomes import item_key
from ...analysis.summary import Breakdown, Rate
from ...analysis.variation import Value, varying_settings
from ...benchmark.types import TASKS
from . import names
from .charts import WIDTH, Chart, dot_chart, fits_line_chart, heat_map, legend, line_chart
from .sides import Side
from .svg import SERIES_COLOURS, Canvas

Values = Mapping[Side, str]
"""Each run's value of one setting, as it is shown."""

_LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
_ALL_RUNS = "All runs"


@dataclass(frozen=True)
class Picture:
    """One chart, for the page and as a file that also has its title, legend and note."""

    caption: str
    svg: Markup
    file_name: str
    file_address: str


@dataclass(frozen=True)
class Gallery:
    """Pictures that share a legend and a note on how they were computed."""

    title: str
    note: str
    legend: Sequence[Markup]
    pictures: Sequence[Picture]


def study(sides: Sequence[Side]) -> list[Gallery]:
    """Return the galleries of a study, or none if the runs that have answers do not differ in any setting."""
    caution = _caution(sides)
    sides = [side for side in sides if side.summary.tasks]
    settings: dict[str, Values] = {
        name: {side: _shown(value) for side, value in zip(sides, values, strict=True)}
        for name, values in varying_settings([side.run for side in sides]).items()
    }
    if not settings:
        return []
    # Runs with no model, such as the trivial baselines, have nothing in common that would justify pooling them.
    models = settings.get("model", {})
    rows = {side: models[side] if models and side.run.provenance.model else side.label for side in sides}
    # The first two galleries already compare the models, so the other settings come next.
    by_setting = [_by_setting(name, settings, caution) for name in sorted(settings, key=lambda name: name == "model")]
    galleries = [_by_topology(rows, caution), _by_role_count(rows, caution), *by_setting]
    return [gallery for gallery in galleries if gallery]


def _shown(value: Value) -> str:
    return "(not set)" if value is None else excerpt(str(value), 200)


def _by_topology(rows: Values, caution: str) -> Gallery | None:
    chart = _pass_rates(rows, lambda side: side.summary.by_topology, str)
    if chart.categories == ["(none)"]:
        return None
    note = _note("The strongest shade is the best cell.", _pooling(rows), caution)
    picture = _picture("Pass rate by topology", "", heat_map(chart), [], note)
    return Gallery("Pass rate by topology", note, [], [picture])


def _by_role_count(rows: Values, caution: str) -> Gallery:
    each, every = (
        _pass_rates(groups, lambda side: side.summary.by_role_count, int)
        for groups in (rows, dict.fromkeys(rows, _ALL_RUNS))
    )
    every = replace(every, axis_reaches=each.most)
    title, note, entries = "Pass rate by number of roles", _note(_pooling(rows), caution), legend(list(each.series))
    pictures = [
        _picture(title, "", line_chart(each, "Roles"), entries, note),
        _picture(f"{title}, all runs pooled", "All runs pooled", line_chart(every, "Roles"), [], caution),
    ]
    return Gallery(title, note, _inline(entries, list(each.series)), pictures)


def _pass_rates(rows: Values, breakdown: Callable[[Side], Breakdown], order: Callable[[str], Any]) -> Chart:
    """Pool the answers, to both tasks, of the runs that share a row."""
    rates = {row: defaultdict[str, list[Rate]](list) for row in rows.values()}
    for side, row in rows.items():
        for group, by_task in breakdown(side).items():
            rates[row][group].append(by_task["combined"])

    def pooled(parts: Sequence[Rate]) -> float:
        return sum(part.strict_pass_count for part in parts) / sum(part.evaluations for part in parts)

    series = {row: {group: pooled(parts) for group, parts in groups.items()} for row, groups in rates.items()}
    return Chart(sorted({group for groups in series.values() for group in groups}, key=order), series)


def _by_setting(setting: str, settings: Mapping[str, Values], caution: str) -> Gallery:
    values, lines = settings[setting], _lines(setting, settings)
    ordered = _in_order(list(dict.fromkeys(values.values())))
    points = defaultdict[tuple[str, str], list[Side]](list)
    for side, value in values.items():
        points[lines[side], value].append(side)
    is_averaged = any(len(sides) > 1 for sides in points.values())
    note = _note("Where several runs share a point, it is their mean." if is_averaged else "", caution)
    line_names = list(dict.fromkeys(lines.values()))
    entries = legend(line_names) if len(line_names) > 1 else []

    def draw(task: str, metric: str) -> Canvas:
        series: dict[str, dict[str, float]] = {name: {} for name in line_names}
        for (line, value), sides in points.items():
            if figures := [side.summary.tasks[task].metrics[metric] for side in sides if task in side.summary.tasks]:
                series[line][value] = fmean(figures)
        chart = Chart(ordered or list(dict.fromkeys(values.values())), series, metric not in names.LEAKAGES)
        return line_chart(chart, setting) if ordered and fits_line_chart(ordered) else dot_chart(chart)

    title = f"Each metric against {setting}"
    pictures = [
        _picture(f"{_caption(task, metric)}, by {setting}", _caption(task, metric), draw(task, metric), entries, note)
        for task in TASKS
        if any(task in side.summary.tasks for side in values)
        for metric in names.METRICS
    ]
    return Gallery(title, note, _inline(entries, line_names), pictures)


def _caption(task: str, metric: str) -> str:
    return f"{names.TASKS[task]}: {names.LEAKAGES.get(metric) or names.METRICS[metric][0].lower()}"


def _lines(setting: str, settings: Mapping[str, Values]) -> Values:
    """Give each mix of the other settings a line. If those are too many, give each model one, or draw a single line."""
    others = {name: values for name, values in settings.items() if name != setting}

    def by(chosen: Sequence[str]) -> Values:
        def name_of(side: Side) -> str:
            parts = (others[name][side] if name == "model" else f"{name}={others[name][side]}" for name in chosen)
            return ", ".join(parts) or _ALL_RUNS

        return {side: name_of(side) for side in settings[setting]}

    mixes = by(list(others))
    return mixes if len(set(mixes.values())) <= len(SERIES_COLOURS) else by(["model"] if "model" in others else [])


def _in_order(values: Sequence[str]) -> list[str] | None:
    """Sort numbers, or levels of reasoning effort. Other values have no order, so no line may join them."""
    if all(map(_NUMBER.fullmatch, values)):
        return sorted(values, key=float)
    return sorted(values, key=_LEVELS.index) if set(values) <= set(_LEVELS) else None


def _pooling(rows: Values) -> str:
    return "Each model's runs are pooled." if len(set(rows.values())) < len(rows) else ""


def _caution(sides: Sequence[Side]) -> str:
    cautions, drawn = [], [side for side in sides if side.summary.tasks]
    if len(drawn) < len(sides):
        cautions.append(f"Left out: {plural(len(sides) - len(drawn), 'run')} with no answer.")
    if unfinished := [side.label for side in drawn if not side.summary.complete]:
        runs = f"{plural(len(unfinished), 'run')} that did not finish ({excerpt('; '.join(unfinished), 200)})"
        cautions.append(f"Of {runs}, only the answered items count.")
    if len({frozenset(map(item_key, side.counted)) for side in drawn}) > 1:
        cautions.append("The runs did not all answer the same items.")
    return _note(*cautions)


def _note(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _picture(title: str, caption: str, chart: Canvas, entries: Sequence[Canvas], note: str) -> Picture:
    whole = Canvas(max(chart.width, WIDTH))
    whole.paragraph(title, bold=True)
    whole.stack(chart, gap=12)
    for entry in entries:
        whole.stack(entry, gap=4)
    if note:
        whole.height += 8
        whole.paragraph(note, fill="quiet")
    file_name = re.sub(r"\W+", "-", title.lower()).strip("-")[:120] + ".svg"
    return Picture(caption, chart.inline(title), file_name, whole.file_address(title))


def _inline(entries: Sequence[Canvas], line_names: Sequence[str]) -> list[Markup]:
    return [entry.inline(name) for entry, name in zip(entries, line_names, strict=False)]
