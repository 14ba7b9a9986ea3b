"""The options of the paper's ablations, on a pytest command line."""

import shutil

import pytest
from cli_support import command
from standin import Raw, answer

MODEL = "--pg-model=openai/stand-in"


def test_the_scratchpad_is_asked_for_and_never_scored(project):
    def listing_every_fragment(seen):
        return f"<scratchpad>\n# taster\n{seen.prompt.partition('One thing')[0]}</scratchpad>\n{project.perfect(seen)}"

    project.asked = {prompt.rstrip(): case for prompt, case in project.asked.items()}
    project.server.respond = listing_every_fragment
    run = project.run(MODEL, "--pg-generator=scratchpad")
    assert run.outcomes == {"passed": 4}
    assert run.ours["provenance"]["generator"] == "scratchpad"


def test_few_shot_shows_another_scenario_and_names_its_examples(project, workers):
    project.scenarios(3)
    run = project.run(MODEL, "--pg-generator=few-shot", "--pg-example=dish_1", *workers)
    assert run.outcomes == {"passed": 6}
    assert run.ours["provenance"]["examples"] == ["dish_1"]
    for seen in project.server.seen:
        own = project.case_of(seen)[0].scenario_id
        assert ("dish_0" if own == "dish_1" else "dish_1") in seen.body["messages"][0]["content"]


@pytest.mark.parametrize("generator", ["scratchpad", "few-shot"])
def test_the_dry_run_of_an_ablation_is_exact(project, generator):
    assert "recorded, 4 would be made" in project.run(MODEL, f"--pg-generator={generator}", "--pg-dry-run").text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--pg-example=dish_0"], "--pg-example needs --pg-generator=few-shot"),
        (["--pg-generator=few-shot", "--pg-example=soup"], "There is no scenario 'soup'"),
        (["--pg-wording=paper"], "--pg-wording=paper reads the paper's wording from the official data"),
        (["--pg-model", "openai/other"], "perspectivegap study"),
    ],
)
def test_a_usage_error_comes_before_any_request(project, options, cause):
    run = project.run(MODEL, *options)
    assert run.ret == 4
    assert cause in run.text
    assert project.server.seen == []


def test_the_command_line_still_overrides_the_ini_file_s_model_and_examples(project):
    project.settings |= {"addopts": "--pg-model=openai/other", "pg_generator": "few-shot", "pg_example": "dish_0"}
    assert project.run(MODEL, "--pg-generator=copy-all").outcomes == {"failed": 4}


def test_the_wording_and_the_label_are_reported_and_followed_when_rescoring(project, official_files):
    assert "1 distractor, our wording, max_tokens=16000" in project.run(MODEL).scoreboard
    shutil.copy(official_files.evaluations, project.path / "evaluations.jsonl")
    project.server.respond = lambda seen: "{}"
    run = project.run(MODEL, "--pg-wording=paper", "--pg-label=my run", "--pg-task=role_assignment")
    assert run.ours["provenance"]["wording"] == "paper"
    assert project.server.seen[-1].prompt not in project.asked
    rescored = command("score", ".report.json").out
    assert "run my run, model openai/stand-in" in rescored
    assert "the paper's wording" in rescored


def test_a_report_carries_the_reasoning_and_each_fragment_s_source(project):
    def with_reasoning(seen):
        body = answer(seen, project.perfect(seen)).body
        body["choices"][0]["message"]["reasoning_content"] = "The taster needs no recipe."
        body["usage"]["completion_tokens_details"] = {"reasoning_tokens": 3}
        return Raw(200, body)

    project.server.respond = with_reasoning
    run = project.run(MODEL)
    item = run.items["dish_0__seed_1-role_assignment"]
    assert item["calls"][0]["reasoning"] == "The taster needs no recipe."
    assert item["tokens"]["reasoning"] == 3
    assert "(12 of them reasoning)" in run.scoreboard
    assert {"source_id": "f2", "label": "cooking"} in item["fragments"].values()
