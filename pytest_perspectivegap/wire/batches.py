"""The batch APIs of OpenAI and Anthropic."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar
from urllib.parse import quote, urlencode, urlsplit

from .._support.plain_data import parse_json
from ..errors import RunStoppedError
from .exchange import HttpRequest, HttpResponse
from .json_values import mapping, mappings, string

Fetch = Callable[[HttpRequest], HttpResponse]
"""Makes a request, and raises unless it succeeds."""

BatchResult = HttpResponse | str
"""The response that one request would have had by itself, or why it has none."""

_PAGE_SIZE = 100
_HEADERS_OF_ONE_REQUEST = ("content-length", "content-type", "host", "accept-encoding", "idempotency-key")


@dataclass(frozen=True)
class BatchStatus:
    """What the provider says of a batch."""

    id: str
    state: str
    """In the provider's own word."""
    ended: bool
    done: int
    total: int
    upload: str | None = None
    """The id of the file that it was made from."""
    result_paths: tuple[str, ...] = ()
    problem: str | None = None
    """Why the whole batch failed."""
    over_quota: bool = False
    """It failed because the account may not queue so much at once."""


class BatchApi(ABC):
    """One account's batches. It is reached with the address and the key of a request that would go there alone."""

    provider: ClassVar[str]
    """As litellm names it."""
    request_path: ClassVar[str]
    """A pattern for the end of the paths whose requests it takes."""
    batches_path: ClassVar[str]
    page_parameter: ClassVar[str]
    cancel_headers: ClassVar[str]
    """The options of curl that authorise a request, with `{key}` for the key's variable."""

    def __init__(self, sample: HttpRequest, fetch: Fetch) -> None:
        self._fetch = fetch
        self._base_url, self._endpoint = re.split(f"({self.request_path})", sample.url.partition("?")[0])[:2]
        self._headers = shared_headers(sample)

    def upload(self, bodies: Mapping[str, Any]) -> str | None:
        """Take the requests' bodies by id. If they must be uploaded before `create`, return the upload's id."""
        return None

    @abstractmethod
    def create(self, bodies: Mapping[str, Any], upload: str | None, fetch_once: Fetch) -> str:
        """Buy a batch, and return its id. A second attempt would buy a second one, so this uses `fetch_once`."""

    def status(self, batch_id: str) -> BatchStatus:
        return self._read_status(self._get(self._path_of(batch_id)))

    def newest_id(self) -> str | None:
        """Return the id of the account's newest batch, if it has any."""
        page = self._get(f"{self.batches_path}?limit=1")
        for batch in mappings(page.get("data")):
            return _id_in(batch)
        return None

    def created_after(self, batch_id: str | None) -> Iterator[BatchStatus]:
        """Yield the account's batches that are newer than this one, the newest first."""
        query: dict[str, object] = {"limit": _PAGE_SIZE}
        while True:
            page = self._get(f"{self.batches_path}?{urlencode(query)}")
            batches = mappings(page.get("data"))
            for batch in batches:
                if batch.get("id") == batch_id:
                    return
                yield self._read_status(batch)
            if not (batches and page.get("has_more")):
                return
            query[self.page_parameter] = _id_in(batches[-1])

    def results(self, status: BatchStatus) -> dict[str, BatchResult]:
        """Return the results of a batch that has ended, by the ids of its requests."""
        results = {}
        for path in status.result_paths:
            for text in self._fetch(self._request("GET", path)).body.splitlines():
                if not text.strip():
                    continue
                line = mapping(parse_json(text))
                if not string(line.get("custom_id")):  # To skip it would be to pay for that request again.
                    raise RunStoppedError(f"The results of the batch {status.id} came damaged. Run again.")
                results[line["custom_id"]] = self._read_result(line)
        return results

    def cancel_command(self, batch_id: str, key_variable: str | None) -> str:
        """Return a shell command that cancels a batch. It names the key's variable, and holds no secret."""
        url = urlsplit(self._base_url)
        host = url.netloc.rpartition("@")[2]
        headers = self.cancel_headers.format(key=key_variable or f"{self.provider.upper()}_API_KEY")
        return f"curl -X POST {url.scheme}://{host}{url.path}{self._path_of(batch_id)}/cancel {headers}"

    @abstractmethod
    def _read_status(self, batch: dict[str, Any]) -> BatchStatus: ...

    @abstractmethod
    def _read_result(self, line: dict[str, Any]) -> BatchResult: ...

    def _path_of(self, batch_id: str) -> str:
        return f"{self.batches_path}/{quote(batch_id, safe='')}"

    def _get(self, path: str) -> dict[str, Any]:
        return _json_of(self._fetch(self._request("GET", path)))

    def _request(
        self, method: str, path: str, body: bytes = b"", content_type: str = "application/json"
    ) -> HttpRequest:
        return HttpRequest(method, self._base_url + path, self._headers | {"content-type": content_type}, body)


