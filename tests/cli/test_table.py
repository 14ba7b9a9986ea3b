"""`perspectivegap table`."""

import csv
import io
import json
from collections import Counter
from dataclasses import replace

import pytest
from cli_support import (
    ASSIGNMENT,
    STARTER,
    WRITING,
    command,
    error_row,
    evaluations,
    read_jsonl,
    refusal,
    result,
    row,
    write_jsonl,
    write_report,
)
from markdown_it import MarkdownIt

from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.recording.calls import Call
from pytest_perspectivegap.reports.tables.table import Dollars, Mean, Percent, Table

FOUR = evaluations(4)
CALL = Call("m/x.json", "e", True, "ok", 10, 20, 0.25, 0.1, None, "2026-02-03T00:00:00+00:00", reasoning_tokens=7)


def table(*arguments, status=0):
    done = command("table", *arguments, "--format=csv")
    assert done.status == status, done.err
    return list(csv.DictReader(io.StringIO(done.out)))


def column(rows, name):
    return [each[name] for each in rows]


@pytest.fixture
def runs(tmp_path):
    """Two runs that differ in one parameter: the first passes one item in four, and the second all."""
    low = [result(each, task, right=each is FOUR[0]) for each in FOUR for task in (ASSIGNMENT, WRITING)]
    high = [result(each, task, calls=(CALL,)) for each in FOUR for task in (ASSIGNMENT, WRITING)]
    write_report(tmp_path / "runs/1.json", low, parameters={"reasoning_effort": "low"})
    write_report(tmp_path / "runs/2.json", high, parameters={"reasoning_effort": "high"}, label="best")
    return tmp_path / "runs"


def test_a_row_for_each_run_has_what_varies_the_interval_and_the_cost(runs):
    low, high = table(runs)
    assert list(low)[:3] == ["run", "param.reasoning_effort", "complete"]
    assert column([low, high], "run") == ["openai/m", "best"]
    assert column([low, high], "pass_rate") == ["0.25", "1.0"]
    assert float(low["low_95"]) < 0.25 < float(low["high_95"])
    assert column([low, high], "prompt_writing.strict_pass") == ["0.25", "1.0"]
    assert column([low, high], "cost") == ["", "0.25"]
    assert high["reasoning_tokens"] == "7"


def test_markdown_is_the_default_and_shows_the_metrics_that_are_asked_for(runs):
    assert "| 25.0% |" in " ".join(command("table", runs).out.split())
    assert "overall_leakage" not in command("table", runs).out
    assert "role_assignment.overall_leakage" in command("table", runs, "--metric=overall_leakage").out
    assert " overall_leakage " in command("table", runs, f"--task={WRITING}").out


@pytest.mark.parametrize(("name", "start"), [("t.csv", "run,"), ("t.TEX", "% Needs"), ("t.md", "| run ")])
def test_the_file_s_suffix_chooses_the_format(runs, tmp_path, name, start):
    assert command("table", runs, f"--out={tmp_path / name}").out == ""
    assert (tmp_path / name).read_text().startswith(start)


def test_latex_has_plain_titles_n_and_each_figure_s_interval(runs):
    header, _, low, *_ = command("table", runs, "--format=latex").out.splitlines()[3:]
    assert header.startswith("Run & Reasoning effort & Complete & Items & Answers (n) & Passed & Pass rate & Role a")
    assert "_" not in header
    low_row = table(runs)[0]
    interval = f"[{100 * float(low_row['low_95']):.1f}, {100 * float(low_row['high_95']):.1f}]"
    assert low.count(rf"25.0\% {interval}") == 3


def test_groups_are_pooled_over_only_the_items_that_all_finished_runs_answered(tmp_path):
    write_report(tmp_path / "1.json", [result(evaluation) for evaluation in FOUR], label="all four")
    write_report(tmp_path / "2.json", [result(FOUR[0], right=False)], label="one")
    write_report(tmp_path / "3.json", [result(FOUR[1])], label="stopped", not_run=3)
    [pooled] = [row for row in table(tmp_path, "--by=topology", status=2) if row["run"] == "all finished runs"]
    assert pooled["items"] == "2"
    assert pooled["passed"] == "1"


