"""A real HTTP server on loopback that answers as OpenAI, Anthropic and Gemini do, or fails as they can."""

import contextlib
import gzip
import json
import socket
import struct
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-standin-7f3a9c1e5b2d4860"
COOKIE = "session=cookie-91d4e7b2"
ACCOUNT = "org-Acct55120099"
SECRETS = (KEY, COOKIE, ACCOUNT)


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict
    at: float
    answered: bool = False

    @property
    def prompt(self):
        if "contents" in self.body:
            return self.body["contents"][-1]["parts"][0]["text"]
        content = self.body["messages"][-1]["content"]
        return content if isinstance(content, str) else content[0]["text"]


@dataclass
class Reply:
    """An answer that ends in some other way than `stop`."""

    text: str | None
    ending: str = "stop"


@dataclass
class Raw:
    status: int
    body: str | dict = ""
    headers: dict | None = None
    cut: bool = False
    """Reset the connection in mid-body."""


def error(status, message="something went wrong", code=None, **headers):
    body = {"type": "error", "error": {"type": "error", "message": message, "code": code}}
    return Raw(status, body, {name.replace("_", "-"): str(value) for name, value in headers.items()})


def perfect(evaluation, task):
    needs, texts = evaluation.key.needs, {fragment.id: fragment.text for fragment in evaluation.fragments}
    if task == "role_assignment":
        return json.dumps(needs, ensure_ascii=False)
    return "\n\n".join(f"# {role}\n\n" + "\n\n".join(texts[each] for each in needed) for role, needed in needs.items())


class StandIn(ThreadingHTTPServer):
    """`respond(seen)` gives text, a Reply or a Raw."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, respond, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.respond, self.key, self.delay = respond, KEY, 0.0
        self.seen, self.in_flight, self.most_in_flight = [], 0, 0
        self.lock = threading.Lock()
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def prompts(self):
        return [seen.prompt for seen in self.seen]

    def stop(self):
        self.shutdown()
        self.server_close()

    def __exit__(self, *_):
        self.stop()

    def handle_error(self, request, client_address):
        """Clients are killed on purpose here, so a broken connection is no news."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        seen = Seen(self.path, {name.lower(): value for name, value in self.headers.items()}, body, time.monotonic())
        with server.lock:
            server.seen.append(seen)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        try:
            raw = self._response(seen)
        finally:
            with server.lock:
                server.in_flight -= 1
        with contextlib.suppress(OSError):
            self._send(raw)

    def _response(self, seen):
        offered = " ".join(seen.headers.get(name, "") for name in ("authorization", "x-api-key", "x-goog-api-key"))
        if self.server.key and self.server.key not in offered + seen.path:
            return error(401, f"Incorrect API key provided: {offered.strip()} for {ACCOUNT}")
        reply = self.server.respond(seen)
        if isinstance(reply, Raw):
            return reply
        time.sleep(self.server.delay)
        seen.answered = True
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        build = _anthropic if seen.path.endswith("/messages") else _gemini if "contents" in seen.body else _openai
        return Raw(200, build(seen, reply, len(seen.prompt) // 4, len(reply.text or "") // 4 + 1))

    def _send(self, raw):
        payload = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
        headers = {"content-type": "application/json", "set-cookie": COOKIE, "openai-organization": ACCOUNT}
        if payload and "gzip" in self.headers.get("accept-encoding", ""):
            payload, headers["content-encoding"] = gzip.compress(payload, 1), "gzip"
        self.send_response(raw.status)
        for name, value in (headers | (raw.headers or {}) | {"content-length": str(len(payload))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload[: len(payload) // 2] if raw.cut else payload)
        if raw.cut:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()
            self.close_connection = True


def _openai(seen, reply, tokens_in, tokens_out):
    ending = {"refusal": "content_filter"}.get(reply.ending, reply.ending)
    return {
        "id": f"chatcmpl-{time.time_ns()}",
        "object": "chat.completion",
        "created": 1,
        "model": seen.body["model"],
        "choices": [{"index": 0, "message": {"role": "assistant", "content": reply.text}, "finish_reason": ending}],
        "usage": {"prompt_tokens": tokens_in, "completion_tokens": tokens_out, "total_tokens": tokens_in + tokens_out},
    }


def _anthropic(seen, reply, tokens_in, tokens_out):
    return {
        "id": f"msg_{time.time_ns()}",
        "type": "message",
        "role": "assistant",
        "model": seen.body["model"],
        "content": [{"type": "text", "text": reply.text}] if reply.text else [],
        "stop_reason": {"stop": "end_turn", "length": "max_tokens"}.get(reply.ending, reply.ending),
        "stop_sequence": None,
        "usage": {"input_tokens": tokens_in, "output_tokens": tokens_out},
    }


def _gemini(seen, reply, tokens_in, tokens_out):
    return {
        "candidates": [{"content": {"role": "model", "parts": [{"text": reply.text}]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": tokens_in,
            "candidatesTokenCount": tokens_out,
            "totalTokenCount": tokens_in + tokens_out,
        },
    }
