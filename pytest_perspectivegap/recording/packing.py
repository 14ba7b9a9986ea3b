"""The text of a cassette file, in which nothing stands twice that can be read from elsewhere in that file.

`pack` and `unpack` undo each other, so the rest of the package never sees the short forms.
"""

import base64
import json
import re
from typing import Any

from .._support.digests import digest
from .._support.plain_data import parse_json
from .folding import fold, unfold

_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_SHORTEST_REFERENCE = 20
_OWNER_FIELDS = {"label": "item", "test": "test"}
"""The fields of a stored request that its content may have too, each with its name there."""


def pack(ours: dict[str, Any], interactions: list[dict[str, Any]]) -> str:
    """Return the file for our metadata, which this changes, and for vcrpy's interactions."""
    request = ours["request"]
    content = request["content"]
    for field, name in _OWNER_FIELDS.items():
        if field in request and request[field] == content.get(name):
            del request[field]

    if interactions:
        is_caught = "method" in content
        packed = _pack_response(interactions[0], ours["answer"], is_caught=is_caught)
        interactions = [packed]

    # Each field has a line, for the sake of diffs. Indentation would take a fifth of the file, and is slow to write.
    lines = []
    for name, value in ours.items():
        lines.append(f'"{name}": {_compact(value)}')
    metadata = '{"perspectivegap": {\n' + ",\n".join(lines) + "}}"
    return f'{{"version": 1, "metadata": {metadata},\n"interactions": {_compact(interactions)}}}\n'


def unpack(ours: dict[str, Any]) -> None:
    """Put back, in place, what `pack` has left out. `ours` is the metadata, with the `interactions` added."""
    request = ours["request"]
    for field, name in _OWNER_FIELDS.items():
        if name in request["content"]:
            request.setdefault(field, request["content"][name])
    if not ours["interactions"]:
        return

    answer = ours["answer"]
    body = ours["interactions"][0]["response"]["body"]
    if isinstance(answer.get("text"), list):
        before, position, after = answer["text"]
        in_body, _ = json.JSONDecoder().raw_decode(body["string"], position)
        answer["text"] = before + in_body + after
    folds = body.pop("folds", None)
    # A body that someone has edited no longer fits its folds, but is a whole stream as it stands.
    if folds and body.pop("check") == digest(body["string"], 4):
        body["string"] = unfold(body["string"], folds)
    if "text" not in answer:
        answer["text"] = bytes_of(body).decode(errors="replace")


def bytes_of(body: dict[str, Any]) -> bytes:
    """Return the bytes of a response's body, given as an interaction holds it."""
    if "base64" in body:
        return base64.b64decode(body["base64"])
    text: str = body["string"]
    return text.encode(errors="surrogateescape")


def _pack_response(interaction: dict[str, Any], answer: dict[str, Any], *, is_caught: bool) -> dict[str, Any]:
    """Return the interaction with its stream folded, and take out of `answer` the text that its body holds."""
    body = interaction["response"]["body"]
    if is_caught and answer["text"] == bytes_of(body).decode(errors="replace"):
        del answer["text"]
        return interaction

    said = [answer["text"], answer.get("reasoning", ""), *answer.get("tool_calls", ())]
    folded, folds = fold(body["string"], "\n".join(said))
    if folds:
        body = {"string": folded, "folds": folds, "check": digest(folded, 4)}
    if is_caught:  # A replay of `model()` does not depend on what was on the wire.
        answer["text"] = _with_reference(answer["text"], folded)
    response = {**interaction["response"], "body": body}
    return {**interaction, "response": response}


def _with_reference(text: str, body: str) -> str | list[Any]:
    """Return `[before, position, after]` if the JSON string at that position in the body is a long part of the text."""
    strings = list(_JSON_STRING.finditer(body))
    strings.sort(key=lambda found: len(found[0]), reverse=True)
    for found in strings[:10]:  # Reasoning and signatures may be longer than the answer.
        part = parse_json(found[0])
        if part and len(part) >= _SHORTEST_REFERENCE and part in text:
            before, _, after = text.partition(part)
            return [before, found.start(), after]
    return text


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
