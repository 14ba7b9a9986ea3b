"""The ways in which a request can go wrong and be right the next time."""

import random
import threading
import time
from collections import Counter

from standin import ACCOUNT, KEY, Raw, error

PASSING = {
    "429": error(429, f"Slow down, {ACCOUNT}", retry_after_ms=20),
    "500": error(500, f"Failed while checking {KEY}"),
    "503": Raw(503),
    "529": error(529, "Overloaded"),
    "reset in mid-body": Raw(200, {"choices": ["padding"] * 50}, cut=True),
    "proxy page": Raw(502, "<html><h1>Bad gateway</h1></html>", {"content-type": "text/html"}),
    "proxy page with 200": Raw(200, "<html>Please sign in</html>", {"content-type": "text/html"}),
    "invalid JSON": Raw(200, '{"choices": [{"mess'),
    "empty 200": Raw(200),
    "empty object": Raw(200, {}),
    "no choices": Raw(200, {"id": "x", "choices": [], "content": [], "model": "m"}),
    "error with 200": Raw(200, {"error": {"message": "Upstream failed", "code": 502}}),
    "no content and no usage": Raw(
        200,
        {
            "choices": [{"index": 0, "message": {"role": "assistant", "content": None}, "finish_reason": "stop"}],
            "content": [],
            "stop_reason": "end_turn",
            "model": "m",
            "usage": {},
        },
    ),
    "ends in an error": Raw(
        200,
        {
            "choices": [{"index": 0, "message": {"role": "assistant", "content": "{"}, "finish_reason": "error"}],
            "usage": {"prompt_tokens": 5, "completion_tokens": 1, "total_tokens": 6},
        },
    ),
}


def hang(seconds):
    time.sleep(seconds)
    return Raw(504)


def flaky(respond, share, seed):
    """Which attempt at which prompt fails depends on the seed alone, not on the order of arrival."""
    attempts, lock = Counter(), threading.Lock()

    def respond_or_fail(seen):
        with lock:
            attempts[seen.prompt] += 1
            chance = random.Random(f"{seed} {attempts[seen.prompt]} {seen.prompt}")
        return chance.choice(list(PASSING.values())) if chance.random() < share else respond(seen)

    return respond_or_fail
