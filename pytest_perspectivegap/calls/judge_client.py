"""The client of a run that has a judge."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ..errors import InputError, NoAnswerError, RunStoppedError
from .client import Client
from .limits import Budget
from .options import ModelOptions
from .pricing import total_cost
from .service import Question, Reply
from .status import ClientStatus, Unsent
from .transports.litellm_transport import Transport

_OWN_SETTING = re.compile(r"(?<=<setting:)(?:model|(api_base|api_key_env|param|price))(?=[=>])")


class ClientWithJudge(Client):
    """Passes the judge's questions to a second client, which has its own model, endpoint and key.

    The two share the budget and the transport. They stop together, and their calls are counted together.
    """

    def __init__(
        self,
        options: ModelOptions,
        judge_options: ModelOptions,
        transport: Transport | None = None,
        budget: Budget | None = None,
    ) -> None:
        super().__init__(options, transport, budget)
        self._judge = Client(judge_options, self._transport, self._budget)

    def ask(self, question: Question) -> Reply:
        if question.purpose != "judge":
            return super().ask(question)
        with self._as_the_judges():
            return self._judge.ask(question)

    def stop(self, reason: str, *, bad_input: bool = False) -> RunStoppedError:
        error = super().stop(reason, bad_input=bad_input)
        self._judge.stop(str(error))
        return error

    def drain(self, announce: Callable[[int], object] = lambda in_flight: None) -> None:
        self.stop("The run has ended.")
        if in_flight := self.status().in_flight:
            announce(in_flight)
        super().drain()
        self._judge.drain()

    def status(self) -> ClientStatus:
        own, judge = super().status(), self._judge.status()
        return replace(
            own,
            calls=own.calls + judge.calls,
            answered=own.answered + judge.answered,
            cost=total_cost([own.cost, judge.cost]),
            in_flight=own.in_flight + judge.in_flight,
            retries=own.retries + judge.retries,
            timeouts=own.timeouts + judge.timeouts,
            waiting_for_other_run=own.waiting_for_other_run + judge.waiting_for_other_run,
            lost_costs=own.lost_costs + judge.lost_costs,
            rate_limit_wait=max(own.rate_limit_wait, judge.rate_limit_wait),
        )

    def unsent(self, earlier: Sequence[Client] = ()) -> list[Unsent]:
        judges = [client._judge for client in earlier if isinstance(client, ClientWithJudge)]
        return super().unsent(earlier) + [replace(each, by_judge=True) for each in self._judge.unsent(judges)]

    def _check_before_paying(self) -> None:
        """No answer is paid for that could not be judged."""
        super()._check_before_paying()
        with self._as_the_judges():
            self._judge.prepare()

    @contextmanager
    def _as_the_judges(self) -> Iterator[None]:
        """Make an error name the judge and its settings, and let it stop the whole run if it stopped the judge."""
        try:
            yield
        except (InputError, NoAnswerError) as error:
            renamed = _OWN_SETTING.sub(lambda name: f"judge_{name[1]}" if name[1] else "judge", str(error))
            message = f"The judge: {renamed}"
            if isinstance(error, RunStoppedError):
                raise self.stop(message, bad_input=self._judge.status().bad_input) from None
            raise type(error)(message) from None
