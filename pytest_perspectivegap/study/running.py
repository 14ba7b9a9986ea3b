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
from ..generators.loading import is_ours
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
        transport, budget, shared = LiteLLMTransport(), Budget(runs[0].max_cost), SharedParts()
        self.sessions = [Session(settings, transport, budget, shared) for settings in runs]
        self.variants: list[Variant] = []
        self._interrupted = False

    def check(self, folders: list[Path]) -> None:
        """Raise one `InputError` for all that can be found wrong without paying. Generators are in `folders`."""
        problems = defaultdict(list)
        for session in self.sessions:
            label = str(session.settings.label)
            try:
                generator = check_session(session, folders)
                # The requests of a user's generator are not known beforehand, but a new model will surely be asked.
                if not is_ours(generator) and session.client.recorder.starts_afresh:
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

    def _naming(self, labels: Sequence[str]) -> str:
        if len(labels) == len(self.sessions) > 1:
            return "Every run"
        return repr(labels[0]) + (f" and {plural(len(labels) - 1, 'other run')}" if labels[1:] else "")

    def _queues(self) -> dict[str, list[Variant]]:
        """Group the runs that must go one after another.

        Those are the runs of one provider, so that `concurrency` and `rpm` hold for it. The runs of users' generators
        also take turns, since that code may not be safe in threads.
        """
        with_users_code = {_provider(each.session.settings) for each in self.variants if not is_ours(each.generator)}
        queues = defaultdict(list)
        for variant in self.variants:
            provider = _provider(variant.session.settings)
            queues[min(with_users_code) if provider in with_users_code else provider].append(variant)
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
    options = settings.model_options
    return (options.address or options.provider) if options.model else ""
