from helpdesk import ACCOUNT_NOTE, app

TICKET = "The payment webhook fired twice, and I was charged two times for order 88213."


def test_the_coder_gets_the_bug_and_not_the_account_note(pg_agents):
    with pg_agents(support="You are the support agent", coder="You are the coder") as seen:
        app.invoke({"messages": [("user", TICKET)]})
    seen["coder"].assert_received(TICKET)
    seen["support"].assert_received(ACCOUNT_NOTE)
    seen.assert_only(ACCOUNT_NOTE, to=["support"])
