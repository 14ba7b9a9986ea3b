"""When the built-in suite runs, which items it has, and that pytest's own selection works on them."""

import subprocess
import sys

import pytest

MODEL = "--pg-model=openai/stand-in"
TRIVIAL = "--pg-generator=copy-all"
ITEMS = [f"dish_{n}__seed_1-{task}" for n in (0, 1) for task in ("role_assignment", "prompt_writing")]
NODE = "perspectivegap::test_strict_pass[{}]".format
WATCH_IMPORTS = """
import sys

def pytest_unconfigure():
    heavy = ("litellm", "vcr", "tokenizers", "huggingface_hub", "yaml", "jinja2", "pytest_perspectivegap.run")
    print("\\nimported:", [name for name in heavy if name in sys.modules])
"""


def collected(project, *args):
    run = project.run("--co", "-q", *args)
    return [line for line in run.text.splitlines() if "::" in line]


@pytest.mark.slow
def test_an_unrelated_run_imports_prints_and_writes_nothing_of_ours(project, workers):
    project.settings = {}
    project.write("conftest.py", WATCH_IMPORTS)
    project.write("test_other.py", "def test_other(): assert 1")
    run = project.finish(project.start("-q", "-pno:huggingface_hub", *workers))  # That library has a pytest plugin.
    assert run.ret == 0
    assert run.outcomes == {"passed": 1}
    assert "imported: []" in run.text
    assert "PerspectiveGap" not in run.text
    assert "perspectivegap" not in run.report
    assert not (project.path / "cassettes").exists()


@pytest.mark.parametrize("setting", [{"pg_model": "openai/stand-in"}, {"addopts": f"{MODEL} --pg"}])
def test_the_ini_file_never_starts_the_suite(project, setting):
    project.settings |= setting
    project.write("test_other.py", "def test_other(): assert 1")
    run = project.run()
    assert run.ret == 0
    assert run.outcomes == {"passed": 1}
    assert project.server.seen == []
    assert "PerspectiveGap" not in run.text


def test_which_tests_each_form_of_the_command_collects(project):
    project.write("test_other.py", "def test_other(): assert 1")
    other, suite = ["test_other.py::test_other"], [NODE(item) for item in ITEMS]
    assert collected(project, MODEL) == suite
    assert collected(project, MODEL, "test_other.py") == other
    assert collected(project, MODEL, "test_other.py", "--pg") == other + suite
    assert collected(project, "--pg") == other + suite
    assert collected(project, "perspectivegap") == suite
    assert collected(project, suite[2], suite[1]) == [suite[2], suite[1]]
    assert collected(project, "test_other.py", suite[0]) == other + suite[:1]
    assert collected(project, f"@{project.write('args.txt', MODEL).name}") == suite
    assert project.server.seen == []


def test_pytest_selection_applies(project):
    project.write("test_other.py", "def test_other(): assert 1")
    assert collected(project, MODEL, "-k", "dish_1 and writing") == [NODE(ITEMS[3])]
    assert collected(project, "--pg", "-m", "not perspectivegap") == ["test_other.py::test_other"]
    assert collected(project, MODEL, f"--deselect={NODE(ITEMS[0])}") == [NODE(item) for item in ITEMS[1:]]


def test_our_selection_applies(project):
    project.scenarios(4)
    assert collected(project, MODEL, "--pg-topology=cr", "--pg-task=role_assignment", "--pg-seed=7,8") == [
        NODE(f"dish_{n}__seed_{seed}-role_assignment") for n in (0, 2) for seed in (7, 8)
    ]
    assert collected(project, MODEL, "--pg-scenario=dish_3", "--pg-task=prompt_writing", "--pg-repeats=2") == [
        NODE("dish_3__seed_1-prompt_writing"),
        NODE("dish_3__seed_1-prompt_writing-repeat_2"),
    ]


def test_last_failed_keeps_the_misses_and_the_users_failure(project, workers):
    project.write("test_other.py", "def test_bad(): assert 0\ndef test_good(): assert 1")
    project.write("router.py", ROUTER)
    args = ("--pg", "test_other.py", "--pg-generator=router:generate", *workers)
    assert project.run(*args).outcomes == {"passed": 3, "failed": 3}
    assert project.run(*args, "--lf").outcomes == {"failed": 3}


