"""Everything that a run was asked to do. pytest's options, `evaluate`'s keywords and study files all end up here."""

import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, get_args
from urllib.parse import urlsplit

from ..benchmark.instructions import WordingName
from ..benchmark.selection import Selection
from ..calls.options import DEFAULT_PARAMETERS, ModelOptions, check_parameters, merge_parameters
from ..calls.pricing import Price
from ..calls.secrets import redact_message
from ..calls.types import RecordMode
from ..errors import InputError
from ..generators.ablations import ABLATIONS, FEW_SHOT
from ..generators.prompter import PromptFile
from ..generators.types import Generator
from ..scoring.scorers import SCORERS
from ..setting_names import Door, setting
from ..text import excerpt

MAX_CONCURRENCY = 1000


@dataclass(frozen=True)
class Settings:
    """A run's settings and their defaults. Each has the name of its pytest option, without `--pg-`."""

    dataset: str | Path = "official"
    task: tuple[str, ...] = ()
    seed: tuple[int, ...] = ()
    scenario: tuple[str, ...] = ()
    topology: tuple[str, ...] = ()
    sample: int | None = None
    repeats: int = 1
    distractors: Path | None = None
    distractor_count: int | None = None
    wording: WordingName = "ours"
    scorer: str | None = None
    tokenizer: Path | None = None

    model: str | None = None
    api_base: str | None = field(default=None, repr=False)
    api_key_env: str | None = None
    param: Mapping[str, Any] = field(default_factory=lambda: dict(DEFAULT_PARAMETERS), repr=False)
    timeout: float = 600.0
    retries: int = 8
    stream: bool = False
    cassettes: Path = Path("cassettes")
    record: RecordMode = "missing"

    generator: str | Generator | None = None
    system_prompt: PromptFile | None = None
    template: PromptFile | None = None
    example: tuple[str, ...] = ()

    judge: str | None = None
    judge_api_base: str | None = field(default=None, repr=False)
    judge_api_key_env: str | None = None
    judge_param: Mapping[str, Any] = field(default_factory=lambda: dict(DEFAULT_PARAMETERS), repr=False)
    judge_price: Price | None = None

    baseline: Path | None = None
    update_baseline: bool = False
    fail_under: float | None = None
    max_drop: float | None = None

    concurrency: int = 1
    rpm: float | None = None
    max_cost: float | None = None
    price: Price | None = None
    dry_run: bool = False

    label: str | None = None
    html: Path | None = None
    markdown: Path | None = None
    show_misses: int = 3
    allow_misses: bool = False

    # The user does not set these; the door does.
    door: Door = "python"
    """How messages spell the name of a setting."""
    fail_fast: bool = False
    """The run may end at its first failure, so little is paid for ahead of the items."""
    why_not_recording: str | None = None
    """Why live calls are off, although `record` would allow them."""

    @classmethod
    def of(cls, *layers: Mapping[str, Any]) -> "Settings":
        """Combine what `parse_settings` returned. A later layer wins, and request parameters add up."""
        values = {name: value for layer in layers for name, value in layer.items()}
        for name in ("param", "judge_param"):
            values[name] = merge_parameters(DEFAULT_PARAMETERS, *(layer.get(name, {}) for layer in layers))
        return cls(**values)

    def __post_init__(self) -> None:
        if self.generator and (self.system_prompt or self.template):
            raise InputError(
                f"{setting('generator')} makes its own requests, "
                f"so it takes no {setting('system_prompt')} or {setting('template')}"
            )
        if self.example and self.generator != FEW_SHOT:
            raise InputError(f"{setting('example')} needs {setting('generator', FEW_SHOT)}")
        if self.baseline is None and (self.update_baseline or self.max_drop is not None):
            name = "update_baseline" if self.update_baseline else "max_drop"
            raise InputError(f"{setting(name)} needs {setting('baseline', 'FILE')}")
        files = [self.html, self.markdown, self.baseline, self.dataset, self.tokenizer]
        named = [file.resolve() for file in files if isinstance(file, Path)]
        if len(set(named)) < len(named):
            raise InputError(f"{max(named, key=named.count)} is named by two options, and one would overwrite it")

    @property
    def gated(self) -> bool:
        return self.baseline is not None or self.fail_under is not None

    @property
    def selection(self) -> Selection:
        return Selection(self.task, self.seed, self.scenario, self.topology, self.sample, self.repeats)

    @property
    def predictable(self) -> bool:
        """Whether the generator makes one request for each item, which is known beforehand."""
        return not self.generator or self.generator in ABLATIONS

    @cached_property
    def model_options(self) -> ModelOptions:
        return ModelOptions(
            model=self.model,
            cassettes=self.cassettes,
            record=self.record,
            why_not_recording=self.why_not_recording,
            api_base=self.api_base,
            api_key_env=self.api_key_env,
            parameters=self.param,
            price=self.price,
            concurrency=self.concurrency,
            rpm=self.rpm,
            max_cost=self.max_cost,
            dry_run=self.dry_run,
            timeout=self.timeout,
            retries=self.retries,
            stream=self.stream,
        )

    @property
    def judge_options(self) -> ModelOptions | None:
        """The judge has the run's recordings and limits, and nothing of the model's endpoint, key or parameters."""
        if not self.judge:
            return None
        return replace(
            self.model_options,
            model=self.judge,
            api_base=self.judge_api_base,
            api_key_env=self.judge_api_key_env,
            parameters=self.judge_param,
            price=self.judge_price,
            stream=False,
        )


