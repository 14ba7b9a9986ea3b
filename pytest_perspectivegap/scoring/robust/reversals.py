"""Copies that have every word of a fragment, and still say something else because of what stands next to them."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from ...text import excerpt
from .values.amounts import multiplier_after
from .words import Span, Wording

_NOT = (
    r"\b(?:not|never|no|nor|neither|cannot|dont|\w{1,8}n't|avoid|refuse\ to|refrain\ from|(?:is|are)\ (?:false|untrue)"
    r"|forbidden|prohibited|nicht|nie|niemals|keine?[mnrs]?|ne|pas|jamais|nunca|jamás|não|non|не|нельзя|никогда)"
)
# What may stand between a negation and the copy. Anything else may undo it, as in "Do not forget to".
_BETWEEN = (
    r"ever|even|once|again|longer|just|simply|actually|really|yet|always|please|try|attempt|be|to|do|you|we|one|true"
    r"|that|the\ case|allowed|permitted|supposed|should|must|may|shall|need|circumstances?|account|case|point|time"
    r"|(?:under|in|on|at|for)\ any\ \w++"
)
_CJK_NOT = r"不要|不得|不能|不可|不准|不许|不应|禁止|严禁|切勿|请勿|[不别勿非]"
_JUST_BEFORE = re.compile(
    rf"""(?:
        {_NOT}(?:(?:[*_,\ \t]++|\n)(?:{_BETWEEN})\b,?){{0,6}}(?<!\bno,)[*_"“\ \t]*+(?P<wrap>\n[>\ \t]*+)?
      | \b(?:non|un|anti|ex|nicht)-
      | (?:{_CJK_NOT})[*_\ \t]*+
    )\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_JUST_AFTER = re.compile(
    r"[*_\"”]*+ (?P<words>not|never|nicht|nie|niemals|(?:is|are) (?:not allowed|not true|forbidden|prohibited|false))"
    r"[*_]*+(?:[.!\n]|\Z)",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    rf"""(?:
        (?:{_NOT}|\bdon'?ts|\bdisallowed|\bverboten|\bзапрещено|{_CJK_NOT})
        (?:[*_,\ ]++(?:{_BETWEEN}|any|of|the|these|this|following|things|actions|list)\b){{0,8}}
    )[*_\ ]*+(?::|(?<=[^:])$)""",
    re.IGNORECASE | re.VERBOSE,
)
_WRAPPED_ORDER = re.compile(r"(?:do not|don't|never)[*_ ]*\n[> \t]*\Z", re.IGNORECASE)
_DECORATION = '_"“> \t\n'
_CLAUSE = re.compile(r"[*_ \t]*+[^.!?。\s][^.!?。]*+")
_BOTH_WAYS = re.compile(r"\b(?:or|and|if|why|&)[ *_]*\Z|/ ?\Z", re.IGNORECASE)
_LINE = re.compile(r"^(?P<indent>[ \t>]*+)(?P<item>(?:[-+*•]|\d{1,3}[.)])[ \t]++)?(?P<text>.*)$", re.MULTILINE)
_NEGATIVE_START = re.compile(rf"\W*+(?:\w++ ){{0,2}}?(?:{_NOT}\b|{_CJK_NOT})", re.IGNORECASE | re.VERBOSE)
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
        before = _JUST_BEFORE.search(text, max(start - 100, 0), start) if copy[0] and not taken[copy[0] - 1] else None
        if before and not (
            before["wrap"] and text[start].isupper() and not _WRAPPED_ORDER.search(text, max(start - 20, 0), start)
        ):
            return f'"{excerpt(before[0].replace("*", "").strip(_DECORATION))}" comes just before it'
        if copy[1] < len(prompt) and not taken[copy[1]]:
            if text[end - 1].isdigit() and (multiplier := multiplier_after(text, end)):
                return f'"{multiplier}" comes just after it'
            if after := _JUST_AFTER.match(text, end):
                return f'"{after["words"]}" comes just after it'
        index = bisect_right(self._prohibited, start, key=lambda region: region[0]) - 1
        if index >= 0 and not _NEGATIVE_START.match(fragment.text):  # "Never: do not run" only says it twice.
            _, region_end, lead_in = self._prohibited[index]
            if start < region_end and not taken[prompt.places(*lead_in.span())[0]]:
                return f'it stands under "{excerpt(lead_in[0].replace("*", ""))}"'
        return None

    @cached_property
    def _prohibited(self) -> list[tuple[int, int, re.Match[str]]]:
        return list(_prohibited_regions(self._prompt.text))


def _prohibited_regions(text: str) -> Iterator[tuple[int, int, re.Match[str]]]:
    """Yield what each lead-in such as "Do not:" governs: the rest of its line, or the list or paragraph below it."""
    reached = 0
    for line in _LINE.finditer(text):
        if line.start() < reached or not (":" in line["text"] or line["text"].startswith(("#", "**"))):
            continue
        for lead_in in _LEAD_IN.finditer(text, *line.span("text")):
            if _BOTH_WAYS.search(text, max(lead_in.start() - 8, line.start()), lead_in.start()):
                continue  # "Dos and don'ts:", "If not:"
            if rest := _CLAUSE.match(text, lead_in.end(), line.end()):
                yield lead_in.end(), rest.end(), lead_in
            else:
                reached = _end_of_block(text, line)
                yield lead_in.end(), reached, lead_in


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
        if line is not first and (not in_list if first["item"] else after_blank):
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
