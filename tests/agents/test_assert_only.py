"""`assert_only`: all that leaves the application is searched, for a secret in any form that people have it in."""

import dataclasses
import gzip
import json
import re
import threading
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pydantic
import pytest
from agent_server import Use
from agent_team import CODER, NOTE, ROLES, SUPERVISOR, TESTER, TICKET, message, tool_result, user

from pytest_perspectivegap.agents.watching import AgentWatcher
from pytest_perspectivegap.errors import NoAnswerError
from pytest_perspectivegap.secrets.redactor import REDACTOR

MARIA = {
    "id": "cus_9f41ab77",
    "name": "Maria Keller",
    "email": "m.keller@example.org",
    "plan": "enterprise",
    "status": "active",
    "billing_country": "United States",
    "tier": {"id": "tier_5521", "name": "Platinum Plus"},
    "seats": 12,
    "salary": 90000,
    "health_status": "HIV positive",
    "verified": True,
    "born": date(1984, 3, 9),
    "history": [{"condition": "lupus", "note": "Her card was stolen on a trip, so never ask her to read it out."}],
}
OTHER_CUSTOMER = MARIA | {
    "id": "cus_2c07de10",
    "salary": 70000,
    "health_status": "fit",
    "name": "Tomas Lindqvist",
    "email": "tomas@example.net",
    "born": date(1971, 11, 30),
    "history": [{"condition": "none", "note": "Prefers a call in the morning to a long message."}],
}


class ToolHost(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        body = b'{"data": [{"embedding": [0.1]}], "password": "pw_Zk81hq0Rr5Vt"}'
        self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body))


@pytest.fixture(scope="module")
def call_tool():
    """Posts to a server that takes any request, under the name localhost."""
    with HTTPServer(("127.0.0.1", 0), ToolHost) as server, httpx.Client(trust_env=False) as client:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield lambda path, **arguments: client.post(f"http://localhost:{server.server_port}{path}", **arguments)
        server.shutdown()


def coder_gets(watch, agent_server, text):
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, text)
    return seen


def test_a_secret_may_go_to_the_listed_roles_and_to_no_other(watch, agent_server):
    with watch(ROLES, tester=TESTER) as seen:
        agent_server.chat(SUPERVISOR, NOTE)
        agent_server.chat(CODER, TICKET)
        agent_server.chat(TESTER, NOTE)
    seen.assert_only(NOTE, to=["supervisor", "tester"])
    with pytest.raises(AssertionError, match=r"^tester received what it must not") as raised:
        seen.assert_only(NOTE, to=["supervisor"])
    assert "coder" not in str(raised.value)


def test_an_ignored_request_is_searched(watch, agent_server):
    with watch(supervisor=SUPERVISOR, others="ignore") as seen:
        agent_server.chat(SUPERVISOR, NOTE)
        agent_server.chat("You are the guardrail", NOTE)
    with pytest.raises(AssertionError, match="an ignored agent received what it must not"):
        seen.assert_only(NOTE, to=["supervisor"])


WAYS_OUT = {
    "query": ("/search", {"params": {"q": "Maria Keller chemo"}}),
    "path": ("/people/Maria%20Keller", {}),
    "json": ("/search", {"json": {"filters": [{"text": NOTE}]}}),
    "form": ("/search", {"data": {"q": NOTE}}),
    "upload": ("/upload", {"files": {"file": ("note.txt", NOTE.encode())}}),
    "header": ("/search", {"headers": {"x-customer": "Maria Keller"}}),
    "gzip": ("/log", {"content": gzip.compress(NOTE.encode()), "headers": {"content-encoding": "gzip"}}),
    "embedding": ("/v1/embeddings", {"json": {"model": "m", "input": [NOTE]}}),
}


@pytest.mark.parametrize("way", WAYS_OUT)
def test_a_request_to_a_host_is_searched(watch, agent_server, call_tool, way):
    path, arguments = WAYS_OUT[way]
    with watch(supervisor=SUPERVISOR) as seen:
        agent_server.chat(SUPERVISOR, NOTE)
        call_tool(path, **arguments)
    with pytest.raises(AssertionError, match=r"(?s)^localhost:\d+ received what it must not.*It was sent to localhost"):
        seen.assert_only(NOTE, to=["supervisor", "crm.example", "localhost:1"])
    seen.assert_only(NOTE, to=["supervisor", "LocalHost"])
    seen.assert_only(TICKET, to=[])


