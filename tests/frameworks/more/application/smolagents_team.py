import helpdesk
from helpdesk import CARELESS, CODER, SUPERVISOR
from smolagents import OpenAIModel, ToolCallingAgent, tool


@tool
def look_up_customer(number: int) -> str:
    """Return the account's notes.

    Args:
        number: The customer's number.
    """
    return helpdesk.look_up_customer(number)["note"]


def managed_agents(ticket, leaking):
    model = OpenAIModel("gpt-4o-mini")
    coder = ToolCallingAgent([], model, instructions=CODER, name="coder", description="Finds bugs.")
    instructions = SUPERVISOR + CARELESS * leaking
    ToolCallingAgent([look_up_customer], model, instructions=instructions, managed_agents=[coder]).run(ticket)
