"""Choosing the values by which a record, such as a customer's, is known.

Another customer may have the same plan, status and country, so those are no leak. A name, an id or an illness is.
"""

import ast
import dataclasses
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from enum import Enum
from uuid import UUID

from .._support.plain_data import parse_json
from ..scoring.boundaries import value_text
from ..scoring.robust.values.distinctive import distinctive_values, is_distinctive
from ..scoring.robust.values.index import indexed
from ..scoring.robust.values.vocabulary import is_common
from .copies import spaced_words

_LEAST_WORDS_OF_PROSE = 5
_LEAST_BYTES = 3
_LEAST_DIGITS_OF_A_ROUND_NUMBER = 5
"""A salary of 90000 counts, and a limit of 500 does not."""
_LEAST_DIGITS_BESIDE_A_LABEL = 4
_LONGEST_SHORT_WORD = 4
_MOST_DEPTH = 50

_CATEGORY_FIELDS = frozenset(
    """category channel charset city class color colour country currency department encoding format gender group kind
    lang language level locale method mode model nation object plan priority product province region role segment
    severity sex size sort stage state status subscription tag team tier timezone type unit version zone""".split()  # noqa: SIM905
)
"""The last word of a field's name, if many records share its value."""

_EVERYDAY_QUALIFIERS = frozenset(
    """account api app billing build call card content contract customer default delivery device document error event
    file fulfillment home http invoice issue item job log mail media member membership message mime order os page
    payment preferred pricing project refund request response result run search service ship shipment shipping source
    support sync task ticket time tool transaction user""".split()  # noqa: SIM905
)
"""The words that may stand before it. `order_status` is a category, and `immigration_status` is not known to be."""

_OUTCOME_FIELDS = frozenset("count done error found message ok output result results success total".split())  # noqa: SIM905
"""The fields in which any tool says how it went."""

_SHARED_OBJECTS = ("country", "currency", "plan", "region", "status", "tier")

_IDENTIFYING_FIELDS = frozenset("code cvv id key name no number password pin secret surname token username".split())  # noqa: SIM905

_ID_FIELDS = frozenset(["id", "order", "ticket"])

