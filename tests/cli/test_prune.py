"""`perspectivegap prune`."""

import json
import shutil
import tracemalloc
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from cli_support import ASSIGNMENT, command, evaluations, refusal, result, row, write_jsonl, write_report

from pytest_perspectivegap.recording.file_format import Recording, StoredRequest
from pytest_perspectivegap.recording.requests import ChatRequest, RequestOrigin
from pytest_perspectivegap.recording.store import CassetteFolder, recording_name
from pytest_perspectivegap.wire.answers import Answer

ONE, TWO = evaluations(2)


def save(folder, model, label, prompt):
    request = ChatRequest(model, {"messages": [prompt, label]}, "0" * 8, RequestOrigin(label))
    stored = StoredRequest(model, request.content, request.endpoint, label)
    recording = Recording(datetime.now(UTC).isoformat(), request.digest, stored, Answer("text"), [])
    path = folder.save(request, recording)
    return SimpleNamespace(path=path, call=recording.call(recording_name(path), replayed=True))


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A report that used one recording, and three that it did not."""
    monkeypatch.chdir(tmp_path)
    folder = CassetteFolder(tmp_path / "cassettes")

    def record(model, evaluation, prompt):
        return save(folder, model, evaluation.case(ASSIGNMENT).id, prompt)

    used = record("openai/m", ONE, "new")
    results = [result(ONE, calls=(used.call,))]
    return SimpleNamespace(
        used=used.path,
        stale=record("openai/m", ONE, "old").path,
        other_item=record("openai/m", TWO, "other").path,
        other_model=record("openai/n", ONE, "new").path,
        results=results,
        report=write_report(tmp_path / "r.json", results),
        files=lambda: set(folder.root.glob("*/*")),
    )


def test_it_only_lists_unless_told_to_delete(project):
    before, done = project.files(), command("prune", project.report)
    assert done.status == 0
    assert [line for line in done.out.splitlines() if line.endswith(".json")] == [
        f"cassettes/openai--m/{project.stale.name}"
    ]
    assert "1 of items that the reports did not run, 1 of other models" in done.out
    assert project.files() == before


def test_other_models_and_items_go_only_with_all(project):
    command("prune", project.report, "--delete")
    assert project.files() == {project.used, project.other_item, project.other_model}
    command("prune", project.report, "--delete", "--all")
    assert project.files() == {project.used}


def test_a_recording_made_after_the_report_stays(project):
    done = command("prune", write_report(project.report, project.results, created=1.0), "--delete")
    assert "1 newer than the reports" in done.out
    assert project.stale.exists()


def test_nothing_but_our_own_recordings_is_deleted(project, tmp_path):
    def beside(label):
        return project.stale.with_name(f"{label}.{'a' * 16}.{'b' * 8}.json")

    newer = json.loads(project.stale.read_text())
    newer["metadata"]["perspectivegap"]["format_version"] = 99
    beside("newer").write_text(json.dumps(newer))
    beside("torn").write_text('{"version": 1, "meta')
    beside("foreign").write_text('{"version": 1, "interactions": []}')
    beside("folder").mkdir()
    shutil.copy(project.stale, project.stale.with_name("baseline.json"))
    elsewhere = project.other_model.parent.rename(tmp_path / "elsewhere")
    project.other_model.parent.symlink_to(elsewhere)
    beside("link").symlink_to(elsewhere / project.other_model.name)

    before, done = project.files(), command("prune", project.report, "--delete", "--all")
    assert before - project.files() == {project.stale, project.other_item}
    assert project.other_model.is_file()
    assert "format version 99" in done.err


def test_items_and_models_whose_file_names_are_alike_are_told_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = CassetteFolder(tmp_path / "cassettes")
    item = replace(result(ONE).item, scenario_id="请假审批", evaluation_id="请假审批__seed_1")
    used = save(folder, "openai/模型", item.id, "new")
    stale = save(folder, "openai/模型", item.id, "old")
    other_item = save(
        folder, "openai/模型", replace(item, scenario_id="合同审查", evaluation_id="合同审查__seed_1").id, "other"
    )
    other_model = save(folder, "openai/型号", item.id, "new")
    report = write_report(tmp_path / "r.json", [replace(result(ONE, calls=(used.call,)), item=item)])
    assert "Deleted 1 recording" in command("prune", report, "--delete").out
    assert not stale.path.exists()
    assert other_item.path.exists()
    assert other_model.path.exists()


def test_memory_does_not_grow_with_the_size_of_the_recordings(project, tmp_path):
    folder = CassetteFolder(tmp_path / "cassettes")
    for number in range(40):
        save(folder, "openai/m", f"item{number}", "long " * 50_000)
    command("prune", project.report)  # The imports are not to be counted.
    tracemalloc.start()
    command("prune", project.report)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000


def test_an_incomplete_report_deletes_nothing(project, tmp_path):
    done = command("prune", project.report, write_report(tmp_path / "b.json", project.results, not_run=1), "--delete")
    assert done.status == 2
    assert "incomplete" in done.err
    assert project.stale.exists()


def test_a_report_that_used_none_of_the_folder_deletes_nothing(project):
    project.used.unlink()
    done = command("prune", project.report, "--delete", "--all")
    assert done.status == 4
    assert len(project.files()) == 3


def test_it_needs_our_report_and_a_folder(project, tmp_path):
    assert "only our JSON report" in refusal("prune", write_jsonl(tmp_path / "a.jsonl", [row(ONE)]), "--delete")
    assert "no such folder" in refusal("prune", project.report, "--cassettes=absent")
