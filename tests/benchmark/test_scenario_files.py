from pathlib import Path

import pytest

from pytest_perspectivegap.benchmark.rendering import draw, render
from pytest_perspectivegap.benchmark.scenario_files import read_distractors, read_scenarios
from pytest_perspectivegap.benchmark.types import Fragment
from pytest_perspectivegap.errors import InputError

CASES = Path(__file__).parents[1] / "cases" / "scenario_files"
CLEAN = (CASES / "same" / "clean.md").read_text(encoding="utf-8")


@pytest.fixture
def load(tmp_path):
    """Read the clean scenario, with some of its text replaced."""

    def load(*changes):
        text = CLEAN
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "soup.md").write_text(text, encoding="utf-8")
        return read_scenarios(tmp_path / "soup.md")[0]

    return load


def problems(function, *arguments):
    with pytest.raises(InputError) as raised:
        function(*arguments)
    return str(raised.value).splitlines()


@pytest.mark.parametrize("path", sorted((CASES / "same").iterdir()), ids=lambda path: path.stem)
def test_a_file_as_people_save_it_renders_as_the_clean_one(path, load):
    assert render(read_scenarios(path)[0], 1, ["Stray."]) == render(load(), 1, ["Stray."])


@pytest.mark.parametrize(
    ("name", "line"),
    [("comment_in_code", "# f3"), ("heading_in_fragment", "# Notes"), ("heading_starting_with_f", "# format")],
)
def test_a_fragment_keeps_a_line_that_starts_with_a_hash(name, line):
    _, second, _ = read_scenarios(CASES / "kept" / f"{name}.md")[0].fragments
    lines = second.text.split("\n")
    assert line in lines
    assert lines[0] == "Write the recipe with weights in grams."
    assert lines[-1] == "Change only one ingredient between attempts."


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("broken_yaml", 6, "not valid YAML"),
        ("duplicate_fragment", 28, "f2 is defined twice"),
        ("empty_fragment", 24, "f3 is empty"),
        ("role_without_needs", 5, "no entry for the role `waiter`"),
        ("unknown_fragment", 7, "unknown fragment `f4`"),
    ],
)
def test_a_wrong_file_gets_its_name_line_and_cause(name, line, cause):
    path = CASES / "refused" / f"{name}.md"
    [problem] = problems(read_scenarios, path)
    assert problem.startswith(f"{path}:{line}: ")
    assert cause in problem


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# f2: cook's task", "# f02 - cook's task"),
        ("# f2: cook's task", "# **f2**：任务"),
        ("# f2: cook's task", "f2: cook's task\n==="),
        ("\n\n# f", "\n# f"),
        ("[f1, f2]", "[F1, 'f02']"),
        ("schema_version: 1\n", ""),
        ("schema_version: 1", "schema_version: 2"),
        ("roles:", "never_leak:\nvalues: {f1: []}\nmay_see: {cook: []}\nvalue: high\nroles:"),
        ("roles:", "topology:\nauthor: Kim\nnotes: [a, b]\nroles:"),
        ("roles:", "reasons:\n  f2: Only the cook cooks.\nroles:"),
    ],
)
def test_other_spellings_mean_the_same(load, old, new):
    assert load(old, new) == load()


