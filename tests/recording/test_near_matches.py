"""A recording outlasts another day's date, a fresh UUID and another order of arrival, and nothing else."""

import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime

import pytest
from recorded_application import TEST
from standin import Raw

from pytest_perspectivegap.errors import NoAnswerError
from pytest_perspectivegap.recording.changing_values import changing_values, renewed_echoes, without_changing_values
from pytest_perspectivegap.recording.patterns import pattern_of
from pytest_perspectivegap.recording.requests import CaughtRequest

THEN, NOW = datetime(2026, 3, 1, 9, 5, 7), datetime(2027, 11, 23, 17, 40, 59, 123)
OLD, NEW, OTHER = (str(uuid.UUID(int=number * 7**44, version=4)) for number in (1, 2, 3))
SPELLINGS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%x", "%c", "%d-%b-%Y", "%Y年%m月%d日"),
    *("%B %d, %Y", "%A, %B %d, %Y", "%a %b %d %Y", "%d %B %Y", "%A %d %B", "%b. %d", "%Y-%m-%d (%A)"),
    *("%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S+01:00", "%B %d, %Y at %I:%M %p"),
    *("%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S UTC %Y"),
]


def no_recording():
    return pytest.raises(NoAnswerError, match="No recording")


def echo(application):
    application.provider.respond = lambda seen: f"You said: {seen.prompt}"


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_date_is_found_in_its_usual_spellings(spelling):
    for moment in (THEN, NOW):
        assert without_changing_values(f"Today is {moment:{spelling}}. Go.") == "Today is <date>. Go."


@pytest.mark.parametrize("text", ["Version 1.2.3", "1/2 cup", "It may 5x", "4471-20-99", "10.0.0.1", "On Monday"])
def test_other_text_is_no_date(text):
    assert changing_values(text) == ()


@pytest.mark.parametrize(
    ("old", "new", "said", "renewed"),
    [
        ("2026-03-01", "2027-11-23", "Sunday, March 1st, 2026", "Tuesday, November 23rd, 2027"),
        ("2026-03-01", "2027-11-23", "1 Mar", "23 Nov"),
        ("March 21, 2026", "May 2, 2026", "21.03.2026", "02.05.2026"),
        ("01/03/2026", "23/11/2027", "2026-03-01", "2027-11-23"),
        ("2026-03-01", "2027-11-23", "March 11, 2026", "March 11, 2026"),
        (OLD, NEW, OLD[:8], NEW[:8]),
        ("2026-03-01, 2026-03-01", "2026-03-02, 2026-03-01", "1 March", "1 March"),
        (OLD, NEW, OLD.upper(), NEW.upper()),
        (OLD, NEW, OLD.replace("-", ""), NEW.replace("-", "")),
    ],
)
def test_an_echo_is_renewed_in_its_own_spelling(old, new, said, renewed):
    renewals = list(zip(changing_values(old), changing_values(new), strict=True))
    assert renewed_echoes(said, renewals).get(said, said) == renewed


@pytest.mark.parametrize(("record", "stream"), [("none", False), ("missing", True)])
def test_another_days_request_is_replayed_with_its_own_date_and_uuid(application, record, stream):
    echo(application)
    for mode, day, job in (("missing", THEN, OLD), (record, NOW, NEW)):
        with application.run(mode) as log:
            prompt = f"On {day:%A, %B %d, %Y}, start job {job}."
            assert application.ask(prompt, stream=stream) == f"You said: {prompt}"
        assert log.entries[0].answer.text == f"You said: {prompt}"
    assert len(application.provider.seen) == 1
    assert "1 recording whose request had other dates" in application.client.recorder.notes()[0]


def test_a_call_of_model_lasts_too_unless_its_scenario_was_edited(application):
    application.harness.transport.respond = lambda seen: f"You said: {seen.prompt}"
    origin = replace(TEST, scenario="as it was")
    for mode, day in (("missing", "2026-03-01"), ("none", "2026-03-02")):
        with application.run(mode, origin) as log:
            assert log.model(f"It is {day}") == f"You said: It is {day}"
    with no_recording(), application.run("none", replace(origin, scenario="edited")) as log:
        log.model("It is 2026-03-02")


def test_a_secret_that_the_answer_repeats_is_put_back_behind_a_longer_date(application, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "Tr0ub4dor&3xy")
    echo(application)
    for mode, day in (("missing", "May 1, 2026"), ("none", "September 30, 2026")):
        with application.run(mode):
            assert application.ask(f"On {day} use Tr0ub4dor&3xy") == f"You said: On {day} use Tr0ub4dor&3xy"


@pytest.mark.parametrize(("old", "new"), [(OLD, NEW), ("2026-03-01", "2026-03-02")])
def test_a_tools_request_for_another_id_or_date_is_another_request(application, old, new):
    application.provider.respond = lambda seen: Raw(200, {})
    with application.run("missing"):
        application.http.post("/orders", json={"for": old})
    with no_recording(), application.run("none"):
        application.http.post("/orders", json={"for": new})


