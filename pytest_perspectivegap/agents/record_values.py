"""Choosing the values by which a record, such as a customer's, is known.

Another customer may have the same plan, status and country, so those are no leak. A name, an id or an illness is.
"""

import json
import re
from collections import defaultdict
from collections.abc import Sequence

from ..scoring.robust.values.distinctive import distinctive_values, is_distinctive
from ..scoring.robust.values.index import indexed
from ..scoring.robust.values.vocabulary import is_common
from .copies import spaced_words
from .labels import Label
from .record_fields import fields_of, split_at_record

_LEAST_WORDS_OF_PROSE = 5
_LEAST_BYTES = 3
"""Not characters, of which two are a whole name in Chinese."""
_LEAST_DIGITS_OF_A_ROUND_NUMBER = 5
"""A salary of 90000 counts, and a limit of 500 does not."""
_LEAST_DIGITS_BESIDE_A_LABEL = 4
_LEAST_CHARACTERS_OF_AN_ID = 4
_LONGEST_SHORT_WORD = 4

_WORD = re.compile(r"[^\W_]+")
_BETWEEN_WORDS = r"[\W_]{0,20}(?:is )?"
"""What may stand between the words of a field, as in `risk_level: high` or "the risk level is high"."""


class RecordValues:
    """What gives one or more records away.

    For a tool's results, `input_words` and `arguments_from_input` say what the tool's caller already had from its own
    input. Such an id or argument is only repeated, and is left out.
    """

    def __init__(self, input_words: str = "", arguments_from_input: Sequence[str] = ()) -> None:
        self.passages: list[str] = []
        """Prose, which is looked for as any secret text is."""
        self.values: list[str] = []
        """Short values, which are looked for as declared `values` are."""
        self.words: list[str] = []
        """Values so short that only the whole word counts. As a declared value, "Ann" would be found in "announce"."""
        self._beside_label: dict[str, list[str]] = defaultdict(list)
        """By the pattern of a label, the patterns of the values that count only right after it."""
        self._input_words = input_words
        self._arguments_from_input = arguments_from_input

    def add_record(self, record: object) -> None:
        """Add a record's distinctive fields. Raise `TypeError` if it holds something that has no text."""
        for label, value in fields_of(record):
            if not self._is_only_repeated(label, value):
                self._add_field(label, value)

    def add_text(self, text: str) -> None:
        """Add a tool's result, which may be prose, a printed record, or a printed record inside a few words."""
        before, record, after = split_at_record(text)
        if record is None:
            if len(text.split()) > 1:
                self._add_prose(text)
            else:
                self.add_record({"result": text})
            return

        count_before = self._count()
        self.add_record(record)
        if self._count() == count_before:
            self._add_whole_copy(record)
        for prose in (before, after):
            if len(_WORD.findall(prose)) >= _LEAST_WORDS_OF_PROSE:
                self._add_prose(prose)

    def leave_out(self, background: str) -> None:
        """Drop the values that the background holds too. Nobody declared them secret, and anyone may repeat them."""
        self.values = _absent_from(background, self.values)
        self.words = _absent_from(background, self.words)

    def patterns(self) -> list[re.Pattern[str]]:
        """Return one pattern for the short words and the values that count beside their labels, if there are any."""
        alternatives = []
        for word in dict.fromkeys(self.words):
            if is_common(word.lower()):
                alternatives.append(word)  # The name "Will" must keep its capital.
            else:
                alternatives.append(f"(?i:{word})")
        for label, values in self._beside_label.items():
            any_value = "|".join(dict.fromkeys(values))
            alternatives.append(f"(?i:{label}{_BETWEEN_WORDS}(?:{any_value}))")
        if not alternatives:
            return []
        any_of_them = "|".join(alternatives)
        as_whole_words = rf"(?<![^\W_])(?:{any_of_them})(?![^\W_])"
        return [re.compile(as_whole_words)]

    def _count(self) -> int:
        return sum(map(len, [self.passages, self.values, self.words]))

    def _add_field(self, label: Label, value: str) -> None:
        if len(value.split()) >= _LEAST_WORDS_OF_PROSE:
            self._add_prose(value)
        elif _counts_alone(label, value):
            self._add_value(value)
        elif _counts_beside_its_label(label, value):
            self._add_beside_label(label.words, _WORD.findall(value))

    def _add_value(self, value: str) -> None:
        is_one_word = value.isascii() and value.isalpha()
        if is_one_word and len(value) <= _LONGEST_SHORT_WORD:
            self.words.append(value)
            return
        self.values.append(value)
        if " " in value and value.istitle():
            self.passages.append(value)  # As a text, "Maria Keller" is also found in "Keller, Maria".

    def _add_prose(self, text: str) -> None:
        for argument in self._arguments_from_input:
            # A first name or a small number may be part of something longer that the tool does reveal.
            is_a_whole_value = " " in argument or not argument.isalpha()
            if not is_a_whole_value or len(argument) < _LEAST_CHARACTERS_OF_AN_ID:
                continue
            standing_alone = rf"(?<![\w@.,-]){re.escape(argument)}(?![\w@-]|[.,]\d)"
            text = re.sub(standing_alone, "", text)
        if _WORD.search(text):
            self.passages.append(text)

    def _add_beside_label(self, label_words: Sequence[str], value_words: Sequence[str]) -> None:
        label = _BETWEEN_WORDS.join(label_words)
        value = _BETWEEN_WORDS.join(value_words)
        self._beside_label[label].append(value)

    def _add_whole_copy(self, record: object) -> None:
        """Know a result that has no distinctive value by all its words in a row, unless any tool might return it."""
        if not isinstance(record, dict):
            return
        for key, value in record.items():
            label = Label(str(key))
            if label.is_everyday or self._is_only_repeated(label, str(value)):
                continue
            words = _WORD.findall(json.dumps(record, ensure_ascii=False, skipkeys=True, default=str))
            if len(words) > 1:
                self._add_beside_label(words[:1], words[1:])
            return

    def _is_only_repeated(self, label: Label, value: str) -> bool:
        if value in self._arguments_from_input:
            return True
        return label.is_an_id and spaced_words(value) in self._input_words


