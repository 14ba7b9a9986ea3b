"""No secret is written, and taking one out never changes what a run gets."""

import contextlib
import json
import logging
import re
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from standin import KEY, SECRETS, Raw, error

from pytest_perspectivegap.client.log import CallLog
from pytest_perspectivegap.errors import NoAnswerError
from pytest_perspectivegap.recording.requests import RequestOrigin
from pytest_perspectivegap.secrets.fields import hide_sensitive_fields
from pytest_perspectivegap.secrets.redactor import REDACTOR

PEM = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\nAQEFAASCBKcwggSjAgEAAoIB\n-----END PRIVATE KEY-----"
AWKWARD = ["Tr0ub4dor&3xy", 'pa"ssXy\\wördQ7777', PEM, "northwind-billing-service"]


def traces(secret, text):
    """The runs of letters and digits of the secret, which no way of escaping changes, that are in the text."""
    return [run for run in re.findall("[A-Za-z0-9]{5,}", secret) if run in text and run not in ("BEGIN", "PRIVATE")]


def chat_body(text):
    return {"model": "own", "messages": [{"role": "user", "content": text}]}


@pytest.mark.parametrize("secret", AWKWARD)
@pytest.mark.parametrize("streamed", [False, True])
def test_a_secret_in_a_prompt_and_its_answer_replays_on_a_machine_without_it(harness, monkeypatch, secret, streamed):
    monkeypatch.setenv("SONAR_PROJECT_KEY", secret)
    harness.provider.respond = lambda seen: f"Tell them {secret}, or {json.dumps(secret)}."
    parameters = {"stream": True} if streamed and harness.route == "own" else {}
    live = harness.ask(harness.client(stream=streamed), f"Use {secret}.", **parameters)
    assert live.answer.text == harness.provider.respond(None)
    assert traces(secret, harness.on_disk) == []

    monkeypatch.delenv("SONAR_PROJECT_KEY")
    replay = harness.ask(harness.client(record="none"), f"Use {secret}.", **parameters)
    assert replay.answer == live.answer
    assert replay.call.answer == live.call.answer


def test_a_secret_that_only_a_variable_holds_replays_with_it_and_is_an_error_without(harness, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", AWKWARD[0])
    harness.replies(f"It is {AWKWARD[0]}")
    assert [harness.ask(harness.client()).answer.text for _ in range(2)] == [f"It is {AWKWARD[0]}"] * 2
    assert AWKWARD[0] not in harness.on_disk
    monkeypatch.setenv("DB_PASSWORD", "An0ther-pass1")
    with pytest.raises(NoAnswerError, match=r"secret from \$DB_PASSWORD"):
        harness.ask(harness.client())
    assert len(harness.provider.seen) == 1


def test_a_variable_that_is_set_only_where_it_is_replayed_changes_nothing(harness, monkeypatch):
    harness.replies(AWKWARD[3])
    harness.ask(harness.client(), AWKWARD[3])
    monkeypatch.setenv("SONAR_PROJECT_KEY", AWKWARD[3])
    assert harness.ask(harness.client(record="none"), AWKWARD[3]).answer.text == AWKWARD[3]


def test_an_echo_of_the_key_is_not_stored_and_replays_with_no_key(model_harness, monkeypatch):
    model_harness.provider.respond = lambda seen: f"You sent {seen.headers['authorization']}"
    live = model_harness.ask(model_harness.client(api_key_env="STAND_IN"))
    assert KEY not in live.answer.text
    assert not any(secret in model_harness.on_disk for secret in SECRETS)
    monkeypatch.delenv("STAND_IN")
    assert model_harness.ask(model_harness.client(record="none")).answer.text == live.answer.text


@pytest.mark.parametrize("header", ["x-gateway-token", "X-Portkey-Virtual-Key", "cf-aig-authorization", "x-gateway"])
def test_a_token_in_extra_headers_is_not_stored_and_can_be_rotated(model_harness, header):
    model_harness.ask(model_harness.client(), extra_headers={header: "a1b2c3d4e5f6a7b8c9", "x-beta": "on"})
    assert "a1b2c3d4e5f6a7b8c9" not in model_harness.on_disk
    assert model_harness.ask(
        model_harness.client(), extra_headers={header: "0f9e8d7c6b5a4f3e2d", "x-beta": "on"}
    ).call.replayed
    assert not model_harness.ask(
        model_harness.client(), extra_headers={header: "0f9e8d7c6b5a4f3e2d", "x-beta": "off"}
    ).call.replayed


def test_parameters_are_shown_without_their_secrets():
    shown = REDACTOR.data(hide_sensitive_fields({"extra_headers": {"x-token": "abc", "x-beta": "on"}, "max_tokens": 5}))
    assert shown == {"extra_headers": {"x-token": "[redacted]", "x-beta": "on"}, "max_tokens": 5}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("POSTGRES_PASSWORD", "postgres"),
        ("MAX_TOKENS", "16000000"),
        ("A_KEY", "none"),
        ("SORT_KEY", "created"),
        ("DATABASE_URL", "postgres://postgres:postgres@db/shop"),
        ("API_KEY_HEADER", "x-api-key"),
        ("TOKEN_FILE", "/run/a1b2c3d4e5f6a7b8c9/token"),
        ("SITE_URL", "http://[broken"),
    ],
)
def test_an_ordinary_word_or_number_is_no_secret(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert REDACTOR.text(f"Use {value}.") == f"Use {value}."


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("DB_PASSWORD", "{}", "swordfish"),
        ("PGPASSWORD", "{}", "Kdjfhqpwo"),
        ("DATABASE_URL", "postgres://app:{}@db.internal/shop", "Tr0ub4dor%263xy"),
        ("REDIS_URL", "redis://:{}@cache:6379", "swordfish"),
        ("SQL_CONNECTION_STRING", "Server=db;User Id=app;Password={};Encrypt=true", "Tr0ub4dor3xy"),
        ("SLACK_WEBHOOK_URL", "https://hooks.example/services/T01/B02/{}", "Zq81aB3dE5fG7hJ9kL1mN3pQ"),
        ("OPENAI_API_KEY_PROD", "{}", "sk-proj-Zq81aB3dE5fG7hJ9kL1m"),
        ("SECRET_KEY_BASE", "{}", "9f8e7d6c5b4a39281706f5e4"),
    ],
)
def test_secrets_as_people_really_keep_them_are_not_stored(harness, monkeypatch, name, value, secret):
    monkeypatch.setenv(name, text := value.format(secret))
    harness.replies(f"Connect with {text}")
    assert [harness.ask(harness.client()).answer.text for _ in ("live", "replayed")] == [f"Connect with {text}"] * 2
    assert secret not in harness.on_disk
    assert secret not in REDACTOR.text(text)


