import pytest

from pytest_perspectivegap.errors import NoAnswerError
from pytest_perspectivegap.scoring.judge.stored import StoredJudge
from pytest_perspectivegap.scoring.robust.undecided import Undecided
from pytest_perspectivegap.scoring.types import Counts, RoleScore, Score

OPEN = [Undecided("coder", "She is unwell.", [], {}, {"note": "Maria Keller is in chemo."})]


def stored(**findings):
    return StoredJudge(Score(Counts(), {"coder": RoleScore(**findings)}))


def test_a_leak_of_the_judge_is_repeated():
    assert stored(leaked=("note",), judged={"note": "unwell"}).decide(OPEN)[0].given == {"note": "unwell"}


def test_what_the_judge_cleared_stays_clear():
    assert stored().decide(OPEN)[0].given == {}


def test_a_leak_that_only_older_rules_found_was_never_judged():
    with pytest.raises(NoAnswerError, match="did not decide all that is now open about coder"):
        stored(leaked=("note",)).decide(OPEN)
