"""The cassette folder: one file for each request."""

import contextlib
import os
import re
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from .._support.digests import digest
from .._support.files import write_atomically
from ..errors import RunStoppedError
from .deltas import apply_delta
from .file_format import FORMAT_VERSION, Recording
from .requests import ChatRequest, Request, file_stem

_NAME = re.compile(r"(?P<stem>.+)\.(?P<digest>[0-9a-f]{16})\.(?P<endpoint>[0-9a-f]{8})\.json")
_CONTENTS_KEPT = 64


def is_recording_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def recording_name(path: Path) -> str:
    """Return the file's name as reports give it, relative to the cassette folder."""
    return f"{path.parent.name}/{path.name}"


@dataclass(frozen=True)
class Match:
    """A recording that answers a request."""

    path: Path
    recording: Recording
    form: Request
    """The request, or the older form of it under which the recording was found."""
    echoes: Mapping[str, str] = field(default_factory=dict)
    """For a near match, today's dates and UUIDs by the recorded ones that the answer repeats."""


@dataclass
class _Listing:
    """The file names in one model's folder: those there at first, and those learnt of since."""

    by_digest: dict[str, list[str]] = field(default_factory=dict)
    by_stem: dict[str, list[str]] = field(default_factory=dict)

    def add(self, name: str) -> None:
        parts = _NAME.fullmatch(name)
        if parts and name not in self.by_digest.get(parts["digest"], ()):
            self.by_digest.setdefault(parts["digest"], []).append(name)
            self.by_stem.setdefault(parts["stem"], []).append(name)


