"""The record mode: which requests are replayed, which may be sent, and which recordings a run has used."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from .._support.files import safe_name
from .._support.setting_names import setting
from .._support.text import excerpt, plural
from ..errors import DryRunError, NoAnswerError
from ..secrets.fields import possible_keys_in_address
from ..secrets.masking import SENT, KnownSecrets, letters_and_digits, name_of_placeholder, secrets_to_put_back
from ..secrets.redactor import REDACTOR
from ..secrets.spellings import replace_all
from ..wire.answers import Answer
from ..wire.exchange import Exchange
from .calls import Call, Reply
from .deltas import Bases
from .diff import explain_absence
from .echoes import replace_in_body, replace_words
from .file_format import Recording
from .matching import endpoint_digest
from .near_matches import NearMatcher
from .patterns import patterns_to_store
from .requests import CaughtRequest, ChatRequest, RecordMode, Request, RequestOrigin
from .sanitizing import make_recording
from .store import CassetteFolder, Match, is_recording_name, recording_name

logger = logging.getLogger(__name__)

_ORIGINS_KEPT = 64


class RecordingOptions(Protocol):
    """What a `Recorder` reads of the `ModelOptions`."""

    @property
    def model(self) -> str | None: ...
    @property
    def cassettes(self) -> Path: ...
    @property
    def record(self) -> RecordMode: ...
    @property
    def why_not_recording(self) -> str | None: ...
    @property
    def live_calls_allowed(self) -> bool: ...
    @property
    def dry_run(self) -> bool: ...
    @property
    def timeout(self) -> float: ...
    @property
    def allowed_secrets(self) -> Collection[str]: ...


@dataclass
class _Traffic:
    """What recording the next request of one item or test needs to know of its earlier ones."""

    in_flight: set[str] = field(default_factory=set)
    overlapped: set[str] = field(default_factory=set)
    """The digests of the requests that were in flight beside another."""
    parallel_answers: int = 0


class Recorder:
    """Replays and records the answers of one run.

    Threads share its public collections with no lock, so each is changed in one step, and copied before it is read.
    """

    def __init__(self, options: RecordingOptions) -> None:
        self._options = options
        self._cassettes = CassetteFolder(options.cassettes)
        self._run = datetime.now(UTC).isoformat(timespec="microseconds")
        self._near_matcher = NearMatcher(self._cassettes, self._run)
        self._lock = threading.Lock()
        self._calls: dict[str, Call] = {}
        self._traffic: dict[RequestOrigin, _Traffic] = {}
        self._bases: dict[tuple[RequestOrigin, str], Bases] = {}
        """By origin and folder, for those that recorded last."""
        self._claimants: dict[Path, str | None] = {}
        """The test that first took each recording which names no test."""
        self._from_other_endpoints: dict[Path, str] = {}
        self._placeholders_in_live_runs: set[str] = set()
        """Those in answers of `model()`, which a live run gets too."""
        self._secrets_sent_to_models: set[str] = set()
        self.recorded_now: set[Request] = set()
        self.unsent: dict[Request, None] = {}
        """What a dry run would have sent, in order."""
        self.waiting_since: dict[Request, float] = {}
        """The requests that another run on this machine has in flight."""
        self.custom_endpoint = False
        """Whether an answer of `model()` came from an address other than the provider's own."""

    # Replaying.

    def find(self, request: Request, secrets: KnownSecrets | None = None) -> Match | None:
        """Return the recording that the record mode lets answer this request."""
        options = self._options
        records_afresh = options.record == "all" and not options.why_not_recording
        if records_afresh and request not in self.recorded_now:
            return None
        any_endpoint = options.record == "none" or bool(options.why_not_recording)
        match = self._find_exact(request, any_endpoint)
        if match is None and request.to_model:
            match = self._near_matcher.find(request, secrets or KnownSecrets(), any_endpoint=any_endpoint)
        if match and match.recording.gave_credential and options.live_calls_allowed:
            return None  # The live calls that may follow need the real credential.
        return match

    def replay(self, request: Request, secrets: KnownSecrets) -> Reply | None:
        """Return the recorded reply, or None if the request is to be sent. Raise if the record mode forbids that."""
        options = self._options
        self._check_no_secret_is_lost(request, secrets)
        if not request.to_model:  # Later prompts may quote these, and are compared with recordings that mask them.
            REDACTOR.remember_address_parts(possible_keys_in_address(request.path))
        match = self.find(request, secrets)
        if match:
            self._near_matcher.note_replayed(request, match)
            return self._reply(request, match, secrets)
        if options.dry_run and options.record != "none":
            self.unsent[request] = None
            raise DryRunError("dry run: not recorded")
        if options.live_calls_allowed:
            return None

        if any(self._cassettes.matches(request)):
            why = (
                f"Its only recording is filed under {excerpt(request.label)}, and does not name its test. Another test "
                f"has the same name or item, so the recording may be that test's."
            )
        else:
            why = explain_absence(self._cassettes, request, secrets, used=self._calls.copy())
        advice = options.why_not_recording or f"To record it, run again with {setting('record', 'missing')}."
        raise NoAnswerError(f"No recording of this request.\n{why}\n{advice}")

    def _find_exact(self, request: Request, any_endpoint: bool) -> Match | None:
        """Return this endpoint's recording. Failing that, if any will do, return the newest."""
        others = []
        for match in self._cassettes.matches(request):
            is_own_endpoint = match.recording.request.endpoint == request.endpoint
            if not (is_own_endpoint or any_endpoint):
                continue
            if not self._may_claim(request, match):
                continue
            if is_own_endpoint:
                return match
            others.append(match)
        return max(others, key=lambda match: match.recording.recorded_at, default=None)

    def _may_claim(self, request: Request, match: Match) -> bool:
        """Say whether a recording is surely not another test's. Only one that does not name its test can be."""
        names_its_owner = match.form is request and match.recording.format_version >= 3
        if isinstance(request, ChatRequest) or names_its_owner:
            return True
        if not request.to_model and request.origin.shares_label:
            return False  # What a tool answers depends on how each test has set it up.
        # A model's answer fits this very request whoever paid for it, so the first test to ask may keep it.
        first_to_ask = self._claimants.setdefault(match.path, request.origin.test)
        return first_to_ask == request.origin.test

    def _check_no_secret_is_lost(self, request: Request, secrets: KnownSecrets) -> None:
        """Raise if a model is given a placeholder where the live run gave it a secret. No check could see that one."""
        for placeholder in request.placeholders:
            name = name_of_placeholder(placeholder)
            is_exact = placeholder in secrets.withheld or placeholder in self._placeholders_in_live_runs
            if not is_exact and not self._is_allowed(name):
                raise NoAnswerError(
                    f"A secret reaches a model, and a replay cannot put it back: a response held it as {name!r}, and "
                    f"it was not stored. So who received it can be checked only in a live run, with "
                    f"{setting('record', 'all')}. If no check is about it, give {setting('allow_secret', name)}."
                )

    def _is_allowed(self, name: str) -> bool:
        """Say whether the user has allowed a secret, by its field's name in any style, such as `access_token`."""
        for allowed in self._options.allowed_secrets:
            if letters_and_digits(allowed).lower() == name.lower():
                return True
        return False

    def _reply(self, request: Request, match: Match, secrets: KnownSecrets) -> Reply:
        """Give an answer back with its secrets. A live run gets its answers this way too, so a replay equals it."""
        recording = match.recording
        put_back = {}
        if recording.masked:
            put_back = secrets_to_put_back(recording.masked, match.form.text, _with_our_variables(secrets))

        def with_secrets(text: str) -> str:
            return replace_all(text, put_back)

        as_recorded = _changed(recording.said(), with_secrets)
        answer = _changed(as_recorded, lambda text: replace_words(text, match.echoes))
        response = None
        purpose = request.purpose
        if isinstance(request, CaughtRequest):
            response = recording.response(with_secrets)
            if match.echoes:
                response = replace(response, body=replace_in_body(response.body, match.echoes))
            if response.status >= 300 and recording.answer.status != "refused":  # No model has answered.
                purpose = "http"
        call = recording.call(recording_name(match.path), replayed=request not in self.recorded_now)
        # A baseline holds this digest, so it must be the same on another day.
        call = replace(call, answer=as_recorded.digest, purpose=purpose)
        self._note_use(request, match, call)
        return Reply(call, answer, response, recording.withheld)

    def _note_use(self, request: Request, match: Match, call: Call) -> None:
        recording = match.recording
        self._calls[call.recording] = call
        self.waiting_since.pop(request, None)
        if recording.request.endpoint != request.endpoint:
            self._from_other_endpoints[match.path] = request.model if request.to_model else "tools"
        if recording.parallel:
            self._traffic_of(request).parallel_answers += 1
        if isinstance(request, ChatRequest):
            self._placeholders_in_live_runs.update(recording.withheld)
            if request.purpose == "model" and recording.request.endpoint != endpoint_digest(None):
                self.custom_endpoint = True

    # Recording.

    def claim(self, request: Request) -> Callable[[], object] | None:
        """Keep other runs on this machine from paying for the request too. Return None while one has it in flight."""
        release_file = self._cassettes.claim(request)
        if release_file is None:
            since = self.waiting_since.setdefault(request, time.monotonic())
            is_stuck = time.monotonic() - since > self._options.timeout  # That run may be suspended.
            if is_stuck:
                return lambda: self.waiting_since.pop(request, None)
            return None

        self.waiting_since.pop(request, None)
        traffic = self._traffic_of(request)
        with self._lock:
            traffic.in_flight.add(request.digest)
            if len(traffic.in_flight) > 1:
                traffic.overlapped |= traffic.in_flight

        def release() -> None:
            with self._lock:
                traffic.in_flight.discard(request.digest)
            release_file()

        return release

    def record(self, request: Request, exchange: Exchange, answer: Answer, secrets: KnownSecrets) -> Reply:
        """Save an answer, and return it as a replay will."""
        recording = make_recording(request, exchange, answer, _with_our_variables(secrets))
        if request.to_model and secrets.withheld:
            self._note_secrets_sent(request, secrets)

        bases = self._bases_of(request)
        content = recording.request.content
        base, delta = bases.shorten(content)
        stored_request = recording.request
        if base != request.digest:  # A login that is made again cannot be its own base.
            stored_request = replace(stored_request, content=delta, base=base)

        traffic = self._traffic_of(request)
        patterns = patterns_to_store(request, after_parallel_answers=traffic.parallel_answers > 1)
        recording = replace(
            recording,
            request=stored_request,
            run=self._run if patterns else "",
            patterns=patterns,
            parallel=request.digest in traffic.overlapped,
        )
        path = self._cassettes.save(request, recording)
        bases.add(request.digest, content)
        self.recorded_now.add(request)
        logger.debug("%s: recorded as %s", recording.request.label, path.name)
        return self._reply(request, Match(path, recording, request), secrets)

    def mark_test_failed(self, recordings: Iterable[str]) -> None:
        """Keep a test that has just made these recordings, and failed, from passing on their placeholders."""
        for name in recordings:
            self._cassettes.mark_test_failed(name)

    def _note_secrets_sent(self, request: Request, secrets: KnownSecrets) -> None:
        text = request.text
        for placeholder in secrets.withheld:
            if placeholder in text:
                self._secrets_sent_to_models.add(name_of_placeholder(placeholder))

    def _traffic_of(self, request: Request) -> _Traffic:
        return self._traffic.setdefault(request.origin, _Traffic())

    def _bases_of(self, request: Request) -> Bases:
        key = (request.origin, request.folder)
        with self._lock:
            bases = self._bases.pop(key, None) or Bases()
            self._bases[key] = bases  # The dictionary's last entry is the one that was used last.
            if len(self._bases) > _ORIGINS_KEPT:
                del self._bases[next(iter(self._bases))]
        return bases

    # What a run reports.

    @property
    def calls(self) -> list[Call]:
        """One call for each recording that this run has used or made."""
        calls = self._calls.copy()
        return [calls[name] for name in sorted(calls)]

    def calls_of_all_runs(self) -> Iterator[Call]:
        """Yield a call for every recording in the folder."""
        for path in self._options.cassettes.glob("*/*.json"):
            recording = Recording.read(path)
            if recording:
                yield recording.call(recording_name(path), replayed=True)

    @property
    def starts_afresh(self) -> bool:
        """Whether every request to the model will be sent, whatever it asks."""
        options = self._options
        if not (options.model and options.live_calls_allowed):
            return False
        folder_of_model = options.cassettes / safe_name(options.model)
        return options.record == "all" or not folder_of_model.is_dir()

    def unused(self) -> list[str]:
        """Return the names of the recordings that this run has not used, of the models and tools that it has."""
        used = self._calls.copy()
        unused = []
        folders = {name.partition("/")[0] for name in used}
        for folder in sorted(folders):
            paths = (self._options.cassettes / folder).glob("*.json")
            for path in sorted(paths):
                name = recording_name(path)
                if is_recording_name(path.name) and name not in used:
                    unused.append(name)
        return unused

    def notes(self) -> list[str]:
        """Return what the user should know about how this run was replayed or recorded."""
        notes = []
        if self._near_matcher.match_count:
            notes.append(
                f"The replay used {plural(self._near_matcher.match_count, 'recording')} whose request had other dates, "
                f"other UUIDs or another order of results."
            )
        from_other_endpoints = Counter(self._from_other_endpoints.copy().values())
        for asked, count in sorted(from_other_endpoints.items()):
            notes.append(
                f"The replay used {plural(count, 'recording')} of {excerpt(asked)} from another endpoint than this "
                f"run's, which may answer otherwise."
            )
        for name in sorted(self._secrets_sent_to_models - {SENT}):
            if self._is_allowed(name):
                continue
            notes.append(
                f"A model received a secret that a response held as {name!r}. It is not stored, so a replay of that "
                f"test will not pass. If no check is about it, give {setting('allow_secret', name)}."
            )
        return notes


def _changed(answer: Answer, change: Callable[[str], str]) -> Answer:
    tool_calls = tuple(map(change, answer.tool_calls))
    return replace(answer, text=change(answer.text), tool_calls=tool_calls)


def _with_our_variables(secrets: KnownSecrets) -> KnownSecrets:
    """Add this process's secrets. An xdist worker on another machine has other variables."""
    return replace(secrets, environment={**REDACTOR.environment(), **secrets.environment})
