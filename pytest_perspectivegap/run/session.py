"""One run. The plugin, `evaluate` and the `study` command each open a `Session`."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from .._support.setting_names import spell
from ..benchmark.datasets import Dataset, load_dataset
from ..benchmark.types import Case, Evaluation, Item
from ..client.client import Client
from ..client.limits import Budget
from ..client.litellm.transport import Transport
from ..client.log import CallLog, UnownedCallError
from ..errors import DryRunError, InputError, NoAnswerError, RunStoppedError
from ..gate.evidence import Criteria
from ..gate.item_check import check_item
from ..gate.mistakes import FragmentNames
from ..gate.wording import failure
from ..generators.ablations import FEW_SHOT, SCRATCHPAD, FewShot, Scratchpad
from ..generators.answers import GeneratorAnswer
from ..generators.loading import is_built_in_generator, name_of
from ..generators.prompter import Prompter
from ..generators.types import Generator
from ..recording.normalizing import RecordingHooks
from ..recording.requests import RequestOrigin
from ..results import Result, Status
from ..scoring.paper.process import PaperProcess
from ..scoring.scorers import make_scorer, scorer_name
from ..scoring.types import Scorer
from .pipeline import FinishedCase, error_result, one_at_a_time, run_case
from .scheduler import Scheduler
from .settings import Settings

if TYPE_CHECKING:
    from .batch_rounds import BatchRounds, Jobs

_READ_AHEAD = 80
"""A replay reads so many answers while the tokenizer loads, and is a tenth faster. Many more finish out of order."""


@dataclass(frozen=True)
class SharedParts:
    """What is slow to load and large to hold. The sessions of a study load each of these once."""

    dataset: Callable[..., Dataset] = field(default_factory=lambda: cache(load_dataset))
    paper_scorer: Callable[[Path | None], PaperProcess] = field(default_factory=lambda: cache(PaperProcess))


class Session:
    """Owns a run's data, scorer, baseline and client. There is one, however many xdist workers there are.

    Items are run by `run_items`, or by `schedule` ahead of pytest, as often as needed until `finish`.
    """

    def __init__(
        self,
        settings: Settings,
        transport: Transport | None = None,
        budget: Budget | None = None,
        shared: SharedParts | None = None,
        hooks: RecordingHooks | None = None,
    ) -> None:
        self.settings = settings
        self._hooks = hooks
        self._is_one_of_several = budget is not None
        self._shared = shared or SharedParts()
        self.client = Client(settings.model_options, transport, budget, settings.judge_options)
        self.paper = self._shared.paper_scorer(settings.tokenizer)
        self.criteria = Criteria()
        """What the gate holds the run against, once the checks before the run have loaded it."""
        self.unrecorded: list[Item] = []
        """The items whose request was known beforehand, and will be sent."""
        self.stopped: str | None = None
        """Why the run ended early, once it has finished."""
        self.notes: dict[str, None] = {}
        """Sentences for the end of the run: the keys, in order and each once."""
        self.results_given = 0
        """How many results `run_items` has had so far, for a display of progress."""
        self.batches: BatchRounds | None = None
        """Set in a run that buys its answers in batches."""
        if settings.batch and settings.model_options.live_calls_allowed:
            from . import batch_rounds

            self.batches = batch_rounds.BatchRounds(self.client)
        self._schedulers: list[Scheduler[FinishedCase]] = []
        self._scheduler_by_name: dict[str, Scheduler[FinishedCase]] = {}

    @cached_property
    def dataset(self) -> Dataset:
        settings = self.settings
        return self._shared.dataset(settings.dataset, settings.distractors, settings.distractor_count, settings.wording)

    @cached_property
    def scorer(self) -> Scorer:
        chosen = make_scorer(self.settings.scorer, self.dataset)
        if chosen.name == self.paper.name:
            return self.paper  # The same scorer, in a process of its own.
        return chosen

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
        if settings.generator:
            return None
        return Prompter(settings.system_prompt, settings.template)

    def prompter(self) -> Prompter | None:
        """Return the generator if it is one of ours that makes one request, which is known beforehand."""
        return self._prompter

    def items(self) -> list[Item]:
        """Return the selected items, in running order."""
        return self._items

    def evaluation(self, item: Item) -> Evaluation:
        return self.dataset.evaluation(item.scenario_id, item.shuffle_seed)

    def case(self, item: Item) -> Case:
        return self.evaluation(item).case(item.task, item.repeat, scorer_name(self.settings.scorer, self.dataset))

    # Running items.

    def run_items(self, items: Sequence[Item], generator: Generator) -> list[Result]:
        """Run distinct items and return their results in order. If the run is stopped, the later ones are lacking.

        An item may have run before, and may be a further sample: one whose `repeat` is beyond the selection's.
        """
        self.schedule({item.id: item for item in items}, generator, self._hooks)
        results = []
        try:
            for item in items:
                finished = self.finished(item.id)
                assert finished is not None
                results.append(finished.result)
                self.results_given += 1
                if isinstance(finished.calls.fault, RunStoppedError):
                    break
                self.release(item.id)
        finally:
            # From the back, so that making room starts none of the items that are left.
            for item in reversed(items):
                self.release(item.id)
        return results

    def schedule(
        self,
        items: Mapping[str, Item],
        generator: Generator,
        hooks: RecordingHooks | None,
        *,
        wait: bool = False,
        origins: Mapping[str, RequestOrigin] | None = None,
    ) -> None:
        """Run these items in the background, under the names given. With `wait`, return only when they are done.

        `origins` gives, by the same names, the tests that their requests are recorded for.
        """
        settings = self.settings
        if wait and settings.fail_fast and not self.batches:
            # Any failure may end the run, so only one round of requests is paid for.
            items = dict(islice(items.items(), settings.concurrency))
        jobs: dict[str, Callable[[], FinishedCase]] = {}
        for name, item in items.items():
            origin = origins[name] if origins else RequestOrigin(item.id, item.repeat)
            jobs[name] = partial(self._finish_case, item, origin, generator, hooks)
        if self.batches:
            jobs = self.batches.wrap(jobs, partial(self._run_all, generator))
        scheduler = Scheduler(
            jobs,
            self._thread_count(generator),
            fail_fast=settings.fail_fast,
            needs_to_run_alone=self._met_untraceable_call,
        )
        self._schedulers.append(scheduler)
        for name in items:
            self._scheduler_by_name[name] = scheduler
        if wait:
            scheduler.wait_until_idle()

    def finished(self, name: str) -> FinishedCase | None:
        """Wait for a scheduled item. Return None if it was not scheduled, or has been released."""
        scheduler = self._scheduler_by_name.get(name)
        if scheduler is None:
            return None
        return scheduler.result(name)

    def release(self, name: str) -> None:
        """Forget a scheduled item, and make room for the next."""
        scheduler = self._scheduler_by_name.pop(name, None)
        if scheduler is not None:
            scheduler.release(name)

    def evaluation_to_judge(self, item: Item) -> Evaluation | None:
        """Return the item's evaluation if a judge has a say in its score."""
        if self.settings.judge and item.task == "prompt_writing":
            return self.evaluation(item)
        return None

    def score(self, item: Item, answer: GeneratorAnswer, status: Status) -> Result:
        if self.settings.dry_run:
            raise DryRunError("dry run: not scored")
        try:
            return Result.scored(item, self.evaluation(item), self.scorer, answer.response, status, answer.prompts)
        except (InputError, RunStoppedError) as error:
            raise self.client.stop(str(error), bad_input=isinstance(error, InputError)) from None

    def gate_failure(self, result: Result) -> str | None:
        """Return why this result fails the gate by itself, if it does."""
        if not self.settings.gated or self.settings.update_baseline:
            return None
        check = check_item(result, self.criteria.baseline, self.scorer.revision, self.settings.judge)
        if not check.fails:
            return None
        return failure(check, check.forbidden_leaks, FragmentNames(self.dataset.find))

    def note(self, text: str) -> None:
        """Keep a sentence for the end of the run, where it is shown once."""
        self.notes[text] = None

    # After the last item.

    def finish(self, announce: Callable[[int], object]) -> None:
        """Send nothing more, and wait until the answers in flight are recorded. Ctrl-C gives them up."""
        if self.client.stopped:  # Read before `drain`, which stops the client too.
            self.stopped = spell(self.client.stopped, self.settings.spelling)
        with contextlib.suppress(KeyboardInterrupt):
            for scheduler in self._schedulers:
                scheduler.cancel()
            self.client.drain(announce)
            for scheduler in self._schedulers:
                scheduler.wait_until_idle()
        # The other runs of a study may be waiting for theirs.
        if self.batches and not self._is_one_of_several:
            open_orders = self.batches.filler.note_on_open_orders()
            if open_orders:
                self.note(open_orders)
        judge_was_asked = any(call.purpose == "judge" for call in self.client.recorder.calls)
        if self.settings.judge and not judge_was_asked and not self.stopped:
            self.note("The judge decided nothing. It serves the task prompt_writing, and checks that pass judge=.")

    def close(self) -> None:
        """End the session's child processes."""
        self.client.close()
        self.paper.close()

    def _thread_count(self, generator: Generator) -> int:
        """Return how many items may be under way at once."""
        concurrency = self.settings.concurrency
        if not is_built_in_generator(generator):  # The user's code may not be safe in more threads than they asked for.
            return concurrency
        if self.settings.fail_fast or (self.unrecorded and concurrency == 1):  # Nothing is to be paid for ahead.
            return concurrency
        if not self.unrecorded and self.scorer is self.paper:
            return concurrency + _READ_AHEAD
        # With spare threads, the next request goes out while the last answer is being scored. The client still holds
        # the limit on requests in flight.
        return concurrency + max(4, concurrency // 4)

    def _finish_case(
        self, item: Item, origin: RequestOrigin, generator: Generator, hooks: RecordingHooks | None
    ) -> FinishedCase:
        log = CallLog(origin, self.client, hooks)
        try:
            result = run_case(self, self.case(item), generator, log, log.model)
        except NoAnswerError as error:
            log.fail(error)
            result = error_result(item, error, log, name_of(generator), self.settings.spelling)
        return FinishedCase(result, log.finish())

    def _run_all(self, generator: Generator, jobs: "Jobs") -> dict[str, FinishedCase]:
        """Run one round of a batch run. If the run ends meanwhile, the later items are lacking."""
        scheduler = Scheduler(jobs, self._thread_count(generator), needs_to_run_alone=self._met_untraceable_call)
        self._schedulers.append(scheduler)
        finished = {}
        for name in jobs:
            case = scheduler.result(name)
            if case is not None:
                finished[name] = case
        return finished

    def _met_untraceable_call(self, finished: FinishedCase) -> bool:
        if not isinstance(finished.calls.fault, UnownedCallError):
            return False
        self.note(one_at_a_time("it makes HTTP calls from threads of its own, which cannot be told apart"))
        return True
