"""Every documented provider and every kind of reply, through real litellm. The tests share one child process."""

import contextlib
import json
import logging
import socket
import threading

import psutil
import pytest
from any_route import TestCampaign, TestReplies  # noqa: F401
from faults import ANSWERS, chat, message, responses
from harness import open_harness
from standin import KEY, SECRETS, Raw, Reply, StandIn, answer, error

from pytest_perspectivegap._support.setting_names import spell
from pytest_perspectivegap._support.subprocess_server import Child
from pytest_perspectivegap.client.litellm import transport as litellm_transport
from pytest_perspectivegap.client.litellm.transport import LiteLLMTransport
from pytest_perspectivegap.client.pricing import Price
from pytest_perspectivegap.errors import InputError, NoAnswerError, RunStoppedError
from pytest_perspectivegap.secrets.redactor import REDACTOR

PROVIDERS = {
    "openai/gpt-5.5": ("OPENAI", "/v1/chat/completions"),
    "anthropic/claude-sonnet-4-6": ("ANTHROPIC", "/v1/messages"),
    "deepseek/deepseek-v4-pro": ("DEEPSEEK", "/v1/chat/completions"),
    "moonshot/kimi-k2.6": ("MOONSHOT", "/v1/chat/completions"),
    "nvidia_nim/deepseek-ai/deepseek-v4-pro": ("NVIDIA_NIM", "/v1/chat/completions"),
    "openrouter/z-ai/glm-5": ("OPENROUTER", "/v1/chat/completions"),
    "gemini/gemini-3.1-pro-preview": ("GEMINI", "enerateContent"),
}


@pytest.fixture
def harness(litellm, tmp_path, monkeypatch):
    with open_harness("litellm", tmp_path, monkeypatch, litellm) as harness:
        yield harness


def through_variable(harness, monkeypatch, model):
    """A client whose endpoint and key come from the provider's own variables."""
    prefix = PROVIDERS[model][0]
    monkeypatch.setenv(f"{prefix}_API_BASE", harness.provider.origin if prefix == "ANTHROPIC" else harness.provider.url)
    return harness.client(model, api_base=None, api_key_env=None)


@pytest.mark.parametrize("model", PROVIDERS)
def test_a_provider_gets_its_own_key_is_retried_once_and_leaks_nothing(harness, monkeypatch, model):
    prefix, path = PROVIDERS[model]
    monkeypatch.setenv(f"{prefix}_API_KEY", f"{KEY}\n")  # As `$(cat file)` would not leave it, but a CI secret may.
    harness.replies(error(503), "fine")
    assert harness.ask(through_variable(harness, monkeypatch, model)).answer.text == "fine"
    first, _ = harness.provider.seen
    assert first.path.partition("?")[0].endswith(path)
    assert "16000" in str(first.body)
    assert "temperature" not in first.body
    assert not any(secret in harness.on_disk for secret in SECRETS)


@pytest.mark.parametrize("model", PROVIDERS)
def test_a_stream_gives_the_same_answer_with_the_providers_own_counts(harness, model):
    harness.replies(Reply("An answer in several pieces", "length"))
    plain, streamed = (harness.ask(harness.client(model, record="all", stream=each)) for each in (False, True))
    assert "stream" in json.dumps(harness.provider.seen[1].body) + harness.provider.seen[1].path
    for name in ("recording", "answer", "status", "input_tokens", "output_tokens", "cost", "served_model"):
        assert getattr(streamed.call, name) == getattr(plain.call, name)


@pytest.mark.parametrize("model", PROVIDERS)
def test_an_api_base_gets_no_key_that_was_not_named_and_a_401_says_so(harness, monkeypatch, model):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN", f"{PROVIDERS[model][0]}_API_KEY"):
        monkeypatch.setenv(name, KEY)
    with pytest.raises(RunStoppedError) as stopped:
        harness.ask(harness.client(model, api_key_env=None))
    assert "only through --pg-api-key-env=VAR" in spell(str(stopped.value), "pytest")
    assert KEY not in str(harness.provider.seen)


def test_an_api_base_gets_no_cloud_credentials(harness, monkeypatch):
    monkeypatch.setenv("AZURE_AD_TOKEN", KEY)
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", KEY)
    with pytest.raises(RunStoppedError, match="api_key_env"):
        harness.ask(harness.client("azure/deployment", api_key_env=None))
    assert KEY not in str(harness.provider.seen)


