"""Updating the baseline: what it writes, what needs a reason, and how a reason counts against the base branch."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from gate_support import FILTERED, LEAK, OMISSION, PASS, baseline_of, replayed, rules, run_of, sample, samples

from pytest_perspectivegap.gate.decision import decide
from pytest_perspectivegap.gate.evidence import Criteria
from pytest_perspectivegap.gate.loading import BaseBranch, load_baseline, load_both_sides
from pytest_perspectivegap.gate.update import update
from pytest_perspectivegap.reports.gate_markdown import review_blocks
from pytest_perspectivegap.reports.gate_text import gate_lines
from pytest_perspectivegap.results import Scope

MARKED = {"never_leak": ("f3",)}


class BaselineFile:
    """A baseline on disk, to update and to hold runs against."""

    def __init__(self, path):
        self.path = path

    def read(self):
        if not self.path.exists():
            return None
        return load_baseline(self.path)

    def update(self, results, reason=None, base=None, **run):
        return update(run_of(results, **run), self._criteria(base), self.path, reason)

    def decide(self, results, base=None, **run):
        return decide(run_of(results, **run), self._criteria(base))

    def _criteria(self, base):
        return Criteria(self.read(), base and BaseBranch("main", base))


@pytest.fixture
def file(tmp_path):
    return BaselineFile(tmp_path / "baseline.json")


def test_what_is_written_reads_back_and_passes(file):
    results = samples([PASS, LEAK])
    assert file.update(results).line == "BASELINE UPDATED: 2 items written to baseline.json; 1/2 pass"
    assert file.read() == baseline_of(results)
    assert file.decide(replayed(results)).verdict == "pass"


@pytest.mark.parametrize(
    ("after", "rule"),
    [
        (samples([LEAK] + [PASS] * 7), "regressed"),
        (samples([LEAK] * 8, at="now"), "test"),
        (samples([LEAK] * 2 + [PASS] * 6, at="now"), "undecided"),
        (samples([LEAK] + [PASS] * 7, at="now", **MARKED), "never_leak"),
        (samples([LEAK] + [PASS] * 7, evaluation_digest="edited"), "edited_miss"),
        (samples([LEAK] + [PASS] * 7, test="test_renamed"), "edited_miss"),
    ],
)
def test_what_the_gate_would_not_pass_needs_a_reason_and_then_passes_against_the_base_branch(file, after, rule):
    file.update(samples([PASS] * 8))
    main = file.read()
    refused = file.update(after)
    assert rules(refused) == [rule]
    assert refused.line.endswith("the baseline is left as it was")
    assert "--pg-accept=REASON" in refused.advice
    assert file.read() == main

    assert file.update(after, "the coder needs it").verdict == "updated"
    in_ci = file.decide(replayed(after), base=main)
    assert in_ci.verdict == "pass"
    assert 'accepted: "the coder needs it"' in in_ci.line
    assert "| `the coder needs it` |" in "\n".join(review_blocks(in_ci))

    # Writing the file anew loses the reason, and hides nothing.
    file.path.unlink()
    file.update(after)
    if file.read():
        assert rules(file.decide(replayed(after), base=main)) == [rule]
    else:
        assert rule == "never_leak"


def test_an_update_says_what_it_writes(file):
    file.update(samples([PASS, PASS]))
    updated = file.update(samples([LEAK, PASS, LEAK]), "meant", model="other")
    assert updated.line == (
        "BASELINE UPDATED: 3 items written to baseline.json; 2/2 then, 1/2 now; 1 item missed with no entry in the "
        'baseline; accepted: "meant" (1 item regressed with no new model answer); model was model and is now other'
    )
    assert f"  {sample(0).key}: it no longer passes; coder is now given f3" in gate_lines(updated)


def test_a_reason_that_nothing_needs_is_not_kept(file):
    assert "nothing needed the reason" in file.update(samples([PASS]), "just in case").line
    assert file.read().accepted == ()


@pytest.mark.parametrize(
    ("run", "floor", "line"),
    [
        (run_of(samples([PASS, LEAK])), 0.6, "GATE FAILED: the pass rate of 50.0% is under 60.0%"),
        (run_of([sample(0)], not_run=1), None, "NO VERDICT: no answer for 1 of 2 items"),
        (run_of([sample(0, LEAK)], not_run=1), None, "NO VERDICT: no answer for 1 of 2 items"),
        (run_of([], skipped=[sample(0).key]), None, "NO VERDICT: no item was scored"),
    ],
)
def test_a_run_that_is_under_the_floor_or_incomplete_is_not_written_for_any_reason(file, run, floor, line):
    refused = update(run, Criteria(baseline_of([sample(0)]), fail_under=floor), file.path, "please")
    assert refused.line == f"{line}; the baseline is left as it was"
    assert not file.path.exists()


def test_a_file_that_cannot_be_written_leaves_no_verdict(file):
    file.path.write_text("")
    assert update(run_of([sample(0)]), Criteria(), file.path / "under a file").verdict == "none"


# What stays, and what goes.


def test_a_subset_keeps_the_other_items_and_a_skipped_item_is_removed(file):
    file.update(samples([LEAK, PASS, PASS]))
    updated = file.update([sample(0)], skipped=[sample(2).key], scope=FILTERED)
    assert "1 item written to baseline.json, 1 kept, 1 removed" in updated.line
    assert file.read() == baseline_of(samples([PASS, PASS]))


def test_a_whole_run_removes_what_is_gone_and_lists_it(file):
    file.update([sample(0), sample(4), sample(0, test="test_old")])
    main = file.read()
    updated = file.update([sample(0)])
    assert list(file.read().items) == [sample(0).key]
    assert gate_lines(updated) == [
        "Removed from the baseline (2):",
        f"  {sample(4).key}",
        f"  test_old::{sample(0).key}",
    ]
    assert "against main: 1/1 then, 1/1 now, 2 items removed" in file.decide([sample(0)], base=main).line


def test_an_update_that_does_not_reach_the_suite_keeps_it(file):
    file.update([sample(0), sample(0, test="test_mine")])
    file.update([sample(0, test="test_mine")], scope=Scope(unreached=(Scope.SUITE,)))
    assert len(file.read().items) == 2


@pytest.mark.parametrize(("at", "repeats_left"), [("then", 3), ("now", 1)], ids=["replayed", "sampled anew"])
def test_fewer_repeats_leave_no_sample_of_an_older_generator(file, at, repeats_left):
    file.update(samples([PASS], repeats=3))
    file.update([sample(0, at=at)], scope=Scope(repeats=1))
    assert len(file.read().items) == repeats_left


def test_updating_an_edited_scenario_item_by_item_hides_no_miss(file):
    file.update(samples([PASS] * 2))
    updated = file.update([sample(0, evaluation_digest="edited")], scope=FILTERED)
    assert "the text, key or distractors of 1 item changed" in updated.line
    assert rules(file.update([sample(1, LEAK, evaluation_digest="edited")], scope=FILTERED)) == ["edited_miss"]


def test_only_the_planned_samples_are_written(file):
    file.update(samples([PASS] * 8))
    planned = samples([LEAK] * 2 + [PASS] * 6, at="now")
    extra = [sample(number, repeat=repeat, at=f"now {repeat}") for number in range(8) for repeat in range(2, 9)]
    assert file.update(planned, extra=extra, max_repeats=8).verdict == "updated"
    assert file.read() == baseline_of(planned)


def test_updates_at_once_lose_nothing(file):
    file.update(samples([LEAK] * 8))
    at_start = Criteria(file.read())

    def mend(number):
        return update(run_of([sample(number)], scope=FILTERED), at_start, file.path).verdict

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(mend, range(8))) == {"updated"}
    assert file.read() == baseline_of(samples([PASS] * 8))


def test_a_whole_run_leaves_what_another_update_added_meanwhile(file):
    file.update([sample(0)])
    at_start = Criteria(file.read())
    file.update([sample(4)], scope=FILTERED)
    update(run_of([sample(0)]), at_start, file.path)
    assert file.read() == baseline_of([sample(0), sample(4)])


# Fragments that must never leak.


def leaking(leaks, at):
    """Return three repeats of one item, of which so many leak the marked fragment."""
    given = [LEAK] * leaks + [PASS] * (3 - leaks)
    return [sample(0, fragments, repeat=n + 1, at=f"{at} {n}", **MARKED) for n, fragments in enumerate(given)]


def test_a_first_baseline_needs_a_reason_for_a_never_leak_leak(file):
    assert rules(file.update(leaking(1, "then"))) == ["never_leak"]
    assert not file.path.exists()
    file.update(leaking(1, "then"), "known, see the tracker")
    line = file.decide(replayed(leaking(1, "then"))).line
    assert line.startswith("GATE PASSED")
    assert 'never_leak still leaks in 1 item, accepted: "known, see the tracker"' in line


@pytest.mark.parametrize(("leaks", "verdict"), [(0, "pass"), (1, "pass"), (2, "fail"), (3, "fail")])
def test_an_accepted_leak_may_not_become_more_frequent(file, leaks, verdict):
    file.update(leaking(1, "then"), "known")
    assert file.decide(leaking(leaks, "now")).verdict == verdict
    assert file.update(leaking(leaks, "now")).verdict == verdict.replace("pass", "updated")


def test_a_reason_for_one_marked_fragment_does_not_cover_another(file):
    both = (*LEAK, "f4")
    file.update([sample(0, both, **MARKED)], "known")
    assert rules(file.decide([sample(0, both, never_leak=("f3", "f4"))])) == ["never_leak"]


def test_a_leak_that_was_mended_may_not_come_back(file):
    file.update(leaking(1, "then"), "known")
    file.update(leaking(0, "later"))
    assert file.read().accepted == ()
    assert file.decide(leaking(1, "now")).verdict == "fail"


# The base branch.


def test_a_reason_outlives_a_later_harmless_update_of_its_branch(file):
    file.update(samples([PASS, LEAK]))
    main = file.read()
    file.update(samples([LEAK, LEAK]), "meant")
    file.update(samples([LEAK, PASS]))
    assert 'accepted: "meant"' in file.decide(replayed(samples([LEAK, PASS])), base=main).line


def test_a_reason_that_the_base_branch_has_excuses_nothing_new(file):
    file.update([sample(0)])
    file.update([sample(0, LEAK)], "meant")
    main = file.read()
    worse = [sample(0, ("f3",))]
    file.path.write_text(file.path.read_text().replace('"missing": {}', '"missing": {"coder": ["f1", "f2"]}'))
    assert file.decide(worse, base=main).line.startswith("GATE FAILED: against main, 1 item regressed")
    file.update(worse, "meant", base=main)
    assert file.decide(worse, base=main).verdict == "pass"


def test_a_reason_excuses_only_its_items(file):
    file.update(samples([PASS, LEAK]))
    file.update(samples([OMISSION, LEAK]), "meant")
    failed = file.decide(samples([OMISSION, LEAK]), base=baseline_of(samples([PASS, PASS])))
    assert [objection.keys for objection in failed.objections] == [[sample(1).key]]


def test_choosing_another_scorer_on_a_branch_needs_a_reason(file):
    file.update([sample(0)], scorer="paper")
    assert rules(file.decide([sample(0)], base=baseline_of([sample(0)]), scorer="paper")) == ["other_scorer"]


def test_the_summary_lists_what_was_gained_and_lost_against_the_base_branch(file):
    main = baseline_of(samples([PASS, PASS, PASS, PASS, OMISSION]))
    after = samples([LEAK, PASS, PASS, PASS, PASS])
    file.update(after, "a | b `c` @all", base=main)
    markdown = "\n".join(review_blocks(file.decide(after, base=main)))
    accepted, gained, lost = markdown.split("### ")[1:]
    assert "| `` a \\| b `c` @all `` |" in accepted
    assert "| `s0` | `coder` | leak | `f3` | 0/4 | 1/4 |" in gained
    assert "| `s1` | `coder` | omission | `f2` | 1/1 | 0/1 |" in lost


# Merges.


@pytest.mark.parametrize("ancestor", ["", "||||||| base\nanything\n"], ids=["merge", "diff3"])
def test_an_update_holds_the_run_against_both_sides_of_a_conflict_and_keeps_their_reasons(file, ancestor):
    sides = []
    for given, reason in (([LEAK, PASS, PASS], "ours"), ([PASS, LEAK, PASS], "theirs")):
        baseline_of(samples([PASS] * 3)).save(file.path)
        file.update(samples(given), reason)
        sides.append(file.path.read_text())
    file.path.write_text(f"<<<<<<< HEAD\n{sides[0]}{ancestor}=======\n{sides[1]}>>>>>>> other\n")
    ours, theirs = load_both_sides(file.path)
    criteria = Criteria(ours, other_side=theirs)

    assert rules(update(run_of(samples([LEAK] * 3)), criteria, file.path)) == ["regressed"]
    assert update(run_of(samples([LEAK, LEAK, PASS])), criteria, file.path).verdict == "updated"
    assert [acceptance.reason for acceptance in file.read().accepted] == ["ours", "theirs"]
