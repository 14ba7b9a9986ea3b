"""Copies that have every word of a fragment, and still say something else because of what stands next to them."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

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
    [*_\ ]*+(?:(?P<key>["']?):|$)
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


class Reversals:
    """Finds what reverses a copy in one prompt."""

    def __init__(self, prompt: Wording) -> None:
        self._prompt = prompt

    def of(self, fragment: Wording, copy: Span, taken: bytearray) -> str | None:
        """Say what reverses the copy, if anything. Words in `taken` belong to another copy, and reverse nothing."""
        prompt, text = self._prompt, self._prompt.text
        start, end = prompt.offsets[copy[0]][0], prompt.offsets[copy[1] - 1][1]
        before = None if copy[0] and taken[copy[0] - 1] else _JUST_BEFORE.search(text, max(start - 100, 0), start)
        if before and not (before["wrap"] and _starts_afresh(text, start)):
            return f'"{_plain(before[0])}" comes just before it'
        if copy[1] < len(prompt) and not taken[copy[1]]:
            if multiplier := multiplier_after(prompt.keys[copy[1] - 1], text, end):
                return f'"{multiplier}" comes just after it'
            if after := _JUST_AFTER.match(text, end):
                return f'"{after["words"]}" comes just after it'
        index = bisect_right(self._prohibited, start, key=lambda region: region[0]) - 1
        if index >= 0 and not _NEGATIVE_START.match(fragment.text):  # "Never: do not run" only says it twice.
            _, region_end, lead_in = self._prohibited[index]
            if start < region_end and not taken[prompt.places(*lead_in.span())[0]]:
                return f'it stands under "{_plain(lead_in[0])}"'
        return None

    @cached_property
    def _prohibited(self) -> list[tuple[int, int, re.Match[str]]]:
        return list(_prohibited_regions(self._prompt.text))


def _starts_afresh(text: str, start: int) -> bool:
    """Say whether the line that starts here is no continuation of the negation that ends the line above."""
    near = max(start - 20, 0), start
    return bool(_ANSWER.search(text, *near)) or (text[start].isupper() and not _WRAPPED_ORDER.search(text, *near))


def _plain(words: str) -> str:
    return excerpt(re.sub(r'[*"“<>]', "", words).strip("_ "))


def _prohibited_regions(text: str) -> Iterator[tuple[int, int, re.Match[str]]]:
    """Yield what each lead-in such as "Do not:" governs: the rest of its line, or the list or paragraph below it."""
    reached = 0
    for line in _LINE.finditer(text):
        if line.start() >= reached and (element := _ELEMENT.match(text, line.start("text"))):
            closing = text.find("</", element.end())
            reached = closing if closing >= 0 else len(text)
            yield element.end(), reached, element
        is_title = _TITLE.match(line["text"])
        for lead_in in _LEAD_IN.finditer(text, *line.span("text")) if is_title or ":" in line["text"] else ():
            start, end = lead_in.span()
            if start < reached or (lead_in["key"] is None and not is_title):
                continue
            if _BOTH_WAYS.search(text, max(start - 20, line.start()), start):
                continue  # "Dos and don'ts:", "If not:"
            rest = _JSON_VALUE.match(text, end) if lead_in["key"] else _CLAUSE.match(text, end, line.end())
            reached = rest.end() if rest else _end_of_block(text, line)
            yield end, reached, lead_in


def _end_of_block(text: str, lead_in: re.Match[str]) -> int:
    end, first, after_blank = lead_in.end(), None, False
    for line in _LINE.finditer(text, end + 1):
        if not line["text"].strip():
            after_blank = True
            continue
        first, indent = first or line, len(line["indent"])
        if line["text"].startswith("#") or (lead_in["item"] and line["item"] and indent <= len(lead_in["indent"])):
            break
        in_list = line["item"] or indent > len(first["indent"])
        is_lead_in = not in_list and line["text"].rstrip("*_ ").endswith(":")
        if line is not first and (not in_list if first["item"] else after_blank or is_lead_in):
            break
        end, after_blank = line.end(), False
    return end


def differs_only_by_negation(copy: list[str], fragment: list[str]) -> bool:
    """Say whether two runs of keys are the same but for a "not" that one of them lacks."""

    def rest(keys: list[str]) -> list[str]:
        return [key for key in keys if key not in _NEGATORS and key not in _AUXILIARIES]

    return rest(copy) == rest(fragment) and negation_count(copy) != negation_count(fragment)


def negation_count(keys: list[str]) -> int:
    return sum(key in _NEGATORS for key in keys)