@pytest.mark.parametrize(
    "field", ["token", "access_token", "clientSecret", "private_key", "password", "sessionId", "jwt"]
)
def test_a_logins_credential_is_not_stored_and_the_calls_that_use_it_replay(http_harness, field):
    def respond(seen):
        if seen.path == "/login":
            return Raw(200, {"data": {field: f"Zq81issued{len(http_harness.provider.seen)}"}})
        return Raw(200, {"ok": 1}) if seen.path.startswith("/files") else f"I saw {seen.prompt}"

    http_harness.provider.respond = respond
    for mode in ("missing", "missing", "none"):
        with http_harness.application(http_harness.client(record=mode, allowed_secrets=[field])):
            token = http_harness.http.post("/login", data={"user": "me", "password": "hunter2hunter"}).json()["data"][
                field
            ]
            http_harness.http.get(f"/files/{token}?page=2")
            reply = http_harness.http.post("/v1/chat/completions", json=chat_body(f"The tool gave {token}")).json()
        assert reply["choices"][0]["message"]["content"] == f"I saw The tool gave {token}"
    assert "Zq81issued" not in http_harness.on_disk
    assert "hunter2hunter" not in http_harness.on_disk
    assert REDACTOR.text("It was Zq81issued1") == "It was [redacted]"
    # A run that may go on to make live calls logs in again, since they would need the token.
    assert [seen.path for seen in http_harness.provider.seen][3:] == ["/login"]


def test_a_replay_that_may_depend_on_a_withheld_credential_is_an_error(http_harness):
    http_harness.replies(Raw(200, {"password": "Tr0ub4dor&3xy"}))
    with http_harness.application(http_harness.client()) as live:
        live.check_replay_is_exact(http_harness.http.get("/vault").text, "The password is Tr0ub4dor&3xy.")
    with http_harness.application(http_harness.client(record="none")) as replay:
        text = http_harness.http.get("/vault").text
    replay.check_replay_is_exact(text, "This scenario names no password.")
    with pytest.raises(NoAnswerError, match="only in a live run"):
        replay.check_replay_is_exact(text, "The password is Tr0ub4dor&3xy.")


@pytest.mark.parametrize(
    "body",
    [
        {"user_id": "u-1042", "organization": "Northwind", "project_id": "p-7"},
        {"auth": "You check who is signing in.", "key": "PROJ-123", "token": "ETH", "next_page_token": "b2Zmc2V0OjIw"},
        {"secret": "You keep the launch date to yourself.", "signature": "add(a,b)"},
    ],
)
def test_a_tools_ordinary_fields_replay_as_they_came(http_harness, body):
    http_harness.replies(Raw(200, body))
    for mode in ("missing", "missing", "none"):
        with http_harness.application(http_harness.client(record=mode)):
            assert http_harness.http.get("/tool").json() == body
    assert len(http_harness.provider.seen) == 1


