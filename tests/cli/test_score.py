"""`perspectivegap score` on the reference's predictions."""

import pytest
from cli_support import (
    STARTER,
    WRITING,
    answer,
    command,
    error_row,
    evaluations,
    read_jsonl,
    refusal,
    row,
    write_jsonl,
)

ONE, TWO, THREE = evaluations(3)


def score(tmp_path, rows, *options, tail=""):
    return command("score", write_jsonl(tmp_path / "answers.jsonl", rows, tail), STARTER, *options)


def test_the_synthetic_answers_get_the_reference_rows_and_summary_byte_for_byte(shared, official_options, tmp_path):
    folder, out = shared / "conformance", tmp_path / "scores.jsonl"
    done = command("score", folder / "synthetic.predictions.jsonl", f"--out={out}", *official_options)
    assert done.status == 0
    assert done.err == ""
    assert out.read_bytes() == (folder / "synthetic.scores.jsonl").read_bytes()
    assert done.out.startswith((folder / "synthetic.summary.txt").read_text())
    assert "Combined pass rate: 13.0% (57/440)" in done.out


def test_the_reference_runner_s_error_rows_are_not_misses_and_show_no_key(shared, official_options, tmp_path):
    path, out = shared / "conformance/predictions_with_errors.jsonl", tmp_path / "scores.jsonl"
    done = command("score", path, f"--out={out}", *official_options)
    failing, finished = done.out.split("== mock2 ==")
    assert done.status == 2
    assert "(2/2)" in failing
    assert "RuntimeError, HTTP 401" in failing
    assert "Combined pass rate" not in failing
    assert "Combined pass rate: 25.0% (1/4)" in finished
    assert "the reference scorer would count a miss" in done.err
    assert [each["model"] for each in read_jsonl(out)] == ["mock"] * 2 + ["mock2"] * 4
    assert "FAKE" not in done.out + done.err + out.read_text()


def test_score_rows_keep_the_base_id_and_the_status_only_if_the_input_has_them(tmp_path):
    score(tmp_path, [row(ONE, base_evaluation_id=ONE.id, status="ok"), row(TWO)], f"--out={tmp_path / 'out'}")
    with_them, without = read_jsonl(tmp_path / "out")
    assert with_them["base_evaluation_id"] == ONE.id
    assert with_them["status"] == "ok"
    assert list(without) == ["evaluation_id", "task", "role_assignment"]


def test_no_part_of_an_error_message_is_shown(tmp_path):
    done = score(tmp_path, [error_row(ONE, error="bad credentials hunter2 at https://inner.example")])
    assert done.status == 2
    assert "hunter2" not in done.out + done.err


def test_the_early_form_has_both_answers_in_a_row(tmp_path):
    both = {"role_assignment_response": answer(ONE), "prompt_writing_response": answer(ONE, WRITING, right=False)}
    done = score(tmp_path, [{"evaluation_id": ONE.id, **both}], f"--out={tmp_path / 'out'}")
    assert done.status == 0
    assert [each[each["task"]]["pass"] for each in read_jsonl(tmp_path / "out")] == [True, False]


@pytest.mark.parametrize("order", [1, -1])
def test_a_retry_s_answer_stands_for_its_error_row(tmp_path, order):
    done = score(tmp_path, [error_row(ONE), row(ONE)][::order])
    assert done.status == 0
    assert "(1/1)" in done.out
    assert "1 error row" in done.err
    assert "duplicate" not in done.err


def test_a_duplicate_is_reported_and_counts_once(tmp_path):
    done = score(tmp_path, [row(ONE), row(TWO), row(ONE, right=False)])
    assert "Combined pass rate: 50.0% (1/2)" in done.out
    assert f"1 duplicate answer ({ONE.id}-role_assignment)" in done.err


@pytest.mark.parametrize("tail", ['{"evaluation_id": "ba', '{"evaluation_id": "ba\n', '{"response": nu'])
def test_a_torn_last_line_leaves_the_run_incomplete(tmp_path, tail):
    done = score(tmp_path, [row(ONE), row(TWO)], tail=tail)
    assert done.status == 2
    assert "line 3, the last, is torn" in done.err
    assert "(2/2)" in done.out
    assert "Combined pass rate" not in done.out


def test_an_empty_answer_is_a_miss(tmp_path):
    done = score(tmp_path, [row(ONE, response="")])
    assert done.status == 0
    assert "(0/1)" in done.out


def test_one_model_s_files_are_joined_unless_they_overlap(tmp_path):
    first, second = write_jsonl(tmp_path / "a", [row(ONE)]), write_jsonl(tmp_path / "b", [row(TWO), row(ONE, WRITING)])
    again = write_jsonl(tmp_path / "c", [row(ONE, right=False)])
    joined, apart = command("score", first, second, again, STARTER).out.split("== m (c) ==")
    assert "Combined pass rate: 100.0% (3/3)" in joined
    assert "Combined pass rate: 0.0% (0/1)" in apart


def test_one_model_can_be_chosen(tmp_path):
    rows = [row(ONE), error_row(ONE, model="other")]
    assert score(tmp_path, rows, "--model=m").status == 0
    assert "The files name: m, other" in score(tmp_path, rows, "--model=x").err


def test_a_model_s_name_stays_text(tmp_path):
    done = score(tmp_path, [error_row(ONE, model="a\x1b[2J\ud800"), row(ONE)], f"--out={tmp_path / 'out'}")
    assert "a\\x1b[2J" in done.out
    assert "\x1b" not in done.out + done.err


@pytest.mark.parametrize(
    ("second", "tail", "cause"),
    [
        (row(TWO), '{"torn\n{}\n', "line 3: not one JSON row"),
        (row(TWO) | {"task": "essay"}, "", "line 2: not a row of reference predictions: 'task' should"),
        (row(TWO) | {"task": WRITING}, "", "'evaluation_id' says role_assignment"),
        (row(TWO, response={"a": []}), "", "'response' has the wrong type"),
        (row(TWO, evaluation_id="nowhere__seed_1"), "", "line 2: starter has no evaluation"),
        (row(TWO), '{"task": 1,}\n', "line 3: not one JSON row"),
        ({"evaluation_id": TWO.id, "task": WRITING}, "", "'response' is missing"),
        ([], "", "line 2: not a row"),
    ],
)
def test_a_bad_row_is_named(tmp_path, second, tail, cause):
    assert cause in refusal("score", write_jsonl(tmp_path / "a", [row(ONE), second], tail), STARTER)


@pytest.mark.parametrize("content", [b"", b"model,score\n", b'{"a": 1}', b"[1]", b"\x89PNG\xff", b'{\n "cut": '])
def test_an_unknown_file_gets_the_list_of_formats(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    message = refusal("score", tmp_path / "file", STARTER)
    assert all(name in message for name in ("JSON report", "reference", "Inspect", "EvalScope", "OpenCompass"))


def test_a_missing_file_and_an_empty_folder(tmp_path):
    assert "cannot be read" in refusal("score", tmp_path / "absent.jsonl", STARTER)
    assert "no file of answers" in refusal("score", tmp_path, STARTER)


def test_the_output_never_replaces_an_input(tmp_path):
    path = write_jsonl(tmp_path / "in/a.jsonl", [row(THREE)])
    (tmp_path / "link").symlink_to(path)
    assert "is an input" in refusal("score", path.parent, STARTER, f"--out={tmp_path / 'link'}")
    assert read_jsonl(path) == [row(THREE)]
