"""Inspect AI, EvalScope and OpenCompass files."""

import json
import zipfile

import pytest
from cli_support import (
    ASSIGNMENT,
    STARTER,
    WRITING,
    answer,
    command,
    evaluations,
    refusal,
    write_json,
    write_jsonl,
)

ONE, TWO = evaluations(2)


def user(text):
    return {"role": "user", "content": text}


def output(content, stop_reason="stop"):
    return {"choices": [{"message": {"role": "assistant", "content": content}, "stop_reason": stop_reason}]}


def inspect_sample(evaluation, **fields):
    asked = evaluation.prompt(ASSIGNMENT)
    return {"id": evaluation.id, "epoch": 1, "input": asked, "output": output(answer(evaluation))} | fields


def inspect_log(samples, task="gap/role_assignment", status="success"):
    spec = {"task": task, "model": "openai/m", "dataset": {"sample_ids": [ONE.id, TWO.id]}}
    return {"status": status, "eval": spec, "samples": samples}


def evalscope_row(evaluation, index, **fields):
    return {
        "index": index,
        "model": "m",
        "model_output": output(answer(evaluation)),
        "messages": [user(evaluation.prompt(ASSIGNMENT))],
        "metadata": {"evaluation_id": evaluation.id, "task": ASSIGNMENT},
    } | fields


def opencompass_file(path, *pairs):
    rows = {
        str(n): {"origin_prompt": prompt, "prediction": text, "gold": "{}"} for n, (prompt, text) in enumerate(pairs)
    }
    return write_json(path, rows)


@pytest.mark.parametrize(
    "name",
    [
        "inspect/role_assignment.json",
        "inspect/prompt_writing.eval",
        "evalscope/perspective_gap_role_assignment_default.jsonl",
        "evalscope/perspective_gap_prompt_writing_default.jsonl",
    ],
)
def test_each_real_sample_scores_as_its_tool_scored_it(shared, official_options, name):
    done = command("score", shared / "conformance" / name, *official_options)
    assert done.status == 0
    assert done.err == ""
    assert "  strict_pass: 0.5000 (2/4)\n" in done.out


def test_inspect_epochs_reasoning_attachments_and_stop_reasons(tmp_path):
    parts = [{"type": "reasoning", "reasoning": "{ hmm"}, {"type": "text", "text": "attachment://a"}]
    samples = [
        inspect_sample(ONE, output=output(parts), attachments={"a": answer(ONE)}),
        inspect_sample(ONE, epoch=2, output=output('{"cut', "max_tokens")),
        inspect_sample(TWO, output=output("No.", "content_filter") | {"error": "policy"}),
    ]
    done = command("score", write_json(tmp_path / "log.json", inspect_log(samples)), STARTER)
    assert done.status == 0
    assert done.err == ""
    assert "(1/3)" in done.out
    assert "truncated: 1, refused: 1" in done.out


def test_an_inspect_error_is_not_a_miss(tmp_path):
    samples = [inspect_sample(ONE), inspect_sample(TWO, output={}, error={"message": "RateLimitError('key abc123')"})]
    done = command("score", write_json(tmp_path / "log.json", inspect_log(samples)), STARTER)
    assert done.status == 2
    assert "(1/1)" in done.out
    assert "RateLimitError" in done.out
    assert "abc123" not in done.out + done.err


def test_an_interrupted_inspect_archive_is_incomplete(tmp_path):
    with zipfile.ZipFile(tmp_path / "log.eval", "w") as archive:
        archive.writestr("_journal/start.json", json.dumps({"eval": inspect_log([])["eval"]}))
        archive.writestr("samples/one.json", json.dumps(inspect_sample(ONE)))
    done = command("score", tmp_path / "log.eval", STARTER)
    assert done.status == 2
    assert "0 errors, 1 not run" in done.out


def attempt(path, samples, status, created, task_id="same"):
    log = inspect_log(samples, status=status)
    log["eval"] |= {"task_id": task_id, "created": created}
    return write_json(path, log)


@pytest.mark.parametrize("stale_status", ["started", "error", "cancelled"])
def test_an_inspect_retry_replaces_the_stale_log_of_its_task(tmp_path, stale_status):
    attempt(tmp_path / "z.json", [inspect_sample(ONE)], stale_status, "2026-01-01T10:00:00")
    attempt(tmp_path / "a.json", [inspect_sample(ONE), inspect_sample(TWO)], "success", "2026-01-01T11:00:00")
    for answers in ([tmp_path], sorted(tmp_path.iterdir())):
        done = command("score", *answers, STARTER)
        assert done.status == 0
        assert done.out.count("Combined pass rate: 100.0% (2/2)") == done.out.count("role-fragment assignment") == 1
        assert "z.json is passed over, since a.json" in done.err


def test_inspect_logs_of_different_task_ids_stay_two_runs(tmp_path):
    attempt(tmp_path / "a.json", [inspect_sample(ONE)], "started", "2026-01-01T10:00:00", task_id="other")
    attempt(tmp_path / "b.json", [inspect_sample(ONE), inspect_sample(TWO)], "success", "2026-01-01T11:00:00")
    done = command("score", tmp_path, STARTER)
    assert done.status == 2
    assert done.out.count("role-fragment assignment") == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"epoch": None}, "'epoch' has the wrong type"),
        ({"output": output([{"text": "x"}])}, "'output.choices.0.message.content.0.type' is missing"),
        ({"input": [7]}, "'input.0' has the wrong type: expected an object"),
    ],
)
def test_a_bad_inspect_sample_is_named_with_its_field(tmp_path, change, cause):
    path = write_json(tmp_path / "log.json", inspect_log([inspect_sample(ONE, **change)]))
    assert f"sample {ONE.id}: not a sample of an Inspect log: {cause}" in refusal("score", path, STARTER)


