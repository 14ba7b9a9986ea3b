"""A `Client` and a provider in one process, asked by any of the routes that a request can take."""

import contextlib
import os
import ssl
import threading

import httpx
from standin import KEY, FakeTransport, StandIn

from pytest_perspectivegap.capture.own_client import capturing
from pytest_perspectivegap.client import retries
from pytest_perspectivegap.client.client import Client
from pytest_perspectivegap.client.log import CallLog
from pytest_perspectivegap.client.options import ModelOptions, merge_parameters
from pytest_perspectivegap.errors import NoAnswerError
from pytest_perspectivegap.recording.requests import RequestOrigin
from pytest_perspectivegap.secrets.redactor import REDACTOR

NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""Loading the usual certificates takes longer than a test."""


class CallHarness:
    """`route` is `fake` or `litellm` for `model()`, or `own` for a client of the user's."""

    def __init__(self, route, folder, provider, transport, http):
        self.route = route
        self.folder = folder
        self.provider = provider
        self.transport = transport
        self.http = http
        provider.respond = lambda seen: "fine"

    def replies(self, *replies):
        """The provider gives these in turn, and then the last for ever."""
        left = list(replies)

        def next_reply(seen):
            if len(left) > 1:
                return left.pop(0)
            return left[0]

        self.provider.respond = next_reply

    def client(self, model="openai/stand-in", budget=None, **options):
        """Return the `Client` of a new run, with the same cassettes and provider."""
        if self.route == "litellm":
            base = self.provider.origin if model.startswith(("anthropic", "ollama")) else self.provider.url
            options = {"api_base": base, "api_key_env": "STAND_IN"} | options
        return Client(ModelOptions(model, self.folder, **options), self.transport, budget)

    def ask(self, client, prompt="Hello", label="item", attempts=1, **parameters):
        """Return the logged call. `attempts` is how often a client of the user's own tries."""
        log = CallLog(RequestOrigin(label), client)
        if self.route != "own":
            log.model(prompt, **parameters)
            return log.entries[-1]
        body = {
            "model": client.options.model.removeprefix("openai/"),
            "messages": [{"role": "user", "content": prompt}],
        }
        body |= merge_parameters(client.options.parameters, parameters)
        body |= body.pop("extra_body", {})
        with capturing(log):
            for _ in range(attempts):
                with contextlib.suppress(httpx.HTTPError):
                    if self.http.post("/v1/chat/completions", json=body).status_code in (400, 404, 413):
                        break  # No SDK tries these again.
                if log.entries:
                    break
        log.check()
        return log.entries[-1]

    def ask_all(self, client, count, **arguments):
        """Ask for so many items at once. Return each one's logged call or error."""
        outcomes = [None] * count

        def ask(number):
            try:
                outcomes[number] = self.ask(client, f"Prompt {number}", f"item{number}", **arguments)
            except NoAnswerError as error:
                outcomes[number] = error

        threads = [threading.Thread(target=ask, args=(number,), daemon=True) for number in range(count)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return outcomes

    @contextlib.contextmanager
    def application(self, client, label="item"):
        """A block of the user's code, whose log is checked at its end."""
        log = CallLog(RequestOrigin(label), client)
        with capturing(log):
            yield log
        log.check()

    @property
    def recordings(self):
        return sorted(self.folder.glob("*/*.json"))

    @property
    def on_disk(self):
        return "\n".join(path.read_text() for path in self.recordings)


@contextlib.contextmanager
def open_harness(route, folder, monkeypatch, transport=None):
    """Yield a `CallHarness` for this route, with no key or endpoint of this machine left in the environment."""
    for name in list(os.environ):
        if name.upper().endswith(("_API_KEY", "_AUTH_TOKEN", "_API_BASE", "_BASE_URL", "_PROXY")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("STAND_IN", KEY)
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    monkeypatch.setattr(retries, "FIRST_BACKOFF", 0.001)
    REDACTOR.forget()
    if route == "fake":
        fake = FakeTransport()
        yield CallHarness(route, folder / "cassettes", fake, fake, None)
        return
    with StandIn(None) as server:
        headers = {"authorization": f"Bearer {KEY}"}
        with httpx.Client(base_url=server.origin, headers=headers, verify=NO_TLS, timeout=60) as http:
            yield CallHarness(route, folder / "cassettes", server, transport or FakeTransport(), http)
