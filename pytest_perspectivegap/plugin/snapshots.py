"""Prompts as Markdown snapshots, so that a reviewer reads a change as a diff."""

import json
from collections.abc import Mapping
from typing import Any

from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from .._support.text import printable
from ..agents.seen import AgentContext, Seen
from ..results import Result
from ..secrets.detection import redact


class PromptExtension(SingleFileSnapshotExtension):
    """Takes `pg_requests`, a `Result`, what agents received, a mapping from role to prompt, or text."""

    file_extension = "md"
    _write_mode = WriteMode.TEXT

    def serialize(self, data: Any, **_: Any) -> str:
        return printable(redact(_markdown(data)).replace("\r\n", "\n")).rstrip("\n") + "\n"


def _markdown(data: object) -> str:
    if isinstance(data, Seen | AgentContext):
        return data.markdown()
    if isinstance(data, Result):
        return _markdown(data.prompts or data.response or "")
    if isinstance(data, str):
        return data
    if isinstance(data, Mapping):
        return "\n\n".join(f"# {role}\n\n{_content(prompt)}" for role, prompt in data.items())
    if isinstance(data, list) and all(isinstance(request, Mapping) for request in data):
        requests = (_request(number, request) for number, request in enumerate(data, 1))
        return "\n\n".join(requests) or "No request is sent."
    raise TypeError(f"A prompt snapshot takes pg_requests, a Result, a mapping or text, not {type(data).__name__}")


def _request(number: int, request: Mapping[str, Any]) -> str:
    settings, sections = [], []
    for name, value in sorted(request.items(), key=lambda entry: (entry[0] in ("messages", "input"), entry[0])):
        if isinstance(value, list) and value and all(isinstance(each, Mapping) and "role" in each for each in value):
            sections += [f"## {each['role']}\n\n{_content(each.get('content', each))}" for each in value]
        elif name in ("system", "instructions", "input", "prompt", "body"):
            sections.append(f"## {name}\n\n{_content(value)}")
        else:
            settings.append(f"- {name}: {json.dumps(value, ensure_ascii=False, sort_keys=True)}")
    return "\n\n".join(filter(None, (f"# Request {number}", "\n".join(settings), *sections)))


def _content(content: object) -> str:
    if isinstance(content, str):
        return content
    if isinstance(content, list) and all(isinstance(part, Mapping) and "text" in part for part in content):
        return "\n\n".join(str(part["text"]) for part in content)
    return json.dumps(content, ensure_ascii=False, indent=2, default=sorted)
