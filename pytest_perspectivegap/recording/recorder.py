"""The record mode: which requests are replayed, which may be sent, and which recordings a run has used."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from .._support.files import safe_name
from .._support.setting_names import setting
from ..client.options import ModelOptions
from ..client.pricing import Size
from ..client.service import Reply
from ..client.types import Answer, Call, Exchange, Request
from ..errors import DryRunError, NoAnswerError
from ..secrets.detection import environment_secrets
from ..secrets.masking import KnownSecrets
from .diff import explain_absence
from .file_format import Recording
from .matching import endpoint_digest
from .store import CassetteFolder, recording_name

logger = logging.getLogger(__name__)


class Recorder:
    """Replays and records the answers of one run.

    Threads share it with no lock, so each collection is changed in one step, and copied before it is looped over.
    """

    def __init__(self, options: ModelOptions) -> None:
        self._options, self._cassettes = options, CassetteFolder(options.cassettes)
        self._calls: dict[str, Call] = {}
        self.recorded_now: set[Request] = set()
        self.unsent: dict[Request, Size] = {}
        """What a dry run would have sent."""
        self.waiting_since: dict[Request, float] = {}
        """The requests that another run on this machine has in flight."""
        self.custom_endpoint = False
        """Some answer of `model()` came from one. In a replay, only the recordings know."""

    @property
    def calls(self) -> list[Call]:
        """One call for each recording that this run has used or made."""
        return [call for _, call in sorted(self._calls.copy().items())]

    def calls_of_all_runs(self) -> Iterator[Call]:
        """Yield a call for every recording in the folder."""
        for path in self._options.cassettes.glob("*/*.json"):
            if recording := Recording.read(path):
                yield recording.call(recording_name(path), replayed=True)

    @property
    def starts_afresh(self) -> bool:
        """Whether every request to the model will be sent, whatever it asks."""
        options = self._options
        if not (options.model and options.live_calls_allowed):
            return False
        return options.record == "all" or not (options.cassettes / safe_name(options.model)).is_dir()

    def find(self, request: Request) -> tuple[Path, Recording] | None:
        """Return the recording that the record mode lets answer this request."""
        options = self._options
        if options.record == "all" and request not in self.recorded_now and not options.why_not_recording:
            return None
        found = self._cassettes.find(request, any_endpoint=options.record == "none" or bool(options.why_not_recording))
        return None if found and options.live_calls_allowed and found[1].lacks_a_credential else found

    def replay(self, request: Request, secrets: KnownSecrets) -> Reply | None:
        """Return the recorded reply, or None if the request is to be sent. Raise if the record mode forbids that."""
        options = self._options
        if found := self.find(request):
            return self._use(request, *found, secrets)
        if options.dry_run and options.record != "none":
            self.unsent[request] = Size() if request.purpose == "http" else Size.of(request)
            raise DryRunError("dry run: not recorded")
        if not options.live_calls_allowed:
            how = options.why_not_recording or f"To record it, run again with {setting('record', 'missing')}."
            absence = explain_absence(self._cassettes, request, used=self._calls.copy())
            raise NoAnswerError(f"No recording of this request.\n{absence}\n{how}")
        return None

    def claim(self, request: Request) -> Callable[[], object] | None:
        """Keep other runs on this machine from paying for the request too. Return None while one has it in flight."""
        release = self._cassettes.claim(request)
        if release is None:
            since = self.waiting_since.setdefault(request, time.monotonic())
            is_stuck = time.monotonic() - since > self._options.timeout  # That run may be suspended.
            return (lambda: self.waiting_since.pop(request, None)) if is_stuck else None
        self.waiting_since.pop(request, None)
        return release

    def record(self, request: Request, exchange: Exchange, answer: Answer, secrets: KnownSecrets) -> Reply:
        """Save an answer, and return it as a replay will."""
        recording = Recording.of(request, exchange, answer, _with_ours(secrets))
        path = self._cassettes.save(request, recording)
        self.recorded_now.add(request)
        logger.debug("%s: recorded as %s", request.label, path.name)
        return self._use(request, path, recording, secrets)

    def _use(self, request: Request, path: Path, recording: Recording, secrets: KnownSecrets) -> Reply:
        secrets = _with_ours(secrets) if recording.masked else secrets
        reply = recording.reply(recording_name(path), request, secrets, replayed=request not in self.recorded_now)
        self._calls[reply.call.recording] = reply.call
        self.waiting_since.pop(request, None)
        if request.purpose == "model" and not request.intercepted:
            self.custom_endpoint |= recording.request.endpoint != endpoint_digest(None)
        return reply


def _with_ours(secrets: KnownSecrets) -> KnownSecrets:
    """An xdist worker on another machine has other variables than this process."""
    return replace(secrets, environment={**environment_secrets(), **secrets.environment})
