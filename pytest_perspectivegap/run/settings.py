"""Everything that a run was asked to do. pytest's options, `evaluate`'s keywords and study files all end up here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from .._support.setting_names import Door, setting
from .._support.text import excerpt
from ..benchmark.instructions import WordingName
from ..benchmark.selection import Selection
from ..client.options import DEFAULT_PARAMETERS, ModelOptions, merge_parameters
from ..client.pricing import Price
from ..client.types import RecordMode
from ..errors import InputError
from ..generators.ablations import ABLATIONS, FEW_SHOT
from ..generators.prompter import PromptFile
from ..generators.types import Generator
from ..scoring.scorers import SCORERS
from ..secrets.detection import redact_message
from . import parsers

MAX_CONCURRENCY = 1000

_Flag = Annotated[bool, parsers.flag]
_Path = Annotated[Path | None, parsers.path]
_Names = Annotated[tuple[str, ...], parsers.list_of(parsers.one_value)]
_Parameters = Annotated[Mapping[str, Any], parsers.parameters]


@dataclass(frozen=True)
class Settings:
    """A run's settings, each with its parsers and its default, under the name of its pytest option without `--pg-`."""

    dataset: Annotated[str | Path, parsers.dataset] = "official"
    task: Annotated[tuple[str, ...], parsers.list_of(parsers.task)] = ()
    seed: Annotated[tuple[int, ...], parsers.list_of(parsers.whole_number(-(2**63)))] = ()
    scenario: _Names = ()
    topology: _Names = ()
    sample: Annotated[int | None, parsers.whole_number(1)] = None
    repeats: Annotated[int, parsers.whole_number(1)] = 1
    distractors: _Path = None
    distractor_count: Annotated[int | None, parsers.whole_number(0)] = None
    wording: Annotated[WordingName, parsers.one_of(get_args(WordingName))] = "ours"
    scorer: Annotated[str | None, parsers.one_of(SCORERS)] = None
    tokenizer: _Path = None

    model: Annotated[str | None, parsers.model_name] = None
    api_base: Annotated[str | None, parsers.url] = field(default=None, repr=False)
    api_key_env: Annotated[str | None, parsers.variable_name] = None
    param: _Parameters = field(default_factory=DEFAULT_PARAMETERS.copy, repr=False)
    timeout: Annotated[float, parsers.positive_number] = 600.0
    retries: Annotated[int, parsers.whole_number(0)] = 8
    stream: _Flag = False
    cassettes: Annotated[Path, parsers.path] = Path("cassettes")
    record: Annotated[RecordMode, parsers.one_of(get_args(RecordMode))] = "missing"

    generator: Annotated[str | Generator | None, parsers.generator] = None
    system_prompt: Annotated[PromptFile | None, parsers.path, PromptFile.read] = None
    template: Annotated[PromptFile | None, parsers.path, PromptFile.read] = None
    example: _Names = ()

    judge: Annotated[str | None, parsers.model_name] = None
    judge_api_base: Annotated[str | None, parsers.url] = field(default=None, repr=False)
    judge_api_key_env: Annotated[str | None, parsers.variable_name] = None
    judge_param: _Parameters = field(default_factory=DEFAULT_PARAMETERS.copy, repr=False)
    judge_price: Annotated[Price | None, parsers.price] = None

    baseline: _Path = None
    update_baseline: _Flag = False
    fail_under: Annotated[float | None, parsers.rate] = None
    max_drop: Annotated[float | None, parsers.rate] = None

    concurrency: Annotated[int, parsers.whole_number(1, MAX_CONCURRENCY)] = 1
    rpm: Annotated[float | None, parsers.positive_number] = None
    max_cost: Annotated[float | None, parsers.dollars] = None
    price: Annotated[Price | None, parsers.price] = None
    dry_run: _Flag = False

    label: Annotated[str | None, parsers.label] = None
    html: _Path = None
    markdown: _Path = None
    show_misses: Annotated[int, parsers.whole_number(0)] = 3
    allow_misses: _Flag = False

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
    steps = {each.name: get_args(each.type)[1:] for each in fields(Settings) if get_origin(each.type) is Annotated}
    for name in values:
        if name not in steps:
            close = get_close_matches(name.removeprefix("pg_").replace("-", "_"), steps, 1)
            raise InputError(
                f"There is no setting {excerpt(name)!r}" + (f"; did you mean {close[0]}?" if close else "")
            )
    parsed = {name: value for name, value in values.items() if value is not None}
    for name in parsed:
        try:
            for parse in steps[name]:
                value = parse(parsed[name])
                parsed[name] = folder / value if isinstance(value, Path) else value
        except ValueError as error:
            typed = parsers.as_typed(values[name])
            shown = "..." if "api_" in name or name.endswith("param") else excerpt(redact_message(typed))
            raise InputError(f"{setting(name)}={shown}: {error}") from None
    return parsed
