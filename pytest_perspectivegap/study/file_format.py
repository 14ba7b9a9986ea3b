"""Reading a study file: from TOML to one `Settings` for each run, each with a label of its own."""

import math
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from .._support.files import read_text
from .._support.text import as_text, excerpt
from ..analysis.variation import flattened
from ..client.options import merge_parameters
from ..errors import InputError
from ..generators.ablations import FEW_SHOT
from ..run.settings import Settings, parse_settings
from ..secrets.detection import redact_fields, redact_message

MAX_BYTES = 1_000_000
MAX_RUNS = 1000

_OF_THE_WHOLE_STUDY = ("max_cost", "dry_run")
_NAMED_BY_VALUE = ("label", "model", "generator")
# These say how a model is reached or where files go. They name no run, and an address may be private.
_NOT_IN_LABELS = {
    *("api_base", "api_key_env", "judge_api_base", "judge_api_key_env", "price", "judge_price"),
    *("concurrency", "rpm", "stream"),
    *("timeout", "retries", "cassettes", "record", "tokenizer", "baseline", "update_baseline", "html", "markdown"),
}

Values = dict[str, Any]


def read_study(path: Path, overrides: Mapping[str, Any], models: Sequence[str] = ()) -> list[Settings]:
    """Return the study's runs. `overrides` and `models` come from the command line, and replace the file's."""
    text = read_text(path, max_bytes=MAX_BYTES)
    given = parse_settings(overrides, Path.cwd())
    defaults = {"cassettes": Path.cwd() / "cassettes"}
    try:
        variants = list(_variants(tomllib.loads(text), overrides, models))
        _drop_unused_examples(variants)
        runs = [Settings.of(defaults, _parsed(each, path.absolute().parent), given) for each in variants]
        labels = _labels([each | dict(overrides) for each in variants])
        _check_distinct(runs, labels)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}{_look_alike(text, str(error))}") from None
    except RecursionError:
        raise InputError(f"{path}: the values are nested too deeply") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return [replace(settings, label=label) for settings, label in zip(runs, labels, strict=True)]


def _look_alike(text: str, message: str) -> str:
    """Name a character that only looks like a space or a quote, as in text pasted from a web page."""
    if place := re.search(r"line (\d+), column (\d+)", message):
        character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not character.isascii():
            return f". The character there is {unicodedata.name(character, 'not ASCII')}"
    return ""


def _variants(document: Values, overrides: Mapping[str, Any], models: Sequence[str]) -> Iterator[Values]:
    """Yield each `[[run]]` with each combination of `[vary]`, over the settings at the top."""
    tables, vary = document.pop("run", [{}]), document.pop("vary", {})
    if not tables or not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError("each run starts with [[run]], in double brackets")
    if not isinstance(vary, dict):
        raise InputError("the lists to cross go under [vary], in single brackets")
    if misnamed := next((name for name in ("runs", "variant", "variants", "matrix", "grid") if name in document), None):
        raise InputError(f"a study has [[run]] and [vary] tables, and no {misnamed!r}")
    replaced = {*flattened(overrides), *(["model"] if models else [])}
    lists = {name: _choices(name, values) for name, values in flattened(vary).items() if name not in replaced}
    lists = {"model": list(models), **lists} if models else lists
    if (count := len(tables) * math.prod(map(len, lists.values()))) > MAX_RUNS:
        raise InputError(f"the study has {count:,} runs, and the limit is {MAX_RUNS:,}")
    for number, table in enumerate(tables, 1):
        if name := next((name for name in _OF_THE_WHOLE_STUDY if name in table or name in lists), None):
            raise InputError(f"{name} is for the whole study: put it at the top, above [vary] and every [[run]]")
        if both := (flattened(table).keys() & lists.keys()) - replaced:
            raise InputError(f"[[run]] number {number} sets {excerpt(min(both))}, which [vary] would replace")
        for combination in product(*lists.values()):
            values = _merged(document, table)
            for name, value in zip(lists, combination, strict=True):
                values = _merged(values, nested(name, value))
            yield values