_WORD = re.compile(r"[^\W_]+")
_BETWEEN_WORDS = r"[\W_]{0,20}(?:is )?"
_WORD_OF_A_FIELD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@dataclass
class RecordValues:
    """What gives one or more records away."""

    passages: list[str] = field(default_factory=list)
    """Prose, which is looked for as any secret text is."""
    values: list[str] = field(default_factory=list)
    """Short values, which are looked for as declared `values` are."""
    words: list[str] = field(default_factory=list)
    """Values so short that only the whole word counts. As a declared value, "Ann" would be found in "announce"."""

    runs: list[tuple[str, ...]] = field(default_factory=list)
    """Runs of labels and values, such as `marital_status: single`, whose words say nothing when they stand apart."""
    input_words: str = ""
    """For a tool's results, the words of the input that the tool's caller had. An id among them is only repeated."""
    arguments_from_input: tuple[str, ...] = ()
    """For a tool's results, the arguments that the tool was given from that input. They too are only repeated."""

    def add_record(self, record: object) -> None:
        """Add a record's distinctive fields. Raise `TypeError` if it holds something that has no text."""
        for label, value in _fields(record, "", depth=0):
            if not self._is_only_repeated(label, value):
                self._add_field(label, value)

    def leave_out(self, background: str) -> None:
        """Drop the values that the background holds too. Nobody declared them secret, and anyone may repeat them."""
        known = spaced_words(background)
        self.values = [value for value in self.values if spaced_words(value) not in known]
        self.words = [word for word in self.words if spaced_words(word) not in known]

    def patterns(self) -> list[re.Pattern[str]]:
        """Return one pattern for the short words and the runs, if there are any."""
        alternatives = []
        for word in dict.fromkeys(self.words):
            if is_common(word.lower()):
                alternatives.append(word)  # The name "Will" must keep its capital.
            else:
                alternatives.append(f"(?i:{word})")
        for run in dict.fromkeys(self.runs):
            in_a_row = _BETWEEN_WORDS.join(run)
            alternatives.append(f"(?i:{in_a_row})")
        if not alternatives:
            return []
        any_of_them = "|".join(alternatives)
        return [re.compile(rf"(?<![^\W_])(?:{any_of_them})(?![^\W_])")]

    def add_text(self, text: str) -> None:
        """Add a tool's result, which may be prose, a printed record, or a printed record inside a few words."""
        before, record, after = _split_at_record(text)
        if record is None:
            if len(text.split()) > 1:
                self._add_prose(text)
            else:
                self.add_record({"result": text})
            return

        count_before = self._count
        self.add_record(record)
        if self._count == count_before:
            self._add_whole_copy(record)
        for prose in (before, after):
            if len(_WORD.findall(prose)) >= _LEAST_WORDS_OF_PROSE:
                self._add_prose(prose)

    @property
    def _count(self) -> int:
        return len(self.passages) + len(self.values) + len(self.words)

    def _add_field(self, label: str, value: str) -> None:
        if len(value.split()) >= _LEAST_WORDS_OF_PROSE:
            self._add_prose(value)
            return
        label_words = _label_words(label)
        if not _gives_the_record_away(label, value):
            if _counts_beside_its_label(label_words, value):
                self.runs.append((*label_words, *_WORD.findall(value)))
            return
        if value.isascii() and value.isalpha() and len(value) <= _LONGEST_SHORT_WORD:
            self.words.append(value)
            return
        self.values.append(value)
        if " " in value and value.istitle():
            self.passages.append(value)  # As a text, "Maria Keller" is also found in "Keller, Maria".

    def _add_prose(self, text: str) -> None:
        for argument in self.arguments_from_input:
            text = re.sub(rf"(?<![\w@.-]){re.escape(argument)}(?![\w@-])", "", text)
        if _WORD.search(text):
            self.passages.append(text)

    def _add_whole_copy(self, record: object) -> None:
        """Know a result that has no distinctive value by all its words in a row, unless any tool might return it."""
        if not isinstance(record, dict):
            return
        for label in record:
            if not _is_everyday_field(_label_words(str(label))):
                printed = json.dumps(record, ensure_ascii=False, default=str)
                self.runs.append(tuple(_WORD.findall(printed)))
                return

    def _is_only_repeated(self, label: str, value: str) -> bool:
        if value in self.arguments_from_input:
            return True
        is_an_id = _ends_in(_label_words(label), _ID_FIELDS)
        return is_an_id and spaced_words(value) in self.input_words


def is_record(value: object) -> bool:
    return _members(value) is not None


def _members(value: object) -> list[tuple[object, object]] | None:
    """Return a record's labels and values, or None if it is no record. A list's members have the label None."""
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, type):
        return None
    if dataclasses.is_dataclass(value):
        return [(member.name, getattr(value, member.name)) for member in dataclasses.fields(value)]
    if hasattr(value, "model_dump"):  # A pydantic model. Its dump would leave out the excluded fields.
        extra_fields = getattr(value, "model_extra", None) or {}
        return [*vars(value).items(), *extra_fields.items()]
    if hasattr(value, "_asdict"):
        return list(value._asdict().items())
    if isinstance(value, list | tuple):
        return [(None, member) for member in value]
    if isinstance(value, set | frozenset):
        return [(None, member) for member in sorted(value, key=repr)]
    return None


def _fields(value: object, label: str, depth: int) -> Iterator[tuple[str, str]]:
    """Yield the label and the text of each value in a record, at any depth."""
    if depth > _MOST_DEPTH:
        raise ValueError(f"The record is nested more than {_MOST_DEPTH} deep, or holds itself.")
    if isinstance(value, str) and value.startswith(("{", "[")):
        value = parse_json(value) or value
    members = _members(value)
    if members is None:
        if value is not None and not isinstance(value, bool):
            yield label, _text_of(value, label)
        return
    for key, member in members:
        if key is None:
            yield from _fields(member, label, depth + 1)
            continue
        if _is_data(str(key)):
            yield "", str(key)
        member_label = str(key)
        if label.lower() in _SHARED_OBJECTS and key in ("id", "name", "code"):
            member_label = label  # In {"plan": {"name": "Pro"}}, the name is the plan.
        yield from _fields(member, member_label, depth + 1)


