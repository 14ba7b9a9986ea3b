"""Which fragments one text holds. Every check of a prompt comes down to this."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial

from ..._support.text import excerpt
from .boilerplate import without_boilerplate
from .needed import Arrival, find_copy, find_rewording
from .overlap import find_overlap, has_half_of
from .passages import leaked_passages
from .prompt import Prompt
from .values.declared import DeclaredValue
from .values.index import Indexed, indexed
from .values.kinds import Value
from .values.names import Name
from .words import Span

_BACKGROUND_CONTEXT = 3
"""So many of the background's words around a declared value show that the value came with the background."""
_MARGIN = 10
"""In keys. A copied passage may stop short of the rest of its sentence, which was reworded."""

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
    partial: set[str] = field(default_factory=set)
    """The leaks of which only a name or another value was seen, and not the wording."""

    def add_arrival(self, fragment_id: str, arrival: Arrival) -> None:
        if arrival.passage is not None:
            self.given[fragment_id] = arrival.passage
        if arrival.evidence:
            self.evidence[fragment_id] = arrival.evidence
        if arrival.is_reversed:
            self.reversed.add(fragment_id)
        if arrival.may_be_reworded:
            self.undecided.add(fragment_id)

    def add_leak(self, fragment_id: str, passage: str, remark: str = "") -> None:
        self.given[fragment_id] = passage
        self.evidence[fragment_id] = f'found: "{excerpt(passage, 200)}"{remark}'

    def add_value_leak(self, fragment_id: str, passage: str, remark: str = "") -> None:
        self.add_leak(fragment_id, passage, remark)
        self.partial.add(fragment_id)


