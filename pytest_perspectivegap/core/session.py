"""One run. The plugin, `evaluate` and the `study` command each open a `Session`."""

import contextlib
import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from ..analysis.baseline import Baseline
from ..analysis.item_check import check_item
from ..analysis.results import Result, Status
from ..benchmark.datasets import Dataset, load_dataset
from ..benchmark.downloads import TOKENIZER
from ..benchmark.types import Case, Evaluation, Item
from ..calls.client import Client
from ..calls.judge_client import ClientWithJudge
from ..calls.limits import Budget
from ..calls.log import CallLog, UnownedCallError
from ..calls.normalizing import RecordingHooks
from ..calls.transports.litellm_transport import Transport
from ..calls.types import RequestOrigin
from ..errors import DryRunError, InputError, NoAnswerError, RunStoppedError
from ..files import check_writable, safe_name
from ..generators.ablations import FEW_SHOT, SCRATCHPAD, FewShot, Scratchpad
from ..generators.answers import GeneratorAnswer
from ..generators.loading import is_ours, name_of
from ..generators.prompter import Prompter
from ..generators.types import Generator
from ..scoring.paper.process import PaperProcess
from ..scoring.scorers import make_scorer
from ..scoring.types import Scorer
from ..setting_names import setting, spell
from .pipeline import error_result, one_at_a_time, run_case
from .scheduler import Scheduler
from .settings import Settings

logger = logging.getLogger(__name__)

_REPLAY_THREADS = 200


@dataclass(frozen=True)
class FinishedCase:
    """What the scheduler gives back. If the result is an error, `log.fault` is its cause."""

    result: Result
    log: CallLog


@dataclass(frozen=True)
class SharedParts:
    """What is slow to load and large to hold. The sessions of a study load each of these once."""

    dataset: Callable[..., Dataset] = field(default_factory=lambda: cache(load_dataset))
    paper_scorer: Callable[[Path | None], PaperProcess] = field(default_factory=lambda: cache(PaperProcess))


