"""Copies that have every word of a fragment, and still say something else because of what stands next to them."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from ..._support.text import excerpt
from .values.amounts import multiplier_after
from .words import Span, Wording

_NOT = (
    r"(?<![^\W_])(?:not|never|no|nor|neither|cannot|dont|\w{1,8}n't|avoid|refuse\ to|refrain\ from|is\ (?:false|untrue)"
    r"|nobody|none\ of|unable"
    r"|forbidden|prohibited|nicht|nie|niemals|keine?[mnrs]?|ne|pas|jamais|nunca|jamás|não|non|не|нельзя|никогда)"
)
_CJK_NOT = r"不要|不得|不能|不可|不准|不许|不应|禁止|严禁|切勿|请勿|[不勿]|(?<![分特区类级识告个性])别|(?<![除是])非"
# What may stand between a negation and the copy. Anything else may undo it, as in "Do not forget to".
_EMPHASIS = r"ever|never|even\ once|(?:under|in|on|at|for)\ any\ \w++"
_BETWEEN = (
    rf"{_EMPHASIS}|even|again|longer|actually|really|yet|always|try|attempt|be|to|do|you|we|one|true|that|the\ case"
    r"|allowed|permitted|supposed|should|must|may|shall|need|circumstances?|account|case|point|time"
    r"|able|authori[sz]ed|permission|let|anyone|anybody|automatically|manually"
)
_JUST_BEFORE = re.compile(
    rf"""(?:
        {_NOT}(?:[*_]*+,\s(?:{_EMPHASIS}),?|[*_\s]{{1,9}}+(?:{_BETWEEN})\b){{0,6}}[*_"“\ \t]*+(?P<wrap>\n[>\ \t]*+)?
      | \b(?:(?<!\w\ )(?:please\ )?(?:do\ not|don't|never)|must\ (?:not|never))
        (?:\ \w++,){{0,4}}(?:\ \w++)?\ n?or\s  # "Do not copy, move or"
      | (?<![~\w.])~~|[❌🚫⛔][*_\ ]*+
      | \b(?:non|un|anti|ex|nicht)-
      | (?:{_CJK_NOT})[*_\ \t]*+
    )\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_ANSWER = re.compile(r"""[:=?][*_"' ]*+(?:no|never)[*_" \t]*+\n[> \t]*+\Z""", re.IGNORECASE)  # "Urgent: no"
_WRAPPED_ORDER = re.compile(r"(?:do not|don't|never)[*_ ]*\n[> \t]*\Z", re.IGNORECASE)
_JUST_AFTER = re.compile(
    r"[*_\"”]*+(?:: (?=false|no\b)| (?!false|no\b))"
    r"(?P<words>false|no|not|never|nicht|nie|niemals|(?:is|are) (?:not allowed|not true|forbidden|prohibited|false))"
    r"[*_]*+(?:[.!\n]|\Z)",
    re.IGNORECASE,
)
_NEGATIVE_START = re.compile(rf"\W*+(?:\w++\ ){{0,2}}?(?:{_NOT}\b|{_CJK_NOT})", re.IGNORECASE | re.VERBOSE)

_LINE = re.compile(r"^(?P<indent>[ \t>]*+)(?P<item>(?:[-+*•]|\d{1,3}[.)])[ \t]++)?(?P<text>.*)$", re.MULTILINE)
_LEAD_IN = re.compile(
    rf"""
    (?!no[*_"'\ ]*+:)(?:do[\ _])?(?:{_NOT}|\bdon'?ts|\bdisallowed|\bverboten|\bзапрещено|{_CJK_NOT})
    (?:[*_,\ ]++(?:{_BETWEEN}|any|of|the|these|this|following|things|actions|mistakes|list)\b){{0,8}}
    [*_\ ]*+(?:(?P<quote>["']?):|$)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_TITLE = re.compile(r"#|\*\*[^:]*$|(?:do not|don't|never|avoid) *$", re.IGNORECASE)
_BOTH_WAYS = re.compile(
    r"(?:\b(?:or|and|why|if(?: (?:it|you|they|this|that|there)(?: is| are| does)?)?)|[&/])[ *_]*(?:what |must )?\Z",
    re.IGNORECASE,
)
_ELEMENT = re.compile(r"<(?:do[_-]?not|don'?ts?|never|avoid|forbidden|prohibited)(?:[_-](?:do|actions|list))?>", re.I)
_CLAUSE = re.compile(r"[*_ \t]*+[^.!?。\s][^.!?。]*+")
_JSON_VALUE = re.compile(r"""\s*+(?:\[[^\[\]]*+|"[^"]*+|'[^']*+)?""")

_NEGATORS = frozenset({"not", "never", "no", "t", "cannot", "nicht", "nie", "ne", "pas", "nunca", "não", "не", "不"})
_AUXILIARIES = frozenset({"do", "does", "don", "doesn", "ever"})


@dataclass(frozen=True)
class _Prohibition:
    """A lead-in such as "Do not:", and the characters that it governs."""

    lead_in: re.Match[str]
    end: int

    @property
    def start(self) -> int:
        return self.lead_in.end()


class Reversals:
    """Finds what reverses a copy in one prompt."""

    def __init__(self, prompt: Wording) -> None:
        self._prompt = prompt

    def of(self, fragment: Wording, copy: Span, taken: bytearray) -> str | None:
        """Say what reverses the copy, if anything. Words in `taken` belong to another copy, and reverse nothing."""
        return self._before(copy, taken) or self._after(copy, taken) or self._above(fragment, copy, taken)

    def _before(self, copy: Span, taken: bytearray) -> str | None:
        first, _ = copy
        if first and taken[first - 1]:
            return None
        text = self._prompt.text
        start, _ = self._prompt.characters(*copy)
        negation = _JUST_BEFORE.search(text, max(start - 100, 0), start)
        if not negation or (negation["wrap"] and _starts_afresh(text, start)):
            return None
        return f'"{_plain(negation[0])}" comes just before it'

    def _after(self, copy: Span, taken: bytearray) -> str | None:
        prompt = self._prompt
        _, following = copy
        if following == len(prompt) or taken[following]:
            return None
        _, end = prompt.characters(*copy)
        multiplier = multiplier_after(prompt.keys[following - 1], prompt.text, end)
        if multiplier:
            return f'"{multiplier}" comes just after it'
        negation = _JUST_AFTER.match(prompt.text, end)
        if negation:
            return f'"{negation["words"]}" comes just after it'
        return None

    def _above(self, fragment: Wording, copy: Span, taken: bytearray) -> str | None:
        start, _ = self._prompt.characters(*copy)
        earlier = bisect_right(self._prohibitions, start, key=attrgetter("start"))
        if not earlier or _NEGATIVE_START.match(fragment.text):  # "Never: do not run" only says it twice.
            return None
        prohibition = self._prohibitions[earlier - 1]
        lead_in_place, _ = self._prompt.places(*prohibition.lead_in.span())
        if start >= prohibition.end or taken[lead_in_place]:
            return None
        return f'it stands under "{_plain(prohibition.lead_in[0])}"'

    @cached_property
    def _prohibitions(self) -> list[_Prohibition]:
        return list(_find_prohibitions(self._prompt.text))


def _starts_afresh(text: str, start: int) -> bool:
    """Say whether the line that starts here is no continuation of the negation that ends the line above."""
    lookback = max(start - 20, 0)
    if _ANSWER.search(text, lookback, start):
        return True
    return text[start].isupper() and not _WRAPPED_ORDER.search(text, lookback, start)


def _plain(words: str) -> str:
    return excerpt(re.sub(r'[*"“<>]', "", words).strip("_ "))


def _find_prohibitions(text: str) -> Iterator[_Prohibition]:
    """Yield each lead-in with what it governs: the rest of its line, or the list or paragraph below it."""
    reached = 0
    for line in _LINE.finditer(text):
        element = _ELEMENT.match(text, line.start("text"))
        if element and line.start() >= reached:
            reached = text.find("</", element.end())
            if reached < 0:
                reached = len(text)
            yield _Prohibition(element, reached)
        for lead_in in _lead_ins(line):
            if lead_in.start() >= reached:
                reached = _end_of_prohibition(lead_in, line)
                yield _Prohibition(lead_in, reached)


def _lead_ins(line: re.Match[str]) -> Iterator[re.Match[str]]:
    """Yield the negations on a line that end in a colon, or that end a title."""
    text = line.string
    is_title = _TITLE.match(line["text"])
    if not is_title and ":" not in line["text"]:
        return
    for lead_in in _LEAD_IN.finditer(text, *line.span("text")):
        has_colon = lead_in["quote"] is not None
        lookback = max(lead_in.start() - 20, line.start())
        if _BOTH_WAYS.search(text, lookback, lead_in.start()):
            continue  # "Dos and don'ts:", "If not:"
        if has_colon or is_title:
            yield lead_in


def _end_of_prohibition(lead_in: re.Match[str], line: re.Match[str]) -> int:
    text = line.string
    if lead_in["quote"]:  # It is the key of a JSON object.
        rest = _JSON_VALUE.match(text, lead_in.end())
    else:
        rest = _CLAUSE.match(text, lead_in.end(), line.end())
    if rest:
        return rest.end()
    return _end_of_block(line)


def _end_of_block(lead_in: re.Match[str]) -> int:
    """Return where the list or paragraph below a line ends."""
    end = lead_in.end()
    first = None
    after_blank = False
    for line in _LINE.finditer(lead_in.string, end + 1):
        if not line["text"].strip():
            after_blank = True
            continue
        is_next_item = lead_in["item"] and line["item"] and len(line["indent"]) <= len(lead_in["indent"])
        if is_next_item or line["text"].startswith("#"):
            break
        if first is None:
            first = line
        elif not _continues_block(first, line, after_blank):
            break
        end = line.end()
        after_blank = False
    return end


def _continues_block(first: re.Match[str], line: re.Match[str], after_blank: bool) -> bool:
    """A list goes on while there are items, and a paragraph until a blank line or another lead-in."""
    in_list = bool(line["item"]) or len(line["indent"]) > len(first["indent"])
    if first["item"]:
        return in_list
    is_lead_in = not in_list and line["text"].rstrip("*_ ").endswith(":")
    return not (after_blank or is_lead_in)


def differs_only_by_negation(copy: list[str], fragment: list[str]) -> bool:
    """Say whether two runs of keys are the same but for a "not" that one of them lacks."""
    if negation_count(copy) == negation_count(fragment):
        return False
    return _without_negations(copy) == _without_negations(fragment)


def negation_count(keys: list[str]) -> int:
    return sum(key in _NEGATORS for key in keys)


def _without_negations(keys: list[str]) -> list[str]:
    return [key for key in keys if key not in _NEGATORS and key not in _AUXILIARIES]
