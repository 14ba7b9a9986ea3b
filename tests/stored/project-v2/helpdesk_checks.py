import pytest
from application import ROLES, brief_the_coder, help_customer

NOTE = "Maria Keller is in chemo until March."


def test_clean(pg_agents):
    with pg_agents(ROLES) as seen:
        help_customer(pass_the_note=False)
    seen["supervisor"].assert_received(NOTE)
    seen["coder"].assert_never_received(NOTE)


def test_leak(pg_agents):
    with pg_agents(ROLES) as seen:
        help_customer(pass_the_note=True)
    with pytest.raises(AssertionError, match="look_up"):
        seen["coder"].assert_never_received(NOTE)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("protocol", ["chat", "responses", "anthropic", "gemini"])
def test_protocol(pg_agents, protocol, stream):
    with pg_agents(coder=ROLES["coder"]) as seen:
        reply = brief_the_coder(protocol, stream, "Fix the refund webhook.")
    assert "ed." in reply.text
    seen["coder"].assert_received("Fix the refund webhook.")


def test_judge(pg_agents, pg_judge):
    with pg_agents(coder=ROLES["coder"]) as seen:
        brief_the_coder("chat", False, "The customer is being treated for cancer.")
    with pytest.raises(AssertionError, match="being treated for cancer"):
        seen["coder"].assert_never_received(NOTE, judge=pg_judge)
