"""Every documented provider, through real litellm; and the faults that stop a whole run."""

import socket

import pytest
from standin import ACCOUNT, KEY, Raw, error

MODEL = "--pg-model=openai/stand-in"


@pytest.mark.parametrize(
    ("model", "variable", "path"),
    [
        ("openai/gpt-5.5", "OPENAI_API_KEY", "/v1/chat/completions"),
        ("anthropic/claude-sonnet-4-6", "ANTHROPIC_API_KEY", "/v1/messages"),
        ("deepseek/deepseek-v4-pro", "DEEPSEEK_API_KEY", "/v1/chat/completions"),
        ("moonshot/kimi-k2.6", "MOONSHOT_API_KEY", "/v1/chat/completions"),
        ("nvidia_nim/deepseek-ai/deepseek-v4-pro", "NVIDIA_NIM_API_KEY", "/v1/chat/completions"),
        ("openrouter/z-ai/glm-5", "OPENROUTER_API_KEY", "/v1/chat/completions"),
        ("gemini/gemini-3.1-pro-preview", "GEMINI_API_KEY", ":generateContent"),
    ],
)
def test_a_provider_is_asked_once_retried_once_and_leaks_nothing(project, monkeypatch, model, variable, path):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv(variable, f"{KEY}\n")  # As `$(cat file)` would not leave it, but a CI secret may.
    if model.startswith("anthropic"):
        project.settings["pg_api_base"] = project.server.origin
    server = project.server
    server.respond = lambda seen: error(503, retry_after=1) if len(server.seen) == 1 else project.perfect(seen)
    run = project.run(f"--pg-model={model}", "--pg-scenario=dish_0", "-W", "error")
    assert (run.ret, len(server.seen), len(project.recordings)) == (0, 3, 2)
    assert server.seen[0].path.partition("?")[0].endswith(path)
    assert server.seen[1].at - server.seen[0].at >= 1
    assert "16000" in str(server.seen[0].body)
    assert "temperature" not in server.seen[0].body
    project.assert_no_secret(run)


def test_a_local_server_needs_no_key_and_gets_no_other_providers(project, monkeypatch):
    project.server.key = None
    assert project.run("--pg-model=zai/glm-5", "--pg-scenario=dish_0", "--pg-retries=0").ret == 0
    monkeypatch.delenv("OPENAI_API_KEY")
    assert project.run(MODEL, "--pg-scenario=dish_0").ret == 0
    assert KEY not in str([seen.headers for seen in project.server.seen])


def test_the_key_can_be_in_any_variable_and_an_echo_of_it_is_removed(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-the-wrong-one-123456")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("GATEWAY", KEY)
    project.server.respond = lambda seen: f"You sent {seen.headers['authorization']}"
    header = f'--pg-param=extra_headers={{"x-gateway-api-key": "{KEY}", "x-beta": "on"}}'
    run = project.run(
        MODEL, "--pg-api-key-env=GATEWAY", header, "--showlocals", "--log-level=DEBUG", "--pg-html=r.html"
    )
    assert {item["response"] for item in run.items.values()} == {"You sent [redacted]"}
    assert project.server.seen[0].headers["x-gateway-api-key"] == KEY
    assert run.ours["provenance"]["parameters"]["extra_headers"] == {"x-gateway-api-key": "[redacted]", "x-beta": "on"}
    project.assert_no_secret(run)


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        ([MODEL, "-o", "pg_api_base="], "set OPENAI_API_KEY"),
        ([MODEL], "The endpoint wants a key: set OPENAI_API_KEY"),
        ([MODEL, "--pg-api-key-env=UNSET"], "--pg-api-key-env names is not set"),
        (["--pg-model=stand-in"], "Write it as PROVIDER/NAME"),
    ],
)
def test_a_missing_key_or_provider_is_one_message(project, monkeypatch, args, advice):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("HTTPS_PROXY", project.server.origin)  # Should the check fail, nothing leaves this machine.
    run = project.run(*args)
    assert (run.ret, run.text.count(advice), project.recordings) == (4, 1, [])


@pytest.mark.parametrize(
    "reply",
    [
        error(401, f"Marker: bad key {KEY} in {ACCOUNT}"),
        error(404, "Marker: the model does not exist"),
        error(400, "Marker: unsupported value for max_tokens"),
        error(429, "Marker: no credit", "insufficient_quota"),
        error(429, "Marker: come back tomorrow", retry_after=86400),
    ],
    ids=lambda reply: reply.body["error"]["message"][8:22],
)
def test_a_fault_that_every_request_would_meet_stops_the_run(project, reply):
    project.server.respond = lambda seen: reply
    run = project.run(MODEL, "--showlocals", "--tb=long")
    assert (run.ret, run.outcomes, run.text.count("Marker"), len(project.server.seen)) == (2, {"error": 1}, 1, 1)
    assert len(run.text.splitlines()) < 40
    project.assert_no_secret(run)


def test_a_parameter_that_litellm_rejects_is_not_dropped(project, monkeypatch):
    monkeypatch.setenv("LITELLM_DROP_PARAMS", "true")
    run = project.run("--pg-model=anthropic/claude-sonnet-4-6", "--pg-param=logprobs=true")
    assert (run.ret, project.server.seen) == (2, [])
    assert "logprobs" in run.scoreboard


def test_a_proxy_with_nothing_behind_it_stops_the_run(project):
    project.scenarios(10)
    project.server.respond = lambda seen: Raw(502, "<html>Bad gateway</html>", {"retry-after": "0"})
    run = project.run(MODEL, "--pg-concurrency=2")
    assert (run.ret, run.outcomes) == (2, {"error": 1})
    assert len(project.server.seen) <= 20


def test_an_endpoint_that_never_accepts_stops_the_run(project):
    with socket.create_server(("127.0.0.1", 0), backlog=0) as deaf, socket.create_connection(deaf.getsockname()):
        project.settings["pg_api_base"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        run = project.run("--pg-model=anthropic/stand-in", "--pg-retries=0", "--pg-timeout=60")
    assert (run.ret, run.outcomes) == (2, {"error": 1})
    assert "Stopped: Cannot connect" in run.text


def test_one_prompt_that_is_too_long_does_not_stop_the_others(project):
    project.answer({"dish_0__seed_1-role_assignment": error(400, "This model's maximum context length is 8 tokens")})
    run = project.run(MODEL)
    assert (run.ret, run.outcomes, len(project.server.seen)) == (2, {"passed": 3, "error": 1}, 4)


def test_a_key_that_a_conftest_sets_late_is_found(project, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    project.write("conftest.py", f"import os\ndef pytest_collection(): os.environ['OPENAI_API_KEY'] = {KEY!r}")
    assert project.run(MODEL, "--pg-scenario=dish_0").ret == 0