@pytest.mark.parametrize(
    "variable", ["AZURE_API_KEY", "AZURE_OPENAI_API_KEY", "AZURE_AD_TOKEN", "AZURE_OPENAI_AD_TOKEN"]
)
def test_azures_own_variables_work(harness, monkeypatch, variable):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", harness.provider.origin)
    monkeypatch.setenv(variable, KEY)
    harness.provider.key = None
    harness.ask(harness.client("azure/deployment", api_base=None, api_key_env=None))
    (seen,) = harness.provider.seen
    assert KEY in seen.headers["authorization" if variable.endswith("TOKEN") else "api-key"]
    assert KEY not in harness.on_disk


def test_a_key_of_several_lines_stops_the_run_and_is_not_shown(harness, monkeypatch):
    monkeypatch.setenv("STAND_IN", "Zq81first-line\nZq81second-line")
    client = harness.client("anthropic/stand-in")
    with pytest.raises(RunStoppedError):
        harness.ask(client)
    assert "Zq81" not in client.stopped
    assert client.lost_costs == []


def test_a_local_server_needs_no_key_and_no_provider_gets_openais(harness, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    harness.provider.key = None
    assert harness.ask(harness.client(api_key_env=None)).answer.text == "fine"
    assert harness.ask(through_variable(harness, monkeypatch, "moonshot/kimi-k2.6")).answer.text == "fine"
    assert KEY not in str(harness.provider.seen)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"api_base": None, "api_key_env": None}, "set OPENAI_API_KEY"),
        ({"api_key_env": "UNSET"}, "--pg-api-key-env names is not set"),
        ({"model": "stand-in"}, "Write it as PROVIDER/NAME"),
    ],
)
def test_a_missing_key_or_provider_is_found_before_any_request(harness, options, advice):
    with pytest.raises(InputError) as refused:
        harness.client(**options).prepare()
    assert advice in spell(str(refused.value), "pytest")


@pytest.mark.parametrize(
    ("model", "name", "value"),
    [
        ("moonshot/kimi-k2.6", "temperature", 0.2),
        ("gemini/gemini-3.1-pro-preview", "presence_penalty", 0.5),
        ("gemini/gemini-3.1-pro-preview", "no_such_name", 1),
        ("openai/responses/gpt-5.5", "stop", ["END"]),
        ("openai/responses/gpt-5.5", "seed", 7),
        ("anthropic/claude-sonnet-4-6", "logprobs", True),
    ],
)
def test_a_parameter_that_litellm_would_drop_stops_the_run_before_paying(harness, monkeypatch, model, name, value):
    monkeypatch.setenv("LITELLM_DROP_PARAMS", "true")
    with pytest.raises(RunStoppedError, match=name):
        harness.ask(harness.client(model), **{name: value})
    assert harness.provider.seen == []


@pytest.mark.parametrize(
    ("model", "parameters"),
    [
        ("openai/gpt-5.5", {"reasoning_effort": "high", "seed": 7, "service_tier": "flex"}),
        (
            "openai/stand-in",
            {"temperature": 0, "top_k": 5, "extra_body": {"min_p": 0.1}, "extra_headers": {"X-A": "b"}},
        ),
        ("anthropic/claude-sonnet-4-6", {"stop": ["END"], "reasoning_effort": "low", "max_completion_tokens": 4096}),
        ("gemini/gemini-2.5-pro", {"temperature": 1, "top_p": 0.9, "response_format": {"type": "json_object"}}),
    ],
)
def test_parameters_that_are_sent_under_any_name_are_accepted(harness, model, parameters):
    assert harness.ask(harness.client(model), **parameters).answer.text == "fine"
    assert len(harness.provider.seen) == 1


