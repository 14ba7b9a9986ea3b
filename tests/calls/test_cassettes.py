"""What is recorded, when a recording is used, and that nothing paid for is lost."""

import json
import pickle
import shutil
import threading
from dataclasses import replace

import httpx
import pytest
import vcr
from harness import NO_TLS
from project import wait_until
from standin import Raw, error

from pytest_perspectivegap.client.log import CallLog
from pytest_perspectivegap.errors import InputError, NoAnswerError, RunStoppedError
from pytest_perspectivegap.recording.requests import RequestOrigin


def counting(harness):
    harness.provider.respond = lambda seen: f"answer {len(harness.provider.seen)}"


@pytest.mark.parametrize("mode", ["missing", "none"])
def test_a_replay_equals_the_live_call_and_changes_no_file(harness, mode):
    live, before = harness.ask(harness.client()), harness.on_disk
    replay = harness.ask(harness.client(record=mode))
    assert replay.call == replace(live.call, replayed=True)
    assert replay.answer == live.answer
    if harness.route == "own":  # A call of `model()` has no HTTP response.
        assert replay.response.body == live.response.body
    assert len(harness.provider.seen) == 1
    assert harness.on_disk == before


def test_a_recording_is_a_vcrpy_cassette(harness):
    harness.ask(harness.client())
    with vcr.use_cassette(str(harness.recordings[0]), serializer="json", record_mode="none") as cassette:
        assert cassette.get_metadata("perspectivegap", None)["format_version"] == 3
        assert httpx.post(cassette.requests[0].uri, verify=NO_TLS).json()["choices"][0]["message"]["content"] == "fine"
    assert "127.0.0.1" not in harness.on_disk


def test_a_replay_of_model_does_not_depend_on_what_was_on_the_wire(model_harness):
    model_harness.ask(model_harness.client())
    (path,) = model_harness.recordings
    path.write_text(json.dumps(json.loads(path.read_text()) | {"interactions": []}))
    assert model_harness.ask(model_harness.client()).call.replayed


@pytest.mark.parametrize(
    ("options", "arguments", "difference"),
    [
        ({"model": "openai/other"}, {}, r'model: was "(openai/)?stand-in", is now "(openai/)?other"'),
        ({}, {"temperature": 0}, "temperature: was unset, is now 0"),
        ({}, {"prompt": "Hello. Be careful."}, r"messages\[0\].content: was .*Be careful"),
        ({}, {"prompt": "Other", "label": "other"}, "holds nothing for this item"),
    ],
)
def test_a_miss_in_replay_says_what_differs(harness, options, arguments, difference):
    harness.ask(harness.client())
    with pytest.raises(NoAnswerError, match=difference):
        harness.ask(harness.client(record="none", **options), **arguments)
    assert len(harness.provider.seen) == 1


def test_each_repeat_and_each_occurrence_is_its_own_sample(model_harness):
    counting(model_harness)
    for client in (model_harness.client(), model_harness.client(record="none")):
        logs = [CallLog(RequestOrigin("item", repeat), client) for repeat in (1, 2)]
        assert [log.model("Same") for log in logs for _ in range(2)] == [f"answer {n}" for n in (1, 2, 3, 4)]


def test_another_endpoint_is_called_afresh_and_both_recordings_stay(model_harness, monkeypatch):
    counting(model_harness)
    model_harness.ask(model_harness.client(api_base="http://first.invalid"))
    monkeypatch.setenv("OPENAI_BASE_URL", "http://second.invalid")
    assert model_harness.ask(replay := model_harness.client(record="none")).answer.text == "answer 1"
    assert replay.recorder.custom_endpoint
    assert model_harness.ask(model_harness.client()).answer.text == "answer 2"
    assert (
        model_harness.ask(model_harness.client(api_base="http://first.invalid", record="none")).answer.text
        == "answer 1"
    )


def test_a_torn_file_costs_one_call(harness):
    harness.ask(harness.client())
    harness.recordings[0].write_text(harness.on_disk[:300])
    with pytest.raises(NoAnswerError, match="is damaged"):
        harness.ask(harness.client(record="none"))
    assert not harness.ask(harness.client()).call.replayed
    assert len(harness.recordings) == 1


def test_a_newer_format_is_neither_read_nor_overwritten(harness):
    harness.ask(harness.client())
    harness.recordings[0].write_text(newer := harness.on_disk.replace('"format_version": 3', '"format_version": 4'))
    with pytest.raises(RunStoppedError, match="upgrade pytest-perspectivegap"):
        harness.ask(client := harness.client())
    assert client.bad_input
    assert harness.on_disk == newer


def test_recording_again_replaces_an_answer_only_with_an_answer(harness):
    harness.replies("old", error(500), "new")
    harness.ask(harness.client())
    with pytest.raises(NoAnswerError):
        harness.ask(harness.client(record="all", retries=0))
    assert harness.ask(harness.client()).answer.text == "old"
    assert harness.ask(harness.client(record="all")).answer.text == "new"
    assert harness.ask(harness.client()).answer.text == "new"