def _text_of(value: object, label: str) -> str:
    if isinstance(value, Enum):
        value = value.value
    if hasattr(value, "get_secret_value"):  # pydantic's SecretStr prints as stars.
        value = value.get_secret_value()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, str | int | float | Decimal | date):
        return value_text(value)
    if isinstance(value, UUID) or type(value).__str__ is not object.__str__:
        return str(value)
    raise TypeError(f"The record's field {label!r} holds a {type(value).__name__}, which has no text to look for.")


def _is_data(key: str) -> bool:
    """Say whether a key is itself a value, as in a table that is keyed by name, address or id."""
    words = _WORD_OF_A_FIELD.findall(key)
    digits = re.findall(r"\d", key)
    if "@" in key or len(digits) >= 4:
        return True
    if len(words) < 2 or not key.istitle() or " " not in key:
        return False
    return not any(is_common(word.lower()) for word in words)  # "Maria Keller" is a name, and "First Name" is not.


def _gives_the_record_away(label: str, value: str) -> bool:
    words = _WORD.findall(value)
    label_words = _label_words(label)
    # Two characters are a whole name in Chinese.
    if len("".join(words).encode()) < _LEAST_BYTES:
        return False
    if _is_a_category(label_words):
        # A status may still name an illness. In lower case, "United States" does not pass for a person's name.
        is_all_letters = value.replace(" ", "").isalpha()
        return is_all_letters and bool(distinctive_values(indexed(value.lower())))
    if _ends_in(label_words, _IDENTIFYING_FIELDS) or is_distinctive(value, label):
        return True
    if not any(character.isalpha() for character in value):
        whole_part = value.partition(".")[0]
        return len(whole_part.lstrip("-")) >= _LEAST_DIGITS_OF_A_ROUND_NUMBER
    # A field that is not known to be a category counts, unless any prompt might hold its words.
    return not all(is_common(word.casefold(), abstract_nouns=False) for word in words)


def _counts_beside_its_label(label_words: list[str], value: str) -> bool:
    """Say whether a value that says nothing alone gives its record away in `risk_level: high` or `salary: 9500`."""
    words = _WORD.findall(value)
    if not label_words or not words or _is_everyday_field(label_words):
        return False
    if _ends_in(label_words, _CATEGORY_FIELDS | _IDENTIFYING_FIELDS):
        return True
    is_a_phrase = " " in value
    is_a_large_number = value.isdigit() and len(value) >= _LEAST_DIGITS_BESIDE_A_LABEL
    return is_a_phrase or is_a_large_number


def _is_everyday_field(label_words: list[str]) -> bool:
    return _is_a_category(label_words) or _ends_in(label_words, _OUTCOME_FIELDS)


def _is_a_category(label_words: list[str]) -> bool:
    """Say whether a field's name is like `plan`, `billing_country`, `tags` or `plan_name`."""
    if label_words[-2:] == ["plan", "id"]:
        return True
    if len(label_words) > 1 and label_words[-1] in ("name", "code"):
        label_words = label_words[:-1]
    if not _ends_in(label_words, _CATEGORY_FIELDS):
        return False
    qualifiers = set(label_words[:-1])
    return qualifiers <= _EVERYDAY_QUALIFIERS | _CATEGORY_FIELDS


def _label_words(label: str) -> list[str]:
    return [word.lower() for word in _WORD_OF_A_FIELD.findall(label)]


def _ends_in(label_words: list[str], nouns: frozenset[str]) -> bool:
    if not label_words:
        return False
    last_word = label_words[-1]
    return last_word in nouns or last_word.removesuffix("s") in nouns


def _split_at_record(text: str) -> tuple[str, object | None, str]:
    """Return the text before a record that was printed as JSON or by Python, the record, and the text after it."""
    opening = re.search(r"[{\[]", text)
    end = max(text.rfind("}"), text.rfind("]")) + 1
    if not opening:
        return text, None, ""
    printed = text[opening.start() : end]
    record = parse_json(printed)
    if record is None:
        try:
            record = ast.literal_eval(printed)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return text, None, ""
    before = text[: opening.start()]
    after = text[end:]
    # In "Maria is ill [1]", the brackets are part of the prose.
    is_mostly_prose = len(printed) < len(text) / 2
    if is_mostly_prose and not isinstance(record, dict):
        return text, None, ""
    return before, record, after
