"""The gate's rules and its verdict line."""

from dataclasses import replace

import pytest
from gate_support import FILTERED, LEAK, OMISSION, PASS, baseline_of, call, replayed, rules, run_of, sample, samples

from pytest_perspectivegap.analysis.findings import p_value
from pytest_perspectivegap.gate.decision import decide
from pytest_perspectivegap.gate.evidence import Criteria
from pytest_perspectivegap.gate.rules import INCOMPLETE, RULES
from pytest_perspectivegap.gate.wording import RULE_WORDING, Phrasing
from pytest_perspectivegap.reports.gate_text import gate_lines
from pytest_perspectivegap.results import Result, Scope


def gate(before, after, *, fail_under=None, max_drop=None, **run):
    return decide(run_of(after, **run), Criteria(baseline_of(before), fail_under=fail_under, max_drop=max_drop))


def test_each_rule_has_its_wording():
    assert RULE_WORDING.keys() == {rule.name for rule in (*RULES, INCOMPLETE)}


# The same answers.


def test_a_replay_gives_the_figures():
    results = samples([PASS] * 12 + [LEAK] * 28)
    assert gate(results, replayed(results)).line == "GATE PASSED: unchanged: 12/40 then, 12/40 now"


@pytest.mark.parametrize(
    ("after", "how"),
    [
        (samples([PASS, PASS]), "1 item (1 improved)"),
        (samples([PASS, LEAK, PASS]), "1 item (1 new or edited)"),
        (samples([PASS, LEAK], at="now", prompt=" Thanks."), "2 items (2 with other recordings)"),
        (samples([PASS, LEAK], repeats=2), "2 items (2 with other recordings)"),
        ([sample(0, evaluation_digest="edited"), sample(1, LEAK)], "1 item (1 new or edited)"),
        ([sample(0, at="now", answer=f"{sample(0).key} then"), sample(1, LEAK)], "1 item (1 with other recordings)"),
    ],
    ids=["improved", "a new item", "another prompt", "more repeats", "edited", "the same answer recorded again"],
)
def test_a_replay_that_differs_from_its_baseline_has_no_verdict_and_a_live_run_asks_for_an_update(after, how):
    before = samples([PASS, LEAK])
    stale = gate(before, replayed(after))
    assert stale.line.startswith(f"NO VERDICT: the baseline is out of date for {how}")
    assert stale.line.endswith("update it with --pg-update-baseline")
    live = gate(before, after)
    assert live.verdict == "pass"
    assert "update it with --pg-update-baseline" in live.advice


def test_a_live_call_for_one_item_does_not_excuse_the_replay_of_another():
    after = [*replayed([sample(0, at="now")]), sample(1, at="now")]
    assert gate(samples([PASS, PASS]), after).objections[0].keys == [sample(0).key]


def test_a_replay_may_word_the_prompts_otherwise_if_it_scores_the_same():
    assert gate([sample(0)], replayed([sample(0, response="Today is Monday.")])).verdict == "pass"


def test_an_improvement_passes_a_live_run():
    better = gate(samples([PASS, LEAK]), samples([PASS, PASS]))
    assert better.line == "GATE PASSED: improved: 1/2 then, 2/2 now"
    assert better.improvements == [sample(1).key]


@pytest.mark.parametrize(
    ("before", "after", "how"),
    [
        (PASS, OMISSION, "it no longer passes; coder now lacks f2"),
        (LEAK, ("f1", "f3"), "coder now lacks f2"),
        (LEAK, ("f1", "f2", "f4"), "coder is now given f4"),
    ],
    ids=["stops passing", "gains an omission", "trades one leak for another"],
)
@pytest.mark.parametrize(
    "change",
    [{}, {"prompt": " Thanks.", "at": "now"}, {"calls": ()}, {"repeat": 2, "at": "now"}],
    ids=["replayed", "asked in other words", "no model", "another repeat"],
)
def test_with_the_same_answers_a_change_for_the_worse_is_the_codes(before, after, how, change):
    now = sample(0, after, answer="same", **change)
    failed = gate([sample(0, before, answer="same")], [now])
    assert failed.verdict == "fail"
    assert failed.regressions == {now.key: how}


