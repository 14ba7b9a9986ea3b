"""The table of options. pytest's options and ini keys, `evaluate`, the command and study files all read it.

A row gives an option's name, the type of its keyword in Python, and an `Option` that says the rest. So the name
`max_cost` is also `--pg-max-cost`, `pg_max_cost` and `--max-cost`.

To add an option, add a row here, a field with its default to `Settings` in `run/settings.py`, and a line to the table
in `docs/running.md`. `docs/architecture.md` lists what some kinds of option need besides.

Every pytest run imports this module, so it imports next to nothing.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, TypedDict, get_args

from . import parsers

if TYPE_CHECKING:
    from ..generators.types import Generator

MAX_CONCURRENCY = 1000

PathName = str | os.PathLike[str]
Names = str | Iterable[str]
Parameters = Mapping[str, Any] | str | list[str]
Prices = str | Sequence[float]


class Option(NamedTuple):
    """How one option is read and shown."""

    parse: Callable[[Any], Any]
    """Turns text or a Python value into the value that `Settings` holds. Its `ValueError` says what is expected."""
    metavar: str | None
    """What stands for the value in `--help`. None makes the option a flag."""
    help: str
    """Ends with the default, in parentheses."""
    repeatable: bool = False
    asks_for_model: bool = False
    """Typing it lets pytest make live calls. With no such option, a run of the user's own tests only replays."""
    may_hold_secret: bool = False
    """A message about a bad value does not quote the value."""
    in_files: bool = True
    """An ini file or a study file may set it. If not, it must be given anew for each run."""


class DatasetOptions(TypedDict, total=False):
    """Which data is read, and how its scenarios are rendered."""

    dataset: Annotated[
        PathName | None,
        Option(
            parsers.dataset,
            "official|starter|PATH",
            "PATH is a rendered JSONL, a scenario file or a folder of them (official)",
        ),
    ]
    distractors: Annotated[
        PathName | None,
        Option(parsers.path, "DIR", "the pool of distractors (the data set's own)"),
    ]
    distractor_count: Annotated[
        int | None,
        Option(parsers.whole_number(0), "N", "how many distractors to inject (1)"),
    ]
    wording: Annotated[
        Literal["ours", "paper"] | None,
        Option(parsers.one_of("ours", "paper"), "ours|paper", "the task's instructions around scenario files (ours)"),
    ]


class SelectionOptions(TypedDict, total=False):
    """Which of the data set's items are run."""

    task: Annotated[
        Names | None,
        Option(parsers.list_of(parsers.task), "TASK", "role_assignment or prompt_writing (both)", repeatable=True),
    ]
    seed: Annotated[
        int | str | Iterable[int] | None,
        Option(parsers.list_of(parsers.whole_number(-(2**63))), "N", "shuffle seeds (1,42)", repeatable=True),
    ]
    scenario: Annotated[
        Names | None,
        Option(parsers.list_of(parsers.one_value), "ID", "scenarios (all)", repeatable=True),
    ]
    topology: Annotated[
        Names | None,
        Option(parsers.list_of(parsers.one_value), "NAME", "topologies, by name or alias (all)", repeatable=True),
    ]
    split: Annotated[
        Literal["train", "test"] | None,
        Option(
            parsers.one_of("train", "test"),
            "train|test",
            "a fixed half of the scenarios, balanced over the topologies (both)",
        ),
    ]
    sample: Annotated[
        int | None,
        Option(parsers.whole_number(1), "N", "N scenarios, always the same ones, spread over the topologies (all)"),
    ]
    repeats: Annotated[
        int | None,
        Option(parsers.whole_number(1), "N", "independent samples of each item (1)", asks_for_model=True),
    ]


class ScorerOptions(TypedDict, total=False):
    """How answers are scored."""

    scorer: Annotated[
        Literal["paper", "robust"] | None,
        Option(
            parsers.one_of("paper", "robust"),
            "paper|robust",
            "the scorer (paper on the official set, robust on any other)",
        ),
    ]
    tokenizer: Annotated[
        PathName | None,
        Option(parsers.path, "PATH", "a local tokenizer.json for the paper scorer (the hub's, cached)"),
    ]


