"""Secrets that no variable's or field's name gives away, and secrets that a replay cannot put back."""

import json

import pytest
from standin import Raw

from pytest_perspectivegap import assert_boundaries, check_boundaries
from pytest_perspectivegap.errors import NoAnswerError
from pytest_perspectivegap.secrets.formats import looks_random
from pytest_perspectivegap.secrets.redactor import REDACTOR

CORE = "Zq7Kx9WmB4nT6vLc"
OTHER = "Hd3Rf8YpJ2sG5uNe"
TOKENS = [
    f"sk-proj-{CORE}{OTHER}",
    f"ghp_{CORE}{OTHER}abcd",
    f"AIza{CORE}{OTHER}abc",
    f"xoxb-123456-{CORE}",
    f"123456789:AA{CORE}{OTHER}x",
    f"eyJhbGciOiJIUzI1NiJ9.eyJ{OTHER}.{CORE}",
    f"postgres://shop:{CORE}@db.internal/orders",
    f"-----BEGIN RSA PRIVATE KEY-----\n{CORE}+/\n{OTHER}==\n-----END RSA PRIVATE KEY-----",
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:4])
def test_a_token_of_a_known_format_is_stored_nowhere_and_its_echo_replays(application, token):
    application.provider.respond = lambda seen: Raw(200, {"note": token}) if seen.path == "/wiki" else f"Use\n{token}."
    for mode in ("missing", "none"):
        with application.run(mode):
            application.http.get("/wiki")
        with application.run(mode):
            assert application.ask(f"The key:\n{token}", stream=True) == f"Use\n{token}."
    assert CORE[2:9] not in application.harness.on_disk
    assert CORE not in REDACTOR.text(json.dumps(f"The key:\n{token}"))


@pytest.mark.parametrize(
    "text",
    [
        "task-force-for-the-year-2026",
        "AKIAIOSFODNN7EXAMPLE",
        "sk-learn-is-a-library-for-us",
        "postgres://user:password123@localhost/db",
        "postgres://user:${DB2_PASSWORD}@localhost/db",
    ],
)
def test_words_and_samples_are_no_tokens(text):
    assert REDACTOR.text(text) == text


@pytest.mark.parametrize("text", ["quarterly-report-2026-03-01", "listAvailableAppointments", "2026-03-01T09:15:00Z"])
def test_names_in_an_address_do_not_look_random(text):
    assert not looks_random(text)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GH_AUTH", CORE),
        ("GH_AUTH", f"octocat:{CORE}"),
        ("GOOGLE_CREDENTIALS", json.dumps({"type": "service_account", "private_key_id": CORE})),
    ],
)
def test_a_variable_and_the_secret_inside_it_are_not_stored(application, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    application.provider.respond = lambda seen: f"It is {CORE}"
    for mode in ("missing", "none"):
        with application.run(mode):
            assert [application.ask(prompt) for prompt in (value, "What is it?")] == [f"It is {CORE}"] * 2
    assert CORE not in application.harness.on_disk


def test_the_path_of_a_credentials_file_is_no_secret(monkeypatch):
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "keys/service.json")
    assert REDACTOR.text("Read keys/service.json") == "Read keys/service.json"


def test_a_password_in_a_multipart_form_is_neither_stored_nor_matched(application):
    application.provider.respond = lambda seen: Raw(200, {})
    for mode, password in (("missing", "swordfish"), ("none", "none")):
        with application.run(mode):
            application.http.post("/upload", data={"user": "ann", "password": password}, files={"cv": b"Text"})
    assert "swordfish" not in application.harness.on_disk
    assert "ann" in application.harness.on_disk


def test_a_password_that_a_prompt_quotes_as_data_is_not_stored(application):
    application.provider.respond = lambda seen: f"I saw {seen.prompt}"
    for mode in ("missing", "none"):
        with application.run(mode):
            assert CORE in application.ask(str({"password": CORE}))
    assert CORE not in application.harness.on_disk


@pytest.mark.parametrize("address", ["/weather?q=Oslo&appid={}", "/bot123:{}/getMe", "/v6/{}/latest", "/x?k={}"])
def test_a_key_in_an_address_is_matched_and_never_shown(application, address):
    application.provider.respond = lambda seen: Raw(200, {"asked": seen.path})
    for mode in ("missing", "none"):
        with application.run(mode):
            assert application.http.get(address.format(CORE)).json() == {"asked": address.format(CORE)}
    assert CORE not in application.harness.on_disk + REDACTOR.text(f"404 for {address.format(CORE)}")

    with pytest.raises(NoAnswerError) as raised, application.run("none"):
        application.http.get(address.format(OTHER))
    was, now = str(raised.value).partition("path: was ")[2].partition("\n")[0].split(", is now ")
    assert "[redacted:" in was
    assert "[redacted:" in now
    assert was != now
    assert OTHER not in str(raised.value)


