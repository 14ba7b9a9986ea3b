"""Rendering and the paper scorer against the reference's own outputs."""

import hashlib
import json

import pytest
from hypothesis import given, strategies as st
from tokenizers import Tokenizer

from pytest_perspectivegap.benchmark.rendering import render
from pytest_perspectivegap.benchmark.rows import write_rows
from pytest_perspectivegap.scoring.paper.scorer import verdict_fields


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def test_released_rows_taken_apart_render_again_byte_for_byte(official, official_files):
    pool = {1: official.pool[0](), 42: official.pool[2]()}
    rendered = write_rows(render(each, seed, [pool[seed]]) for each in official.scenarios.values() for seed in pool)
    assert rendered.encode() == official_files.evaluations.read_bytes()


@pytest.mark.parametrize("seed", [0, 2, 7, 1234])
def test_other_seeds_render_as_the_reference_does(official, shared, seed):
    expected = json.loads((shared / "conformance/render_sha256.json").read_text())[str(seed)]
    rendered = write_rows(official.evaluation(scenario_id, seed) for scenario_id in official.scenarios)
    assert hashlib.sha256(rendered.encode()).hexdigest() == expected


def test_every_synthetic_answer_gets_the_reference_score_row(official, paper, shared):
    predictions = read_jsonl(shared / "conformance/synthetic.predictions.jsonl")
    rows = read_jsonl(shared / "conformance/synthetic.scores.jsonl")
    assert len(rows) == 440
    for prediction, row in zip(predictions, rows, strict=True):
        task, answer = prediction["task"], prediction["response"]
        evaluation = official.find(prediction["evaluation_id"].split("__task_")[0])
        ours = verdict_fields(paper.score(evaluation, task, answer)) | paper.details(evaluation, task, answer)
        assert json.dumps(ours) == json.dumps(row[task]), prediction["evaluation_id"]


@pytest.fixture(scope="module")
def whole_text_tokenizer(official_files):
    return Tokenizer.from_file(str(official_files.tokenizer))


AWKWARD = [*"ab Z1\n\n  \t\r.#'s-é\u0301\u00a0\u2028中Ž", "'ll", " the", "\n# ", "  \n", "\x1c", "\x85"]


@given(texts=st.lists(st.lists(st.sampled_from(AWKWARD), max_size=40).map("".join), min_size=20, max_size=20))
def test_tokenizing_word_by_word_gives_the_pieces_of_the_whole_text(paper, whole_text_tokenizer, texts):
    for text in texts:
        pieces = [piece.lstrip("Ġ").lower() for piece in whole_text_tokenizer.encode(text).tokens]
        assert paper.tokenizer()(text) == [each for each in pieces if any(c.isascii() and c.isalnum() for c in each)]
