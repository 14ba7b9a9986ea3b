"""Why a request has no recording."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from ..files import safe_name
from ..text import excerpt
from .cassettes import CassetteFolder, recording_name
from .recordings import Recording
from .secrets import redact_fields, redact_message
from .types import Request

_MOST_CANDIDATES = 30
_MOST_DIFFERENCES = 3
_ABSENT = object()


def explain_absence(cassettes: CassetteFolder, request: Request) -> str:
    if (own := cassettes.path_for(request)).exists():
        return f"Its file, {own.name}, is damaged."
    folders = [request.folder]
    with contextlib.suppress(OSError):
        folders += sorted(path.name for path in cassettes.root.iterdir() if path.name != request.folder)
    labels = dict.fromkeys(map(safe_name, (request.label, request.label.partition("-repeat_")[0])))
    paths = [
        cassettes.root / folder / name
        for folder in folders
        for label in labels
        for name in cassettes.listing(folder).get(label, ())
    ]
    wanted = redact_fields(_view(request))  # As a recording would store it.
    candidates = [
        (list(_differences(_view(recording.request), wanted, "")), path)
        for path in paths[:_MOST_CANDIDATES]
        if (recording := Recording.read(path))
    ]
    if not candidates:
        return f"{cassettes.root} holds nothing for this item."
    differences, path = min(candidates, key=lambda candidate: len(candidate[0]))
    lines = "".join(
        f"\n  {line}" for line in differences[:_MOST_DIFFERENCES] or ["the endpoint, or a value that is not stored"]
    )
    return redact_message(f"The nearest recording, {recording_name(path)}, differs in:{lines}")


def _view(request: Request) -> dict[str, Any]:
    return {"model": request.model, **request.content, "repeat": request.repeat, "occurrence": request.occurrence}


def _differences(old: Any, new: Any, place: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(old.get(name, _ABSENT), new.get(name, _ABSENT), f"{place}.{name}".lstrip("."))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(*pair, f"{place}[{index}]")
    elif old != new:
        if isinstance(old, str) and isinstance(new, str) and (start := _shared_start(old, new) - 20) > 0:
            old, new = "..." + old[start:], "..." + new[start:]
        yield f"{excerpt(place)}: was {_shown(old)}, is now {_shown(new)}"


def _shared_start(old: str, new: str) -> int:
    differing = (place for place, (was, now) in enumerate(zip(old, new, strict=False)) if was != now)
    return next(differing, min(len(old), len(new)))


def _shown(value: Any) -> str:
    return "unset" if value is _ABSENT else excerpt(redact_message(json.dumps(value, ensure_ascii=False)), 80)