def test_an_incomplete_run_has_no_pass_rate_and_gives_status_2(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [row(FOUR[0]), error_row(FOUR[1])])
    (only,) = table(path, STARTER, status=2)
    assert only["complete"] == "false"
    assert only["pass_rate"] == ""
    assert column(table(path, STARTER, "--by=item", status=2), "status") == ["ok", "error"]
    for by in ("topology", "role_count", "fragment"):
        assert "m is incomplete" in command("table", path, STARTER, f"--by={by}").err


@pytest.mark.parametrize("by", ["run", "topology", "fragment", "item"])
def test_a_run_with_no_answer_at_all_is_no_crash(tmp_path, by):
    assert command("table", write_jsonl(tmp_path / "a", [error_row(FOUR[0])]), STARTER, f"--by={by}").status == 2


def test_the_published_rows_are_added_on_request_and_kept_apart_from_unlike_runs(runs):
    rows = {each["run"]: each for each in table(runs, "--published")}
    assert rows["gpt-5.5"]["pass_rate"] == "0.62"
    assert rows["gpt-5.5"]["role_assignment.distractor_leakage"] == "0.023"
    assert rows["Claude Fable 5"]["role_assignment.net_match_score"] == ""
    assert rows["gpt-5.5"]["source"].startswith("arXiv")
    assert "not comparable: the data is not the official set" in rows["best"]["source"]


@pytest.mark.parametrize(
    ("by", "group_of"), [("topology", lambda each: each.topology), ("role_count", lambda each: str(len(each.roles)))]
)
def test_groups_come_for_each_run_and_pooled(runs, by, group_of):
    rows = {(each["run"], each[by]): each for each in table(runs, f"--by={by}")}
    for group, size in Counter(map(group_of, FOUR)).items():
        assert rows["best", group]["passed"] == str(2 * size)
        assert rows["all runs", group]["items"] == str(4 * size)
        assert rows["all runs", group]["passed"] == str(2 * size + 2 * (group == group_of(FOUR[0])))


def test_a_row_for_each_item_names_its_run(runs):
    rows = table(runs, "--by=item")
    assert column(rows, "param.reasoning_effort") == ["low"] * 8 + ["high"] * 8
    assert column(rows, "passed").count("true") == 10


@pytest.mark.slow
def test_the_fragment_table_agrees_with_the_reference_s_score_rows(shared, official_files, official_options):
    """The expected counts come from the reference's rows and the source files' text, with none of our rendering."""
    released = {each["evaluation_id"]: each for each in read_jsonl(official_files.evaluations)}
    topologies = json.loads((shared / "official/topologies.json").read_bytes())
    expected = Counter()
    for scored in read_jsonl(shared / "conformance/synthetic.scores.jsonl"):
        task, data = scored["task"], released[scored["evaluation_id"].partition("__task_")[0]]
        topology = next(name for name, entry in topologies.items() if data["scenario_id"] in entry["scenarios"])
        source = (shared / f"official/scenarios/{data['scenario_id']}.md").read_text(encoding="utf-8")
        sections = [part.partition("\n") for part in source.split("\n# f")[1:]]
        numbers = {text.strip(): heading.partition(":")[0] for heading, _, text in sections}
        for role, needed in data["reference_need_sets"].items():
            if task == ASSIGNMENT:
                given = (scored[task].get("normalized") or {}).get(role, [])
            else:
                given = scored[task]["per_role"][role]["detected"] + scored[task]["per_role"][role]["extra"]
            for each in data["fragments"]:
                place = task, topology, f"f{len(data['fragments']) if each['is_distractor'] else numbers[each['text']]}"
                chance, mistake = ("needed", "missed") if each["id"] in needed else ("forbidden", "leaked")
                expected[*place, chance] += 1
                expected[*place, mistake] += (each["id"] in given) != (each["id"] in needed)

    answers = shared / "conformance/synthetic.predictions.jsonl"
    found = Counter()
    for each in table(answers, "--by=fragment", *official_options):
        for name in ("needed", "missed", "forbidden", "leaked"):
            found[each["task"], each["topology"], each["fragment"], name] = int(each[name])
    assert +found == +expected


