"""Recordings grow with the text, and still merge, outlast a lost file and explain a missing one."""

import json
import shutil

import pytest
import vcr
from hypothesis import given, strategies as st

from pytest_perspectivegap.errors import NoAnswerError
from pytest_perspectivegap.recording.deltas import Bases, apply_delta

TOOLS = [{"type": "function", "function": {"name": "look_up", "description": "Finds an order. " * 60}}]


def paragraph(speaker, turn):
    return " ".join(f"{speaker}{turn}word{number}" for number in range(40))


def converse(application, turns, shape=list, changed_turn=None):
    """Return all that was said. `shape` makes a request's messages of the history."""
    application.provider.respond = lambda seen: paragraph("model", len(application.provider.seen))
    history = []
    for turn in range(turns):
        text = paragraph("user", turn) + (" And more." if turn == changed_turn else "")
        history.append({"role": "user", "content": text})
        history.append({"role": "assistant", "content": application.ask(*shape(history), tools=TOOLS)})
    return "".join(message["content"] for message in history)


SHAPES = {
    "messages": list,
    "a sliding window": lambda history: history[-15:],
    "one text": lambda history: ["\n".join([*(message["content"] for message in history), "Go on. " * 20])],
}


@pytest.mark.parametrize(
    ("turns", "shape"),
    [
        (60, "messages"),
        (20, "a sliding window"),
        (20, "one text"),
        pytest.param(200, "messages", marks=pytest.mark.slow),
    ],
)
def test_a_conversation_takes_at_most_four_times_its_text(application, turns, shape):
    with application.run("missing"):
        text = converse(application, turns, SHAPES[shape])
    assert len(application.harness.on_disk) <= 4 * len(text)


@pytest.mark.parametrize(("length", "stream"), [(250, False), (350, True)])
def test_so_does_one_of_short_or_streamed_messages(application, length, stream):
    application.provider.respond = lambda seen: paragraph("model", len(application.provider.seen))[:length]
    history = []
    with application.run("missing"):
        for turn in range(10):
            history.append({"role": "user", "content": paragraph("user", turn)[:length]})
            history.append({"role": "assistant", "content": application.ask(*history, stream=stream)})
    assert len(application.harness.on_disk) <= 4 * 20 * length


def test_two_agents_that_take_turns_each_store_their_messages_once(application):
    histories = {"cook": [], "taster": []}
    with application.run("missing"):
        for turn in range(4):
            for role, history in histories.items():
                history.append(paragraph(role, turn))
                application.ask(*history)
    assert application.harness.on_disk.count(paragraph("cook", 0)) == 1


def file_of_turn(application, turn):
    return next(path for path in application.harness.recordings if f"user{turn}word1 " in path.read_text())


def test_a_lost_file_costs_one_call(application):
    with application.run("missing"):
        converse(application, 4)
    file_of_turn(application, 1).unlink()
    application.provider.seen[:] = [None]  # So that the model says again what it said.
    with application.run("missing"):
        converse(application, 4)
    assert len(application.provider.seen) == 2
    with pytest.raises(NoAnswerError, match=r"messages\[6\].content: was .*And more"), application.run("none"):
        converse(application, 4, changed_turn=3)


def test_a_missing_recording_is_explained_though_a_file_is_lost(application):
    with application.run("missing"):
        converse(application, 3)
    file_of_turn(application, 0).unlink()
    with pytest.raises(NoAnswerError, match="2 of this item's recordings go on from a file that is lost"):  # noqa: SIM117
        with application.run("none"):
            converse(application, 3)


def test_folders_merge_by_copying_and_each_file_is_a_cassette(application, tmp_path):
    with application.run("missing"):
        converse(application, 3, changed_turn=2)
    other_job = application.harness.folder.rename(tmp_path / "other")
    application.provider.seen.clear()
    with application.run("missing"):
        converse(application, 3)
    shutil.copytree(other_job, application.harness.folder, dirs_exist_ok=True)

    for changed_turn in (None, 2):
        with application.run("none"):
            converse(application, 3, changed_turn=changed_turn)
    for path in application.harness.recordings:
        with vcr.use_cassette(str(path), serializer="json", record_mode="none") as cassette:
            assert "choices" in json.loads(cassette.responses[0]["body"]["string"])


TEXTS = st.sampled_from(["", "a", "long " * 20, "long " * 20 + "end", "start " + "long " * 20])
NAMES = st.sampled_from(["a", "b", "$same", "$items", "$text"])
DATA = st.recursive(
    TEXTS | st.booleans() | st.integers(0, 2), lambda x: st.lists(x) | st.dictionaries(NAMES, x), max_leaves=8
)


@given(DATA, DATA)
def test_any_request_is_put_together_as_it_was(old, new):
    bases = Bases()
    bases.add("digest", {"body": old})
    base, delta = bases.shorten({"body": new})
    assert apply_delta(delta, {"body": old} if base else None) == {"body": new}