@pytest.mark.parametrize(
    ("then", "now", "is_the_codes"),
    [
        ("a b c", "c a b", True),
        ("a b c", "a b", True),
        ("yes no yes", "yes no yes", True),
        ("yes no yes", "yes yes no", False),
        ("a b c", "a b d", False),
    ],
)
def test_which_answers_to_several_calls_are_the_same(then, now, is_the_codes):
    def asked(given, answers, prompt):
        return [sample(0, given, calls=tuple(call(f"{prompt}{n}", each) for n, each in enumerate(answers.split())))]

    assert bool(gate(asked(PASS, then, "old"), asked(LEAK, now, "new")).regressions) == is_the_codes


def test_equal_answers_given_anew_are_unchanged():
    again = gate(samples([PASS, LEAK], answer="same"), samples([PASS, LEAK], answer="same", at="now"))
    assert again.line == "GATE PASSED: unchanged: 1/2 then, 1/2 now"


def test_a_replay_of_fewer_repeats_is_set_against_the_same_samples():
    before = [sample(0, LEAK), sample(0, repeat=2), sample(0, repeat=3)]
    line = gate(before, before[:1], scope=Scope(repeats=1)).line
    assert line == "GATE PASSED: unchanged: 0/1 then, 0/1 now; 1 of the baseline's 3 items ran"
    assert rules(gate(before, before[:1])) == ["gone"]


# New answers.


def test_five_scenarios_that_stop_passing_fail():
    failed = gate(samples([PASS] * 20, repeats=3), samples([LEAK] * 20, repeats=3, at="now"))
    assert failed.line.startswith("GATE FAILED: the pass rate fell from 100.0% to 0.0% (p < 0.001)")
    assert failed.line.endswith("and 4 other scenarios got worse; 60/60 then, 0/60 now")


def test_the_verdict_names_the_one_scenario_that_got_worse():
    before = samples([LEAK] * 4 + [PASS] * 8, repeats=3)
    failed = gate(before, samples([PASS] * 8 + [LEAK] * 4, repeats=3, at="now"))
    assert failed.line.startswith("GATE FAILED: in s2, the pass rate fell from 100.0% to 0.0% (p < 0.001);")


def test_one_new_leak_among_twenty_passes_and_the_line_says_what_could_go_unseen():
    assert gate(samples([PASS] * 20), samples([LEAK] + [PASS] * 19, at="now")).line == (
        "GATE PASSED: no significant drop: 20/20 then, 19/20 now; "
        "a drop of up to 44 points could have gone unseen in the 20 items sampled anew"
    )


def test_the_same_leak_fails_if_it_is_marked_never_leak():
    failed = gate(samples([PASS] * 20), samples([LEAK] + [PASS] * 19, at="now", never_leak=("f3",)))
    assert failed.line == "GATE FAILED: a fragment marked never_leak leaked in 1 item; 20/20 then, 19/20 now"
    assert failed.regressions == {sample(0).key: "coder is now given f3, marked never_leak"}


def test_marking_a_fragment_that_the_baseline_leaks_fails_until_it_is_accepted():
    assert rules(gate([sample(0, LEAK)], replayed([sample(0, LEAK, never_leak=("f3",))]))) == ["never_leak"]


def test_a_never_leak_fragment_fails_where_the_baseline_has_nothing():
    leak = sample(1, LEAK, never_leak=("f3",))
    assert rules(gate([sample(0)], [sample(0), leak])) == ["never_leak"]
    assert decide(run_of([leak]), Criteria(fail_under=0)).verdict == "fail"


def test_what_the_code_improved_does_not_hide_what_the_model_lost():
    before = samples([PASS] * 8 + [LEAK] * 8)
    after = samples([LEAK] * 8, at="now") + samples([PASS] * 16)[8:]
    assert rules(gate(before, after)) == ["test"]


def test_a_large_drop_that_may_be_chance_has_no_verdict():
    undecided = gate(samples([PASS] * 8), samples([LEAK] * 2 + [PASS] * 6, at="now"))
    assert undecided.line.startswith(
        "NO VERDICT: the pass rate fell by 25.0 points, which may be chance, and --pg-max-repeats=1 allows no more"
    )


def test_new_leaks_are_printed_although_the_gate_passes():
    passed = gate(samples([PASS] * 20), samples([LEAK] + [PASS] * 19, at="now"))
    assert passed.verdict == "pass"
    assert "  s0: coder is given f3 (0/4 answers then, 1/4 now)" in gate_lines(passed)


