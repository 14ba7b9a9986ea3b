"""Asking again under pytest: once the tests have run, the doubtful ones run again for the gate's extra samples.

A sample may depend on a test's fixtures and body, so it is taken by a copy of that test. Each process that runs tests
has a `SampleTaker`, and they all get their share of each round from the one `SampleDealer`.
"""

import contextlib
import dataclasses
import json
import threading
from collections.abc import Callable, Generator as Hook, Iterator, Mapping, Sequence
from typing import NamedTuple

import pytest
from _pytest.runner import runtestprotocol

from ..benchmark.types import Item
from ..results import Result
from .planning import item_of
from .reporting import RESULT_FIELD

_WAIT = 0.1
"""Waits are made in steps, since one with no end can miss a Ctrl-C."""


class SampleOrder(NamedTuple):
    """One extra sample to take."""

    node_id: str
    """The planned test that is to be copied."""
    item: Item


class SampleDealer:
    """Waits until every process has finished a round, asks the gate what it wants next, and deals that out."""

    def __init__(self, next_orders: Callable[[Sequence[Result]], list[SampleOrder]]) -> None:
        self.extra_samples: list[Result] = []
        self._next_orders = next_orders
        self._changed = threading.Condition()
        self._reported: set[str] = set()
        self._arrived = 0
        self._round = 0
        self._orders: list[SampleOrder] = []
        self._ended = False

    def next_share(self, takers: int, last_test: str | None, results: Sequence[str]) -> list[SampleOrder] | None:
        """Hand in the last round's results, and wait for a share of the next. Return None when there is no next.

        Args:
            takers: How many processes run tests.
            last_test: The node id of the last planned test that this process ran.
            results: The extra samples that it took in the last round, as JSON.
        """
        with self._changed:
            self.extra_samples += [Result.from_dict(json.loads(stored)) for stored in results]
            # A worker's reports reach the controller by another way than this call, and may come later.
            self._wait_until(lambda: last_test is None or last_test in self._reported)
            place = self._arrived
            this_round = self._round
            self._arrived += 1
            if self._arrived == takers and not self._ended:
                self._begin_round()
            self._wait_until(lambda: self._round > this_round)
            if self._ended:
                return None
            return self._orders[place::takers]

    def _begin_round(self) -> None:
        last_orders = self._orders
        self._orders = []
        try:
            orders = self._next_orders(self.extra_samples)
            # A sample that is ordered twice is one that its test did not give.
            if set(orders).isdisjoint(last_orders):
                self._orders = orders
        finally:
            self._ended = not self._orders
            self._arrived = 0
            self._round += 1
            self._changed.notify_all()

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        while not self._ended and not condition():
            self._changed.wait(_WAIT)

    def end(self) -> None:
        """Deal no more, and let every process that waits go on."""
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        with self._changed:
            self._reported.add(nodeid)
            self._changed.notify_all()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Hook[None, object, object]:
        try:
            return (yield)
        finally:
            self.end()  # If xdist's controller was interrupted, its workers must not wait for a round.

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self) -> None:
        # A worker that ends before the last round has crashed or was stopped, and the others would wait for it.
        self.end()


class SampleTaker:
    """After this process's last test, takes its share of the extra samples. They are no tests of the run."""

    def __init__(self, dealer: SampleDealer, takers: int) -> None:
        self._dealer = dealer
        self._takers = takers
        self._last_test: str | None = None
        self._copies: set[pytest.Item] = set()
        self._stored_result: str | None = None

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._last_test = nodeid

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Hook[None, object, object]:
        outcome = yield
        if session.shouldstop or session.shouldfail:
            return outcome  # xdist stops the other workers only once this one has ended.
        tests = {test.nodeid: test for test in session.items}
        results: list[str] = []
        while True:
            orders = self._dealer.next_share(self._takers, self._last_test, results)
            if orders is None:
                return outcome
            results = self._take(session, tests, orders)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        if item not in self._copies:
            return None
        # Its reports are not logged, so no plugin counts it, and xdist does not meet a test that it never sent.
        for report in runtestprotocol(item, log=False, nextitem=nextitem):
            self._stored_result = getattr(report, RESULT_FIELD, self._stored_result)
        return True

    def _take(
        self, session: pytest.Session, tests: Mapping[str, pytest.Item], orders: Sequence[SampleOrder]
    ) -> list[str]:
        """Run a copy of a test for each order, and return the results. Stop at the first that has no answer."""
        copies = [_copy_for(tests[order.node_id], order.item) for order in orders]
        self._copies = set(copies)
        results: list[str] = []
        with _as_the_tests_of(session, copies):
            for copy, following in zip(copies, [*copies[1:], None], strict=False):
                self._stored_result = None
                session.config.hook.pytest_runtest_protocol(item=copy, nextitem=following)
                if self._stored_result is None:
                    break
                results.append(self._stored_result)
                if json.loads(self._stored_result)["status"] == "error":
                    break
        return results


def _copy_for(test: pytest.Item, item: Item) -> pytest.Item:
    """Return the test as pytest would have collected it for another repeat of its item."""
    assert isinstance(test, pytest.Function)
    assert test.parent is not None
    planned = item_of(test)
    assert planned is not None
    # pytest escapes what is not ASCII in a test's id, unless it is told not to.
    old_id = planned.id.encode("unicode_escape").decode()
    new_id = item.id.encode("unicode_escape").decode()
    if old_id not in test.name:
        old_id = planned.id
        new_id = item.id

    callspec = dataclasses.replace(
        test.callspec,
        params={**test.callspec.params, "pg_case": item},
        _idlist=[part.replace(old_id, new_id) for part in test.callspec._idlist],
    )
    copy = type(test).from_parent(
        test.parent,
        name=test.name.replace(old_id, new_id),
        callspec=callspec,
        fixtureinfo=test._fixtureinfo,
        originalname=test.originalname,
    )
    copy.own_markers = list(test.own_markers)
    if "pg_score" not in test.fixturenames:
        # The fixture `pg_result` takes the sample. The body only checks it, perhaps against a snapshot of another.
        copy.runtest = lambda: None  # type: ignore[method-assign]
    return copy


@contextlib.contextmanager
def _as_the_tests_of(session: pytest.Session, copies: list[pytest.Item]) -> Iterator[None]:
    """Put the copies where the runner looks for tests to run side by side, and let none of them write a snapshot."""
    options = session.config.option
    tests = session.items
    update_snapshots = getattr(options, "update_snapshots", False)
    session.items = copies
    options.update_snapshots = False
    try:
        yield
    finally:
        session.items = tests
        options.update_snapshots = update_snapshots
