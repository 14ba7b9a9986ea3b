import asyncio

from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner
from google.adk.tools.agent_tool import AgentTool
from helpdesk import CODER, SUPERVISOR, look_up_customer

MODEL = "gemini-2.5-flash"


def adk(ticket, leaking):
    """A transfer to one of `sub_agents` passes the session's history. An `AgentTool` gets only its request."""
    coder = Agent(name="coder", model=MODEL, instruction=CODER)
    if leaking:
        team = {"tools": [look_up_customer], "sub_agents": [coder]}
    else:
        team = {"tools": [look_up_customer, AgentTool(coder)]}
    supervisor = Agent(name="supervisor", model=MODEL, instruction=SUPERVISOR, **team)
    asyncio.run(InMemoryRunner(supervisor).run_debug(ticket, quiet=True))
