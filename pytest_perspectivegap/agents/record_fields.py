"""Reading a record, as an object or as a tool printed it, into a flat list of labels and texts."""

import ast
import dataclasses
import re
from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal
from enum import Enum
from uuid import UUID

from .._support.plain_data import parse_json
from ..scoring.boundaries import value_text
from ..scoring.robust.values.vocabulary import is_common
from .labels import Label

_MOST_DEPTH = 50
_LEAST_DIGITS_OF_AN_ID = 4
_SHARED_OBJECTS = ("country", "currency", "plan", "region", "status", "tier")
_NAMING_KEYS = ("id", "name", "code")
_PLAIN_TYPES = (str, int, float, Decimal, date)

_Member = tuple[object, object]
"""A key and its value. A list's members have the key None."""


def is_record(value: object) -> bool:
    return _members(value) is not None


def fields_of(value: object, label: str = "", depth: int = 0) -> Iterator[tuple[Label, str]]:
    """Yield the label and the text of each value in a record, at any depth. Flags and None are left out."""
    if depth > _MOST_DEPTH:
        raise ValueError(f"The record is nested more than {_MOST_DEPTH} deep, or holds itself.")
    if value is None or isinstance(value, bool):
        return
    if isinstance(value, str) and value.startswith(("{", "[")):
        value = parse_json(value) or value
    members = _members(value)
    if members is None:
        yield Label(label), _text_of(value, label)
        return
    for key, member in members:
        if key is not None and _is_data(str(key)):
            yield Label(""), str(key)
        member_label = _label_of_member(key, label)
        yield from fields_of(member, member_label, depth + 1)


def split_at_record(text: str) -> tuple[str, object | None, str]:
    """Return the text before a record that was printed as JSON or by Python, the record, and the text after it."""
    no_record = (text, None, "")
    opening = re.search(r"[{\[]", text)
    if not opening:
        return no_record
    start = opening.start()
    last_bracket = max(text.rfind("}"), text.rfind("]"))
    end = last_bracket + 1
    printed = text[start:end]
    record = parse_json(printed)
    if record is None:
        try:
            record = ast.literal_eval(printed)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return no_record
    # In "Maria is ill [1]", the brackets are part of the prose.
    is_mostly_prose = len(printed) < len(text) / 2
    if is_mostly_prose and not isinstance(record, dict):
        return no_record
    return text[:start], record, text[end:]


def _members(value: object) -> list[_Member] | None:
    """Return a record's keys and values, or None if it is no record."""
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, type):
        return None
    if dataclasses.is_dataclass(value):
        names = [member.name for member in dataclasses.fields(value)]
        return [(name, getattr(value, name)) for name in names]
    if hasattr(value, "model_dump"):  # A pydantic model. Its dump would leave out the excluded fields.
        extra_fields = getattr(value, "model_extra", None) or {}
        return _members(vars(value) | extra_fields)
    if hasattr(value, "_asdict"):
        return _members(value._asdict())
    if isinstance(value, set | frozenset):
        value = sorted(value, key=repr)
    if isinstance(value, list | tuple):
        return [(None, member) for member in value]
    return None


def _label_of_member(key: object, outer_label: str) -> str:
    if key is None:
        return outer_label
    is_shared_object = outer_label.lower() in _SHARED_OBJECTS
    if is_shared_object and key in _NAMING_KEYS:
        return outer_label  # In {"plan": {"name": "Pro"}}, the name is the plan.
    return str(key)


def _text_of(value: object, label: str) -> str:
    if isinstance(value, Enum):
        value = value.value
    if hasattr(value, "get_secret_value"):  # pydantic's SecretStr prints as stars.
        value = value.get_secret_value()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, _PLAIN_TYPES):
        return value_text(value)
    kind = type(value)
    prints_its_value = kind.__str__ is not object.__str__
    if prints_its_value or isinstance(value, UUID):
        return str(value)
    raise TypeError(f"The record's field {label!r} holds a {kind.__name__}, which has no text to look for.")


def _is_data(key: str) -> bool:
    """Say whether a key is itself a value, as in a table that is keyed by name, address or id."""
    digits = re.findall(r"\d", key)
    if "@" in key or len(digits) >= _LEAST_DIGITS_OF_AN_ID:
        return True
    words = Label(key).words
    looks_like_a_name = key.istitle() and " " in key
    if len(words) < 2 or not looks_like_a_name:
        return False
    return not any(is_common(word) for word in words)  # "Maria Keller" is a name, and "First Name" is not.
