"""Naming each run of a study by the settings that tell it from the others."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from .._support.text import as_text, excerpt
from ..analysis.variation import flattened
from ..secrets.fields import hide_sensitive_fields
from ..secrets.redactor import REDACTOR

# These come first in a label, and need no `name=` before their value.
_NAMED_BY_VALUE = ("label", "model", "generator")
# These say how a model is reached or where files go. They name no run, and an address may be private.
_NOT_IN_LABELS = {
    *("api_base", "api_key_env", "judge_api_base", "judge_api_key_env", "price", "judge_price"),
    *("concurrency", "rpm", "stream"),
    *("timeout", "retries", "cassettes", "record", "tokenizer", "baseline", "update_baseline", "html", "markdown"),
}


def label_runs(runs: Sequence[Mapping[str, Any]]) -> list[str]:
    """Name each run, given as its settings in the file, by its own label and by what varies."""
    shown = [_shown_settings(values) for values in runs]
    labels = [_label(settings, shown) for settings in shown]
    while len(set(labels)) < len(labels):  # A number may make a label equal to another that the user gave.
        labels = _numbered_where_equal(labels)
    return labels


def _shown_settings(values: Mapping[str, Any]) -> dict[str, str]:
    """Return the settings that a label may name, as short texts with no secret."""
    nameable = {
        name: REDACTOR.data(hide_sensitive_fields(value))
        for name, value in values.items()
        if name not in _NOT_IN_LABELS
    }
    shown = {}
    for name, value in flattened(nameable).items():
        if value == "":
            continue
        members = value if isinstance(value, list) else [value]
        text = "+".join(map(as_text, members))
        shown[name] = excerpt(REDACTOR.message(text), 200)
    return shown


def _label(settings: dict[str, str], all_runs: Sequence[dict[str, str]]) -> str:
    # A run with a label needs only what tells it from the others with that label.
    peers = all_runs
    if "label" in settings:
        peers = [other for other in all_runs if other.get("label") == settings["label"]]

    def varies(name: str) -> bool:
        return name == "label" or any(peer.get(name) != settings[name] for peer in peers)

    parts = [settings[name] for name in _NAMED_BY_VALUE if name in settings and varies(name)]
    for name, value in settings.items():
        if name not in _NAMED_BY_VALUE and varies(name):
            parts.append(f"{name.removeprefix('param.')}={value}")
    if parts:
        return ", ".join(parts)
    if all(peer == settings for peer in peers):
        return settings.get("model") or settings.get("generator") or "default"
    return "default"  # The others add a setting that this run lacks.


def _numbered_where_equal(labels: Sequence[str]) -> list[str]:
    uses = Counter(labels)
    uses_so_far = Counter[str]()
    numbered = []
    for label in labels:
        uses_so_far[label] += 1
        if uses[label] > 1:
            label = f"{label} ({uses_so_far[label]})"
        numbered.append(label)
    return numbered
