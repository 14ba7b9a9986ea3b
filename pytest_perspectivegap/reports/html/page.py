"""Putting the page together: templates, style, script and data in one file."""

import base64
import hashlib
import shlex
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ..._support.text import excerpt, plural, printable
from ...agents.record import BlockRecord
from ...analysis.findings import MEASURES, figure, p_value, unseen
from ...analysis.outcomes import Outcome
from ...gate.verdict import Gate
from ...results import Run
from ...scoring.failure_modes import FAILURE_MODES
from ...secrets.redactor import REDACTOR
from .. import wording
from ..terminal import error_causes
from ..verdicts import RunVerdict, failed_tests, run_verdicts
from . import names, overview
from .blocks import block_data
from .comparisons import changes_by_role, run_pairs
from .items import ItemData, item_data
from .listed_tests import blocks_by_title, listed_tests
from .local_paths import without_local_paths
from .provenance import provenance_facts
from .ranking import ranking
from .sides import Finder, Links, sides_of
from .study import study

_HERE = Path(__file__).parent
# The scripts share one scope, and each may use what those before it define.
_COMMON_SCRIPTS = ("common.js", "navigation.js")
_ITEM_SCRIPTS = (
    "items/results.js",
    "items/search.js",
    "items/grid.js",
    "items/item.js",
    "items/filters.js",
    "items/list.js",
    "items/view.js",
)
_AGENT_SCRIPTS = (
    "agents/blocks.js",
    "agents/picture.js",
    "agents/checks.js",
    "agents/sources.js",
    "agents/search.js",
    "agents/texts.js",
    "agents/view.js",
)
_STYLES = ("page.css", "figures.css", "items.css", "agents.css")


def render_html(
    runs: Sequence[Run],
    find: Finder | Sequence[Finder],
    *,
    labels: Sequence[str] | None = None,
    gate: Gate | None = None,
    baseline: Mapping[str, Outcome] | None = None,
    own_gates: Sequence[Gate | None] = (),
) -> str:
    """Return the page of one run or several. The gate, the baseline and the tests are those of the last run.

    `find` looks up the evaluations that were answered. Runs on different data need one for each run.
    In a study each run may have gone through a gate, and `own_gates` are their verdicts.
    """
    sides = sides_of(runs, labels, find)
    several = len(sides) > 1
    own_verdicts = {}
    for side, own_gate in zip(sides, own_gates, strict=False):
        if own_gate:
            own_verdicts[side] = run_verdicts(side.run, side.summary, own_gate)[0]
            if not several:
                gate = own_gate
    if gate is None:
        sides.sort(key=lambda side: side.run.complete)  # The page opens on its last run, so that is a finished one.
    last = sides[-1]
    verdicts = []
    if gate or not several:
        verdicts = run_verdicts(last.run, last.summary, gate)
    tests = listed_tests(last.run, gate)
    blocks = blocks_by_title(tests)
    if not several and not last.run.has_items:
        spending = wording.spending(last.summary.usage) if last.run.calls else ""
        return _render("application_page.html", blocks, verdicts=verdicts, tests=tests, spending=spending)

    changes = changes_by_role(last, gate, baseline)
    return _render(
        "items_page.html",
        blocks,
        item_data=item_data(sides, gate, baseline, changes),
        verdicts=verdicts,
        tests=tests,
        gate=gate,
        changes=changes,
        pairs=run_pairs(sides),
        study=study(sides),
        sides=sides,
        last=last,
        several=several,
        links=Links(sides),
        own_verdicts=own_verdicts,
        agreement=overview.agreement(sides),
        ranking=ranking(sides),
    )


def render_watch_html(block: BlockRecord, command: Sequence[str], exit_status: int, suggested_test: str = "") -> str:
    """Return the page of a command that `perspectivegap watch` ran. `suggested_test` is the source of a test of it."""
    block = BlockRecord.from_dict(block.to_dict())  # The stored form has no secrets.
    program = Path(command[0]).name
    command_line = excerpt(_shareable(shlex.join([program, *command[1:]])), 120)
    if exit_status:
        reason = "it may have stopped before all its agents had run"
        verdict = RunVerdict("open", f"The command exited with status {exit_status}", reason)
    elif block.problems:
        verdict = RunVerdict("open", "Cannot tell", "what was seen may not be all that the agents received")
    else:
        agents = block.transcript.agents
        request_count = sum(agent.request_count for agent in agents)
        title = f"{plural(len(agents), 'agent')} made {plural(request_count, 'request')}"
        verdict = RunVerdict("plain", title, caveat="Nothing was checked: only a test can say where a text may go.")
    return _render(
        "application_page.html",
        {command_line: block},
        verdicts=[verdict],
        command=command_line,
        suggested_test=_shareable(suggested_test),
    )


def _shareable(text: str) -> str:
    return without_local_paths(REDACTOR.message(text))


def _render(
    template_name: str, blocks: Mapping[str, BlockRecord], item_data: ItemData | None = None, **values: object
) -> str:
    """Fill a template, and put into it the style, the data, and the scripts that its parts need."""
    script_files = list(_COMMON_SCRIPTS)
    if item_data:
        script_files += _ITEM_SCRIPTS
    if blocks:
        script_files += _AGENT_SCRIPTS
    script = _inlined(script_files)
    style = _inlined(_STYLES)
    template = _environment().get_template(template_name)
    return template.render(
        policy=_security_policy(style, script),
        style=Markup(style),
        script=Markup(script),
        data=item_data,
        blocks=blocks,
        block_data=block_data(blocks) if blocks else None,
        **values,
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
        failed_tests=failed_tests,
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
