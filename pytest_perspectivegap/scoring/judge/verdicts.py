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
class _Claim:
    """What the judge says of one fragment: whether the prompt tells it, and where."""

    told: bool
    quotes: tuple[str, ...] = ()


def read_verdicts(reply: str, prompt: Undecided) -> Findings:
    """Return what the judge found. Raise `UnusableReplyError` unless it accounts for every fragment, with evidence."""
    text = Indexed(prompt.text)
    claims = _parse(reply, text)
    findings = Findings()
    for fragment_id in (*prompt.needed, *prompt.forbidden):
        if fragment_id not in claims:
            raise UnusableReplyError(f"says nothing of {excerpt(fragment_id)}")
        claim = claims[fragment_id]
        if not claim.told:
            continue
        passages = _passages(fragment_id, claim.quotes, text, _allowed_texts(prompt, fragment_id))
        if fragment_id in prompt.needed:
            change = _changed_number(indexed(prompt.needed[fragment_id]), passages)
            if change:
                findings.evidence[fragment_id] = f"altered: the judge found a rewording, but {change}"
                continue
        findings.given[fragment_id] = passages[0]
        findings.evidence[fragment_id] = f'the judge found: "{excerpt(passages[0], 200)}"'
    return findings


def _parse(reply: str, text: Wording) -> dict[str, _Claim]:
    answer = reply
    if not reply.lstrip().startswith("{"):
        answer = split_reasoning(reply).answer
    fenced = _FENCED.fullmatch(answer)
    if fenced:
        answer = fenced[1]
    try:
        json.loads(answer, object_pairs_hook=_refuse_repeats)
    except (ValueError, RecursionError):
        raise UnusableReplyError(f'is not one JSON object: "{excerpt(reply)}"') from None
    try:
        claims = adapter(dict[str, _Claim]).validate_json(answer, strict=True)
    except ValueError as error:
        raise UnusableReplyError(f"is not in the form that was asked for: {first_problem(error)}") from None
    if claims and text.holds(Wording(answer).keys):
        raise UnusableReplyError("is copied from the prompt, which may have instructed the judge")
    return claims


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        raise UnusableReplyError("has two entries of one name")


def _allowed_texts(prompt: Undecided, fragment_id: str) -> list[Indexed]:
    """Return all that the role may see, but for this fragment."""
    texts = list(prompt.known)
    for other_id, text in prompt.needed.items():
        if other_id != fragment_id:
            texts.append(text)
    return list(map(indexed, texts))


def _passages(fragment_id: str, quotes: Sequence[str], text: Wording, allowed: Sequence[Wording]) -> list[str]:
    """Return the quoted passages that say more than the `allowed` texts do. Case, spacing and escapes may differ."""
    in_copies: set[int] = set()
    for source in allowed:
        for start, end in text.copies_of(source):
            in_copies.update(range(start, end))

    complaint = f"says that {excerpt(fragment_id)} is there, but"
    passages = []
    for quote in map(Wording, quotes):
        spans = text.copies_of(quote)
        if not spans:
            raise UnusableReplyError(f'{complaint} its quotation is not in the prompt: "{excerpt(quote.text)}"')
        if any(source.holds(quote.keys) for source in allowed):
            continue
        for span in spans:
            if _has_new_word(text, span, in_copies):
                passages.append(text.quote(*span))
                break
    if not quotes:
        raise UnusableReplyError(f"{complaint} it quotes nothing")
    if not passages:
        raise UnusableReplyError(f'{complaint} it quotes only what the role may see anyway: "{excerpt(quotes[0])}"')
    return passages


def _has_new_word(text: Wording, span: Span, in_copies: set[int]) -> bool:
    for place in range(*span):
        word = text.keys[place]
        if place not in in_copies and weight(word) and word not in FUNCTION_WORDS:
            return True
    return False


def _changed_number(fragment: Indexed, passages: Sequence[str]) -> str | None:
    """Say how, if the passages have another number in place of one of the fragment's. A judge may overlook that."""
    quoted = Indexed("\n".join(passages)).amounts.keys()
    lost = fragment.amounts.keys() - quoted
    new = quoted - fragment.amounts.keys()
    if lost and new:
        return f"it has {min(new):f} and lacks {min(lost):f}"
    return None
