"""The report as one HTML file that opens offline."""

from .page import render_html, render_watch_html

__all__ = ["render_html", "render_watch_html"]
