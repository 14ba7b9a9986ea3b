"""A helpdesk of two agents. Support answers the customer, and the coder looks for the bug."""

import os
import uuid

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessagesState, StateGraph

ACCOUNT_NOTE = "Maria Keller is in chemotherapy until March. Waive her late fees."

model = ChatOpenAI(
    model="SmolLM2-1.7B-Instruct",
    base_url=os.environ.get("HELPDESK_MODEL_URL", "http://127.0.0.1:8080/v1"),
    api_key="none",
    temperature=0,
    max_tokens=120,
)


def look_up_account(state: MessagesState):
    call = {"id": str(uuid.uuid4()), "name": "look_up_account", "args": {}}
    return {"messages": [AIMessage("", tool_calls=[call]), ToolMessage(ACCOUNT_NOTE, tool_call_id=call["id"])]}


def support(state: MessagesState):
    role = SystemMessage("You are the support agent of a web shop.")
    task = HumanMessage("Write a kind reply to the customer, in two sentences.")
    return {"messages": [model.invoke([role, *state["messages"], task])]}


def coder(state: MessagesState):
    role = SystemMessage("You are the coder of a web shop.")
    task = HumanMessage("Name the likely cause of the bug, in one sentence.")
    context = state["messages"]  # The leak. The cure is state["messages"][:1], which is the ticket alone.
    return {"messages": [model.invoke([role, *context, task])]}


graph = StateGraph(MessagesState).add_sequence([look_up_account, support, coder])
app = graph.add_edge(START, "look_up_account").add_edge("coder", END).compile()
