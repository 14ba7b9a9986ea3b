"""Putting the page together: templates, style, script and data in one file."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ..._support.text import excerpt, plural, printable
from ...analysis.findings import MEASURES, figure, p_value, unseen
from ...analysis.outcomes import Outcome
from ...gate.verdict import Gate
from ...results import Run
from ...scoring.failure_modes import FAILURE_MODES
from .. import wording
from ..terminal import error_causes
from . import names, overview
from .comparisons import broken_rules, changes_by_role, run_pairs
from .items import item_data
from .provenance import provenance_facts
from .ranking import ranking
from .sides import Finder, Links, sides_of
from .study import study

_HERE = Path(__file__).parent
# The scripts share one scope, and each may use what those before it define.
_SCRIPTS = (
    "common.js",
    "navigation.js",
    "items/results.js",
    "items/search.js",
    "items/grid.js",
    "items/item.js",
    "items/filters.js",
    "items/list.js",
    "items/view.js",
)
_STYLES = ("page.css", "figures.css", "items.css")


def render_html(
    runs: Sequence[Run],
    find: Finder | Sequence[Finder],
    *,
    labels: Sequence[str] | None = None,
    gate: Gate | None = None,
    baseline: Mapping[str, Outcome] | None = None,
    own_gates: Sequence[Gate | None] = (),
) -> str:
    """Return the page of one run or several. The gate and the baseline belong to the last run.

    `find` looks up the evaluations that were answered. Runs on different data need one for each run.
    In a study each run may have gone through a gate, and `own_gates` are their verdicts.
    """
    sides = sides_of(runs, labels, find)
    last = sides[-1]
    several = len(sides) > 1
    own_verdicts = {}
    for side, own_gate in zip(sides, own_gates, strict=False):
        if own_gate:
            own_verdicts[side] = overview.verdict(side.run, side.summary, own_gate)
            if not several:
                gate = own_gate
    verdict = None
    if gate or not several:
        verdict = overview.verdict(last.run, last.summary, gate)
    changes = changes_by_role(last, gate, baseline)

    style = _inlined(_STYLES)
    script = _inlined(_SCRIPTS)
    template = _environment().get_template("page.html")
    return template.render(
        policy=_security_policy(style, script),
        style=Markup(style),
        script=Markup(script),
        data=item_data(sides, gate, baseline, changes),
        gate=gate,
        objections=broken_rules(gate),
        changes=changes,
        pairs=run_pairs(sides),
        study=study(sides),
        sides=sides,
        last=last,
        several=several,
        links=Links(sides),
        verdict=verdict,
        own_verdicts=own_verdicts,
        agreement=overview.agreement(sides),
        ranking=ranking(sides),
    )


def _inlined(files: Sequence[str]) -> str:
    sources = [(_HERE / "assets" / file).read_text(encoding="utf-8") for file in files]
    return "\n".join(sources)


def _security_policy(style: str, script: str) -> str:
    """Return a Content-Security-Policy that allows the page's own style and script, and no request."""
    directives = [
        "default-src 'none'",
        f"style-src {_hash_source(style)}",
        f"script-src {_hash_source(script)}",
        "base-uri 'none'",
        "form-action 'none'",
    ]
    return "; ".join(directives)


def _hash_source(source: str) -> str:
    digest = hashlib.sha256(source.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _printable_value(value: object) -> object:
    """Escape the control characters in each text that a template prints. Jinja then escapes its HTML."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        finalize=_printable_value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        names=names,
        overview=overview,
        wording=wording,
        plural=plural,
        failure_modes=FAILURE_MODES,
        error_causes=error_causes,
        provenance_facts=provenance_facts,
    )
    environment.globals.update(measures=MEASURES, figure=figure, p_value=p_value, unseen=unseen)
    environment.filters.update(
        excerpt=excerpt,
        printable=printable,
        percent="{:.1%}".format,
        count="{:,}".format,
        shown=overview.shown,
    )
    return environment