ROUTER = """
def generate(brief, model):
    def having(*words):
        return [f.id for f in brief.fragments if any(word in f.text for word in words)]
    taster = having("portion", "Judge") + (having("grams") if "dish_1" in brief.background else [])
    return {"cook": having("portion", "grams"), "taster": taster}
"""


@pytest.mark.slow
def test_node_ids_run_under_xdist_and_from_a_subfolder(project):
    project.settings["pg_generator"] = "copy-all"
    folder = project.write("sub/notes.txt", "").parent
    run = project.finish(project.start(f"../{NODE(ITEMS[1])}", "-n", "2", cwd=folder))
    assert run.named("failed") == [ITEMS[1]]


def test_an_unknown_node_id_is_a_usage_error(project):
    run = project.run(NODE("dish_9__seed_1-role_assignment"), TRIVIAL)
    assert run.ret == 4
    assert "not among the items" in run.text


def test_the_root_conftest_can_replace_the_model_and_then_nothing_is_paid(project, workers):
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef pg_model(): return lambda prompt: 'mine'")
    run = project.run(MODEL, "--pg-concurrency=4", *workers)
    assert {item["response"] for item in run.items.values()} == {"mine"}
    assert project.server.seen == []


@pytest.mark.slow
def test_the_root_conftests_hooks_and_fixtures_apply_from_any_folder(project, tmp_path):
    project.write(
        "conftest.py",
        "import pytest\n@pytest.fixture\ndef pg_generator(): return lambda brief, model: 'mine'\n"
        "def pytest_runtest_setup(item):\n    if 'dish_0' in item.name: pytest.skip()",
    )
    run = project.finish(project.start("-c", project.path / "pytest.ini", "perspectivegap", cwd=tmp_path))
    assert run.ret == 1
    assert run.outcomes == {"failed": 2, "skipped": 2}
    assert run.ours["complete"] is True


def test_items_that_are_deselected_or_skipped_are_not_paid_for(project, two_workers):
    project.write(
        "conftest.py",
        "import pytest\ndef pytest_collection_modifyitems(items):\n"
        f"    [item.add_marker(pytest.mark.skip) for item in items if {ITEMS[0]!r} in item.name]",
    )
    run = project.run(MODEL, "--pg-concurrency=8", "-k", "dish_0", *two_workers)
    assert run.ret == 0
    assert run.outcomes == {"passed": 1, "skipped": 1}
    assert [project.item_of(seen) for seen in project.server.seen] == [ITEMS[1]]


@pytest.mark.parametrize("option", ["--setup-plan", "--fixtures", "--co"])
def test_looking_at_the_suite_pays_nothing(project, option):
    assert project.run(MODEL, "--pg-concurrency=4", option).ret == 0
    assert project.server.seen == []


def test_exitfirst_ends_with_status_1_and_no_headline(project, two_workers):
    project.scenarios(10)
    project.server.respond = lambda seen: "{}"
    run = project.run(MODEL, "-x", "--pg-concurrency=3", *two_workers)
    assert run.ret == 1
    assert run.report["exitcode"] == 1
    assert run.ours["combined_pass_rate"] is None
    assert len(project.recordings) == len(project.server.seen) <= 6


@pytest.mark.slow
def test_what_a_worker_imports_holds_no_protocol_and_no_store():
    code = "import sys, pytest_perspectivegap.plugin.runner; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "pytest_perspectivegap.plugin.runner" in imported
    assert "pytest_perspectivegap.wire.protocols" not in imported
    assert "pytest_perspectivegap.recording.store" not in imported


@pytest.mark.slow
def test_pytest_rewrites_the_users_assertions_and_none_of_ours(project):
    project.settings = {}
    code = """
import pytest_perspectivegap.results

def test_rewritten():
    assert "@pytest_ar" in globals()
    assert "@pytest_ar" not in vars(pytest_perspectivegap.results)
"""
    project.write("test_other.py", code)
    run = project.finish(project.start("-q"))
    assert run.outcomes == {"passed": 1}
