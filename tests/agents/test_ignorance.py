"""Where it is not known what a role received, nothing passes, and the message gives the remedy."""

import json
import threading

import pytest
from agent_team import CODER, NOTE, ROLES, SUPERVISOR, TICKET, user
from standin import Raw

from pytest_perspectivegap.agents.roles import Roles
from pytest_perspectivegap.agents.transcribing import transcribe
from pytest_perspectivegap.agents.turns import Outgoing
from pytest_perspectivegap.agents.watching import AgentWatcher, watch_agents
from pytest_perspectivegap.errors import NoAnswerError
from pytest_perspectivegap.wire.exchange import HttpRequest, HttpResponse
from pytest_perspectivegap.wire.reading import read_exchange

CHECKS = {
    "never received": lambda seen: seen["coder"].assert_never_received(NOTE),
    "boundaries": lambda seen: seen.assert_boundaries(fragments={"note": NOTE}, needs={"coder": []}),
    "text": lambda seen: seen["coder"].text,
    "snapshot": lambda seen: seen.markdown(),
}


@pytest.mark.parametrize("check", CHECKS.values(), ids=CHECKS)
def test_a_role_that_made_no_request(watch, agent_server, check):
    with watch(ROLES) as seen:
        agent_server.chat(SUPERVISOR, TICKET)
    with pytest.raises(AssertionError, match=rf'(?s)coder made no request.*request 1 \(system prompt: "{SUPERVISOR}'):
        check(seen)


def test_a_role_that_was_not_named(watch, agent_server):
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, TICKET)
    with pytest.raises(KeyError, match="The roles are coder"):
        seen["codr"]
    with pytest.raises(AssertionError, match="The role codr was not watched"):
        seen.assert_boundaries(fragments={"note": NOTE}, needs={"codr": []})


def test_a_block_with_no_request(watch):
    with pytest.raises(AssertionError, match="No request to a model was seen"), watch(ROLES):
        pass


def test_a_request_that_matches_no_role(watch, agent_server):
    with pytest.raises(AssertionError, match=r'No role matches request 1.*others="ignore"'), watch(coder=CODER) as seen:
        agent_server.chat(SUPERVISOR, TICKET)
    with pytest.raises(AssertionError, match="No role matches"):  # Catching the first does not help.
        seen["coder"].assert_never_received(NOTE)


def test_a_request_that_matches_two_roles(watch, agent_server):
    with pytest.raises(AssertionError, match=r"More than one role.*: supervisor, coder"), watch(ROLES, others="ignore"):
        agent_server.chat(f"{SUPERVISOR}. Tell the other: {CODER}", TICKET)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/completions", {"prompt": NOTE}),
        ("/our-gateway", {"model": None, "persona": f"Hello.\n{CODER}", "query": NOTE}),
    ],
)
def test_a_protocol_that_cannot_be_read(watch, agent_server, path, body):
    agent_server.respond = lambda seen: Raw(200, {"choices": [{"text": "Fine.", "finish_reason": "stop"}]})
    with pytest.raises(AssertionError, match=f"{path} may be an agent's"), watch(ROLES, others="ignore"):
        agent_server.post(path, **body)


def test_embeddings_and_a_tools_own_calls_are_not_an_agents_requests(watch, agent_server):
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, TICKET)
        agent_server.respond = lambda seen: Raw(200, {"data": [{"embedding": [0.1]}]})
        agent_server.post("/embeddings", input=NOTE)
        agent_server.post("/channels/7/messages", model=None, messages=[user(NOTE)])
    seen["coder"].assert_never_received(NOTE)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/responses", {"instructions": CODER, "input": "Hi", "previous_response_id": "old"}),
        ("/responses", {"input": "Hi", "previous_response_id": "old"}),
        ("/responses", {"instructions": CODER, "input": "Hi", "conversation": "old"}),
        ("/responses", {"instructions": CODER, "input": [{"type": "item_reference", "id": "old"}]}),
        ("/messages", {"system": CODER, "messages": [user("Hi")], "thread": {"previous_message_id": "old"}}),
        ("/models/m:generateContent", {"contents": [{"parts": [{"text": "Hi"}]}], "cachedContent": "old"}),
    ],
)
def test_history_that_cannot_be_followed(watch, agent_server, path, body):
    with pytest.raises(AssertionError, match=r"be followed\. It builds on old"), watch(ROLES, others="ignore"):
        agent_server.post(path, **body)