@pytest.mark.parametrize("mode", ["missing", "all"])
def test_items_that_send_the_same_request_share_its_recording(model_harness, mode):
    counting(model_harness)
    client = model_harness.client(record=mode)
    assert [model_harness.ask(client, label=label).answer.text for label in "ab"] == ["answer 1", "answer 1"]
    assert len(client.recorder.recorded_now) == 1


def test_recording_again_leaves_no_old_answer_in_a_merged_folder(model_harness, tmp_path):
    counting(model_harness)
    model_harness.ask(model_harness.client(), label="a")
    other_job = model_harness.folder.rename(tmp_path / "other")
    model_harness.ask(model_harness.client(), label="b")
    shutil.copytree(other_job, model_harness.folder, dirs_exist_ok=True)
    assert [model_harness.ask(model_harness.client(), label=label).answer.text for label in "ab"] == [
        "answer 1",
        "answer 2",
    ]
    model_harness.ask(model_harness.client(record="all"), label="a")
    assert [model_harness.ask(model_harness.client(), label=label).answer.text for label in "ab"] == [
        "answer 3",
        "answer 3",
    ]


def test_a_run_finds_what_another_has_since_recorded_for_another_item(model_harness):
    early = model_harness.client()
    model_harness.ask(early, "Something else")
    model_harness.ask(model_harness.client(), label="a")
    assert model_harness.ask(early, label="b").call.replayed


@pytest.fixture
def held(harness):
    """A run with one request in flight, which is answered once `held.release` is set."""
    release, client = threading.Event(), harness.client()
    harness.provider.respond = lambda seen: "fine" if len(harness.provider.seen) > 1 or release.wait(60) else None
    thread = threading.Thread(target=harness.ask_all, args=(client, 1))
    thread.release, thread.client = release, client
    thread.start()
    wait_until(lambda: harness.provider.seen)
    yield thread
    release.set()
    thread.join()


def start_neighbour(harness):
    client, outcomes = harness.client(), []
    thread = threading.Thread(target=lambda: outcomes.extend(harness.ask_all(client, 1)))
    thread.start()
    wait_until(lambda: client.recorder.waiting_since)
    return client, lambda: thread.join() or outcomes[0]


def test_two_runs_that_share_a_folder_pay_once(harness, held):
    neighbour, outcome = start_neighbour(harness)
    held.release.set()
    assert outcome().call.replayed
    assert neighbour.recorder.waiting_since == {}  # Or its progress would go on saying that it waits.
    assert len(harness.provider.seen) == 1


def test_a_run_that_waits_for_a_suspended_one_can_be_stopped(harness, held):
    client, outcome = start_neighbour(harness)
    client.drain()
    assert isinstance(outcome(), RunStoppedError)


def test_a_run_waits_for_a_suspended_one_no_longer_than_the_time_out(harness, held):
    assert harness.ask_all(harness.client(timeout=0.05), 1)[0].answer.text == "fine"


def test_a_stopped_run_records_what_was_in_flight_and_sends_no_more(harness, held):
    announced = []
    held.client.drain(lambda count: announced.append(count) or held.release.set())
    assert announced == [1]
    assert len(harness.recordings) == 1
    with pytest.raises(RunStoppedError):
        harness.ask(held.client, "Other")


def test_a_folder_that_cannot_be_written_is_found_before_paying(harness):
    harness.folder.write_text("Root writes through any permission, but nobody writes under a file.")
    with pytest.raises(InputError, match="cannot be written"):
        harness.client().prepare()
    with pytest.raises(RunStoppedError, match="cannot be written"):
        harness.ask(harness.client())
    assert harness.provider.seen == []


def test_an_answer_that_cannot_be_recorded_is_kept_elsewhere(harness, held, tmp_path):
    harness.folder.rmdir()
    harness.folder.write_text("Now a file.")
    held.release.set()
    held.join()
    (rescued,) = tmp_path.glob("perspectivegap-rescued-*")
    assert str(rescued) in held.client.stopped
    harness.folder.unlink()
    shutil.copytree(rescued, harness.folder)
    assert harness.ask_all(harness.client(), 1)[0].call.replayed


@pytest.mark.parametrize("text", ["\ud800\x00", "{" * 200_000, "é\u2028\r\n"])
def test_any_text_is_replayed_as_it_came(harness, text):
    harness.replies(text)
    assert [harness.ask(harness.client()).answer.text for _ in range(2)] == [text, text]
    assert len(harness.provider.seen) == 1


def test_a_binary_response_is_replayed_as_it_came(http_harness):
    http_harness.replies(Raw(200, bytes(range(256)), {"content-type": "image/png"}))
    for mode in ("missing", "none"):
        with http_harness.application(http_harness.client(record=mode)):
            assert http_harness.http.get("/logo.png").content == bytes(range(256))


class Pickling:
    """Stands between a log and its client, as xdist does."""

    def __init__(self, client):
        self._client, self.options = client, client.options

    def __getattr__(self, name):
        def copy(value):
            return pickle.loads(pickle.dumps(value))

        return lambda *args: copy(getattr(self._client, name)(*copy(args)))


def test_a_call_can_cross_processes(harness):
    assert [harness.ask(Pickling(harness.client())).call.replayed for _ in range(2)] == [False, True]
