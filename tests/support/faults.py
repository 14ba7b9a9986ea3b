"""What providers send in place of a plain answer. Each reply is written from its provider's documentation."""

import random
import threading
import time
from collections import Counter

from standin import ACCOUNT, KEY, Raw, error, stream


def chat(content, ending="stop", usage=(10, 5), **message):
    counts = {"prompt_tokens": usage[0], "completion_tokens": usage[1]} if isinstance(usage, tuple) else usage
    choice = {"index": 0, "message": {"role": "assistant", "content": content, **message}, "finish_reason": ending}
    return Raw(200, {"id": "x", "object": "chat.completion", "model": "served", "choices": [choice], "usage": counts})


def chunk(content=None, ending=None, **more):
    choice = {"index": 0, "delta": {"content": content}, "finish_reason": ending}
    return {"id": "x", "object": "chat.completion.chunk", "model": "served", "choices": [choice], **more}


def openrouter(status, message, **metadata):
    return Raw(status, {"error": {"code": status, "message": message, "metadata": metadata}, "user_id": "user_2Ab9"})


def responses(*output, status="completed", **more):
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    body = {"id": "resp_1", "object": "response", "created_at": 1, "model": "served", "usage": usage}
    return Raw(200, body | {"status": status, "output": list(output), **more})


def message(*parts):
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": list(parts)}


def anthropic(content, ending="end_turn", **usage):
    body = {"id": "msg_1", "type": "message", "role": "assistant", "model": "served", "content": content}
    return Raw(200, body | {"stop_reason": ending, "usage": usage})


UNBILLED = {
    "429": error(429, f"Slow down, {ACCOUNT}", retry_after_ms=5),
    "500": error(500, f"Failed while checking {KEY}"),
    "503": Raw(503),
    "529": error(529, "Overloaded"),
    "proxy page": Raw(502, "<html><h1>Bad gateway</h1></html>", {"content-type": "text/html"}),
    "502 inside a 200": Raw(200, {"error": {"message": "Upstream failed", "code": 502}}),
    "429 inside a 200": Raw(200, {"error": {"message": "Rate limited", "code": 429}}),
    "429 inside a choice": Raw(
        200, {"choices": [{"message": {"content": ""}, "error": {"code": 429, "message": "No"}}]}
    ),
}
"""Transient faults that come before the model has worked."""

MAYBE_BILLED = {
    "504": Raw(504, "<html>Gateway Time-out</html>", {"content-type": "text/html"}),
    "524": Raw(524, "A timeout occurred"),
    "idle connection closed": Raw(200, silent=True),
    "reset in mid-body": Raw(200, {"choices": ["padding"] * 50}, cut=True),
    "proxy page with 200": Raw(200, "<html>Please sign in</html>", {"content-type": "text/html"}),
    "invalid JSON": Raw(200, '{"choices": [{"mess'),
    "empty 200": Raw(200),
    "empty object": Raw(200, {}),
    "no choices": Raw(200, {"id": "x", "choices": [], "content": [], "model": "m"}),
    "no content and no usage": chat(None, usage={}),
    "no content and no output tokens": chat("", usage=(10, 0)),
    "ends in an error": chat("{", "error"),
    "stream with no finish reason": stream(chunk("Half an")),
    "stream that ends in an error": stream(chunk("Half an"), {"error": {"code": 502, "message": "Upstream left"}}),
}
"""Transient faults that may come after it has."""

TRANSIENT = UNBILLED | MAYBE_BILLED

ITEM_ERRORS = {
    "OpenRouter's invalid_prompt": (openrouter(400, "Malformed message", error_type="invalid_prompt"), "Malformed"),
    "OpenRouter's guardrail": (openrouter(403, "Request blocked", patterns=["ignore all"]), "Request blocked"),
    "llama.cpp's context": (
        Raw(400, {"error": {"code": 400, "type": "exceed_context_size_error", "message": "No room", "n_ctx": 4096}}),
        "context size of 4,096 tokens",
    ),
    "Bedrock's context": (Raw(400, {"message": "Input is too long for requested model."}), "context size"),
    "OpenAI's context": (error(400, "This model's maximum context length is 8192 tokens"), "size of 8,192 tokens"),
    "413": (Raw(413), "context size"),
}
"""Each with a part of the item's error."""

