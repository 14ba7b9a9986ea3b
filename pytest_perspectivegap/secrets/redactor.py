"""Taking secrets out of text for good, wherever it leaves for a screen or a report. `masking.py` does so reversibly."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

from .._support.plain_data import map_strings
from .environment import SHORTEST_SECRET, WITHHELD_PLACEHOLDER, could_be_secret, inner_secrets, secret_variables
from .formats import tokens_in
from .masking import Withheld, check_of
from .pieces import pieces_in
from .spellings import spellings, with_its_lines

REDACTED = "[redacted]"

_KEY_HEADER = re.compile(r"(authorization|(?<!idempotency-)key|token|secret)$", re.I)
_SECRET_IN_MESSAGE = re.compile(
    r"(?<=\bBearer )[\w.~+/=*-]{6,}|(?<=://)[^/\s@]{1,500}(?=@)|(?<=key=)[^&\s'\"]+|(?<=token=)[^&\s'\"]+"
    r"|(?<![A-Za-z0-9])(?:sk-|ak-|nvapi-|xai-|gsk_|hf_|AIza|org-|proj_|acct_|user_)(?=[\w*.-]{0,200}[A-Z0-9*])[\w*.-]{4,}"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
)
_WORD_OF_AN_ADDRESS = re.compile(r"\w[\w.:~%+-]{4,}[\w%-]")
_PART_OF_AN_ADDRESS = re.compile(r"(?<=[/=])[\w.:~%+-]*[\w%-]")
_SHORTEST_QUOTED_PIECE = 5


Mask = Callable[[str], str]
"""Takes a secret, and returns what is shown in its place."""


def plain_mask(secret: str) -> str:
    return REDACTED


class Redactor:
    """Knows the secrets of this process, and takes them out of text. Use the one instance, `REDACTOR`.

    A secret is the value of a variable that holds one, a credential that a request or a response has carried, or a
    token of a well-known format. Threads share it with no lock, so each set is copied before it is looped over.
    """

    def __init__(self) -> None:
        self._key_variables: set[str] = set()
        self._credentials: set[str] = set()
        self._address_parts: set[str] = set()
        self._checks_by_length: dict[int, set[str]] = {}
        """Of the credentials that replayed recordings have withheld."""

    # Learning of secrets.

    def add_key_variable(self, name: str) -> None:
        """Treat a variable as a key, whatever it is called."""
        self._key_variables.add(name)

    def remember(self, credentials: Iterable[str]) -> None:
        """Take these out too, for as long as this process lives."""
        self._credentials.update(filter(could_be_secret, credentials))

    def remember_withheld(self, credentials: Iterable[Withheld]) -> None:
        """Take these out too. A replay knows one only by its length and check, but a test may name it."""
        for credential in credentials:
            if credential.value:
                self.remember([credential.value])
            elif credential.one_word:
                self._checks_by_length.setdefault(credential.length, set()).add(credential.check)

    def remember_headers(self, headers: object) -> None:
        """Remember the keys and tokens among these headers, which may be in no variable."""
        if not isinstance(headers, Mapping):
            return
        for name, value in headers.items():
            if isinstance(value, str) and _KEY_HEADER.search(str(name)):
                without_scheme = value.strip().rpartition(" ")[2]
                self.remember([without_scheme])

    def remember_address_parts(self, parts: Iterable[str]) -> None:
        """Take these out of addresses. Elsewhere they stay, since each is as likely an id as a key."""
        for part in parts:
            self._address_parts.update(spellings(part))

    def forget(self) -> None:
        """Forget all that was learnt. The environment's secrets and the token formats still count."""
        self._key_variables.clear()
        self._credentials.clear()
        self._address_parts.clear()
        self._checks_by_length.clear()

    # Finding secrets.

    def environment(self) -> dict[str, str]:
        """Return the secrets in the environment, by the name of their variable."""
        return secret_variables(self._key_variables)

    def remembered(self) -> list[str]:
        """Return the credentials that requests and responses have carried."""
        return sorted(self._credentials.copy())

    def _known(self, also: Iterable[str] = ()) -> list[str]:
        """Return the secrets that are known by their value, and not only by their format."""
        return list(filter(could_be_secret, self._candidates(also)))

    def secrets_in(self, *texts: str) -> list[str]:
        """Return the secrets that any of these texts holds, in any spelling."""
        found = []
        for text in texts:  # One by one, since the search of a text that recurs is cached.
            found += self._likely_secrets_in(text)
        joined = "\n".join(texts)
        known = self._known()
        for secret in known:
            if any(spelling in joined for spelling in spellings(secret)):
                found.append(secret)
        return found + pieces_in(joined, known)

    def address_parts_in(self, text: str) -> list[str]:
        """Return the remembered parts of addresses that a text holds, in an address or not."""
        if not self._address_parts:
            return []
        return sorted(self._address_parts.intersection(_WORD_OF_AN_ADDRESS.findall(text)))

    # Taking secrets out.

    def text(self, text: str) -> str:
        """Return a text without its secrets."""
        return self.for_many_texts()(text)

    def for_many_texts(self, also: Iterable[str] = (), mask: Mask = plain_mask) -> Callable[[str], str]:
        """Return a function that does what `text` does, and reads the environment only once."""
        return self._redactor(self._known(also), mask)

    def data(self, data: Any, also: Iterable[str] = (), mask: Mask = plain_mask) -> Any:
        """Return plain data without the secrets in its strings and keys."""
        redact = cache(self.for_many_texts(also, mask))  # A conversation repeats a few names many times.
        return map_strings(data, redact, keys=True)

    def known_secrets(self, text: str) -> str:
        """Return a text without the secrets that are known by value. For a judge, which must read made-up keys."""
        return _remover(self._known(), plain_mask)(text)

    def message(self, text: str, also: Iterable[str] = (), mask: Mask = plain_mask) -> str:
        """Return an error's message without its secrets.

        No score depends on a message, so short keys go too, and so does whatever looks like a key or an account.
        """
        secrets = [secret for secret in self._candidates(also) if len(secret) >= SHORTEST_SECRET]
        redact = self._redactor(secrets, mask)
        text = redact(text)
        return _SECRET_IN_MESSAGE.sub(lambda found: mask(found[0]), text)

    def quotation(self, text: str, secrets: Iterable[str]) -> str:
        """Return a text without its secrets, where it may quote these ones cut short or in lower case."""
        text = self.text(text)
        size = _SHORTEST_QUOTED_PIECE
        pieces: set[str] = set()
        for secret in map(str.lower, secrets):
            for start in range(len(secret) - size + 1):
                pieces.add(secret[start : start + size])
        if not pieces:
            return text

        kept = []
        hidden_until = -1
        for place, character in enumerate(text):
            if text[place : place + size].lower() in pieces:
                if place > hidden_until:  # Pieces that touch or overlap get one mark.
                    kept.append(REDACTED)
                hidden_until = place + size
            elif place >= hidden_until:
                kept.append(character)
        return "".join(kept)

    def _redactor(self, secrets: list[str], mask: Mask) -> Callable[[str], str]:
        """Return a function that takes out these secrets, those that are known by their look, and pieces of these."""
        remove_whole = _remover(secrets, mask)

        def redact(text: str) -> str:
            text = remove_whole(text)
            text = self._without_likely_secrets(text, mask)
            # Pieces come last. Two tokens may begin alike, and one without its beginning would not be recognised.
            for piece in pieces_in(text, secrets):
                text = text.replace(piece, mask(piece))
            return text

        return redact

    def _candidates(self, also: Iterable[str]) -> set[str]:
        """Return the values that may be secrets, however short or ordinary they are."""
        values = [*also, *self._credentials.copy()]
        for value in self.environment().values():
            values.append(value)
            values += inner_secrets(value)
        candidates = set()
        for value in values:
            candidates.update(with_its_lines(value))
        return candidates

    def _likely_secrets_in(self, text: str) -> list[str]:
        """Return the secrets that are not known by value: tokens of known formats, and withheld credentials."""
        found = list(tokens_in(text))
        for length, checks in self._checks_by_length.copy().items():
            whole_words = re.findall(rf"(?<![^\W_])(?=(\S{{{length}}})(?![^\W_]))", text)
            for word in set(whole_words):
                if check_of(word) in checks and could_be_secret(word):
                    found.append(word)
        return found

    def _without_likely_secrets(self, text: str, mask: Mask) -> str:
        for token in sorted(self._likely_secrets_in(text), key=len, reverse=True):
            text = text.replace(token, mask(token))

        def mask_if_remembered(part: re.Match[str]) -> str:
            if part[0] in self._address_parts:
                return mask(part[0])
            return part[0]

        if self._address_parts:
            text = _PART_OF_AN_ADDRESS.sub(mask_if_remembered, text)
        return text


def _remover(secrets: Iterable[str], mask: Mask) -> Callable[[str], str]:
    """Return a function that masks these secrets where they stand whole, in any spelling."""
    masks: dict[str, str] = {}
    for secret in secrets:
        masks |= dict.fromkeys(spellings(secret), mask(secret))
    longest_first = sorted(masks, key=len, reverse=True)

    def remove(text: str) -> str:
        for spelling in longest_first:
            text = text.replace(spelling, masks[spelling])
        # A replay has a placeholder where its live run had the credential, and the two must show the same.
        return WITHHELD_PLACEHOLDER.sub(REDACTED, text)

    return remove


REDACTOR = Redactor()