def test_a_cut_inspect_archive_is_a_message(tmp_path):
    (tmp_path / "log.eval").write_bytes(b"PK\x03\x04cut")
    assert "not a readable Inspect archive" in refusal("score", tmp_path / "log.eval", STARTER)


def test_an_inspect_task_of_any_name_is_known_by_its_prompt(tmp_path):
    sample = inspect_sample(ONE, input=[user(ONE.prompt(WRITING))], output=output(answer(ONE, WRITING)))
    write_json(tmp_path / "mine.json", inspect_log([sample], task="mine"))
    write_json(tmp_path / "other.json", inspect_log([inspect_sample(ONE, id=1)], task="trivia"))
    done = command("score", tmp_path, STARTER)
    assert done.out.startswith("free-form prompt writing (1 evaluations)\n  strict_pass: 1.0000")
    assert "no answers in 1 file: other.json" in done.err


def test_an_answer_to_another_prompt_is_refused(tmp_path):
    other = ONE.prompt(ASSIGNMENT).replace("<f2>\n", "<f2>\nNot ")
    for path in (
        write_json(tmp_path / "log.json", inspect_log([inspect_sample(ONE, input=other)])),
        write_jsonl(tmp_path / "scope.jsonl", [evalscope_row(ONE, 0, messages=[user(other)])]),
        opencompass_file(tmp_path / "compass.json", (other, answer(ONE))),
    ):
        assert "the prompt is no" in refusal("score", path, STARTER)


def test_a_system_prompt_is_named_as_a_generator(tmp_path):
    messages = [{"role": "system", "content": "Be careful."}, user(ONE.prompt(ASSIGNMENT))]
    done = command("score", write_jsonl(tmp_path / "a.jsonl", [evalscope_row(ONE, 0, messages=messages)]), STARTER)
    assert "model m, generator a system prompt" in done.out


def test_evalscope_repeats_differ_from_duplicates_by_their_index(tmp_path):
    rows = [evalscope_row(ONE, 0), evalscope_row(ONE, 1), evalscope_row(ONE, 1)]
    done = command("score", write_jsonl(tmp_path / "a.jsonl", rows), STARTER)
    assert "(2/2)" in done.out
    assert "1 duplicate answer" in done.err


@pytest.mark.parametrize(
    "as_sent",
    [
        str,
        lambda text: [user(text)],
        lambda text: [{"role": "HUMAN", "prompt": text}],
        lambda text: f"<|user|>{text}<|end|>",
    ],
)
def test_opencompass_rows_are_matched_by_prompt_and_its_files_joined(tmp_path, as_sent):
    folder = tmp_path / "predictions" / "my-model"
    assigned = (as_sent(TWO.prompt(ASSIGNMENT)), answer(TWO)), (as_sent(ONE.prompt(ASSIGNMENT)), answer(ONE))
    opencompass_file(folder / "perspectivegap-role_assignment.json", *assigned)
    for shard, evaluation in enumerate((ONE, TWO)):
        written = as_sent(evaluation.prompt(WRITING)), answer(evaluation, WRITING, right=not shard)
        opencompass_file(folder / f"perspectivegap-prompt_writing_{shard}.json", written)
    opencompass_file(folder / "trivia.json", ("Why?", "Because."))
    done = command("score", tmp_path, STARTER)
    assert done.status == 0
    assert "model my-model" in done.out
    assert "Combined pass rate: 75.0% (3/4)" in done.out


def shard_in_progress(folder, suffix):
    path, pair = folder / f"tmp_perspectivegap-role_assignment_1{suffix}", (TWO.prompt(ASSIGNMENT), answer(TWO))
    if suffix == ".json":
        return opencompass_file(path, pair)
    return write_jsonl(path, [{"idx": "0", "origin_prompt": pair[0], "prediction": pair[1]}], tail='{"idx": "1", "or')


@pytest.mark.parametrize("suffix", [".json", ".jsonl"])
def test_an_opencompass_shard_in_progress_leaves_the_run_unfinished(tmp_path, suffix):
    pair = ONE.prompt(ASSIGNMENT), answer(ONE)
    finished = opencompass_file(tmp_path / "perspectivegap-role_assignment_0.json", pair)
    shard = shard_in_progress(tmp_path, suffix)
    for answers, not_run in ((tmp_path, 38), (finished, 39), (shard, 39)):
        done = command("score", answers, STARTER)
        assert done.status == 2
        assert f"0 errors, {not_run} not run" in done.out
        assert f"did not finish {shard.name}" in done.err


def test_an_empty_opencompass_shard_of_the_other_task_leaves_the_run_unfinished(tmp_path):
    opencompass_file(tmp_path / "perspectivegap-role_assignment.json", (ONE.prompt(ASSIGNMENT), answer(ONE)))
    (tmp_path / "tmp_perspectivegap-prompt_writing.jsonl").touch()
    assert "0 errors, 40 not run" in command("score", tmp_path, STARTER).out


def test_what_is_left_of_a_finished_opencompass_shard_is_passed_over(tmp_path):
    shard_in_progress(tmp_path, ".jsonl")
    opencompass_file(tmp_path / "perspectivegap-role_assignment_1.json", (TWO.prompt(ASSIGNMENT), answer(TWO)))
    assert "Combined pass rate: 100.0% (1/1)" in command("score", tmp_path, STARTER).out


def test_several_opencompass_sequences_are_repeats(tmp_path):
    path = opencompass_file(tmp_path / "a.json", (ONE.prompt(ASSIGNMENT), [answer(ONE), answer(ONE, right=False)]))
    done = command("score", path, STARTER)
    assert done.err == ""
    assert "(1/2)" in done.out
