"""Keeping requests in flight ahead of the items that will ask for them."""

import contextlib
import threading
from collections.abc import Callable, Sequence

from ..calls.client import Client
from ..calls.service import Question
from ..errors import NoAnswerError


class Prefetcher:
    """Buys answers in the items' order. Workers only collect them, so a slow answer never idles the others."""

    def __init__(self, service: Client, prompts: Sequence[tuple[str, Callable[[], Question]]], cautious: bool):
        """`prompts` are by item id. A run that may end at its first failure is `cautious`: it stays close behind."""
        self._service, self._prompts, self._cautious = service, prompts, cautious
        self._changed = threading.Condition()
        self._ahead: set[str] = set()
        self._finished: set[str] = set()
        threading.Thread(target=self._feed, daemon=True).start()

    def item_finished(self, item_id: str) -> None:
        with self._changed:
            self._finished.add(item_id)
            self._ahead.discard(item_id)
            self._changed.notify()

    def _feed(self) -> None:
        service = self._service
        # A few more wait for their turn, so that a free place is taken while the last answer is being recorded.
        most = service.options.concurrency + (0 if self._cautious else service.options.concurrency // 4)
        for item_id, make_prompt in self._prompts:
            with self._changed:
                self._changed.wait_for(lambda: len(self._ahead) < most)
                if service.stopped:
                    return
                if item_id in self._finished:
                    continue
                self._ahead.add(item_id)
            threading.Thread(target=self._fetch, args=(item_id, make_prompt()), daemon=True).start()

    def _fetch(self, item_id: str, question: Question) -> None:
        with contextlib.suppress(NoAnswerError):
            self._service.ask(question)
        if not self._cautious:
            self.item_finished(item_id)
