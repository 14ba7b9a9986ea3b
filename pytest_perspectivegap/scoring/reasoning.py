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
_TAG = re.compile(rf"<(?P<slash>/?)(?P<name>{_NAME}){_ATTRIBUTES}>|{_FINAL}", re.IGNORECASE)
_WORD_BEFORE = re.compile(r"""(?:[^\W\d] |[ (][`"'])\Z""")
_SENTENCE_GOES_ON = re.compile(r"""[.,;:)`"']| [a-z]""")
_CONTROL_TOKENS = re.compile(rf"{_FINAL}|<\|(?:return|end)\|>")


@dataclass(frozen=True)
class SplitAnswer:
    """A model's reply, split into its answer and its reasoning."""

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
    reasoning = [text[:position]]
    answer = []
    answer_start = position
    past_heading = False
    while opening := _OPENING.search(text, position):
        if not past_heading and _HEADING.search(text, position, opening.start()):
            past_heading = True
        position = opening.end()
        if opening.start() > answer_start and not _opens_block(opening, past_heading):
            continue
        closing = _find_closing(opening, past_heading)
        if closing is None:
            return SplitAnswer("", text, unfinished=True)
        position = closing.end()
        if not past_heading:
            answer.append(text[answer_start : opening.start()])
            reasoning.append(text[opening.start() : position])
            answer_start = position
    answer.append(text[answer_start:])
    joined = "\n".join(filter(None, answer))
    return SplitAnswer(_CONTROL_TOKENS.sub("", joined), "".join(reasoning))


def _opens_block(opening: re.Match[str], past_heading: bool) -> bool:
    """Say whether an opening tag starts a block. In the middle of a sentence, the text only speaks of the tag."""
    text = opening.string
    lookback = max(opening.start() - 20, 0)
    if past_heading:
        return bool(_LINE_START.search(text, lookback, opening.start()))
    if _SENTENCE_START.search(text, lookback, opening.start()):
        return True
    return text.startswith("\n", opening.end())


def _find_closing(opening: re.Match[str], past_heading: bool) -> re.Match[str] | None:
    """Return the tag that closes a block, or None if the text ends first."""
    _, template = _FORMS[opening.lastgroup or "tag"]
    pattern = re.compile(template.replace("{name}", opening["name"] or ""), re.IGNORECASE)
    for closing in pattern.finditer(opening.string, opening.end()):
        # Within a role's prompt, "<think>your notes </think> and then" is a whole block that shows a format.
        if past_heading or not _is_mentioned(closing):
            return closing
    return None


def _end_of_unopened_block(text: str) -> int:
    """Return where reasoning with no opening tag ends, or 0. Some chat templates put that tag in the request."""
    end = 0
    in_block = False
    for tag in _TAG.finditer(text):
        if not tag["name"]:  # It is harmony's final channel, where the answer starts.
            if end or _OPENING.search(text, 0, tag.start()):
                return end
            return tag.start()
        is_closing = bool(tag["slash"])
        if is_closing and not in_block and _ends_reasoning(tag):
            end = tag.end()
        in_block = not is_closing
    return end


def _ends_reasoning(tag: re.Match[str]) -> bool:
    """Say whether a lone closing tag ends reasoning. Any but `</think>` must start or end its line."""
    if _is_mentioned(tag):
        return False
    before = tag.string[tag.start() - 1 : tag.start()]
    after = tag.string[tag.end() : tag.end() + 1]
    return tag["name"].lower().endswith("think") or before == "\n" or after in ("", "\r", "\n")


def _is_mentioned(tag: re.Match[str]) -> bool:
    """Say whether a closing tag is a word of a sentence, as in "End with </think>, then answer"."""
    if not _WORD_BEFORE.search(tag.string, max(tag.start() - 2, 0), tag.start()):
        return False
    return bool(_SENTENCE_GOES_ON.match(tag.string, tag.end()))
