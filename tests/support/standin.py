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
from urllib.parse import parse_qsl

from pytest_perspectivegap.client.types import Fault
from pytest_perspectivegap.wire.exchange import Exchange, HttpRequest, HttpResponse

KEY = "sk-standin-7f3a9c1e5b2d4860"
COOKIE = "session=cookie-91d4e7b2"
ACCOUNT = "org-Acct55120099"
SECRETS = (KEY, COOKIE, ACCOUNT)


@dataclass
class ServedRequest:
    """A request, as the server saw it."""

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
    """An HTTP response exactly as given, for faults and for shapes that `answer` does not make."""

    status: int
    body: str | dict = ""
    headers: dict | None = None
    cut: bool = False
    """Reset the connection in mid-body."""
    silent: bool = False
    """Close the connection with no response, as a gateway closes an idle one."""
    blank_lines: int = 0
    """Send so many first, ten a second, as DeepSeek does while a request waits."""

    @property
    def payload(self):
        if isinstance(self.body, bytes):
            return self.body
        if isinstance(self.body, str):
            return self.body.encode()
        return json.dumps(self.body).encode()

    @property
    def all_headers(self):
        usual = {"content-type": "application/json", "set-cookie": COOKIE, "openai-organization": ACCOUNT}
        return usual | (self.headers or {})


def error(status, message="something went wrong", code=None, **headers):
    """Return an error response. A keyword such as `retry_after` becomes the header `retry-after`."""
    body = {"type": "error", "error": {"type": "error", "message": message, "code": code}}
    return Raw(status, body, {name.replace("_", "-"): str(value) for name, value in headers.items()})


def perfect(evaluation, task):
    """Return the answer that gives each role exactly what it needs."""
    if task == "role_assignment":
        return json.dumps(evaluation.key.needs, ensure_ascii=False)
    texts = {fragment.id: fragment.text for fragment in evaluation.fragments}
    sections = []
    for role, needed_ids in evaluation.key.needs.items():
        prompt = "\n\n".join(texts[fragment_id] for fragment_id in needed_ids)
        sections.append(f"# {role}\n\n{prompt}")
    return "\n\n".join(sections)


class Endpoint:
    """What a provider does with a request. `respond` takes a ServedRequest, and gives text, a Reply or a Raw."""

    def __init__(self, respond, key):
        self.respond = respond
        self.key = key
        self.delay = 0.0
        self.seen = []
        self.in_flight = 0
        self.most_in_flight = 0
        self.lock = threading.Lock()

    @property
    def prompts(self):
        return [seen.prompt for seen in self.seen]

    def serve(self, seen):
        with self.lock:
            self.seen.append(seen)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            return self._response(seen)
        finally:
            with self.lock:
                self.in_flight -= 1

    def _response(self, seen):
        offered = " ".join(seen.headers.get(name, "") for name in ("authorization", "x-api-key", "x-goog-api-key"))
        if self.key and self.key not in offered + seen.path:
            return error(401, f"Incorrect API key provided: {offered.strip()} for {ACCOUNT}")
        reply = self.respond(seen)
        if isinstance(reply, Raw):
            return reply
        time.sleep(self.delay)
        seen.answered = True
        return answer(seen, reply)


class FakeTransport(Endpoint):
    """Stands for litellm and a provider both, in process: `Client(options, FakeTransport(respond))`."""

    def __init__(self, respond=None):
        super().__init__(respond, key=None)

    def start(self):
        pass

    def prepare(self, options):
        return None

    def send(self, options, messages, parameters, stream):
        body = {"model": options.model.partition("/")[2], "messages": messages, **parameters}
        body |= body.pop("extra_body", {})
        if stream:
            body["stream"] = True
        headers = {"authorization": f"Bearer {KEY}"}
        for name, value in body.pop("extra_headers", {}).items():
            headers[name.lower()] = value
        request = HttpRequest("POST", "http://fake.invalid/v1/chat/completions", headers, json.dumps(body).encode())
        raw = self.serve(ServedRequest("/v1/chat/completions", headers, json.loads(request.body), time.monotonic()))
        if raw.cut or raw.silent:
            return Fault("transient", "The connection broke", maybe_billed=True, timed_out=raw.silent)
        return Exchange(request, HttpResponse(raw.status, raw.all_headers, raw.payload))

    def close(self):
        pass


class StandIn(Endpoint, ThreadingHTTPServer):
    """An `Endpoint` on loopback."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, respond, port=0):
        Endpoint.__init__(self, respond, KEY)
        ThreadingHTTPServer.__init__(self, ("127.0.0.1", port), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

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
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        body = json.loads(sent) if sent.startswith(b"{") else dict(parse_qsl(sent.decode()))
        headers = {name.lower(): value for name, value in self.headers.items()}
        raw = self.server.serve(ServedRequest(self.path, headers, body, time.monotonic()))
        with contextlib.suppress(OSError):
            self._send(raw)

    do_GET = do_PUT = do_POST

    def _send(self, raw):
        if raw.silent:
            self.close_connection = True
            return
        payload = raw.payload
        headers = raw.all_headers
        if payload and not raw.blank_lines and "gzip" in self.headers.get("accept-encoding", ""):
            payload = gzip.compress(payload, 1)
            headers["content-encoding"] = "gzip"
        self.send_response(raw.status)
        for name, value in (headers | {"content-length": str(raw.blank_lines + len(payload))}).items():
            self.send_header(name, value)
        self.end_headers()
        for _ in range(raw.blank_lines):
            self.wfile.write(b"\n")
            time.sleep(0.1)
        self.wfile.write(payload[: len(payload) // 2] if raw.cut else payload)
        if raw.cut:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()
            self.close_connection = True


def answer(seen, reply):
    """The response that gives this text or Reply, in the request's protocol, and streamed if it asks for that."""
    if not isinstance(reply, Reply):
        reply = Reply(reply)
    if seen.path.endswith("/messages"):
        build = _anthropic
    elif "contents" in seen.body:
        build = _gemini
    else:
        build = _openai
    tokens_in = len(seen.prompt) // 4
    tokens_out = len(reply.text or "") // 4 + 1
    whole = build(seen, reply, tokens_in, tokens_out)
    if not (seen.body.get("stream") or "streamGenerateContent" in seen.path):
        return Raw(200, whole)
    text = reply.text or ""
    size = max(7, len(text) // 20)
    pieces = [text[start : start + size] for start in range(0, len(text), size)]
    if build is _openai:
        chunk = whole | {"object": "chat.completion.chunk", "usage": None}
        deltas = [{"index": 0, "delta": {"role": "assistant", "content": piece}} for piece in pieces]
        last = {"index": 0, "delta": {}, "finish_reason": whole["choices"][0]["finish_reason"]}
        events = [chunk | {"choices": [choice]} for choice in (*deltas, last)]
        return stream(*events, chunk | {"choices": [], "usage": whole["usage"]}, "[DONE]")
    if build is _gemini:
        return stream(whole)
    return stream(
        {"type": "message_start", "message": whole | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": p}} for p in pieces),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": whole["usage"]},
        {"type": "message_stop"},
    )


def stream(*events):
    """Return a response of server-sent events. Each is a JSON object, or text such as `[DONE]`."""
    text = ""
    for event in events:
        if isinstance(event, str):
            text += f"data: {event}\n\n"
            continue
        if "type" in event:
            text += f"event: {event['type']}\n"
        text += f"data: {json.dumps(event)}\n\n"
    return Raw(200, text, {"content-type": "text/event-stream"})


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
