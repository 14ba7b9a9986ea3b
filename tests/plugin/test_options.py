"""Bad options and data end the run with status 4 and one message, before anything is paid for."""

import pytest

from pytest_perspectivegap.plugin.config import read_settings
from pytest_perspectivegap.plugin.invocation import Invocation

MODEL = "--pg-model=openai/stand-in"


def settings_of(pytester, *args):
    config = pytester.parseconfig(*args)
    return read_settings(config, Invocation.of(config))


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--pg-task=writing", "no task 'writing'. Try: prompt_writing, role_assignment"),
        ("--pg-scenario=dish_7", "no scenario 'dish_7'"),
        ("--pg-topology=star", "no topology 'star'"),
        ("--pg-seed=one", "--pg-seed=one: expected a whole number"),
        ("--pg-seed=", "--pg-seed=: the list is empty"),
        ("--pg-sample=0", "the least is 1"),
        ("--pg-repeats=999999", "the limit is 200,000"),
        ("--pg-concurrency=5000", "the most is 1000"),
        ("--pg-record=once", "expected missing or none or all"),
        ("--pg-fail-under=55", "a rate such as 0.55 or 55%"),
        ("--pg-fail-under=nan", "a rate such as 0.55 or 55%"),
        ("--pg-max-drop=5%", "--pg-max-drop needs --pg-baseline"),
        ("--pg-update-baseline", "--pg-update-baseline needs --pg-baseline"),
        ("--pg-baseline=absent.json", "To write it, add --pg-update-baseline"),
        ("--pg-param=temperature", "expected KEY=VALUE"),
        ("--pg-param=max_tokens=lots", "must be a whole number"),
        ("--pg-param=api_key=sk-Typed12345", "name it with --pg-api-key-env"),
        ("--pg-api-key-env=sk-Typed12345", "not the key itself"),
        ("--pg-api-base=localhost:8000", "starts with http://"),
        ("--pg-price=3", "such as 2.50,10"),
        ("--pg-dataset=nowhere", "no such file or folder"),
        ("--pg-dataset=official", "Run `perspectivegap fetch`"),
        ("--pg-scorer=paper", "--pg-tokenizer=PATH"),
        ("--pg-distractor-count=3", "the pool of dishes has 2"),
        ("--pg-cassettes=__snapshots__/c", "--snapshot-update would delete it"),
        ("--pg-html=dishes", "named by two options"),
        ("--pg-markdown=pytest.ini/x.md", "cannot be written"),
        ("--pg-template=absent.j2", "cannot be read"),
        ("--pg-generator=absent.py:f", "there is no file"),
        ("--pg-generator=json:absent", "not a function of (brief, model)"),
        ("--pg-generator=copyall", "one of copy-all, random, keyword"),
    ],
)
def test_bad_option(project, option, cause):
    run = project.run(MODEL, option)
    assert run.ret == 4
    assert run.text.count(cause) == 1
    assert project.server.seen == []
    assert "Traceback" not in run.text
    assert "sk-Typed" not in run.text


@pytest.mark.slow
def test_a_problem_that_workers_find_is_told_once(project):
    project.write("broken.py", "import not_installed")
    run = project.run("--pg-generator=broken:generate", "-n", "2")
    assert run.ret == 4
    assert run.text.count("No module named 'not_installed'") == 1


def test_the_suite_needs_a_model_or_a_generator(project, workers):
    run = project.run("--pg", *workers)
    assert run.ret == 4
    assert run.text.count("give --pg-model") == 1


@pytest.mark.slow
def test_another_tokenizer_is_refused(project):
    from tokenizers import Tokenizer, models

    Tokenizer(models.WordLevel({"?": 0}, unk_token="?")).save(str(project.path / "other.json"))
    run = project.run(MODEL, "--pg-scorer=paper", "--pg-tokenizer=other.json")
    assert run.ret == 4
    assert project.server.seen == []
    assert "not the Qwen3.5 tokenizer" in run.text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\npg_sample = 3\npg_fail_under = 55%\npg_seed = 1, 7\npg_param =\n  top_p=0.5\n"),
        (
            "pyproject.toml",
            '[tool.pytest.ini_options]\npg_sample = 3\npg_fail_under = 0.55\npg_seed = [1, 7]\npg_param = "top_p=0.5"',
        ),
        pytest.param(
            "pyproject.toml",
            '[tool.pytest]\npg_sample = 3\npg_fail_under = 0.55\npg_seed = ["1", "7"]\npg_param = ["top_p=0.5"]',
            marks=pytest.mark.skipif(pytest.version_tuple < (9, 2), reason="numbers in a native table need pytest 9.2"),
        ),
    ],
)
def test_every_kind_of_ini_file_gives_the_same_settings(pytester, name, text):
    (pytester.path / name).write_text(text)
    settings = settings_of(pytester)
    assert settings.sample == 3
    assert settings.seed == (1, 7)
    assert settings.fail_under == 0.55
    assert settings.param == {"max_tokens": 16000, "top_p": 0.5}


@pytest.mark.parametrize(
    "line", ["pg_model = openai/a # new", "pg_cassettes = old ; shared", "pg_param = a=low  #fast"]
)
def test_a_comment_after_a_value_is_not_taken_for_part_of_it(pytester, line):
    pytester.makeini(f"[pytest]\n{line}")
    result = pytester.runpytest_inprocess()
    assert result.ret == 4
    assert f"{line.split()[0]}: a comment would be read as part of the value" in result.stderr.str()


def test_a_label_or_a_quoted_parameter_may_hold_a_number_sign(pytester):
    pytester.makeini('[pytest]\npg_label = run #2\npg_param = stop=[" # "]')
    settings = settings_of(pytester)
    assert settings.label == "run #2"
    assert settings.param["stop"] == [" # "]


def test_options_win_over_the_ini_file_and_paths_are_relative_to_where_they_are_written(pytester, monkeypatch):
    pytester.makeini("[pytest]\npg_sample = 3\npg_html = a.html\npg_generator = keyword\npg_param = top_p=0.5")
    folder = pytester.mkdir("sub")
    (folder / "system.txt").write_bytes(b"\xef\xbb\xbfBe brief.\r\nBe kind.\r\n")
    monkeypatch.chdir(folder)
    options = ("--pg-sample=4", "--pg-markdown=b.md", "--pg-system-prompt=system.txt")
    settings = settings_of(pytester, *options, "--pg-param=max_completion_tokens=9", "--pg-param=stop=END")
    assert settings.sample == 4
    assert settings.html == pytester.path / "a.html"
    assert settings.markdown == folder / "b.md"
    assert settings.generator is None
    assert settings.system_prompt.text == "Be brief.\nBe kind."
    assert settings.param == {"top_p": 0.5, "max_completion_tokens": 9, "stop": "END"}