def test_requests_that_differ_only_in_a_date_keep_their_own_answers(application):
    application.provider.respond = lambda seen: "Yes" if "12-25" in seen.prompt else "No"
    question = "Job {}: is {} a holiday?"
    with application.run("missing"):
        assert [application.ask(question.format(OLD, day)) for day in ("2026-12-25", "2026-12-10")] == ["Yes", "No"]
    with application.run("none"):
        assert [application.ask(question.format(NEW, day)) for day in ("2026-12-10", "2026-12-25")] == ["No", "Yes"]
    with no_recording(), application.run("none"):
        application.ask(question.format(NEW, "2026-12-11"))


def test_a_recording_stands_in_once_and_only_for_its_own_test(application):
    with application.run("missing"):
        application.ask(f"Job {OLD}")
    with no_recording(), application.run("none"):
        [application.ask(f"Job {job}") for job in (NEW, OTHER)]
    with no_recording(), application.run("none", replace(TEST, test="test_other.py::test_it")):
        application.ask(f"Job {NEW}")


def test_the_newest_run_answers_after_recording_again(application):
    application.harness.replies("old", "new")
    for mode, job, answer in (("missing", OLD, "old"), ("all", NEW, "new"), ("none", OTHER, "new")):
        with application.run(mode):
            assert application.ask(f"Job {job}") == answer


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f"Copy {OLD} to {OLD}", f"Copy {NEW} to {OTHER}"),
        ("Today is 2026-03-01. Born 2026-03-01.", "Today is 2026-03-02. Born 2026-03-03."),
    ],
    ids=["one id became two", "which date is echoed"],
)
def test_where_an_echo_is_in_doubt_there_is_no_match(application, old, new):
    echo(application)
    with application.run("missing"):
        application.ask(old)
    with no_recording(), application.run("none"):
        application.ask(new)


def pattern(body, path="/chat"):
    return pattern_of(CaughtRequest("m", {"method": "POST", "path": path, "body": body}, ""))


RESULTS = {
    "chat": lambda call, text: {"role": "tool", "tool_call_id": call, "content": text},
    "responses": lambda call, text: {"type": "function_call_output", "call_id": call, "output": text},
    "anthropic": lambda call, text: {"type": "tool_result", "tool_use_id": call, "content": text},
    "gemini": lambda call, text: {"functionResponse": {"name": call, "response": {"result": text}}},
    "bedrock": lambda call, text: {"toolResult": {"toolUseId": call, "content": [{"text": text}]}},
}


@pytest.mark.parametrize("result", RESULTS.values(), ids=RESULTS)
def test_tool_results_may_change_their_order_but_not_their_calls(result):
    recorded = pattern({"messages": [result("a", "one"), result("b", "two")]})
    assert pattern({"messages": [result("b", "two"), result("a", "one")]}) == recorded
    assert pattern({"messages": [result("b", "one"), result("a", "two")]}) != recorded


def test_an_id_or_date_that_points_to_something_else_must_stay():
    assert pattern({"previous_response_id": OLD}) != pattern({"previous_response_id": NEW})
    assert pattern({}, "/chat?api-version=2024-10-21") != pattern({}, "/chat?api-version=2025-04-01")


def fan_out(application, topics):
    """Ask about all the topics at once, and return the answers by topic."""
    all_in_flight = threading.Barrier(len(topics), timeout=60)

    def respond(seen):
        if seen.prompt not in topics:
            return "Summary."
        all_in_flight.wait()
        return json.dumps({"finding": f"All about {seen.prompt}"})

    application.provider.respond = respond
    with ThreadPoolExecutor() as pool:
        return dict(zip(topics, pool.map(application.ask, topics), strict=True))


JOINS = {
    "numbered": lambda answers: ["\n".join(f"{n}. {text}" for n, text in enumerate(answers.values()))],
    "as JSON": lambda answers: [json.dumps({topic: json.loads(text)["finding"] for topic, text in answers.items()})],
    "as messages": lambda answers: list(answers.values()),
}


@pytest.mark.parametrize("join", JOINS.values(), ids=JOINS)
def test_parallel_answers_may_arrive_in_another_order(application, join):
    for mode, topics in (("missing", ["tides", "moons", "dunes"]), ("none", ["dunes", "tides", "moons"])):
        with application.run(mode):
            assert application.ask("Sum up.", *join(fan_out(application, topics))) == "Summary."
    assert len(application.provider.seen) == 4


def test_a_prompt_that_someone_has_reordered_is_another_request(application):
    with application.run("missing"):
        application.ask("Tell Ann, not Bob.", *fan_out(application, ["tides", "moons"]).values())
    with no_recording(), application.run("none"):
        application.ask("Tell Bob, not Ann.", *fan_out(application, ["tides", "moons"]).values())


def test_answers_that_came_one_after_another_keep_their_order(application):
    echo(application)
    with application.run("missing"):
        application.ask(application.ask("tides"), application.ask("moons"))
    with no_recording(), application.run("none"):
        application.ask(application.ask("moons"), application.ask("tides"))