class OpenAIBatches(BatchApi):
    provider = "openai"
    request_path = r"/chat/completions$|/responses$"
    batches_path = "/batches"
    page_parameter = "after"
    cancel_headers = '-H "Authorization: Bearer ${key}"'

    def upload(self, bodies: Mapping[str, Any]) -> str:
        lines = []
        for request_id, body in bodies.items():
            line = {"custom_id": request_id, "method": "POST", "url": f"/v1{self._endpoint}", "body": body}
            lines.append(json.dumps(line) + "\n")
        boundary = os.urandom(16).hex()
        form = (
            f'--{boundary}\r\nContent-Disposition: form-data; name="purpose"\r\n\r\nbatch\r\n'
            f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="perspectivegap.jsonl"\r\n'
            f"Content-Type: application/octet-stream\r\n\r\n{''.join(lines)}\r\n--{boundary}--\r\n"
        )
        request = self._request("POST", "/files", form.encode(), f"multipart/form-data; boundary={boundary}")
        return _id_in(_json_of(self._fetch(request)))

    def create(self, bodies: Mapping[str, Any], upload: str | None, fetch_once: Fetch) -> str:
        order = {"input_file_id": upload, "endpoint": f"/v1{self._endpoint}", "completion_window": "24h"}
        response = fetch_once(self._request("POST", self.batches_path, json.dumps(order).encode()))
        return _id_in(_json_of(response))

    def _read_status(self, batch: dict[str, Any]) -> BatchStatus:
        counts = mapping(batch.get("request_counts"))
        errors = mappings(mapping(batch.get("errors")).get("data"))
        files = [string(batch.get(name)) for name in ("error_file_id", "output_file_id")]
        return BatchStatus(
            id=_id_in(batch),
            state=string(batch.get("status")),
            ended=batch.get("status") in ("completed", "failed", "expired", "cancelled"),
            done=_sum(counts, "completed", "failed"),
            total=_sum(counts, "total"),
            upload=string(batch.get("input_file_id")),
            result_paths=tuple(f"/files/{quote(file, safe='')}/content" for file in files if file),
            problem=string(errors[0].get("message")) if errors else None,
            over_quota=any(error.get("code") == "token_limit_exceeded" for error in errors),
        )

    def _read_result(self, line: dict[str, Any]) -> BatchResult:
        response = mapping(line.get("response"))
        if isinstance(response.get("status_code"), int):
            return _json_response(response["status_code"], response.get("body"))
        error = mapping(line.get("error"))
        return f"{error.get('code')}: {error.get('message')}"


class AnthropicBatches(BatchApi):
    provider = "anthropic"
    request_path = r"/messages$"
    batches_path = "/messages/batches"
    page_parameter = "after_id"
    cancel_headers = '-H "x-api-key: ${key}" -H "anthropic-version: 2023-06-01"'

    def create(self, bodies: Mapping[str, Any], upload: str | None, fetch_once: Fetch) -> str:
        requests = [{"custom_id": request_id, "params": body} for request_id, body in bodies.items()]
        response = fetch_once(self._request("POST", self.batches_path, json.dumps({"requests": requests}).encode()))
        return _id_in(_json_of(response))

    def _read_status(self, batch: dict[str, Any]) -> BatchStatus:
        counts = mapping(batch.get("request_counts"))
        done = _sum(counts, "succeeded", "errored", "canceled", "expired")
        return BatchStatus(
            id=_id_in(batch),
            state=string(batch.get("processing_status")),
            ended=batch.get("processing_status") == "ended",
            done=done,
            total=done + _sum(counts, "processing"),
            # Not its `results_url`, since the key would go wherever that points.
            result_paths=(f"{self._path_of(_id_in(batch))}/results",),
        )

    def _read_result(self, line: dict[str, Any]) -> BatchResult:
        result = mapping(line.get("result"))
        if result.get("type") == "succeeded":
            return _json_response(200, result.get("message"))
        if result.get("type") == "errored":  # It has the form of an error in a stream, which comes with status 200.
            return _json_response(200, {"error": "no details", **mapping(result.get("error"))})
        return f"the request is {result.get('type')}"


BATCH_APIS: Mapping[str, type[BatchApi]] = {api.provider: api for api in (OpenAIBatches, AnthropicBatches)}


def batch_api_for(provider: str, sample: HttpRequest, fetch: Fetch) -> BatchApi | None:
    """Return the API that takes requests like this one, or None if the provider has none that we know."""
    api = BATCH_APIS.get(provider)
    if api is None or not re.search(api.request_path, sample.path):
        return None
    return api(sample, fetch)


def shared_headers(request: HttpRequest) -> dict[str, str]:
    """Return the headers that the requests of one batch must have in common, such as the key."""
    return {name: value for name, value in request.headers.items() if name not in _HEADERS_OF_ONE_REQUEST}


def _json_of(response: HttpResponse) -> dict[str, Any]:
    body = parse_json(response.body)
    if not isinstance(body, dict):
        raise RunStoppedError("The batch API answered with something other than JSON. Check the endpoint.")
    return body


def _id_in(created: dict[str, Any]) -> str:
    if not string(created.get("id")):
        raise RunStoppedError("The batch API answered with no id. Check the endpoint.")
    return str(created["id"])


def _sum(counts: dict[str, Any], *names: str) -> int:
    return sum(counts[name] for name in names if isinstance(counts.get(name), int))


def _json_response(status: int, body: object) -> HttpResponse:
    return HttpResponse(status, {"content-type": "application/json"}, json.dumps(body).encode())
