"""Telling a model's reasoning from its answer, as the `robust` scorer does."""

import re
from dataclasses import dataclass

_NAME = r"(?:\w{1,20}:)?(?:think|thinking|thoughts?|reasoning)"
_HARMONY = r"(?:<\|start\|>assistant\s?)?<\|channel\|>"
_FINAL = rf"{_HARMONY}final\s?(?:<\|constrain\|>\w{{0,20}})?<\|message\|>"
_ATTRIBUTES = r"(?: [^<>\n]{0,80})?"
# How a block opens, and how it then closes. The last five are those of Mistral, Kimi, Gemma, Cohere and OpenThinker.
_FORMS = {
    "tag": (rf"<(?P<name>{_NAME}){_ATTRIBUTES}>", r"</{name}\s?>"),
    "harmony": (rf"{_HARMONY}(?:analysis|commentary)", rf"<\|end\|>|(?={_FINAL})"),
    "harmony_without_tokens": (r"\Aanalysis(?=(?-i:[A-Z]))", r"assistantfinal"),
    "brackets": (r"\[THINK\]", r"\[/THINK\]"),
    "triangles": (r"◁think▷", r"◁/think▷"),
    "channel": (r"<\|channel>thought", r"<channel\|>"),
    "start_thinking": (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
    "begin_of_thought": (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
}
_OPENING = re.compile("|".join(f"(?P<{form}>{opening})" for form, (opening, _) in _FORMS.items()), re.IGNORECASE)
# Every form has one of these. Most answers have none, and this search is ten times quicker.
_ANY_MARK = re.compile(r"<(?:\||/?(?:\w{1,20}:)?(?i:th|reasoning))|\[(?i:think)|◁")
_LINE_START = re.compile(r"(?:\A|\n)[ \t\ufeff]*\Z")
_SENTENCE_START = re.compile(r"(?:\A|[\n.!>\]}▷])[ \t\ufeff]*\Z")
_HEADING = re.compile(r"^[ \t]*+(?:#|\*\*|__|\d{1,3}[.)] +\*\*|==|--)", re.MULTILINE)
_TAG = re.compile(rf"<(/?)({_NAME}){_ATTRIBUTES}>|{_FINAL}", re.IGNORECASE)
_WORD_BEFORE, _SENTENCE_GOES_ON = re.compile(r"""(?:[^\W\d] |[ (][`"'])\Z"""), re.compile(r"""[.,;:)`"']| [a-z]""")
_CONTROL_TOKENS = re.compile(rf"{_FINAL}|<\|(?:return|end)\|>")


@dataclass(frozen=True)
class SplitAnswer:
    """A model's text, taken apart."""

    answer: str
    reasoning: str
    unfinished: bool = False
    """The text ends inside its reasoning, so there is no answer."""


def split_reasoning(text: str) -> SplitAnswer:
    """Remove the blocks of reasoning that come before the first heading.

    A closed block after that is part of a role's prompt, and removing it could hide a leak.
    """
    if not _ANY_MARK.search(text) and text[:8].lower() != "analysis":
        return SplitAnswer(text, "")
    position = _end_of_unopened_block(text)
    answer, reasoning = [], [text[:position]]
    kept_from, in_sections = position, False
    while opening := _OPENING.search(text, position):
        in_sections = in_sections or bool(_HEADING.search(text, position, opening.start()))
        near, position = (max(opening.start() - 20, 0), opening.start()), opening.end()
        stands_apart = (_LINE_START if in_sections else _SENTENCE_START).search(text, *near)
        if opening.start() > kept_from and not stands_apart and (in_sections or text[position : position + 1] != "\n"):
            continue  # The text only speaks of the tag.
        closing = _FORMS[opening.lastgroup or "tag"][1].replace("{name}", opening["name"] or "")
        closings = re.compile(closing, re.IGNORECASE).finditer(text, position)
        # Within a role's prompt, "<think>your notes </think> and then" is a whole block that shows a format.
        if not (closed := next((tag for tag in closings if in_sections or not _is_mentioned(tag)), None)):
            return SplitAnswer("", text, unfinished=True)
        position = closed.end()
        if not in_sections:
            answer.append(text[kept_from : opening.start()])
            reasoning.append(text[opening.start() : position])
            kept_from = position
    return SplitAnswer(
        _CONTROL_TOKENS.sub("", "\n".join(filter(None, [*answer, text[kept_from:]]))), "".join(reasoning)
    )


def _end_of_unopened_block(text: str) -> int:
    """Some chat templates put the opening tag in the request, so that the reply has only the closing one."""
    end, is_open = 0, False
    for tag in _TAG.finditer(text):
        if not tag[2]:
            return end or (0 if _OPENING.search(text, 0, tag.start()) else tag.start())
        ends_line = text[tag.end() : tag.end() + 1] in "\r\n" or text[tag.start() - 1 : tag.start()] == "\n"
        if tag[1] and not is_open and (tag[2].lower().endswith("think") or ends_line) and not _is_mentioned(tag):
            end = tag.end()
        is_open = not tag[1]
    return end


def _is_mentioned(tag: re.Match[str]) -> bool:
    """Say whether a closing tag is a word of a sentence, as in "End with </think>, then answer"."""
    text, start = tag.string, tag.start()
    return bool(_WORD_BEFORE.search(text, max(start - 2, 0), start) and _SENTENCE_GOES_ON.match(text, tag.end()))