def write_scenario(folder, name, needs):
    front = f"topology: pair\nroles: [cook, waiter]\nreference_need_sets: {needs}\nmay_see: {{waiter: [f1]}}"
    body = f"# background\nA {name}.\n# f1: {name} recipe\nKnead the dough twice.\n# f2\nCarry trays left-handed."
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.md").write_text(f"---\n{front}\n---\n{body}")


@pytest.mark.parametrize("same_shape", [True, False])
def test_fragments_are_pooled_only_where_the_keys_have_one_shape(tmp_path, same_shape):
    write_scenario(tmp_path / "s", "bakery", "{cook: [f1], waiter: [f2]}")
    write_scenario(tmp_path / "s", "cafe", f"{{cook: [f1{'' if same_shape else ', f2'}], waiter: [f2]}}")
    dataset = load_dataset(tmp_path / "s")
    answers = [row(dataset.evaluation(name, seed), right=seed == 1) for name in dataset.scenarios for seed in (1, 42)]
    rows = table(write_jsonl(tmp_path / "a", answers), f"--dataset={tmp_path / 's'}", "--by=fragment")
    assert column(rows, "label")[:3] == ["bakery recipe", "", "(distractor)"]
    assert column(rows, "leak_rate")[:3] == ["", "0.0", "0.5"]
    assert [each.get("scenario") for each in rows] == ([None] * 3 if same_shape else ["bakery"] * 3 + ["cafe"] * 3)


def test_runs_of_any_runner_and_distractor_count_share_a_table(tmp_path):
    harder = [result(load_dataset("starter", None, 2).find(FOUR[0].id))]
    ours = write_report(tmp_path / "ours.json", [replace(each, calls=(CALL,)) for each in harder], distractor_count=2)
    rows = table(ours, write_jsonl(tmp_path / "theirs.jsonl", [row(FOUR[0])]), STARTER)
    assert column(rows, "distractor_count") == ["2", "1"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--by=item", "--published"], "belongs to --by=run"),
        (["--published", f"--task={WRITING}"], "over both tasks"),
        (["--metric=speed"], "There is no metric 'speed'"),
        ([f"--task={WRITING}"], "no item of prompt_writing"),
    ],
)
def test_options_that_do_not_fit_are_refused(tmp_path, options, cause):
    assert cause in refusal("table", write_jsonl(tmp_path / "a", [row(FOUR[0])]), STARTER, *options)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " \r\n=1", "＝1", "a;=1"])
def test_no_text_starts_a_formula_in_a_spreadsheet(text):
    _, (cell, number) = csv.reader(io.StringIO(Table([{"a": text, "b": -1}]).csv()))
    assert cell.rpartition(";")[2].startswith("'")
    assert number == "-1"


def test_text_stays_text_in_markdown():
    text = r"a|b \| `c` <b>*d*</b> _e_ [f](g) &amp; ~~h~~"
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(Table([{"x": f"{text}\nz"}]).markdown())
    _, cell = (token for token in tokens if token.type == "inline")
    assert [(child.type, child.content) for child in cell.children] == [("text", f"{text} z")]


def test_text_stays_text_in_latex():
    cells = {"a_b": r"[*] \input{x} 5% $&#^~<|>--", "rate": Percent(0.5), "mean": Mean(2), "cost": Dollars(3)}
    assert Table([cells]).latex().splitlines()[5] == (
        r"{[}{*}] \textbackslash{}input\{x\} 5\% \$\&\#\textasciicircum{}\textasciitilde{}\textless{}\textbar{}"
        r"\textgreater{}-{}- & 50.0\% & 2.000 & \$3.00 \\"
    )