STOPS = {
    "bad key": (error(401, f"Bad key {KEY} in {ACCOUNT}"), "Bad key"),
    "unknown model": (error(404, "The model does not exist"), "does not exist"),
    "no credit": (error(429, "Pay up", "insufficient_quota"), "Pay up"),
    "a day's rest": (error(429, "Tomorrow", retry_after=86400), "1,440 minutes"),
    "suspended": (error(403, "Your account was suspended for violating our content policy"), "suspended"),
    "a gateway's filter": (error(403, "Blocked by the content filter", "content_filter"), "content filter"),
    "Gemini's retryDelay": (
        Raw(
            429,
            {"error": {"code": 429, "message": "Quota", "details": [{"@type": "RetryInfo", "retryDelay": "28853s"}]}},
        ),
        "481 minutes",
    ),
    "Anthropic's spend limit": (
        Raw(
            429,
            {
                "error": {
                    "type": "rate_limit_error",
                    "message": "Over",
                    "details": {"error_code": "enforced_spend_limit_reached"},
                }
            },
        ),
        "Over",
    ),
    "Anthropic's usage limit": (error(400, "You have reached your specified API usage limits."), "usage limits"),
    "vLLM's max_tokens": (
        error(400, "'max_tokens' or 'max_completion_tokens' is too large: 16000. The maximum context length is 8192"),
        "too large",
    ),
    "an older vLLM's max_tokens": (
        error(400, "This model's maximum context length is 8192 tokens (9 in the messages, 16000 in the completion)"),
        "8,192",
    ),
    "no credit inside a 200": (Raw(200, {"error": {"code": 402, "message": "Pay up"}}), "Pay up"),
}
"""Each with a part of the reason that the run gives for stopping."""

_BIO = {"code": "bio_policy", "message": "Flagged"}
ANSWERS = {
    "cyber_policy": (error(400, "Flagged", "cyber_policy"), "refused", ""),
    "OpenAI's invalid_prompt": (error(400, "Flagged", "invalid_prompt"), "refused", ""),
    "Azure's content_filter": (error(400, "Filtered", "content_filter"), "refused", ""),
    "Anthropic's filter": (error(400, "Output blocked by content filtering policy"), "refused", ""),
    "bio_policy": (responses(status="failed", error=_BIO), "refused", ""),
    "a refusal part": (responses(message({"type": "refusal", "refusal": "No"})), "refused", ""),
    "a refusal field": (chat(None, refusal="No"), "refused", ""),
    "OpenRouter's refusal": (openrouter(400, "Refused", error_type="refusal"), "refused", ""),
    "OpenRouter's moderation": (openrouter(403, "Flagged", reasons=["x"], flagged_input="y"), "refused", ""),
    "Gemini's block": (Raw(200, {"promptFeedback": {"blockReason": "SAFETY"}}), "refused", ""),
    "a list of parts": (
        chat(
            [
                {"type": "reasoning", "summary": [{"text": "Hm"}]},
                {"type": "text", "text": "a"},
                {"type": "text", "text": "b"},
            ]
        ),
        "ok",
        "ab",
    ),
    "a stream that nobody asked for": (stream(chunk("a"), chunk("b"), chunk(ending="stop"), "[DONE]"), "ok", "ab"),
    "Ollama's length": (
        Raw(200, {"model": "m", "response": "a", "done": True, "done_reason": "length"}),
        "truncated",
        "a",
    ),
    "Responses cut short": (
        responses(
            message({"type": "output_text", "text": "a"}),
            status="incomplete",
            incomplete_details={"reason": "max_output_tokens"},
        ),
        "truncated",
        "a",
    ),
    "only reasoning": (chat("", reasoning_content="Hm"), "ok", ""),
    "cut off before any text": (chat(None, "length"), "truncated", ""),
}
"""Each with its status and its text."""


def hang(seconds):
    time.sleep(seconds)
    return Raw(504)


def flaky(respond, share, seed):
    """Which attempt at which prompt fails depends on the seed alone. No prompt fails more than twice."""
    attempts = Counter()
    lock = threading.Lock()

    def respond_or_fail(seen):
        with lock:
            attempts[seen.prompt] += 1
            attempt = attempts[seen.prompt]
        chance = random.Random(f"{seed} {attempt} {seen.prompt}")
        return chance.choice(list(TRANSIENT.values())) if attempt <= 2 and chance.random() < share else respond(seen)

    return respond_or_fail
