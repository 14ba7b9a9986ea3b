"""Which fragments one text holds. Every check of a prompt comes down to this."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, lru_cache

from ..._support.text import excerpt
from .alignment import Aligner
from .alterations import differences, likeness
from .passages import Candidates, leaked_passages
from .reversals import Reversals, differs_only_by_negation, negation_count
from .values.declared import DeclaredValue
from .values.distinctive import distinctive_values
from .values.index import Indexed, indexed
from .values.kinds import Value
from .values.vocabulary import FUNCTION_WORDS, is_common
from .words import Span, weight

_REWORDED_SHARE = 0.4
_declared = lru_cache(maxsize=2048)(DeclaredValue)


@dataclass(frozen=True)
class Findings:
    """What one text holds, by fragment id."""

    given: dict[str, str] = field(default_factory=dict)
    """The needed fragments that arrived and the forbidden ones that leaked, each with the passage that shows it."""
    evidence: dict[str, str] = field(default_factory=dict)
    """One line for a report, on each leak and on each needed fragment of which only a likeness is there."""
    reversed: set[str] = field(default_factory=set)
    """The needed fragments that are missing because the text negates them."""
    undecided: set[str] = field(default_factory=set)
    """The fragments that were not found, and may yet be there in other words. Only these go to a judge."""


class FragmentFinder:
    """Looks for a set of fragments in any number of texts, each in time linear in its length.

    `values` are the declared ones, by fragment id. Any text may repeat the `background` and the names of the `roles`.
    With `wording_only`, a fragment's undeclared values, such as its names and amounts, are not looked for.
    """

    def __init__(
        self,
        fragments: Mapping[str, str],
        *,
        values: Mapping[str, Iterable[str]] | None = None,
        background: str = "",
        roles: Iterable[str] = (),
        wording_only: bool = False,
    ) -> None:
        self._wording_only = wording_only
        self._fragments = {name: indexed(text) for name, text in fragments.items()}
        self._declared = {name: list(map(_declared, (values or {}).get(name, ()))) for name in fragments}
        self._background, self._roles = indexed(background), indexed("\n".join(roles))
        self._prompt = lru_cache(maxsize=2)(lambda text: _Prompt(text, self._fragments))  # Roles may share a text.
        self._holders = cache(self._fragments_with)

    def read(self, text: str, needed: Collection[str] = (), may_see: Collection[str] = ()) -> Findings:
        """Read a text for a role that needs these fragments and may see those. All others are forbidden."""
        prompt, findings = self._prompt(text), Findings()
        own = {name: fragment for name, fragment in self._fragments.items() if name in needed}
        visible = {name: fragment for name, fragment in self._fragments.items() if name in needed or name in may_see}
        allowed = [self._background, *visible.values()]
        taken = bytearray(len(prompt.text))
        for source in allowed:
            _take(taken, prompt.copies(source))
        for name in own:
            self._find_copy(prompt, name, taken, findings)

        # Nobody can tell a leak of what the role may see anyway.
        others = [name for name in self._fragments if name not in visible]
        forbidden = [name for name in others if not any(each.holds(self._fragments[name].keys) for each in allowed)]
        whole = {
            name: [(start, end) for start, end in prompt.copies(self._fragments[name]) if 0 in taken[start:end]]
            for name in forbidden
        }
        leaks = {name: copies[0] for name, copies in whole.items() if copies}
        for copies in whole.values():
            _take(taken, copies)
        aligner, candidates = prompt.aligned(bytes(taken))

        altered = []
        for name in own:
            if name not in findings.given and name not in findings.reversed:
                altered += self._find_rewording(prompt.text, aligner, name, findings)
        leaks = leaked_passages(aligner, candidates, set(forbidden), allowed, altered) | leaks

        # A value that a leaked passage's fragment has too is put down to that fragment.
        explained = set(leaks)
        own_values = indexed("\n\n".join(value.written for name in visible for value in self._declared[name]))
        known = [*allowed, own_values, self._roles]
        for name in others:
            if name not in leaks and (span := self._leaked_value(prompt, name, known, explained)):
                leaks[name] = span
        findings.undecided.update(name for name in forbidden if name not in leaks)
        for name, span in leaks.items():
            findings.given[name] = prompt.text.quote(*span)
            findings.evidence[name] = f'found: "{excerpt(findings.given[name], 200)}"'
        return findings

    def _find_copy(self, prompt: "_Prompt", name: str, taken: bytearray, findings: Findings) -> None:
        fragment = self._fragments[name]
        if not fragment.keys and fragment.text.strip() in prompt.text.text:  # It is all punctuation.
            findings.given[name] = fragment.text.strip()
        reversal = None
        for copy in prompt.copies(fragment):
            if not (reversal := prompt.reversals.of(fragment, copy, taken)):
                findings.given[name] = prompt.text.quote(*copy)
                return
        if reversal:
            findings.reversed.add(name)
            findings.evidence[name] = f"altered: {reversal}"

    def _find_rewording(self, prompt: Indexed, aligner: Aligner, name: str, findings: Findings) -> list[Span]:
        """Decide on a needed fragment that was not copied. If it is missing, return where its altered copy is."""
        fragment, declared = self._fragments[name], self._declared[name]
        match = likeness(aligner, fragment)
        span, changes = differences(aligner, fragment, match) if match else ((0, 0), "")
        copy = prompt.keys[slice(*span)]
        places = {value.written: list(value.find(prompt)) for value in declared}
        lacking = [written for written, found in places.items() if not found]
        # Values that came only with a copy of another text do not show that this one arrived.
        apart = [(start, end) for found in places.values() for start, end in found if 0 in aligner.taken[start:end]]
        if changes and differs_only_by_negation(copy, fragment.keys):
            findings.reversed.add(name)
            findings.evidence[name] = changes
        elif apart and not lacking:
            findings.given[name] = prompt.quote(*apart[0])
            return []
        elif lacking:
            findings.evidence[name] = "; ".join(
                filter(None, (f"declared values not found: {_listed(lacking)}", changes))
            )
        elif declared:
            findings.evidence[name] = "its declared values are there only in copies of other text"
        elif changes:
            findings.evidence[name] = changes + (f"; {_advice(fragment)}" if _same_facts(copy, fragment.keys) else "")
        elif _seems_reworded(prompt, fragment, aligner.taken):
            findings.evidence[name] = f"seems reworded; {_advice(fragment)}"
        if not declared and name not in findings.reversed and (not changes or _same_facts(copy, fragment.keys)):
            findings.undecided.add(name)
        return [span] if changes else []

    def _leaked_value(self, prompt: "_Prompt", name: str, known: Sequence[Indexed], explained: set[str]) -> Span | None:
        for declared in self._declared[name]:
            for keys, span in prompt.spellings(declared).items():
                if not any(declared.is_known_from(source, list(keys)) for source in known):
                    return span
        for value, span in () if self._wording_only else prompt.distinctive(self._fragments[name]):
            if explained.isdisjoint(self._holders(value)) and not any(map(value.is_in, known)):
                return span
        return None

    def _fragments_with(self, value: Value) -> set[str]:
        return {name for name, fragment in self._fragments.items() if value.is_in(fragment)}


class _Prompt:
    """One text, with all that was found in it that does not depend on who reads it."""

    def __init__(self, text: str, fragments: Mapping[str, Indexed]) -> None:
        self.text = Indexed(text)
        self.reversals = Reversals(self.text)
        self._fragments = fragments
        self._copies: dict[Indexed, list[Span]] = {}
        self._aligned: dict[bytes, tuple[Aligner, Candidates]] = {}
        self._spellings: dict[DeclaredValue, dict[tuple[str, ...], Span]] = {}
        self._distinctive: dict[Indexed, list[tuple[Value, Span]]] = {}

    def copies(self, source: Indexed) -> list[Span]:
        if source not in self._copies:
            self._copies[source] = self.text.copies_of(source)
        return self._copies[source]

    def aligned(self, taken: bytes) -> tuple[Aligner, Candidates]:
        if taken not in self._aligned:
            aligner = Aligner(self.text, taken)
            self._aligned[taken] = aligner, Candidates(aligner, self._fragments)
        return self._aligned[taken]

    def spellings(self, value: DeclaredValue) -> dict[tuple[str, ...], Span]:
        """Return each way in which the text writes a declared value, with one of its places."""
        if value not in self._spellings:
            found = self._spellings[value] = {}
            for start, end in value.find(self.text):
                found.setdefault(tuple(self.text.keys[start:end]), (start, end))
        return self._spellings[value]

    def distinctive(self, fragment: Indexed) -> list[tuple[Value, Span]]:
        """Return the fragment's distinctive values that the text has, each with its first place."""
        if fragment not in self._distinctive:
            firsts = ((value, next(value.find(self.text), None)) for value in distinctive_values(fragment))
            self._distinctive[fragment] = [(value, span) for value, span in firsts if span]
        return self._distinctive[fragment]


