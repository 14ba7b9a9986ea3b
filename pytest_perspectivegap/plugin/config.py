"""From options and ini keys to `Settings`."""

import json
import math
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar, get_args
from urllib.parse import urlsplit

import pytest

from ..benchmark.selection import Selection
from ..calls.options import DEFAULT_PARAMETERS, ModelOptions, check_parameters, merge_parameters
from ..calls.pricing import Price
from ..calls.secrets import redact_message
from ..calls.types import RecordMode
from ..core.settings import Settings
from ..errors import InputError
from ..generators.prompter import Prompter, PromptFile
from ..scoring.scorers import SCORERS
from ..text import excerpt
from .invocation import Invocation
from .options import flag

MAX_CONCURRENCY = 1000

_GENERATOR_OPTIONS = ("generator", "system_prompt", "template")

Value = TypeVar("Value")


class _Source:
    """The command line, and behind it the ini file."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def is_option(self, name: str) -> bool:
        return self._config.getoption(f"pg_{name}") is not None

    def raw(self, name: str) -> Any:
        return self._config.getoption(f"pg_{name}") if self.is_option(name) else self._config.getini(f"pg_{name}")

    def get(self, name: str, parse: Callable[[str], Value]) -> Value | None:
        raw = self.raw(name)
        return None if raw is None or (raw == "" and not self.is_option(name)) else self._parse(name, raw, parse)

    def listed(self, name: str, parse: Callable[[str], Value]) -> tuple[Value, ...]:
        words = [word for entry in self.raw(name) or () for word in re.split(r"[,\s]+", str(entry)) if word]
        if self.is_option(name) and not words:
            raise InputError(f"{flag(name)} is empty")
        return tuple(self._parse(name, word, parse) for word in words)

    def path(self, name: str) -> Path | None:
        config = self._config
        in_ini = config.inipath is not None and not self.is_option(name)
        base = config.inipath.parent if config.inipath and in_ini else config.invocation_params.dir
        return self.get(name, lambda text: base / Path(text).expanduser())

    def parameters(self) -> dict[str, Any]:
        entries = (self._config.getini("pg_param"), self._config.getoption("pg_param"))
        layers = [dict(self._parse("param", entry, _parameter) for entry in layer or ()) for layer in entries]
        for layer in layers:
            check_parameters(layer)
        return merge_parameters(DEFAULT_PARAMETERS, *layers)

    def _parse(self, name: str, raw: object, parse: Callable[[str], Value]) -> Value:
        text = str(raw).strip()
        try:
            if not text:
                raise ValueError("a value is needed")
            return parse(text)
        except ValueError as error:
            where = flag(name) if self.is_option(name) else f"pg_{name}"
            shown = "..." if name.startswith("api_") else excerpt(redact_message(text))
            raise InputError(f"{where}={shown}: {error}") from None


def read_settings(config: pytest.Config, invocation: Invocation) -> Settings:
    source = _Source(config)
    dataset = source.get("dataset", str) or "official"
    generator, prompter = _generator(source)
    settings = Settings(
        model=_model_options(config, source, invocation),
        dataset=dataset if dataset in ("official", "starter") else source.path("dataset") or dataset,
        selection=Selection(
            tasks=source.listed("task", lambda text: text.replace("-", "_")),
            seeds=source.listed("seed", _whole(-(2**63))),
            scenarios=source.listed("scenario", str),
            topologies=source.listed("topology", str),
            sample=source.get("sample", _whole(1)),
            repeats=source.get("repeats", _whole(1)) or 1,
        ),
        scorer=source.get("scorer", _one_of(SCORERS)),
        tokenizer=source.path("tokenizer"),
        distractors=source.path("distractors"),
        distractor_count=source.get("distractor_count", _whole(0)),
        generator=generator,
        prompter=prompter,
        baseline=source.path("baseline"),
        update_baseline=bool(source.raw("update_baseline")),
        fail_under=source.get("fail_under", _rate),
        max_drop=source.get("max_drop", _rate),
        html=source.path("html"),
        markdown=source.path("markdown"),
        cautious=any(config.getoption(name, None) for name in ("maxfail", "stepwise", "usepdb")),
    )
    _check_together(settings, config)
    return settings


def _model_options(config: pytest.Config, source: _Source, invocation: Invocation) -> ModelOptions:
    record = source.get("record", _one_of(get_args(RecordMode)))
    why_not_recording = None
    if not invocation.may_pay:
        why_not_recording = "A run with no --pg option never pays. To record it, add --pg-record=missing."
    elif config.getoption("update_snapshots", False) and "--pg-record" not in invocation.typed:
        why_not_recording = "--snapshot-update leaves the cassettes alone. To record too, add --pg-record=missing."
    given = {
        "record": record,
        "timeout": source.get("timeout", _positive),
        "retries": source.get("retries", _whole(0)),
        "concurrency": source.get("concurrency", _whole(1, MAX_CONCURRENCY)) or _worker_count(config),
    }
    return ModelOptions(
        model=source.get("model", _model_name),
        cassettes=source.path("cassettes") or config.rootpath / "cassettes",
        why_not_recording=why_not_recording,
        api_base=source.get("api_base", _address),
        api_key_env=source.get("api_key_env", _variable),
        parameters=source.parameters(),
        price=source.get("price", _price),
        rpm=source.get("rpm", _positive),
        max_cost=source.get("max_cost", _dollars),
        dry_run=bool(source.raw("dry_run")),
        **{name: value for name, value in given.items() if value is not None},  # type: ignore[arg-type]
    )


def _worker_count(config: pytest.Config) -> int:
    if config.getoption("dist", "no") == "no":
        return 1
    counts = (re.match(r"(\d+)\*", spec) for spec in config.getoption("tx"))
    return sum(int(count[1]) if count else 1 for count in counts) or 1


def _generator(source: _Source) -> tuple[str | None, Prompter]:
    """A generator on the command line replaces the ini file's, of either kind."""
    typed = [name for name in _GENERATOR_OPTIONS if source.is_option(name)]
    generator = source.get("generator", str) if "generator" in typed or not typed else None
    files = [
        source.path(name) if name in typed or "generator" not in typed else None for name in _GENERATOR_OPTIONS[1:]
    ]
    if generator and any(files):
        raise InputError("--pg-generator makes its own requests, so it takes no --pg-system-prompt or --pg-template")
    return generator, Prompter(*(PromptFile.read(file) if file else None for file in files))


