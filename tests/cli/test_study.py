"""`perspectivegap study`, in this process, over a fake transport."""

import csv
import json
import signal
import threading
from pathlib import Path

import pytest
from cli_support import command, refusal
from standin import FakeTransport, Raw, error, perfect

from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.errors import InputError
from pytest_perspectivegap.study.file_format import read_study
from pytest_perspectivegap.study.folder import file_names

EXAMPLES = sorted((Path(__file__).parents[2] / "examples/studies").glob("*.toml"))
TOP = 'dataset = "dishes"\nseed = 1\ntask = "role_assignment"\nprice = [1, 1]\n'
TWO_MODELS = '[vary]\nmodel = ["openai/a", "anthropic/b"]\n'


@pytest.fixture
def server(project, monkeypatch):
    asked = {}
    for count in (0, 1):
        project.use(load_dataset(project.path / "dishes", None, count))
        asked |= {prompt.rstrip(): case for prompt, case in project.asked.items()}
    project.asked = asked
    transport = FakeTransport(project.perfect)
    monkeypatch.setattr("pytest_perspectivegap.study.running.LiteLLMTransport", lambda: transport)
    return transport


@pytest.fixture
def study(project, server):
    return lambda text, *options: command("study", project.write("study.toml", TOP + text), "--out=out", *options)


def table():
    with Path("out/table.csv").open(encoding="utf-8", newline="") as file:
        return {row["run"]: row for row in csv.DictReader(file)}


def settings_of(tmp_path, text, models=(), **overrides):
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    return read_study(tmp_path / "study.toml", overrides, models)


def labels_of(tmp_path, text, models=(), **overrides):
    return [settings.label for settings in settings_of(tmp_path, text, models, **overrides)]


@pytest.mark.slow
def test_every_variant_runs_and_gets_a_report_a_row_and_a_place_on_the_page(study, server):
    done = study(TWO_MODELS + 'param.reasoning_effort = ["low", "high"]')
    assert done.status == 0
    asked = [(seen.body["model"], seen.body["reasoning_effort"]) for seen in server.seen]
    assert sorted(asked) == sorted(2 * [(model, effort) for model in "ab" for effort in ("low", "high")])
    row = table()["anthropic/b, reasoning_effort=low"]
    assert row["model"] == "anthropic/b"
    assert row["param.reasoning_effort"] == "low"
    assert row["pass_rate"] == "1.0"
    assert Path("out/anthropic--b,reasoning_effort=low.json").is_file()
    assert "openai/a, reasoning_effort=high" in Path("out/report.html").read_text(encoding="utf-8")
    from_the_reports = csv.DictReader(command("table", "out", "--format=csv").out.splitlines())
    assert {row["run"]: row for row in from_the_reports} == table()


def test_a_second_run_sends_nothing(study, server):
    study(TWO_MODELS)
    first = table()
    assert study(TWO_MODELS).status == 0
    assert len(server.seen) == 4
    assert table() == first


def test_pytest_and_a_study_share_recordings(study, server, project):
    del project.settings["pg_api_base"]
    project.run("--pg-model=openai/a")
    assert study('model = "openai/a"').status == 0
    assert server.seen == []


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ('scenario = "dish_9"', "'last': There is no scenario 'dish_9'"),
        ('generator = "absent.py:write"', "there is no file"),
        ('generator = "few-shot"\nexample = "soup"', "There is no scenario 'soup'"),
        ("distractor_count = 7", "Cannot inject 7 distractors"),
        ('price = ""', "max_cost needs a price"),
        ('price = ""\ngenerator = "mine.py:write"', "max_cost needs a price"),
    ],
)
def test_a_problem_in_the_last_variant_is_found_before_the_first_is_paid_for(study, server, project, last, cause):
    project.write("mine.py", "def write(brief, model):\n    return model(brief.prompt)")
    done = study(f'max_cost = 9\n[[run]]\nmodel = "openai/a"\n[[run]]\nlabel = "last"\nmodel = "openai/z"\n{last}')
    assert done.status == 4
    assert cause in done.err
    assert server.seen == []


@pytest.mark.slow
def test_one_dry_run_counts_the_whole_study_and_a_shared_request_once(study, server):
    text = TWO_MODELS + 'generator = ["", "scratchpad", "few-shot"]\nscorer = ["robust", "paper"]'
    done = study(text, "--dry-run")
    assert "Dry run: 0 requests recorded, 12 would be made" in done.out
    assert "Total cost: $" in done.out
    assert server.seen == []
    assert not Path("out").exists()
    assert study(text).status == 0
    assert len(server.seen) == 12
    assert "Dry run: 12 requests recorded, 0 would be made" in study(text, "--dry-run").out


