"""`evaluate` and `load`."""

import asyncio
import contextlib
import json
import re
import threading
from dataclasses import fields, replace
from pathlib import Path

import pytest
from cli_support import command
from standin import error

import pytest_perspectivegap as package
from pytest_perspectivegap import InputError, RunStoppedError, evaluate, load
from pytest_perspectivegap.options.table import OPTIONS
from pytest_perspectivegap.run.evaluation import check_session
from pytest_perspectivegap.run.session import Session
from pytest_perspectivegap.run.settings import Settings, parse_settings

DISHES = {"model": "openai/stand-in", "dataset": "dishes", "seed": [1]}
MISS = "dish_0__seed_1-role_assignment"


def test_results_figures_and_rows(project):
    project.answer({MISS: "{}"})
    run = evaluate(**DISHES, param={"temperature": 0}, price=(2, 10), concurrency=4)
    assert [result.passed for result in run.results] == [False, True, True, True]
    assert run.summary.combined_pass_rate == 0.75
    assert {seen.body["temperature"] for seen in project.server.seen} == {0}
    row = run.rows()[0]
    assert row["item"] == MISS
    assert row["fn"] == 4
    assert row["cost"] > 0
    assert all(isinstance(value, str | int | float | None) for value in row.values())
    assert "Combined pass rate: 75.0% (3/4)" in str(run)


def test_recordings_are_shared_with_pytest_in_both_directions(project):
    evaluate(**DISHES, scenario="dish_0", api_base=project.server.url)
    assert project.run("--pg-model=openai/stand-in").ours["usage"]["replayed_calls"] == 2
    assert evaluate(**DISHES, record="none").summary.usage.replayed_calls == 4
    assert len(project.server.seen) == 4


def test_a_saved_run_is_read_by_load_and_by_the_command(project):
    project.answer({MISS: "{}"})
    run = evaluate(**DISHES)
    run.save("run.json")
    assert load("run.json").rows() == run.rows()
    assert load(Path("run.json")).provenance == run.provenance
    assert "Combined pass rate: 75.0% (3/4)" in command("score", "run.json").out


def test_load_reads_pytests_report(project):
    project.run("--pg-model=openai/stand-in")
    assert load(".report.json").summary.strict_pass_count == 4


def test_load_needs_to_be_told_which_of_several_models(project):
    row = {"evaluation_id": "dish_0__seed_1", "task": "role_assignment", "response": "{}"}
    project.write("two.jsonl", "\n".join(json.dumps(row | {"model": model}) for model in "ab"))
    with pytest.raises(InputError, match="holds 2 runs: a, b"):
        load("two.jsonl", dataset="dishes")
    assert load("two.jsonl", dataset="dishes", model="b").provenance.model == "b"


def ask(brief, model):
    return model(brief.prompt)


async def ask_async(brief, model):
    return await model.acall(brief.prompt)


def ask_in_a_loop_of_its_own(brief, model):
    return asyncio.run(ask_async(brief, model))


@pytest.mark.parametrize("generator", [ask, ask_async, ask_in_a_loop_of_its_own])
def test_a_function_as_the_generator_inside_a_running_event_loop(project, generator):
    async def notebook_cell():
        return evaluate(**DISHES, generator=generator)

    run = asyncio.run(notebook_cell())
    assert run.summary.strict_pass_count == 4
    assert run.provenance.generator == generator.__name__