def parse_settings(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Check values that a user gave, as text or as Python values, and return them as `Settings` takes them.

    A relative path starts from `folder`. A value of None leaves the default.
    """
    parsers = _parsers(folder)
    for name in values:
        if name not in parsers:
            close = get_close_matches(name.removeprefix("pg_").replace("-", "_"), parsers, 1)
            raise InputError(
                f"There is no setting {excerpt(name)!r}" + (f"; did you mean {close[0]}?" if close else "")
            )
    parsed = {}
    for name, value in values.items():
        try:
            if value is not None:
                parsed[name] = parsers[name](value)
        except ValueError as error:
            shown = "..." if "api_" in name or name.endswith("param") else excerpt(redact_message(_as_typed(value)))
            raise InputError(f"{setting(name)}={shown}: {error}") from None
    return parsed


def _parsers(folder: Path) -> dict[str, Callable[[Any], Any]]:
    def path(value: object) -> Path:
        return folder / Path(_text(value)).expanduser()

    def prompt_file(value: object) -> PromptFile:
        return PromptFile.read(path(value))

    return {
        "dataset": lambda value: _text(value) if _text(value) in ("official", "starter") else path(value),
        "task": _list_of(lambda value: _text(value).replace("-", "_")),
        "seed": _list_of(_whole_number(-(2**63))),
        "scenario": _list_of(_text),
        "topology": _list_of(_text),
        "sample": _whole_number(1),
        "repeats": _whole_number(1),
        "distractors": path,
        "distractor_count": _whole_number(0),
        "wording": _one_of(get_args(WordingName)),
        "scorer": _one_of(SCORERS),
        "tokenizer": path,
        "model": _model_name,
        "api_base": _url,
        "api_key_env": _variable_name,
        "param": _parameters,
        "timeout": _positive_number,
        "retries": _whole_number(0),
        "stream": _flag,
        "cassettes": path,
        "record": _one_of(get_args(RecordMode)),
        "generator": lambda value: value if callable(value) else _text(value),
        "system_prompt": prompt_file,
        "template": prompt_file,
        "example": _list_of(_text),
        "judge": _model_name,
        "judge_api_base": _url,
        "judge_api_key_env": _variable_name,
        "judge_param": _parameters,
        "judge_price": _price,
        "baseline": path,
        "update_baseline": _flag,
        "fail_under": _rate,
        "max_drop": _rate,
        "concurrency": _whole_number(1, MAX_CONCURRENCY),
        "rpm": _positive_number,
        "max_cost": _dollars,
        "price": _price,
        "dry_run": _flag,
        "label": lambda value: " ".join(_text(value).split()),
        "html": path,
        "markdown": path,
        "show_misses": _whole_number(0),
        "allow_misses": _flag,
    }


def _as_typed(value: object) -> str:
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return ",".join(map(str, value)) if several else str(value)  # type: ignore[call-overload]


def _text(value: object) -> str:
    if not isinstance(value, str | Path) and not hasattr(value, "__float__"):
        raise ValueError(f"expected one value, not a {type(value).__name__}")
    if not (text := str(value).strip()):
        raise ValueError("a value is needed")
    return text


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("expected true or false")
    return value


def _list_of(parse: Callable[[object], object]) -> Callable[[object], tuple[object, ...]]:
    def parse_list(value: object) -> tuple[object, ...]:
        if not (words := re.findall(r"[^,\s]+", _as_typed(value))):
            raise ValueError("the list is empty")
        return tuple(map(parse, words))

    return parse_list


def _one_of(choices: Collection[str]) -> Callable[[object], str]:
    def parse(value: object) -> str:
        if (text := _text(value)) not in choices:
            raise ValueError(f"expected {' or '.join(choices)}")
        return text

    return parse


def _whole_number(least: int, most: float = math.inf) -> Callable[[object], int]:
    def parse(value: object) -> int:
        if not re.fullmatch(r"-?\d{1,18}", text := _text(value)):
            raise ValueError("expected a whole number")
        if not least <= int(text) <= most:
            raise ValueError(f"the least is {least}" if int(text) < least else f"the most is {most}")
        return int(text)

    return parse


def _number(text: str, expected: str) -> float:
    if not re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+)([eE]-\d+)?", text.strip()):
        raise ValueError(f"expected {expected}")
    return float(text)


def _positive_number(value: object) -> float:
    if (number := _number(_text(value), "a number above 0")) < 0.001:
        raise ValueError("expected a number above 0")
    return number


def _dollars(value: object) -> float:
    return _number(_text(value).removeprefix("$"), "US dollars, such as 2.50")


def _price(value: object) -> Price:
    if len(prices := _as_typed(value).split(",")) != 2:
        raise ValueError("expected US dollars for a million input and output tokens, such as 2.50,10")
    return Price(_dollars(prices[0]), _dollars(prices[1]))


def _rate(value: object) -> float:
    text, expected = _text(value), "a rate such as 0.55 or 55%"
    rate = _number(text.removesuffix("%"), expected) / (100 if text.endswith("%") else 1)
    if rate > 1:
        raise ValueError(f"expected {expected}")
    return rate


def _model_name(value: object) -> str:
    if not (text := _text(value)).isprintable() or text[0] in "\"'":
        raise ValueError("expected a name such as openai/gpt-5.5, without quotes")
    return text


def _url(value: object) -> str:
    parts = urlsplit(text := _text(value))
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected a URL that starts with http:// or https://")
    return text


def _variable_name(value: object) -> str:
    if not (text := _text(value)).isidentifier():
        raise ValueError("expected the name of an environment variable, not the key itself")
    return text


def _parameters(value: Any) -> dict[str, Any]:
    """Read request parameters from a mapping, or from `KEY=VALUE` texts."""
    entries = (
        value.items() if isinstance(value, Mapping) else map(_parameter, value if isinstance(value, list) else [value])
    )
    try:
        parameters: dict[str, Any] = json.loads(json.dumps(dict(entries)))
    except TypeError:
        raise ValueError("expected values that JSON can hold") from None
    check_parameters(parameters)
    return parameters


def _parameter(entry: object) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in _text(entry).partition("="))
    if not equals or not name.isidentifier():
        raise ValueError("expected KEY=VALUE")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value
