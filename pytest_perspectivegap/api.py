"""The Python API, which does not import pytest.

`evaluate` runs the benchmark, and `load` reads a saved run. `load_cases` and `score_answer` are the two ends of a run,
for a loop of the user's own.
"""

import contextlib
import os
import sys
import warnings
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Unpack

from ._support.caching import once
from ._support.setting_names import spell
from ._support.subprocess_server import keeping_warm
from ._support.text import excerpt
from .benchmark.datasets import load_dataset
from .benchmark.types import Case
from .errors import InputError, NoAnswerError, PerspectiveGapError, RunStoppedError
from .interchange.labels import labels
from .interchange.loading import LoadOptions, read_runs
from .options.table import DatasetOptions, RunOptions, ScorerOptions, SelectionOptions, options_of
from .recording.normalizing import RecordingHooks
from .results import Result
from .run.evaluation import check_session, run_session
from .run.host import restoring_host
from .run.outputs import withdraw_outputs
from .run.pipeline import error_message, score_in_memory
from .run.run_report import RunReport
from .run.session import Session
from .run.settings import Settings, parse_settings
from .scoring.scorers import scorer_name, scorer_named

_shared_scorer = once(scorer_named)  # A tokenizer takes a second to load.


class _LoadKeywords(DatasetOptions, ScorerOptions):
    """The options that say what saved answers are scored against."""


class _CaseKeywords(DatasetOptions, SelectionOptions):
    """The options that say which cases there are."""


def evaluate(
    *,
    progress: bool = True,
    normalize: Callable[[str], str | None] | None = None,
    ignore_host: Callable[[str, int], bool] | None = None,
    **options: Unpack[RunOptions],
) -> RunReport:
    """Run the benchmark, and return its results.

    Answers are recorded in `cassettes/`, under the working directory, where pytest finds them too. What is recorded
    is replayed, and the rest is paid for.

    Args:
        progress: Whether to print lines of progress to standard error.
        normalize: Returns a request's text without what changes between runs, as the pytest hook of that name does.
        ignore_host: Returns True for a host and port whose requests are neither recorded nor replayed.
        **options: The pytest options without `--pg-`, and with `_` for `-`. `param` is a mapping, and `generator`
            may be a function.

    Returns:
        The results, their figures and the gate's verdict. An item with no answer raises nothing: its result is an
        error, and the run has no combined pass rate.

    Raises:
        InputError: A setting or the data is wrong. Nothing has been paid for.
        RunStoppedError: The whole run had to end, as at the spending cap. Its `run` holds what was done.

    Example:
        ```python
        run = evaluate(model="openai/gpt-5.5", dataset="starter", sample=5, max_cost=2)
        print(run.summary.combined_pass_rate)
        ```
    """
    folder = Path.cwd()
    say = _print_progress if progress else _print_nothing
    with _settings_spelled_as_keywords(), restoring_host():
        defaults = {"cassettes": folder / "cassettes"}
        settings = Settings.of(defaults, parse_settings(options, folder))
        withdraw_outputs(settings.outputs)
        session = Session(settings, hooks=RecordingHooks.of(normalize, ignore_host))
        try:
            generator = check_session(session, [folder])
            report = run_session(session, generator, say)
        finally:
            with keeping_warm():  # So the next call need not import litellm, or load the tokenizer, again.
                session.close()
    if report.stopped:
        error = RunStoppedError(report.stopped)
        error.run = report
        raise error
    for problem in report.problems:
        warnings.warn(problem, stacklevel=2)
    return report