def test_an_alias_gets_its_output_limit_under_the_name_it_wants(harness):
    rename = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    harness.provider.respond = lambda seen: rename if "max_tokens" in seen.body else "fine"
    assert harness.ask(harness.client()).answer.text == "fine"
    assert harness.provider.seen[1].body["max_completion_tokens"] == 16000


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (responses(message({"type": "output_text", "text": "Yes", "annotations": []})), "ok"),
        *((ANSWERS[name][0], "refused") for name in ("bio_policy", "a refusal part")),
    ],
)
def test_the_responses_api(harness, reply, status):
    harness.replies(reply)
    assert harness.ask(harness.client("openai/responses/gpt-5.5")).answer.status == status
    assert harness.provider.seen[0].path == "/v1/responses"


@pytest.mark.parametrize("provider", ["ollama", "ollama_chat"])
def test_ollama_gets_num_ctx_and_its_length_is_a_truncation(harness, provider):
    text = {"response": "Cut"} if provider == "ollama" else {"message": {"role": "assistant", "content": "Cut"}}
    harness.provider.key = None
    harness.replies(Raw(200, text | {"model": "m", "done": True, "done_reason": "length", "eval_count": 1}))
    assert harness.ask(harness.client(f"{provider}/m"), num_ctx=32768).answer.status == "truncated"
    (asked,) = [seen for seen in harness.provider.seen if seen.path != "/api/show"]
    assert asked.body["options"]["num_ctx"] == 32768


def test_a_protocol_that_only_litellm_reads(harness):
    content = {"role": "assistant", "content": [{"type": "text", "text": "Yes"}]}
    usage = {"tokens": {"input_tokens": 3, "output_tokens": 1}, "billed_units": {"input_tokens": 3, "output_tokens": 1}}
    harness.replies(Raw(200, {"id": "x", "finish_reason": "COMPLETE", "message": content, "usage": usage}))
    found = harness.ask(harness.client("cohere_chat/command-a-03-2025")).answer
    assert found.text == "Yes"
    assert found.output_tokens == 1


def test_a_redirect_is_followed_on_the_same_host_only(harness):
    harness.replies(Raw(307, "", {"location": "/v2/chat/completions"}), "fine")
    assert harness.ask(harness.client()).answer.text == "fine"
    harness.replies(Raw(307, "", {"location": f"http://localhost:{harness.provider.server_port}/v3/chat/completions"}))
    with pytest.raises(RunStoppedError, match="HTTP 307"):
        harness.ask(harness.client(), "Other")
    assert len(harness.provider.seen) == 3


@pytest.mark.parametrize("status", [302, 303, 307])
def test_a_redirect_takes_no_key_to_another_server(harness, status):
    with StandIn(lambda seen: "fine") as other:
        harness.replies(Raw(status, "", {"location": f"{other.origin}/v1/messages"}))
        with pytest.raises(RunStoppedError, match=f"HTTP {status}"):
            harness.ask(harness.client("anthropic/stand-in"))
    assert other.seen == []


