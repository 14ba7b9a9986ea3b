"""Reading a judge's reply, and checking it against the prompt."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..._support.text import excerpt
from ..._support.validation import adapter, first_problem
from ..reasoning import split_reasoning
from ..robust.finder import Findings
from ..robust.undecided import Undecided
from ..robust.values.index import Indexed, indexed
from ..robust.values.vocabulary import FUNCTION_WORDS
from ..robust.words import Span, Wording, weight

_FENCED = re.compile(r"[^{`]*+```(?:json)?\s*+(\{.*\})\s*+```[^}`]*+", re.DOTALL | re.IGNORECASE)


class UnusableReplyError(Exception):
    """The message completes the sentence "The judge's reply ..."."""


@dataclass(frozen=True)
class _Verdict:
    told: bool
    quotes: tuple[str, ...] = ()


def read_verdicts(reply: str, prompt: Undecided) -> Findings:
    """Return what the judge found. Raise `UnusableReplyError` unless it accounts for every fragment, with evidence."""
    text, findings = Indexed(prompt.text), Findings()
    verdicts = _parse(reply, text)
    for name in (*prompt.needed, *prompt.forbidden):
        if name not in verdicts:
            raise UnusableReplyError(f"says nothing of {excerpt(name)}")
        if not verdicts[name].told:
            continue
        others = [*prompt.known, *(fragment for other, fragment in prompt.needed.items() if other != name)]
        passages = _passages(name, verdicts[name].quotes, text, list(map(indexed, others)))
        if name in prompt.needed and (change := _changed_number(indexed(prompt.needed[name]), passages)):
            findings.evidence[name] = f"altered: the judge found a rewording, but {change}"
        else:
            findings.given[name] = passages[0]
            findings.evidence[name] = f'the judge found: "{excerpt(passages[0], 200)}"'
    return findings


def _parse(reply: str, text: Wording) -> dict[str, _Verdict]:
    answer = reply if reply.lstrip().startswith("{") else split_reasoning(reply).answer
    answer = fenced[1] if (fenced := _FENCED.fullmatch(answer)) else answer
    try:
        json.loads(answer, object_pairs_hook=_refuse_repeats)
    except (ValueError, RecursionError):
        raise UnusableReplyError(f'is not one JSON object: "{excerpt(reply)}"') from None
    try:
        verdicts = adapter(dict[str, _Verdict]).validate_json(answer, strict=True)
    except ValueError as error:
        raise UnusableReplyError(f"is not in the form that was asked for: {first_problem(error)}") from None
    if verdicts and text.holds(Wording(answer).keys):
        raise UnusableReplyError("is copied from the prompt, which may have instructed the judge")
    return verdicts


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        raise UnusableReplyError("has two entries of one name")


def _passages(name: str, quotes: Sequence[str], text: Wording, allowed: Sequence[Wording]) -> list[str]:
    """Return the quoted passages that say more than the `allowed` texts do. Case, spacing and escapes may differ."""
    taken = {place for source in allowed for span in _places(text, source) for place in range(*span)}

    def is_new(span: Span) -> bool:
        words = (text.keys[place] for place in range(*span) if place not in taken)
        return any(weight(word) and word not in FUNCTION_WORDS for word in words)

    passages, claim = [], f"says that {excerpt(name)} is there, but"
    for quote in map(Wording, quotes):
        if not (spans := _places(text, quote)):
            raise UnusableReplyError(f'{claim} its quotation is not in the prompt: "{excerpt(quote.text)}"')
        if not any(source.holds(quote.keys) for source in allowed) and (span := next(filter(is_new, spans), None)):
            passages.append(text.quote(*span))
    if not passages:
        shown = f'only what the role may see anyway: "{excerpt(quotes[0])}"' if quotes else "nothing"
        raise UnusableReplyError(f"{claim} it quotes {shown}")
    return passages


def _places(text: Wording, sought: Wording) -> list[Span]:
    return list(text.find(sought.keys)) or list(text.rewrapped_copies(sought))


def _changed_number(fragment: Indexed, passages: Sequence[str]) -> str | None:
    """Say how, if the passages have another number in place of one of the fragment's. A judge may overlook that."""
    quoted = Indexed("\n".join(passages)).amounts.keys()
    lost, new = fragment.amounts.keys() - quoted, quoted - fragment.amounts.keys()
    return f"it has {min(new):f} and lacks {min(lost):f}" if lost and new else None
