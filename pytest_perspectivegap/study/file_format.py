"""Reading a study file: from TOML to one `Settings` for each run, each with a label of its own."""

import math
import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from .._support.files import read_text
from .._support.text import excerpt
from ..analysis.variation import flattened
from ..client.options import merge_parameters
from ..errors import InputError
from ..generators.ablations import FEW_SHOT
from ..options.table import OPTIONS
from ..run.settings import Settings, parse_settings
from .labels import label_runs

MAX_BYTES = 1_000_000
MAX_RUNS = 1000

_OF_THE_WHOLE_STUDY = ("max_cost", "dry_run")
_OFTEN_MISTAKEN_FOR_LISTS = ("model", "generator", "dataset", "distractor_count", "wording")
_WRONG_TABLE_NAMES = ("runs", "variant", "variants", "matrix", "grid")

Values = dict[str, Any]
"""Settings by name, as TOML gives them."""


def read_study(path: Path, overrides: Mapping[str, Any], models: Sequence[str] = ()) -> list[Settings]:
    """Return the study's runs. `overrides` and `models` come from the command line, and replace the file's."""
    text = read_text(path, max_bytes=MAX_BYTES)
    from_command = parse_settings(overrides, Path.cwd())
    defaults = {"cassettes": Path.cwd() / "cassettes"}
    try:
        values_of_runs = _expand(tomllib.loads(text), overrides, models)
        _drop_unused_examples(values_of_runs)
        runs = []
        for values in values_of_runs:
            from_file = _parse(values, path.absolute().parent)
            runs.append(Settings.of(defaults, from_file, from_command))
        labels = label_runs([{**values, **overrides} for values in values_of_runs])
        _check_settings_differ(runs, labels)
        _check_outputs_differ(runs, labels)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}{_look_alike(text, str(error))}") from None
    except RecursionError:
        raise InputError(f"{path}: the values are nested too deeply") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return [replace(settings, label=label) for settings, label in zip(runs, labels, strict=True)]


def _look_alike(text: str, message: str) -> str:
    """Name the character at a TOML error if it only looks like a space or a quote, as in text from a web page."""
    place = re.search(r"line (\d+), column (\d+)", message)
    if place is None:
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    column = int(place[2])
    character = line[column - 1 : column]
    if character.isascii():
        return ""
    return f". The character there is {unicodedata.name(character, 'not ASCII')}"


def _expand(document: Values, overrides: Mapping[str, Any], models: Sequence[str]) -> list[Values]:
    """Return each `[[run]]` with each combination of `[vary]`, over the settings at the top."""
    run_tables = document.pop("run", [{}])
    vary_table = document.pop("vary", {})
    _check_layout(document, run_tables, vary_table)

    overridden = set(flattened(overrides))
    choices: dict[str, list[Any]] = {}
    if models:
        overridden.add("model")
        choices["model"] = list(models)
    for name, listed in flattened(vary_table).items():
        if name not in overridden:
            choices[name] = _checked_choices(name, listed)
    run_count = len(run_tables) * math.prod(map(len, choices.values()))
    if run_count > MAX_RUNS:
        raise InputError(f"the study has {run_count:,} runs, and the limit is {MAX_RUNS:,}")

    runs = []
    for number, run_table in enumerate(run_tables, 1):
        for name in _OF_THE_WHOLE_STUDY:
            if name in run_table or name in choices:
                raise InputError(f"{name} is for the whole study: put it at the top, above [vary] and every [[run]]")
        for name in flattened(run_table):
            if name in choices and name not in overridden:
                raise InputError(f"[[run]] number {number} sets {excerpt(name)}, which [vary] would replace")
        for combination in product(*choices.values()):
            values = _merged(document, run_table)
            for name, value in zip(choices, combination, strict=True):
                values = _merged(values, _nested(name, value))
            runs.append(values)
    return runs


def _check_layout(top_level: Values, run_tables: object, vary_table: object) -> None:
    are_tables = isinstance(run_tables, list) and all(isinstance(table, dict) for table in run_tables)
    if not run_tables or not are_tables:
        raise InputError("each run starts with [[run]], in double brackets")
    if not isinstance(vary_table, dict):
        raise InputError("the lists to cross go under [vary], in single brackets")
    for name in _WRONG_TABLE_NAMES:
        if name in top_level:
            raise InputError(f"a study has [[run]] and [vary] tables, and no {name!r}")


def _checked_choices(name: str, listed: object) -> list[Any]:
    if not isinstance(listed, list):
        raise InputError(f"{excerpt(name)} under [vary] is no list. A setting of every run goes above [vary]")
    if not listed:
        raise InputError(f"{excerpt(name)} under [vary] is an empty list, which would leave no run")
    return listed


def _drop_unused_examples(runs: Sequence[Values]) -> None:
    """Take `example` from the runs that are not few-shot, if others are: it is then meant for those."""
    other_runs = [values for values in runs if values.get("generator") != FEW_SHOT]
    if len(other_runs) < len(runs):
        for values in other_runs:
            values.pop("example", None)


def _nested(name: str, value: object) -> Values:
    """Turn `param.temperature` and its value into the tables that TOML makes of them."""
    outer, dot, inner = name.partition(".")
    if dot:
        return {outer: _nested(inner, value)}
    return {name: value}


def _merged(base: Values, changes: Values) -> Values:
    """Return `base` with the changes. Tables are merged at every depth."""
    merged = dict(base)
    for name, value in changes.items():
        old_value = base.get(name)
        if not isinstance(value, dict) or not isinstance(old_value, dict):
            merged[name] = value
            continue
        table = _merged(old_value, value)
        if name.endswith("param"):
            # An output limit replaces one under another name, as it does on the command line.
            table = merge_parameters(old_value, {key: table[key] for key in value})
        merged[name] = table
    return merged


def _parse(values: Values, folder: Path) -> Values:
    for name, value in values.items():
        if isinstance(value, list) and name in _OFTEN_MISTAKEN_FOR_LISTS:
            raise InputError(f"{name} takes one value. To run each of a list, put it under [vary]")
        if name in OPTIONS and not OPTIONS[name].in_files:
            raise InputError(f"{name} would then hold for every later run too. Give it once, with --set={name}=...")
    return parse_settings(_empty_as_none(values), folder)


def _empty_as_none(values: Values) -> Values:
    """Replace each empty string with None. TOML has no null, so that is how a file takes a setting back."""
    replaced: Values = {}
    for name, value in values.items():
        if isinstance(value, dict) and name.endswith("param"):
            replaced[name] = _empty_as_none(value)
        elif value == "":
            replaced[name] = None
        else:
            replaced[name] = value
    return replaced


def _check_settings_differ(runs: Sequence[Settings], labels: Sequence[str]) -> None:
    unlabelled = [replace(settings, label=None) for settings in runs]
    for index, settings in enumerate(unlabelled):
        first_index = unlabelled.index(settings)
        if first_index != index:
            raise InputError(
                f"the runs {labels[first_index]!r} and {labels[index]!r} have the same settings, so they would get "
                f"the same recorded answers. To sample each item again, set repeats"
            )


def _check_outputs_differ(runs: Sequence[Settings], labels: Sequence[str]) -> None:
    writers: dict[Path, str] = {}
    for settings, label in zip(runs, labels, strict=True):
        outputs = [settings.html, settings.markdown]
        if settings.update_baseline:
            outputs.append(settings.baseline)
        for path in filter(None, outputs):
            first_writer = writers.setdefault(path, label)
            if first_writer != label:
                raise InputError(f"the runs {first_writer!r} and {label!r} would both write {path}")