@pytest.mark.parametrize(
    ("path", "arguments", "words"),
    [
        ("/upload", {"content": b"\x89PNG\xff\x00"}, "binary data"),
        ("/v1/embeddings", {"json": {"model": "m", "input": [[9906, 1917]]}}, "numbers of its tokens"),
    ],
)
def test_a_request_to_a_host_that_cannot_be_read_does_not_pass(watch, agent_server, call_tool, path, arguments, words):
    with watch(supervisor=SUPERVISOR) as seen:
        agent_server.chat(SUPERVISOR, NOTE)
        call_tool(path, **arguments)
    with pytest.raises(AssertionError, match=f"cannot be known.*{words}.*List that host"):
        seen.assert_only(NOTE, to=["supervisor"])
    seen.assert_only(NOTE, to=["supervisor", "localhost"])


@pytest.mark.parametrize("secret", [{"values": ["pw_Zk81hq0Rr5Vt"]}, {"secret": re.compile(r"pw_\w+")}], ids=str)
def test_a_replay_does_not_pass_where_a_tool_passed_on_a_credential(new_log, agent_server, call_tool, secret):
    for record in ("missing", "none"):
        REDACTOR.forget()
        with AgentWatcher(new_log(record))(coder=CODER) as seen:
            agent_server.chat(CODER, TICKET)
            password = call_tool("/account").json()["password"]
            call_tool("/search", json={"q": password})
        with pytest.raises((AssertionError, NoAnswerError), match=r"must not|only in a live run"):
            seen.assert_only(**secret, to=["coder"])
        assert "Zk81hq0Rr5Vt" not in json.dumps(seen.record().to_dict()["texts"])


def test_the_unknown_history_of_an_ignored_agent_does_not_pass(watch, agent_server):
    with watch(supervisor=SUPERVISOR, others="ignore") as seen:
        agent_server.chat(SUPERVISOR, NOTE)
        agent_server.responses("You are the guardrail", "Hi", previous_response_id="old")
    with pytest.raises(AssertionError, match="the history old, which the provider keeps"):
        seen.assert_only(NOTE, to=["supervisor"])


def test_what_is_stored_at_the_provider_for_a_listed_role_is_no_leak(watch, agent_server):
    with watch(supervisor=SUPERVISOR) as seen:
        conversation = agent_server.post("/conversations", items=[user(NOTE)])["id"]
        agent_server.responses(SUPERVISOR, "Hi", conversation=conversation)
        agent_server.post("/conversations", items=[user(TICKET)])
    seen.assert_only(NOTE, to=["supervisor"])
    with pytest.raises(AssertionError, match=r"127\.0\.0\.1:\d+ received"):
        seen.assert_only(TICKET, to=["supervisor"])


def test_a_role_that_made_no_request_passes_only_if_it_is_listed(watch, agent_server):
    with watch(ROLES) as seen:
        agent_server.chat(SUPERVISOR, NOTE)
    seen.assert_only(NOTE, to=["supervisor", "coder"])
    with pytest.raises(AssertionError, match="coder made no request"):
        seen.assert_only(NOTE, to=["supervisor"])


def test_a_watched_role_that_is_not_in_needs_needs_nothing(watch, agent_server):
    with watch(ROLES) as seen:
        agent_server.chat(SUPERVISOR, NOTE)
        agent_server.chat(CODER, NOTE)
    arguments = {"fragments": {"note": NOTE}, "needs": {"supervisor": ["note"]}}
    with pytest.raises(AssertionError, match="How note reached coder"):
        seen.assert_boundaries(**arguments)
    seen.assert_boundaries(**arguments, may_see={"coder": ["note"]})


@dataclasses.dataclass
class Account:
    owner: dict
    plan: str = "enterprise"


class Customer(pydantic.BaseModel):
    details: dict = pydantic.Field(exclude=True)


@pytest.mark.parametrize(
    "record", [MARIA, [MARIA], Account(MARIA), Customer(details=MARIA)], ids=lambda r: type(r).__name__
)
def test_a_record_is_known_by_its_distinctive_values(watch, agent_server, record):
    coder_gets(watch, agent_server, json.dumps(OTHER_CUSTOMER, default=str)).assert_only(record, to=[])
    with pytest.raises(AssertionError, match="received what it must not: the record with"):
        coder_gets(watch, agent_server, json.dumps(MARIA, default=str)).assert_only(record, to=[])


