"""Keeping secrets out of a recording without changing what a replay gives back.

A secret in a response is stored as a placeholder, with a note of where a replay can find it again:

- in the request, which a replay always has;
- in an environment variable, without which the replay is an error;
- nowhere, for a credential such as the token that a login returns. That one is *withheld*: a replay hands out the
  placeholder, and the live run's later requests are matched as if they held the placeholder too.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._support.digests import digest
from .._support.plain_data import map_strings
from .._support.setting_names import setting
from ..errors import NoAnswerError
from .environment import could_be_secret, inner_secrets
from .spellings import replace_all, spellings, with_its_lines

SENT = "sent"
"""Names the placeholder for an echo of a credential that the request carried."""

MASK = re.compile(r"\[redacted(?::(?P<check>[0-9a-f]{4}))?\]")
"""What a stored request has in place of a secret."""

_IN_REQUEST = "request"
_START_OF_WORD = re.compile(r"(?<![^\W_])\S")
_NEARBY = 200
"""How many characters a secret is likely to have moved, if dates before it are now longer or shorter."""


def check_of(secret: str) -> str:
    """Return a digest of 16 bits, which notices a changed value and is too short to guess a secret by."""
    return digest(secret, 4)


def mask_with_check(secret: str) -> str:
    """Return a mask that shows whether two secrets differ. A mask stays as it is."""
    if MASK.fullmatch(secret):
        return secret
    return f"[redacted:{check_of(secret)}]"


def letters_and_digits(name: str) -> str:
    """Return a field's name as a placeholder has it."""
    return re.sub("[^A-Za-z0-9]", "", name)[:30]


def name_of_placeholder(placeholder: str) -> str:
    """Return the field that held a withheld credential, or else its format."""
    return placeholder.removeprefix("__redacted_").partition("_")[0]


@dataclass(frozen=True, repr=False)
class KnownSecrets:
    """The secrets that the test's process knows of when it makes a request."""

    environment: Mapping[str, str] = field(default_factory=dict)
    withheld: Mapping[str, str] = field(default_factory=dict)
    """By placeholder, the credentials that earlier live responses gave to this item."""

    def values(self) -> list[str]:
        """Return the secrets themselves."""
        return [*self.environment.values(), *self.withheld.values()]

    def hide_withheld(self, data: Any) -> Any:
        """Return plain data as a replay would have it, with a placeholder for each withheld credential."""
        if not self.withheld:
            return data
        placeholders: dict[str, str] = {}
        for placeholder, credential in self.withheld.items():
            placeholders |= dict.fromkeys(spellings(credential), placeholder)
        return map_strings(data, lambda text: replace_all(text, placeholders))

    def reveal_withheld(self, text: str, *, in_json: bool = False) -> str:
        """Return a text with the withheld credentials that are known in place of their placeholders."""
        spelling = 1 if in_json else 0
        credentials = {}
        for placeholder, credential in self.withheld.items():
            credentials[placeholder] = spellings(credential)[spelling]
        return replace_all(text, credentials)


@dataclass(frozen=True)
class Masked:
    """Where to find the secret that a placeholder stands for."""

    source: str
    """`request`, or `$NAME` for a variable."""
    start: int
    end: int
    spelling: int
    """Its position in `spellings`."""
    check: str


@dataclass(frozen=True)
class Withheld:
    """What is known of a credential that a recording does not hold."""

    length: int
    check: str
    one_word: bool
    value: str | None = field(default=None, repr=False)
    """Known only in the run that received it, and never stored."""
    test_failed: bool = False
    """The test failed in that run, perhaps because of this value."""

    @classmethod
    def of(cls, value: str) -> "Withheld":
        one_word = len(value.split()) == 1
        return cls(len(value), check_of(value), one_word, value)

    def is_like(self, other: "Withheld") -> bool:
        return self.length == other.length and self.check == other.check

    def may_be_in(self, text: str) -> bool:
        return bool(_words_with_check(text, self.length, self.check))