def _take(taken: bytearray, spans: Iterable[Span]) -> None:
    for start, end in spans:
        taken[start:end] = b"\1" * (end - start)


def _same_facts(copy: list[str], fragment: list[str]) -> bool:
    """A changed number, sign or "not" is a mistake, and declaring values would only hide it."""

    def is_in_both(key: str) -> bool:
        """One of them may spell the number out."""
        return key.isdecimal() and all(Decimal(key) in indexed(" ".join(keys)).amounts for keys in (copy, fragment))

    changed = (key for key in set(copy) ^ set(fragment) if not key.isalpha())
    return negation_count(copy) == negation_count(fragment) and all(map(is_in_both, changed))


def _seems_reworded(prompt: Indexed, fragment: Indexed, taken: bytes) -> bool:
    main = {stem for stem in fragment.stems if stem not in FUNCTION_WORDS and weight(stem)}
    there = [stem for stem in main if any(not taken[place] for place in prompt.stem_places.get(stem, ()))]
    return sum(1 if is_common(stem) else 2 for stem in there) >= max(_REWORDED_SHARE * len(main), 2)


def _advice(fragment: Indexed) -> str:
    words = dict.fromkeys(fragment.word(place) for place, key in enumerate(fragment.keys) if not is_common(key))
    # Numbers and names say most about whether a rewording kept the facts.
    usable = [word for word in words if (len(word) > 3 or word[0].isdigit()) and len(word) < 30]
    example = sorted(usable, key=lambda word: (not any(map(str.isdigit, word)), word.islower(), -len(word)))[:2]
    such_as = f", such as {json.dumps(example, ensure_ascii=False)}" if example else ""
    return f"to accept rewording, declare the `values` that must arrive{such_as}"


def _listed(values: Sequence[str]) -> str:
    return excerpt(", ".join(f'"{excerpt(value, 40)}"' for value in values), 150)