def _absent_from(text: str, values: list[str]) -> list[str]:
    words = spaced_words(text)
    return [value for value in values if spaced_words(value) not in words]


def _counts_alone(label: Label, value: str) -> bool:
    """Say whether a field's value gives its record away wherever it stands."""
    words = _WORD.findall(value)
    letters_and_digits = "".join(words)
    if len(letters_and_digits.encode()) < _LEAST_BYTES:
        return False
    if label.is_a_category:
        if not value.replace(" ", "").isalpha():
            return False
        # A status may still name an illness. In lower case, "United States" does not pass for a person's name.
        in_lower_case = indexed(value.lower())
        return bool(distinctive_values(in_lower_case))
    if label.is_identifying or is_distinctive(value, label.name):
        return True
    if not any(character.isalpha() for character in value):
        whole_part = value.partition(".")[0].lstrip("-")
        return len(whole_part) >= _LEAST_DIGITS_OF_A_ROUND_NUMBER

    # A field that is not known to be a category counts, unless any prompt might hold its words.
    words = [word.casefold() for word in words]
    return not all(is_common(word, abstract_nouns=False) for word in words)


def _counts_beside_its_label(label: Label, value: str) -> bool:
    """Say whether a value that says nothing alone gives its record away in `risk_level: high` or `salary: 9500`."""
    if not label.words or label.is_everyday:
        return False
    if not _WORD.search(value):
        return False
    if label.is_a_personal_category or label.is_identifying:
        return True
    is_a_phrase = " " in value
    is_a_large_number = value.isdigit() and len(value) >= _LEAST_DIGITS_BESIDE_A_LABEL
    return is_a_phrase or is_a_large_number
