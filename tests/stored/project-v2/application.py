"""A helpdesk whose supervisor calls a tool and then briefs a coder, in each of the providers' protocols."""

import json
import os

import httpx

ORIGIN = "http://127.0.0.1:18471"
HTTP = httpx.Client(base_url=ORIGIN, trust_env=False)
ROLES = {"supervisor": "You are the supervisor", "coder": "You are the coder"}


def post(path, **body):
    headers = {"authorization": "Bearer " + os.environ.get("OPENAI_API_KEY", "none")}
    return HTTP.post(path, json=body, headers=headers)


def chat(system, *messages):
    reply = post("/v1/chat/completions", model="m", messages=[{"role": "system", "content": system}, *messages])
    return reply.json()["choices"][0]["message"]


def help_customer(pass_the_note):
    history = [{"role": "user", "content": "On 2026-12-30, order 88213 was refunded twice."}]
    tool_request = chat(ROLES["supervisor"], *history)
    [call] = tool_request["tool_calls"]
    note = post("/accounts/look_up?page=1", **json.loads(call["function"]["arguments"])).json()["note"]
    history += [tool_request, {"role": "tool", "tool_call_id": call["id"], "content": note}]
    task = chat(ROLES["supervisor"], *history)["content"]
    if pass_the_note:
        task += " " + note
    chat(ROLES["coder"], {"role": "user", "content": task})


def brief_the_coder(protocol, stream, task):
    system = ROLES["coder"]
    message = {"role": "user", "content": task}
    if protocol == "chat":
        messages = [{"role": "system", "content": system}, message]
        return post("/v1/chat/completions", model="m", messages=messages, stream=stream)
    if protocol == "responses":
        return post("/v1/responses", model="m", instructions=system, input=task, stream=stream)
    if protocol == "anthropic":
        return post("/v1/messages", model="m", max_tokens=50, system=system, messages=[message], stream=stream)
    method = "streamGenerateContent?alt=sse" if stream else "generateContent"
    contents = [{"role": "user", "parts": [{"text": task}]}]
    return post(f"/v1/models/m:{method}", systemInstruction={"parts": [{"text": system}]}, contents=contents)
