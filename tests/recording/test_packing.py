"""A stream is stored as little more than its text, and is replayed byte for byte."""

import json

import pytest
import vcr
from hypothesis import given, strategies as st
from standin import Raw

from pytest_perspectivegap._support.scanning import long_words
from pytest_perspectivegap.recording.folding import fold, unfold
from pytest_perspectivegap.wire.responses import read_response

PIECES = ["Say", ' "ca', "fé", '":', "\n", "\\", " 😀", "", " now."] * 20
TEXT = "".join(PIECES)


def compact(event):
    return json.dumps(event, separators=(",", ":"), ensure_ascii=False)


def chat_event(number, piece):
    choice = {"index": 0, "delta": {"content": piece}, "finish_reason": None}
    event = {"id": "chatcmpl-" + "x" * 29, "object": "chat.completion.chunk", "model": "m", "choices": [choice]}
    return f"data: {compact({**event, 'obfuscation': 'Qz' * (number % 4)})}\n\n"


def messages_event(number, piece):
    event = {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": piece}}
    return f"event: content_block_delta\ndata: {compact(event)[:-1]}{' ' * (number % 5)}}}\n\n"


def ollama_event(number, piece):
    message = {"role": "assistant", "content": piece}
    return json.dumps({"model": "m", "message": message, "done": False, "sequence": number}) + "\n"


@pytest.mark.parametrize("event", [chat_event, messages_event, ollama_event])
def test_a_folded_stream_is_small_and_says_the_same(event):
    body = "".join(event(number, piece) for number, piece in enumerate(PIECES))
    folded, folds = fold(body, TEXT)
    assert unfold(folded, folds) == body
    assert len(compact([folded, folds])) < len(body) / 5
    assert read_response(folded.encode()).text == read_response(body.encode()).text


@given(st.lists(st.text('ab"\\:{} \r\n1é', max_size=4)), st.sampled_from([chat_event, messages_event]), st.booleans())
def test_any_body_is_unfolded_as_it_was(pieces, event, is_torn):
    body = "".join(event(number, piece) + piece * is_torn for number, piece in enumerate(pieces))
    assert unfold(*fold(body, "".join(pieces))) == body


def test_a_replay_has_the_live_pieces_and_vcrpy_has_the_text(application):
    body = "".join(chat_event(number, piece) for number, piece in enumerate(PIECES))
    body += 'data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n'
    application.provider.respond = lambda seen: Raw(200, body, {"content-type": "text/event-stream"})
    request = {"model": "m", "messages": [{"role": "user", "content": "Hello"}], "stream": True}
    for mode in ("missing", "none"):
        with application.run(mode) as log:
            assert application.http.post("/v1/chat/completions", json=request).text == body
        assert log.entries[0].answer.text == TEXT

    (path,) = application.harness.recordings
    with vcr.use_cassette(str(path), serializer="json", record_mode="none") as cassette:
        assert read_response(cassette.responses[0]["body"]["string"]).text == TEXT

    path.write_text(path.read_text().replace("now.", "at once."))
    with application.run("none"):
        assert application.ask("Hello", stream=True) == TEXT.replace("now.", "at once.")


@given(st.text("a é\n😀"))
def test_long_words_are_those_of_a_plain_split(text):
    assert long_words(text, 3) == [word for word in text.split() if len(word) >= 3]
