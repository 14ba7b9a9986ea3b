"""The size of the HTML report, and the time until it is usable in headless Chromium.

python benchmarks/page.py EVALUATIONS.jsonl TOKENIZER.json PREDICTIONS.jsonl [--runs 32]
"""

import argparse
import json
import random
import re
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser

from pytest_perspectivegap._support.files import read_text
from pytest_perspectivegap.benchmark.datasets import Dataset, load_dataset
from pytest_perspectivegap.reports.html import render_html
from pytest_perspectivegap.results import Provenance, Result, Run
from pytest_perspectivegap.scoring.scorers import make_scorer

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from browsers import chromium

# Each time ends when the frame after the work has been drawn. The first starts with the navigation.
TIMINGS = """async ([linkSelector, searchSelector, query]) => {
    const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
    const timed = async (work) => {
        const start = performance.now();
        work();
        return (await drawn()) - start;
    };
    const link = document.querySelector(linkSelector);
    if (!link) throw new Error("the page has nothing to open");
    const usable = await drawn();
    const opening = await timed(() => link.click());
    document.querySelector("dialog[open] .close").click();
    await drawn();
    const search = document.querySelector(searchSelector);
    search.value = query;
    const searching = await timed(() => search.dispatchEvent(new Event("input", { bubbles: true })));
    return { "until usable": usable, "opening a dialog": opening, "first search": searching };
}"""
QUERY = "a word that sends the search through every text"


def scored_run(dataset: Dataset, tokenizer: Path, predictions: Path) -> Run:
    scorer = make_scorer("paper", dataset, tokenizer)
    rows = [json.loads(line) for line in read_text(predictions).split("\n") if line]
    results = []
    for row in rows:
        evaluation = dataset.find(row["evaluation_id"].partition("__task_")[0])
        results.append(Result.scored(evaluation.case(row["task"]).item, evaluation, scorer, row["response"], "ok"))
    return Run(Provenance(rows[0].get("model"), dataset.name, dataset.digest, scorer.name), results)


def study_of(run: Run, count: int) -> list[Run]:
    """Make up runs of four settings for each model. The runs share no paragraph, the worst case for size."""
    chance = random.Random(0)
    runs = []
    for number in range(count):
        results = []
        for result in run.results:
            response = (result.response or "").replace("\n\n", f" [{number} {result.key}]\n\n")
            # A third of the answers get a format error, so that the runs disagree.
            score = replace(result.score, format_error="made up") if chance.random() < 1 / 3 else result.score
            results.append(replace(result, response=response, score=score))
        settings = {"model": f"model-{number // 4}", "parameters": {"temperature": number % 4 / 4}}
        runs.append(Run(replace(run.provenance, **settings), results))
    return runs


def load_timings(browser: Browser, file: Path, link: str, search: str) -> dict[str, float]:
    with browser.new_context() as context:
        page = context.new_page()
        session = context.new_cdp_session(page)
        session.send("Performance.enable")
        page.goto(file.as_uri())
        timings: dict[str, float] = page.evaluate(TIMINGS, [link, search, QUERY])
        metrics = {metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]}
    return timings | {"CPU time of the page's process, for all three": 1000 * metrics["ProcessTime"]}


def print_timings(html: bytes, load_count: int, *, link: str, search: str) -> None:
    """Load a page several times, each time following a link and searching. Both are given as CSS selectors."""
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        file = Path(folder) / "report.html"
        file.write_bytes(html)
        loads = [load_timings(browser, file, link, search) for _ in range(load_count)]
        print(f"Chromium {browser.version}, {load_count} loads")
    for name in loads[0]:
        times = [load[name] for load in loads]
        print(f"{name}: median {median(times):.0f} ms, slowest {max(times):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", help="`official` or the rendered rows")
    parser.add_argument("tokenizer", type=Path)
    parser.add_argument("predictions", type=Path, help="answers in the reference's format")
    parser.add_argument("--loads", type=int, default=9, help="how often to load the page, each time in a new context")
    parser.add_argument("--runs", type=int, default=1, help="show a study of this many runs, made from the answers")
    options = parser.parse_args()

    dataset = load_dataset(options.dataset)
    run = scored_run(dataset, options.tokenizer, options.predictions)
    runs = study_of(run, options.runs) if options.runs > 1 else [run]
    start = time.process_time()
    html = render_html(runs, dataset.find).encode()
    seconds = time.process_time() - start
    print(f"{len(runs)} x {len(run.results)} items: {len(html) / 1e6:.2f} MB, written in {seconds:.2f} s of CPU time")
    if notice := re.search(r'<p id="left-out".*?>(.*?)</p>', html.decode()):
        print(notice[1])
    print_timings(html, options.loads, link="#list a", search="[name=search]")


if __name__ == "__main__":
    main()