@pytest.mark.parametrize("generator", [None, ask, ask_async])
def test_concurrency_holds_with_and_without_a_generator(project, generator):
    together = threading.Barrier(2, timeout=60)
    project.server.respond = lambda seen: (together.wait(), project.perfect(seen))[1]
    assert evaluate(**DISHES, generator=generator, concurrency=2).summary.strict_pass_count == 4
    assert project.server.most_in_flight == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seeds": [1]}, "There is no setting 'seeds'; did you mean seed?"),
        ({"pg_model": "x"}, "did you mean model?"),
        ({"fail_fast": True}, "There is no setting 'fail_fast'"),
        ({"sample": 0}, "sample=0: the least is 1"),
        ({"sample": 2.5}, "expected a whole number"),
        ({"sample": True}, "expected a whole number"),
        ({"seed": []}, "the list is empty"),
        ({"model": ["a", "b"]}, "expected one value, not a list"),
        ({"model": None}, "give model=PROVIDER/NAME"),
        ({"dry_run": "no"}, "expected true or false"),
        ({"max_cost": float("nan")}, "expected US dollars"),
        ({"max_cost": 1}, "max_cost needs a price"),
        ({"param": {"api_key": "x"}}, "name it with api_key_env"),
        ({"param": {"stop": object()}}, "values that JSON can hold"),
        ({"max_drop": 0.1}, "max_drop needs baseline=FILE"),
        ({"generator": lambda brief: ""}, "not a function of (brief, model)"),
        ({"generator": ask, "model": None}, "give model=PROVIDER/NAME"),
    ],
)
def test_bad_settings_are_named_as_keywords_before_anything_is_paid(project, settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        evaluate(**DISHES | settings)
    assert project.server.seen == []


def test_an_item_with_no_answer_is_an_error_and_leaves_no_pass_rate(project):
    project.answer({MISS: error(500, "Overloaded")})
    run = evaluate(**DISHES, retries=0)
    assert run.summary.combined_pass_rate is None
    assert run.rows()[0]["passed"] is None
    assert "Overloaded" in run.rows()[0]["error"]
    assert run.rows()[0].keys() == run.rows()[1].keys()


def test_the_cap_raises_with_what_was_done_and_the_same_call_resumes(project):
    settings = DISHES | {"price": "0,1000", "param": {"max_tokens": 100}}
    with pytest.raises(RunStoppedError, match="higher max_cost") as stopped:
        evaluate(**settings, max_cost=0.15)
    assert 0 < stopped.value.run.summary.strict_pass_count < 4
    assert evaluate(**settings).summary.strict_pass_count == 4
    assert len(project.server.seen) == 4


def test_the_gate(project):
    assert evaluate(**DISHES, baseline="baseline.json", update_baseline=True).gate.verdict == "updated"
    worse = evaluate(**DISHES, baseline="baseline.json", generator=lambda brief, model: model(brief.prompt)[:9])
    assert worse.gate.verdict == "fail"


def test_a_dry_run_sends_nothing_and_bounds_no_generators_cost(project):
    plain = str(evaluate(**DISHES, dry_run=True, price="2,10"))
    assert "0 requests recorded, 4 would be made" in plain
    assert "can cost more" not in plain
    open_ended = str(evaluate(**DISHES, dry_run=True, price="2,10", generator=ask))
    assert "at least 4 would be made" in open_ended
    assert "so the run can cost more. To bound it, set max_cost=USD." in open_ended
    assert project.server.seen == []


def test_progress_goes_to_standard_error_unless_it_is_switched_off(project, capsys):
    evaluate(**DISHES)
    assert "PerspectiveGap: running 4 items" in capsys.readouterr().err
    evaluate(**DISHES, progress=False)
    assert capsys.readouterr().err == ""


def test_every_option_is_a_keyword():
    assert {field.name for field in fields(Settings)} - set(OPTIONS) == {"spelling", "fail_fast", "why_not_recording"}
    assert set(OPTIONS) <= {field.name for field in fields(Settings)}


@pytest.mark.parametrize("name", package.__all__)
def test_each_exported_name_has_a_docstring_and_is_in_the_docs(name):
    docstring = getattr(package, name).__doc__
    assert docstring
    assert not docstring.startswith(f"{name}(")  # What a dataclass makes up for itself.
    assert f"`{name}" in (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")


def test_a_session_runs_items_again_and_takes_on_further_samples(project):
    session = Session(Settings.of({"cassettes": project.path / "cassettes"}, parse_settings(DISHES, project.path)))
    with contextlib.closing(session):
        generator = check_session(session, [])
        first = session.run_items(session.items(), generator)
        again = session.run_items(session.items(), generator)
        assert [result.response for result in again] == [result.response for result in first]
        assert len(project.server.seen) == 4

        project.answer({MISS: "{}"})
        (further,) = session.run_items([replace(session.items()[0], repeat=2)], generator)
    assert further.item.id == f"{MISS}-repeat_2"
    assert not further.passed
    assert len(project.server.seen) == 5


def test_a_generator_of_the_same_name_in_another_folder_is_not_mistaken_for_the_first(project, monkeypatch):
    for folder in ("one", "two"):
        project.write(f"{folder}/mine.py", f"def generate(brief, model): return {folder!r}")
    data = {"dataset": project.path / "dishes"}
    monkeypatch.chdir(project.path / "one")
    assert evaluate(**data, generator="mine:generate").results[0].response == "one"
    assert evaluate(**data, generator="mine:generate").results[0].response == "one"
    monkeypatch.chdir(project.path / "two")
    with pytest.raises(InputError, match="already imported mine from"):
        evaluate(**data, generator="mine:generate")
    assert evaluate(**data, generator="mine.py:generate").results[0].response == "two"


def test_a_call_that_is_refused_leaves_no_earlier_page_in_place(project):
    page = project.write("page.html", "All passed.")
    with pytest.raises(InputError, match="no scenario"):
        evaluate(**DISHES, html=page, scenario="absent")
    assert "has no report" in page.read_text()
