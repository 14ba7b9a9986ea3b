"""Everything that a run was asked to do. pytest's options, `evaluate`'s keywords and study files all end up here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from .._support.setting_names import Spelling, setting
from .._support.text import excerpt
from ..benchmark.instructions import WordingName
from ..benchmark.selection import Selection
from ..client.options import DEFAULT_PARAMETERS, ModelOptions, merge_parameters
from ..client.pricing import Price
from ..errors import InputError
from ..generators.ablations import ABLATIONS, FEW_SHOT
from ..generators.prompter import PromptFile
from ..generators.types import Generator
from ..options.parsers import as_typed
from ..options.table import OPTIONS
from ..recording.requests import RecordMode
from ..secrets.redactor import REDACTOR

PARAMETER_SETTINGS = ("param", "judge_param")
PROMPT_FILE_SETTINGS = ("system_prompt", "template")
FILE_SETTINGS = ("html", "markdown", "baseline", "dataset", "tokenizer")
"""No two of these may name the same file."""


@dataclass(frozen=True)
class Settings:
    """The parsed value, or else the default, of each option in `options/table.py`, which says what they mean."""

    dataset: str | Path = "official"
    distractors: Path | None = None
    distractor_count: int | None = None
    wording: WordingName = "ours"

    task: tuple[str, ...] = ()
    seed: tuple[int, ...] = ()
    scenario: tuple[str, ...] = ()
    topology: tuple[str, ...] = ()
    split: str | None = None
    sample: int | None = None
    repeats: int = 1

    scorer: str | None = None
    tokenizer: Path | None = None

    model: str | None = None
    api_base: str | None = field(default=None, repr=False)
    api_key_env: str | None = None
    param: Mapping[str, Any] = field(default_factory=DEFAULT_PARAMETERS.copy, repr=False)
    timeout: float = 600.0
    retries: int = 8
    stream: bool = False
    cassettes: Path = Path("cassettes")
    record: RecordMode = "missing"
    allow_secret: tuple[str, ...] = ()

    generator: str | Generator | None = None
    system_prompt: PromptFile | None = None
    template: PromptFile | None = None
    example: tuple[str, ...] = ()

    judge: str | None = None
    judge_api_base: str | None = field(default=None, repr=False)
    judge_api_key_env: str | None = None
    judge_param: Mapping[str, Any] = field(default_factory=DEFAULT_PARAMETERS.copy, repr=False)
    judge_price: Price | None = None

    baseline: Path | None = None
    update_baseline: bool = False
    accept: str | None = None
    base: str | None = None
    max_repeats: int = 8
    fail_under: float | None = None
    max_drop: float | None = None

    concurrency: int = 1
    rpm: float | None = None
    max_cost: float | None = None
    price: Price | None = None
    batch: bool = False
    dry_run: bool = False

    label: str | None = None
    html: Path | None = None
    markdown: Path | None = None
    show_misses: int = 3
    allow_misses: bool = False

    # These are no options: the plugin works them out from how pytest was started.
    spelling: Spelling = "python"
    """How messages spell the name of a setting."""
    fail_fast: bool = False
    """The run may end at its first failure, so little is paid for ahead of the items."""
    why_not_recording: str | None = None
    """Why live calls are off, although `record` would allow them."""

    @classmethod
    def of(cls, *layers: Mapping[str, Any]) -> "Settings":
        """Combine what `parse_settings` returned. A later layer wins, and request parameters add up."""
        values: dict[str, Any] = {}
        for layer in layers:
            values.update(layer)
        for name in PARAMETER_SETTINGS:
            given = [layer.get(name, {}) for layer in layers]
            values[name] = merge_parameters(DEFAULT_PARAMETERS, *given)
        return cls(**values)

    def __post_init__(self) -> None:
        self._check_generator()
        self._check_gate()
        self._check_paths_differ()
        self._check_batch()

    def _check_generator(self) -> None:
        if self.generator and (self.system_prompt or self.template):
            raise InputError(
                f"{setting('generator')} makes its own requests, "
                f"so it takes no {setting('system_prompt')} or {setting('template')}"
            )
        if self.example and self.generator != FEW_SHOT:
            raise InputError(f"{setting('example')} needs {setting('generator', FEW_SHOT)}")

    def _check_gate(self) -> None:
        if self.accept and not self.update_baseline:
            raise InputError(f"{setting('accept')} needs {setting('update_baseline')}")
        if self.baseline is not None:
            return
        needs_baseline = f"needs {setting('baseline', 'FILE')}"
        if self.update_baseline:
            raise InputError(f"{setting('update_baseline')} {needs_baseline}")
        if self.max_drop is not None:
            raise InputError(f"{setting('max_drop')} {needs_baseline}")
        if self.base:
            raise InputError(f"{setting('base')} {needs_baseline}")

    def _check_batch(self) -> None:
        if not self.batch:
            return
        from ..wire.batches import BATCH_APIS

        for options in (self.model_options, self.judge_options):
            if options and options.model and options.provider not in BATCH_APIS:
                raise InputError(f"{setting('batch')} serves only OpenAI and Anthropic, and not {options.model}")

    def _check_paths_differ(self) -> None:
        named = set()
        for name in FILE_SETTINGS:
            file = getattr(self, name)
            if not isinstance(file, Path):
                continue
            path = file.resolve()
            if path in named:
                raise InputError(f"{path} is named by two options, and one would overwrite it")
            named.add(path)

    @property
    def gated(self) -> bool:
        return self.baseline is not None or self.fail_under is not None

    @property
    def may_ask_again(self) -> bool:
        """Whether the gate may take more samples than are planned."""
        return self.baseline is not None and self.max_repeats > self.repeats

    @property
    def outputs(self) -> list[Path]:
        """The page and the Markdown, as far as they are asked for."""
        return [path for path in (self.html, self.markdown) if path]

    @property
    def selection(self) -> Selection:
        return Selection(self.task, self.seed, self.scenario, self.topology, self.sample, self.repeats, self.split)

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
            batch=self.batch,
            allowed_secrets=self.allow_secret,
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
    for name in values:
        _check_name(name)
    parsed = {}
    for name, value in values.items():
        if value is not None:
            parsed[name] = _parse_setting(name, value, folder)
    return parsed


def _check_name(name: str) -> None:
    if name in OPTIONS:
        return
    message = f"There is no setting {excerpt(name)!r}"
    as_keyword = name.removeprefix("pg_").replace("-", "_")
    if close_names := get_close_matches(as_keyword, OPTIONS, n=1):
        message += f"; did you mean {close_names[0]}?"
    raise InputError(message)


def _parse_setting(name: str, value: object, folder: Path) -> object:
    option = OPTIONS[name]
    try:
        parsed = option.parse(value)
    except ValueError as error:
        shown = "..." if option.may_hold_secret else excerpt(REDACTOR.message(as_typed(value)))
        raise InputError(f"{setting(name)}={shown}: {error}") from None
    if isinstance(parsed, Path):
        parsed = folder / parsed
    if name in PROMPT_FILE_SETTINGS:
        return PromptFile.read(parsed)
    return parsed
