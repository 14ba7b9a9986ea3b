"""What a run shows: the terminal, the JSON report, JUnit and Markdown."""

import json

import pytest
from markdown_it import MarkdownIt
from standin import Reply, error

MODEL = "--pg-model=openai/stand-in"
MIXED = {
    "dish_0__seed_1-role_assignment": '{"cook": ["f1", "f2", "f3", "f4"], "taster": []}',
    "dish_1__seed_1-prompt_writing": Reply("# cook\n\nEvery portion of dish_1 must", "length"),
    "dish_2__seed_1-role_assignment": Reply(None, "refusal"),
    "dish_2__seed_1-prompt_writing": error(400, "Rejected by the safety system", "content_policy_violation"),
}


def test_misses_and_the_scoreboard_as_the_terminal_shows_them(project, snapshot):
    project.scenarios(3)
    project.answer(MIXED)
    run = project.run(MODEL, "--pg-price=2,10", "--pg-show-misses=4")
    assert run.ret == 1
    assert run.outcomes == {"passed": 2, "failed": 4}
    assert run.text[run.text.index("= FAILURES") :].partition("\n-")[0] == snapshot(name="misses")
    assert run.scoreboard == snapshot(name="scoreboard")


@pytest.mark.slow
def test_reports_are_the_same_with_and_without_xdist(project):
    project.scenarios(3)
    project.answer(MIXED)
    live = project.run(MODEL, "--pg-price=2,10", "-n", "2")
    alone, spread = project.run(MODEL), project.run(MODEL, "-n", "3")
    assert alone.ours == spread.ours
    assert list(alone.items.items()) == list(spread.items.items())
    assert alone.scores == live.scores

    assert {name: live.ours[name] for name in ("complete", "official", "errors", "truncated", "refused", "gate")} == {
        "complete": True,
        "official": False,
        "errors": 0,
        "truncated": 1,
        "refused": 2,
        "gate": None,
    }
    assert live.ours["combined_pass_rate"] == 2 / 6
    assert live.ours["provenance"]["parameters"] == {"max_tokens": 16000}
    assert live.ours["usage"]["live_calls"] == 6
    assert alone.ours["usage"]["replayed_calls"] == 6
    item = live.items["dish_0__seed_1-role_assignment"]
    assert item["counts"] == {"tp": 2, "fp": 2, "fn": 2, "distractor_leak": 1}
    assert item["topology"] == "coder_reviewer"
    assert item["status"] == "ok"
    assert item["replayed"] is False
    assert item["cost"] == (item["tokens"]["input"] * 2 + item["tokens"]["output"] * 10) / 1e6 > 0

    for run in (alone, spread):
        case = next(each for each in run.junit.iter("testcase") if "dish_0__seed_1-role" in each.get("name"))
        properties = {each.get("name"): each.get("value") for each in case.iter("property")}
        assert properties == {name: str(value) for name, value in item["metrics"].items()} | {"status": "ok"}


@pytest.mark.slow  # As a whole, since syrupy calls the snapshot of a deselected parameter unused.
def test_an_item_with_no_answer_is_an_error_and_the_run_has_no_headline(project, two_workers, snapshot):
    project.answer({"dish_1__seed_1-role_assignment": error(500, "The model is overloaded")})
    run = project.run(MODEL, "--pg-retries=1", *two_workers)
    assert run.ret == 2
    assert run.report["exitcode"] == 2
    assert run.outcomes == {"passed": 3, "error": 1}
    assert run.ours["complete"] is False
    assert run.ours["combined_pass_rate"] is None
    assert run.ours["errors"] == 1
    assert run.ours["tasks"]["role_assignment"]["evaluations"] == 1
    assert run.items["dish_1__seed_1-role_assignment"]["metrics"] is None
    assert run.scoreboard == snapshot


def test_text_from_a_model_stays_text(project, workers):
    nasty = "\x1b[2J\x07\u202e\ud800<img src=x>@team `` ``` [a](b)"
    project.answer({"dish_0__seed_1-role_assignment": json.dumps({"cook": [nasty], nasty: []})})
    model = "--pg-model=openai/../../<b>@x"
    outputs = ("--pg-markdown=out/s.md", "--pg-html=out/s.html", "--pg-baseline=b.json")
    assert project.run(model, *outputs[2:], "--pg-update-baseline", *workers).ret == 0
    run = project.run(model, *outputs[:2], *workers)
    markdown = (project.path / "out/s.md").read_text()
    assert run.outcomes == {"passed": 3, "failed": 1}
    assert not set("\x1b\x07\u202e") & set(run.text + markdown + (project.path / "b.json").read_text())
    assert "<b>" not in MarkdownIt().render(markdown)
    assert "<img src=x>" not in (project.path / "out/s.html").read_text()
    assert {path.parent.name for path in project.recordings} == {"openai--..--..--_b__x"}


def test_markdown_is_added_to_a_job_summary(project, monkeypatch, snapshot):
    summary = project.write("summary.md", "An earlier step wrote this.\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    run = project.run("--pg-generator=copy-all", "--pg-fail-under=10%", f"--pg-markdown={summary}")
    assert run.ret == 1
    assert summary.read_text() == snapshot