def test_openais_address_gets_no_key_of_the_provider_that_a_bare_name_belongs_to(harness, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", harness.provider.url)
    monkeypatch.setenv("COHERE_API_KEY", KEY)
    with pytest.raises(RunStoppedError) as stopped:
        harness.ask(harness.client("command-a-03-2025", api_base=None, api_key_env=None))
    assert harness.provider.seen == []
    assert "cohere_chat/command-a-03-2025" in str(stopped.value)


def test_nvidias_202_is_polled_and_not_submitted_again(harness):
    harness.replies(Raw(202, "", {"NVCF-REQID": "abc"}), chat("Yes"))
    assert harness.ask(harness.client("nvidia_nim/deepseek-ai/deepseek-v4-pro")).answer.text == "Yes"
    assert [seen.path for seen in harness.provider.seen] == ["/v1/chat/completions", "/v1/status/abc"]


def test_the_time_out_restarts_with_each_byte(harness):
    harness.provider.respond = lambda seen: Raw(200, answer(seen, "Yes").body, blank_lines=25)
    assert harness.ask(harness.client("deepseek/deepseek-v4-pro", timeout=2, retries=0)).answer.text == "Yes"


def test_a_time_out_may_have_been_billed(harness):
    over = threading.Event()
    harness.provider.respond = lambda seen: str(over.wait(60))
    client = harness.client(timeout=0.2, retries=0, price=Price(0, 1000))
    with pytest.raises(NoAnswerError, match="time-out"):
        harness.ask(client)
    over.set()
    assert client.lost_costs == [16]


@pytest.mark.parametrize("model", ["openai/stand-in", "anthropic/stand-in"])
def test_behind_a_gateway_that_closes_idle_connections_the_run_streams(harness, model):
    harness.provider.respond = lambda seen: "fine" if seen.body.get("stream") else Raw(200, silent=True)
    client = harness.client(model)
    assert [harness.ask(client, prompt).answer.text for prompt in "ab"] == ["fine", "fine"]
    assert len(harness.provider.seen) == 3


def test_an_endpoint_that_refuses_connections_stops_the_run(harness):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        client = harness.client(api_base=f"http://127.0.0.1:{unheard.getsockname()[1]}")
        with pytest.raises(RunStoppedError, match=r"Cannot connect.*after 3 attempts"):
            harness.ask(client)
    assert client.lost_costs == []


def test_an_endpoint_that_never_accepts_stops_the_run(harness):
    with socket.create_server(("127.0.0.1", 0), backlog=0) as deaf, socket.create_connection(deaf.getsockname()):
        client = harness.client("anthropic/stand-in", api_base=f"http://127.0.0.1:{deaf.getsockname()[1]}", retries=0)
        with pytest.raises(RunStoppedError, match="Cannot connect"):
            harness.ask(client)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_more_requests_than_a_default_connection_pool_are_in_flight_at_once(harness, provider):
    everyone = threading.Barrier(110, timeout=200)
    harness.provider.respond = lambda seen: str(everyone.wait())
    harness.ask_all(harness.client(f"{provider}/stand-in", concurrency=110, retries=0), 110)
    assert len(harness.recordings) == 110


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks", "socks4"])
def test_a_socks_proxy_does_not_stop_a_call_to_a_no_proxy_host(harness, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{harness.provider.server_port}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert harness.ask(harness.client(retries=0)).answer.text == "fine"


def test_a_proxy_that_cannot_be_used_is_not_gone_round(harness, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks4://127.0.0.1:{harness.provider.server_port}")
    with pytest.raises(InputError, match="ALL_PROXY names a SOCKS4 proxy"):
        harness.client().prepare()


def test_a_killed_provider_process_stops_the_run(tmp_path, monkeypatch):
    others = set(psutil.Process().children())
    with open_harness("litellm", tmp_path, monkeypatch, LiteLLMTransport()) as harness:
        (client := harness.client()).start()
        (child,) = set(psutil.Process().children()) - others
        child.kill()
        with pytest.raises(RunStoppedError, match="The process that holds litellm ended"):
            harness.ask(client)
        client.close()


COLLECTING = """
import contextvars, gc
from pytest_perspectivegap.client.litellm.process import Caller

gc.disable()

class Collecting(Caller):
    def variables_set_by_collecting(self):
        context = contextvars.Context()
        context.run(gc.collect)
        return [variable.name for variable in context]
"""


def test_collecting_old_streams_sets_no_context_variable_which_can_crash_python_3_11(harness, tmp_path, monkeypatch):
    (tmp_path / "collecting.py").write_text(COLLECTING)
    monkeypatch.syspath_prepend(tmp_path)
    child = Child("collecting", "Collecting", if_it_ends="It ended.", variables=litellm_transport._variables())
    monkeypatch.setattr(litellm_transport, "Child", lambda *args, **kwargs: child)
    harness.transport = LiteLLMTransport()
    with contextlib.closing(child):
        for _ in range(3):  # litellm's logging threads may still hold the last stream.
            assert harness.ask(harness.client(record="all", stream=True)).answer.text == "fine"
        assert child.submit("variables_set_by_collecting").result() == []


def test_a_childs_crash_is_logged_and_kept_without_the_key(tmp_path, monkeypatch, caplog):
    (tmp_path / "crashing.py").write_text(f"raise RuntimeError('No luck with {KEY}')")
    monkeypatch.syspath_prepend(tmp_path)
    caplog.set_level(logging.DEBUG, "pytest_perspectivegap")
    child = Child("crashing", "Served", if_it_ends="It ended.", redact=REDACTOR.message)
    with pytest.raises(RunStoppedError, match=r"(?s)It ended.*RuntimeError: No luck with \[redacted\]"):
        child.submit("anything").result()
    child.close()
    assert "No luck with [redacted]" in caplog.text
