"""The stand-in server with the batch APIs of OpenAI and Anthropic, as their documentation describes them."""

import contextlib
import email
import json
import re
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit

from standin import KEY, Raw, ServedRequest, StandIn, _Handler, error


@dataclass
class Batch:
    id: str
    path: str
    bodies: dict
    upload: str | None = None
    polls: int = 0
    results: dict | None = None
    """By custom id, a response or "expired". None while the batch runs."""
    state: str = "completed"
    errors: list = field(default_factory=list)


class BatchServer(StandIn):
    """A batch is billed when it is created, and ends after `polls_to_end` polls."""

    def __init__(self, respond=None):
        super().__init__(respond)
        self.RequestHandlerClass = _BatchHandler
        self.files = {}
        self.batches = []
        self.bill = []
        """The body of each request that a batch ran."""
        self.polls_to_end = 1
        self.most_queued = 50_000
        self.expires = lambda seen: False
        self.before = lambda stage: None
        self.after = lambda stage: None
        """These get "list", "upload", "create", "poll" or "results". A `Raw` from either replaces the response."""

    def route(self, method, url, headers, body):
        path = urlsplit(url).path
        routes = {
            r"POST /v1/files": ("upload", lambda: self._upload(headers, body)),
            r"GET /v1/files/(.+)/content": ("results", lambda name: Raw(200, self.files[name])),
            r"POST /v1/batches": ("create", lambda: self._create_from_file(json.loads(body))),
            r"POST /v1/messages/batches": ("create", lambda: self._create_inline(json.loads(body))),
            r"GET /v1/(?:messages/)?batches": ("list", lambda: self._list(parse_qs(urlsplit(url).query))),
            r"GET /v1/messages/batches/(.+)/results": ("results", self._anthropic_results),
            r"POST /v1/(?:messages/)?batches/(.+)/cancel": ("cancel", self._cancel),
            r"GET /v1/(?:messages/)?batches/(.+)": ("poll", self._poll),
        }
        for pattern, (stage, handle) in routes.items():
            found = re.fullmatch(pattern, f"{method} {path}")
            if not found:
                continue
            if KEY not in headers.get("authorization", "") + headers.get("x-api-key", ""):
                return error(401, "Incorrect API key")
            if "/messages/" in path and "anthropic-version" not in headers:
                return error(400, "anthropic-version: header is required")
            refusal = self.before(stage)
            if refusal:
                return refusal
            try:
                response = handle(*found.groups())
            except KeyError:
                response = error(404, "Not found")
            return self.after(stage) or response
        return self.serve(ServedRequest(url, headers, json.loads(body), time.monotonic()))

    def _upload(self, headers, body):
        form = email.message_from_bytes(f"content-type: {headers['content-type']}\r\n\r\n".encode() + body)
        fields = {part.get_param("name", header="content-disposition"): part for part in form.get_payload()}
        assert fields["purpose"].get_payload() == "batch"
        name = f"file-{len(self.files)}"
        self.files[name] = fields["file"].get_payload(decode=True)
        details = {"bytes": len(self.files[name]), "created_at": 1, "filename": fields["file"].get_filename()}
        return Raw(200, {"id": name, "object": "file", "purpose": "batch", "status": "processed", **details})

    def _create_from_file(self, order):
        lines = [json.loads(line) for line in self.files[order["input_file_id"]].splitlines()]
        assert order["completion_window"] == "24h"
        assert {(line["method"], line["url"]) for line in lines} == {("POST", order["endpoint"])}
        assert len({line["body"]["model"] for line in lines}) == 1
        requests = [(line["custom_id"], line["body"]) for line in lines]
        return self._create(order["endpoint"], requests, order["input_file_id"])

    def _create_inline(self, order):
        assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", request["custom_id"]) for request in order["requests"])
        return self._create(
            "/v1/messages", [(request["custom_id"], request["params"]) for request in order["requests"]]
        )

    def _create(self, path, requests, upload=None):
        assert len(dict(requests)) == len(requests)
        assert not any(body.get("stream") for _, body in requests)
        batch = Batch(f"batch_{len(self.batches)}", path, dict(requests), upload)
        self.batches.append(batch)
        if len(requests) > self.most_queued:
            batch.state = "failed"
            batch.results = {}
            batch.errors = [{"code": "token_limit_exceeded", "message": "Enqueued token limit reached"}]
        else:
            self.bill += batch.bodies.values()
        return Raw(200, self._describe(batch))

    def _batch(self, batch_id):
        return {batch.id: batch for batch in self.batches}[batch_id]

    def _poll(self, batch_id):
        batch = self._batch(batch_id)
        batch.polls += 1
        if batch.results is None and batch.polls > self.polls_to_end:
            results = {}
            for custom_id, body in reversed(batch.bodies.items()):  # Results come in any order.
                seen = ServedRequest(batch.path, {"x-api-key": KEY}, body, time.monotonic())
                results[custom_id] = "expired" if self.expires(seen) else self._response(seen)
            self._end(batch, results, "expired" if "expired" in results.values() else "completed")
        return Raw(200, self._describe(batch))

    def _cancel(self, batch_id):
        batch = self._batch(batch_id)
        self._end(batch, dict.fromkeys(batch.bodies, "canceled"), "cancelled")
        return Raw(200, self._describe(batch))

    def _end(self, batch, results, state):
        batch.results = results
        batch.state = state
        for custom_id, result in results.items() if batch.upload else ():
            line = {"id": "batch_req_1", "custom_id": custom_id, "response": None, "error": None}
            if isinstance(result, str):
                line["error"] = {"code": f"batch_{result}", "message": "This request could not be executed."}
            else:
                line["response"] = {"status_code": result.status, "request_id": "req_1", "body": result.body}
            name = f"{'output' if _succeeded(result) else 'error'}-{batch.id}"
            self.files[name] = self.files.get(name, b"") + json.dumps(line, ensure_ascii=False).encode() + b"\n"

    def _anthropic_results(self, batch_id):
        lines = []
        for custom_id, result in self._batch(batch_id).results.items():
            if isinstance(result, str):
                outcome = {"type": result}
            elif _succeeded(result):
                usage = result.body["usage"] | {"service_tier": "batch"}
                outcome = {"type": "succeeded", "message": result.body | {"usage": usage}}
            else:
                outcome = {"type": "errored", "error": result.body}
            lines.append(json.dumps({"custom_id": custom_id, "result": outcome}, ensure_ascii=False) + "\n")
        return Raw(200, "".join(lines), {"content-type": "application/x-jsonl"})

    def _list(self, query):
        batches = [self._describe(batch) for batch in reversed(self.batches)]
        for after in query.get("after", []) + query.get("after_id", []):
            batches = batches[[batch["id"] for batch in batches].index(after) + 1 :]
        page = batches[: min(int(query.get("limit", [20])[0]), 2)]  # Short pages, so that paging is needed.
        ends = {"first_id": page[0]["id"], "last_id": page[-1]["id"]} if page else {}
        return Raw(200, {"object": "list", "data": page, "has_more": len(page) < len(batches), **ends})

    def _describe(self, batch):
        results = list((batch.results or {}).values())
        good = sum(map(_succeeded, results))
        if batch.upload:
            files = {f"{kind}_file_id": f"{kind}-{batch.id}" for kind in ("output", "error")}
            return {
                "id": batch.id,
                "object": "batch",
                "endpoint": batch.path,
                "input_file_id": batch.upload,
                "completion_window": "24h",
                "created_at": 1,
                "errors": {"object": "list", "data": batch.errors},
                **{field: name if name in self.files else None for field, name in files.items()},
                "status": "in_progress" if batch.results is None else batch.state,
                "request_counts": {"total": len(batch.bodies), "completed": good, "failed": len(results) - good},
            }
        counts = {"succeeded": good, "expired": results.count("expired"), "canceled": results.count("canceled")}
        counts |= {"errored": len(results) - sum(counts.values()), "processing": len(batch.bodies) - len(results)}
        return {
            "id": batch.id,
            "type": "message_batch",
            "request_counts": counts,
            "created_at": "2026-01-01T00:00:00Z",
            "expires_at": "2026-01-02T00:00:00Z",
            "processing_status": "in_progress" if batch.results is None else "ended",
            "results_url": batch.results and f"{self.url}/messages/batches/{batch.id}/results",
        }


def _succeeded(result):
    return isinstance(result, Raw) and result.status == 200


class _BatchHandler(_Handler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.route(self.command, self.path, headers, body)
        with contextlib.suppress(OSError):
            self._send(response)

    do_GET = do_POST