@pytest.mark.parametrize(
    "text",
    ["See cus_9f41ab77.", "Ask MARIA KELLER.", "Keller, Maria", "Write to Mrs Keller.", "m.keller@example.org",
     "Born 9 March 1984.", "She has lupus.", "She earns 90,000.", "She is HIV positive.",
     "The card was stolen on a trip, so never ask her."],
)  # fmt: skip
def test_any_one_distinctive_value_gives_a_record_away(watch, agent_server, text):
    with pytest.raises(AssertionError, match="received what it must not"):
        coder_gets(watch, agent_server, text)["coder"].assert_never_received(MARIA)


def test_a_short_name_in_a_record_counts_only_as_a_whole_word(watch, agent_server):
    record = {"first_name": "Will", "last_name": "Lee", "plan_id": "price_8812"}
    coder_gets(watch, agent_server, "We will leer at price_8812.").assert_only(record, to=[])
    with pytest.raises(AssertionError, match='"lee"'):
        coder_gets(watch, agent_server, "Open account_lee.csv").assert_only(record, to=[])


def test_a_pattern_is_a_secret_and_a_value(watch, agent_server):
    ssn = re.compile(r"\d{3}-\d\d-\d{4}")
    clean = coder_gets(watch, agent_server, "Write a number as 000-00-0000 in the form.")
    clean.assert_only(ssn, to=[], background="Write a number as 000-00-0000 in the form.")
    leaking = coder_gets(watch, agent_server, json.dumps({"ssn": "078-05-1120"}).replace("-", "\\u002d"))
    with pytest.raises(AssertionError, match='"078-05-1120"'):
        leaking["coder"].assert_never_received(ssn, background="Write a number as 000-00-0000 in the form.")
    with pytest.raises(AssertionError, match='"078-05-1120"'):
        leaking["coder"].assert_never_received(NOTE, values=[ssn])
    leaking["coder"].assert_received(ssn)


def test_values_alone_are_looked_for_and_nothing_is_guessed(watch, agent_server):
    seen = coder_gets(watch, agent_server, "Maria Keller wrote about order 88213.")
    seen["coder"].assert_never_received(values=["Maria Keller is in chemo", 88214])
    seen["coder"].assert_received(values=["order", 88213])
    with pytest.raises(AssertionError, match='must not: the values "88213"'):
        seen["coder"].assert_never_received(values=[88213])


def test_a_value_in_the_background_is_allowed_only_in_its_wording(watch, agent_server):
    policy = "Our policy covers chemo and other long treatments in full."
    coder_gets(watch, agent_server, policy).assert_only(NOTE, to=[], values=["chemo"], background=policy)
    seen = coder_gets(watch, agent_server, f"{policy} This one has chemo on Fridays.")
    with pytest.raises(AssertionError, match="received what it must not"):
        seen.assert_only(NOTE, to=[], values=["chemo"], background=policy)


@pytest.mark.parametrize("printed", [json.dumps(MARIA, default=str), str(MARIA | {"born": None}), NOTE], ids=range(3))
def test_whatever_a_tool_returned_is_a_secret(watch, agent_server, printed):
    def run(task):
        with watch(ROLES) as seen:
            call = agent_server.chat(SUPERVISOR, TICKET)
            agent_server.chat(SUPERVISOR, TICKET, call, tool_result(call, printed))
            agent_server.chat(CODER, task)
        seen.assert_only(seen.results_of("look_up"), to=["supervisor"])

    agent_server.scripts = {SUPERVISOR: [Use("look_up"), "Done."], CODER: ["Fine."]}
    run("An active enterprise customer in the United States was charged twice.")
    with pytest.raises(AssertionError, match="coder received what it must not: the results of look_up"):
        run("Maria Keller was charged twice.")


def test_a_value_that_a_tool_only_repeats_can_be_allowed(watch, agent_server):
    with watch(ROLES) as seen:
        agent_server.chat(SUPERVISOR, TICKET, message("tool", json.dumps({"id": 4471, "note": NOTE}), name="look_up"))
        agent_server.chat(CODER, "Look into account 4471.")
    with pytest.raises(AssertionError, match="pass its text as `background`"):
        seen.assert_only(seen.results_of("look_up"), to=["supervisor"])
    seen.assert_only(seen.results_of("look_up"), to=["supervisor"], background=TICKET)


