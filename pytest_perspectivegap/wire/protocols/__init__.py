"""One file for each protocol. To add one, add a file here that defines `PROTOCOL`."""

import dataclasses
import importlib
import pkgutil
from collections.abc import Mapping
from typing import Any

from ..fields import Vocabulary
from ..protocol import Protocol


def _load_protocols() -> list[Protocol]:
    modules = pkgutil.iter_modules(__path__, prefix=f"{__name__}.")
    return [importlib.import_module(module.name).PROTOCOL for module in modules]


def _merge(vocabularies: list[Vocabulary]) -> Vocabulary:
    """Join each table of the vocabularies. A table is a mapping, or a collection of names."""
    merged: dict[str, Any] = {}
    for field in dataclasses.fields(Vocabulary):
        entries: dict[Any, Any] = {}
        for vocabulary in vocabularies:
            table = getattr(vocabulary, field.name)
            if isinstance(table, Mapping):
                entries.update(table)
                merged[field.name] = entries
            else:
                entries.update(dict.fromkeys(table))
                merged[field.name] = entries.keys()  # They keep their order, and are as quick to search as a set.
    return Vocabulary(**merged)


PROTOCOLS = _load_protocols()
VOCABULARY = _merge([protocol.vocabulary for protocol in PROTOCOLS])
