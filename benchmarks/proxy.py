"""What the recording proxy adds to a request of another process.

python benchmarks/proxy.py [--requests=200] [--kilobytes=100]

The client and the model's server are each a process of their own, on loopback. Each request has a prompt of its own.
The wall time is the client's median for a request. The CPU time is the mean of this process, which holds the proxy.
"""

import argparse
import json
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

WORDS = "the order gateway refund retries queue after payment event worker timeout ledger of and is in".split()  # noqa: SIM905
ANSWER = {
    "choices": [{"index": 0, "message": {"role": "assistant", "content": "Done."}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 100, "completion_tokens": 2},
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        body = json.dumps(ANSWER).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def run_client(requests, kilobytes):
    """Print the median seconds for a request to OPENAI_BASE_URL."""
    address = urlsplit(os.environ["OPENAI_BASE_URL"])
    connection = HTTPConnection(address.netloc)
    chance = random.Random(1)
    times = []
    for _ in range(requests):
        text = " ".join(chance.choices(WORDS, k=kilobytes * 200))[: kilobytes * 1000]
        messages = [{"role": "system", "content": "You are the coder"}, {"role": "user", "content": text}]
        body = json.dumps({"model": "m", "messages": messages}).encode()
        started = time.perf_counter()
        connection.request("POST", f"{address.path}/chat/completions", body, {"content-type": "application/json"})
        response = connection.getresponse()
        response.read()
        times.append(time.perf_counter() - started)
        assert response.status == 200
    print(statistics.median(times))


def time_client(requests, kilobytes):
    """Return the wall time and this process's CPU time, in milliseconds for a request."""
    command = [sys.executable, __file__, "--client", f"--requests={requests}", f"--kilobytes={kilobytes}"]
    started = time.process_time()
    median = float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return 1000 * median, 1000 * (time.process_time() - started) / requests


def time_through_proxy(folder, record, requests, kilobytes, ignore_host=None):
    from pytest_perspectivegap.capture.interception import watching_all_routes
    from pytest_perspectivegap.capture.own_client import capturing
    from pytest_perspectivegap.client.client import Client
    from pytest_perspectivegap.client.log import CallLog
    from pytest_perspectivegap.client.options import ModelOptions
    from pytest_perspectivegap.recording.normalizing import RecordingHooks
    from pytest_perspectivegap.recording.requests import RequestOrigin

    client = Client(ModelOptions(None, Path(folder), record))
    log = CallLog(RequestOrigin("benchmark"), client, RecordingHooks(ignore_host=ignore_host))
    with capturing(log), watching_all_routes([]):
        return time_client(requests, kilobytes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--kilobytes", type=int, default=100)
    parser.add_argument("--client", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    size = (options.requests, options.kilobytes)
    if options.client:
        run_client(*size)
        return

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True).start()
    os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{server.server_port}/v1"
    direct, _ = time_client(*size)
    print(f"{options.requests} requests of {options.kilobytes} KB. Straight to the server, each takes {direct:.1f} ms.")
    with tempfile.TemporaryDirectory() as folder:
        time_through_proxy(folder, "missing", 2, 1)  # The first request also pays for imports and certificates.
        rows = {
            "forwarding alone": time_through_proxy(folder, "missing", *size, ignore_host=lambda host, port: True),
            "recording": time_through_proxy(folder, "missing", *size),
            "replaying": time_through_proxy(folder, "none", *size),
        }
    for name, (wall, cpu) in rows.items():
        print(f"{name:>16}: adds {wall - direct:5.1f} ms of wall time, and takes {cpu:5.1f} ms of CPU time")


if __name__ == "__main__":
    main()