@pytest.mark.parametrize("version", ["schema_version: 1\n", ""])
@pytest.mark.parametrize(
    "own",
    ["values: [honesty, thrift]", "values: {salt: 3}", "may_see: everyone", "never-leak: true", "values: &a [*a]"],
)
def test_in_version_1_a_key_that_names_no_fragment_is_the_authors_own(load, version, own):
    scenario = load("schema_version: 1\n", f"{own}\n{version}")
    assert scenario == load()
    [note] = scenario.notes
    assert f"soup.md:2: note: `{own.partition(':')[0]}` names no fragment id" in note


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("schema_version: 1", "schema_version: 3", 2, "newer than this release"),
        ("schema_version: 1", "schema_version: one", 2, "not a known version"),
        ("reference_need_sets", "reference_needs", 5, "did you mean `reference_need_sets`"),
        ("roles:", "topolgy: loop\nroles:", 4, "did you mean `topology`"),
        ("roles:", "topology: a,b\nroles:", 4, "only letters"),
        ("roles:", "reasons: {f7: Why not.}\nroles:", 4, "unknown fragment `f7`"),
        ("roles:", "never_leak: [f7]\nroles:", 4, "unknown fragment `f7`"),
        ("roles:", "never_leak: f3\nroles:", 4, "must be a list"),
        ("roles:", "never-leak: [f3]\nroles:", 4, "did you mean `never_leak`"),
        ("roles:", "value: {f3: [salt]}\nroles:", 4, "did you mean `values`"),
        ("version: 1", "version: 2\nvalues: [salt]", 3, "must be a mapping"),
        ("version: 1", "version: 2\nnever_leak: [3]", 3, "unknown fragment `3`"),
        ("roles:", "values: [f3, salt]\nroles:", 4, "must be a mapping"),
        ("roles:", "mine: &a f3\nmay_see: {cook: *a}\nroles:", 5, "must be a list"),
        ("roles:", "values: {f7: [salt]}\nroles:", 4, "unknown fragment `f7`"),
        ("roles:", "values: {f3: [salt], F3: [sea]}\nroles:", 4, "f3 is listed twice"),
        ("roles:", "values: {f3: ['--']}\nroles:", 4, "no letter or digit"),
        ("roles:", "values: {f3: [$1,250,000]}\nroles:", 4, "cuts `$1,250` in two"),
        ("roles:", "values: {f3: [March 3, 2024]}\nroles:", 4, "cuts `March 3, 2024` in two"),
        ("roles:", "may_see: {waiter: [f3]}\nroles:", 4, "is not in `roles`"),
        ("roles:", "may_see: {cook: [f7]}\nroles:", 4, "unknown fragment `f7`"),
        ("roles:", "may_see: {cook: [f2]}\nroles:", 4, "cannot also be in `may_see`"),
        ("id: recipe", "id: ../recipe", 3, "only letters"),
        ("id: recipe", "id: a__seed_1", 3, "`__seed_`"),
        ("id: recipe", 'id: "\\e[2J"', 3, "`\\x1b[2J`"),
        ("id: recipe", "id: \x07", 3, "not valid YAML"),
        ("id: recipe", 'id: "\\UFFFFFFFF"', 1, "not valid YAML"),
        ("id: recipe", "id: !!python/object/apply:os.getcwd []", 3, "must be text"),
        pytest.param("id: recipe", "id: " + "[" * 900, 1, "nested too deeply", id="deep"),
        ("[cook, taster]", "cook, taster", 4, "must be a list"),
        ("[cook, taster]", "[]", 4, "from 1 to 50"),
        ("roles: [cook, taster]\n", "", 1, "has no `roles`"),
        ("[cook, taster]", "[cook]", 7, "`taster` has needs, but is not in `roles`"),
        ("  taster:", "  cook: [f1]\n  taster:", 7, "has `cook` twice"),
        ("[f1, f2]", "[f1, f2, f1]", 6, "f1 is listed twice"),
        ("[f1, f2]", "", 6, "must be a list"),
        ("[f1, f2]", "[background]", 6, "unknown fragment"),
        ("---\n\n", "\n", 1, "never closed"),
        ("---\nschema", "schema", 1, "no front matter"),
        ("# background", "# A soup\n\n# background", 10, "before the first section"),
        ("# background", "## background", 10, "does not start a section"),
        ("# f3:", "#f3:", 24, "does not start a section"),
        ("Change only", "## f4: nobody needs this\n\nChange only", 22, "does not start a section"),
        ("Judge salt", "```\nJudge salt", 26, "never closed"),
        ("attempts.\n\n# f3: taster's task", "attempts.\n```\n# f3\n```", 24, "code block that opens on line 23"),
        ("# f3: taster's task", "<!--\n# f3: taster's task", 18, "comments hide nothing"),
    ],
)
def test_a_mistake_is_one_problem(load, old, new, line, cause):
    [problem] = problems(load, old, new)
    assert f"soup.md:{line}: " in problem
    assert cause in problem


def test_an_open_fence_is_blamed_for_the_fragments_that_it_swallows(load):
    fence, heading = problems(load, "Change only", "```\nChange only")
    assert ":22: the code block that opens here is never closed" in fence
    assert ":25: the heading of f3 is inside the code block that opens on line 22" in heading


def test_a_tag_hides_no_heading(load):
    assert load("attempts.\n\n", "attempts.\n\n<example>\nsalt\n</example>\n").fragments[2].id == "f3"


def test_names_that_yaml_would_convert_stay_as_typed(load):
    scenario = load("cook", "no", "taster", "1", "id: recipe", "id: 1.10")
    assert scenario.id == "1.10"
    assert scenario.needs == {"no": ("f1", "f2"), "1": ("f1", "f3")}


