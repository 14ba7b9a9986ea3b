"""A small SVG canvas. Colours are attributes, so that a saved picture needs no style sheet."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, tostring

from markupsafe import Markup

from ..._support.text import printable

# Each colour is also a class, by which the page's style sheet gives it a value for the dark scheme.
COLOURS = {"ink": "#1a1e24", "quiet": "#58616d", "rule": "#dfe2e7", "accent": "#1f5fbf"}
SERIES_COLOURS = ("#1f5fbf", "#c8570a", "#12855f", "#b5478f", "#7a6400", "#3e9fd0", "#6b46c1", "#b92435")
COLOURS |= {f"series-{number}": colour for number, colour in enumerate(SERIES_COLOURS)}

FONT_SIZE = 12
LINE_HEIGHT = 15
# Where a line may break, from best to worst: after a space, after a separator, anywhere.
_BREAKS = ("(?<= )", "(?<=[/_=-])", "")
_NOT_XML = re.compile("[\ufffe\uffff]")


def text_width(text: str) -> float:
    """Estimate a text's width generously, since the reader's font is not known."""
    wide_characters = sum(map(_is_wide, text))
    return FONT_SIZE * (0.6 * len(text) + 0.4 * wide_characters)


def wrapped(text: str, width: float) -> list[str]:
    """Break a text into lines, at spaces if it can, or else at separators, or else anywhere. Nothing is cut off."""
    pieces = [printable(text)]
    for pattern in _BREAKS:
        smaller_pieces = []
        for piece in pieces:
            if text_width(piece) > width:
                smaller_pieces += re.split(pattern, piece)
            else:
                smaller_pieces.append(piece)
        pieces = smaller_pieces

    lines = [""]
    for piece in pieces:
        longer_line = (lines[-1] + piece).rstrip()
        if lines[-1] and text_width(longer_line) > width:
            lines.append("")
        lines[-1] += piece
    return lines


class Canvas:
    """Shapes and text in one group, with the size that they take."""

    def __init__(self, width: float, height: float = 0) -> None:
        self.width = width
        self.height = height
        self._group = Element("g")

    def shape(self, tag: str, *, fill: str = "", stroke: str = "", tooltip: str = "", **attributes: object) -> Element:
        """Add an element. `fill` and `stroke` are keys of `COLOURS`, and `_` in an attribute's name stands for `-`."""
        element = SubElement(self._group, tag, fill="none")
        classes = []
        for paint, colour in (("fill", fill), ("stroke", stroke)):
            if colour:
                element.set(paint, COLOURS[colour])
                classes.append(f"{paint}-{colour}")
        element.set("class", " ".join(classes))
        for name, value in attributes.items():
            if isinstance(value, float):
                value = f"{round(value, 2):g}"
            element.set(name.replace("_", "-"), str(value))
        if tooltip:
            SubElement(element, "title").text = _xml_text(tooltip)
        return element

    def text(self, x: float, y: float, text: str, *, fill: str = "ink", anchor: str = "start", **more: Any) -> None:
        """Write one line whose middle is at the height `y`."""
        element = self.shape("text", fill=fill, x=x, y=y + FONT_SIZE / 3, text_anchor=anchor, **more)
        element.text = _xml_text(text)

    def lines(self, x: float, y: float, lines: Sequence[str], *, fill: str = "ink", anchor: str = "start") -> None:
        """Write a block of lines whose middle is at the height `y`."""
        first_y = y - LINE_HEIGHT * (len(lines) - 1) / 2
        for number, line in enumerate(lines):
            self.text(x, first_y + LINE_HEIGHT * number, line, fill=fill, anchor=anchor)

    def paragraph(self, text: str, *, fill: str = "ink", bold: bool = False) -> None:
        """Write a text below all that there is, and grow by its height."""
        width = self.width
        weight = "normal"
        if bold:
            width *= 0.88  # Bold letters are wider than `text_width` expects.
            weight = "bold"
        for line in wrapped(text, width):
            self.text(0, self.height + LINE_HEIGHT / 2, line, fill=fill, font_weight=weight)
            self.height += LINE_HEIGHT

    def stack(self, other: "Canvas", gap: float = 8) -> None:
        """Put another canvas below all that there is."""
        moved = SubElement(self._group, "g", transform=f"translate(0 {self.height + gap:g})")
        moved.append(other._group)
        self.height += gap + other.height

    def inline(self, description: str) -> Markup:
        """Return the picture as an element of the page."""
        root = self._root(description, margin=0)
        return Markup(tostring(root, encoding="unicode"))

    def file_address(self, description: str) -> str:
        """Return the picture as a file of its own, on white, in a `data:` address that a link can save."""
        root = self._root(description, margin=16)
        background = Element("rect", x="-16", y="-16", width="100%", height="100%", fill="#fff")
        root.insert(0, background)
        svg = tostring(root, encoding="unicode")
        return "data:image/svg+xml;charset=utf-8," + quote(svg, safe="=/:,.-()")

    def _root(self, description: str, margin: int) -> Element:
        width = f"{self.width + 2 * margin:.0f}"
        height = f"{self.height + 2 * margin:.0f}"
        attributes = {
            "width": width,
            "height": height,
            "viewBox": f"{-margin} {-margin} {width} {height}",
            "font-family": "Helvetica, Arial, sans-serif",
            "font-size": str(FONT_SIZE),
            "xmlns": "http://www.w3.org/2000/svg",
            "role": "img",
            "aria-label": _xml_text(description),
        }
        root = Element("svg", attributes)
        root.append(self._group)
        return root


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF" or character in "mwMW"


def _xml_text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))
