"""`perspectivegap render` and `show`."""

import hashlib
import json
import shutil

import pytest
from cli_support import ASSIGNMENT, STARTER, WRITING, command, evaluations, read_jsonl, refusal, starter

from pytest_perspectivegap.benchmark.datasets import load_dataset, starter_folder

(ONE,) = evaluations(1)


def test_seeds_1_and_42_render_afresh_to_the_released_rows(shared, tmp_path):
    released, pool = shared / "official/evaluations.jsonl", shared / "official/distractors"
    assert command("render", f"--dataset={released}", f"--distractors={pool}", f"--out={tmp_path / 'o'}").status == 0
    assert (tmp_path / "o").read_bytes() == released.read_bytes()


@pytest.mark.parametrize("seed", [0, 2, 7, 1234])
def test_the_released_rows_render_at_other_seeds_as_the_reference_does(shared, tmp_path, seed):
    command("render", f"--dataset={shared / 'official/evaluations.jsonl'}", f"--seed={seed}", f"--out={tmp_path / 'o'}")
    expected = json.loads((shared / "conformance/render_sha256.json").read_text())[str(seed)]
    assert hashlib.sha256((tmp_path / "o").read_bytes()).hexdigest() == expected


def test_a_selection_renders_to_a_file_that_loads_again(tmp_path):
    out = tmp_path / "deep/rows.jsonl"
    command("render", STARTER, "--seed=3,1", "--seed=9", "--sample=2", "--distractor-count=2", f"--out={out}")
    assert [each["shuffle_seed"] for each in read_jsonl(out)] == [3, 1, 9] * 2
    assert {len(each.key.distractor_ids) for each in load_dataset(out).rows.values()} == {2}
    assert "with --distractors=DIR" in refusal("render", f"--dataset={out}", "--seed=5", f"--out={tmp_path / 'o'}")


def test_rendering_never_replaces_a_scenario(tmp_path):
    scenario = shutil.copy(starter_folder() / "bat_calls.md", tmp_path)
    for dataset in (scenario, tmp_path):
        assert "is an input" in refusal("render", f"--dataset={dataset}", f"--out={scenario}")


def test_show_prints_both_prompts_and_the_key():
    out = command("show", ONE.id, STARTER).out
    prompts, key = out.split("== Answer key ==")
    assert ONE.prompt(ASSIGNMENT) in prompts
    assert ONE.prompt(WRITING) in prompts
    assert f"(the distractor): {ONE.key.distractor_ids[0]}\n" in key
    for role, needed in ONE.key.needs.items():
        assert f"{role}: {', '.join(sorted(needed, key=lambda name: int(name[1:])))}\n" in key


@pytest.mark.parametrize(
    "arguments",
    [
        [ONE.id, f"--task={WRITING}"],
        [ONE.scenario_id, f"--task={WRITING}"],
        [f"{ONE.id}__task_{WRITING}"],
        [f"perspectivegap::test_strict_pass[{ONE.id}-{WRITING}-repeat_2]"],
    ],
)
def test_show_takes_an_item_s_id(arguments):
    out = command("show", *arguments, STARTER).out
    assert ONE.prompt(WRITING) in out
    assert ONE.prompt(ASSIGNMENT) not in out


def test_show_prints_what_a_scenario_declares(tmp_path):
    front = "roles: [a]\nreference_need_sets: {a: []}\nnever_leak: [f1]\nvalues: {f1: [salt, sea]}\nmay_see: {a: [f1]}"
    (tmp_path / "soup.md").write_text(f"---\n{front}\n---\n# background\nSoup.\n# f1\nUse sea salt.\n")
    out = command("show", "soup", f"--dataset={tmp_path}", "--distractor-count=0").out
    assert out.endswith("a may also see: f1\nvalues of f1: salt; sea\nnever_leak: f1\n")


def test_show_gives_an_example_of_an_id():
    assert f"{next(iter(starter().scenarios))}__seed_1" in refusal("show", "pg_000__seed_1", STARTER)