def _drop_unused_examples(variants: Sequence[Values]) -> None:
    """Where only some runs are few-shot, the examples are meant for those."""
    if any(values.get("generator") == FEW_SHOT for values in variants):
        for values in variants:
            if values.get("generator") != FEW_SHOT:
                values.pop("example", None)


def _choices(name: str, values: object) -> list[Any]:
    if not isinstance(values, list):
        raise InputError(f"{excerpt(name)} under [vary] is no list. A setting of every run goes above [vary]")
    if not values:
        raise InputError(f"{excerpt(name)} under [vary] is an empty list, which would leave no run")
    return values


def nested(name: str, value: object) -> Values:
    """Turn `param.temperature` and its value into the tables that TOML makes of them."""
    outer, dot, inner = name.partition(".")
    return {outer: nested(inner, value) if dot else value}


def _merged(base: Values, changes: Values) -> Values:
    """Tables are merged at every depth. TOML has no null, so an empty string takes a setting back."""
    merged = dict(base)
    for name, value in changes.items():
        if isinstance(value, dict) and isinstance(old := base.get(name), dict):
            inner = _merged(old, value)
            # An output limit replaces one under another name, as it does on the command line.
            value = merge_parameters(old, {key: inner[key] for key in value}) if name.endswith("param") else inner
        merged[name] = value
    return merged


def _without_unset(values: Values) -> Values:
    return {
        name: _without_unset(value)
        if isinstance(value, dict) and name.endswith("param")
        else None
        if value == ""
        else value
        for name, value in values.items()
    }


def _parsed(values: Values, folder: Path) -> Values:
    for name, value in values.items():
        if isinstance(value, list) and name in ("model", "generator", "dataset", "distractor_count", "wording"):
            raise InputError(f"{name} takes one value. To run each of a list, put it under [vary]")
    return parse_settings(_without_unset(values), folder)


def _labels(variants: Sequence[Values]) -> list[str]:
    """Name each run by its own label and by what varies. Runs that would still share a name are numbered."""
    shown = [_shown(values) for values in variants]
    labels = []
    for own in shown:
        # A run with a label needs only what tells it from the others with that label.
        peers = [other for other in shown if own.get("label") in (None, other.get("label"))]
        varying = [name for name in own if name == "label" or any(peer.get(name) != own[name] for peer in peers)]
        varying.sort(key=lambda name: _NAMED_BY_VALUE.index(name) if name in _NAMED_BY_VALUE else len(_NAMED_BY_VALUE))
        parts = [
            own[name] if name in _NAMED_BY_VALUE else f"{name.removeprefix('param.')}={own[name]}" for name in varying
        ]
        alike = all(peer == own for peer in peers)
        labels.append(", ".join(parts) or (alike and (own.get("model") or own.get("generator"))) or "default")
    while len(set(labels)) < len(labels):
        total, seen = Counter(labels), Counter[str]()
        for place, label in enumerate(labels):
            seen[label] += 1
            labels[place] = f"{label} ({seen[label]})" if total[label] > 1 else label
    return labels


def _shown(values: Values) -> dict[str, str]:
    """Return the settings that a label may name, as short texts with no secret."""
    named = flattened({name: redact_fields(value) for name, value in values.items() if name not in _NOT_IN_LABELS})
    return {
        name: excerpt(redact_message("+".join(map(as_text, value if isinstance(value, list) else [value]))), 200)
        for name, value in named.items()
        if value != ""
    }


def _check_distinct(runs: Sequence[Settings], labels: Sequence[str]) -> None:
    unlabelled = [replace(settings, label=None) for settings in runs]
    written: dict[Path, str] = {}
    for place, (settings, label) in enumerate(zip(unlabelled, labels, strict=True)):
        if (first := unlabelled.index(settings)) != place:
            raise InputError(
                f"the runs {labels[first]!r} and {label!r} have the same settings, so they would get the same recorded "
                f"answers. To sample each item again, set repeats"
            )
        baseline = settings.baseline if settings.update_baseline else None
        for path in filter(None, (settings.html, settings.markdown, baseline)):
            if written.setdefault(path, label) != label:
                raise InputError(f"the runs {written[path]!r} and {label!r} would both write {path}")