def test_a_key_of_an_address_is_not_stored_where_a_later_prompt_and_its_answer_quote_it(application):
    application.provider.respond = lambda seen: f"Try {CORE}" if "/chat/" in seen.path else Raw(200, {"by": CORE})
    for mode, day in (("missing", "2026-03-01"), ("none", "2026-03-02")):
        REDACTOR.forget()
        with application.run(mode):
            found = application.http.get(f"/v6/{CORE}/latest").text
            assert application.ask(f"On {day} the tool said {found}") == f"Try {CORE}"
    assert CORE not in application.harness.on_disk


def test_what_stands_in_place_of_a_masked_value_is_not_shown(application, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "Tr0ub4dor&3xy")
    with application.run("missing"):
        application.ask("Log in with Tr0ub4dor&3xy now.", "First.")
    monkeypatch.delenv("DB_PASSWORD")
    for password, place in (("An0ther-pass1", 0), ("Tr0ub4dor&3xy", 1)):
        with pytest.raises(NoAnswerError, match=rf"differs in:\n  body.messages\[{place}\]") as raised:  # noqa: SIM117
            with application.run("none"):
                application.ask(f"Log in with {password} now.", "Second.")
        assert password not in str(raised.value)


def hand_over_a_password(application):
    application.provider.respond = lambda seen: Raw(200, {"password": CORE}) if seen.path == "/vault" else "Fine."
    application.ask(application.http.get("/vault").text)


def test_a_withheld_secret_that_reaches_a_model_fails_the_replay_unless_it_is_allowed(application):
    with application.run("missing"):
        hand_over_a_password(application)
    assert "a replay of that test will not pass" in application.client.recorder.notes()[0]
    for allowed in ((), ("token",)):
        with pytest.raises(NoAnswerError, match=r"A secret reaches a model.*'password'"):  # noqa: SIM117
            with application.run("none", allowed_secrets=allowed):
                hand_over_a_password(application)
    with application.run("none", allowed_secrets=["password"]):
        hand_over_a_password(application)
    with application.run("missing"):  # It may call the tool again, and so knows the password.
        hand_over_a_password(application)
    assert [seen.path for seen in application.provider.seen] == ["/vault", "/v1/chat/completions", "/vault"]


@pytest.mark.parametrize("cut", [slice(12), slice(-12, None)], ids=["start", "end"])
@pytest.mark.parametrize("source", ["tool", "variable"])
def test_a_secret_that_is_cut_short_is_neither_stored_nor_shown(application, monkeypatch, source, cut):
    secret = CORE + OTHER
    if source == "variable":
        monkeypatch.setenv("DB_PASSWORD", secret)
    application.provider.respond = lambda seen: Raw(200, {"password": secret}) if seen.path == "/vault" else seen.prompt
    prompt = f"It has ...{secret[cut]}..."
    for mode in ("missing", "none"):
        with application.run(mode):
            application.http.get("/vault")
            assert application.ask(prompt, stream=True) == prompt
    assert secret[cut][:8] not in application.harness.on_disk
    assert REDACTOR.text(prompt) == "It has ...[redacted]..."


def test_the_ordinary_opening_of_a_secret_stays(monkeypatch):
    monkeypatch.setenv("SECRET_KEY", f"django-insecure-{CORE}")
    assert REDACTOR.text("A django-insecure- key") == "A django-insecure- key"


@pytest.mark.parametrize(
    "body",
    [
        json.dumps({"result": {"content": [{"type": "text", "text": json.dumps({"password": CORE})}]}}),
        f"<Credentials>\n<SecretAccessKey>{CORE}</SecretAccessKey></Credentials>",
        json.dumps({"api_keys": [CORE]}),
        json.dumps({"password": {"value": CORE}}),
    ],
    ids=["json in json", "xml", "list", "object"],
)
def test_a_credential_is_not_stored_however_a_tool_wraps_it(application, body):
    application.provider.respond = lambda seen: Raw(200, body)
    with application.run("missing"):
        assert application.http.post("/tool", content=body.replace(CORE, OTHER)).text == body
    assert CORE not in application.harness.on_disk
    assert OTHER not in application.harness.on_disk


def test_a_replay_hides_a_withheld_secret_that_the_test_names(application):
    application.provider.respond = lambda seen: Raw(200, {"password": CORE})
    for mode in ("missing", "none"):
        REDACTOR.forget()
        with application.run(mode):
            application.http.get("/vault")
        assert REDACTOR.text(f'never received "{CORE}" or "{OTHER}"') == f'never received "[redacted]" or "{OTHER}"'


@pytest.mark.parametrize("key", [TOKENS[0], f"plain{CORE}" * 3])
def test_a_failing_boundary_check_does_not_show_a_key(monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    arguments = {"fragments": {"key": f"Our account with the provider has the key {key}"}, "needs": {"coder": []}}
    prompts = {"coder": f"Call it with {key}"}
    with pytest.raises(AssertionError, match="1 leaked") as raised:
        assert_boundaries(prompts, **arguments)
    shown = f"{raised.value} {check_boundaries(prompts, **arguments).roles}"
    assert CORE[:6].lower() not in shown.lower()