def test_aliases_work_and_are_never_expanded(load):
    bomb = "a0: &a0 [f1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(60))
    assert load("roles:", f"{bomb}roles:", "[f1, f3]", "*a0").needs["taster"] == ("f1",)
    assert "must be text" in problems(load, "roles:", f"{bomb}roles:", "[f1, f3]", "*a60")[0]


def test_an_id_is_in_any_script_and_defaults_to_the_name_of_the_file(load):
    assert load("id: recipe", "id: विधि-2").id == "विधि-2"
    assert load("scenario_id: recipe\n", "topology: my_loop\n").id == "soup"


def test_limits(load):
    assert "the limit is 1,000,000" in problems(load, "Judge", "x" * 1_000_000)[0]
    many = "".join(f"# f{number}\nText.\n" for number in range(4, 202))
    assert "201 fragments, and the limit is 200" in problems(load, "# f3:", f"{many}# f3:")[0]


def test_a_folder_is_read_in_id_order_without_its_other_files(tmp_path):
    (tmp_path / "distractors").mkdir()
    for name in ("README.md", ".draft.md", "notes.txt", "distractors/stray.md"):
        (tmp_path / name).write_text("No scenario.")
    assert "holds no scenario files" in problems(read_scenarios, tmp_path)[0]
    for name, scenario_id in (("a.md", "second"), ("b.MD", "first")):
        (tmp_path / name).write_text(CLEAN.replace("id: recipe", f"id: {scenario_id}"), encoding="utf-8")
    assert [scenario.id for scenario in read_scenarios(tmp_path)] == ["first", "second"]


def test_scenarios_in_subfolders_are_read_once_each(tmp_path):
    for name in ("top", "billing/refund", "billing/old/invoice", ".trash/draft", "billing/distractors/stray"):
        path = tmp_path / f"{name}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(CLEAN.replace("id: recipe", f"id: {path.stem}"), encoding="utf-8")
    (tmp_path / "billing/loop").symlink_to(tmp_path)
    assert [scenario.id for scenario in read_scenarios(tmp_path)] == ["invoice", "refund", "top"]
    (tmp_path / "billing/notes.md").write_text("No scenario.")
    assert "notes.md" in problems(read_scenarios, tmp_path)[0]


def test_every_problem_of_every_file_is_listed(tmp_path):
    (tmp_path / "a.md").write_text(CLEAN.replace("[f1, f2]", "[f8, f9]"), encoding="utf-8")
    (tmp_path / "b.md").write_text(CLEAN.replace("id: recipe", "id: Recipe"), encoding="utf-8")
    (tmp_path / "c.md").write_text(CLEAN, encoding="cp1252")
    found = problems(read_scenarios, tmp_path)
    assert [Path(problem.split(": ")[0]).name for problem in found] == ["a.md:6", "a.md:6", "b.md:3", "c.md:12"]
    assert "already used by" in found[2]


def test_distractors_are_ordered_by_id_and_need_no_front_matter(tmp_path):
    (tmp_path / "a.md").write_text("---\nid: z\nsource: anywhere\n---\n\nLast.\n")
    (tmp_path / "b.md").write_text("\nFirst.\n\n---\n\nStill first.\n")
    assert read_distractors(tmp_path) == [Fragment("b", "First.\n\n---\n\nStill first."), Fragment("z", "Last.")]


def test_wrong_distractors_are_refused(tmp_path):
    assert "cannot be read" in problems(read_distractors, tmp_path / "absent")[0]
    (tmp_path / "a.md").write_text("---\nid: b\n---\n")
    (tmp_path / "b.md").write_text("Text.")
    empty, twice = problems(read_distractors, tmp_path)
    assert "a.md:3: the distractor has no text" in empty
    assert "b.md:1: the id `b` is already used" in twice


def test_the_official_sources_render_to_the_released_rows(shared, official):
    scenarios = read_scenarios(shared / "official" / "scenarios")
    pool = read_distractors(shared / "official" / "distractors")
    assert len(scenarios) == 110
    for scenario in scenarios:
        for seed in (1, 42):
            ours, row = render(scenario, seed, [pool[draw(3, 1, seed)[0]].text]), official.rows[scenario.id, seed]
            assert ours.background == row.background
            assert ours.fragments == row.fragments
            assert ours.key == row.key
