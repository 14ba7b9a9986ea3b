import re
from pathlib import Path

import pytest

from pytest_perspectivegap.benchmark.scenario_files import read_scenarios
from pytest_perspectivegap.benchmark.topologies import ALIASES
from pytest_perspectivegap.cli.check import check
from pytest_perspectivegap.cli.new import new
from pytest_perspectivegap.errors import InputError

CASES = Path(__file__).parents[1] / "cases" / "scenario_files"
CLEAN = (CASES / "same" / "clean.md").read_text(encoding="utf-8")
TASTING = "Judge salt, texture and colour without reading the recipe."


@pytest.fixture
def checked(tmp_path, capsys):
    """Write files into a folder, and check it: the exit status and the lines printed."""

    def checked(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        return check(tmp_path, None), capsys.readouterr().out.splitlines()

    return checked


def test_a_sound_scenario_is_clean(checked):
    files = {"soup.md": CLEAN, "distractors/tip.md": "Short prompts cost less."}
    assert checked(files) == (0, ["1 scenario and 1 distractor: no problems"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{CLEAN}\n# f4\n**{TASTING.upper()}**", "28: f4 has the same words as f3"),
        (f"{CLEAN}\n# f4\n...", "28: f4 holds no word or number"),
        (f"{CLEAN}\n# f4\nChange only one ingredient.", "28: a leak of f4 to cook could not be seen: what they need"),
        (
            CLEAN.replace("and a taster.", f"and a taster. {TASTING}"),
            "24: a leak of f3 to cook could not be seen: the b",
        ),
        (CLEAN.replace("Judge", "Wait.</think> Judge"), "24: the perfect answer to prompt_writing does not pass"),
        (CLEAN.replace("[f1, f2]", "[]").replace("[f1, f3]", "[]"), "4: no role needs any fragment"),
        (CLEAN.replace("roles:", "never_leak: [f1]\nroles:"), "4: f1 is in `never_leak`, but every role needs it"),
        (CLEAN.replace("roles:", "values: {f3: [recipe]}\nroles:"), "4: the value `recipe` cannot tell f3 apart"),
    ],
    ids=[
        "duplicate",
        "wordless",
        "contained",
        "in the background",
        "unanswerable",
        "no needs",
        "cannot leak",
        "shared value",
    ],
)
def test_what_would_make_a_score_meaningless(checked, text, expected):
    status, (problem, total) = checked({"soup.md": text})
    assert status == 4
    assert total == "1 problem"
    assert f"soup.md:{expected}" in problem


@pytest.mark.parametrize("distractor", [f"Short prompts cost less. {TASTING}", "texture and colour"])
def test_a_distractor_that_overlaps_a_fragment(checked, distractor):
    status, (problem, _) = checked({"soup.md": CLEAN, "distractors/tip.md": distractor})
    assert status == 4
    assert "soup.md:24: the distractor `tip` overlaps f3" in problem


def test_a_value_that_its_fragment_lacks_gets_a_note(checked):
    status, (note, _) = checked({"soup.md": CLEAN.replace("roles:", "values: {f3: [salt, textrue]}\nroles:")})
    assert status == 0
    assert "soup.md:4: note: f3 does not hold its value `textrue`" in note


def test_a_name_that_a_distractor_shares_is_no_overlap(checked):
    files = {"soup.md": CLEAN.replace("Judge", "With Maria Keller, judge"), "distractors/tip.md": "Ask Maria Keller."}
    assert checked(files)[0] == 0


@pytest.mark.parametrize("alias", ALIASES)
def test_the_optional_keys_of_a_new_scenario_work_once_uncommented(tmp_path, alias):
    new(path := tmp_path / "mine.md", alias)
    path.write_text(re.sub(r"# (?=never_leak|values|may_see)", "", path.read_text()))
    (scenario,) = read_scenarios(path)
    assert scenario.never_leak
    assert scenario.values
    assert scenario.may_see
    assert check(path, None) == 0


def test_one_pass_reports_the_problems_of_all_files(checked):
    broken = CLEAN.replace("id: recipe", "id: other").replace("[f1, f3]", "[f9]") + f"\n# f4\n{TASTING}"
    status, lines = checked({"a.md": broken, "b.md": f"{CLEAN}\n# f4\n{TASTING}", "distractors/tip.md": ""})
    assert status == 4
    assert lines[-1] == "4 problems"
    assert [Path(line.split(": ")[0]).name for line in lines[:-1]] == ["a.md:7", "tip.md:1", "a.md:28", "b.md:28"]


def test_a_path_that_is_not_there_is_a_problem(tmp_path, capsys):
    assert check(tmp_path / "absent.md", tmp_path / "nowhere") == 4
    assert capsys.readouterr().out.count("cannot be read") == 2


@pytest.mark.parametrize(("alias", "name"), ALIASES.items())
def test_a_new_scenario_is_clean(tmp_path, alias, name):
    assert new(tmp_path / "mine" / "first.md", alias) == new(tmp_path / "mine" / "second.md", name) == 0
    assert [scenario.topology for scenario in read_scenarios(tmp_path / "mine")] == [name, name]
    assert check(tmp_path / "mine", None) == 0


def test_a_new_scenario_has_the_roles_of_its_topology(tmp_path, official):
    for scenario in (official.scenarios[f"pg_00{number}"] for number in range(10)):
        new(path := tmp_path / f"{scenario.id}.md", scenario.topology)
        assert read_scenarios(path)[0].roles == scenario.roles


@pytest.mark.parametrize(("name", "scenario_id"), [("my pipeline, v2", "my_pipeline_v2"), ("no", "no"), ("茶", "茶")])
def test_the_id_comes_from_the_name_of_the_file(tmp_path, name, scenario_id):
    new(tmp_path / name, "cr")
    assert read_scenarios(tmp_path / f"{name}.md")[0].id == scenario_id


@pytest.mark.parametrize(
    ("name", "topology", "cause"),
    [
        ("taken.md", "cr", "already exists"),
        ("taken", "cr", "already exists"),
        ("taken.md/inside.md", "cr", "cannot be written"),
        (".", "cr", "is a folder"),
        ("free.md", "ring", "Choose one of: coder_reviewer"),
    ],
)
def test_new_refuses_and_writes_nothing(tmp_path, name, topology, cause):
    (tmp_path / "taken.md").write_text("Mine.")
    with pytest.raises(InputError, match=cause):
        new(tmp_path / name, topology)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["Mine."]
