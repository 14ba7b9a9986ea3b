"""Running a study: a `Session` for each run, under one cap, with the providers side by side."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .._support.text import plural
from ..client.limits import Budget
from ..client.litellm.transport import LiteLLMTransport
from ..errors import InputError
from ..generators.loading import is_built_in_generator
from ..generators.types import Generator
from ..run.conclusion import conclude
from ..run.evaluation import check_session, run_session
from ..run.outputs import write_outputs
from ..run.progress import waiting_line
from ..run.run_report import RunReport
from ..run.scheduler import Scheduler
from ..run.session import Session, SharedParts
from ..run.settings import Settings
from ..run.signals import interrupt_on_termination

MAX_ITEMS = 200_000
"""Over all the runs. The table and the page need every result in memory."""


@dataclass
class Variant:
    """One run of a study."""

    label: str
    session: Session
    generator: Generator
    report: RunReport | None = None
    """Set when the run has ended, also if it failed."""


class Study:
    """Checks all of its runs first, and then makes them."""

    def __init__(self, runs: Sequence[Settings]) -> None:
        transport = LiteLLMTransport()
        budget = Budget(runs[0].max_cost)
        shared = SharedParts()
        self.sessions = [Session(settings, transport, budget, shared) for settings in runs]
        self.variants: list[Variant] = []
        self._interrupted = False

    def check(self, folders: list[Path]) -> None:
        """Raise one `InputError` for all that can be found wrong without paying. Generators are in `folders`."""
        self._check_size()
        problems = defaultdict(list)
        for session in self.sessions:
            label = str(session.settings.label)
            try:
                generator = check_session(session, folders)
                # The requests of a user's generator are not known beforehand, but a new model will surely be asked.
                if not is_built_in_generator(generator) and session.client.recorder.starts_afresh:
                    session.client.prepare()
                self.variants.append(Variant(label, session, generator))
            except InputError as error:
                problems[str(error)].append(label)
        if problems:
            lines = (f"{self._naming(labels)}: {problem}" for problem, labels in problems.items())
            raise InputError("\n".join(["Nothing was sent, since the study has a problem.", *lines]))

    def run(self, say: Callable[[str], object], on_end: Callable[[Variant], object]) -> None:
        """Make every run, and call `on_end` for each as it ends. After Ctrl-C, the answers in flight are recorded."""
        jobs = {name: partial(self._run_in_turn, queue, say, on_end) for name, queue in self._queues().items()}
        with interrupt_on_termination():
            scheduler = Scheduler(jobs, len(jobs))
            try:
                for name in jobs:
                    scheduler.result(name)
            except BaseException:
                self._interrupted = True
                for session in self.sessions:
                    session.client.interrupt()
                if in_flight := sum(len(session.client.in_flight) for session in self.sessions):
                    say(waiting_line(in_flight))
                with contextlib.suppress(KeyboardInterrupt):
                    for session in self.sessions:
                        session.client.drain()
                raise

    def close(self) -> None:
        """End the child processes, which the sessions share."""
        for session in self.sessions:
            session.close()

    def _check_size(self) -> None:
        item_count = 0
        for session in self.sessions:
            with contextlib.suppress(InputError):  # The run's own check reports this, with its label.
                item_count += len(session.items())
            if item_count > MAX_ITEMS:
                raise InputError(
                    f"The study has more than {MAX_ITEMS:,} items in all, which is the limit. Split it into several"
                )

    def _naming(self, labels: Sequence[str]) -> str:
        """Name the runs that have a problem, in a few words."""
        if len(labels) == 1:
            return repr(labels[0])
        if len(labels) == len(self.sessions):
            return "Every run"
        return f"{labels[0]!r} and {plural(len(labels) - 1, 'other run')}"

    def _queues(self) -> dict[str, list[Variant]]:
        """Group the runs that must go one after another.

        Those are the runs of one provider, so that `concurrency` and `rpm` hold for it. The runs of users' generators
        also take turns, since that code may not be safe in threads.
        """
        providers_with_users_code = set()
        for variant in self.variants:
            if not is_built_in_generator(variant.generator):
                providers_with_users_code.add(_provider(variant.session.settings))
        queues = defaultdict(list)
        for variant in self.variants:
            queue_name = _provider(variant.session.settings)
            if variant.session.batches and is_built_in_generator(variant.generator):
                queue_name = f"batch of {variant.label}"  # It may wait for a day, and needs no turn.
            elif queue_name in providers_with_users_code:
                queue_name = min(providers_with_users_code)
            queues[queue_name].append(variant)
        return queues

    def _run_in_turn(
        self, queue: Sequence[Variant], say: Callable[[str], object], on_end: Callable[[Variant], object]
    ) -> None:
        for variant in queue:
            session = variant.session

            def say_labelled(line: str, label: str = variant.label) -> None:
                if not self._interrupted:
                    say(f"{label}: {line.removeprefix('PerspectiveGap: ')}")

            try:
                report = run_session(session, variant.generator, say_labelled)
            except InputError as error:  # Such as a key that the provider refuses. The other runs go on.
                session.stopped = str(error)
                report = conclude(session, [], len(session.items()))
                write_outputs(session, report)
            if self._interrupted:
                return
            variant.report = report
            on_end(variant)


def _provider(settings: Settings) -> str:
    """Return the address or the name of the provider that a run asks, or nothing if it has no model."""
    options = settings.model_options
    if not options.model:
        return ""
    return options.address or options.provider
