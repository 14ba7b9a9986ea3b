"""What is recorded, when a recording is used, and that nothing paid for is lost."""

import json
import pickle
import shutil
import threading
from dataclasses import replace

import httpx
import pytest
import vcr
from project import wait_until
from rig import NO_TLS
from standin import Raw, error

from pytest_perspectivegap.calls.log import CallLog
from pytest_perspectivegap.calls.types import RequestOrigin
from pytest_perspectivegap.errors import InputError, NoAnswerError, RunStoppedError


def counting(rig):
    rig.provider.respond = lambda seen: f"answer {len(rig.provider.seen)}"


@pytest.mark.parametrize("mode", ["missing", "none"])
def test_a_replay_equals_the_live_call_and_changes_no_file(rig, mode):
    live, before = rig.ask(rig.client()), rig.on_disk
    replay = rig.ask(rig.client(record=mode))
    assert replay.call == replace(live.call, replayed=True)
    assert replay.response.body == live.response.body
    assert len(rig.provider.seen) == 1
    assert rig.on_disk == before


def test_a_recording_is_a_vcrpy_cassette(rig):
    rig.ask(rig.client())
    with vcr.use_cassette(str(rig.recordings[0]), serializer="json", record_mode="none") as cassette:
        assert cassette.get_metadata("perspectivegap", None)["format_version"] == 2
        assert httpx.post(cassette.requests[0].uri, verify=NO_TLS).json()["choices"][0]["message"]["content"] == "fine"
    assert "127.0.0.1" not in rig.on_disk


def test_a_replay_of_model_does_not_depend_on_what_was_on_the_wire(fake):
    fake.ask(fake.client())
    (path,) = fake.recordings
    path.write_text(json.dumps(json.loads(path.read_text()) | {"interactions": []}))
    assert fake.ask(fake.client()).call.replayed


@pytest.mark.parametrize(
    ("options", "arguments", "difference"),
    [
        ({"model": "openai/other"}, {}, r'model: was "(openai/)?stand-in", is now "(openai/)?other"'),
        ({}, {"temperature": 0}, "temperature: was unset, is now 0"),
        ({}, {"prompt": "Hello. Be careful."}, r"messages\[0\].content: was .*Be careful"),
        ({}, {"prompt": "Other", "label": "other"}, "holds nothing for this item"),
    ],
)
def test_a_miss_in_replay_says_what_differs(rig, options, arguments, difference):
    rig.ask(rig.client())
    with pytest.raises(NoAnswerError, match=difference):
        rig.ask(rig.client(record="none", **options), **arguments)
    assert len(rig.provider.seen) == 1


def test_each_repeat_and_each_occurrence_is_its_own_sample(fake):
    counting(fake)
    for client in (fake.client(), fake.client(record="none")):
        logs = [CallLog(RequestOrigin("item", repeat), client) for repeat in (1, 2)]
        assert [log.model("Same") for log in logs for _ in range(2)] == [f"answer {n}" for n in (1, 2, 3, 4)]


def test_another_endpoint_is_called_afresh_and_both_recordings_stay(fake, monkeypatch):
    counting(fake)
    fake.ask(fake.client(api_base="http://first.invalid"))
    monkeypatch.setenv("OPENAI_BASE_URL", "http://second.invalid")
    assert fake.ask(replay := fake.client(record="none")).answer.text == "answer 1"
    assert replay.recorder.custom_endpoint
    assert fake.ask(fake.client()).answer.text == "answer 2"
    assert fake.ask(fake.client(api_base="http://first.invalid", record="none")).answer.text == "answer 1"


def test_a_torn_file_costs_one_call(rig):
    rig.ask(rig.client())
    rig.recordings[0].write_text(rig.on_disk[:300])
    with pytest.raises(NoAnswerError, match="is damaged"):
        rig.ask(rig.client(record="none"))
    assert not rig.ask(rig.client()).call.replayed
    assert len(rig.recordings) == 1


def test_a_newer_format_is_neither_read_nor_overwritten(rig):
    rig.ask(rig.client())
    rig.recordings[0].write_text(newer := rig.on_disk.replace('"format_version": 2', '"format_version": 3'))
    with pytest.raises(RunStoppedError, match="upgrade pytest-perspectivegap"):
        rig.ask(client := rig.client())
    assert client.bad_input
    assert rig.on_disk == newer


def test_recording_again_replaces_an_answer_only_with_an_answer(rig):
    rig.replies("old", error(500), "new")
    rig.ask(rig.client())
    with pytest.raises(NoAnswerError):
        rig.ask(rig.client(record="all", retries=0))
    assert rig.ask(rig.client()).answer.text == "old"
    assert rig.ask(rig.client(record="all")).answer.text == "new"
    assert rig.ask(rig.client()).answer.text == "new"


