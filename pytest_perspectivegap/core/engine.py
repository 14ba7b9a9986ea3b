"""The one object that owns the data, the scorer, the baseline and the model. xdist workers call it from afar."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

from ..analysis.baseline import Baseline
from ..analysis.item_check import check_item
from ..analysis.results import Result, Status
from ..benchmark.datasets import Dataset, load_dataset
from ..benchmark.types import TASKS, Case, Evaluation, Item
from ..calls.client import Client
from ..calls.service import Question
from ..calls.types import Call, RequestOrigin
from ..errors import InputError
from ..files import check_writable
from ..generators.answers import Submission
from ..rpc import ConnectionLostError
from ..scoring.paper.process import PaperProcess
from ..scoring.scorers import make_scorer
from ..scoring.types import Scorer
from ..setting_names import setting
from .plan import Plan
from .prefetch import Prefetcher
from .settings import Settings


class Engine:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.service = Client(settings.model)
        self.ask, self.reserve, self.settle = self.service.ask, self.service.reserve, self.service.settle
        self.interrupt = self.service.interrupt
        self.plan: Plan | None = None
        self.started = False
        self.to_buy = 0
        """How many requests were known at the start to be unrecorded."""
        self.baseline: Baseline | None = None
        self.notes: dict[str, None] = {}
        self._prefetcher: Prefetcher | None = None
        self._paper = PaperProcess(settings.tokenizer)
        self._scorer_lock = threading.Lock()
        self._loading = threading.Lock()

    @cached_property
    def dataset(self) -> Dataset:
        return load_dataset(self.settings.dataset, self.settings.distractors, self.settings.distractor_count)

    @cached_property
    def scorer(self) -> Scorer:
        chosen = make_scorer(self.settings.scorer, self.dataset)
        return self._paper if chosen.name == self._paper.name else chosen

    @cached_property
    def _items(self) -> list[Item]:
        return self.settings.selection.items(self.dataset)

    # What a test process asks for.

    def get_settings(self) -> Settings:
        return self.settings

    def items(self) -> list[Item]:
        with self._loading:
            return self._items

    def case(self, item: Item) -> Case:
        return self._evaluation(item).case(item.task, item.repeat)

    def submit(self, plan: Plan) -> None:
        """Every worker collects the same tests, so the first plan stands."""
        self.plan = self.plan or plan

    def note(self, text: str) -> None:
        self.notes[text] = None

    def score(
        self,
        item: Item,
        submission: Submission,
        calls: tuple[Call, ...],
        status: Status,
        generator: str | None,
        test: str | None,
    ) -> tuple[Result, str | None]:
        """The result, and how it regressed against the baseline, if it did."""
        evaluation = self._evaluation(item)
        try:
            with self._scoring():
                result = Result.scored(item, evaluation, self.scorer, submission.response, status, submission.prompts)
        except InputError as error:
            raise self.service.stop(str(error), bad_input=True) from None
        result = replace(result, calls=calls, generator=generator, test=test)
        if not self.settings.gated or self.settings.update_baseline:
            return result, None
        return result, check_item(result, self.baseline, self.scorer.revision).failure

    # What the controller does.

    def warm_up(self) -> None:
        """Begin the slow loading that a run of the whole selection is sure to need, while pytest gets ready."""
        settings, options = self.settings, self.settings.model
        official = settings.dataset == "official" or settings.tokenizer is not None
        writes = "prompt_writing" in (settings.selection.tasks or TASKS)
        if (settings.scorer == "paper" or (official and not settings.scorer)) and writes and not options.dry_run:
            self._paper.warm_up()

    def start(self) -> None:
        """Check all that can be checked, and only then begin to pay."""
        assert self.plan is not None
        options = self.settings.model
        questions = map(self._question, self.plan.predictable)
        recorded = [self.service.is_recorded(each.origin, each.messages) for each in questions]
        unrecorded = [item for item, found in zip(self.plan.predictable, recorded, strict=True) if not found]
        buying = bool(unrecorded) and options.live_calls_allowed
        if buying:
            self.service.start()  # litellm is imported there while the rest is checked here.
        if not options.dry_run:
            self._load_baseline()
        if self.plan.scored and not options.dry_run:
            self._check_outputs()
            if self.scorer is self._paper and any(item.task == "prompt_writing" for item in self.plan.scored.values()):
                with self._scoring():
                    self._paper.load()
        if buying:
            self.service.prepare()
            self.to_buy = len(unrecorded)
            if options.concurrency > 1:
                prompts = [(item.id, partial(self._question, item)) for item in unrecorded]
                self._prefetcher = Prefetcher(self.service, prompts, self.settings.cautious)
        self.started = True

    def close(self) -> None:
        self.service.close()
        self._paper.close()

    def item_finished(self, item: Item) -> None:
        if self._prefetcher:
            self._prefetcher.item_finished(item.id)

    @contextlib.contextmanager
    def _scoring(self) -> Iterator[None]:
        try:
            with self._scorer_lock:
                yield
        except ConnectionLostError:
            raise self.service.stop("The process that holds the tokenizer ended. Run again to resume.") from None

    def _evaluation(self, item: Item) -> Evaluation:
        return self.dataset.evaluation(item.scenario_id, item.shuffle_seed)

    def _question(self, item: Item) -> Question:
        messages = self.settings.prompter.messages(self.case(item).brief)
        return Question(RequestOrigin(item.id, item.repeat), messages)

    def _load_baseline(self) -> None:
        assert self.plan is not None
        path, updating = self.settings.baseline, self.settings.update_baseline
        if path is None or ((updating or not self.plan.scored) and not path.exists()):
            return
        if not path.exists():
            raise InputError(f"There is no baseline at {path}. To write it, add {setting('update_baseline')}.")
        baseline = Baseline.load(path)
        if self.plan.scored:
            digests = {item.evaluation_id: self._evaluation(item).digest for item in self.items()}
            baseline.check_fits(path, self.scorer.name, self.dataset.scenarios, digests, updating=updating)
            if baseline.lacks_answers:
                baseline = baseline.with_recordings(self.service.recorded_calls())
        self.baseline = baseline

    def _check_outputs(self) -> None:
        settings = self.settings
        for path in (settings.html, settings.markdown, settings.baseline if settings.update_baseline else None):
            if path and path.is_dir():
                raise InputError(f"{path} is a folder, and a file is to be written there")
            if path and not path.exists():
                check_writable(path.parent)
