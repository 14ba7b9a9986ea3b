"""Data sets, selection and the distractor ablation."""

import json
from collections import Counter

import pytest
from outside import unavailable

from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.benchmark.rows import write_rows
from pytest_perspectivegap.benchmark.selection import Selection
from pytest_perspectivegap.errors import InputError


def distractor_texts(evaluation):
    return {each.text for each in evaluation.fragments if each.id in evaluation.key.distractor_ids}


def test_the_official_set_is_known_by_its_content(official_files, tmp_path):
    rows = [json.loads(line) for line in official_files.evaluations.read_text(encoding="utf-8").split("\n") if line]
    copy = tmp_path / "anything.txt"
    copy.write_bytes(b"\xef\xbb\xbf" + "\r\n\r\n".join(json.dumps(row, sort_keys=True) for row in rows[::-1]).encode())
    assert load_dataset(copy).official
    rows[7]["reference_need_sets"][rows[7]["roles"][1]].pop()
    for changed in (rows, rows[:7]):
        copy.write_text("\n".join(map(json.dumps, changed)))
        assert not load_dataset(copy).official


def test_a_sample_is_spread_over_the_topologies_and_grows_by_adding(official):
    def sample(size):
        return {(each.scenario_id, each.topology) for each in Selection(sample=size).evaluations(official)}

    assert sorted(Counter(topology for _, topology in sample(25)).values()) == [2] * 5 + [3] * 5
    assert sample(3) < sample(10) < sample(25) < sample(999)
    assert len(sample(999)) == 110


@pytest.mark.parametrize("source", ["official", "starter"])
def test_each_distractor_count_adds_to_the_one_before(official_files, source):
    source = official_files.evaluations if source == "official" else source
    if source != "starter" and not (source.parent / "distractors").is_dir():
        unavailable("needs the third official distractor beside the data")
    default = Selection(sample=1).evaluations(load_dataset(source))[0]
    counts = [load_dataset(source, distractor_count=count).find(default.id) for count in range(4)]
    assert counts[1] == default
    assert [len(each.fragments) - len(counts[0].fragments) for each in counts] == [0, 1, 2, 3]
    assert set() == distractor_texts(counts[0]) < distractor_texts(default) < distractor_texts(counts[2])
    for evaluation in counts:
        texts = {each.id: each.text for each in evaluation.fragments}
        needed = {role: {texts[each] for each in ids} for role, ids in evaluation.key.needs.items()}
        assert needed == {
            role: {each.text for each in default.fragments if each.id in ids} for role, ids in default.key.needs.items()
        }


def test_a_rendered_file_runs_as_it_is_and_renders_anew_only_with_a_pool(tmp_path):
    starter = load_dataset("starter", distractor_count=2)
    evaluations = Selection(seeds=(5,), sample=3).evaluations(starter)
    path = tmp_path / "mine.jsonl"
    path.write_text(write_rows(evaluations), encoding="utf-8")
    assert Selection().evaluations(load_dataset(path)) == evaluations
    with pytest.raises(InputError, match="distractors=DIR"):
        Selection(seeds=(6,)).evaluations(load_dataset(path))
    (tmp_path / "pool").mkdir()
    (tmp_path / "pool/only.md").write_text("Number your paragraphs.")
    anew = Selection(seeds=(6,)).evaluations(load_dataset(path, tmp_path / "pool", 1))
    assert [distractor_texts(each) for each in anew] == [{"Number your paragraphs."}] * 3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda row: row.pop("roles"), "'roles' is missing"),
        (lambda row: row.update(scenario_id="../x"), "may hold only letters"),
        (lambda row: row.update(shuffle_seed=9), "evaluation_id should be"),
        (lambda row: row["roles"].append("extra"), "one entry for each role"),
        (lambda row: row["reference_need_sets"][row["roles"][0]].append("f99"), "a role needs f99"),
        (lambda row: row["fragments"][0].update(text=7), "'fragments.0.text' has the wrong type"),
        (lambda row: row.update(never_leak="f1"), "'never_leak' has the wrong type"),
        (lambda row: row.update(never_leak=["f99"]), "never_leak names f99"),
        (lambda row: row.update(values={"f99": ["x"]}), "values names f99"),
        (lambda row: row.update(may_see={"nobody": []}), "nobody, which is not in roles"),
        (lambda row: row.update(may_see=row["reference_need_sets"]), "both needs and may_see"),
        (lambda row: row["fragments"][0].update(text="Other."), "does not hold the row's fragments"),
    ],
)
def test_a_wrong_row_gets_its_line_and_cause(tmp_path, change, cause):
    first, second = write_rows(Selection(sample=1).evaluations(load_dataset("starter"))).strip().split("\n")
    row = json.loads(second)
    change(row)
    (path := tmp_path / "rows.jsonl").write_text(f"{first}\n{json.dumps(row)}\n", encoding="utf-8")
    with pytest.raises(InputError, match=f"rows.jsonl:2: .*{cause}"):
        load_dataset(path)
