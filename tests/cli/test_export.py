"""`perspectivegap export`."""

import json
from dataclasses import replace

import pytest
from cli_support import (
    STARTER,
    answer,
    command,
    evaluations,
    read_jsonl,
    refusal,
    result,
    row,
    write_jsonl,
    write_report,
)

from pytest_perspectivegap.benchmark.selection import Selection
from pytest_perspectivegap.benchmark.types import TASKS
from pytest_perspectivegap.interchange.publishable import public_generator, public_name, public_value
from pytest_perspectivegap.interchange.recognition import read_answers
from pytest_perspectivegap.interchange.submission import is_untouched_export
from pytest_perspectivegap.recording.calls import Call
from pytest_perspectivegap.results import Result

CALL = Call("m/x.json", "e", False, "ok", 1, 1, None, 0.1, "m-2026-01-01", "2026-02-03T00:00:00+00:00")


@pytest.fixture(scope="module")
def rows(official):
    """The whole grid, with short answers: right assignments at seed 1, and nothing else."""
    every = Selection().evaluations(official)
    return [row(each, task, response=answer(each) if each.seed == 1 else "") for each in every for task in TASKS]


@pytest.fixture(scope="module")
def results(official, paper, rows):
    items = Selection().items(official)
    return [
        replace(Result.scored(item, official.find(item.evaluation_id), paper, each["response"], "ok"), calls=(CALL,))
        for item, each in zip(items, rows, strict=True)
    ]


def metadata(folder):
    return json.loads((folder / "metadata.json").read_text(encoding="utf-8"))


def test_a_submission_is_in_the_reference_s_formats_and_scores_the_same_again(shared, official_options, tmp_path):
    conformance = shared / "conformance"
    assert (
        command("export", conformance / "synthetic.predictions.jsonl", f"--out={tmp_path}", *official_options).status
        == 0
    )
    assert (tmp_path / "summary.txt").read_bytes() == (conformance / "synthetic.summary.txt").read_bytes()
    assert read_jsonl(tmp_path / "scores.jsonl") == [
        each | {"base_evaluation_id": each["evaluation_id"].partition("__task_")[0], "status": "ok"}
        for each in read_jsonl(conformance / "synthetic.scores.jsonl")
    ]
    by_the_runner = read_jsonl(conformance / "predictions_with_errors.jsonl")[0]
    assert list(read_jsonl(tmp_path / "predictions.jsonl")[0]) == list(by_the_runner)
    again = command("score", tmp_path / "predictions.jsonl", *official_options)
    assert again.out.startswith((tmp_path / "summary.txt").read_text())


def test_a_run_by_the_protocol_has_no_departure(official, results, official_options, tmp_path):
    report = write_report(tmp_path / "r.json", results[::-1], official, scorer="paper")
    assert command("export", report, f"--out={tmp_path}", *official_options).status == 0
    expected = {"model": "m", "route": "openai", "snapshot": "m-2026-01-01", "date": "2026-02-03"}
    assert metadata(tmp_path).items() >= (expected | {"departures": [], "combined_pass_rate": 0.25}).items()
    assert metadata(tmp_path)["upstream_commit"].startswith("60b1dca")
    assert metadata(tmp_path)["commands"][0].startswith("pytest --pg-model=openai/m ")
    assert {each["model"] for each in read_jsonl(tmp_path / "predictions.jsonl")} == {"m"}


@pytest.mark.parametrize(
    ("model", "prefix"),
    [
        ("gpt-5.5", ""),
        ("openrouter/meta-llama/llama-4:free", "openrouter/"),
        ("openai/responses/gpt-5.5", "openai/responses/"),
        ("bedrock/converse/anthropic.claude", "bedrock/converse/"),
    ],
)
def test_only_litellm_s_prefix_is_taken_from_the_model_s_id(tmp_path, model, prefix):
    (answers,) = read_answers(write_report(tmp_path / "r.json", [result(*evaluations(1))], model=model))
    assert answers.route_prefix == prefix


