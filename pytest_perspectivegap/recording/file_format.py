"""One recording: a vcrpy cassette with our own metadata, which is read back as plain JSON."""

import base64
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .._support.digests import digest
from .._support.validation import adapter
from ..errors import InputError
from ..secrets.masking import SENT, Masked, Withheld
from ..secrets.redactor import REDACTED
from ..wire.answers import Answer
from ..wire.exchange import HttpResponse
from ..wire.responses import read_response
from .calls import Call
from .packing import bytes_of, pack, unpack
from .requests import NOT_A_MODEL

FORMAT_VERSION = 3

_NOT_STORED: Any = {"interactions": True, "withheld": {"__all__": {"value"}}}
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class StoredRequest:
    """A request as people read it in the file. A replay needs only its digest."""

    model: str
    content: dict[str, Any] = field(repr=False)
    """Without its secrets. If there is a `base`, this is a delta from that request: see `deltas.py`."""
    endpoint: str
    label: str = ""
    test: str | None = None
    repeat: int = 1
    occurrence: int = 1
    base: str | None = None
    """The digest of a request that is recorded in the same folder."""

    @property
    def is_caught(self) -> bool:
        return "method" in self.content


@dataclass(frozen=True)
class Recording:
    """A request and its answer as they are stored, with placeholders for secrets."""

    recorded_at: str
    digest: str
    """Of the request as it was matched, secrets and all."""
    request: StoredRequest
    answer: Answer
    interactions: list[dict[str, Any]] = field(repr=False)
    format_version: int = FORMAT_VERSION
    masked: dict[str, Masked] = field(default_factory=dict)
    withheld: dict[str, Withheld] = field(default_factory=dict)
    gave_credential: bool = False
    """It is a login or the like, whose replay would break the live calls that follow it."""
    run: str = ""
    """When the run that recorded it began. Only a recording with `patterns` needs it."""
    patterns: tuple[str, ...] = ()
    """The digests by which a later day's request finds it: see `patterns.py`."""
    parallel: bool = False
    """Its item had another request in flight at the same time."""

    @classmethod
    def read(cls, path: Path) -> "Recording | None":
        """Return None if the file is absent, torn or not ours. Raise `InputError` if it is of a later version."""
        try:
            cassette = json.loads(path.read_bytes())
            ours = cassette["metadata"]["perspectivegap"]
            if ours["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} has format version {ours['format_version']}: upgrade pytest-perspectivegap")
            ours["interactions"] = cassette["interactions"]
            if ours["format_version"] < 3:
                _upgrade(ours)
            else:
                unpack(ours)
            recording = adapter(Recording).validate_python(ours)
            if recording.request.is_caught:
                recording.response()  # To find damage now, while the request can still be made again.
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None
        return recording

    def text(self) -> str:
        """Return the file's content."""
        ours = adapter(Recording).dump_python(self, exclude=_NOT_STORED, exclude_defaults=True)
        return pack({"format_version": FORMAT_VERSION, **ours}, self.interactions)

    @property
    def is_binary(self) -> bool:
        """Whether the user's own client gets a body that is not text."""
        if not self.request.is_caught:
            return False
        stored = self.interactions[0]["response"]
        return "base64" in stored["body"]

    def response(self, restore: Callable[[str], str] = str) -> HttpResponse:
        """Return the HTTP response. `restore` puts the secrets back into its body and each header."""
        stored = self.interactions[0]["response"]
        status = int(stored["status"]["code"])
        headers = {}
        for name, values in stored["headers"].items():
            headers[name] = restore(values[0])
        masked_body = bytes_of(stored["body"]).decode(errors="surrogateescape")
        body = restore(masked_body)
        return HttpResponse(status, headers, body.encode(errors="surrogateescape"))

    def said(self) -> Answer:
        """Return the answer. For a model's answer to the user's own client, version 1 has the whole body as text."""
        to_model = self.request.model != NOT_A_MODEL
        text_is_body = self.format_version <= 1 and self.request.is_caught
        if not (to_model and text_is_body):
            return self.answer
        body = read_response(self.answer.text.encode(errors="replace"))
        if not body.protocol:
            return self.answer
        said = replace(self.answer, text=body.text, tool_calls=body.tool_calls)
        return replace(said, reasoning=body.reasoning or None, reasoning_tokens=body.tokens.reasoning)

    def call(self, name: str, *, replayed: bool) -> Call:
        """Return the call that results show for this recording, whose file has this name."""
        said = self.said()
        return Call(
            recording=name,
            exchange=digest([self.digest, self.answer.text, *self.answer.tool_calls]),
            replayed=replayed,
            status=said.status,
            input_tokens=said.input_tokens,
            output_tokens=said.output_tokens,
            cost=said.cost,
            latency=said.latency,
            served_model=said.served_model,
            recorded_at=self.recorded_at,
            answer=said.digest,
            purpose="http" if self.request.model == NOT_A_MODEL else "model",
            reasoning_tokens=said.reasoning_tokens,
            reasoning=said.reasoning,
        )


def interaction(method: str, uri: str, status: int, headers: Mapping[str, str], body: str) -> dict[str, Any]:
    """Return an exchange as vcrpy stores it. The request's body is left out, since our metadata has it."""
    stored_body = {"string": body}
    if _UNDECODED_BYTE.search(body):
        as_bytes = body.encode(errors="surrogateescape")
        stored_body = {"string": "", "base64": base64.b64encode(as_bytes).decode()}
    return {
        "request": {"method": method, "uri": uri, "headers": {}, "body": None},
        "response": {
            "status": {"code": status, "message": "Recorded"},
            "headers": {name: [value] for name, value in headers.items()},
            "body": stored_body,
        },
    }


def holds_new_credential(placeholders: Mapping[str, object], tag: str) -> bool:
    """Say whether a response gave a credential itself, and did not just repeat one. `tag` ends its placeholders."""
    for placeholder in placeholders:
        is_from_this_response = f"_{tag}" in placeholder
        is_echo = f"_{SENT}_" in placeholder
        if is_from_this_response and not is_echo:
            return True
    return False


def _upgrade(ours: dict[str, Any]) -> None:
    """Give the metadata of version 1 or 2 the fields of today's."""
    ours["answer"] |= ours.get("answer_details", {})
    if ours["request"]["model"] != NOT_A_MODEL:
        return
    if ours["format_version"] == 1:  # It kept no notes on what it took out.
        ours["gave_credential"] = REDACTED in ours["answer"]["text"]
    else:
        tag = ours["digest"][:6]
        ours["gave_credential"] = holds_new_credential(ours["withheld"], tag)