def load(path: str | os.PathLike[str], *, model: str | None = None, **options: Unpack[_LoadKeywords]) -> RunReport:
    """Read a saved run, and score its answers afresh.

    Args:
        path: Whatever `perspectivegap score` reads: our JSON report, another runner's output, or a folder of them.
        model: Picks one run from a file of several.
        **options: `dataset`, `distractors`, `distractor_count`, `wording`, `scorer` and `tokenizer`. Those that are
            left out follow our JSON report, or else the official set.

    Returns:
        The run, with no gate. Anything irregular in the file is a Python warning.

    Raises:
        InputError: The file cannot be read, or does not hold exactly one run.

    Example:
        ```python
        rows = load("run.json", scorer="robust").rows()
        ```
    """
    notes: list[str] = []
    with _settings_spelled_as_keywords():
        _check_keywords("load", options, [*options_of(_LoadKeywords), "model"])
        values = parse_settings({**options, "model": model}, Path.cwd())
        if "model" in values:
            values["model"] = [values["model"]]
        runs = read_runs([Path(path).expanduser()], LoadOptions(**values), split_tasks=True, warn=notes.append)
        if len(runs) > 1:
            names = excerpt(", ".join(labels(runs)), 300)
            raise InputError(f"{path} holds {len(runs)} runs: {names}. Give one run's files, or choose with model=NAME")
    for note in notes:
        warnings.warn(note.removeprefix("warning: "), stacklevel=2)
    return RunReport(runs[0].run)


def load_cases(**options: Unpack[_CaseKeywords]) -> list[Case]:
    """Return the cases that a run would put to a model, in the same order.

    Args:
        **options: The keywords of `evaluate` that choose data: `dataset`, `task`, `split`, `seed`, `scenario`,
            `topology`, `sample`, `repeats`, `distractors`, `distractor_count` and `wording`.

    Returns:
        The cases. Give each one's `brief` to your code, and the case with the answer to `score_answer`.

    Raises:
        InputError: A setting or the data is wrong.

    Example:
        ```python
        cases = load_cases(dataset="starter", task="prompt_writing", split="train")
        print(cases[0].brief.prompt)
        ```
    """
    with _settings_spelled_as_keywords():
        _check_keywords("load_cases", options, options_of(_CaseKeywords))
        settings = Settings.of(parse_settings(options, Path.cwd()))
        dataset = load_dataset(settings.dataset, settings.distractors, settings.distractor_count, settings.wording)
        scorer = scorer_name(None, dataset)
        cases = []
        for item in settings.selection.items(dataset):
            evaluation = dataset.evaluation(item.scenario_id, item.shuffle_seed)
            cases.append(evaluation.case(item.task, item.repeat, scorer))
    return cases


def score_answer(case: Case, answer: object, **options: Unpack[ScorerOptions]) -> Result:
    """Score one answer as a run would, in memory. It calls no model, and many threads may call it at once.

    Args:
        case: One of the cases from `load_cases`.
        answer: Whatever a generator may return: a model's text, or a mapping from each role to its prompt, its chat
            messages or its fragment ids.
        **options: `scorer` is `"paper"` or `"robust"`; the default is the first for the official set, and else the
            second. `tokenizer` is a local `tokenizer.json` for `paper`.

    Returns:
        The result. Its `metrics` can serve as a reward, and the `explanation` of a miss as feedback. If `answer` is
        none of the above, the result is an error: it has an `error` and no metrics.

    Raises:
        InputError: A keyword is wrong, or the tokenizer cannot be loaded.

    Example:
        ```python
        for case in load_cases(dataset="starter", task="prompt_writing"):
            result = score_answer(case, my_prompts(case.brief))
            print(result.metrics["net_match_score"], result.explanation)
        ```
    """
    if not isinstance(case, Case):
        raise TypeError(f"score_answer() takes a Case from load_cases(), then the answer, not a {type(case).__name__}")
    with _settings_spelled_as_keywords():
        _check_keywords("score_answer", options, options_of(ScorerOptions))
        chosen = parse_settings(options, Path.cwd())
        scorer = _shared_scorer(chosen.get("scorer", case.scorer), chosen.get("tokenizer"))
        try:
            return score_in_memory(case, answer, scorer)
        except NoAnswerError as error:
            return Result(case.item, "error", error=error_message(error, "python"))


def _check_keywords(function: str, given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise InputError(f"{function}() takes no {name!r}. It takes {', '.join(known)}")


def _print_progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _print_nothing(line: str) -> None:
    pass


@contextlib.contextmanager
def _settings_spelled_as_keywords() -> Iterator[None]:
    """Make an error that leaves the block say `max_cost`, where pytest would say `--pg-max-cost`."""
    try:
        yield
    except PerspectiveGapError as error:
        message = spell(str(error), "python")
        raise type(error)(message) from None
