"""Putting the page together: templates, style, script and data in one file."""

import base64
import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...analysis.comparison import LEVEL
from ...analysis.gate import Gate
from ...analysis.outcomes import Outcome
from ...analysis.results import Run
from ...benchmark.types import Evaluation
from ...scoring.failure_modes import FAILURE_MODES
from ...text import excerpt, plural, printable
from .. import wording
from ..terminal import error_causes
from . import names
from .chart import chart
from .items import item_data
from .overview import provenance_facts, verdict
from .sides import line_up, pair

_HERE = Path(__file__).parent
_MOST_GATE_LINES = 50


def render_html(
    runs: Sequence[Run],
    find: Callable[[str], Evaluation],
    *,
    labels: Sequence[str] | None = None,
    gate: Gate | None = None,
    baseline: Mapping[str, Outcome] | None = None,
) -> str:
    """The last run is the subject. It is set beside the baseline and the earlier runs."""
    *others, subject = sides = line_up(runs, labels, baseline)
    run, summary = runs[-1], subject.summary
    assert summary is not None
    pairings = [pair(other, subject) for other in others]
    style, script = _inlined("page.css"), _inlined("common.js", "item.js", "list.js")
    template = _environment().get_template("page.html")
    return template.render(
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'",
        style=Markup(style),
        script=Markup(script),
        data=item_data(subject, pairings, find),
        run=run,
        summary=summary,
        subject=subject,
        sides=sides,
        pairings=pairings,
        significance_level=LEVEL,
        verdict=verdict(run, summary, gate),
        gate_lines=wording.gate_lines(gate, _MOST_GATE_LINES) if gate else [],
        error_causes=error_causes(run),
        facts=provenance_facts(run, summary),
        chart=chart(sides),
    )


def _inlined(*files: str) -> str:
    return "\n".join((_HERE / "assets" / file).read_text(encoding="utf-8") for file in files)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _shown(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(names=names, wording=wording, plural=plural, failure_modes=FAILURE_MODES)
    environment.filters.update(excerpt=excerpt, printable=printable, percent="{:.1%}".format, count="{:,}".format)
    return environment