class Session:
    """Owns a run's data, scorer, baseline and client. There is one, however many xdist workers there are."""

    def __init__(
        self,
        settings: Settings,
        transport: Transport | None = None,
        budget: Budget | None = None,
        shared: SharedParts | None = None,
        hooks: RecordingHooks | None = None,
    ) -> None:
        self.settings, self._hooks = settings, hooks
        self._shared = shared or SharedParts()
        self.client = (
            ClientWithJudge(settings.model_options, settings.judge_options, transport, budget)
            if settings.judge
            else Client(settings.model_options, transport, budget)
        )
        self.baseline: Baseline | None = None
        self.unrecorded: list[Item] = []
        """The items whose request was known beforehand, and will be sent."""
        self.stopped: str | None = None
        """Why the run ended early, once it has finished."""
        self.notes: dict[str, None] = {}
        self._paper = self._shared.paper_scorer(settings.tokenizer)
        self._schedulers: list[Scheduler[Any]] = []

    @cached_property
    def dataset(self) -> Dataset:
        settings = self.settings
        return self._shared.dataset(settings.dataset, settings.distractors, settings.distractor_count, settings.wording)

    @cached_property
    def scorer(self) -> Scorer:
        chosen = make_scorer(self.settings.scorer, self.dataset)
        return self._paper if chosen.name == self._paper.name else chosen

    @cached_property
    def _items(self) -> list[Item]:
        return self.settings.selection.items(self.dataset)

    @cached_property
    def _prompter(self) -> Prompter | None:
        settings = self.settings
        if settings.generator == FEW_SHOT:
            return FewShot.of(self.dataset, settings.example)
        if settings.generator == SCRATCHPAD:
            return Scratchpad()
        return None if settings.generator else Prompter(settings.system_prompt, settings.template)

    # Before the first item.

    def prompter(self) -> Prompter | None:
        """Return the generator if it is one of ours that makes one request, which is known beforehand."""
        return self._prompter

    def items(self) -> list[Item]:
        """Return the selected items, in running order."""
        return self._items

    def start_early(self) -> None:
        """Begin the slow loading that a run of the whole selection will need, while pytest gets ready.

        Measured with benchmarks/speed.py, this takes 1.4 s, or 3.5%, off a live run at `-n 16`.
        """
        settings = self.settings
        at_hand = settings.tokenizer or (settings.dataset == "official" and TOKENIZER.cached())
        if at_hand and settings.scorer != "robust" and settings.task != ("role_assignment",) and not settings.dry_run:
            self._paper.start()
        first_run = settings.record == "all" or not (settings.cassettes / safe_name(settings.model or "")).exists()
        if first_run and settings.model and settings.predictable and settings.model_options.live_calls_allowed:
            self.client.start()

    def check(self, scored: Collection[Item], predictable: Sequence[Item]) -> None:
        """Raise `InputError` for all that can be found wrong before anything is paid for.

        `scored` are the items that will give a result, and `predictable` those that the prompter will answer.
        """
        settings = self.settings
        if settings.judge and (self.scorer is self._paper if scored else settings.scorer == "paper"):
            raise InputError(
                f"The paper scorer gives the paper's own figures, so it takes no {setting('judge')}. "
                f"Leave the judge out, or add {setting('scorer', 'robust')}."
            )
        for scenario in self.dataset.scenarios.values() if scored else ():
            self.notes |= dict.fromkeys(scenario.notes)
        # Building each request finds a broken template or a missing model. If nothing can be paid for, one is enough.
        live = settings.model_options.live_calls_allowed
        unrecorded = [item for item in (predictable if live else predictable[:1]) if not self._is_recorded(item)]
        if settings.dry_run:
            return
        if unrecorded and live:
            self.unrecorded = unrecorded
            self.client.start()  # litellm is imported in its own process while the rest is checked here.
        self._load_baseline(bool(scored))
        if scored:
            self._check_outputs()
        if any(item.task == "prompt_writing" for item in scored) and self.scorer is self._paper:
            loading = self._paper.start()
            if self.unrecorded or not predictable:  # A replay pays for nothing, so it need not wait.
                loading.result()
        if self.unrecorded:
            self.client.prepare()
        logger.info("%d items to score, %d known requests to send", len(scored), len(self.unrecorded))

    # Running items.

    def run_all(self, generator: Generator) -> Iterator[FinishedCase]:
        """Run every selected item, and yield them in order until the run is stopped."""
        scheduler = self.schedule({item.id: item for item in self.items()}, generator)
        for item in self.items():
            yield (finished := scheduler.result(item.id))
            if isinstance(finished.log.fault, RunStoppedError):
                return
            scheduler.release(item.id)

    def schedule(
        self, items: Mapping[str, Item], generator: Generator, hooks: RecordingHooks | None = None
    ) -> Scheduler[FinishedCase]:
        """Begin to run these items in the background, under the names given."""
        settings = self.settings
        scheduler = Scheduler(
            {name: partial(self._finish_case, item, generator, hooks or self._hooks) for name, item in items.items()},
            self._threads(generator),
            fail_fast=settings.fail_fast,
            needs_to_run_alone=self._met_untraceable_call,
        )
        self._schedulers.append(scheduler)
        return scheduler

    def fetch_ahead(self, items: Mapping[str, Item], prompter: Prompter) -> Scheduler[Any]:
        """Begin to fetch the answers to these items, for xdist's workers, which run and score the items themselves."""

        def fetch(item: Item) -> None:
            prompter(self.case(item).brief, CallLog(RequestOrigin(item.id, item.repeat), self.client).model)

        jobs = {name: partial(fetch, item) for name, item in items.items()}
        self._schedulers.append(Scheduler(jobs, self._threads(prompter), fail_fast=self.settings.fail_fast))
        return self._schedulers[-1]

    def case(self, item: Item) -> Case:
        return self._evaluation(item).case(item.task, item.repeat)

    def evaluation_to_judge(self, item: Item) -> Evaluation | None:
        """Return the item's evaluation if a judge has a say in its score."""
        return self._evaluation(item) if self.settings.judge and item.task == "prompt_writing" else None

    def score(self, item: Item, answer: GeneratorAnswer, status: Status) -> Result:
        if self.settings.dry_run:
            raise DryRunError("dry run: not scored")
        try:
            return Result.scored(item, self._evaluation(item), self.scorer, answer.response, status, answer.prompts)
        except (InputError, RunStoppedError) as error:
            raise self.client.stop(str(error), bad_input=isinstance(error, InputError)) from None

    def gate_failure(self, result: Result) -> str | None:
        """Return why this result fails the gate by itself, if it does."""
        if not self.settings.gated or self.settings.update_baseline:
            return None
        return check_item(result, self.baseline, self.scorer.revision, self.settings.judge).failure

    def note(self, text: str) -> None:
        """Keep a sentence for the end of the run, where it is shown once."""
        self.notes[text] = None

    # After the last item.

    def finish(self, announce: Callable[[int], object]) -> None:
        """Send nothing more, and wait until the answers in flight are recorded. Ctrl-C gives them up."""
        self.stopped = self.client.stopped and spell(self.client.stopped, self.settings.door)
        with contextlib.suppress(KeyboardInterrupt):
            for scheduler in self._schedulers:
                scheduler.cancel()
            self.client.drain(announce)
            for scheduler in self._schedulers:
                scheduler.wait_until_idle()
        asked = any(call.purpose == "judge" for call in self.client.status().calls)
        if self.settings.judge and not (asked or self.stopped):
            self.note("The judge decided nothing. It serves the task prompt_writing, and checks that pass judge=.")

    def close(self) -> None:
        """End the session's child processes."""
        self.client.close()
        self._paper.close()

    def _threads(self, generator: Generator) -> int:
        concurrency = self.settings.concurrency
        if not is_ours(generator) or self.settings.fail_fast or (self.unrecorded and concurrency == 1):
            return concurrency
        # With spare threads, the next request goes out while the last answer is being scored, and a replay reads its
        # recordings while the tokenizer loads. The client still holds the limit on requests in flight.
        return concurrency + (concurrency // 4 + 1 if self.unrecorded else _REPLAY_THREADS)

    def _finish_case(self, item: Item, generator: Generator, hooks: RecordingHooks | None) -> FinishedCase:
        log = CallLog(RequestOrigin(item.id, item.repeat), self.client, hooks)
        try:
            return FinishedCase(run_case(self, self.case(item), generator, log, log.model), log)
        except NoAnswerError as error:
            log.fail(error)
            return FinishedCase(error_result(item, error, log, name_of(generator), self.settings.door), log)

    def _met_untraceable_call(self, finished: FinishedCase) -> bool:
        if met := isinstance(finished.log.fault, UnownedCallError):
            self.note(one_at_a_time("it makes HTTP calls from threads of its own, which cannot be told apart"))
        return met

    def _evaluation(self, item: Item) -> Evaluation:
        return self.dataset.evaluation(item.scenario_id, item.shuffle_seed)

    def _is_recorded(self, item: Item) -> bool:
        assert self._prompter is not None
        messages = self._prompter.messages(self.case(item).brief)
        return self.client.is_recorded(RequestOrigin(item.id, item.repeat), messages)

    def _load_baseline(self, any_scored: bool) -> None:
        path, updating = self.settings.baseline, self.settings.update_baseline
        if path is None or ((updating or not any_scored) and not path.exists()):
            return
        if not path.exists():
            raise InputError(f"There is no baseline at {path}. To write it, add {setting('update_baseline')}.")
        baseline = Baseline.load(path)
        if any_scored:
            digests = {item.evaluation_id: self._evaluation(item).digest for item in self.items()}
            baseline.check_fits(path, self.scorer.name, self.dataset.scenarios, digests, updating=updating)
            if baseline.lacks_answers:
                baseline = baseline.with_recordings(self.client.recorded_calls())
        self.baseline = baseline

    def _check_outputs(self) -> None:
        settings = self.settings
        for path in (settings.html, settings.markdown, settings.baseline if settings.update_baseline else None):
            if path and path.is_dir():
                raise InputError(f"{path} is a folder, and a file is to be written there")
            if path and not path.exists():
                check_writable(path.parent)
