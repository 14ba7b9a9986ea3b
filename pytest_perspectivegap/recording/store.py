"""The cassette folder: one file for each request."""

import contextlib
import re
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from .._support.digests import digest
from .._support.files import safe_name, write_atomically
from ..client.types import Request
from ..errors import RunStoppedError
from .file_format import Recording

_NAME = re.compile(r"(?P<label>.+)\.(?P<digest>[0-9a-f]{16})\.(?P<endpoint>[0-9a-f]{8})\.json")


def is_recording_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def recording_name(path: Path) -> str:
    """Return the file's name as reports give it, relative to the cassette folder."""
    return f"{path.parent.name}/{path.name}"


class CassetteFolder:
    """Finds and saves recordings, and keeps two runs that share the folder from paying for one request twice."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._lock = threading.Lock()
        self._listings: dict[str, dict[str, list[str]]] = {}

    def path_for(self, request: Request) -> Path:
        return self.root / request.folder / f"{safe_name(request.label)}.{request.digest}.{request.endpoint}.json"

    def listing(self, folder: str) -> dict[str, list[str]]:
        """Return file names by request digest and by label: those there at first, and those learnt of since."""
        with self._lock:
            if folder not in self._listings:
                self._listings[folder] = {}
                with contextlib.suppress(OSError):
                    for name in sorted(path.name for path in (self.root / folder).iterdir()):
                        _add(self._listings[folder], name)
            return self._listings[folder]

    def find(self, request: Request, *, any_endpoint: bool = False) -> tuple[Path, Recording] | None:
        """Return this endpoint's recording; failing that, if any will do, the newest."""
        others = []
        for path, recording in self._candidates(request):
            if recording.request.endpoint == request.endpoint:
                return path, recording
            others.append((path, recording))
        return max(others, key=lambda found: found[1].recorded_at) if any_endpoint and others else None

    def save(self, request: Request, recording: Recording) -> Path:
        # One request has one file, even if it was first recorded for another item. Merged folders may have several.
        own, suffix, listing = self.path_for(request), f".{request.endpoint}.json", self.listing(request.folder)
        paths = [own.with_name(name) for name in listing.get(request.digest, ()) if name.endswith(suffix)] or [own]
        text = recording.text()
        try:
            for path in paths:
                write_atomically(path, text)
        except OSError as error:
            raise RunStoppedError(
                f"Cannot record in {self.root}: {error.strerror}. {self._rescue(path, text)}"
            ) from None
        _add(listing, path.name)
        return path

    def claim(self, request: Request) -> Callable[[], None] | None:
        """Take the sole right on this machine to send a request. Return how to give it back, or None if it is taken."""
        from filelock import FileLock, Timeout

        path = self._scratch("locks") / f"{request.digest}.{request.endpoint}.lock"
        lock = FileLock(path, thread_local=False)
        # The other run may have asked for another item, so it leaves a link with the file's name.
        link, listing = path.with_suffix(".name"), self.listing(request.folder)
        try:
            lock.acquire(blocking=False)
            if (theirs := self.root / request.folder / link.readlink().name).is_file():
                _add(listing, theirs.name)
        except Timeout:
            return None
        except OSError:
            pass  # There is no link yet. Or there is no lock, and at worst one request is paid for twice.

        def release() -> None:
            with contextlib.suppress(OSError, KeyError):
                link.unlink(missing_ok=True)
                link.symlink_to(listing[request.digest][-1])
            lock.release()

        return release

    def _candidates(self, request: Request) -> Iterator[tuple[Path, Recording]]:
        for form in filter(None, (request, request.legacy)):
            own = self.path_for(form)
            for path in dict.fromkeys((own, *map(own.with_name, self.listing(form.folder).get(form.digest, ())))):
                recording = Recording.read(path)
                if recording and recording.digest == form.digest and (form is request or recording.masked is None):
                    yield path, recording

    def _rescue(self, path: Path, text: str) -> str:
        folder = self._scratch("rescued")
        try:
            folder.mkdir(mode=0o700, exist_ok=True)
            write_atomically(folder / path.relative_to(self.root), text)
        except OSError:
            return "Mend that, then run again."
        return f"The answers that were in flight are in {folder}: copy its contents there, then run again."

    def _scratch(self, purpose: str) -> Path:
        return Path(tempfile.gettempdir(), f"perspectivegap-{purpose}-{digest(str(self.root.resolve()), 8)}")


def _add(listing: dict[str, list[str]], name: str) -> None:
    if (parts := _NAME.fullmatch(name)) and name not in listing.get(parts["digest"], ()):
        for key in (parts["digest"], parts["label"]):
            listing.setdefault(key, []).append(name)
