"""`perspectivegap report`."""

from cli_support import STARTER, command, error_row, evaluations, refusal, result, row, starter, write_jsonl

from pytest_perspectivegap.analysis.outcomes import outcomes
from pytest_perspectivegap.gate.baseline import Baseline

ONE, TWO = evaluations(2)


def test_the_last_run_is_the_subject_and_the_page_holds_no_path(tmp_path):
    old = write_jsonl(tmp_path / "a.jsonl", [row(ONE, model="older-model"), row(TWO, model="older-model")])
    new = write_jsonl(tmp_path / "b.jsonl", [row(ONE, model="newer-model"), row(TWO, right=False, model="newer-model")])
    done = command("report", old, new, STARTER, f"--html={tmp_path / 'page.html'}")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert done.status == 0
    assert done.out.splitlines()[1].startswith("newer-model: Combined pass rate: 50.0%")
    assert all(text in page for text in ("older-model", "newer-model", TWO.id))
    assert str(tmp_path) not in page


def test_an_incomplete_run_gets_its_page_and_status_2(tmp_path):
    answers = write_jsonl(tmp_path / "a.jsonl", [row(ONE), error_row(TWO, error="Bearer hunter2")])
    assert command("report", answers, STARTER, f"--html={tmp_path / 'page.html'}").status == 2
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert TWO.id in page
    assert "hunter2" not in page


def test_a_baseline_adds_the_gate(tmp_path):
    baseline, page = tmp_path / "baseline.json", tmp_path / "page.html"
    Baseline(starter().name, "robust", outcomes([result(ONE)])).save(baseline)
    for right, status, verdict in ((True, 0, "GATE PASSED"), (False, 1, "GATE FAILED")):
        answers = write_jsonl(tmp_path / "a.jsonl", [row(ONE, right=right)])
        done = command("report", answers, STARTER, f"--html={page}", f"--baseline={baseline}")
        assert done.status == status
        assert verdict in done.out
        assert verdict in page.read_text(encoding="utf-8").upper()

    options = ("report", answers, STARTER, f"--baseline={baseline}")
    assert "made with the robust scorer" in refusal(*options, f"--html={page}", "--scorer=paper")
    assert "is an input" in refusal(*options, f"--html={baseline}")
    assert "is an input" in refusal(*options, f"--html={answers}")


def test_a_run_of_several_files_is_named_by_their_folder(tmp_path):
    (tmp_path / "parts").mkdir()
    for name, evaluation in (("one", ONE), ("two", TWO)):
        write_jsonl(tmp_path / "parts" / f"{name}.jsonl", [row(evaluation, model="m")])
    whole = write_jsonl(tmp_path / "whole.jsonl", [row(ONE, model="m"), row(TWO, model="m")])
    done = command("report", tmp_path / "parts", whole, STARTER, f"--html={tmp_path / 'page.html'}")
    assert done.out.startswith("m (parts): ")