def _check_together(settings: Settings, config: pytest.Config) -> None:
    if settings.baseline is None and (settings.update_baseline or settings.max_drop is not None):
        raise InputError(
            f"{flag('update_baseline' if settings.update_baseline else 'max_drop')} needs --pg-baseline=FILE"
        )
    snapshots = Path(config.getoption("snapshot_dirname", "__snapshots__")).name
    for path in filter(None, (settings.baseline, settings.model.cassettes)):
        if snapshots in path.parts:
            raise InputError(f"{path} is in a snapshot folder, where --snapshot-update would delete it: move it")
    files = [settings.html, settings.markdown, settings.baseline, settings.dataset, settings.tokenizer]
    named = [file.resolve() for file in files if isinstance(file, Path)]
    if len(set(named)) < len(named):
        raise InputError(f"{max(named, key=named.count)} is named by two options, and one would overwrite it")


def _whole(least: int, most: float = math.inf) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"-?\d{1,18}", text):
            raise ValueError("expected a whole number")
        if not least <= int(text) <= most:
            raise ValueError(f"the least is {least}" if int(text) < least else f"the most is {most}")
        return int(text)

    return parse


def _number(text: str, expected: str) -> float:
    if not re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+)([eE]-\d+)?", text.strip()):
        raise ValueError(f"expected {expected}")
    return float(text)


def _positive(text: str) -> float:
    if (number := _number(text, "a number above 0")) < 0.001:
        raise ValueError("expected a number above 0")
    return number


def _dollars(text: str) -> float:
    return _number(text.strip().removeprefix("$"), "US dollars, such as 2.50")


def _price(text: str) -> Price:
    if text.count(",") != 1:
        raise ValueError("expected US dollars for a million input and output tokens, such as 2.50,10")
    return Price(*map(_dollars, text.split(",")))


def _rate(text: str) -> float:
    expected = "a rate such as 0.55 or 55%"
    rate = _number(text.removesuffix("%"), expected) / (100 if text.endswith("%") else 1)
    if rate > 1:
        raise ValueError(f"expected {expected}")
    return rate


def _one_of(choices: Collection[str]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"expected {' or '.join(choices)}")
        return text

    return parse


def _model_name(text: str) -> str:
    if not text.isprintable() or text[0] in "\"'":
        raise ValueError("expected a name such as openai/gpt-5.5, without quotes")
    return text


def _address(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected a URL that starts with http:// or https://")
    return text


def _variable(text: str) -> str:
    if not text.isidentifier():
        raise ValueError("expected the name of an environment variable, not the key itself")
    return text


def _parameter(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not name.isidentifier():
        raise ValueError("expected KEY=VALUE")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value