def test_one_cap_holds_for_all_variants_and_the_same_command_resumes(study, server):
    answer = server.respond
    server.respond = lambda seen: answer(seen).ljust(400)
    a_dollar_each = "param.max_tokens = 100\n[[run]]\nprice = [0, 10_000]\n"
    text = a_dollar_each + TWO_MODELS + "distractor_count = [0, 1]"
    assert study(text, "--max-cost=5.5").status == 2
    assert len(server.seen) == 5
    assert "false" in [row["complete"] for row in table().values()]
    assert study(text, "--max-cost=5").status == 0
    assert len(server.seen) == 8


def test_providers_work_side_by_side_and_each_keeps_its_own_concurrency(study, server):
    both, answer = threading.Barrier(2, timeout=60), server.respond

    def once_the_other_provider_is_asked(seen):
        both.wait()
        return answer(seen)

    server.respond = once_the_other_provider_is_asked
    assert study(TWO_MODELS + "distractor_count = [0, 1]").status == 0
    assert server.most_in_flight == 2


@pytest.mark.parametrize("fault", [error(401, "revoked"), error(400, "too long")], ids=["run", "item"])
def test_a_variant_that_fails_leaves_the_others_their_results(study, server, fault):
    answer = server.respond
    server.respond = lambda seen: fault if seen.body["model"] == "a" else answer(seen)
    done = study('[vary]\nmodel = ["openai/a", "openai/b"]')
    assert done.status == 2
    assert fault.body["error"]["message"] in done.out
    assert table()["openai/a"]["pass_rate"] == ""
    assert table()["openai/b"]["pass_rate"] == "1.0"
    again = command("table", "out", "--format=csv")
    assert again.status == 2
    assert [row["pass_rate"] for row in csv.DictReader(again.out.splitlines())] == ["", "1.0"]


@pytest.mark.slow
def test_after_ctrl_c_the_answer_in_flight_and_the_finished_runs_are_kept(study, server, project):
    answer = server.respond

    def interrupt_the_third(seen):
        if len(server.seen) == 3:
            server.delay = 0.3
            signal.raise_signal(signal.SIGINT)
        return answer(seen)

    server.respond = interrupt_the_third
    text = '[vary]\nmodel = ["openai/a", "openai/b", "openai/c"]'
    done = study(text)
    assert done.status == 2
    assert "Interrupted after 1 of 3 runs" in done.err
    assert len(project.recordings) == len(server.seen)
    assert [path.name for path in Path("out").iterdir()] == ["openai--a.json"]
    server.delay = 0
    assert study(text).status == 0
    assert len(server.seen) == 6


def test_a_floor_gates_every_variant(study):
    done = study('fail_under = 0.5\n[[run]]\nmodel = "openai/a"\n[[run]]\ngenerator = "copy-all"')
    assert done.status == 1
    assert "GATE FAILED" in done.out.partition("copy-all:\n")[2]


def test_a_file_that_is_not_that_run_s_report_is_never_replaced(study, server, project):
    mine = project.write("out/package.json", "{}")
    assert "is not a report of the run 'package'" in study('model = "openai/a"\nlabel = "package"').err
    assert mine.read_text() == "{}"
    assert server.seen == []


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--model=openai/b", "a run with another model"),
        ("--set=param.temperature=1", "a run with another param.temperature"),
        ("--set=generator=scratchpad", "a run with another generator"),
        ("--set=seed=42", "items that this study leaves out"),
    ],
)
def test_another_run_with_the_same_label_does_not_replace_a_report(study, server, option, cause):
    text = 'model = "openai/a"\nlabel = "mine"'
    study(text)
    before, sent = Path("out/mine.json").read_bytes(), len(server.seen)
    assert cause in study(text, option).err
    assert Path("out/mine.json").read_bytes() == before
    assert len(server.seen) == sent


@pytest.mark.parametrize("generator", ["", "copy-all"])
def test_a_report_is_replaced_by_that_of_a_larger_selection(study, generator):
    text = f'model = "openai/a"\nlabel = "mine"\ngenerator = "{generator}"'
    study(text)
    assert study(text, "--set=repeats=2").status == 0
    assert len(json.loads(Path("out/mine.json").read_bytes())["tests"]) == 4


def test_a_run_that_fails_this_time_leaves_its_earlier_report(study, server):
    study('model = "openai/a"')
    before = Path("out/openai--a.json").read_bytes()
    server.respond = lambda seen: error(401)
    done = study('model = "openai/a"', "--set=cassettes=elsewhere")
    assert done.status == 2
    assert "openai--a.json is kept as it was" in done.err
    assert Path("out/openai--a.json").read_bytes() == before
    assert table()["openai/a"]["pass_rate"] == "1.0"
    assert "These figures are an earlier run's" in table()["openai/a"]["stopped"]
    assert "The latest did not finish" in Path("out/report.html").read_text(encoding="utf-8")