@pytest.mark.parametrize("name", ["prompt_key", "key", "user_id", "organization", "page_token"])
@pytest.mark.parametrize("where", ["params", "json"])
def test_a_changed_field_that_is_no_credential_is_a_changed_request(http_harness, name, where):
    http_harness.replies(Raw(200, {}))
    with http_harness.application(http_harness.client()):
        http_harness.http.post("/tool", **{where: {name: "router-v1"}})
    with (
        pytest.raises(NoAnswerError, match="No recording"),
        http_harness.application(http_harness.client(record="none")),
    ):
        http_harness.http.post("/tool", **{where: {name: "router-v2"}})


@pytest.mark.parametrize("name", ["key", "api_key", "access_token", "token"])
def test_a_key_in_the_query_is_neither_stored_nor_matched(http_harness, name):
    http_harness.replies(Raw(200, {}))
    for mode, value in (("missing", "AIzaSy0a1b2c3d4e5f6g7h8"), ("none", "none")):
        with http_harness.application(http_harness.client(record=mode)):
            http_harness.http.get("/tool", params={name: value})
    assert "AIzaSy" not in http_harness.on_disk


def test_a_query_value_that_may_be_a_key_is_matched_but_not_stored(http_harness):
    http_harness.provider.respond = lambda seen: Raw(200, {"asked": seen.path})
    for mode in ("missing", "none"):
        with http_harness.application(http_harness.client(record=mode)):
            assert http_harness.http.get("/tool?app_key=Zq81literal").json() == {"asked": "/tool?app_key=Zq81literal"}
    assert "Zq81literal" not in http_harness.on_disk


def test_a_key_that_is_in_no_variable_is_redacted_once_it_has_been_sent(http_harness):
    with http_harness.application(http_harness.client()) as log:
        http_harness.http.post("/v1/chat/completions", json=chat_body("Hi"), headers={"x-gateway-token": "Zq81literal"})
        http_harness.transport.respond = http_harness.provider.respond
        log.model("Hi", extra_headers={"x-other-key": "Zq82literal"})
    assert REDACTOR.text("Zq81literal Zq82literal") == "[redacted] [redacted]"


CORE = "Zq7Kx9Wm"
SECRET = st.tuples(*[st.text("\"'\\/&<% äß请😀\n{}[]$", max_size=3)] * 2).map(
    lambda ends: f"a{ends[0]}{CORE}{ends[1]}z"
)
PLACES = st.sets(st.sampled_from(["prompt", "answer", "header", "tool", "login", "error"]), min_size=1)


@pytest.mark.slow
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(secret=SECRET, places=PLACES, streamed=st.booleans(), in_ascii=st.booleans())
def test_awkward_secrets_reach_no_file_or_output_and_the_replay_equals_the_live_run(
    http_harness, tmp_path_factory, monkeypatch, caplog, secret, places, streamed, in_ascii
):
    def put(place):
        return f"<{secret}>" if place in places else "nothing"

    def respond(seen):
        if seen.path.startswith("/tool"):
            body = {"note": put("tool"), "clientSecret": secret + "2" if "login" in places else ""}
            return Raw(200, json.dumps(body, ensure_ascii=in_ascii))
        return error(500, f"Failed on {put('error')}") if seen.prompt == "Fail" else f"{put('answer')} {seen.prompt}"

    def application(log):
        headers = {"x-gateway-token": quote(put("header"))}
        note = http_harness.http.get("/tool", headers=headers).json()["note"]
        body = chat_body(json.dumps([put("prompt"), note], ensure_ascii=in_ascii)) | {"stream": streamed}
        http_harness.http.post("/v1/chat/completions", json=body, headers=headers)
        log.model(f"{put('prompt')} {log.entries[-1].answer.text}", extra_headers=headers)
        return [note, *(entry.answer.text for entry in log.entries[1:])]

    caplog.set_level(logging.DEBUG, "pytest_perspectivegap")
    monkeypatch.setenv("DB_PASSWORD", secret)
    http_harness.folder = tmp_path_factory.mktemp("cassettes")
    http_harness.provider.respond = http_harness.transport.respond = respond
    runs, outputs = [], []
    for mode in ("missing", "none"):
        client = http_harness.client(record=mode, stream=streamed, retries=0)
        with http_harness.application(client) as log:
            runs.append(application(log))
        for prompt in ("Fail", f"Changed {put('prompt')}"):
            with contextlib.suppress(NoAnswerError):
                (log := CallLog(RequestOrigin("item"), client)).model(prompt)
            outputs += [str(log.fault), repr([client.recorder.calls, client.stopped])]
    assert runs[1] == runs[0]
    assert put("answer") in runs[0][-1]
    assert CORE not in http_harness.on_disk + "".join(outputs) + caplog.text
