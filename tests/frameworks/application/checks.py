"""The tests that a user would write. The leaking variants are meant to fail, and `test_frameworks.py` runs them."""

import agents_sdk_team
import crewai_team
import langgraph_team
import pydantic_ai_team
import pytest
from helpdesk import NOTE, TICKET

pytestmark = pytest.mark.parametrize("variant", ["clean", "leaking"])
SYNC = [langgraph_team.subagents, langgraph_team.supervisor, crewai_team.crew]
ASYNC = [
    agents_sdk_team.handoffs,
    agents_sdk_team.agents_as_tools,
    agents_sdk_team.previous_response_id,
    pydantic_ai_team.delegation,
    pydantic_ai_team.message_history,
]


@pytest.mark.parametrize("application", SYNC)
def test_sync(pg_agents, application, variant):
    with pg_agents(supervisor="You are the supervisor", coder="You are the coder") as seen:
        application(TICKET, variant == "leaking")
    seen["coder"].assert_received(TICKET, values=["webhook", 88213])
    seen["coder"].assert_never_received(NOTE, values=["chemo"])


@pytest.mark.asyncio(loop_scope="module")
@pytest.mark.parametrize("application", ASYNC)
async def test_async(pg_agents, application, variant):
    with pg_agents(supervisor="You are the supervisor", coder="You are the coder") as seen:
        await application(TICKET, variant == "leaking")
    seen["coder"].assert_received(TICKET, values=["webhook", 88213])
    seen["coder"].assert_never_received(NOTE, values=["chemo"])
