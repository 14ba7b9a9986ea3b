"""Buying answers in batches, waiting for them, and recording them as if each had been asked by itself.

An `Order` is our note on disk of one batch. It is saved before the batch is bought, so a run that is killed at any
point leaves enough for the next to collect that batch, and not buy it again.
"""

import contextlib
import json
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from .._support.setting_names import setting
from .._support.text import excerpt, plural
from ..client.batch_queue import QueuedRequest, batch_request_id
from ..client.client import Client
from ..client.pricing import Price, Size
from ..client.replies import read_reply
from ..client.types import Fault
from ..errors import InputError, RunStoppedError
from ..secrets.redactor import REDACTOR
from ..wire.batches import BatchApi, BatchResult, BatchStatus, batch_api_for, shared_headers
from ..wire.exchange import Exchange, HttpRequest
from .connection import Connection, RefusedError
from .orders import Order, OrderFolder

FIRST_POLL_SECONDS = 1.0
_LONGEST_POLL_SECONDS = 60.0
_POLLS_TO_CREATE = 20
"""For how many times `FIRST_POLL_SECONDS` after its order was saved a batch may still turn up at the provider."""
# Both are within each provider's limits.
_MOST_REQUESTS = 50_000
_MOST_BYTES = 150_000_000


@dataclass(repr=False)
class _WantedRequest:
    """A request that has no answer yet, as it would go out by itself."""

    queued: QueuedRequest
    http: HttpRequest
    price: Price | None
    most_cost: float


@dataclass(repr=False)
class _Batch:
    """An order that this run waits for."""

    order: Order
    api: BatchApi
    wanted: dict[str, _WantedRequest]
    """By id, those of its requests that this run wants."""
    candidates: list[str]
    """The batch's id. If that was lost, the ids of all batches that it may be."""
    ended: dict[str, BatchStatus] = field(default_factory=dict)
    """By id, the candidates that have ended."""

    @property
    def most_cost(self) -> float:
        return sum(wanted.most_cost for wanted in self.wanted.values())


