"""Every point of a study's charts is a figure of its `table.csv`."""

import csv
import re
from pathlib import Path

import pytest
from cli_support import command
from gate_support import with_a_leak
from standin import FakeTransport, error, perfect

from pytest_perspectivegap.benchmark.datasets import load_dataset

FEW_SHOT = Path(__file__).parents[2] / "examples/studies/few-shot.toml"
METRIC_COLUMNS = {
    "pass rate": "pass_rate",
    "net match": "net_match_score",
    "required coverage": "required_coverage",
    "boundary precision": "boundary_precision",
    "distractor leaks per answer": "distractor_leakage",
    "leaks per answer": "overall_leakage",
}
POINT = re.compile(r"(?P<names>.*): (?P<figure>[\d.]+)(?P<percent>%?) \((?P<answers>\d+) answers?(?P<interval>.*)\)")
READ_CHARTS = """() => [...document.querySelectorAll('#study figure svg')].map(svg => ({
    title: svg.getAttribute('aria-label'),
    points: [...svg.querySelectorAll('title')].map(title => title.textContent),
    lines: [...svg.querySelectorAll('polyline')].map(line => line.points.length),
}))"""


@pytest.fixture
def server(project, monkeypatch):
    """Leaks in every third scenario, whatever the settings."""

    def respond(seen):
        evaluation, task = project.case_of(seen)
        leaks = int(evaluation.scenario_id.rpartition("_")[2]) % 3 == 0
        answer = with_a_leak(evaluation, task) if leaks else perfect(evaluation, task)
        return answer.ljust(400)

    transport = FakeTransport(respond)
    monkeypatch.setattr("pytest_perspectivegap.study.running.LiteLLMTransport", lambda: transport)
    return transport


@pytest.fixture
def run_study(project, server):
    project.scenarios(4)
    project.use(load_dataset(project.path / "dishes"))
    top = 'dataset = "dishes"\nseed = 1\ntask = "role_assignment"\nprice = [0, 10_000]\nparam.max_tokens = 100\n'
    return lambda text: command("study", project.write("study.toml", top + text), "--out=out")


def checked_charts(show):
    """Open the page, hold each point against the table, and return the charts by title."""
    with Path("out/table.csv").open(encoding="utf-8", newline="") as file:
        finished = [row for row in csv.DictReader(file) if row["complete"] == "true"]
    page = show(Path("out/report.html").read_text(encoding="utf-8"))
    assert page.input_value("select[name=run] >> nth=0") in [row["run"] for row in finished]
    charts = {chart["title"]: chart for chart in page.evaluate(READ_CHARTS)}

    for title, chart in charts.items():
        points = [POINT.fullmatch(point) for point in chart["points"]]
        if metric := re.fullmatch(r".*: (.*), by .*", title):
            for point in points:
                assert_is_the_figure(point, row_of(point, finished), METRIC_COLUMNS[metric[1]])
        elif "pooled" not in title:
            assert_add_up_to_the_rows(points, finished)
    return charts


def row_of(point, rows):
    """The one run that has all the values by which a point is named."""
    named = {part.rpartition("=")[2] for part in point["names"].split(", ")} - {"All runs"}
    matching = []
    for row in rows:
        values = {value for name, value in row.items() if name in ("model", "topology", "param.top_k")}
        values.add(f"few-shot with {row['example']}" if row.get("example") else "(not set)")
        if named <= values:
            matching.append(row)
    [row] = matching
    return row


def assert_is_the_figure(point, row, column):
    shown = float(point["figure"]) / (100 if point["percent"] else 1)
    assert shown == pytest.approx(float(row[column]), abs=0.0006 if point["percent"] else 0.006)
    assert point["answers"] == row["answered"]
    if column == "pass_rate":
        assert f"{float(row['low_95']):.1%} to {float(row['high_95']):.1%}" in point["interval"]


def assert_add_up_to_the_rows(cells, rows):
    passes = {}
    for cell in cells:
        label = cell["names"].rpartition(", ")[0]
        passes[label] = passes.get(label, 0) + round(float(cell["figure"]) / 100 * int(cell["answers"]))
    assert passes == {row["run"]: int(row["passed"]) for row in rows}


def test_a_capped_study(run_study, show):
    assert run_study('model = "openai/a"\nmax_cost = 9.5\n[vary]\nparam.top_k = [1, 2, 3, 4]').status == 2
    chart = checked_charts(show)["Role assignment: pass rate, by top k"]
    assert len(chart["points"]) == 2
    assert chart["lines"] == [2]


def test_a_study_with_a_failed_run(run_study, server, show):
    answer = server.respond

    def fail_one_run(seen):
        return error(400, "no") if (seen.body["model"], seen.body["top_k"]) == ("b", 2) else answer(seen)

    server.respond = fail_one_run
    assert run_study('[vary]\nmodel = ["openai/a", "openai/b"]\nparam.top_k = [1, 2, 3]').status == 2
    chart = checked_charts(show)["Role assignment: pass rate, by top k"]
    assert len(chart["points"]) == 5
    assert chart["lines"] == [3]


def test_the_few_shot_study_shows_no_effect_where_there_is_none(project, server, official, official_files, show):
    project.use(official)
    narrowed = [f"--dataset={official_files.evaluations}", "--set=sample=3", "--set=seed=1", "--set=scorer=robust"]
    assert command("study", FEW_SHOT, "--out=out", *narrowed).status == 0
    chart = checked_charts(show)["Prompt writing: pass rate, by generator"]
    figures_by_line = {}
    for point in map(POINT.fullmatch, chart["points"]):
        figures_by_line.setdefault(point["names"].rpartition(", ")[0], set()).add(point["figure"])
    assert len(chart["points"]) == 14
    assert [len(figures) for figures in figures_by_line.values()] == [1] * 6