class CallOptions(TypedDict, total=False):
    """Which model is called and how, and where its answers are recorded."""

    model: Annotated[
        str | None,
        Option(parsers.model_name, "NAME", "a litellm model name, such as openai/gpt-5.5", asks_for_model=True),
    ]
    api_base: Annotated[
        str | None,
        Option(parsers.url, "URL", "the endpoint (the provider's own)", asks_for_model=True, may_hold_secret=True),
    ]
    api_key_env: Annotated[
        str | None,
        Option(
            parsers.variable_name,
            "VAR",
            "the variable that holds the key (litellm's for that provider)",
            asks_for_model=True,
            may_hold_secret=True,
        ),
    ]
    param: Annotated[
        Parameters | None,
        Option(
            parsers.parameters,
            "KEY=VALUE",
            "a request parameter; VALUE is JSON or else a string (max_tokens=16000)",
            repeatable=True,
            asks_for_model=True,
            may_hold_secret=True,
        ),
    ]
    timeout: Annotated[
        float | None,
        Option(parsers.positive_number, "SECONDS", "for one request (600)", asks_for_model=True),
    ]
    retries: Annotated[
        int | None,
        Option(parsers.whole_number(0), "N", "for one request (8)", asks_for_model=True),
    ]
    stream: Annotated[
        bool | None,
        Option(
            parsers.flag,
            None,
            "ask for streamed answers from the start, for a gateway that closes silent connections",
            asks_for_model=True,
        ),
    ]
    cassettes: Annotated[
        PathName | None,
        Option(parsers.path, "DIR", "where recordings are kept (cassettes)"),
    ]
    record: Annotated[
        Literal["missing", "none", "all"] | None,
        Option(
            parsers.one_of("missing", "none", "all"),
            "missing|none|all",
            "call for what is not recorded, never, or for everything (missing)",
            asks_for_model=True,
        ),
    ]
    allow_secret: Annotated[
        Names | None,
        Option(
            parsers.list_of(parsers.one_value),
            "NAME",
            "let a replay pass though this field's secret, which is not recorded, reaches a model",
            repeatable=True,
        ),
    ]


class GeneratorOptions(TypedDict, total=False):
    """What turns a brief into an answer."""

    generator: Annotated[
        "str | Generator | None",
        Option(
            parsers.generator,
            "MODULE:FUNCTION",
            "also FILE.py:FUNCTION, scratchpad, few-shot, copy-all, random or keyword",
            asks_for_model=True,
        ),
    ]
    system_prompt: Annotated[
        PathName | None,
        Option(parsers.path, "FILE", "a system prompt to send with each request", asks_for_model=True),
    ]
    template: Annotated[
        PathName | None,
        Option(
            parsers.path,
            "FILE",
            "a Jinja2 template to send in place of the benchmark's prompt",
            asks_for_model=True,
        ),
    ]
    example: Annotated[
        Names | None,
        Option(
            parsers.list_of(parsers.one_value),
            "SCENARIO",
            "a worked example for few-shot (one of another topology)",
            repeatable=True,
            asks_for_model=True,
        ),
    ]


class JudgeOptions(TypedDict, total=False):
    """Which model decides what the robust scorer's rules cannot."""

    judge: Annotated[
        str | None,
        Option(
            parsers.model_name,
            "MODEL",
            "a model that looks for the paraphrases and translations that the robust scorer misses",
            asks_for_model=True,
        ),
    ]
    judge_api_base: Annotated[
        str | None,
        Option(
            parsers.url,
            "URL",
            "the judge's endpoint (its provider's own)",
            asks_for_model=True,
            may_hold_secret=True,
        ),
    ]
    judge_api_key_env: Annotated[
        str | None,
        Option(
            parsers.variable_name,
            "VAR",
            "the variable that holds the judge's key (litellm's for its provider)",
            asks_for_model=True,
            may_hold_secret=True,
        ),
    ]
    judge_param: Annotated[
        Parameters | None,
        Option(
            parsers.parameters,
            "KEY=VALUE",
            "a parameter of the judge's requests (max_tokens=16000)",
            repeatable=True,
            asks_for_model=True,
            may_hold_secret=True,
        ),
    ]
    judge_price: Annotated[
        Prices | None,
        Option(
            parsers.price,
            "INPUT,OUTPUT",
            "US dollars for a million of the judge's tokens (litellm's price)",
            asks_for_model=True,
        ),
    ]


