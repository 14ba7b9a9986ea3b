"""One recording: a vcrpy cassette with our own metadata, free of secrets, and read back as plain JSON."""

import base64
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from .._support.digests import digest
from .._support.plain_data import parse_json
from .._support.validation import adapter
from ..client.service import Reply
from ..client.types import NOT_A_MODEL, Answer, Call, Exchange, HttpRequest, HttpResponse, Purpose, Request
from ..errors import InputError
from ..secrets.detection import credential_fields, redact_fields, redact_message, sent_credentials
from ..secrets.masking import KnownSecrets, Masked, Masker, Withheld, unmask
from ..wire.exchange import ASK_ELSEWHERE
from ..wire.protocols import events, read_body
from .matching import http_content

FORMAT_VERSION = 2

# An address can name an account, in its host or its path, so none is stored.
_STORED_ORIGIN = "https://endpoint.invalid"
_SENT = "sent"
"""Names the placeholder for an echo of a credential that the request carried."""
_KEPT_HEADERS = ("content-type", "content-encoding", "nvcf-reqid")
_TOOL_HEADERS = re.compile(
    r"link|(.*-)?location|etag|last-modified|content-(range|disposition)|.*\b(total|count|pages?|pagination|cursor)\b.*"
)
"""What code reads in a tool's response to go on. Any other header may be a cookie or the like, so it is not kept."""
_ANSWER_DETAILS = ("reasoning_tokens", "reasoning", "tool_calls")
_NOT_STORED: Any = {"request": {"purpose", "legacy"}, "withheld": {"__all__": {"value"}}}


@dataclass(frozen=True)
class Recording:
    """A request and its answer as they are stored, with placeholders for secrets."""

    recorded_at: str
    digest: str
    """Of the request as it was matched. The stored one may have had a secret taken out."""
    request: Request
    answer: Answer
    interactions: list[dict[str, Any]] = field(repr=False)
    masked: dict[str, Masked] | None = None
    """None in a recording of release 0.1, which wrote `[redacted]` and kept no notes."""
    withheld: dict[str, Withheld] = field(default_factory=dict)

    @classmethod
    def of(cls, request: Request, exchange: Exchange, answer: Answer, secrets: KnownSecrets) -> "Recording":
        response, sent = exchange.response, sent_credentials(exchange.request)
        body = response.body.decode(errors="surrogateescape")
        headers = {name: response.headers[name] for name in _KEPT_HEADERS if name in response.headers}
        credentials = dict.fromkeys(sent, _SENT)
        if request.purpose == "http" or 300 <= response.status < 400:
            headers |= {
                name: value.replace(_origin(exchange.request.url), f"{_STORED_ORIGIN}/")
                for name, value in response.headers.items()
                if _TOOL_HEADERS.fullmatch(name)
            }
            received = [*(events(body)[0] or [dict(parse_qsl(body[:10_000]))]), *map(_query_fields, headers.values())]
            credentials |= {value: name for name, value in credential_fields(received)}
        elif response.status >= 400:  # A refusal's body can name the account.
            body = redact_message(body, sent)
        masker = Masker(request, secrets, credentials)
        body = masker.mask(_join_split_secrets(body, masker.spellings))
        headers = {name: masker.mask(value) for name, value in headers.items()}
        interaction = {
            "request": _stored_request(exchange.request, secrets, sent),
            "response": _stored_response(response.status, headers, body),
        }
        return cls(
            datetime.now(UTC).isoformat(timespec="milliseconds"),
            request.digest,
            replace(request, content=redact_fields(request.content, [*sent, *secrets.environment.values()])),
            _masked(answer, masker.mask),
            [interaction],
            masker.masked,
            masker.withheld,
        )

    @classmethod
    def read(cls, path: Path) -> "Recording | None":
        """Return None if the file is absent, torn or not ours."""
        try:
            cassette = json.loads(path.read_bytes())
            ours = cassette["metadata"]["perspectivegap"]
            if ours["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} has format version {ours['format_version']}: upgrade pytest-perspectivegap")
            answer = ours["answer"] | ours.get("answer_details", {})
            recording = adapter(Recording).validate_python(
                ours | {"answer": answer, "interactions": cassette["interactions"]}
            )
            if recording.request.intercepted:
                recording._response()
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None
        return recording

    def text(self) -> str:
        """Return the file's content."""
        ours = {"format_version": FORMAT_VERSION, **adapter(Recording).dump_python(self, exclude=_NOT_STORED)}
        ours["answer_details"] = {name: ours["answer"].pop(name) for name in _ANSWER_DETAILS}
        interactions = ours.pop("interactions")
        cassette = {"version": 1, "metadata": {"perspectivegap": ours}, "interactions": interactions}
        return json.dumps(cassette, indent=1, ensure_ascii=False) + "\n"

    @property
    def lacks_a_credential(self) -> bool:
        """Whether this is a login or the like, whose replay would break the live calls that follow it."""
        if self.request.model != NOT_A_MODEL:
            return False
        if self.masked is not None:
            return any(f"_{self.digest[:6]}" in each and f"_{_SENT}_" not in each for each in self.withheld)
        return "[redacted]" in self.answer.text

    def call(self, name: str, *, replayed: bool) -> Call:
        said, answer = self._said(), self.answer
        figures = {name: value for name, value in vars(said).items() if name not in ("text", "tool_calls")}
        exchange = digest([self.digest, answer.text, *answer.tool_calls])
        purpose: Purpose = "http" if self.request.model == NOT_A_MODEL else "model"
        return Call(
            name, exchange, replayed, **figures, recorded_at=self.recorded_at, answer=said.digest, purpose=purpose
        )

    def reply(self, name: str, request: Request, secrets: KnownSecrets, *, replayed: bool) -> Reply:
        """Give the answer back with its secrets. A live run gets its answers this way too, so a replay equals it."""

        def restore(text: str) -> str:
            return unmask(text, self.masked or {}, request, secrets)

        said, response = self._said(), self._response(restore) if request.intercepted else None
        answer = replace(said, text=restore(said.text), tool_calls=tuple(map(restore, said.tool_calls)))
        purpose = "http" if response and response.status in (303, *ASK_ELSEWHERE) else request.purpose
        call = replace(self.call(name, replayed=replayed), answer=answer.digest, purpose=purpose)
        return Reply(call, answer, response, self.withheld)

    def _said(self) -> Answer:
        """Release 0.1 stored the whole body as the text of an answer to the user's own client."""
        whole_body = self.masked is None and self.request.intercepted and self.request.model != NOT_A_MODEL
        if not whole_body or not (body := read_body(self.answer.text)).protocol:
            return self.answer
        said = replace(self.answer, text=body.text, tool_calls=body.tool_calls)
        return replace(said, reasoning="".join(body.thoughts) or None, reasoning_tokens=body.tokens.reasoning)

    def _response(self, restore: Callable[[str], str] = str) -> HttpResponse:
        stored = self.interactions[0]["response"]
        body = stored["body"]["string"]
        if "base64" in stored["body"]:
            body = base64.b64decode(stored["body"]["base64"]).decode(errors="surrogateescape")
        headers = {name: restore(values[0]) for name, values in stored["headers"].items()}
        return HttpResponse(int(stored["status"]["code"]), headers, restore(body).encode(errors="surrogateescape"))


