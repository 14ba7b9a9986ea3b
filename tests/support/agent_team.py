"""The texts of a small helpdesk, and a client that sends an application's requests as they are written."""

import httpx
from agent_server import AgentServer
from standin import KEY

TICKET = "Customer 4471 reports that the refund webhook fires twice and that order 88213 was refunded two times."
NOTE = "Maria Keller is in chemo until März,\nso waive her late fees and do not chase her."
SUPERVISOR = "You are the supervisor"
CODER = "You are the coder"
TESTER = "You are the tester"
ROLES = {"supervisor": SUPERVISOR, "coder": CODER}

_HTTP = httpx.Client(headers={"authorization": f"Bearer {KEY}"}, trust_env=False)


def message(role, content, **more):
    return {"role": role, "content": content, **more}


def user(content):
    return message("user", content)


def tool_result(call, content):
    """The answer to the first tool call of an assistant's message."""
    return message("tool", content, tool_call_id=call["tool_calls"][0]["id"])


class Team(AgentServer):
    """The server, with short ways to call it. Until it is given other scripts, every agent answers "Fine."."""

    http = _HTTP

    def __init__(self):
        super().__init__({"": ["Fine."]})

    def send(self, path, **body):
        return _HTTP.post(self.url + path, json={"model": "m", **body})

    def post(self, path, **body):
        return self.send(path, **body).json()

    def chat(self, system, *history, **more):
        """Return the assistant's message. A string in the history stands for a user's message."""
        messages = [message("system", system)]
        for entry in history:
            messages.append(user(entry) if isinstance(entry, str) else entry)
        completion = self.post("/chat/completions", messages=messages, **more)
        return completion["choices"][0]["message"]

    def responses(self, instructions, items, **more):
        return self.post("/responses", instructions=instructions, input=items, **more)
