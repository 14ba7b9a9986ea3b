import pytest
from orchestrator import messages_for

from pytest_perspectivegap import assert_boundaries


@pytest.mark.perspectivegap(scenario="double_charge", seed=1)
def test_what_the_roles_are_told(pg_result, pg_snapshot):
    assert pg_result == pg_snapshot


def test_a_note_with_an_address_and_an_amount_stays_with_support():
    note = "Lena Fischer lives at 3 Mill Road, and is owed $20.00."
    prompts = {role: messages_for(role, [note]) for role in ("support", "accountant")}
    assert_boundaries(prompts, fragments={"note": note}, needs={"support": ["note"], "accountant": []})
