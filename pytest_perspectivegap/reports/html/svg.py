"""A small SVG canvas. Colours are attributes, so that a saved picture needs no style sheet."""

import re
import unicodedata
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
_BREAKS = ("(?<= )", "(?<=[/_=-])", "")
_NOT_XML = re.compile("[\ufffe\uffff]")


def text_width(text: str) -> float:
    """Estimate a text's width generously, since the reader's font is not known."""
    wide = sum(unicodedata.east_asian_width(character) in "WF" or character in "mwMW" for character in text)
    return FONT_SIZE * (0.6 * len(text) + 0.4 * wide)


def wrapped(text: str, width: float) -> list[str]:
    """Break a text into lines, at spaces if it can, or else at separators, or else anywhere. Nothing is cut off."""
    pieces = [printable(text)]
    for place in _BREAKS:
        pieces = [part for each in pieces for part in (re.split(place, each) if text_width(each) > width else [each])]
    lines = [""]
    for piece in pieces:
        if lines[-1] and text_width((lines[-1] + piece).rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return lines


class Canvas:
    """Shapes and text in one group, with the size that they take."""

    def __init__(self, width: float, height: float = 0) -> None:
        self.width, self.height = width, height
        self._group = Element("g")

    def shape(self, tag: str, *, fill: str = "", stroke: str = "", tip: str = "", **attributes: object) -> Element:
        """Add an element. `fill` and `stroke` are keys of `COLOURS`, and `_` in an attribute's name stands for `-`."""
        paints = {name: colour for name, colour in (("fill", fill), ("stroke", stroke)) if colour}
        values = {"fill": "none", **{name: COLOURS[colour] for name, colour in paints.items()}}
        values["class"] = " ".join(f"{name}-{colour}" for name, colour in paints.items())
        for name, value in attributes.items():
            values[name.replace("_", "-")] = f"{round(value, 2):g}" if isinstance(value, float) else str(value)
        element = SubElement(self._group, tag, values)
        if tip:
            SubElement(element, "title").text = _xml_text(tip)
        return element

    def text(self, x: float, y: float, text: str, *, fill: str = "ink", anchor: str = "start", **more: Any) -> None:
        """Write one line whose middle is at the height `y`."""
        self.shape("text", fill=fill, x=x, y=y + FONT_SIZE / 3, text_anchor=anchor, **more).text = _xml_text(text)

    def paragraph(self, text: str, *, fill: str = "ink", bold: bool = False) -> None:
        """Write a text below all that there is, and grow by its height."""
        for line in wrapped(text, self.width * (0.88 if bold else 1)):
            self.text(0, self.height + LINE_HEIGHT / 2, line, fill=fill, font_weight="bold" if bold else "normal")
            self.height += LINE_HEIGHT

    def stack(self, other: "Canvas", gap: float = 8) -> None:
        """Put another canvas below all that there is."""
        SubElement(self._group, "g", transform=f"translate(0 {self.height + gap:g})").append(other._group)
        self.height += gap + other.height

    def inline(self, description: str) -> Markup:
        """Return the picture as an element of the page."""
        return Markup(tostring(self._root(description, margin=0), encoding="unicode"))

    def file_address(self, description: str) -> str:
        """Return the picture as a file of its own, on white, in a `data:` address that a link can save."""
        root = self._root(description, margin=16)
        root.insert(0, Element("rect", x="-16", y="-16", width="100%", height="100%", fill="#fff"))
        return "data:image/svg+xml;charset=utf-8," + quote(tostring(root, encoding="unicode"), safe="=/:,.-()")

    def _root(self, description: str, margin: int) -> Element:
        width, height = (f"{size + 2 * margin:.0f}" for size in (self.width, self.height))
        frame = {"width": width, "height": height, "viewBox": f"{-margin} {-margin} {width} {height}"}
        font = {"font-family": "Helvetica, Arial, sans-serif", "font-size": str(FONT_SIZE)}
        role = {"xmlns": "http://www.w3.org/2000/svg", "role": "img", "aria-label": _xml_text(description)}
        root = Element("svg", frame | font | role)
        root.append(self._group)
        return root


def _xml_text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))
