"""An application with a client of its own, whose runs are recorded and replayed in this process."""

import contextlib
import json

from harness import open_harness

from pytest_perspectivegap.capture.own_client import capturing
from pytest_perspectivegap.client.log import CallLog
from pytest_perspectivegap.recording.requests import RequestOrigin

TEST = RequestOrigin("test_it", test="test_app.py::test_it")


class RecordedApplication:
    def __init__(self, harness):
        self.harness = harness
        self.provider = harness.provider
        self.http = harness.http

    @contextlib.contextmanager
    def run(self, record, origin=TEST, **options):
        """One run of one test. Its client stays in `self.client`."""
        self.client = self.harness.client(record=record, **options)
        log = CallLog(origin, self.client)
        with capturing(log):
            yield log
        log.check()

    def ask(self, *messages, **fields):
        """Send a chat request, in which a text stands for a user's message. Return the answer's text."""
        messages = [{"role": "user", "content": text} if isinstance(text, str) else text for text in messages]
        response = self.http.post("/v1/chat/completions", json={"model": "m", "messages": messages, **fields})
        if not fields.get("stream"):
            return response.json()["choices"][0]["message"]["content"]
        events = [json.loads(line[5:]) for line in response.text.splitlines() if line.startswith("data: {")]
        return "".join(choice["delta"].get("content") or "" for event in events for choice in event["choices"])


@contextlib.contextmanager
def open_application(folder, monkeypatch):
    with open_harness("own", folder, monkeypatch) as harness:
        yield RecordedApplication(harness)
