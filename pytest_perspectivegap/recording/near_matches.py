"""Finding the recording of a request to a model that has other dates, other UUIDs or another order than it had.

This is tried only where no recording matches exactly. A near match must be the same item's or test's, must have the
same pattern (see `patterns.py`), and serves one request in a run. Where anything is in doubt, there is no match.
"""

import json
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._support.plain_data import parse_json
from ..secrets.masking import KnownSecrets
from .changing_values import ChangingValue, Renewals, changing_values, renewed_echoes, without_changing_values
from .echoes import any_of_words
from .file_format import Recording
from .patterns import pattern_of, prompt_texts, unordered_pattern_of, values_in
from .requests import Request, RequestOrigin
from .sanitizing import storable_content
from .store import CassetteFolder, Match

_LANDMARKS_PER_ANSWER = 5


@dataclass
class _Candidate:
    """What is kept in memory of a recording that has a pattern."""

    path: Path
    endpoint: str
    run: str
    recorded_at: str
    values: list[ChangingValue] | None = None
    """Read when they are first needed. They stay None if a file that holds part of the request is lost."""


@dataclass
class _History:
    """What one item or test has been given so far."""

    parallel_answers: dict[Path, str] = field(default_factory=dict)
    """The replayed answers whose requests were in flight beside another when they were recorded."""
    uuids: dict[object, tuple[ChangingValue, ChangingValue]] = field(default_factory=dict)
    """By a recorded UUID's identity: that UUID, and the one that has taken its place."""

    def note_renewals(self, renewals: Renewals) -> None:
        for old, new in renewals:
            if not old.is_date:
                self.uuids[old.identity] = (old, new)


@dataclass(frozen=True)
class _Choice:
    """The recording that stands in for a request."""

    path: Path
    echoes: dict[str, str]
    """What to replace in its answer."""


