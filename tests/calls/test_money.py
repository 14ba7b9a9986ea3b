"""The cap, prices, the dry run, and the limits on concurrency and rate."""

import resource
import threading
import time

import pytest
from any_route import A_DOLLAR_AT_WORST
from faults import anthropic, chat
from standin import Raw, error

from pytest_perspectivegap.client.limits import Budget, Limits
from pytest_perspectivegap.client.pricing import Price, Size, listed_price
from pytest_perspectivegap.errors import DryRunError, InputError, RunStoppedError
from pytest_perspectivegap.recording.requests import ChatRequest
from pytest_perspectivegap.run.estimate import estimate
from pytest_perspectivegap.wire.answers import Tokens

TOOL = {"type": "function", "function": {"name": "find", "description": "Long. " * 20_000}}


@pytest.mark.parametrize(
    ("model", "cap", "parameters"),
    [
        ("openai/gpt-5.5", 1.0, {"service_tier": "priority"}),
        ("openai/gpt-5.5", 1.0, {"extra_body": {"service_tier": "priority"}}),
        ("openai/gpt-5.5", 1.0, {"service_tier": "new"}),
        ("openai/gpt-5.5", 1.0, {"extra_body": {"max_tokens": 100_000}}),
        ("openai/gpt-5.5", 1.0, {"extra_body": {"n": 3}}),
        ("openai/gpt-5.5", 1.0, {"tools": [TOOL]}),
        ("openai/gpt-5.5", 1.0, {"response_format": {"type": "json_schema", "json_schema": TOOL}}),
        ("openai/gpt-5.5", 1.0, {"extra_body": {"previous_response_id": "resp_1"}}),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_request_is_reserved_at_what_it_can_really_cost(harness, model, cap, parameters):
    assert harness.ask(harness.client(model, max_cost=cap), "Plain").answer.text == "fine"
    with pytest.raises(RunStoppedError, match="spending cap"):
        harness.ask(harness.client(model, max_cost=cap), **parameters)
    assert len(harness.provider.seen) == 1


def test_a_deployment_whose_name_has_embed_in_it_is_reserved_with_its_output(http_harness):
    body = {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 1000}
    with (
        pytest.raises(RunStoppedError, match="cap"),
        http_harness.application(http_harness.client(max_cost=0.5, **A_DOLLAR_AT_WORST)),
    ):
        http_harness.http.post("/openai/deployments/embedded-help/chat/completions", json=body)
    assert http_harness.provider.seen == []


@pytest.mark.parametrize("priced", [None, "openai/local"])
def test_the_price_of_a_cheap_model_does_not_hide_the_cost_of_an_applications_other_model(http_harness, priced):
    body = {"model": "gpt-5.5", "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 100_000}
    client = http_harness.client(priced, price=Price(0.1, 0.1), max_cost=1)
    with pytest.raises(RunStoppedError, match="spending cap"), http_harness.application(client):
        http_harness.http.post("/v1/chat/completions", json=body)
    assert http_harness.provider.seen == []


def test_a_given_price_holds_for_the_model_that_it_was_given_with(harness):
    assert harness.ask(harness.client("openai/gpt-5.5", price=Price(0, 0), max_cost=0.01)).call.cost == 0


def test_xai_is_reserved_at_the_models_own_limit(harness):
    with pytest.raises(RunStoppedError, match="spending cap"):
        harness.ask(harness.client("xai/grok-4", max_cost=2, **A_DOLLAR_AT_WORST))


def test_a_long_prompt_is_priced_at_the_long_context_rate():
    price = listed_price("openai/gpt-5.5")
    assert price.of(Tokens(300_000, 1000)) > 1.9 * price.of(Tokens(150_000, 500)) * 1.4
    assert price.most(Size(300_000, 1000, tiers={"service": "priority"})) > price.most(Size(300_000, 1000))


def test_an_answer_costs_the_price_of_the_tier_that_served_it(harness):
    harness.replies(
        chat("Yes", usage=(1000, 1000)), Raw(200, chat("Yes", usage=(1000, 1000)).body | {"service_tier": "priority"})
    )
    standard, priority = (harness.ask(harness.client("openai/gpt-5.5"), prompt).call.cost for prompt in "ab")
    assert priority == pytest.approx(2.5 * standard)


def test_a_cap_needs_a_price(harness):
    client = harness.client("openai/stand-in", max_cost=5)
    with pytest.raises(RunStoppedError, match="needs a price"):
        harness.ask(client)
    assert client.bad_input
    assert harness.provider.seen == []


def test_another_providers_price_is_not_borrowed():
    assert listed_price("openai/gpt-4o") is not None
    assert listed_price("ollama_chat/gpt-4o") is None


def test_an_answer_with_no_usage_counts_at_its_worst(harness):
    harness.replies(chat("Yes", usage={}))
    client = harness.client(max_cost=1.5, **A_DOLLAR_AT_WORST)
    assert harness.ask(client).call.cost is None
    with pytest.raises(RunStoppedError, match="spending cap"):
        harness.ask(client, "Other")


def test_requests_that_do_not_fit_together_wait_for_those_in_flight(harness):
    harness.provider.delay = 0.02
    outcomes = harness.ask_all(harness.client(max_cost=2.5, concurrency=8, **A_DOLLAR_AT_WORST), 8)
    assert [entry.answer.text for entry in outcomes] == ["fine"] * 8
    assert harness.provider.most_in_flight <= 2


def test_two_clients_share_one_cap(model_harness):
    model_harness.replies(chat("Yes", usage=(1, 1000)))
    budget = Budget(1.5)
    model_harness.ask(model_harness.client(budget=budget, **A_DOLLAR_AT_WORST))
    with pytest.raises(RunStoppedError, match=r"cap of \$1.5"):
        model_harness.ask(model_harness.client("openai/judge", budget=budget, **A_DOLLAR_AT_WORST))


def test_geminis_limit_and_thoughts_are_counted(http_harness):
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 40, "thoughtsTokenCount": 900}
    http_harness.replies(Raw(200, {"candidates": [{"content": {"parts": [{"text": "Yes"}]}}], "usageMetadata": usage}))
    body = {"contents": [{"parts": [{"text": "Hi"}]}], "generationConfig": {"maxOutputTokens": 1000}}
    with http_harness.application(http_harness.client(max_cost=1, price=Price(0, 1000))) as log:
        http_harness.http.post("/v1beta/models/gemini-x:generateContent", json=body)
    assert log.calls[0].cost == pytest.approx(0.94)


def test_anthropics_cache_tokens_are_counted_at_their_own_prices(http_harness):
    usage = {"input_tokens": 1000, "cache_creation_input_tokens": 8000, "cache_read_input_tokens": 10_000}
    http_harness.replies(anthropic([{"type": "text", "text": "Yes"}], output_tokens=1, **usage))
    call, price = http_harness.ask(http_harness.client("claude-sonnet-4-6")).call, listed_price("claude-sonnet-4-6")
    assert call.input_tokens == 19_000
    assert call.cost == pytest.approx(price.of(Tokens(1000 + 10_000 + 1000, 1)))  # At 1, 1.25 and 0.1 times the price.


def test_an_embedding_costs_only_its_input(http_harness):
    http_harness.replies(Raw(200, {"data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": 2, "total_tokens": 2}}))
    with http_harness.application(http_harness.client(max_cost=0.1, price=Price(1000, 1000))) as log:
        for text in "abc":
            http_harness.http.post("/v1/embeddings", json={"model": "e", "input": text})
    assert [call.cost for call in log.calls] == [pytest.approx(0.002)] * 3


def test_a_dry_run_sends_nothing_and_prices_what_it_would(harness):
    harness.ask(harness.client(**A_DOLLAR_AT_WORST), "Recorded")
    client = harness.client(dry_run=True, **A_DOLLAR_AT_WORST)
    assert harness.ask(client, "Recorded").call.replayed
    for prompt in "ab":
        with pytest.raises(DryRunError):
            harness.ask(client, prompt)
    counts, _, cost, likely = estimate([client], exact=True)
    assert "going by 1 recorded answer" in likely
    assert counts == "Dry run: 1 request recorded, 2 would be made"
    assert cost.endswith("$2.00 with every answer at its limit")
    assert len(harness.provider.seen) == 1


def test_an_output_limit_that_is_removed_counts_as_the_models_own():
    request = ChatRequest("openai/gpt-4o", {"messages": [], "parameters": {}}, "")
    assert Size.of(request).output_limit == 16_384


def test_concurrency_is_reached_and_never_passed(model_harness):
    three = threading.Barrier(3, timeout=30)
    model_harness.provider.respond = lambda seen: str(three.wait())
    model_harness.ask_all(model_harness.client(concurrency=3), 9)
    assert model_harness.provider.most_in_flight == 3


def test_requests_are_spaced_and_a_pause_holds_everyone():
    limits, paused = Limits(10, 3000, Budget()), time.monotonic()
    request = ChatRequest("openai/any", {}, "")
    limits.pause(request, 0.1)
    assert not limits.admit(request, 0, timeout=0)
    for _ in range(4):
        assert limits.admit(request, 0, timeout=30)
    assert time.monotonic() - paused >= 0.1 + 3 * 0.02


def test_one_429_holds_back_every_request_and_shows_in_the_status(harness):
    harness.replies(error(429, retry_after=30))
    client = harness.client(retries=0)
    harness.ask_all(client, 1)
    assert 0 < client.limits.pause_left <= 31


@pytest.fixture
def open_files(monkeypatch):
    limits = [256, 1000]
    monkeypatch.setattr(resource, "getrlimit", lambda _: tuple(limits))
    monkeypatch.setattr(resource, "setrlimit", lambda _, new: limits.__setitem__(0, new[0]))
    return limits


def test_the_limit_on_open_files_is_raised_to_fit_the_concurrency(model_harness, open_files):
    model_harness.client(concurrency=300).prepare()
    assert open_files[0] == 1000


def test_a_concurrency_that_cannot_fit_is_refused_before_paying(model_harness, open_files):
    with pytest.raises(InputError, match="Lower it to 316"):
        model_harness.client(concurrency=400).prepare()
