from deepagents import create_deep_agent
from helpdesk import CARELESS, CODER, SUPERVISOR, look_up_customer
from langchain_openai import ChatOpenAI


def deep_agent(ticket, leaking):
    """A careless supervisor hands the task to the general-purpose subagent, which the application never names."""
    coder = {"name": "coder", "description": "Finds bugs.", "system_prompt": CODER, "tools": []}
    supervisor = create_deep_agent(
        ChatOpenAI(model="gpt-4o-mini"),
        [look_up_customer],
        system_prompt=SUPERVISOR + CARELESS * leaking,
        subagents=[coder],
    )
    supervisor.invoke({"messages": [("user", ticket)]})
