"""One text under examination, with all that is found in it that does not depend on who reads it."""

from collections.abc import Mapping

from .alignment import Aligner
from .passages import Candidates
from .reversals import Reversals
from .values.declared import DeclaredValue
from .values.distinctive import distinctive_values
from .values.index import Indexed
from .values.kinds import Value
from .words import Span


class Prompt:
    """Remembers each search, since many roles may be given the same text."""

    def __init__(self, text: str, fragments: Mapping[str, Indexed]) -> None:
        self.text = Indexed(text, read_base64=True)
        self.reversals = Reversals(self.text)
        self._fragments = fragments
        self._copies: dict[Indexed, list[Span]] = {}
        self._aligned: dict[bytes, tuple[Aligner, Candidates]] = {}
        self._declared: dict[DeclaredValue, list[Span]] = {}
        self._distinctive: dict[Indexed, dict[Value, list[Span]]] = {}

    def copies(self, source: Indexed) -> list[Span]:
        """Return where the whole of a source stands."""
        if source not in self._copies:
            copies = self.text.copies_of(source)
            self._copies[source] = [copy for copy in copies if not self.text.is_by_chance(copy)]
        return self._copies[source]

    def aligned(self, taken: bytes) -> tuple[Aligner, Candidates]:
        """Return the stretches that follow a fragment, outside the whole copies that `taken` marks."""
        if taken not in self._aligned:
            aligner = Aligner(self.text, taken)
            self._aligned[taken] = (aligner, Candidates(aligner, self._fragments))
        return self._aligned[taken]

    def places_of(self, value: DeclaredValue) -> list[Span]:
        if value not in self._declared:
            self._declared[value] = list(value.find(self.text))
        return self._declared[value]

    def distinctive(self, fragment: Indexed) -> dict[Value, list[Span]]:
        """Return the fragment's distinctive values that the text has, each with its places."""
        if fragment in self._distinctive:
            return self._distinctive[fragment]
        found = {}
        for value in distinctive_values(fragment):
            places = [span for span in value.find(self.text) if not self.text.is_by_chance(span)]
            if places:
                found[value] = places
        self._distinctive[fragment] = found
        return found
