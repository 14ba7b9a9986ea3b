"""What would reach a model unseen: a connection that no patched client made, or an answer from a cache."""

import asyncio
import importlib
import json
import socket
import ssl
import sys
from http.client import HTTPConnection  # Bound before any patch, as a library with its own sockets is.

import aiohttp
import pytest
from harness import NO_TLS
from standin import KEY, Raw, StandIn

from pytest_perspectivegap.capture.protocol import Abort
from pytest_perspectivegap.errors import NoAnswerError

QUESTION = {"model": "own", "messages": [{"role": "user", "content": "Hello"}]}
HEADERS = {"authorization": f"Bearer {KEY}"}
REQUEST = b"POST /v1/chat/completions HTTP/1.1\r\nhost: models\r\n\r\n"


def post(connection, path="/v1/chat/completions"):
    connection.request("POST", path, json.dumps(QUESTION), HEADERS)
    return connection.getresponse().read()


def connect_by_address(port):
    with socket.socket() as connection:
        connection.connect(("127.0.0.1", port))


CONNECTIONS = {
    "by name": lambda port: socket.create_connection(("localhost", port)),
    "by address": connect_by_address,
    "asyncio by name": lambda port: asyncio.run(asyncio.open_connection("localhost", port)),
    "asyncio by address": lambda port: asyncio.run(asyncio.open_connection("127.0.0.1", port)),
}


@pytest.mark.parametrize("how", CONNECTIONS)
def test_a_connection_to_a_models_host_is_refused(harness, watched, how):
    port = harness.provider.server_port
    with watched() as (_, problems), pytest.raises(Abort):
        CONNECTIONS[how](port)
    (problem,) = problems
    assert f":{port}, which serves models" in problem
    assert 'engine="litellm"' in problem


def test_a_request_to_a_model_is_refused_on_any_host_and_on_an_older_connection(watched):
    with StandIn(lambda seen: "fine") as unknown_host:
        connection = HTTPConnection("127.0.0.1", unknown_host.server_port)
        post(connection)
        with watched() as (_, problems), pytest.raises(Abort):
            post(connection)
        connection.close()
    assert "sent a request to a model (.../completions)" in problems[0]
    assert len(unknown_host.seen) == 1


def test_a_request_is_known_before_it_is_encrypted(watched):
    in_asyncio = NO_TLS.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_hostname="localhost")
    with NO_TLS.wrap_socket(socket.socket(), server_hostname="localhost") as blocking, watched():
        for send in (blocking.sendall, in_asyncio.write):
            with pytest.raises(Abort):
                send(REQUEST)


def test_other_traffic_is_left_alone(watched):
    with StandIn(lambda seen: Raw(200, {})) as tool, watched() as (_, problems):
        connection = HTTPConnection("127.0.0.1", tool.server_port)
        assert post(connection, "/search") == b"{}"
        connection.close()
    assert problems == []


def test_a_patched_clients_own_lookup_and_connection_are_not_refused(harness, watched):
    url = f"http://localhost:{harness.provider.server_port}/v1/chat/completions"

    async def with_aiohttp():
        async with aiohttp.ClientSession() as session, session.post(url, json=QUESTION, headers=HEADERS) as response:
            return response.status

    with watched() as (_, problems):
        assert asyncio.run(with_aiohttp()) == 200
        assert harness.http.post(url, json=QUESTION).status_code == 200
    assert problems == []


def test_sockets_are_as_they_were_after_the_block(watched):
    before = (socket.getaddrinfo, socket.socket.send, ssl.SSLObject.write, list(sys.meta_path))
    with watched():
        pass
    assert (socket.getaddrinfo, socket.socket.send, ssl.SSLObject.write, sys.meta_path) == before


CACHE = """
class Cache:
    enable_memory_cache = True
    enable_disk_cache = False

    def get(self, request):
        return "cached"
"""


@pytest.mark.parametrize("imported", ["before the block", "inside the block"])
def test_a_cache_is_noticed_whenever_its_framework_was_imported(watched, pytester, imported):
    """The real frameworks are in tests/frameworks."""
    pytester.makepyfile(**{"dspy/__init__": "", "dspy/clients/__init__": "", "dspy/clients/cache": CACHE})
    pytester.syspathinsert()
    if imported == "before the block":
        importlib.import_module("dspy.clients.cache")
    with watched() as (_, problems):
        cache = importlib.import_module("dspy.clients.cache").Cache()
        assert cache.get("request") == "cached"
    assert "dspy.configure_cache(enable_disk_cache=False, enable_memory_cache=False)" in problems[0]

    cache.enable_memory_cache = False
    with watched() as (_, problems):
        cache.get("request")
    assert problems == []


def test_outside_a_watched_block_such_a_request_is_refused_only_in_a_replay(harness):
    connection = HTTPConnection("127.0.0.1", harness.provider.server_port)
    with harness.application(harness.client()):
        post(connection)
    with pytest.raises(NoAnswerError, match="cannot be read"), harness.application(harness.client(record="none")):
        post(connection)
    connection.close()
    assert len(harness.provider.seen) == 1