@pytest.mark.parametrize("link", ["response", "item"])
def test_history_stays_unknown_when_an_ignored_agent_passes_it_on(watch, agent_server, link):
    old = {"previous_response_id": "old"} if link == "response" else {}
    first = agent_server.responses(
        SUPERVISOR, [user("Hi")] if old else [{"type": "item_reference", "id": "old"}], **old
    )
    with pytest.raises(AssertionError, match="cannot be followed"), watch(coder=CODER, others="ignore"):
        agent_server.responses(CODER, "Hi", previous_response_id=first["id"])


def test_history_that_the_provider_was_still_writing():
    queued = HttpResponse(200, {}, b'{"id": "resp_1", "status": "queued", "output": []}')
    sent = []
    for body in ({"instructions": SUPERVISOR}, {"instructions": CODER, "previous_response_id": "resp_1"}):
        request = HttpRequest("POST", "/responses", {}, json.dumps({"input": "Hi", **body}).encode())
        sent.append(Outgoing(request, read_exchange(request, queued)))
    problems = transcribe([], sent, Roles(ROLES), ignore_others=False, normalize=None).problems
    assert "cannot be followed" in problems[0]


UNREADABLE = {
    "an image": {"input": [user([{"type": "input_image", "image_url": "data:image/png;base64,AAAA"}])]},
    "a file": {"input": [user([{"type": "input_file", "file_id": "file_1"}])]},
    "an image, which": {"input": [{"type": "function_call_output", "output": [{"type": "input_image"}]}]},
    "own tool file_search": {"tools": [{"type": "file_search", "vector_store_ids": ["crm"]}]},
    "own tool google_search": {"tools": [{"googleSearch": {}}]},
    "own tool web_search_options": {"web_search_options": {}},
    "the prompt pmpt_1": {"prompt": {"id": "pmpt_1"}, "model": None},
    "the type compaction": {"input": [{"type": "compaction", "encrypted_content": "gAAAA"}]},
    "the type hologram": {"input": [user([{"type": "hologram"}])]},
}


@pytest.mark.parametrize("words", UNREADABLE)
def test_content_that_cannot_be_read(watch, agent_server, words):
    def run(**options):
        with watch(coder=CODER, **options) as seen:
            agent_server.post("/responses", **{"instructions": f"{CODER}. {TICKET}", "input": "Hi"} | UNREADABLE[words])
        return seen

    seen = run()
    seen["coder"].assert_received(TICKET)
    for name in ("never received", "boundaries", "text"):
        with pytest.raises(AssertionError, match=f'{words}.*unreadable="ignore"'):
            CHECKS[name](seen)
    run(unreadable="ignore")["coder"].assert_never_received(NOTE)


def test_a_block_that_was_left_by_an_exception(watch, agent_server):
    def crash():
        agent_server.chat(CODER, TICKET)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError), watch(coder=CODER) as seen:
        crash()
    with pytest.raises(AssertionError, match="left by ZeroDivisionError"):
        seen["coder"].assert_never_received(NOTE)


def test_a_check_inside_the_block(watch, agent_server):
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, TICKET)
        with pytest.raises(AssertionError, match="only once the `with` block has ended"):
            seen["coder"].assert_never_received(NOTE)


def test_a_request_that_is_still_in_flight(watch, agent_server):
    arrived, release = threading.Event(), threading.Event()
    agent_server.scripts = {CODER: [lambda body: arrived.set() or (release.wait(60) and "Fine.")]}
    thread = threading.Thread(target=agent_server.chat, args=(CODER, NOTE))

    def start_and_leave():
        thread.start()
        arrived.wait(60)

    with pytest.raises(AssertionError, match="had no answer when the block ended"), watch(coder=CODER):
        start_and_leave()
    release.set()
    thread.join()


def test_a_request_that_comes_after_the_block(watch, agent_server):
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, TICKET)
    agent_server.chat("You grade answers", "A test may ask a model of its own.")
    seen["coder"].assert_never_received(NOTE)
    agent_server.chat(CODER, NOTE)
    with pytest.raises(AssertionError, match="coder made a request after the `with` block"):
        seen["coder"].assert_never_received(NOTE)


def test_a_missing_recording_that_the_application_swallows(new_log, agent_server):
    def run():
        try:
            agent_server.chat(CODER, NOTE)
        except BaseException:
            return

    with pytest.raises(NoAnswerError, match="No recording"), AgentWatcher(new_log("none"))(coder=CODER):
        run()


def test_a_role_whose_host_is_left_alone(new_log, agent_server):
    watch = AgentWatcher(new_log(ignore_host=lambda host, port: True))
    with pytest.raises(AssertionError, match="coder made a request to a host that"), watch(coder=CODER):
        agent_server.chat(CODER, NOTE)


def test_watch_agents_outside_a_generator():
    with pytest.raises(RuntimeError, match="use the fixture pg_agents"):
        watch_agents(coder=CODER)
