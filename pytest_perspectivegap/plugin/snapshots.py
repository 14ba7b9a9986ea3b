"""Prompts as Markdown snapshots, so that a reviewer reads a change as a diff."""

import json
from collections.abc import Mapping
from typing import Any

from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from .._support.text import printable
from ..agents.seen import AgentContext, Seen
from ..results import Result
from ..secrets.redactor import REDACTOR
from ..wire.matching import CONVERSATION_FIELDS, TEXT_FIELDS


class PromptExtension(SingleFileSnapshotExtension):
    """The syrupy extension behind `pg_snapshot`, which writes prompts as a Markdown file with no secret in it.

    It takes `pg_requests`, a `Result`, what agents received, a mapping from role to prompt, or text.

    Example:
        ```python
        def test_prompts(snapshot):
            assert build_prompts() == snapshot.use_extension(PromptExtension)
        ```
    """

    file_extension = "md"
    _write_mode = WriteMode.TEXT

    def serialize(self, data: Any, **_: Any) -> str:
        text = REDACTOR.text(_markdown(data)).replace("\r\n", "\n")
        return printable(text).rstrip("\n") + "\n"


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
        requests = [_request(number, request) for number, request in enumerate(data, 1)]
        return "\n\n".join(requests) or "No request is sent."
    raise TypeError(f"A prompt snapshot takes pg_requests, a Result, a mapping or text, not {type(data).__name__}")


def _request(number: int, request: Mapping[str, Any]) -> str:
    """Write one request: its parameters as a list, and then each text or message as a section."""
    parameters = []
    sections = []
    # The conversation comes last, so that it follows a system prompt that has a field of its own.
    for name in sorted(request, key=lambda name: (name in CONVERSATION_FIELDS, name)):
        value = request[name]
        if value and _is_list_with("role", value):
            for message in value:
                content = message.get("content", message)
                sections.append(f"## {message['role']}\n\n{_content(content)}")
        elif name in (*TEXT_FIELDS, "body"):
            sections.append(f"## {name}\n\n{_content(value)}")
        else:
            parameters.append(f"- {name}: {json.dumps(value, ensure_ascii=False, sort_keys=True)}")

    blocks = [f"# Request {number}"]
    if parameters:
        blocks.append("\n".join(parameters))
    return "\n\n".join(blocks + sections)


def _content(content: Any) -> str:
    if isinstance(content, str):
        return content
    if _is_list_with("text", content):
        return "\n\n".join(str(part["text"]) for part in content)
    return json.dumps(content, ensure_ascii=False, indent=2, default=sorted)  # `sorted` writes a set.


def _is_list_with(field: str, value: object) -> bool:
    """Return whether a value is a list of mappings that each have this field."""
    return isinstance(value, list) and all(isinstance(entry, Mapping) and field in entry for entry in value)
