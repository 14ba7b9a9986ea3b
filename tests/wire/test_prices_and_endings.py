"""Costs and finish reasons as the providers document them, and what happens where we do not know."""

import json

import pytest
from wire_samples import aws_event_stream, post

from pytest_perspectivegap.client.pricing import Price, Size, listed_price
from pytest_perspectivegap.client.replies import read_reply
from pytest_perspectivegap.client.types import Fault
from pytest_perspectivegap.recording.requests import ChatRequest
from pytest_perspectivegap.wire.exchange import Exchange, HttpResponse

SONNET = "claude-sonnet-4-6"
OPUS = "claude-opus-5-5"
GEMINI = "gemini-3.1-pro-preview"


def request_to(model, **parameters):
    return ChatRequest(model, {"messages": [{"role": "user", "content": "Hi " * 500}], "parameters": parameters}, "")


def answer_to(model, reply, **parameters):
    body = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
    exchange = Exchange(post("/", {}), HttpResponse(200, {}, body))
    return read_reply(request_to(model, **parameters), exchange, listed_price(model))


def chat(ending="stop", text="Fine.", tier=None, **usage):
    usage = {"prompt_tokens": 1000, "completion_tokens": 1000, **usage}
    return {"choices": [{"message": {"content": text}, "finish_reason": ending}], "usage": usage, "service_tier": tier}


def claude(ending="end_turn", **usage):
    usage = {"input_tokens": 1000, "output_tokens": 1000, **usage}
    return {"content": [{"type": "text", "text": "Fine."}], "stop_reason": ending, "usage": usage}


def gemini(ending="STOP", text="Fine.", **usage):
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 1000, **usage}
    return {"candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": ending}], "usageMetadata": usage}


def cache_write(**by_lifetime):
    details = {"cache_write_tokens": 1000, "cache_write_tokens_details": by_lifetime}
    usage = {"input_tokens": 1000, "output_tokens": 1000, "input_tokens_details": details}
    return {"status": "completed", "output": [], "usage": usage}


ONE_PASS = {"type": "message", "input_tokens": 1000, "output_tokens": 1000}
COMPACTION = {"type": "compaction", "input_tokens": 180_000, "output_tokens": 3500}
REASONING = {"completion_tokens_details": {"reasoning_tokens": 900}}
# Each cost is given in terms of the model's rates for a thousand tokens, so that it outlives a change of prices.
COSTS = {
    "compaction": (SONNET, claude(iterations=[COMPACTION, ONE_PASS]), {"input": 181, "output": 4.5}),
    "an advisor": (SONNET, claude(iterations=[ONE_PASS | {"type": "advisor"}, ONE_PASS]), {"input": 1, "output": 3}),
    "fast": (OPUS, claude(speed="fast"), {"input": 2, "output": 2}),
    "fast in one region": (OPUS, claude(speed="fast", inference_geo="us"), {"input": 2.2, "output": 2.2}),
    "no region": (OPUS, claude(inference_geo="not_available", service_tier="standard"), {"input": 1, "output": 1}),
    "Gemini's priority": (GEMINI, gemini(serviceTier="priority"), {"input priority": 1, "output priority": 1}),
    "Vertex's priority": (
        GEMINI,
        gemini(trafficType="ON_DEMAND_PRIORITY"),
        {"input priority": 1, "output priority": 1},
    ),
    "flex": ("gpt-5.5", chat(tier="flex"), {"input flex": 1, "output flex": 1}),
    "12 hours": ("gpt-6-astra", cache_write(ttl_12h_tokens=1000), {"cache_write_12h": 1, "output": 1}),
    "reasoning": ("dashscope/qwen-turbo", chat(**REASONING), {"input": 1, "output": 0.1, "reasoning": 0.9}),
    "an unknown tier": ("gpt-5.5", chat(tier="gold"), {"input priority": 1, "output priority": 1}),
    "an unknown speed": (OPUS, claude(speed="warp"), {"input": 2.2, "output": 2.2}),
    "unknown input": ("gpt-5.5", chat(prompt_tokens_details={"smell_tokens": 1000}), {"output": 2}),
    "an unknown count": ("gpt-5.5", chat(citation_tokens=1000), {"input": 1, "output": 2}),
    "an unknown lifetime": ("gpt-6-astra", cache_write(ttl_7d_tokens=1000), {"cache_write": 1, "output": 2}),
}


@pytest.mark.parametrize("case", COSTS)
def test_cost(case):
    model, reply, thousands = COSTS[case]
    rates = listed_price(model).rates
    expected = 0
    for name, count in thousands.items():
        kind, _, tier = name.partition(" ")
        expected += count * rates[kind, 0, tier or None] / 1000
    assert answer_to(model, reply).cost == pytest.approx(expected)


def test_the_tier_that_served_counts_and_else_the_one_that_was_asked_for():
    standard = answer_to(OPUS, claude()).cost
    assert answer_to(OPUS, claude(), speed="fast").cost == pytest.approx(2 * standard)
    assert answer_to(OPUS, claude(speed="standard"), speed="fast").cost == pytest.approx(standard)


@pytest.mark.parametrize(
    ("model", "parameters"),
    [
        (OPUS, {"speed": "fast"}),
        (GEMINI, {"extra_body": {"serviceTier": "priority"}}),
        ("gpt-6-astra", {"prompt_cache_options": {"ttl": "12h"}}),
        (SONNET, {"context_management": {"edits": [{"type": "compact_20260112"}]}}),
    ],
)
def test_what_is_set_aside_covers_a_dearer_request(model, parameters):
    price = listed_price(model)
    plain = price.most(Size.of(request_to(model, max_tokens=1)))
    assert price.most(Size.of(request_to(model, max_tokens=1, **parameters))) > 1.75 * plain


def test_a_users_price_holds_in_every_tier_and_is_halved_in_a_batch():
    size = Size(1000, 1000, tiers={"service": "priority"})
    assert Price(1000, 1000).most(size) == 2
    assert Price(1000, 1000, in_batch=True).most(size) == 1


def test_anthropics_thinking_tokens_are_counted():
    assert answer_to(SONNET, claude(output_tokens_details={"thinking_tokens": 400})).reasoning_tokens == 400


HALF = ("contentBlockDelta", {"delta": {"text": "Half"}})


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (gemini("CONTINUATION"), "truncated"),
        (gemini("MODEL_ARMOR", ""), "refused"),
        (gemini("MALFORMED_RESPONSE", ""), "transient"),
        (claude("server_timeout"), "truncated"),
        (claude("pause_turn"), "truncated"),
        (chat("brand_new"), "truncated"),
        (chat("brand_new", ""), "transient"),
        (chat("eos"), "ok"),
        (aws_event_stream(HALF, ("messageStop", {"stopReason": "max_tokens"})), "truncated"),
        (aws_event_stream(HALF), "transient"),
        (aws_event_stream(HALF, HALF)[:-1] + b"!", "transient"),
        (aws_event_stream(HALF, ("throttlingException", {"message": "Slow down"})), "rate_limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ending(reply, outcome):
    answer = answer_to("m", reply)
    assert (answer.kind if isinstance(answer, Fault) else answer.status) == outcome
