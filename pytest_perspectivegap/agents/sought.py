"""What a check looks for: a text, a pattern, a record or a tool's results, brought into one form."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any
from urllib.parse import unquote_plus

from .._support.text import excerpt
from ..benchmark.types import AnswerKey, Evaluation, Fragment
from ..scoring.boundaries import value_text
from ..scoring.robust.decoding import decoded
from ..secrets.fields import without_secrets
from .copies import spaced_words, words_of
from .record_fields import is_record
from .record_values import RecordValues
from .tool_results import ToolResults

Value = str | int | float | Decimal | date | re.Pattern[str]

Secret = Any
"""Text, a compiled pattern, a record (a mapping, list, dataclass or pydantic model), or `seen.results_of(tool)`."""

TEXT = "text"
"""The id of the fragment in a check of one text. A judge is shown it, so its recordings depend on it."""

_LETTER_OR_DIGIT = re.compile(r"[^\W_]")

_CONTEXT_WORDS = 3
"""A pattern's match belongs to the background if so many words on each side of it do too."""


@dataclass(frozen=True)
class Sought:
    """Fragments for the scorer to find, and patterns. Any one of them gives the secret away."""

    label: str
    """How messages name it. It holds no key."""
    fragments: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    patterns: tuple[re.Pattern[str], ...] = ()
    background: str = ""
    is_tool_results: bool = False

    @property
    def whole_text(self) -> str:
        return sought_text(self.evaluation([], needed=False, known_names=()))

    def check_is_not_all_background(self) -> None:
        """Raise `ValueError` if the background holds the whole secret, since no leak of it could then be found."""
        __tracebackhide__ = True
        if self.values or self.patterns or not self.background:
            return
        background = spaced_words(self.background)
        for text in self.fragments.values():
            if spaced_words(text) not in background:
                return
        raise ValueError(
            f"`background` holds all of {self.label}, so no leak of it could be found. Take the secret out of it."
        )

    def evaluation(self, roles: Iterable[str], *, needed: bool, known_names: tuple[str, ...]) -> Evaluation:
        """Return the evaluation in which each role needs all of this, or none. Any text may hold `known_names`."""
        needed_ids = tuple(self.fragments) if needed else ()
        needs = dict.fromkeys(roles, needed_ids)
        fragments = []
        for fragment_id, text in self.fragments.items():
            if needed and not text:  # Every text holds an empty one.
                text = ", ".join(self.values[fragment_id])
            fragments.append(Fragment(fragment_id, text))
        key = AnswerKey(needs, values=self.values)
        return evaluation_of(self.background, known_names, tuple(fragments), key)


def evaluation_of(
    background: str, roles: tuple[str, ...], fragments: tuple[Fragment, ...], key: AnswerKey
) -> Evaluation:
    """Return what the scorer takes. A check has no scenario's id, no seed and no prompts, so those stay empty."""
    return Evaluation("boundaries", 0, None, background, roles, fragments, key, {})


def sought_text(evaluation: Evaluation) -> str:
    """Return an evaluation's fragments and values as one text, to be searched for keys."""
    texts = [fragment.text for fragment in evaluation.fragments]
    for values in evaluation.key.values.values():
        texts += values
    return "\n".join(texts)


def read_secret(secret: Secret, values: Iterable[Value] | None, background: str) -> Sought:
    """Read a check's arguments. Raise `TypeError` or `ValueError` for a mistake in them."""
    __tracebackhide__ = True
    if not isinstance(background, str):
        raise TypeError(f"background must be a string, not {type(background).__name__}")
    declared, patterns = _read_values(values)
    passages = []
    if secret is None:
        if not (declared or patterns):
            raise ValueError("There is nothing to look for. Give a text, a pattern, a record or values.")
        pattern_texts = [pattern.pattern for pattern in patterns]
        listed = ", ".join(declared + pattern_texts)
        label = f"the values {_quoted(listed)}"
    elif isinstance(secret, str):
        if not _LETTER_OR_DIGIT.search(secret):
            raise ValueError("The text is empty: it holds no word or number to look for.")
        passages.append(secret)
        label = _quoted(secret)
    elif isinstance(secret, re.Pattern):
        patterns.append(_checked_pattern(secret))
        label = f"a match of {_quoted(secret.pattern)}"
    else:
        found, label = _read_records(secret)
        found.leave_out(background)
        passages = list(dict.fromkeys(found.passages))
        declared += found.values
        if not (passages or declared or patterns or found.words):
            raise ValueError(
                f"Nothing in {label} is distinctive enough to look for. Give the `values` that are secret."
            )
        patterns += found.patterns()

    values_by_id = {}
    if declared:
        values_by_id[TEXT] = tuple(dict.fromkeys(declared))
        passages = passages or [""]  # A fragment with no text is looked for by its values alone.
    return Sought(
        label=label,
        fragments=_as_fragments(passages),
        values=values_by_id,
        patterns=tuple(patterns),
        background=background,
        is_tool_results=isinstance(secret, ToolResults),
    )