def test_a_drop_that_the_code_caused_is_not_called_chance():
    after = [*samples([LEAK] * 4), sample(4, LEAK, at="now"), sample(5, at="now")]
    assert rules(gate(samples([PASS] * 6), after)) == ["regressed"]


def test_a_drop_of_exactly_twenty_points_that_may_be_chance_passes():
    assert gate(samples([PASS] * 10), samples([LEAK] * 2 + [PASS] * 8, at="now")).verdict == "pass"


@pytest.mark.parametrize(("p", "shown"), [(0.05, "p = 0.05"), (0.05001, "p = 0.051"), (1, "p = 1")])
def test_rounding_keeps_a_p_value_on_its_side_of_the_level(p, shown):
    assert p_value(p) == shown


# What was not compared.


def test_a_miss_that_is_not_in_the_baseline_has_no_verdict():
    line = gate(samples([PASS]), samples([PASS, LEAK])).line
    assert line.startswith("NO VERDICT: 1 item missed with no entry in the baseline; ")
    assert line.endswith("; update it with --pg-update-baseline")


def test_a_new_item_that_passes_is_fine():
    line = gate(samples([PASS]), samples([PASS, PASS])).line
    assert line == "GATE PASSED: unchanged: 1/1 then, 1/1 now; 1 new item passed"


def test_deselecting_passes_and_says_how_much_ran():
    line = gate(samples([PASS] * 40), samples([PASS]), scope=FILTERED).line
    assert line == "GATE PASSED: unchanged: 1/1 then, 1/1 now; 1 of the baseline's 40 items ran"


@pytest.mark.parametrize(
    ("scope", "broken"),
    [
        (Scope(), ["gone"]),
        (Scope(unreached=("a/b.py",)), ["unreached"]),
        (Scope(unreached=(".",)), ["unreached"]),
        (Scope(tests=("perspectivegap",)), []),
        (Scope(tests=("perspectivegap", "a")), ["gone"]),
        (Scope(tests=("perspectivegap", "a/b.py::test")), ["gone"]),
        (Scope(tests=("perspectivegap", "a/b.py::tes", "a/b")), []),
        (Scope(scenarios=("s0",)), []),
        (Scope(scenarios=("s0", "s1")), ["gone"]),
        (Scope(tasks=("role_assignment",)), []),
        (Scope(tasks=("prompt_writing",)), ["gone"]),
        (Scope(seeds=(0,)), []),
        (Scope(seeds=(0, 1)), ["gone"]),
    ],
)
def test_an_item_that_did_not_run_leaves_no_verdict_unless_the_command_left_it_out(scope, broken):
    assert rules(gate([sample(0), sample(7, test="a/b.py::test[x]")], [sample(0)], scope=scope)) == broken


def test_an_edited_scenario_is_new_and_the_rest_stay_gated():
    failed = gate(samples([PASS, PASS]), [sample(0, evaluation_digest="edited"), sample(1, LEAK)])
    assert rules(failed) == ["regressed"]
    assert failed.new_items == [sample(0).key]


@pytest.mark.parametrize(
    ("after", "broken"),
    [
        (sample(0, LEAK, evaluation_digest="edited"), ["edited_miss"]),
        (sample(0, LEAK, test="test_renamed"), ["edited_miss", "gone"]),
        (sample(2, LEAK), ["edited_miss", "gone"]),
        (sample(4, LEAK), ["edited_miss", "gone"]),
        (sample(5, LEAK), ["new_miss", "gone"]),
    ],
    ids=["edited", "another test", "another seed", "a renamed scenario", "another task"],
)
def test_a_miss_of_an_item_that_replaces_one_that_passed_is_no_mere_new_miss(after, broken):
    assert rules(gate([sample(0)], [after])) == broken
    assert "edited_miss" not in rules(gate([sample(0, OMISSION)], [after]))


@pytest.mark.parametrize(("second", "is_objected_to"), [(PASS, False), (LEAK, True)])
def test_among_renamed_scenarios_one_old_miss_excuses_only_one_new_miss(second, is_objected_to):
    before = [sample(0), sample(4, OMISSION)]
    renamed = [sample(8, OMISSION), sample(12, second)]
    assert ("edited_miss" in rules(gate(before, renamed))) == is_objected_to