class NearMatcher:
    """Finds the near matches of one run."""

    def __init__(self, cassettes: CassetteFolder, run: str) -> None:
        self._cassettes = cassettes
        self._run = run
        self._lock = threading.Lock()
        self._by_pattern: dict[tuple[str, str], dict[str, list[_Candidate]]] = {}
        """For each folder and owner, read once."""
        self._taken: set[Path] = set()
        self._histories: dict[RequestOrigin, _History] = {}
        # A request is looked up many times while it waits for its turn, and other items may share it.
        self._chosen: dict[tuple[str, str], _Choice] = {}
        self._tried: set[tuple[str, str, RequestOrigin]] = set()

    def note_replayed(self, request: Request, match: Match) -> None:
        """Keep a recording that has answered one request from standing in for another."""
        with self._lock:
            self._taken.add(match.path)
            if match.recording.parallel:
                history = self._histories.setdefault(request.origin, _History())
                history.parallel_answers[match.path] = match.recording.answer.text

    @property
    def match_count(self) -> int:
        return len(self._chosen)

    def find(self, request: Request, secrets: KnownSecrets, *, any_endpoint: bool) -> Match | None:
        """Return the near match of a request that has no exact one, if there is one."""
        key = (request.digest, request.endpoint)
        attempt = (request.digest, request.endpoint, request.origin)
        with self._lock:
            if key not in self._chosen and attempt not in self._tried:
                self._tried.add(attempt)
                chosen = self._choose(request, secrets, any_endpoint)
                if chosen:
                    self._chosen[key] = chosen
        choice = self._chosen.get(key)
        if choice is None:
            return None
        recording = Recording.read(choice.path)
        if recording is None:
            return None
        return Match(choice.path, recording, request, choice.echoes)

    def _choose(self, request: Request, secrets: KnownSecrets, any_endpoint: bool) -> _Choice | None:
        """Take the best recording that can stand in."""
        by_pattern = self._candidates_of(request)
        if not by_pattern:
            return None
        history = self._histories.setdefault(request.origin, _History())
        in_order = by_pattern.get(pattern_of(request), [])
        reordered = []
        if len(history.parallel_answers) > 1:
            reordered = by_pattern.get(unordered_pattern_of(request), [])
        if not (in_order or reordered):
            return None

        content = storable_content(request, secrets)  # So that it lacks the secrets that the recordings lack.
        values = values_in(content)
        for candidates in (in_order, reordered):
            for candidate in self._best_first(candidates, request, values, any_endpoint):
                if candidates is in_order:
                    renewals = _pair_in_order(candidate.values, values)
                elif self._has_answers_in_another_order(candidate, content, history):
                    renewals = _pair_in_any_order(candidate.values or [], values, history)
                else:
                    continue
                if not _can_stand_in(candidate, candidates, renewals, request):
                    continue
                echoes = _echoes(candidate.path, renewals, history)
                if echoes is not None:
                    self._taken.add(candidate.path)
                    history.note_renewals(renewals or [])
                    return _Choice(candidate.path, echoes)
        return None

    def _candidates_of(self, request: Request) -> dict[str, list[_Candidate]]:
        """Return, by pattern, what earlier runs have recorded for the request's item or test."""
        owner = (request.folder, request.file_stem)
        if owner in self._by_pattern:
            return self._by_pattern[owner]

        by_pattern: dict[str, list[_Candidate]] = {}
        for path in self._cassettes.paths_named(*owner):
            recording = Recording.read(path)
            if recording is None or recording.run == self._run:
                continue
            candidate = _Candidate(path, recording.request.endpoint, recording.run, recording.recorded_at)
            for pattern in recording.patterns:
                by_pattern.setdefault(pattern, []).append(candidate)
        self._by_pattern[owner] = by_pattern
        return by_pattern

    def _best_first(
        self, candidates: list[_Candidate], request: Request, values: list[ChangingValue], any_endpoint: bool
    ) -> list[_Candidate]:
        """Order the free ones: this endpoint's, with the most values in common, of the newest run, as they came."""
        texts = {value.text for value in values}
        free = []
        for candidate in candidates:
            self._read_values(candidate)
            is_free = candidate.path not in self._taken
            if is_free and (any_endpoint or candidate.endpoint == request.endpoint):
                free.append(candidate)

        def merit(candidate: _Candidate) -> tuple[bool, int, str]:
            is_own_endpoint = candidate.endpoint == request.endpoint
            recorded_texts = {value.text for value in candidate.values or ()}
            return is_own_endpoint, len(texts & recorded_texts), candidate.run

        free.sort(key=lambda candidate: candidate.recorded_at)
        return sorted(free, key=merit, reverse=True)

    def _read_values(self, candidate: _Candidate) -> None:
        if candidate.values is not None:
            return
        content = self._cassettes.content_of(candidate.path)
        if content:
            candidate.values = values_in(content)

    def _has_answers_in_another_order(self, candidate: _Candidate, content: dict[str, Any], history: _History) -> bool:
        """Say whether parallel answers have changed places. If none has, someone has reordered the prompt."""
        recorded = self._cassettes.content_of(candidate.path)
        if recorded is None:
            return False
        old_text = _prompt_without_changing_values(recorded)
        new_text = _prompt_without_changing_values(content)
        landmarks = _landmarks(list(history.parallel_answers.values()), new_text)
        if not landmarks:
            return False
        pattern = any_of_words(landmarks)
        old_order = [landmarks[found] for found in pattern.findall(old_text)]
        new_order = [landmarks[found] for found in pattern.findall(new_text)]
        return old_order != new_order


def _prompt_without_changing_values(content: dict[str, Any]) -> str:
    return "\n".join(map(without_changing_values, prompt_texts(content)))


def _landmarks(answers: Sequence[str], prompt: str) -> dict[str, int]:
    """Return, with the number of its answer, each of the longest pieces of the prompt that only one answer has."""
    pieces_by_answer = []
    answer_counts: Counter[str] = Counter()
    for answer in answers:
        pieces = set(_pieces(without_changing_values(answer)))
        pieces_by_answer.append(pieces)
        answer_counts.update(pieces)

    landmarks: dict[str, int] = {}
    for number, pieces in enumerate(pieces_by_answer):
        in_prompt = []
        for piece in sorted(pieces):
            if piece and answer_counts[piece] == 1 and piece in prompt:
                in_prompt.append(piece)
        in_prompt.sort(key=len, reverse=True)
        landmarks |= dict.fromkeys(in_prompt[:_LANDMARKS_PER_ANSWER], number)
    return landmarks


