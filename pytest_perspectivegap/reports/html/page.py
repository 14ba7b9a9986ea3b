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
from .ranking import ranking
from .sides import Finder, Links, line_up
from .study import study

_HERE = Path(__file__).parent
_SCRIPTS = ("common.js", "search.js", "item.js", "list.js", "navigation.js")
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
    sides = line_up(runs, labels, find)
    last = sides[-1]
    gated = [(side, own) for side, own in zip(sides, own_gates, strict=False) if own]
    if len(sides) == 1 and gated:
        gate = gated[0][1]
    changes = changes_by_role(last, gate, baseline)
    style, script = _inlined(*_STYLES), _inlined(*_SCRIPTS)
    template = _environment().get_template("page.html")
    return template.render(
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'",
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
        several=len(sides) > 1,
        links=Links(sides),
        verdict=overview.verdict(last.run, last.summary, gate) if gate or len(sides) == 1 else None,
        own_verdicts={side: overview.verdict(side.run, side.summary, own) for side, own in gated},
        agreement=overview.agreement(sides),
        ranking=ranking(sides),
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
    environment.globals.update(names=names, overview=overview, wording=wording, plural=plural)
    environment.globals.update(failure_modes=FAILURE_MODES, error_causes=error_causes)
    environment.globals.update(measures=MEASURES, figure=figure, p_value=p_value, unseen=unseen)
    environment.filters.update(excerpt=excerpt, printable=printable, percent="{:.1%}".format, count="{:,}".format)
    environment.filters.update(shown=overview.shown)
    return environment
