"""Drawing a study's figures: a heat map, a line chart, a dot chart for values with no order, and their legend."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..._support.text import plural
from ...analysis.estimates import Estimate
from .names import average
from .study_lines import ALL_RUNS
from .svg import LINE_HEIGHT, SERIES_COLOURS, Canvas, text_width, wrapped

WIDTH = 336
"""A chart fits a phone's screen at its own size."""

_AXIS_WIDTH = 44
_PLOT_TOP = 8
_PLOT_HEIGHT = 170
_CELL_WIDTH = 96
_CELL_HEIGHT = 54
_DOT_ROW_HEIGHT = 11
_MOST_STEPS = 5
_ROUNDING = 1e-9
# SVG paths of a circle, a square, a triangle and a diamond, each around the current point.
_MARKERS = ("m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "m-3.5-3.5h7v7h-7z", "m0-5l4.5 8h-9z", "m0-5l5 5l-5 5l-5-5z")


@dataclass(frozen=True)
class Chart:
    """For each series, an estimate at some of the categories."""

    categories: Sequence[str]
    series: Mapping[str, Mapping[str, Estimate]]
    are_shares: bool = True
    """Otherwise the values are counts per answer."""
    axis_reaches: float = 0
    """The axis goes at least this far, so that it can match a neighbouring chart's."""

    @property
    def estimates(self) -> list[Estimate]:
        estimates: list[Estimate] = []
        for by_category in self.series.values():
            estimates += by_category.values()
        return estimates

    @property
    def highest(self) -> float:
        """The highest point of any value or interval."""
        highest = 0.0
        for estimate in self.estimates:
            highest = max(highest, estimate.value, *(estimate.interval or ()))
        return highest

    def ticks(self) -> list[float]:
        """Return round values from 0 to the first that is not under the highest point."""
        top = max(self.highest, self.axis_reaches) or 1
        unit = 10.0 ** math.floor(math.log10(top / _MOST_STEPS))
        for step in (unit, 2 * unit, 5 * unit, 10 * unit):
            step_count = math.ceil(top / step - _ROUNDING)
            if step_count <= _MOST_STEPS:
                break
        return [step * number for number in range(step_count + 1)]

    def tick_label(self, value: float) -> str:
        return f"{100 * value:.4g}%" if self.are_shares else f"{value:.6g}"

    def figure(self, value: float) -> str:
        return f"{value:.1%}" if self.are_shares else average(value)

    def tooltip(self, name: str, category: str) -> str:
        """Describe one point: its series, its category, its value, and how sure that is."""
        estimate = self.series[name][category]
        details = plural(estimate.answers, "answer")
        if estimate.interval:
            low, high = estimate.interval
            details += f", 95% interval {self.figure(low)} to {self.figure(high)}"
        return f"{name}, {category}: {self.figure(estimate.value)} ({details})"


def heat_map(chart: Chart) -> Canvas:
    """Draw a row of shares for each series, and a column for each category. The best cell has the strongest shade."""
    names_width = min(260, max(map(text_width, chart.series))) + 10
    canvas = Canvas(names_width + _CELL_WIDTH * len(chart.categories))
    centres = {}
    for column, category in enumerate(chart.categories):
        centres[category] = names_width + _CELL_WIDTH * (column + 0.5)

    headings = {category: wrapped(category, _CELL_WIDTH - 4) for category in chart.categories}
    canvas.height = LINE_HEIGHT * max(map(len, headings.values())) + 4
    for category, lines in headings.items():
        middle = canvas.height - 4 - LINE_HEIGHT * len(lines) / 2
        canvas.lines(centres[category], middle, lines, anchor="middle", fill="quiet")

    best = max(estimate.value for estimate in chart.estimates) or 1
    for name, estimates in chart.series.items():
        name_lines = wrapped(name, names_width - 9)
        top = canvas.height
        height = max(_CELL_HEIGHT, LINE_HEIGHT * len(name_lines) + 6)
        middle = top + height / 2
        canvas.lines(0, middle, name_lines)
        for category, centre in centres.items():
            estimate = estimates.get(category)
            if estimate is None:
                canvas.text(centre, middle, "–", anchor="middle")
                continue
            canvas.shape(
                "rect",
                fill="accent",
                tooltip=chart.tooltip(name, category),
                opacity=0.04 + 0.52 * estimate.value / best,
                x=centre - _CELL_WIDTH / 2 + 1,
                y=top + 1,
                width=_CELL_WIDTH - 2,
                height=height - 2,
            )
            _write_cell(canvas, centre, middle, estimate)
        canvas.height += height
    return canvas


def _write_cell(canvas: Canvas, x: float, middle: float, estimate: Estimate) -> None:
    canvas.text(x, middle - LINE_HEIGHT, f"{estimate.value:.1%}", anchor="middle", font_weight="bold")
    details = [f"n = {estimate.answers:,}"]
    if estimate.interval:
        low, high = estimate.interval
        details.insert(0, f"{100 * low:.0f}–{high:.0%}")
    for number, detail in enumerate(details):
        canvas.text(x, middle + number * LINE_HEIGHT, detail, anchor="middle", font_size=11)


def line_chart(chart: Chart, axis_title: str) -> Canvas:
    """Draw the categories from left to right, evenly spaced, with a line for each series. A missing point is a gap."""
    canvas = Canvas(WIDTH)
    ticks = chart.ticks()
    plot_bottom = _PLOT_TOP + _PLOT_HEIGHT
    category_width = (WIDTH - _AXIS_WIDTH) / len(chart.categories)
    centres = {}
    for column, category in enumerate(chart.categories):
        centres[category] = _AXIS_WIDTH + category_width * (column + 0.5)

    def y_of(value: float) -> float:
        return plot_bottom - _PLOT_HEIGHT * value / ticks[-1]

    for tick in ticks:
        y = y_of(tick)
        canvas.shape("line", stroke="rule", x1=_AXIS_WIDTH, x2=WIDTH, y1=y, y2=y)
        canvas.text(_AXIS_WIDTH - 6, y, chart.tick_label(tick), fill="quiet", anchor="end")
    for category, centre in centres.items():
        canvas.text(centre, plot_bottom + 16, category, anchor="middle")

    # The series stand a little apart, so that their intervals do not hide each other.
    spacing = min(7, 0.7 * category_width / len(chart.series))
    for number, (name, estimates) in enumerate(chart.series.items()):
        colour = _series_colour(number, name)
        shift = spacing * (number - (len(chart.series) - 1) / 2)
        segments: list[list[str]] = [[]]
        for category, centre in centres.items():
            estimate = estimates.get(category)
            if estimate is None:
                segments.append([])
                continue
            x = centre + shift
            y = y_of(estimate.value)
            segments[-1].append(f"{x:.1f},{y:.1f}")
            if estimate.interval:
                low, high = map(y_of, estimate.interval)
                canvas.shape("line", stroke=colour, opacity=0.55, x1=x, x2=x, y1=low, y2=high)
            _draw_marker(canvas, number, colour, x, y, chart.tooltip(name, category))
        for points in segments:
            if len(points) > 1:
                canvas.shape("polyline", stroke=colour, stroke_width=1.75, points=" ".join(points))

    title_lines = wrapped(axis_title, WIDTH - _AXIS_WIDTH)
    title_height = LINE_HEIGHT * len(title_lines)
    canvas.height = plot_bottom + 26 + title_height
    plot_centre = (_AXIS_WIDTH + WIDTH) / 2
    canvas.lines(plot_centre, canvas.height - title_height / 2, title_lines, anchor="middle", fill="quiet")
    return canvas


def fits_line_chart(categories: Sequence[str]) -> bool:
    """Return whether the categories' names have room side by side."""
    widest = max(map(text_width, categories))
    return widest * len(categories) <= WIDTH - _AXIS_WIDTH


def dot_chart(chart: Chart) -> Canvas:
    """Draw each category under its name, which may be long, with a marker and an interval for each series."""
    canvas = Canvas(WIDTH)
    ticks = chart.ticks()
    left = 12
    right = WIDTH - 20

    def x_of(value: float) -> float:
        return left + (right - left) * value / ticks[-1]

    for category in chart.categories:
        canvas.paragraph(_category_heading(chart, category))
        top = canvas.height + 2
        row_count = sum(category in estimates for estimates in chart.series.values())
        bottom = top + _DOT_ROW_HEIGHT * row_count
        for tick in ticks:
            canvas.shape("line", stroke="rule", x1=x_of(tick), x2=x_of(tick), y1=top, y2=bottom)
        y = top + _DOT_ROW_HEIGHT / 2
        for number, (name, estimates) in enumerate(chart.series.items()):
            estimate = estimates.get(category)
            if estimate is None:
                continue
            colour = _series_colour(number, name)
            if estimate.interval:
                low, high = map(x_of, estimate.interval)
                canvas.shape("line", stroke=colour, opacity=0.55, x1=low, x2=high, y1=y, y2=y)
            _draw_marker(canvas, number, colour, x_of(estimate.value), y, chart.tooltip(name, category))
            y += _DOT_ROW_HEIGHT
        canvas.height = bottom + 10
    for tick in ticks:
        canvas.text(x_of(tick), canvas.height, chart.tick_label(tick), fill="quiet", anchor="middle")
    canvas.height += LINE_HEIGHT
    return canvas


def _category_heading(chart: Chart, category: str) -> str:
    """Name a category, with its figure if it has only one."""
    values = [estimates[category].value for estimates in chart.series.values() if category in estimates]
    if not values:
        return f"{category}: not drawn"
    if len(values) == 1:
        return f"{category}: {chart.figure(values[0])}"
    return category


def legend(names: Sequence[str]) -> list[Canvas]:
    """Draw one entry for each series, so that the page can flow them and a saved picture can stack them."""
    entries = []
    for number, name in enumerate(names):
        lines = wrapped(name, WIDTH - 18)
        entry = Canvas(18 + max(map(text_width, lines)), LINE_HEIGHT * len(lines))
        _draw_marker(entry, number, _series_colour(number, name), 6, LINE_HEIGHT / 2)
        entry.lines(18, entry.height / 2, lines)
        entries.append(entry)
    return entries


def _series_colour(number: int, name: str) -> str:
    if name == ALL_RUNS:  # It has no legend, and must not be taken for the first series of a legend nearby.
        return "quiet"
    return f"series-{number % len(SERIES_COLOURS)}"


def _draw_marker(canvas: Canvas, series_number: int, colour: str, x: float, y: float, tooltip: str = "") -> None:
    # Each of the first 32 series gets its own pair of shape and colour, and neighbours differ in both.
    times_through_colours = series_number // len(SERIES_COLOURS)
    shape = _MARKERS[(series_number + times_through_colours) % len(_MARKERS)]
    canvas.shape("path", fill=colour, tooltip=tooltip, d=f"M{x:.1f} {y:.1f}{shape}")
