"""Why a request has no recording: how it differs from the nearest one that the same agent made."""

import contextlib
import json
from collections.abc import Container, Iterator
from difflib import SequenceMatcher
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from .._support.digests import digest
from .._support.files import safe_name
from .._support.text import excerpt
from ..client.types import Request
from ..secrets.detection import redact_fields, redact_message
from .file_format import Recording
from .store import CassetteFolder, recording_name

_MOST_CANDIDATES = 500
_MOST_DIFFERENCES = 3
_LEAST_LIKENESS = 0.5
_ABSENT = object()


def explain_absence(cassettes: CassetteFolder, request: Request, used: Container[str] = ()) -> str:
    """`used` holds the recordings that other requests of this run have matched."""
    if (own := cassettes.path_for(request)).exists():
        return f"Its file, {own.name}, is damaged."
    # Each is compared as a recording would store it.
    current, legacy = (redact_fields(_view(each)) for each in (request, request.legacy or request))
    system, candidates = _system_prompt(current), []
    for path in islice(_paths_of_item(cassettes, request), _MOST_CANDIDATES):
        if recording := Recording.read(path):
            old, name = _view(recording.request), recording_name(path)
            differences = list(_differences(old, legacy if recording.masked is None else current, ""))
            likeness = _likeness(system, _system_prompt(old))
            candidates.append(((-likeness, bool(system) and name in used, len(differences)), name, differences))
    if not candidates:
        return f"{cassettes.root} holds nothing for this item."
    (unlikeness, _, _), name, differences = min(candidates, key=lambda candidate: candidate[0])
    lines = differences[:_MOST_DIFFERENCES] or ["the endpoint, or a value that is not stored"]
    if len(differences) > _MOST_DIFFERENCES:
        lines.append(f"and {len(differences) - _MOST_DIFFERENCES} more")
    text = "\n  ".join((f"The nearest recording, {name}, differs in:", *lines))
    if system and request.intercepted:
        unknown = " No recording has a system prompt like it." if -unlikeness < _LEAST_LIKENESS else ""
        text = f'It is from the agent whose system prompt is "{excerpt(system)}".{unknown}\n{text}'
    return redact_message(text)


def _paths_of_item(cassettes: CassetteFolder, request: Request) -> Iterator[Path]:
    folders = [request.folder]
    with contextlib.suppress(OSError):
        folders += sorted(path.name for path in cassettes.root.iterdir() if path.name != request.folder)
    labels = dict.fromkeys(map(safe_name, (request.label, request.label.partition("-repeat_")[0])))
    for folder in folders:
        for label in labels:
            yield from (cassettes.root / folder / name for name in cassettes.listing(folder).get(label, ()))


def _view(request: Request) -> dict[str, Any]:
    return {"model": request.model, **request.content, "repeat": request.repeat, "occurrence": request.occurrence}


def _system_prompt(view: dict[str, Any]) -> str:
    body = view.get("body", view)
    if not isinstance(body, dict):
        return ""
    messages: list[Any] = next((body[name] for name in ("messages", "input") if isinstance(body.get(name), list)), [])
    system = [each for each in messages if isinstance(each, dict) and each.get("role") in ("system", "developer")]
    return " ".join(_texts([*map(body.get, ("system", "instructions", "systemInstruction")), *system]))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in map(value.get, ("content", "parts", "text")) if isinstance(value, dict) else value:
            yield from _texts(each)


def _likeness(one: str, other: str) -> float:
    """The share of words that two texts have in common."""
    words, others = set(one.split()), set(other.split())
    return len(words & others) / len(words | others) if words or others else 1.0


def _differences(old: Any, new: Any, place: str) -> Iterator[str]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(old.get(name, _ABSENT), new.get(name, _ABSENT), f"{place}.{name}".lstrip("."))
    elif isinstance(old, list) and isinstance(new, list):
        # Aligned, so that one added message is one difference.
        blocks = SequenceMatcher(None, list(map(digest, old)), list(map(digest, new))).get_opcodes()
        for _, old_start, old_end, start, end in blocks:
            pairs = zip_longest(old[old_start:old_end], new[start:end], fillvalue=_ABSENT)
            for index, pair in enumerate(pairs, start):
                yield from _differences(*pair, f"{place}[{index}]")
    else:
        if isinstance(old, str) and isinstance(new, str) and (start := _shared_start(old, new) - 20) > 0:
            old, new = "..." + old[start:], "..." + new[start:]
        yield f"{excerpt(place)}: was {_shown(old)}, is now {_shown(new)}"


def _shared_start(old: str, new: str) -> int:
    differing = (place for place, (was, now) in enumerate(zip(old, new, strict=False)) if was != now)
    return next(differing, min(len(old), len(new)))


def _shown(value: Any) -> str:
    return "unset" if value is _ABSENT else excerpt(redact_message(json.dumps(value, ensure_ascii=False)), 120)