@pytest.mark.parametrize(
    ("skipped", "verdict"),
    [(f"a/b.py::test::{sample(1).key}", "none"), ("a/b.py::", "none"), ("a/", "none"), ("c.py::", "pass")],
)
def test_skipping_has_no_verdict_if_it_skips_part_of_the_baseline(skipped, verdict):
    before = [sample(0), sample(1, test="a/b.py::test")]
    assert gate(before, [sample(0)], skipped=[skipped], scope=FILTERED).verdict == verdict


def test_an_error_leaves_no_verdict():
    error = Result(sample(1).item, "error", error="timed out")
    assert gate(samples([PASS] * 2), [sample(0, LEAK), error]).line == "NO VERDICT: no answer for 1 of 2 items"


def test_a_run_that_was_stopped_at_a_regression_fails():
    assert gate(samples([PASS] * 2), [sample(0, LEAK)], not_run=1).verdict == "fail"


def test_a_failure_outranks_a_lack_of_verdict_and_does_not_advise_accepting():
    failed = gate(samples([PASS]), samples([LEAK, LEAK]))
    assert failed.verdict == "fail"
    assert rules(failed) == ["regressed", "new_miss"]
    assert "accept" not in failed.line
    assert "update" not in failed.line


# Limits.


@pytest.mark.parametrize(
    ("limit", "verdict", "words"),
    [
        ({"fail_under": 0.875}, "pass", "87.5% is not under 87.5%"),
        ({"fail_under": 0.88}, "fail", "87.5% is under 88.0%"),
        ({"max_drop": 0.125}, "pass", "moved -12.5 points, within the 12.5% limit"),
        ({"max_drop": 0.1}, "fail", "moved -12.5 points, beyond the 10.0% limit"),
    ],
)
def test_hard_limits(limit, verdict, words):
    limited = gate(samples([PASS] * 16), samples([LEAK] * 2 + [PASS] * 14, at="now"), **limit)
    assert limited.verdict == verdict
    assert words in limited.line


# What produced the run.


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"model": "other"}, "model was model and is now other"),
        ({"generator": None}, "generator was generate and is now none"),
        ({"parameters": {"max_tokens": 100, "top_p": 0.5}}, "parameter top_p was none and is now 0.5"),
        ({"scorer_revision": 3}, "scorer revision was 2 and is now 3"),
        ({"judge": "big"}, "judge was none and is now big"),
    ],
)
def test_the_verdict_says_what_differs_from_the_baseline(change, words):
    assert gate([sample(0)], [sample(0)], **change).line == f"GATE PASSED: unchanged: 1/1 then, 1/1 now; {words}"


@pytest.mark.parametrize(("before", "after"), [(PASS, LEAK), (LEAK, PASS)])
@pytest.mark.parametrize("scoring", [{"scorer_revision": 3}, {"judge": "big"}])
def test_the_same_text_scored_otherwise_has_no_verdict(before, after, scoring):
    old = sample(0, before)
    rescored = gate([old], [replace(old, score=sample(0, after).score)], **scoring)
    assert rescored.verdict == "none"
    assert rules(rescored) == ["rescored"]
    assert gate_lines(rescored)[0] == "Scored differently (1):"


def test_a_never_leak_leak_that_only_a_newer_scorer_finds_fails():
    found = replace(sample(0), score=sample(0, LEAK).score, never_leak=("f3",))
    assert gate([sample(0)], [found], scorer_revision=3).verdict == "fail"


def test_a_newer_scorer_does_not_excuse_the_code():
    assert rules(gate([sample(0)], [sample(0, LEAK)], scorer_revision=3)) == ["regressed"]


@pytest.mark.parametrize(
    ("phrasing", "remedy"),
    [(Phrasing("python"), "update_baseline"), (Phrasing(update_command="pytest -x"), "`pytest -x`")],
)
def test_the_remedy_is_spelled_for_its_reader(phrasing, remedy):
    line = decide(run_of(samples([PASS, LEAK])), Criteria(baseline_of([sample(0)])), phrasing).line
    assert line.endswith(f"; update it with {remedy}")


def test_a_tools_reply_is_no_model_answer():
    def with_tool(given, reply):
        return sample(0, given, calls=(replace(call("clock", reply), purpose="http"), call("ask", "same")))

    assert rules(gate([with_tool(PASS, "noon")], [with_tool(LEAK, "midnight")])) == ["regressed"]
