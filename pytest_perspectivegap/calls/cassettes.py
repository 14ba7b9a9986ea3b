"""The cassette folder: one vcrpy cassette for each request, read back as plain JSON."""

import contextlib
import json
import re
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..digests import digest
from ..errors import InputError, RunStoppedError
from ..files import safe_name, write_atomically
from .interactions import Interaction
from .secrets import redact
from .types import Answer, Call, Request

FORMAT_VERSION = 1

_NAME = re.compile(r"(?P<label>.+)\.(?P<digest>[0-9a-f]{16})\.(?P<endpoint>[0-9a-f]{8})\.json")


@dataclass(frozen=True)
class Recording:
    path: Path
    request: Request
    digest: str
    """Of the request as it was sent. The stored one may have had a secret taken out."""
    answer: Answer
    recorded_at: str
    interactions: Sequence[Interaction]

    def call(self, *, replayed: bool) -> Call:
        figures = {name: value for name, value in vars(self.answer).items() if name != "text"}
        exchange = digest([self.digest, self.answer.text])
        name = f"{self.path.parent.name}/{self.path.name}"
        return Call(name, exchange, replayed, recorded_at=self.recorded_at, answer=digest(self.answer.text), **figures)


def is_recording_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def read_recording(path: Path) -> Recording | None:
    """None if the file is absent, torn or not ours."""
    try:
        cassette = json.loads(path.read_bytes())
        ours = cassette["metadata"]["perspectivegap"]
        if ours["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} has format version {ours['format_version']}: upgrade pytest-perspectivegap")
        request, answer = Request(**ours["request"]), Answer(**ours["answer"])
        recording = Recording(path, request, ours["digest"], answer, ours["recorded_at"], cassette["interactions"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
    return recording if isinstance(answer.text, str) else None


class CassetteFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._lock = threading.Lock()
        self._listings: dict[str, dict[str, list[str]]] = {}

    def path_for(self, request: Request) -> Path:
        return self.root / request.folder / f"{safe_name(request.label)}.{request.digest}.{request.endpoint}.json"

    def listing(self, folder: str) -> dict[str, list[str]]:
        """File names by request digest and by label: those there when first asked for, and those learnt of since."""
        with self._lock:
            if folder not in self._listings:
                self._listings[folder] = {}
                with contextlib.suppress(OSError):
                    for name in sorted(path.name for path in (self.root / folder).iterdir()):
                        _add(self._listings[folder], name)
            return self._listings[folder]

    def find(self, request: Request, *, any_endpoint: bool = False) -> Recording | None:
        """This endpoint's recording; failing that, if any will do, the newest."""
        own = self.path_for(request)
        listed = (own.with_name(name) for name in self.listing(request.folder).get(request.digest, ()))
        others = []
        for path in dict.fromkeys((own, *listed)):
            if (recording := read_recording(path)) and recording.digest == request.digest:
                if recording.request.endpoint == request.endpoint:
                    return recording
                others.append(recording)
        return max(others, key=lambda recording: recording.recorded_at) if any_endpoint and others else None

    def save(self, request: Request, answer: Answer, interactions: Sequence[Interaction]) -> Recording:
        # One request has one file, even if it was first recorded for another item. Merged folders may have several.
        own, suffix, listing = self.path_for(request), f".{request.endpoint}.json", self.listing(request.folder)
        paths = [own.with_name(name) for name in listing.get(request.digest, ()) if name.endswith(suffix)] or [own]
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        text = _cassette_text(request, answer, interactions, now)
        try:
            for path in paths:
                write_atomically(path, text)
        except OSError as error:
            raise RunStoppedError(
                f"Cannot record in {self.root}: {error.strerror}. {self._rescue(path, text)}"
            ) from None
        _add(listing, path.name)
        return Recording(path, request, request.digest, answer, now, interactions)

    def _rescue(self, path: Path, text: str) -> str:
        folder = self._scratch("rescued")
        try:
            folder.mkdir(mode=0o700, exist_ok=True)
            write_atomically(folder / path.relative_to(self.root), text)
        except OSError:
            return "Mend that, then run again."
        return f"The answers that were in flight are in {folder}: copy its contents there, then run again."

    @contextlib.contextmanager
    def claim(self, request: Request) -> Iterator[None]:
        """Make another run on this machine wait for our answer instead of paying for its own."""
        from filelock import FileLock

        lock = self._scratch("locks") / f"{request.digest}.{request.endpoint}.lock"
        # The other run may have asked for another item, so it leaves word of the file's name.
        word, listing = lock.with_suffix(".name"), self.listing(request.folder)
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):  # Without the lock, the worst case is one request paid for twice.
                stack.enter_context(FileLock(lock))
                if (theirs := self.root / request.folder / word.readlink().name).is_file():
                    _add(listing, theirs.name)
            yield
            with contextlib.suppress(OSError, KeyError):
                word.unlink(missing_ok=True)
                word.symlink_to(listing[request.digest][-1])

    def _scratch(self, purpose: str) -> Path:
        return Path(tempfile.gettempdir(), f"perspectivegap-{purpose}-{digest(str(self.root.resolve()), 8)}")


def _add(listing: dict[str, list[str]], name: str) -> None:
    if (parts := _NAME.fullmatch(name)) and name not in listing.get(parts["digest"], ()):
        for key in (parts["digest"], parts["label"]):
            listing.setdefault(key, []).append(name)


def _cassette_text(request: Request, answer: Answer, interactions: Sequence[Interaction], now: str) -> str:
    asked: dict[str, Any] = {name: value for name, value in vars(request).items() if name != "digest"}
    ours = {
        "format_version": FORMAT_VERSION,
        "recorded_at": now,
        "digest": request.digest,
        "request": asked | {"content": json.loads(redact(json.dumps(request.content)))},
        "answer": vars(answer),
    }
    cassette = {"version": 1, "metadata": {"perspectivegap": ours}, "interactions": interactions}
    return json.dumps(cassette, indent=1, ensure_ascii=False) + "\n"
