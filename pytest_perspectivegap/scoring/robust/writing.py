"""The `robust` scorer's reading of one role's prompt: which fragments it holds."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from ...text import excerpt
from .alignment import open_pairs
from .alterations import alteration, negation_before
from .passages import Source, leaked_passages
from .words import Span, Wording


@dataclass(frozen=True)
class Findings:
    given: set[str]
    evidence: dict[str, str]


def read_prompt(
    prompt: Wording, fragments: Mapping[str, Source], needed: Collection[str], background: Source
) -> Findings:
    own = {name: fragment for name, fragment in fragments.items() if name in needed}
    allowed = [background, *own.values()]
    given: set[str] = set()
    evidence: dict[str, str] = {}
    taken = bytearray(len(prompt))
    _take(taken, prompt.copies(background))

    for name, fragment in own.items():
        copies = _copies(prompt, fragment)
        _take(taken, copies)
        negations = [negation_before(prompt, start) for start, _ in copies]
        if None in negations or _is_bare_copy(prompt, fragment):
            given.add(name)
        elif negations:
            evidence[name] = f'altered: "{negations[0]}" comes just before it'

    # Nobody can tell a leak of what the role may see anyway.
    forbidden = {
        name: fragment
        for name, fragment in fragments.items()
        if name not in own and not any(source.holds(fragment.keys) for source in allowed)
    }
    whole = {
        name: [(start, end) for start, end in _copies(prompt, fragment) if not all(taken[start:end])]
        for name, fragment in forbidden.items()
    }
    leaks = {name: copies[0] for name, copies in whole.items() if copies}
    for copies in whole.values():
        _take(taken, copies)
    pairs = open_pairs(prompt, taken)
    leaks = leaked_passages(prompt, forbidden, allowed, taken, pairs) | leaks

    for name, span in leaks.items():
        given.add(name)
        evidence[name] = f'found: "{excerpt(prompt.quote(*span), 200)}"'
    for name, fragment in own.items():
        if name not in given and name not in evidence and (difference := alteration(prompt, fragment, taken, pairs)):
            evidence[name] = difference
    return Findings(given, evidence)


def _copies(prompt: Wording, fragment: Wording) -> list[Span]:
    return list(prompt.copies(fragment)) or list(prompt.rewrapped_copies(fragment))


def _take(taken: bytearray, spans: Iterable[Span]) -> None:
    for start, end in spans:
        taken[start:end] = b"\1" * (end - start)


def _is_bare_copy(prompt: Wording, fragment: Wording) -> bool:
    """A fragment that is all punctuation has no keys to look for."""
    return not fragment.keys and fragment.text.strip() in prompt.text