class Masker:
    """Masks the texts of one recording, and collects the notes to store with them.

    Args:
        request_text: All the text of the request, as a replay will have it.
        tag: Ends the placeholders of this recording, so that they differ from another's.
        secrets: What the test's process knew when it made the request.
        credentials: By value, the name of each other secret that was sent or received.
    """

    def __init__(self, request_text: str, tag: str, secrets: KnownSecrets, credentials: Mapping[str, str]) -> None:
        self.masked: dict[str, Masked] = {}
        """By placeholder, where a replay finds each secret that `mask` has met."""
        self.withheld: dict[str, Withheld] = {}
        """By placeholder, the credentials that `mask` has met and a replay cannot find."""
        self._notes: dict[str, Masked | Withheld] = {}
        """By placeholder, for every secret, whether it is met or not."""
        self._placeholders: dict[str, str] = {}
        """By spelling of a secret."""
        for placeholder, value in secrets.withheld.items():
            self._withhold(value, placeholder)

        count_by_name: dict[str, int] = {}
        for secret, name in credentials.items():
            # Numbered, and not digested: the placeholder must be the same when another run gets another token.
            number = count_by_name.get(name, 0)
            count_by_name[name] = number + 1
            if not could_be_secret(secret):
                continue
            if secret in request_text:
                self._refer(secret, _IN_REQUEST, request_text)
            else:
                placeholder = f"__redacted_{letters_and_digits(name)}_{tag}{number}__"
                self._withhold(secret, placeholder)

        for variable, value in secrets.environment.items():
            for secret in with_its_lines(value) + inner_secrets(value):
                if not could_be_secret(secret):
                    continue
                if secret in request_text:
                    self._refer(secret, _IN_REQUEST, request_text)
                elif secret in value:
                    self._refer(secret, f"${variable}", value)

    def mask(self, text: str) -> str:
        """Return a text with a placeholder for each secret."""
        masked = replace_all(text, self._placeholders)
        for placeholder, note in self._notes.items():
            if placeholder not in masked:
                continue
            if isinstance(note, Masked):
                self.masked[placeholder] = note
            else:
                self.withheld[placeholder] = note
        return masked

    @property
    def spellings(self) -> list[str]:
        """Every text that `mask` replaces."""
        return list(self._placeholders)

    def _withhold(self, secret: str, placeholder: str) -> None:
        if secret not in self._placeholders:
            self._notes[placeholder] = Withheld.of(secret)
            self._placeholders |= dict.fromkeys(spellings(secret), placeholder)

    def _refer(self, secret: str, source: str, source_text: str) -> None:
        """Give each spelling of a secret a placeholder, whose note points to the secret's place in a source."""
        start = source_text.index(secret)
        end = start + len(secret)
        note = Masked(source, start, end, spelling=0, check=check_of(secret))
        for number, spelling in enumerate(spellings(secret)):
            if spelling not in self._placeholders:
                place = digest([source, start, len(secret), number], 8)
                placeholder = f"[redacted:{place}]"
                self._placeholders[spelling] = placeholder
                self._notes[placeholder] = replace(note, spelling=number)


def secrets_to_put_back(masked: Mapping[str, Masked], request_text: str, secrets: KnownSecrets) -> dict[str, str]:
    """Return the secret for each placeholder. Raise `NoAnswerError` if one is no longer where its note says."""
    found = {}
    for placeholder, note in masked.items():
        if note.source == _IN_REQUEST:
            secret = _find_in_request(note, request_text)
            advice = "Record"
        else:
            variable = note.source.removeprefix("$")
            value = secrets.environment.get(variable, "")
            secret = value[note.start : note.end]
            advice = "Give that variable the value it had, or record"
        spelled = spellings(secret)
        if check_of(secret) != note.check or note.spelling >= len(spelled):
            raise NoAnswerError(
                f"The recorded answer held a secret from {note.source}, which was not stored, so it cannot be replayed "
                f"as it was. {advice} again with {setting('record', 'all')}."
            )
        found[placeholder] = spelled[note.spelling]
    return found


def _find_in_request(note: Masked, request_text: str) -> str:
    """Return the secret, or "" if that is in doubt. It has moved if the request has other dates or another order."""
    in_place = request_text[note.start : note.end]
    if check_of(in_place) == note.check:
        return in_place
    earliest = max(0, note.start - _NEARBY)
    nearby = request_text[earliest : note.end + _NEARBY]
    for text in (nearby, request_text):
        candidates = _words_with_check(text, note.end - note.start, note.check)
        if len(candidates) == 1:
            return candidates.pop()
    return ""


def _words_with_check(text: str, length: int, check: str) -> set[str]:
    """Return the stretches of a text that begin where a word does, and have this length and check."""
    found = set()
    for word in _START_OF_WORD.finditer(text):
        stretch = text[word.start() : word.start() + length]
        if check_of(stretch) == check:
            found.add(stretch)
    return found
