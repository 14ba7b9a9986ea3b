"""Drawing a study's figures: a heat map, a line chart, a dot chart for values with no order, and their legend."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .names import average
from .svg import LINE_HEIGHT, SERIES_COLOURS, Canvas, text_width, wrapped

WIDTH = 336
"""A chart fits a phone's screen at its own size."""

_PLOT_HEIGHT = 170
_CELL_WIDTH, _CELL_HEIGHT = 84, 28
_MARKERS = ("m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "m-3.5-3.5h7v7h-7z", "m0-5l4.5 8h-9z", "m0-5l5 5l-5 5l-5-5z")


@dataclass(frozen=True)
class Chart:
    """For each series, a value at some of the categories. The values are shares, or else counts per answer."""

    categories: Sequence[str]
    series: Mapping[str, Mapping[str, float]]
    are_shares: bool = True
    axis_reaches: float = 0
    """The axis goes at least this far, so that it can match a neighbouring chart's."""

    @property
    def most(self) -> float:
        return max((value for values in self.series.values() for value in values.values()), default=0)

    def ticks(self) -> list[float]:
        """Return round values from 0 to the first that is not under the largest."""
        most = max(self.most, self.axis_reaches) or 1
        unit = 10.0 ** math.floor(math.log10(most / 5))
        step = next(unit * each for each in (1, 2, 5, 10) if most <= 5 * unit * each * (1 + 1e-9))
        return [step * number for number in range(math.ceil(most / step - 1e-9) + 1)]

    def tick(self, value: float) -> str:
        return f"{100 * value:.4g}%" if self.are_shares else f"{value:.6g}"

    def tip(self, name: str, category: str) -> str:
        return f"{name}, {category}: {self.figure(self.series[name][category])}"

    def figure(self, value: float) -> str:
        return f"{value:.1%}" if self.are_shares else average(value)

    def colour(self, series: int) -> str:
        """A lone series has no colour, so that it is not taken for the first of a legend nearby."""
        return _colour(series) if len(self.series) > 1 else "quiet"


def heat_map(chart: Chart) -> Canvas:
    """Draw a row for each series. The strongest shade is that of the best cell."""
    left = min(260, max(map(text_width, chart.series))) + 10
    canvas = Canvas(left + _CELL_WIDTH * len(chart.categories))
    heads = [wrapped(category, _CELL_WIDTH - 4) for category in chart.categories]
    canvas.height = LINE_HEIGHT * max(map(len, heads)) + 4
    for column, lines in enumerate(heads):
        middle = canvas.height - 4 - LINE_HEIGHT * len(lines) / 2
        _lines(canvas, left + _CELL_WIDTH * (column + 0.5), middle, lines, "middle", "quiet")
    for name, values in chart.series.items():
        lines = wrapped(name, left - 9)
        top, height = canvas.height, max(_CELL_HEIGHT, LINE_HEIGHT * len(lines) + 6)
        _lines(canvas, 0, top + height / 2, lines, "start", "ink")
        for column, category in enumerate(chart.categories):
            x, value = left + _CELL_WIDTH * column, values.get(category)
            if value is not None:
                box: dict[str, Any] = {"x": x + 1, "y": top + 1, "width": _CELL_WIDTH - 2, "height": height - 2}
                shade = 0.04 + 0.52 * value / (chart.most or 1)
                canvas.shape("rect", fill="accent", tip=chart.tip(name, category), opacity=shade, **box)
            canvas.text(
                x + _CELL_WIDTH / 2, top + height / 2, "–" if value is None else f"{value:.1%}", anchor="middle"
            )
        canvas.height += height
    return canvas


def line_chart(chart: Chart, axis_title: str) -> Canvas:
    """Draw the categories from left to right, evenly spaced, with a line for each series."""
    canvas, ticks, left, top = Canvas(WIDTH), chart.ticks(), 44, 8
    slot = (WIDTH - left) / len(chart.categories)
    places = {category: left + slot * (number + 0.5) for number, category in enumerate(chart.categories)}

    def height_of(value: float) -> float:
        return top + _PLOT_HEIGHT * (1 - value / ticks[-1])

    for tick in ticks:
        canvas.shape("line", stroke="rule", x1=left, x2=WIDTH, y1=height_of(tick), y2=height_of(tick))
        canvas.text(left - 6, height_of(tick), chart.tick(tick), fill="quiet", anchor="end")
    for category, x in places.items():
        canvas.text(x, top + _PLOT_HEIGHT + 16, category, anchor="middle")
    for number, (name, values) in enumerate(chart.series.items()):
        points = {each: (x, height_of(values[each])) for each, x in places.items() if each in values}
        corners = " ".join(f"{x:.1f},{y:.1f}" for x, y in points.values())
        canvas.shape("polyline", stroke=chart.colour(number), stroke_width=1.75, points=corners)
        for category, (x, y) in points.items():
            _marker(canvas, number, chart.colour(number), x, y, chart.tip(name, category))
    lines = wrapped(axis_title, WIDTH - left)
    canvas.height = top + _PLOT_HEIGHT + 26 + LINE_HEIGHT * len(lines)
    _lines(canvas, (left + WIDTH) / 2, canvas.height - LINE_HEIGHT * len(lines) / 2, lines, "middle", "quiet")
    return canvas


def fits_line_chart(categories: Sequence[str]) -> bool:
    """Return whether the categories' names have room side by side."""
    return max(map(text_width, categories)) * len(categories) <= WIDTH - 44


def dot_chart(chart: Chart) -> Canvas:
    """Draw a row for each category under its name, which may be long, with a marker for each series."""
    canvas, ticks, left, right = Canvas(WIDTH), chart.ticks(), 12, WIDTH - 20

    def place_of(value: float) -> float:
        return left + (right - left) * value / ticks[-1]

    for category in chart.categories:
        figures = [chart.figure(values[category]) for values in chart.series.values() if category in values]
        canvas.paragraph(f"{category}: {figures[0]}" if len(figures) == 1 else category)
        y = canvas.height + 8
        marks = "".join(f"M{place_of(tick):.1f} {y - 3:g}v6" for tick in ticks)
        canvas.shape("path", stroke="rule", stroke_width=1.5, d=f"M{left} {y:g}H{right}{marks}")
        for number, (name, values) in enumerate(chart.series.items()):
            if category in values:
                _marker(canvas, number, chart.colour(number), place_of(values[category]), y, chart.tip(name, category))
        canvas.height += 26
    for tick in ticks:
        canvas.text(place_of(tick), canvas.height, chart.tick(tick), fill="quiet", anchor="middle")
    canvas.height += LINE_HEIGHT
    return canvas


def legend(names: Sequence[str]) -> list[Canvas]:
    """Draw one entry for each series, so that the page can flow them and a saved picture can stack them."""
    entries = []
    for number, name in enumerate(names):
        lines = wrapped(name, WIDTH - 18)
        entry = Canvas(18 + max(map(text_width, lines)), LINE_HEIGHT * len(lines))
        _marker(entry, number, _colour(number), 6, LINE_HEIGHT / 2)
        _lines(entry, 18, entry.height / 2, lines, "start", "ink")
        entries.append(entry)
    return entries


def _lines(canvas: Canvas, x: float, middle: float, lines: Sequence[str], anchor: str, fill: str) -> None:
    for number, line in enumerate(lines):
        canvas.text(x, middle + LINE_HEIGHT * (number - (len(lines) - 1) / 2), line, anchor=anchor, fill=fill)


def _colour(series: int) -> str:
    return f"series-{series % len(SERIES_COLOURS)}"


def _marker(canvas: Canvas, series: int, colour: str, x: float, y: float, tip: str = "") -> None:
    """Each of the first 32 series has its own pair of shape and colour, and neighbours differ in both."""
    shape = _MARKERS[(series + series // len(SERIES_COLOURS)) % len(_MARKERS)]
    canvas.shape("path", fill=colour, tip=tip, d=f"M{x:.1f} {y:.1f}{shape}")