@pytest.mark.parametrize("mode", ["missing", "all"])
def test_items_that_send_the_same_request_share_its_recording(fake, mode):
    counting(fake)
    client = fake.client(record=mode)
    assert [fake.ask(client, label=label).answer.text for label in "ab"] == ["answer 1", "answer 1"]
    assert len(client.recorder.recorded_now) == 1


def test_recording_again_leaves_no_old_answer_in_a_merged_folder(fake, tmp_path):
    counting(fake)
    fake.ask(fake.client(), label="a")
    other_job = fake.folder.rename(tmp_path / "other")
    fake.ask(fake.client(), label="b")
    shutil.copytree(other_job, fake.folder, dirs_exist_ok=True)
    assert [fake.ask(fake.client(), label=label).answer.text for label in "ab"] == ["answer 1", "answer 2"]
    fake.ask(fake.client(record="all"), label="a")
    assert [fake.ask(fake.client(), label=label).answer.text for label in "ab"] == ["answer 3", "answer 3"]


def test_a_run_finds_what_another_has_since_recorded_for_another_item(fake):
    early = fake.client()
    fake.ask(early, "Something else")
    fake.ask(fake.client(), label="a")
    assert fake.ask(early, label="b").call.replayed


@pytest.fixture
def held(rig):
    """A run with one request in flight, which is answered once `held.release` is set."""
    release, client = threading.Event(), rig.client()
    rig.provider.respond = lambda seen: "fine" if len(rig.provider.seen) > 1 or release.wait(60) else None
    thread = threading.Thread(target=rig.ask_all, args=(client, 1))
    thread.release, thread.client = release, client
    thread.start()
    wait_until(lambda: rig.provider.seen)
    yield thread
    release.set()
    thread.join()


def start_neighbour(rig):
    client, outcomes = rig.client(), []
    thread = threading.Thread(target=lambda: outcomes.extend(rig.ask_all(client, 1)))
    thread.start()
    wait_until(lambda: client.recorder.waiting_since)
    return client, lambda: thread.join() or outcomes[0]


def test_two_runs_that_share_a_folder_pay_once(rig, held):
    neighbour, outcome = start_neighbour(rig)
    held.release.set()
    assert outcome().call.replayed
    assert neighbour.recorder.waiting_since == {}  # Or its progress would go on saying that it waits.
    assert len(rig.provider.seen) == 1


def test_a_run_that_waits_for_a_suspended_one_can_be_stopped(rig, held):
    client, outcome = start_neighbour(rig)
    client.drain()
    assert isinstance(outcome(), RunStoppedError)


def test_a_run_waits_for_a_suspended_one_no_longer_than_the_time_out(rig, held):
    assert rig.ask_all(rig.client(timeout=0.05), 1)[0].answer.text == "fine"


def test_a_stopped_run_records_what_was_in_flight_and_sends_no_more(rig, held):
    announced = []
    held.client.drain(lambda count: announced.append(count) or held.release.set())
    assert announced == [1]
    assert len(rig.recordings) == 1
    with pytest.raises(RunStoppedError):
        rig.ask(held.client, "Other")


def test_a_folder_that_cannot_be_written_is_found_before_paying(rig):
    rig.folder.write_text("Root writes through any permission, but nobody writes under a file.")
    with pytest.raises(InputError, match="cannot be written"):
        rig.client().prepare()
    with pytest.raises(RunStoppedError, match="cannot be written"):
        rig.ask(rig.client())
    assert rig.provider.seen == []


def test_an_answer_that_cannot_be_recorded_is_kept_elsewhere(rig, held, tmp_path):
    rig.folder.rmdir()
    rig.folder.write_text("Now a file.")
    held.release.set()
    held.join()
    (rescued,) = tmp_path.glob("perspectivegap-rescued-*")
    assert str(rescued) in held.client.stopped
    rig.folder.unlink()
    shutil.copytree(rescued, rig.folder)
    assert rig.ask_all(rig.client(), 1)[0].call.replayed


@pytest.mark.parametrize("text", ["\ud800\x00", "{" * 200_000, "é\u2028\r\n"])
def test_any_text_is_replayed_as_it_came(rig, text):
    rig.replies(text)
    assert [rig.ask(rig.client()).answer.text for _ in range(2)] == [text, text]
    assert len(rig.provider.seen) == 1


def test_a_binary_response_is_replayed_as_it_came(own):
    own.replies(Raw(200, bytes(range(256)), {"content-type": "image/png"}))
    for mode in ("missing", "none"):
        with own.application(own.client(record=mode)):
            assert own.http.get("/logo.png").content == bytes(range(256))


class Pickling:
    """Stands between a log and its client, as xdist does."""

    def __init__(self, client):
        self._client, self.options = client, client.options

    def __getattr__(self, name):
        def copy(value):
            return pickle.loads(pickle.dumps(value))

        return lambda *args: copy(getattr(self._client, name)(*copy(args)))


def test_a_call_can_cross_processes(rig):
    assert [rig.ask(Pickling(rig.client())).call.replayed for _ in range(2)] == [False, True]
