"""The test that `perspectivegap watch` prints. Each of its assertions has been tried on the run that it replays."""

import contextlib
import json
import textwrap
from collections.abc import Iterable

from .._support.text import excerpt
from ..agents.seen import Seen
from ..agents.transcript import Transcript
from ..errors import NoAnswerError
from ..secrets.redactor import REDACTOR
from .watched_command import SIGNAL_STATUS, CommandRun


def suggest_test(name: str, run: CommandRun, seen: Seen, transcript: Transcript) -> str:
    """Return the source of a test that runs the command, and fails once a tool's results reach another agent."""
    roles = sorted(transcript.by_role)
    body = [*_run_lines(run), "", f"assert sorted(seen) == {_list(roles)}"]

    tools = [piece.tool for piece in transcript.own_pieces if piece.kind == "tool result" and piece.tool]
    if tools:
        body.append("# Each list names all who got that tool's results. Take out whoever must not.")
    for tool in dict.fromkeys(tools):
        body.append(_check_of(tool, seen, [*roles, *transcript.hosts]))
    if not tools:
        body.append("# Say where a secret may go, as in:")
        body.append(f'# seen.assert_only("a private note", to={_list(roles[:1])})')

    indented = textwrap.indent("\n".join(body), "    ")
    return f"import subprocess\n\n\ndef {name}(pg_agents):\n{indented}\n"


def _run_lines(run: CommandRun) -> list[str]:
    lines = []
    arguments = [_list(run.command)]
    if run.input is None:
        lines.append("# If the command reads its input, give that as input=b'...'.")
    elif run.input:
        text = run.input.decode(errors="surrogateescape")
        arguments.append(f"input={REDACTOR.text(text).encode(errors='surrogateescape')!r}")
    if run.status == 0:
        arguments.append("check=True")
    elif run.status > SIGNAL_STATUS:
        lines.append("# The command was stopped by a signal. If it is a server, this test would wait for ever:")
        lines.append("# start it in a fixture with pg_proxy.env, and send it a request inside the block.")
    else:
        lines.append(f"# The command exited with status {run.status}, so some of its agents may not have run.")
    return [*lines, "with pg_agents() as seen:", f"    subprocess.run({', '.join(arguments)})"]


def _check_of(tool: str, seen: Seen, recipients: list[str]) -> str:
    """Return the strictest `assert_only` on a tool's results that passes, or a comment that says why there is none."""
    allowed = list(recipients)
    try:
        results = seen.results_of(tool)
        seen.assert_only(results, to=allowed)
        # Hosts are struck out first. A role or its provider allows that role's `metadata`, and the role says more.
        for recipient in reversed(recipients):
            others = [other for other in allowed if other != recipient]
            with contextlib.suppress(AssertionError):
                seen.assert_only(results, to=others)
                allowed = others
    except (AssertionError, NoAnswerError, ValueError) as error:
        return f"# The results of {_literal(tool)} cannot be followed: {excerpt(str(error), 160)}"
    return f"seen.assert_only(seen.results_of({_literal(tool)}), to={_list(allowed)})"


def _list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(_literal, texts))}]"


def _literal(text: str) -> str:
    """Return Python source for a text, without its secrets. Whatever a model put into it stays text."""
    text = REDACTOR.text(text)
    if text.isprintable():
        return json.dumps(text, ensure_ascii=False)
    return ascii(text)