def test_a_host_that_is_left_alone_is_searched_too(new_log, agent_server, call_tool):
    with AgentWatcher(new_log(ignore_host=lambda host, port: host == "localhost"))(coder=CODER) as seen:
        agent_server.chat(CODER, NOTE)
        call_tool("/traces", json={"prompt": f"{CODER}. {NOTE}"})
    with pytest.raises(AssertionError, match=r"localhost:\d+ received what it must not"):
        seen.assert_only(NOTE, to=["coder"])


def test_a_tool_that_returned_nothing_is_no_secret_to_pass_on(watch, agent_server):
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, TICKET, message("tool", "ok", name="save"))
    with pytest.raises(AssertionError, match=r"No model was given a result of look_up.*results of: save"):
        seen.results_of("look_up")
    with pytest.raises(ValueError, match="Nothing in the results of save is distinctive"):
        seen.assert_only(seen.results_of("save"), to=[])


def test_a_result_that_the_application_passed_straight_on_is_not_known(watch, agent_server):
    agent_server.scripts = {SUPERVISOR: [Use("look_up")], CODER: ["Fine."]}
    with watch(ROLES) as seen:
        agent_server.chat(SUPERVISOR, TICKET, message("tool", "Tomas Lindqvist pays by card.", name="other"))
        agent_server.chat(CODER, message("tool", "Tomas Lindqvist pays by card.", name="look_up"))
        agent_server.chat(SUPERVISOR, "The next customer.")
        agent_server.chat(CODER, NOTE)
    with pytest.raises(AssertionError, match="supervisor called look_up in response to request 3"):
        seen.results_of("look_up")


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"secret": NOTE, "to": "coder"}, TypeError, "must be a list"),
        ({"secret": NOTE, "to": ["codr"]}, ValueError, "neither a role nor a host"),
        ({"to": []}, ValueError, "nothing to look for"),
        ({"secret": None, "values": [], "to": []}, ValueError, "nothing to look for"),
        ({"secret": " ", "to": []}, ValueError, "is empty"),
        ({"secret": 4471, "to": []}, TypeError, "in `values`"),
        ({"secret": {"plan": "pro", "seats": 3}, "to": []}, ValueError, "distinctive enough"),
        ({"secret": {"owner": object()}, "to": []}, TypeError, "field 'owner'"),
        ({"secret": re.compile(b"x"), "to": []}, TypeError, "not from bytes"),
        ({"values": "chemo", "to": []}, TypeError, "must be a list"),
    ],
)
def test_a_mistake_in_the_arguments_is_named(watch, agent_server, arguments, error, words):
    with pytest.raises(error, match=words):
        coder_gets(watch, agent_server, TICKET).assert_only(**arguments)


def test_the_record_holds_every_check_and_no_header(log, agent_server, call_tool):
    watcher = AgentWatcher(log)
    with watcher(ROLES) as seen:
        agent_server.chat(SUPERVISOR, NOTE)
        agent_server.chat(CODER, NOTE, user([{"type": "image_url"}]))
        call_tool("/search", headers={"cookie": "visit=hunter2hunter2"})
    seen["supervisor"].assert_received(NOTE)
    for secret in (NOTE, TICKET):
        with pytest.raises(AssertionError):
            seen.assert_only(secret, to=["supervisor"])
    [record] = watcher.records()
    assert [check.verdict for check in record.checks] == ["passed", "failed", "cannot tell"]
    [leak] = record.checks[1].violations
    assert leak.role == "coder"
    assert record.transcript.pieces[leak.trail[-1].piece].text == NOTE
    assert "hunter2" not in json.dumps(record.to_dict())


def test_the_record_of_a_block_that_failed_holds_the_reason_and_the_transcript(watch, agent_server):
    with pytest.raises(AssertionError), watch(coder=CODER):
        agent_server.chat(SUPERVISOR, TICKET)
    [record] = watch.records()
    assert record.verdict == "cannot tell"
    assert "No role matches" in record.problems[0]
    assert TICKET in [piece.text for piece in record.transcript.pieces]