class GateOptions(TypedDict, total=False):
    """What the run is held against."""

    baseline: Annotated[
        PathName | None,
        Option(parsers.path, "FILE", "gate against this baseline"),
    ]
    update_baseline: Annotated[
        bool | None,
        Option(parsers.flag, None, "write the run to the baseline", asks_for_model=True),
    ]
    accept: Annotated[
        str | None,
        Option(
            parsers.one_line,
            "REASON",
            "with an update of the baseline: write a run that the gate would not pass, and keep this reason",
            in_files=False,
        ),
    ]
    base: Annotated[
        str | None,
        Option(
            parsers.one_value,
            "GIT_REF",
            "also hold the run against the baseline as it is at this git ref, such as origin/main",
        ),
    ]
    max_repeats: Annotated[
        int | None,
        Option(parsers.whole_number(1), "N", "the most samples that the gate may take of one item (8)"),
    ]
    fail_under: Annotated[
        float | str | None,
        Option(parsers.rate, "RATE", "fail if the combined pass rate is lower, as 0.55 or with a percent sign"),
    ]
    max_drop: Annotated[
        float | str | None,
        Option(parsers.rate, "RATE", "fail if the combined pass rate is more than this below the baseline's"),
    ]


class LimitOptions(TypedDict, total=False):
    """How fast requests go out, and how much they may cost."""

    concurrency: Annotated[
        int | None,
        Option(
            parsers.whole_number(1, MAX_CONCURRENCY),
            "N",
            "requests in flight (1, or the number of xdist workers)",
            asks_for_model=True,
        ),
    ]
    rpm: Annotated[
        float | None,
        Option(parsers.positive_number, "N", "requests a minute, for the whole run", asks_for_model=True),
    ]
    max_cost: Annotated[
        float | str | None,
        Option(parsers.dollars, "USD", "stop before the run could spend more", asks_for_model=True),
    ]
    price: Annotated[
        Prices | None,
        Option(
            parsers.price,
            "INPUT,OUTPUT",
            "US dollars for a million tokens (litellm's price for the model)",
            asks_for_model=True,
        ),
    ]
    batch: Annotated[
        bool | None,
        Option(
            parsers.flag,
            None,
            "send what is not recorded through the batch API of OpenAI or Anthropic: half the price, within 24 hours",
            asks_for_model=True,
        ),
    ]
    dry_run: Annotated[
        bool | None,
        # It pays for nothing, but must look for recordings as the live run would.
        Option(
            parsers.flag,
            None,
            "count and price the requests that would be made, and make none",
            asks_for_model=True,
        ),
    ]


class OutputOptions(TypedDict, total=False):
    """What is shown and written. None of these may ask for a model."""

    label: Annotated[
        str | None,
        Option(parsers.one_line, "TEXT", "the run's name in tables and pages (its model and generator)"),
    ]
    html: Annotated[
        PathName | None,
        Option(parsers.path, "FILE", "write the report as one page"),
    ]
    markdown: Annotated[
        PathName | None,
        Option(parsers.path, "FILE", "write the scoreboard and the verdict as Markdown"),
    ]
    show_misses: Annotated[
        int | None,
        Option(parsers.whole_number(0), "N", "how many misses the terminal explains; -v explains all (3)"),
    ]
    allow_misses: Annotated[
        bool | None,
        Option(parsers.flag, None, "with no gate, report the suite's misses without failing the run"),
    ]


class RunOptions(
    DatasetOptions,
    SelectionOptions,
    ScorerOptions,
    CallOptions,
    GeneratorOptions,
    JudgeOptions,
    GateOptions,
    LimitOptions,
    OutputOptions,
):
    """Every option: the keywords of `evaluate`."""


def options_of(group: type) -> dict[str, Option]:
    """Return the rows of one of the classes above, by name."""
    return {name: get_args(row)[1] for name, row in group.__annotations__.items()}


OPTIONS = options_of(RunOptions)
