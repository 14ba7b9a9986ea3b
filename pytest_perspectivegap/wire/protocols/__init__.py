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
    merged: dict[str, Any] = {}
    for field in dataclasses.fields(Vocabulary):
        entries: dict[Any, Any] = {}
        for vocabulary in vocabularies:
            table = getattr(vocabulary, field.name)
            entries |= table if isinstance(table, Mapping) else dict.fromkeys(table)
        # The keys of a dict keep their order, and are as quick to search as a set.
        merged[field.name] = entries if isinstance(table, Mapping) else entries.keys()
    return Vocabulary(**merged)


PROTOCOLS = _load_protocols()
VOCABULARY = _merge([protocol.vocabulary for protocol in PROTOCOLS])