def test_departures_are_listed_and_nothing_private_is_written(official, results, official_options, tmp_path):
    generator = "/home/ann/work/gen.py:write"
    first, second, *rest = (replace(each, generator=generator) for each in results)
    changed = [
        replace(first, response="<think>{ secret plan }</think>" + first.response),
        replace(first, item=replace(first.item, repeat=2)),
        replace(second, status="truncated"),
        *rest,
    ]
    parameters = {"max_tokens": 99, "temperature": 0.5, "extra_body": {"via": "https://inner.example", "pin": "Zx81q"}}
    provenance = {"model": "hosted_vllm//home/ann/models/tuned", "generator": generator, "parameters": parameters}
    provenance |= {"custom_endpoint": True, "dataset_path": "/home/ann/rows.jsonl"}
    report, out = write_report(tmp_path / "r.json", changed, official, **provenance), tmp_path / "out"
    assert command("export", report, f"--out={out}", *official_options).status == 0

    departures = "\n".join(metadata(out)["departures"])
    for named in ("max_tokens=99", "temperature=0.5", "gen.py:write", "endpoint", "2 times", "</think>", "truncated"):
        assert named in departures
    everything = "".join(path.read_text(encoding="utf-8") for path in out.iterdir())
    for private in ("/home", "/ann", "inner.example", "Zx81q", "secret plan", str(tmp_path)):
        assert private not in everything
    again = command("score", out / "predictions.jsonl", *official_options).out
    for expected in ("model tuned", "(110/440)", "truncated: 1", "Not ranked: a generator"):
        assert expected in again


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows[:4], "1 of role_assignment at seed 42"),
        (
            lambda rows: [each for each in rows if "seed_42" not in each["evaluation_id"]],
            "0 of prompt_writing at seed 42",
        ),
        (lambda rows: [*rows, rows[0]], "1 duplicate"),
        (lambda rows: [rows[0], rows[1] | {"model": "other"}], "one model"),
    ],
)
def test_the_upstream_checks(rows, official_options, tmp_path, change, cause):
    path = write_jsonl(tmp_path / "a.jsonl", change(rows))
    assert cause in refusal("export", path, f"--out={tmp_path / 'out'}", *official_options)
    assert not (tmp_path / "out").exists()


def test_other_data_another_scorer_and_an_unfinished_run_are_not_exported(tmp_path):
    (one,), out = evaluations(1), f"--out={tmp_path / 'out'}"
    path = write_jsonl(tmp_path / "a.jsonl", [row(one)])
    assert "official data" in refusal("export", path, out, STARTER)
    assert "paper scorer" in refusal("export", path, out, STARTER, "--scorer=robust")
    assert command("export", write_jsonl(path, [row(one, response=None)]), out, STARTER).status == 2
    assert not (tmp_path / "out").exists()


def test_errors_are_submitted_on_request_as_the_reference_s_error_rows(shared, rows, official_options, tmp_path):
    reference_error = next(
        row for row in read_jsonl(shared / "conformance/predictions_with_errors.jsonl") if row["status"] == "error"
    )
    blocked = rows[0] | {"response": None, "status": "error", "error": reference_error["error"]}
    out = tmp_path / "out"
    export = ("export", write_jsonl(tmp_path / "a.jsonl", [blocked, *rows[1:]]), f"--out={out}", *official_options)
    refused = command(*export)
    assert refused.status == 2
    assert "--keep-errors" in refused.err

    done = command(*export, "--keep-errors")
    assert done.status == 0
    assert "1 error row in place of an answer" in done.out
    assert "(109/220)" in (out / "summary.txt").read_text()
    assert metadata(out)["combined_pass_rate"] == 109 / 440
    prediction = read_jsonl(out / "predictions.jsonl")[0]
    assert list(prediction) == list(reference_error)
    assert prediction["response"] is None
    assert "sk-FAKE" not in json.dumps(prediction)
    score = read_jsonl(out / "scores.jsonl")[0]
    assert score["status"] == "error"
    assert score["role_assignment"]["counts"] == {"tp": 0, "fp": 0, "fn": 7, "distractor_leak": 0}


@pytest.mark.parametrize(("not_run", "status"), [(8, 0), (7, 4)], ids=["stopped", "also narrowed"])
def test_only_selected_items_become_error_rows(official, results, official_options, tmp_path, not_run, status):
    report = write_report(tmp_path / "r.json", results[8:], official, not_run=not_run, scorer="paper")
    assert command("export", report, f"--out={tmp_path}", "--keep-errors", *official_options).status == status
    if status == 0:
        assert metadata(tmp_path)["error_rows"] == 8


def test_only_our_own_untouched_export_is_replaced(rows, official_options, tmp_path):
    out = tmp_path / "out"
    export = ("export", write_jsonl(tmp_path / "a.jsonl", rows), f"--out={out}", *official_options)
    assert "--route=..." in command(*export).out
    assert command(*export, "--route=openrouter", "--date=2026-03-04").status == 0
    assert metadata(out)["route"] == "openrouter"
    assert metadata(out)["date"] == "2026-03-04"
    assert not is_untouched_export(out, "another")
    (out / "summary.txt").write_text("My notes")
    assert "Choose another folder" in refusal(*export)
    assert (out / "summary.txt").read_text() == "My notes"


@pytest.mark.parametrize(
    ("name", "public"),
    [
        ("openrouter/meta-llama/llama-4:free", "openrouter/meta-llama/llama-4:free"),
        ("/data/my models/tuned", "tuned"),
        ("openai/./runs/tuned", "openai/tuned"),
        ("openai/C:\\Users\\ann\\tuned", "openai/tuned"),
        ("huggingface/https://inner.example/v1", "huggingface/[withheld]"),
    ],
)
def test_a_published_name_has_no_folder_or_address(name, public):
    assert public_name(name) == public


def test_published_parameters_and_generators():
    assert public_generator("team/prompts/gen.py:write") == "gen.py:write"
    assert public_value("thinking", {"type": "enabled", "budget_tokens": 9}) == {"type": "enabled", "budget_tokens": 9}
    assert {public_value(name, "word") for name in ("api_key", "access_token", "user", "api_base")} == {"[withheld]"}
