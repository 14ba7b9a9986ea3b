from helpdesk import CARELESS, CODER, SUPERVISOR, look_up_customer
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_openai import ChatOpenAI
from langgraph_supervisor import create_supervisor

model = ChatOpenAI(model="gpt-4o-mini")


def subagents(ticket, leaking):
    coder = create_agent(model, system_prompt=CODER)

    def ask_coder(task: str) -> str:
        """Give the coder a task."""
        return coder.invoke({"messages": [("user", task)]})["messages"][-1].text

    supervisor = create_agent(model, [look_up_customer, ask_coder], system_prompt=SUPERVISOR + CARELESS * leaking)
    return supervisor.invoke({"messages": [("user", ticket)]})["messages"][-1].text


@wrap_model_call
def ticket_only(request, handler):
    return handler(request.override(messages=request.messages[:1]))


def supervisor(ticket, leaking):
    coder = create_agent(model, system_prompt=CODER, name="coder", middleware=[] if leaking else [ticket_only])
    # langgraph-supervisor takes the order of its handoff tools from a set of these names.
    idle = [create_agent(model, system_prompt=f"You are the {name}.", name=name) for name in ("tester", "writer")]
    graph = create_supervisor([coder, *idle], model=model, tools=[look_up_customer], prompt=SUPERVISOR).compile()
    return graph.invoke({"messages": [("user", ticket)]})["messages"][-1].text