class BatchFiller:
    """Records the answers to a run's queued requests. Only one thread may use it at a time."""

    def __init__(self, client: Client, announcements: deque[str]) -> None:
        self._client = client
        self._budget = client.limits.budget
        self._connection = Connection(client)
        self._orders = OrderFolder(client.options.cassettes)
        self._announcements = announcements
        self._most_requests = _MOST_REQUESTS
        self._wanted: dict[str, _WantedRequest] = {}
        """By id, the requests that have no answer and are in no open batch."""
        self._open: list[_Batch] = []
        """The batches whose worst cost is set aside, and that are not collected yet."""
        self.progress: str | None = None
        """How far the open batches are."""

    def fill(self, queued: Sequence[QueuedRequest]) -> None:
        """Return once each request is recorded or has failed. Raise if the run must stop; open batches are kept."""
        self._client.prepare()
        self._wanted = {batch_request_id(entry.request): self._build(entry) for entry in queued}
        try:
            while self._wanted:
                self._client.limits.check()
                with self._orders.locked():
                    self._drop_recorded()
                    self._resume_orders()
                    self._place_orders()
                if self._open:
                    self._wait_and_collect()
                elif self._wanted:
                    # Either the cap is reached, or other runs of a study have set the money aside for now.
                    self._budget.check(min(wanted.most_cost for wanted in self._wanted.values()))
                    self._client.limits.sleep(FIRST_POLL_SECONDS)
        finally:
            self.progress = None
            for batch in self._open.copy():  # It will be billed, though this run does not see for how much.
                self._close(batch, batch.most_cost)

    def note_on_open_orders(self) -> str | None:
        """Say which batches are still to be collected, if any are."""
        count = self._orders.count()
        if not count:
            return None
        return (
            f"{self._orders.folder} has {plural(count, 'order')} for a batch that is not yet collected. "
            f"To collect one, repeat the run that placed it."
        )

    def forget_recorded(self, request_ids: Collection[str]) -> None:
        """Take out of the orders those requests that a run recorded just before it was killed."""
        with self._orders.locked():
            for order in self._orders.read():
                self._orders.forget(order, request_ids)

    # Buying.

    def _build(self, queued: QueuedRequest) -> _WantedRequest:
        """Have litellm build the HTTP request without sending it, and find its worst cost."""
        self._client.limits.check()
        endpoint = self._client.endpoint(queued.request.purpose)
        with endpoint.named_in_errors():
            parameters = endpoint.adapted(queued.parameters)
            http = self._client.transport.build(endpoint.options, queued.question.messages, parameters)
            if isinstance(http, Fault):
                raise InputError(http.message)
            price = endpoint.price(queued.request)
        most_cost = price.most(Size.of(queued.request)) if price else 0.0
        return _WantedRequest(queued, http, price, most_cost)

    def _api_for(self, wanted: _WantedRequest) -> BatchApi:
        options = self._client.endpoint(wanted.queued.request.purpose).options
        api = batch_api_for(options.provider, wanted.http, self._connection.fetch)
        if api is None:
            raise InputError(f"{setting('batch')} serves OpenAI and Anthropic, and {options.model} is sent elsewhere.")
        return api

    def _is_recorded(self, wanted: _WantedRequest) -> bool:
        request = wanted.queued.request
        match = self._client.recorder.find(request, wanted.queued.question.secrets)
        return match is not None and request.digest in match.path.name  # A near match is another request's answer.

    def _drop_recorded(self) -> None:
        """Stop wanting the answers that another run has recorded since they were queued."""
        for request_id, wanted in list(self._wanted.items()):
            if self._is_recorded(wanted):
                del self._wanted[request_id]

    def _resume_orders(self) -> None:
        """Open the batch of each order on disk that holds wanted requests, so that they are not bought again."""
        for order in self._orders.read():
            request_ids = [request_id for request_id in order.requests if request_id in self._wanted]
            if not request_ids:
                continue
            api = self._api_for(self._wanted[request_ids[0]])
            candidates = self._find_batch(order, api)
            if not candidates:  # The run ended before the provider had the order.
                self._orders.delete(order)
                continue
            with self._budget.changed:
                batch = self._open_batch(order, api, request_ids)
            batch.candidates = candidates
            self._announce("Collecting", batch)

    def _find_batch(self, order: Order, api: BatchApi) -> list[str]:
        """Return the id of an order's batch or, if that was lost, the ids of all that it may be."""
        if order.batch:
            return [order.batch]
        candidates = _candidates_for(order, api)
        seconds_left = _POLLS_TO_CREATE * FIRST_POLL_SECONDS - self._orders.age_of(order)
        if not candidates and seconds_left > 0:  # The provider may still be taking the order in.
            self._client.limits.sleep(seconds_left)
            self._client.limits.check()
            candidates = _candidates_for(order, api)
        return candidates

    def _place_orders(self) -> None:
        """Buy one batch for each model, of as many requests as fit the cap and the provider's limits."""
        groups = defaultdict(list)
        for request_id, wanted in self._wanted.items():
            headers = frozenset(shared_headers(wanted.http).items())
            groups[wanted.queued.request.model, wanted.http.url, headers].append(request_id)
        for request_ids in groups.values():
            api = self._api_for(self._wanted[request_ids[0]])
            with self._budget.changed:
                chosen = self._those_that_fit(request_ids)
                if not chosen:
                    continue
                order = Order(requests=chosen, size=len(chosen), upload=None, previous_batch=None)
                batch = self._open_batch(order, api, chosen)
            self._buy(batch)
            self._announce("Bought", batch)

    def _those_that_fit(self, request_ids: list[str]) -> list[str]:
        """Choose the requests of one batch: within the cap at their worst cost, and within the provider's limits."""
        chosen: list[str] = []
        cost = sum(self._budget.reserved)
        size = 0
        for request_id in request_ids:
            wanted = self._wanted[request_id]
            if not self._budget.allows(cost + wanted.most_cost):
                continue
            size += len(json.dumps(wanted.http.json))
            if chosen and (size > _MOST_BYTES or len(chosen) == self._most_requests):
                break
            cost += wanted.most_cost
            chosen.append(request_id)
        return chosen

    def _buy(self, batch: _Batch) -> None:
        """Create the batch at the provider. After a fault that leaves in doubt whether it was, its order is kept."""
        order = batch.order
        bodies = {request_id: wanted.http.json for request_id, wanted in batch.wanted.items()}
        try:
            order.previous_batch = batch.api.newest_id()
            order.upload = batch.api.upload(bodies)
            self._client.limits.check()
            # Saved first: if the process dies before the id is on disk, the next run looks for the batch.
            self._orders.save(order)
        except BaseException:
            self._close(batch, 0.0)
            raise
        try:
            order.batch = batch.api.create(bodies, order.upload, self._connection.fetch_once)
        except RefusedError:
            self._orders.delete(order)
            self._close(batch, 0.0)
            raise
        self._orders.save(order)
        batch.candidates = [order.batch]

    def _open_batch(self, order: Order, api: BatchApi, request_ids: list[str]) -> _Batch:
        """Move requests into a batch, and set their worst cost aside. The caller holds the budget's lock."""
        wanted = {request_id: self._wanted.pop(request_id) for request_id in request_ids}
        batch = _Batch(order, api, wanted, candidates=[])
        self._open.append(batch)
        self._budget.reserved.append(batch.most_cost)
        return batch

    def _close(self, batch: _Batch, cost: float) -> None:
        """Give back what was set aside for a batch, and count `cost` against the cap."""
        self._open.remove(batch)
        with self._budget.changed:
            self._budget.reserved.remove(batch.most_cost)
            self._budget.spent += cost
            self._budget.changed.notify_all()

    def _announce(self, verb: str, batch: _Batch) -> None:
        order = batch.order
        line = f"{verb} the batch {' or '.join(batch.candidates)}, of {plural(order.size, 'request')}."
        line += " It may take up to 24 hours. If you stop this run, the same command collects it later."
        if order.batch:
            sample = next(iter(batch.wanted.values()))
            key_variable = self._client.endpoint(sample.queued.request.purpose).options.api_key_env
            line += f" To cancel it: {batch.api.cancel_command(order.batch, key_variable)}"
        self._announcements.append(line)

    # Collecting.

    def _wait_and_collect(self) -> None:
        seconds = FIRST_POLL_SECONDS
        while True:
            running = []
            for batch in self._open.copy():
                running += self._poll(batch)
                if len(batch.ended) == len(batch.candidates):
                    self._collect(batch)
            if not self._open:
                return
            self.progress = "; ".join(map(_describe, running))
            self._client.limits.sleep(seconds)
            self._client.limits.check()
            seconds = min(seconds * 1.5, _LONGEST_POLL_SECONDS)

    def _poll(self, batch: _Batch) -> list[BatchStatus]:
        """Note which of the batch's candidates have ended, and return the others."""
        running = []
        for batch_id in batch.candidates:
            if batch_id in batch.ended:
                continue
            with self._explaining_404(batch):
                status = batch.api.status(batch_id)
            if status.ended:
                batch.ended[batch_id] = status
            else:
                running.append(status)
        return running

    def _collect(self, batch: _Batch) -> None:
        """Record the results of a batch that has ended. Requests that it never ran are wanted again."""
        results: dict[str, BatchResult] = {}
        for status in reversed(batch.ended.values()):
            with self._explaining_404(batch):
                results |= batch.api.results(status)
        status = batch.ended[batch.candidates[0]]
        too_large = status.over_quota and batch.order.size > 1
        if too_large:  # The provider does not say how much would fit, so try half.
            self._most_requests = batch.order.size // 2

        cost = 0.0
        with self._orders.locked():
            for request_id, wanted in batch.wanted.items():
                if self._is_recorded(wanted):
                    continue  # Another run waited for the same batch.
                if request_id in results:
                    cost += self._settle(request_id, wanted, results[request_id])
                elif too_large or not batch.order.batch:  # It was never run, or the candidates were others' batches.
                    self._wanted[request_id] = wanted
                else:
                    self._fail(wanted, status.problem or f"the batch is {status.state}, and has no result for it")
            self._orders.forget(batch.order, batch.wanted)
        self._close(batch, cost)

    def _settle(self, request_id: str, wanted: _WantedRequest, result: BatchResult) -> float:
        """Record one result, or note why it has no answer. Return what it counts against the cap."""
        if isinstance(result, str):
            self._fail(wanted, result)
            return 0.0
        queued = wanted.queued
        exchange = Exchange(wanted.http, result)
        outcome = read_reply(queued.request, exchange, wanted.price)
        if not isinstance(outcome, Fault):
            self._client.recorder.record(queued.request, exchange, outcome, queued.question.secrets)
            return wanted.most_cost if outcome.cost is None else outcome.cost

        endpoint = self._client.endpoint(queued.request.purpose)
        if outcome.kind == "rename_limit" and endpoint.learns_from(outcome, wanted.http.json, streamed=False):
            # The provider wants the output limit under another name, so the request goes into the next batch with it.
            renamed = self._build(queued)
            if renamed.http.body != wanted.http.body:
                self._wanted[request_id] = renamed
                return 0.0
        self._fail(wanted, outcome.message)
        if not outcome.maybe_billed:
            return 0.0
        self._client.count_lost_cost(wanted.most_cost if wanted.price else None)
        return wanted.most_cost

    def _fail(self, wanted: _WantedRequest, reason: str) -> None:
        message = f"No answer came in the batch: {excerpt(REDACTOR.message(reason), 400)}\nRun again to ask again."
        self._client.batch_queue.failures[wanted.queued.request] = message

    @contextlib.contextmanager
    def _explaining_404(self, batch: _Batch) -> Iterator[None]:
        """Turn a 404 into advice. The order is kept, since this run may merely have another account's key."""
        try:
            yield
        except RefusedError as error:
            if error.status != 404:
                raise
            raise RunStoppedError(
                f"The provider does not have the batch {' or '.join(batch.candidates)}, or no longer has its results. "
                f"Use the key that bought it, or delete {self._orders.path_of(batch.order)} to pay for it again."
            ) from None


def _candidates_for(order: Order, api: BatchApi) -> list[str]:
    """Find the batches that may be an order whose id was lost. Only their results can show it for certain."""
    candidates = []
    for status in api.created_after(order.previous_batch):
        if order.upload:
            fits = status.upload == order.upload
        else:
            fits = status.total == order.size
        if fits:
            candidates.append(status.id)
    return candidates


def _describe(status: BatchStatus) -> str:
    return excerpt(f"batch {status.state}: {status.done:,} of {status.total:,} done")