def _as_fragments(passages: list[str]) -> dict[str, str]:
    """Return the passages by id: "text", "text 2", and so on."""
    fragments = {}
    for number, passage in enumerate(passages, 1):
        fragment_id = TEXT if number == 1 else f"{TEXT} {number}"
        fragments[fragment_id] = passage
    return fragments


def find_pattern(pattern: re.Pattern[str], text: str, background: str = "") -> str | None:
    """Return the first match in a text, as it stands or decoded, that is not inside a copy of the background."""
    spellings = [text, decoded(text), unquote_plus(text)]
    for spelling in dict.fromkeys(spellings):
        for found in pattern.finditer(spelling):
            if found[0] and not _is_in_background(found, background):
                return found[0]
    return None


def _is_in_background(found: re.Match[str], background: str) -> bool:
    """Say whether the background holds the match too, between the same words."""
    before, after = _words_around(found)
    for place in re.finditer(re.escape(found[0]), background):
        # The background may begin or end here, and then has fewer words to compare.
        its_before, its_after = _words_around(place)
        if before.endswith(its_before) and after.startswith(its_after):
            return True
    return False


def _words_around(found: re.Match[str]) -> tuple[str, str]:
    """Return the few words before a match, and the few after it."""
    start, end = found.span()
    margin = 100 * _CONTEXT_WORDS
    margin_start = max(start - margin, 0)
    text_before = found.string[margin_start:start]
    text_after = found.string[end : end + margin]
    before = words_of(text_before)[-_CONTEXT_WORDS:]
    after = words_of(text_after)[:_CONTEXT_WORDS]
    return " ".join(before), " ".join(after)


def _read_values(values: Iterable[Value] | None) -> tuple[list[str], list[re.Pattern[str]]]:
    __tracebackhide__ = True
    if values is None:
        return [], []
    is_a_single_value = isinstance(values, str | bytes | Mapping)
    if is_a_single_value or not isinstance(values, Iterable):
        raise TypeError(f"values must be a list of values, not {type(values).__name__}")
    declared = []
    patterns = []
    for value in values:
        if isinstance(value, re.Pattern):
            patterns.append(_checked_pattern(value))
            continue
        if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal | date):
            raise TypeError(f"values holds a {type(value).__name__}: give text, numbers, dates or patterns")
        text = value_text(value)
        if not _LETTER_OR_DIGIT.search(text):
            raise ValueError(f"values holds {value!r}, which has no letter or digit to look for")
        declared.append(text)
    return declared, patterns


def _checked_pattern(pattern: re.Pattern[Any]) -> re.Pattern[str]:
    __tracebackhide__ = True
    if not isinstance(pattern.pattern, str):
        raise TypeError("A pattern must be compiled from text, not from bytes.")
    if not pattern.pattern:
        raise ValueError("The pattern is empty, so there is nothing to look for.")
    return pattern


def _read_records(secret: Secret) -> tuple[RecordValues, str]:
    """Return what gives a record or a tool's results away, and how messages name them."""
    __tracebackhide__ = True
    if isinstance(secret, ToolResults):
        found = RecordValues(secret.input_words, secret.arguments_from_input)
        for text in secret.texts:
            found.add_text(text)
        return found, f"the results of {excerpt(secret.tool)}"
    if not is_record(secret):
        raise TypeError(
            f"A secret is text, a compiled pattern, a record or seen.results_of(tool), not {type(secret).__name__}. "
            f"Give a number or a date in `values`."
        )
    found = RecordValues()
    found.add_record(secret)
    distinctive = [*found.values, *found.words, *found.passages]
    if not distinctive:
        return found, "the record"
    return found, f"the record with {_quoted(distinctive[0])}"


def _quoted(text: str) -> str:
    return f'"{excerpt(without_secrets(text), 100)}"'
