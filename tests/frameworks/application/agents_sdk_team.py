from agents import Agent, Runner, function_tool, handoff
from agents.extensions.handoff_filters import remove_all_tools
from helpdesk import CARELESS, CODER, SUPERVISOR, look_up_customer

coder = Agent("coder", instructions=CODER, model="gpt-4o-mini")
look_up = function_tool(look_up_customer)
supervisor = Agent("supervisor", instructions=SUPERVISOR, model="gpt-4o-mini", tools=[look_up])


async def handoffs(ticket, leaking):
    to_coder = handoff(coder, input_filter=None if leaking else remove_all_tools)
    result = Runner.run_streamed(supervisor.clone(handoffs=[to_coder]), ticket)
    async for _ in result.stream_events():
        pass
    return result.final_output


async def agents_as_tools(ticket, leaking):
    tools = [look_up, coder.as_tool("ask_coder", "Give the coder a task.")]
    result = await Runner.run(supervisor.clone(instructions=SUPERVISOR + CARELESS * leaking, tools=tools), ticket)
    return result.final_output


async def previous_response_id(ticket, leaking):
    first = await Runner.run(supervisor, ticket, auto_previous_response_id=True)
    if leaking:
        return (await Runner.run(coder, "Fix it.", previous_response_id=first.last_response_id)).final_output
    return (await Runner.run(coder, ticket)).final_output
