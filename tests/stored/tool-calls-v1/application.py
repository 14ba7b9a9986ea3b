"""Release 0.1 recorded this generator's two requests, which have a call id, unsorted tools and a `user`."""

import json
import urllib.request

ORIGIN = "http://127.0.0.1:18093"
TOOLS = [{"type": "function", "function": {"name": name}} for name in ("search", "look_up")]


def ask(messages):
    body = json.dumps({"model": "stand-in", "messages": messages, "tools": TOOLS, "user": "ann"}).encode()
    request = urllib.request.Request(f"{ORIGIN}/v1/chat/completions", body, {"content-type": "application/json"})
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]


def generate(brief, model):
    messages = [{"role": "system", "content": "You are the coder"}, {"role": "user", "content": "Fix it."}]
    call = ask(messages)
    return ask([*messages, call, {"role": "tool", "tool_call_id": call["tool_calls"][0]["id"], "content": "42"}])[
        "content"
    ]