def test_a_rerun_after_an_edit_of_the_generator_keeps_the_earlier_report(study, project):
    text = 'model = "openai/a"\nlabel = "mine"\ngenerator = "mine.py:write"'
    project.write("mine.py", "def write(brief, model):\n    return model(brief.prompt)")
    study(text)
    assert "earlier report" not in study(text).err
    before = Path("out/mine.json").read_bytes()
    project.write("mine.py", "def write(brief, model):\n    return {}")
    assert "an earlier report had other answers" in study(text).err
    assert Path("out/.earlier/mine.1.json").read_bytes() == before
    assert table()["mine"]["pass_rate"] == "0.0"
    assert len(command("table", "out", "--format=csv").out.splitlines()) == 2


def test_the_table_and_the_page_say_why_a_run_stopped(study, server):
    answer = server.respond
    server.respond = lambda seen: error(401, "revoked") if seen.body["model"] == "b" else answer(seen)
    study(TWO_MODELS)
    assert "revoked" in table()["anthropic/b"]["stopped"]
    assert table()["openai/a"]["stopped"] == ""
    assert "revoked" in Path("out/report.html").read_text(encoding="utf-8").partition('id="items"')[0]


def test_a_study_of_too_many_items_is_refused(study, server, monkeypatch):
    monkeypatch.setattr("pytest_perspectivegap.study.running.MAX_ITEMS", 3)
    done = study(TWO_MODELS)
    assert done.status == 4
    assert "more than 3 items in all" in done.err
    assert server.seen == []


@pytest.mark.parametrize("generators", [["copy-all"], ["copy-all", ""]])
def test_the_page_says_that_a_run_failed_its_gate(study, generators):
    assert study(f'model = "openai/a"\nfail_under = 0.5\n[vary]\ngenerator = {generators}').status == 1
    assert "the pass rate of 0.0% is under 50.0%" in Path("out/report.html").read_text(encoding="utf-8")


def test_unanswered_items_do_not_read_as_misses_and_their_cause_is_given_once(study, server):
    server.respond = lambda seen: error(401, "no such key")
    done = study(TWO_MODELS)
    assert table()["openai/a"]["answered"] == "0"
    assert done.out.count("no such key") == 1
    assert 'id="verdict"' not in Path("out/report.html").read_text(encoding="utf-8")


def test_report_names_the_run_that_is_incomplete(study, server):
    answer = server.respond
    server.respond = lambda seen: error(401) if seen.body["model"] == "b" else answer(seen)
    study(TWO_MODELS)
    assert "anthropic/b: Incomplete run" in command("report", "out", "--html=page.html").out


def test_attempts_that_may_have_been_billed_are_shown(study, server):
    server.respond = lambda seen: Raw(200, cut=True)
    assert "4 attempts gave no answer, but may have been billed" in study("retries = 0\n" + TWO_MODELS).out


def test_a_figure_that_is_not_known_is_blank_and_not_zero(study):
    study('model = "openai/a"\n[vary]\ngenerator = ["", "copy-all"]')
    no_call, *_, called = csv.DictReader(command("table", "out", "--by=item", "--format=csv").out.splitlines())
    assert no_call["cost"] == ""
    assert float(called["cost"]) > 0
    assert called["reasoning_tokens"] == ""


def test_reports_of_an_earlier_study_are_kept_and_named(study):
    study(TWO_MODELS)
    assert "earlier study: anthropic--b.json" in study('model = "openai/a"').err
    assert list(table()) == ["openai/a"]


def test_results_need_a_folder(project):
    assert "--out=DIR" in refusal("study", project.write("study.toml", TOP))


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_runs_and_then_replays(example, server, official, official_files, paper, monkeypatch):
    item = official.evaluation("pg_010", 1)
    server.respond = lambda seen: perfect(item, "prompt_writing")
    monkeypatch.setattr("pytest_perspectivegap.run.session.load_dataset", lambda *arguments: official)
    narrowed = ["--set=sample=1", "--set=seed=1", "--set=scorer=robust"]
    assert command("study", example, "--out=out", *narrowed).status == 0
    sent = len(server.seen)
    assert command("study", example, "--out=out", *narrowed).status == 0
    assert len(server.seen) == sent
    assert len(table()) > 1


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ('model = "openai/a"', ["openai/a"]),
        ('model = "m"\n[vary]\ngenerator = ["", "scratchpad"]', ["default", "scratchpad"]),
        ('[vary]\nseed = [1, [2, 3]]\nmodel = ["m", "n"]', ["m, seed=1", "n, seed=1", "m, seed=2+3", "n, seed=2+3"]),
        ('[[run]]\nlabel = "A"\nmodel = "m"\n[[run]]\nmodel = "n"', ["A", "n"]),
        (
            '[[run]]\nlabel = "A"\nmodel = "m"\n[[run]]\nmodel = "n"\n[vary]\nseed = [1, 2]',
            ["A, seed=1", "A, seed=2", "n, seed=1", "n, seed=2"],
        ),
        ('[[run]]\nlabel = "A"\nmodel = "m"\n[vary]\nrepeats = [1, 2]', ["A, repeats=1", "A, repeats=2"]),
        ('model = "m"\n[vary]\napi_base = ["http://localhost:1", "http://localhost:2"]', ["m (1)", "m (2)"]),
        ('example = "x"\n[vary]\ngenerator = ["", "few-shot"]', ["default", "few-shot, example=x"]),
    ],
)
def test_a_run_is_labelled_by_what_varies(tmp_path, text, labels):
    assert labels_of(tmp_path, text) == labels