class FragmentFinder:
    """Looks for a set of fragments in any number of texts, each in time linear in its length.

    `values` are the declared ones, by fragment id. A fragment with no text is looked for by those alone.
    Any text may repeat the `background` and the names of the `roles`.
    With `wording_only`, a fragment leaks only by its words in their order, or by a declared value.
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
        self._background = indexed(background)
        self._roles = indexed("\n".join(roles))
        self._fragments: dict[str, Indexed] = {}
        self._substance: dict[str, Indexed] = {}
        """Each fragment without its boilerplate. Only a part of this is a leak."""
        self._declared: dict[str, list[DeclaredValue]] = {}
        values = values or {}
        for fragment_id, text in fragments.items():
            self._fragments[fragment_id] = indexed(text)
            self._substance[fragment_id] = indexed(without_boilerplate(text))
            self._declared[fragment_id] = list(map(_declared, values.get(fragment_id, ())))
        self._prompt = lru_cache(maxsize=2)(partial(Prompt, fragments=self._substance))  # Roles may share a text.
        self._holders = cache(self._fragments_with)

    def read(self, text: str, needed: Collection[str] = (), may_see: Collection[str] = ()) -> Findings:
        """Read a text for a role that needs these fragments and may see those. All others are forbidden."""
        prompt = self._prompt(text)
        findings = Findings()
        visible = [fragment_id for fragment_id in self._fragments if fragment_id in needed or fragment_id in may_see]
        others = [fragment_id for fragment_id in self._fragments if fragment_id not in visible]
        allowed = [self._background, *map(self._fragments.__getitem__, visible)]
        # Nobody can tell a leak of wording that the role may see anyway.
        forbidden = [fragment_id for fragment_id in others if self._is_new(fragment_id, allowed)]

        # First the whole copies. Their places are taken, so that no other fragment is found in them.
        taken = bytearray(len(prompt.text))
        for source in allowed:
            _take(taken, prompt.copies(source))
        not_copied = []
        for fragment_id in visible:
            if fragment_id in needed:
                arrival = find_copy(prompt, self._fragments[fragment_id], taken)
                if arrival:
                    findings.add_arrival(fragment_id, arrival)
                else:
                    not_copied.append(fragment_id)
        whole_leaks = self._take_whole_leaks(prompt, forbidden, taken)

        # Then what follows a fragment with small edits.
        aligner, candidates = prompt.aligned(bytes(taken))
        altered = []
        for fragment_id in not_copied:
            arrival = find_rewording(prompt, aligner, self._fragments[fragment_id], self._declared[fragment_id])
            findings.add_arrival(fragment_id, arrival)
            if arrival.altered_copy:
                altered.append(arrival.altered_copy)
        leaks = leaked_passages(aligner, candidates, set(forbidden), allowed, altered) | whole_leaks
        for fragment_id, span in leaks.items():
            findings.add_leak(fragment_id, prompt.text.quote(*span))

        # Then a fragment's words in another order, and last its values alone.
        if not self._wording_only:
            _take(taken, altered)
            self._find_overlaps(prompt, forbidden, [*allowed, self._roles], taken, findings)
        self._find_declared_values(prompt, others, visible, findings)
        if not self._wording_only:
            _take(taken, map(_with_margin, leaks.values()))
            self._find_guessed_values(prompt, others, visible, set(leaks), taken, findings)

        findings.undecided.update(set(forbidden) - findings.given.keys())
        for fragment_id, fragment in self._fragments.items():
            if not fragment.text:
                findings.undecided.discard(fragment_id)  # A judge would have nothing to look for.
        return findings

    def _is_new(self, fragment_id: str, allowed: Sequence[Indexed]) -> bool:
        keys = self._fragments[fragment_id].keys
        return not any(source.holds(keys) for source in allowed)

    def _take_whole_leaks(self, prompt: Prompt, forbidden: Iterable[str], taken: bytearray) -> dict[str, Span]:
        """Return the first whole copy of each forbidden fragment that has one, and mark all of them as taken."""
        leaks: dict[str, Span] = {}
        copies = []
        for fragment_id in forbidden:
            for start, end in prompt.copies(self._fragments[fragment_id]):
                if 0 in taken[start:end]:
                    leaks.setdefault(fragment_id, (start, end))
                    copies.append((start, end))
        _take(taken, copies)
        return leaks

    def _find_overlaps(
        self, prompt: Prompt, forbidden: Iterable[str], allowed: Sequence[Indexed], taken: bytearray, findings: Findings
    ) -> None:
        for fragment_id in forbidden:
            if fragment_id in findings.given:
                continue
            overlap = find_overlap(prompt.text, self._substance[fragment_id], allowed, taken)
            if overlap:
                remark = f" (shared words: {excerpt(', '.join(overlap.words), 100)})"
                findings.add_leak(fragment_id, prompt.text.quote(*overlap.span), remark)

    def _known_values(self, visible: Iterable[str]) -> list[Indexed]:
        """Return the texts whose values are no secret from a role: its fragments, their values and the roles."""
        known = [self._roles]
        declared = []
        for fragment_id in visible:
            known.append(self._fragments[fragment_id])
            declared += [value.written for value in self._declared[fragment_id]]
        known.append(indexed("\n\n".join(declared)))
        return known

    def _find_declared_values(
        self, prompt: Prompt, others: Iterable[str], visible: Iterable[str], findings: Findings
    ) -> None:
        known = self._known_values(visible)
        for fragment_id in others:
            for value in self._declared[fragment_id]:
                if fragment_id in findings.given:
                    break
                span = _unexplained_place(prompt, value, known, self._background)
                if span:
                    findings.add_value_leak(fragment_id, prompt.text.quote(*span))

    def _find_guessed_values(
        self,
        prompt: Prompt,
        others: Iterable[str],
        visible: Iterable[str],
        copied: set[str],
        in_copies: bytearray,
        findings: Findings,
    ) -> None:
        """Find the values that nobody declared.

        Fragments often share a value. If the wording of one of them leaked, the value is put down to that one where
        it stands in a `copied` passage, and anywhere if little else of this fragment is in the prompt.
        """
        known = [self._background, *self._known_values(visible)]
        worded = findings.given.keys() - findings.partial - set(visible)
        for fragment_id in others:
            if fragment_id in findings.given:
                continue
            fragment = self._substance[fragment_id]
            for value, places in prompt.distinctive(fragment).items():
                if worded and not worded.isdisjoint(self._holders(value)) and not has_half_of(prompt.text, fragment):
                    continue
                if copied and not copied.isdisjoint(self._holders(value)):
                    places = [(start, end) for start, end in places if 0 in in_copies[start:end]]
                if places and not any(map(value.is_in, known)):
                    remark = " (only the name)" if isinstance(value, Name) else ""
                    findings.add_value_leak(fragment_id, prompt.text.quote(*places[0]), remark)
                    break

    def _fragments_with(self, value: Value) -> set[str]:
        return {fragment_id for fragment_id, fragment in self._fragments.items() if value.is_in(fragment)}


def _unexplained_place(
    prompt: Prompt, value: DeclaredValue, known: Sequence[Indexed], background: Indexed
) -> Span | None:
    """Return a place of a declared value that is neither `known` to the role nor in the background's own wording."""
    is_known: dict[tuple[str, ...], bool] = {}
    for start, end in prompt.places_of(value):
        spelling = tuple(prompt.text.keys[start:end])
        if spelling not in is_known:
            is_known[spelling] = any(value.is_known_from(source, list(spelling)) for source in known)
        if not is_known[spelling] and not _is_in_wording_of(background, prompt.text.keys, start, end):
            return start, end
    return None


def _is_in_wording_of(background: Indexed, keys: list[str], start: int, end: int) -> bool:
    """Say whether the background has these keys too, with a few of the words around them."""
    context = min(_BACKGROUND_CONTEXT, len(background) - (end - start))
    for before in range(min(context, start) + 1):
        last = end + context - before
        if last <= len(keys) and background.holds(keys[start - before : last]):
            return True
    return False


def _with_margin(passage: Span) -> Span:
    start, end = passage
    return max(start - _MARGIN, 0), end + _MARGIN


def _take(taken: bytearray, spans: Iterable[Span]) -> None:
    for start, end in spans:
        taken[start:end] = b"\1" * len(taken[start:end])