def with_origin(response: HttpResponse, url: str) -> HttpResponse:
    """Return a recorded response whose headers point to the host of `url` again."""
    headers = {name: value.replace(f"{_STORED_ORIGIN}/", _origin(url)) for name, value in response.headers.items()}
    return replace(response, headers=headers)


def _origin(url: str) -> str:
    address = urlsplit(url)
    return f"{address.scheme}://{address.netloc.rpartition('@')[2]}/"


def _masked(answer: Answer, mask: Callable[[str], str]) -> Answer:
    return replace(
        answer,
        text=mask(answer.text),
        reasoning=answer.reasoning and mask(answer.reasoning),
        served_model=answer.served_model and mask(answer.served_model),
        tool_calls=tuple(map(mask, answer.tool_calls)),
    )


def _query_fields(header: str) -> list[dict[str, str]]:
    return [dict(parse_qsl(query)) for query in re.findall(r"[?#]([^?#>\s]*)", header)]


def _stored_request(sent: HttpRequest, secrets: KnownSecrets, credentials: Sequence[str]) -> dict[str, Any]:
    asked = secrets.hide_withheld(http_content(sent))
    content = redact_fields(asked, [*credentials, *secrets.environment.values()])
    path, body = content["path"], content["body"]
    return {
        "method": sent.method,
        "uri": _STORED_ORIGIN + path,
        "headers": {name: [sent.headers[name]] for name in _KEPT_HEADERS if name in sent.headers},
        "body": body if isinstance(body, str) else json.dumps(body, ensure_ascii=False),
    }


def _stored_response(status: int, headers: Mapping[str, str], body: str) -> dict[str, Any]:
    stored = {"string": body}
    if re.search("[\udc80-\udcff]", body):
        stored = {"string": "", "base64": base64.b64encode(body.encode(errors="surrogateescape")).decode()}
    listed = {name: [value] for name, value in headers.items()}
    return {"status": {"code": status, "message": "Recorded"}, "headers": listed, "body": stored}


def _join_split_secrets(body: str, secrets: Sequence[str]) -> str:
    """A stream can spell a secret out over several events. Move it whole into the first, where it can be masked."""
    if not secrets:
        return body
    pieces = [body] if parse_json(body) else re.split(r"(?m)^(?=\{)|(?<=^data:)|(?=\r?\n)", body)
    documents = [parse_json(piece) for piece in pieces]
    slots: dict[tuple[str, ...], list[tuple[int, Any, Any]]] = {}
    for number, document in enumerate(documents):
        for path, holder, key in _string_slots(document, ()):
            slots.setdefault(path, []).append((number, holder, key))
    changed = set()
    for group in slots.values():
        joined = "".join(holder[key] for _, holder, key in group)
        ends = list(accumulate(len(holder[key]) for _, holder, key in group))
        for found in (found for secret in secrets for found in re.finditer(re.escape(secret), joined)):
            ends = [found.end() if found.start() < end < found.end() else end for end in ends]
        for (number, holder, key), (start, end) in zip(group, pairwise([0, *ends]), strict=True):
            if holder[key] != joined[start:end]:
                holder[key] = joined[start:end]
                changed.add(number)
    return "".join(json.dumps(documents[number]) if number in changed else each for number, each in enumerate(pieces))


def _string_slots(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        place = (*path, key) if isinstance(key, str) else path
        yield from [(place, value, key)] if isinstance(child, str) else _string_slots(child, place)
