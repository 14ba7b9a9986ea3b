"""`perspectivegap watch`: run any command behind the recording proxy, and show who received what.

All that it prints goes to standard error, since standard output is the command's.
"""

import contextlib
from argparse import Namespace
from collections import defaultdict
from pathlib import Path

from .._support.files import check_writable, write_output
from .._support.setting_names import spell
from .._support.text import excerpt, plural
from ..agents.flows import Source, flows
from ..agents.seen import Seen
from ..agents.transcript import Transcript
from ..agents.watching import AgentWatcher
from ..capture.stand_in_keys import stand_in_keys
from ..client.client import Client
from ..client.log import CallLog
from ..errors import InputError, NoAnswerError
from ..recording.requests import RequestOrigin
from ..reports import wording
from ..results import Usage
from ..run.progress import waiting_line
from ..run.settings import Settings, parse_settings
from ..secrets.redactor import REDACTOR
from .output import NO_VERDICT, OK, warn
from .suggested_test import suggest_test
from .watched_command import CommandRun, run_command

_SETTINGS = ("record", "max_cost", "price", "cassettes")
_NO_REQUEST = (
    "No request to a model was seen. The command must take its endpoint from a variable such as OPENAI_BASE_URL, "
    "ANTHROPIC_BASE_URL or GOOGLE_GEMINI_BASE_URL, and must not answer from a cache."
)


def run(options: Namespace) -> int:
    command = _checked_command(options)
    given = {name: getattr(options, name) for name in _SETTINGS}
    settings = Settings.of(parse_settings(given, Path()))

    with contextlib.closing(Client(settings.model_options)) as client:
        if client.allows_live_calls():
            client.prepare(model=False)
        # Recordings under a bare name are replayed by the one test of that name, whichever file it is pasted into.
        log = CallLog(RequestOrigin(options.test), client)
        watcher = AgentWatcher(log)
        try:
            with stand_in_keys(not client.allows_live_calls()):
                finished, seen = _watch(watcher, command)
        finally:
            client.drain(lambda in_flight: warn(waiting_line(in_flight)))

    (block,) = watcher.records()
    problems = list(block.problems)
    if not log.entries and not log.failure():
        problems = [_NO_REQUEST]
    test = ""
    if not problems:
        test = suggest_test(options.test, finished, seen, block.transcript)

    usage = Usage.of(client.recorder.calls, client.lost_costs)
    _show("", *_who_received_what(block.transcript))
    _show(wording.spending(usage), *wording.lost_attempts(usage), *client.recorder.notes())
    if test:
        _show("", f"This test replays the run from {settings.cassettes}/, with no key:", "", test)
    for problem in problems:
        _show(f"perspectivegap: {spell(problem, 'command')}")
    if options.html:
        from ..reports.html import render_watch_html

        write_output(options.html, render_watch_html(block, command, finished.status, test))
        _show(f"Wrote {options.html}")

    if finished.status != OK:
        return finished.status
    return NO_VERDICT if problems else OK


def _checked_command(options: Namespace) -> list[str]:
    """Return the command to run. Raise `InputError` for what would waste the calls that it pays for."""
    command: list[str] = options.command_line
    if command[:1] == ["--"]:
        command = command[1:]
    if not command:
        raise InputError("watch needs a command, as in: perspectivegap watch -- node team.mjs")
    if not (options.test.isidentifier() and options.test.startswith("test")):
        raise InputError(f"--test takes the name of a test function, such as test_team, not {excerpt(options.test)!r}")
    if options.html:
        if options.html.is_dir():
            raise InputError(f"--html needs the name of a file, and {options.html} is a folder")
        check_writable(options.html.parent)
    return command


def _watch(watcher: AgentWatcher, command: list[str]) -> tuple[CommandRun, Seen]:
    finished = None
    try:
        with watcher() as seen:
            finished = run_command(command)
    except (AssertionError, NoAnswerError):
        if finished is None:
            raise
        # The block's record has the same problem, and is shown with whatever was seen.
    return finished, seen


def _who_received_what(transcript: Transcript) -> list[str]:
    """Return a few lines for each agent, and for each host that was sent something outside a conversation."""
    sources: dict[tuple[str, bool], list[Source]] = defaultdict(list)
    for flow in flows(transcript):
        sources[flow.role, flow.to_host].append(flow.source)

    lines = []
    if transcript.agents:
        lines.append(f"PerspectiveGap saw {plural(len(transcript.agents), 'agent')}.")
    for agent in transcript.agents:
        models = excerpt(", ".join(agent.models)) or "a model"
        lines += ["", f"{agent.role}: {plural(agent.request_count, 'request')} to {models}"]
        lines += _source_lines(sources[agent.role, False], agent.role) or ["  received no tool's result, and no answer"]
    for host in transcript.hosts:
        source_lines = _source_lines(sources[host, True], host)
        if source_lines:
            lines += ["", f"{host}, outside any conversation:", *source_lines]
    if lines:
        lines.append("")
    return lines


def _source_lines(sources: list[Source], recipient: str) -> list[str]:
    tools = [excerpt(source.name) for source in sources if source.kind == "tool"]
    agents = [source.name for source in sources if source.kind == "agent" and source.name != recipient]
    lines = []
    if tools:
        lines.append(f"  received the results of: {', '.join(tools)}")
    if agents:
        lines.append(f"  received the answers of: {', '.join(agents)}")
    return lines


def _show(*lines: str) -> None:
    for line in lines:
        warn(REDACTOR.text(line))
