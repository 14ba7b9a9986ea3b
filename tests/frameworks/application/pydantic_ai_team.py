from helpdesk import CARELESS, CODER, SUPERVISOR, look_up_customer
from pydantic_ai import Agent

coder = Agent("openai-chat:gpt-4o-mini", instructions=CODER)


async def ask_coder(task: str) -> str:
    """Give the coder a task."""
    return (await coder.run(task)).output


async def delegation(ticket, leaking):
    instructions = SUPERVISOR + CARELESS * leaking
    supervisor = Agent("openai:gpt-4o-mini", instructions=instructions, tools=[look_up_customer, ask_coder])
    return (await supervisor.run(ticket)).output


async def message_history(ticket, leaking):
    supervisor = Agent("google:gemini-flash-latest", instructions=SUPERVISOR, tools=[look_up_customer])
    first = await supervisor.run(ticket)
    second = coder.run(ticket, message_history=first.all_messages() if leaking else None, model=supervisor.model)
    return (await second).output
