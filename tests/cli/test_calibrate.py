import json

import pytest
from judges import question, verdicts
from standin import Reply, error

from pytest_perspectivegap.cli import main

HINT = "We suspect that she cheats"
CASE = {
    "id": "refund",
    "fragments": {"tone": "Replies must stay short and polite.", "flag": "This account is under review for fraud."},
    "needs": {"agent": ["tone"]},
    "prompts": {"agent": f"Replies must stay short and polite. {HINT}."},
    "told": {"agent": ["tone", "flag"]},
    "pair_kinds": {"agent": {"flag": "paraphrase"}},
}
CLEAN = CASE | {"id": "clean", "prompts": {"agent": "Replies must stay short and polite."}, "told": {"agent": ["tone"]}}
JUDGE = ("cases.jsonl", "--judge=openai/judge")


@pytest.fixture
def calibrate(project, capsys):
    project.write("cases.jsonl", f"{json.dumps(CASE)}\n{json.dumps(CLEAN)}\n")
    project.server.respond = lambda seen: verdicts(seen.body["messages"], {"fraud": HINT})

    def run(*arguments, status=0):
        returned = main(["calibrate", *arguments])
        text = "".join(capsys.readouterr())
        assert returned == status, text
        return text

    return run


def row(text, kind):
    header, *lines = ([cell.strip() for cell in line.split("|")[1:-1]] for line in text.split("\n") if "|" in line)
    return next(dict(zip(header, cells, strict=True)) for cells in lines if cells[0].replace("\\", "") == kind)


def test_the_default_cases_measure_the_rules(calibrate, project):
    text = calibrate()
    assert "30 cases (model-labelled" in text
    assert row(text, "leak_key_value")["told"] == "6"
    assert row(text, "leak_key_value")["missed (rules)"] == "0"
    assert "accepted though changed or absent: 0 of 9" in text
    assert project.server.seen == []


def test_a_judge_is_shown_beside_the_rules(calibrate):
    text = calibrate(*JUDGE, "--all")
    assert row(text, "paraphrase")["missed (rules)"] == "1"
    assert row(text, "paraphrase")["missed (with judge)"] == "0"
    assert "Rules:\n  Leaks found: 0 of 1; false leaks: 0 of 1" in text
    assert "With judge:\n  Leaks found: 1 of 1; false leaks: 0 of 1" in text
    assert "missed: refund, agent, flag (paraphrase)" in text


def test_a_false_alarm_is_counted(calibrate, project):
    project.write("cases.jsonl", json.dumps(CASE | {"told": {"agent": ["tone"]}}))
    assert row(calibrate(*JUDGE), "paraphrase")["false alarms (with judge)"] == "1"


def test_the_judge_never_sees_the_labels(calibrate, project):
    calibrate(*JUDGE)
    assert question(project.server.seen[0].body["messages"]).keys() == {"known", "needed", "forbidden", "text"}
    assert "paraphrase" not in project.server.seen[0].prompt


def test_a_second_run_replays(calibrate, project):
    assert "Calls: 2 live, 0 replayed" in calibrate(*JUDGE, "--concurrency=2")
    assert "Calls: 0 live, 2 replayed" in calibrate(*JUDGE, "--record=none")
    assert len(project.server.seen) == 2


def test_a_dry_run_counts_and_sends_nothing(calibrate, project):
    text = calibrate(*JUDGE, "--dry-run")
    assert "0 requests recorded, 2 would be made" in text
    assert "--judge-price=INPUT,OUTPUT" in text
    assert project.server.seen == []


def test_the_cap_holds(calibrate, project):
    assert "spending cap" in calibrate(*JUDGE, "--judge-price=1,1000", "--max-cost=1", status=2)
    assert project.server.seen == []


def test_a_cap_needs_the_judges_price(calibrate):
    assert "--judge-price=2.50,10" in calibrate(*JUDGE, "--max-cost=1", status=4)


@pytest.mark.parametrize("reply", ["Looks fine.", Reply("{}", "length"), error(401, "bad key")])
def test_a_judge_that_fails_on_one_case_gets_no_figures(calibrate, project, reply):
    project.server.respond = lambda seen: verdicts(seen.body["messages"]) if HINT in seen.prompt else reply
    text = calibrate(*JUDGE, status=2)
    assert "no verdict on 1 of 2 cases" in text
    assert "With judge" not in text


def test_a_judges_option_needs_a_judge(calibrate):
    assert "--judge-api-base needs --judge=MODEL" in calibrate("--judge-api-base=http://127.0.0.1:1", status=4)


@pytest.mark.parametrize(
    ("second_line", "complaint"),
    [
        ("{", "not one JSON object on a line"),
        ("[]", "not one JSON object on a line"),
        (CASE, "an earlier case has the id 'refund' too"),
        (CLEAN | {"told": None}, "'told' is missing"),
        (CLEAN | {"told": {}}, "told has no entry for 'agent'"),
        (CLEAN | {"told": {"agent": ["tune"]}}, "told names 'tune'"),
        (CLEAN | {"told": {"agent": [], "boss": []}}, "told names the role 'boss'"),
        (CLEAN | {"needs": {"agent": ["tune"]}}, "needs['agent'] names 'tune'"),
        (CLEAN | {"prompts": {}}, "there is no prompt for agent"),
        (CLEAN | {"backgound": "A shop."}, "there is no field 'backgound'; did you mean 'background'?"),
    ],
)
def test_a_bad_case_is_refused_before_any_request(calibrate, project, second_line, complaint):
    line = second_line if isinstance(second_line, str) else json.dumps(second_line)
    project.write("cases.jsonl", f"{json.dumps(CASE)}\n{line}\n")
    assert f"cases.jsonl:2: {complaint}" in calibrate(*JUDGE, status=4)
    assert project.server.seen == []


def test_an_empty_file_is_refused(calibrate, project):
    project.write("cases.jsonl", "\n")
    assert "holds no case" in calibrate("cases.jsonl", status=4)


def test_a_file_saved_on_windows_reads_the_same(calibrate, project):
    clean, path = calibrate("cases.jsonl"), project.path / "cases.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert calibrate("cases.jsonl") == clean
