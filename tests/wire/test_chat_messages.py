"""`assert_boundaries` reads chat messages by the rules for a request."""

import base64
import random
from dataclasses import dataclass

import pytest
from pydantic import BaseModel
from wire_samples import NOTE

from pytest_perspectivegap import assert_boundaries, check_boundaries

CASE = "Her case is HR-2291."
BLOB = base64.b64encode(random.Random(1).randbytes(30_000)).decode() + "/HIV/"
PDF = {"type": "base64", "media_type": "application/pdf", "data": BLOB}


class Record(BaseModel):
    id: str


@dataclass
class ToolReturn:
    """The shape of PydanticAI's part."""

    content: object
    metadata: object = None
    part_kind: str = "tool-return"


def check(message, **options):
    fragments = {"note": f"{NOTE} She has HIV.", "case": CASE}
    prompts = {"coder": ["Fix it.", message]}
    return check_boundaries(prompts, fragments=fragments, needs={"coder": []}, values={"note": ["HIV"]}, **options)


def user(*content, **more):
    return {"role": "user", "content": list(content), **more}


LEAKS = {
    "a model that a tool returned": ToolReturn(Record(id="HR-2291")),
    "a record that looks like a document": ToolReturn({"id": "HR-2291", "type": "document"}),
    "a record that looks like bytes": ToolReturn({"type": "base64", "note": NOTE}),
    "text after a data URL": {"role": "user", "content": f"data:image/png;base64,AAAA is her scan. {NOTE}"},
    "a new field": user("Hi", state={"id": NOTE}),
    "a file's title": user({"type": "document", "title": NOTE, "source": PDF}),
    "an image's address": user({"type": "image_url", "image_url": {"url": "https://x.example/HR-2291.png"}}),
    "a tool's name": {"role": "tool", "name": "HIV", "content": ""},
    "LangChain's extra fields": {"type": "ai", "content": "", "additional_kwargs": {"content": NOTE}},
}


@pytest.mark.parametrize("case", LEAKS)
def test_a_leak_is_found_even_if_files_are_ignored(case):
    assert check(LEAKS[case], unreadable="ignore").roles["coder"].leaked


@pytest.mark.parametrize(
    "message",
    [
        {"type": "tool", "content": "done", "artifact": {"note": NOTE}, "response_metadata": {}, "status": "success"},
        ToolReturn("done", metadata={"note": NOTE}),
        ToolReturn([{"order": 7}, {"order": 8}]),
    ],
)
def test_what_a_framework_does_not_send_is_no_leak(message):
    assert check(message).passed


@pytest.mark.parametrize(
    "message",
    [
        {"role": "user", "parts": [{"inlineData": {"mimeType": "image/png", "data": BLOB}}]},
        {"role": "user", "parts": [{"inline_data": {"data": b"\x89PNG HIV"}}]},
        user({"type": "file", "file": {"file_data": f"data:application/pdf;base64,{BLOB}"}}),
        {"role": "tool", "content": [{"type": "document", "source": PDF}]},
        {"type": "item_reference", "id": "msg_1"},
    ],
)
def test_what_cannot_be_read_is_no_leak_and_no_pass(message):
    score = check(message)
    assert not score.roles["coder"].leaked
    assert not score.passed
    assert check(message, unreadable="ignore").passed


def test_the_failure_names_the_remedy_and_spares_a_role_that_may_have_everything():
    prompts = {"coder": [user(CASE, {"type": "image", "source": PDF})]}
    assert_boundaries(prompts, fragments={"case": CASE}, needs={"coder": ["case"]})
    with pytest.raises(AssertionError, match=r'coder, which got an image.*unreadable="ignore"'):
        assert_boundaries(prompts, fragments={"case": CASE, "note": NOTE}, needs={"coder": ["case"]})
    with pytest.raises(ValueError, match='must be "fail" or "ignore"'):
        check("Hi", unreadable=True)