def test_no_label_holds_a_secret(tmp_path):
    text = '[vary]\nparam.extra_headers.Authorization = ["Bearer hunter22", "Bearer hunter33"]\nseed = [1, 2]'
    assert "hunter" not in "".join(labels_of(tmp_path, text))


def test_parameters_merge_at_every_depth_and_an_empty_string_removes_one(tmp_path):
    top = 'param = {max_tokens = 5, top_p = 1, thinking = {type = "enabled"}}\n'
    text = (
        top + '[[run]]\nparam.max_completion_tokens = 7\nparam.top_p = ""\n[vary]\nparam.thinking.budget_tokens = [9]'
    )
    (settings,) = settings_of(tmp_path, text)
    assert settings.param == {"max_completion_tokens": 7, "thinking": {"type": "enabled", "budget_tokens": 9}}


def test_the_command_line_replaces_what_the_file_sets_or_varies(tmp_path):
    text = 'sample = 9\n[[run]]\nmodel = "x"\n[vary]\nrepeats = [1, 2]'
    runs = settings_of(tmp_path, text, models=["m", "n"], sample=2, repeats=3)
    assert [settings.label for settings in runs] == ["m", "n"]
    assert {settings.sample for settings in runs} == {2}
    assert {settings.repeats for settings in runs} == {3}


def test_a_path_starts_from_the_file_s_folder(tmp_path):
    assert settings_of(tmp_path, 'dataset = "mine"')[0].dataset == tmp_path / "mine"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model = openai/a", "not valid TOML: Invalid value (at line 1"),
        ('model = ["a", "b"]', "put it under [vary]"),
        ('model =\u00a0"a"', "The character there is NO-BREAK SPACE"),
        ("model = “a”", "The character there is LEFT DOUBLE QUOTATION MARK"),
        ('models = "a"', "did you mean model?"),
        ('[run]\nmodel = "a"', "double brackets"),
        ("run = []", "double brackets"),
        ('[[runs]]\nmodel = "a"', "no 'runs'"),
        ('[[vary]]\nmodel = ["a"]', "single brackets"),
        ('[vary]\nmodel = ["a"]\nmax_cost = 5', "max_cost under [vary] is no list"),
        ('[[run]]\nmodel = "a"\nmax_cost = 5', "max_cost is for the whole study"),
        ("[vary]\nmodel = []", "empty list"),
        ('[vary]\nmodel = ["a", "a"]', "have the same settings"),
        ('[[run]]\nmodel = "a"\n[vary]\nmodel = ["b"]', "number 1 sets model"),
        ('html = "r.html"\n[vary]\nmodel = ["a", "b"]', "would both write"),
        (f"[vary]\nseed = {list(range(99))}\nrepeats = {list(range(99))}", "9,801 runs, and the limit is 1,000"),
        ("param.when = 2026-01-01", "JSON can hold"),
        ('accept = "it is fine"', "--set=accept="),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, cause):
    with pytest.raises(InputError) as raised:
        settings_of(tmp_path, text)
    assert str(raised.value).startswith(f"{tmp_path / 'study.toml'}: ")
    assert cause in str(raised.value)


def test_any_label_gets_a_safe_file_name_of_its_own():
    labels = ["a/b", "a--b", "A/B", "../../up", "..", "", "-rf", "NUL", "请假", "合同", "é", "e\u0301", "a\0b", "a:b"]
    labels += ["x" * 300, "x" * 301, "𠀀" * 99, "table", "$(x) `y`"]
    names = file_names(labels)
    assert len({name.casefold() for name in names.values()}) == len(labels)
    for name in names.values():
        assert not name.startswith((".", "-", "NUL"))
        assert not set(name) & set('/\\:*?"<>|$`\0 ')
        assert len(name.encode()) <= 255
    assert names["请假"] == "请假.json"
    assert file_names(labels[::-1]) == names


def test_the_label_is_in_the_report(study):
    study('model = "openai/a"\nlabel = "=my\\nrun"')
    assert json.loads(Path("out/=my_run.json").read_bytes())["perspectivegap"]["provenance"]["label"] == "=my run"
    assert list(table()) == ["'=my run"]