class CassetteFolder:
    """Finds and saves recordings, and keeps two runs that share the folder from paying for one request twice."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._lock = threading.RLock()
        self._listings: dict[str, _Listing] = {}
        self._contents: dict[tuple[str, str], dict[str, Any]] = {}
        """By folder and digest, the requests that were last put together from deltas."""

    # Finding.

    def path_for(self, request: Request) -> Path:
        name = f"{request.file_stem}.{request.digest}.{request.endpoint}.json"
        return self.root / request.folder / name

    def paths_named(self, folder: str, stem: str) -> list[Path]:
        """Return the files of one item or test in a model's folder."""
        names = self._listing(folder).by_stem.get(stem, ())
        return [self.root / folder / name for name in names]

    def matches(self, request: Request) -> Iterator[Match]:
        """Yield the recordings of exactly this request, from any endpoint. Those of the newest version come first."""
        # `perspectivegap watch` records under a bare name, for the test of that name that it prints.
        test = request.origin.test or ""
        is_named_as_label = test.endswith(f"::{request.label}")
        forms = {FORMAT_VERSION: request, **request.older_forms}
        for version, form in forms.items():
            paths = [self.path_for(form), *self._paths_with_digest(form.folder, form.digest)]
            for path in dict.fromkeys(paths):
                recording = Recording.read(path)
                if recording is None or recording.digest != form.digest:
                    continue
                is_by_name = version == 2 and is_named_as_label
                if recording.format_version <= version or is_by_name:
                    yield Match(path, recording, form)

    def content_of(self, path: Path) -> dict[str, Any] | None:
        """Return the whole stored request of a recording, or None if a file that holds a part of it is lost."""
        folder = path.parent.name
        with self._lock:
            chain = self._chain_of_bases(path)
            if not chain:
                return None
            oldest_base = chain[-1].request.base
            content = self._contents[folder, oldest_base] if oldest_base else {}
            for recording in reversed(chain):
                content = apply_delta(recording.request.content, content)
                self._contents[folder, recording.digest] = content
                if len(self._contents) > _CONTENTS_KEPT:
                    first_kept = next(iter(self._contents))
                    del self._contents[first_kept]
            return content

    def _chain_of_bases(self, path: Path) -> list[Recording]:
        """Return a recording, its base and so on, up to one that is whole or whose base is in memory.

        The list is empty if a base is lost, or if the bases lead in a circle, as they may in merged folders.
        """
        folder = path.parent.name
        chain: dict[str, Recording] = {}
        recording = Recording.read(path)
        while recording is not None and recording.digest not in chain:
            chain[recording.digest] = recording
            base = recording.request.base
            if base is None or (folder, base) in self._contents:
                return list(chain.values())
            recording = self._any_recording_of(folder, base)
        return []

    def _any_recording_of(self, folder: str, request_digest: str) -> Recording | None:
        for path in self._paths_with_digest(folder, request_digest):
            recording = Recording.read(path)
            if recording:
                return recording
        return None

    def _paths_with_digest(self, folder: str, request_digest: str) -> list[Path]:
        names = self._listing(folder).by_digest.get(request_digest, ())
        return [self.root / folder / name for name in names]

    def _listing(self, folder: str) -> _Listing:
        with self._lock:
            if folder not in self._listings:
                listing = _Listing()
                with contextlib.suppress(OSError):
                    for name in sorted(os.listdir(self.root / folder)):  # noqa: PTH208 (only names are needed)
                        listing.add(name)
                self._listings[folder] = listing
            return self._listings[folder]

    # Writing.

    def save(self, request: Request, recording: Recording) -> Path:
        """Write a recording, and return its path. Raise `RunStoppedError` if the folder cannot be written."""
        # One request has one file, even if it was first recorded for another item. Merged folders may have several.
        ending = f".{request.digest}.{request.endpoint}.json"
        from_any_endpoint = self._paths_with_digest(request.folder, request.digest)
        paths = [path for path in from_any_endpoint if path.name.endswith(ending)]
        if not paths:
            stored = recording.request  # Its names are free of secrets.
            name = file_stem(stored.label, stored.test) + ending
            paths = [self.root / request.folder / name]
        text = recording.text()
        try:
            for path in paths:
                write_atomically(path, text)
        except OSError as error:
            advice = self._rescue(path, text)
            raise RunStoppedError(f"Cannot record in {self.root}: {error.strerror}. {advice}") from None
        self._listing(request.folder).add(path.name)
        return path

    def store_whole(self, path: Path) -> None:
        """Rewrite a recording so that it needs no other, as it must before its base is deleted."""
        recording = Recording.read(path)
        content = self.content_of(path)
        if recording and content:
            request = replace(recording.request, content=content, base=None)
            write_atomically(path, replace(recording, request=request).text())

    def mark_test_failed(self, name: str) -> None:
        """Note, beside each credential that a recording withholds, that the test which got it failed."""
        path = self.root / name
        recording = Recording.read(path)
        if recording is None or not recording.withheld:
            return
        withheld = {}
        for placeholder, note in recording.withheld.items():
            withheld[placeholder] = replace(note, test_failed=True)
        try:
            write_atomically(path, replace(recording, withheld=withheld).text())
        except OSError as error:
            raise RunStoppedError(f"Cannot record in {self.root}: {error.strerror}.") from None

    def claim(self, request: Request) -> Callable[[], None] | None:
        """Take the sole right on this machine to send a request. Return how to give it back, or None if it is taken."""
        from filelock import FileLock, Timeout

        lock_path = self._scratch("locks") / f"{request.digest}.{request.endpoint}.lock"
        lock = FileLock(lock_path, thread_local=False)
        # The other run may have asked for another item, so it leaves a link with the file's name.
        link = lock_path.with_suffix(".name")
        listing = self._listing(request.folder)
        try:
            lock.acquire(blocking=False)
            their_name = link.readlink().name
            if (self.root / request.folder / their_name).is_file():
                listing.add(their_name)
        except Timeout:
            return None
        except OSError:
            pass  # There is no link yet. Or there is no lock, and at worst one request is paid for twice.

        def release() -> None:
            with contextlib.suppress(OSError, KeyError):
                name = listing.by_digest[request.digest][-1]
                # Only calls of `model()` are shared, but any file's name may have had a secret taken out.
                if isinstance(request, ChatRequest) or name != self.path_for(request).name:
                    link.unlink(missing_ok=True)
                    link.symlink_to(name)
            lock.release()

        return release

    def _rescue(self, path: Path, text: str) -> str:
        """Try to keep a paid answer in a temporary folder, and return what to tell the user."""
        folder = self._scratch("rescued")
        try:
            folder.mkdir(mode=0o700, exist_ok=True)
            write_atomically(folder / path.relative_to(self.root), text)
        except OSError:
            return "Mend that, then run again."
        return f"The answers that were in flight are in {folder}: copy its contents there, then run again."

    def _scratch(self, purpose: str) -> Path:
        return Path(tempfile.gettempdir(), f"perspectivegap-{purpose}-{self._root_digest}")

    @cached_property
    def _root_digest(self) -> str:
        return digest(str(self.root.resolve()), 8)