def _pieces(answer: Any) -> Iterator[str]:
    """Yield what an application may take out of an answer: its lines, and the values in its JSON."""
    if isinstance(answer, dict):
        answer = list(answer.values())
    if isinstance(answer, list):
        for value in answer:
            yield from _pieces(value)
    elif not isinstance(answer, str):
        yield str(answer)
    else:
        for line in map(str.strip, answer.splitlines()):
            yield line
            yield json.dumps(line)[1:-1]  # As it stands in a prompt that quotes JSON.
        document = parse_json(answer)
        if isinstance(document, dict | list):
            yield from _pieces(document)


def _pair_in_order(old: list[ChangingValue] | None, new: list[ChangingValue]) -> Renewals | None:
    """Return None if it is not known which value has replaced which."""
    if old is None or len(old) != len(new):
        return None
    return list(zip(old, new, strict=True))


def _pair_in_any_order(old: list[ChangingValue], new: list[ChangingValue], history: _History) -> Renewals | None:
    """Pair the values that stayed and the UUIDs that earlier requests renewed, and then the rest in their order."""
    unpaired_new = {value.text: value for value in new}
    unpaired_old = []
    renewals = []
    distinct_old = {value.text: value for value in old}
    for value in distinct_old.values():
        _, successor = history.uuids.get(value.identity, (value, value))
        if successor.text in unpaired_new:
            renewals.append((value, unpaired_new.pop(successor.text)))
        else:
            unpaired_old.append(value)
    rest = _pair_in_order(unpaired_old, list(unpaired_new.values()))
    if rest is None:
        return None
    for was, now in rest:
        if was.is_date != now.is_date:
            return None
    return [*renewals, *rest]


def _can_stand_in(
    candidate: _Candidate, candidates: list[_Candidate], renewals: Renewals | None, request: Request
) -> bool:
    """Say whether what has changed is only what another run changes."""
    siblings = []  # The other requests of that run with the same pattern.
    for other in candidates:
        if other.run == candidate.run and other is not candidate:
            siblings.append(other)
    if renewals is None:
        return not siblings and request.purpose != "judge"

    # Two ids must not have become one, nor one two. Nor two dates for a judge, who is asked whether they are the same.
    if request.purpose == "judge":
        strict = renewals
    else:
        strict = [(old, new) for old, new in renewals if not old.is_date]
    if not _is_one_to_one(strict):
        return False

    # A day that told the run's requests apart is what they ask about, and not the day on which they were made.
    changed_days = set()
    for old, new in renewals:
        if old.is_date and old.days != new.days:
            changed_days.add(old.days)
    for sibling in siblings:
        days_of_sibling = {value.days for value in sibling.values or ()}
        if not changed_days <= days_of_sibling:
            return False
    return True


def _is_one_to_one(renewals: Renewals) -> bool:
    successors: dict[object, object] = {}
    for old, new in renewals:
        if successors.setdefault(old.identity, new.identity) != new.identity:
            return False
    return len(set(successors.values())) == len(successors)


def _echoes(path: Path, renewals: Renewals | None, history: _History) -> dict[str, str] | None:
    """Return what to replace in a recording's answer, or None if it cannot be brought up to date."""
    recording = Recording.read(path)
    if recording is None:
        return None
    said = recording.answer.all_text
    if renewals is None:  # It is not known what replaced what, so only an answer with no such value is safe.
        return None if changing_values(said) else {}

    # A provider that keeps the conversation can repeat a UUID that only an earlier request held.
    in_request = {old.identity for old, _ in renewals}
    all_renewals = list(renewals)
    for identity, renewal in history.uuids.items():
        if identity not in in_request:
            all_renewals.append(renewal)

    echoes = renewed_echoes(said, all_renewals)
    if echoes and recording.is_binary:  # Such a stream has lengths and checksums.
        return None
    return echoes
