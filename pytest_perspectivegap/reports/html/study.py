"""The pictures of a study: several runs that differ in their settings. Only finished runs are drawn."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from ..._support.text import excerpt, plural
from ...analysis.estimates import Estimate, estimate_metric
from ...analysis.pooling import pooled_results
from ...benchmark.types import TASKS
from ...results import Result
from .. import titles
from . import names
from .charts import WIDTH, Chart, dot_chart, fits_line_chart, heat_map, legend, line_chart
from .sides import Side
from .study_lines import ALL_RUNS, Plot, Settings, plot_against, settings_of
from .svg import SERIES_COLOURS, Canvas

_NO_TOPOLOGY = "(none)"


@dataclass(frozen=True)
class Picture:
    """One chart, for the page and as a file that also has its title, legend and note."""

    caption: str
    svg: Markup
    sample_size: str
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
    """Return the galleries of a study, or none if no run finished or the runs do not differ in any setting."""
    finished = [side for side in sides if side.run.complete]
    settings = settings_of(sides)
    if not finished or not settings:
        return []
    gaps = _gaps_note(sides)
    galleries = []
    if any(side.summary.by_topology.keys() != {_NO_TOPOLOGY} for side in finished):
        galleries.append(_by_topology(finished, gaps))
    galleries.append(_by_role_count(finished, gaps))
    # The first two galleries already compare the models, so the other settings come next.
    for setting in sorted(settings, key=lambda name: name == "model"):
        galleries.append(_by_setting(setting, settings, gaps))
    return galleries


def _gaps_note(sides: Sequence[Side]) -> str:
    labels = [side.label for side in sides if not side.run.complete]
    if not labels:
        return ""
    return f"Not drawn: {plural(len(labels), 'run')} that did not finish ({excerpt('; '.join(labels), 1000)})."


def _by_topology(finished: Sequence[Side], gaps: str) -> Gallery:
    title = "Pass rate by topology"
    rows = {side.label: side.run.headline_results for side in finished}
    chart = _pass_rates(rows, lambda result: result.item.topology or _NO_TOPOLOGY)
    note = _sentences("The strongest shade is the best cell.", gaps)
    return Gallery(title, note, [], [_picture(title, chart, heat_map(chart), note)])


def _by_role_count(finished: Sequence[Side], gaps: str) -> Gallery:
    title = "Pass rate by number of roles"
    rows = {side.label: side.run.headline_results for side in finished}
    chart = _pass_rates(rows, lambda result: result.role_count)
    if len(rows) <= len(SERIES_COLOURS):
        line_names = list(rows)
        pictures = [_picture(title, chart, line_chart(chart, "Roles"), gaps, line_names)]
    else:
        line_names = []
        pictures = [_picture(title, chart, heat_map(chart), gaps)]

    shared_results = pooled_results([side.run for side in finished])
    if len(finished) > 1 and shared_results:
        pooled = _pass_rates({ALL_RUNS: shared_results}, lambda result: result.role_count)
        pooled = replace(pooled, axis_reaches=chart.highest)
        note = _sentences("The finished runs are pooled, over the items that they all share.", gaps)
        picture = _picture(f"{title}, all runs pooled", pooled, line_chart(pooled, "Roles"), note)
        pictures.append(replace(picture, caption="Finished runs pooled, over the items that they share"))
    return Gallery(title, gaps, _page_legend(line_names), pictures)


def _pass_rates(rows: Mapping[str, Sequence[Result]], group_of: Callable[[Result], str | int]) -> Chart:
    """Chart the pass rate of each row's results in each group, over both tasks."""
    groups = set()
    series = {}
    for row_name, results in rows.items():
        results_by_group = defaultdict(list)
        for result in sorted(results, key=group_of):
            groups.add(group_of(result))
            results_by_group[str(group_of(result))].append(result)
        series[row_name] = _estimates("strict_pass", results_by_group)
    return Chart([str(group) for group in sorted(groups)], series)


def _by_setting(setting: str, settings: Settings, gaps: str) -> Gallery:
    """Draw each metric of each task against one setting."""
    plot = plot_against(setting, settings)
    setting_title = titles.of_setting(setting)
    note = _sentences(plot.note, gaps)
    line_names = list(plot.lines)
    if line_names == [ALL_RUNS]:
        line_names = []

    pictures = []
    for task in TASKS:
        for metric in names.METRICS:
            chart = _metric_chart(plot, task, metric)
            if not chart.estimates:
                continue
            if plot.is_ordered and fits_line_chart(plot.values):
                canvas = line_chart(chart, setting_title)
            else:
                canvas = dot_chart(chart)
            metric_title = names.LEAKAGES.get(metric) or titles.of_column(metric).lower()
            caption = f"{names.TASKS[task]}: {metric_title}"
            picture = _picture(f"{caption}, by {setting_title.lower()}", chart, canvas, note, line_names)
            pictures.append(replace(picture, caption=caption))
    return Gallery(f"Each metric by {setting_title.lower()}", note, _page_legend(line_names), pictures)


def _metric_chart(plot: Plot, task: str, metric: str) -> Chart:
    series = {}
    for line_name, line in plot.lines.items():
        results_by_value: dict[str, list[Result]] = defaultdict(list)
        for value, sides in line.items():
            for side in sides:
                results_by_value[value] += [result for result in side.run.headline_results if result.item.task == task]
        series[line_name] = _estimates(metric, results_by_value)
    return Chart(plot.values, series, are_shares=metric not in names.LEAKAGES)


def _estimates(metric: str, results_by_category: Mapping[str, Sequence[Result]]) -> dict[str, Estimate]:
    estimates = {}
    for category, results in results_by_category.items():
        estimate = estimate_metric(metric, results)
        if estimate:
            estimates[category] = estimate
    return estimates


def _picture(title: str, chart: Chart, canvas: Canvas, note: str, line_names: Sequence[str] = ()) -> Picture:
    """Make a picture of a drawn chart. Its file says all that a reader needs without the page."""
    sample_size = _sample_size(chart)
    file = Canvas(max(canvas.width, WIDTH))
    file.paragraph(title, bold=True)
    file.stack(canvas, gap=12)
    for entry in legend(line_names):
        file.stack(entry, gap=4)
    file.height += 8
    file.paragraph(_sentences(sample_size, note), fill="quiet")
    file_name = re.sub(r"\W+", "-", title.lower()).strip("-")[:120] + ".svg"
    return Picture("", canvas.inline(title), sample_size, file_name, file.file_address(title))


def _sample_size(chart: Chart) -> str:
    """Say how many answers stand behind each figure, and what its interval is."""
    counts = [estimate.answers for estimate in chart.estimates]
    answers = plural(max(counts), "answer")
    if min(counts) < max(counts):
        answers = f"{min(counts):,} to {answers}"
    if all(estimate.interval for estimate in chart.estimates):
        return f"n = {answers} for each figure, with its 95% interval."
    return f"n = {answers} for each figure. Only a figure from two or more scenarios has a 95% interval."


def _sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _page_legend(line_names: Sequence[str]) -> list[Markup]:
    return [entry.inline(name) for entry, name in zip(legend(line_names), line_names, strict=True)]
