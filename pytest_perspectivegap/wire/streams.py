"""Splitting a response's text into its JSON documents."""

import re
from typing import Any

from .._support.plain_data import parse_json


def events(text: str) -> tuple[list[Any], bool]:
    """Return the JSON documents in a body, and whether they came as a stream.

    A stream is server-sent events, one document on each line, or one JSON array.
    """
    whole = parse_json(text)
    if isinstance(whole, list):
        return whole, True
    if whole is not None:
        return [whole], False

    lines = re.split(r"\r\n|\r|\n", text)
    payloads = [line.removeprefix("data:") for line in lines if line.startswith("data:")]
    if not payloads:
        payloads = [line for line in lines if line.startswith("{")]
    documents = map(parse_json, payloads)
    return [document for document in documents if document is not None], True
