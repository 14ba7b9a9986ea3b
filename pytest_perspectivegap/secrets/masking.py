"""Keeping secrets out of a recording without changing what a replay gives back.

A secret in a response is stored as a placeholder, with a note of where a replay can find it again:

- in the request, which a replay always has;
- in an environment variable, without which the replay is an error;
- nowhere, for a credential such as the token that a login returns. That one is *withheld*: a replay hands out the
  placeholder, and the live run's later requests are matched as if they held the placeholder too.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._support.digests import digest
from .._support.plain_data import map_strings
from .._support.setting_names import setting
from ..client.types import Request
from ..errors import NoAnswerError
from .detection import could_be_secret, parts, spellings

_IN_REQUEST = "request"


@dataclass(frozen=True, repr=False)
class KnownSecrets:
    """The secrets that the test's process knows of when it makes a request."""

    environment: Mapping[str, str] = field(default_factory=dict)
    withheld: Mapping[str, str] = field(default_factory=dict)
    """By placeholder, the credentials that earlier live responses gave to this item."""

    def hide_withheld(self, data: Any) -> Any:
        """Return plain data as a replay would have it, with a placeholder for each withheld credential."""
        marks = {spelling: mark for mark, value in self.withheld.items() for spelling in spellings(value)}
        return map_strings(data, lambda text: _replace(text, marks)) if marks else data

    def reveal_withheld(self, text: str, *, in_json: bool = False) -> str:
        return _replace(text, {mark: spellings(value)[in_json] for mark, value in self.withheld.items()})


@dataclass(frozen=True)
class Masked:
    """Where to find the secret that a placeholder stands for."""

    source: str
    """`request`, or `$NAME` for a variable."""
    start: int
    end: int
    spelling: int
    check: str


@dataclass(frozen=True)
class Withheld:
    """What is known of a credential that a recording does not hold."""

    length: int
    check: str
    one_word: bool
    value: str | None = field(default=None, repr=False)
    """Known only in the run that received it, and never stored."""

    @classmethod
    def of(cls, value: str) -> "Withheld":
        return cls(len(value), _check(value), len(value.split()) == 1, value)

    def is_like(self, other: "Withheld") -> bool:
        return self.length == other.length and self.check == other.check

    def may_be_in(self, text: str) -> bool:
        starts = (found.start() for found in re.finditer(r"(?<![^\W_])\S", text))
        return any(_check(text[start : start + self.length]) == self.check for start in starts)


class Masker:
    """Masks the texts of one recording, and collects the notes to store with them."""

    def __init__(self, request: Request, secrets: KnownSecrets, credentials: Mapping[str, str]) -> None:
        """`credentials` gives, by value, the name of each credential that was sent or received."""
        self._notes: dict[str, Masked | Withheld] = {}
        self._placeholders: dict[str, str] = {}
        self._used: set[str] = set()
        in_request = _text_of(request)
        for placeholder, value in secrets.withheld.items():
            self._withhold(value, placeholder)
        candidates = [*credentials, *(part for value in secrets.environment.values() for part in parts(value))]
        for secret in filter(could_be_secret, candidates):
            if secret in in_request:
                self._refer(secret, _IN_REQUEST, in_request)
            elif secret in credentials:
                # The placeholder must be the same when another run gets another token.
                name = credentials[secret]
                number = [value for value, its in credentials.items() if its == name].index(secret)
                plain_name = re.sub("[^A-Za-z0-9]", "", name)[:30]
                self._withhold(secret, f"__redacted_{plain_name}_{request.digest[:6]}{number}__")
            else:
                variable = next(name for name, value in secrets.environment.items() if secret in value)
                self._refer(secret, f"${variable}", secrets.environment[variable])

    def mask(self, text: str) -> str:
        masked = _replace(text, self._placeholders)
        self._used.update(placeholder for placeholder in self._notes if placeholder in masked)
        return masked

    @property
    def spellings(self) -> list[str]:
        return list(self._placeholders)

    @property
    def masked(self) -> dict[str, Masked]:
        return {mark: note for mark, note in self._notes.items() if mark in self._used and isinstance(note, Masked)}

    @property
    def withheld(self) -> dict[str, Withheld]:
        return {mark: note for mark, note in self._notes.items() if mark in self._used and isinstance(note, Withheld)}

    def _withhold(self, secret: str, placeholder: str) -> None:
        if secret not in self._placeholders:
            self._notes[placeholder] = Withheld.of(secret)
            self._placeholders |= dict.fromkeys(spellings(secret), placeholder)

    def _refer(self, secret: str, source: str, source_text: str) -> None:
        start = source_text.index(secret)
        note = Masked(source, start, start + len(secret), 0, _check(secret))
        for number, spelling in enumerate(spellings(secret)):
            if spelling not in self._placeholders:
                placeholder = self._placeholders[spelling] = (
                    f"[redacted:{digest([source, start, len(secret), number], 8)}]"
                )
                self._notes[placeholder] = replace(note, spelling=number)


def unmask(text: str, masked: Mapping[str, Masked], request: Request, secrets: KnownSecrets) -> str:
    """Put back the secrets that were masked. A withheld credential stays a placeholder."""
    found = {}
    for placeholder, note in masked.items():
        if placeholder not in text:
            continue
        source = _text_of(request) if note.source == _IN_REQUEST else secrets.environment.get(note.source[1:], "")
        secret = source[note.start : note.end]
        if _check(secret) != note.check or note.spelling >= len(spellings(secret)):
            raise NoAnswerError(
                f"The recorded answer held a secret from {note.source}, which was not stored, so it cannot be replayed "
                f"as it was. Give that variable the value it had, or record again with {setting('record', 'all')}."
            )
        found[placeholder] = spellings(secret)[note.spelling]
    return _replace(text, found)


def _check(secret: str) -> str:
    """Sixteen bits notice a changed value, and are too few to guess a secret by."""
    return digest(secret, 4)


def _text_of(request: Request) -> str:
    def strings(value: Any) -> Iterator[str]:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            for each in sorted(value.items()) if isinstance(value, dict) else enumerate(value):
                yield from strings(each[1])

    return "\n".join([*strings(request.content), request.model])


def _replace(text: str, replacements: Mapping[str, str]) -> str:
    present = sorted((old for old in replacements if old in text), key=len, reverse=True)
    return re.sub("|".join(map(re.escape, present)), lambda found: replacements[found[0]], text) if present else text
