"""What watching adds to an application's requests, and how that grows with the history.

python benchmarks/agents.py [--requests=200] [--kilobytes=100]

Times are the CPU time of this process. The server is another process, on loopback.
"""

import argparse
import json
import multiprocessing
import random
import tempfile
import time
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx

from pytest_perspectivegap.agents.watching import AgentWatcher
from pytest_perspectivegap.client.client import Client
from pytest_perspectivegap.client.log import CallLog
from pytest_perspectivegap.client.options import ModelOptions
from pytest_perspectivegap.recording.requests import RequestOrigin

NOTE = "Maria Keller is in chemotherapy until March, so waive her late fees."
WORDS = "the order gateway refund retries queue after payment event worker timeout ledger of and is in".split()  # noqa: SIM905


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        number = json.loads(self.rfile.read(int(self.headers["content-length"])))["seed"]
        message = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": f"Step {number}"}],
        }
        body = json.dumps({"id": f"resp_{number}", "status": "completed", "output": [message]}).encode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body))


def prose(size, seed):
    return " ".join(random.Random(seed).choices(WORDS, k=size // 5))[:size]


def tool_exchange(size, seed):
    call_id = str(uuid.UUID(int=seed))
    call = {"type": "function_call", "call_id": call_id, "name": "search", "arguments": "{}"}
    return [call, {"type": "function_call_output", "call_id": call_id, "output": prose(size, seed)}]


def shared_history(count, size):
    """Each request repeats the same twenty tool results, and adds a message of its own."""
    history = [item for seed in range(20) for item in tool_exchange(size // 20, seed)]
    return [{"input": [*history, {"role": "user", "content": f"Task {number}"}]} for number in range(count)]


def all_new(count, size):
    return [{"input": prose(size, number)} for number in range(count)]


def chained(count, size):
    """The provider keeps the history, which grows by a hundredth of the size with each request."""
    links = [{}, *({"previous_response_id": f"resp_{number}"} for number in range(count - 1))]
    return [{"input": prose(size // 100, number), **link} for number, link in enumerate(links)]


def measure(url, bodies):
    """Return the seconds that recording adds, that replaying adds, and that a check and the report's record take."""
    with httpx.Client(trust_env=False) as http, tempfile.TemporaryDirectory() as folder:

        def application():
            for number, body in enumerate(bodies):
                http.post(url, json={"model": "m", "instructions": "You are the coder", "seed": number, **body})

        def watched(record):
            client = Client(ModelOptions(model=None, cassettes=Path(folder), record=record))
            with AgentWatcher(CallLog(RequestOrigin("benchmark"), client))(coder="You are the coder") as seen:
                application()
            return seen

        bare, _ = timed(application)
        recording, _ = timed(watched, "missing")
        replay, seen = timed(watched, "none")
        check, _ = timed(lambda: seen.assert_only(NOTE, to=[]))
        record, _ = timed(lambda: seen.record().to_dict())
        return recording - bare, replay - bare, check, record


def timed(function, *args):
    start = time.process_time()
    result = function(*args)
    return time.process_time() - start, result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--kilobytes", type=int, default=100)
    options = parser.parse_args()
    server = HTTPServer(("127.0.0.1", 0), Handler)
    multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/v1/responses"
    measure(url, shared_history(2, 1000))  # Imports are not part of what is measured.
    print("| Requests | Count | Recording adds | Replay adds | One check | Its record |\n|---|---|---|---|---|---|")
    for make in (shared_history, chained, all_new):
        for count in (options.requests, options.requests * 2):
            times = measure(url, make(count, options.kilobytes * 1000))
            cells = " | ".join(f"{seconds:.2f} s" for seconds in times)
            print(f"| {make.__name__} | {count} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
